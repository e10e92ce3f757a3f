//! Reads tests' results from what their runner prints.

mod build_log;
mod catch2;
mod ctest;
mod excerpt;
mod googletest;
mod libtest;
pub mod nextest;
mod panics;
pub mod pytest;
#[cfg(test)]
mod tests;
pub mod unittest;

use backstory_store::model::TestStatus;

pub use build_log::{BuildLog, Said, is_gradle_name_of};
use catch2::Catch2;
use ctest::CTest;
use googletest::GoogleTest;
use libtest::Libtest;
pub use panics::LastWords;

/// Of a longer line only the two ends are read. A line of libtest's JSON holds all that a test printed.
const LINE_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub name: String,
    pub status: TestStatus,
    pub failure: Option<String>,
}

impl Verdict {
    fn new(name: &str, status: TestStatus) -> Self {
        Self { name: name.to_owned(), status, failure: None }
    }
}

/// One runner's way of reporting, from its opening line to its summary.
trait Format: Send + Sync {
    fn line(&mut self, line: &str, verdicts: &mut Vec<Verdict>);
    /// Is shown the beginning of a line whose end has yet to come.
    fn unfinished_line(&mut self, _text: &str) {}
    /// Gives what was held back, when no more will come.
    fn finish(&mut self, verdicts: &mut Vec<Verdict>);
    fn running(&self) -> Option<&str>;
    fn ended(&self) -> bool;
    fn runs_on_main_thread(&self) -> bool {
        false
    }
    fn runs_processes(&self) -> bool {
        false
    }
}

/// Follows what the main thread of one process writes to standard output.
///
/// A later verdict for a name replaces an earlier one, since libtest prints the reasons last. Its
/// terse format names no passing test: there, a test that ran and has no verdict once the report
/// has [`ended`](Self::ended) passed.
#[derive(Default)]
pub struct Report {
    line: Vec<u8>,
    format: Option<Box<dyn Format>>,
}

impl Report {
    /// Takes the next bytes, cut anywhere.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Verdict> {
        let mut verdicts = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if self.line.len() > LINE_BYTES {
                self.line.drain(LINE_BYTES / 4..self.line.len() - LINE_BYTES / 4);
            }
            if piece.ends_with(b"\n") {
                self.end_line(&mut verdicts);
            }
        }
        if self.line.ends_with(b" ... ")
            && let Some(format) = &mut self.format
        {
            format.unfinished_line(&plain_text(&self.line));
        }
        verdicts
    }

    /// Call this once the process has ended.
    pub fn finish(&mut self) -> Vec<Verdict> {
        let mut verdicts = Vec::new();
        if !self.line.is_empty() {
            self.end_line(&mut verdicts);
        }
        if let Some(format) = &mut self.format {
            format.finish(&mut verdicts);
        }
        verdicts
    }

    /// Whether the output is that of a test runner.
    pub fn began(&self) -> bool {
        self.format.is_some()
    }

    /// Whether the runner has printed its summary.
    pub fn ended(&self) -> bool {
        self.format.as_ref().is_some_and(|format| format.ended())
    }

    /// The test that has begun and not ended, if the runner says so and there is just one.
    pub fn running(&self) -> Option<&str> {
        self.format.as_ref()?.running()
    }

    /// Whether the thread that reports also runs the tests, so that the report tells them apart.
    pub fn runs_on_main_thread(&self) -> bool {
        self.format.as_ref().is_some_and(|format| format.runs_on_main_thread())
    }

    /// Whether each test is a process that the runner starts while that test is [`running`](Self::running).
    pub fn runs_processes(&self) -> bool {
        self.format.as_ref().is_some_and(|format| format.runs_processes())
    }

    fn end_line(&mut self, verdicts: &mut Vec<Verdict>) {
        let text = plain_text(&self.line);
        self.line.clear();
        let line = text.trim_end_matches(['\n', '\r']);
        match &mut self.format {
            Some(format) if !format.ended() => format.line(line, verdicts),
            // One process may report several times: rustdoc does, and so does `--gtest_repeat`.
            _ if Libtest::opens_with(line) => self.format = Some(Box::<Libtest>::default()),
            _ if GoogleTest::opens_with(line) => self.format = Some(Box::<GoogleTest>::default()),
            _ if CTest::opens_with(line) => self.format = Some(Box::<CTest>::default()),
            _ => {
                self.format =
                    Catch2::opened_by(line).map(|format| Box::new(format) as _).or(self.format.take())
            }
        }
    }
}

/// Drops colours. libtest takes them from terminfo, whose resets may hold `ESC ( B` or a shift-in.
pub fn plain_text(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => match chars.next() {
                Some('[') => drop(chars.find(|c| ('@'..='~').contains(c))),
                Some('(') => drop(chars.next()),
                _ => {}
            },
            '\x0f' => {}
            c => plain.push(c),
        }
    }
    plain
}
