//! Loads the values, calls and output of the steps that a page shows.

use std::cell::OnceCell;

use backstory_store::StoredFrame;
use backstory_store::model::{Action, Change, OutcomeKind, Output, Point, PointKind, Role, Step, VariableId};

use super::output::Printed;
use super::raised::{Arrival, escaping};
use super::reader::{Raw, RawCall, RawChange, RawStep};
use super::step::{Callee, Changed, Event, Folded, FoldedCalls, Item, Visit, longest_source};
use super::walk::entry_changes;
use crate::budget::{Gauge, Room};
use crate::diff::differences;
use crate::gaps::Gap;
use crate::head::Outcome;
use crate::link::Link;
use crate::names::is_receiver;
use crate::once::once;
use crate::question::{DEFAULT_BUDGET, MAX_BUDGET};
use crate::questions::frame::FRAME;
use crate::run::Run;
use crate::source::has_loop;
use crate::value::Shown;
use crate::{Format, Result};

/// A fold's summary of changes is a glance, not a record.
const MOST_FOLD_CHANGES: usize = 6;
/// A callee's arguments are shown beside the line only as far as they are short.
const GLIMPSED_ARGUMENTS: usize = 5;
const GLIMPSED_BYTES: usize = 24;

pub(super) struct Loader<'a> {
    run: &'a Run<'a>,
    stored: StoredFrame,
    room: Room,
    escaping: OnceCell<Option<Change>>,
}

impl<'a> Loader<'a> {
    pub fn new(run: &'a Run<'a>, stored: &StoredFrame) -> Self {
        Self { run, stored: *stored, room: Room::usual(run.request), escaping: OnceCell::new() }
    }

    /// `None` for an entry at which nothing happened.
    pub fn load(&self, raw: &Raw, gauge: &mut Gauge) -> Result<Option<Item>> {
        match raw {
            Raw::Step(raw) => {
                let visit = self.visit(raw, gauge)?;
                let is_shown = raw.action.is_some() || visit.parts() > 0 || raw.spans_pinned;
                Ok(is_shown.then(|| Item::Step(Box::new(visit))))
            }
            Raw::Fold(fold, hidden) => {
                let mut leaves = self.changes(&hidden.net, false)?;
                let leaves_more = leaves.len() > MOST_FOLD_CHANGES;
                leaves.truncate(MOST_FOLD_CHANGES);
                gauge.add(40);
                let head = self.run.point(fold.head)?;
                let open = self.opening(fold.from, fold.to);
                let folded = Folded {
                    passes: fold.passes,
                    line: head.line,
                    indent: indent(self.run.source_line(head.file, head.line)?),
                    from: fold.from.0,
                    to: fold.to.0,
                    open,
                    yields: hidden.yields,
                    exceptions: hidden.exceptions,
                    leaves,
                    leaves_more,
                };
                Ok(Some(Item::Folded { folded: Box::new(folded) }))
            }
        }
    }

    pub fn visit(&self, raw: &RawStep, gauge: &mut Gauge) -> Result<Visit> {
        let (run, frame, point) = (self.run, &self.stored.frame, raw.point);
        let event = match raw.action {
            None => Some(Event::Entry),
            Some(Action::Suspend) => Some(Event::Suspend),
            Some(Action::Resume) => Some(Event::Resume),
            Some(Action::Gap) => Some(Event::Gap),
            Some(Action::Visit(_) | Action::Call) => None,
        };
        let source = if event.is_none() { run.source_line(point.file, point.line)? } else { None };
        let is_gap = event == Some(Event::Gap);
        let mut visit = Visit {
            step: raw.step.0,
            event,
            file: (point.file != run.function(frame.function).file && !is_gap)
                .then(|| run.path(point.file).to_owned()),
            line: (!is_gap).then_some(point.line),
            source: source.map(|line| line.trim().replace('\t', " ")),
            indent: indent(source),
            calling: raw.spans_pinned && !is_gap,
            continued: raw.continued,
            calls: Vec::new(),
            output: Vec::new(),
            changes: Vec::new(),
            yielded: None,
            exception: None,
            raised_before: Vec::new(),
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
            let callee = self.callee(call, raw.until.filter(|_| !raw.suspends))?;
            if callee.outcome.is_none() {
                visit.gaps.push(Gap::of_frame(run, call.id, frame.thread)?);
            }
            gauge.add(callee.id.len() + 4 + callee.outcome.as_ref().map_or(0, Outcome::bytes));
            visit.calls.push(callee);
        }
        if visit.unread.is_none() && !raw.unended {
            let each_value = !run.request.folds() || is_loop(point, source);
            let (output, changes) = (self.output(raw)?, self.changes(&raw.changes, each_value)?);
            visit.changes = changes.into_iter().skip(raw.skip.saturating_sub(output.len())).collect();
            visit.output = output.into_iter().skip(raw.skip).collect();
            visit.changes.iter().for_each(|change| gauge.add(change.path.len() + change.value.bytes()));
            visit.output.iter().for_each(|printed| gauge.add(printed.text.len().min(self.room.bytes)));
            let yielded = raw.yielded.map(|id| run.recording.value(id)).transpose()?;
            visit.yielded = yielded.map(|value| Shown::new(value, None, self.room));
            visit.raised_before = self.arrivals(raw)?;
            visit.exception = visit.raised_before.pop();
            // The text may leave out an exception that an outcome gives, so only a yield is sure to take room.
            visit.yielded.iter().for_each(|value| gauge.add(value.bytes()));
        }
        Ok(visit)
    }

    fn arrivals(&self, raw: &RawStep) -> Result<Vec<Arrival>> {
        let mut arrivals = Vec::new();
        for (rank, change) in raw.raised.iter().enumerate() {
            let escaping = *once(&self.escaping, || escaping(self.run, &self.stored))?;
            let escapes = escaping == Some(*change);
            let is_last = raw.until.is_none() && rank + 1 == raw.raised.len();
            let went_on = !is_last || escaping.is_some() || self.stored.frame.outcome == OutcomeKind::Return;
            arrivals.push(Arrival {
                raised: Shown::new(self.run.recording.value(change.value)?, None, self.room),
                caught: !escapes && went_on,
                escapes,
                is_last,
            });
        }
        Ok(arrivals)
    }

    /// `line_end` is the caller's next step, unless it goes on waiting for the call.
    pub fn callee(&self, call: &RawCall, line_end: Option<Step>) -> Result<Callee> {
        let run = self.run;
        let stored = run.recording.frame(call.id)?;
        let frame = stored.map(|stored| stored.frame);
        let glimpsed = stored.filter(|_| run.request.format() == Format::Text);
        Ok(Callee {
            id: run.frame_id(call.id),
            function: frame.map(|frame| run.function(frame.function).name.clone()),
            outcome: frame
                .map(|frame| Outcome::of(run, &frame, self.room.at_most(self.result_bytes())))
                .transpose()?,
            then_folded: call.folded.map(|(first, last, calls)| FoldedCalls {
                calls,
                from: first.0,
                to: last.0,
                open: self.opening(first.step(), last.step()),
            }),
            frame: call.id,
            ends_later: frame.zip(line_end).is_some_and(|(frame, line_end)| frame.end > line_end),
            result_bytes: self.result_bytes(),
            glimpse: glimpsed.map(|stored| self.glimpse(&stored)).transpose()?.unwrap_or_default(),
        })
    }

    /// In text a long result would bury the line, and it is one request away.
    fn result_bytes(&self) -> usize {
        if self.run.request.format() == Format::Text { (self.room.bytes / 2).max(48) } else { usize::MAX }
    }

    /// `40, "tea", ..`: the arguments that are short enough to show whole. The receiver is in the source.
    fn glimpse(&self, callee: &StoredFrame) -> Result<String> {
        let run = self.run;
        let changes = entry_changes(run.recording, callee)?;
        let mut texts = Vec::new();
        for &id in &run.point(callee.frame.entry)?.variables {
            let variable = run.variable(id)?;
            if variable.role != Role::Argument || is_receiver(&variable.name) {
                continue;
            }
            let change = changes
                .iter()
                .find(|change| change.variable == id)
                .filter(|_| texts.len() < GLIMPSED_ARGUMENTS);
            let value = change
                .map(|change| run.recording.small_value(change.value, GLIMPSED_BYTES / 2))
                .transpose()?
                .flatten();
            let spelled = value.map(|value| value.spell(GLIMPSED_BYTES)).filter(|spelled| !spelled.cut);
            texts.push(spelled.map_or("..".to_owned(), |spelled| spelled.text));
        }
        while texts.ends_with(&["..".to_owned(), "..".to_owned()]) {
            texts.pop();
        }
        Ok(texts.join(", "))
    }

    fn opening(&self, from: Step, to: Step) -> Link {
        let link = Link::to(&FRAME).with("id", self.run.frame_id(self.stored.frame.id));
        link.with("fold", false).with("from", from.0).with("to", to.0)
    }

    /// Of several values of one path only the last is given, unless `each_value` is set.
    fn changes(&self, raws: &[RawChange], each_value: bool) -> Result<Vec<Changed>> {
        let recording = self.run.recording;
        let mut changes: Vec<(VariableId, Changed)> = Vec::new();
        for raw in raws {
            let variable = self.run.variable(raw.variable)?;
            let before = raw.before.map(|id| recording.value(id)).transpose()?;
            for difference in differences(before.as_ref(), &recording.value(raw.after)?) {
                let declared_type = variable.type_name.as_deref().filter(|_| difference.is_whole());
                let change = Changed {
                    path: difference.path(&variable.name),
                    maybe_other_thread: raw.contended || difference.shared && self.has_other_threads()?,
                    note: difference.note,
                    value: Shown::new(difference.datum, declared_type, self.room),
                };
                // A value that is gone by the line's end does not hide what it was.
                if !each_value && !change.value.is_missing() {
                    changes.retain(|(of, earlier)| *of != raw.variable || !replaces(&change, earlier));
                }
                changes.push((raw.variable, change));
            }
        }
        Ok(changes.into_iter().map(|(_, change)| change).collect())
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
        let mut streams: Vec<(&str, String)> = Vec::new();
        let later = &all[all.partition_point(|output| output.step < raw.step)..];
        for output in later.iter().take_while(is_during).filter(|output| is_own(output)) {
            match streams.iter_mut().find(|(stream, _)| *stream == output.stream) {
                Some((_, text)) => text.push_str(&output.text),
                None => streams.push((&output.stream, output.text.clone())),
            }
        }
        let printed = streams.into_iter().enumerate().map(|(rank, (stream, text))| {
            let last = raw.until.map_or(frame.end, |until| Step(until.0 - 1));
            // Escapes take room too. A text of some size gets its room on top of the usual budget.
            let tokens = text.escape_debug().count().max(text.len()) as u64 / 2;
            let budget = (tokens > DEFAULT_BUDGET / 2).then(|| (DEFAULT_BUDGET + tokens).min(MAX_BUDGET));
            let whole = self.opening(raw.step, last).with("skip", rank).with_some("budget", budget);
            Printed::new(stream, text, whole, self.run.request.folds())
        });
        Ok(printed.collect())
    }
}

/// Whether a line may go round by itself, so that each value it gives is one pass's.
fn is_loop(point: &Point, source: Option<&str>) -> bool {
    point.kind == PointKind::Loop || source.is_some_and(has_loop)
}

/// Whether `later` leaves nothing to be learnt from `earlier`. A note tells what the value does not.
fn replaces(later: &Changed, earlier: &Changed) -> bool {
    let within = earlier.path.strip_prefix(&later.path);
    within.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        && later.note.is_none()
        && earlier.note.is_none()
}

fn indent(source: Option<&str>) -> usize {
    let blanks = source.unwrap_or("").chars().take_while(|letter| letter.is_whitespace());
    blanks.fold(0, |width, blank| match blank {
        '\t' => width + 4,
        '\u{c}' => 0,
        _ => width + 1,
    })
}
