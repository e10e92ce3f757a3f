//! `/errors`

use schemars::JsonSchema;
use serde::Serialize;

use super::frame::FRAME;
use crate::Result;
use crate::budget::{Answer, Room, fit};
use crate::gaps::{Gap, Gaps};
use crate::head::Inputs;
use crate::link::Link;
use crate::lookup;
use crate::names::short;
use crate::origins::errors::{ErrorKind, Fate, Group, grouped};
use crate::origins::place::Place;
use crate::page::{Rest, gather_limited};
use crate::question::{Answerer, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{Text, counted, listed};
use crate::value::{Datum, NOT_RECORDED, Named, Shown};

const DEFAULT_LIMIT: usize = 8;
const ERROR_BYTES: usize = 200;
const ARGUMENT_BYTES: usize = 40;
/// So many of the functions that an error passed through are named.
const MOST_PASSED: usize = 6;

pub(crate) static ERRORS: Question = Question {
    name: "errors",
    route: "/errors",
    summary: "Panics, exceptions and Err results, from origin to handler; swallowed and rare ones first",
    own: &[Param::number("limit", 1, "The most groups in one reply. Default: 8"), OFFSET],
    schema: |schemas| schemas.subschema_for::<Errors>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Errors {
    run: String,
    /// The number of errors.
    total: u64,
    /// The number of groups that they fall into.
    groups: usize,
    errors: Vec<ErrorView>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
}

/// Errors of one type with one origin and one end, told by the first.
#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "ErrorGroup")]
struct ErrorView {
    kind: ErrorKind,
    value: Shown,
    count: u64,
    fate: Fate,
    /// It was lost, or caught by something other than the test's own function.
    swallowed: bool,
    test: Option<String>,
    origin: Place,
    /// The arguments of the call in which it began.
    args: Vec<Named>,
    /// The thread on which that call began, if it is not the test's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<String>,
    /// The first of the functions that it passed through.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    through: Vec<String>,
    /// How many frames it passed through.
    passed: usize,
    /// The frame that received it last or, if it was lost or ended the test, the last that it left.
    end: Place,
    /// It crossed unrecorded code, as between threads or tasks, and was known again by its value.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    inferred: bool,
    /// The frame in which the last of several began.
    #[serde(skip_serializing_if = "Option::is_none")]
    last: Option<String>,
}

impl ErrorView {
    fn of(run: &Run, group: &Group, room: Room) -> Result<Self> {
        let (course, origin) = (&group.first, &group.first.origin);
        let value = origin.value.map(|id| run.recording.value(id)).transpose()?;
        let stored = lookup::frame_by_id(run, origin.site.frame)?;
        let is_elsewhere = !run.is_tests_own(origin.thread)?;
        let thread = run.thread(origin.thread)?;
        let passed = course.through.iter().take(MOST_PASSED);
        Ok(Self {
            kind: group.kind,
            value: Shown::new(value.map_or(Datum::missing(NOT_RECORDED), Datum::from), None, room),
            count: group.count,
            fate: group.fate,
            swallowed: group.is_swallowed(),
            test: group.test.map(|test| run.test_label(test)),
            origin: Place::of(run, origin.site)?,
            args: Inputs::of(run, &stored, room.at_most(ARGUMENT_BYTES))?.args,
            thread: is_elsewhere.then(|| thread.name.clone()),
            through: passed.map(|&it| short(&run.function(it).name).to_owned()).collect(),
            passed: course.through.len(),
            end: Place::of(run, course.end.site)?,
            inferred: course.inferred,
            last: (group.last != origin.site.frame).then(|| run.frame_id(group.last)),
        })
    }

    fn fitted(&self, room: Room) -> Self {
        let mut view = self.clone();
        view.value.fit(room.times(2).at_most(ERROR_BYTES));
        view.args.iter_mut().for_each(|it| it.value.fit(room.at_most(ARGUMENT_BYTES)));
        if room.bytes < ARGUMENT_BYTES / 2 {
            view.args.clear();
        }
        view.origin.fit(room);
        view.end.fit(room);
        view
    }

    /// What became of it, to be followed by a place.
    fn ending(&self) -> &'static str {
        match (self.fate, self.kind) {
            (Fate::Lost, _) => "lost in unrecorded code after leaving",
            (Fate::Caught | Fate::CaughtByTest, ErrorKind::Err) => "handled in",
            (Fate::Caught | Fate::CaughtByTest, _) => "caught in",
            (Fate::Replaced, _) => "replaced by another error in",
            (Fate::EndedTest, _) => "ended the test",
        }
    }

    fn write(&self, text: &mut Text, names_test: bool) {
        // A class may have any name, so none begins a line.
        let kind = match self.kind {
            ErrorKind::Panic => "panic ",
            ErrorKind::Exception => "exception ",
            ErrorKind::Err => "",
        };
        let mut notes = vec![if self.count == 1 { "once".to_owned() } else { counted(self.count, "time") }];
        notes.extend(self.swallowed.then(|| "swallowed".to_owned()));
        notes.extend(self.test.iter().filter(|_| names_test).map(|test| format!("test {test}")));
        notes.extend(self.thread.iter().map(|thread| format!("thread {thread}")));
        notes.extend(self.last.iter().map(|last| format!("the last in [{last}]")));
        text.line(format!("{kind}{}  ({})", self.value, notes.join("; ")));
        text.line(format!("  began in {}  {}", self.origin, self.origin.source));
        if !self.args.is_empty() {
            text.line(format!("    args: {}", listed(self.args.iter().map(Named::to_string), 200)));
        }
        if self.passed > 0 {
            let more = self.passed - self.through.len();
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            text.line(format!("  through {}{more}", self.through.join(", ")));
        }
        if self.inferred {
            text.line("  through unrecorded code (inferred from equal values)");
        }
        text.line(match self.end.step == self.origin.step {
            true if self.fate == Fate::EndedTest => "  ended the test".to_owned(),
            true => format!("  {} that call", self.ending()),
            false => format!("  {} {}  {}", self.ending(), self.end, self.end.source),
        });
    }
}

impl Group {
    /// `KeyError('k') in get [k7q2m-9] a.py:3, caught in load [k7q2m-4] (2 times)`
    pub fn sentence(&self, run: &Run, is_counted: bool, room: Room) -> Result<String> {
        let view = ErrorView::of(run, self, room)?;
        let thread = view.thread.as_ref().map(|name| format!(" on thread {name}")).unwrap_or_default();
        let end = if view.end.frame == view.origin.frame { "that call".to_owned() } else { view.end.call() };
        let times = match self.count {
            1 => String::new(),
            count if is_counted => format!(" ({count} times)"),
            count => format!(" ({count} calls took that path)"),
        };
        let (call, position) = (view.origin.call(), view.origin.position());
        Ok(format!("{} in {call} {position}{thread}, {} {end}{times}", view.value, view.ending()))
    }
}

fn answer(run: &Run) -> Result<String> {
    let (request, room) = (run.request, Room::usual(run.request));
    let groups = grouped(run, run.test)?;
    let views = gather_limited(request, DEFAULT_LIMIT, &groups, |group| {
        Ok((ErrorView::of(run, group, room.at_most(ERROR_BYTES))?, 60))
    })?;
    let dropped = Gap::of_dropped(run)?;
    fit(request, views.len(), room, |count, room| Errors {
        run: run.id().to_owned(),
        total: groups.iter().map(|group| group.count).sum(),
        groups: groups.len(),
        errors: views[..count].iter().map(|view| view.fitted(room)).collect(),
        rest: Rest::of_list(run.again(), request.offset() + count, groups.len(), "group"),
        gaps: Gaps::new(run, dropped.iter().cloned()),
    })
}

impl Answer for Errors {
    fn write(&self, text: &mut Text) {
        let tests = || self.errors.iter().map(|error| error.test.as_deref());
        let only_test = tests().next().flatten().filter(|&first| tests().all(|test| test == Some(first)));
        text.line(match (self.total, self.groups) {
            (0, _) => "No panic, exception or Err result was seen in recorded code.".to_owned(),
            (total, 1) => counted(total, "error"),
            (total, groups) => format!("{total} errors in {groups} groups, swallowed and rare ones first"),
        });
        if let Some(test) = only_test {
            text.line(format!("in test {test}:"));
        }
        for error in &self.errors {
            text.blank();
            error.write(text, only_test.is_none());
        }
        if let Some(first) = self.errors.first() {
            text.blank();
            self.rest.write(text);
            text.offer("where the first began", &Link::to(&FRAME).with("id", &first.origin.frame));
        }
        self.gaps.write(text);
    }
}
