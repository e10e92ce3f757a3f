//! Widely used crates whose types would otherwise show as raw pointers, spare room and waiting lists.
//! A crate that is itself recorded keeps its fields, since they are what its code works on.

use backstory_store::model::Language::Rust;

use crate::native::debug::dwarf::Die;
use crate::native::types::load::Loader;
use crate::native::types::members::{Member, dimensions, size_of, type_parameter};
use crate::native::types::{Content, Hold, Kind, Pointer, Record, RecordStyle, Tag, TypeId};
use crate::session::wire::plan::OpKind;

/// Stands among the traits whose vtables are wanted, once an `anyhow::Error` has been loaded.
pub const ANYHOW: &str = "anyhow::Error";
/// The arguments of a polymorphic pointer whose target has no C++ type information.
const NAMED_BY_FIRST_WORD: [u32; 6] = [0, 0, 0, 0, 0, 1];
/// Each length of an inline list is a layout of its own.
const MAX_INLINE_ITEMS: u64 = 64;

pub(super) const LOCK_CRATES: [&str; 2] = ["tokio", "lock_api"];
/// Of threads, tasks and channels. Other threads change their insides all the time.
const HANDLES: [&str; 20] = [
    "AbortHandle",
    "Barrier",
    "Condvar",
    "Context",
    "Handle",
    "Interval",
    "JoinHandle",
    "JoinSet",
    "Notify",
    "Receiver",
    "Runtime",
    "Scope",
    "ScopedJoinHandle",
    "Semaphore",
    "Sender",
    "Sleep",
    "SyncSender",
    "UnboundedReceiver",
    "UnboundedSender",
    "Waker",
];

pub fn crate_of(die: Die<'_>) -> Option<&str> {
    std::iter::successors(die.parent(), |outer| outer.parent())
        .filter(|outer| outer.index != 0)
        .last()?
        .name()
}

impl<'a> Loader<'a> {
    pub(super) fn of_known_crate(&mut self, this: Member<'a>, name: &str) -> Option<Kind> {
        let krate = crate_of(this.die).filter(|krate| !self.recorded_crates.contains(krate))?;
        let is_of = |wanted: &str| krate == wanted;
        let has_locks = LOCK_CRATES.contains(&krate);
        let slice = |pointer: Member<'a>, length: Member<'a>, item, content| {
            Kind::Pointer(Pointer::new(OpKind::Slice, pointer.at, &[length.at], item, Hold::Owned, content))
        };
        match name {
            "IndexMap" | "IndexSet" if is_of("indexmap") => {
                let entries = this.named("entries")?;
                let bucket = Member::whole(type_parameter(entries.die, 0)?);
                let fields = vec![
                    self.field("key", bucket.named("key")?),
                    self.field("value", bucket.named("value")?),
                ];
                let entry = Kind::Record(Record { label: String::new(), fields, style: RecordStyle::Tuple });
                let content = if name == "IndexMap" { Content::Map } else { Content::Keys };
                Some(slice(
                    entries.named("buf")?.pointer()?,
                    entries.named("len")?,
                    self.arm(bucket, entry),
                    content,
                ))
            }
            // Up to the size of its array, `capacity` is the length of the items within it.
            "SmallVec" if is_of("smallvec") => {
                let (array, data) = (type_parameter(this.die, 0)?, this.named("data")?);
                let part = |field: &str, variant: &str| {
                    let of_enum = || data.die.children().find(|child| child.name() == Some(variant));
                    of_enum().map(|die| Member { die, ..data }).or_else(|| data.named(field))
                };
                let (inline, heap) = (part("inline", "Inline")?.content()?, part("heap", "Heap")?);
                let item = self.load(array.type_die()?, Rust);
                let mut arms = self.inline_lists(this, Member { at: inline.at, die: array }, item)?;
                let spilled = slice(
                    heap.pointer()?,
                    heap.named("len").or_else(|| heap.named("__1"))?,
                    item,
                    Content::List,
                );
                arms.push((None, self.arm(this, spilled)));
                Some(Kind::variants(tag(this.named("capacity")?)?, arms))
            }
            // It points at an `ErrorImpl<E>`, whose first word is a table of functions made for that `E`.
            "Error" if is_of("anyhow") => {
                self.dyn_traits.insert(ANYHOW.into());
                let unknown = self.made("Error", 8, Rust, Kind::Missing("concrete type not described"));
                let at = this.named("inner")?.pointer()?.at;
                Some(Kind::Pointer(Pointer::new(
                    OpKind::Pointer,
                    at,
                    &NAMED_BY_FIRST_WORD,
                    unknown,
                    Hold::Owned,
                    Content::Polymorphic,
                )))
            }
            "MessageError" | "DisplayError" | "BoxedError" if is_of("anyhow") => {
                Some(self.wrap(this.content()?, false, false))
            }
            "Mutex" | "RwLock" if has_locks => {
                let content = Member::whole(this.die)
                    .last()
                    .filter(|last| last.die.name().is_some_and(|name| name.starts_with("UnsafeCell<")))?;
                Some(self.wrap(content, true, true))
            }
            _ if has_locks
                && name.ends_with("Guard")
                && (name.contains("Mutex") || name.contains("RwLock")) =>
            {
                match ["data", "lock", "mutex", "rwlock"].into_iter().find_map(|field| this.named(field))? {
                    counted if counted.die.name()?.starts_with("Arc<") => {
                        Some(self.wrap(counted, false, false))
                    }
                    borrowed => self.guard(borrowed),
                }
            }
            _ if matches!(krate, "std" | "core" | "tokio") && HANDLES.contains(&name) => {
                Some(Kind::Opaque(format!("{name} {{ .. }}")))
            }
            "ArrayVec" if is_of("arrayvec") => {
                let item = self.load(type_parameter(this.die, 0)?, Rust);
                let arms = self.inline_lists(this, this.named("xs")?, item)?;
                Some(Kind::variants(tag(this.named("len")?)?, arms))
            }
            _ => None,
        }
    }

    /// anyhow's `ErrorImpl<E>`, shown as its `E`.
    pub fn anyhow_error(&mut self, error_impl: Die<'a>) -> Option<TypeId> {
        let this = Member::whole(error_impl);
        let object = self.wrap(this.named("_object")?, false, false);
        this.named("vtable").filter(|table| table.at == 0).map(|_| self.arm(this, object))
    }

    /// An arm for each number of items that `array` can hold.
    fn inline_lists(
        &mut self,
        this: Member<'a>,
        array: Member<'a>,
        item: TypeId,
    ) -> Option<Vec<(Option<u128>, TypeId)>> {
        let room =
            room_of(array.die).filter(|room| *room <= MAX_INLINE_ITEMS && self.types[item].size != 0)?;
        let arm = |count: u32| {
            let list = self.arm(this, Kind::Array { item, count });
            self.types.0[list.0 as usize].size = self.types[item].size * count;
            (Some(count.into()), self.arm(this, Kind::wrapper(array.at, list)))
        };
        Some((0..=room as u32).map(arm).collect())
    }
}

fn room_of(array: Die<'_>) -> Option<u64> {
    dimensions(array)?.first().copied()
}

fn tag(length: Member<'_>) -> Option<Tag> {
    Some(Tag { at: length.at, size: size_of(length.die)? as u32 })
}
