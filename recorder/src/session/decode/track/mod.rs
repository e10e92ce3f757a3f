//! Follows one thread's events, and makes frames, steps and changes of them.
//!
//! In a gap it follows them all the same, but takes no value apart and writes no row. That is cheap,
//! and keeps the stack, the counts of calls and the lines that ran exact.

mod stack;
mod steps;

use backstory_store::model::{DropReason, Dropped, FrameId, FunctionId, OutcomeKind, Output, Step, ThreadId};
use foldhash::HashMap;

use super::activation::{Activation, Ending, Sink};
use super::observed::{DROPPED, Observed};
use super::records::{Record, records};
use crate::runners::LastWords;
use crate::session::wire::events::{Channel, Tag, exit};
use crate::session::wire::plan::SiteKind;

const MAX_OUTPUT_BYTES: usize = 16 << 20;
const UNFINISHED: Ending = (OutcomeKind::Unfinished, None);

type Activations = Vec<Box<Activation>>;

#[derive(Clone)]
struct Gap {
    from: Step,
    reason: DropReason,
    calls: HashMap<FunctionId, u64>,
}

#[derive(Clone)]
pub struct Track {
    pub thread: ThreadId,
    /// The first frame that began on this thread, or a C++ test's body.
    pub root: Option<FrameId>,
    /// The message of the panic that ended the root frame.
    pub panic: Option<String>,
    /// Text outside any frame is a test runner's own.
    pub drops_bare_output: bool,
    /// The name that the test's own function has in Python, until that is called.
    pub awaited: Option<String>,
    stack: Activations,
    spare: Activations,
    /// By address, module and body: a function's activation, then those inlined into it.
    parked: HashMap<(u64, u16, u32), Activations>,
    observed: Observed,
    gap: Option<Gap>,
    last: Step,
    /// By module and point.
    ran: Vec<Vec<bool>>,
    newly_ran: Vec<(u16, u32)>,
    output_bytes: usize,
    last_words: LastWords,
    /// The caller, its line and the depth of the task that is about to be polled.
    spawner: Option<(FrameId, u32, u32)>,
}

impl Track {
    pub fn new(thread: ThreadId) -> Self {
        let (root, drops_bare_output, stack, spare, parked, observed, gap, ran, newly_ran, output_bytes) =
            Default::default();
        Self {
            thread,
            root,
            drops_bare_output,
            stack,
            spare,
            parked,
            observed,
            gap,
            last: Step(0),
            ran,
            newly_ran,
            output_bytes,
            last_words: LastWords::default(),
            spawner: None,
            panic: None,
            awaited: None,
        }
    }

    pub fn decode(&mut self, bytes: &[u8], sink: &mut Sink) {
        self.end_gap(sink);
        for record in records(bytes) {
            match record.tag {
                Tag::Site | Tag::Park | Tag::Rejoin | Tag::Unwound => self.follow(&record, sink),
                Tag::Printed => self.printed(&record, sink),
                Tag::Spawned => self.note_spawner(&record, sink),
                _ => {
                    sink.nodes.seen = self.stack.last().map_or(self.last, |top| top.current).max(Step(1));
                    self.observed.take(&record, sink)
                }
            };
        }
    }

    pub fn skip(&mut self, bytes: &[u8], reason: DropReason, sink: &mut Sink) {
        if self.gap.as_ref().is_some_and(|gap| gap.reason != reason) {
            self.end_gap(sink);
        }
        for record in records(bytes)
            .filter(|record| matches!(record.tag, Tag::Site | Tag::Park | Tag::Rejoin | Tag::Unwound))
        {
            if let (None, Some(step)) = (&self.gap, record.step()) {
                self.gap = Some(Gap { from: Step(step), reason, calls: HashMap::default() });
            }
            self.follow(&record, sink);
        }
        self.observed.forget();
    }

    /// The thread goes on for another test.
    pub fn switch_to(&mut self, thread: ThreadId, sink: &mut Sink) {
        self.end_gap(sink);
        self.stack.iter_mut().for_each(|activation| activation.flush(self.thread, sink));
        self.write_lines(sink);
        (self.thread, self.root, self.ran) = (thread, None, Vec::new());
        self.last_words = LastWords::default();
    }

    /// Writes the open frames as they stand, in case the recorder is killed.
    pub fn save(&mut self, sink: &mut Sink) {
        for activation in self
            .stack
            .iter_mut()
            .chain(self.parked.values_mut().flatten())
            .filter(|activation| activation.dropped_rank.is_none())
        {
            activation.flush(self.thread, sink);
            if activation.poll.is_none_or(|poll| poll == 0) {
                sink.write(activation);
            }
        }
        self.write_lines(sink);
    }

    pub fn finish(&mut self, sink: &mut Sink) {
        let test =
            sink.nodes.writer.threads()[self.thread.0 as usize].test.filter(|_| !self.stack.is_empty());
        sink.last_panics.extend(test.and_then(|test| Some((test, self.last_words.panics()?))));
        if self.gap.is_none() {
            // The line that a thread died on is worth seeing, whatever it is.
            self.stack.len().checked_sub(1).into_iter().for_each(|top| self.speak_up(top, sink));
        }
        for mut activation in self.stack.drain(..).chain(self.parked.drain().flat_map(|(_, group)| group)) {
            activation.frame.end = activation.frame.end.max(self.last);
            sink.retire(&mut activation, self.thread, Some(UNFINISHED));
        }
        self.end_gap(sink);
        self.write_lines(sink);
    }

    fn write_lines(&mut self, sink: &mut Sink) {
        let points: Vec<_> = self
            .newly_ran
            .drain(..)
            .map(|(module, point)| sink.catalogue.point(module.into(), point, &mut sink.nodes.writer))
            .collect();
        if !points.is_empty() {
            sink.nodes.writer.lines_run(self.thread, &points);
        }
    }

    /// Frames that began in the gap and are still open get a row after all, in their exact place
    /// among the dropped calls.
    fn end_gap(&mut self, sink: &mut Sink) {
        let Some(Gap { mut from, reason, mut calls }) = self.gap.take() else { return };
        let mut open: Vec<&mut Box<Activation>> =
            self.stack.iter_mut().chain(self.parked.values_mut().flatten()).collect();
        open.sort_by_key(|activation| activation.frame.id);
        let mut reported: HashMap<FunctionId, u64> = HashMap::default();
        for activation in open {
            if let Some(rank) = activation.dropped_rank.take() {
                let (function, id) = (activation.frame.function, activation.frame.id.step());
                let before = rank - std::mem::replace(reported.entry(function).or_default(), rank + 1);
                if before > 0 {
                    sink.nodes.writer.dropped(Dropped {
                        thread: self.thread,
                        from,
                        to: Step(id.0 - 1),
                        reason,
                        calls: vec![(function, before)],
                    });
                }
                (from, activation.is_in_gap, activation.frame.end) = (Step(id.0 + 1), false, id);
                activation.enter_gap(from, self.thread, sink);
            }
            activation.is_in_gap = false;
        }
        calls.iter_mut().for_each(|(function, count)| *count -= reported.get(function).unwrap_or(&0));
        let mut calls: Vec<_> = calls.into_iter().filter(|(_, count)| *count > 0).collect();
        calls.sort_unstable();
        sink.nodes.writer.dropped(Dropped {
            thread: self.thread,
            from,
            to: self.last.max(from),
            reason,
            calls,
        });
    }

    fn printed(&mut self, record: &Record<'_>, sink: &mut Sink) -> Option<()> {
        let (mut text, top) =
            (record.text().filter(|text| !text.is_empty())?, self.stack.len().checked_sub(1));
        self.output_bytes += text.len();
        if top.is_some() {
            self.last_words.push(text);
        }
        let is_past_limit = self.output_bytes - text.len() > MAX_OUTPUT_BYTES;
        if top.is_none() && self.drops_bare_output
            || is_past_limit && record.head.index() != Channel::Injected as u32
        {
            return None;
        }
        top.into_iter().for_each(|top| self.speak_up(top, sink));
        let stream = match Channel::from_code(record.head.index() as u8)? {
            Channel::Stdout => "stdout",
            Channel::Stderr => "stderr",
            Channel::Captured => "captured",
            Channel::Injected => {
                let stream;
                (stream, text) = text.split_at(text.iter().position(|byte| *byte == 0)?);
                text = &text[1..];
                str::from_utf8(stream).ok()?
            }
            Channel::TestName | Channel::Verdict | Channel::ThreadName => return None,
        };
        let mut text = String::from_utf8_lossy(text).into_owned();
        if self.output_bytes > MAX_OUTPUT_BYTES && !is_past_limit {
            text.push_str("\n[the rest of this thread's output was not kept]\n");
        }
        let frame = self.stack.last().map(|top| top.frame.id);
        sink.nodes.writer.output(Output {
            thread: self.thread,
            step: Step(record.step_at(0)?),
            frame,
            stream: stream.into(),
            text,
        });
        Some(())
    }

    /// The index of the top function's own activation. Those above it are inlined into it.
    #[inline]
    fn base(&self) -> Option<usize> {
        self.stack.iter().rposition(|activation| activation.address != 0)
    }

    #[inline]
    fn follow(&mut self, record: &Record<'_>, sink: &mut Sink) -> Option<()> {
        let module = record.head.plan();
        match record.tag {
            Tag::Park => return (0..record.head.index()).try_for_each(|_| self.park(sink)),
            Tag::Unwound => {
                self.last = Step(record.step_at(0)?);
                self.apply_sightings(sink);
                self.observed.sightings.clear();
                if self.gap.is_none() && Some(self.stack[self.base()?].frame.id) == self.root {
                    self.panic = self.observed.message.take();
                }
                let thrown = self.observed.thrown.filter(|_| self.gap.is_none());
                let thrown = thrown.unwrap_or_else(|| {
                    sink.nodes.missing(backstory_store::model::Language::Rust, "", DROPPED)
                });
                return (self.base()?..self.stack.len()).try_for_each(|_| {
                    self.pop(self.last, Some((OutcomeKind::Raise, Some(thrown.id))), sink)
                });
            }
            _ => {}
        }
        let site =
            sink.catalogue.modules.get(usize::from(module))?.legend.sites.get(record.head.index() as usize)?;
        let (kind, body, point, is_quiet) = (site.kind, site.body, site.point, site.is_quiet);
        let last = if record.payload.is_empty() { self.last } else { Step(record.step_at(0)?) };
        let mut next = Step(
            (last.0 + 1).checked_sub(if record.tag == Tag::Rejoin { 2 } else { site.ticks.into() })?.max(1),
        );
        let has_forgets = !site.forgets.is_empty();
        match kind {
            _ if record.tag == Tag::Rejoin => return self.rejoin(module, body, record.word(1)?, next, sink),
            SiteKind::Enter | SiteKind::Poll => {
                let resumed = record.word(2).zip(record.word(3));
                self.push(module, body, record.word(1)?, next, resumed, sink);
                self.apply_sightings(sink);
            }
            SiteKind::Line | SiteKind::Look | SiteKind::Exit | SiteKind::PollExit => {
                let base = self.base().filter(|base| self.stack[*base].module == module)?;
                if self.gap.is_some() {
                    self.stack[base..]
                        .iter_mut()
                        .for_each(|activation| activation.enter_gap(next, self.thread, sink));
                }
                let result = self.apply_sightings(sink);
                if has_forgets {
                    for slot in &sink.catalogue.modules[usize::from(module)].legend.sites
                        [record.head.index() as usize]
                        .forgets
                    {
                        self.stack[base..]
                            .iter_mut()
                            .flat_map(|activation| activation.hashes.get_mut(usize::from(*slot)))
                            .for_each(|hash| *hash = [0; 2]);
                    }
                }
                if kind != SiteKind::Look && self.stack.last()?.body != body {
                    self.change_inlining(base, body, &mut next, sink)?;
                }
                match kind {
                    SiteKind::Look => {
                        let top = self.stack.last_mut()?;
                        top.raised = result.map(|raised| raised.value.id).or(top.raised);
                        return Some(());
                    }
                    SiteKind::Line => self.visit(point, is_quiet || record.word(1).is_some(), next, sink),
                    _ if record.word(1) == Some(exit::SUSPEND) => self.pop(next, None, sink)?,
                    _ if record.word(1) == Some(exit::RAISE) => self.raise(result, next, sink)?,
                    _ => self.give_back(result, "its place is not known", next, sink)?,
                }
            }
            _ => return Some(()),
        }
        self.observed.sightings.clear();
        self.last = last;
        Some(())
    }
}
