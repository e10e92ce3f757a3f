//! `backstory record`: runs a command under the probes, seals the run and says what to do next.

pub(crate) mod console;
mod diagnosis;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod run;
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

pub use status::OWN_FAILURE;

/// Records `command` and gives the status to exit with. All that it has to say goes to standard error.
///
/// It takes over the process's signals and children, so it must be called once, before any thread
/// is started.
pub fn record(command: &[OsString], options: &Options) -> u8 {
    run(command, options).unwrap_or_else(|error| {
        console::error(&error);
        status::OWN_FAILURE
    })
}

pub(crate) fn check_platform() -> Result<(), Error> {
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
fn run(_: &[OsString], _: &Options) -> Result<u8, Error> {
    check_platform().map(|()| status::OWN_FAILURE)
}
