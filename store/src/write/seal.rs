//! Sorting what arrived out of order, and making the run visible.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::index::{CallIndex, SpawnIndex};
use super::sort::{Sorted, Sorter};
use super::{Roster, WORK_DIR};
use crate::error::{Context, Error, Result};
use crate::manifest::{self, Counts, FORMAT, Manifest, ManifestFile};
use crate::model::{Dropped, Frame, FrameId, PointId, Step, TestStatus, Thread, ThreadId};
use crate::rows::outcome_code;
use crate::schema::{self, ABSENT, Schema};
use crate::table::{Layout, TableWriter};

/// Where a stretch's rows lie in `steps` and `changes`.
#[derive(Clone, Copy, Default)]
pub struct Stretch {
    pub first: i64,
    pub thread: i64,
    pub step_row: i64,
    pub steps: i64,
    pub change_row: i64,
    pub changes: i64,
}

impl Stretch {
    fn is_empty(&self) -> bool {
        self.steps == 0 && self.changes == 0
    }

    fn row(self, frame: i64) -> [i64; 7] {
        [frame, self.first, self.thread, self.step_row, self.steps, self.change_row, self.changes]
    }
}

/// The rows that wait for the seal to be sorted.
pub struct Pending {
    frames: Sorter<16>,
    segments: Sorter<7>,
    dropped: Sorter<5>,
    coverage: Sorter<1>,
    call_steps: Sorter<2>,
}

/// What a checkpoint needs to resume a [`Pending`].
#[derive(Default, Serialize, Deserialize)]
pub struct Batches {
    frames: Vec<u64>,
    segments: Vec<u64>,
    dropped: Vec<u64>,
    coverage: Vec<u64>,
    call_steps: Vec<u64>,
}

impl Pending {
    pub fn resume(dir: &Path, batches: Batches) -> Self {
        let work = dir.join(WORK_DIR);
        Self {
            frames: Sorter::resume(work.join("frames.sort"), batches.frames),
            segments: Sorter::resume(work.join("segments.sort"), batches.segments),
            dropped: Sorter::resume(work.join("dropped.sort"), batches.dropped),
            coverage: Sorter::resume(work.join("coverage.sort"), batches.coverage),
            call_steps: Sorter::resume(work.join("call_steps.sort"), batches.call_steps),
        }
    }

    pub fn branch(&self, dir: &Path) -> Result<Self> {
        let work = dir.join(WORK_DIR);
        Ok(Self {
            frames: self.frames.branch(&work)?,
            segments: self.segments.branch(&work)?,
            dropped: self.dropped.branch(&work)?,
            coverage: self.coverage.branch(&work)?,
            call_steps: self.call_steps.branch(&work)?,
        })
    }

    pub fn save(&mut self) -> Result<Batches> {
        Ok(Batches {
            frames: self.frames.save()?,
            segments: self.segments.save()?,
            dropped: self.dropped.save()?,
            coverage: self.coverage.save()?,
            call_steps: self.call_steps.save()?,
        })
    }

    pub fn bytes(&self) -> u64 {
        let histories = self.frames.bytes() + self.segments.bytes() + self.call_steps.bytes();
        histories + self.dropped.bytes() + self.coverage.bytes()
    }

    pub fn error(&self) -> Option<&Error> {
        let histories = self.frames.error().or(self.segments.error()).or(self.call_steps.error());
        histories.or(self.dropped.error()).or(self.coverage.error())
    }

    #[inline]
    pub fn frame(&mut self, frame: &Frame, stretch: Stretch) {
        self.frames.push([
            frame.id.0 as i64,
            frame.function.0.into(),
            frame.entry.0.into(),
            stretch.thread,
            frame.caller.map_or(ABSENT, |caller| caller.0 as i64),
            frame.caller_line.into(),
            frame.depth.into(),
            frame.end.0 as i64,
            outcome_code(frame.outcome),
            frame.value.map_or(ABSENT, |value| value.0 as i64),
            frame.path.0.into(),
            stretch.first,
            stretch.step_row,
            stretch.steps,
            stretch.change_row,
            stretch.changes,
        ]);
    }

    #[inline]
    pub fn call(&mut self, caller: i64, step: Step) {
        self.call_steps.push([step.0 as i64, caller]);
    }

    pub fn segment(&mut self, frame: FrameId, stretch: Stretch) {
        if !stretch.is_empty() {
            self.segments.push(stretch.row(frame.0 as i64));
        }
    }

    pub fn dropped(&mut self, id: u32, dropped: &Dropped) {
        let (from, thread) = (dropped.from.0 as i64, dropped.thread.0.into());
        for &(function, calls) in dropped.calls.iter().filter(|(_, calls)| *calls > 0) {
            self.dropped.push([from, id.into(), thread, function.0.into(), calls as i64]);
        }
    }

    pub fn lines_run(&mut self, thread: ThreadId, points: &[PointId]) {
        for point in points {
            self.coverage.push([i64::from(thread.0) << 32 | i64::from(point.0)]);
        }
    }
}

/// Adds the remaining tables to `tables`, writes the manifest and renames `dir` to `sealed_dir`.
///
/// Until the rename it destroys nothing that a checkpoint needs, so it can be tried again.
pub fn seal(
    mut run: Manifest,
    mut tables: BTreeMap<String, Layout>,
    pending: Pending,
    roster: &Roster,
    dir: &Path,
    sealed_dir: &Path,
) -> Result<Manifest> {
    let mut index = CallIndex::new(dir);
    let mut spawns = SpawnIndex::new(pending.call_steps.sorted()?, dir);
    let mut writers = Vec::from(roster.writers(dir));
    writers.push(write_coverage(pending.coverage.sorted()?, dir)?);
    let (frames, segments) = (pending.frames.sorted()?, pending.segments.sorted()?);
    writers.extend(write_frames(
        frames,
        segments,
        pending.dropped.sorted()?,
        &roster.threads,
        &mut index,
        &mut spawns,
        dir,
    )?);
    writers.push(spawns.write(dir)?);
    let dropped_calls = index.dropped_calls();
    writers.extend(index.write(dir)?);
    for mut table in writers {
        tables.insert(table.name().to_owned(), table.finish()?);
    }

    let rows = |schema: &Schema| tables.get(schema.name).map_or(0, Layout::rows);
    run.counts = Counts {
        frames: rows(&schema::FRAMES),
        steps: rows(&schema::STEPS),
        changes: rows(&schema::CHANGES),
        values: rows(&schema::VALUES),
        dropped_calls,
        functions: rows(&schema::FUNCTIONS),
        tests: rows(&schema::TESTS),
        failed_tests: roster.tests.iter().filter(|test| test.status == TestStatus::Failed).count() as u64,
    };
    run.bytes = tables.values().map(Layout::bytes).sum();
    let file = ManifestFile { format: FORMAT, run, tables };
    manifest::write_atomically(&dir.join(manifest::FILE_NAME), &file)?;
    make_visible(dir, sealed_dir)?;
    Ok(file.run)
}

/// The last step of a seal, once the manifest is written.
pub fn make_visible(dir: &Path, sealed_dir: &Path) -> Result<()> {
    fs::rename(dir, sealed_dir).cannot("create", sealed_dir)?;
    _ = fs::remove_dir_all(sealed_dir.join(WORK_DIR));
    Ok(())
}

fn write_coverage(mut visits: Sorted<1>, dir: &Path) -> Result<TableWriter> {
    let mut table = TableWriter::new(&schema::COVERAGE, dir);
    while let Some([visit]) = visits.next()? {
        if visits.next_key() != Some(visit) {
            table.push([visit >> 32, visit & 0xffff_ffff]);
        }
    }
    Ok(table)
}

fn write_frames(
    mut frames: Sorted<16>,
    mut segments: Sorted<7>,
    mut dropped: Sorted<5>,
    threads: &[Thread],
    index: &mut CallIndex,
    spawns: &mut SpawnIndex,
    dir: &Path,
) -> Result<[TableWriter; 2]> {
    let test_of = |thread: i64| {
        threads.get(thread as usize).and_then(|thread| thread.test).map_or(ABSENT, |test| test.0.into())
    };
    let mut count_dropped_through = |step: i64, index: &mut CallIndex| {
        while let Some([from, stretch, thread, function, calls]) = dropped.next_through(step)? {
            index.dropped(function, test_of(thread), from, stretch, calls);
        }
        Result::<()>::Ok(())
    };

    let mut frame_table = TableWriter::new(&schema::FRAMES, dir);
    let mut segment_table = TableWriter::new(&schema::SEGMENTS, dir);
    let mut stretches = Vec::new();
    while let Some(record) = frames.next()? {
        let [id, function, entry, thread, caller, caller_line, depth, end, outcome, value, path, ..] = record;
        let [.., first, step_row, steps, change_row, changes] = record;
        let last = Stretch { first, thread, step_row, steps, change_row, changes };
        if !last.is_empty() {
            stretches.push(last);
        }
        if frames.next_key() == Some(id) {
            continue;
        }
        while let Some([frame, first, thread, step_row, steps, change_row, changes]) =
            segments.next_through(id)?
        {
            if frame == id {
                stretches.push(Stretch { first, thread, step_row, steps, change_row, changes });
            }
        }

        let segment_row = segment_table.rows() as i64;
        let whole = match stretches.as_mut_slice() {
            [] => last,
            [only] if only.thread == thread => *only,
            several => write_segments(id, several, &mut segment_table),
        };
        stretches.clear();
        let segment_count = segment_table.rows() as i64 - segment_row;

        // A frame that is kept and has the number at which a stretch was dropped is that stretch's first call.
        count_dropped_through(id - 1, index)?;
        let test = test_of(thread);
        let call = index.kept(function, test, id, path);
        spawns.frame(id, caller)?;
        #[rustfmt::skip]
        frame_table.push([
            id, function, entry, thread, test, call, caller, caller_line, depth, end, outcome, value, path,
            whole.steps, whole.changes, whole.step_row, whole.change_row, segment_count, segment_row,
        ]);
    }
    count_dropped_through(i64::MAX, index)?;
    Ok([frame_table, segment_table])
}

/// Returns the first stretch with the sizes of all.
fn write_segments(frame: i64, stretches: &mut [Stretch], table: &mut TableWriter) -> Stretch {
    // Rows are numbered on arrival, so their sum breaks ties in the order of arrival.
    stretches.sort_unstable_by_key(|stretch| (stretch.first, stretch.step_row + stretch.change_row));
    stretches[0].first = stretches[0].first.min(frame);
    let mut whole = Stretch { steps: 0, changes: 0, ..stretches[0] };
    for stretch in stretches {
        table.push(stretch.row(frame));
        whole.steps += stretch.steps;
        whole.changes += stretch.changes;
    }
    whole
}
