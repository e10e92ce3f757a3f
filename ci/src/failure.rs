//! A test that failed in the first attempt, and what became of it in the recordings.

use backstory_query::ids;
use backstory_recorder::runners::is_gradle_name_of;
use backstory_store::Recording;
use backstory_store::model::{Test, TestId, TestStatus};

/// A test in one of the job's runs.
#[derive(Clone)]
pub struct Recorded {
    pub run: String,
    pub index: usize,
}

impl Recorded {
    /// As questions take it.
    pub fn id(&self) -> String {
        ids::test(&self.run, TestId(self.index as u32))
    }
}

pub struct Failure {
    /// Its place among the first attempt's tests.
    pub index: usize,
    pub name: String,
    /// Empty if only the runner's output named it.
    pub suite: String,
    /// The first recording in which it failed, and the first in which it passed.
    pub failed: Option<Recorded>,
    pub passed: Option<Recorded>,
    /// How often it ran after the first attempt.
    pub reruns: u32,
}

/// pytest prints a path from the current folder, but its ids begin at its root. Catch2 wraps long names.
fn is_same_name(printed: &str, recorded: &str) -> bool {
    let printed = printed.trim_start_matches("../");
    let is_letter = |c: &char| *c != ' ';
    printed.chars().filter(is_letter).eq(recorded.chars().filter(is_letter))
        || printed.contains(".py") && recorded.strip_suffix(printed).is_some_and(|it| it.ends_with('/'))
        || is_gradle_name_of(printed, recorded)
}

impl Failure {
    /// `run` is the one that `tests` are from, if any is.
    pub fn all(tests: &[Test], run: Option<&str>) -> Vec<Self> {
        let bad = tests.iter().enumerate().filter(|(_, test)| test.status.is_bad());
        bad.map(|(index, test)| Self {
            index,
            name: test.name.clone(),
            suite: test.suite.clone(),
            failed: run.map(|run| Recorded { run: run.into(), index }),
            passed: None,
            reruns: 0,
        })
        .collect()
    }

    /// With a failure and a success to compare, more recordings add nothing.
    pub fn is_settled(&self) -> bool {
        self.failed.is_some() && self.passed.is_some()
    }

    pub fn is(&self, test: &Test) -> bool {
        if self.suite.is_empty() {
            is_same_name(&self.name, &test.name)
        } else {
            self.name == test.name && self.suite == test.suite
        }
    }

    /// Notes how it fared in a later run, and says whether it was there.
    pub fn follow(&mut self, recording: &Recording) -> bool {
        let tests = recording.tests().unwrap_or_default();
        let find = |is_wanted: fn(TestStatus) -> bool| {
            let index = tests.iter().position(|test| self.is(test) && is_wanted(test.status))?;
            Some(Recorded { run: recording.id().into(), index })
        };
        let (slot, found) = match (find(TestStatus::is_bad), find(|status| status == TestStatus::Passed)) {
            (Some(found), _) => (&mut self.failed, found),
            (None, Some(found)) => (&mut self.passed, found),
            (None, None) => return false,
        };
        slot.get_or_insert(found);
        self.reruns += 1;
        true
    }
}
