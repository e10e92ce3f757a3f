//! Writes the nodes of values, each once while it keeps coming up.
//!
//! A node is remembered only for a while. That bounds memory whatever the run's length, and keeps the
//! nodes of one value near each other on disk.

use backstory_store::RunWriter;
use backstory_store::model::{Language, Node, Shape, ShapeId, ShapeKind, Step, ValueId};
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128_with_seed;

const REMEMBERED: usize = 1 << 14;
/// A node is written again once this many others have followed it.
const WINDOW: u64 = 1 << 16;

/// Values are equal if their hashes are, whatever their ids.
#[derive(Clone, Copy)]
pub struct Value {
    pub id: ValueId,
    pub hash: Hash,
}

/// 128 bits, since a collision would show a wrong value. 0 is no value's.
pub type Hash = [u64; 2];

#[inline]
pub fn hash(bytes: &[u8], seed: u64) -> Hash {
    let wide = xxh3_128_with_seed(bytes, seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    [wide as u64, (wide >> 64) as u64]
}

/// The latest entry for each of some hashes.
#[derive(Clone)]
struct Recent<T> {
    entries: Vec<T>,
    /// A byte of each entry's hash. Most misses end here, in far less memory than the entries take.
    marks: Vec<u8>,
}

impl<T: Copy> Recent<T> {
    fn new(none: T) -> Self {
        Self { entries: vec![none; REMEMBERED], marks: vec![0; REMEMBERED] }
    }

    #[inline]
    fn place(hash: Hash) -> (usize, u8) {
        (hash[0] as usize % REMEMBERED, (hash[0] >> 56) as u8)
    }

    /// The entry may yet be another hash's.
    #[inline]
    fn candidate(&self, hash: Hash) -> Option<T> {
        let (slot, mark) = Self::place(hash);
        (self.marks[slot] == mark).then(|| self.entries[slot])
    }

    #[inline]
    fn insert(&mut self, hash: Hash, entry: T) {
        let (slot, mark) = Self::place(hash);
        (self.marks[slot], self.entries[slot]) = (mark, entry);
    }
}

pub struct Nodes {
    pub writer: RunWriter,
    /// The step that new nodes are first seen at.
    pub seen: Step,
    written: u64,
    by_content: Recent<Value>,
    /// What raw bytes turned out to be, so that they need not be taken apart again.
    by_bytes: Recent<(Hash, Value)>,
    shapes: HashMap<Shape, ShapeId>,
    untyped_missing: Vec<(Language, ShapeId)>,
    child_ids: Vec<ValueId>,
    child_hashes: Vec<[u8; 16]>,
}

impl Nodes {
    pub fn new(writer: RunWriter) -> Self {
        let none = Value { id: ValueId(0), hash: [0; 2] };
        let (shapes, child_ids, child_hashes) = Default::default();
        Self {
            writer,
            seen: Step(1),
            written: 0,
            by_content: Recent::new(none),
            by_bytes: Recent::new(([0; 2], none)),
            shapes,
            untyped_missing: Vec::new(),
            child_ids,
            child_hashes,
        }
    }

    /// `writer` holds all that this one's does.
    pub fn branch(&self, writer: RunWriter) -> Self {
        Self {
            seen: self.seen,
            written: self.written,
            by_content: self.by_content.clone(),
            by_bytes: self.by_bytes.clone(),
            shapes: self.shapes.clone(),
            untyped_missing: self.untyped_missing.clone(),
            ..Self::new(writer)
        }
    }

    pub fn shape(&mut self, shape: Shape) -> ShapeId {
        *self.shapes.entry(shape).or_insert_with_key(|shape| self.writer.shape(shape.clone()))
    }

    pub fn plain_shape(&mut self, kind: ShapeKind, language: Language, type_name: &str) -> ShapeId {
        self.shape(Shape {
            kind,
            language,
            type_name: type_name.into(),
            label: String::new(),
            fields: Vec::new(),
        })
    }

    #[inline]
    fn is_near(&self, value: Value) -> bool {
        self.written - value.id.0 <= WINDOW
    }

    #[inline]
    pub fn known(&self, hash: Hash) -> Option<Value> {
        self.by_content.candidate(hash).filter(|value| value.hash == hash && self.is_near(*value))
    }

    #[inline]
    pub fn recall(&self, bytes: Hash) -> Option<Value> {
        let (key, value) = self.by_bytes.candidate(bytes)?;
        (key == bytes && self.is_near(value)).then_some(value)
    }

    #[inline]
    pub fn remember(&mut self, bytes: Hash, value: Value) {
        self.by_bytes.insert(bytes, (bytes, value));
    }

    /// Writes a node with the children from `first_child` on.
    fn write(
        &mut self,
        hash: Hash,
        shape: ShapeId,
        text: &str,
        first_child: usize,
        cut_from: Option<u64>,
    ) -> Value {
        let id = self.writer.node(Node {
            shape,
            text,
            children: &self.child_ids[first_child..],
            cut_from,
            seen: self.seen,
        });
        self.written = self.written.max(id.0 + 1);
        self.by_content.insert(hash, Value { id, hash });
        Value { id, hash }
    }

    /// Writes a leaf that `known` did not have.
    pub fn add_leaf(&mut self, hash: Hash, shape: ShapeId, text: &str) -> Value {
        self.write(hash, shape, text, self.child_ids.len(), None)
    }

    pub fn text(&mut self, shape: ShapeId, text: &str, cut_from: Option<u64>) -> Value {
        let hash = hash(text.as_bytes(), seed(shape, cut_from));
        self.known(hash).unwrap_or_else(|| self.write(hash, shape, text, self.child_ids.len(), cut_from))
    }

    pub fn missing(&mut self, language: Language, type_name: &str, reason: &str) -> Value {
        let known = self.untyped_missing.iter().find(|(known, _)| *known == language && type_name.is_empty());
        let shape = known.map(|(_, shape)| *shape).unwrap_or_else(|| {
            let shape = self.plain_shape(ShapeKind::Missing, language, type_name);
            self.untyped_missing.extend(type_name.is_empty().then_some((language, shape)));
            shape
        });
        self.text(shape, reason, None)
    }

    /// Marks where the children of a new node begin.
    #[inline]
    pub fn open(&self) -> usize {
        self.child_ids.len()
    }

    #[inline]
    pub fn push(&mut self, child: Value) {
        self.child_ids.push(child.id);
        self.child_hashes.push((u128::from(child.hash[0]) | u128::from(child.hash[1]) << 64).to_le_bytes());
    }

    pub fn close(&mut self, first_child: usize, shape: ShapeId, cut_from: Option<u64>) -> Value {
        let hash = hash(self.child_hashes[first_child..].as_flattened(), seed(shape, cut_from));
        let value = self.known(hash).unwrap_or_else(|| self.write(hash, shape, "", first_child, cut_from));
        self.abandon(first_child);
        value
    }

    pub fn abandon(&mut self, first_child: usize) {
        self.child_ids.truncate(first_child);
        self.child_hashes.truncate(first_child);
    }
}

fn seed(shape: ShapeId, cut_from: Option<u64>) -> u64 {
    u64::from(shape.0) ^ cut_from.map_or(0, |length| hash(&length.to_le_bytes(), 1)[0] << 20 | 1 << 63)
}
