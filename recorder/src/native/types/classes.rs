//! The structs, unions and classes of C and C++: their fields, their bases and their vtables.

use backstory_store::model::Language;
use foldhash::HashMap;
use gimli::{AttributeValue, Operation};

use super::class_symbols::{Candidates, class_symbols};
use super::libstdcxx::{has_message, is_standard};
use super::load::Loader;
use super::members::{data_members, resolved, size_of};
use super::{Content, Field, Kind, Record, RecordStyle, Type, TypeId, type_name};
use crate::native::debug::dwarf::{Die, DieKey};
use crate::native::debug::image::Image;
use crate::native::debug::names;
use crate::session::wire::plan::Typed;

/// What a module's symbols say of its classes.
#[derive(Default)]
pub struct Classes<'a> {
    /// Every unit's definitions, until the symbols have been matched with them.
    pub(super) defined: Vec<Die<'a>>,
    vtables: Vec<Vtable<'a>>,
    /// For each entry that describes a class, the index of its vtable.
    vtable_of: HashMap<DieKey, usize>,
    /// The run-time descriptions of types, by address.
    descriptions: Vec<(u64, Die<'a>)>,
    as_bases: HashMap<DieKey, TypeId>,
}

struct Vtable<'a> {
    class: Die<'a>,
    address: u64,
    words: Vec<i64>,
    /// The words that objects point at: first that of the whole object, then those of its bases.
    points: Vec<usize>,
}

/// A field, and the class that declares it.
type Declared<'a> = (Field, Die<'a>);

fn virtual_bases<'a>(class: Die<'a>) -> impl Iterator<Item = Die<'a>> + 'a {
    class
        .children_tagged(gimli::DW_TAG_inheritance)
        .filter(|base| base.own(gimli::DW_AT_virtuality).is_some())
}

/// gcc puts `__` before the names of a lambda's captures.
fn is_lambda(class: Die<'_>) -> bool {
    class.name().is_none_or(|name| name.starts_with("<lambda"))
        && class.children_tagged(gimli::DW_TAG_subprogram).any(|method| {
            method.name().is_some_and(|name| name.contains("<lambda") || name.starts_with("operator()"))
        })
}

/// The C library's locks, jump buffers and the like, whose fields tell a reader nothing.
fn is_opaque(class: Die<'_>) -> bool {
    let mut names = data_members(class).map(|(declaration, _)| declaration.name()).peekable();
    class.name().is_some_and(|name| name == "ucontext_t" || name.ends_with("__va_list_tag"))
        || names.peek().is_some()
            && names.all(|name| name.is_some_and(|name| name.starts_with("__")))
            && class.children_tagged(gimli::DW_TAG_subprogram).next().is_none()
}

/// Its first bit in the struct, and its width.
pub fn bit_field(declaration: Die<'_>, at: u32, base: Die<'_>) -> Option<(u64, u8)> {
    let width = declaration.number(gimli::DW_AT_bit_size)?;
    let first = declaration.number(gimli::DW_AT_data_bit_offset).or_else(|| {
        // Before version 5, bits count down from the top of a storage unit.
        let unit = declaration.number(gimli::DW_AT_byte_size).or_else(|| size_of(base))?;
        let from_top = declaration.own(gimli::DW_AT_bit_offset)?;
        let from_top = from_top.udata_value().map(|bits| bits as i64).or_else(|| from_top.sdata_value())?;
        ((u64::from(at) + unit) * 8).checked_sub(width)?.checked_add_signed(-from_top)
    })?;
    Some((first, u8::try_from(width).ok()?))
}

impl Vtable<'_> {
    /// Where a virtual base lies in the whole object, given where the class that names it does.
    fn offset_of(&self, inheritance: Die<'_>, derived_at: u32) -> Option<u32> {
        // The expression reads the distance so many bytes before the word that the object points at.
        let AttributeValue::Exprloc(expression) = inheritance.own(gimli::DW_AT_data_member_location)? else {
            return None;
        };
        let mut operations = expression.operations(inheritance.entries().encoding());
        let before =
            std::iter::from_fn(|| operations.next().ok()?).find_map(|operation| match operation {
                Operation::UnsignedConstant { value } => Some(value as usize / 8),
                _ => None,
            })?;
        let is_its_table =
            |point: &&usize| point.checked_sub(2).map(|top| self.words[top]) == Some(-i64::from(derived_at));
        let distance = self.words[self.points.iter().find(is_its_table)?.checked_sub(before)?];
        u32::try_from(i64::from(derived_at).checked_add(distance)?).ok()
    }
}

impl<'a> Loader<'a> {
    /// Comes after the definitions have been noted, and before any class is loaded.
    pub fn note_classes(&mut self, image: &Image<'a>, functions: impl Iterator<Item = Die<'a>>) {
        let (symbols, defined) = (class_symbols(image), std::mem::take(&mut self.classes.defined));
        if symbols.is_empty() {
            return;
        }
        let candidates = Candidates::gather(&symbols, &defined, functions, image);
        let (vtables, descriptions): (Vec<_>, Vec<_>) = symbols.iter().partition(|symbol| symbol.is_vtable);
        let mut descriptions: HashMap<_, _> =
            descriptions.into_iter().map(|symbol| (symbol.address, symbol)).collect();
        for symbol in vtables {
            let entries = candidates.of(symbol, image);
            let Some(class) = entries.first().copied() else { continue };
            let held = || symbol.words().map(|at| image.address_in(at));
            let is_own = |address: &u64| descriptions.get(address).is_some_and(|it| it.name == symbol.name);
            // Each table in the group has the class's description just before the word pointed at.
            let points = match held().flatten().find(is_own) {
                Some(description) => {
                    descriptions.remove(&description);
                    self.classes.descriptions.push((description, class));
                    let marked = held().zip(1..).filter(|(held, _)| *held == Some(description));
                    marked.map(|(_, point)| point).collect()
                }
                None if self.has_virtual_bases(class) => Vec::new(),
                None => vec![2],
            };
            let shared = symbol.private_to.is_none().then(|| self.canonical(class));
            for entry in entries.into_iter().chain(shared) {
                self.classes.vtable_of.insert(entry.key(), self.classes.vtables.len());
            }
            let words = symbol.words().map(|at| image.array(at).map_or(0, i64::from_le_bytes)).collect();
            self.classes.vtables.push(Vtable { class, address: symbol.address, words, points });
        }
        for (address, symbol) in descriptions {
            self.classes
                .descriptions
                .extend(candidates.of(symbol, image).first().map(|class| (address, *class)));
        }
    }

    fn vtable(&self, class: Die<'a>) -> Option<&Vtable<'a>> {
        let of = |entry: Die<'a>| self.classes.vtable_of.get(&entry.key());
        self.classes.vtables.get(*of(class).or_else(|| of(self.canonical(class)))?)
    }

    /// An object whose vtable names no known class is read as the class that its pointer declares,
    /// which then says that there may be more. Comes after all classes have been loaded.
    pub fn mark_unknown_classes(&mut self) {
        let type_id = self.made("derived", 0, Language::Cpp, Kind::Missing("dynamic class not known"));
        let mut marked = HashMap::default();
        for index in 0..self.types.len() {
            let declared = match &self.types.0[index].kind {
                Kind::Pointer(pointer) if pointer.content == Content::Polymorphic => pointer.item,
                _ => continue,
            };
            let item = *marked.entry(declared).or_insert_with(|| {
                let mut part = self.types[declared].clone();
                let Kind::Record(record) = &mut part.kind else { return declared };
                record.fields.push(Field { name: "..".into(), at: 0, type_id, bits: None });
                self.types.add(part)
            });
            if let Kind::Pointer(pointer) = &mut self.types.0[index].kind {
                pointer.item = item;
            }
        }
    }

    /// The classes that vtables and type descriptions stand for.
    pub fn typed_classes(&mut self) -> Vec<Typed> {
        let vtables = self.classes.vtables.iter();
        let pointed_at = vtables
            .filter_map(|table| Some((table.address + 8 * *table.points.first()? as u64, table.class)));
        let mut named: Vec<_> = pointed_at.chain(self.classes.descriptions.iter().copied()).collect();
        named.sort_by_key(|(address, _)| *address);
        let typed =
            |(address, class)| Typed { address: address as u32, layout: self.load(class, Language::Cpp).0 };
        named.into_iter().map(typed).collect()
    }

    fn bases(&self, class: Die<'a>) -> impl Iterator<Item = Die<'a>> + '_ {
        let named = class.children_tagged(gimli::DW_TAG_inheritance);
        named.filter_map(|base| Some(self.defined(resolved(base.type_die()?)?)))
    }

    fn has_virtual_bases(&self, class: Die<'a>) -> bool {
        virtual_bases(class).next().is_some() || self.bases(class).any(|base| self.has_virtual_bases(base))
    }

    pub(super) fn is_polymorphic(&self, class: Die<'a>) -> bool {
        class.children().any(|child| child.own(gimli::DW_AT_virtuality).is_some())
            || is_standard(class) && (class.name() == Some("exception") || has_message(class))
            || self.bases(class).any(|base| self.is_polymorphic(base))
    }

    /// The class as a pointer sees it. It may be part of a larger object, which has the virtual
    /// bases elsewhere.
    pub(super) fn load_as_base(&mut self, class: Die<'a>, language: Language) -> TypeId {
        if !self.has_virtual_bases(class) || is_standard(class) {
            return self.load(class, language);
        } else if let Some(known) = self.classes.as_bases.get(&class.key()) {
            return *known;
        }
        let (name, size) = (type_name(Some(class), language), size_of(class).unwrap_or(0) as u32);
        let id = self.types.add(Type { name, size, language, kind: Kind::Missing("type not described") });
        self.classes.as_bases.insert(class.key(), id);
        self.types.0[id.0 as usize].kind = self.class(class, language, false);
        id
    }

    /// `is_whole`: the object is of this class and no derived one.
    pub(super) fn class(&mut self, class: Die<'a>, language: Language, is_whole: bool) -> Kind {
        if is_opaque(class) {
            return Kind::Missing("opaque");
        }
        let (mut declared, mut pending) = (Vec::new(), Vec::new());
        self.add_members(class, 0, language, &mut declared, &mut pending);
        let mut done = Vec::new();
        while let Some((inheritance, derived_at)) = pending.pop() {
            let Some(base) = inheritance.type_die().and_then(resolved).map(|base| self.defined(base)) else {
                continue;
            };
            if done.contains(&base.key()) {
                continue;
            }
            done.push(base.key());
            let table = self.vtable(class).filter(|_| is_whole);
            match table.and_then(|table| table.offset_of(inheritance, derived_at)) {
                Some(at) => self.add_base(base, at, language, &mut declared, &mut pending),
                None => {
                    let type_id = self.made("base", 0, language, Kind::Missing("virtual base not located"));
                    let name = base.name().unwrap_or_default().into();
                    declared.push((Field { name, at: 0, type_id, bits: None }, class));
                }
            }
        }
        let is_lambda = is_lambda(class);
        let field = |(field, owner): &Declared<'a>| {
            let is_hidden = owner.key() != class.key()
                && declared.iter().filter(|(other, _)| other.name == field.name).nth(1).is_some();
            let name = match owner.name().filter(|_| is_hidden && !field.name.is_empty()) {
                Some(owner) => format!("{}::{}", names::without_arguments(owner), field.name),
                None => field.name.strip_prefix("__").filter(|_| is_lambda).unwrap_or(&field.name).into(),
            };
            Field { name, ..field.clone() }
        };
        Kind::Record(Record {
            label: names::without_arguments(class.name().unwrap_or_default()).into(),
            fields: declared.iter().map(field).collect(),
            style: if class.tag() == gimli::DW_TAG_union_type {
                RecordStyle::Union
            } else {
                RecordStyle::Named
            },
        })
    }

    /// The fields of base classes and of unnamed structs count as the type's own.
    fn add_members(
        &mut self,
        class: Die<'a>,
        start: u32,
        language: Language,
        declared: &mut Vec<Declared<'a>>,
        virtuals: &mut Vec<(Die<'a>, u32)>,
    ) {
        virtuals.extend(virtual_bases(class).map(|base| (base, start)));
        for (declaration, member) in data_members(class) {
            let (name, inner) = (declaration.name(), self.defined(member.die));
            if name.is_none()
                && matches!(inner.tag(), gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type)
            {
                self.add_base(inner, start + member.at, language, declared, virtuals);
            } else if !name.is_some_and(|name| name.starts_with("_vptr")) {
                let (at, bits) = match bit_field(declaration, member.at, inner) {
                    Some((first, width)) => ((first / 8) as u32, Some(((first % 8) as u8, width))),
                    None => (member.at, None),
                };
                let (name, type_id) = (name.unwrap_or_default().into(), self.load(inner, language));
                declared.push((Field { name, at: start + at, type_id, bits }, class));
            }
        }
    }

    fn add_base(
        &mut self,
        base: Die<'a>,
        at: u32,
        language: Language,
        declared: &mut Vec<Declared<'a>>,
        virtuals: &mut Vec<(Die<'a>, u32)>,
    ) {
        let name = match base.name() {
            _ if is_standard(base) && has_message(base) => "what",
            Some("exception") if is_standard(base) => return,
            Some(name) if size_of(base).is_none() => names::without_arguments(name),
            _ if is_standard(base) && data_members(base).next().is_some() => "",
            _ if is_standard(base) && base.own(gimli::DW_AT_declaration).is_some() => "",
            _ => return self.add_members(base, at, language, declared, virtuals),
        };
        let type_id = self.load(base, language);
        declared.push((Field { name: name.into(), at, type_id, bits: None }, base));
    }
}
