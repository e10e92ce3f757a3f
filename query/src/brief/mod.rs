//! What `/brief` finds out about a failure: where it happened, what fed it, and whom to suspect.

pub(crate) mod causes;
pub(crate) mod feeds;
pub(crate) mod maker;
mod mismatch;
pub(crate) mod packages;
mod prior;
pub(crate) mod shared;
pub(crate) mod site;
pub(crate) mod spectrum;
pub(crate) mod suspects;
mod telling;

use backstory_store::PathCount;
use backstory_store::model::TestId;

use crate::Result;
use crate::budget::Room;
use crate::head::Summary;
use crate::run::Run;

/// What failed: a test, or with `None` the code that ran outside all tests.
pub(crate) type Subject = Option<TestId>;

/// Each set of lines that the subject's kept calls ran.
pub(crate) fn paths_of(run: &Run, subject: Subject) -> Result<Vec<PathCount>> {
    Ok(run.recording.path_counts()?.iter().filter(|count| count.test == subject).copied().collect())
}

/// A call is there to be recognised and opened, so its values stay short however much room there is.
pub(crate) fn glimpse(call: &Summary, room: Room) -> Summary {
    let mut call = call.fitted(room.at_most((140 / (call.inputs.args.len() + 1)).clamp(20, 56)));
    call.inputs.more_inputs += call.inputs.captured.drain(..).count() as u64;
    call
}
