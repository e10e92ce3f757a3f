//! Moving about in a run as a debugger would, both ways.

mod calls;
mod chart;
mod moves;
mod passes;
mod stack;
mod stop;
mod thread;

use std::ops::RangeInclusive;

use backstory_store::model::{Step, TestId, ThreadId};

pub(crate) use calls::{callees, has_callees, outermost};
pub(crate) use chart::{Chart, Span, chart};
pub(crate) use moves::Move;
pub(crate) use passes::{ChosenLine, Passes, Round};
pub(crate) use stack::Stack;
pub(crate) use stop::{Direction, Order, Place, Stop, StopView};
pub(crate) use thread::nearest;

use crate::Result;
use crate::run::Run;
use crate::scan::span_of;

/// The threads that a search is about.
#[derive(Clone, Copy)]
pub(crate) enum Threads {
    All,
    Of(TestId),
    Only(ThreadId),
}

impl Threads {
    /// Those of the request's test, or all.
    pub fn of_request(run: &Run) -> Self {
        run.test.map_or(Self::All, Self::Of)
    }

    /// The one test that they work for.
    fn test(self, run: &Run) -> Result<Option<TestId>> {
        Ok(match self {
            Self::All => None,
            Self::Of(test) => Some(test),
            Self::Only(thread) => run.thread(thread)?.test,
        })
    }

    pub fn filter<'a>(self, run: &Run<'a>) -> Result<impl Fn(ThreadId) -> bool + use<'a>> {
        let threads = run.recording.threads()?;
        Ok(move |thread: ThreadId| match self {
            Self::All => true,
            Self::Of(test) => threads[thread.0 as usize].test == Some(test),
            Self::Only(only) => thread == only,
        })
    }
}

/// From the first kept step of a test, or of the run, to the last.
pub(crate) fn duration(run: &Run, test: Option<TestId>) -> Result<Option<RangeInclusive<Step>>> {
    let Some(test) = test else {
        let first = run.recording.frames_begun(Step(0)..=Step(u64::MAX))?.next().transpose()?;
        return Ok(first.zip(run.recording.last_step()?).map(|(first, last)| first.id.step()..=last));
    };
    let Some(beginnings) = span_of(run, Some(test))? else { return Ok(None) };
    // The frame that ends last is under way when the last one begins.
    let (mut last, is_own) = (beginnings.end().step(), Threads::Of(test).filter(run)?);
    for extent in run.recording.frames_during(last..=last)? {
        let extent = extent?;
        if is_own(extent.thread) {
            last = last.max(extent.end);
        }
    }
    Ok(Some(beginnings.start().step()..=last))
}
