//! Frames and their histories.

use std::ops::Range;

use super::{Recording, id_below, optional_id_below};
use crate::error::Result;
use crate::model::*;
use crate::rows::{self, key, large, small};
use crate::schema::{self, ABSENT};
use crate::table::{Columns, Row};

/// A segment's rows are found by their numbers, so their first column says nothing new.
const BUT_FRAME: Columns = Columns::AllBut(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoredFrame {
    pub frame: Frame,
    pub test: Option<TestId>,
    /// Its rank, from 1, among the calls of its function in its test.
    pub call: u64,
    /// The number of its own steps.
    pub steps: u64,
    pub changes: u64,
    pub(super) row: u64,
    history: History,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum History {
    /// Most frames are one stretch, which needs no row in `segments`.
    Whole {
        step_row: u64,
        change_row: u64,
    },
    Segments {
        row: u64,
        count: u64,
    },
}

/// A stretch of a frame's history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub thread: ThreadId,
    /// No step in it is earlier, though its first changes may be those of an earlier line.
    /// For a frame's first segment, the frame's own number.
    pub first: Step,
    /// The number of its steps.
    pub steps: u64,
    pub changes: u64,
    step_row: u64,
    change_row: u64,
}

fn span(first: u64, count: u64) -> Range<u64> {
    first..first.saturating_add(count)
}

impl StoredFrame {
    pub fn segment_count(&self) -> u64 {
        match self.history {
            History::Whole { .. } => u64::from(self.steps > 0 || self.changes > 0),
            History::Segments { count, .. } => count,
        }
    }
}

impl Segment {
    pub(super) fn change_rows(&self) -> Range<u64> {
        span(self.change_row, self.changes)
    }
}

impl Recording {
    pub fn frame(&self, id: FrameId) -> Result<Option<StoredFrame>> {
        Ok(self.frames_from(id, 1)?.pop().filter(|stored| stored.frame.id == id))
    }

    /// Up to `limit` frames of all functions and threads, in call order, from `id` or the next after it.
    pub fn frames_from(&self, id: FrameId, limit: usize) -> Result<Vec<StoredFrame>> {
        let table = self.table(&schema::FRAMES);
        let first = table.first_with_key_from(key(id.0))?;
        let mut numbers = first..;
        let read = |row: Row<'_>| self.read_frame(row, numbers.next()?);
        table.collect(first..first.saturating_add(limit as u64).min(table.rows()), read)
    }

    /// The first frame later than `after` that has this caller but is none of its steps: a task that it
    /// spawned, or a call that it made while its own steps were being dropped.
    pub fn next_spawned(&self, caller: FrameId, after: Step) -> Result<Option<FrameId>> {
        let table = self.table(&schema::SPAWNED);
        let (rows, after) = (table.rows_with_key(caller.0 as i64)?, after.0.max(caller.0) as i64);
        let row = table.bisect(1, rows.clone(), after.saturating_add(1))?;
        let read = |row: Row<'_>| {
            let [_, frame] = row.numbers();
            large(frame).filter(|_| frame > after).map(FrameId)
        };
        rows.contains(&row).then(|| table.row(row, read)).transpose()
    }

    /// A frame's stretches in order; none if there is no such frame or it has no history.
    pub fn segments(&self, id: FrameId) -> Result<Vec<Segment>> {
        self.frame(id)?.map_or(Ok(Vec::new()), |stored| self.segments_of(&stored))
    }

    /// Like [`Recording::segments`], without looking the frame up again.
    pub fn segments_of(&self, stored: &StoredFrame) -> Result<Vec<Segment>> {
        self.segments_among(stored, 0..u64::MAX)
    }

    /// The position of the frame's last segment that begins at or before `step`, or 0.
    pub fn segment_at(&self, stored: &StoredFrame, step: Step) -> Result<u64> {
        let History::Segments { row, count } = stored.history else { return Ok(0) };
        let later = key(step.0.saturating_add(1));
        Ok((self.table(&schema::SEGMENTS).bisect(1, span(row, count), later)? - row).saturating_sub(1))
    }

    /// Those of a frame's segments that have these positions. A generator may have millions.
    pub fn segments_among(&self, stored: &StoredFrame, positions: Range<u64>) -> Result<Vec<Segment>> {
        let StoredFrame { frame, steps, changes, .. } = *stored;
        let count = positions.end.min(stored.segment_count()).saturating_sub(positions.start);
        match stored.history {
            _ if count == 0 => Ok(Vec::new()),
            History::Whole { step_row, change_row } => {
                let (thread, first) = (frame.thread, frame.id.step());
                Ok(vec![Segment { thread, first, steps, changes, step_row, change_row }])
            }
            History::Segments { row, .. } => self.table(&schema::SEGMENTS).collect(
                span(row.saturating_add(positions.start), count),
                |row| {
                    let [_, first, thread, step_row, steps, change_row, changes] = row.numbers();
                    Some(Segment {
                        thread: ThreadId(id_below(thread, self.sizes.threads)?),
                        first: Step(large(first)?),
                        steps: large(steps)?,
                        changes: large(changes)?,
                        step_row: large(step_row)?,
                        change_row: large(change_row)?,
                    })
                },
            ),
        }
    }

    pub fn read_steps(&self, segment: &Segment) -> Result<Vec<StepRow>> {
        self.table(&schema::STEPS).collect_columns(span(segment.step_row, segment.steps), BUT_FRAME, |row| {
            let [_, step, code] = row.numbers();
            let action = schema::action(code).filter(|_| code < self.sizes.points as i64)?;
            Some(StepRow { step: Step(large(step)?), action })
        })
    }

    pub fn read_changes(&self, segment: &Segment) -> Result<Vec<Change>> {
        self.table(&schema::CHANGES).collect_columns(segment.change_rows(), BUT_FRAME, |row| {
            let [_, step, variable, value, object, contended] = row.numbers();
            Some(Change {
                step: Step(large(step)?),
                variable: VariableId(id_below(variable, self.sizes.variables)?),
                value: self.value_id(value)?,
                object: object as u64,
                contended: contended != 0,
            })
        })
    }

    pub(crate) fn value_id(&self, number: i64) -> Option<ValueId> {
        large(number).filter(|&id| id < self.sizes.values).map(ValueId)
    }

    pub(super) fn read_frame(&self, row: Row<'_>, number: u64) -> Option<StoredFrame> {
        #[rustfmt::skip]
        let [
            id, function, entry, thread, test, call, caller, caller_line, depth, end,
            outcome, value, path, steps, changes, step_row, change_row, segments, segment_row,
        ] = row.numbers();
        // A caller begins before its callee, so a walk up the stack always ends.
        if caller >= id {
            return None;
        }
        let frame = Frame {
            id: FrameId(large(id)?),
            function: FunctionId(id_below(function, self.sizes.functions)?),
            entry: PointId(id_below(entry, self.sizes.points)?),
            thread: ThreadId(id_below(thread, self.sizes.threads)?),
            caller: large(caller).map(FrameId),
            caller_line: caller_line as u32,
            depth: small(depth)?,
            end: Step(large(end)?),
            outcome: rows::outcome(outcome)?,
            value: if value == ABSENT { None } else { Some(self.value_id(value)?) },
            path: PathId(id_below(path, self.sizes.paths)?),
        };
        let history = match segments {
            0 => History::Whole { step_row: large(step_row)?, change_row: large(change_row)? },
            _ => History::Segments { row: large(segment_row)?, count: large(segments)? },
        };
        Some(StoredFrame {
            frame,
            test: optional_id_below(test, self.sizes.tests)?.map(TestId),
            call: large(call)?,
            steps: large(steps)?,
            changes: large(changes)?,
            row: number,
            history,
        })
    }
}
