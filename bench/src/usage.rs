//! The CPU time and memory of a command, as the kernel counts them.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// User and system time of the command and of all that it waited for.
    pub cpu_seconds: f64,
    /// The peak resident size of the largest of those processes.
    pub peak_bytes: u64,
}

/// A file that gathers the usage of commands, wherever in a tree of processes they run.
pub struct Meter(PathBuf);

impl Meter {
    pub fn new(file: PathBuf) -> Result<Self> {
        fs::write(&file, "")?;
        Ok(Self(file))
    }

    /// The words that run `command` and add its usage to this meter.
    pub fn around(&self, command: &[String]) -> Result<Vec<String>> {
        let start = [&std::env::current_exe()?, Path::new("usage"), &self.0, Path::new("--")];
        Ok(start.iter().map(|word| word.to_string_lossy().into_owned()).chain(command.to_vec()).collect())
    }

    /// The total since it was last taken.
    pub fn take(&self) -> Result<Usage> {
        let text = fs::read_to_string(&self.0)?;
        ensure!(!text.is_empty(), "nothing was measured in {}", self.0.display());
        fs::write(&self.0, "")?;
        text.lines().try_fold(Usage::default(), |total, line| {
            let usage: Usage = serde_json::from_str(line)?;
            let peak_bytes = total.peak_bytes.max(usage.peak_bytes);
            Ok(Usage { cpu_seconds: total.cpu_seconds + usage.cpu_seconds, peak_bytes })
        })
    }
}

/// What the words of [`Meter::around`] do. Says whether the command succeeded.
pub fn run_and_report(file: &Path, command: &[OsString]) -> Result<bool> {
    let status = Command::new(&command[0]).args(&command[1..]).status()?;
    let counted = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let cpu_seconds = (counted.user_time() + counted.system_time()).num_microseconds() as f64 / 1e6;
    let usage = Usage { cpu_seconds, peak_bytes: counted.max_rss() as u64 * 1024 };
    writeln!(fs::File::options().append(true).open(file)?, "{}", serde_json::to_string(&usage)?)?;
    Ok(status.success())
}
