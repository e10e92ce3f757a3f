//! The types of libstdc++, whose layouts are found by member names.

use backstory_store::model::Language::Cpp;

use super::cpp::short_name;
use super::load::Loader;
use super::members::{Member, alignment_of, data_members, is_pointer, resolved, size_of, type_parameter};
use super::{Content, Field, Hold, Kind, Pointer, Record, RecordStyle, Tag, Type, TypeId};
use crate::native::debug::dwarf::Die;
use crate::native::debug::names::split_outside;
use crate::session::wire::plan::OpKind;

/// These add nothing to a vtable pointer and the pointer to their message.
const EXCEPTIONS_WITH_MESSAGE: [&str; 9] = [
    "domain_error",
    "invalid_argument",
    "length_error",
    "logic_error",
    "out_of_range",
    "overflow_error",
    "range_error",
    "runtime_error",
    "underflow_error",
];

pub fn is_standard(die: Die<'_>) -> bool {
    die.enclosing().first().and_then(|outer| outer.name()) == Some("std")
}

pub fn has_message(standard: Die<'_>) -> bool {
    standard.name().is_some_and(|name| EXCEPTIONS_WITH_MESSAGE.contains(&name))
}

/// `std::string`, of which clang describes nothing or not all.
fn is_string(die: Die<'_>) -> bool {
    die.name().is_some_and(|name| {
        name.starts_with("basic_string<char, std::char_traits<char>, std::allocator<char>")
    }) && die.enclosing().last().and_then(|outer| outer.name()) == Some("__cxx11")
}

/// Compilers only declare the classes that are compiled into the library. Its ABI fixes these.
pub fn declared_size(die: Die<'_>) -> Option<u64> {
    let size = match die.own(gimli::DW_AT_declaration).and_then(|_| die.name())? {
        _ if is_string(die) => 32,
        "exception" => 8,
        _ => has_message(die).then_some(16)?,
    };
    is_standard(die).then_some(size)
}

/// A tuple's items. Each is in a base class that is named for its position.
fn heads(tuple: Member<'_>) -> Vec<Member<'_>> {
    let (mut pending, mut found) = (vec![tuple], Vec::new());
    while let Some(outer) = pending.pop() {
        for (declaration, member) in data_members(outer.die) {
            let member = Member { at: outer.at + member.at, ..member };
            if outer.die.name().is_some_and(|name| name.starts_with("_Head_base<")) {
                found.push(member);
            } else if declaration.tag() == gimli::DW_TAG_inheritance {
                pending.push(member);
            }
        }
    }
    found
}

impl<'a> Loader<'a> {
    pub(super) fn standard_cpp(&mut self, this: Member<'a>, name: &str) -> Option<Kind> {
        let after_links = |links: u64, item: Die<'a>| links.next_multiple_of(self.alignment(item)) as u32;
        let (walk, at, args, item, content) = match name {
            _ if has_message(this.die) => return Some(self.message()),
            _ if is_string(this.die) => {
                let text = Pointer::new(OpKind::Slice, 0, &[8], self.character(), Hold::Owned, Content::Text);
                return Some(Kind::Pointer(text));
            }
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
            "vector" if this.die.name()?.starts_with("vector<bool,") => {
                let (start, finish) = (this.named("_M_start")?, this.named("_M_finish")?);
                let places = [start.named("_M_p")?, finish.named("_M_p")?, finish.named("_M_offset")?];
                (places.map(|place| place.at - start.at) == [0, 16, 24]).then_some(())?;
                let flag = self.made("bool", 1, Cpp, Kind::Bool);
                return Some(Kind::Pointer(Pointer::new(
                    OpKind::Bits,
                    start.at,
                    &[],
                    flag,
                    Hold::Owned,
                    Content::List,
                )));
            }
            "deque" => {
                let ends = [this.named("_M_start")?, this.named("_M_finish")?];
                let words =
                    ends.map(|end| ["_M_cur", "_M_first", "_M_last", "_M_node"].map(|name| end.named(name)));
                let mut places = words.as_flattened().iter().zip((ends[0].at..).step_by(8));
                places.all(|(word, at)| word.is_some_and(|word| word.at == at)).then_some(())?;
                (OpKind::Blocks, ends[0].at, Vec::new(), words[0][0]?.die.type_die()?, Content::List)
            }
            "span" => {
                let (start, length) = (this.named("_M_ptr")?, this.named("_M_extent_value")?);
                let item = self.load(start.die.type_die()?, Cpp);
                let items =
                    Pointer::new(OpKind::Slice, start.at, &[length.at], item, Hold::Raw, Content::List);
                return Some(Kind::Pointer(items));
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
                    (type_parameter(this.of_type("_Rb_tree<")?.die, 1)?, this.named("_M_header")?);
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
                let item = type_parameter(this.of_type("_Hashtable<")?.die, 1)?;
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
            "unique_ptr" | "shared_ptr" if this.die.name()?.contains("[]") => return None,
            "unique_ptr" => {
                let held = *heads(this.named("_M_t")?.of_type("tuple<")?).first()?;
                return is_pointer(held.die).then(|| self.c_pointer(held, Cpp, Hold::Owned));
            }
            "shared_ptr" => return Some(self.c_pointer(this.named("_M_ptr")?, Cpp, Hold::Counted)),
            "reference_wrapper" => return Some(self.c_pointer(this.pointer()?, Cpp, Hold::Raw)),
            "weak_ptr" => {
                let (target, counts) = (this.named("_M_ptr")?, this.named("_M_pi")?);
                let Kind::Pointer(mut weak) = self.c_pointer(target, Cpp, Hold::Weak) else { return None };
                weak.args[4] = counts.at.checked_sub(target.at)?;
                return Some(Kind::Pointer(weak));
            }
            "tuple" => return self.tuple(this),
            "variant" => return self.variant(this),
            "array" | "atomic" | "stack" | "queue" | "priority_queue" | "duration" => {
                let inner = match name {
                    "array" => this.named("_M_elems")?,
                    "atomic" => this.named("_M_i").or_else(|| this.named("_M_p"))?,
                    "duration" => this.named("__r")?,
                    _ => this.named("c")?,
                };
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
                let arms = vec![(Some(0), Kind::Opaque("nullopt".into())), (Some(1), held)];
                return self.choice(this.die, tag, arms);
            }
            _ => return None,
        };
        Some(Kind::Pointer(Pointer::new(walk, at, &args, self.load(item, Cpp), Hold::Owned, content)))
    }

    fn alignment(&self, die: Die<'a>) -> u64 {
        let Some(die) = resolved(die).map(|die| self.defined(die)) else { return 1 };
        let of_members = data_members(die).map(|(_, member)| self.alignment(member.die));
        of_members.fold(if declared_size(die).is_some() { 8 } else { alignment_of(die) }, u64::max)
    }

    fn character(&mut self) -> TypeId {
        self.made("char", 1, Cpp, Kind::Char)
    }

    fn message(&mut self) -> Kind {
        Kind::Pointer(Pointer::new(OpKind::CString, 8, &[], self.character(), Hold::Counted, Content::Text))
    }

    /// What a `std::exception` shows as when it turns out to be one of those with a message.
    pub(super) fn exception_with_message(&mut self) -> TypeId {
        let message = self.message();
        self.made("std::exception", 16, Cpp, message)
    }

    fn tuple(&mut self, this: Member<'a>) -> Option<Kind> {
        let field = |head: Member<'a>| Field {
            name: String::new(),
            at: head.at,
            type_id: self.load(head.die, Cpp),
            bits: None,
        };
        let fields: Vec<Field> = heads(this).into_iter().map(field).collect();
        let arguments = this.die.name()?.strip_prefix("tuple<")?.strip_suffix('>')?;
        (fields.len() == split_outside(arguments, ", ").len())
            .then(|| Kind::Record(Record { label: String::new(), fields, style: RecordStyle::Tuple }))
    }

    fn variant(&mut self, this: Member<'a>) -> Option<Kind> {
        let (index, storage) = (this.named("_M_index")?, this.named("_M_u")?);
        let mut arms = Vec::new();
        for rest in std::iter::successors(Some(storage), |rest| rest.named("_M_rest")) {
            let Some(first) = rest.named("_M_first") else { break };
            let held = self.load(type_parameter(self.defined(first.die), 0)?, Cpp);
            arms.push((Some(arms.len() as u128), Kind::wrapper(first.at, held)));
        }
        self.choice(this.die, Tag { at: index.at, size: size_of(index.die)? as u32 }, arms)
    }

    fn choice(&mut self, whole: Die<'a>, tag: Tag, arms: Vec<(Option<u128>, Kind)>) -> Option<Kind> {
        let (name, size) = (short_name(whole, whole.name()?), size_of(whole)? as u32);
        let arm =
            |(value, kind)| (value, self.types.add(Type { name: name.clone(), size, language: Cpp, kind }));
        Some(Kind::variants(tag, arms.into_iter().map(arm).collect()))
    }
}
