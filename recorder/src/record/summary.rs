//! The closing lines of a run that was stored.

use backstory_store::model::{Problem, Test, TestStatus};

use super::console::{advice, count, size};

const LISTED_TESTS: usize = 10;
const LISTED_PROBLEMS: usize = 5;
const STATUSES: [(TestStatus, &str); 4] = [
    (TestStatus::Failed, "failed"),
    (TestStatus::Unfinished, "unfinished"),
    (TestStatus::Passed, "passed"),
    (TestStatus::Skipped, "skipped"),
];

pub(super) struct Summary<'a> {
    pub run: &'a str,
    /// The command's exit status.
    pub status: u8,
    pub events: u64,
    pub bytes: u64,
    pub tests: &'a [Test],
    pub problems: &'a [Problem],
    /// The run that was the latest, if this one has only results.
    pub displaced: Option<&'a str>,
    /// How a command that asks about this run begins.
    pub backstory: &'a str,
}

impl Summary<'_> {
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for problem in self.problems.iter().take(LISTED_PROBLEMS) {
            lines.extend(advice("warning", &problem.into()));
        }
        if self.problems.len() > LISTED_PROBLEMS {
            lines.push(format!(
                "and {}",
                count((self.problems.len() - LISTED_PROBLEMS) as u64, "more warning")
            ));
        }
        if self.events == 0 {
            let before = self.displaced.map(|run| format!("; `--run {run}` asks about the one before it"));
            lines.push(format!("this run holds results but no history{}", before.unwrap_or_default()));
        }
        lines.push(self.headline());

        let bad: Vec<_> = STATUSES[..2]
            .iter()
            .flat_map(|&(status, word)| self.with(status).map(move |it| (word, it)))
            .collect();
        lines.extend(bad.iter().take(LISTED_TESTS).map(|(word, test)| match test.frame {
            Some(frame) => format!("{word}: {} (frame {}-{})", test.name, self.run, frame.0),
            None => format!("{word}: {}", test.name),
        }));
        if bad.len() > LISTED_TESTS {
            lines.push(format!("and {} more: {} tests", bad.len() - LISTED_TESTS, self.backstory));
        }
        let has_failed = !bad.is_empty() || self.status != 0;
        let question = match self.events {
            0 => "tests".to_owned(),
            _ if has_failed => format!("brief --run {}", self.run),
            _ => "functions".to_owned(),
        };
        lines.push(format!("next: {} {question}", self.backstory));
        lines
    }

    fn with(&self, status: TestStatus) -> impl Iterator<Item = &Test> {
        self.tests.iter().filter(move |test| test.status == status)
    }

    fn headline(&self) -> String {
        let counts = STATUSES.iter().map(|&(status, word)| (self.with(status).count(), word));
        let results: Vec<_> = counts.filter(|(n, _)| *n > 0).map(|(n, word)| format!("{n} {word}")).collect();
        let tests = match self.tests.len() {
            0 => String::new(),
            total => format!("{} ({}), ", count(total as u64, "test"), results.join(", ")),
        };
        format!("recorded run {}: {tests}{}, {}", self.run, count(self.events, "event"), size(self.bytes))
    }
}

#[cfg(test)]
mod tests {
    use backstory_store::model::FrameId;

    use super::*;

    fn test(name: &str, status: TestStatus, frame: Option<u64>) -> Test {
        Test { name: name.into(), suite: "shop".into(), status, failure: None, frame: frame.map(FrameId) }
    }

    fn summary(tests: &[Test]) -> Summary<'_> {
        Summary {
            run: "k7q2m",
            status: 0,
            events: 1204,
            bytes: 52_000,
            tests,
            problems: &[],
            displaced: None,
            backstory: "backstory",
        }
    }

    #[test]
    fn the_next_command_explains_the_failure() {
        let tests = [test("a", TestStatus::Passed, Some(1)), test("b", TestStatus::Failed, Some(42))];
        assert_eq!(
            summary(&tests).lines(),
            [
                "recorded run k7q2m: 2 tests (1 failed, 1 passed), 1,204 events, 52.0 kB",
                "failed: b (frame k7q2m-42)",
                "next: backstory brief --run k7q2m"
            ]
        );
    }

    #[test]
    fn many_failures_make_few_lines() {
        let lines = summary(&vec![test("b", TestStatus::Unfinished, None); 500]).lines();
        assert_eq!(lines[11..], ["and 490 more: backstory tests", "next: backstory brief --run k7q2m"]);
    }

    #[test]
    fn a_command_can_fail_without_a_test() {
        assert_eq!(Summary { status: 139, ..summary(&[]) }.lines()[1], "next: backstory brief --run k7q2m");
        assert_eq!(summary(&[]).lines()[1], "next: backstory functions");
    }

    #[test]
    fn a_run_without_history_names_the_one_before_it() {
        let tests = [test("a", TestStatus::Passed, None)];
        let lines = Summary { events: 0, displaced: Some("x9b4t"), ..summary(&tests) }.lines();
        assert!(lines[0].contains("no history; `--run x9b4t`"), "{lines:?}");
    }
}
