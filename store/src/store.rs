//! A folder of runs that several processes use at once.

mod import;
mod recovery;

use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, io};

pub use import::Imported;

use crate::catalogue;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::manifest::{self, Manifest, RunInfo, Timestamp};
use crate::read::Recording;
use crate::write::{RunWriter, WORK_DIR};

const SEALED: &str = "runs";
pub(crate) const UNSEALED: &str = "unsealed";
const TRASH: &str = "trash";
const LOCK: &str = "lock";
/// Each open recording has caches of its own.
const OPEN_RECORDINGS: usize = 4;

#[derive(Clone, Debug)]
pub struct Store {
    dir: PathBuf,
    /// The most recently used comes last.
    open: Arc<Mutex<Vec<Opened>>>,
}

#[derive(Debug)]
struct Opened {
    recording: Arc<Recording>,
    /// Its manifest's, since another process may remove the run, or import another copy in its place.
    stamp: String,
}

/// A run that is damaged, newer than this release, or cut short and not yet recovered.
#[derive(Clone, Debug)]
pub struct UnreadableRun {
    pub id: String,
    pub error: Error,
}

struct Entry {
    id: String,
    dir: PathBuf,
    arrived: Timestamp,
    manifest: Result<Manifest>,
}

impl Store {
    /// The name of a store in a project's root.
    pub const DIR_NAME: &str = ".backstory";
    /// The environment variable that names a store elsewhere.
    pub const VARIABLE: &str = "BACKSTORY_STORE";

    /// Creates nothing until a run is begun. Seals what killed recorders have left.
    pub fn open(dir: &Path) -> Result<Self> {
        let store = Self { dir: std::path::absolute(dir).cannot("open", dir)?, open: Arc::default() };
        if store.dir.exists() && !store.dir.is_dir() {
            return Err(Error::io("open", &store.dir, io::ErrorKind::NotADirectory.into()));
        }
        store.recover();
        Ok(store)
    }

    /// The store in `BACKSTORY_STORE`, or else the nearest at or above `cwd`. Failing both, the one that
    /// a recording would make in `cwd`, which has no runs.
    pub fn locate(cwd: &Path) -> Result<Self> {
        if let Some(dir) = env::var_os(Self::VARIABLE).filter(|dir| !dir.is_empty()) {
            return Self::open(&cwd.join(dir));
        }
        let nearest = cwd.ancestors().map(|dir| dir.join(Self::DIR_NAME)).find(|dir| dir.is_dir());
        Self::open(&nearest.unwrap_or_else(|| cwd.join(Self::DIR_NAME)))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn begin(&self, info: RunInfo) -> Result<RunWriter> {
        self.create_folders()?;
        let guard = self.lock()?;
        let mut id = random_id();
        while self.unsealed_dir(&id).exists() || self.sealed_dir(&id).exists() {
            id = random_id();
        }
        let (dir, sealed_dir) = (self.unsealed_dir(&id), self.sealed_dir(&id));
        let work = dir.join(WORK_DIR);
        fs::create_dir_all(&work).cannot("create", &work)?;
        let lock = lock(&work.join(LOCK))?;
        drop(guard);
        RunWriter::create(Manifest::begin(id, info), dir, sealed_dir, lock)
    }

    /// The runs that can be read, newest first.
    pub fn runs(&self) -> Result<Vec<Manifest>> {
        Ok(self.entries()?.into_iter().filter_map(|entry| entry.manifest.ok()).collect())
    }

    /// The runs that [`Store::runs`] leaves out, newest first.
    pub fn unreadable(&self) -> Result<Vec<UnreadableRun>> {
        let unreadable = |entry: Entry| Some(UnreadableRun { error: entry.manifest.err()?, id: entry.id });
        Ok(self.entries()?.into_iter().filter_map(unreadable).collect())
    }

    /// The run with this id, or the newest with this label, or else the newest that is no experiment.
    pub fn recording(&self, id_or_label: Option<&str>) -> Result<Arc<Recording>> {
        loop {
            let id = match self.sealed_id(id_or_label) {
                Some(id) => id.to_owned(),
                None => self.resolve(id_or_label)?.manifest?.id,
            };
            match self.open_sealed(&id) {
                // Another process has just removed it.
                Err(_) if !self.sealed_dir(&id).exists() => {}
                result => return result,
            }
        }
    }

    fn open_sealed(&self, id: &str) -> Result<Arc<Recording>> {
        let stamp_of = |dir: &Path| catalogue::stamp(&dir.join(manifest::FILE_NAME));
        let mut open = self.open_recordings();
        open.retain(|opened| opened.stamp == stamp_of(opened.recording.dir()));
        let opened = match open.iter().position(|opened| opened.recording.id() == id) {
            Some(position) => open.remove(position),
            None => {
                let dir = self.sealed_dir(id);
                Opened { stamp: stamp_of(&dir), recording: Arc::new(Recording::open(&dir)?) }
            }
        };
        if open.len() == OPEN_RECORDINGS {
            open.remove(0);
        }
        let recording = opened.recording.clone();
        open.push(opened);
        Ok(recording)
    }

    /// Removes a run, readable or not, and returns its id.
    pub fn remove(&self, id_or_label: &str) -> Result<String> {
        // A run that could not be recovered, for want of space, must still be removable.
        if is_id(id_or_label)
            && let Some(_claim) = self.claim(id_or_label)
        {
            self.throw_away(id_or_label, &self.unsealed_dir(id_or_label))?;
            return Ok(id_or_label.to_owned());
        }
        let Entry { id, dir, .. } = self.resolve(Some(id_or_label))?;
        self.throw_away(&id, &dir)?;
        Ok(id)
    }

    /// The size of the runs that are not being recorded.
    pub fn bytes(&self) -> Result<u64> {
        Ok(self.entries()?.iter().map(|entry| self.size(entry)).sum())
    }

    /// Removes the oldest runs until the rest take at most `max_bytes`, and returns their ids. The newest
    /// run stays, and so does any that is being recorded.
    pub fn clean(&self, max_bytes: u64) -> Result<Vec<String>> {
        self.sweep();
        let entries = self.entries()?;
        let mut total: u64 = entries.iter().map(|entry| self.size(entry)).sum();
        let mut removed = Vec::new();
        for entry in entries.into_iter().skip(1).rev() {
            if total <= max_bytes {
                break;
            }
            total = total.saturating_sub(self.size(&entry));
            self.throw_away(&entry.id, &entry.dir)?;
            removed.push(entry.id);
        }
        Ok(removed)
    }

    fn sealed_dir(&self, id: &str) -> PathBuf {
        self.dir.join(SEALED).join(id)
    }

    pub(crate) fn unsealed_dir(&self, id: &str) -> PathBuf {
        self.dir.join(UNSEALED).join(id)
    }

    fn create_folders(&self) -> Result<()> {
        // A folder that holds other things is not ours to hide from git.
        let is_ours = fs::read_dir(&self.dir).map_or(true, |mut entries| entries.next().is_none())
            || self.dir.ends_with(Self::DIR_NAME);
        for dir in [SEALED, UNSEALED].map(|name| self.dir.join(name)) {
            fs::create_dir_all(&dir).cannot("create", &dir)?;
        }
        let ignore = self.dir.join(".gitignore");
        if is_ours && fs::metadata(&ignore).map_or(true, |file| file.len() == 0) {
            fs::write(&ignore, "*\n").cannot("write", &ignore)?;
        }
        Ok(())
    }

    fn open_recordings(&self) -> MutexGuard<'_, Vec<Opened>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Held while a run's folder exists without its lock, so that nobody takes the run for dead.
    fn lock(&self) -> Result<File> {
        lock(&self.dir.join(LOCK))
    }

    pub(crate) fn ids(&self, folder: &str) -> Result<Vec<String>> {
        let dir = self.dir.join(folder);
        let entries = match fs::read_dir(&dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.cannot("read", &dir)?,
        };
        let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        Ok(names.filter(|name| is_id(name)).collect())
    }

    /// The runs that are not being recorded, newest first.
    fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries = self.stranded();
        let ids = self.ids(SEALED)?;
        let manifests = match ids.is_empty() {
            true => Vec::new(),
            false => catalogue::manifests(&self.dir, &self.dir.join(SEALED), &ids),
        };
        entries.extend(ids.into_iter().zip(manifests).filter_map(|(id, manifest)| {
            let dir = self.sealed_dir(&id);
            let arrived = match &manifest {
                Ok(manifest) => manifest.arrived(),
                // No folder means that another process has just removed the run.
                Err(_) => fs::metadata(&dir).and_then(|dir| dir.modified()).ok()?.into(),
            };
            Some(Entry { id, dir, arrived, manifest })
        }));
        entries.sort_by_cached_key(|entry| Reverse((entry.arrived, entry.id.clone())));
        Ok(entries)
    }

    fn size(&self, entry: &Entry) -> u64 {
        match &entry.manifest {
            Ok(manifest) => manifest.bytes,
            Err(_) => {
                let files = fs::read_dir(&entry.dir).into_iter().flatten().flatten();
                files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
            }
        }
    }

    /// Spares listing the runs.
    fn sealed_id<'a>(&self, name: Option<&'a str>) -> Option<&'a str> {
        name.filter(|name| is_id(name) && self.sealed_dir(name).exists())
    }

    fn resolve(&self, name: Option<&str>) -> Result<Entry> {
        let mut entries = self.entries()?;
        let label = |entry: &Entry| entry.manifest.as_ref().ok().and_then(|run| run.label.clone());
        let first = |is_it: &dyn Fn(&Entry) -> bool| entries.iter().position(is_it);
        let named = |is_name: &dyn Fn(&str) -> bool| {
            first(&|entry| is_name(&entry.id))
                .or_else(|| first(&|it| label(it).is_some_and(|it| is_name(&it))))
        };
        let found = match name {
            Some(name) => {
                named(&|it| it == name).or_else(|| named(&|it| it.eq_ignore_ascii_case(name.trim())))
            }
            // An experiment does not show what the program itself did.
            None => first(&|entry| !entry.manifest.as_ref().is_ok_and(|run| run.injected.is_some()))
                .or_else(|| first(&|_| true)),
        };
        if let Some(position) = found {
            return Ok(entries.swap_remove(position));
        }

        let unsealed = self.ids(UNSEALED)?;
        if let Some(id) = unsealed.iter().find(|id| name.is_none_or(|name| name == *id)) {
            let detail = format!("run {id} is not sealed yet");
            return Err(Error::new(ErrorKind::Busy, detail, "wait until its `backstory record` has ended"));
        }
        Err(match name {
            Some(name) if !entries.is_empty() => Error::new(
                ErrorKind::NotFound,
                format!("no run has the id or label {name:?}"),
                format!("`backstory runs` lists them; the latest is {}", entries[0].id),
            ),
            _ => Error::new(
                ErrorKind::NotFound,
                format!("there are no runs in {}", self.dir.display()),
                "record one with `backstory record COMMAND`, such as `backstory record cargo test`",
            ),
        })
    }

    /// Renames the run first, so that nobody sees half of it. A full disk may refuse even that.
    fn throw_away(&self, id: &str, dir: &Path) -> Result<()> {
        self.open_recordings().retain(|opened| opened.recording.id() != id);
        let trash = self.dir.join(TRASH);
        _ = fs::create_dir(&trash);
        let renamed = fs::rename(dir, trash.join(id)).is_ok();
        self.remove_runs_in(TRASH);
        match if renamed { Ok(()) } else { fs::remove_dir_all(dir) } {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            other => other.cannot("remove", dir),
        }
    }
}

fn open_lock(path: &Path) -> io::Result<File> {
    File::options().create(true).write(true).truncate(false).open(path)
}

/// The system releases the lock when the process ends, however it ends.
fn lock(path: &Path) -> Result<File> {
    let file = open_lock(path).cannot("create", path)?;
    file.lock().cannot("lock", path)?;
    Ok(file)
}

/// Letters and digits alternate, so that an id is neither a word nor a number. Look-alikes are left out.
fn random_id() -> String {
    const ALPHABETS: [&[u8]; 2] = [b"abcdefghjkmnpqrstuvwxyz", b"23456789"];
    let pick = |alphabet: &[u8]| char::from(alphabet[fastrand::usize(..alphabet.len())]);
    (0..5).map(|position| pick(ALPHABETS[position % 2])).collect()
}

/// Whether `name` has the form of an id, now or in a release with longer ones. Nothing else in the
/// store's folders is ever touched.
pub(crate) fn is_id(name: &str) -> bool {
    (5..=16).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
        && name.as_bytes()[0].is_ascii_lowercase()
        && name.as_bytes()[1].is_ascii_digit()
}
