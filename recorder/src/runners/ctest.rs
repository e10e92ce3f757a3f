//! CTest's console output. Each of its tests is a process, which it starts right after saying so.

use backstory_store::model::TestStatus;
use foldhash::HashMap;

use super::{Format, Verdict};

#[derive(Default)]
pub(super) struct CTest {
    /// The names of the tests that have no result yet, by number.
    started: HashMap<u32, String>,
    latest: Option<u32>,
    ended: bool,
}

impl CTest {
    pub fn opens_with(line: &str) -> bool {
        line.starts_with("Test project /")
    }
}

fn numbered(text: &str) -> Option<(u32, &str)> {
    let (number, rest) = text.split_once(": ")?;
    Some((number.trim_start().parse().ok()?, rest))
}

/// The number and result in `2/9 Test #2: name .....***Failed    0.01 sec`.
fn result(line: &str) -> Option<(u32, TestStatus, Option<String>)> {
    let (number, rest) = numbered(line.split_once("Test ")?.1.trim_start().strip_prefix('#')?)?;
    // The pattern that a test failed by is quoted with a line break, which moves the time down.
    let rest = rest
        .strip_suffix(" sec")
        .map_or(rest, |rest| rest.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    // A row of dots follows the name. A signal's description comes before the stars.
    let dots = rest[..rest.find("***").unwrap_or(rest.len())].rfind("..");
    let words = rest[dots.map_or(0, |dots| dots + 2)..].replace("***", " ");
    Some(match words.trim().trim_end_matches(" Exception:") {
        "Passed" => (number, TestStatus::Passed, None),
        "Skipped" | "Not Run (Disabled)" => (number, TestStatus::Skipped, None),
        reason => (number, TestStatus::Failed, Some(reason.into())),
    })
}

impl Format for CTest {
    fn line(&mut self, line: &str, verdicts: &mut Vec<Verdict>) {
        if let Some((number, name)) = line.trim_start().strip_prefix("Start ").and_then(numbered) {
            self.started.insert(number, name.into());
            self.latest = Some(number);
        } else if let Some((number, status, failure)) = result(line) {
            verdicts.extend(self.started.remove(&number).map(|name| Verdict { name, status, failure }));
        } else {
            self.ended = line.contains("% tests passed") && self.started.is_empty();
        }
    }

    fn finish(&mut self, verdicts: &mut Vec<Verdict>) {
        verdicts.extend(self.started.drain().map(|(_, name)| Verdict::new(&name, TestStatus::Unfinished)));
    }

    fn running(&self) -> Option<&str> {
        self.started.get(&self.latest?).map(String::as_str)
    }

    fn runs_on_main_thread(&self) -> bool {
        true
    }

    fn runs_processes(&self) -> bool {
        true
    }

    fn ended(&self) -> bool {
        self.ended
    }
}
