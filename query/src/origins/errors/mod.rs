//! Panics, exceptions and `Err` results, each followed from where it began to where it ended.

mod search;
mod trace;

use backstory_store::PathCount;
use backstory_store::model::{FrameId, FunctionId, Step, TestId, ThreadId, ValueId};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use self::search::Search;
use self::trace::Tracer;
use super::place::Site;
use crate::Result;
use crate::run::Run;
use crate::value::{label_or_type, payload};

/// Exceptions that end loops and generators.
pub(crate) const ROUTINE: [&str; 3] = ["StopIteration", "StopAsyncIteration", "GeneratorExit"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RaisedKind")]
pub(crate) enum ErrorKind {
    Panic,
    Exception,
    Err,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fate {
    /// It went into code that was not recorded, or ended its thread or task, and was not seen again.
    Lost,
    /// A frame received it and went on.
    Caught,
    /// The frame that received it ended with another error, which holds it or came from the same line.
    Replaced,
    /// It left the test's own function.
    EndedTest,
    /// The test's own function received it and went on.
    CaughtByTest,
}

/// An error's presence in one frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stop {
    pub site: Site,
    pub thread: ThreadId,
    pub value: Option<ValueId>,
    pub kind: ErrorKind,
    test: Option<TestId>,
    /// It was here before this step.
    until: Step,
    /// The callee that it came out of, or the earlier stop that it was raised again from.
    is_received: bool,
    leaves: Leaves,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Leaves {
    Never,
    AsItIs,
    Replaced,
}

#[derive(Clone, Debug)]
pub(crate) struct Course {
    pub origin: Stop,
    /// The frame that received it last or, if it is lost or ended the test, the last that it left.
    pub end: Stop,
    /// The functions between the two.
    pub through: Vec<FunctionId>,
    /// It crossed unrecorded code, as between threads, and was known again by its value.
    pub inferred: bool,
}

/// Errors of one type that began on one line and ended on one line in the same way.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub kind: ErrorKind,
    pub fate: Fate,
    pub count: u64,
    /// It only ends a loop or a generator.
    pub is_routine: bool,
    /// The test of `first`.
    pub test: Option<TestId>,
    /// The first of them; the first in a failed test, if there is one.
    pub first: Course,
    /// The frame in which the last began.
    pub last: FrameId,
}

impl Group {
    pub fn is_swallowed(&self) -> bool {
        matches!(self.fate, Fate::Lost | Fate::Caught) && !self.is_routine
    }
}

/// The errors of a test or of the run: those of failed tests, swallowed ones and rare ones first.
pub(crate) fn grouped(run: &Run, test: Option<TestId>) -> Result<Vec<Group>> {
    Ok(sorted(run, group(run, courses(run, test)?)?))
}

/// Each error of a test or of the run, in the order in which they began.
pub(crate) fn courses(run: &Run, test: Option<TestId>) -> Result<Vec<(Course, Fate)>> {
    Tracer::through(run, Search::whole(run, test)?)?.courses()
}

/// Like [`grouped`], of the errors that the first or last call on one of these paths met. A count is that of
/// the calls which took the path of the one in which the error began.
pub(crate) fn sampled(run: &Run, paths: &[PathCount]) -> Result<Vec<Group>> {
    let mut search = Search::sample(run, paths)?;
    let searched = std::mem::take(&mut search.searched);
    let mut courses = Tracer::through(run, search)?.courses()?;
    // Any other may have come out of a call that was not read.
    courses.retain(|(course, _)| searched.contains(&course.origin.site.step));
    let mut groups = group(run, courses)?;
    for group in &mut groups {
        let own = crate::lookup::frame_by_id(run, group.first.origin.site.frame)?.frame.path;
        group.count = paths.iter().find(|it| it.path == own).map_or(group.count, |it| it.count);
    }
    Ok(sorted(run, groups))
}

fn sorted(run: &Run, mut groups: Vec<Group>) -> Vec<Group> {
    groups.sort_by_key(|it| (it.is_routine, !run.has_failed(it.test), !it.is_swallowed(), it.count, it.fate));
    groups
}

fn group(run: &Run, courses: Vec<(Course, Fate)>) -> Result<Vec<Group>> {
    let (mut groups, mut known) = (Vec::<Group>::new(), HashMap::default());
    for (course, fate) in courses {
        let (origin, end) = (course.origin, course.end);
        let name = type_of(run, &origin)?;
        let is_routine = ROUTINE.contains(&name.as_str());
        let key = (name, origin.site.function, origin.site.line, fate, end.site.function, end.site.line);
        let at = *known.entry(key).or_insert(groups.len());
        let Stop { kind, test, site: Site { frame: last, .. }, .. } = origin;
        match groups.get_mut(at) {
            None => groups.push(Group { kind, fate, count: 1, is_routine, test, first: course, last }),
            Some(group) => {
                (group.count, group.last) = (group.count + 1, last);
                if run.has_failed(test) && !run.has_failed(group.test) {
                    (group.test, group.first) = (test, course);
                }
            }
        }
    }
    Ok(groups)
}

/// An exception's class, or the variant or type in an `Err`.
pub(crate) fn type_of(run: &Run, stop: &Stop) -> Result<String> {
    let Some(id) = stop.value else { return Ok(String::new()) };
    let value = run.recording.value(id)?;
    let shape = payload(&value).filter(|_| stop.kind == ErrorKind::Err).unwrap_or(&value).shape();
    Ok(label_or_type(shape).to_owned())
}
