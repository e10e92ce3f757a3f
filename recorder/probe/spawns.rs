//! Finds the frame that spawned a task.
//!
//! An executor polls a task from no recorded frame, and maybe on another thread. But it moved the
//! future to the heap when it was spawned, so the frame that was running then is the one that
//! allocated the block in which the future lies.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use crate::ring::Ring;
use crate::wire::events::Tag;
use crate::{heap, local, thread};

const REMEMBERED: usize = 1 << 16;
/// A task's header alone is larger.
const LEAST_BYTES: u64 = 64;

/// The spawner's thread serial and depth, its frame, and its plan and site.
pub type Spawner = [u64; 3];

impl Ring {
    /// A frame of this thread. `line` is a site, with its plan above it.
    pub fn spawner(&self, depth: usize, frame: u64, line: u64) -> Spawner {
        [u64::from(self.serial()) | (depth as u64) << 32, frame, line]
    }

    /// Says who spawned the task that is about to be polled.
    #[inline]
    pub fn send_spawner(&mut self, [thread, frame, line]: Spawner) -> Option<()> {
        self.send(Tag::Spawned, (line >> 32) as u16, line as u32, [thread, frame])
    }
}

struct Allocation {
    /// 0 while the rest is being written.
    start: AtomicU64,
    /// Its size, and above that how often the place had been freed.
    extent: AtomicU64,
    spawner: [AtomicU64; 3],
}

static LOG: [Allocation; REMEMBERED] = [const {
    Allocation {
        start: AtomicU64::new(0),
        extent: AtomicU64::new(0),
        spawner: [const { AtomicU64::new(0) }; 3],
    }
}; REMEMBERED];
static LOGGED: AtomicUsize = AtomicUsize::new(0);
static HAS_FUTURES: AtomicBool = AtomicBool::new(false);

pub fn start_logging() {
    HAS_FUTURES.store(true, Relaxed);
}

#[inline]
pub fn note_allocation(start: u64, bytes: u64) {
    if bytes < LEAST_BYTES || !HAS_FUTURES.load(Relaxed) || local::get().thread.load(Relaxed) == 0 {
        return;
    }
    thread::with(|thread| {
        if let Some(spawner) = thread.as_spawner() {
            let entry = &LOG[LOGGED.fetch_add(1, Relaxed) % REMEMBERED];
            entry.start.store(0, Relaxed);
            entry.extent.store(bytes | u64::from(heap::frees_at(start)) << 56, Release);
            entry.spawner.iter().zip(spawner).for_each(|(kept, word)| kept.store(word, Release));
            entry.start.store(start, Release);
        }
        Some(())
    });
}

pub fn spawner_of(future: u64) -> Option<Spawner> {
    let logged = LOGGED.load(Relaxed);
    let newest_first =
        (logged.saturating_sub(REMEMBERED)..logged).rev().map(|index| &LOG[index % REMEMBERED]);
    let holds = |entry: &'static Allocation| {
        let (start, extent) = (entry.start.load(Acquire), entry.extent.load(Acquire));
        (start != 0 && future.wrapping_sub(start) < extent % (1 << 56)).then_some((
            entry,
            start,
            (extent >> 56) as u8,
        ))
    };
    let (entry, start, frees) = newest_first.into_iter().find_map(holds)?;
    let spawner = entry.spawner.each_ref().map(|word| word.load(Acquire));
    let is_same_block = heap::frees_at(start) == frees && !heap::is_free(start);
    (is_same_block && entry.start.load(Relaxed) == start).then_some(spawner)
}
