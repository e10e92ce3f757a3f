//! Single lines of cargo-nextest's output, for a command that ran plainly.

use backstory_store::model::TestStatus;

/// From a line such as `FAIL [   0.004s] (2/9) shop cart::sums`, which may begin with `TRY 2`.
pub fn result(line: &str) -> Option<(&str, TestStatus)> {
    let (words, rest) = line.split_once(" [")?;
    let (time, rest) = rest.split_once("] ")?;
    (time.ends_with('s') || time.trim().is_empty()).then_some(())?;
    let rest = if rest.starts_with('(') { rest.split_once(") ")?.1 } else { rest };
    let (_binary, name) = rest.split_once(' ')?;
    let status = match words.rsplit(' ').next()? {
        "PASS" | "LEAK" => TestStatus::Passed,
        "SKIP" => TestStatus::Skipped,
        "ABORT" | "TIMEOUT" | "TMT" => TestStatus::Failed,
        word if word.contains("FAIL") || word.starts_with("SIG") => TestStatus::Failed,
        _ => return None,
    };
    Some((name.trim(), status))
}
