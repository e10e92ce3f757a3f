//! Tells the functions that someone wrote from those that compilers and macros put around them.

use backstory_store::model::{Language, Role};
use foldhash::HashSet;

use super::survey::Unit;
use crate::native::debug::dwarf::Die;
use crate::native::debug::functions::{DOCTEST_CRATE, Function, Reader};
use crate::native::debug::names;
use crate::native::debug::sources::has_word;

const DOCTEST_BODY: &str = "_doctest_main_";
pub const DOCTEST_FRAME: &str = "doctest";

#[derive(Default)]
pub struct Wrappers {
    /// Functions written as `async fn` that a macro, such as `#[tokio::test]` or `#[async_trait]`,
    /// has made into a plain function around an `async` block.
    around_blocks: HashSet<String>,
    /// rustdoc has put a `main` around the example.
    around_doctest: bool,
}

/// Calling an `async fn` only packs its arguments. Its frame is that of the polls.
fn only_makes_future(die: Die<'_>) -> bool {
    let future =
        die.type_die().filter(|result| result.name().is_some_and(|name| name.starts_with("{async_fn_env#")));
    let owner = future.and_then(Die::parent).and_then(Die::name);
    owner.is_some() && owner == die.name().map(names::without_arguments)
}

impl Wrappers {
    pub fn find(units: &[Unit<'_>], reader: &Reader<'_, '_>) -> Self {
        let mut found = Self::default();
        let mut blocks = HashSet::default();
        for die in
            units.iter().filter(|unit| unit.language == Language::Rust).flat_map(|unit| &unit.functions)
        {
            let name = die.name().unwrap_or_default();
            found.around_doctest |= name.starts_with(DOCTEST_BODY);
            let text = reader
                .declared(*die)
                .and_then(|(file, line)| reader.sources.line(file, line))
                .unwrap_or_default();
            if name.starts_with("{async_block#") {
                blocks.extend(names::function(*die, Language::Rust));
            } else if text.contains("async ")
                && has_word(text, "fn")
                && has_word(text, names::without_arguments(name))
                && !only_makes_future(*die)
            {
                found.around_blocks.extend(names::function(*die, Language::Rust));
            }
        }
        found.around_blocks.retain(|name| blocks.contains(&format!("{name}::{{async}}")));
        found
    }

    /// Gives a wrapped function the name that it was written with. False for a wrapper.
    pub fn see_through(&self, function: &mut Function<'_>) -> bool {
        let (die, name) = (function.die, &mut function.bodies[0].name);
        if function.language != Language::Rust {
            // A deleting destructor only calls the real one and frees.
            let is_deleting =
                die.text(gimli::DW_AT_linkage_name).is_some_and(|symbol| symbol.ends_with("D0Ev"));
            return !is_deleting && (!die.flag(gimli::DW_AT_artificial) || name.ends_with("{closure}"));
        }
        let is_doctest_main = self.around_doctest && name.strip_prefix(DOCTEST_CRATE) == Some("::main");
        if is_doctest_main || only_makes_future(die) || self.around_blocks.contains(name) {
            return false;
        }
        if let Some((_, within)) = name.split_once(DOCTEST_BODY) {
            *name = format!("{DOCTEST_FRAME}{}", &within[within.find("::").unwrap_or(within.len())..]);
        }
        let Some((written, within)) =
            name.split_once("::{async}").filter(|(written, _)| self.around_blocks.contains(*written))
        else {
            return true;
        };
        if within.is_empty() {
            let captured = function.variables.iter_mut().filter(|variable| variable.role == Role::Captured);
            captured.for_each(|variable| variable.role = Role::Argument);
        }
        *name = format!("{written}{within}");
        true
    }
}
