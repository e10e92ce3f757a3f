//! Checkpoints, and sealing a run from its last one.
//!
//! Finished parts are on disk already. A checkpoint adds a *tail* for each table that has changed, a
//! Parquet file of the rows that are in no part yet, and then replaces `checkpoint.json`, which names
//! them all. Nothing that the last checkpoint names is changed or removed before the next is in place.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::seal::{self, Batches, Pending};
use super::{Roster, RunWriter, Tables, WORK_DIR};
use crate::error::{Context, Result};
use crate::manifest::{self, FORMAT, Manifest, Timestamp};
use crate::rows::Record;
use crate::table::{Files, Layout, PartInfo, Table, part_name};

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    format: u32,
    run: Manifest,
    tables: BTreeMap<String, Layout>,
    batches: Batches,
    saved: Saved,
}

/// The files that checkpoints have written.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Saved {
    checkpoints: u64,
    tails: BTreeMap<String, Tail>,
    /// The roster's tables, which each checkpoint writes to a folder of its own.
    roster: BTreeMap<String, Layout>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Tail {
    /// The rows of the whole table.
    rows: u64,
    part: PartInfo,
}

pub fn path(dir: &Path) -> PathBuf {
    dir.join(WORK_DIR).join("checkpoint.json")
}

/// The run in `dir` as its last checkpoint describes it.
pub fn manifest(id: &str, dir: &Path) -> Result<Manifest> {
    manifest::read_versioned::<Checkpoint>(&path(dir), id).map(|checkpoint| checkpoint.run)
}

pub fn last_saved(dir: &Path) -> Option<Timestamp> {
    fs::metadata(path(dir)).and_then(|file| file.modified()).ok().map(Timestamp::from)
}

fn tail_path(dir: &Path, table: &str, rows: u64) -> PathBuf {
    dir.join(WORK_DIR).join(format!("{table}-{rows}.tail"))
}

fn roster_dir(dir: &Path, checkpoint: u64) -> PathBuf {
    dir.join(WORK_DIR).join(format!("roster-{checkpoint}"))
}

impl RunWriter {
    pub(super) fn save(&mut self) -> Result<()> {
        let mut saved = Saved { checkpoints: self.saved.checkpoints + 1, ..Saved::default() };
        let mut tables = BTreeMap::new();
        for table in self.tables.iter_mut() {
            let (name, rows, layout) = (table.name(), table.rows(), table.layout());
            if rows > layout.rows() {
                let tail = match self.saved.tails.get(name) {
                    Some(&unchanged) if unchanged.rows == rows => unchanged,
                    _ => {
                        let (part, file) = table.open_part()?;
                        let path = tail_path(&self.dir, name, rows);
                        fs::write(&path, file).cannot("write", &path)?;
                        Tail { rows, part }
                    }
                };
                saved.tails.insert(name.to_owned(), tail);
            }
            tables.insert(name.to_owned(), layout);
        }

        let roster = roster_dir(&self.dir, saved.checkpoints);
        fs::create_dir(&roster).cannot("create", &roster)?;
        for mut table in self.roster.writers(&roster).into_iter().filter(|table| table.rows() > 0) {
            saved.roster.insert(table.name().to_owned(), table.finish()?);
        }

        let run = Manifest { ended: Timestamp::now(), ..self.manifest.clone() };
        let checkpoint = Checkpoint { format: FORMAT, run, tables, batches: self.pending.save()?, saved };
        manifest::write_atomically(&path(&self.dir), &checkpoint)?;

        let before = std::mem::replace(&mut self.saved, checkpoint.saved);
        _ = fs::remove_dir_all(roster_dir(&self.dir, before.checkpoints));
        for (name, tail) in before.tails {
            if self.saved.tails.get(&name).is_none_or(|now| now.rows != tail.rows) {
                _ = fs::remove_file(tail_path(&self.dir, &name, tail.rows));
            }
        }
        Ok(())
    }
}

/// Seals the run in `dir`, whose writer is gone, or clears it away if it never had a checkpoint.
pub fn recover(id: &str, dir: &Path, sealed_dir: &Path) -> Result<()> {
    if !path(dir).exists() {
        return fs::remove_dir_all(dir).cannot("remove", dir);
    }
    if dir.join(manifest::FILE_NAME).exists() {
        // The writer had done everything but the rename.
        return seal::make_visible(dir, sealed_dir);
    }
    let checkpoint: Checkpoint = manifest::read_versioned(&path(dir), id)?;
    let tables = checkpoint.tables.clone();
    _ = fs::remove_dir_all(dir.join(WORK_DIR).join("scratch"));
    remove_later_parts(dir, &tables)?;
    // An attempt that fails must not keep the last of a disk's room.
    seal_from(checkpoint, dir, sealed_dir).inspect_err(|_| {
        _ = fs::remove_file(dir.join(manifest::FILE_NAME));
        _ = remove_later_parts(dir, &tables);
    })
}

fn seal_from(checkpoint: Checkpoint, dir: &Path, sealed_dir: &Path) -> Result<()> {
    let Checkpoint { mut run, mut tables, batches, mut saved, .. } = checkpoint;
    for empty in Tables::new(dir).iter_mut() {
        let name = empty.name();
        let layout = tables.entry(name.to_owned()).or_default();
        if let Some(tail) = saved.tails.get(name) {
            let path = dir.join(part_name(name, layout.parts.len()));
            fs::copy(tail_path(dir, name, tail.rows), &path).cannot("write", &path)?;
            layout.parts.push(tail.part);
        } else if layout.parts.is_empty() {
            *layout = empty.finish()?;
        }
    }

    let files = Files::new(&run.id, &roster_dir(dir, saved.checkpoints));
    let roster = Roster {
        processes: read_all(&mut saved, &files)?,
        threads: read_all(&mut saved, &files)?,
        tests: read_all(&mut saved, &files)?,
    };
    run.recovered = true;
    seal::seal(run, tables, Pending::resume(dir, batches), &roster, dir, sealed_dir).map(drop)
}

fn read_all<T: Record>(saved: &mut Saved, files: &std::sync::Arc<Files>) -> Result<Vec<T>> {
    match saved.roster.remove(T::SCHEMA.name) {
        Some(layout) => Table::new(T::SCHEMA, layout, files)?.collect_all(T::read),
        None => Ok(Vec::new()),
    }
}

fn remove_later_parts(dir: &Path, tables: &BTreeMap<String, Layout>) -> Result<()> {
    let names = tables.iter().flat_map(|(name, layout)| (0..layout.parts.len()).map(|n| part_name(name, n)));
    let kept: foldhash::HashSet<PathBuf> = names.map(|name| dir.join(name)).collect();
    for entry in fs::read_dir(dir).cannot("read", dir)? {
        let path = entry.cannot("read", dir)?.path();
        if path.extension().is_some_and(|extension| extension == "parquet") && !kept.contains(&path) {
            fs::remove_file(&path).cannot("remove", &path)?;
        }
    }
    Ok(())
}
