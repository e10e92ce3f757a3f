//! Adding runs that were recorded elsewhere.

use std::fs;
use std::path::{Path, PathBuf};

use super::Store;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::manifest::{self, ManifestFile, Timestamp};
use crate::untrusted;

/// Holds runs that have passed their checks until all of them are on the store's disk.
pub(super) const INCOMING: &str = "incoming";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Imported {
    pub id: String,
    /// If not, the store had the run already.
    pub is_new: bool,
}

impl Store {
    /// Moves in the runs in `folders`, each of which is named for its id: all of them, or none if one is
    /// refused. The first becomes the latest run, unless it was recorded here.
    pub fn import(&self, folders: &[PathBuf]) -> Result<Vec<Imported>> {
        let mut runs: Vec<(&Path, ManifestFile)> = Vec::new();
        for folder in folders {
            let file = ManifestFile::read(folder, untrusted::check(folder)?.id())?;
            match runs.iter().find(|(_, earlier)| earlier.run.id == file.run.id) {
                Some((_, earlier)) if earlier.tables == file.tables => {}
                Some(_) => {
                    let detail = format!("two of the runs have the id {}, but differ", file.run.id);
                    return Err(Error::new(ErrorKind::Invalid, detail, "import one of them at a time"));
                }
                None => runs.push((folder, file)),
            }
        }

        self.create_folders()?;
        let _guard = self.lock()?;
        self.empty_incoming();
        let imported = self.adopt(runs, &self.dir.join(INCOMING));
        self.empty_incoming();
        imported
    }

    /// The caller holds the store's lock. What is no run stays, since the folder may be the user's own.
    pub(super) fn empty_incoming(&self) {
        self.remove_runs_in(INCOMING);
        _ = fs::remove_dir(self.dir.join(INCOMING));
    }

    fn adopt(&self, runs: Vec<(&Path, ManifestFile)>, incoming: &Path) -> Result<Vec<Imported>> {
        // Later than any run that is here, even if the clock has been set back.
        let newest = self
            .ids(super::SEALED)?
            .into_iter()
            .filter_map(|id| Some(ManifestFile::read(&self.sealed_dir(&id), &id).ok()?.run.arrived().0));
        let last = Timestamp::now().0.max(newest.max().unwrap_or(0)).saturating_add(runs.len() as u64);
        let (mut imported, mut moves) = (Vec::new(), Vec::new());
        for ((folder, file), rank) in runs.into_iter().zip(0..) {
            let id = file.run.id.clone();
            let (staged, sealed) = (incoming.join(&id), self.sealed_dir(&id));
            let present = self.same_run(&file)?;
            imported.push(Imported { id, is_new: present.is_none() });
            let mut file = match present {
                Some(present) if present.run.imported.is_none() => continue,
                Some(present) => {
                    fs::create_dir_all(&staged).cannot("create", &staged)?;
                    moves.push((staged.join(manifest::FILE_NAME), sealed.join(manifest::FILE_NAME)));
                    present
                }
                None => {
                    move_folder(folder, &staged)?;
                    moves.push((staged.clone(), sealed));
                    file
                }
            };
            file.run.imported = Some(Timestamp(last - rank));
            manifest::write_atomically(&staged.join(manifest::FILE_NAME), &file)?;
        }
        moves.iter().try_for_each(|(from, to)| fs::rename(from, to).cannot("create", to))?;
        Ok(imported)
    }

    /// The store's own copy of a run, if it has one; an error if the id stands for anything else here.
    fn same_run(&self, file: &ManifestFile) -> Result<Option<ManifestFile>> {
        let (run, id) = (&file.run, &file.run.id);
        if !self.sealed_dir(id).exists() && !self.unsealed_dir(id).exists() {
            return Ok(None);
        }
        let is_same = |present: &ManifestFile| match present.run.imported {
            Some(_) => present.tables == file.tables && present.run.started == run.started,
            // The original has all that a copy has, and its secrets too.
            None => (present.run.started, present.run.counts.events()) == (run.started, run.counts.events()),
        };
        ManifestFile::read(&self.sealed_dir(id), id).ok().filter(is_same).map(Some).ok_or_else(|| {
            Error::new(
                ErrorKind::Invalid,
                format!("the store already has a run {id}, with other content"),
                format!(
                    "remove that one with `backstory rm {id}`, or set {} to another folder",
                    Self::VARIABLE
                ),
            )
        })
    }
}

fn move_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to).cannot("create", to)?;
    for entry in fs::read_dir(from).cannot("read", from)? {
        let name = entry.cannot("read", from)?.file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        // The two may be on different disks.
        fs::rename(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop)).cannot("write", &to)?;
    }
    Ok(())
}
