//! The expression language: one for every recorded language, evaluated on recorded values.

mod evaluate;
mod parse;
mod quoted;

use std::fmt;

use backstory_store::model::Role;

pub(crate) use evaluate::{Failure, evaluate};
pub(crate) use parse::{is_name, parse};
pub(crate) use quoted::key_text;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expr {
    Variable(String),
    Literal(Literal),
    /// By name, or by position as in `pair.0`.
    Field(Box<Expr>, String),
    Index(Box<Expr>, Box<Expr>),
    Length(Box<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Integer(i128),
    /// A string or a character.
    Text(String),
    /// Any value, as a reply prints it.
    Printed(String),
}

impl Expr {
    /// The variable in which the path begins.
    pub fn root(&self) -> Option<&str> {
        match self {
            Self::Variable(name) => Some(name),
            Self::Literal(_) => None,
            Self::Field(inner, _) | Self::Index(inner, _) | Self::Length(inner) => inner.root(),
        }
    }

    /// A variable's name may have dots: `guest.nights` if a closure captures that field, `Counter.count`
    /// if a function assigns that class's attribute. The longest name wins, but a captured field is
    /// hidden by a variable that is named like its owner.
    pub fn with_dotted_names(&self, role_of: &impl Fn(&str) -> Option<Role>) -> Self {
        let inner = |expr: &Self| Box::new(expr.with_dotted_names(role_of));
        let is_visible = |role| role == Role::Global || self.root().and_then(role_of).is_none();
        match self {
            Self::Field(..) if role_of(&self.to_string()).is_some_and(is_visible) => {
                Self::Variable(self.to_string())
            }
            Self::Field(owner, name) => Self::Field(inner(owner), name.clone()),
            Self::Index(container, key) => Self::Index(inner(container), inner(key)),
            Self::Length(container) => Self::Length(inner(container)),
            Self::Variable(_) | Self::Literal(_) => self.clone(),
        }
    }

    /// Every name in it that may be a variable.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Variable(name) => vec![name],
            Self::Literal(_) => Vec::new(),
            Self::Field(inner, _) | Self::Length(inner) => inner.names(),
            Self::Index(inner, key) => [inner.names(), key.names()].concat(),
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(text) | Self::Literal(Literal::Printed(text)) => formatter.write_str(text),
            Self::Literal(Literal::Integer(number)) => write!(formatter, "{number}"),
            Self::Literal(Literal::Text(text)) => write!(formatter, "{text:?}"),
            Self::Field(inner, name) => write!(formatter, "{inner}.{name}"),
            Self::Index(inner, key) => write!(formatter, "{inner}[{key}]"),
            Self::Length(inner) => write!(formatter, "len({inner})"),
        }
    }
}
