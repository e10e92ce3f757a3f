//! An expression as text that parses to it again.

use std::fmt;

use super::{Expr, Fact, Level, Literal, Unary};

impl Expr {
    fn level(&self) -> Level {
        match self {
            Self::Binary(operator, ..) => operator.levels().0,
            Self::Is(..) | Self::Matches(..) => Level::Comparison,
            Self::Unary(Unary::Not, _) => Level::Not,
            // A dot after a number would be read as its point.
            Self::Unary(Unary::Negate, _) | Self::Literal(Literal::Integer(_) | Literal::Float(_)) => {
                Level::Sign
            }
            _ => Level::Path,
        }
    }

    /// In parentheses, if it binds less tightly than `least`.
    fn at(&self, least: Level) -> String {
        if self.level() < least { format!("({self})") } else { self.to_string() }
    }
}

fn joined(items: &[Expr]) -> String {
    items.iter().map(Expr::to_string).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Expr {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&match self {
            Self::Variable(name) if matches!(name.as_str(), "not" | "return") => format!("r#{name}"),
            Self::Variable(text) | Self::Literal(Literal::Printed(text)) => text.clone(),
            Self::Literal(Literal::Integer(number)) => number.to_string(),
            Self::Literal(Literal::Float(number)) => format!("{number:?}"),
            Self::Literal(Literal::Text(text)) => format!("{text:?}"),
            Self::Field(inner, name) => format!("{}.{name}", inner.at(Level::Path)),
            Self::Index(inner, key) => format!("{}[{key}]", inner.at(Level::Path)),
            Self::Length(inner) => format!("len({inner})"),
            Self::Unary(Unary::Not, inner) => format!("not {}", inner.at(Level::Not)),
            Self::Unary(Unary::Negate, inner) => format!("-{}", inner.at(Level::Sign)),
            Self::Unary(Unary::Abs, inner) => format!("abs({inner})"),
            Self::Unary(Unary::End, inner) => format!("end({inner})"),
            Self::Binary(operator, left, right) => {
                let (own, following) = operator.levels();
                let leading = if own == Level::Comparison { following } else { own };
                format!("{} {} {}", left.at(leading), operator.spelling(), right.at(following))
            }
            Self::Is(inner, name) => format!("{} is {name}", inner.at(Level::Sum)),
            Self::Matches(inner, pattern) => format!("{} matches {}", inner.at(Level::Sum), pattern.quoted()),
            Self::List(items) => format!("[{}]", joined(items)),
            Self::Tuple(label, items) if label.is_empty() && items.len() == 1 => format!("({},)", items[0]),
            Self::Tuple(label, items) => format!("{label}({})", joined(items)),
            Self::Fact(Fact::Return) => "return".to_owned(),
            Self::Fact(Fact::Raised) => "raised()".to_owned(),
            Self::Fact(Fact::Ran(line)) => format!("ran({line})"),
            Self::Fact(Fact::Depth) => "depth()".to_owned(),
            Self::Fact(Fact::Caller) => "caller()".to_owned(),
        })
    }
}
