//! Dealing with what killed processes have left in a store.

use std::fs::{self, File};

use super::import::INCOMING;
use super::{Entry, LOCK, SEALED, Store, TRASH, UNSEALED, open_lock};
use crate::error::{Error, ErrorKind};
use crate::manifest::Timestamp;
use crate::write::{self, WORK_DIR};

impl Store {
    /// Takes over an unsealed run, if its writer is gone. The run is ours while the file is open.
    pub(super) fn claim(&self, id: &str) -> Option<File> {
        let work = self.unsealed_dir(id).join(WORK_DIR);
        let _guard = self.unsealed_dir(id).exists().then(|| self.lock().ok())??;
        // A writer may have been killed before it made this. If the run has gone, it fails.
        _ = fs::create_dir(&work);
        let file = open_lock(&work.join(LOCK)).ok()?;
        file.try_lock().ok()?;
        // A writer lets go after it has renamed the folder.
        work.exists().then_some(file)
    }

    /// Seals the runs of recorders that are gone. No failure here keeps anyone from the other runs.
    pub(crate) fn recover(&self) {
        self.stranded();
    }

    /// Recovers, and gives the runs for which that must be tried again: with more room, or another release.
    pub(super) fn stranded(&self) -> Vec<Entry> {
        let mut stranded = Vec::new();
        for id in self.ids(UNSEALED).unwrap_or_default() {
            let Some(_claim) = self.claim(&id) else { continue };
            let (dir, sealed_dir) = (self.unsealed_dir(&id), self.sealed_dir(&id));
            let Err(error) = write::recover(&id, &dir, &sealed_dir) else { continue };
            let error = match error.kind {
                ErrorKind::Newer => error,
                ErrorKind::DiskFull | ErrorKind::Io => Error::new(
                    ErrorKind::Damaged,
                    format!("run {id} was cut short, and cannot be recovered yet: {}", error.detail),
                    format!("{}; or give it up with `backstory rm {id}`", error.hint),
                ),
                // Among the sealed runs it is listed as damaged.
                _ => {
                    _ = fs::rename(&dir, &sealed_dir);
                    continue;
                }
            };
            let arrived = write::last_saved(&dir).unwrap_or_else(Timestamp::now);
            stranded.push(Entry { id, dir, arrived, manifest: Err(error) });
        }
        stranded
    }

    /// Removes what a seal, a removal or an import would have, had it not been killed.
    pub(super) fn sweep(&self) {
        for id in self.ids(SEALED).unwrap_or_default() {
            _ = fs::remove_dir_all(self.sealed_dir(&id).join(WORK_DIR));
        }
        self.remove_runs_in(TRASH);
        // An import holds the lock for as long as it needs the folder.
        if let Some(_guard) = self.dir.join(INCOMING).exists().then(|| self.lock().ok()).flatten() {
            self.empty_incoming();
        }
    }

    pub(super) fn remove_runs_in(&self, folder: &str) {
        for id in self.ids(folder).unwrap_or_default() {
            _ = fs::remove_dir_all(self.dir.join(folder).join(id));
        }
    }
}
