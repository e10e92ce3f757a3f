//! Finding the bundles in files, folders and zips, and adding their runs to a store.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use backstory_store::{Error, ErrorKind, Imported, Listing, Result, Store};

use super::archive::{Archive, Budget, MAGIC, may_hold_bundles};
use super::unpack::unpack;
use super::{cannot, damaged, index, no_room, temporary_folder, too_large};

/// A zip of the zips that a service has made of each shard's bundle.
const MOST_WRAPPERS: usize = 2;
const DEEPEST_FOLDER: usize = 4;
const MOST_FOLDER_ENTRIES: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImportedBundle {
    /// Its path, followed by its path in each zip around it.
    pub name: String,
    /// In the order of their export.
    pub runs: Vec<Imported>,
}

/// Whether `path` is a file that begins as a bundle or any other zip does.
pub fn is_bundle(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *MAGIC
}

/// Adds the runs of all bundles at or in `paths` to the store, or none if any is refused.
pub fn import(store: &Store, paths: &[PathBuf]) -> Result<Vec<ImportedBundle>> {
    let staging = temporary_folder()?;
    let mut found = Found { staging: staging.path(), bundles: Vec::new(), entries: 0 };
    for path in paths {
        let before = found.bundles.len();
        match path.is_dir() {
            true => found.in_folder(path, 0)?,
            false => found.in_file(path)?,
        }
        if found.bundles.len() == before {
            let detail = format!("there is no bundle in {}", path.display());
            return Err(Error::new(
                ErrorKind::Invalid,
                detail,
                "`backstory export FILE` or `backstory ci` writes one",
            ));
        }
    }

    let mut order: Vec<&Unpacked> = found.bundles.iter().collect();
    order.sort_by_key(|bundle| !bundle.has_failed());
    let folders = order.iter().flat_map(|bundle| bundle.runs.iter().map(|id| bundle.folder.join(id)));
    let imported = store.import(&folders.collect::<Vec<_>>()).map_err(|error| {
        let holders = found.bundles.iter().filter(|it| it.runs.iter().any(|id| error.detail.contains(id)));
        let names: Vec<&str> = holders.map(|bundle| bundle.name.as_str()).collect();
        if names.is_empty() { error } else { within(&names.join(" or "), error) }
    })?;
    let entry = |id: &String| imported.iter().find(|run| run.id == *id).cloned();
    let view =
        |it: Unpacked| ImportedBundle { name: it.name, runs: it.runs.iter().filter_map(entry).collect() };
    Ok(found.bundles.into_iter().map(view).collect())
}

/// The run to look at first: of the bundles' first runs, the first that failed.
pub fn default_run<'a>(store: &Store, bundles: &'a [ImportedBundle]) -> Option<&'a str> {
    let firsts = bundles.iter().filter_map(|bundle| bundle.runs.first()).map(|run| run.id.as_str());
    firsts.min_by_key(|id| !store.recording(Some(id)).is_ok_and(|run| run.manifest().has_failed()))
}

fn within(name: &str, error: Error) -> Error {
    Error { detail: format!("cannot open {name}: {}", error.detail), ..error }
}

struct Unpacked {
    name: String,
    /// Holds a folder for each run.
    folder: PathBuf,
    runs: Vec<String>,
}

impl Unpacked {
    fn has_failed(&self) -> bool {
        let manifest = fs::read(self.folder.join(&self.runs[0]).join(Listing::MANIFEST)).unwrap_or_default();
        Listing::parse(&manifest).is_ok_and(|listing| listing.run.has_failed())
    }
}

struct Found<'a> {
    staging: &'a Path,
    bundles: Vec<Unpacked>,
    /// Of folders, so far.
    entries: usize,
}

impl Found<'_> {
    /// Links are not followed, and hidden folders such as `.git` not entered.
    fn in_folder(&mut self, folder: &Path, depth: usize) -> Result<()> {
        let entries = fs::read_dir(folder).map_err(|error| cannot("read", folder, error))?;
        let mut entries: Vec<_> = entries.flatten().take(MOST_FOLDER_ENTRIES + 1).collect();
        self.entries += entries.len();
        if self.entries > MOST_FOLDER_ENTRIES {
            let detail = format!("there are too many files to look through, as in {}", folder.display());
            return Err(Error::new(ErrorKind::Invalid, detail, "name the bundles, or their own folder"));
        }
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            match entry.file_type() {
                _ if name.starts_with('.') => {}
                Ok(kind) if kind.is_dir() && depth < DEEPEST_FOLDER => self.in_folder(&path, depth + 1)?,
                Ok(kind) if kind.is_file() && may_hold_bundles(&name, File::open(&path).ok()) => {
                    self.in_file(&path)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn in_file(&mut self, path: &Path) -> Result<()> {
        let name = path.display().to_string();
        let facts = fs::metadata(path).map_err(|error| cannot("read", path, error))?;
        // Opening a pipe would wait for its writer.
        let file = facts
            .is_file()
            .then(|| File::open(path))
            .transpose()
            .map_err(|error| cannot("read", path, error))?;
        let Some(file) = file.filter(|_| is_bundle(path)) else {
            let cause = if facts.len() < MAGIC.len() as u64 {
                "it is empty or truncated"
            } else {
                "it is no bundle or zip"
            };
            return Err(within(&name, damaged(cause)));
        };
        let mut budget = Budget::for_file(facts.len()).map_err(|error| within(&name, error))?;
        self.in_zip(file, name, 0, &mut budget)
    }

    fn in_zip(&mut self, file: File, name: String, wrappers: usize, budget: &mut Budget) -> Result<()> {
        let named = |error| within(&name, error);
        let mut archive = Archive::open(file, budget).map_err(named)?;
        let names = || archive.entries.iter().map(|entry| entry.name.as_str());
        // A bundle that has lost its index is still no wrapper.
        let has_lost_index = names().all(|name| name.starts_with("runs/"))
            && names().any(|name| name.ends_with("/manifest.json"));
        if has_lost_index || names().any(|name| name == index::FILE_NAME) {
            let folder = self.staging.join(self.bundles.len().to_string());
            let runs = unpack(archive, &folder, budget).map_err(named)?;
            self.bundles.push(Unpacked { name, folder, runs });
            return match self.bundles.len() > index::MAX_RUNS {
                true => Err(too_large("there are more than 1,000 bundles")),
                false => Ok(()),
            };
        }

        let mut entries = if wrappers < MOST_WRAPPERS { archive.entries.clone() } else { Vec::new() };
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        // The Finder adds a `._NAME` for each file.
        entries.retain(|entry| !entry.is_link && !entry.name.starts_with("__MACOSX/"));
        for entry in entries {
            if archive.may_hold_bundles(&entry) {
                let mut inner = tempfile::tempfile_in(self.staging).map_err(no_room)?;
                budget.spend(entry.bytes).and_then(|()| archive.copy(&entry, &mut inner)).map_err(named)?;
                self.in_zip(inner, format!("{name}: {}", entry.name), wrappers + 1, budget)?;
            }
        }
        Ok(())
    }
}
