//! A step as a reply shows it.

use backstory_store::StoredFrame;
use backstory_store::model::{Action, FrameId, Output, Step};
use schemars::JsonSchema;
use serde::Serialize;

use super::reader::{Raw, RawCall, RawChange, RawStep};
use crate::Result;
use crate::budget::{Gauge, Room};
use crate::diff::differences;
use crate::gaps::Gap;
use crate::head::Outcome;
use crate::link::Link;
use crate::questions::frame::FRAME;
use crate::run::Run;
use crate::text::clip;
use crate::value::Shown;

/// A fold's summary of changes is a glance, not a record.
const MOST_FOLD_CHANGES: usize = 6;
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
    /// The outputs and changes that an earlier page gave.
    #[serde(skip)]
    skipped: usize,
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
    pub from: u64,
    pub to: u64,
    pub open: Link,
    /// The first few of the values that the passes left different.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leaves: Vec<Changed>,
    #[serde(skip)]
    pub leaves_more: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Printed {
    pub stream: String,
    pub text: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Changed {
    pub path: String,
    pub value: Shown,
    /// It lies in a lock or an atomic, so another thread may have made it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub maybe_other_thread: bool,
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
            results.chain(visit.changes.iter().map(|change| &change.value))
        })
    }
}

impl Visit {
    /// The number of its calls, outputs and changes. A page may end after any of them.
    pub fn parts(&self) -> usize {
        self.calls.len() + self.output.len() + self.changes.len()
    }

    /// Its first `parts`, and where the others begin.
    pub fn beginning(&self, parts: usize) -> (Self, Cursor) {
        let others = parts.saturating_sub(self.calls.len());
        let cursor = match self.calls.get(parts) {
            Some(call) => Cursor::at(call.frame.step()),
            None => Cursor { from: Step(self.step), skip: Some(self.skipped + others) },
        };
        let mut visit = self.clone();
        visit.calls.truncate(parts);
        visit.changes.truncate(others.saturating_sub(visit.output.len()));
        visit.output.truncate(others);
        (visit, cursor)
    }

    fn fit(&mut self, room: Room) {
        if let Some(source) = &mut self.source {
            *source = clip(source, longest_source(room)).into_owned();
        }
        self.calls.iter_mut().filter_map(|call| call.outcome.as_mut()).for_each(|outcome| outcome.fit(room));
        self.changes.iter_mut().for_each(|change| change.value.fit(room));
        for printed in &mut self.output {
            if printed.text.len() > room.bytes * 2 {
                (printed.text, printed.cut) = (clip(&printed.text, room.bytes * 2).into_owned(), true);
            }
        }
    }
}

fn longest_source(room: Room) -> usize {
    (room.bytes * 2).max(LEAST_SOURCE_BYTES)
}

/// Loads what the steps of one frame show.
pub(super) struct Loader<'a> {
    run: &'a Run<'a>,
    stored: StoredFrame,
    room: Room,
    pinned: Option<FrameId>,
}

impl<'a> Loader<'a> {
    pub fn new(run: &'a Run<'a>, stored: &StoredFrame, pinned: Option<FrameId>) -> Self {
        Self { run, stored: *stored, room: Room::usual(run.request), pinned }
    }

    /// `None` for an entry at which nothing happened.
    pub fn load(&self, raw: &Raw, gauge: &mut Gauge) -> Result<Option<Item>> {
        match raw {
            Raw::Step(raw) => {
                let visit = self.visit(raw, gauge)?;
                let is_shown = raw.action.is_some() || visit.parts() > 0 || raw.spans_pinned;
                Ok(is_shown.then(|| Item::Step(Box::new(visit))))
            }
            Raw::Fold(fold, net) => {
                let mut leaves = self.changes(net)?;
                let leaves_more = leaves.len() > MOST_FOLD_CHANGES;
                leaves.truncate(MOST_FOLD_CHANGES);
                gauge.add(40);
                let open = self.opening(fold.from, fold.to);
                let folded = Folded {
                    passes: fold.passes,
                    from: fold.from.0,
                    to: fold.to.0,
                    open,
                    leaves,
                    leaves_more,
                };
                Ok(Some(Item::Folded { folded: Box::new(folded) }))
            }
        }
    }

    fn visit(&self, raw: &RawStep, gauge: &mut Gauge) -> Result<Visit> {
        let (run, frame, point) = (self.run, &self.stored.frame, raw.point);
        let event = match raw.action {
            None => Some(Event::Entry),
            Some(Action::Suspend) => Some(Event::Suspend),
            Some(Action::Resume) => Some(Event::Resume),
            Some(Action::Gap) => Some(Event::Gap),
            Some(Action::Visit(_) | Action::Call) => None,
        };
        let source = if event.is_none() { run.source_line(point.file, point.line)? } else { None };
        let blanks = source.unwrap_or("").chars().take_while(|letter| letter.is_whitespace());
        let is_gap = event == Some(Event::Gap);
        let mut visit = Visit {
            step: raw.step.0,
            event,
            file: (point.file != run.function(frame.function).file && !is_gap)
                .then(|| run.path(point.file).to_owned()),
            line: (!is_gap).then_some(point.line),
            source: source.map(|line| line.trim().replace('\t', " ")),
            indent: blanks.map(|blank| if blank == '\t' { 4 } else { 1 }).sum(),
            calling: raw.spans_pinned && !is_gap,
            continued: raw.continued,
            calls: Vec::new(),
            output: Vec::new(),
            changes: Vec::new(),
            skipped: raw.skip,
            unread: raw.overflow,
            gaps: Vec::from_iter(is_gap.then(|| Gap::at(run, raw.step, frame.thread)).transpose()?),
        };
        if raw.action.is_some() {
            gauge.add(visit.source.as_ref().map_or(0, String::len).min(longest_source(self.room)));
        }

        for call in &raw.calls {
            if gauge.is_full() && !visit.calls.is_empty() {
                visit.unread = Some(call.id);
                break;
            }
            let callee = self.callee(call)?;
            if callee.outcome.is_none() {
                visit.gaps.push(Gap::of_frame(run, call.id, frame.thread)?);
            }
            gauge.add(callee.id.len() + 4 + callee.outcome.as_ref().map_or(0, Outcome::bytes));
            visit.calls.push(callee);
        }
        if visit.unread.is_none() && !raw.unended {
            let (output, changes) = (self.output(raw)?, self.changes(&raw.changes)?);
            visit.changes = changes.into_iter().skip(raw.skip.saturating_sub(output.len())).collect();
            visit.output = output.into_iter().skip(raw.skip).collect();
            visit.changes.iter().for_each(|change| gauge.add(change.path.len() + change.value.bytes()));
            visit.output.iter().for_each(|printed| gauge.add(printed.text.len().min(self.room.bytes)));
        }
        Ok(visit)
    }

    pub fn callee(&self, call: &RawCall) -> Result<Callee> {
        let run = self.run;
        let frame = run.recording.frame(call.id)?.map(|stored| stored.frame);
        Ok(Callee {
            id: run.frame_id(call.id),
            function: frame.map(|frame| run.function(frame.function).name.clone()),
            outcome: frame.map(|frame| Outcome::of(run, &frame, self.room)).transpose()?,
            then_folded: call.folded.map(|(first, last, calls)| FoldedCalls {
                calls,
                from: first.0,
                to: last.0,
                open: self.opening(first.step(), last.step()),
            }),
            frame: call.id,
        })
    }

    pub fn pinned_callee(&self) -> Result<Option<Callee>> {
        self.pinned.map(|id| self.callee(&RawCall { id, folded: None })).transpose()
    }

    fn opening(&self, from: Step, to: Step) -> Link {
        let link = Link::to(&FRAME).with("id", self.run.frame_id(self.stored.frame.id));
        link.with("fold", false).with("from", from.0).with("to", to.0)
    }

    fn changes(&self, raws: &[RawChange]) -> Result<Vec<Changed>> {
        let recording = self.run.recording;
        let mut changes = Vec::new();
        for raw in raws {
            let variable = self.run.variable(raw.variable)?;
            let before = raw.before.map(|id| recording.value(id)).transpose()?;
            for difference in differences(before.as_ref(), &recording.value(raw.after)?) {
                let declared_type = variable.type_name.as_deref().filter(|_| difference.is_whole());
                changes.push(Changed {
                    path: difference.path(&variable.name),
                    maybe_other_thread: difference.shared && self.has_other_threads()?,
                    value: Shown::new(difference.datum, declared_type, self.room),
                });
            }
        }
        Ok(changes)
    }

    fn has_other_threads(&self) -> Result<bool> {
        let threads = self.run.recording.threads()?;
        let own = &threads[self.stored.frame.thread.0 as usize];
        Ok(threads.iter().filter(|other| (other.test, other.process) == (own.test, own.process)).count() > 1)
    }

    /// What the step printed, with the pieces of each stream joined.
    fn output(&self, raw: &RawStep) -> Result<Vec<Printed>> {
        let (all, frame) = (self.run.recording.outputs()?, &self.stored.frame);
        let is_own = |output: &Output| output.frame == Some(frame.id);
        let is_during = |output: &&Output| match raw.until {
            Some(until) => output.step < until,
            None => output.step <= frame.end || is_own(output) || output.thread != frame.thread,
        };
        let mut printed: Vec<Printed> = Vec::new();
        let later = &all[all.partition_point(|output| output.step < raw.step)..];
        for output in later.iter().take_while(is_during).filter(|output| is_own(output)) {
            match printed.iter_mut().find(|earlier| earlier.stream == output.stream) {
                Some(earlier) => earlier.text.push_str(&output.text),
                None => printed.push(Printed {
                    stream: output.stream.clone(),
                    text: output.text.clone(),
                    cut: false,
                }),
            }
        }
        Ok(printed)
    }
}
