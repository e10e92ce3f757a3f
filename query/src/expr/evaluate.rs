//! An expression's value in one call.

use backstory_store::Value;
use backstory_store::model::{Language, Shape, ShapeKind, ValueId};

use super::access::{Key, field, index, known, length, look_through};
use super::arithmetic::{self, Number};
use super::compare::{self, any};
use super::scope::{Now, Scope};
use super::{Expr, Fact, Literal, Operator, Unary};
use crate::Error;
use crate::bindings::Bindings;
use crate::names::Pattern;
use crate::text::clip;
use crate::value::{Datum, length_type};

/// Why an expression has no value at some step.
#[derive(Debug)]
pub(crate) enum Failure {
    /// A variable in it has no value yet, or none any more.
    Unassigned,
    /// It makes sense, but what it names is not there or was not kept.
    Missing(String),
    /// It does not suit the value, as a misspelt field does not. It may suit another variant.
    Unsuited(String),
    /// The recording could not be read.
    Broken(Error),
}

pub(super) type Evaluated<T> = Result<T, Failure>;

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Broken(error.into())
    }
}

impl Failure {
    /// Why there is no value.
    pub fn reason(self) -> crate::Result<String> {
        match self {
            Self::Unassigned => Ok("not assigned, or out of scope".to_owned()),
            Self::Missing(reason) | Self::Unsuited(reason) => Ok(reason),
            Self::Broken(error) => Err(error),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Evaluator<'a, 'run> {
    pub scope: &'a Scope<'run>,
    pub names: &'a [Bindings<'a>],
    pub now: Now<'a>,
}

impl Evaluator<'_, '_> {
    pub fn datum(self, expr: &Expr) -> Evaluated<Datum> {
        if let Some(id) = self.stored(expr)? {
            return Ok(self.scope.run.recording.value(id)?.into());
        }
        let language = self.scope.language();
        let number =
            |inner: &Expr| Number::needed(&self.value(inner)?).map_err(|failure| about(expr, failure));
        Ok(match expr {
            Expr::Variable(_) => return Err(Failure::Unassigned),
            Expr::Literal(literal) => constant(literal, language).into(),
            Expr::Fact(fact) => self.scope.fact(*fact)?,
            Expr::Field(inner, name) => look_through(inner, &self.value(inner)?, |value| field(value, name))?,
            Expr::Length(inner) => look_through(inner, &self.value(inner)?, length)?,
            Expr::Index(inner, key) => {
                let container = self.value(inner)?;
                let key = match &**key {
                    Expr::Literal(literal) => Key::Literal(literal.clone()),
                    _ => Key::Value(self.value(key)?),
                };
                look_through(inner, &container, |value| index(value, &key))?
            }
            Expr::List(items) => self.built(ShapeKind::List, "", items)?.into(),
            Expr::Tuple(label, items) => self.built(ShapeKind::Tuple, label, items)?.into(),
            Expr::Unary(Unary::End, inner) => Self { now: Now::End, ..self }.datum(inner)?,
            Expr::Unary(Unary::Negate, inner) => number(inner)?.negated()?.value(language).into(),
            Expr::Unary(Unary::Abs, inner) => number(inner)?.abs()?.value(language).into(),
            Expr::Binary(operator, left, right) if operator.levels().0 > super::Level::Comparison => {
                arithmetic::apply(*operator, number(left)?, number(right)?, language)?.value(language).into()
            }
            _ => boolean(self.truth(expr)?, language).into(),
        })
    }

    /// A failure is the third truth value: `false and` it is false, and `true or` it is true.
    pub fn truth(self, expr: &Expr) -> Evaluated<bool> {
        let verdict = match expr {
            Expr::Unary(Unary::Not, inner) => return Ok(!self.truth(inner)?),
            Expr::Binary(Operator::Or, left, right) => return any([left, right], |it| self.truth(it)),
            Expr::Binary(Operator::And, left, right) => {
                return compare::all([left, right], |it| self.truth(it));
            }
            Expr::Binary(operator, left, right) if operator.levels().0 == super::Level::Comparison => {
                let (a, b) = (self.value(left)?, self.value(right)?);
                let equal = || match (&**left, &**right) {
                    (Expr::Fact(Fact::Caller), Expr::Literal(Literal::Text(name))) => Ok(is_called(&a, name)),
                    (Expr::Literal(Literal::Text(name)), Expr::Fact(Fact::Caller)) => Ok(is_called(&b, name)),
                    _ => compare::equal(&a, &b),
                };
                match operator {
                    Operator::Equal => equal(),
                    Operator::Unequal => equal().map(|is_equal| !is_equal),
                    Operator::Contains => compare::contains(&a, &b),
                    _ => compare::is_ordered(*operator, &a, &b),
                }
            }
            Expr::Is(inner, label) => match **inner {
                Expr::Fact(Fact::Raised) => {
                    self.scope.exception()?.map_or(Ok(false), |it| Ok(compare::is_a(known(&it)?, label)))
                }
                Expr::Fact(Fact::Caller) if label != "None" => Ok(is_called(&self.value(inner)?, label)),
                _ => compare::is_or_holds(&self.value(inner)?, label),
            },
            Expr::Matches(inner, pattern) => compare::matches(&self.value(inner)?, pattern),
            Expr::Fact(Fact::Ran(line)) => self.scope.ran(*line),
            _ => compare::is_true(&self.value(expr)?),
        };
        verdict.map_err(|failure| about(expr, failure))
    }

    /// A value that is known, at least in part.
    fn value(self, expr: &Expr) -> Evaluated<Value> {
        let language = self.scope.language();
        match self.datum(expr)? {
            Datum::Recorded(value) => known(&value).cloned(),
            Datum::Missing { reason, .. } => Err(Failure::Missing(reason)),
            Datum::Length(length, _) => {
                Ok(Value::leaf(ShapeKind::Int, language, length_type(language), &length.to_string()))
            }
            Datum::Unit => self.built(ShapeKind::Tuple, "", &[]),
        }
    }

    /// Follows plain fields within the store, so that the rest of a large value is not read.
    fn stored(self, expr: &Expr) -> Evaluated<Option<ValueId>> {
        Ok(match expr {
            Expr::Variable(name) => match self.names.iter().find(|known| known.name == name) {
                Some(name) => Some(self.scope.variable(name, self.now)?),
                None => None,
            },
            Expr::Field(inner, name) => match self.stored(inner)? {
                Some(owner) => self.scope.run.recording.value_field(owner, name)?,
                None => None,
            },
            Expr::Unary(Unary::End, inner) => Self { now: Now::End, ..self }.stored(inner)?,
            Expr::Fact(Fact::Return) => self.scope.result()?,
            _ => None,
        })
    }

    fn built(self, kind: ShapeKind, label: &str, items: &[Expr]) -> Evaluated<Value> {
        let items = items.iter().map(|item| self.value(item)).collect::<Evaluated<_>>()?;
        let label = label.rsplit("::").next().unwrap_or(label).to_owned();
        let (language, type_name) = (self.scope.language(), label.clone());
        let shape = Shape { kind, language, type_name, label, fields: Vec::new() };
        Ok(Value::new(None, shape.into(), "", items, None))
    }
}

/// Names the part of an expression that does not suit its operands.
fn about(expr: &Expr, failure: Failure) -> Failure {
    match failure {
        Failure::Unsuited(why) => Failure::Unsuited(format!("In `{}`, {why}", clip(&expr.to_string(), 80))),
        other => other,
    }
}

fn is_called(function: &Value, name: &str) -> bool {
    function.kind() == ShapeKind::Str && Pattern::new(name).matches(function.text())
}

pub(super) fn boolean(truth: bool, language: Language) -> Value {
    Value::leaf(ShapeKind::Bool, language, "bool", if truth { "true" } else { "false" })
}

pub(super) fn constant(literal: &Literal, language: Language) -> Value {
    match literal {
        Literal::Integer(number) => Number::Integer(*number).value(language),
        Literal::Float(number) => Number::Float(*number).value(language),
        Literal::Text(text) => Value::leaf(ShapeKind::Str, language, "str", text),
        Literal::Printed(name) => match name.as_str() {
            "true" | "True" => boolean(true, language),
            "false" | "False" => boolean(false, language),
            _ => Value::leaf(ShapeKind::Text, language, compare::BARE_NAME, name),
        },
    }
}
