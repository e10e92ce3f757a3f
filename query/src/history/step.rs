//! A step as a reply shows it.

use backstory_store::model::{FrameId, Step};
use schemars::JsonSchema;
use serde::Serialize;

use super::output::Printed;
use super::raised::Arrival;
use crate::budget::Room;
use crate::gaps::Gap;
use crate::head::Outcome;
use crate::link::Link;
use crate::text::{clip, is_zero};
use crate::value::Shown;

const LEAST_SOURCE_BYTES: usize = 24;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Item {
    Step(Box<Visit>),
    Folded { folded: Box<Folded> },
}

/// One visit of a source line, or with `event` something else that happened there.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Visit {
    pub step: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<Event>,
    /// Only if it is not the frame's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip)]
    pub indent: usize,
    /// It made the call whose caller was asked for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub calling: bool,
    /// Its beginning is in another reply.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub continued: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Callee>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub output: Vec<Printed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Changed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub yielded: Option<Shown>,
    #[serde(flatten)]
    pub exception: Option<Arrival>,
    /// The exceptions that arrived before `raised`, at the same step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub raised_before: Vec<Arrival>,
    /// The outputs and changes that an earlier page gave.
    #[serde(skip)]
    pub skipped: usize,
    /// The first of its calls that was not read.
    #[serde(skip)]
    pub unread: Option<FrameId>,
    #[serde(skip)]
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Event {
    /// Calls or output before the first line.
    Entry,
    /// A future or generator gave up control.
    Suspend,
    /// Its changes are what was found different.
    Resume,
    /// Steps were not kept from here to the next. Its changes are the values found afterwards.
    Gap,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Callee {
    pub id: String,
    /// Absent, like `outcome`, if the call's history was not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// The calls that this line made next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub then_folded: Option<FoldedCalls>,
    #[serde(skip)]
    pub frame: FrameId,
    /// Its arguments in brief, for the text form.
    #[serde(skip)]
    pub glimpse: String,
    /// It was suspended, and ended only after the line that called it.
    #[serde(skip)]
    pub ends_later: bool,
    /// The most that its result may take, however much room there is.
    #[serde(skip)]
    pub result_bytes: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct FoldedCalls {
    pub calls: u64,
    pub from: u64,
    pub to: u64,
    pub open: Link,
}

/// Passes of a loop, each of which took the same path as an earlier one.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Folded {
    pub passes: u64,
    /// The line at which each begins.
    pub line: u32,
    #[serde(skip)]
    pub indent: usize,
    pub from: u64,
    pub to: u64,
    pub open: Link,
    /// How many values the passes yielded.
    #[serde(skip_serializing_if = "is_zero")]
    pub yields: u64,
    /// How many exceptions arrived in them.
    #[serde(skip_serializing_if = "is_zero")]
    pub exceptions: u64,
    /// The first few of the values that the passes left different.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leaves: Vec<Changed>,
    #[serde(skip)]
    pub leaves_more: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Changed {
    pub path: String,
    pub value: Shown,
    /// It lies in a lock or an atomic, or another thread ran during the line.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub maybe_other_thread: bool,
    /// The one item that a long container gained or lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// Where a history goes on: the parameters `from` and `skip`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor {
    pub from: Step,
    pub skip: Option<usize>,
}

impl Cursor {
    pub fn at(from: Step) -> Self {
        Self { from, skip: None }
    }

    pub fn onto(self, link: Link) -> Link {
        link.with("from", self.from.0).with_some("skip", self.skip)
    }
}

impl Item {
    pub fn first(&self) -> Step {
        match self {
            Self::Step(visit) => Step(visit.step),
            Self::Folded { folded } => Step(folded.from),
        }
    }

    pub fn visit(&self) -> Option<&Visit> {
        match self {
            Self::Step(visit) => Some(visit),
            Self::Folded { .. } => None,
        }
    }

    pub fn fitted(&self, room: Room) -> Self {
        let mut item = self.clone();
        match &mut item {
            Self::Step(visit) => visit.fit(room),
            Self::Folded { folded } if room.bytes < LEAST_SOURCE_BYTES => folded.leaves.clear(),
            Self::Folded { folded } => folded.leaves.iter_mut().for_each(|change| change.value.fit(room)),
        }
        item
    }

    pub fn values(&self) -> impl Iterator<Item = &Shown> {
        self.visit().into_iter().flat_map(|visit| {
            let results = visit.calls.iter().filter_map(|call| call.outcome.as_ref()?.value.as_ref());
            let raised = visit.arrivals().map(|arrival| &arrival.raised);
            results
                .chain(visit.changes.iter().map(|change| &change.value))
                .chain(&visit.yielded)
                .chain(raised)
        })
    }
}

impl Visit {
    /// The number of its calls, outputs and changes, and one for what it yielded or raised. A page may
    /// end after any of them.
    pub fn parts(&self) -> usize {
        let ending = self.yielded.is_some() || self.exception.is_some();
        self.calls.len() + self.output.len() + self.changes.len() + usize::from(ending)
    }

    /// Adds what the same line did later.
    pub fn absorb(&mut self, later: Self) {
        self.calls.extend(later.calls);
        self.output.extend(later.output);
        self.changes.retain(|earlier| later.changes.iter().all(|it| it.path != earlier.path));
        self.changes.extend(later.changes);
        self.yielded = self.yielded.take().or(later.yielded);
        for arrival in later.raised_before.into_iter().chain(later.exception) {
            self.raised_before.extend(self.exception.replace(arrival));
        }
    }

    pub fn arrivals(&self) -> impl Iterator<Item = &Arrival> {
        self.raised_before.iter().chain(&self.exception)
    }

    /// Its first `parts`, which are not all, and where the others begin.
    pub fn beginning(&self, parts: usize) -> (Self, Cursor) {
        let others = parts.saturating_sub(self.calls.len());
        let cursor = match self.calls.get(parts) {
            Some(call) => Cursor::at(call.frame.step()),
            None => Cursor { from: Step(self.step), skip: Some(self.skipped + others) },
        };
        let mut visit = Self { yielded: None, exception: None, raised_before: Vec::new(), ..self.clone() };
        visit.calls.truncate(parts);
        visit.changes.truncate(others.saturating_sub(visit.output.len()));
        visit.output.truncate(others);
        (visit, cursor)
    }

    pub fn fit(&mut self, room: Room) {
        if let Some(source) = &mut self.source {
            *source = clip(source, longest_source(room)).into_owned();
        }
        for call in &mut self.calls {
            call.outcome.iter_mut().for_each(|outcome| outcome.fit(room.at_most(call.result_bytes)));
        }
        self.changes.iter_mut().for_each(|change| change.value.fit(room));
        self.output.iter_mut().for_each(|printed| printed.fit(room));
        self.yielded.iter_mut().for_each(|value| value.fit(room));
        self.raised_before.iter_mut().chain(&mut self.exception).for_each(|arrival| arrival.raised.fit(room));
    }
}

pub(super) fn longest_source(room: Room) -> usize {
    (room.bytes * 2).max(LEAST_SOURCE_BYTES)
}
