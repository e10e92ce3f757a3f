//! A frame's facts one at a time. Calls of one function are spread over nearly every page, so a search
//! among them costs what it decodes, and it needs few of the columns.

use std::ops::Range;

use super::{Recording, StoredFrame, id_below};
use crate::error::Result;
use crate::model::*;
use crate::rows::{self, large};
use crate::schema::{self, ABSENT, Schema};

#[derive(Clone, Copy)]
pub struct Glance<'a> {
    recording: &'a Recording,
    row: u64,
    pub id: FrameId,
    pub function: FunctionId,
}

impl Recording {
    pub fn glance(&self, id: FrameId) -> Result<Option<Glance<'_>>> {
        let (frames, key) = (self.table(&schema::FRAMES), rows::key(id.0));
        let row = frames.first_with_key_from(key)?;
        if row == frames.rows() || frames.number(0, row)? != key {
            return Ok(None);
        }
        let function = self.cell(&schema::FRAMES, FUNCTION, row, |it| id_below(it, self.sizes.functions))?;
        Ok(Some(Glance { recording: self, row, id, function: FunctionId(function) }))
    }

    pub fn glance_at(&self, stored: &StoredFrame) -> Glance<'_> {
        Glance { recording: self, row: stored.row, id: stored.frame.id, function: stored.frame.function }
    }

    pub(super) fn cell<T>(
        &self,
        schema: &'static Schema,
        column: usize,
        row: u64,
        read: impl FnOnce(i64) -> Option<T>,
    ) -> Result<T> {
        let table = self.table(schema);
        read(table.number(column, row)?).ok_or_else(|| table.senseless(row))
    }
}

const FUNCTION: usize = schema::FRAMES.column("function");
const END: usize = schema::FRAMES.column("end_step");
const OUTCOME: usize = schema::FRAMES.column("outcome");
const RESULT: usize = schema::FRAMES.column("value");
const PATH: usize = schema::FRAMES.column("path");
const CHANGES: usize = schema::FRAMES.column("changes");
const CHANGE_ROW: usize = schema::FRAMES.column("change_row");
const SEGMENTS: usize = schema::FRAMES.column("segments");
const STEP: usize = schema::CHANGES.column("step");
const VARIABLE: usize = schema::CHANGES.column("variable");
const VALUE: usize = schema::CHANGES.column("value");

impl Glance<'_> {
    pub fn whole(&self) -> Result<StoredFrame> {
        self.recording.table(&schema::FRAMES).row(self.row, |row| self.recording.read_frame(row, self.row))
    }

    pub fn end(&self) -> Result<Step> {
        self.own(END, large).map(Step)
    }

    pub fn outcome(&self) -> Result<OutcomeKind> {
        self.own(OUTCOME, rows::outcome)
    }

    /// What it returned or raised.
    pub fn value(&self) -> Result<Option<ValueId>> {
        self.own(RESULT, |id| if id == ABSENT { Some(None) } else { self.recording.value_id(id).map(Some) })
    }

    pub fn path(&self) -> Result<PathId> {
        self.own(PATH, |id| id_below(id, self.recording.sizes.paths).map(PathId))
    }

    /// The value with which the first of `variables` entered the call.
    pub fn at_entry(&self, variables: &[VariableId]) -> Result<Option<ValueId>> {
        let changes = self.recording.table(&schema::CHANGES);
        for row in self.change_rows()?.into_iter().take(1).flatten() {
            if changes.number(STEP, row)? != self.id.0 as i64 {
                break;
            }
            let variable = changes.number(VARIABLE, row)?;
            if variables.iter().any(|wanted| i64::from(wanted.0) == variable) {
                return self.changed_to(row).map(Some);
            }
        }
        Ok(None)
    }

    /// The value of a variable's last change.
    pub fn last(&self, variable: VariableId) -> Result<Option<ValueId>> {
        let changes = self.recording.table(&schema::CHANGES);
        for rows in self.change_rows()?.into_iter().rev() {
            if let Some(row) = changes.last_with(VARIABLE, rows, variable.0.into())? {
                return self.changed_to(row).map(Some);
            }
        }
        Ok(None)
    }

    fn own<T>(&self, column: usize, read: impl FnOnce(i64) -> Option<T>) -> Result<T> {
        self.recording.cell(&schema::FRAMES, column, self.row, read)
    }

    fn changed_to(&self, row: u64) -> Result<ValueId> {
        self.recording.cell(&schema::CHANGES, VALUE, row, |id| self.recording.value_id(id))
    }

    fn change_rows(&self) -> Result<Vec<Range<u64>>> {
        if self.own(SEGMENTS, Some)? != 0 {
            return Ok(self
                .recording
                .segments_of(&self.whole()?)?
                .iter()
                .map(|it| it.change_rows())
                .collect());
        }
        let first = self.own(CHANGE_ROW, large)?;
        let rows = first..first.saturating_add(self.own(CHANGES, large)?);
        Ok(vec![rows])
    }
}
