//! A command that runs unrecorded, but is waited for and ended like a recorded one.

use std::ffi::OsString;
use std::time::Duration;

use super::run::no_process;
use super::{CommandEnd, Outcome, diagnosis, status};
use crate::launch::Launch;
use crate::process::Supervisor;

/// It says nothing, and stops on a signal. Like `record`, it must be called once, before any thread is started.
pub fn run_plainly(command: &[OsString], timeout: Option<Duration>) -> Outcome {
    let supervisor = match Supervisor::new() {
        Ok(supervisor) => supervisor,
        Err(cause) => return Outcome::not_started(status::OWN_FAILURE, no_process(cause)),
    };
    run_under(&supervisor, &Launch { command: command.to_vec(), ..Launch::default() }, timeout)
}

pub(super) fn run_under(supervisor: &Supervisor, launch: &Launch, timeout: Option<Duration>) -> Outcome {
    match supervisor.spawn(launch) {
        Ok(child) => {
            let end = CommandEnd::from(supervisor.wait(child, timeout, true));
            Outcome { status: end.status, command: Some(end), ..Outcome::default() }
        }
        Err(cause) => {
            let (status, error) = diagnosis::did_not_start(&launch.command, &cause);
            Outcome::not_started(status, error)
        }
    }
}
