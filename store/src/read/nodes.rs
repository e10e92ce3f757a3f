//! The nodes of values one at a time, for readers that need no trees.

use std::ops::Range;

use super::Recording;
use crate::error::Result;
use crate::model::{Node, ShapeId, Step, ValueId};
use crate::rows::{large, read_children, small};
use crate::schema;

impl Recording {
    /// Gives `visit` the nodes with these ids, in order. A node's children have smaller ids than it has.
    pub fn visit_nodes(&self, ids: Range<u64>, mut visit: impl FnMut(ValueId, Node<'_>)) -> Result<()> {
        let (shapes, mut children) = (self.shapes()?.len(), Vec::new());
        let (mut id, rows) = (ids.start, ids.start..ids.end.min(self.sizes.values));
        let visited = self.table(&schema::VALUES).collect(rows, |row| {
            let [_, shape, cut_from, seen] = row.numbers();
            read_children(ValueId(id), row.bytes(1), &mut children)?;
            let node = Node {
                shape: ShapeId(small(shape).filter(|&shape| (shape as usize) < shapes)?),
                text: str::from_utf8(row.bytes(0)).ok()?,
                children: &children,
                cut_from: large(cut_from),
                seen: Step(large(seen)?),
            };
            visit(ValueId(id), node);
            id += 1;
            Some(())
        });
        visited.map(drop)
    }

    /// Every [`ValueId`] is below this.
    pub fn node_count(&self) -> u64 {
        self.sizes.values
    }
}
