//! The exceptions that arrived in a frame, and whether it caught them.

use backstory_store::StoredFrame;
use backstory_store::model::{Change, OutcomeKind, Role};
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

/// The arrival by which the frame ended: the last one with the outcome's content or, if the frame changed
/// the exception since, with its type.
///
/// Identities do not help, since each exception tends to get the address of the one before. Nor are they
/// needed: `finally` and a bare `raise` make no new arrival, so one that arrives twice was caught between.
pub(crate) fn escaping(run: &Run, stored: &StoredFrame) -> Result<Option<Change>> {
    let (recording, frame) = (run.recording, &stored.frame);
    let Some(outcome) = frame.value.filter(|_| frame.outcome == OutcomeKind::Raise) else { return Ok(None) };
    let (outcome, mut of_its_type) = (recording.value(outcome)?, None);
    for segment in recording.segments_of(stored)?.iter().rev() {
        for change in recording.read_changes(segment)?.into_iter().rev() {
            if run.variable(change.variable)?.role != Role::Raise
                || recording.value_shape(change.value)?.type_name != outcome.shape().type_name
            {
                continue;
            }
            if recording.value(change.value)? == outcome {
                return Ok(Some(change));
            }
            of_its_type.get_or_insert(change);
        }
    }
    Ok(of_its_type)
}
