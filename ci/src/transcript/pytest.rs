//! pytest's console output: the short summary, which names failures, and the lines of `--verbose`.

use backstory_recorder::runners::pytest::{id_and_message, status, verbose_result};
use backstory_store::model::TestStatus;

use super::Results;

#[derive(Default)]
pub(super) struct Pytest {
    is_in_summary: bool,
    /// How many failures and errors the short summary has listed.
    listed: usize,
    /// Under CI a message is printed whole, on as many lines as it takes.
    explaining: Option<String>,
}

/// The failures and errors in the last line, such as `= 2 failed, 1 passed, 1 error in 0.12s =`.
fn counted_failures(line: &str) -> Option<usize> {
    let (counts, time) = line.trim_matches(['=', ' ']).rsplit_once(" in ")?;
    time.split(' ').next()?.strip_suffix('s')?.parse::<f64>().ok()?;
    counts.split(", ").try_fold(0usize, |sum, count| {
        let (number, kind) = count.split_once(' ')?;
        let number: usize = number.parse().ok()?;
        Some(if matches!(kind, "failed" | "error" | "errors") { sum.saturating_add(number) } else { sum })
    })
}

impl Pytest {
    pub fn line(&mut self, line: &str, results: &mut Results) {
        if let Some(counted) = counted_failures(line) {
            // `-r` chooses what the summary lists.
            results.transcript.lacks_failures |= counted > self.listed.max(results.failed.len());
            results.transcript.has_report = true;
            *self = Self::default();
        } else if line.starts_with('=') && line.contains(" short test summary info ") {
            self.is_in_summary = true;
        } else if self.is_in_summary {
            self.summary_line(line, results);
        } else if let Some((id, status)) = verbose_result(line) {
            results.add(id, status, None);
        }
    }

    fn summary_line(&mut self, line: &str, results: &mut Results) {
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        if status(word) == Some(TestStatus::Failed) {
            let (id, message) = id_and_message(rest);
            results.add(id, TestStatus::Failed, message.map(str::to_owned));
            self.listed += 1;
            self.explaining = Some(id.to_owned());
        } else if word.starts_with("SUBFAIL") {
            // The test that holds the subtest has a line of its own.
            self.listed += 1;
            self.explaining = None;
        } else if status(word).is_some() || line.starts_with("!!!") {
            self.explaining = None;
        } else if let Some(id) = &self.explaining {
            results.explain(id, line);
        }
    }
}
