//! The values of a repeatable option, each of which knows whether it has matched anything.

use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Debug)]
pub(super) struct Choices<P>(Vec<Choice<P>>);

#[derive(Debug)]
struct Choice<P> {
    typed: String,
    pattern: P,
    has_matched: AtomicBool,
}

impl<P> Default for Choices<P> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<P> Choices<P> {
    pub fn add(&mut self, typed: &str, pattern: P, has_matched: bool) {
        self.0.push(Choice { typed: typed.to_owned(), pattern, has_matched: has_matched.into() });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Tries every pattern, so that each one that matches is marked.
    pub fn any(&self, matches: impl Fn(&P) -> bool) -> bool {
        let matching = self.0.iter().filter(|choice| matches(&choice.pattern));
        matching.inspect(|choice| choice.has_matched.store(true, Ordering::Relaxed)).count() > 0
    }

    pub fn unmatched(&self) -> impl Iterator<Item = &str> {
        let unmatched = self.0.iter().filter(|choice| !choice.has_matched.load(Ordering::Relaxed));
        unmatched.map(|choice| choice.typed.as_str())
    }
}
