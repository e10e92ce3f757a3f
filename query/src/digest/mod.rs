//! A test's calls in the order of time, and the choice of those that tell its story.
//!
//! Whatever lies between two chosen calls is one fold, so a fold is a span of frame ids and no choice
//! can lose a call.

mod choose;
mod pattern;

use std::ops::RangeInclusive;

use backstory_store::StoredFrame;
use backstory_store::model::{FrameId, FunctionId, OutcomeKind, PathId, TestId};

pub(crate) use choose::{Choice, Extent, choose};
pub(crate) use pattern::Contents;

use crate::run::Run;
use crate::{Result, scan};

const NO_CALLER: u32 = u32::MAX;

/// What choosing needs of a frame. A test may have millions.
#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub id: FrameId,
    pub function: FunctionId,
    pub depth: u32,
    pub outcome: OutcomeKind,
    path: PathId,
    caller_line: u32,
    caller: u32,
}

impl Node {
    /// Its caller's position, if that is among the calls.
    pub fn caller(&self) -> Option<usize> {
        (self.caller != NO_CALLER).then_some(self.caller as usize)
    }
}

pub(crate) fn load(run: &Run, test: Option<TestId>, span: RangeInclusive<FrameId>) -> Result<Vec<Node>> {
    let mut nodes: Vec<Node> = Vec::new();
    // The latest call at each depth is nearly always the next one's caller, which spares a search.
    let mut latest = [0; 256];
    let slot = |depth: u32| depth as usize % 256;
    scan::within(run, span, |&StoredFrame { frame, test: owner, .. }| {
        if owner == test {
            let caller = frame.caller.and_then(|id| {
                let likely = latest[slot(frame.depth.wrapping_sub(1))];
                let is_right = nodes.get(likely).is_some_and(|node| node.id == id);
                if is_right { Some(likely) } else { nodes.binary_search_by_key(&id, |node| node.id).ok() }
            });
            latest[slot(frame.depth)] = nodes.len();
            nodes.push(Node {
                id: frame.id,
                function: frame.function,
                depth: frame.depth,
                outcome: frame.outcome,
                path: frame.path,
                caller_line: frame.caller_line,
                caller: caller.map_or(NO_CALLER, |at| at as u32),
            });
        }
        Ok(())
    })?;
    Ok(nodes)
}
