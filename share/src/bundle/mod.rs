//! Runs as one file: a zip of `bundle.json` and the runs' folders. docs/bundles.md has the format.

mod archive;
mod export;
mod import;
mod index;
mod unpack;

use std::fmt::Display;
use std::io;
use std::ops::Deref;
use std::path::Path;

use backstory_store::{Error, ErrorKind, Result, Store};
pub use export::{Exported, export};
pub use import::{ImportedBundle, default_run, import, is_bundle};

use crate::scratch::Scratch;

/// A store that goes when it is dropped, for looking into bundles without keeping their runs.
pub struct TemporaryStore {
    store: Store,
    _folder: Scratch,
}

impl TemporaryStore {
    pub fn new() -> Result<Self> {
        let folder = temporary_folder()?;
        Ok(Self { store: Store::open(folder.path())?, _folder: folder })
    }
}

impl Deref for TemporaryStore {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

fn temporary_folder() -> Result<Scratch> {
    Scratch::new().map_err(no_room)
}

fn no_room(error: io::Error) -> Error {
    let detail = format!("cannot write in {}: {error}", std::env::temp_dir().display());
    Error::new(ErrorKind::Io, detail, "free some space there, or set TMPDIR to another folder")
}

/// `action` completes "cannot ... PATH".
fn cannot(action: &str, path: &Path, cause: impl Display) -> Error {
    let detail = format!("cannot {action} {}: {cause}", path.display());
    Error::new(ErrorKind::Io, detail, "check that path, its permissions and the space on its disk")
}

fn damaged(cause: impl Display) -> Error {
    Error::new(ErrorKind::Damaged, cause.to_string(), "get a fresh copy, or export the run again")
}

fn too_large(cause: impl Display) -> Error {
    let hint = "take fewer runs at a time, or record fewer tests, as with `--keep failed`";
    Error::new(ErrorKind::Invalid, format!("too large: {cause}"), hint)
}
