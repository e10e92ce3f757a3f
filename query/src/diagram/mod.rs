//! The arrows of a sequence diagram: a tree of calls in order, with its repeats folded.

pub(crate) mod mermaid;
pub(crate) mod sheet;

use std::ops::RangeInclusive;

use backstory_store::StoredFrame;
use backstory_store::model::{FrameId, FunctionId, Language, OutcomeKind, TestId, ValueId};
use foldhash::HashMap;

use crate::run::Run;
use crate::{Result, scan};

/// The most calls in one pass of a loop that is folded.
const LONGEST_PASS: usize = 12;
/// Two passes are drawn, since they take little more room than a loop.
const LEAST_PASSES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    /// A call, whose callees and return follow.
    Call,
    Return,
    /// A call with nothing drawn inside it.
    Whole,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Loop {
    pub first: FrameId,
    pub passes: usize,
}

#[derive(Clone)]
pub(crate) struct Arrow {
    pub frame: FrameId,
    pub part: Part,
    pub caller: Option<FunctionId>,
    /// It is a task, or a generator that outlived its caller.
    pub is_detached: bool,
    /// The loops around it, outermost first.
    pub loops: Vec<Loop>,
}

struct Node {
    id: FrameId,
    function: FunctionId,
    caller: Option<usize>,
    caller_line: u32,
    end: u64,
    outcome: OutcomeKind,
    value: Option<ValueId>,
    /// It or something that it called raised.
    has_raise: bool,
    callees: Vec<usize>,
}

/// Calls, each under its caller.
#[derive(Default)]
pub(crate) struct Forest {
    nodes: Vec<Node>,
    roots: Vec<usize>,
}

enum Task {
    Draw(usize, Part, u64),
    Enter(Loop),
    Leave,
}

pub(crate) enum Subject {
    Run,
    Test(TestId),
    Frame(StoredFrame),
}

impl Subject {
    /// Where its frames begin, if it has any.
    fn span(&self, run: &Run) -> Result<Option<RangeInclusive<FrameId>>> {
        match self {
            Self::Run => Ok(Some(scan::ALL)),
            Self::Frame(root) => Ok(Some(root.frame.id..=FrameId(root.frame.end.0))),
            Self::Test(test) => scan::span_of(run, Some(*test)),
        }
    }
}

/// Calls are alike if one line made them, of one function, and they ended alike and failed within or did not.
type Sort = (FunctionId, u32, OutcomeKind, bool);

/// The length and the number of the passes that fold the most of the first of `calls`.
fn repeat(calls: &[Sort]) -> Option<(usize, usize)> {
    let passes = |length: usize| {
        let alike = calls.iter().zip(&calls[length..]).take_while(|(call, later)| call == later);
        (length, 1 + alike.count() / length)
    };
    let all = (1..=LONGEST_PASS.min(calls.len() / LEAST_PASSES)).rev().map(passes);
    all.filter(|(_, passes)| *passes >= LEAST_PASSES).max_by_key(|(length, passes)| length * (passes - 1))
}

impl Forest {
    /// Reads frames alone: no steps and no values.
    pub fn read(run: &Run, subject: &Subject) -> Result<Self> {
        let (mut forest, mut places) = (Self::default(), HashMap::default());
        let Some(span) = subject.span(run)? else { return Ok(forest) };
        scan::within(run, span, |&StoredFrame { frame, test, .. }| {
            let caller: Option<usize> = frame.caller.and_then(|id| places.get(&id).copied());
            let belongs = match subject {
                Subject::Run => true,
                Subject::Test(wanted) => test == Some(*wanted),
                Subject::Frame(root) => caller.is_some() || frame.id == root.frame.id,
            };
            if belongs {
                let place = forest.nodes.len();
                places.insert(frame.id, place);
                caller.map_or(&mut forest.roots, |caller| &mut forest.nodes[caller].callees).push(place);
                forest.nodes.push(Node {
                    id: frame.id,
                    function: frame.function,
                    caller,
                    caller_line: frame.caller_line,
                    end: frame.end.0,
                    outcome: frame.outcome,
                    value: frame.value,
                    has_raise: frame.outcome == OutcomeKind::Raise,
                    callees: Vec::new(),
                });
            }
            Ok(())
        })?;
        for place in (0..forest.nodes.len()).rev() {
            if let Node { caller: Some(caller), has_raise: true, .. } = forest.nodes[place] {
                forest.nodes[caller].has_raise = true;
            }
        }
        Ok(forest)
    }

    pub fn calls(&self) -> usize {
        self.nodes.len()
    }

    fn sort(&self, run: &Run, place: usize) -> Sort {
        let Node { function, caller_line, outcome, value, has_raise, .. } = self.nodes[place];
        let may_be_err = value.filter(|_| run.function(function).language == Language::Rust);
        let is_err =
            may_be_err.is_some_and(|id| run.recording.value_shape(id).is_ok_and(|it| it.label == "Err"));
        (function, caller_line, outcome, has_raise || is_err)
    }

    /// Adds the work for a row of calls, so that the first comes off the stack first.
    fn plan(&self, run: &Run, calls: &[usize], level: u64, tasks: &mut Vec<Task>) {
        let folds = run.request.folds() && calls.len() >= LEAST_PASSES;
        let sorts: Vec<_> = calls.iter().filter(|_| folds).map(|&call| self.sort(run, call)).collect();
        let (start, mut at) = (tasks.len(), 0);
        while let Some(&first) = calls.get(at) {
            let repeat = sorts.get(at..).and_then(repeat);
            let (length, passes) = repeat.unwrap_or((1, 1));
            tasks.extend(repeat.map(|_| Task::Enter(Loop { first: self.nodes[first].id, passes })));
            tasks.extend(calls[at..at + length].iter().map(|&call| Task::Draw(call, Part::Call, level)));
            tasks.extend(repeat.map(|_| Task::Leave));
            at += length * passes;
        }
        tasks[start..].reverse();
    }

    /// Up to `deepest` levels below the roots.
    pub fn arrows(&self, run: &Run, deepest: u64) -> impl Iterator<Item = Arrow> {
        let (mut tasks, mut loops) = (Vec::new(), Vec::new());
        self.plan(run, &self.roots, 0, &mut tasks);
        std::iter::from_fn(move || {
            loop {
                let (place, mut part, level) = match tasks.pop()? {
                    Task::Draw(place, part, level) => (place, part, level),
                    Task::Enter(entered) => {
                        loops.push(entered);
                        continue;
                    }
                    Task::Leave => {
                        loops.pop();
                        continue;
                    }
                };
                let node = &self.nodes[place];
                if part == Part::Call && (node.callees.is_empty() || level == deepest) {
                    part = Part::Whole;
                } else if part == Part::Call {
                    tasks.push(Task::Draw(place, Part::Return, level));
                    self.plan(run, &node.callees, level + 1, &mut tasks);
                }
                let caller = node.caller.map(|caller| &self.nodes[caller]);
                return Some(Arrow {
                    frame: node.id,
                    part,
                    caller: caller.map(|caller| caller.function),
                    is_detached: caller.is_some_and(|caller| caller.end < node.end),
                    loops: loops.clone(),
                });
            }
        })
    }
}
