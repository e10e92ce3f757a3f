//! Walks a function's entries for its blocks, inlined calls and variables, and tells the user's
//! variables from the compiler's.

use std::ops::Range;

use backstory_store::model::{Language, Role};

use super::{Block, Body, Function, Reader, Variable, future_type};
use crate::native::debug::bindings::{self, Mention};
use crate::native::debug::dwarf::Die;
use crate::native::debug::lines::Row;
use crate::native::debug::location::{self, Address, Locations, Origin};
use crate::native::debug::sources::{find_word, has_word};
use crate::native::types::{data_members, resolved, size_of};

/// Bindings of Rust's own making, to go by when the source text is not at hand.
const DESUGARED: [&str; 8] =
    ["iter", "residual", "__awaitee", "_task_context", "left_val", "right_val", "kind", "args"];

/// `function` comes with only its own body and its outermost block.
pub(super) fn fill<'a>(reader: &Reader<'_, '_>, function: Function<'a>) -> Function<'a> {
    let die = function.die;
    let mut walk = Walk { reader, frame_base: location::frame_base(die), function };
    walk.children(die, 0);
    if walk.function.language == Language::Rust {
        drop_destructured(&mut walk.function.variables);
    }
    walk.function
}

fn is_unnamed_argument(variable: &Variable<'_>) -> bool {
    let position = variable.name.trim_start_matches('_').strip_prefix("arg");
    variable.role == Role::Argument && position.is_some_and(|position| position.parse::<u16>().is_ok())
}

/// A pattern's bindings say more than the whole that they take apart.
fn drop_destructured(variables: &mut Vec<Variable<'_>>) {
    let is_binding = |variable: &Variable<'_>| {
        let is_copy =
            variables.iter().any(|other| other.block < variable.block && other.name == variable.name);
        variable.role == Role::Argument && variable.block != 0 && !is_unnamed_argument(variable) && !is_copy
    };
    if variables.iter().any(|variable| variable.body == 0 && is_binding(variable)) {
        variables.retain(|variable| variable.body != 0 || !is_unnamed_argument(variable));
    }
}

/// A closure that borrows a `str`, slice or trait object holds a wide pointer, but its variable is
/// described as the first item behind that. This gives the pointer's type.
fn wide_capture<'a>(closure: Die<'a>, name: &str) -> Option<Die<'a>> {
    let receiver = || closure.children_tagged(gimli::DW_TAG_formal_parameter).next()?.type_die();
    // A plain closure lists no parameter for its captures. Their type is beside it, by its name.
    let beside = || {
        let own = closure.name().filter(|own| own.starts_with("{closure#"))?.replacen('#', "_env#", 1);
        closure.parent()?.children().find(|die| die.name() == Some(&own))
    };
    let captures = future_type(closure)
        .and_then(|future| future.children_tagged(gimli::DW_TAG_structure_type).next())
        .or_else(beside)
        .or_else(|| receiver().map(|receiver| receiver.type_die().unwrap_or(receiver)))?;
    let field = captures
        .children()
        .find(|field| field.name().and_then(|field| field.strip_prefix("_ref__")) == Some(name))?;
    field.type_die().filter(|pointer| pointer.tag() == gimli::DW_TAG_structure_type)
}

struct Walk<'w, 'a> {
    reader: &'w Reader<'w, 'w>,
    frame_base: Option<Address>,
    function: Function<'a>,
}

impl<'a> Walk<'_, 'a> {
    fn children(&mut self, parent: Die<'a>, block: usize) {
        let (body, stands_for) = (self.function.blocks[block].body, self.function.blocks[block].stands_for);
        let mut position = 0;
        for die in parent.children() {
            let mut inner = Block { parent: Some(block), ranges: Vec::new(), body, stands_for };
            match die.tag() {
                gimli::DW_TAG_formal_parameter | gimli::DW_TAG_variable if stands_for.is_none() => {
                    position += usize::from(die.tag() == gimli::DW_TAG_formal_parameter);
                    self.variable(die, parent, block, position);
                    continue;
                }
                gimli::DW_TAG_GNU_formal_parameter_pack => {
                    self.children(die, block);
                    continue;
                }
                gimli::DW_TAG_lexical_block | gimli::DW_TAG_try_block | gimli::DW_TAG_catch_block => {}
                gimli::DW_TAG_inlined_subroutine => {
                    let call = stands_for.unwrap_or_else(|| {
                        self.reader.line(die, gimli::DW_AT_call_file, gimli::DW_AT_call_line)
                    });
                    let inlined = self
                        .reader
                        .declared(die)
                        .and_then(|at| self.reader.body(die, self.function.language, at));
                    match inlined.filter(|inlined| !self.reader.is_excluded(inlined)) {
                        Some(inlined) => {
                            (inner.body, inner.stands_for) = (self.function.bodies.len(), None);
                            self.function.bodies.push(Body { caller: Some((body, call)), ..inlined });
                        }
                        None => inner.stands_for = Some(call),
                    }
                }
                _ => continue,
            }
            inner.ranges = die.ranges();
            self.function.blocks.push(inner);
            self.children(die, self.function.blocks.len() - 1);
        }
    }

    fn variable(&mut self, die: Die<'a>, parent: Die<'a>, block: usize, position: usize) -> Option<()> {
        let mut type_die = die.type_die()?;
        let (body, is_rust) = (self.function.blocks[block].body, self.function.language == Language::Rust);
        let mut locations = location::of_variable(die, self.frame_base);
        let line = self.reader.line_number(die, gimli::DW_AT_decl_line);
        let owner = parent.name().unwrap_or_default();
        let is_closure = is_rust && owner.starts_with('{');
        let is_parameter = die.tag() == gimli::DW_TAG_formal_parameter;
        if is_parameter
            && die.name() == Some("this")
            && self.function.bodies[body].name.ends_with("{closure}")
        {
            return self.captures(resolved(type_die)?.type_die().and_then(resolved)?, &locations, block);
        }
        let name = match die.name() {
            None if parent.tag() == gimli::DW_TAG_GNU_formal_parameter_pack => {
                let given = |other: &&Variable<'_>| other.body == body && other.role == Role::Argument;
                format!("arg{}", self.function.variables.iter().filter(given).count() + 1)
            }
            // A closure's first parameter is the closure itself, whose captures are listed apart.
            None if is_parameter && is_rust && !(is_closure && position == 1) => {
                format!("arg{}", position - usize::from(is_closure))
            }
            Some("_task_context" | "__closure" | "__in_chrg" | "__vtt_parm") | None => return None,
            Some(name) => name.to_owned(),
        };
        // rustc gives an argument that has no size as a parameter with no name, and later as a variable.
        if is_rust
            && !is_parameter
            && parent.tag() == gimli::DW_TAG_subprogram
            && size_of(type_die) == Some(0)
        {
            let is_unnamed = |other: &&mut Variable<'_>| {
                other.name.strip_prefix("arg").is_some_and(|position| position.parse::<u16>().is_ok())
                    && other.type_die.key() == type_die.key()
            };
            if let Some(parameter) = self.function.variables.iter_mut().find(is_unnamed) {
                (parameter.name, parameter.locations) = (name, locations);
                return Some(());
            }
        }
        let is_static = locations.entries.first().is_some_and(|(_, address)| address.origin == Origin::Image);
        let same_argument =
            |other: &Variable<'_>| other.role == Role::Argument && other.name == name && other.line == line;
        let role = if is_parameter || owner.starts_with("{async_fn#") {
            Role::Argument
        } else if is_closure {
            Role::Captured
        } else if body == 0
            && self.function.future.is_some()
            && self.function.variables.iter().any(same_argument)
        {
            // An `async fn` moves each argument into a local of the same name, which the future keeps only
            // until its last use. The first place stays, so a reference that cannot change is watched there.
            let is_original =
                |other: &Variable<'_>| same_argument(other) && other.type_die.key() == type_die.key();
            if self.is_fixed_reference(die, &name, line) && self.function.variables.iter().any(is_original) {
                return None;
            }
            Role::Argument
        } else if is_static
            || die.flag(gimli::DW_AT_declaration)
            || is_rust && self.is_desugared(die, &name, line, block)
        {
            return None;
        } else if is_rust && self.is_in_signature(die, &name, line, body) {
            Role::Argument
        } else if die.flag(gimli::DW_AT_artificial) {
            // gcc describes a lambda's captures as artificial variables.
            let is_captured =
                self.function.bodies[body].name.ends_with("{closure}") && !name.starts_with("__");
            is_captured.then_some(Role::Captured)?
        } else {
            Role::Local
        };
        if let Some(wide) = wide_capture(parent, &name).filter(|_| role == Role::Captured && is_rust) {
            type_die = wide;
            locations.entries.retain_mut(|(_, address)| {
                address.hops.checked_sub(1).map(|hops| address.hops = hops).is_some()
            });
        }
        // rustc spells the capture of `self.text` as `self__text`.
        let is_field = is_rust && role == Role::Captured && !name.starts_with('_');
        let name = if is_field { name.replace("__", ".") } else { name };
        if is_rust && role == Role::Local {
            self.drop_namesakes(die, &name, line, type_die);
        }
        self.function.variables.push(Variable { name, role, line, type_die, locations, block, body });
        Some(())
    }

    /// In `let output = select! { .. }` the macro's own `output` has the same line, and comes first.
    fn drop_namesakes(&mut self, die: Die<'_>, name: &str, line: u32, type_die: Die<'_>) {
        let text = self.reader.text(die, line);
        if text.is_some_and(|text| bindings::only_takes_macros_result(text, name)) {
            self.function.variables.retain(|other| {
                (other.role, other.line, &*other.name) != (Role::Local, line, name)
                    || other.type_die.key() == type_die.key()
            });
        }
    }

    /// clang describes a lambda's captures only as the fields of its `this`.
    fn captures(&mut self, lambda: Die<'a>, this: &Locations, block: usize) -> Option<()> {
        let body = self.function.blocks[block].body;
        for (declaration, member) in data_members(lambda) {
            let mut locations = this.clone();
            for (_, address) in &mut locations.entries {
                address.hops += 1;
                *address.offsets.get_mut(address.hops)? = member.at.into();
            }
            let (name, type_die, role) =
                (declaration.name()?.into(), declaration.type_die()?, Role::Captured);
            let line = declaration.number(gimli::DW_AT_decl_line).unwrap_or(0) as u32;
            self.function.variables.push(Variable { name, role, line, type_die, locations, block, body });
        }
        Some(())
    }

    /// Whether it is a reference, and its line does not declare it `mut`.
    fn is_fixed_reference(&self, die: Die<'_>, name: &str, line: u32) -> bool {
        let text = self.reader.text(die, line);
        let is_mutable = |text: &str, at: usize| {
            let before = text[..at].trim_end().strip_suffix("mut").map(str::trim_end);
            // In `&mut self` it is the target that can change.
            before.is_some_and(|before| before.is_empty() || before.ends_with(['(', ',', ']']))
        };
        die.type_die().and_then(Die::name).is_some_and(|type_name| type_name.starts_with('&'))
            && text.is_some_and(|text| {
                has_word(text, name) && !find_word(text, name).any(|at| is_mutable(text, at))
            })
    }

    /// Whether a pattern among the parameters binds it, as in `|(key, value)|`.
    fn is_in_signature(&self, die: Die<'_>, name: &str, line: u32, body: usize) -> bool {
        let has_pattern = self
            .function
            .variables
            .iter()
            .any(|other| other.body == body && is_unnamed_argument(other) && other.line >= line);
        let text = self.reader.text(die, line).unwrap_or_default();
        let Some(before) = find_word(text, name).next().map(|at| &text[..at]).filter(|_| has_pattern) else {
            return false;
        };
        match before.split_once("fn ") {
            _ if self.function.bodies[body].name.ends_with("{closure}") => {
                before.replace("||", "").matches('|').count() % 2 == 1
            }
            Some((_, signature)) => {
                signature.matches('(').count() > signature.matches(')').count() && !signature.contains(") {")
            }
            None => !has_word(before, "let"),
        }
    }

    /// A binding is the user's if its line shows it.
    fn is_desugared(&self, die: Die<'_>, name: &str, line: u32, block: usize) -> bool {
        let Some((file, _)) = self.reader.declared(die) else { return true };
        let is_hidden = match self.reader.sources.line(file, line) {
            None => DESUGARED.contains(&name),
            // In `for item in iter {` the binding of that name is the hidden one.
            Some(text) if name == "iter" => {
                let loop_source = find_word(text, "for").next().and(find_word(text, "in").next());
                !has_word(&text[..loop_source.unwrap_or(text.len())], name)
            }
            Some(text) => match bindings::mention(text, name) {
                Mention::None => true,
                Mention::GivenToMacro => self.is_confined(block, line),
                Mention::MayBind => false,
            },
        };
        // `?` and `.await` bind everyday names too, but only for a part of their own line.
        let beside = |sign: &str| {
            let nearby = die.parent().and_then(Die::parent).into_iter().flat_map(Die::descendants);
            nearby.into_iter().any(|other| {
                other.name() == Some(sign) && self.reader.line_number(other, gimli::DW_AT_decl_line) == line
            })
        };
        let is_sugar = name == "val" && beside("residual") || name == "result" && beside("__awaitee");
        is_hidden || is_sugar && self.is_confined(block, line)
    }

    fn is_confined(&self, block: usize, line: u32) -> bool {
        let rows = self.function.rows;
        let within = |range: &Range<u64>| {
            let first = rows.partition_point(|row| row.address <= range.start).saturating_sub(1);
            &rows[first..rows.partition_point(|row| row.address < range.end).max(first)]
        };
        // Inlined library code counts as its caller's line, and a future's bookkeeping has the function's.
        let is_recorded =
            |row: &&Row| self.function.files.get(row.file as usize).is_some_and(Option::is_some);
        let first_line = self.function.future.map(|_| self.function.bodies[0].declared.1);
        self.function.blocks[block].ranges.iter().flat_map(within).filter(is_recorded).all(|row| {
            let own = row.line.saturating_add_signed(self.function.line_shift as i32);
            row.line == 0 || own == line || Some(own) == first_line
        })
    }
}
