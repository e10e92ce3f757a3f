//! The tables that list and count each function's calls, and each frame's tasks.

use std::path::Path;

use foldhash::HashMap;

use super::WORK_DIR;
use super::sort::{Sorted, Sorter};
use crate::error::Result;
use crate::schema::{self, ABSENT};
use crate::table::TableWriter;

/// Takes calls in call order. The sorts are stable, so each function's calls stay in that order.
pub struct CallIndex {
    counts: Counts,
    dropped_calls: u64,
    /// Function, step, dropped calls (0 for a frame), dropped stretch.
    by_function: Sorter<4>,
    /// Group, step, dropped calls (0 for a frame), and the dropped stretch or the frame's path.
    by_test: Sorter<4>,
}

/// A key that orders by function, then by test.
fn group(function: i64, test: i64) -> i64 {
    function << 32 | (test + 1)
}

/// The calls so far, by [`group`]. The map outgrows the processor's cache, so each function's latest group is apart.
struct Counts {
    latest: Vec<(i64, i64)>,
    earlier: HashMap<i64, i64>,
}

impl Counts {
    const LATEST: usize = 1 << 12;

    fn new() -> Self {
        Self { latest: vec![(ABSENT, 0); Self::LATEST], earlier: HashMap::default() }
    }

    #[inline]
    fn add(&mut self, function: i64, test: i64, calls: i64) -> i64 {
        let (wanted, (latest, count)) =
            (group(function, test), &mut self.latest[function as usize % Self::LATEST]);
        if *latest != wanted {
            self.earlier.insert(*latest, *count);
            (*latest, *count) = (wanted, self.earlier.get(&wanted).copied().unwrap_or(0));
        }
        *count += calls;
        *count
    }
}

impl CallIndex {
    pub fn new(dir: &Path) -> Self {
        let work = dir.join(WORK_DIR);
        Self {
            counts: Counts::new(),
            dropped_calls: 0,
            by_function: Sorter::new(work.join("calls.sort")),
            by_test: Sorter::new(work.join("test_calls.sort")),
        }
    }

    /// Returns the call's rank among those of its function in its test.
    #[inline]
    pub fn kept(&mut self, function: i64, test: i64, frame: i64, path: i64) -> i64 {
        self.by_function.push([function, frame, 0, ABSENT]);
        self.by_test.push([group(function, test), frame, 0, path]);
        self.counts.add(function, test, 1)
    }

    pub fn dropped(&mut self, function: i64, test: i64, from: i64, stretch: i64, calls: i64) {
        self.by_function.push([function, from, calls, stretch]);
        self.by_test.push([group(function, test), from, calls, stretch]);
        self.counts.add(function, test, calls);
        self.dropped_calls += calls as u64;
    }

    pub fn dropped_calls(&self) -> u64 {
        self.dropped_calls
    }

    pub fn write(self, dir: &Path) -> Result<[TableWriter; 4]> {
        drop(self.counts);
        let calls = write_by_function(self.by_function.sorted()?, dir)?;
        let [test_calls, call_counts, path_counts] = write_by_test(self.by_test.sorted()?, dir)?;
        Ok([calls, test_calls, call_counts, path_counts])
    }
}

/// Finds the frames that name a caller which has no step that calls them. Takes frames in call order.
pub struct SpawnIndex {
    /// Step, and the frame that took it.
    call_steps: Sorted<2>,
    /// Caller, frame.
    spawned: Sorter<2>,
}

impl SpawnIndex {
    pub fn new(call_steps: Sorted<2>, dir: &Path) -> Self {
        Self { call_steps, spawned: Sorter::new(dir.join(WORK_DIR).join("spawned.sort")) }
    }

    #[inline]
    pub fn frame(&mut self, frame: i64, caller: i64) -> Result<()> {
        let mut is_called = false;
        while let Some(call) = self.call_steps.next_through(frame)? {
            is_called |= call == [frame, caller];
        }
        if !is_called && caller != ABSENT {
            self.spawned.push([caller, frame]);
        }
        Ok(())
    }

    pub fn write(self, dir: &Path) -> Result<TableWriter> {
        let (mut spawned, mut table) = (self.spawned.sorted()?, TableWriter::new(&schema::SPAWNED, dir));
        while let Some(row) = spawned.next()? {
            table.push(row);
        }
        Ok(table)
    }
}

fn write_by_function(mut calls: Sorted<4>, dir: &Path) -> Result<TableWriter> {
    let mut table = TableWriter::new(&schema::CALLS, dir);
    while let Some(function) = calls.next_key() {
        let mut so_far = 0;
        while let Some([_, step, dropped, stretch]) = calls.next_through(function)? {
            so_far += dropped.max(1);
            table.push([step, so_far, stretch]);
        }
    }
    Ok(table)
}

fn write_by_test(mut calls: Sorted<4>, dir: &Path) -> Result<[TableWriter; 3]> {
    let mut table = TableWriter::new(&schema::TEST_CALLS, dir);
    let mut call_counts = TableWriter::new(&schema::CALL_COUNTS, dir);
    let mut path_counts = TableWriter::new(&schema::PATH_COUNTS, dir);
    while let Some(group) = calls.next_key() {
        let (function, test) = (group >> 32, (group & 0xffff_ffff) - 1);
        let first_row = table.rows() as i64;
        let (mut kept, mut dropped) = (0, 0);
        // By path: its first frame, its last frame and its calls.
        let mut paths = HashMap::<i64, [i64; 3]>::default();
        while let Some([_, step, dropped_here, detail]) = calls.next_through(group)? {
            if dropped_here == 0 {
                kept += 1;
                let [_, last, count] = paths.entry(detail).or_insert([step, step, 0]);
                (*last, *count) = (step, *count + 1);
            }
            dropped += dropped_here;
            table.push([step, kept + dropped, if dropped_here == 0 { ABSENT } else { detail }]);
        }
        call_counts.push([function, test, kept, dropped, first_row, table.rows() as i64 - first_row]);

        let mut paths = Vec::from_iter(paths);
        paths.sort_unstable_by_key(|&(_, [first, ..])| first);
        for (path, [first, last, count]) in paths {
            path_counts.push([function, test, path, count, first, last]);
        }
    }
    Ok([table, call_counts, path_counts])
}
