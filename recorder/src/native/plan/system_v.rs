//! Where a function of C, C++ or `extern "C"` Rust leaves its result, by the System V calling convention.

use gimli::AttributeValue;

use super::effects::{RAX, RDX};
use super::result::{Piece, Returned};
use crate::native::debug::dwarf::Die;
use crate::native::debug::names::without_arguments;
use crate::native::types::{Kind, Loader, TypeId, Types, bit_field, data_members, resolved, size_of};
use crate::session::wire::plan::base::{X87, XMM0};

/// For each eight bytes: whether they hold only floats. `None` if they hold nothing.
type Words = [Option<bool>; 2];

/// `returns_hidden_pointer`: the code hands back a pointer that it was given ahead of its arguments.
pub fn locate<'a>(loader: &Loader<'a>, result: Die<'a>, returns_hidden_pointer: bool) -> Returned {
    let Some(result) = resolved(result).map(|die| loader.defined(die)) else { return Returned::Unknown };
    let Some(size) = size_of(result) else { return Returned::Unknown };
    if is_record(result) {
        let convention = result.own(gimli::DW_AT_calling_convention);
        match convention {
            _ if size > 16 && returns_hidden_pointer => return Returned::Memory,
            Some(AttributeValue::CallingConvention(gimli::DW_CC_pass_by_reference)) => {
                return Returned::Memory;
            }
            Some(AttributeValue::CallingConvention(gimli::DW_CC_pass_by_value)) => {}
            // gcc does not say which classes must keep their address, so its code has to.
            _ if returns_hidden_pointer => return Returned::Memory,
            _ if size <= 16 && may_be_non_trivial(loader, result) => return Returned::Unknown,
            _ => {}
        }
    }
    if size > 16 {
        // One wide vector, alone or in a struct, comes back in a register.
        let holds_vector =
            |die| data_members(die).any(|(_, member)| member.die.flag(gimli::DW_AT_GNU_vector));
        return if is_record(result) && !holds_vector(result) { Returned::Memory } else { Returned::Unknown };
    }
    let sole = sole_content(result);
    let is_float = sole.own(gimli::DW_AT_encoding) == Some(AttributeValue::Encoding(gimli::DW_ATE_float));
    let whole_in =
        |register| Returned::Registers(vec![Piece { register, at: 0, size: size as u32, is_one_bit: false }]);
    match size_of(sole) {
        Some(16) if sole.name() == Some("long double") => return whole_in(X87),
        Some(16) if is_float || sole.flag(gimli::DW_AT_GNU_vector) => return whole_in(XMM0),
        _ => {}
    }
    let mut words = Words::default();
    if let Err(elsewhere) = classify(loader, result, 0, &mut words) {
        return elsewhere;
    }
    Returned::Registers(pieces(words, size as u32))
}

/// What is left of a struct of one field.
fn sole_content(die: Die<'_>) -> Die<'_> {
    let mut members = data_members(die);
    match (members.next(), members.next()) {
        (Some((_, only)), None) => sole_content(only.die),
        _ => die,
    }
}

fn is_record(die: Die<'_>) -> bool {
    matches!(die.tag(), gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type)
}

/// Whether it or a part of it has a written destructor or copying constructor, or anything virtual.
fn may_be_non_trivial<'a>(loader: &Loader<'a>, class: Die<'a>) -> bool {
    let own_name = class.name().map(without_arguments);
    let is_copying = |method: Die<'a>| {
        let source = method.children_tagged(gimli::DW_TAG_formal_parameter).nth(1).and_then(Die::type_die);
        let referent = source.and_then(resolved).filter(|source| source.tag() != gimli::DW_TAG_pointer_type);
        method.name() == own_name
            && referent.and_then(|referent| resolved(referent.type_die()?)).map(Die::name)
                == Some(class.name())
    };
    let is_written = |method: &Die<'a>| {
        !method.flag(gimli::DW_AT_artificial)
            && !method.flag(gimli::DW_AT_deleted)
            && method.number(gimli::DW_AT_defaulted) != Some(gimli::DW_DEFAULTED_in_class.0.into())
    };
    let mut methods = class.children_tagged(gimli::DW_TAG_subprogram).filter(is_written);
    class.children().any(|child| child.own(gimli::DW_AT_virtuality).is_some())
        || methods.any(|method| method.name().is_some_and(|name| name.starts_with('~')) || is_copying(method))
        || data_members(class).any(|(_, member)| may_be_non_trivial(loader, loader.defined(member.die)))
}

fn classify<'a>(loader: &Loader<'a>, die: Die<'a>, at: u64, words: &mut Words) -> Result<(), Returned> {
    let die = loader.defined(resolved(die).ok_or(Returned::Unknown)?);
    let size = size_of(die).ok_or(Returned::Unknown)?;
    let (is_float, alignment) = match (die.tag(), die.own(gimli::DW_AT_encoding)) {
        _ if die.flag(gimli::DW_AT_GNU_vector) => return Err(Returned::Unknown),
        (gimli::DW_TAG_array_type, _) => {
            let item = die.type_die().ok_or(Returned::Unknown)?;
            let stride = size_of(item).unwrap_or(size).max(1) as usize;
            return (at..at + size).step_by(stride).try_for_each(|at| classify(loader, item, at, words));
        }
        _ if is_record(die) => {
            for (declaration, member) in data_members(die) {
                match bit_field(declaration, member.at, member.die) {
                    Some((first, width)) => {
                        mark(words, at + first / 8..at + (first + u64::from(width)).div_ceil(8), false)
                    }
                    None => classify(loader, member.die, at + u64::from(member.at), words)?,
                }
            }
            return Ok(());
        }
        (_, Some(AttributeValue::Encoding(gimli::DW_ATE_float))) if size > 8 => {
            return Err(Returned::Unknown);
        }
        (_, Some(AttributeValue::Encoding(gimli::DW_ATE_float))) => (true, size),
        (_, Some(AttributeValue::Encoding(gimli::DW_ATE_complex_float))) => (true, size / 2),
        _ => (false, size),
    };
    mark(words, at..at + size, is_float);
    // A packed struct with a field out of line is returned in memory.
    if at.is_multiple_of(alignment.max(1)) { Ok(()) } else { Err(Returned::Memory) }
}

fn mark(words: &mut Words, bytes: std::ops::Range<u64>, is_float: bool) {
    for word in words.iter_mut().take(bytes.end.div_ceil(8) as usize).skip(bytes.start as usize / 8) {
        *word = Some(word.unwrap_or(true) && is_float);
    }
}

/// Each eight bytes go to the next vector register if they hold only floats, else to the next general one.
fn pieces(words: Words, size: u32) -> Vec<Piece> {
    let (mut general, mut vector) = ([RAX, RDX].into_iter(), [XMM0, XMM0 + 1].into_iter());
    let piece = |(at, is_float): (u32, Option<bool>)| {
        let register = if is_float? { vector.next()? } else { general.next()? };
        Some(Piece { register, at, size: (size - at).min(8), is_one_bit: false })
    };
    (0..size).step_by(8).zip(words).filter_map(piece).collect()
}

/// The registers for a Rust type, or `None` if what it holds rules them out.
pub fn rust_pieces(types: &Types, result: TypeId) -> Option<Vec<Piece>> {
    let mut words = Words::default();
    classify_rust(types, result, 0, &mut words)?;
    Some(pieces(words, types[result].size))
}

fn classify_rust(types: &Types, id: TypeId, at: u32, words: &mut Words) -> Option<()> {
    let described = &types[id];
    let is_float = match &described.kind {
        _ if described.size == 0 => return Some(()),
        Kind::Float if described.size > 8 => return None,
        // A field that `packed` has put out of line sends the whole to memory.
        Kind::Int { .. } | Kind::Float | Kind::Char | Kind::Enumeration { .. } | Kind::Address
            if !at.is_multiple_of(described.size) =>
        {
            return None;
        }
        Kind::Missing(_) => return None,
        Kind::Array { item, count } => {
            return (0..*count)
                .try_for_each(|index| classify_rust(types, *item, at + index * types[*item].size, words));
        }
        Kind::Record(record) => {
            let mut fields = record.fields.iter();
            return fields.try_for_each(|field| classify_rust(types, field.type_id, at + field.at, words));
        }
        Kind::Variants { tag, arms, impossible } => {
            if let Some(tag) = tag {
                let start = Some(at + tag.at).filter(|start| start.is_multiple_of(tag.size))?;
                words.get_mut(start as usize / 8..(start + tag.size).div_ceil(8) as usize)?.fill(Some(false));
            }
            return arms
                .iter()
                .map(|(_, arm)| arm)
                .chain(impossible)
                .try_for_each(|arm| classify_rust(types, *arm, at, words));
        }
        kind => matches!(kind, Kind::Float),
    };
    mark(words, at.into()..(at + described.size).into(), is_float);
    Some(())
}
