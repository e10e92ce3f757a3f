//! Going through the frames of a test or a run.

use std::ops::RangeInclusive;

use backstory_store::StoredFrame;
use backstory_store::model::{Change, FrameId, TestId};

use crate::Result;
use crate::run::Run;

const BATCH: usize = 2_048;

pub(crate) const ALL: RangeInclusive<FrameId> = FrameId(0)..=FrameId(u64::MAX);

/// From the first kept frame of a test, or with `None` of the code outside tests, to the last.
pub(crate) fn span_of(run: &Run, test: Option<TestId>) -> Result<Option<RangeInclusive<FrameId>>> {
    let own = run.recording.path_counts()?.iter().filter(|count| count.test == test);
    Ok(own.clone().map(|it| it.first).min().zip(own.map(|it| it.last).max()).map(|(from, to)| from..=to))
}

/// Visits the frames that began within `span`, in call order.
pub(crate) fn within(
    run: &Run,
    span: RangeInclusive<FrameId>,
    mut visit: impl FnMut(&StoredFrame) -> Result<()>,
) -> Result<()> {
    let mut next = *span.start();
    loop {
        let batch = run.recording.frames_from(next, BATCH)?;
        for stored in batch.iter().take_while(|stored| span.contains(&stored.frame.id)) {
            run.deadline.check()?;
            visit(stored)?;
        }
        match batch.last() {
            Some(last) if last.frame.id < *span.end() => next = FrameId(last.frame.id.0 + 1),
            _ => return Ok(()),
        }
    }
}

/// The span of a test, or with `None` of the whole run.
pub(crate) fn span_or_all(run: &Run, test: Option<TestId>) -> Result<Option<RangeInclusive<FrameId>>> {
    if test.is_some() { span_of(run, test) } else { Ok(Some(ALL)) }
}

/// Visits the frames of a test, or of the whole run, in call order.
pub(crate) fn of_test(
    run: &Run,
    test: Option<TestId>,
    visit: impl FnMut(&StoredFrame) -> Result<()>,
) -> Result<()> {
    span_or_all(run, test)?.map_or(Ok(()), |span| of_test_within(run, test, span, visit))
}

/// The same for those that began within `span`.
pub(crate) fn of_test_within(
    run: &Run,
    test: Option<TestId>,
    span: RangeInclusive<FrameId>,
    mut visit: impl FnMut(&StoredFrame) -> Result<()>,
) -> Result<()> {
    within(run, span, |stored| if test.is_none() || stored.test == test { visit(stored) } else { Ok(()) })
}

/// Whether one of a frame's changes is wanted. None of its steps is read.
pub(crate) fn has_change(
    run: &Run,
    stored: &StoredFrame,
    mut is_wanted: impl FnMut(&Change) -> bool,
) -> Result<bool> {
    if stored.changes > 0 {
        for segment in run.recording.segments_of(stored)? {
            if run.recording.read_changes(&segment)?.iter().any(&mut is_wanted) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
