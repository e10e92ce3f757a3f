//! The exceptions that arrived in a frame, and whether it caught them.

use backstory_store::model::{Change, OutcomeKind, Role};
use backstory_store::{StoredFrame, Value};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Result;
use crate::run::Run;
use crate::value::Shown;

/// An exception that arrived at a step, from the line's own code or from what it called.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Arrival {
    pub raised: Shown,
    /// The frame went on, and did not end by passing this exception on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub caught: bool,
    /// It is the frame's outcome.
    #[serde(skip)]
    pub escapes: bool,
    /// The frame has no later step.
    #[serde(skip)]
    pub is_last: bool,
}

/// How well an exception fits what it may have become on its way, since it can gain attributes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    Type,
    Message,
    Content,
}

impl Likeness {
    pub fn of(earlier: &Value, later: &Value) -> Option<Self> {
        (earlier.shape().type_name == later.shape().type_name).then(|| match earlier == later {
            true => Self::Content,
            false if earlier.children().first() == later.children().first() => Self::Message,
            false => Self::Type,
        })
    }
}

/// The arrival by which the frame ended: the last of those that are most like the outcome.
///
/// Identities do not help, since each exception tends to get the address of the one before. Nor are they
/// needed: `finally` and a bare `raise` make no new arrival, so one that arrives twice was caught between.
pub(crate) fn escaping(run: &Run, stored: &StoredFrame) -> Result<Option<Change>> {
    let (recording, frame) = (run.recording, &stored.frame);
    let Some(outcome) = frame.value.filter(|_| frame.outcome == OutcomeKind::Raise) else { return Ok(None) };
    let (outcome, mut best) = (recording.value(outcome)?, None);
    for segment in recording.segments_of(stored)?.iter().rev() {
        for change in recording.read_changes(segment)?.into_iter().rev() {
            if run.variable(change.variable)?.role != Role::Raise
                || recording.value_shape(change.value)?.type_name != outcome.shape().type_name
            {
                continue;
            }
            match Likeness::of(&recording.value(change.value)?, &outcome) {
                Some(Likeness::Content) => return Ok(Some(change)),
                likeness if best.is_none_or(|(most, _)| likeness > most) => best = Some((likeness, change)),
                _ => {}
            }
        }
    }
    Ok(best.map(|(_, change)| change))
}
