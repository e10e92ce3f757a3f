//! Where a reply that was cut goes on.

use schemars::JsonSchema;
use serde::Serialize;

use crate::budget::Gauge;
use crate::link::Link;
use crate::text::{Text, counted};
use crate::{Request, Result};

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Rest {
    /// What did not fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    left_out: Option<String>,
    /// The request for it.
    next: Option<Link>,
}

impl Rest {
    pub fn new(left_out: impl Into<String>, next: Link) -> Self {
        Self { left_out: Some(left_out.into()), next: Some(next) }
    }

    /// For when the request itself is too long to repeat.
    pub fn unlinked(left_out: String) -> Self {
        Self { left_out: Some(left_out), next: None }
    }

    /// After the first `given` of `total` things that `offset` counts.
    pub fn of_list(again: Link, given: usize, total: usize, noun: &str) -> Self {
        match total.saturating_sub(given) {
            0 => Self::default(),
            more => Self::new(counted(more, &format!("more {noun}")), again.with("offset", given)),
        }
    }

    pub fn is_cut(&self) -> bool {
        self.next.is_some()
    }

    /// As a comment, in a reply that is code.
    pub fn write_after(&self, comment: &str, text: &mut Text) {
        if let (Some(left_out), Some(next)) = (&self.left_out, &self.next) {
            text.offer(format!("{comment} … {left_out}"), next);
        }
    }

    pub fn write(&self, text: &mut Text) {
        match (&self.left_out, &self.next) {
            (Some(left_out), Some(next)) => text.offer(format!("… {left_out}"), next),
            (Some(left_out), None) => text.line(format!("… {left_out}")),
            (None, _) => {}
        }
    }
}

/// Like [`gather`], but no more than the request's `limit`, or else than `default_limit`.
pub(crate) fn gather_limited<S, T>(
    request: &Request,
    default_limit: usize,
    sources: impl IntoIterator<Item = S>,
    make: impl FnMut(S) -> Result<(T, usize)>,
) -> Result<Vec<T>> {
    let end = request.offset().saturating_add(request.limit_or(default_limit));
    gather(request, sources.into_iter().take(end), make)
}

/// The items from the request's `offset` on, made one by one until they fill the budget. `make`
/// also gives the least number of bytes that its item takes.
pub(crate) fn gather<S, T>(
    request: &Request,
    sources: impl IntoIterator<Item = S>,
    mut make: impl FnMut(S) -> Result<(T, usize)>,
) -> Result<Vec<T>> {
    let mut gauge = Gauge::new(request);
    let mut items = Vec::new();
    for source in sources.into_iter().skip(request.offset()) {
        let (item, bytes) = make(source)?;
        items.push(item);
        gauge.add(bytes);
        if gauge.is_full() {
            break;
        }
    }
    Ok(items)
}
