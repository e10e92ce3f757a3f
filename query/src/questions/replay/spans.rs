//! `/spans`

use std::collections::BTreeSet;

use backstory_store::model::{OutcomeKind, Step, ThreadId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::budget::{Answer, Room, fit};
use crate::gaps::{Gap, Gaps};
use crate::names::short;
use crate::page::Rest;
use crate::question::{Answerer, Kind, OFFSET, Param, Question};
use crate::replay::{Chart, Threads, chart, duration};
use crate::run::Run;
use crate::text::{Text, clip, counted};
use crate::{Error, Result};

const DEFAULT_WIDTH: u64 = 20;

pub(crate) static SPANS: Question = Question {
    name: "spans",
    route: "/spans",
    summary: "The calls between two steps as a chart for each thread, with the short ones merged",
    own: &[
        Param::number("from", 0, "The first step. Default: that of the test or run"),
        Param::number("to", 0, "The last step"),
        Param::new(
            "width",
            Kind::Number { min: 0, max: 10_000 },
            "Calls shorter than this part of the time are merged; 0 gives only the threads. Default: 20",
        ),
        OFFSET,
    ],
    schema: |schemas| schemas.subschema_for::<Spans>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Spans {
    /// The first and the last step of the test or run; 0 if none was kept.
    first: u64,
    last: u64,
    from: u64,
    to: u64,
    threads: Vec<Lane>,
    /// The calls that lie deeper than the last row.
    #[serde(skip_serializing_if = "crate::text::is_zero")]
    too_deep: u64,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ChartedThread")]
struct Lane {
    id: u32,
    name: String,
    /// Its pid.
    process: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<String>,
    spans: Vec<Span>,
}

/// One call, from its beginning to its end with any suspensions, or several short ones.
#[derive(Serialize, JsonSchema)]
struct Span {
    row: usize,
    from: u64,
    to: u64,
    calls: u64,
    /// Of the first call.
    frame: String,
    function: String,
    /// `return` if all did, else `raise` or `unfinished`.
    #[schemars(with = "String")]
    outcome: OutcomeKind,
}

/// A thread, or one of its boxes with its row.
type Unit<'a> = (ThreadId, Option<(usize, &'a crate::replay::Span)>);

/// The threads, and then row after row of them all, so that a cut takes the deepest calls.
fn units<'a>(run: &Run, chart: &'a Chart, is_drawn: bool) -> Result<Vec<Unit<'a>>> {
    let is_own = Threads::of_request(run).filter(run)?;
    let all = (0..run.recording.threads()?.len() as u32).map(ThreadId);
    let threads =
        all.filter(|&thread| if is_drawn { chart.threads.contains_key(&thread) } else { is_own(thread) });
    let mut units: Vec<Unit> = threads.map(|thread| (thread, None)).collect();
    for (&thread, rows) in &chart.threads {
        for (row, spans) in rows.iter().enumerate() {
            units.extend(spans.iter().map(|span| (thread, Some((row, span)))));
        }
    }
    units.sort_by_key(|(_, span)| span.map(|(row, _)| row));
    Ok(units)
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let (first, last) = duration(run, run.test)?.map_or((0, 0), |whole| (whole.start().0, whole.end().0));
    let from = request.number("from").unwrap_or(first);
    let to = request.number("to").unwrap_or(last.max(from));
    if from > to {
        return Err(Error::bad_request(
            format!("`from` is {from}, which is after `to`."),
            format!("The steps are {first} to {last}."),
        ));
    }
    let grain = (to - from).checked_div(request.number("width").unwrap_or(DEFAULT_WIDTH));
    let chart = grain.map(|grain| chart(run, Step(from)..=Step(to), grain)).transpose()?.unwrap_or_default();
    let all = units(run, &chart, grain.is_some())?;
    let skipped = request.offset().min(all.len());
    let (threads, processes) = (run.recording.threads()?, run.recording.processes()?);
    let gaps = Gaps::new(run, Gap::of_dropped(run)?);

    fit(request, all.len() - skipped, Room::usual(request).times(8), |count, room| {
        let shown = &all[skipped..skipped + count];
        let name = |name: &str| clip(name, room.bytes.max(24)).into_owned();
        let lane = |id: ThreadId| {
            let thread = &threads[id.0 as usize];
            Lane {
                id: id.0,
                name: name(&thread.name),
                process: processes[thread.process.0 as usize].pid,
                test: thread.test.map(|test| name(run.test_name(test))),
                spans: Vec::new(),
            }
        };
        let mut lanes =
            Vec::from_iter(BTreeSet::from_iter(shown.iter().map(|unit| unit.0)).into_iter().map(lane));
        for (thread, (row, span)) in shown.iter().filter_map(|&(thread, span)| Some((thread, span?))) {
            let position = lanes.partition_point(|lane| lane.id < thread.0);
            lanes[position].spans.push(Span {
                row,
                from: span.first.id.0,
                to: span.to.0,
                calls: span.calls,
                frame: run.frame_id(span.first.id),
                function: name(&run.function(span.first.function).name),
                outcome: span.outcome,
            });
        }
        let rest = Rest::of_list(run.again(), skipped + count, all.len(), "span");
        Spans { first, last, from, to, threads: lanes, too_deep: chart.left_out, rest, gaps: gaps.clone() }
    })
}

impl Answer for Spans {
    fn write(&self, text: &mut Text) {
        text.line(format!("steps {} to {}, of {} to {}", self.from, self.to, self.first, self.last));
        for Lane { id, name, process, spans, .. } in &self.threads {
            text.line(format!("thread {id} {name:?} of process {process}"));
            let mut spans = Vec::from_iter(spans);
            spans.sort_by_key(|span| span.from);
            for Span { row, from, to, calls, frame, function, outcome } in spans {
                let others = (*calls > 1).then(|| format!(" and {}", counted(calls - 1, "more call")));
                let ending = match outcome {
                    OutcomeKind::Return => "",
                    OutcomeKind::Raise => ", raised",
                    OutcomeKind::Unfinished => ", unfinished",
                };
                let (indent, others) = (2 * (row + 1).min(20), others.unwrap_or_default());
                text.line(format!(
                    "{:indent$}{} [{frame}]{others}  @{from} to @{to}{ending}",
                    "",
                    short(function)
                ));
            }
        }
        if self.too_deep > 0 {
            text.line(format!("… {}", counted(self.too_deep, "deeper call")));
        }
        self.rest.write(text);
        self.gaps.write(text);
    }
}
