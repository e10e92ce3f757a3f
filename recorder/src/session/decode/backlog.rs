//! Decides which of a thread's events become history, and holds them back until that is known.
//!
//! A test's beginning is decoded as it comes. Past the size limit, or while `--keep` waits for the
//! result, raw events wait here in chunks that each decode alone. Those not wanted are only skimmed.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use backstory_store::model::{DropReason, TestId, TestStatus, ThreadId};
use foldhash::HashMap;

use super::activation::Sink;
use super::track::Track;
use crate::Settings;

/// More than this waits on disk.
const MAX_MEMORY_BYTES: u64 = 32 << 20;
/// With more than this waiting, events are decoded whatever their test's result will be.
const MAX_WAITING_BYTES: u64 = 2 << 30;
const MAX_TAIL_BYTES: u64 = 256 << 20;

/// Whom a stretch of a thread counts for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Leg {
    pub thread: ThreadId,
    pub test: Option<TestId>,
    pub process: u32,
    /// It is the test's own thread.
    pub is_main: bool,
}

#[derive(Clone)]
struct Chunk {
    leg: Leg,
    steps: u64,
    length: u64,
    bytes: Vec<u8>,
    file: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Decode,
    Skip(DropReason),
    /// Past the limit, where only the end is kept.
    Tail,
    Undecided,
}

/// What all threads share.
#[derive(Clone)]
pub struct Limits<'a> {
    settings: &'a Settings,
    /// By test, or for code outside tests by process.
    steps_kept: HashMap<Result<TestId, u32>, u64>,
    pub waiting_bytes: u64,
    memory_bytes: u64,
    files: u64,
    pub run_is_full: bool,
    /// No more results will come.
    pub is_final: bool,
}

#[derive(Clone)]
pub struct Backlog {
    pub track: Track,
    chunks: VecDeque<Chunk>,
    /// The test that the track is in.
    test: Option<TestId>,
}

impl<'a> Limits<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let (steps_kept, waiting_bytes, memory_bytes, files, run_is_full, is_final) = Default::default();
        Self { settings, steps_kept, waiting_bytes, memory_bytes, files, run_is_full, is_final }
    }

    fn fate(&mut self, leg: Leg, sink: &Sink) -> Fate {
        let (writer, sizes) = (&sink.nodes.writer, self.settings.current_sizes());
        let test = leg.test.map(|test| &writer.tests()[test.0 as usize]);
        let status =
            test.map(|test| test.status).filter(|status| *status != TestStatus::Unfinished || self.is_final);
        let is_wanted = test.map_or(Some(true), |test| self.settings.keep.wants(&test.name, status));
        // The last tenth of a run's room is for the ends of tests that fail.
        self.run_is_full |= writer.bytes() >= sizes.run_bytes / 10 * 9;
        match is_wanted {
            Some(false) => Fate::Skip(DropReason::NotKept),
            _ if writer.error().is_some() || writer.bytes() >= sizes.run_bytes => {
                Fate::Skip(DropReason::SizeLimit)
            }
            _ if self.run_is_full && status == Some(TestStatus::Passed) => Fate::Skip(DropReason::SizeLimit),
            None if self.waiting_bytes < MAX_WAITING_BYTES => Fate::Undecided,
            _ if self.run_is_full || *self.kept(leg) >= sizes.test_steps => Fate::Tail,
            _ => Fate::Decode,
        }
    }

    fn kept(&mut self, leg: Leg) -> &mut u64 {
        self.steps_kept.entry(leg.test.ok_or(leg.process)).or_default()
    }
}

impl Backlog {
    pub fn new(thread: ThreadId) -> Self {
        Self { track: Track::new(thread), chunks: VecDeque::new(), test: None }
    }

    /// A copy that has its own names, in `folder`, for the chunks that wait on disk.
    pub fn branch(&self, folder: &Path) -> std::io::Result<Self> {
        let mut copy = self.clone();
        for file in copy.chunks.iter_mut().filter_map(|chunk| chunk.file.as_mut()) {
            let own = folder.join(file.file_name().unwrap_or_default());
            std::fs::hard_link(&file, &own).or_else(|_| std::fs::copy(&file, &own).map(drop))?;
            *file = own;
        }
        Ok(copy)
    }

    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// `is_restart`: decoding could begin with these bytes.
    pub fn accept(
        &mut self,
        bytes: &[u8],
        leg: Leg,
        steps: u64,
        is_restart: bool,
        limits: &mut Limits<'_>,
        sink: &mut Sink,
    ) {
        let fate = limits.fate(leg, sink);
        if self.chunks.is_empty() && matches!(fate, Fate::Decode | Fate::Skip(_)) {
            return self.pass_on(bytes, leg, steps, fate, limits, sink);
        }
        if is_restart || !self.chunks.back().is_some_and(|last| last.leg == leg && last.file.is_none()) {
            self.spill_last(limits, sink);
            self.chunks.push_back(Chunk { leg, steps: 0, length: 0, bytes: Vec::new(), file: None });
        }
        if let Some(last) = self.chunks.back_mut() {
            last.bytes.extend_from_slice(bytes);
            (last.steps, last.length) = (last.steps + steps, last.length + bytes.len() as u64);
        }
        limits.waiting_bytes += bytes.len() as u64;
        limits.memory_bytes += bytes.len() as u64;
        self.settle(false, limits, sink);
    }

    fn spill_last(&mut self, limits: &mut Limits<'_>, sink: &Sink) {
        let spilled = limits.waiting_bytes - limits.memory_bytes;
        let is_due = |last: &&mut Chunk| {
            last.file.is_none()
                && limits.memory_bytes > MAX_MEMORY_BYTES
                && spilled + last.length <= limits.settings.spill_bytes
        };
        let Some(last) = self.chunks.back_mut().filter(is_due) else { return };
        limits.files += 1;
        let path = sink.nodes.writer.scratch_dir().join(format!("events-{}", limits.files));
        if std::fs::write(&path, &last.bytes).is_ok() {
            (last.bytes, last.file) = (Vec::new(), Some(path));
            limits.memory_bytes -= last.length;
        } else {
            std::fs::remove_file(path).ok();
        }
    }

    /// Passes on the chunks whose fate is known. `is_over`: no more will come.
    pub fn settle(&mut self, is_over: bool, limits: &mut Limits<'_>, sink: &mut Sink) {
        while let Some(first) = self.chunks.front() {
            let later = || self.chunks.iter().skip(1).take_while(|chunk| chunk.leg == first.leg);
            // A disk that takes nothing must not make memory fill up instead.
            let is_cramped = limits.memory_bytes > 8 * MAX_MEMORY_BYTES;
            let fate = match limits.fate(first.leg, sink) {
                Fate::Undecided if is_cramped => Fate::Decode,
                Fate::Undecided => break,
                Fate::Tail => {
                    let (steps, bytes) = later()
                        .fold((0, 0), |(steps, bytes), chunk| (steps + chunk.steps, bytes + chunk.length));
                    let is_leg_over = is_over || self.chunks.back().is_some_and(|last| last.leg != first.leg);
                    let awaits_result =
                        limits.run_is_full && !limits.is_final && limits.waiting_bytes < MAX_WAITING_BYTES;
                    match steps >= limits.settings.current_sizes().tail_steps
                        || bytes >= MAX_TAIL_BYTES
                        || is_cramped && bytes > 0
                    {
                        true => Fate::Skip(DropReason::SizeLimit),
                        false if is_leg_over && !awaits_result => Fate::Decode,
                        false => break,
                    }
                }
                known => known,
            };
            let Some(mut chunk) = self.chunks.pop_front() else { break };
            limits.waiting_bytes -= chunk.length;
            match &chunk.file {
                None => limits.memory_bytes -= chunk.length,
                Some(path) => {
                    chunk.bytes = std::fs::read(path).unwrap_or_else(|error| {
                        let detail = format!(
                            "some events were lost, because {} could not be read back: {error}",
                            path.display()
                        );
                        sink.nodes
                            .writer
                            .problem(backstory_store::model::Problem { detail, hint: "record again".into() });
                        Vec::new()
                    });
                    std::fs::remove_file(path).ok();
                }
            }
            self.pass_on(&chunk.bytes, chunk.leg, chunk.steps, fate, limits, sink);
        }
        if is_over {
            self.spill_last(limits, sink);
        }
    }

    fn pass_on(
        &mut self,
        bytes: &[u8],
        leg: Leg,
        steps: u64,
        fate: Fate,
        limits: &mut Limits<'_>,
        sink: &mut Sink,
    ) {
        if self.track.thread != leg.thread {
            self.track.switch_to(leg.thread, sink);
        }
        if std::mem::replace(&mut self.test, leg.test) != leg.test {
            let name =
                leg.test.filter(|_| leg.is_main).map(|test| &sink.nodes.writer.tests()[test.0 as usize].name);
            self.track.awaited =
                name.and_then(|name| Some(name.split(['[', '(']).next()?.rsplit([':', '.']).next()?.into()));
        }
        if let Fate::Skip(reason) = fate {
            return self.track.skip(bytes, reason, sink);
        }
        *limits.kept(leg) += steps;
        self.track.decode(bytes, sink);
        if let (Some(test), Some(root), true) = (leg.test, self.track.root, leg.is_main) {
            sink.panics.extend(self.track.panic.take().map(|message| (test, message)));
            sink.nodes.writer.test_mut(test).frame = Some(root);
        }
    }
}
