//! Long scans, split among a few threads. The split does not depend on the machine, so neither does a reply.

use std::ops::RangeInclusive;

use backstory_store::model::FrameId;

use crate::Result;
use crate::run::Run;

const MOST_THREADS: usize = 4;
const LEAST_CALLS_A_THREAD: usize = 2_000;
const LEAST_STEPS_A_THREAD: u64 = 10_000;

/// A share of `calls` for each thread, in order.
pub(crate) fn split_calls(calls: &[FrameId]) -> impl Iterator<Item = &[FrameId]> {
    calls.chunks(calls.len().div_ceil(MOST_THREADS).max(LEAST_CALLS_A_THREAD))
}

/// A share of `span` for each thread, in order.
pub(crate) fn split_span(run: &Run, span: RangeInclusive<FrameId>) -> Vec<RangeInclusive<FrameId>> {
    let (first, last) = (span.start().0, span.end().0);
    // The span may be open at its end. The last share takes whatever lies beyond this length.
    let length = last.saturating_sub(first).min(run.recording.manifest().counts.steps);
    let count = (length / LEAST_STEPS_A_THREAD).clamp(1, MOST_THREADS as u64);
    let start = |share: u64| first + share * (length / count);
    let end = |share: u64| if share + 1 == count { last } else { start(share + 1) - 1 };
    (0..count).map(|share| FrameId(start(share))..=FrameId(end(share))).collect()
}

/// What `work` gives for each share, in order. The calling thread takes the first.
pub(crate) fn map<S: Send, T: Send>(
    run: &Run,
    shares: impl IntoIterator<Item = S>,
    work: impl Fn(&Run, S) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (mut shares, work) = (shares.into_iter(), &work);
    let Some(own) = shares.next() else { return Ok(Vec::new()) };
    std::thread::scope(|threads| {
        let mut others = Vec::new();
        for share in shares {
            let run = run.for_another_thread()?;
            others.push(threads.spawn(move || work(&run, share)));
        }
        let mut results = vec![work(run, own)?];
        for other in others {
            results.push(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(results)
    })
}
