//! Recording several commands in turn, with their output kept out of the way.

use std::ffi::OsString;
use std::fs::File;
use std::io::{IsTerminal, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Conduct, Outcome, console, record_with};
use crate::launch::shell_line;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
use crate::process::Supervisor;
use crate::{Error, Injection, Options};

/// Of a longer output, only the end is read.
const OUTPUT_BYTES: u64 = 1 << 20;

pub struct Series {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    pub(super) supervisor: Supervisor,
    store: PathBuf,
}

/// A command, and where it runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Errand {
    pub command: Vec<OsString>,
    pub folder: PathBuf,
}

pub struct Attempt {
    pub errand: Errand,
    pub outcome: Outcome,
    /// What the command printed, to either stream.
    pub output: String,
}

impl Errand {
    pub fn new(command: impl IntoIterator<Item = impl Into<OsString>>, folder: &Path) -> Self {
        Self { command: command.into_iter().map(Into::into).collect(), folder: folder.to_owned() }
    }

    /// As it would be typed.
    pub fn line(&self) -> String {
        shell_line(&self.command)
    }
}

impl Series {
    /// It takes over the process's signals and children, so there can be only one, made before any
    /// thread is started. Its runs go to the store in the folder `store`.
    pub fn new(store: &Path) -> Result<Self, Error> {
        super::check_platform()?;
        Ok(Self {
            #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
            supervisor: Supervisor::new().map_err(super::run::no_process)?,
            store: store.to_owned(),
        })
    }

    pub fn record(
        &self,
        errand: &Errand,
        options: &Options,
        injection: Option<&Injection>,
    ) -> Result<Attempt, Error> {
        attempt(errand, |output| {
            let (folder, store) = (Some(errand.folder.as_path()), Some(self.store.as_path()));
            let (output, series) = (Some(output), Some(self));
            let conduct = Conduct {
                quiet: true,
                stops_on_signal: true,
                output,
                folder,
                store,
                series,
                injection,
                ..Conduct::default()
            };
            Ok(record_with(&errand.command, options, &conduct))
        })
    }

    /// Runs a command, such as a build, without recording it.
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    pub fn run(&self, errand: &Errand, timeout: Option<Duration>) -> Result<Attempt, Error> {
        attempt(errand, |output| {
            let launch = crate::launch::Launch {
                command: errand.command.clone(),
                folder: Some(errand.folder.clone()),
                output: Some(output.try_clone().map_err(super::run::no_process)?),
                ..Default::default()
            };
            Ok(super::plain::run_under(&self.supervisor, &launch, timeout))
        })
    }

    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    pub fn run(&self, errand: &Errand, timeout: Option<Duration>) -> Result<Attempt, Error> {
        self.record(errand, &Options { timeout, ..Options::default() }, None)
    }
}

fn attempt(errand: &Errand, work: impl FnOnce(&File) -> Result<Outcome, Error>) -> Result<Attempt, Error> {
    let failed = |error: std::io::Error| {
        Error::new(
            format!("the command's output cannot be kept: {error}"),
            "check TMPDIR, and the room there",
        )
    };
    if std::io::stderr().is_terminal() {
        console::say(&format!("running {}", errand.line()));
    }
    let (mut file, mut bytes) = (tempfile::tempfile().map_err(failed)?, Vec::new());
    let outcome = work(&file)?;
    let start = file.metadata().map_err(failed)?.len().saturating_sub(OUTPUT_BYTES);
    file.seek(SeekFrom::Start(start))
        .and_then(|_| file.take(OUTPUT_BYTES).read_to_end(&mut bytes))
        .map_err(failed)?;
    Ok(Attempt { errand: errand.clone(), outcome, output: String::from_utf8_lossy(&bytes).into_owned() })
}
