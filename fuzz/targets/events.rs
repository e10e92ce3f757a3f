//! The recorder's decoder, on what the probes of each language send.
//!
//! An input is a word that picks the program and the settings, then each thread's events.

#![no_main]

use std::sync::LazyLock;

use backstory_fuzz::programs::{JAVA, NATIVE, PYTHON, capture};
use backstory_fuzz::{scratch, seed, try_input};
use backstory_recorder::SizeLimits;
use backstory_recorder::fuzzing::{Capture, Keep};
use backstory_store::{Ending, RunInfo, Store};

const NEXT_THREAD: [u8; 8] = *b"\xffthread\xff";
const SEED_BYTES: usize = 8 << 10;
const SEAL: u8 = 1;
const KEEP_FAILED: u8 = 2;
const SMALL_LIMITS: u8 = 4;

static CAPTURES: LazyLock<Vec<Capture>> =
    LazyLock::new(|| [NATIVE, PYTHON, JAVA].concat().into_iter().map(capture).collect());

fn make_seeds() {
    for (capture, program) in CAPTURES.iter().zip(0..) {
        let beginnings = capture.threads.iter().take(4).map(|events| &events[..events.len().min(SEED_BYTES)]);
        let threads = beginnings.collect::<Vec<_>>().join(&NEXT_THREAD[..]);
        for settings in [0, SEAL, KEEP_FAILED | SMALL_LIMITS] {
            seed("events", &[&[program, settings, 0, 0, 0, 0, 0, 0], &threads[..]].concat());
        }
    }
}

fn decode(input: &[u8]) {
    let ([[program, settings, ..], words @ ..], _) = input.as_chunks::<8>() else { return };
    let threads: Vec<_> = words.split(|word| *word == NEXT_THREAD).take(4).map(<[_]>::as_flattened).collect();
    let keep = if settings & KEEP_FAILED == 0 { Keep::default() } else { Keep::new(&["failed".into()]) };
    let (test_steps, tail_steps) = if settings & SMALL_LIMITS == 0 { (u64::MAX, u64::MAX) } else { (5, 5) };
    let sizes = SizeLimits { test_steps, tail_steps, ..SizeLimits::default() };

    let folder = scratch();
    let writer = Store::open(folder.path()).unwrap().begin(RunInfo::default()).unwrap();
    let writer = CAPTURES[usize::from(*program) % CAPTURES.len()].decode(&threads, keep, sizes, writer);
    // Sealing takes far longer than decoding, so few inputs get that far.
    if *settings == SEAL {
        writer.seal(Ending { exit: Some(0), complete: true }).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: make_seeds(), |input: &[u8]| try_input("events", input, || decode(input)));
