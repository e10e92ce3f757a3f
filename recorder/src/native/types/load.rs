//! Turns debug entries into types, once each however many units describe them.

use std::hash::{BuildHasher, Hash, Hasher};

use backstory_store::model::Language;
use foldhash::{HashMap, HashSet};
use gimli::AttributeValue;

use super::classes::Classes;
use super::members::{Member, data_members, dimensions, resolved, size_of};
use super::{Field, Kind, Record, RecordStyle, Tag, Type, TypeId, Types};
use crate::native::debug::dwarf::{Die, DieKey, Value};
use crate::native::debug::names;

/// Larger values are not shown; offsets within them would not fit.
const MAX_SIZE: u64 = 1 << 30;

#[derive(Default)]
pub struct Loader<'a> {
    pub types: Types,
    /// Knows no library and follows no pointer, so that types are as a calling convention sees them.
    is_bare: bool,
    by_entry: HashMap<DieKey, TypeId>,
    by_structure: HashMap<u64, TypeId>,
    structures: HashMap<DieKey, u64>,
    inhabited: HashMap<DieKey, bool>,
    made: HashMap<(&'static str, u32, Language), TypeId>,
    /// C and C++ types with members, by their full name, for units that only declare them.
    definitions: HashMap<String, Option<Die<'a>>>,
    /// The paths of the traits that loaded trait objects name.
    pub dyn_traits: HashSet<String>,
    pub recorded_crates: HashSet<&'a str>,
    pub(super) classes: Classes<'a>,
}

pub(super) fn full_name(die: Die<'_>) -> Option<String> {
    let path: Vec<&str> =
        die.enclosing().iter().map(|outer| outer.name().unwrap_or_default()).chain([die.name()?]).collect();
    Some(path.join("::"))
}

/// A struct's size, and its fields' names and offsets.
pub(super) fn outline(die: Die<'_>) -> (Option<u64>, Vec<(Option<&str>, u32)>) {
    (size_of(die), data_members(die).map(|(declaration, member)| (declaration.name(), member.at)).collect())
}

/// A constant of up to 128 bits, cut to `size` bytes.
fn constant(value: Value<'_>, size: u32) -> Option<u128> {
    let wide = match value {
        AttributeValue::Block(bytes) => {
            bytes.iter().take(16).rev().fold(0, |wide, byte| wide << 8 | u128::from(*byte))
        }
        AttributeValue::Data16(wide) => wide,
        AttributeValue::Sdata(number) => i128::from(number) as u128,
        other => other.udata_value()?.into(),
    };
    Some(wide & u128::MAX >> (128 - 8 * size.clamp(1, 16)))
}

fn is_signed(die: Option<Die<'_>>) -> bool {
    let encoding = die.and_then(resolved).and_then(|base| base.own(gimli::DW_AT_encoding));
    matches!(encoding, Some(AttributeValue::Encoding(gimli::DW_ATE_signed | gimli::DW_ATE_signed_char)))
}

impl<'a> Loader<'a> {
    pub fn bare() -> Self {
        Self { is_bare: true, ..Self::default() }
    }

    pub fn load(&mut self, die: Die<'a>, language: Language) -> TypeId {
        let Some(die) = resolved(die).map(|die| self.defined(die)) else {
            return self.made("void", 0, language, Kind::Missing("void"));
        };
        if let Some(known) = self.by_entry.get(&die.key()) {
            return *known;
        }
        let structure = self.structure(die) ^ language as u64;
        if let Some(same) = self.by_structure.get(&structure).copied() {
            self.by_entry.insert(die.key(), same);
            return same;
        }
        let is_function = language == Language::Rust && !self.is_bare && super::rust::is_function(die);
        let size = if is_function { Some(0) } else { size_of(die).filter(|size| *size <= MAX_SIZE) };
        let kind = Kind::Missing("type not described");
        let id = self.types.add(Type {
            name: type_name(Some(die), language),
            size: size.unwrap_or(0) as u32,
            language,
            kind,
        });
        self.by_entry.insert(die.key(), id);
        self.by_structure.insert(structure, id);
        if let Some(mut kind) = size.and_then(|size| self.kind(die, size as u32, language)) {
            if let (Language::Rust, Kind::Record(record)) = (language, &mut kind) {
                self.settle_function_fields(die, record);
            }
            self.types.0[id.0 as usize].kind = kind;
        }
        id
    }

    pub fn note_definition(&mut self, die: Die<'a>) {
        let Some(name) = full_name(die) else { return };
        self.classes.defined.push(die);
        // Two files may each have their own struct of one name, and then neither can be assumed.
        self.definitions
            .entry(name)
            .and_modify(|known| *known = known.filter(|known| outline(*known) == outline(die)))
            .or_insert(Some(die));
    }

    pub fn definition(&self, name: &str) -> Option<Die<'a>> {
        *self.definitions.get(name)?
    }

    /// The one entry that stands for all the units' descriptions of a C or C++ type.
    pub(super) fn canonical(&self, die: Die<'a>) -> Die<'a> {
        full_name(die).and_then(|name| self.definition(&name)).unwrap_or(die)
    }

    pub fn defined(&self, die: Die<'a>) -> Die<'a> {
        let is_declaration = die.own(gimli::DW_AT_declaration).is_some();
        is_declaration.then(|| self.definition(&full_name(die)?)).flatten().unwrap_or(die)
    }

    /// A type that has no entry of its own.
    pub(super) fn made(&mut self, name: &'static str, size: u32, language: Language, kind: Kind) -> TypeId {
        let types = &mut self.types;
        *self
            .made
            .entry((name, size, language))
            .or_insert_with(|| types.add(Type { name: name.into(), size, language, kind }))
    }

    pub fn byte(&mut self, language: Language) -> TypeId {
        self.made("u8", 1, language, Kind::Int { signed: false })
    }

    /// A hash of all that describes the type. Names alone would not do: two releases of one crate,
    /// or two functions' local types, can share a name and differ inside.
    fn structure(&mut self, die: Die<'a>) -> u64 {
        if let Some(known) = self.structures.get(&die.key()) {
            return *known;
        }
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        (die.tag().0, die.name(), die.number(gimli::DW_AT_byte_size)).hash(&mut hasher);
        std::iter::successors(die.parent(), |outer| outer.parent())
            .filter(|outer| outer.index != 0)
            .for_each(|outer| outer.name().hash(&mut hasher));
        // A type that refers back to this one sees only this much of it.
        self.structures.insert(die.key(), hasher.finish());
        let mut pending = vec![die];
        while let Some(part) = pending.pop() {
            for attribute in [
                gimli::DW_AT_data_member_location,
                gimli::DW_AT_data_bit_offset,
                gimli::DW_AT_bit_size,
                gimli::DW_AT_count,
                gimli::DW_AT_upper_bound,
                gimli::DW_AT_discr_value,
                gimli::DW_AT_const_value,
            ] {
                part.own(attribute).and_then(|value| constant(value, 16)).hash(&mut hasher);
            }
            (part.tag().0, part.name(), part.type_die().map(|inner| self.structure(inner))).hash(&mut hasher);
            pending.extend(part.children().filter(|child| {
                matches!(
                    child.tag(),
                    gimli::DW_TAG_member
                        | gimli::DW_TAG_inheritance
                        | gimli::DW_TAG_variant_part
                        | gimli::DW_TAG_variant
                        | gimli::DW_TAG_enumerator
                        | gimli::DW_TAG_subrange_type
                        | gimli::DW_TAG_template_type_parameter
                )
            }));
        }
        self.structures.insert(die.key(), hasher.finish());
        hasher.finish()
    }

    fn kind(&mut self, die: Die<'a>, size: u32, language: Language) -> Option<Kind> {
        let special = match language {
            _ if self.is_bare => None,
            Language::Rust => self.rust_kind(die, size),
            _ => self.c_kind(die, language),
        };
        special.or_else(|| match die.tag() {
            gimli::DW_TAG_base_type => base_kind(die, size, language),
            gimli::DW_TAG_enumeration_type => {
                let case = |case: Die<'_>| {
                    Some((constant(case.own(gimli::DW_AT_const_value)?, size)?, case.name()?.to_owned()))
                };
                let cases = die.children_tagged(gimli::DW_TAG_enumerator).filter_map(case).collect();
                Some(Kind::Enumeration { cases, signed: is_signed(die.type_die()) })
            }
            gimli::DW_TAG_array_type => self.array(die, language),
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => {
                match die.children_tagged(gimli::DW_TAG_variant_part).next() {
                    Some(part) => self.variants(part, language),
                    None => Some(Kind::Record(self.record(die, language))),
                }
            }
            _ => (size == 8).then_some(Kind::Address),
        })
    }

    fn array(&mut self, die: Die<'a>, language: Language) -> Option<Kind> {
        let mut counts = dimensions(die)?.into_iter().rev().map(|count| count.min(u32::MAX.into()) as u32);
        let innermost = Kind::Array { item: self.load(die.type_die()?, language), count: counts.next()? };
        counts.try_fold(innermost, |inner, count| {
            let Kind::Array { item, count: inner_count } = inner else { return None };
            let (name, size) = (
                format!("{}[{inner_count}]", self.types[item].name),
                self.types[item].size.checked_mul(inner_count)?,
            );
            Some(Kind::Array { item: self.types.add(Type { name, size, language, kind: inner }), count })
        })
    }

    pub(super) fn variants(&mut self, part: Die<'a>, language: Language) -> Option<Kind> {
        let tag = match part.reference(gimli::DW_AT_discr) {
            Some(tag) => Some(Tag {
                at: tag.number(gimli::DW_AT_data_member_location)? as u32,
                size: size_of(tag.type_die()?)? as u32,
            }),
            None => None,
        };
        // LLVM writes a signed tag's values in the fewest bytes that hold them.
        let has_sign = is_signed(part.reference(gimli::DW_AT_discr).and_then(Die::type_die));
        let extended = |value: Value<'a>| match value {
            AttributeValue::Udata(_) => value,
            _ => value.sdata_value().filter(|_| has_sign).map_or(value, AttributeValue::Sdata),
        };
        let (mut arms, mut impossible) = (Vec::new(), Vec::new());
        for variant in part.children_tagged(gimli::DW_TAG_variant) {
            let value = tag
                .zip(variant.own(gimli::DW_AT_discr_value))
                .and_then(|(tag, value)| constant(extended(value), tag.size));
            let fields = data_members(variant).next()?.1.die;
            // The tag value that is listed for an impossible variant may belong to another.
            match (self.has_values(fields), self.load(fields, language)) {
                (true, arm) => arms.push((value, arm)),
                (false, arm) => impossible.push(arm),
            }
        }
        (tag.is_some() || arms.len() <= 1)
            .then_some(Kind::Variants { tag, arms, impossible })
            .or(Some(Kind::Missing("variant not described")))
    }

    /// Not so for Rust's `!`, an enum with no variant, and all that must hold one.
    fn has_values(&mut self, die: Die<'a>) -> bool {
        if let Some(known) = self.inhabited.get(&die.key()) {
            return *known;
        }
        self.inhabited.insert(die.key(), true);
        let mut all_have = |of: Die<'a>| data_members(of).all(|(_, member)| self.has_values(member.die));
        let has = match (die.tag(), die.children_tagged(gimli::DW_TAG_variant_part).next()) {
            (_, Some(part)) => part.children_tagged(gimli::DW_TAG_variant).any(all_have),
            (gimli::DW_TAG_structure_type, None) => all_have(die),
            (gimli::DW_TAG_array_type, _) if dimensions(die).is_some_and(|counts| !counts.contains(&0)) => {
                die.type_die().is_none_or(|item| self.has_values(item))
            }
            _ => die.name() != Some("!"),
        };
        self.inhabited.insert(die.key(), has);
        has
    }

    pub(super) fn record(&mut self, die: Die<'a>, language: Language) -> Record {
        let field = |(declaration, member): (Die<'a>, Member<'a>)| {
            let name = declaration.name().unwrap_or_default().into();
            Field { name, at: member.at, type_id: self.load(member.die, language), bits: None }
        };
        let fields: Vec<Field> =
            data_members(die).filter(|(_, member)| size_of(member.die).is_some()).map(field).collect();
        let name = die.name().unwrap_or_default();
        let is_tuple = language == Language::Rust && fields.first().is_some_and(|field| field.name == "__0");
        let style = match die.tag() {
            gimli::DW_TAG_union_type => RecordStyle::Union,
            _ if is_tuple => RecordStyle::Tuple,
            _ => RecordStyle::Named,
        };
        let label = if name.starts_with('(') { "" } else { names::without_arguments(name) };
        Record { label: label.into(), fields, style }
    }
}

fn base_kind(die: Die<'_>, size: u32, language: Language) -> Option<Kind> {
    let AttributeValue::Encoding(encoding) = die.own(gimli::DW_AT_encoding)? else { return None };
    Some(match encoding {
        _ if size == 0 => {
            Kind::Record(Record { label: String::new(), fields: Vec::new(), style: RecordStyle::Tuple })
        }
        _ if size > 16 => return None,
        _ if language != Language::Rust && die.name() == Some("char") => Kind::Char,
        gimli::DW_ATE_UTF if size == 4 => Kind::Char,
        gimli::DW_ATE_boolean => Kind::Bool,
        gimli::DW_ATE_float if matches!(size, 4 | 8) || die.name() == Some("long double") => Kind::Float,
        gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => Kind::Int { signed: true },
        gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF => {
            Kind::Int { signed: false }
        }
        _ => Kind::Missing("unsupported number type"),
    })
}

/// The type as its language writes it.
pub fn type_name(die: Option<Die<'_>>, language: Language) -> String {
    let Some(die) = die else { return "void".into() };
    let inner = || type_name(die.type_die(), language);
    let counts = || dimensions(die).unwrap_or_default().into_iter();
    match (die.name(), die.tag(), language) {
        (Some(name), _, Language::Rust) => {
            // A variant's values are of the enum's type.
            let as_enum = die.parent().filter(|outer| {
                outer.children_tagged(gimli::DW_TAG_variant_part).next().is_some()
                    && outer.tag() == gimli::DW_TAG_structure_type
            });
            names::short_rust_type(as_enum.and_then(Die::name).unwrap_or(name))
        }
        (None, gimli::DW_TAG_array_type, Language::Rust) => {
            format!("[{}; {}]", inner(), counts().next().unwrap_or(0))
        }
        (Some(name), ..) => super::cpp::short_name(die, name),
        (None, gimli::DW_TAG_array_type, _) => {
            counts().fold(inner(), |name, count| format!("{name}[{count}]"))
        }
        (None, gimli::DW_TAG_pointer_type, _) => format!("{} *", inner()).replace("* *", "**"),
        (None, gimli::DW_TAG_reference_type, _) => format!("{} &", inner()),
        (None, gimli::DW_TAG_rvalue_reference_type, _) => format!("{} &&", inner()),
        (None, gimli::DW_TAG_const_type, _) if !inner().ends_with('*') => format!("const {}", inner()),
        (
            None,
            gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_atomic_type,
            _,
        ) => inner(),
        (None, gimli::DW_TAG_subroutine_type, _) => "function".into(),
        (None, ..) => "{unnamed}".into(),
    }
}
