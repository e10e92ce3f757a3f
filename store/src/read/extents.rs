//! Which frames were under way at some time.
//!
//! Frames are sorted by their beginnings. With the latest end in each block of them, a search passes over
//! nearly all that began earlier.

use std::ops::{Range, RangeInclusive};

use super::{Recording, id_below, once};
use crate::error::Result;
use crate::model::*;
use crate::rows::{self, key, large};
use crate::schema::{self, FRAMES};
use crate::table::Columns;

const BLOCK_ROWS: u64 = 2_048;

const ID: usize = FRAMES.column("id");
const FUNCTION: usize = FRAMES.column("function");
const THREAD: usize = FRAMES.column("thread");
const CALLER: usize = FRAMES.column("caller");
const END: usize = FRAMES.column("end_step");
const OUTCOME: usize = FRAMES.column("outcome");
const SEGMENTS: usize = FRAMES.column("segments");
const WANTED: Columns = Columns::AllBut(
    !(1 << ID | 1 << FUNCTION | 1 << THREAD | 1 << CALLER | 1 << END | 1 << OUTCOME | 1 << SEGMENTS),
);

/// When and where a frame ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub id: FrameId,
    pub end: Step,
    pub function: FunctionId,
    /// The thread on which it began.
    pub thread: ThreadId,
    pub caller: Option<FrameId>,
    pub outcome: OutcomeKind,
    /// Its history has several segments, so it may have been suspended, or have changed threads.
    pub is_split: bool,
}

impl Recording {
    /// The frames that began within `steps`, in call order.
    pub fn frames_begun(
        &self,
        steps: RangeInclusive<Step>,
    ) -> Result<impl Iterator<Item = Result<Extent>> + use<'_>> {
        let rows = self.frame_row(steps.start().0)?..self.frame_row(steps.end().0.saturating_add(1))?;
        Ok(self.extents(blocks(rows)))
    }

    /// The frames that overlap `steps`, in call order. A suspended one is among them.
    pub fn frames_during(
        &self,
        steps: RangeInclusive<Step>,
    ) -> Result<impl Iterator<Item = Result<Extent>> + use<'_>> {
        let (from, ends) = (*steps.start(), self.block_ends()?);
        let rows = 0..self.frame_row(steps.end().0.saturating_add(1))?;
        let lasting = blocks(rows).filter(move |rows| ends[(rows.start / BLOCK_ROWS) as usize] >= from);
        Ok(self.extents(lasting).filter(move |extent| extent.as_ref().map_or(true, |it| it.end >= from)))
    }

    /// The end of the frame that ended last.
    pub fn last_step(&self) -> Result<Option<Step>> {
        Ok(self.block_ends()?.iter().copied().max())
    }

    fn frame_row(&self, step: u64) -> Result<u64> {
        self.table(&schema::FRAMES).first_with_key_from(key(step))
    }

    fn block_ends(&self) -> Result<&[Step]> {
        let table = self.table(&schema::FRAMES);
        let latest = |rows| {
            let ends = table.collect_columns(rows, Columns::Only(END), |row| large(row.numbers::<1>()[0]))?;
            Ok(Step(ends.into_iter().max().unwrap_or(0)))
        };
        Ok(once(&self.loaded.block_ends, || blocks(0..table.rows()).map(latest).collect())?)
    }

    fn extents(&self, blocks: impl Iterator<Item = Range<u64>>) -> impl Iterator<Item = Result<Extent>> {
        blocks.flat_map(|rows| {
            let read = self.table(&schema::FRAMES).collect_columns(rows, WANTED, |row| {
                let numbers = row.numbers::<{ SEGMENTS + 1 }>();
                Some(Extent {
                    id: FrameId(large(numbers[ID])?),
                    end: Step(large(numbers[END])?),
                    function: FunctionId(id_below(numbers[FUNCTION], self.sizes.functions)?),
                    thread: ThreadId(id_below(numbers[THREAD], self.sizes.threads)?),
                    caller: large(numbers[CALLER]).map(FrameId),
                    outcome: rows::outcome(numbers[OUTCOME])?,
                    is_split: numbers[SEGMENTS] != 0,
                })
            });
            let (extents, error) = read.map_or_else(|error| (Vec::new(), Some(error)), |all| (all, None));
            extents.into_iter().map(Ok).chain(error.map(Err))
        })
    }
}

/// `rows`, cut where blocks end.
fn blocks(rows: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let Range { start, end } = rows;
    (start / BLOCK_ROWS..end.div_ceil(BLOCK_ROWS))
        .map(move |block| start.max(block * BLOCK_ROWS)..end.min((block + 1) * BLOCK_ROWS))
}
