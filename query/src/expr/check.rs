//! Holds an expression against the names of one function, before it runs.

use backstory_store::StoredFrame;
use backstory_store::model::{Language, Role, Shape, ShapeKind};

use super::compare::NOTHING;
use super::evaluate::{Evaluated, Evaluator};
use super::parse::{is_name, parse, parse_list, pointing};
use super::scope::{Now, Scope};
use super::{Expr, Fact, Literal, Unary};
use crate::bindings::{Bindings, bindings};
use crate::names::last_segment;
use crate::run::Run;
use crate::text::{clip, listed};
use crate::value::Datum;
use crate::{Error, Result, names, receiver, unbound};

const BASE_CLASSES: [&str; 10] = [
    "Throwable",
    "RuntimeException",
    "IOException",
    "BaseException",
    "Exception",
    "ArithmeticError",
    "LookupError",
    "OSError",
    "ConnectionError",
    "object",
];

/// An expression, with the text in which an error points at its parts.
#[derive(Clone)]
pub(crate) struct Typed {
    pub expr: Expr,
    text: String,
}

impl Typed {
    pub fn parse(text: &str) -> Result<Self> {
        match parse(text)? {
            // As a condition it would always hold.
            Expr::Literal(Literal::Text(_)) => Err(Error::bad_request(
                format!("{} is only a string.", clip(text, 200)),
                "Leave out the quotes around the whole expression; a shell may have kept them.",
            )),
            expr => Ok(Self { expr, text: text.to_owned() }),
        }
    }

    pub fn parse_list(text: &str) -> Result<Vec<Self>> {
        Ok(parse_list(text)?.into_iter().map(|expr| Self { expr, text: text.to_owned() }).collect())
    }

    /// A remark on a name after `is` that no recorded value has, if one has a name like it or it is a
    /// well-known base class.
    pub fn doubt(&self, run: &Run) -> Result<Option<String>> {
        let shapes = run.recording.shapes()?;
        let known =
            || shapes.iter().flat_map(|it| [last_segment(&it.label), names::bare_type(&it.type_name)]);
        let mut parts = vec![&self.expr];
        while let Some(part) = parts.pop() {
            parts.extend(part.operands());
            if let Expr::Is(inner, label) = part
                && let name = last_segment(label)
                && **inner != Expr::Fact(Fact::Caller)
                && !is_keyword(name)
                && !known().any(|it| it == name)
            {
                let advice = match names::nearest(name, known().map(|it| (it, it))).first() {
                    // No value is of a class that is only ever a base, and a recording holds no bases.
                    _ if BASE_CLASSES.contains(&name) => {
                        "A base class matches none of its subclasses.".into()
                    }
                    Some(near) => format!("Did you mean `{near}`?"),
                    None => continue,
                };
                return Ok(Some(format!("No recorded type or variant is named `{name}`. {advice}")));
            }
        }
        Ok(None)
    }

    /// Points at the first use of `name` that is no field and in no string.
    fn pointing(&self, sentence: &str, name: &str) -> String {
        let is_part = |letter: char| is_name(letter.encode_utf8(&mut [0; 4]));
        let is_use = |&at: &usize| {
            let (before, after) = (&self.text[..at], &self.text[at + name.len()..]);
            let is_quoted = ['"', '\''].iter().any(|&quote| before.matches(quote).count() % 2 == 1);
            !is_quoted && !before.ends_with(|it| it == '.' || is_part(it)) && !after.starts_with(is_part)
        };
        let uses = || self.text.match_indices(name).map(|(at, _)| at).filter(is_use);
        let at = uses().find(|&at| !self.text[..at].ends_with("end(")).or(uses().next());
        pointing(sentence, &self.text, at.or(self.text.find(name)).unwrap_or(0))
    }
}

fn is_keyword(name: &str) -> bool {
    NOTHING.contains(&name) || matches!(name, "true" | "false" | "True" | "False")
}

impl From<&Expr> for Typed {
    fn from(expr: &Expr) -> Self {
        Self { expr: expr.clone(), text: expr.to_string() }
    }
}

/// Where an expression may name a local variable.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Locals {
    Anywhere,
    /// It is evaluated at entry.
    InEndOnly,
}

/// An expression in which every name is a variable of one function.
pub(crate) struct Checked<'a> {
    pub expr: Expr,
    /// The names that it uses, the first one first.
    pub names: Vec<Bindings<'a>>,
}

impl<'a> Checked<'a> {
    /// `sample` is any call of the function.
    pub fn new(run: &Run<'a>, sample: &StoredFrame, typed: &Typed, locals: Locals) -> Result<Self> {
        let mut names = bindings(run, sample)?;
        let checker = Checker { run, sample, typed, names: &names };
        let mut expr = typed.expr.with_dotted_names(&|name| checker.role(name));
        checker.check(&mut expr, locals)?;
        let used = expr.names();
        names.retain(|known| used.contains(&known.name));
        names.sort_by_key(|known| used.iter().position(|name| *name == known.name));
        Ok(Self { expr, names })
    }

    pub fn evaluate(&self, scope: &Scope, now: Now) -> Evaluated<Datum> {
        Evaluator { scope, names: &self.names, now }.datum(&self.expr)
    }

    pub fn holds(&self, scope: &Scope, now: Now) -> Evaluated<bool> {
        Evaluator { scope, names: &self.names, now }.truth(&self.expr)
    }
}

struct Checker<'a> {
    run: &'a Run<'a>,
    sample: &'a StoredFrame,
    typed: &'a Typed,
    names: &'a [Bindings<'a>],
}

impl Checker<'_> {
    /// That of the name's first binding, which is no local if any is not.
    fn role(&self, name: &str) -> Option<Role> {
        let known = self.names.iter().find(|known| known.name == name)?;
        Some(self.run.variable(known.variables[0]).ok()?.role)
    }

    /// Also turns the names that stand for values, such as `None`, into literals.
    fn check(&self, expr: &mut Expr, locals: Locals) -> Result<()> {
        if let Expr::Variable(name) = expr
            && self.role(name).is_none()
            && self.role(receiver::THIS).is_some()
            && let Some(fields) = receiver::way_in_call(self.run, self.sample, name)?
        {
            let this = Expr::Variable(receiver::THIS.to_owned());
            *expr = fields.into_iter().fold(this, |owner, field| Expr::Field(owner.into(), field));
        }
        if self.is_constant(expr)? {
            *expr = Expr::Literal(Literal::Printed(expr.to_string()));
        }
        match expr {
            Expr::Variable(name) => match self.role(name) {
                None => Err(self.unknown(name)?),
                Some(Role::Local) if locals == Locals::InEndOnly => Err(Error::bad_request(
                    self.typed.pointing(&format!("`{name}` is a local, which has no value at entry,"), name),
                    format!(
                        "Write end({name}) for its last value, or ask `lines` for its value at a line. {}",
                        self.in_scope()
                    ),
                )),
                Some(_) => Ok(()),
            },
            Expr::Unary(Unary::End, inner) => self.check(inner, Locals::Anywhere),
            Expr::Is(inner, label) if self.role(label).is_some() && **inner != Expr::Fact(Fact::Caller) => {
                let detail = self.typed.pointing("`is` takes a variant or a class, not a variable,", label);
                Err(Error::bad_request(detail, "Compare two values with `==`."))
            }
            // Such as `Some(Red)`. Any key may be written as it is printed.
            Expr::Index(inner, key) if self.is_printed(key) => {
                **key = Expr::Literal(Literal::Printed(key.to_string()));
                self.check(inner, locals)
            }
            _ => expr.operands_mut().into_iter().try_for_each(|operand| self.check(operand, locals)),
        }
    }

    fn is_printed(&self, key: &Expr) -> bool {
        let names = key.names();
        let may_be_variable = |name: &&str| {
            let is_field =
                || receiver::way_in_call(self.run, self.sample, name).is_ok_and(|way| way.is_some());
            self.role(name).is_some()
                || is_field()
                || name.starts_with(char::is_lowercase) && self.near(name).is_some()
        };
        !names.is_empty() && !names.iter().any(may_be_variable)
    }

    /// Whether it is a keyword, or a variant or an enum's member that the recording has.
    fn is_constant(&self, expr: &Expr) -> Result<bool> {
        let Some(root) = expr.root().filter(|root| self.role(root).is_none()) else { return Ok(false) };
        let shapes = self.run.recording.shapes()?;
        let is_label = |name: &str| shapes.iter().any(|shape| shape.label == name);
        Ok(match expr {
            Expr::Variable(_) => {
                is_keyword(root)
                    || root.contains("::")
                    || root.starts_with(char::is_uppercase) && is_label(root) && *expr != self.typed.expr
            }
            Expr::Field(owner, _) => {
                let is_java_enum = |shape: &Shape| {
                    (shape.language, shape.kind) == (Language::Java, ShapeKind::Text)
                        && names::bare_type(&shape.type_name) == last_segment(&owner.to_string())
                };
                is_label(&expr.to_string())
                    || root.starts_with(char::is_uppercase) && shapes.iter().any(|it| is_java_enum(it))
            }
            _ => false,
        })
    }

    fn near(&self, name: &str) -> Option<String> {
        let near = names::nearest(name, self.names.iter().map(|known| (known.name, known.name)));
        near.first().map(|near| near.to_string())
    }

    fn in_scope(&self) -> String {
        match self.names {
            [] => "Its variables: none.".to_owned(),
            names => format!("Its variables: {}.", listed(names.iter().map(|it| it.name), 1_000)),
        }
    }

    fn unknown(&self, name: &str) -> Result<Error> {
        if let Some(error) = unbound::explain(self.run, self.sample, name)? {
            return Ok(error);
        }
        let function = &self.run.function(self.sample.frame.function).name;
        let advice = match (self.near(name), name) {
            (_, "raised" | "depth" | "caller") => format!("Did you mean `{name}()`? "),
            (Some(near), _) => format!("Did you mean `{near}`? "),
            _ if name.starts_with(char::is_uppercase) => {
                format!("For a variant write `is {name}`; for a constant, its value. ")
            }
            _ => String::new(),
        };
        let detail = self.typed.pointing(&format!("{function} has no variable `{name}`,"), name);
        Ok(Error::bad_request(detail, advice + &self.in_scope()))
    }
}
