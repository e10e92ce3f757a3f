//! `/calls`

use backstory_store::model::FrameId;
use schemars::JsonSchema;
use serde::Serialize;

use crate::budget::{Answer, Gauge, Room, fit_sparing};
use crate::gaps::{Gap, Gaps};
use crate::head::Summary;
use crate::link::Link;
use crate::page::Rest;
use crate::question::{Answerer, FILE, OFFSET, Param, Question};
use crate::questions::frame::OrNotKept;
use crate::replay::{callees, has_callees, outermost};
use crate::run::Run;
use crate::text::{Text, clip, counted};
use crate::{Error, Result, ids, lookup};

/// A call has one row, however large the budget.
const MOST_VALUE_BYTES: usize = 80;

pub(crate) static CALLS: Question = Question {
    name: "calls",
    route: "/calls",
    summary: "One level of the call tree, unfolded, from any position",
    own: &[
        Param::text("id", "The frame whose callees to list. Default: the frames that have no caller")
            .positional(),
        FILE,
        OFFSET,
        Param::number("limit", 1, "The most calls to give. Default: 20"),
        Param::text("around", "One of the calls, by its id: begin at the multiple of `limit` before it"),
    ],
    schema: |schemas| schemas.subschema_for::<OrNotKept<Calls>>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Calls {
    /// Of those that were kept.
    total: usize,
    offset: usize,
    calls: Vec<Call>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ListedCall")]
struct Call {
    #[serde(flatten)]
    summary: Summary,
    /// The times at which it began and ended.
    from: u64,
    to: u64,
    thread: u32,
    has_calls: bool,
}

fn offset(run: &Run, all: &[FrameId]) -> Result<usize> {
    let Some(typed) = run.request.text("around") else { return Ok(run.request.offset().min(all.len())) };
    match ids::split_frame(typed).and_then(|(_, id)| all.binary_search(&id).ok()) {
        Some(position) => Ok(position - position % run.request.limit()),
        None => Err(Error::bad_request(
            format!("`{}` is not among these calls.", clip(typed, 60)),
            "Give `around` a frame's id, and `id` that of its caller.",
        )),
    }
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let caller = request.text("id").map(|_| lookup::frame(run)).transpose()?;
    let (level, gaps, again) = match &caller {
        Some(caller) => {
            let (frame, dropped) = (&caller.frame, run.recording.dropped()?.iter());
            let within = dropped
                .filter(|it| it.thread == frame.thread && (frame.id.step()..=frame.end).contains(&it.from));
            let gaps = within.map(|it| Gap::at(run, it.from, it.thread)).collect::<Result<_>>()?;
            (callees(run, caller)?, gaps, run.again().without("file").with("id", run.frame_id(frame.id)))
        }
        None => (outermost(run)?, Gap::of_dropped(run)?, run.again()),
    };
    let (all, again, gaps) = (&level.0, again.without("around"), Gaps::new(run, gaps));
    let (offset, room) = (offset(run, all)?, Room::in_list(request).at_most(MOST_VALUE_BYTES));
    let (mut calls, mut gauge) = (Vec::new(), Gauge::new(request));
    for &id in all[offset..].iter().take(request.limit()) {
        let stored = lookup::frame_by_id(run, id)?;
        let summary = Summary::of(run, &stored, room)?;
        gauge.add(summary.bytes());
        calls.push((stored.frame, summary, has_callees(run, &stored)?));
        if gauge.is_full() {
            break;
        }
    }

    fit_sparing(request, calls.len(), room, |count, room| Calls {
        total: all.len(),
        offset,
        calls: Vec::from_iter(calls[..count].iter().map(|(frame, summary, has_calls)| Call {
            summary: summary.fitted(room.at_most(MOST_VALUE_BYTES)),
            from: frame.id.0,
            to: frame.end.0,
            thread: frame.thread.0,
            has_calls: *has_calls,
        })),
        rest: Rest::of_list(again.clone(), offset + count, all.len(), "call"),
        gaps: gaps.clone(),
    })
}

impl Answer for Calls {
    fn write(&self, text: &mut Text) {
        text.line(counted(self.total, "call"));
        for (number, call) in (self.offset + 1..).zip(&self.calls) {
            text.line(format!("{number:>4}  {}", call.summary.sentence()));
        }
        self.rest.write(text);
        self.gaps.write(text);
        if let Some(call) = self.calls.iter().find(|call| call.has_calls) {
            text.blank();
            text.offer("the next level", &Link::to(&CALLS).with("id", &call.summary.id));
        }
    }
}
