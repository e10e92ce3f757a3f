//! A test's threads and tasks, the turns that they took, and the objects that they had in common.

use std::collections::hash_map::Entry;

use backstory_store::model::{
    Action, Dropped, Frame, FrameId, FunctionId, OutcomeKind, ProcessId, Step, TestId, ThreadId, ValueId,
    VariableId,
};
use foldhash::{HashMap, HashSet};

use crate::Result;
use crate::history::Rows;
use crate::run::Run;
use crate::scan;

/// Of the calls that held an object in one lane, so many are compared with a call that changed it.
const MOST_COMPARED: usize = 16;

/// A thread, or a task on any thread.
pub(crate) struct Lane {
    pub thread: ThreadId,
    /// The task's own function.
    pub task: Option<FunctionId>,
    /// It is not the test's, but ran in one of its processes meanwhile.
    pub is_shared: bool,
}

pub(crate) struct Call {
    pub frame: Frame,
    pub lane: usize,
}

/// A stretch in which one lane alone began or ended calls. Calls are known by their positions.
pub(crate) struct Turn {
    pub lane: usize,
    pub from: Step,
    pub to: Step,
    pub began: Vec<usize>,
    /// Those that began in an earlier turn.
    pub ended: Vec<usize>,
    /// The innermost call that was under way at its end.
    pub open: Option<usize>,
}

/// A call's hold on an object.
#[derive(Clone, Copy)]
pub(crate) struct Hold {
    pub call: usize,
    pub variable: VariableId,
    pub value: ValueId,
    from: Step,
    /// The object changed meanwhile, on a line during which no other thread is known to have run.
    changes: bool,
    /// It changed at all.
    saw_change: bool,
}

/// Calls of two functions in two lanes that held one object at once, while the first changed it.
pub(crate) struct Overlap {
    pub writer: Hold,
    pub other: Hold,
    pub count: u64,
}

#[derive(Default)]
pub(crate) struct Lanes {
    pub lanes: Vec<Lane>,
    /// In call order.
    pub calls: Vec<Call>,
    /// When a task went on or gave way.
    switches: Vec<(Step, usize)>,
}

impl Lanes {
    /// With no test, all of the run.
    pub fn of(run: &Run, test: Option<TestId>) -> Result<Self> {
        let mut lanes = Self::default();
        let span = scan::span_or_all(run, test)?;
        let Some(span) = span else { return Ok(lanes) };
        let own_frame = |test| run.kept_frame(run.test_frame(test));
        let own_end = own_frame(test)?.map(|own| FrameId(own.frame.end.0));
        let (start, threads) = (*span.start(), run.recording.threads()?);
        let processes: HashSet<ProcessId> =
            threads.iter().filter(|it| it.test == test).map(|it| it.process).collect();
        let (mut by_thread, mut is_over) = (HashMap::default(), HashMap::default());
        scan::within(run, start..=own_end.map_or(*span.end(), |end| end.max(*span.end())), |stored| {
            let (frame, is_shared) = (stored.frame, test.is_some() && stored.test != test);
            if let Some(other) = stored.test.filter(|_| is_shared) {
                // A thread that outlives its test is shared; one of a test that runs alongside is not.
                if let Entry::Vacant(entry) = is_over.entry(other) {
                    entry.insert(own_frame(Some(other))?.is_some_and(|it| it.frame.end < start.step()));
                }
                if !is_over[&other] {
                    return Ok(());
                }
            }
            if is_shared && !processes.contains(&threads[frame.thread.0 as usize].process) {
                return Ok(());
            }
            let caller = frame.caller.and_then(|id| lanes.position(id)).map(|at| &lanes.calls[at]);
            let is_spawned = match frame.caller {
                Some(id) => run.recording.next_spawned(id, Step(frame.id.0 - 1))? == Some(frame.id),
                None => false,
            };
            let mut rows = Rows::new(run.recording, stored);
            let mut switches = Vec::new();
            let may_switch = is_spawned || caller.is_some_and(|it| lanes.lanes[it.lane].task.is_some());
            while let Some(row) = if may_switch { rows.next()? } else { None } {
                switches.extend(matches!(row.action, Action::Suspend | Action::Resume).then_some(row.step));
            }
            let is_dropped = |it: &Dropped| (it.from..=it.to).contains(&frame.id.step());
            let is_task = is_spawned && !run.recording.dropped()?.iter().any(is_dropped);
            let lane = match caller {
                _ if is_task => lanes.lanes.len(),
                Some(caller) if lanes.lanes[caller.lane].task.is_some() && !is_spawned => caller.lane,
                _ => *by_thread.entry(frame.thread).or_insert(lanes.lanes.len()),
            };
            if lane == lanes.lanes.len() {
                let task = is_task.then_some(frame.function);
                lanes.lanes.push(Lane { thread: frame.thread, task, is_shared });
            }
            lanes.switches.extend(switches.into_iter().map(|step| (step, lanes.calls.len())));
            lanes.calls.push(Call { frame, lane });
            Ok(())
        })?;
        Ok(lanes)
    }

    pub fn position(&self, id: FrameId) -> Option<usize> {
        self.calls.binary_search_by_key(&id, |call| call.frame.id).ok()
    }

    pub fn turns(&self) -> Vec<Turn> {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        enum Event {
            Begins,
            Switches,
            Ends,
        }
        let mut events: Vec<_> =
            self.switches.iter().map(|&(step, call)| (step, Event::Switches, call)).collect();
        for (at, Call { frame, .. }) in self.calls.iter().enumerate() {
            events.push((frame.id.step(), Event::Begins, at));
            events.extend((frame.outcome != OutcomeKind::Unfinished).then_some((frame.end, Event::Ends, at)));
        }
        events.sort_unstable_by_key(|&(step, event, call)| (step, event, std::cmp::Reverse(call)));

        let (mut turns, mut stacks) = (Vec::<Turn>::new(), vec![Vec::new(); self.lanes.len()]);
        for (step, event, call) in events {
            let lane = self.calls[call].lane;
            if turns.last().is_none_or(|turn| turn.lane != lane) {
                turns.push(Turn {
                    lane,
                    from: step,
                    to: step,
                    began: Vec::new(),
                    ended: Vec::new(),
                    open: None,
                });
            }
            let (Some(turn), stack) = (turns.last_mut(), &mut stacks[lane]) else { continue };
            match event {
                Event::Begins => {
                    turn.began.push(call);
                    stack.push(call);
                }
                Event::Ends => {
                    turn.ended.extend((self.calls[call].frame.id.step() < turn.from).then_some(call));
                    stack.iter().rposition(|&open| open == call).map(|at| stack.remove(at));
                }
                Event::Switches => {}
            }
            (turn.to, turn.open) = (step, stack.last().copied());
        }
        turns
    }

    /// In the order in which they began. A lane's wait for the lanes that it started is no overlap.
    pub fn overlaps(&self, run: &Run) -> Result<Vec<Overlap>> {
        let mut found: HashMap<_, Overlap> = HashMap::default();
        for holds in self.holds(run)?.into_values() {
            let mut by_lane: HashMap<usize, Vec<Hold>> = HashMap::default();
            holds.iter().for_each(|hold| by_lane.entry(self.calls[hold.call].lane).or_default().push(*hold));
            let is_sure = holds.iter().any(|hold| hold.changes);
            for writer in holds.iter().filter(|hold| if is_sure { hold.changes } else { hold.saw_change }) {
                run.deadline.check()?;
                let Call { frame, lane } = &self.calls[writer.call];
                for others in by_lane.iter().filter(|(other, _)| *other != lane).map(|(_, holds)| holds) {
                    let after = others.partition_point(|other| self.calls[other.call].frame.id < frame.id);
                    let near = others[after.saturating_sub(MOST_COMPARED)..].iter().take(MOST_COMPARED * 2);
                    let is_at_once = |other: &&Hold| {
                        let theirs = &self.calls[other.call].frame;
                        other.from <= frame.end
                            && writer.from <= theirs.end
                            && !self.started(run, theirs, frame)
                            && !self.started(run, frame, theirs)
                    };
                    // The first to begin during the change says most; else the innermost that was under way.
                    let (during, before): (Vec<&Hold>, _) =
                        near.filter(is_at_once).partition(|other| other.call > writer.call);
                    let Some(&&other) = during.first().or(before.last()) else { continue };
                    let mut functions = [frame.function, self.calls[other.call].frame.function];
                    functions.sort_unstable();
                    let known =
                        found.entry(functions).or_insert(Overlap { writer: *writer, other, count: 0 });
                    known.count += 1;
                    if (writer.call, other.call, writer.variable)
                        < (known.writer.call, known.other.call, known.writer.variable)
                    {
                        (known.writer, known.other) = (*writer, other);
                    }
                }
            }
        }
        let mut found: Vec<_> = found.into_values().collect();
        found.sort_by_key(|it| (it.writer.call, it.other.call));
        Ok(found)
    }

    /// Whether `outer` is a test's own function, or one of the callers of `inner`.
    fn started(&self, run: &Run, outer: &Frame, inner: &Frame) -> bool {
        let mut callers =
            std::iter::successors(inner.caller, |&id| self.calls[self.position(id)?].frame.caller);
        outer.depth == 0 && run.tests.iter().any(|test| test.frame == Some(outer.id))
            || callers.any(|id| id == outer.id)
    }

    /// For each object, the calls that held it, in call order.
    fn holds(&self, run: &Run) -> Result<HashMap<(ProcessId, u64), Vec<Hold>>> {
        let (mut holds, threads) = (HashMap::<_, Vec<Hold>>::default(), run.recording.threads()?);
        for (call, Call { frame, .. }) in self.calls.iter().enumerate().filter(|_| self.lanes.len() > 1) {
            run.deadline.check()?;
            for segment in run.recording.segments(frame.id)? {
                let steps = run.recording.read_steps(&segment)?;
                let is_resumption = |step| {
                    steps
                        .binary_search_by_key(&step, |row| row.step)
                        .is_ok_and(|at| steps[at].action == Action::Resume)
                };
                for change in run.recording.read_changes(&segment)?.into_iter().filter(|it| it.object != 0) {
                    let (variable, value, from) = (change.variable, change.value, change.step);
                    let all =
                        holds.entry((threads[frame.thread.0 as usize].process, change.object)).or_default();
                    match all.last_mut().filter(|hold| hold.call == call) {
                        Some(hold)
                            if hold.variable == variable && hold.value != value && !is_resumption(from) =>
                        {
                            if run.recording.value_shape(value)?.type_name
                                == run.recording.value_shape(hold.value)?.type_name
                            {
                                (hold.changes, hold.saw_change) = (hold.changes || !change.contended, true);
                            }
                        }
                        Some(_) => {}
                        None => {
                            all.push(Hold { call, variable, value, from, changes: false, saw_change: false })
                        }
                    }
                }
            }
        }
        Ok(holds)
    }
}
