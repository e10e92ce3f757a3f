//! The calls of functions, in order and by position.
//!
//! `calls` lists each function's calls in call order, and `test_calls` those of each function in each
//! test. A row is one frame or one dropped stretch, and holds the number of calls up to and including
//! itself, so that a position is found by bisection.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::{Recording, id_below, optional_id_below};
use crate::error::Result;
use crate::model::{FrameId, FunctionId, PathId, Step, TestId};
use crate::rows::{key, large};
use crate::schema;
use crate::table::{Row, Table};

/// How often a function was called in one test, or outside all tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallCount {
    pub function: FunctionId,
    pub test: Option<TestId>,
    pub kept: u64,
    pub dropped: u64,
}

/// The kept calls of a function in one test that ran the same lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathCount {
    pub function: FunctionId,
    pub test: Option<TestId>,
    pub path: PathId,
    pub count: u64,
    pub first: FrameId,
    pub last: FrameId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Kept(FrameId),
    Dropped(DroppedCalls),
}

/// The calls of one function in one dropped stretch. They hold the positions `position..position + count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DroppedCalls {
    /// An index into [`Recording::dropped`].
    pub stretch: usize,
    pub function: FunctionId,
    pub from: Step,
    pub position: u64,
    pub count: u64,
}

/// The calls of some functions, in call order. Positions start at 0 and count dropped calls too.
pub struct Calls<'a> {
    recording: &'a Recording,
    index: &'a Table,
    lists: Vec<List>,
    kept: u64,
    total: u64,
}

/// One function's rows in the index.
struct List {
    function: FunctionId,
    rows: Range<u64>,
}

impl Recording {
    /// Ordered by function, then by test.
    pub fn call_counts(&self) -> Result<&[CallCount]> {
        self.all(&self.loaded.call_counts, &schema::CALL_COUNTS, |row| Some(self.read_call_count(row)?.0))
    }

    /// Ordered by function, then by test, then by first call.
    pub fn path_counts(&self) -> Result<&[PathCount]> {
        self.all(&self.loaded.path_counts, &schema::PATH_COUNTS, |row| self.read_path_count(row))
    }

    /// One function's part of [`Recording::call_counts`], without reading the rest.
    pub fn call_counts_of(&self, function: FunctionId) -> Result<Vec<CallCount>> {
        let table = self.table(&schema::CALL_COUNTS);
        table.collect(table.rows_with_key(function.0.into())?, |row| Some(self.read_call_count(row)?.0))
    }

    /// One function's part of [`Recording::path_counts`], without reading the rest.
    pub fn path_counts_of(&self, function: FunctionId) -> Result<Vec<PathCount>> {
        let table = self.table(&schema::PATH_COUNTS);
        table.collect(table.rows_with_key(function.0.into())?, |row| self.read_path_count(row))
    }

    /// The calls of `functions` in one test, or in the whole run.
    pub fn calls(&self, functions: &[FunctionId], test: Option<TestId>) -> Result<Calls<'_>> {
        let mut functions = functions.to_vec();
        functions.sort_unstable();
        functions.dedup();

        let index = self.table(if test.is_some() { &schema::TEST_CALLS } else { &schema::CALLS });
        let counts = self.table(&schema::CALL_COUNTS);
        let mut calls = Calls { recording: self, index, lists: Vec::new(), kept: 0, total: 0 };
        for function in functions {
            let mut found =
                counts.collect(counts.rows_with_key(function.0.into())?, |row| self.read_call_count(row))?;
            found.retain(|(count, _)| test.is_none() || count.test == test);
            // A function's rows have the same place in both indexes, and differ only in their order.
            if let (Some((_, first)), Some((_, last))) = (found.first(), found.last()) {
                calls.lists.push(List { function, rows: first.start..last.end.max(first.start) });
            }
            for (count, _) in found {
                calls.kept = calls.kept.saturating_add(count.kept);
                calls.total = calls.total.saturating_add(count.kept).saturating_add(count.dropped);
            }
        }
        Ok(calls)
    }

    fn read_call_count(&self, row: Row<'_>) -> Option<(CallCount, Range<u64>)> {
        let [function, test, kept, dropped, first_row, rows] = row.numbers();
        let count = CallCount {
            function: FunctionId(id_below(function, self.sizes.functions)?),
            test: optional_id_below(test, self.sizes.tests)?.map(TestId),
            kept: large(kept)?,
            dropped: large(dropped)?,
        };
        Some((count, large(first_row)?..large(first_row)? + large(rows)?))
    }

    fn read_path_count(&self, row: Row<'_>) -> Option<PathCount> {
        let [function, test, path, count, first, last] = row.numbers();
        Some(PathCount {
            function: FunctionId(id_below(function, self.sizes.functions)?),
            test: optional_id_below(test, self.sizes.tests)?.map(TestId),
            path: PathId(id_below(path, self.sizes.paths)?),
            count: large(count)?,
            first: FrameId(large(first)?),
            last: FrameId(large(last)?),
        })
    }
}

const STEP_COLUMN: usize = 0;
const CALLS_COLUMN: usize = 1;

impl Calls<'_> {
    /// Dropped calls included.
    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn kept(&self) -> u64 {
        self.kept
    }

    /// `None` past the end.
    pub fn get(&self, position: u64) -> Result<Option<Call>> {
        Ok(self.forward(position)?.next().transpose()?.map(|(_, call)| call))
    }

    /// The number of calls that began before `step`, which for a listed frame is its position.
    pub fn position_of(&self, step: Step) -> Result<u64> {
        let all: Vec<_> = self.lists.iter().map(|list| list.rows.clone()).collect();
        self.calls_before(&self.rows_from(key(step.0), &all)?)
    }

    /// The calls from `position` to the last. A dropped stretch is one item.
    pub fn forward(&self, position: u64) -> Result<CallIter<'_>> {
        let mut iter = CallIter { calls: self, forward: true, next: BinaryHeap::new(), position };
        if position < self.total {
            let (rows, _) = self.seek(position)?;
            iter.position = self.calls_before(&rows)?;
            rows.into_iter().enumerate().try_for_each(|(list, row)| iter.offer(list, row))?;
        }
        Ok(iter)
    }

    /// The calls from `position`, or from the last if there are fewer, back to the first.
    pub fn backward(&self, position: u64) -> Result<CallIter<'_>> {
        let mut iter = CallIter { calls: self, forward: false, next: BinaryHeap::new(), position };
        if self.total > 0 {
            let (mut rows, holder) = self.seek(position.min(self.total - 1))?;
            rows[holder] += 1;
            iter.position = self.calls_before(&rows)?;
            rows.into_iter().enumerate().try_for_each(|(list, row)| iter.offer(list, row.wrapping_sub(1)))?;
        }
        Ok(iter)
    }

    /// Each list's first row that is not wholly before `position`, and the list whose row holds it.
    fn seek(&self, position: u64) -> Result<(Vec<u64>, usize)> {
        if let [only] = self.lists.as_slice() {
            let row = if self.kept == self.total {
                only.rows.start.saturating_add(position)
            } else {
                self.index.bisect(CALLS_COLUMN, only.rows.clone(), position as i64 + 1)?
            };
            return Ok((vec![row], 0));
        }

        // Bisects on step numbers for the last one that has at most `position` calls before it.
        let mut open: Vec<_> = self.lists.iter().map(|list| list.rows.clone()).collect();
        let (mut low, mut high) = (0, i64::MAX);
        while high - low > 1 {
            let middle = low.midpoint(high);
            let rows = self.rows_from(middle, &open)?;
            if self.calls_before(&rows)? <= position {
                low = middle;
                open.iter_mut().zip(rows).for_each(|(range, row)| range.start = row);
            } else {
                high = middle;
                open.iter_mut().zip(rows).for_each(|(range, row)| range.end = row);
            }
        }
        // Several rows share that number if a dropped stretch begins at it.
        let mut rows: Vec<u64> = open.iter().map(|range| range.start).collect();
        for (list, range) in open.into_iter().enumerate() {
            for row in range {
                rows[list] = row + 1;
                if self.calls_before(&rows)? > position {
                    rows[list] = row;
                    return Ok((rows, list));
                }
            }
        }
        Err(self.recording.damaged("its index of calls does not add up"))
    }

    /// The first row of each range that is at `step` or later.
    fn rows_from(&self, step: i64, ranges: &[Range<u64>]) -> Result<Vec<u64>> {
        ranges.iter().map(|range| self.index.bisect(STEP_COLUMN, range.clone(), step)).collect()
    }

    /// The number of calls above the given row of each list.
    fn calls_before(&self, rows: &[u64]) -> Result<u64> {
        let mut counts = self.lists.iter().zip(rows).map(|(list, &row)| self.calls_above(list, row));
        counts.try_fold(0u64, |sum, count| Ok(sum.saturating_add(count?)))
    }

    fn calls_above(&self, list: &List, row: u64) -> Result<u64> {
        if row == list.rows.start || self.kept == self.total {
            return Ok(row - list.rows.start);
        }
        Ok(self.index.number(CALLS_COLUMN, row - 1)? as u64)
    }
}

/// Yields calls with their positions. A dropped stretch comes with the first of its positions.
pub struct CallIter<'a> {
    calls: &'a Calls<'a>,
    forward: bool,
    /// The next row of each list; the greatest comes first.
    next: BinaryHeap<Candidate>,
    /// The boundary between what has been yielded and what has not.
    position: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    priority: (i64, i64),
    list: usize,
    row: u64,
    step: u64,
    calls_through: u64,
    stretch: Option<u32>,
}

impl CallIter<'_> {
    fn offer(&mut self, list: usize, row: u64) -> Result<()> {
        if self.calls.lists[list].rows.contains(&row) {
            let sign = if self.forward { -1 } else { 1 };
            self.next.push(self.calls.index.row(row, |found| {
                let [step, calls, stretch] = found.numbers();
                Some(Candidate {
                    list,
                    row,
                    step: large(step)?,
                    priority: (sign * step, sign * list as i64),
                    calls_through: large(calls)?,
                    stretch: optional_id_below(stretch, self.calls.recording.sizes.dropped)?,
                })
            })?);
        }
        Ok(())
    }

    fn take(&mut self, next: Candidate) -> Result<(u64, Call)> {
        let list = &self.calls.lists[next.list];
        let count = match next.stretch {
            Some(_) => next.calls_through.saturating_sub(self.calls.calls_above(list, next.row)?),
            None => 1,
        };
        let before = self.position;
        self.position =
            if self.forward { before.saturating_add(count) } else { before.saturating_sub(count) };
        let position = before.min(self.position);
        self.offer(next.list, if self.forward { next.row + 1 } else { next.row.wrapping_sub(1) })?;

        let call = next.stretch.map_or(Call::Kept(FrameId(next.step)), |stretch| {
            let (stretch, function, from) = (stretch as usize, list.function, Step(next.step));
            Call::Dropped(DroppedCalls { stretch, function, from, position, count })
        });
        Ok((position, call))
    }
}

impl Iterator for CallIter<'_> {
    type Item = Result<(u64, Call)>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.next.pop()?;
        Some(self.take(next))
    }
}
