//! The standard library's types. Each is recognised by its path, and its layout is found by field
//! names. One that cannot be made out is shown as the struct that it is.

use backstory_store::model::Language::Rust;

use super::{Extra, Raw, first_argument, first_raw_pointer};
use crate::native::debug::dwarf::Die;
use crate::native::debug::names::short_rust_type;
use crate::native::types::load::Loader;
use crate::native::types::members::{Member, is_pointer, size_of, type_parameter};
use crate::native::types::{Content, Hold, Kind, Pointer, Record, RecordStyle, Tag, TypeId};
use crate::session::wire::plan::OpKind;

/// Looks into `Option<T>`, where `None` is a null pointer.
fn some_of(option: Member<'_>) -> Option<Member<'_>> {
    let some = option.die.children().find(|variant| variant.name() == Some("Some"))?;
    Member { at: option.at, die: some }.content()
}

impl<'a> Loader<'a> {
    pub(super) fn standard(
        &mut self,
        this: Member<'a>,
        module: &[&str],
        name: &str,
        size: u32,
    ) -> Option<Kind> {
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
        let owned = |walk, at, args: &[u32], item, content| {
            Some(Pointer::new(walk, at, args, item, Hold::Owned, content))
        };
        match name {
            "Vec" | "String" | "PathBuf" | "OsString" => {
                let vector = this.of_type("Vec<")?;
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
                let table = this.of_type("RawTable<")?;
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
                let map = this.of_type("BTreeMap<")?;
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
