//! Sealing a copy of a run that is still being written.
//!
//! Another process asks by making an empty file in the run's `work/snapshots-1/`, and keeps it open. The
//! writer opens and removes the file, and later writes a [`Reply`] to it, as a line of JSON.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{RunWriter, WORK_DIR, checkpoint};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::manifest::{Ending, Manifest, RunInfo};
use crate::private::PRIVATE_FILE;
use crate::provenance::PATCH_FILE;
use crate::store::{Store, UNSEALED};

const POLL: Duration = Duration::from_millis(10);
/// How long a writer has to take a request. Once it has, it is waited for as long as it lives.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Snapshot {
    /// The id of the copy.
    Sealed(String),
    /// The run holds nothing yet.
    Empty,
    /// Its recording ended first.
    Ended,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Sealed(String),
    Empty,
    Failed { detail: String, hint: String },
}

/// Those who wait for a snapshot. If this is dropped unanswered, they learn that it failed.
pub struct SnapshotRequests(Vec<File>);

fn requests_dir(dir: &Path) -> PathBuf {
    dir.join(WORK_DIR).join("snapshots-1")
}

impl Store {
    /// The runs that are being recorded, oldest first.
    pub fn live(&self) -> Result<Vec<Manifest>> {
        self.recover();
        let ids = self.ids(UNSEALED)?;
        let runs = ids.iter().filter_map(|id| checkpoint::manifest(id, &self.unsealed_dir(id)).ok());
        let mut runs: Vec<_> =
            runs.filter(|run| run.snapshot_of.is_none() && !run.command.is_empty()).collect();
        runs.sort_by_key(|run| run.started);
        Ok(runs)
    }

    /// Has the recorder of a [live](Self::live) run seal all that it has seen until now.
    pub fn snapshot(&self, run: &Manifest) -> Result<Snapshot> {
        let dir = self.unsealed_dir(&run.id);
        let path = requests_dir(&dir).join(format!("{:016x}", fastrand::u64(..)));
        _ = fs::create_dir(requests_dir(&dir));
        let mut file = match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Snapshot::Ended),
            other => other.cannot("create", &path)?,
        };
        let (asked, mut line) = (Instant::now(), Vec::new());
        loop {
            self.recover();
            // Looked at first, since the reply comes before the end.
            let has_ended = !dir.exists();
            file.read_to_end(&mut line).cannot("read", &path)?;
            match serde_json::from_slice(&line) {
                Ok(Reply::Sealed(id)) => return Ok(Snapshot::Sealed(id)),
                Ok(Reply::Empty) => return Ok(Snapshot::Empty),
                Ok(Reply::Failed { detail, hint }) => return Err(Error::new(ErrorKind::Io, detail, hint)),
                Err(_) if has_ended => return Ok(Snapshot::Ended),
                Err(_) if asked.elapsed() > PATIENCE && fs::remove_file(&path).is_ok() => {
                    return Err(Error::new(
                        ErrorKind::Busy,
                        format!("the recorder of run {} did not answer in {} s", run.id, PATIENCE.as_secs()),
                        "if it was stopped with Ctrl-Z, `bg` lets it go on; if its command has ended, wait for the run",
                    ));
                }
                Err(_) => std::thread::sleep(POLL),
            }
        }
    }
}

impl RunWriter {
    /// Takes the requests that have come since this was last called.
    pub fn snapshot_requests(&self) -> Option<SnapshotRequests> {
        let take = |entry: fs::DirEntry| {
            entry.file_type().ok().filter(fs::FileType::is_file)?;
            let file = File::options().write(true).open(entry.path());
            fs::remove_file(entry.path()).and(file).ok()
        };
        let files: Vec<_> = fs::read_dir(requests_dir(&self.dir)).ok()?.flatten().filter_map(take).collect();
        (!files.is_empty()).then(|| SnapshotRequests(files))
    }

    /// The writer of a new run that has all of this one's rows, under the same numbers.
    pub fn branch(&self) -> Result<Self> {
        self.error().cloned().map_or(Ok(()), Err)?;
        let store = Store::open(self.dir.ancestors().nth(2).unwrap_or(&self.dir))?;
        let mut copy = store.begin(RunInfo::default())?;
        let (id, snapshot_of) = (copy.manifest.id.clone(), Some(self.manifest.id.clone()));
        copy.manifest = Manifest { id, snapshot_of, ..self.manifest.clone() };
        // Should this process be killed, half a snapshot is cleared away rather than recovered.
        _ = fs::remove_file(checkpoint::path(&copy.dir));
        // An export of the copy needs these as much as one of the run does.
        for name in [PRIVATE_FILE, PATCH_FILE].into_iter().filter(|name| self.dir.join(name).exists()) {
            fs::copy(self.dir.join(name), copy.dir.join(name)).cannot("write", &copy.dir.join(name))?;
        }
        copy.tables = self.tables.branch(&copy.dir)?;
        copy.pending = self.pending.branch(&copy.dir)?;
        (copy.roster, copy.frames) = (self.roster.clone(), self.frames);
        Ok(copy)
    }
}

impl SnapshotRequests {
    /// Seals a [branch](RunWriter::branch), and tells those who asked.
    pub fn answer(mut self, branch: Result<RunWriter>) {
        let sealed = branch.and_then(|writer| {
            if writer.events() == 0 && writer.tests().is_empty() {
                writer.discard();
                return Ok(Reply::Empty);
            }
            Ok(Reply::Sealed(writer.seal(Ending { exit: None, complete: false })?.id))
        });
        self.send(&sealed.unwrap_or_else(|Error { detail, hint, .. }| Reply::Failed { detail, hint }));
    }

    fn send(&mut self, reply: &Reply) {
        let line = serde_json::to_string(reply).unwrap_or_default() + "\n";
        self.0.drain(..).for_each(|mut file| _ = file.write_all(line.as_bytes()));
    }
}

impl Drop for SnapshotRequests {
    fn drop(&mut self) {
        self.send(&Reply::Failed {
            detail: "the snapshot could not be made".into(),
            hint: "ask again".into(),
        });
    }
}
