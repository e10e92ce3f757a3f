//! The ids of frames and tests, `k7q2m-42` and `k7q2m-t3`. Each holds its run's.

use backstory_store::model::{FrameId, TestId};

pub fn frame(run: &str, frame: FrameId) -> String {
    format!("{run}-{}", frame.0)
}

pub fn test(run: &str, test: TestId) -> String {
    format!("{run}-t{}", test.0)
}

pub fn split_frame(id: &str) -> Option<(&str, FrameId)> {
    split(id, "").map(|(run, number)| (run, FrameId(number)))
}

pub fn split_test(id: &str) -> Option<(&str, TestId)> {
    split(id, "t").and_then(|(run, number)| Some((run, TestId(number.try_into().ok()?))))
}

/// A run's id has a digit in its second place, which tells it from a name with a dash.
fn split<'a>(id: &'a str, marker: &str) -> Option<(&'a str, u64)> {
    // The text form prints an id in brackets.
    let (run, number) = id.trim_start_matches('[').trim_end_matches(']').split_once('-')?;
    let is_run =
        run.bytes().all(|byte| byte.is_ascii_alphanumeric()) && run.as_bytes().get(1)?.is_ascii_digit();
    Some((run, number.strip_prefix(marker)?.parse().ok()?)).filter(|_| is_run)
}
