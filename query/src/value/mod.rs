//! Recorded values: their parts, and how the languages differ about them.

mod shown;

use backstory_store::Value;
use backstory_store::model::{DELETED, Language, MOVED, Node, Shape, ShapeKind};

pub(crate) use self::shown::{Named, Shown};

pub(crate) const NOT_RECORDED: &str = "not recorded";
pub(crate) const PAST_LIMITS: &str = "beyond the value limits";

/// A value before it is spelled.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Datum {
    Recorded(Value),
    Length(u64, Language),
    Unit,
    Missing {
        reason: String,
        /// The type that it would have; empty if that is unknown too.
        type_name: String,
    },
}

impl Datum {
    pub fn missing(reason: impl Into<String>) -> Self {
        Self::missing_of("", reason)
    }

    pub fn missing_of(type_name: &str, reason: impl Into<String>) -> Self {
        Self::Missing { reason: reason.into(), type_name: type_name.to_owned() }
    }
}

impl From<Value> for Datum {
    fn from(value: Value) -> Self {
        match value.content().shape().kind {
            ShapeKind::Omitted => Self::missing_of(&value.shape().type_name, PAST_LIMITS),
            _ => Self::Recorded(value),
        }
    }
}

/// Whether a variable was moved out or unbound.
pub(crate) fn is_gone(value: &Value) -> bool {
    matches!(value.missing(), Some(MOVED | DELETED))
}

/// Whether nothing is known of it.
pub(crate) fn is_unread(value: &Value) -> bool {
    matches!(value.content().kind(), ShapeKind::Omitted | ShapeKind::Missing)
}

/// A value's variant or class, or else its type.
pub(crate) fn label_or_type(shape: &Shape) -> &str {
    if shape.label.is_empty() { &shape.type_name } else { &shape.label }
}

/// Whether a language's variables refer to objects, whose fields are known by name.
pub(crate) fn is_dynamic(language: Language) -> bool {
    matches!(language, Language::Python | Language::Java)
}

/// Whether a language's tuples are sequences. Elsewhere one is a variant or a wrapper, such as `Some(1)`.
pub(crate) fn has_sequence_tuples(language: Language) -> bool {
    language == Language::Python
}

pub(crate) fn length_type(language: Language) -> &'static str {
    if matches!(language, Language::Python | Language::Java) { "int" } else { "usize" }
}

pub(crate) fn is_container(value: &Value) -> bool {
    matches!(value.kind(), ShapeKind::List | ShapeKind::Set | ShapeKind::Map)
}

/// What an object is besides its attributes: an exception's arguments, or the items of a collection.
pub(crate) fn unnamed(record: &Value) -> &[Value] {
    let shape = record.shape();
    let count = shape.fields.iter().take_while(|name| name.is_empty() && is_dynamic(shape.language)).count();
    &record.children()[..count.min(record.children().len())]
}

/// The collection that holds the items of an object which also has attributes.
pub(crate) fn own_items(record: &Value) -> Option<&Value> {
    match unnamed(record) {
        [only] if is_container(only) || matches!(only.kind(), ShapeKind::Tuple | ShapeKind::Omitted) => {
            Some(only)
        }
        _ => None,
    }
}

/// What a variant such as `Some(..)` holds.
pub(crate) fn payload(value: &Value) -> Option<&Value> {
    let shape = value.shape();
    match (shape.kind, value.children()) {
        (ShapeKind::Tuple, [only]) if !shape.label.is_empty() && !has_sequence_tuples(shape.language) => {
            Some(only)
        }
        _ => None,
    }
}

pub(crate) fn entries(map: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    map.children().chunks_exact(2).map(|entry| (&entry[0], &entry[1]))
}

/// The true number of a container's items, kept or not, if it is known.
pub(crate) fn item_count(container: &Value) -> Option<u64> {
    match (container.cut_from(), container.shape().kind) {
        (Some(Node::UNKNOWN_LENGTH), _) => None,
        (Some(length), _) => Some(length),
        (None, ShapeKind::Map) => Some(container.children().len() as u64 / 2),
        (None, _) => Some(container.children().len() as u64),
    }
}
