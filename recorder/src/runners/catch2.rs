//! Catch2's console output, which names only the tests that have something to report.

use backstory_store::model::TestStatus;

use super::excerpt::{self, Tail};
use super::{Format, Verdict};

/// Catch2 rules off its blocks at this width, and wraps longer names.
const WIDTH: usize = 79;

#[derive(Default)]
enum Part {
    #[default]
    Body,
    /// Between the two rules that hold the test's name and then, indented, its sections.
    Title(String),
    /// The file and line, down to the dotted rule.
    Place,
}

#[derive(Default)]
pub(super) struct Catch2 {
    part: Part,
    name: Option<String>,
    status: Option<TestStatus>,
    failures: Tail,
    ended: bool,
}

fn is_rule(line: &str, mark: u8) -> bool {
    line.len() == WIDTH && line.bytes().all(|byte| byte == mark)
}

fn is_summary(line: &str) -> bool {
    line.starts_with("test cases: ") && line.contains('|')
        || line.starts_with("All tests passed (") && line.contains(" test case")
}

impl Catch2 {
    /// Where all tests pass, the summary is the only line.
    pub fn opened_by(line: &str) -> Option<Self> {
        let is_banner = line.contains(" is a Catch") && line.ends_with(" host application.");
        (is_banner || is_summary(line)).then(|| Self { ended: !is_banner, ..Self::default() })
    }
}

impl Format for Catch2 {
    fn line(&mut self, line: &str, verdicts: &mut Vec<Verdict>) {
        match &mut self.part {
            Part::Title(title) if is_rule(line, b'-') => {
                let name = std::mem::take(title);
                // A test has a block for each of its sections.
                if self.name.as_ref() != Some(&name) {
                    self.finish(verdicts);
                    self.name = Some(name);
                }
                self.part = Part::Place;
            }
            Part::Title(title) if title.is_empty() => title.push_str(line),
            // A wrapped name hangs from its first colon, if it has one. Sections are indented otherwise.
            Part::Title(title) => {
                let indent = line.len() - line.trim_start().len();
                if title.len() > WIDTH / 2
                    && (indent == 0 || Some(indent) == title.find(": ").map(|colon| colon + 2))
                {
                    title.extend([" ", line.trim()]);
                }
            }
            Part::Place if is_rule(line, b'.') => self.part = Part::Body,
            Part::Place => {}
            Part::Body if is_rule(line, b'-') => self.part = Part::Title(String::new()),
            Part::Body if is_rule(line, b'=') => self.finish(verdicts),
            Part::Body if is_summary(line) => {
                self.finish(verdicts);
                self.ended = true;
            }
            Part::Body => {
                if line.ends_with(": FAILED:") {
                    self.status = Some(TestStatus::Failed);
                } else if line.ends_with(": SKIPPED:") {
                    self.status.get_or_insert(TestStatus::Skipped);
                }
                if self.status == Some(TestStatus::Failed) {
                    self.failures.push_line(line);
                }
            }
        }
    }

    fn finish(&mut self, verdicts: &mut Vec<Verdict>) {
        let failure = excerpt::failure(std::mem::take(&mut self.failures).text());
        let reported = self.name.take().zip(self.status.take());
        verdicts.extend(reported.map(|(name, status)| Verdict { name, status, failure }));
    }

    fn running(&self) -> Option<&str> {
        None
    }

    fn ended(&self) -> bool {
        self.ended
    }
}
