//! Numbers. They have no width, so nothing wraps; division follows the recorded language.

use std::cmp::Ordering;

use backstory_store::Value;
use backstory_store::model::{Language, ShapeKind};

use super::Operator;
use super::compare::{described, past_limits, unwrapped};
use super::evaluate::{Evaluated, Failure};

#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    Integer(i128),
    Float(f64),
}

fn too_large() -> Failure {
    Failure::Missing("a number beyond 127 bits".to_owned())
}

impl Number {
    /// `None` if the value is of another kind.
    pub fn of(value: &Value) -> Evaluated<Option<Self>> {
        Ok(match value.kind() {
            ShapeKind::Int | ShapeKind::Float if value.is_cut() => return Err(past_limits()),
            ShapeKind::Int => Some(Self::Integer(value.text().parse().map_err(|_| too_large())?)),
            ShapeKind::Float => value.text().parse().ok().map(Self::Float),
            ShapeKind::Bool if !matches!(value.shape().language, Language::Rust | Language::Java) => {
                Some(Self::Integer((value.text() == "true").into()))
            }
            _ => None,
        })
    }

    pub fn needed(value: &Value) -> Evaluated<Self> {
        let value = unwrapped(value)?;
        Self::of(value)?.ok_or_else(|| Failure::Unsuited(format!("{} is no number", described(value))))
    }

    pub fn value(self, language: Language) -> Value {
        match self {
            Self::Integer(number) => Value::leaf(ShapeKind::Int, language, "int", &number.to_string()),
            Self::Float(number) => Value::leaf(ShapeKind::Float, language, "float", &format!("{number:?}")),
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
        }
    }

    pub fn negated(self) -> Evaluated<Self> {
        match self {
            Self::Integer(number) => number.checked_neg().map(Self::Integer).ok_or_else(too_large),
            Self::Float(number) => Ok(Self::Float(-number)),
        }
    }

    pub fn abs(self) -> Evaluated<Self> {
        if self.float().is_sign_negative() { self.negated() } else { Ok(self) }
    }

    /// `None` if either is NaN.
    pub fn order(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(&b)),
            // A float that equals a rounded integer is whole, and may still differ from it.
            (Self::Integer(a), Self::Float(b)) => Some((a as f64).partial_cmp(&b)?.then(a.cmp(&(b as i128)))),
            (Self::Float(_), Self::Integer(_)) => other.order(self).map(Ordering::reverse),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b),
        }
    }
}

pub(super) fn apply(
    operator: Operator,
    left: Number,
    right: Number,
    language: Language,
) -> Evaluated<Number> {
    let is_python = language == Language::Python;
    if matches!(operator, Operator::Divide | Operator::FloorDivide | Operator::Remainder)
        && right.float() == 0.0
    {
        return Err(Failure::Missing("division by zero".to_owned()));
    }
    if let (Number::Integer(a), Number::Integer(b)) = (left, right)
        && !(is_python && operator == Operator::Divide)
    {
        let rounds_up = || a.checked_rem(b).is_some_and(|rest| rest != 0 && (rest < 0) != (b < 0));
        let result = match operator {
            Operator::Add => a.checked_add(b),
            Operator::Subtract => a.checked_sub(b),
            Operator::Multiply => a.checked_mul(b),
            Operator::Divide => a.checked_div(b),
            Operator::FloorDivide => a.checked_div(b).map(|quotient| quotient - i128::from(rounds_up())),
            _ => a.checked_rem(b).map(|rest| if is_python && rounds_up() { rest + b } else { rest }),
        };
        return result.map(Number::Integer).ok_or_else(too_large);
    }
    let (a, b) = (left.float(), right.float());
    let floored_rest = || if a % b != 0.0 && (a < 0.0) != (b < 0.0) { a % b + b } else { a % b };
    Ok(Number::Float(match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        Operator::FloorDivide => ((a - floored_rest()) / b).round(),
        _ if is_python => floored_rest(),
        _ => a % b,
    }))
}
