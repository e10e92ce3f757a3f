//! Walks a frame's callees and tasks depth first, with one segment of steps in memory for each level.

use std::collections::VecDeque;

use backstory_store::StoredFrame;
use backstory_store::model::{Action, FrameId, OutcomeKind, PathId, Step, StepRow};
use foldhash::HashMap;

use crate::Result;
use crate::gaps::Gap;
use crate::history::Rows;
use crate::run::Run;

/// A caller's first calls of each sort are never folded.
const FIRST_OF_A_SORT: u8 = 2;
/// A fold takes a line itself, so hiding fewer calls than this would gain little.
const LEAST_FOLDED: usize = 4;
/// Each folded call is looked at, so this bounds the time that one reply takes.
const MOST_FOLDED: u64 = 500_000;

#[derive(Clone, Copy)]
pub(crate) struct Callee {
    pub stored: StoredFrame,
    /// It is a task: no step of its caller calls it.
    pub is_spawned: bool,
    /// The first, the last and the number of the folded calls that came just before it.
    pub folded: Option<(FrameId, FrameId, u64)>,
}

enum Child {
    Callee(Box<Callee>),
    Gap(Step),
}

/// Calls are of one sort if one line made them, they ran the same lines, and they ended the same way.
type Sort = (u32, PathId, OutcomeKind, bool);

/// A frame whose callees are being listed.
struct Level<'a> {
    stored: StoredFrame,
    rows: Rows<'a>,
    /// Steps up to this one were listed before.
    after: Step,
    /// Callees that began later than this are not wanted.
    until: Step,
    /// The next row and the next task, which have been read but not given.
    row: Option<StepRow>,
    task: Option<FrameId>,
    /// The latest row before `row` is a gap.
    in_gap: bool,
    seen: HashMap<Sort, u8>,
    /// What was read while looking for the end of a fold.
    ahead: VecDeque<Child>,
}

impl<'a> Level<'a> {
    fn new(run: &Run<'a>, stored: StoredFrame, after: Step, until: Step) -> Result<Self> {
        Ok(Self {
            rows: Rows::new(run.recording, &stored).near(after)?,
            task: run.recording.next_spawned(stored.frame.id, after)?,
            stored,
            after,
            until,
            row: None,
            in_gap: false,
            seen: HashMap::default(),
            ahead: VecDeque::new(),
        })
    }

    /// Merges the calls and the tasks in the order in which they began.
    fn read(&mut self, run: &Run) -> Result<Option<Child>> {
        loop {
            if self.row.is_none() {
                self.row = self.rows.next()?;
            }
            let task = self.task.filter(|task| self.row.is_none_or(|row| task.step() < row.step));
            let step = task.map(FrameId::step).or(self.row.map(|row| row.step));
            let Some(step) = step.filter(|&step| step <= self.until) else { return Ok(None) };
            if task.is_some() {
                self.task = run.recording.next_spawned(self.stored.frame.id, step)?;
            } else if let Some(StepRow { action, .. }) = self.row.take() {
                self.in_gap = action == Action::Gap;
                match action {
                    _ if step <= self.after => continue,
                    Action::Gap => return Ok(Some(Child::Gap(step))),
                    Action::Call => {}
                    _ => continue,
                }
            }
            // A call that was made during a gap lacks its step too.
            let is_spawned = task.is_some() && !self.in_gap;
            let Some(stored) = run.recording.frame(FrameId(step.0))? else {
                return Ok(Some(Child::Gap(step)));
            };
            // The line that runs an event loop begins the tasks of other frames, under which they belong.
            if stored.frame.caller == Some(self.stored.frame.id) {
                return Ok(Some(Child::Callee(Box::new(Callee { stored, is_spawned, folded: None }))));
            }
        }
    }

    fn is_repeat(&mut self, Callee { stored: StoredFrame { frame, .. }, is_spawned, .. }: &Callee) -> bool {
        let seen = self.seen.entry((frame.caller_line, frame.path, frame.outcome, *is_spawned)).or_default();
        *seen = seen.saturating_add(1);
        *seen > FIRST_OF_A_SORT
    }

    /// Of a run of repeats only the last is given. `allowance` is how many may still be folded.
    fn read_folding(&mut self, run: &Run, allowance: &mut u64) -> Result<Option<Child>> {
        if let Some(child) = self.ahead.pop_front() {
            return Ok(Some(child));
        }
        let (mut latest, mut first, mut count) = (VecDeque::new(), None, 0);
        let after_run = loop {
            match self.read(run)? {
                Some(Child::Callee(callee)) if self.is_repeat(&callee) && count <= *allowance => {
                    first.get_or_insert(callee.stored.frame.id);
                    count += 1;
                    if latest.len() > LEAST_FOLDED {
                        latest.pop_front();
                    }
                    latest.push_back(callee);
                }
                other => break other,
            }
        };
        if let Some(first) = first.filter(|_| latest.len() > LEAST_FOLDED) {
            let last = latest[LEAST_FOLDED - 1].stored.frame.id;
            latest.drain(..LEAST_FOLDED);
            latest[0].folded = Some((first, last, count - 1));
            *allowance -= count - 1;
        }
        self.ahead.extend(latest.into_iter().map(Child::Callee).chain(after_run));
        Ok(self.ahead.pop_front())
    }
}

pub(crate) struct Descent<'a> {
    run: &'a Run<'a>,
    levels: Vec<Level<'a>>,
    root: FrameId,
    /// The last of the root's callees that is wanted.
    until: Step,
    allowance: u64,
}

impl<'a> Descent<'a> {
    /// The walk as it stands when it has come to `start`; `None` if that is not below `root`.
    pub fn at(run: &'a Run<'a>, root: FrameId, start: &StoredFrame, until: Step) -> Result<Option<Self>> {
        let mut descent = Self { run, levels: Vec::new(), root, until, allowance: MOST_FOLDED };
        let mut child = start.frame;
        while child.id != root {
            let Some(caller) = run.kept_frame(child.caller)? else { return Ok(None) };
            descent.enter(caller, child.id.step())?;
            child = caller.frame;
        }
        descent.levels.reverse();
        Ok(Some(descent))
    }

    /// The level of the callee that was given last: 1 for one of the root's.
    pub fn level(&self) -> u32 {
        self.levels.len() as u32
    }

    /// Whether it has folded as much as one reply may.
    pub fn is_spent(&self) -> bool {
        self.allowance < LEAST_FOLDED as u64
    }

    /// Goes on with the callees of `stored` that began later than `after`.
    pub fn enter(&mut self, stored: StoredFrame, after: Step) -> Result<()> {
        let until = if stored.frame.id == self.root { self.until } else { Step(u64::MAX) };
        self.levels.push(Level::new(self.run, stored, after, until)?);
        Ok(())
    }

    /// The next callee. `gaps` gets what is missing before it.
    pub fn next(&mut self, gaps: &mut Vec<Gap>) -> Result<Option<Callee>> {
        let (run, folds) = (self.run, self.run.request.folds());
        while let Some(level) = self.levels.last_mut() {
            match if folds { level.read_folding(run, &mut self.allowance)? } else { level.read(run)? } {
                None => _ = self.levels.pop(),
                Some(Child::Callee(callee)) => return Ok(Some(*callee)),
                Some(Child::Gap(step)) => {
                    gaps.push(Gap::at(run, step, level.stored.frame.thread)?);
                    gaps.dedup();
                }
            }
        }
        Ok(None)
    }
}

/// A frame as the callee of its caller, for a walk that begins at it.
pub(crate) fn as_callee(run: &Run, stored: StoredFrame) -> Result<Callee> {
    let (id, mut is_spawned) = (stored.frame.id, false);
    if let Some(caller) = stored.frame.caller
        && run.recording.next_spawned(caller, Step(id.0.saturating_sub(1)))? == Some(id)
        && let Some(caller) = run.recording.frame(caller)?
    {
        let first = Level::new(run, caller, Step(id.0 - 1), id.step())?.read(run)?;
        is_spawned = matches!(first, Some(Child::Callee(callee)) if callee.is_spawned);
    }
    Ok(Callee { stored, is_spawned, folded: None })
}

pub(crate) fn has_callees(run: &Run, stored: StoredFrame) -> Result<bool> {
    let mut level = Level::new(run, stored, Step(0), Step(u64::MAX))?;
    while let Some(child) = level.read(run)? {
        if matches!(child, Child::Callee(_)) {
            return Ok(true);
        }
    }
    Ok(false)
}
