//! Rust's pointers, and which of its other types need more than their debug entry.

mod crates;
mod standard;
mod states;

use backstory_store::model::Language::Rust;

use self::crates::LOCK_CRATES;
pub use self::crates::{ANYHOW, crate_of};
use super::load::{Loader, type_name};
use super::members::{Member, data_members, is_pointer, size_of};
use super::{Content, Field, Hold, Kind, Pointer, Record, RecordStyle, Type, TypeId};
use crate::native::debug::dwarf::Die;
use crate::native::debug::names::{short_rust_type, split_outside, without_arguments};
use crate::session::wire::plan::OpKind;

const MAYBE_UNSET: &str = "may be uninitialised";

/// The second word of a pointer to an unsized value.
#[derive(Clone, Copy)]
enum Extra {
    None,
    Length(u32),
    Vtable(u32),
}

/// A thin or wide pointer, as DWARF describes it.
struct Raw<'a> {
    at: u32,
    target: Die<'a>,
    /// The target as the pointer's name spells it, which alone tells `str` from `u8`.
    target_name: &'a str,
    extra: Extra,
}

fn raw_pointer(member: Member<'_>) -> Option<Raw<'_>> {
    let name = member.die.name().unwrap_or_default();
    let boxed = name.strip_prefix("alloc::boxed::Box<").and_then(|rest| rest.strip_suffix('>'));
    let plain = ["&mut ", "&", "*const ", "*mut "].iter().find_map(|prefix| name.strip_prefix(prefix));
    let target_name = boxed.map(|arguments| split_outside(arguments, ", ")[0]).or(plain);
    if is_pointer(member.die) {
        return Some(Raw {
            at: member.at,
            target: member.die.type_die()?,
            target_name: target_name.unwrap_or_default(),
            extra: Extra::None,
        });
    }
    let target_name = target_name?;
    let mut words = data_members(member.die);
    let ((_, data), (second, extra)) = (words.next()?, words.next()?);
    let extra = match second.name()? {
        "length" => Extra::Length(member.at + extra.at),
        "vtable" => Extra::Vtable(member.at + extra.at),
        _ => return None,
    };
    Some(Raw { at: member.at + data.at, target: data.die.type_die()?, target_name, extra })
}

fn first_raw_pointer(member: Member<'_>) -> Option<Raw<'_>> {
    raw_pointer(member.typed(|die| raw_pointer(Member::whole(die)).is_some())?)
}

fn is_union(die: Die<'_>) -> bool {
    die.tag() == gimli::DW_TAG_union_type
}

fn first_argument(name: &str) -> Option<&str> {
    Some(split_outside(name.split_once('<')?.1.strip_suffix('>')?, ", ")[0])
}

/// The crate and the modules around a type, if it is of the standard library.
fn standard_module(die: Die<'_>) -> Option<Vec<&str>> {
    let outer = die.enclosing();
    let is_in_module = outer.iter().all(|outer| outer.tag() == gimli::DW_TAG_namespace);
    let path: Vec<&str> = outer.iter().filter_map(|outer| outer.name()).collect();
    (is_in_module && matches!(path.first(), Some(&("core" | "alloc" | "std" | "hashbrown")))).then_some(path)
}

/// rustc describes a function item, which has no bytes, just as it does a function pointer. So both
/// are taken to have none, and show their signature.
pub(super) fn is_function(die: Die<'_>) -> bool {
    is_pointer(die) && die.type_die().is_some_and(|target| target.tag() == gimli::DW_TAG_subroutine_type)
}

impl<'a> Loader<'a> {
    /// In a field, the alignment tells a function pointer from a function item.
    pub(super) fn settle_function_fields(&mut self, die: Die<'a>, record: &mut Record) {
        for (field, (declaration, member)) in record.fields.iter_mut().zip(data_members(die)) {
            if field.at == member.at && is_function(member.die) {
                let name = type_name(Some(member.die), Rust);
                let (size, kind) = match declaration.number(gimli::DW_AT_alignment) {
                    Some(8) => (8, Kind::Address),
                    _ => (0, Kind::Opaque(name.clone())),
                };
                field.type_id = self.types.add(Type { name, size, language: Rust, kind });
            }
        }
    }

    pub(super) fn rust_kind(&mut self, die: Die<'a>, size: u32) -> Option<Kind> {
        let name = die.name().unwrap_or_default();
        if is_pointer(die) && size == 0 {
            return Some(Kind::Opaque(short_rust_type(name)));
        }
        if let Some(raw) = raw_pointer(Member::whole(die)) {
            let hold = match name.as_bytes().first() {
                _ if name.starts_with("&mut ") => Hold::Mutable,
                Some(b'&') => Hold::Shared,
                // `alloc::boxed::Box`
                Some(b'a') => Hold::Owned,
                _ => Hold::Raw,
            };
            return Some(self.pointer(&raw, hold));
        }
        if name.starts_with("{async_") || name.starts_with("{coroutine") {
            // Which of a future's fields are alive is not described.
            return Some(Kind::Opaque("{async}".into()));
        }
        if name.starts_with("{closure_env#") {
            let mut record = self.record(die, Rust);
            record.label = "{closure}".into();
            for field in &mut record.fields {
                field.name = field.name.trim_start_matches("_ref__").replace("__", ".");
            }
            return Some(Kind::Record(record));
        }
        if die.tag() == gimli::DW_TAG_array_type && die.type_die().is_some_and(is_union) {
            return Some(Kind::Missing(MAYBE_UNSET));
        }
        let module = standard_module(die);
        let known = module
            .as_ref()
            .and_then(|module| self.standard(Member::whole(die), module, without_arguments(name), size))
            .or_else(|| self.of_known_crate(Member::whole(die), without_arguments(name)));
        known.or_else(|| match die.tag() {
            gimli::DW_TAG_union_type => Some(Kind::Missing(MAYBE_UNSET)),
            gimli::DW_TAG_structure_type if module.is_some() && data_members(die).next().is_some() => {
                Some(self.internal_record(die))
            }
            _ => None,
        })
    }

    fn pointer(&mut self, raw: &Raw<'a>, hold: Hold) -> Kind {
        // A `PyObject` is only the head of an object, and leads to the whole of its type's tables.
        let is_untyped = hold == Hold::Raw
            && matches!(raw.target.name(), Some("u8" | "i8" | "()" | "c_void" | "PyObject" | "PyTypeObject"));
        match raw.extra {
            Extra::None if is_untyped => Kind::Address,
            _ => self
                .pointer_into(raw, Member::whole(raw.target), raw.target_name, hold)
                .unwrap_or(Kind::Missing("unsized type")),
        }
    }

    /// The pointer in a guard, which keeps its target alive and may change it.
    fn guard(&mut self, pointer: Member<'a>) -> Option<Kind> {
        Some(self.pointer(&first_raw_pointer(pointer)?, Hold::Counted))
    }

    /// A pointer to a block, of which `value` is shown.
    fn pointer_into(&mut self, raw: &Raw<'a>, value: Member<'a>, name: &str, hold: Hold) -> Option<Kind> {
        let pointer = match raw.extra {
            Extra::None => Pointer::new(
                OpKind::Pointer,
                raw.at,
                &[value.at],
                self.load(value.die, Rust),
                hold,
                Content::One,
            ),
            Extra::Length(length) => {
                let (item, content) = match name {
                    "str" | "std::path::Path" | "std::ffi::os_str::OsStr" => (self.byte(Rust), Content::Text),
                    "core::ffi::c_str::CStr" => (self.byte(Rust), Content::TextWithNul),
                    _ if name.starts_with('[') && is_union(value.die) => {
                        return Some(Kind::Missing(MAYBE_UNSET));
                    }
                    _ if name.starts_with('[') => (self.load(value.die, Rust), Content::List),
                    _ => return self.unsized_newtype(raw, value, hold),
                };
                Pointer::new(OpKind::Slice, raw.at, &[length, value.at], item, hold, content)
            }
            Extra::Vtable(vtable) => {
                // As in `Arc<Mutex<dyn Trait>>`, the object may be the tail of a cell or lock.
                let is_object = |die: Die<'_>| {
                    die.name().is_some_and(|name| name.trim_start_matches('(').starts_with("dyn "))
                };
                let (mut tail, mut is_cell) = (Member::whole(value.die), false);
                while !is_object(tail.die) {
                    if !LOCK_CRATES.contains(&crate_of(tail.die)?) {
                        standard_module(tail.die)?;
                    }
                    (tail, is_cell) = (tail.last()?, true);
                }
                let bounds = tail.die.name()?.trim_start_matches('(').trim_start_matches("dyn ");
                self.dyn_traits.insert(without_arguments(bounds).split([' ', ')']).next()?.to_owned());
                let hold = if is_cell && hold == Hold::Shared { Hold::Mutable } else { hold };
                Pointer::new(
                    OpKind::Dyn,
                    raw.at,
                    &[vtable, value.at, tail.at],
                    self.byte(Rust),
                    hold,
                    Content::One,
                )
            }
        };
        Some(Kind::Pointer(pointer))
    }

    /// A pointer to a struct that is no more than a slice or a `str`. The last field has the type of
    /// one item, so `str` and `[u8]` look alike, and both show as text.
    fn unsized_newtype(&mut self, raw: &Raw<'a>, value: Member<'a>, hold: Hold) -> Option<Kind> {
        let Extra::Length(length) = raw.extra else { return None };
        let tail = Member::whole(value.die).last()?;
        // A tail that is a struct may be one item, or unsized itself.
        let is_bytes = matches!(tail.die.name(), Some("u8" | "Path" | "OsStr")) && size_of(tail.die)? <= 1;
        if data_members(value.die).count() != 1 {
            return None;
        }
        let is_scalar = tail.die.tag() == gimli::DW_TAG_base_type;
        let (item, content) = match is_bytes && (is_scalar || standard_module(tail.die).is_some()) {
            true => (self.byte(Rust), Content::Text),
            false => (is_scalar.then(|| self.load(tail.die, Rust))?, Content::List),
        };
        let slice = Pointer::new(OpKind::Slice, raw.at, &[length, value.at], item, hold, content);
        let name =
            if content == Content::Text { "str".into() } else { format!("[{}]", self.types[item].name) };
        let mut record = self.record(value.die, Rust);
        let type_id = self.types.add(Type { name, size: 16, language: Rust, kind: Kind::Pointer(slice) });
        record.fields.first_mut()?.type_id = type_id;
        Some(Kind::Record(record))
    }

    /// The library's raw pointers may point past the end or at nothing, so they are not followed.
    fn internal_record(&mut self, die: Die<'a>) -> Kind {
        let mut record = self.record(die, Rust);
        for field in &mut record.fields {
            let Type { name, size, .. } = &self.types[field.type_id];
            if *size >= 8
                && ["*", "NonNull<", "Unique<", "Option<NonNull<"].iter().any(|raw| name.starts_with(raw))
            {
                field.type_id = self.made("*const _", 8, Rust, Kind::Address);
            }
        }
        Kind::Record(record)
    }

    /// Shows each variant that has a field as that field alone.
    fn without_variant_names(&mut self, variants: Kind) -> Option<Kind> {
        let Kind::Variants { tag, mut arms, impossible } = variants else { return None };
        for (_, arm) in &mut arms {
            if let [(at, inner)] = self.types.parts(*arm)[..] {
                *arm = self.types.add(Type { kind: Kind::wrapper(at, inner), ..self.types[*arm].clone() });
            }
        }
        Some(Kind::Variants { tag, arms, impossible })
    }

    /// A `Poll<T>` shown as its `T`.
    pub fn ready_value(&mut self, poll: TypeId) -> Option<TypeId> {
        let Type { name, size, kind, .. } = self.types[poll].clone();
        let kind = self.without_variant_names(kind)?;
        Some(self.types.add(Type { name: first_argument(&name)?.into(), size, language: Rust, kind }))
    }

    /// `Label(inner)`, where `inner` is the same bytes read as another kind.
    fn labelled(&mut self, label: &str, inner_name: &str, size: u32, inner: Kind) -> Kind {
        let type_id = self.types.add(Type { name: inner_name.into(), size, language: Rust, kind: inner });
        let fields = vec![Field { name: String::new(), at: 0, type_id, bits: None }];
        Kind::Record(Record { label: label.into(), fields, style: RecordStyle::Tuple })
    }

    /// One way to read all of `this`.
    fn arm(&mut self, this: Member<'a>, kind: Kind) -> TypeId {
        let (name, size) = (type_name(Some(this.die), Rust), size_of(this.die).unwrap_or(0) as u32);
        self.types.add(Type { name, size, language: Rust, kind })
    }

    fn field(&mut self, name: &str, member: Member<'a>) -> Field {
        Field { name: name.into(), at: member.at, type_id: self.load(member.die, Rust), bits: None }
    }

    fn wrap(&mut self, inner: Member<'a>, is_cell: bool, is_shared: bool) -> Kind {
        Kind::Wrapper { at: inner.at, inner: self.load(inner.die, Rust), is_cell, is_shared }
    }
}
