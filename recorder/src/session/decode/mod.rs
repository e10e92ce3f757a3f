//! Takes events out of the rings, and makes the recording of them.

mod activation;
mod backlog;
mod catalogue;
pub mod decimals;
mod examples;
pub mod nodes;
mod observed;
mod parts;
pub mod records;
mod remains;
mod results;
mod roster;
mod snapshot;
mod track;
mod turns;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::mpsc::Receiver;
use std::thread::Scope;
use std::time::{Duration, Instant};

use backstory_store::RunWriter;

use self::activation::Sink;
use self::backlog::{Backlog, Leg, Limits};
use self::nodes::Nodes;
use self::remains::Remains;
use self::roster::{Identity, Roster};
use super::Status;
use super::control::Notice;
use super::shared::Memory;
use super::wire::events::{RingHeader, ring_state};
use crate::Settings;

/// With less than this waiting, reading on would only fight the threads for their cache lines.
const WORTHWHILE_BYTES: usize = 64 << 10;
const MAX_ROUNDS_WAITED: u8 = 2;
const NAP: Duration = Duration::from_millis(5);
const LIFE_CHECK: Duration = Duration::from_millis(50);
/// The recording is saved when the program has been this quiet, in case the recorder is killed.
const QUIET: Duration = Duration::from_millis(200);
/// A busy program's is saved this long after its first event, and then ever more rarely.
const BUSY: Duration = Duration::from_secs(1);

struct Stream {
    ring: usize,
    identity: Identity,
    /// From its first event on.
    state: Option<(Leg, Backlog)>,
    has_stepped: bool,
    /// The test that its runner says that it is running.
    running: Option<String>,
    /// Events that are put off until another thread's have been read.
    held: Vec<u8>,
    rounds_waited: u8,
}

struct Decoder<'a> {
    memory: &'a Memory,
    inbox: &'a Receiver<Notice>,
    sink: Sink,
    roster: Roster,
    limits: Limits<'a>,
    /// By serial, so that a thread is read after the one that started it.
    streams: BTreeMap<u32, Stream>,
    /// Of threads that have ended.
    waiting: Vec<Backlog>,
    results_seen: u64,
    bytes: Vec<u8>,
    steps: u64,
}

/// Lets the tests run on unrecorded, however the decoder ends.
struct Closing<'a>(&'a Memory);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.close();
    }
}

pub(super) fn run(
    status: &Status,
    settings: &Settings,
    inbox: &Receiver<Notice>,
    writer: RunWriter,
) -> RunWriter {
    let memory = &status.memory;
    let (roster, streams, waiting, results_seen, bytes, steps) = Default::default();
    let sink = Sink::new(Nodes::new(writer));
    let mut decoder = Decoder {
        memory,
        inbox,
        sink,
        roster,
        limits: Limits::new(settings),
        streams,
        waiting,
        results_seen,
        bytes,
        steps,
    };
    std::thread::scope(|threads| {
        // Dropped before the threads are waited for.
        let _closing = Closing(memory);
        follow(&mut decoder, status, threads);
    });
    decoder.finish()
}

/// Decodes until the command has ended. Snapshots are sealed on `threads`.
fn follow<'scope, 'a: 'scope>(
    decoder: &mut Decoder<'a>,
    status: &Status,
    threads: &'scope Scope<'scope, '_>,
) {
    let (mut checked, mut active, mut saved) = (Instant::now(), None, Instant::now());
    let (began, mut unsaved_since, mut pause) = (Instant::now(), None::<Instant>, QUIET);
    while !status.is_ending.load(SeqCst) {
        let ask_kernel = checked.elapsed() > LIFE_CHECK;
        checked = if ask_kernel { Instant::now() } else { checked };
        let taken = decoder.round(ask_kernel, false);
        if ask_kernel && let Some(requests) = decoder.sink.nodes.writer.snapshot_requests() {
            decoder.snapshot(requests, threads);
        }
        status.decoded.store(decoder.steps, Relaxed);
        status.backlog_bytes.store(decoder.limits.waiting_bytes, Relaxed);
        active = (taken > 0).then(Instant::now).or(active);
        unsaved_since = unsaved_since.or(active);
        let patience = BUSY.max(began.elapsed() / 4);
        if active.is_some_and(|active| active.elapsed() > QUIET && saved.elapsed() > pause)
            || unsaved_since.is_some_and(|since| since.elapsed() > patience)
        {
            decoder.save();
            // Each save starts new files, so a program that runs for hours must not cause thousands.
            (active, unsaved_since, saved, pause) = (None, None, Instant::now(), pause.mul_f32(1.1));
        }
        if taken < WORTHWHILE_BYTES {
            status.memory.sleep(NAP);
        }
    }
}

fn identity(ring: &RingHeader) -> Identity {
    let name = ring.name.each_ref().map(|word| word.load(Relaxed).to_le_bytes());
    Identity {
        process: ring.process.load(Relaxed),
        tid: ring.tid.load(Relaxed),
        serial: ring.serial.load(Relaxed),
        ancestor: ring.ancestor.load(Relaxed),
        name: String::from_utf8_lossy(name.as_flattened()).split('\0').next().unwrap_or_default().into(),
    }
}

impl Decoder<'_> {
    fn read_notices(&mut self) {
        let Sink { nodes: Nodes { writer, .. }, catalogue, .. } = &mut self.sink;
        for notice in self.inbox.try_iter() {
            match notice {
                Notice::Process(started) => self.roster.add_process(started),
                Notice::Plan(legend) => catalogue.add_module(*legend, writer),
                Notice::Ended { pid, status } => self.roster.note_ending(pid, status),
                Notice::Findings { problems, unrecorded, other_symbols } => {
                    problems.into_iter().for_each(|problem| writer.problem(problem));
                    catalogue.add_unrecorded(unrecorded, other_symbols, writer);
                }
            }
        }
    }

    /// Reads every ring once, and gives how many bytes that was.
    fn round(&mut self, ask_kernel: bool, is_last: bool) -> usize {
        for (ring, header) in self.memory.rings_in_use() {
            let new = || Stream {
                ring,
                identity: identity(header),
                state: None,
                has_stepped: false,
                running: None,
                held: Vec::new(),
                rounds_waited: 0,
            };
            self.streams.entry(header.serial.load(Relaxed)).or_insert_with(new);
        }
        self.read_notices();
        let (mut taken, mut streams) = (0, std::mem::take(&mut self.streams));
        let mut ended = Vec::new();
        streams.retain(|_, stream| {
            // Asked first, so that nothing can be written after the last read.
            let has_ended = self.memory.header().rings[stream.ring].state.load(Acquire) == ring_state::ENDED
                || self.roster.has_ended(stream.identity.process, ask_kernel);
            let mut bytes = std::mem::take(&mut self.bytes);
            self.memory.take(stream.ring, &mut bytes);
            if !stream.held.is_empty() {
                bytes.splice(..0, std::mem::take(&mut stream.held));
            }
            if !bytes.is_empty() {
                self.read_notices();
                self.take_in(stream, &bytes);
            }
            (taken, self.bytes) = (taken + bytes.len(), bytes);
            if !stream.held.is_empty() {
                return true;
            }
            if has_ended {
                self.memory.release(stream.ring);
            }
            if has_ended || is_last {
                self.waiting.extend(stream.state.take().map(|(_, backlog)| backlog));
                self.roster.results += 1;
                ended.extend(self.roster.is_main_thread(&stream.identity).then_some(stream.identity.process));
            }
            !has_ended && !is_last
        });
        self.streams = streams;
        // Only now have the processes' other threads been read too.
        ended.into_iter().for_each(|process| self.roster.conclude(process, &mut self.sink.nodes.writer));
        if std::mem::replace(&mut self.results_seen, self.roster.results) != self.roster.results {
            self.settle();
        }
        taken
    }

    fn settle(&mut self) {
        for (_, backlog) in self.streams.values_mut().filter_map(|stream| stream.state.as_mut()) {
            backlog.settle(false, &mut self.limits, &mut self.sink);
        }
        self.waiting.retain_mut(|backlog| {
            backlog.settle(true, &mut self.limits, &mut self.sink);
            if backlog.is_empty() {
                backlog.track.finish(&mut self.sink);
            }
            !backlog.is_empty()
        });
    }

    fn save(&mut self) {
        self.streams
            .values_mut()
            .filter_map(|stream| stream.state.as_mut())
            .for_each(|(_, backlog)| backlog.track.save(&mut self.sink));
        self.sink.write_waiting_futures();
        self.roster.write_endings(&mut self.sink.nodes.writer);
        self.sink.nodes.writer.checkpoint();
    }

    /// Reads all that has been written so far.
    fn drain(&mut self, is_last: bool) {
        self.round(!is_last, is_last);
        // A busy program may always have something put off, but what was there before is soon read.
        for round in 0.. {
            let is_read = self.streams.values().all(|stream| stream.held.is_empty());
            if is_read || !is_last && round > MAX_ROUNDS_WAITED {
                break;
            }
            self.round(false, is_last);
        }
        self.roster.write_endings(&mut self.sink.nodes.writer);
    }

    fn finish(mut self) -> RunWriter {
        self.drain(true);
        let threads_missed = self.memory.header().threads_missed.load(Relaxed);
        Remains { sink: self.sink, limits: self.limits, backlogs: self.waiting, threads_missed }.write()
    }
}
