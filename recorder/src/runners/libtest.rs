//! The output of Rust's test harness, which rustdoc and libtest-mimic share: pretty, terse and JSON.
//!
//! A test's own output may look like any line of the report, as when it runs cargo. So the part that
//! shows output is left only by a line that agrees with the results before it.

use std::collections::BTreeSet;

use backstory_store::model::TestStatus;
use serde_json::Value;

use super::excerpt::Tail;
use super::panics::{self, is_panic};
use super::{Format, Verdict};

#[derive(Default)]
pub(super) struct Libtest {
    part: Part,
    running: BTreeSet<String>,
    failed: BTreeSet<String>,
    /// The failed tests whose output has been shown.
    shown: BTreeSet<String>,
    /// The failed test whose output is being shown.
    showing: Option<String>,
    printed: Tail,
}

#[derive(Default, PartialEq, Eq)]
enum Part {
    #[default]
    Results,
    Output,
    Ended,
}

impl Libtest {
    pub fn opens_with(line: &str) -> bool {
        let words: Vec<_> = line.splitn(4, ' ').collect();
        match words[..] {
            ["running", count, "test" | "tests", ..] => count.parse::<u64>().is_ok(),
            _ => {
                json_event(line).is_some_and(|event| event["type"] == "suite" && event["event"] == "started")
            }
        }
    }

    fn result_line(&mut self, line: &str, verdicts: &mut Vec<Verdict>) {
        if line == "failures:" || line == "successes:" {
            self.part = Part::Output;
            self.printed.push_line("");
            self.printed.push_line(line);
        } else if line.starts_with("test result: ") {
            self.part = Part::Ended;
        } else if let Some(event) = json_event(line) {
            self.event(&event, verdicts);
        } else if let Some(name) = line.strip_suffix(" --- FAILED") {
            self.conclude(without_mode(name), TestStatus::Failed, verdicts);
        } else if let Some((name, result)) = split_result(line) {
            match status(result) {
                Some(status) => self.conclude(name, status, verdicts),
                None => self.running = [name.to_owned()].into(),
            }
        } else if let (Some(name), Some(status)) = (self.running().map(str::to_owned), status(line)) {
            self.conclude(&name, status, verdicts);
        }
    }

    fn event(&mut self, event: &Value, verdicts: &mut Vec<Verdict>) {
        let text = |key| event[key].as_str().unwrap_or_default();
        match (text("type"), text("event")) {
            ("suite", "ok" | "failed") => self.part = Part::Ended,
            ("test", "started") => drop(self.running.insert(text("name").to_owned())),
            ("test", "ok") | ("bench", _) => self.conclude(text("name"), TestStatus::Passed, verdicts),
            ("test", "ignored") => self.conclude(text("name"), TestStatus::Skipped, verdicts),
            ("test", "failed") => {
                self.running.remove(text("name"));
                let printed = [text("stdout"), text("message"), text("reason")].join("\n");
                verdicts.push(failed(text("name"), &printed));
            }
            _ => {}
        }
    }

    fn conclude(&mut self, name: &str, status: TestStatus, verdicts: &mut Vec<Verdict>) {
        self.running.remove(name);
        if status == TestStatus::Failed {
            self.failed.insert(name.to_owned());
        }
        verdicts.push(Verdict::new(name, status));
    }

    fn output_line(&mut self, line: &str, verdicts: &mut Vec<Verdict>) {
        let heading = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" ----"));
        let name = heading.map(|heading| heading.strip_suffix(" stdout").unwrap_or(heading));
        if let Some(name) = name.filter(|name| self.failed.contains(*name) && !self.shown.contains(*name)) {
            self.end_section(self.printed.text().len(), verdicts);
            self.shown.insert(name.to_owned());
            self.showing = Some(name.to_owned());
        } else if let Some(list) = self.closing_list(line) {
            self.end_section(list, verdicts);
            self.part = Part::Ended;
        } else {
            self.printed.push_line(line);
        }
    }

    /// If `line` is this report's summary, where the list of names before it begins.
    fn closing_list(&self, line: &str) -> Option<usize> {
        let counts = line.strip_prefix("test result: ")?;
        counts.contains(&format!("; {} failed;", self.failed.len())).then_some(())?;
        let text = self.printed.text();
        let title = if self.failed.is_empty() { "\nsuccesses:\n" } else { "\nfailures:\n" };
        // A list of thousands of names has pushed its own title out of the text that is kept.
        let (start, list) = text.rfind(title).map_or((0, text), |at| (at, &text[at + title.len()..]));
        let mut names = list.lines().skip(usize::from(start == 0)).filter(|name| !name.is_empty());
        let is_ours = |name: &str| self.failed.is_empty() || self.failed.contains(name);
        names.all(|name| name.strip_prefix("    ").is_some_and(is_ours)).then_some(start)
    }

    fn end_section(&mut self, length: usize, verdicts: &mut Vec<Verdict>) {
        let printed = std::mem::take(&mut self.printed);
        verdicts.extend(self.showing.take().map(|name| failed(&name, &printed.text()[..length])));
    }
}

impl Format for Libtest {
    fn line(&mut self, line: &str, verdicts: &mut Vec<Verdict>) {
        match self.part {
            Part::Results => self.result_line(line, verdicts),
            Part::Output => self.output_line(line, verdicts),
            Part::Ended => {}
        }
    }

    fn unfinished_line(&mut self, text: &str) {
        if let (Part::Results, Some((name, ""))) = (&self.part, split_result(text)) {
            self.running = [name.to_owned()].into();
        }
    }

    fn finish(&mut self, verdicts: &mut Vec<Verdict>) {
        self.end_section(self.printed.text().len(), verdicts);
        let running = std::mem::take(&mut self.running);
        verdicts.extend(running.iter().map(|name| Verdict::new(name, TestStatus::Unfinished)));
    }

    fn running(&self) -> Option<&str> {
        self.running.first().filter(|_| self.running.len() == 1).map(String::as_str)
    }

    fn ended(&self) -> bool {
        self.part == Part::Ended
    }
}

fn json_event(line: &str) -> Option<Value> {
    serde_json::from_str(&line[line.find(r#"{ "type": "#)?..]).ok()
}

/// Splits `test NAME ... RESULT`. Under `--nocapture`, a test's unfinished line may stand before it.
fn split_result(line: &str) -> Option<(&str, &str)> {
    let (before, result) = line.split_once(" ... ")?;
    let name = before.strip_prefix("test ").or_else(|| Some(before.rsplit_once("test ")?.1))?;
    Some((without_mode(name.trim_end()), result))
}

fn without_mode(name: &str) -> &str {
    let modes = [" - should panic", " - compile fail", " - compile"];
    modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name)
}

fn status(result: &str) -> Option<TestStatus> {
    if result == "ignored" || result.starts_with("ignored, ") {
        return Some(TestStatus::Skipped);
    }
    // `--report-time` adds `<0.001s>`.
    let result =
        result.rsplit_once(" <").filter(|(_, time)| time.ends_with("s>")).map_or(result, |split| split.0);
    if result.ends_with("FAILED") || result.ends_with("FAILED (time limit exceeded)") {
        Some(TestStatus::Failed)
    } else {
        (result.ends_with("ok") || result.starts_with("bench: ")).then_some(TestStatus::Passed)
    }
}

/// The reason is what a test printed from its own last panic on, less the backtrace.
fn failed(name: &str, printed: &str) -> Verdict {
    let lines: Vec<_> = printed.lines().collect();
    let own_thread = format!("thread '{name}' ");
    let own_panic = lines.iter().rposition(|line| is_panic(line) && line.starts_with(&own_thread));
    let panic = own_panic.or_else(|| lines.iter().rposition(|line| is_panic(line)));
    let start = panic.or_else(|| lines.iter().rposition(|line| line.starts_with("Error: ")));
    Verdict {
        failure: panics::reason(&lines[start.unwrap_or(0)..]),
        ..Verdict::new(name, TestStatus::Failed)
    }
}
