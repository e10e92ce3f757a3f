//! Temporary folders, which may hold gigabytes. Those of a process that was killed go with the next one's.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

const PREFIX: &str = "backstory-scratch-";

pub(crate) struct Scratch {
    folder: TempDir,
    /// Says that the folder is in use. Not every system can lock one.
    _lock: Option<File>,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    fn within(parent: &Path) -> io::Result<Self> {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
            _ = remove_if_abandoned(&entry.path());
        }
        let mut builder = tempfile::Builder::new();
        // It may hold secrets.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(PREFIX).tempdir_in(parent)?;
        let lock = File::open(folder.path()).and_then(|lock| lock.lock().map(|()| lock));
        Ok(Self { folder, _lock: lock.ok() })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_if_abandoned(folder: &Path) -> io::Result<()> {
    // An empty one may be just about to be locked.
    if fs::read_dir(folder)?.next().is_some() && File::open(folder)?.try_lock().is_ok() {
        fs::remove_dir_all(folder)?;
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn an_abandoned_folder_goes_and_one_in_use_stays() {
        let parent = tempfile::tempdir().unwrap();
        let in_use = Scratch::within(parent.path()).unwrap();
        let [abandoned, other] = [PREFIX, "backstory-0"].map(|name| parent.path().join(name));
        for folder in [in_use.path(), &abandoned, &other] {
            fs::create_dir_all(folder.join("runs")).unwrap();
        }
        Scratch::within(parent.path()).unwrap();
        assert_eq!([in_use.path(), &abandoned, &other].map(Path::exists), [true, false, true]);
    }
}
