//! The way from a value to one of its parts, and comparing values that were read with different limits.

use std::collections::VecDeque;

use backstory_store::Value;
use backstory_store::model::{Language, ShapeKind};

use crate::diff::differences;
use crate::expr::{Access, Failure, is_name, key_text};
use crate::value::{Datum, PAST_LIMITS, entries, is_container, is_unread, item_count, own_items};

const LONGEST_KEY_BYTES: usize = 120;

/// What lies at the end of a route.
#[derive(Clone, Debug)]
pub(crate) enum Part {
    Known(Value),
    /// There is no such field, item or key.
    Absent,
    /// It was not read.
    Unknown,
}

impl Part {
    fn of(value: &Value) -> Self {
        if is_unread(value) { Self::Unknown } else { Self::Known(value.clone()) }
    }

    pub fn known(self) -> Option<Value> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }

    pub fn is(&self, other: &Value) -> bool {
        matches!(self, Self::Known(value) if is_alike(value, other))
    }
}

/// Pieces such as `.items` and `[3]`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Route {
    pieces: Vec<(String, Access)>,
}

impl Route {
    pub fn new(pieces: Vec<String>) -> Self {
        Self { pieces: pieces.into_iter().map(|piece| (piece.clone(), Access::parse(&piece))).collect() }
    }

    pub fn len(&self) -> usize {
        self.pieces.len()
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn then(&self, rest: &Self) -> Self {
        Self { pieces: [self.pieces.as_slice(), &rest.pieces].concat() }
    }

    pub fn from(&self, root: &str) -> String {
        self.pieces.iter().fold(root.to_owned(), |path, (piece, _)| path + piece)
    }

    /// Each value on the way from `whole` to the end, outermost first, with the rest of the way.
    pub fn stages(&self, whole: &Value) -> Vec<(Value, Self)> {
        let stage = |at: usize| {
            let value = Self { pieces: self.pieces[..at].to_vec() }.follow(whole).known()?;
            Some((value, Self { pieces: self.pieces[at..].to_vec() }))
        };
        (0..=self.len()).filter_map(stage).collect()
    }

    pub fn follow(&self, whole: &Value) -> Part {
        let mut part = Part::of(whole);
        for (_, access) in &self.pieces {
            let Part::Known(value) = &part else { break };
            part = match access.apply(value) {
                Ok(Datum::Recorded(value)) => Part::of(&value),
                Ok(Datum::Missing { reason, .. }) if reason != PAST_LIMITS => Part::Absent,
                Err(Failure::Unsuited(_)) => Part::Absent,
                _ => Part::Unknown,
            };
        }
        part
    }

    /// The shortest way to a part that is wanted, through parts that may hold one.
    pub fn search(
        whole: &Value,
        may_hold: impl Fn(&Value) -> bool,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Option<Self> {
        let mut waiting = VecDeque::from([(whole.clone(), Vec::new())]);
        while let Some((value, pieces)) = waiting.pop_front() {
            if is_wanted(&value) {
                return Some(Self::new(pieces));
            }
            for (piece, part) in named_parts(&value).into_iter().filter(|(_, part)| may_hold(part)) {
                let piece = Some(piece).filter(|piece| !piece.is_empty());
                waiting.push_back((part.clone(), pieces.iter().cloned().chain(piece).collect()));
            }
        }
        None
    }
}

/// The parts that an expression can name. The piece is empty for one that is named as its holder is.
pub(crate) fn named_parts(value: &Value) -> Vec<(String, &Value)> {
    let (shape, children) = (value.shape(), value.children().iter());
    match shape.kind {
        ShapeKind::Shared => children.map(|it| (String::new(), it)).collect(),
        ShapeKind::Tuple if shape.language == Language::Rust => {
            children.enumerate().map(|(at, it)| (format!(".{at}"), it)).collect()
        }
        ShapeKind::Tuple | ShapeKind::List => {
            children.enumerate().map(|(at, it)| (format!("[{at}]"), it)).collect()
        }
        ShapeKind::Map => entries(value)
            .filter_map(|(key, it)| Some((format!("[{}]", key_text(key, LONGEST_KEY_BYTES)?), it)))
            .collect(),
        ShapeKind::Record => {
            let own = own_items(value).map(|items| (String::new(), items));
            let fields = shape.fields.iter().zip(children).filter(|(name, _)| is_name(name));
            own.into_iter().chain(fields.map(|(name, it)| (format!(".{name}"), it))).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether two values agree in all that is known of both. A `&str` is like a `String`.
pub(crate) fn is_alike(left: &Value, right: &Value) -> bool {
    let (left, right) = (left.content(), right.content());
    if left.id().is_some() && left.id() == right.id() {
        return true;
    }
    let is_cut = left.cut_from().or(right.cut_from()).is_some();
    let length = |value: &Value| value.cut_from().unwrap_or(value.text_length() as u64);
    let same_size = match left.kind() {
        ShapeKind::Str | ShapeKind::Bytes => length(left) == length(right),
        ShapeKind::Record => is_cut || left.shape().fields == right.shape().fields,
        _ => item_count(left) == item_count(right) && left.text().len() == right.text().len(),
    };
    left.kind() == right.kind()
        && (left.shape().label == right.shape().label || is_container(left))
        && same_size
        && left.text().bytes().zip(right.text().bytes()).all(|(left, right)| left == right)
        && left
            .children()
            .iter()
            .zip(right.children())
            .all(|(left, right)| is_unread(left) || is_unread(right) || is_alike(left, right))
}

/// Like [`is_alike`], for two sightings of one place: a table that grew has the same content in a new order.
pub(crate) fn is_unchanged(before: &Value, after: &Value) -> bool {
    is_alike(before, after) || differences(Some(before), after).is_empty()
}

/// Whether it is too common for an equal value to be evidence of anything.
pub(crate) fn is_common(value: &Value) -> bool {
    let value = value.content();
    match value.kind() {
        ShapeKind::Bool | ShapeKind::Omitted | ShapeKind::Missing => true,
        ShapeKind::Int | ShapeKind::Float | ShapeKind::Text => {
            matches!(value.text(), "0" | "1" | "-1" | "0.0" | "1.0" | "None" | "null")
        }
        ShapeKind::Record => value.shape().label == "None",
        _ => value.text().is_empty() && value.children().is_empty(),
    }
}
