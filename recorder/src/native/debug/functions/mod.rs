//! What the debug information says of one function: its scopes, variables and inlined calls.

mod walk;

use std::ops::Range;

use backstory_store::model::{Language, Role};
use gimli::AttributeValue;

use super::dwarf::Die;
use super::lines::Row;
use super::location::{self, Address, Locations};
use super::names;
use super::sources::{FileIndex, Sources};
use crate::Scope;

pub const DOCTEST_CRATE: &str = "rust_out";

pub type Line = (FileIndex, u32);

pub struct Function<'a> {
    pub die: Die<'a>,
    pub language: Language,
    pub rows: &'a [Row],
    /// What to add to the lines in `rows`.
    pub line_shift: i64,
    /// The recorded files by the unit's file numbers.
    pub files: &'a [Option<FileIndex>],
    /// The function itself, then the recorded functions that are inlined into it.
    pub bodies: Vec<Body<'a>>,
    /// Outer ones come first.
    pub blocks: Vec<Block>,
    pub variables: Vec<Variable<'a>>,
    /// For the poll function of a future: the future's type.
    pub future: Option<Die<'a>>,
}

pub struct Body<'a> {
    pub name: String,
    pub declared: Line,
    pub result: Option<Die<'a>>,
    /// For an inlined one: the body that calls it, and where.
    pub caller: Option<(usize, Option<Line>)>,
}

pub struct Block {
    pub parent: Option<usize>,
    pub ranges: Vec<Range<u64>>,
    pub body: usize,
    /// For inlined code that is not recorded: the line that it counts as.
    pub stands_for: Option<Option<Line>>,
}

pub struct Variable<'a> {
    pub name: String,
    pub role: Role,
    pub line: u32,
    pub type_die: Die<'a>,
    pub locations: Locations,
    pub block: usize,
    pub body: usize,
}

impl Function<'_> {
    /// This body, then those that it is inlined into.
    pub fn outward_from(&self, body: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(body), |body| Some(self.bodies[*body].caller?.0))
    }
}

/// Gives meaning to the file numbers of every unit.
pub struct Reader<'r, 's> {
    pub scope: &'r Scope,
    pub sources: &'r Sources<'s>,
    pub files: &'r [Vec<Option<FileIndex>>],
    /// For a doctest: what to add to its own lines.
    pub line_shift: Option<i64>,
}

impl Reader<'_, '_> {
    fn line(&self, die: Die<'_>, file: gimli::DwAt, line: gimli::DwAt) -> Option<Line> {
        let (owner, number) = match die.find(file)? {
            (owner, AttributeValue::FileIndex(number)) => (owner, number),
            (owner, other) => (owner, other.udata_value()?),
        };
        Some(((*self.files[owner.unit as usize].get(number as usize)?)?, self.line_number(die, line)))
    }

    fn shift(&self, die: Die<'_>) -> i64 {
        let is_in_doctest =
            |_: &i64| die.enclosing().first().and_then(|root| root.name()) == Some(DOCTEST_CRATE);
        self.line_shift.filter(is_in_doctest).unwrap_or(0)
    }

    fn line_number(&self, die: Die<'_>, attribute: gimli::DwAt) -> u32 {
        // Where a call is inlined, its line is the caller's.
        let owner = if attribute == gimli::DW_AT_call_line { die.parent().unwrap_or(die) } else { die };
        die.number(attribute).map_or(0, |line| line.saturating_add_signed(self.shift(owner)) as u32)
    }

    /// `None` if it is declared in a file that is not recorded.
    pub fn declared(&self, die: Die<'_>) -> Option<Line> {
        self.line(die, gimli::DW_AT_decl_file, gimli::DW_AT_decl_line)
    }

    /// A line of the file that declares `die`.
    fn text(&self, die: Die<'_>, line: u32) -> Option<&str> {
        self.sources.line(self.declared(die)?.0, line)
    }

    fn body<'a>(&self, die: Die<'a>, language: Language, declared: Line) -> Option<Body<'a>> {
        // A definition that deduces `void` has no type, and its declaration's `auto` shows through.
        let is_deduced = |result: &Die<'_>| {
            result.tag() == gimli::DW_TAG_unspecified_type
                && result.name().is_some_and(|name| name.contains("auto"))
        };
        let result = die.type_die().filter(|result| !is_deduced(result));
        Some(Body { name: names::function(die, language)?, declared, result, caller: None })
    }

    pub fn is_excluded(&self, body: &Body<'_>) -> bool {
        self.scope.excludes(&body.name, self.sources.path(body.declared.0))
    }

    pub fn function<'a>(
        &self,
        die: Die<'a>,
        language: Language,
        code: Range<u64>,
        rows: &'a [Row],
        files: &'a [Option<FileIndex>],
    ) -> Option<Function<'a>> {
        // gcc declares a C++ lambda's body nowhere, so its first row has to do.
        let first_row = || rows.first().and_then(|row| Some(((*files.get(row.file as usize)?)?, row.line)));
        let declared =
            if die.find(gimli::DW_AT_decl_file).is_some() { self.declared(die) } else { first_row() };
        let mut function = Function {
            die,
            language,
            bodies: vec![self.body(die, language, declared?)?],
            blocks: vec![Block { parent: None, ranges: vec![code], body: 0, stands_for: None }],
            rows,
            line_shift: self.shift(die),
            files,
            variables: Vec::new(),
            future: None,
        };
        if language == Language::Rust && die.name()?.starts_with("{async_") {
            function.future = future_type(die);
        }
        Some(walk::fill(self, function))
    }
}

/// A poll function's first parameter is a `Pin<&mut Future>`. rustc 1.90 and older leave it out, and
/// then the type is found by its name, beside the function.
fn future_type(poll: Die<'_>) -> Option<Die<'_>> {
    let future = match pin_parameter(poll).and_then(Die::type_die) {
        Some(pin) => pin.children_tagged(gimli::DW_TAG_member).next()?.type_die()?.type_die()?,
        None => {
            let name = poll.name()?.replacen('#', "_env#", 1);
            future_pointer(poll).and(poll.parent())?.children().find(|die| die.name() == Some(&name))?
        }
    };
    future.children_tagged(gimli::DW_TAG_variant_part).next().map(|_| future)
}

fn pin_parameter(poll: Die<'_>) -> Option<Die<'_>> {
    let is_pin =
        |die: &Die<'_>| die.type_die().and_then(Die::name).is_some_and(|name| name.starts_with("Pin<"));
    poll.children_tagged(gimli::DW_TAG_formal_parameter).next().filter(is_pin)
}

/// Where a poll function keeps the address of its future. Captures and awaited futures lie behind it.
pub fn future_pointer(poll: Die<'_>) -> Option<Address> {
    let place = |die: Die<'_>| Some(location::of_variable(die, location::frame_base(poll)).entries.pop()?.1);
    pin_parameter(poll).and_then(place).or_else(|| {
        let awaited = poll.descendants().filter(|die| die.name() == Some("__awaitee"));
        let mut within = poll.children_tagged(gimli::DW_TAG_variable).chain(awaited).filter_map(place);
        within
            .find(|address| address.hops > 0)
            .map(|address| Address::new(address.origin, address.offsets[0]))
    })
}
