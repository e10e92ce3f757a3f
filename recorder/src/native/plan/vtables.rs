//! Rust's vtables that have no debug entry of their own.

use crate::native::debug::dwarf::Die;
use crate::native::debug::image::{Image, Linked};
use crate::native::types::{data_members, size_of};

/// An upcast to any supertrait but the first takes a vtable that only this one's entries name.
pub fn of_supertraits(image: &Image<'_>, vtable: Die<'_>, address: u64) -> Vec<u64> {
    let entries = vtable.type_die().into_iter().flat_map(data_members);
    let links =
        entries.filter(|(entry, _)| entry.name().is_some_and(|name| name.starts_with("__super_trait_ptr")));
    let target = |word: u64| match image.linked(word) {
        Some(Linked::Address(target)) => Some(target),
        _ => image.array(word).map(u64::from_le_bytes),
    };
    links.filter_map(|(_, link)| target(address + u64::from(link.at))).collect()
}

/// `String`, if this unit describes it.
pub fn string_type(unit: Die<'_>) -> Option<Die<'_>> {
    within(unit, &["alloc", "string", "String"])
}

fn within<'a>(outer: Die<'a>, path: &[&str]) -> Option<Die<'a>> {
    path.iter().try_fold(outer, |outer, name| outer.children().find(|die| die.name() == Some(name)))
}

/// A message becomes a `Box<dyn Error>` inside the standard library, which describes no types. It is
/// wrapped in a `StringError`, and a vtable has the destructor, size and alignment, then `Debug::fmt`.
pub fn of_string_errors(image: &Image<'_>, string: Die<'_>) -> Vec<u64> {
    let is_debug = |symbol: &str| {
        symbol.contains("StringError") && {
            let name = format!("{:#}", rustc_demangle::demangle(symbol));
            name.contains("<alloc::boxed::") && name.ends_with("::StringError as core::fmt::Debug>::fmt")
        }
    };
    let methods = image.functions.iter().filter(|(_, symbol)| is_debug(symbol));
    let vtables =
        methods.flat_map(|(method, _)| image.words_holding(*method)).filter_map(|word| word.checked_sub(24));
    vtables.filter(|vtable| image.array(vtable + 8).map(u64::from_le_bytes) == size_of(string)).collect()
}

/// Each of anyhow's own tables in this unit, with the `ErrorImpl<E>` that it is for. A table is a
/// constant that begins with `object_drop::<E>`.
pub fn of_anyhow<'a>(image: &Image<'_>, unit: Die<'a>) -> Vec<(u64, Die<'a>)> {
    let Some(module) = within(unit, &["anyhow", "error"]) else { return Vec::new() };
    let tables_of = |function: Die<'a>| {
        let argument = function.name()?.strip_prefix("object_drop<")?;
        let error = within(module, &[&format!("ErrorImpl<{argument}")])?;
        within(module, &["ErrorVTable", "object_drop"])?
            .number(gimli::DW_AT_data_member_location)
            .filter(|at| *at == 0)?;
        Some(image.words_holding(function.ranges().first()?.start).map(move |table| (table, error)))
    };
    module.children_tagged(gimli::DW_TAG_subprogram).filter_map(tables_of).flatten().collect()
}
