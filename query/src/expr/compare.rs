//! Tests on values. One that depends on a part that was not kept has no verdict.

use std::cmp::Ordering;

use backstory_store::Value;
use backstory_store::model::{Language, ShapeKind};

use super::Operator;
use super::access::{collection, known, text_length};
use super::arithmetic::Number;
use super::evaluate::{Evaluated, Failure};
use super::pattern::TextPattern;
use crate::names::{bare_type, last_segment};
use crate::text::clip;
use crate::value::{
    PAST_LIMITS, entries, has_sequence_tuples, is_container, is_dynamic, item_count, payload,
};

/// The type of a name that stands for itself, as `None` and `Color.RED` do.
pub(super) const BARE_NAME: &str = "name";
/// What the languages call the absence of a value.
pub(super) const NOTHING: &[&str] = &["None", "null", "nullptr", "NULL"];

pub(super) fn past_limits() -> Failure {
    Failure::Missing(PAST_LIMITS.to_owned())
}

/// True if any test is, whatever the others lack.
pub(super) fn any<T>(
    items: impl IntoIterator<Item = T>,
    test: impl Fn(T) -> Evaluated<bool>,
) -> Evaluated<bool> {
    let mut verdict = Ok(false);
    for item in items {
        match test(item) {
            decisive @ (Ok(true) | Err(Failure::Broken(_))) => return decisive,
            Err(failure) if verdict.is_ok() => verdict = Err(failure),
            _ => {}
        }
    }
    verdict
}

pub(super) fn all<T>(
    items: impl IntoIterator<Item = T>,
    test: impl Fn(T) -> Evaluated<bool>,
) -> Evaluated<bool> {
    Ok(!any(items, |item| Ok(!test(item)?))?)
}

/// `verdict`, if nothing of the value's own items or text was cut off.
fn if_whole(value: &Value, verdict: bool) -> Evaluated<bool> {
    if value.cut_from().is_none() { Ok(verdict) } else { Err(past_limits()) }
}

pub(super) fn described(value: &Value) -> String {
    let shape = value.shape();
    let is_variant = !shape.label.is_empty() && !is_container(value);
    format!("`{}`", clip(if is_variant { &shape.label } else { &shape.type_name }, 60))
}

/// What a `Some`, an `Ok` or a newtype holds. Another variant's payload is not the value.
fn wrapped(value: &Value) -> Option<&Value> {
    let shape = value.shape();
    payload(value).filter(|_| {
        matches!(shape.label.as_str(), "Some" | "Ok")
            || value.id().is_some() && shape.label != "Err" && shape.label == bare_type(&shape.type_name)
    })
}

pub(super) fn unwrapped(value: &Value) -> Evaluated<&Value> {
    let value = known(value)?;
    wrapped(value).map_or(Ok(value), unwrapped)
}

fn is_nothing(value: &Value) -> bool {
    let name = if value.kind() == ShapeKind::Text { value.text() } else { &value.shape().label };
    NOTHING.contains(&name) && value.children().is_empty()
}

fn is_text(value: &Value) -> bool {
    matches!(value.kind(), ShapeKind::Str | ShapeKind::Char | ShapeKind::Bytes | ShapeKind::Text)
        && !is_nothing(value)
}

fn is_bare_name(value: &Value) -> bool {
    value.kind() == ShapeKind::Text && value.id().is_none() && value.shape().type_name == BARE_NAME
}

/// Whether the value is of the variant, the enum member or the class `name`.
pub(super) fn is_a(value: &Value, name: &str) -> bool {
    let shape = value.shape();
    let is_type = || {
        (shape.label.is_empty() || is_dynamic(shape.language))
            && bare_type(&shape.type_name) == last_segment(name)
    };
    match shape.kind {
        _ if NOTHING.contains(&name) => is_nothing(value),
        ShapeKind::Bool => value.text().eq_ignore_ascii_case(name) || is_type(),
        ShapeKind::Member => shape.label == name || last_segment(&shape.label) == name || is_type(),
        ShapeKind::Text => value.text() == last_segment(name) || is_type(),
        _ => last_segment(&shape.label) == last_segment(name) || is_type(),
    }
}

/// Looks through a `Some` or an `Ok`, unless `name` is a variant of those very types.
pub(super) fn is_or_holds(value: &Value, name: &str) -> Evaluated<bool> {
    let is_about_wrapper = matches!(last_segment(name), "Some" | "None" | "Ok" | "Err");
    match wrapped(value) {
        _ if is_a(value, name) => Ok(true),
        Some(inner) if !is_about_wrapper => is_or_holds(known(inner)?, name),
        _ => Ok(false),
    }
}

/// By content, so that a `&str` equals a `String` and `1` equals `1.0`.
pub(super) fn equal(a: &Value, b: &Value) -> Evaluated<bool> {
    let (a, b) = (known(a)?, known(b)?);
    if is_bare_name(a) || is_bare_name(b) {
        let (name, value) = if is_bare_name(b) { (b.text(), a) } else { (a.text(), b) };
        return is_or_holds(value, name);
    }
    let (first, second) = (a.shape(), b.shape());
    if first.label != second.label {
        match (wrapped(a), wrapped(b)) {
            (Some(inner), None) if !is_nothing(b) && second.label != "Err" => return equal(inner, b),
            (None, Some(inner)) if !is_nothing(a) && first.label != "Err" => return equal(a, inner),
            _ => {}
        }
    }
    if first.kind == second.kind
        && matches!(first.kind, ShapeKind::Int | ShapeKind::Bool)
        && !a.is_cut()
        && !b.is_cut()
    {
        return Ok(a.text() == b.text());
    }
    if let Some((a, b)) = numbers(a, b)? {
        return Ok(a.order(b) == Some(Ordering::Equal));
    }
    if is_text(a) && is_text(b) {
        let lengths = text_length(a).zip(text_length(b)).filter(|_| first.kind == second.kind);
        return Ok(lengths.is_none_or(|(a, b)| a == b) && order_of_texts(a, b)?.is_eq());
    }
    if first.kind != second.kind {
        let is_plain = |it: &Value| {
            is_text(it) || matches!(it.kind(), ShapeKind::Int | ShapeKind::Float | ShapeKind::Bool)
        };
        // Where types are fixed, no such pair is ever equal, so the question is mistaken.
        let is_mistaken = is_plain(a) && is_plain(b) && first.language == Language::Rust;
        let is_written_by_position =
            |it: &Value| it.id().is_none() && it.kind() == ShapeKind::Tuple && !it.shape().label.is_empty();
        let names_no_fields =
            first.label == second.label && (is_written_by_position(a) || is_written_by_position(b));
        return if is_mistaken || names_no_fields { Err(incomparable(a, b)) } else { Ok(false) };
    }
    equal_parts(a, b)
}

/// Both as numbers. Beside one, a character of Java's is its code, as in `reader.read() == '|'`.
fn numbers(a: &Value, b: &Value) -> Evaluated<Option<(Number, Number)>> {
    let code = |value: &Value| {
        let is_character =
            value.kind() == ShapeKind::Char || value.kind() == ShapeKind::Str && value.id().is_none();
        let letter = value
            .text()
            .parse::<char>()
            .ok()
            .filter(|_| is_character && value.shape().language == Language::Java);
        letter.map(|letter| Number::Integer(u32::from(letter).into()))
    };
    Ok(match (Number::of(a)?, Number::of(b)?) {
        (None, None) => None,
        (first, second) => first.or_else(|| code(a)).zip(second.or_else(|| code(b))),
    })
}

fn equal_parts(a: &Value, b: &Value) -> Evaluated<bool> {
    let is_whole = a.cut_from().is_none() && b.cut_from().is_none();
    let differ_in_length = item_count(a).zip(item_count(b)).is_some_and(|(a, b)| a != b);
    if differ_in_length || !is_container(a) && (a.shape().label != b.shape().label || a.text() != b.text()) {
        return Ok(false);
    }
    let found = |in_kept: bool, other: &Value| if in_kept { Ok(true) } else { if_whole(other, false) };
    let is_same = match a.kind() {
        ShapeKind::Set => all(a.children(), |item| found(any(b.children(), |it| equal(item, it))?, b))?,
        ShapeKind::Map => all(entries(a), |(key, value)| {
            found(any(entries(b), |other| all([(key, other.0), (value, other.1)], |(a, b)| equal(a, b)))?, b)
        })?,
        ShapeKind::Record if a.shape().fields != b.shape().fields => {
            all(a.shape().fields.iter().zip(a.children()), |(name, value)| {
                b.field(name).map_or(if_whole(b, false), |other| equal(value, other))
            })?
        }
        _ => all(a.children().iter().zip(b.children()), |(a, b)| equal(a, b))?,
    };
    if is_same && !is_whole { Err(past_limits()) } else { Ok(is_same) }
}

fn incomparable(a: &Value, b: &Value) -> Failure {
    Failure::Unsuited(format!("{} cannot be compared with {}", described(a), described(b)))
}

fn order_of_texts(a: &Value, b: &Value) -> Evaluated<Ordering> {
    let (first, second) = (a.text(), b.text());
    match (a.cut_from().is_some(), b.cut_from().is_some()) {
        (true, false) if first == second => Ok(Ordering::Greater),
        (false, true) if first == second => Ok(Ordering::Less),
        (true, _) if second.starts_with(first) => Err(past_limits()),
        (_, true) if first.starts_with(second) => Err(past_limits()),
        _ => Ok(first.cmp(second)),
    }
}

pub(super) fn is_ordered(operator: Operator, a: &Value, b: &Value) -> Evaluated<bool> {
    let (a, b) = (unwrapped(a)?, unwrapped(b)?);
    let is_string = |it: &Value| is_text(it) && it.kind() != ShapeKind::Text;
    let order = match numbers(a, b)? {
        Some((a, b)) => a.order(b),
        _ if is_string(a) && is_string(b) => Some(order_of_texts(a, b)?),
        _ => return Err(incomparable(a, b)),
    };
    Ok(order.is_some_and(match operator {
        Operator::Less => Ordering::is_lt,
        Operator::AtMost => Ordering::is_le,
        Operator::Greater => Ordering::is_gt,
        _ => Ordering::is_ge,
    }))
}

pub(super) fn contains(whole: &Value, part: &Value) -> Evaluated<bool> {
    let whole = collection(unwrapped(whole)?)?;
    let is_found = match whole.kind() {
        ShapeKind::Map => any(entries(whole), |(key, _)| equal(key, part))?,
        ShapeKind::List | ShapeKind::Set | ShapeKind::Tuple => any(whole.children(), |it| equal(it, part))?,
        _ if is_text(whole) => match unwrapped(part)? {
            part if !is_text(part) => {
                return Err(Failure::Unsuited(format!("{} is no text", described(part))));
            }
            part => whole.text().contains(part.text()) && if_whole(part, true)?,
        },
        _ => return Err(Failure::Unsuited(format!("{} is no text or container", described(whole)))),
    };
    if is_found { Ok(true) } else { if_whole(whole, false) }
}

pub(super) fn matches(value: &Value, pattern: &TextPattern) -> Evaluated<bool> {
    let value = unwrapped(value)?;
    if !is_text(value) && !matches!(value.kind(), ShapeKind::Int | ShapeKind::Float) {
        return Err(Failure::Unsuited(format!("{} is no text", described(value))));
    }
    pattern.is_in(value).ok_or_else(past_limits)
}

/// A value that stands alone as a condition: it holds unless it is false, zero, empty or nothing.
pub(super) fn is_true(value: &Value) -> Evaluated<bool> {
    let shape = value.shape();
    let is_sequence =
        is_container(value) || shape.kind == ShapeKind::Tuple && has_sequence_tuples(shape.language);
    match shape.kind {
        ShapeKind::Bool => Ok(value.text() == "true"),
        ShapeKind::Int | ShapeKind::Float => Ok(Number::needed(value)?.float() != 0.0),
        ShapeKind::Str | ShapeKind::Bytes => Ok(text_length(value) != Some(0)),
        _ if is_nothing(value) => Ok(false),
        _ if is_sequence && !value.children().is_empty() => Ok(true),
        _ if is_sequence => item_count(value).map(|count| count > 0).ok_or_else(past_limits),
        _ if shape.label == "Some" => Ok(true),
        _ if shape.type_name == "java.util.Optional" => Ok(shape.kind == ShapeKind::Tuple),
        _ => Err(Failure::Unsuited(format!(
            "{} is not true or false; test it with `is` or `==`",
            described(value)
        ))),
    }
}
