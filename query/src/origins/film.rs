//! A frame's history held whole, so that it can be read backward. No value is loaded.

use std::cell::RefCell;
use std::ops::{Deref, Range};
use std::sync::Arc;

use backstory_store::StoredFrame;
use backstory_store::model::{Action, Change, Frame, FrameId, Point, PointId, Step};

use crate::Result;
use crate::history::Walk;
use crate::run::Run;

/// A history with fewer steps and changes is read again.
const LEAST_KEPT_ROWS: u64 = 2_048;
/// A long one takes much memory.
const MOST_KEPT: usize = 2;

/// The frame's entry, or a step that is no call.
pub(crate) struct Shot {
    pub step: Step,
    /// Its changes were seen before this step.
    pub until: Step,
    /// `None` for the entry.
    pub action: Option<Action>,
    point: PointId,
    calls: Range<usize>,
}

/// Changes come with the position of their shot.
pub(crate) struct Reel {
    pub stored: StoredFrame,
    /// Never empty: the first is the entry.
    pub shots: Vec<Shot>,
    pub changes: Vec<(usize, Change)>,
    pub raised: Vec<(usize, Change)>,
    pub yields: Vec<(usize, Change)>,
    calls: Vec<FrameId>,
}

/// The long histories that a request read last, the latest first.
#[derive(Default)]
pub(crate) struct Reels(RefCell<Vec<Arc<Reel>>>);

/// It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Film<'a> {
    reel: Arc<Reel>,
    points: &'a [Point],
}

impl Deref for Film<'_> {
    type Target = Reel;

    fn deref(&self) -> &Reel {
        &self.reel
    }
}

impl Reel {
    fn read(run: &Run, stored: &StoredFrame) -> Result<Self> {
        let (shots, changes, raised, yields, calls) = Default::default();
        let mut reel = Self { stored: *stored, shots, changes, raised, yields, calls };
        let (mut walk, mut point) = (Walk::new(run.recording, stored)?, stored.frame.entry);
        let mut first_call = 0;
        while let Some(beat) = walk.next(|call| reel.calls.push(call))? {
            run.deadline.check()?;
            if let Some(Action::Visit(visited)) = beat.action {
                point = visited;
            }
            let at = reel.shots.len();
            reel.changes.extend(beat.changes.iter().map(|&change| (at, change)));
            reel.raised.extend(beat.raised.iter().map(|&change| (at, change)));
            reel.yields.extend(beat.yielded.map(|change| (at, change)));
            let (step, action, calls) = (beat.step, beat.action, first_call..reel.calls.len());
            let until = beat.until.unwrap_or(Step(stored.frame.end.0 + 1));
            first_call = calls.end;
            reel.shots.push(Shot { step, until, action, point, calls });
        }
        Ok(reel)
    }
}

impl<'a> Film<'a> {
    pub fn read(run: &Run<'a>, stored: &StoredFrame) -> Result<Self> {
        let (mut kept, points) = (run.reels.0.borrow_mut(), run.recording.points()?);
        let reel = match kept.iter().position(|reel| reel.stored.frame.id == stored.frame.id) {
            Some(at) => kept.remove(at),
            None => Arc::new(Reel::read(run, stored)?),
        };
        if stored.steps.saturating_add(stored.changes) >= LEAST_KEPT_ROWS {
            kept.insert(0, reel.clone());
            kept.truncate(MOST_KEPT);
        }
        Ok(Self { reel, points })
    }

    /// The latest point that was visited at a shot.
    pub fn point(&self, shot: usize) -> &'a Point {
        &self.points[self.shots[shot].point.0 as usize]
    }

    /// The shot that was under way at `step`; the first or the last for a step outside the frame.
    pub fn shot_at(&self, step: Step) -> usize {
        self.shots.partition_point(|shot| shot.step <= step).saturating_sub(1)
    }

    /// The shot that made a call or, if the callee began later, as a task does, the line that spawned it.
    pub fn shot_of_call(&self, callee: &Frame) -> usize {
        let shot = self.shot_at(callee.id.step());
        let spawning = (0..=shot).rfind(|&at| self.point(at).line == callee.caller_line);
        spawning.filter(|_| self.calls(shot, shot).binary_search(&callee.id).is_err()).unwrap_or(shot)
    }

    /// The calls that the shots from `first` to `last` made.
    pub fn calls(&self, first: usize, last: usize) -> &[FrameId] {
        &self.calls[self.shots[first].calls.start..self.shots[last].calls.end]
    }

    pub fn source(&self, run: &Run<'a>, shot: usize) -> Result<&'a str> {
        let point = self.point(shot);
        Ok(run.source_line(point.file, point.line)?.unwrap_or_default().trim())
    }

    /// Whether a shot's line has nothing but closing brackets.
    pub fn is_closing(&self, run: &Run<'a>, shot: usize) -> Result<bool> {
        let source = self.source(run, shot)?;
        Ok(!source.is_empty() && source.chars().all(|letter| "});, ".contains(letter)))
    }

    /// The last shot that is more than the brackets that close the function.
    pub fn last_line(&self, run: &Run<'a>) -> Result<usize> {
        for at in (1..self.shots.len()).rev() {
            if !self.is_closing(run, at)? {
                return Ok(at);
            }
        }
        Ok(self.shots.len() - 1)
    }
}
