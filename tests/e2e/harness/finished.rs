//! A command that has ended.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

#[derive(Debug)]
pub struct Finished {
    /// As a shell gives it: 128+N after signal N.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code().or(output.status.signal().map(|signal| 128 + signal)).unwrap(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Finished {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}")).into()
    }

    #[track_caller]
    pub fn exited(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        self.exited(0)
    }

    #[track_caller]
    pub fn failed(self) -> Self {
        assert_ne!(self.status, 0, "\n--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds each of `parts`.
    #[track_caller]
    pub fn said(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.stderr.contains(part), "no {part:?} in:\n{}", self.stderr);
        }
        self
    }

    /// The rest of the line of backstory's that begins with `start`.
    #[track_caller]
    pub fn line_after(&self, start: &str) -> &str {
        let found =
            self.stderr.lines().find_map(|line| line.strip_prefix("backstory: ")?.strip_prefix(start));
        found.unwrap_or_else(|| panic!("no {start:?} in:\n{}", self.stderr))
    }

    #[track_caller]
    pub fn run_id(&self) -> &str {
        self.line_after("recorded run ").split(':').next().unwrap()
    }
}
