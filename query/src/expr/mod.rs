//! The expression language: one for every recorded language, evaluated on recorded values.

mod access;
mod arithmetic;
mod check;
mod compare;
mod evaluate;
mod parse;
mod pattern;
mod print;
mod quoted;
mod scope;
mod slips;

use backstory_store::model::Role;

pub(crate) use access::Access;
pub(crate) use check::{Checked, Locals, Typed};
pub(crate) use evaluate::Failure;
pub(crate) use parse::{is_name, parse};
pub(crate) use quoted::{key_text, normalised};
pub(crate) use scope::{Now, Scope};

use self::pattern::TextPattern;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expr {
    Variable(String),
    Literal(Literal),
    /// By name, or by position as in `pair.0`.
    Field(Box<Expr>, String),
    Index(Box<Expr>, Box<Expr>),
    Length(Box<Expr>),
    Unary(Unary, Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// Whether the value is of this variant or class.
    Is(Box<Expr>, String),
    Matches(Box<Expr>, TextPattern),
    List(Vec<Expr>),
    /// `(1, 2)`, or with a label `Some(1)`.
    Tuple(String, Vec<Expr>),
    Fact(Fact),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Integer(i128),
    Float(f64),
    /// A string or a character.
    Text(String),
    /// Any value, as a reply prints it.
    Printed(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unary {
    Not,
    Negate,
    Abs,
    /// Its operand's variables have their last values.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Contains,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
}

/// What is known of a call apart from its variables.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fact {
    Return,
    Raised,
    Ran(u32),
    Depth,
    Caller,
}

/// How tightly a form binds.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Level {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Sign,
    Path,
}

impl Operator {
    /// Each spelling, the usual one first, and before any that it begins with.
    const SPELLINGS: &[(&str, Self)] = &[
        ("or", Self::Or),
        ("||", Self::Or),
        ("and", Self::And),
        ("&&", Self::And),
        ("==", Self::Equal),
        ("!=", Self::Unequal),
        ("<=", Self::AtMost),
        ("<", Self::Less),
        (">=", Self::AtLeast),
        (">", Self::Greater),
        ("contains", Self::Contains),
        ("+", Self::Add),
        ("-", Self::Subtract),
        ("*", Self::Multiply),
        ("//", Self::FloorDivide),
        ("/", Self::Divide),
        ("%", Self::Remainder),
    ];

    fn spelling(self) -> &'static str {
        Self::SPELLINGS.iter().find(|(_, operator)| *operator == self).map_or("", |(spelling, _)| spelling)
    }

    /// Its own level, and the least that its right operand has without parentheses.
    fn levels(self) -> (Level, Level) {
        match self {
            Self::Or => (Level::Or, Level::And),
            Self::And => (Level::And, Level::Not),
            Self::Add | Self::Subtract => (Level::Sum, Level::Product),
            Self::Multiply | Self::Divide | Self::FloorDivide | Self::Remainder => {
                (Level::Product, Level::Sign)
            }
            _ => (Level::Comparison, Level::Sum),
        }
    }
}

impl Expr {
    /// The variable in which it begins, if it is a path.
    pub fn root(&self) -> Option<&str> {
        match self {
            Self::Variable(name) => Some(name),
            Self::Field(inner, _) | Self::Index(inner, _) | Self::Length(inner) => inner.root(),
            _ => None,
        }
    }

    /// Whether it is a variable or `return`, with fields and indexes.
    pub fn is_path(&self) -> bool {
        match self {
            Self::Field(owner, _) | Self::Index(owner, _) => owner.is_path(),
            _ => matches!(self, Self::Variable(_) | Self::Fact(Fact::Return)),
        }
    }

    /// The longest paths in it, each with whether it stands within `end()`.
    pub fn paths(&self) -> Vec<(&Self, bool)> {
        if self.is_path() {
            return vec![(self, false)];
        }
        let is_end = matches!(self, Self::Unary(Unary::End, _));
        self.operands()
            .into_iter()
            .flat_map(Self::paths)
            .map(|(path, at_end)| (path, at_end || is_end))
            .collect()
    }

    fn operands(&self) -> Vec<&Self> {
        match self {
            Self::Variable(_) | Self::Literal(_) | Self::Fact(_) => Vec::new(),
            Self::Field(inner, _)
            | Self::Length(inner)
            | Self::Unary(_, inner)
            | Self::Is(inner, _)
            | Self::Matches(inner, _) => vec![inner],
            Self::Index(left, right) | Self::Binary(_, left, right) => vec![left, right],
            Self::List(items) | Self::Tuple(_, items) => items.iter().collect(),
        }
    }

    fn operands_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Variable(_) | Self::Literal(_) | Self::Fact(_) => Vec::new(),
            Self::Field(inner, _)
            | Self::Length(inner)
            | Self::Unary(_, inner)
            | Self::Is(inner, _)
            | Self::Matches(inner, _) => vec![inner],
            Self::Index(left, right) | Self::Binary(_, left, right) => vec![left, right],
            Self::List(items) | Self::Tuple(_, items) => items.iter_mut().collect(),
        }
    }

    fn height(&self) -> usize {
        1 + self.operands().into_iter().map(Self::height).max().unwrap_or(0)
    }

    /// A variable's name may have dots: `guest.nights` if a closure captures that field, `Counter.count`
    /// if a function assigns that class's attribute. The longest name wins, but a captured field is
    /// hidden by a variable that is named like its owner.
    pub fn with_dotted_names(&self, role_of: &impl Fn(&str) -> Option<Role>) -> Self {
        let mut expr = self.clone();
        expr.join_dotted_names(role_of);
        expr
    }

    fn join_dotted_names(&mut self, role_of: &impl Fn(&str) -> Option<Role>) {
        let is_visible = |role| role == Role::Global || self.root().and_then(role_of).is_none();
        if matches!(self, Self::Field(..)) && role_of(&self.to_string()).is_some_and(is_visible) {
            *self = Self::Variable(self.to_string());
        }
        self.operands_mut().into_iter().for_each(|operand| operand.join_dotted_names(role_of));
    }

    /// Every name in it that may be a variable.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Variable(name) => vec![name],
            _ => self.operands().into_iter().flat_map(Self::names).collect(),
        }
    }
}
