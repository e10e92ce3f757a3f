//! Folders of files and command lines for unit tests.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

pub struct Tree {
    _guard: tempfile::TempDir,
    top: PathBuf,
}

impl Tree {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let guard = tempfile::tempdir().unwrap();
        let tree = Self { top: guard.path().canonicalize().unwrap(), _guard: guard };
        for (path, text) in files {
            tree.write(path, text);
        }
        tree
    }

    pub fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.top.join(path)
    }
}

/// The words of a command line, as a shell splits it.
pub fn words(line: &str) -> Vec<OsString> {
    shlex::split(line).unwrap().into_iter().map(OsString::from).collect()
}
