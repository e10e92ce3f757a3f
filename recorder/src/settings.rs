//! What a runtime's recorder is told: what to record, whose histories to keep, and how much.

use std::sync::atomic::{AtomicBool, Ordering};

use backstory_store::Injected;
use backstory_store::model::{Test, TestStatus, ValueLimits};

use crate::Scope;
use crate::pattern::TestPattern;

#[derive(Debug)]
pub struct Settings {
    pub scope: Scope,
    pub keep: Keep,
    pub values: ValueLimits,
    pub sizes: SizeLimits,
    /// The most that events which wait to be decoded may take on disk.
    pub spill_bytes: u64,
    pub injection: Option<Injection>,
    /// The job was cancelled, and will be killed in seconds.
    pub is_hurried: AtomicBool,
}

impl Settings {
    /// In a hurry, only the two ends of a long test that still waits are decoded.
    pub fn current_sizes(&self) -> SizeLimits {
        const HURRIED_STEPS: u64 = 100_000;
        let most = if self.is_hurried.load(Ordering::Relaxed) { HURRIED_STEPS } else { u64::MAX };
        let SizeLimits { test_steps, tail_steps, run_bytes } = self.sizes;
        SizeLimits { test_steps: test_steps.min(most), tail_steps: tail_steps.min(most), run_bytes }
    }
}

/// Python code to run in one call, just before a visit of one of its lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Injection {
    pub what: Injected,
    /// Where the function is declared.
    pub file: String,
    pub declared: u32,
    pub test: Option<String>,
    /// Its rank, from 1, among the function's calls in that test, or outside all tests.
    pub call: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeLimits {
    /// A test with at most this many steps is kept whole.
    pub test_steps: u64,
    /// How many of a longer test's last steps are kept as well.
    pub tail_steps: u64,
    /// The most that one run takes on disk.
    pub run_bytes: u64,
}

impl Default for SizeLimits {
    fn default() -> Self {
        Self { test_steps: 30_000_000, tail_steps: 1_000_000, run_bytes: 4_000_000_000 }
    }
}

/// Whose histories are kept.
#[derive(Clone, Debug)]
pub struct Keep {
    all: bool,
    failed: bool,
    patterns: Vec<TestPattern>,
}

impl Keep {
    /// Each choice is `all`, `failed` or a part of a test's name. With none, all are kept.
    pub fn new(choices: &[String]) -> Self {
        let mut keep = Self { all: choices.is_empty(), failed: false, patterns: Vec::new() };
        for choice in choices {
            match choice.trim().to_ascii_lowercase().as_str() {
                "all" => keep.all = true,
                "failed" => keep.failed = true,
                _ => keep.patterns.push(TestPattern::new(choice)),
            }
        }
        keep
    }

    /// `None` if that depends on a result which is not known yet. A test that never finished counts
    /// as failed.
    pub fn wants(&self, test: &str, status: Option<TestStatus>) -> Option<bool> {
        if self.all || self.patterns.iter().any(|pattern| pattern.matches(test)) {
            Some(true)
        } else if self.failed {
            status.map(TestStatus::is_bad)
        } else {
            Some(false)
        }
    }

    /// Whether `choice` is a pattern that none of `tests` matches.
    pub(crate) fn misses(choice: &str, tests: &[Test]) -> bool {
        let keep = Self::new(&[choice.to_owned()]);
        keep.patterns.iter().any(|pattern| !tests.iter().any(|test| pattern.matches(&test.name)))
    }
}

impl Default for Keep {
    fn default() -> Self {
        Self::new(&[])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failed_waits_for_the_result_unless_a_pattern_decides() {
        let keep = Keep::new(&["Failed".into(), "cart::".into()]);
        assert_eq!(keep.wants("cart::sums", None), Some(true));
        assert_eq!(keep.wants("till::opens", None), None);
        assert_eq!(keep.wants("till::opens", Some(TestStatus::Passed)), Some(false));
        assert_eq!(keep.wants("till::opens", Some(TestStatus::Failed)), Some(true));
        assert_eq!(keep.wants("till::opens", Some(TestStatus::Unfinished)), Some(true));
    }

    #[test]
    fn a_pattern_alone_never_waits() {
        let keep = Keep::new(&["cart::*_twice".into()]);
        assert_eq!(keep.wants("shop::cart::adds_twice", None), Some(true));
        assert_eq!(keep.wants("shop::cart::adds", None), Some(false));
        assert_eq!(Keep::default().wants("any", None), Some(true));
    }
}
