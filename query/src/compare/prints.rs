//! Fingerprints, by which values of two recordings are compared without being loaded.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};

use backstory_store::model::{Node, ShapeKind, ValueId};
use backstory_store::{Recording, Value};
use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::noise::Noise;
use crate::Result;
use crate::deadline::Deadline;

const BATCH: u64 = 16_384;

pub(super) fn print_of(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// Adds to a fingerprint, so that order matters.
#[inline]
pub(super) fn mix(print: u64, more: u64) -> u64 {
    let mixed = (print.rotate_left(23) ^ more).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ mixed >> 32
}

struct ShapePrint {
    print: u64,
    kind: ShapeKind,
    is_noise: bool,
    is_hashed: bool,
}

/// Values that differ only in their noise have one fingerprint.
pub(super) struct Prints<'a> {
    recording: &'a Recording,
    noise: &'a Noise,
    shapes: Vec<ShapePrint>,
    /// Of all nodes, if they were read in one go.
    all: Vec<u64>,
    asked: RefCell<HashMap<ValueId, u64>>,
}

impl<'a> Prints<'a> {
    pub fn new(recording: &'a Recording, noise: &'a Noise) -> Result<Self> {
        // A type's name is left out: a closure's holds its line.
        let shapes = recording.shapes()?.iter().map(|shape| ShapePrint {
            print: print_of((shape.kind, &shape.label, &shape.fields)),
            kind: shape.kind,
            is_noise: noise.is_noisy_type(shape),
            is_hashed: noise.is_hashed(shape),
        });
        Ok(Self { recording, noise, shapes: shapes.collect(), all: Vec::new(), asked: RefCell::default() })
    }

    /// Far quicker than asking for most values one by one.
    pub fn read_all(&mut self, deadline: &Deadline) -> Result<()> {
        let mut all: Vec<u64> = Vec::new();
        for start in (0..self.recording.node_count()).step_by(BATCH as usize) {
            deadline.check()?;
            self.recording.visit_nodes(start..start + BATCH, |_, node| {
                all.push(self.of_node(&node, |child| all[child.0 as usize]));
            })?;
        }
        self.all = all;
        Ok(())
    }

    #[inline]
    pub fn of(&self, id: ValueId) -> Result<u64> {
        self.all.get(id.0 as usize).map_or_else(|| self.read(id), |&print| Ok(print))
    }

    pub fn of_value(&self, value: &Value) -> Result<u64> {
        value.id().map_or(Ok(0), |id| self.of(id))
    }

    fn read(&self, root: ValueId) -> Result<u64> {
        let mut known = self.asked.borrow_mut();
        if let Some(&print) = known.get(&root) {
            return Ok(print);
        }
        let mut waiting = vec![root];
        while let Some(id) = waiting.pop() {
            self.recording.visit_nodes(id.0..id.0 + 1, |_, node| {
                if node.children.iter().all(|child| known.contains_key(child)) {
                    let print = self.of_node(&node, |child| known[&child]);
                    known.insert(id, print);
                } else {
                    waiting.push(id);
                    waiting.extend(node.children.iter().filter(|child| !known.contains_key(child)));
                }
            })?;
        }
        Ok(known.get(&root).copied().unwrap_or(0))
    }

    fn of_node(&self, node: &Node, child: impl Fn(ValueId) -> u64) -> u64 {
        let shape = &self.shapes[node.shape.0 as usize];
        let sized = mix(shape.print, node.cut_from.unwrap_or(u64::MAX));
        let in_order =
            |start, children: &[ValueId]| children.iter().fold(start, |all, &it| mix(all, child(it)));
        match shape.kind {
            _ if shape.is_noise => shape.print,
            // Which items were kept is up to the hash.
            _ if shape.is_hashed && node.cut_from.is_some() => sized,
            ShapeKind::Set | ShapeKind::Map if !self.noise.is_exact => {
                let entries = node.children.chunks(if shape.kind == ShapeKind::Map { 2 } else { 1 });
                mix(sized, entries.map(|entry| in_order(0, entry)).fold(0, u64::wrapping_add))
            }
            _ if node.text.is_empty() => in_order(sized, node.children),
            kind => in_order(mix(sized, print_of(self.noise.quiet(kind, node.text))), node.children),
        }
    }
}
