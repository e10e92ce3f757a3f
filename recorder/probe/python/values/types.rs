//! Works out how each type's instances are read, from the type's own structure.

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::dicts::{Attributes, lookup_text};
use super::strings::{is_text, text_of};
use crate::python::address_map::AddressMap;
use crate::python::api::{OneArgument, layout};
use crate::python::raw::{At, NULL, type_flag};
use crate::wire::python::Form;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Constant(&'static str),
    Bool,
    Int,
    Float,
    Complex,
    Str,
    Bytes,
    /// One of numpy's: the code of a `Form`, and a size.
    Number(u8, u8),
    Decimal,
    Date,
    DateTime,
    Time,
    TimeDelta,
    TimeZone,
    Uuid,
    Path,
    Class,
    Function,
    Builtin,
    Method,
    Module,
    Generator,
    /// It leads to every other logger and handler, and changes with each message.
    Logger,
    /// Nothing of it can be read.
    Opaque,
    // The kinds so far have no parts.
    ByteArray,
    Tuple,
    NamedTuple,
    Range,
    Slice,
    Member,
    Match,
    Exception,
    Instance,
    /// One of asyncio's, or a task.
    Future,
    // From here on they can be changed in place, as an instance can.
    List,
    Dict,
    OrderedDict,
    Set,
    Deque,
    Array,
    NdArray,
    Keys,
    Values,
    Entries,
}

impl Kind {
    #[inline]
    pub fn is_scalar(self) -> bool {
        self <= Self::Opaque
    }

    /// A function can be renamed, and a path is made of a list.
    #[inline]
    pub fn is_immutable(self) -> bool {
        self <= Self::Uuid
    }

    pub fn is_data_that_changes(self) -> bool {
        self >= Self::Instance || self == Self::ByteArray
    }

    #[inline]
    pub fn has_identity(self) -> bool {
        self.is_data_that_changes() || self == Self::Exception
    }

    pub fn is_definition(self) -> bool {
        matches!(self, Self::Class | Self::Function | Self::Builtin | Self::Method | Self::Module)
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Type {
    pub kind: Kind,
    pub name: String,
    /// With its module.
    pub full_name: String,
    /// It is the built-in type itself, whose literals need no name.
    pub is_literal: bool,
    /// Its slots and members, with their offsets.
    pub fields: Vec<(String, usize)>,
    pub attributes: Attributes,
    /// C code keeps more in it than the fields say.
    pub has_hidden_state: bool,
    /// Neither an instance nor its methods can change, or hand out, anything that can.
    pub is_inert: bool,
}

pub struct Types {
    by_address: AddressMap<&'static Type>,
    /// Mocks make a class for each instance, and all of those are one entry here.
    distinct: BTreeSet<&'static Type>,
    /// Counts the known types that have been freed, since another may now have the same address.
    pub deaths: u64,
}

impl Types {
    pub const fn new() -> Self {
        Self { by_address: AddressMap::new(), distinct: BTreeSet::new(), deaths: 0 }
    }

    #[inline]
    pub fn get(&mut self, class: At) -> &'static Type {
        self.by_address.get(class).unwrap_or_else(|| self.add(class))
    }

    #[cold]
    fn add(&mut self, class: At) -> &'static Type {
        let described = describe(class);
        let known = self.distinct.get(&described).copied().unwrap_or_else(|| Box::leak(Box::new(described)));
        self.distinct.insert(known);
        self.by_address.insert(class, known);
        known
    }

    pub fn forget(&mut self, class: At) {
        self.deaths += u64::from(self.by_address.remove(class).is_some());
    }
}

fn is_heap(class: At) -> bool {
    class.flags() & type_flag::HEAP != 0
}

fn size(class: At) -> usize {
    class.word(32)
}

/// The type and those that its layout extends, itself first.
pub fn bases(class: At) -> impl Iterator<Item = At> {
    core::iter::successors(Some(class), |class| class.at(256).non_null())
}

pub fn c_getter(class: At, name: &str) -> Option<OneArgument> {
    let table = class.at(248).non_null()?;
    let mut all = (0..).map(|index| table.plus(40 * index)).take_while(|entry| entry.at(0) != NULL);
    all.find(|entry| entry.at(0).c_text() == name.as_bytes())?.read(8)
}

fn class_attribute(class: At, name: &str) -> At {
    if is_heap(class) { lookup_text(class.at(264), name) } else { NULL }
}

fn derives_from(class: At, module: &str, name: &str) -> bool {
    let is_it = |base: At| {
        base.type_name() == name.as_bytes()
            && text_of(class_attribute(base, "__module__")).split('.').next() == Some(module)
    };
    class.at(344).non_null().is_some_and(|order| order.items().any(is_it))
}

/// A class that is written in Python has no dot in its name, and is a heap type.
fn known_c_type(class: At) -> Option<Kind> {
    let number = |form: Form, bytes| Kind::Number(form as u8, bytes);
    let name = class.type_name();
    Some(match name {
        _ if is_heap(class)
            && (!name.contains(&b'.') || class.at(layout().qualified_name).word(16) == name.len()) =>
        {
            return None;
        }
        b"NoneType" => Kind::Constant("None"),
        b"ellipsis" => Kind::Constant("Ellipsis"),
        b"NotImplementedType" => Kind::Constant("NotImplemented"),
        b"bool" => Kind::Bool,
        b"int" => Kind::Int,
        b"float" => Kind::Float,
        b"complex" => Kind::Complex,
        b"str" => Kind::Str,
        b"bytes" => Kind::Bytes,
        b"bytearray" => Kind::ByteArray,
        b"list" => Kind::List,
        b"tuple" => Kind::Tuple,
        b"dict" => Kind::Dict,
        b"set" | b"frozenset" => Kind::Set,
        b"range" => Kind::Range,
        b"slice" => Kind::Slice,
        b"dict_keys" | b"odict_keys" => Kind::Keys,
        b"dict_values" | b"odict_values" => Kind::Values,
        b"dict_items" | b"odict_items" | b"mappingproxy" => Kind::Entries,
        b"type" => Kind::Class,
        b"function" => Kind::Function,
        b"builtin_function_or_method" => Kind::Builtin,
        b"method" => Kind::Method,
        b"module" => Kind::Module,
        b"generator" | b"coroutine" | b"async_generator" => Kind::Generator,
        b"BaseException" => Kind::Exception,
        b"collections.OrderedDict" => Kind::OrderedDict,
        b"collections.deque" if size(class) >= 80 => Kind::Deque,
        b"array.array" if size(class) == 64 => Kind::Array,
        b"_asyncio.Future" => Kind::Future,
        b"re.Match" if matches!(size(class), 80 | 88) => Kind::Match,
        b"decimal.Decimal" if size(class) == 104 => Kind::Decimal,
        b"datetime.date" => Kind::Date,
        b"datetime.datetime" => Kind::DateTime,
        b"datetime.time" => Kind::Time,
        b"datetime.timedelta" => Kind::TimeDelta,
        b"datetime.timezone" => Kind::TimeZone,
        b"numpy.ndarray" => Kind::NdArray,
        b"numpy.bool" | b"numpy.bool_" => number(Form::Bool, 1),
        b"numpy.int8" => number(Form::Signed, 1),
        b"numpy.int16" => number(Form::Signed, 2),
        b"numpy.int32" | b"numpy.intc" => number(Form::Signed, 4),
        b"numpy.int64" | b"numpy.longlong" => number(Form::Signed, 8),
        b"numpy.uint8" => number(Form::Unsigned, 1),
        b"numpy.uint16" => number(Form::Unsigned, 2),
        b"numpy.uint32" | b"numpy.uintc" => number(Form::Unsigned, 4),
        b"numpy.uint64" | b"numpy.ulonglong" => number(Form::Unsigned, 8),
        b"numpy.float16" => number(Form::Float, 2),
        b"numpy.float32" => number(Form::Float, 4),
        b"numpy.float64" => Kind::Float,
        b"numpy.complex128" => Kind::Complex,
        _ => return None,
    })
}

/// The members of one type that hold objects: a class's slots, or what C code exposes.
fn members(class: At) -> Vec<(String, usize)> {
    const OBJECT: i32 = 6;
    const OBJECT_OR_UNSET: i32 = 16;
    let table = class.at(240);
    let all =
        (0..).map(|index| table.plus(40 * index)).take_while(|member| table != NULL && member.at(0) != NULL);
    let mut found: Vec<(String, usize)> = all
        .filter(|member| matches!(member.read(8), OBJECT | OBJECT_OR_UNSET))
        .map(|member| (String::from_utf8_lossy(member.at(0).c_text()).into_owned(), member.word(16)))
        .collect();
    // Python sorts the slots, but the order in which they were declared reads better.
    let declared = class_attribute(class, "__slots__");
    let names: Vec<At> = match declared {
        _ if declared.is_a(type_flag::TUPLE) => declared.items().collect(),
        _ if declared.is_a(type_flag::LIST) => {
            (0..declared.word(16)).map(|index| declared.at(24).at(8 * index)).collect()
        }
        _ => return found,
    };
    found.sort_by_key(|(name, _)| {
        names.iter().position(|declared| is_text(*declared, name)).unwrap_or(usize::MAX)
    });
    found
}

fn tuple_fields(class: At) -> Vec<(String, usize)> {
    let place = |index| layout().tuple_items + 8 * index;
    let declared = bases(class).find_map(|base| class_attribute(base, "_fields").non_null());
    match declared
        .filter(|names| names.is_a(type_flag::TUPLE) && names.items().all(|name| name.is_a(type_flag::STR)))
    {
        Some(names) => names.items().enumerate().map(|(index, name)| (text_of(name), place(index))).collect(),
        // Such as `time.struct_time`.
        None => members(class)
            .into_iter()
            .enumerate()
            .take_while(|(index, field)| field.1 == place(*index))
            .map(|(_, field)| field)
            .collect(),
    }
}

fn describe(class: At) -> Type {
    let known = bases(class).find_map(|base| Some((base, known_c_type(base)?)));
    let attributes = Attributes::of(class);
    let mut kind = known.map_or(Kind::Instance, |(_, kind)| kind);
    let own: Vec<At> = bases(class).take_while(|base| Some(*base) != known.map(|(base, _)| base)).collect();
    // The members of built-in exceptions and containers repeat what is shown, or hold whole objects.
    let is_shown = |base: &&At| kind == Kind::Instance || class_attribute(**base, "__slots__") != NULL;
    let mut fields: Vec<_> = own.iter().rev().filter(is_shown).flat_map(|base| members(*base)).collect();
    let words = fields.len()
        + usize::from(matches!(attributes, Attributes::DictAt(_)))
        + usize::from(class.word(208) as isize > 0);
    let has_hidden_state = kind == Kind::Instance && size(class) > 16 + 8 * words;
    fields.retain(|(name, _)| !name.starts_with("__"));

    if derives_from(class, "enum", "Enum") {
        kind = Kind::Member;
    } else if derives_from(class, "logging", "Logger") {
        kind = Kind::Logger;
    } else if derives_from(class, "uuid", "UUID") {
        kind = Kind::Uuid;
    } else if derives_from(class, "pathlib", "PurePosixPath") {
        kind = Kind::Path;
    } else if kind == Kind::Tuple {
        fields = tuple_fields(class);
        kind = if fields.is_empty() { Kind::Tuple } else { Kind::NamedTuple };
    } else if kind == Kind::Exception {
        let os_error = bases(class).find(|base| !is_heap(*base) && base.type_name() == b"OSError");
        fields
            .extend(os_error.into_iter().flat_map(members).filter(|(name, _)| name.starts_with("filename")));
    } else if kind == Kind::Instance
        && fields.is_empty()
        && attributes == Attributes::None
        && (has_hidden_state || !is_heap(class))
    {
        kind = Kind::Opaque;
    }

    let written = String::from_utf8_lossy(class.type_name()).into_owned();
    let module = text_of(class_attribute(class, "__module__"));
    let full_name = match module.as_str() {
        "" | "builtins" => written.clone(),
        _ => format!("{module}.{}", text_of(class.at(layout().qualified_name))),
    };
    let is_literal =
        !is_heap(class) && matches!(written.as_str(), "list" | "tuple" | "dict" | "set" | "bytes");
    let name = written.rsplit('.').next().unwrap_or_default().into();
    let is_plain = attributes == Attributes::None && fields.is_empty();
    let is_inert = kind <= Kind::Decimal && is_plain || written == "re.Pattern";
    Type { is_inert, kind, name, full_name, is_literal, fields, attributes, has_hidden_state }
}
