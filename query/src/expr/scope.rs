//! One call, as expressions see it. Nothing is read until one of them needs it.

use std::cell::OnceCell;

use backstory_store::model::{FrameId, FunctionId, Language, OutcomeKind, Role, ShapeKind, ValueId};
use backstory_store::{Glance, StoredFrame, Value};

use super::evaluate::{Evaluated, Failure, boolean, constant};
use super::{Fact, Literal};
use crate::Result;
use crate::bindings::{Bindings, Held};
use crate::head::returned;
use crate::history::{Moment, Snapshot};
use crate::once::once;
use crate::run::Run;
use crate::value::{Datum, NOT_RECORDED};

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
    glance: Glance<'a>,
    stored: OnceCell<StoredFrame>,
    end: OnceCell<Snapshot<'a>>,
}

fn not_recorded() -> Failure {
    Failure::Missing(NOT_RECORDED.to_owned())
}

impl<'a> Scope<'a> {
    pub fn new(run: &'a Run<'a>, stored: &StoredFrame) -> Self {
        Self { stored: OnceCell::from(*stored), ..Self::at(run, run.recording.glance_at(stored)) }
    }

    pub fn at(run: &'a Run<'a>, glance: Glance<'a>) -> Self {
        Self { run, glance, stored: OnceCell::new(), end: OnceCell::new() }
    }

    pub fn id(&self) -> FrameId {
        self.glance.id
    }

    pub fn function(&self) -> FunctionId {
        self.glance.function
    }

    fn stored(&self) -> Result<&StoredFrame> {
        once(&self.stored, || Ok(self.glance.whole()?))
    }

    pub fn language(&self) -> Language {
        self.run.function(self.function()).language
    }

    pub(super) fn variable(&self, name: &Bindings, now: Now) -> Evaluated<ValueId> {
        match now {
            Now::Entry => self.glance.at_entry(&name.variables)?.ok_or_else(not_recorded),
            Now::End => {
                if let Some(value) = self.plain_last(name)? {
                    return Ok(value);
                }
                let end = once(&self.end, || Snapshot::take(self.run, self.stored()?, Moment::End))?;
                match end.held(&name.variables)? {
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
        let Some(last) = self.glance.last(variable)? else { return Ok(None) };
        let kind = recording.value_shape(last)?.kind;
        Ok(Some(last).filter(|_| !matches!(kind, ShapeKind::Missing | ShapeKind::Shared)))
    }

    pub(super) fn result(&self) -> Result<Option<ValueId>> {
        Ok(if self.glance.outcome()? == OutcomeKind::Return { self.glance.value()? } else { None })
    }

    /// The panic or exception that left the call.
    pub(super) fn exception(&self) -> Evaluated<Option<Value>> {
        if self.glance.outcome()? != OutcomeKind::Raise {
            return Ok(None);
        }
        Ok(Some(self.run.recording.value(self.glance.value()?.ok_or_else(not_recorded)?)?))
    }

    pub(super) fn ran(&self, line: u32) -> Evaluated<bool> {
        Ok(self.run.recording.paths()?[self.glance.path()?.0 as usize].lines.contains(&line))
    }

    pub(super) fn fact(&self, fact: Fact) -> Evaluated<Datum> {
        let (frame, language) = (|| self.stored().map(|stored| &stored.frame), self.language());
        Ok(match (fact, self.glance.outcome()?) {
            (Fact::Return, OutcomeKind::Return) => returned(self.run, frame()?)?.unwrap_or(Datum::Unit),
            (Fact::Return, OutcomeKind::Raise) => Datum::missing("the call raised"),
            (Fact::Return, OutcomeKind::Unfinished) => Datum::missing("the call is unfinished"),
            (Fact::Raised, outcome) => boolean(outcome == OutcomeKind::Raise, language).into(),
            (Fact::Ran(line), _) => boolean(self.ran(line)?, language).into(),
            (Fact::Depth, _) => constant(&Literal::Integer(frame()?.depth.into()), language).into(),
            (Fact::Caller, _) => match frame()?.caller {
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
