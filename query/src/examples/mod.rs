//! Picks a few calls of a function that differ, by rules that do not depend on the order in which tests ran.

mod steady;

use backstory_store::model::{FunctionId, OutcomeKind, ShapeKind, TestId};
use backstory_store::{Call, StoredFrame};
use schemars::JsonSchema;
use serde::Serialize;

use crate::budget::Room;
use crate::head::{Inputs, Outcome};
use crate::names::short;
use crate::run::Run;
use crate::value::Shown;
use crate::{Result, lookup};
use steady::steady;

/// Calls on one path may end differently, so the first calls of the first tests are looked at too.
const SAMPLED_TESTS: usize = 16;
const SAMPLED_CALLS: usize = 16;
const MOST_PATHS: usize = 64;
/// The same at every budget, so that the page is.
const ROOM: Room = Room { bytes: 120, tree: false };

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Example {
    /// The call with its arguments.
    pub call: String,
    /// Such as `returned 36`.
    pub outcome: String,
    /// It was seen in a test that failed, so it may show a bug.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_failed_test: bool,
}

/// Passing tests first, each kind by name.
fn rank<'a>(run: &Run<'a>, test: Option<TestId>) -> impl Ord + use<'a> {
    let name = test.map(|test| &run.tests[test.0 as usize]).map(|test| (&test.name, &test.suite));
    (run.has_failed(test), test.is_none(), name)
}

fn candidates(run: &Run, function: FunctionId) -> Result<Vec<StoredFrame>> {
    let mut counts = run.recording.path_counts_of(function)?;
    counts.retain(|count| run.test.is_none() || count.test == run.test);
    counts.sort_by_key(|count| (rank(run, count.test), count.first));
    let (mut paths, mut ids) = (Vec::new(), Vec::new());
    for count in &counts {
        if paths.len() < MOST_PATHS && !paths.contains(&count.path) {
            paths.push(count.path);
            ids.push(count.first);
        }
    }
    for of_test in counts.chunk_by(|count, next| count.test == next.test).take(SAMPLED_TESTS) {
        // With no test to keep to, the calls would be those of all tests, in the order in which they ran.
        if of_test[0].test.is_some() || run.tests.is_empty() {
            for call in run.recording.calls(&[function], of_test[0].test)?.forward(0)?.take(SAMPLED_CALLS) {
                if let (_, Call::Kept(id)) = call? {
                    ids.push(id);
                }
            }
        }
    }
    let mut frames = ids.into_iter().map(|id| lookup::frame_by_id(run, id)).collect::<Result<Vec<_>>>()?;
    frames.sort_by_key(|stored| (rank(run, stored.test), stored.frame.id));
    frames.dedup();
    Ok(frames)
}

/// How a call ended, without the details: `Some`, `Err`, `true`, `KeyError`.
fn ending(run: &Run, stored: &StoredFrame) -> Result<(OutcomeKind, String)> {
    let Some(id) = stored.frame.value else { return Ok((stored.frame.outcome, String::new())) };
    let shape = run.recording.value_shape(id)?;
    let sort = match shape.kind {
        ShapeKind::Bool => run.recording.value(id)?.text().to_owned(),
        _ => format!("{} {}", shape.type_name, shape.label),
    };
    Ok((stored.frame.outcome, sort))
}

fn make_steady(shown: &mut Shown) {
    if let Some(value) = shown.recorded() {
        *shown = Shown::new(steady(value), None, ROOM);
    }
}

fn example(run: &Run, stored: &StoredFrame) -> Result<Example> {
    let (mut arguments, mut outcome) =
        (Inputs::of(run, stored, ROOM)?.args, Outcome::of(run, &stored.frame, ROOM)?);
    arguments.iter_mut().map(|it| &mut it.value).chain(&mut outcome.value).for_each(make_steady);
    let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
    Ok(Example {
        call: format!("{}({})", short(&run.function(stored.frame.function).name), arguments.join(", ")),
        outcome: outcome.sentence(),
        in_failed_test: run.has_failed(stored.test),
    })
}

/// First one call for each way of ending, then one for each further path.
pub(crate) fn pick(run: &Run, function: FunctionId, most: usize) -> Result<Vec<Example>> {
    let frames = candidates(run, function)?;
    let endings = frames.iter().map(|stored| ending(run, stored)).collect::<Result<Vec<_>>>()?;
    let mut picked: Vec<(usize, Example)> = Vec::new();
    for by_path in [false, true] {
        for (at, stored) in frames.iter().enumerate() {
            run.deadline.check()?;
            let is_like = |&(other, _): &(usize, Example)| {
                endings[other] == endings[at] && (!by_path || frames[other].frame.path == stored.frame.path)
            };
            if picked.len() < most && !picked.iter().any(is_like) {
                let new = example(run, stored)?;
                if !picked.iter().any(|(_, old)| (&old.call, &old.outcome) == (&new.call, &new.outcome)) {
                    picked.push((at, new));
                }
            }
        }
    }
    picked.sort_by_key(|(at, _)| *at);
    Ok(picked.into_iter().map(|(_, example)| example).collect())
}
