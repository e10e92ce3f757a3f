//! `/digest`

use std::cell::RefCell;
use std::ops::Range;

use backstory_store::model::{Frame, FrameId, TestId, TestStatus};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::frame::{FRAME, OrNotKept};
use super::tests::TESTS;
use crate::budget::{Answer, Room, fit};
use crate::digest::{self, Choice, Contents, Extent, Node};
use crate::gaps::{Gap, Gaps};
use crate::head::Summary;
use crate::link::Link;
use crate::names::short;
use crate::page::Rest;
use crate::question::{Answerer, DEFAULT_BUDGET, FILE, MAX_BUDGET, OFFSET, Param, Question};
use crate::run::Run;
use crate::scan;
use crate::text::{Text, clip, counted};
use crate::value::Named;
use crate::{Error, Result, lookup, tokens};

/// Deeper levels are told by a number, since blanks would eat the budget.
const DEEPEST_INDENT: u32 = 8;
/// The budget is better spent on more calls than on longer values.
const VALUE_BYTES: usize = 48;
const LONGEST_VALUE_BYTES: usize = 80;
/// About the least that a call takes.
const CALL_BYTES: usize = 30;

pub(crate) static DIGEST: Question = Question {
    name: "digest",
    route: "/digest",
    summary: "A test's whole call tree with arguments and outcomes, its repeats folded to fit the budget",
    own: &[
        Param::text("id", "Only what happened during this call. Default: the first failed test").positional(),
        Param::number("to", 0, "Go on from `id` to this call, by the number in its id; set by a fold"),
        FILE,
        OFFSET,
    ],
    schema: |schemas| schemas.subschema_for::<OrNotKept<Digest>>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Digest {
    run: String,
    test: Option<String>,
    /// The number of kept calls, listed or folded.
    total: usize,
    /// In the order in which they began, whatever their thread.
    calls: Vec<Entry>,
    /// The same with a larger budget, if calls that are unlike all listed ones had to be folded.
    #[serde(skip_serializing_if = "Option::is_none")]
    fuller: Option<Link>,
    /// Those calls, without folds.
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    has_aliases: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DigestEntry")]
struct Entry {
    #[serde(flatten)]
    summary: Summary,
    caller: Option<String>,
    /// Given where it is not that of the call before.
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<String>,
    /// The calls that began between this one and the next that is listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    then_folded: Option<Fold>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DigestFold")]
struct Fold {
    calls: usize,
    /// The outermost of them: `(net, tax) ×97`.
    pattern: String,
    /// How many of them ended by an exception or a panic.
    #[serde(skip_serializing_if = "crate::text::is_zero")]
    raised: u64,
    open: Link,
    #[serde(skip)]
    depth: u32,
}

/// The request's test, else the first that failed, else the only one. A run may have none.
fn subject(run: &Run) -> Result<Option<TestId>> {
    let with = |wanted| run.numbered_tests().filter(move |(_, test)| test.status == wanted);
    let failed = with(TestStatus::Failed).chain(with(TestStatus::Unfinished)).next();
    let passed: Vec<_> = with(TestStatus::Passed).take(2).map(|(id, _)| id).collect();
    match (run.test.or(failed.map(|(id, _)| id)), &passed[..]) {
        (None, [_, _]) => Err(Error::bad_request("No test failed, so name one with `test`.", "List them:")
            .offering(run.ask(&TESTS))),
        (test, passed) => Ok(test.or(passed.first().copied())),
    }
}

fn answer(asked: &Run) -> Result<String> {
    let request = asked.request;
    let (test, span) = match (request.text("id"), request.number("to")) {
        (Some(_), to) => {
            let first = lookup::frame(asked)?;
            let last = FrameId(to.unwrap_or(first.frame.end.0));
            if last < first.frame.id {
                return Err(Error::bad_request("`to` lies before `id`.", "Request a fold as it is offered."));
            }
            (first.test, Some(first.frame.id..=last))
        }
        (None, Some(_)) => {
            return Err(Error::bad_request("`to` needs `id`.", "Give the first call as `id`."));
        }
        (None, None) => {
            let test = subject(asked)?;
            (test, scan::span_of(asked, test)?)
        }
    };
    let run = &Run::of_test(request, asked.recording, test)?;

    let nodes = span.map_or(Ok(Vec::new()), |span| digest::load(run, test, span))?;
    let offset = request.offset().min(nodes.len());
    let extent = match (request.text("to"), request.number("budget")) {
        _ if offset > 0 => Extent::Telling,
        (Some(_), _) => Extent::All,
        (_, Some(budget)) if budget > DEFAULT_BUDGET => Extent::Sites,
        _ => Extent::Usual,
    };
    let Choice { order, telling } =
        digest::choose(run, &nodes, offset, request.max_bytes() / CALL_BYTES, extent)?;
    let usual = Room { bytes: VALUE_BYTES, tree: false };
    let mut calls = Vec::new();
    for &at in order.iter().skip(offset) {
        run.deadline.check()?;
        let stored = lookup::frame_by_id(run, nodes[at].id)?;
        calls.push(Chosen { at, frame: stored.frame, summary: Summary::of(run, &stored, usual)? });
    }
    let threads = run.recording.threads()?;
    let gaps = Gaps::new(run, Gap::of_dropped(run)?);
    let folds = Folds { run, nodes: &nodes, known: RefCell::default() };

    fit(request, calls.len(), usual, |count, room| {
        let mut shown: Vec<_> = calls[..count].iter().collect();
        shown.sort_unstable_by_key(|call| call.at);
        let mut has_aliases = false;
        let entry = |(rank, call): (usize, &&Chosen)| {
            let room = room.at_most(LONGEST_VALUE_BYTES);
            let mut summary = call.summary.fitted(room);
            let inputs = summary.inputs.args.iter_mut().chain(&mut summary.inputs.captured);
            for value in inputs.map(|named| &mut named.value).chain(&mut summary.outcome.value) {
                has_aliases |= value.abridge(tokens::aliased, room);
            }
            let thread = call.frame.thread;
            let switches = shown[rank.saturating_sub(1)].frame.thread != thread;
            Entry {
                summary,
                caller: call.frame.caller.map(|id| run.frame_id(id)),
                thread: switches.then(|| clip(&threads[thread.0 as usize].name, 60).into_owned()),
                // The folds of the first page hold all the calls of the others.
                then_folded: (offset == 0)
                    .then(|| folds.of(call.at + 1..shown.get(rank + 1).map_or(nodes.len(), |next| next.at)))
                    .flatten(),
            }
        };
        let budget = (request.max_bytes() as u64).min(MAX_BUDGET);
        let is_cut = offset + count < telling;
        Digest {
            run: run.id().to_owned(),
            test: test.map(|test| clip(&run.test_label(test), 200).into_owned()),
            total: nodes.len(),
            calls: shown.iter().enumerate().map(entry).collect(),
            fuller: (is_cut && offset == 0).then(|| run.again().with("budget", budget)),
            rest: match is_cut {
                true => Rest::new(
                    "folded calls that are unlike these",
                    run.again().with("offset", offset + count),
                ),
                false => Rest::default(),
            },
            gaps: gaps.clone(),
            has_aliases,
        }
    })
}

struct Chosen {
    at: usize,
    frame: Frame,
    summary: Summary,
}

/// Fitting tries many digests, which share most of their folds.
struct Folds<'a> {
    run: &'a Run<'a>,
    nodes: &'a [Node],
    known: RefCell<HashMap<Range<usize>, Contents>>,
}

impl Folds<'_> {
    fn of(&self, span: Range<usize>) -> Option<Fold> {
        let folded = &self.nodes[span.clone()];
        let open = Link::to(&DIGEST).with("id", self.run.frame_id(folded.first()?.id));
        let mut known = self.known.borrow_mut();
        let contents = known.entry(span.clone()).or_insert_with(|| Contents::of(self.run, self.nodes, span));
        Some(Fold {
            calls: folded.len(),
            pattern: contents.pattern.clone(),
            raised: contents.raised,
            open: open.with("to", folded.last()?.id.0),
            depth: contents.least_depth,
        })
    }
}

impl Entry {
    /// A long argument that its caller has too, by the same name, is just named.
    fn sentence(&self, caller: Option<&Self>) -> String {
        let handed = caller.map_or(&[][..], |caller| &caller.summary.inputs.args);
        let is_handed = |own: &Named| {
            own.value.bytes() > 16
                && handed.iter().any(|it| it.name == own.name && it.value.is_same(&own.value))
        };
        format!("{}{}", short(&self.summary.function), self.summary.terse(is_handed))
    }
}

impl Answer for Digest {
    fn write(&self, text: &mut Text) {
        let place = self.test.as_ref().map_or(format!("run {}", self.run), |test| format!("test {test}"));
        let shown = match self.calls.len() {
            all if all == self.total => String::new(),
            some => format!(", {some} shown"),
        };
        text.line(format!("{place}: {}{shown}", counted(self.total, "call")));

        let top = self.calls.iter().map(|call| call.summary.depth).min().unwrap_or(0);
        let indent = |depth: u32| match depth.saturating_sub(top) {
            level @ ..=DEEPEST_INDENT => "  ".repeat(level as usize),
            level => format!("{}({level}) ", "  ".repeat(DEEPEST_INDENT as usize)),
        };
        // The calls under which a reader takes the next line to be.
        let mut above: Vec<&Entry> = Vec::new();
        for call in &self.calls {
            let Summary { depth, caller_line, .. } = call.summary;
            call.thread.iter().for_each(|thread| text.line(format!("-- thread {thread}")));
            above.truncate(above.partition_point(|it| it.summary.depth < depth));
            let caller = above.last().copied().filter(|it| Some(&it.summary.id) == call.caller.as_ref());
            let from = match &call.caller {
                Some(id) if caller.is_none() && depth > top => format!(" from [{id}]"),
                _ => String::new(),
            };
            let line = caller_line.map(|line| format!("{line}: ")).unwrap_or_default();
            text.line(format!("{}{line}{}{from}", indent(depth), call.sentence(caller)));
            above.push(call);
            if let Some(Fold { calls, pattern, raised, open, depth }) = &call.then_folded {
                let raised = if *raised > 0 { format!(", {raised} raised") } else { String::new() };
                text.offer(
                    format!("{}… {}{raised}; {pattern}", indent(*depth), counted(*calls, "call")),
                    open,
                );
            }
        }
        self.gaps.write(text);
        text.blank();
        if self.has_aliases {
            text.line("‹…› stands for a long id, which a call's history shows.");
        }
        self.rest.write(text);
        if let Some(link) = &self.fuller {
            text.offer("or more of them in one tree", link);
        }
        if let Some(call) = self.calls.last() {
            text.offer("a call's history", &Link::to(&FRAME).with("id", &call.summary.id));
        }
    }
}
