//! Remembers which frame each running future is, since any thread may poll it next.
//! A future is pinned from its first poll, so its address and function identify it.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU64, AtomicUsize};

use crate::spawns::Spawner;
use crate::sys;

const ENTRIES: usize = 1 << 21;
const NEIGHBOURS: usize = 16;

/// Only the thread that polls a future touches its entry, and executors order the polls.
struct Entry {
    key: AtomicU64,
    frame: AtomicU64,
    polls: AtomicU64,
    spawner: [AtomicU64; 3],
}

static TABLE: AtomicUsize = AtomicUsize::new(0);

fn key(future: u64, function: u64) -> u64 {
    (future ^ function.wrapping_mul(0x9e37_79b9_7f4a_7c15)) | 1 << 63
}

/// The entries where this future may be. Futures that lie together share pages of the table.
fn neighbourhood(future: u64, function: u64) -> &'static [Entry] {
    const BYTES: usize = (ENTRIES + NEIGHBOURS) * size_of::<Entry>();
    if TABLE.load(Relaxed) == 0 {
        sys::map_once(&TABLE, BYTES, sys::map_wiped_on_fork);
    }
    let table @ 1.. = TABLE.load(Relaxed) else { return &[] };
    let first = ((future >> 4) + (future >> 25) * 4099 + function % 251) as usize % ENTRIES;
    // SAFETY: the table is never unmapped, has room past its end, and zeros are empty entries.
    unsafe { core::slice::from_raw_parts((table as *const Entry).add(first), NEIGHBOURS) }
}

fn find(future: u64, function: u64) -> Option<&'static Entry> {
    neighbourhood(future, function).iter().find(|entry| entry.key.load(Relaxed) == key(future, function))
}

/// Gives the frame and the number of polls before this one.
pub fn begin(future: u64, function: u64, frame: u64, spawner: Option<Spawner>) -> (u64, u64) {
    let (key, near) = (key(future, function), neighbourhood(future, function));
    let take = |entry: &&Entry, from: u64| entry.key.compare_exchange(from, key, Relaxed, Relaxed).is_ok();
    // Cancelled futures leave their entries behind, so when there is no room the oldest goes.
    let oldest = || near.iter().min_by_key(|entry| entry.frame.load(Relaxed));
    let entry = find(future, function)
        .or_else(|| near.iter().find(|entry| take(entry, 0)))
        .or_else(|| oldest().filter(|entry| take(entry, entry.key.load(Relaxed))));
    if let Some(entry) = entry {
        entry.frame.store(frame, Relaxed);
        entry.polls.store(1, Relaxed);
        entry
            .spawner
            .iter()
            .zip(spawner.unwrap_or_default())
            .for_each(|(kept, word)| kept.store(word, Relaxed));
    }
    (frame, 0)
}

pub fn resume(future: u64, function: u64) -> Option<(u64, u64)> {
    let entry = find(future, function)?;
    Some((entry.frame.load(Relaxed), entry.polls.fetch_add(1, Relaxed)))
}

pub fn spawner(future: u64, function: u64) -> Option<Spawner> {
    Some(find(future, function)?.spawner.each_ref().map(|word| word.load(Relaxed)))
        .filter(|[thread, ..]| *thread != 0)
}

pub fn end(future: u64, function: u64) {
    if let Some(entry) = find(future, function) {
        entry.key.store(0, Relaxed);
    }
}
