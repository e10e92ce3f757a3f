//! The parts of a value: its fields, its items and its length.

use backstory_store::Value;
use backstory_store::model::{Language, Node, Shape, ShapeKind};

use super::compare::equal;
use super::evaluate::{Evaluated, Failure};
use super::quoted::normalised;
use super::{Expr, Literal};
use crate::text::{clip, counted, listed};
use crate::value::{
    Datum, PAST_LIMITS, entries, has_sequence_tuples, is_dynamic, item_count, label_or_type, own_items,
    payload, unnamed,
};

pub(super) fn known(value: &Value) -> Evaluated<&Value> {
    let value = value.content();
    match value.shape().kind {
        ShapeKind::Missing => Err(Failure::Missing(value.text().to_owned())),
        ShapeKind::Omitted => Err(Failure::Missing(PAST_LIMITS.to_owned())),
        _ => Ok(value),
    }
}

/// Applies `access` to the value or, if it does not suit a `Some(..)` or the like, to what that holds.
pub(super) fn look_through(
    expr: &Expr,
    value: &Value,
    access: impl Fn(&Value) -> Evaluated<Datum>,
) -> Evaluated<Datum> {
    match through_wrappers(value, access)? {
        (value, Err(Failure::Unsuited(why))) => {
            let what = label_or_type(value.shape());
            Err(Failure::Unsuited(format!("`{expr}` ({}) {why}", clip(what, 80))))
        }
        (_, result) => result,
    }
}

/// The last value that `access` was tried on, and the result.
fn through_wrappers(
    value: &Value,
    access: impl Fn(&Value) -> Evaluated<Datum>,
) -> Evaluated<(&Value, Evaluated<Datum>)> {
    let value = known(value)?;
    match (access(value), payload(value)) {
        (Err(Failure::Unsuited(_)), Some(inner)) => through_wrappers(inner, access),
        (result, _) => Ok((value, result)),
    }
}

pub(super) fn field(value: &Value, name: &str) -> Evaluated<Datum> {
    let (shape, children) = (value.shape(), value.children());
    let names: Vec<String> = match shape.kind {
        ShapeKind::Record if is_dynamic(shape.language) => return attribute(value, name),
        ShapeKind::Record => shape.fields.clone(),
        ShapeKind::List if name == "length" && shape.language == Language::Java => return length(value),
        ShapeKind::Member if name == "name" => {
            let own = shape.label.rsplit('.').next().unwrap_or_default();
            return Ok(Value::leaf(ShapeKind::Str, shape.language, "str", own).into());
        }
        ShapeKind::Member => vec!["value".to_owned(), "name".to_owned()],
        ShapeKind::Tuple => (0..children.len()).map(|position| position.to_string()).collect(),
        ShapeKind::Range => vec!["start".to_owned(), "end".to_owned()],
        _ => Vec::new(),
    };
    match names.iter().position(|known| known == name) {
        Some(position) => {
            Ok(children.get(position).map_or(Datum::missing(PAST_LIMITS), |it| it.clone().into()))
        }
        None => Err(no_field(name, &names)),
    }
}

fn no_field(name: &str, names: &[String]) -> Failure {
    let only = if names.is_empty() { String::new() } else { format!(", only {}", listed(names, 400)) };
    Failure::Unsuited(format!("has no field `{name}`{only}"))
}

fn attribute(object: &Value, name: &str) -> Evaluated<Datum> {
    let (shape, arguments) = (object.shape(), unnamed(object));
    let names = &shape.fields[arguments.len()..];
    // Of an object that is cut before its first attribute, more arguments may have been left out.
    let has_all_arguments = object.cut_from().is_none() || object.children().len() > arguments.len();
    match object.field(name) {
        Some(value) => Ok(value.clone().into()),
        None if name == "args" && !arguments.is_empty() && has_all_arguments => {
            let (type_name, label, fields) = ("tuple".to_owned(), String::new(), Vec::new());
            let tuple = Shape { kind: ShapeKind::Tuple, language: shape.language, type_name, label, fields };
            Ok(Value::new(None, tuple.into(), "", arguments.to_vec(), None).into())
        }
        None if object.cut_from().is_some() => Ok(Datum::missing(PAST_LIMITS)),
        None => Err(no_field(name, names)),
    }
}

/// What `len` and an index apply to: an object's items if it holds them beside its attributes.
pub(super) fn collection(value: &Value) -> Evaluated<&Value> {
    let is_object = value.kind() == ShapeKind::Record && is_dynamic(value.shape().language);
    if is_object && value.cut_from().is_some() && value.children().is_empty() {
        return Err(Failure::Missing(PAST_LIMITS.to_owned()));
    }
    own_items(value).map_or(Ok(value), known)
}

pub(super) fn length(value: &Value) -> Evaluated<Datum> {
    let value = collection(value)?;
    let shape = value.shape();
    let length = match (shape.kind, value.cut_from()) {
        (ShapeKind::List | ShapeKind::Set | ShapeKind::Map, _) => item_count(value),
        (ShapeKind::Tuple, _) if shape.label.is_empty() || has_sequence_tuples(shape.language) => {
            item_count(value)
        }
        (ShapeKind::Str | ShapeKind::Bytes, _) => text_length(value),
        _ => return Err(Failure::Unsuited("has no length".to_owned())),
    };
    Ok(length.map_or(Datum::missing(PAST_LIMITS), |length| Datum::Length(length, shape.language)))
}

pub(super) fn text_length(value: &Value) -> Option<u64> {
    value.cut_from().or(Some(value.text_length() as u64)).filter(|&length| length != Node::UNKNOWN_LENGTH)
}

/// One step of a path: `.name`, or `[key]` with the key as a reply prints it.
#[derive(Clone, Debug)]
pub(crate) enum Access {
    Field(String),
    Index(Literal),
}

impl Access {
    pub fn parse(piece: &str) -> Self {
        let Some(key) = piece.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
            return Self::Field(piece.trim_start_matches('.').to_owned());
        };
        Self::Index(match (key.parse(), super::parse(&format!("map{piece}"))) {
            (Ok(number), _) => Literal::Integer(number),
            (_, Ok(Expr::Index(_, parsed))) => match *parsed {
                Expr::Literal(literal) => literal,
                _ => Literal::Printed(key.to_owned()),
            },
            _ => Literal::Printed(key.to_owned()),
        })
    }

    pub fn apply(&self, value: &Value) -> Evaluated<Datum> {
        through_wrappers(value, |value| match self {
            Self::Field(name) => field(value, name),
            Self::Index(key) => index(value, &Key::Literal(key.clone())),
        })?
        .1
    }
}

pub(super) enum Key {
    Literal(Literal),
    Value(Value),
}

impl Key {
    fn position(&self) -> Option<i128> {
        match self {
            Self::Literal(Literal::Integer(number)) => Some(*number),
            Self::Value(value) if value.shape().kind == ShapeKind::Int => value.text().parse().ok(),
            _ => None,
        }
    }

    fn matches(&self, key: &Value) -> bool {
        let is_text = |value: &Value| {
            matches!(value.shape().kind, ShapeKind::Str | ShapeKind::Char) && value.cut_from().is_none()
        };
        let prints_as = |printed: &str| {
            let spelled = key.spell(printed.len() * 2 + 64);
            !spelled.cut && normalised(&spelled.text) == normalised(printed)
        };
        match self {
            Self::Literal(Literal::Integer(number)) => {
                key.shape().kind == ShapeKind::Int && key.text().parse() == Ok(*number)
            }
            Self::Literal(Literal::Text(text)) => is_text(key) && key.text() == text,
            Self::Literal(Literal::Printed(printed)) => {
                prints_as(printed)
                    || match key.kind() {
                        ShapeKind::Member => key.shape().label == *printed,
                        // As in `grid[1, 2]`.
                        ShapeKind::Tuple if key.shape().label.is_empty() => {
                            prints_as(&format!("({printed})"))
                        }
                        _ => printed.rsplit_once("::").is_some_and(|(_, variant)| prints_as(variant)),
                    }
            }
            // A `&str` finds a `String`, so the types need not agree.
            Self::Value(value) => matches!(equal(value, key), Ok(true)),
            Self::Literal(Literal::Float(number)) => {
                key.kind() == ShapeKind::Float && key.text().parse() == Ok(*number)
            }
        }
    }
}

/// The type of a container's items, where its language gives them all one; else empty.
fn item_type(container: &Value) -> &str {
    let shape = container.shape();
    let sample = match (shape.language, shape.kind) {
        (Language::Python | Language::Java, _) => None,
        (_, ShapeKind::List) => container.children().first(),
        (_, ShapeKind::Map) => container.children().get(1),
        _ => None,
    };
    let named = || rust_item_type(&shape.type_name).filter(|_| shape.language == Language::Rust);
    sample.map(|item| item.shape().type_name.as_str()).or_else(named).unwrap_or_default()
}

/// The `T` of `Vec<T>`, `VecDeque<T>`, `[T]` or `[T; 0]`, which is all there is to go by in an empty list.
fn rust_item_type(list: &str) -> Option<&str> {
    let list = list.trim_start_matches('&').trim_start_matches("mut ");
    let within = |open, close| list.strip_prefix(open)?.strip_suffix(close);
    within("Vec<", ">").or(within("VecDeque<", ">")).or(within("[", "; 0]")).or(within("[", "]"))
}

pub(super) fn index(value: &Value, key: &Key) -> Evaluated<Datum> {
    let value = collection(value)?;
    let shape = value.shape();
    let missing = |reason: &str| Datum::missing_of(item_type(value), reason);
    if shape.kind == ShapeKind::Map {
        return Ok(match entries(value).find(|(candidate, _)| key.matches(candidate)) {
            Some((_, found)) => found.clone().into(),
            None if value.cut_from().is_some()
                || matches!(key, Key::Value(key) if key.is_cut())
                || entries(value).any(|(key, _)| key.is_cut()) =>
            {
                missing(PAST_LIMITS)
            }
            None => missing("no such key"),
        });
    }
    let length = match shape.kind {
        ShapeKind::List | ShapeKind::Tuple if payload(value).is_none() => item_count(value),
        ShapeKind::Bytes => text_length(value),
        ShapeKind::Str if shape.language == Language::Python => text_length(value),
        _ => return Err(Failure::Unsuited("cannot be indexed".to_owned())),
    };
    let position =
        key.position().ok_or_else(|| Failure::Unsuited("takes a number for an index".to_owned()))?;
    let from_start =
        if position < 0 { length.map(|length| position + i128::from(length)) } else { Some(position) };
    let item = from_start.and_then(|at| item_at(value, usize::try_from(at).ok()?));
    Ok(match (item, from_start.zip(length)) {
        (Some(item), _) => item.into(),
        (None, Some((at, length))) if !(0..length.into()).contains(&at) => {
            missing(&format!("out of range: {}", counted(length, "item")))
        }
        (None, _) => missing(PAST_LIMITS),
    })
}

fn item_at(sequence: &Value, at: usize) -> Option<Value> {
    let leaf = |kind, type_name, text: String| Value::leaf(kind, sequence.shape().language, type_name, &text);
    let letter = sequence.text().chars().nth(at);
    match sequence.kind() {
        ShapeKind::Bytes => Some(leaf(ShapeKind::Int, "int", u32::from(letter?).to_string())),
        ShapeKind::Str => Some(leaf(ShapeKind::Str, "str", letter?.to_string())),
        _ => sequence.children().get(at).cloned(),
    }
}
