//! Fitting an answer to its budget. Sizes are measured on the real body, never estimated.

use serde::Serialize;

use crate::question::{DEFAULT_BUDGET, MAX_BUDGET};
use crate::request::{Format, Request};
use crate::text::{self, Text};
use crate::{Error, Result};

/// A text reply of this many bytes is not worth shortening.
const SMALL_REPLY: usize = 1_500;

/// A typed reply: it serialises as the JSON form, and writes the text form.
pub(crate) trait Answer: Serialize {
    fn write(&self, text: &mut Text);
}

/// How much each value in a reply may take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    pub bytes: usize,
    /// Values come with their structure.
    pub tree: bool,
}

impl Room {
    /// The least that values get before the reply is cut into pages instead.
    pub fn usual(request: &Request) -> Self {
        let tree = request.text("values") == Some("tree") && request.format() == Format::Json;
        Self { bytes: (request.max_bytes() / 100).max(48), tree }
    }

    /// For a value in a list that has a line for each call or step.
    pub fn in_list(request: &Request) -> Self {
        let usual = Self::usual(request);
        usual.at_most((usual.bytes / 2).max(48))
    }

    pub fn at_most(self, bytes: usize) -> Self {
        Self { bytes: self.bytes.min(bytes), ..self }
    }

    pub fn times(self, factor: usize) -> Self {
        Self { bytes: self.bytes.saturating_mul(factor), ..self }
    }
}

fn render(request: &Request, answer: &impl Answer) -> String {
    match request.format() {
        Format::Json => text::json(answer),
        Format::Text => {
            let mut text = Text::new(request.door());
            answer.write(&mut text);
            text.finish()
        }
    }
}

/// The fullest reply that fits. `build(count, room)` makes one of the first `count` of `units`.
///
/// Whole values come first, then all units with shorter values, then fewer units. Only if a single
/// unit is too much do values get less than `usual`.
pub(crate) fn fit<A: Answer>(
    request: &Request,
    units: usize,
    usual: Room,
    build: impl Fn(usize, Room) -> A,
) -> Result<String> {
    fit_within(request, units, usual, request.max_bytes(), build)
}

/// Like [`fit`], for a reply whose values are not what was asked for. Unless the budget was raised, they
/// get more than `usual` only while the reply stays small, so that one huge value does not swamp it.
pub(crate) fn fit_sparing<A: Answer>(
    request: &Request,
    units: usize,
    usual: Room,
    build: impl Fn(usize, Room) -> A,
) -> Result<String> {
    let is_raised = request.number("budget").is_some_and(|budget| budget > DEFAULT_BUDGET);
    let small = if request.format() == Format::Json { SMALL_REPLY * 2 } else { SMALL_REPLY };
    fit_within(request, units, usual, if is_raised { usize::MAX } else { small }, build)
}

/// Values get more than `usual` only in a reply of at most `ample` bytes.
fn fit_within<A: Answer>(
    request: &Request,
    units: usize,
    usual: Room,
    ample: usize,
    build: impl Fn(usize, Room) -> A,
) -> Result<String> {
    let limit = request.max_bytes();
    let body = |count, bytes| render(request, &build(count, Room { bytes, ..usual }));
    let attempt = |count, bytes| Some(body(count, bytes)).filter(|body| body.len() <= limit);

    if let Some(shortened) = attempt(units, usual.bytes) {
        let larger = [limit, usual.bytes * 8, usual.bytes * 2];
        // A long beginning of a value tells little more than a short one.
        let larger = &larger[..if ample < limit { 1 } else { larger.len() }];
        let fuller = |bytes| {
            attempt(units, bytes)
                .filter(|body| body.len() <= ample.max(shortened.len() + shortened.len() / 8))
        };
        return Ok(larger.iter().copied().find_map(fuller).unwrap_or(shortened));
    }

    let (mut fitting, mut too_many, mut best) = (0, units, None);
    while too_many - fitting > 1 {
        let count = fitting.midpoint(too_many);
        match attempt(count, usual.bytes) {
            Some(body) => (fitting, best) = (count, Some(body)),
            None => too_many = count,
        }
    }

    let least = units.min(1);
    let mut smaller = std::iter::successors(Some(usual.bytes / 2), |&bytes| (bytes > 0).then_some(bytes / 2));
    best.or_else(|| smaller.find_map(|bytes| attempt(least, bytes))).ok_or_else(|| {
        let needed = (body(least, usual.bytes).len() as u64 / 2).next_multiple_of(100).min(MAX_BUDGET);
        Error::bad_request("Even the shortest form of this reply is over the budget.", "Raise it:")
            .offering(request.again().with("budget", needed))
    })
}

/// Tells when enough has been gathered to fill a reply, so that no more is read.
pub(crate) struct Gauge {
    left: usize,
    format: Format,
}

impl Gauge {
    pub fn new(request: &Request) -> Self {
        Self { left: request.max_bytes(), format: request.format() }
    }

    /// Counts one item that takes at least `bytes`, apart from the punctuation and names around it.
    pub fn add(&mut self, bytes: usize) {
        let around = match self.format {
            Format::Json => 30,
            Format::Text => 4,
        };
        self.left = self.left.saturating_sub(bytes + around);
    }

    pub fn is_full(&self) -> bool {
        self.left == 0
    }

    /// No reply holds more items than this.
    pub fn most_items(&self) -> usize {
        self.left / 16 + 1
    }
}
