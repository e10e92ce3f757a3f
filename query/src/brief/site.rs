//! Where a failure happened: the calls through which it left, or in which the process ended.

use std::cmp::Reverse;

use backstory_store::model::{Action, Frame, FrameId, OutcomeKind, PointId, Step, ThreadId};
use backstory_store::{PathCount, StoredFrame};

use super::Subject;
use crate::Result;
use crate::history::escaping;
use crate::run::Run;

/// While a failure unwinds, a frame may make more calls, such as to `drop`.
const LAST_CALLS: usize = 32;
/// How many of the latest calls are climbed from, in search of what else went wrong.
const STARTS: usize = 200;

/// A visit of a line.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub stored: StoredFrame,
    pub step: Step,
    pub point: PointId,
}

/// From the outermost call to the one in which the failure began. Empty if no kept call shows it.
pub(crate) fn trail(run: &Run, subject: Subject, paths: &[PathCount]) -> Result<Vec<Site>> {
    let test = subject.map(|test| &run.tests[test.0 as usize]);
    let message = test.and_then(|test| test.failure.as_deref()).unwrap_or_default();
    if let Some(own) = run.kept_frame(run.test_frame(subject))? {
        let is_bad = ends_badly(run, &own.frame)?;
        // An assertion that does not end its test is known only by the line that the message names.
        if let Some(site) = named_visit(run, &own, message)?.filter(|_| !is_bad) {
            return Ok(vec![site]);
        } else if is_bad {
            return descend(run, own);
        }
    }
    let mut bad = Vec::new();
    let roots = roots(run, paths)?;
    for root in &roots {
        if ends_badly(run, &root.frame)? {
            bad.push(*root);
        }
    }
    // A thread that merely outlives the process explains less than an exception does.
    let telling = |root: &&StoredFrame| match root.frame.outcome {
        OutcomeKind::Unfinished => (false, u64::MAX - root.frame.id.0),
        _ => (true, root.frame.end.0),
    };
    let last = roots.iter().max_by_key(|root| root.frame.end).filter(|_| run.tests.is_empty());
    bad.iter().max_by_key(telling).or(last).map_or(Ok(Vec::new()), |root| descend(run, *root))
}

/// Where the subject's other threads were when their process ended.
pub(crate) fn stuck(run: &Run, paths: &[PathCount], but: ThreadId) -> Result<Vec<Site>> {
    let mut sites = Vec::new();
    for root in roots(run, paths)? {
        if root.frame.outcome == OutcomeKind::Unfinished && root.frame.thread != but {
            sites.extend(descend(run, root)?.pop());
        }
    }
    Ok(sites)
}

/// The outermost kept callers of the latest calls, each within its thread.
fn roots(run: &Run, paths: &[PathCount]) -> Result<Vec<StoredFrame>> {
    let mut starts: Vec<_> = paths.iter().flat_map(|path| [path.first, path.last]).collect();
    starts.sort_unstable_by_key(|&id| Reverse(id));
    starts.dedup();
    let (mut seen, mut roots) = (foldhash::HashSet::default(), Vec::new());
    for start in starts.into_iter().take(STARTS) {
        let mut current = run.recording.frame(start)?;
        while let Some(stored) = current.filter(|stored| seen.insert(stored.frame.id)) {
            run.deadline.check()?;
            let caller = run.kept_frame(stored.frame.caller)?;
            current = caller.filter(|caller| caller.frame.thread == stored.frame.thread);
            roots.extend(current.is_none().then_some(stored));
        }
    }
    Ok(roots)
}

pub(crate) fn ends_badly(run: &Run, frame: &Frame) -> Result<bool> {
    Ok(match (frame.outcome, frame.value) {
        (OutcomeKind::Return, Some(value)) => run.recording.value_shape(value)?.label == "Err",
        (outcome, _) => outcome != OutcomeKind::Return,
    })
}

fn descend(run: &Run, root: StoredFrame) -> Result<Vec<Site>> {
    let (mut trail, mut current) = (Vec::new(), Some(root));
    while let Some(stored) = current.take() {
        run.deadline.check()?;
        let arrival = escaping(run, &stored)?.map(|change| change.step);
        let tail = Tail::of(run, &stored, arrival)?;
        let Some(mut visit) = tail.visit else { break };
        for &(call, made_at) in &tail.calls {
            let Some(callee) = run.recording.frame(call)? else { continue };
            // A future or generator fails at the line that resumed it, which may not be the one that began it.
            let is_current = callee.frame.end >= visit.0;
            let unwinds = arrival.is_none() && stored.frame.outcome == OutcomeKind::Raise;
            if (is_current || unwinds) && passes_on(run, &stored.frame, &callee.frame)? {
                visit = if is_current { visit } else { made_at };
                current = Some(callee);
                break;
            }
        }
        trail.push(Site { stored, step: visit.0, point: visit.1 });
    }
    Ok(trail)
}

/// Whether `frame` ended because `callee` did.
fn passes_on(run: &Run, frame: &Frame, callee: &Frame) -> Result<bool> {
    if callee.outcome != frame.outcome || !ends_badly(run, callee)? || !ends_badly(run, frame)? {
        return Ok(false);
    }
    Ok(match (frame.outcome, frame.value, callee.value) {
        (OutcomeKind::Raise, Some(own), Some(its)) => {
            let (own, its) = (run.recording.value(own)?, run.recording.value(its)?);
            // An exception object may gain attributes on its way; a panic's message stays as it is.
            own == its || !own.children().is_empty() && own.shape().type_name == its.shape().type_name
        }
        _ => true,
    })
}

/// The end of a history, read backwards.
#[derive(Default)]
struct Tail {
    visit: Option<(Step, PointId)>,
    /// The latest first, each with the visit that made it.
    calls: Vec<(FrameId, (Step, PointId))>,
}

impl Tail {
    /// Visits after `until` are passed over, with their calls.
    fn of(run: &Run, stored: &StoredFrame, until: Option<Step>) -> Result<Self> {
        let (mut tail, mut unplaced) = (Self::default(), Vec::new());
        for segment in run.recording.segments_of(stored)?.iter().rev() {
            for row in run.recording.read_steps(segment)?.into_iter().rev() {
                match row.action {
                    Action::Call if unplaced.len() < LAST_CALLS => unplaced.push(FrameId(row.step.0)),
                    Action::Visit(_) if until.is_some_and(|until| row.step > until) => unplaced.clear(),
                    Action::Visit(point) => {
                        tail.visit.get_or_insert((row.step, point));
                        tail.calls.extend(unplaced.drain(..).map(|call| (call, (row.step, point))));
                        if tail.calls.len() >= LAST_CALLS {
                            return Ok(tail);
                        }
                    }
                    Action::Gap => return Ok(tail),
                    _ => {}
                }
            }
        }
        Ok(tail)
    }
}

/// The only or last visit of the first line of this frame that `message` names as `FILE:LINE`.
fn named_visit(run: &Run, stored: &StoredFrame, message: &str) -> Result<Option<Site>> {
    let path = run.path(run.function(stored.frame.function).file);
    let marker = format!("{}:", path.rsplit('/').next().unwrap_or(path));
    let number = |after: &str| after.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok();
    let Some(line): Option<u32> = message.split(&marker).skip(1).find_map(number) else { return Ok(None) };
    for segment in run.recording.segments_of(stored)?.iter().rev() {
        for row in run.recording.read_steps(segment)?.into_iter().rev() {
            if let Action::Visit(point) = row.action
                && run.point(point)?.line == line
            {
                return Ok(Some(Site { stored: *stored, step: row.step, point }));
            }
        }
    }
    Ok(None)
}
