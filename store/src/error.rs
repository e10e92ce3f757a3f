//! Errors that name their cause and what to do next.

use std::fmt::Display;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// No such store or run.
    NotFound,
    /// The request itself is at fault, such as SQL that does not parse or exceeds a limit.
    Invalid,
    /// The run is still being recorded.
    Busy,
    Damaged,
    /// Written in a format that this release does not know.
    Newer,
    DiskFull,
    /// A part of the installation is missing.
    Unavailable,
    Io,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub kind: ErrorKind,
    pub detail: String,
    /// What to do next.
    pub hint: String,
}

impl Error {
    pub fn new(kind: ErrorKind, detail: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind, detail: detail.into(), hint: hint.into() }
    }

    /// `action` completes "cannot ... PATH".
    pub(crate) fn io(action: &str, path: &Path, error: io::Error) -> Self {
        let path = path.display();
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::new(
                ErrorKind::DiskFull,
                format!("cannot {action} {path}: the disk is full"),
                "free some space, for example with `backstory clean`, or set BACKSTORY_STORE to a folder \
                 on another disk",
            ),
            _ => Self::new(
                ErrorKind::Io,
                format!("cannot {action} {path}: {error}"),
                "check that path and its permissions, or set BACKSTORY_STORE to another folder",
            ),
        }
    }

    /// For a run that was open when another process removed it.
    pub(crate) fn removed(run: &str) -> Self {
        Self::new(
            ErrorKind::NotFound,
            format!("run {run} has been removed"),
            "`backstory runs` lists the others",
        )
    }

    pub(crate) fn damaged(run: &str, cause: impl Display) -> Self {
        Self::new(
            ErrorKind::Damaged,
            format!("run {run} is damaged: {cause}"),
            format!("remove it with `backstory rm {run}` and record it again"),
        )
    }
}

/// Adds the action and the path to an I/O error.
pub(crate) trait Context<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Error::io(action, path, error))
    }
}
