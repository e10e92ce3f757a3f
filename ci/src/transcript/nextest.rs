//! cargo-nextest's status lines, such as `FAIL [   0.004s] (2/9) shop cart::sums`.

use backstory_recorder::runners::nextest;
use backstory_store::model::TestStatus;

use super::Results;

#[derive(Default)]
pub(super) struct Nextest {
    pub began: bool,
    /// After its summary it lists the tests that failed for good, retries aside.
    is_in_summary: bool,
}

impl Nextest {
    pub fn line(&mut self, line: &str, results: &mut Results) {
        let line = line.trim_start();
        if line.starts_with("Starting ") && line.contains(" across ") && line.contains(" binar") {
            *self = Self { began: true, is_in_summary: false };
            results.transcript.has_report = true;
        }
        self.is_in_summary |= line.starts_with("Summary [");
        if let Some((name, status)) = nextest::result(line).filter(|_| self.began)
            && (status == TestStatus::Failed) == self.is_in_summary
        {
            results.add(name, status, None);
        }
    }
}
