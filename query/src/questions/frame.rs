//! `/frames/{id}` and `/frames/{id}/caller`

use std::ops::RangeInclusive;

use backstory_store::StoredFrame;
use backstory_store::model::{FrameId, Step};
use schemars::JsonSchema;
use serde::Serialize;

use super::tree::TREE;
use crate::budget::{Answer, Gauge, Room, fit_sparing};
use crate::gaps::{Gap, Gaps, NotKept};
use crate::history::{Around, FrameView, History, Selection, calling_step};
use crate::link::Link;
use crate::question::{Answerer, FILE, FOLD, FROM, ID, Param, Question, SKIP, VALUES};
use crate::run::Run;
use crate::text::Text;
use crate::{Error, ErrorKind, Result, lookup};

pub(crate) static FRAME: Question = Question {
    name: "frame",
    route: "/frames/{id}",
    summary: "One call's history: arguments, each line with its changes and calls, and the outcome",
    own: &[ID, FILE, FOLD, FROM, Param::number("to", 0, "End at this step"), SKIP, VALUES],
    schema: |schemas| schemas.subschema_for::<OrNotKept<OneFrame>>(),
    answer: Answerer::OfRun(frame),
};

pub(crate) static CALLER: Question = Question {
    name: "caller",
    route: "/frames/{id}/caller",
    summary: "The caller's history, with the calling step marked",
    own: &[
        ID,
        FILE,
        FOLD,
        FROM,
        SKIP,
        Param::text("seen", "Steps to leave out, as FIRST-LAST; set by `next`"),
        VALUES,
    ],
    schema: |schemas| schemas.subschema_for::<OrNotKept<OneFrame>>(),
    answer: Answerer::OfRun(caller),
};

/// Any question about one frame gives only a gap if the frame was not kept.
#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "it only describes replies")]
pub(super) enum OrNotKept<T> {
    Kept(T),
    NotKept(NotKept),
}

#[derive(Serialize, JsonSchema)]
struct OneFrame {
    #[serde(flatten)]
    frame: FrameView,
    #[serde(flatten)]
    gaps: Gaps,
}

impl OneFrame {
    fn new(run: &Run, frame: FrameView) -> Self {
        Self { gaps: Gaps::new(run, frame.gaps(run)), frame }
    }
}

impl Answer for OneFrame {
    fn write(&self, text: &mut Text) {
        self.frame.write(text);
        self.gaps.write(text);
        self.frame.write_offers(text);
    }
}

/// The request for another page of a frame, in the same form.
pub(super) fn again_for(run: &Run, question: &'static Question, frame: FrameId) -> Link {
    let link = run.request.passing(question, &["fold", "to", "seen", "values", "budget"]);
    link.with("id", run.frame_id(frame)).with("run", run.id())
}

fn frame(run: &Run) -> Result<String> {
    let stored = lookup::frame(run)?;
    page(run, &stored, None, again_for(run, &FRAME, stored.frame.id))
}

fn caller(run: &Run) -> Result<String> {
    let stored = lookup::frame(run)?;
    let callee = stored.frame;
    let Some(id) = callee.caller else { return Err(no_caller(run, &stored)) };
    let Some(caller) = run.recording.frame(id)? else {
        return Err(Error::dropped(Gap::of_frame(run, id, callee.thread)?));
    };
    let (again, pinned) = (again_for(run, &CALLER, callee.id), calling_step(run, &caller, &callee)?);
    if run.request.text("from").is_some() {
        return page(run, &caller, Some(pinned), again);
    }
    let around = Around::read(run, &caller, callee.id, pinned, again)?;
    fit_sparing(run.request, around.units(), Room::usual(run.request), |units, room| {
        OneFrame::new(run, around.view(units, room))
    })
}

fn no_caller(run: &Run, stored: &StoredFrame) -> Error {
    let (id, name) = (run.frame_id(stored.frame.id), &run.function(stored.frame.function).name);
    let detail = format!(
        "{name} [{id}] has no recorded caller: only unrecorded code, such as a test runner or the start of a thread, \
         is above it."
    );
    let of_test = stored.test.zip(run.test_frame(stored.test));
    match of_test.filter(|&(_, frame)| frame != stored.frame.id) {
        Some((test, frame)) => {
            let hint = format!("It belongs to test {}. See what that did:", run.test_label(test));
            Error::new(ErrorKind::NoCaller, detail, hint)
                .offering(Link::to(&FRAME).with("id", run.frame_id(frame)))
        }
        None => Error::new(ErrorKind::NoCaller, detail, "See what it called:")
            .offering(Link::to(&TREE).with("id", id)),
    }
}

fn page(run: &Run, stored: &StoredFrame, pinned: Option<Step>, again: Link) -> Result<String> {
    let request = run.request;
    let selection = Selection {
        from: Step(request.number("from").unwrap_or(0)),
        skip: request.number("skip").map(|skip| skip as usize),
        to: Step(request.number("to").unwrap_or(u64::MAX)),
        seen: request.text("seen").map(seen).transpose()?,
        fold: request.folds(),
        pinned,
    };
    let begun_earlier = selection.from > stored.frame.id.step();
    let history = History::read(run, stored, selection, again, &mut Gauge::new(request))?;
    fit_sparing(request, history.units(), Room::usual(request), |units, room| {
        let view = history.view(units, room);
        OneFrame::new(run, if begun_earlier { view.begun_earlier() } else { view })
    })
}

fn seen(typed: &str) -> Result<RangeInclusive<Step>> {
    let range = typed
        .split_once('-')
        .and_then(|(first, last)| Some(Step(first.parse().ok()?)..=Step(last.parse().ok()?)));
    range.ok_or_else(|| {
        Error::bad_request("`seen` must be two steps, as in 120-180.", "Request `next` as it is.")
    })
}
