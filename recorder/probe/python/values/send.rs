//! Turns a walk into instructions, leaving out what this thread has already sent.

use alloc::vec;
use alloc::vec::Vec;

use super::strings::text_of;
use super::walk::{Hash, Name, Node, Walk};
use crate::ring::Ring;
use crate::wire::events::Tag;
use crate::wire::python::{Instruction, NAME_END, NODE_SLOTS, Operation, SHAPE_SLOTS};

/// Mirrors the recorder's tables for the thread.
pub struct Sender {
    nodes: Vec<Hash>,
    shapes: Vec<Hash>,
    /// It is mixed into what the tables hold, so a restart empties them for nothing.
    pub restart: u32,
    words: Vec<u64>,
}

/// The hash's slot in a table, and what that holds once it has been sent in this restart.
#[inline]
fn entry(hash: Hash, slots: usize, restart: u32) -> (usize, Hash) {
    (hash[0] as usize % slots, [hash[0], hash[1] ^ u64::from(restart)])
}

impl Sender {
    pub fn new() -> Self {
        Self {
            nodes: vec![[0; 2]; NODE_SLOTS],
            shapes: vec![[0; 2]; SHAPE_SLOTS],
            restart: 0,
            words: Vec::new(),
        }
    }

    #[inline]
    pub fn add(&mut self, operation: Operation, slot: usize) {
        self.words.push(Instruction::new(operation, slot, 0, 0).0);
    }

    #[inline]
    fn add_bytes(&mut self, bytes: &[u8]) {
        let (whole, rest) = bytes.as_chunks();
        self.words.extend(whole.iter().map(|word| u64::from_le_bytes(*word)));
        if !rest.is_empty() {
            self.words.push(rest.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)));
        }
    }

    pub fn add_node(&mut self, walk: &Walk, node: &Node) {
        let (slot, sent) = entry(node.hash, NODE_SLOTS, self.restart);
        if self.nodes[slot] == sent {
            return self.add(Operation::Recall, slot);
        }
        if !node.is_leaf() {
            walk.children(node).iter().for_each(|child| self.add_node(walk, child));
        }
        self.nodes[slot] = sent;
        let (shape, sent) = entry(walk.shape(node), SHAPE_SLOTS, self.restart);
        if core::mem::replace(&mut self.shapes[shape], sent) != sent {
            self.add_shape(walk, node, shape);
        }
        let operation = if node.is_leaf() { Operation::Leaf } else { Operation::Parent };
        self.words.extend([Instruction::new(operation, slot, shape, node.count as usize).0, node.length]);
        if node.is_leaf() {
            self.add_bytes(walk.bytes(node));
        }
    }

    #[cold]
    fn add_shape(&mut self, walk: &Walk, node: &Node, shape: usize) {
        let mut bytes = vec![node.form as u8];
        let fields = walk.fields(node).iter().map(|child| child.name);
        for name in [node.type_name, node.label].map(Name::Fixed).into_iter().chain(fields) {
            match name {
                Name::Fixed(name) => bytes.extend(name.as_bytes()),
                Name::Key(key) => bytes.extend(text_of(key).as_bytes()),
            }
            bytes.push(NAME_END);
        }
        self.words.push(Instruction::new(Operation::Shape, 0, shape, bytes.len()).0);
        self.add_bytes(&bytes);
    }

    /// Sends what was added as the value of a variable.
    #[inline]
    pub fn send(&mut self, ring: &mut Ring, plan: u16, variable: u32, object: u64) -> Option<()> {
        self.words.push(object);
        ring.send_in_parts(Tag::Composed, plan, variable, &self.words)?;
        self.words.clear();
        Some(())
    }
}
