//! `backstory record`: runs a command under the probes, seals the run and says what to do next.

pub mod console;
mod diagnosis;
mod outcome;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod plain;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod run;
mod series;
mod summary;
mod unmatched;

use std::ffi::OsString;

use crate::{Error, Options};
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
use run::run;

/// The statuses that are not the command's own. They are those of `timeout` and of shells.
mod status {
    pub const TIMED_OUT: u8 = 124;
    pub const OWN_FAILURE: u8 = 125;
    pub const NOT_EXECUTABLE: u8 = 126;
    pub const NOT_FOUND: u8 = 127;
    pub const INTERRUPTED: u8 = 130;
}

pub use diagnosis::did_not_start;
pub use outcome::{CommandEnd, Conduct, Outcome};
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub use plain::run_plainly;
pub use series::{Attempt, Errand, Series};
pub use status::{OWN_FAILURE, TIMED_OUT};

/// Records `command` and gives the status to exit with. All that it has to say goes to standard error.
///
/// It takes over the process's signals and children, so it must be called once, before any thread
/// is started.
pub fn record(command: &[OsString], options: &Options) -> u8 {
    record_with(command, options, &Conduct::default()).status
}

/// As [`record`], for a caller that goes on to use the run.
pub fn record_with(command: &[OsString], options: &Options, conduct: &Conduct) -> Outcome {
    let outcome = run(command, options, conduct)
        .unwrap_or_else(|error| Outcome::not_started(status::OWN_FAILURE, error));
    if !conduct.quiet {
        outcome.lines.iter().for_each(|line| console::say(line));
    }
    outcome
}

pub fn check_platform() -> Result<(), Error> {
    use std::env::consts::{ARCH, OS};
    if (OS, ARCH) == ("linux", "x86_64") {
        return Ok(());
    }
    Err(Error::new(
        format!("recording needs Linux on x86-64, and this is {OS} on {ARCH}"),
        "record in an x86-64 Linux container or in CI; every other command works here, on a copy of \
         the `.backstory` folder",
    ))
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn run(_: &[OsString], _: &Options, _: &Conduct) -> Result<Outcome, Error> {
    check_platform().map(|()| Outcome::default())
}
