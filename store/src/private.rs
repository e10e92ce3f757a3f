//! What a run must remember so that its secrets can be removed later, and must show to nobody.
//!
//! The manifest does not name the file, so no copy of the run has it and SQL cannot open it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use crate::error::{Context, Result};
use crate::read::Recording;

pub const PRIVATE_FILE: &str = "private";
const HEADER: &[u8] = b"backstory private 1\n";
/// No encryption: it only keeps a search of the project's folder from printing the secrets.
const MASK: u8 = 0xaa;
const VARIABLE: u8 = b'v';
const PATTERN: u8 = b'p';

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Private {
    /// Each name and value that an environment variable of the run had.
    pub variables: Vec<(String, String)>,
    /// The `redact` patterns at the time. One may spell out a secret.
    pub patterns: Vec<String>,
}

/// Writes at once, so that a run which is recovered has all that was noted.
pub struct PrivateWriter {
    path: PathBuf,
    file: File,
    noted: HashSet<Box<[u8]>>,
}

impl PrivateWriter {
    pub(crate) fn create(dir: &Path) -> Result<Self> {
        let path = dir.join(PRIVATE_FILE);
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.append(true).create(true).open(&path).cannot("create", &path)?;
        if file.metadata().cannot("read", &path)?.len() == 0 {
            file.write_all(HEADER).cannot("write", &path)?;
        }
        Ok(Self { path, file, noted: HashSet::default() })
    }

    /// `entries` are `NAME=VALUE`, with a NUL between them.
    pub fn variables(&mut self, entries: &[u8]) {
        let entries = entries.split(|&byte| byte == 0);
        let fresh: Vec<_> =
            entries.filter(|&entry| !self.noted.contains(entry) && self.noted.insert(entry.into())).collect();
        self.append(VARIABLE, fresh);
    }

    pub fn patterns(&mut self, patterns: &[String]) {
        self.append(PATTERN, patterns.iter().map(String::as_bytes).collect());
    }

    fn append(&mut self, kind: u8, entries: Vec<&[u8]>) {
        let plain = entries.into_iter().flat_map(|entry| [&[kind], entry, &[0]].concat());
        let masked: Vec<u8> = plain.map(|byte| byte ^ MASK).collect();
        if self.file.write_all(&masked).is_err() {
            // A part of the list would be taken for all of it. With its header spoilt, no later writer starts another.
            _ = self.file.set_len(1).or_else(|_| fs::remove_file(&self.path));
        }
    }
}

impl Recording {
    /// `None` for a run that was recorded elsewhere, or could not note it.
    pub fn private(&self) -> Result<Option<Private>> {
        let path = self.dir().join(PRIVATE_FILE);
        let file = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.cannot("read", &path)?,
        };
        let Some(masked) = file.strip_prefix(HEADER) else { return Ok(None) };
        let plain: Vec<u8> = masked.iter().map(|byte| byte ^ MASK).collect();
        let mut private = Private::default();
        for (&kind, entry) in plain.split(|&byte| byte == 0).filter_map(<[u8]>::split_first) {
            let entry = String::from_utf8_lossy(entry);
            match (kind, entry.split_once('=')) {
                (VARIABLE, Some((name, value))) => private.variables.push((name.into(), value.into())),
                (PATTERN, _) => private.patterns.push(entry.into()),
                _ => {}
            }
        }
        Ok(Some(private))
    }
}
