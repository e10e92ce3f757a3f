//! `/timeline`

use backstory_store::model::TestId;
use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::frame::FRAME;
use super::writes::WRITES;
use crate::budget::{Answer, Room, fit};
use crate::gaps::{Gap, Gaps};
use crate::head::Summary;
use crate::link::Link;
use crate::names::{bare_type, short};
use crate::origins::lanes::{Hold, Lanes, Overlap, Turn};
use crate::page::{Rest, gather_limited};
use crate::question::{Answerer, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{Text, clip, counted, is_zero};
use crate::{Result, lookup};

const DEFAULT_LIMIT: usize = 16;
const VALUE_BYTES: usize = 24;
/// In one turn: of the outermost calls, and again of those that overlap.
const MOST_CALLS: usize = 3;
const MOST_OVERLAPS: usize = 4;
const MOST_OPEN: usize = 4;

pub(crate) static TIMELINE: Question = Question {
    name: "timeline",
    route: "/timeline",
    summary: "A test's threads, tasks and processes in one order, with overlapping calls on one object marked",
    own: &[Param::number("limit", 1, "The most turns in one reply. Default: 16"), OFFSET],
    schema: |schemas| schemas.subschema_for::<Timeline>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Timeline {
    run: String,
    /// The one that was asked for; else the first that failed, or the first with several threads.
    test: Option<String>,
    /// The number of threads and tasks that made calls.
    lanes: usize,
    /// The number of turns.
    total: usize,
    /// On the first page: the first pairs of calls that held one object at once, while one changed it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    overlaps: Vec<OverlapView>,
    /// The pairs of functions that `overlaps` has no room for. Their calls are marked all the same.
    #[serde(skip_serializing_if = "is_zero")]
    more_overlaps: u64,
    turns: Vec<TurnView>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Overlap")]
pub(crate) struct OverlapView {
    /// The object's type.
    object: String,
    writer: Party,
    other: Party,
    /// How often these two functions overlapped.
    count: u64,
    /// The request for the object's changes.
    writes: Link,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Party {
    frame: String,
    function: String,
    lane: String,
    /// Its variable for the object.
    variable: String,
}

/// A stretch in which one thread or task alone began or ended calls.
#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Turn")]
struct TurnView {
    lane: String,
    /// The thread is not the test's, but ran in its process meanwhile.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    shared: bool,
    from: u64,
    to: u64,
    /// The number of calls that began.
    began: usize,
    /// The outermost calls that ended or began, and those that overlap.
    calls: Vec<CallView>,
    /// The calls under way at its end, innermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    open: Vec<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "TurnCall")]
struct CallView {
    id: String,
    function: String,
    event: Event,
    /// It is one of an overlapping pair.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    overlaps: bool,
    /// The call with short arguments, and its outcome if it ended in this turn.
    text: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Event {
    Begins,
    Ends,
    /// It began and ended within the turn.
    Runs,
}

struct Viewer<'a> {
    run: &'a Run<'a>,
    lanes: &'a Lanes,
    names: Vec<String>,
    marked: HashSet<usize>,
}

/// A name for each lane that tells it from the others.
fn lane_names(run: &Run, lanes: &Lanes) -> Result<Vec<String>> {
    let (threads, processes) = (run.recording.threads()?, run.recording.processes()?);
    let home = lanes.lanes.first().map(|lane| threads[lane.thread.0 as usize].process);
    let mut counts = foldhash::HashMap::<String, u32>::default();
    let names = lanes.lanes.iter().map(|lane| {
        let thread = &threads[lane.thread.0 as usize];
        let name = match lane.task {
            Some(function) => format!("task {}", short(&run.function(function).name)),
            None => format!("thread {}", clip(thread.name.trim_start_matches("thread "), 60)),
        };
        let pid = processes[thread.process.0 as usize].pid;
        let name = if Some(thread.process) == home { name } else { format!("process {pid}, {name}") };
        let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { name } else { format!("{name} #{count}") }
    });
    Ok(names.collect())
}

impl Viewer<'_> {
    fn party(&self, hold: &Hold) -> Result<Party> {
        let call = &self.lanes.calls[hold.call];
        Ok(Party {
            frame: self.run.frame_id(call.frame.id),
            function: self.run.function(call.frame.function).name.clone(),
            lane: self.names[call.lane].clone(),
            variable: self.run.variable(hold.variable)?.name.clone(),
        })
    }

    fn overlap(&self, overlap: &Overlap) -> Result<OverlapView> {
        let writer = self.party(&overlap.writer)?;
        Ok(OverlapView {
            object: bare_type(&self.run.recording.value_shape(overlap.writer.value)?.type_name).to_owned(),
            writes: Link::to(&WRITES).with("id", &writer.frame).with("expr", &writer.variable),
            writer,
            other: self.party(&overlap.other)?,
            count: overlap.count,
        })
    }

    fn call(&self, turn: &Turn, at: usize, room: Room) -> Result<CallView> {
        let frame = &self.lanes.calls[at].frame;
        let call = Summary::of(self.run, &lookup::frame_by_id(self.run, frame.id)?, room)?;
        let args: Vec<_> = call.inputs.args.iter().map(|it| it.value.to_string()).collect();
        let (name, args, outcome) = (short(&call.function), args.join(", "), call.outcome.after_call());
        let (event, text) = match (frame.id.step() >= turn.from, frame.end <= turn.to) {
            (true, true) => (Event::Runs, format!("{name}({}){outcome}", clip(&args, 60))),
            (true, false) => (Event::Begins, format!("{name}({})", clip(&args, 60))),
            (false, _) => (Event::Ends, format!("{name}{outcome}")),
        };
        Ok(CallView {
            event,
            text,
            overlaps: self.marked.contains(&at),
            id: call.id,
            function: call.function,
        })
    }

    /// The outermost of `calls`, and those that overlap.
    fn chosen(&self, calls: &[usize]) -> Vec<usize> {
        let depth = |&at: &usize| self.lanes.calls[at].frame.depth;
        let least = calls.iter().map(depth).min();
        let outermost = calls.iter().filter(|at| Some(depth(at)) == least).take(MOST_CALLS);
        outermost
            .chain(calls.iter().filter(|at| self.marked.contains(at)).take(MOST_CALLS))
            .copied()
            .collect()
    }

    fn turn(&self, turn: &Turn, room: Room) -> Result<TurnView> {
        let frame = |at: usize| &self.lanes.calls[at].frame;
        let mut chosen = [self.chosen(&turn.ended), self.chosen(&turn.began)].concat();
        let time = |at| if frame(at).id.step() < turn.from { frame(at).end } else { frame(at).id.step() };
        chosen.sort_by_key(|&at| (time(at), std::cmp::Reverse(at)));
        chosen.dedup();
        let callers = std::iter::successors(turn.open, |&at| self.lanes.position(frame(at).caller?));
        let open = callers.take_while(|&at| self.lanes.calls[at].lane == turn.lane).take(MOST_OPEN);
        let name = |at| {
            format!(
                "{} [{}]",
                short(&self.run.function(frame(at).function).name),
                self.run.frame_id(frame(at).id)
            )
        };
        let is_news = turn.open.is_some_and(|at| !chosen.contains(&at));
        Ok(TurnView {
            lane: self.names[turn.lane].clone(),
            shared: self.lanes.lanes[turn.lane].is_shared,
            from: turn.from.0,
            to: turn.to.0,
            began: turn.began.len(),
            calls: chosen.iter().map(|&at| self.call(turn, at, room)).collect::<Result<_>>()?,
            open: open.filter(|_| is_news).map(name).collect(),
        })
    }
}

fn chosen_test(run: &Run) -> Result<Option<TestId>> {
    let threads = run.recording.threads()?;
    let is_threaded = |test: TestId| threads.iter().filter(|it| it.test == Some(test)).count() > 1;
    let all = || run.numbered_tests().map(|(id, _)| id);
    let failed = || all().find(|&test| run.has_failed(Some(test)));
    Ok(run.test.or_else(failed).or_else(|| all().find(|&test| is_threaded(test))).or(all().next()))
}

fn answer(run: &Run) -> Result<String> {
    let (request, room) = (run.request, Room::usual(run.request));
    let test = chosen_test(run)?;
    let lanes = Lanes::of(run, test)?;
    let (turns, overlaps) = (lanes.turns(), lanes.overlaps(run)?);
    let marked = overlaps.iter().flat_map(|it| [it.writer.call, it.other.call]).collect();
    let viewer = Viewer { run, lanes: &lanes, names: lane_names(run, &lanes)?, marked };
    let overlaps = if request.offset() == 0 { overlaps } else { Vec::new() };
    let most = MOST_OVERLAPS.min(request.max_bytes() / 2_000);
    let shown: Vec<_> = overlaps.iter().take(most).map(|it| viewer.overlap(it)).collect::<Result<_>>()?;
    let views = gather_limited(request, DEFAULT_LIMIT, &turns, |turn| {
        Ok((viewer.turn(turn, room.at_most(VALUE_BYTES))?, 20))
    })?;
    let again = run.again().with_some("test", test.map(|test| run.test_id(test)));
    let dropped = Gap::of_dropped(run)?;
    fit(request, views.len(), room, |count, room| {
        let mut page = views[..count].to_vec();
        // A turn that does not fit by itself keeps fewer of its calls.
        if room.bytes < Room::usual(request).bytes {
            for turn in &mut page {
                turn.calls.truncate(room.bytes / 8);
                turn.open.truncate(room.bytes / 8);
            }
        }
        Timeline {
            run: run.id().to_owned(),
            test: test.map(|test| run.test_label(test)),
            lanes: lanes.lanes.len(),
            total: turns.len(),
            overlaps: shown.clone(),
            more_overlaps: (overlaps.len() - shown.len()) as u64,
            turns: page,
            rest: Rest::of_list(again.clone(), request.offset() + count, turns.len(), "turn"),
            gaps: Gaps::new(run, dropped.iter().cloned()),
        }
    })
}

impl OverlapView {
    /// A test's first overlap, if it has one.
    pub fn first(run: &Run, test: TestId) -> Result<Option<Self>> {
        let lanes = Lanes::of(run, Some(test))?;
        let viewer =
            Viewer { run, lanes: &lanes, names: lane_names(run, &lanes)?, marked: HashSet::default() };
        lanes.overlaps(run)?.first().map(|overlap| viewer.overlap(overlap)).transpose()
    }

    pub fn write(&self, text: &mut Text) {
        let Self { object, writer, other, count, .. } = self;
        let times = if *count > 1 { format!(" ({count} times)") } else { String::new() };
        text.line(format!("! one {object} changed in {writer}"));
        text.line(format!("  while {other} held it{times}"));
    }
}

impl std::fmt::Display for Party {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} [{}] on {}", short(&self.function), self.frame, self.lane)
    }
}

impl Answer for Timeline {
    fn write(&self, text: &mut Text) {
        let subject = self.test.as_ref().map_or("the run".to_owned(), |test| format!("test {test}"));
        let lanes =
            if self.lanes == 1 { "1 thread".to_owned() } else { format!("{} threads and tasks", self.lanes) };
        text.line(format!("{subject}: {lanes}, {}", counted(self.total, "turn")));
        self.overlaps.iter().for_each(|overlap| overlap.write(text));
        if self.more_overlaps > 0 {
            text.line(format!("! … {}", counted(self.more_overlaps, "more overlap")));
        }
        text.blank();
        for turn in &self.turns {
            let shared = if turn.shared { " (shared)" } else { "" };
            let calls = if turn.began > 1 { format!(", {} calls", turn.began) } else { String::new() };
            text.line(format!("@{} {}{shared}{calls}", turn.from, turn.lane));
            for call in &turn.calls {
                let verb = match call.event {
                    Event::Begins => "begins ",
                    Event::Ends => "ends ",
                    Event::Runs => "",
                };
                text.line(format!(
                    "  {} {verb}{} [{}]",
                    if call.overlaps { '!' } else { ' ' },
                    call.text,
                    call.id
                ));
            }
            if !turn.open.is_empty() {
                text.line(format!("    is in {}", turn.open.join(" < ")));
            }
        }
        self.rest.write(text);
        self.gaps.write(text);
        text.blank();
        match (self.overlaps.first(), self.turns.iter().flat_map(|turn| &turn.calls).next()) {
            (Some(first), _) => {
                text.offer(format!("the changes to that {}", first.object), &first.writes);
                text.offer("the call that overlapped", &Link::to(&FRAME).with("id", &first.other.frame));
            }
            (None, Some(call)) => text.offer("a call's history", &Link::to(&FRAME).with("id", &call.id)),
            (None, None) => {}
        }
    }
}
