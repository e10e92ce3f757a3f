//! `/step`

use backstory_store::model::{Role, Step, ThreadId};
use schemars::JsonSchema;
use serde::Serialize;

use super::listing::LISTING;
use super::{LanguageName, STEP_PARAM, named_stop};
use crate::budget::{Answer, Room, fit_sparing};
use crate::gaps::{Gap, Gaps};
use crate::head::Outcome;
use crate::history::{Itinerary, Moment, Snapshot, visits_at};
use crate::link::Link;
use crate::page::Rest;
use crate::question::{Answerer, FILE, Kind, Param, Question, VALUES};
use crate::questions::eval::EVAL;
use crate::questions::frame::OrNotKept;
use crate::questions::tests::TESTS;
use crate::replay::Direction::{Backwards, Forwards};
use crate::replay::{Move, Order, Passes, Place, Round, Stack, Stop, StopView, Threads, duration, nearest};
use crate::run::Run;
use crate::text::{Text, clip, counted, is_zero};
use crate::value::Shown;
use crate::{Error, ErrorKind, Result, watch};

const MOST_STACK: usize = 200;
/// Each frame of the stack takes about this much, and together they get a quarter of the reply.
const STACK_FRAME_BYTES: usize = 200;
/// The variables are what was asked for.
const VALUE_SHARE: usize = 4;
/// With less room than this for each value, the reply keeps to the stop and its variables.
const LEAST_FOR_STACK: usize = 48;

pub(crate) static STEP: Question = Question {
    name: "step",
    route: "/step",
    summary: "Where a debugger would stand after a step either way, with the variables and the stack",
    own: &[
        Param::text("id", "The frame to begin in. Without it, `step` may be any time of the test or run")
            .positional(),
        STEP_PARAM,
        Param::new(
            "go",
            Kind::Choice(&["into", "over", "out", "back-into", "back", "back-out", "line", "pass"]),
            "The step to take from there. Default: none",
        ),
        Param::number("line", 1, "For go=line: the frame's line to run to. For go=pass: the loop's line"),
        Param::number("pass", 1, "For go=pass: which of its passes"),
        Param::number("thread", 0, "Without `id`: only this thread, by its number"),
        FILE,
        VALUES,
    ],
    schema: |schemas| schemas.subschema_for::<OrNotKept<Standing>>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Clone, Serialize, JsonSchema)]
struct Standing {
    #[serde(flatten)]
    stop: StopView,
    run: String,
    /// The frame's rank among its function's calls within the test, from 1.
    call: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    language: LanguageName,
    thread_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test_id: Option<String>,
    /// There is no stop that way, so this is the one from which the step was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    edge: Option<Edge>,
    variables: Vec<Variable>,
    /// The paths that the frame's previous line changed.
    changed: Vec<String>,
    /// An exception that arrived during the previous line.
    #[serde(skip_serializing_if = "Option::is_none")]
    raised: Option<Shown>,
    /// At the frame's end.
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Outcome>,
    /// The frames below this one, innermost first.
    stack: Vec<StopView>,
    #[serde(skip_serializing_if = "is_zero")]
    more_stack: u64,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Edge {
    Start,
    End,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Variable {
    name: String,
    /// `argument`, `captured`, `local` or `global`.
    #[schemars(with = "String")]
    role: Role,
    value: Shown,
}

fn threads(run: &Run) -> Result<Threads> {
    let count = run.recording.threads()?.len() as u64;
    match run.request.number("thread") {
        None => Ok(Threads::of_request(run)),
        Some(thread) if thread < count => Ok(Threads::Only(ThreadId(thread as u32))),
        Some(thread) => Err(Error::bad_request(
            format!("Run {} has no thread {thread}.", run.id()),
            format!("It has {}, numbered from 0.", counted(count, "thread")),
        )),
    }
}

/// The last stop at or before the request's `step`, or else the first after it.
fn stop_in_time(run: &Run) -> Result<Stop> {
    let (threads, whole) = (threads(run)?, duration(run, run.test)?);
    let (first, last) = whole.clone().map_or((0, 0), |it| (it.start().0.saturating_sub(1), it.end().0));
    let time = match run.request.text("step") {
        None => first,
        Some(typed) if typed.eq_ignore_ascii_case("end") => last,
        Some(typed) => typed.trim_start_matches('@').parse::<u64>().map_err(|_| {
            Error::bad_request(
                format!("`{}` is no step.", clip(typed, 60)),
                "Give a step's number, or `end`.",
            )
        })?,
    };
    let from = Order::after(Step(time.clamp(first, last.max(first))));
    let directions = [Backwards, Forwards].into_iter().filter(|&way| way == Forwards || time > first);
    for direction in directions.filter(|_| whole.is_some()) {
        if let Some(stop) = nearest(run, threads, from, direction)? {
            return Ok(stop);
        }
    }
    Err(Gap::of_test(run, run.test)?.pop().map_or_else(
        || {
            Error::new(ErrorKind::NoSuchFrame, "No recorded code ran there.", "See which tests have frames:")
                .offering(run.ask(&TESTS))
        },
        Error::dropped,
    ))
}

fn other_pass(run: &Run, from: &Stop) -> Result<Stop> {
    let (Some(line), Some(pass)) = (run.request.number("line"), run.request.number("pass")) else {
        return Err(Error::bad_request(
            "go=pass needs `line` and `pass`.",
            "Give the loop's line, and a pass from 1.",
        ));
    };
    let itinerary = Itinerary::of(run, &from.stored)?;
    let passes = Passes::at(run, &from.stored, &itinerary, from.time())?;
    let has_pass = |round: &&Round| u64::from(round.line) == line && pass <= round.beginnings.len() as u64;
    let Some(round) = passes.rounds.iter().find(has_pass) else {
        let listing = Link::to(&LISTING).with("id", run.frame_id(from.stored.frame.id));
        let detail = format!("No loop at line {line} has a pass {pass} here.");
        return Err(
            Error::bad_request(detail, "See the loops:").offering(listing.with("step", from.view(run)?.step))
        );
    };
    let step = passes.in_pass(round, pass as usize - 1, from.point(run)?.line);
    Stop::at(run, &from.stored, Moment::Before(step))
}

/// The line's next visit in the frame, or else its latest. `None` if it has none.
fn run_to_line(run: &Run, from: &Stop) -> Result<Option<Stop>> {
    let Some(line) = run.request.number("line") else {
        return Err(Error::bad_request("go=line needs `line`.", "Give a line of the frame's function."));
    };
    let itinerary = Itinerary::of(run, &from.stored)?;
    let visit =
        Passes::at(run, &from.stored, &itinerary, from.time())?.next_visit(line.try_into().unwrap_or(0));
    visit.map(|step| Stop::at(run, &from.stored, Moment::Before(step))).transpose()
}

fn go(run: &Run, from: Stop) -> Result<(Stop, Option<Edge>)> {
    let step = match run.request.text("go") {
        None => return Ok((from, None)),
        Some("pass") => return Ok((other_pass(run, &from)?, None)),
        Some("line") => {
            return Ok(run_to_line(run, &from)?.map_or((from, Some(Edge::End)), |stop| (stop, None)));
        }
        Some("into") => Move::Into(Forwards),
        Some("over") => Move::Over(Forwards),
        Some("out") => Move::Out(Forwards),
        Some("back-into") => Move::Into(Backwards),
        Some("back") => Move::Over(Backwards),
        Some(_) => Move::Out(Backwards),
    };
    let edge = if step.direction() == Forwards { Edge::End } else { Edge::Start };
    Ok(step.from(run, &from)?.map_or((from, Some(edge)), |stop| (stop, None)))
}

fn standing(run: &Run, stop: &Stop, edge: Option<Edge>, room: Room) -> Result<Standing> {
    let (stored, point) = (&stop.stored, stop.point(run)?);
    let itinerary = Itinerary::of(run, stored)?;
    let snapshot = Snapshot::take(run, stored, stop.moment())?;
    let variables = watch::variables_of(run, stored, &snapshot, room)?;
    let previous = stop.neighbour(run, Backwards)?.filter(|it| matches!(it.place, Place::Line(..)));
    let previous = visits_at(run, stored, &itinerary, previous.map(|it| it.time()))?.pop();
    let most_stack = (run.request.max_bytes() / 4 / STACK_FRAME_BYTES).clamp(1, MOST_STACK);
    let stack = Stack::below(run, stop, most_stack)?;
    let is_limited = variables.iter().any(|(_, value)| value.is_limited());
    let limits = is_limited.then(|| Gap::of_values(run, stored.frame.function));
    let variable = |(variable, value): (&backstory_store::model::Variable, _)| Variable {
        name: variable.name.clone(),
        role: variable.role,
        value,
    };
    Ok(Standing {
        stop: stop.view(run)?,
        run: run.id().to_owned(),
        call: stored.call,
        source: run.source_line(point.file, point.line)?.map(|line| line.trim().to_owned()),
        language: LanguageName(run.function(stored.frame.function).language),
        thread_name: run.thread(stop.thread)?.name.clone(),
        test: stored.test.map(|test| run.test_name(test).to_owned()),
        test_id: stored.test.map(|test| run.test_id(test)),
        edge,
        variables: variables.into_iter().map(variable).collect(),
        changed: previous.iter().flat_map(|it| &it.changes).map(|change| change.path.clone()).collect(),
        raised: previous.and_then(|it| it.exception).map(|arrival| arrival.raised),
        outcome: (stop.place == Place::End).then(|| Outcome::of(run, &stored.frame, room)).transpose()?,
        stack: stack.views(run, stop)?,
        more_stack: stack.more as u64,
        rest: Rest::default(),
        gaps: Gaps::new(run, snapshot.gaps(stored)?.into_iter().chain(limits)),
    })
}

fn answer(run: &Run) -> Result<String> {
    let from = if run.request.text("id").is_some() { named_stop(run)? } else { stop_in_time(run)? };
    let (stop, edge) = go(run, from)?;
    let room = Room::usual(run.request).times(VALUE_SHARE);
    let whole = standing(run, &stop, edge, room)?;
    let all_variables = Link::to(&EVAL).with("id", &whole.stop.frame).with("step", whole.stop.step);

    fit_sparing(run.request, whole.variables.len(), room, |count, room| {
        let mut reply = whole.clone();
        reply.rest = Rest::of_list(all_variables.clone(), count, whole.variables.len(), "variable");
        reply.variables.truncate(count);
        reply
            .variables
            .iter_mut()
            .map(|it| &mut it.value)
            .chain(&mut reply.raised)
            .for_each(|it| it.fit(room));
        reply.outcome.iter_mut().for_each(|outcome| outcome.fit(room));
        reply.source = reply.source.map(|source| clip(&source, room.bytes.max(24)).into_owned());
        reply.changed.truncate(room.bytes / 8);
        if room.bytes < LEAST_FOR_STACK {
            reply.more_stack += reply.stack.drain(..).count() as u64;
        }
        reply
    })
}

impl Answer for Standing {
    fn write(&self, text: &mut Text) {
        if let Some(edge) = self.edge {
            text.line(format!(
                "There is no such {} stop, so this is the same one.",
                if edge == Edge::End { "later" } else { "earlier" }
            ));
        }
        text.line(self.stop.to_string());
        match (&self.outcome, &self.source) {
            (Some(outcome), _) => text.line(format!("  {}", outcome.sentence())),
            _ if self.stop.in_gap => text.line("  (gap: steps that were not kept)"),
            (None, Some(source)) => text.line(format!("> {}  {source}", self.stop.line)),
            (None, None) => {}
        }
        self.raised.iter().for_each(|raised| text.line(format!("  the line before met {raised}")));
        for Variable { name, value, .. } in &self.variables {
            let is_own = |path: &String| {
                path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            };
            let mark = if self.changed.iter().any(is_own) { "  (just changed)" } else { "" };
            text.line(format!("  {name} = {value}{mark}"));
        }
        self.rest.write(text);
        self.stack.iter().for_each(|below| text.line(format!("from {below}")));
        if self.more_stack > 0 {
            text.line(format!("… {}", counted(self.more_stack, "more frame")));
        }
        self.gaps.write(text);
        let here = |question| Link::to(question).with("id", &self.stop.frame).with("step", self.stop.step);
        text.blank();
        text.offer("the next line", &here(&STEP).with("go", "over"));
        text.offer("all its lines at once", &here(&LISTING));
    }
}
