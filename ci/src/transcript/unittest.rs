//! unittest's console output: the blocks that report failures, and the lines of `--verbose`.

use backstory_recorder::runners::unittest::{failure, verbose_result};
use backstory_store::model::TestStatus;

use super::Results;

const RULE_WIDTH: usize = 70;

#[derive(Default)]
pub(super) struct Unittest {
    follows_double_rule: bool,
    /// The test whose block is being read, and whether its traceback has begun.
    block: Option<(String, bool)>,
}

fn is_rule(line: &str, mark: u8) -> bool {
    line.len() == RULE_WIDTH && line.bytes().all(|byte| byte == mark)
}

impl Unittest {
    pub fn line(&mut self, line: &str, results: &mut Results) {
        let is_title = std::mem::replace(&mut self.follows_double_rule, is_rule(line, b'='));
        if let Some(id) = failure(line).filter(|_| is_title || self.block.is_some()) {
            results.add(&id, TestStatus::Failed, None);
            self.block = Some((id, false));
        } else if line.starts_with("Ran ") && line.contains(" test") && line.contains(" in ") {
            results.transcript.has_report = true;
            self.block = None;
        } else if self.follows_double_rule {
            self.block = None;
        } else if let Some((id, is_in_traceback)) = &mut self.block {
            if is_rule(line, b'-') {
                *is_in_traceback = true;
            } else if *is_in_traceback
                && !line.is_empty()
                && !line.starts_with("  ")
                && !line.starts_with("Traceback (")
            {
                results.explain(id, line);
            }
        } else if let Some((id, status)) = verbose_result(line) {
            results.add(&id, status, None);
        }
    }
}
