//! Value trees from their rows.

use super::Recording;
use crate::error::Result;
use crate::model::{Shape, Step, ValueId};
use crate::rows::{large, read_children, small};
use crate::schema;
use crate::table::{Columns, Row};
use crate::value::Value;

/// Bounds the recursion of everything that walks a value.
const MAX_HEIGHT: u32 = 400;
/// Bounds the work of such a walk: with shared nodes, a few rows can describe an enormous tree.
const MAX_NODES: u32 = 1 << 24;
/// About what a node costs in memory, apart from its text and its children.
const NODE_BYTES: usize = 160;
const SEEN: usize = schema::VALUES.column("seen");
const CONTENT: Columns = Columns::AllBut(1 << schema::VALUES.column("id") | 1 << SEEN);

impl Recording {
    pub fn value(&self, id: ValueId) -> Result<Value> {
        self.value_within(id, MAX_HEIGHT)
    }

    /// The value if it has at most `max_nodes` nodes. No more than that many are read.
    pub fn small_value(&self, id: ValueId, max_nodes: usize) -> Result<Option<Value>> {
        let (mut unread, mut nodes) = (vec![id], 1);
        while let Some(id) = unread.pop() {
            let children = self.node(id, |row| child_ids(id, row.bytes(1)))?;
            nodes += children.len();
            if nodes > max_nodes {
                return Ok(None);
            }
            unread.extend(children);
        }
        self.value(id).map(Some)
    }

    /// The shape of a value's root. None of its parts is read.
    pub fn value_shape(&self, id: ValueId) -> Result<&Shape> {
        let shapes = self.shapes()?;
        self.node(id, |row| {
            let [_, shape, _, _] = row.numbers();
            Some(&**shapes.get(small(shape)? as usize)?)
        })
    }

    /// A record's field of this name, if it was kept. None of the other parts is read.
    pub fn value_field(&self, id: ValueId, name: &str) -> Result<Option<ValueId>> {
        let shapes = self.shapes()?;
        self.node(id, |row| {
            let [_, shape, _, _] = row.numbers();
            match shapes.get(small(shape)? as usize)?.fields.iter().position(|field| field == name) {
                Some(position) => Some(child_ids(id, row.bytes(1))?.get(position).copied()),
                None => Some(None),
            }
        })
    }

    /// The step at which a node was seen when it was written.
    pub fn value_seen(&self, id: ValueId) -> Result<Step> {
        self.cell(&schema::VALUES, SEEN, id.0, large).map(Step)
    }

    fn node<T>(&self, id: ValueId, read: impl FnOnce(Row<'_>) -> Option<T>) -> Result<T> {
        self.table(&schema::VALUES).row_columns(id.0, CONTENT, read)
    }

    fn value_within(&self, id: ValueId, height: u32) -> Result<Value> {
        let too_large = || self.damaged(format!("value {} is deeper or larger than any value can be", id.0));
        if let Some(value) = self.values.get(&id) {
            return if value.height() <= height { Ok(value) } else { Err(too_large()) };
        }
        let below = height.checked_sub(1).ok_or_else(too_large)?;

        let shapes = self.shapes()?;
        let (shape, text, child_ids, cut_from) = self.node(id, |row| {
            let [_, shape, cut_from, _] = row.numbers();
            let shape = shapes.get(small(shape)? as usize)?.clone();
            let text = Box::<str>::from(str::from_utf8(row.bytes(0)).ok()?);
            Some((shape, text, child_ids(id, row.bytes(1))?, large(cut_from)))
        })?;
        let mut children = Vec::with_capacity(child_ids.len());
        let mut nodes = 0;
        for child in child_ids {
            let child = self.value_within(child, below)?;
            nodes += child.nodes();
            if nodes >= MAX_NODES {
                return Err(too_large());
            }
            children.push(child);
        }

        let bytes = NODE_BYTES + text.len() + size_of_val(children.as_slice());
        let value = Value::new(Some(id), shape, text, children, cut_from);
        self.values.insert(id, value.clone(), bytes);
        Ok(value)
    }
}

fn child_ids(parent: ValueId, bytes: &[u8]) -> Option<Vec<ValueId>> {
    let mut ids = Vec::new();
    read_children(parent, bytes, &mut ids).map(|()| ids)
}
