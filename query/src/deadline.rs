//! The time limit of a request.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::{Error, Result};

const LIMIT: Duration = Duration::from_secs(20);
/// The clock is read once in this many checks, so that a tight loop may check at every pass.
const CHECKS_A_READING: u32 = 16;

#[derive(Clone)]
pub(crate) struct Deadline {
    began: Instant,
    limit: Duration,
    checks: Cell<u32>,
    is_cancelled: Option<Arc<AtomicBool>>,
}

impl Deadline {
    pub fn from_now() -> Self {
        Self::after(LIMIT)
    }

    /// For work that a person waits for, and can call off.
    pub fn until(is_cancelled: Arc<AtomicBool>) -> Self {
        Self { is_cancelled: Some(is_cancelled), ..Self::after(Duration::MAX) }
    }

    fn after(limit: Duration) -> Self {
        Self { began: Instant::now(), limit, checks: Cell::new(0), is_cancelled: None }
    }

    /// Refuses the request once it has run too long. Every scan calls it as it goes.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Err(Error::bad_request("The search was cancelled.", "Ask again to go on."));
        }
        let checks = self.checks.replace(self.checks.get().wrapping_add(1));
        if !checks.is_multiple_of(CHECKS_A_READING) || self.began.elapsed() < self.limit {
            return Ok(());
        }
        Err(Error::bad_request(
            format!("The question was stopped after {} seconds, its time limit.", self.limit.as_secs()),
            "Ask about less: one `test`, one function (`fn`) or one frame.",
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_only_once_the_time_is_up() {
        let ample = Deadline::after(Duration::MAX);
        assert!((0..100).all(|_| ample.check().is_ok()));
        let refusal = Deadline::after(Duration::ZERO).check().unwrap_err();
        assert_eq!(refusal.kind().status(), 400);
        assert!(refusal.text().contains("time limit") && refusal.text().contains("`test`"));
    }
}
