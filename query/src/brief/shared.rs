//! What threads that the test does not own, such as a server's or a pool's, did while it ran.

use std::collections::BTreeSet;

use backstory_store::model::{Frame, TestId};
use backstory_store::{Call, StoredFrame};

use super::site::ends_badly;
use crate::Result;
use crate::run::Run;

const MOST: usize = 3;
/// A function's calls outside tests are listed among all its others; this many are looked through.
const SEARCHED_CALLS: usize = 64;

/// Of the first call of each function in such a thread: those that failed, then the outermost.
pub(crate) fn calls_during(run: &Run, test: TestId) -> Result<Vec<StoredFrame>> {
    let recording = run.recording;
    let own_frame = |test| run.kept_frame(run.test_frame(Some(test))).map(|own| own.map(|own| own.frame));
    let Some(own) = own_frame(test)? else { return Ok(Vec::new()) };
    let spanning = recording
        .path_counts()?
        .iter()
        .filter(|path| path.test != Some(test) && path.last > own.id && path.first.step() < own.end);
    let threads = recording.threads()?;
    let process = |frame: &Frame| threads[frame.thread.0 as usize].process;

    let mut found = Vec::new();
    for (owner, function) in spanning.map(|path| (path.test, path.function)).collect::<BTreeSet<_>>() {
        run.deadline.check()?;
        // A thread counts for the test that started it, so it is shared if it outlives that test.
        if let Some(owner) = owner
            && own_frame(owner)?.is_none_or(|frame| frame.end > own.id.step())
        {
            continue;
        }
        let calls = recording.calls(&[function], owner)?;
        for call in calls.forward(calls.position_of(own.id.step())?)?.take(SEARCHED_CALLS) {
            let (_, Call::Kept(id)) = call? else { continue };
            let Some(stored) = recording.frame(id)?.filter(|_| id.step() < own.end) else { break };
            let frame = &stored.frame;
            if stored.test == owner && process(frame) == process(&own) && frame.thread != own.thread {
                found.push(((!ends_badly(run, frame)?, frame.depth, id), stored));
                break;
            }
        }
    }
    found.sort_by_key(|(order, _)| *order);
    Ok(found.into_iter().take(MOST).map(|(_, stored)| stored).collect())
}
