//! One run of the command, recorded or plain, that ends with a status whatever goes wrong around it.

#[cfg(unix)]
mod relay;
mod supervise;
mod watch;

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, PipeWriter};
use std::process::Command;
use std::sync::Arc;

use backstory_recorder::{OWN_FAILURE, Options, TIMED_OUT, check_platform, console, did_not_start};
use backstory_store::{Recording, Store};

use crate::cancel;
use crate::markdown::code;
use crate::transcript::Transcript;
use supervise::{Done, News};
pub use supervise::{SUPERVISE, supervise};
use watch::{Role, watch};

#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub command: &'a [OsString],
    pub options: &'a Options,
    /// It has the job's streams. Later attempts read nothing, and what they print is not shown.
    pub is_first: bool,
    /// Called once, as soon as the job is cancelled.
    pub on_cancel: &'a dyn Fn(),
}

#[derive(Default)]
pub struct Attempt {
    pub status: u8,
    pub timed_out: bool,
    pub recording: Option<Arc<Recording>>,
    /// Why recording failed, in Markdown.
    pub breakage: Option<String>,
    /// The recorder's closing lines.
    pub lines: Vec<String>,
    pub transcript: Transcript,
}

/// Why a supervised command has no status.
struct Unfinished(String);

impl Plan<'_> {
    /// If recording breaks before the command has a status, the first attempt goes on plainly.
    pub fn recorded(self) -> Attempt {
        let cause = match self.supervised(false) {
            Ok(attempt) => return attempt,
            Err(Unfinished(cause)) => cause,
        };
        let breakage = Some(format!("Recording failed: {}", code(&cause)));
        if !self.is_first {
            return Attempt { status: OWN_FAILURE, breakage, ..Attempt::default() };
        }
        console::say("recording failed, so the command runs plainly");
        Attempt { breakage, ..self.plain() }
    }

    pub fn plain(self) -> Attempt {
        self.supervised(true).unwrap_or_else(|_| self.direct())
    }

    fn supervised(self, is_plain: bool) -> Result<Attempt, Unfinished> {
        check_platform().map_err(|error| Unfinished(error.detail))?;
        let no_process = |error: io::Error| Unfinished(format!("no process could be started: {error}"));
        let (reader, writer) = io::pipe().map_err(no_process)?;
        let child = self.child(is_plain, &writer).map_err(no_process)?;
        // It is read meanwhile, since the closing lines may be more than a pipe holds.
        let read = move || -> Vec<News> {
            BufReader::new(reader).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()).collect()
        };
        let reading = std::thread::Builder::new().spawn(read).map_err(no_process)?;
        let watched = watch(child, self, Role::Supervisor).map_err(no_process)?;
        drop(writer);

        let (mut began, mut ended, mut done) = (false, None, None);
        for news in reading.join().unwrap_or_default() {
            match news {
                News::Began => began = true,
                News::Ended(status) => ended = Some(status),
                News::Done(outcome) => done = Some(outcome),
            }
        }
        let done = done.unwrap_or_else(|| {
            // Its watchdog killed the command with it, unless that had ended.
            let status = ended.or((began && is_plain).then_some(watched.status));
            let error = format!("the recorder's process ended with status {}", watched.status);
            Done { status, error: (!is_plain).then_some(error), ..Done::default() }
        });
        let cancelled = cancel::signal().map(|number| 128 + number as u8);
        let Some(status) = done.status.or(cancelled) else {
            return Err(Unfinished(done.error.unwrap_or_default()));
        };
        let opened = done.run.as_ref().map(|(store, id)| Store::open(store)?.recording(Some(id))).transpose();
        let is_unstarted = done.run.is_none() && matches!(status, 126 | 127);
        let error =
            done.error.filter(|_| !is_unstarted).or(opened.as_ref().err().map(|error| error.detail.clone()));
        Ok(Attempt {
            status,
            timed_out: done.timed_out,
            recording: opened.ok().flatten(),
            breakage: error.map(|error| format!("Nothing, or only a part, was recorded: {}", code(&error))),
            lines: done.lines,
            transcript: watched.transcript,
        })
    }

    fn child(self, is_plain: bool, news: &PipeWriter) -> io::Result<Command> {
        let mut child = Command::new(std::env::current_exe()?);
        child.arg(SUPERVISE).arg(format!("--news={}", path_for_a_child(news)));
        child.args(is_plain.then_some("--plain"));
        child.args(self.options.flags());
        child.arg("--").args(self.command);
        Ok(child)
    }

    /// The last resort, and the only way where nothing can be recorded.
    fn direct(self) -> Attempt {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        match watch(command, self, Role::Command) {
            Ok(watched) => Attempt {
                status: if watched.timed_out { TIMED_OUT } else { watched.status },
                timed_out: watched.timed_out,
                transcript: watched.transcript,
                ..Attempt::default()
            },
            Err(cause) => {
                let (status, error) = did_not_start(self.command, &cause);
                Attempt { status, lines: console::advice("error", &error), ..Attempt::default() }
            }
        }
    }
}

/// The child opens the pipe by name, so that the command inherits no descriptor of ours.
#[cfg(unix)]
fn path_for_a_child(pipe: &PipeWriter) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), std::os::fd::AsRawFd::as_raw_fd(pipe))
}

#[cfg(not(unix))]
fn path_for_a_child(_: &PipeWriter) -> String {
    String::new()
}
