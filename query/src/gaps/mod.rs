//! What a recording lacks, and the command that would record it.

mod remedy;
mod reply;

use std::collections::BTreeSet;

use backstory_store::model::{DropReason, Dropped, FrameId, FunctionId, Step, TestId, ThreadId};
use backstory_store::{DroppedCalls, Injected};
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::remedy::record_again;
pub(crate) use self::reply::{Gaps, NotKept, answer_if_dropped};
use crate::link::shell_line;
use crate::names::short;
use crate::run::Run;
use crate::text::{Text, clip, counted, listed};
use crate::{Error, Result};

/// How much of a gap the names of its tests may take.
const NAMED_TESTS_BYTES: usize = 80;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub(crate) struct Gap {
    pub kind: GapKind,
    pub detail: String,
    /// The command or setting that would record what is missing.
    pub hint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum GapKind {
    /// Histories were dropped for their size.
    SizeLimit,
    /// `--keep` left the test's histories out.
    NotKept,
    /// A value goes beyond the limits on depth and length.
    ValueLimit,
    /// The run did not reach its end.
    Incomplete,
    /// Something could not be recorded.
    Problem,
    /// An object changed while no frame held it.
    Unwatched,
    /// Code was injected, so the run is not what the program does by itself.
    Experiment,
    /// There are more gaps than fit.
    More,
}

impl Gap {
    /// One gap for stretches that were dropped for one `reason`. `what` is the subject of "were not kept".
    fn of_stretches(run: &Run, reason: DropReason, all: &[&Dropped], what: &str) -> Result<Self> {
        let threads = run.recording.threads()?;
        let owners: BTreeSet<_> = all.iter().map(|dropped| threads[dropped.thread.0 as usize].test).collect();
        let tests: Vec<_> = owners.iter().flatten().copied().collect();
        let outside = if owners.contains(&None) { " and outside tests" } else { "" };
        let place = match tests[..] {
            [] => String::new(),
            [only] => format!(" in test {}{outside}", run.test_label(only)),
            _ => {
                let names = listed(tests.iter().map(|&test| run.test_name(test)), NAMED_TESTS_BYTES);
                format!(" in {} ({names}){outside}", counted(tests.len(), "test"))
            }
        };
        let (kind, why, hint) = match reason {
            DropReason::NotKept => {
                let only = tests.first().filter(|_| owners.len() == 1).map(|&test| run.test_name(test));
                let hint = record_again(run, &["--keep"], &["--keep", only.unwrap_or("all")]);
                (GapKind::NotKept, "--keep left them out", hint)
            }
            DropReason::SizeLimit => {
                // Step numbers are never denser than steps, so this many is enough.
                let last = all.iter().map(|dropped| dropped.to.0).max().unwrap_or(0);
                let enough = (last + run.recording.manifest().counts.steps).next_multiple_of(1_000_000);
                let hint = record_again(run, &["--max-steps"], &["--max-steps", &enough.to_string()]);
                (GapKind::SizeLimit, "they are past --max-steps, or `run_size` in backstory.toml", hint)
            }
        };
        Ok(Self { kind, detail: format!("{what}{place} were not kept: {why}."), hint })
    }

    fn of_stretch(run: &Run, dropped: &Dropped, what: &str) -> Result<Self> {
        Self::of_stretches(run, dropped.reason, &[dropped], what)
    }

    /// Each stretch that a size limit dropped, and as one gap all that `--keep` did.
    pub fn of_dropped(run: &Run) -> Result<Vec<Self>> {
        let (unwanted, too_long): (Vec<_>, Vec<_>) =
            stretches(run)?.partition(|dropped| dropped.reason == DropReason::NotKept);
        let merged = (!unwanted.is_empty())
            .then(|| Self::of_stretches(run, DropReason::NotKept, &unwanted, "Histories"));
        merged.into_iter().chain(too_long.into_iter().map(|dropped| Self::of_steps(run, dropped))).collect()
    }

    /// One for each reason why histories were dropped in a test, or with `None` outside all tests.
    pub fn of_test(run: &Run, test: Option<TestId>) -> Result<Vec<Self>> {
        let (threads, dropped) = (run.recording.threads()?, run.recording.dropped()?);
        let of_reason = |reason| {
            let is_own = |it: &&Dropped| it.reason == reason && threads[it.thread.0 as usize].test == test;
            let own: Vec<_> = dropped.iter().filter(is_own).collect();
            (!own.is_empty()).then(|| Self::of_stretches(run, reason, &own, "Histories"))
        };
        [DropReason::SizeLimit, DropReason::NotKept].into_iter().filter_map(of_reason).collect()
    }

    fn of_steps(run: &Run, dropped: &Dropped) -> Result<Self> {
        Self::of_stretch(run, dropped, &format!("Steps {} to {}", dropped.from.0, dropped.to.0))
    }

    pub fn of_calls(run: &Run, calls: &DroppedCalls) -> Result<Self> {
        let (first, last) = (calls.position + 1, calls.position + calls.count);
        let what =
            format!("The histories of calls {first} to {last} of {}", run.function(calls.function).name);
        Self::of_stretch(run, &run.recording.dropped()?[calls.stretch], &what)
    }

    /// One for each reason why calls of `functions` were dropped, in the request's test.
    pub fn of_functions(run: &Run, functions: &[FunctionId]) -> Result<Vec<Self>> {
        let calls_in = |dropped: &Dropped| -> u64 {
            let calls = dropped.calls.iter().filter(|(function, _)| functions.contains(function));
            calls.map(|(_, count)| count).sum()
        };
        let mut gaps = Vec::new();
        for reason in [DropReason::SizeLimit, DropReason::NotKept] {
            let holding: Vec<_> =
                stretches(run)?.filter(|it| it.reason == reason && calls_in(it) > 0).collect();
            let count: u64 = holding.iter().map(|dropped| calls_in(dropped)).sum();
            if count > 0 {
                let what = format!("The histories of {}", counted(count, "call"));
                gaps.push(Self::of_stretches(run, reason, &holding, &what)?);
            }
        }
        Ok(gaps)
    }

    /// The dropped stretch that holds `step`.
    pub fn around(run: &Run, step: Step, thread: Option<ThreadId>) -> Result<Option<Self>> {
        let holding =
            || Ok::<_, Error>(run.recording.dropped()?.iter().filter(|it| (it.from..=it.to).contains(&step)));
        let own = holding()?.find(|dropped| Some(dropped.thread) == thread);
        own.or(holding()?.next()).map(|dropped| Self::of_steps(run, dropped)).transpose()
    }

    /// For a frame's `Gap` step, or for a frame that another names but the run lacks.
    pub fn at(run: &Run, step: Step, thread: ThreadId) -> Result<Self> {
        Ok(Self::around(run, step, Some(thread))?.unwrap_or_else(|| Self {
            kind: GapKind::Incomplete,
            detail: format!("What happened from step {} was not kept.", step.0),
            hint: record_again(run, &[], &[]),
        }))
    }

    pub fn of_frame(run: &Run, frame: FrameId, thread: ThreadId) -> Result<Self> {
        let gap = Self::at(run, frame.step(), thread)?;
        Ok(Self { detail: format!("Frame {} has no history. {}", run.frame_id(frame), gap.detail), ..gap })
    }

    pub fn of_values(run: &Run, function: FunctionId) -> Self {
        let name = short(&run.function(function).name);
        Self {
            kind: GapKind::ValueLimit,
            detail: format!(
                "Values in {name} go past the limits on depth and length; what lies there, and its changes, are unknown."
            ),
            hint: record_again(run, &[], &["--focus", name]),
        }
    }

    /// What the run as a whole lacks.
    pub fn of_run(run: &Run) -> Vec<Self> {
        let manifest = run.recording.manifest();
        let incomplete = (!manifest.complete).then(|| Self {
            kind: GapKind::Incomplete,
            detail: match (&manifest.snapshot_of, manifest.recovered) {
                (Some(live), _) => {
                    format!("This is a snapshot of run {live}; what is unfinished was still running.")
                }
                (_, true) => {
                    "The recorder was killed; the run holds what had been written by then.".to_owned()
                }
                (_, false) => "The run was cut short; it holds what happened until then.".to_owned(),
            },
            hint: match &manifest.snapshot_of {
                Some(live) => shell_line(["backstory", "snapshot", live]),
                None => record_again(run, &["--timeout"], &[]),
            },
        });
        let problems = manifest.problems.iter().map(|problem| Self {
            kind: GapKind::Problem,
            detail: problem.detail.clone(),
            hint: problem.hint.clone(),
        });
        Self::of_experiment(run).into_iter().chain(incomplete).chain(problems).collect()
    }

    fn of_experiment(run: &Run) -> Option<Self> {
        let Injected { function, line, code, .. } = run.recording.manifest().injected.as_ref()?;
        let (function, code) = (clip(short(function), 40), clip(code, 40));
        Some(Self {
            kind: GapKind::Experiment,
            detail: format!(
                "Run {} is an experiment: {code:?} was injected at line {line} of {function}.",
                run.id()
            ),
            hint: "It does not show what the program does by itself.".to_owned(),
        })
    }

    pub fn bytes(&self) -> usize {
        self.detail.len() + self.hint.len() + 40
    }

    pub fn clipped(&self, max_bytes: usize) -> Self {
        Self {
            kind: self.kind,
            detail: clip(&self.detail, max_bytes).into(),
            hint: clip(&self.hint, max_bytes).into(),
        }
    }

    pub fn write(&self, text: &mut Text) {
        text.line(format!("gap: {}", self.detail));
        text.line(format!("     {}", self.hint));
    }
}

/// The dropped stretches of the request's test, or of all.
fn stretches<'a>(run: &Run<'a>) -> Result<impl Iterator<Item = &'a Dropped> + use<'a>> {
    let (threads, test) = (run.recording.threads()?, run.test);
    let all = run.recording.dropped()?.iter();
    Ok(all.filter(move |dropped| test.is_none() || threads[dropped.thread.0 as usize].test == test))
}

/// A sentence for errors that a flawed run may have caused.
pub(crate) fn caveat(run: &Run) -> String {
    let first = Gap::of_run(run).into_iter().next();
    first.map(|gap| format!(" The run has gaps: {}", clip(&gap.detail, 400))).unwrap_or_default()
}
