//! The layouts of a module's types, as far as showing a value needs them.
//!
//! They are read from DWARF, the standard containers too, so no compiler release is assumed.

mod class_symbols;
mod classes;
mod cpp;
mod libstdcxx;
mod load;
mod members;
pub mod programs;
mod rust;
mod traits;

use backstory_store::model::Language;
use serde::{Deserialize, Serialize};

pub use self::classes::bit_field;
pub use self::cpp::short_cpp_name;
pub use self::load::{Loader, type_name};
pub use self::members::{Member, data_members, resolved, size_of};
pub use self::rust::{ANYHOW, crate_of};
pub use self::traits::{Owned, Traits};
use crate::session::wire::plan::OpKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TypeId(pub u32);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Types(Vec<Type>);

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.0[id.0 as usize]
    }
}

impl Types {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, described: Type) -> TypeId {
        self.0.push(described);
        TypeId(self.0.len() as u32 - 1)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Type {
    pub name: String,
    pub size: u32,
    pub language: Language,
    pub kind: Kind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Kind {
    Int {
        signed: bool,
    },
    Float,
    Bool,
    /// A Unicode scalar, or in one byte C's `char`.
    Char,
    /// A pointer that is not followed.
    Address,
    /// Shown as this text whatever its bytes are.
    Opaque(String),
    /// Cannot be shown, for this reason.
    Missing(#[serde(deserialize_with = "leaked")] Word),
    Enumeration {
        cases: Vec<(u128, String)>,
        signed: bool,
    },
    Record(Record),
    /// Each arm's type covers the whole value. An arm with no tag value takes all other values.
    Variants {
        tag: Option<Tag>,
        arms: Vec<(Option<u128>, TypeId)>,
        /// Variants that hold a type with no values. Only the calling convention minds them.
        impossible: Vec<TypeId>,
    },
    Array {
        item: TypeId,
        count: u32,
    },
    /// Shown as what it holds. `is_cell`: that can change behind a shared reference.
    Wrapper {
        at: u32,
        inner: TypeId,
        is_cell: bool,
        is_shared: bool,
    },
    Range {
        start: Option<Field>,
        end: Option<Field>,
        #[serde(deserialize_with = "leaked")]
        dots: Word,
    },
    Duration {
        seconds: u32,
        nanoseconds: u32,
    },
    Pointer(Pointer),
}

/// Under this name serde does not try to borrow it.
type Word = &'static str;

/// Few types have a word, and each is a few bytes.
fn leaked<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Word, D::Error> {
    Ok(String::deserialize(from)?.leak())
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tag {
    pub at: u32,
    pub size: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub label: String,
    pub fields: Vec<Field>,
    pub style: RecordStyle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RecordStyle {
    Named,
    Tuple,
    /// At most one of its fields is meant, so none of their pointers is followed.
    Union,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub at: u32,
    pub type_id: TypeId,
    /// For a bit-field: its first bit from `at`, and its width.
    pub bits: Option<(u8, u8)>,
}

/// Anything whose content lies elsewhere: a reference, a box, a string, a container.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pointer {
    /// How the probe finds the content, with the arguments that `OpKind` lists.
    pub walk: OpKind,
    pub at: u32,
    pub args: [u32; 7],
    /// The target, item or key. For a trait object, a stand-in that names the trait.
    pub item: TypeId,
    pub hold: Hold,
    pub content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hold {
    Owned,
    /// Owned with others, as by `Rc`.
    Counted,
    Weak,
    Shared,
    Mutable,
    Raw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    One,
    /// One C++ object, which may be of a derived class.
    Polymorphic,
    Text,
    /// Text whose length counts a closing NUL.
    TextWithNul,
    List,
    Set,
    /// Each item is a key and a value, or for a B-tree they alternate.
    Map,
    /// Like a map, of which only the keys show.
    Keys,
}

impl Pointer {
    pub fn new(walk: OpKind, at: u32, given: &[u32], item: TypeId, hold: Hold, content: Content) -> Self {
        let mut args = [0; 7];
        args[..given.len()].copy_from_slice(given);
        Self { walk, at, args, item, hold, content }
    }

    /// The same pointer as a field at `offset`.
    pub fn shifted(mut self, offset: u32) -> Self {
        let offsets_in_holder = match self.walk {
            OpKind::Slice | OpKind::Span | OpKind::Dyn | OpKind::BinaryTree | OpKind::Chain => 1,
            OpKind::HashTable | OpKind::BTree => 2,
            OpKind::Deque => 3,
            _ => 0,
        };
        self.at += offset;
        self.args[..offsets_in_holder].iter_mut().for_each(|arg| *arg += offset);
        self
    }

    /// For a B-tree, the type of its values.
    pub fn tree_value(&self) -> Option<TypeId> {
        (self.walk == OpKind::BTree).then_some(TypeId(self.args[2]))
    }
}

impl Kind {
    pub fn variants(tag: Tag, arms: Vec<(Option<u128>, TypeId)>) -> Self {
        Self::Variants { tag: Some(tag), arms, impossible: Vec::new() }
    }

    pub fn wrapper(at: u32, inner: TypeId) -> Self {
        Self::Wrapper { at, inner, is_cell: false, is_shared: false }
    }
}

impl Types {
    /// The values that lie within this one, each with its offset. An array gives its first item.
    pub fn parts(&self, id: TypeId) -> Vec<(u32, TypeId)> {
        match &self[id].kind {
            Kind::Record(record) => record.fields.iter().map(|field| (field.at, field.type_id)).collect(),
            Kind::Variants { arms, .. } => arms.iter().map(|(_, arm)| (0, *arm)).collect(),
            Kind::Array { item, .. } => vec![(0, *item)],
            Kind::Wrapper { at, inner, .. } => vec![(*at, *inner)],
            Kind::Range { start, end, .. } => {
                [start, end].into_iter().flatten().map(|end| (end.at, end.type_id)).collect()
            }
            _ => Vec::new(),
        }
    }
}
