//! Rust's pointers and the standard library's types. Each is recognised by its path, and its layout
//! is found by field names. One that cannot be made out is shown as the struct that it is.

use backstory_store::model::Language::Rust;

use super::load::{Loader, type_name};
use super::members::{Member, data_members, is_pointer, size_of, type_parameter};
use super::rust_crates::{LOCK_CRATES, crate_of};
use super::{Content, Field, Hold, Kind, Pointer, Record, RecordStyle, Tag, Type, TypeId};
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

/// Looks into `Option<T>`, where `None` is a null pointer.
fn some_of(option: Member<'_>) -> Option<Member<'_>> {
    let some = option.die.children().find(|variant| variant.name() == Some("Some"))?;
    Member { at: option.at, die: some }.content()
}

/// The crate and innermost module of a type of the standard library.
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
    pub(super) fn guard(&mut self, pointer: Member<'a>) -> Option<Kind> {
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
    pub(super) fn labelled(&mut self, label: &str, inner_name: &str, size: u32, inner: Kind) -> Kind {
        let type_id = self.types.add(Type { name: inner_name.into(), size, language: Rust, kind: inner });
        let fields = vec![Field { name: String::new(), at: 0, type_id, bits: None }];
        Kind::Record(Record { label: label.into(), fields, style: RecordStyle::Tuple })
    }

    /// One way to read all of `this`.
    pub(super) fn arm(&mut self, this: Member<'a>, kind: Kind) -> TypeId {
        let (name, size) = (type_name(Some(this.die), Rust), size_of(this.die).unwrap_or(0) as u32);
        self.types.add(Type { name, size, language: Rust, kind })
    }

    pub(super) fn field(&mut self, name: &str, member: Member<'a>) -> Field {
        Field { name: name.into(), at: member.at, type_id: self.load(member.die, Rust), bits: None }
    }

    pub(super) fn wrap(&mut self, inner: Member<'a>, is_cell: bool, is_shared: bool) -> Kind {
        Kind::Wrapper { at: inner.at, inner: self.load(inner.die, Rust), is_cell, is_shared }
    }

    fn standard(&mut self, this: Member<'a>, module: &[&str], name: &str, size: u32) -> Option<Kind> {
        let is_in = |part: &str| module.contains(&part);
        Some(match name {
            "Unique" | "NonNull" => self.pointer(&first_raw_pointer(this)?, Hold::Raw),
            "Rc" | "Arc" | "Weak" => {
                let raw = first_raw_pointer(this)?;
                let inner = Member::whole(raw.target);
                let hold = if name == "Weak" { Hold::Weak } else { Hold::Counted };
                inner.named("strong").filter(|strong| strong.at == 0)?;
                self.pointer_into(&raw, inner.last()?, first_argument(raw.target_name)?, hold)?
            }
            "Ref" | "RefMut" => self.guard(this.named("value")?)?,
            "RwLockReadGuard" | "MappedMutexGuard" | "MappedRwLockReadGuard" | "MappedRwLockWriteGuard" => {
                self.guard(this.named("data")?)?
            }
            "MutexGuard" | "RwLockWriteGuard" => self.guard(this.named("lock")?)?,
            "UnsafeCell" | "SyncUnsafeCell" | "Cell" => self.wrap(this.content()?, true, false),
            "OnceCell" | "LazyCell" | "OnceLock" | "LazyLock" => self.set_once(this, name)?,
            "Error" if is_in("io") => self.io_error(this)?,
            // Its options say little, and what it writes to is seldom described.
            "Formatter" | "Arguments" if is_in("fmt") => Kind::Opaque(format!("{name} {{ .. }}")),
            // These are positions in a table or tree, which raw pointers would not explain.
            "Iter" | "IterMut" | "IntoIter" | "Keys" | "Values" | "ValuesMut" | "IntoKeys" | "IntoValues"
            | "Drain" | "Range" | "RangeMut" | "OccupiedEntry"
                if is_in("hash") || is_in("btree") =>
            {
                Kind::Opaque(format!("{name} {{ .. }}"))
            }
            "VacantEntry" => {
                let fields = vec![self.field("", this.named("key")?)];
                Kind::Record(Record { label: name.into(), fields, style: RecordStyle::Tuple })
            }
            "Location" if is_in("panic") => {
                let file = this.named("filename").or_else(|| this.named("file"))?;
                let parts = [("file", file), ("line", this.named("line")?), ("column", this.named("col")?)];
                let fields = parts.map(|(name, part)| self.field(name, part)).into();
                Kind::Record(Record { label: name.into(), fields, style: RecordStyle::Named })
            }
            "Instant" | "SystemTime" if !is_in("sys") => {
                let fields = vec![
                    self.field("tv_sec", this.named("tv_sec")?),
                    self.field("tv_nsec", this.named("tv_nsec")?),
                ];
                Kind::Record(Record { label: name.into(), fields, style: RecordStyle::Named })
            }
            "Chars" if is_in("str") => {
                let (start, end, byte) =
                    (this.named("ptr")?.at, this.named("end_or_len")?.at, self.byte(Rust));
                let rest = Pointer::new(OpKind::Span, start, &[end], byte, Hold::Shared, Content::Text);
                self.labelled(name, "str", size, Kind::Pointer(rest))
            }
            "RefCell" => self.wrap(this.named("value")?, true, false),
            "Mutex" | "RwLock" if !is_in("sys") => self.wrap(this.named("data")?, true, true),
            _ if name.starts_with("Atomic") && is_in("atomic") => {
                let is_bool = matches!(this.die.name()?, "AtomicBool" | "Atomic<bool>");
                let inner = this.typed(|die| die.tag() == gimli::DW_TAG_base_type || is_pointer(die))?;
                let inner =
                    if is_bool { self.made("bool", 1, Rust, Kind::Bool) } else { self.load(inner.die, Rust) };
                Kind::Wrapper { at: 0, inner, is_cell: true, is_shared: true }
            }
            "Pin" | "ManuallyDrop" | "MaybeDangling" | "BinaryHeap" | "Wrapping" | "Saturating"
            | "StringError" => self.wrap(this.content()?, false, false),
            _ if name.starts_with("NonZero") || name == "Nanoseconds" || is_in("niche_types") => {
                self.wrap(this.content()?, false, false)
            }
            "PhantomData" => Kind::Opaque(this.die.name()?.replace(", alloc::alloc::Global", "")),
            "Cow" => {
                let variants =
                    self.variants(this.die.children_tagged(gimli::DW_TAG_variant_part).next()?, Rust)?;
                self.without_variant_names(variants)?
            }
            "Duration" => {
                Kind::Duration { seconds: this.named("secs")?.at, nanoseconds: this.named("nanos")?.at }
            }
            "Range" | "RangeFrom" | "RangeTo" | "RangeFull" | "RangeInclusive" | "RangeToInclusive"
                if is_in("ops") =>
            {
                let fields = self.record(this.die, Rust).fields;
                let field = |name: &str| fields.iter().find(|field| field.name == name).cloned();
                let dots = if name.ends_with("Inclusive") { "..=" } else { ".." };
                let range = Kind::Range { start: field("start"), end: field("end"), dots };
                let Some(flag) = field("exhausted") else { return Some(range) };
                let spent =
                    self.labelled("Exhausted", &short_rust_type(this.die.name()?), size, range.clone());
                let arms = vec![(Some(1), self.arm(this, spent)), (None, self.arm(this, range))];
                Kind::variants(Tag { at: flag.at, size: 1 }, arms)
            }
            "Iter" | "IterMut" | "IntoIter" if is_in("slice") || is_in("vec") => {
                let item = type_parameter(this.die, 0).filter(|item| size_of(*item) != Some(0))?;
                let (end, hold) = match name {
                    "IntoIter" => ("end", Hold::Owned),
                    "Iter" => ("end_or_len", Hold::Shared),
                    _ => ("end_or_len", Hold::Mutable),
                };
                let (start, end, item) = (this.named("ptr")?.at, this.named(end)?.at, self.load(item, Rust));
                let kind =
                    Kind::Pointer(Pointer::new(OpKind::Span, start, &[end], item, hold, Content::List));
                self.labelled(name, &format!("[{}]", self.types[item].name), size, kind)
            }
            _ => Kind::Pointer(self.container(this, name)?),
        })
    }

    fn parameter(&mut self, die: Die<'a>, position: usize) -> Option<TypeId> {
        Some(self.load(type_parameter(die, position)?, Rust))
    }

    fn container(&mut self, this: Member<'a>, name: &str) -> Option<Pointer> {
        let of_type = |member: Member<'a>, prefix: &str| {
            member.typed(|die| die.name().is_some_and(|name| name.starts_with(prefix)))
        };
        let owned = |walk, at, args: &[u32], item, content| {
            Some(Pointer::new(walk, at, args, item, Hold::Owned, content))
        };
        match name {
            "Vec" | "String" | "PathBuf" | "OsString" => {
                let vector = of_type(this, "Vec<")?;
                let content = if name == "Vec" { Content::List } else { Content::Text };
                owned(
                    OpKind::Slice,
                    vector.named("buf")?.pointer()?.at,
                    &[vector.named("len")?.at],
                    self.parameter(vector.die, 0)?,
                    content,
                )
            }
            "CString" => {
                let Raw { at, extra: Extra::Length(length), .. } = first_raw_pointer(this)? else {
                    return None;
                };
                owned(OpKind::Slice, at, &[length], self.byte(Rust), Content::TextWithNul)
            }
            "VecDeque" => {
                let (buffer, item) = (this.named("buf")?, self.parameter(this.die, 0)?);
                let args = [this.named("head")?.at, this.named("len")?.at, buffer.named("cap")?.at];
                owned(OpKind::Deque, buffer.pointer()?.at, &args, item, Content::List)
            }
            "HashMap" | "HashSet" => {
                let table = of_type(this, "RawTable<")?;
                let content = if name == "HashMap" { Content::Map } else { Content::Keys };
                let args = [table.named("bucket_mask")?.at, table.named("items")?.at];
                owned(
                    OpKind::HashTable,
                    table.named("ctrl")?.at,
                    &args,
                    self.parameter(table.die, 0)?,
                    content,
                )
            }
            "BTreeMap" | "BTreeSet" => {
                let map = of_type(this, "BTreeMap<")?;
                let root = some_of(map.named("root")?)?;
                let node = root.named("node")?.pointer()?;
                let leaf = Member::whole(node.die.type_die()?);
                let inner = Member::whole(some_of(leaf.named("parent")?)?.pointer()?.die.type_die()?);
                let args = [
                    root.named("height")?.at,
                    map.named("length")?.at,
                    self.parameter(map.die, 1)?.0,
                    leaf.named("len")?.at,
                    leaf.named("keys")?.at,
                    leaf.named("vals")?.at,
                    inner.named("edges")?.at,
                ];
                let content = if name == "BTreeMap" { Content::Map } else { Content::Keys };
                owned(OpKind::BTree, node.at, &args, self.parameter(map.die, 0)?, content)
            }
            "LinkedList" => {
                let head = some_of(this.named("head")?)?.pointer()?;
                let node = Member::whole(head.die.type_die()?);
                let args = [this.named("len")?.at, node.named("element")?.at, node.named("next")?.at];
                owned(OpKind::Chain, head.at, &args, self.parameter(this.die, 0)?, Content::List)
            }
            _ => None,
        }
    }
}
