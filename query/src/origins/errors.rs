//! Panics, exceptions and `Err` results, each followed from where it began to where it ended.

use std::collections::BTreeMap;

use backstory_store::model::{
    Action, FrameId, FunctionId, Language, OutcomeKind, PointId, Role, Step, TestId, TestStatus, ThreadId,
    ValueId,
};
use backstory_store::{StoredFrame, Value};
use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Serialize;

use super::film::Film;
use super::place::Site;
use super::scan;
use crate::Result;
use crate::run::Run;
use crate::value::payload;

/// Exceptions that end loops and generators.
const ROUTINE: [&str; 3] = ["StopIteration", "StopAsyncIteration", "GeneratorExit"];
/// How many later exceptions of a test are compared with one that was lost.
const MOST_COMPARED: usize = 64;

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
    kind: ErrorKind,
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

/// A frame that ended with an error.
#[derive(Clone, Copy)]
struct Exit {
    frame: FrameId,
    end: Step,
    kind: ErrorKind,
    value: Option<ValueId>,
}

/// A frame that an error began in, entered or left.
#[derive(Default)]
struct Involved {
    exit: Option<Exit>,
    callees: Vec<Exit>,
}

struct Tracer<'a> {
    run: &'a Run<'a>,
    stops: Vec<Stop>,
    /// The stop that received what left a frame.
    receivers: HashMap<FrameId, usize>,
    /// The stop at which a frame raised again what it had caught.
    repeats: HashMap<usize, usize>,
}

/// The errors of a test or of the run: those of failed tests, swallowed ones and rare ones first.
pub(crate) fn grouped(run: &Run, test: Option<TestId>) -> Result<Vec<Group>> {
    let mut tracer =
        Tracer { run, stops: Vec::new(), receivers: HashMap::default(), repeats: HashMap::default() };
    for (id, involved) in involved(run, test)? {
        if let Some(stored) = run.recording.frame(id)? {
            tracer.inspect(&Film::read(run, &stored)?, involved)?;
        }
    }
    let has_failed =
        |test: Option<TestId>| test.is_some_and(|it| run.tests[it.0 as usize].status == TestStatus::Failed);
    let (mut groups, mut known) = (Vec::<Group>::new(), HashMap::default());
    for (course, fate) in tracer.courses()? {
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
                if has_failed(test) && !has_failed(group.test) {
                    (group.test, group.first) = (test, course);
                }
            }
        }
    }
    groups.sort_by_key(|it| (it.is_routine, !has_failed(it.test), !it.is_swallowed(), it.count, it.fate));
    Ok(groups)
}

/// An exception's class, or the variant or type in an `Err`.
fn type_of(run: &Run, stop: &Stop) -> Result<String> {
    let Some(id) = stop.value else { return Ok(String::new()) };
    let value = run.recording.value(id)?;
    let shape = payload(&value).filter(|_| stop.kind == ErrorKind::Err).unwrap_or(&value).shape();
    Ok(if shape.label.is_empty() { &shape.type_name } else { &shape.label }.clone())
}

fn involved(run: &Run, test: Option<TestId>) -> Result<BTreeMap<FrameId, Involved>> {
    let variables = run.recording.variables()?;
    let mut frames: BTreeMap<FrameId, Involved> = BTreeMap::new();
    let mut fallible = HashMap::default();
    scan::of_test(run, test, |stored| {
        let frame = &stored.frame;
        if let Some(kind) = failure(run, stored, &mut fallible)? {
            let exit = Exit { frame: frame.id, end: frame.end, kind, value: frame.value };
            frames.entry(frame.id).or_default().exit = Some(exit);
            if let Some(caller) = frame.caller {
                frames.entry(caller).or_default().callees.push(exit);
            }
        } else if run.notes_exceptions(frame.function)?
            && scan::has_change(run, stored, |it| variables[it.variable.0 as usize].role == Role::Raise)?
        {
            frames.entry(frame.id).or_default();
        }
        Ok(())
    })?;
    Ok(frames)
}

/// `fallible` remembers which entries may give a `Result`, so that other results are not read.
fn failure(
    run: &Run,
    stored: &StoredFrame,
    fallible: &mut HashMap<PointId, bool>,
) -> Result<Option<ErrorKind>> {
    let frame = &stored.frame;
    let is_rust = run.function(frame.function).language == Language::Rust;
    Ok(match (frame.outcome, frame.value) {
        (OutcomeKind::Raise, _) => Some(if is_rust { ErrorKind::Panic } else { ErrorKind::Exception }),
        (OutcomeKind::Return, Some(value)) if is_rust => {
            let (entry, variables) = (run.point(frame.entry)?, run.recording.variables()?);
            let may_fail = *fallible.entry(frame.entry).or_insert_with(|| {
                let own = entry.variables.iter().map(|id| &variables[id.0 as usize]);
                let declared =
                    { own }.find(|it| it.role == Role::Return).and_then(|it| it.type_name.as_ref());
                declared.is_none_or(|name| name.contains("Result"))
            });
            (may_fail && run.recording.value_shape(value)?.label == "Err").then_some(ErrorKind::Err)
        }
        _ => None,
    })
}

fn holds(whole: &Value, part: &Value) -> bool {
    whole == part || whole.height() > part.height() && whole.children().iter().any(|it| holds(it, part))
}

impl Tracer<'_> {
    fn values(&self, left: Option<ValueId>, right: Option<ValueId>) -> Result<Option<(Value, Value)>> {
        let Some((left, right)) = left.zip(right) else { return Ok(None) };
        Ok(Some((self.run.recording.value(left)?, self.run.recording.value(right)?)))
    }

    fn is_same(&self, left: Option<ValueId>, right: Option<ValueId>) -> Result<bool> {
        Ok(left == right || self.values(left, right)?.is_some_and(|(left, right)| left == right))
    }

    /// An exception may gain attributes on its way.
    fn is_same_type(&self, left: Option<ValueId>, right: Option<ValueId>) -> Result<bool> {
        let Some((left, right)) = left.zip(right) else { return Ok(true) };
        let shape = |value| self.run.recording.value_shape(value);
        Ok(shape(left)?.type_name == shape(right)?.type_name)
    }

    fn wraps(&self, outer: Option<ValueId>, inner: Option<ValueId>) -> Result<bool> {
        let values = self.values(outer, inner)?;
        Ok(values.is_some_and(|(outer, inner)| holds(&outer, payload(&inner).unwrap_or(&inner))))
    }

    fn add(&mut self, film: &Film, shot: usize, kind: ErrorKind, value: Option<ValueId>) -> usize {
        let (site, until) = (Site::of(film, shot), film.shots[shot].until);
        let (thread, test) = (film.stored.frame.thread, film.stored.test);
        let (is_received, leaves) = (false, Leaves::Never);
        self.stops.push(Stop { site, thread, value, kind, test, until, is_received, leaves });
        self.stops.len() - 1
    }

    fn inspect(&mut self, film: &Film, Involved { exit, mut callees }: Involved) -> Result<()> {
        let (run, frame, first) = (self.run, &film.stored.frame, self.stops.len());
        let has_arrivals = run.function(frame.function).language == Language::Python;
        callees.sort_by_key(|callee| callee.end);
        for &(shot, change) in &film.raised {
            self.add(film, shot, ErrorKind::Exception, Some(change.value));
        }
        // Of the callees that failed on one line, only the last can have ended that line.
        for callee in callees.iter().rev() {
            let shot = film.shot_at(callee.end);
            let is_running = callee.end <= frame.end && film.shots[shot].action != Some(Action::Suspend);
            let receiver = if has_arrivals {
                let mut found = None;
                let after = film.raised.partition_point(|(at, _)| *at <= shot);
                for at in (0..after).rev().take_while(|&at| film.raised[at].0 == shot).map(|at| first + at) {
                    if !self.stops[at].is_received && self.is_same_type(self.stops[at].value, callee.value)? {
                        found = Some(at);
                        break;
                    }
                }
                found.filter(|_| is_running)
            } else {
                let is_called = film.calls(0, shot).binary_search(&callee.frame).is_ok();
                (is_running && is_called).then(|| self.add(film, shot, callee.kind, callee.value))
            };
            if let Some(receiver) = receiver {
                self.stops[receiver].is_received = true;
                self.receivers.insert(callee.frame, receiver);
            }
        }
        if has_arrivals {
            self.find_repeats(film, first)?;
        }
        exit.map_or(Ok(()), |exit| self.find_exit(film, first, exit, has_arrivals))
    }

    /// `raise error` in a handler is an arrival of its own, but no new exception.
    fn find_repeats(&mut self, film: &Film, first: usize) -> Result<()> {
        for later in first + 1..self.stops.len() {
            let (before, stop) = (self.stops[later - 1], self.stops[later]);
            let raised = film.source(self.run, film.raised[later - first].0)?.strip_prefix("raise ");
            let is_variable =
                raised.is_some_and(|it| it.starts_with(char::is_lowercase) && !it.contains('('));
            if is_variable
                && !stop.is_received
                && before.site.line != stop.site.line
                && self.is_same(before.value, stop.value)?
            {
                self.stops[later].is_received = true;
                self.repeats.insert(later - 1, later);
            }
        }
        Ok(())
    }

    /// Marks the stop by which the frame ended, and the one that it replaced.
    fn find_exit(&mut self, film: &Film, first: usize, exit: Exit, has_arrivals: bool) -> Result<()> {
        let mut latest: Vec<usize> = (first..self.stops.len()).collect();
        if has_arrivals {
            latest.reverse();
        }
        let last_line = film.last_line(self.run)?;
        let mut leaving = None;
        for &at in &latest {
            let stop = self.stops[at];
            let is_it = if has_arrivals {
                self.is_same_type(stop.value, exit.value)?
            } else {
                stop.kind == exit.kind && self.is_same(stop.value, exit.value)?
                    // `?` changes the type of the `Ok` side, but not what the `Err` holds.
                    || (stop.kind, exit.kind) == (ErrorKind::Err, ErrorKind::Err)
                        && self.values(stop.value, exit.value)?.is_some_and(|(a, b)| a.children() == b.children())
            };
            if is_it {
                leaving = Some(at);
                break;
            }
        }
        let leaving = leaving.unwrap_or_else(|| self.add(film, last_line, exit.kind, exit.value));
        self.stops[leaving].leaves = Leaves::AsItIs;
        let own = self.stops[leaving];
        if let Some(&before) = latest.iter().find(|&&at| at != leaving).filter(|_| !own.is_received) {
            let stop = self.stops[before];
            let ends_at_once = !has_arrivals && stop.site.step >= film.shots[last_line].step;
            if ends_at_once || self.wraps(exit.value, stop.value)? {
                self.stops[before].leaves = Leaves::Replaced;
            }
        }
        Ok(())
    }

    /// Every error's course, in the order in which they began.
    fn courses(&self) -> Result<Vec<(Course, Fate)>> {
        let mut origins: Vec<_> = (0..self.stops.len()).filter(|&at| !self.stops[at].is_received).collect();
        origins.sort_by_key(|&at| (self.stops[at].until, std::cmp::Reverse(self.stops[at].site.step)));
        let (mut courses, mut continued) = (Vec::new(), HashSet::default());
        for (position, &start) in origins.iter().enumerate() {
            if continued.contains(&start) {
                continue;
            }
            let origin = self.stops[start];
            let (mut at, mut through, mut inferred) = (start, Vec::new(), false);
            let fate = loop {
                self.run.deadline.check()?;
                let stop = &self.stops[at];
                let own_frame = stop.test.and_then(|test| self.run.tests[test.0 as usize].frame);
                let is_test = own_frame == Some(stop.site.frame);
                let next = match (stop.leaves, self.repeats.get(&at)) {
                    (_, Some(&again)) => again,
                    (Leaves::Replaced, _) => break Fate::Replaced,
                    (Leaves::Never, _) if is_test => break Fate::CaughtByTest,
                    (Leaves::Never, _) => break Fate::Caught,
                    (Leaves::AsItIs, _) if is_test => break Fate::EndedTest,
                    (Leaves::AsItIs, _) => match self.receivers.get(&stop.site.frame) {
                        Some(&receiver) => receiver,
                        None => {
                            match self.reappearance(&origin, stop, &origins[position + 1..], &continued)? {
                                Some(later) => {
                                    inferred = continued.insert(later);
                                    later
                                }
                                None => break Fate::Lost,
                            }
                        }
                    },
                };
                if stop.site.frame != origin.site.frame && stop.site.frame != self.stops[next].site.frame {
                    through.push(stop.site.function);
                }
                at = next;
            };
            courses.push((Course { origin, end: self.stops[at], through, inferred }, fate));
        }
        Ok(courses)
    }

    /// Where an error that left for unrecorded code came out again, as it does from a future.
    fn reappearance(
        &self,
        origin: &Stop,
        left: &Stop,
        later: &[usize],
        taken: &HashSet<usize>,
    ) -> Result<Option<usize>> {
        if ROUTINE.contains(&type_of(self.run, origin)?.as_str()) {
            return Ok(None);
        }
        let after = later.partition_point(|&at| self.stops[at].until < left.until);
        for &at in later[after..].iter().take(MOST_COMPARED).filter(|at| !taken.contains(at)) {
            let stop = &self.stops[at];
            if stop.test != left.test
                || stop.kind != left.kind
                || stop.site.function == origin.site.function
                || stop.value.is_none()
                || !self.is_same(stop.value, left.value)?
            {
                continue;
            }
            // A line that makes an error of its own did not receive this one.
            let source = self.run.source_line(stop.site.file, stop.site.line)?.unwrap_or_default().trim();
            let makes_one = source.starts_with("raise ") && source.contains('(')
                || ["panic!", "Err(", "throw "].iter().any(|word| source.contains(word));
            if !makes_one {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }
}
