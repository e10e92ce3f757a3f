//! The pointers of C and C++, and libstdc++'s types, whose layouts are found by member names.

use backstory_store::model::Language::{self, Cpp};

use super::load::Loader;
use super::members::{Member, alignment_of, data_members, is_pointer, resolved, size_of, type_parameter};
use super::{Content, Hold, Kind, Pointer, Tag, Type};
use crate::native::debug::dwarf::Die;
use crate::native::debug::names::{split_outside, without_arguments};
use crate::native::wire::plan::OpKind;

const DEFAULT_ARGUMENTS: [&str; 6] = [
    "std::allocator<",
    "std::char_traits<",
    "std::less<",
    "std::hash<",
    "std::equal_to<",
    "std::default_delete<",
];

fn is_standard(die: Die<'_>) -> bool {
    die.enclosing().first().and_then(|outer| outer.name()) == Some("std")
}

/// Without default template arguments: `std::vector<std::string>`.
pub fn short_name(die: Die<'_>, name: &str) -> String {
    fn shorten(name: &str) -> String {
        let Some((template, arguments)) = name
            .split_once('<')
            .and_then(|(template, rest)| Some((template, rest.trim_end().strip_suffix('>')?)))
        else {
            return name.trim().into();
        };
        let given = split_outside(arguments, ", ")
            .into_iter()
            .filter(|argument| !DEFAULT_ARGUMENTS.iter().any(|default| argument.starts_with(default)));
        let given: Vec<String> = given.map(shorten).collect();
        format!("{template}<{}>", given.join(", "))
            .replace("__cxx11::", "")
            .replace("basic_string<char>", "string")
    }
    format!("{}{}", if is_standard(die) { "std::" } else { "" }, shorten(name))
}

fn is_polymorphic(class: Die<'_>) -> bool {
    data_members(class).any(|(declaration, member)| {
        member.at == 0
            && (declaration.name().is_some_and(|name| name.starts_with("_vptr"))
                || declaration.tag() == gimli::DW_TAG_inheritance && is_polymorphic(member.die))
    })
}

impl<'a> Loader<'a> {
    pub(super) fn is_library_type(&self, die: Die<'a>) -> bool {
        is_standard(die) && data_members(die).next().is_some()
    }

    pub(super) fn c_kind(&mut self, die: Die<'a>, language: Language) -> Option<Kind> {
        if is_pointer(die) {
            return Some(self.c_pointer(Member::whole(die), language, Hold::Raw));
        }
        if language != Cpp
            || !matches!(die.tag(), gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type)
            || !is_standard(die)
        {
            return None;
        }
        let name = without_arguments(die.name()?);
        self.standard_cpp(Member::whole(die), name).or_else(|| {
            // The library's internals are long, and their pointers may lead anywhere.
            (name != "pair").then(|| Kind::Opaque(format!("std::{name}")))
        })
    }

    fn c_pointer(&mut self, pointer: Member<'a>, language: Language, hold: Hold) -> Kind {
        let target = pointer.die.type_die().and_then(resolved).map(|target| self.defined(target));
        let Some(target) =
            target.filter(|target| size_of(*target).is_some() && target.name() != Some("_IO_FILE"))
        else {
            return Kind::wrapper(pointer.at, self.made("void *", 8, language, Kind::Address));
        };
        let item = self.load(target, language);
        Kind::Pointer(match target.name() {
            Some("char") if pointer.die.tag() == gimli::DW_TAG_pointer_type && hold == Hold::Raw => {
                Pointer::new(OpKind::CString, pointer.at, &[], item, hold, Content::Text)
            }
            _ => {
                let content = if is_polymorphic(target) { Content::Polymorphic } else { Content::One };
                Pointer::new(OpKind::Pointer, pointer.at, &[], item, hold, content)
            }
        })
    }

    fn standard_cpp(&mut self, this: Member<'a>, name: &str) -> Option<Kind> {
        let of_type =
            |prefix: &str| this.typed(|die| die.name().is_some_and(|name| name.starts_with(prefix)));
        let after_links = |links: u64, item: Die<'_>| links.next_multiple_of(alignment_of(item)) as u32;
        let (walk, at, args, item, content) = match name {
            "basic_string" | "basic_string_view" => {
                let is_view = name.ends_with("view");
                let (data, length) =
                    if is_view { ("_M_str", "_M_len") } else { ("_M_p", "_M_string_length") };
                let (data, length) = (this.named(data)?, this.named(length)?);
                let item = data.die.type_die()?;
                let content = if size_of(item)? == 1 { Content::Text } else { Content::List };
                let hold = if is_view { Hold::Raw } else { Hold::Owned };
                return Some(Kind::Pointer(Pointer::new(
                    OpKind::Slice,
                    data.at,
                    &[length.at],
                    self.load(item, Cpp),
                    hold,
                    content,
                )));
            }
            "vector" => {
                let start = this.named("_M_start").filter(|start| is_pointer(start.die))?;
                (
                    OpKind::Span,
                    start.at,
                    vec![this.named("_M_finish")?.at],
                    start.die.type_die()?,
                    Content::List,
                )
            }
            "initializer_list" => {
                let start = this.named("_M_array")?;
                (
                    OpKind::Slice,
                    start.at,
                    vec![this.named("_M_len")?.at],
                    start.die.type_die()?,
                    Content::List,
                )
            }
            "map" | "multimap" | "set" | "multiset" => {
                let (item, header) =
                    (type_parameter(of_type("_Rb_tree<")?.die, 1)?, this.named("_M_header")?);
                let link = |name: &str| Some(header.named(name)?.at - header.at);
                let args = vec![
                    this.named("_M_node_count")?.at,
                    after_links(size_of(header.die)?, item),
                    link("_M_parent")?,
                    link("_M_left")?,
                    link("_M_right")?,
                ];
                (
                    OpKind::BinaryTree,
                    header.named("_M_left")?.at,
                    args,
                    item,
                    if name.ends_with("map") { Content::Map } else { Content::Set },
                )
            }
            "unordered_map" | "unordered_multimap" | "unordered_set" | "unordered_multiset" => {
                let item = type_parameter(of_type("_Hashtable<")?.die, 1)?;
                let args = vec![this.named("_M_element_count")?.at, after_links(8, item), 0];
                (
                    OpKind::Chain,
                    this.named("_M_before_begin")?.at,
                    args,
                    item,
                    if name.ends_with("map") { Content::Map } else { Content::Set },
                )
            }
            "list" => {
                let item = type_parameter(this.die, 0)?;
                (
                    OpKind::Chain,
                    this.named("_M_next")?.at,
                    vec![this.named("_M_size")?.at, after_links(16, item), 0],
                    item,
                    Content::List,
                )
            }
            "unique_ptr" => return Some(self.c_pointer(this.pointer()?, Cpp, Hold::Owned)),
            "shared_ptr" => return Some(self.c_pointer(this.named("_M_ptr")?, Cpp, Hold::Counted)),
            "reference_wrapper" => return Some(self.c_pointer(this.pointer()?, Cpp, Hold::Raw)),
            "array" | "atomic" => {
                let inner = this.named(if name == "array" { "_M_elems" } else { "_M_i" })?;
                return Some(Kind::Wrapper {
                    at: inner.at,
                    inner: self.load(inner.die, Cpp),
                    is_cell: false,
                    is_shared: name == "atomic",
                });
            }
            "optional" => {
                let (value, tag) =
                    (this.named("_M_value")?, Tag { at: this.named("_M_engaged")?.at, size: 1 });
                let held = Kind::wrapper(value.at, self.load(value.die, Cpp));
                let (name, size) = (short_name(this.die, this.die.name()?), size_of(this.die)? as u32);
                let mut arm = |kind| self.types.add(Type { name: name.clone(), size, language: Cpp, kind });
                let arms = vec![(Some(0), arm(Kind::Opaque("nullopt".into()))), (Some(1), arm(held))];
                return Some(Kind::variants(tag, arms));
            }
            _ => return None,
        };
        Some(Kind::Pointer(Pointer::new(walk, at, &args, self.load(item, Cpp), Hold::Owned, content)))
    }
}
