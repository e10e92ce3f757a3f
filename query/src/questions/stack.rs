//! `/frames/{id}/stack`

use schemars::JsonSchema;
use serde::Serialize;

use super::frame::{CALLER, OrNotKept, again_for};
use crate::budget::{Answer, Gauge, Room, fit_sparing};
use crate::gaps::{Gap, Gaps};
use crate::head::Summary;
use crate::link::Link;
use crate::page::Rest;
use crate::question::{Answerer, FILE, ID, Question, VALUES};
use crate::run::Run;
use crate::text::{Text, counted};
use crate::{Result, lookup};

pub(crate) static STACK: Question = Question {
    name: "stack",
    route: "/frames/{id}/stack",
    summary: "A call and its callers, innermost first, with arguments and outcomes",
    own: &[ID, FILE, VALUES],
    schema: |schemas| schemas.subschema_for::<OrNotKept<Stack>>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Stack {
    /// The frame that was asked for, then its caller, and so on.
    frames: Vec<Summary>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
}

fn answer(run: &Run) -> Result<String> {
    let (request, room) = (run.request, Room::usual(run.request));
    let mut gauge = Gauge::new(request);
    let (mut frames, mut gap) = (Vec::new(), None);
    let mut current = Some(lookup::frame(run)?);
    while let Some(stored) = current.take_if(|_| !gauge.is_full()) {
        let summary = Summary::of(run, &stored, room)?;
        gauge.add(summary.bytes());
        frames.push((stored.frame, summary));
        if let Some(caller) = stored.frame.caller {
            current = run.recording.frame(caller)?;
            gap = current.is_none().then(|| Gap::of_frame(run, caller, stored.frame.thread)).transpose()?;
        }
    }

    fit_sparing(request, frames.len(), room, |count, room| {
        let next = frames.get(count).map(|(frame, _)| *frame).or(current.map(|stored| stored.frame));
        Stack {
            frames: frames[..count].iter().map(|(_, summary)| summary.fitted(room)).collect(),
            rest: next.map_or_else(Rest::default, |next| {
                Rest::new(counted(u64::from(next.depth) + 1, "more caller"), again_for(run, &STACK, next.id))
            }),
            gaps: Gaps::new(run, gap.clone().filter(|_| next.is_none())),
        }
    })
}

impl Answer for Stack {
    fn write(&self, text: &mut Text) {
        // Each caller is placed at the line that made the call, as in a backtrace.
        let mut calling_line = None;
        for (index, frame) in self.frames.iter().enumerate() {
            let lead = if index == 0 { "" } else { "from " };
            text.line(format!(
                "{lead}{}:{}  {}",
                frame.file,
                calling_line.unwrap_or(frame.line),
                frame.sentence()
            ));
            calling_line = frame.caller_line;
        }
        self.rest.write(text);
        self.gaps.write(text);
        if let [first, _, ..] = self.frames.as_slice() {
            text.blank();
            text.offer("a caller's history, at the call", &Link::to(&CALLER).with("id", &first.id));
        }
    }
}
