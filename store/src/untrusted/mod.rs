//! Checking a run that came from elsewhere, from the cheapest check to the dearest.

mod consistency;
mod listing;
mod pages;

use std::fs;
use std::path::Path;

pub use listing::{ListedFile, Listing};

use crate::error::{Context, Error, ErrorKind, Result};
use crate::manifest::FILE_NAME;
use crate::read::Recording;

/// Passes a folder that holds just a run's files, none of which would mislead a reader.
pub(crate) fn check(dir: &Path) -> Result<Recording> {
    let id = dir.file_name().unwrap_or_default().to_string_lossy();
    check_run(dir, &id).map_err(with_hint_for_import)
}

/// The usual hints are for a run that is in the store.
fn with_hint_for_import(error: Error) -> Error {
    let hint = match error.kind {
        ErrorKind::Damaged => "get a fresh copy, or export the run again",
        ErrorKind::Newer => "upgrade backstory",
        _ => return error,
    };
    Error { hint: hint.into(), ..error }
}

fn check_run(dir: &Path, id: &str) -> Result<Recording> {
    let size_of = |name: &str| match fs::symlink_metadata(dir.join(name)) {
        Ok(file) if file.is_file() => Ok(file.len()),
        Ok(_) => Err(Error::damaged(id, format!("{name} is a link or a folder"))),
        Err(_) => Err(Error::damaged(id, format!("{name} is missing"))),
    };
    Listing::check_manifest_size(size_of(FILE_NAME)?)?;
    let path = dir.join(FILE_NAME);
    let listing = Listing::parse(&fs::read(&path).cannot("read", &path)?)?;
    for ListedFile { name, bytes: expected, .. } in &listing.files {
        let bytes = size_of(name)?;
        if bytes != *expected {
            return Err(Error::damaged(id, format!("{name} has {bytes} bytes instead of {expected}")));
        }
    }
    if fs::read_dir(dir).cannot("read", dir)?.count() != listing.files.len() + 1 {
        return Err(Error::damaged(id, "it has a file that its manifest does not list"));
    }

    let recording = Recording::open(dir)?;
    recording.verify()?;
    recording.patch()?;
    pages::check(&recording)?;
    consistency::check(&recording)?;
    Ok(recording)
}

fn too_large(what: impl std::fmt::Display) -> Error {
    let hint = "record fewer tests, as with `--keep failed`, and export that run";
    Error::new(ErrorKind::Invalid, format!("too large: {what}"), hint)
}
