//! One side of a comparison, with a few fingerprints for each call. Equal calls are never looked into.

use backstory_store::StoredFrame;
use backstory_store::model::{Action, FrameId, FunctionId, PathId, PointId, Role, Step, TestId};
use foldhash::{HashMap, HashSet};

use super::Scope;
use super::noise::Noise;
use super::prints::{Prints, mix, print_of};
use crate::run::Run;
use crate::{Result, scan};

const NO_CALLER: u32 = u32::MAX;

pub(super) struct Call {
    pub id: FrameId,
    pub end: Step,
    pub function: FunctionId,
    pub path: PathId,
    caller: u32,
    pub inputs: u64,
    pub outcome: u64,
    /// The lines that it and its callees ran.
    pub flow: u64,
    /// Those, and all their values.
    pub whole: u64,
}

impl Call {
    /// The position of the call that has it as a step. A task has none.
    pub fn caller(&self) -> Option<usize> {
        (self.caller != NO_CALLER).then_some(self.caller as usize)
    }
}

pub(super) struct Profile<'a> {
    pub prints: Prints<'a>,
    /// In call order.
    pub calls: Vec<Call>,
    /// The positions of each test's calls.
    pub tests: HashMap<Option<TestId>, Vec<usize>>,
    /// By a call that is passed over: the positions of the calls that came back out of it.
    callbacks: HashMap<FrameId, Vec<usize>>,
    /// Of each function's name.
    names: Vec<u64>,
    /// Of each point's line; 0 until it is visited.
    lines: Vec<u64>,
    /// Of each variable's name, and whether its value at entry is an input.
    variables: Vec<(u64, bool)>,
}

/// Lines are known by their text, so it does not matter where they stand or how they are indented.
pub(super) fn line_print(source: &str) -> u64 {
    print_of(source.split_whitespace().collect::<String>()) | 1
}

impl<'a> Profile<'a> {
    /// Calls of the functions that are `unshared` are passed over, as if they had not been recorded.
    pub fn of(run: &Run<'a>, scope: Scope, noise: &'a Noise, unshared: &HashSet<FunctionId>) -> Result<Self> {
        let recording = run.recording;
        let variables = recording.variables()?.iter();
        let mut profile = Self {
            prints: Prints::new(recording, noise)?,
            calls: Vec::new(),
            tests: HashMap::default(),
            callbacks: HashMap::default(),
            names: run.functions.iter().map(|function| print_of(&function.name)).collect(),
            lines: vec![0; recording.points()?.len()],
            variables: variables
                .map(|it| {
                    (print_of(&it.name), matches!(it.role, Role::Argument | Role::Captured | Role::Global))
                })
                .collect(),
        };
        let span = match scope {
            Scope::Run => Some(FrameId(0)..=FrameId(u64::MAX >> 1)),
            Scope::Test(test) => scan::span_of(run, Some(test))?,
            Scope::Call(StoredFrame { frame, .. }) => Some(frame.id..=FrameId(frame.end.0)),
        };
        let Some(span) = span else { return Ok(profile) };
        if span.end().0.saturating_sub(span.start().0) > recording.manifest().counts.steps / 4 {
            profile.prints.read_all(&run.deadline)?;
        }

        let mut announced = HashMap::default();
        // For each call that is passed over: the outermost such call around it, and that one's caller.
        let mut hidden: HashMap<FrameId, (FrameId, Option<u32>)> = HashMap::default();
        scan::within(run, span, |stored| {
            let caller = announced.remove(&stored.frame.id);
            let caller =
                caller.filter(|&at: &u32| Some(profile.calls[at as usize].id) == stored.frame.caller);
            let around = stored.frame.caller.and_then(|id| hidden.get(&id).copied());
            let caller = around.map_or(caller, |(_, caller)| caller);
            let is_root = matches!(scope, Scope::Call(root) if root.frame.id == stored.frame.id);
            if unshared.contains(&stored.frame.function) && !is_root {
                hidden.insert(stored.frame.id, around.unwrap_or((stored.frame.id, caller)));
                return Ok(());
            }
            let is_wanted = match scope {
                Scope::Run => true,
                Scope::Test(test) => stored.test == Some(test),
                Scope::Call(_) => {
                    let is_task = || stored.frame.caller.is_some_and(|id| profile.position(id).is_some());
                    caller.is_some() || is_root || is_task()
                }
            };
            if let (true, Some((outermost, _))) = (is_wanted, around) {
                profile.callbacks.entry(outermost).or_default().push(profile.calls.len());
            }
            if is_wanted { profile.add(run, stored, caller, &mut announced) } else { Ok(()) }
        })?;
        // Callees come after their callers, so each is complete by the time that it is added.
        for at in (0..profile.calls.len()).rev() {
            let Call { flow, whole, .. } = profile.calls[at];
            if let Some(caller) = profile.calls[at].caller() {
                let caller = &mut profile.calls[caller];
                (caller.flow, caller.whole) = (mix(caller.flow, flow), mix(caller.whole, whole));
            }
        }
        Ok(profile)
    }

    /// `announced` gets its callees.
    fn add(
        &mut self,
        run: &Run,
        stored: &StoredFrame,
        caller: Option<u32>,
        announced: &mut HashMap<FrameId, u32>,
    ) -> Result<()> {
        let (recording, frame, at) = (run.recording, &stored.frame, self.calls.len());
        let (mut flow, mut inputs, mut values) = (mix(self.name(frame.function), frame.outcome as u64), 0, 0);
        for segment in recording.segments_of(stored)? {
            for row in recording.read_steps(&segment)? {
                match row.action {
                    Action::Visit(point) => flow = mix(flow, self.visit(run, point)?),
                    Action::Call => _ = announced.insert(FrameId(row.step.0), at as u32),
                    Action::Suspend | Action::Resume | Action::Gap => {}
                }
            }
            for change in recording.read_changes(&segment)? {
                let (name, is_input) = self.variables[change.variable.0 as usize];
                let print = self.prints.of(change.value)?;
                match is_input && change.step == frame.id.step() {
                    true => inputs = mix(inputs, print),
                    false => values = mix(values, mix(name, print)),
                }
            }
        }
        let outcome = mix(frame.outcome as u64, frame.value.map_or(Ok(0), |id| self.prints.of(id))?);
        self.tests.entry(stored.test).or_default().push(at);
        self.calls.push(Call {
            id: frame.id,
            end: frame.end,
            function: frame.function,
            path: frame.path,
            caller: caller.unwrap_or(NO_CALLER),
            inputs,
            outcome,
            flow,
            whole: [inputs, values, outcome].into_iter().fold(flow, mix),
        });
        Ok(())
    }

    #[inline]
    fn visit(&mut self, run: &Run, id: PointId) -> Result<u64> {
        if self.lines[id.0 as usize] == 0 {
            let point = run.point(id)?;
            let offset = point.line.wrapping_sub(run.function(point.function).line);
            self.lines[id.0 as usize] =
                run.source_line(point.file, point.line)?.map_or(print_of(offset) | 1, line_print);
        }
        Ok(self.line(id))
    }

    pub fn line(&self, point: PointId) -> u64 {
        self.lines[point.0 as usize]
    }

    pub fn name(&self, function: FunctionId) -> u64 {
        self.names[function.0 as usize]
    }

    /// The positions of the calls that a step's call stands for.
    pub fn called(&self, id: FrameId) -> impl Iterator<Item = usize> {
        self.position(id).into_iter().chain(self.callbacks.get(&id).into_iter().flatten().copied())
    }

    pub fn position(&self, id: FrameId) -> Option<usize> {
        self.calls.binary_search_by_key(&id, |call| call.id).ok()
    }
}
