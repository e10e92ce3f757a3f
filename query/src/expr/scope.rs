//! One call, as expressions see it. Nothing is read until one of them needs it.

use std::cell::OnceCell;

use backstory_store::model::{Change, Frame, Language, OutcomeKind, Role, ShapeKind, ValueId};
use backstory_store::{StoredFrame, Value};

use super::evaluate::{Evaluated, Failure, boolean, constant};
use super::{Fact, Literal};
use crate::Result;
use crate::head::returned;
use crate::history::entry_changes;
use crate::run::Run;
use crate::value::{Datum, NOT_RECORDED};
use crate::watch::{Bindings, Held, Moment, Snapshot};

/// When the variables are looked at.
#[derive(Clone, Copy)]
pub(crate) enum Now<'a> {
    Entry,
    End,
    /// At some step, at which a name holds what this gives.
    With(&'a dyn Fn(&Bindings) -> Held),
}

pub(crate) struct Scope<'a> {
    pub(super) run: &'a Run<'a>,
    stored: StoredFrame,
    entry: OnceCell<Vec<Change>>,
    end: OnceCell<Snapshot<'a>>,
}

fn once<T>(cell: &OnceCell<T>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => read().map(|read| cell.get_or_init(|| read)),
    }
}

fn not_recorded() -> Failure {
    Failure::Missing(NOT_RECORDED.to_owned())
}

impl<'a> Scope<'a> {
    pub fn new(run: &'a Run<'a>, stored: &StoredFrame) -> Self {
        Self { run, stored: *stored, entry: OnceCell::new(), end: OnceCell::new() }
    }

    pub fn frame(&self) -> &Frame {
        &self.stored.frame
    }

    pub fn language(&self) -> Language {
        self.run.function(self.stored.frame.function).language
    }

    pub(super) fn variable(&self, name: &Bindings, now: Now) -> Evaluated<ValueId> {
        match now {
            Now::Entry => {
                let changes = once(&self.entry, || entry_changes(self.run.recording, &self.stored))?;
                let change = changes.iter().find(|change| name.variables.contains(&change.variable));
                change.map(|change| change.value).ok_or_else(not_recorded)
            }
            Now::End => {
                if let Some(value) = self.plain_last(name)? {
                    return Ok(value);
                }
                let end = once(&self.end, || Snapshot::take(self.run, &self.stored, Moment::End))?;
                match end.held(name)? {
                    Some((_, value)) => Ok(value),
                    None if end.follows_gap()
                        || self.run.variable(name.variables[0])?.role == Role::Argument =>
                    {
                        Err(not_recorded())
                    }
                    None => Err(Failure::Unassigned),
                }
            }
            Now::With(held) => held(name).map(|(_, value)| value).ok_or(Failure::Unassigned),
        }
    }

    /// A last value that the changes alone tell, so that no step is read. Only a gap, a second binding of
    /// the name or a move makes the steps matter.
    fn plain_last(&self, name: &Bindings) -> Result<Option<ValueId>> {
        let recording = self.run.recording;
        let [variable] = name.variables[..] else { return Ok(None) };
        if !recording.manifest().complete || !recording.dropped()?.is_empty() {
            return Ok(None);
        }
        for segment in recording.segments_of(&self.stored)?.iter().rev() {
            if let Some(last) = recording.read_changes(segment)?.iter().rfind(|it| it.variable == variable) {
                let kind = recording.value_shape(last.value)?.kind;
                return Ok(
                    Some(last.value).filter(|_| !matches!(kind, ShapeKind::Missing | ShapeKind::Shared))
                );
            }
        }
        Ok(None)
    }

    pub(super) fn result(&self) -> Option<ValueId> {
        self.stored.frame.value.filter(|_| self.stored.frame.outcome == OutcomeKind::Return)
    }

    /// The panic or exception that left the call.
    pub(super) fn exception(&self) -> Evaluated<Option<Value>> {
        let frame = &self.stored.frame;
        if frame.outcome != OutcomeKind::Raise {
            return Ok(None);
        }
        Ok(Some(self.run.recording.value(frame.value.ok_or_else(not_recorded)?)?))
    }

    pub(super) fn ran(&self, line: u32) -> Evaluated<bool> {
        Ok(self.run.recording.paths()?[self.stored.frame.path.0 as usize].lines.contains(&line))
    }

    pub(super) fn fact(&self, fact: Fact) -> Evaluated<Datum> {
        let (frame, language) = (&self.stored.frame, self.language());
        Ok(match (fact, frame.outcome) {
            (Fact::Return, OutcomeKind::Return) => returned(self.run, frame)?.unwrap_or(Datum::Unit),
            (Fact::Return, OutcomeKind::Raise) => Datum::missing("the call raised"),
            (Fact::Return, OutcomeKind::Unfinished) => Datum::missing("the call is unfinished"),
            (Fact::Raised, outcome) => boolean(outcome == OutcomeKind::Raise, language).into(),
            (Fact::Ran(line), _) => boolean(self.ran(line)?, language).into(),
            (Fact::Depth, _) => constant(&Literal::Integer(frame.depth.into()), language).into(),
            (Fact::Caller, _) => match frame.caller {
                None => constant(&Literal::Printed("None".to_owned()), language).into(),
                Some(caller) => {
                    let caller = self.run.recording.frame(caller)?.ok_or_else(not_recorded)?;
                    let name = &self.run.function(caller.frame.function).name;
                    Value::leaf(ShapeKind::Str, language, "str", name).into()
                }
            },
        })
    }
}
