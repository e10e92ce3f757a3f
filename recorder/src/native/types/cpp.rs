//! The pointers of C and C++, and which of their other types need more than their debug entry.

use backstory_store::model::Language::{self, Cpp};
use gimli::AttributeValue;

use super::libstdcxx::is_standard;
use super::load::Loader;
use super::members::{Member, is_pointer, resolved, size_of};
use super::{Content, Field, Hold, Kind, Pointer, Record, RecordStyle};
use crate::native::debug::dwarf::Die;
use crate::native::debug::names::{split_outside, without_arguments};
use crate::session::wire::plan::OpKind;

const DEFAULT_ARGUMENTS: [&str; 6] = [
    "std::allocator<",
    "std::char_traits<",
    "std::less<",
    "std::hash<",
    "std::equal_to<",
    "std::default_delete<",
];

/// Without default template arguments: `std::vector<std::string>`.
pub fn short_cpp_name(name: &str) -> String {
    let Some((template, arguments)) = name
        .split_once('<')
        .and_then(|(template, rest)| Some((template, rest.trim_end().strip_suffix('>')?)))
    else {
        return name.trim().into();
    };
    let given = split_outside(arguments, ", ")
        .into_iter()
        .filter(|argument| !DEFAULT_ARGUMENTS.iter().any(|default| argument.starts_with(default)));
    let given: Vec<String> = given.map(short_cpp_name).collect();
    format!("{template}<{}>", given.join(", "))
        .replace("__cxx11::", "")
        .replace("basic_string<char>", "string")
}

pub fn short_name(die: Die<'_>, name: &str) -> String {
    format!("{}{}", if is_standard(die) { "std::" } else { "" }, short_cpp_name(name))
}

impl<'a> Loader<'a> {
    pub(super) fn c_kind(&mut self, die: Die<'a>, language: Language) -> Option<Kind> {
        match die.tag() {
            _ if is_pointer(die) => Some(self.c_pointer(Member::whole(die), language, Hold::Raw)),
            gimli::DW_TAG_base_type => self.complex(die, language),
            gimli::DW_TAG_class_type
                if die.name().is_some_and(|name| name.starts_with("__normal_iterator<")) =>
            {
                Some(self.c_pointer(Member::whole(die).named("_M_current")?, language, Hold::Raw))
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => {
                Some(
                    match die.name().map(without_arguments).filter(|_| language == Cpp && is_standard(die)) {
                        None | Some("pair") => self.class(die, language, true),
                        // The library's internals are long, and their pointers may lead anywhere.
                        Some(name) => self
                            .standard_cpp(Member::whole(die), name)
                            .unwrap_or_else(|| Kind::Opaque(format!("std::{name}"))),
                    },
                )
            }
            _ => None,
        }
    }

    fn complex(&mut self, die: Die<'a>, language: Language) -> Option<Kind> {
        (die.own(gimli::DW_AT_encoding)? == AttributeValue::Encoding(gimli::DW_ATE_complex_float))
            .then_some(())?;
        let (name, size) = [("float", 4), ("double", 8)]
            .into_iter()
            .find(|(_, size)| size_of(die) == Some(2 * u64::from(*size)))?;
        let type_id = self.made(name, size, language, Kind::Float);
        let fields = [("real", 0), ("imag", size)].map(|(name, at)| Field {
            name: name.into(),
            at,
            type_id,
            bits: None,
        });
        Some(Kind::Record(Record { label: String::new(), fields: fields.into(), style: RecordStyle::Named }))
    }

    pub(super) fn c_pointer(&mut self, pointer: Member<'a>, language: Language, hold: Hold) -> Kind {
        let target = pointer.die.type_die().and_then(resolved).map(|target| self.defined(target));
        let Some(target) =
            target.filter(|target| size_of(*target).is_some() && target.name() != Some("_IO_FILE"))
        else {
            return Kind::wrapper(pointer.at, self.made("void *", 8, language, Kind::Address));
        };
        let item = self.load_as_base(target, language);
        let (walk, content) = match target.name() {
            Some("char") if pointer.die.tag() == gimli::DW_TAG_pointer_type && hold == Hold::Raw => {
                (OpKind::CString, Content::Text)
            }
            _ if self.is_polymorphic(target) => (OpKind::Pointer, Content::Polymorphic),
            _ => (OpKind::Pointer, Content::One),
        };
        let mut followed = Pointer::new(walk, pointer.at, &[], item, hold, content);
        if target.name() == Some("exception") && is_standard(target) {
            followed.args[3] = self.exception_with_message().0 + 1;
        }
        Kind::Pointer(followed)
    }
}
