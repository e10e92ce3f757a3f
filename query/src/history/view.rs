//! A frame as a reply shows it.

use backstory_store::StoredFrame;
use backstory_store::model::{FunctionId, Step};
use schemars::JsonSchema;
use serde::Serialize;

use super::step::Item;
use crate::Result;
use crate::budget::Room;
use crate::gaps::Gap;
use crate::head::{Inputs, Outcome};
use crate::page::Rest;
use crate::run::Run;
use crate::value::Shown;

/// Arguments and results explain every step, so they get more room than one change does.
const HEAD_SHARE: usize = 3;

/// One call's history.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Frame")]
pub(crate) struct FrameView {
    pub id: String,
    pub function: String,
    /// Its rank among the function's calls within the test, from 1.
    pub call: u64,
    pub file: String,
    pub line: u32,
    pub test: Option<String>,
    #[serde(skip)]
    pub(super) test_label: Option<String>,
    pub thread: String,
    /// The nearest recorded frame.
    pub caller: Option<Caller>,
    #[serde(flatten)]
    pub inputs: Inputs,
    pub(super) steps: Vec<Item>,
    pub outcome: Outcome,
    #[serde(flatten)]
    pub(super) rest: Option<Rest>,
    #[serde(skip)]
    pub(super) begun_earlier: bool,
    #[serde(skip)]
    pub function_id: FunctionId,
    #[serde(skip)]
    pub(super) entry: Step,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Caller {
    pub id: String,
    /// Null if its history was not kept.
    pub function: Option<String>,
    /// The line that made the call.
    pub line: Option<u32>,
}

/// A frame without its steps.
pub(crate) struct Head(FrameView);

impl Head {
    pub fn of(run: &Run, stored: &StoredFrame) -> Result<Self> {
        let (frame, function) = (&stored.frame, run.function(stored.frame.function));
        let room = Room::usual(run.request).times(HEAD_SHARE);
        let caller = match frame.caller {
            Some(id) => Some(Caller {
                id: run.frame_id(id),
                function: run.recording.frame(id)?.map(|it| run.function(it.frame.function).name.clone()),
                line: Some(frame.caller_line).filter(|&line| line > 0),
            }),
            None => None,
        };
        Ok(Self(FrameView {
            id: run.frame_id(frame.id),
            function: function.name.clone(),
            call: stored.call,
            file: run.path(function.file).to_owned(),
            line: function.line,
            test: stored.test.map(|test| run.test_name(test).to_owned()),
            test_label: stored.test.map(|test| run.test_label(test)),
            thread: run.thread(frame.thread)?.name.clone(),
            caller,
            inputs: Inputs::of(run, stored, room)?,
            steps: Vec::new(),
            outcome: Outcome::of(run, frame, room)?,
            rest: None,
            begun_earlier: false,
            function_id: frame.function,
            entry: frame.id.step(),
        }))
    }

    pub fn bytes(&self) -> usize {
        let Self(view) = self;
        view.id.len() + view.function.len() + view.file.len() + view.inputs.bytes() + view.outcome.bytes()
    }

    pub(super) fn view(&self, steps: Vec<Item>, rest: Option<Rest>, room: Room) -> FrameView {
        let mut view = FrameView { steps, rest, ..self.0.clone() };
        view.inputs.fit(room.times(HEAD_SHARE));
        view.outcome.fit(room.times(HEAD_SHARE));
        view
    }
}

impl FrameView {
    pub fn begun_earlier(self) -> Self {
        Self { begun_earlier: true, ..self }
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Shown> {
        self.inputs.values().chain(&self.outcome.value).chain(self.steps.iter().flat_map(Item::values))
    }

    /// What the recording lacks of the steps that are shown.
    pub fn gaps(&self, run: &Run) -> Vec<Gap> {
        let of_steps = self.steps.iter().filter_map(Item::visit).flat_map(|visit| visit.gaps.iter().cloned());
        of_steps
            .chain(self.values().any(Shown::is_limited).then(|| Gap::of_values(run, self.function_id)))
            .collect()
    }
}
