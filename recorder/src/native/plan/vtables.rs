//! Finds Rust's vtables, also those that have no debug entry of their own, and the type that each is for.

use backstory_store::model::Language;
use foldhash::HashSet;

use super::globals::address_of;
use crate::native::debug::dwarf::{Die, Dwarf};
use crate::native::debug::image::{Image, Linked};
use crate::native::debug::names;
use crate::native::types::{ANYHOW, Loader, data_members, size_of};
use crate::session::wire::plan::Typed;

/// The concrete types behind the trait objects that recorded variables can hold.
pub fn concrete_types<'a>(
    loader: &mut Loader<'a>,
    image: &Image<'_>,
    dwarf: &'a Dwarf<'a>,
    string_type: Option<Die<'a>>,
) -> Vec<Typed> {
    let trait_of = |name: &'a str| {
        let (_, implemented) = name.strip_suffix(">::{vtable}")?.rsplit_once(" as ")?;
        Some(names::without_arguments(implemented))
    };
    // A panic's payload is one.
    loader.dyn_traits.insert("core::any::Any".into());
    let traits_of = |name: &'a str| {
        trait_of(name).into_iter().chain(name.starts_with("<anyhow::error::ErrorImpl<").then_some(ANYHOW))
    };
    let in_unit: Vec<Vec<&str>> = dwarf
        .units
        .iter()
        .map(|unit| unit.vtable_names().into_iter().flat_map(traits_of).collect())
        .collect();
    let (mut typed, mut done) = (Vec::new(), HashSet::default());
    // Each new type may hold trait objects of its own.
    while let wanted @ [_, ..] = &loader.dyn_traits.difference(&done).cloned().collect::<Vec<String>>()[..] {
        let is_wanted = |name: &str| wanted.iter().any(|wanted| wanted == name);
        for unit in (0..in_unit.len()).filter(|unit| in_unit[*unit].iter().any(|name| is_wanted(name))) {
            let errors = is_wanted(ANYHOW).then(|| of_anyhow(image, dwarf.root(unit)));
            for (address, error) in errors.unwrap_or_default() {
                let layout = loader.anyhow_error(error);
                typed.extend(layout.map(|layout| Typed { address: address as u32, layout: layout.0 }));
            }
            for vtable in dwarf
                .root(unit)
                .children_tagged(gimli::DW_TAG_variable)
                .filter(|die| die.name().and_then(trait_of).is_some_and(is_wanted))
            {
                let concrete =
                    vtable.type_die().and_then(|table| table.reference(gimli::DW_AT_containing_type));
                if let Some((address, concrete)) = address_of(vtable).zip(concrete) {
                    let layout = loader.load(concrete, Language::Rust).0;
                    let all = [address].into_iter().chain(of_supertraits(image, vtable, address));
                    typed.extend(all.map(|address| Typed { address: address as u32, layout }));
                }
            }
        }
        done.extend(wanted.iter().cloned());
    }
    if let Some(string) = string_type.filter(|_| done.contains("core::error::Error")) {
        let layout = loader.load(string, Language::Rust).0;
        let mut found = of_string_errors(image, string);
        found.retain(|address| typed.iter().all(|known| u64::from(known.address) != *address));
        typed.extend(found.into_iter().map(|address| Typed { address: address as u32, layout }));
    }
    typed
}

/// An upcast to any supertrait but the first takes a vtable that only this one's entries name.
fn of_supertraits(image: &Image<'_>, vtable: Die<'_>, address: u64) -> Vec<u64> {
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
fn of_string_errors(image: &Image<'_>, string: Die<'_>) -> Vec<u64> {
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
fn of_anyhow<'a>(image: &Image<'_>, unit: Die<'a>) -> Vec<(u64, Die<'a>)> {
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
