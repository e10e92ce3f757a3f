//! Text to [`Expr`], by precedence climbing.

use super::pattern::TextPattern;
use super::quoted::unquote;
use super::slips::{self, plain_form};
use super::{Expr, Fact, Level, Literal, Operator, Unary};
use crate::{Error, Result};

/// Parsing and evaluation recurse, so the depth is bounded.
const MAX_DEPTH: usize = 64;
/// How many characters on each side of a fault are quoted.
const CONTEXT: usize = 60;

const GRAMMAR: &str = r#"An expression is like self.items[3].name == "ann", len(items) > 2 and not done, text contains "x", name matches "^a", or return is Err. The functions are len, abs, end, raised, ran, depth and caller."#;

pub(crate) fn parse(text: &str) -> Result<Expr> {
    let mut parser = Parser::new(text);
    let expr = parser.expression()?;
    parser.finish(expr)
}

/// Expressions with commas between them.
pub(super) fn parse_list(text: &str) -> Result<Vec<Expr>> {
    let mut parser = Parser::new(text);
    let mut list = vec![parser.expression()?];
    while parser.eat(",") && !parser.rest().is_empty() {
        list.push(parser.expression()?);
    }
    parser.finish(list)
}

/// A sentence that ends with the column of the byte `at`, over the text with a mark there.
pub(super) fn pointing(sentence: &str, text: &str, at: usize) -> String {
    let column = text[..at].chars().count();
    let skipped = column.saturating_sub(CONTEXT);
    let near = text.chars().skip(skipped).take(2 * CONTEXT);
    let near: String = near.map(|letter| if letter.is_whitespace() { ' ' } else { letter }).collect();
    format!("{sentence} at column {}:\n  {near}\n  {}^", column + 1, " ".repeat(column - skipped))
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    is_too_deep: bool,
}

impl Expr {
    fn is_constant(&self) -> bool {
        !matches!(self, Self::Variable(_) | Self::Fact(_))
            && self.operands().into_iter().all(Self::is_constant)
    }

    fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { Self::Unary(Unary::Not, self.into()) } else { self }
    }
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, at: 0, depth: 0, is_too_deep: false }
    }

    fn finish<T>(mut self, parsed: T) -> Result<T> {
        match self.rest() {
            "" => Ok(parsed),
            rest if rest.starts_with('=') => Err(self.expected("`==`")),
            _ => Err(self.expected("an operator or the end")),
        }
    }

    fn expression(&mut self) -> Result<Expr> {
        self.binding(Level::Or)
    }

    /// An expression whose operators bind at least as tightly as `least`.
    fn binding(&mut self, least: Level) -> Result<Expr> {
        self.depth += 1;
        let expr = self.within_depth(self.depth).and_then(|()| self.operations(least));
        self.depth -= 1;
        expr
    }

    fn operations(&mut self, least: Level) -> Result<Expr> {
        let mut left = self.operand(least)?;
        let mut has_compared = false;
        loop {
            self.within_depth(left.height())?;
            let mut ahead = *self;
            let operator = Operator::SPELLINGS.iter().find(|(spelling, _)| ahead.token(spelling));
            let level = match operator {
                Some((_, operator)) => operator.levels().0,
                None if ["is", "matches", "in", "not"].iter().any(|word| ahead.token(word)) => {
                    Level::Comparison
                }
                None => return Ok(left),
            };
            if level < least {
                return Ok(left);
            }
            if level == Level::Comparison && has_compared {
                self.rest();
                return Err(self.expected("`and` or `or` between two comparisons"));
            }
            has_compared = level <= Level::Comparison;
            left = match operator {
                Some(&(_, operator)) => {
                    *self = ahead;
                    Expr::Binary(operator, left.into(), self.binding(operator.levels().1)?.into())
                }
                None => self.test(left)?,
            };
        }
    }

    /// `is`, `matches` or `in`, with or without `not`.
    fn test(&mut self, left: Expr) -> Result<Expr> {
        if self.token("is") {
            let is_negated = self.token("not");
            return Ok(Expr::Is(left.into(), self.label()?).negated_if(is_negated));
        }
        let is_negated = self.token("not");
        let test = if self.token("in") {
            Expr::Binary(Operator::Contains, self.binding(Level::Sum)?.into(), left.into())
        } else if self.token("contains") {
            Expr::Binary(Operator::Contains, left.into(), self.binding(Level::Sum)?.into())
        } else if self.token("matches") {
            Expr::Matches(left.into(), self.pattern()?)
        } else {
            return Err(self.expected("`in`, `contains` or `matches`"));
        };
        Ok(test.negated_if(is_negated))
    }

    /// `Err`, `Op::Neg` or `Color.RED`.
    fn label(&mut self) -> Result<String> {
        let mut label = String::new();
        loop {
            label += self.word().ok_or_else(|| self.expected("the name of a variant or a class"))?;
            match ["::", "."].into_iter().find(|separator| self.eat(separator)) {
                Some(separator) => label += separator,
                None => return Ok(label),
            }
        }
    }

    fn pattern(&mut self) -> Result<TextPattern> {
        self.eat("r");
        let rest = self.rest();
        let mut letters = rest.char_indices();
        let quote = letters.next().map(|(_, first)| first).filter(|first| matches!(first, '"' | '\''));
        let mut is_escaped = false;
        let closing = letters.find(|&(_, letter)| {
            let closes = !is_escaped && Some(letter) == quote;
            is_escaped = !is_escaped && letter == '\\';
            closes
        });
        let (end, _) = closing.ok_or_else(|| self.expected("a pattern in quotes"))?;
        let pattern = TextPattern::new(&rest[..=end]).map_err(|error| {
            Error::bad_request(
                pointing(&format!("The pattern is refused ({error})"), self.text, self.at),
                "Give a short regular expression without look-around, or use `contains` for plain text.",
            )
        })?;
        self.at += end + 1;
        Ok(pattern)
    }

    fn operand(&mut self, least: Level) -> Result<Expr> {
        // A pointer shows what it points at, so following or taking one changes nothing.
        while self.eat("*") || self.eat("&") {}
        if least <= Level::Not && (self.eat("!") || self.token("not")) {
            return Ok(self.binding(Level::Not)?.negated_if(true));
        }
        if !self.eat("-") {
            return self.postfix();
        }
        Ok(match self.binding(Level::Sign)? {
            Expr::Literal(Literal::Integer(number)) => Expr::Literal(Literal::Integer(-number)),
            Expr::Literal(Literal::Float(number)) => Expr::Literal(Literal::Float(-number)),
            inner => Expr::Unary(Unary::Negate, inner.into()),
        })
    }

    fn postfix(&mut self) -> Result<Expr> {
        let mut expr = self.primary()?;
        loop {
            if self.eat(".") || self.eat("->") {
                let start = self.at;
                let name = self.word().ok_or_else(|| self.expected("a field's name"))?;
                expr = match (name, self.eat("(")) {
                    (_, false) => Expr::Field(expr.into(), name.to_owned()),
                    ("len" | "length" | "size", true) => {
                        self.expect(")").map(|()| Expr::Length(expr.into()))?
                    }
                    ("equals", true) => Expr::Binary(Operator::Equal, expr.into(), self.argument()?),
                    ("contains", true) => Expr::Binary(Operator::Contains, expr.into(), self.argument()?),
                    _ => return Err(self.no_call(name, start)),
                };
            } else if self.eat("[") {
                expr = Expr::Index(expr.into(), self.key()?.into());
            } else {
                return Ok(expr);
            }
            self.within_depth(expr.height())?;
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        if self.eat("(") {
            let (mut items, ends_in_comma) = self.items(")")?;
            return Ok(if items.len() == 1 && !ends_in_comma {
                items.remove(0)
            } else {
                Expr::Tuple(String::new(), items)
            });
        }
        if self.eat("[") {
            return Ok(Expr::List(self.items("]")?.0));
        }
        let rest = self.rest();
        if rest.starts_with(|first: char| first.is_numeric()) {
            return self.number().map(Expr::Literal).ok_or_else(|| self.expected("a number"));
        }
        if rest.strip_prefix('b').unwrap_or(rest).starts_with(['"', '\'']) {
            self.eat("b");
            return self.literal().map(Expr::Literal).ok_or_else(|| self.expected("a whole string"));
        }
        if self.token("return") {
            return Ok(Expr::Fact(Fact::Return));
        }
        let start = self.at;
        if self.token("not") {
            self.at = start;
            return Err(self.expected("parentheses around `not`"));
        }
        let mut name = self.word().ok_or_else(|| self.expected("a variable or a value"))?.to_owned();
        while self.eat("::") {
            name = format!("{name}::{}", self.word().ok_or_else(|| self.expected("a name"))?);
        }
        if self.eat("(") { self.call(name, start) } else { Ok(Expr::Variable(name)) }
    }

    /// What follows `name(`.
    fn call(&mut self, name: String, start: usize) -> Result<Expr> {
        let expr = match name.as_str() {
            "len" => return Ok(Expr::Length(self.argument()?)),
            "abs" => return Ok(Expr::Unary(Unary::Abs, self.argument()?)),
            "end" => return Ok(Expr::Unary(Unary::End, self.argument()?)),
            "raised" if self.rest().starts_with(')') => Expr::Fact(Fact::Raised),
            "raised" => Expr::Is(Expr::Fact(Fact::Raised).into(), self.label()?),
            "depth" => Expr::Fact(Fact::Depth),
            "caller" => Expr::Fact(Fact::Caller),
            "ran" => {
                let refusal = *self;
                let line = self.word().and_then(|digits| digits.parse().ok());
                Expr::Fact(Fact::Ran(line.ok_or_else(|| refusal.expected("a line's number"))?))
            }
            _ if name.starts_with(char::is_uppercase) => return Ok(Expr::Tuple(name, self.items(")")?.0)),
            _ => return Err(self.no_call(&name, start)),
        };
        self.expect(")").map(|()| expr)
    }

    fn argument(&mut self) -> Result<Box<Expr>> {
        let inner = self.expression()?;
        self.expect(")").map(|()| inner.into())
    }

    /// The expressions up to `closing`, and whether a comma follows the last.
    fn items(&mut self, closing: &str) -> Result<(Vec<Expr>, bool)> {
        let mut items = Vec::new();
        while !self.eat(closing) {
            items.push(self.expression()?);
            if !self.eat(",") {
                return self.expect(closing).map(|()| (items, false));
            }
        }
        Ok((items, true))
    }

    fn number(&mut self) -> Option<Literal> {
        let rest = self.rest();
        let is_digit_at = |at: usize| rest.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
        let ends = |&(at, letter): &(usize, char)| match letter {
            '.' => !is_digit_at(at + 1),
            '+' | '-' => rest.starts_with("0x") || !rest[..at].ends_with(['e', 'E']),
            _ => !is_name_part(letter),
        };
        let length = rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at);
        let digits = rest[..length].replace('_', "");
        let literal = match digits.strip_prefix("0x") {
            Some(hex) => Literal::Integer(i128::from_str_radix(hex, 16).ok()?),
            None if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                Literal::Integer(digits.parse().ok()?)
            }
            None => Literal::Float(digits.parse().ok().filter(|number: &f64| number.is_finite())?),
        };
        self.at += length;
        Some(literal)
    }

    /// What stands between brackets, and the closing one.
    fn key(&mut self) -> Result<Expr> {
        let start = self.at;
        if let Some(literal) = self.literal().filter(|_| self.eat("]")) {
            return Ok(Expr::Literal(literal));
        }
        self.at = start;
        // A key of any other type is written as it is printed, as in `grid[(1, 2)]`.
        let end = self.closing_bracket().ok_or_else(|| self.expected("a key and `]`"))?;
        let printed = self.text[start..end].trim();
        if printed.chars().next().is_none_or(|first| plain_form(first).is_some()) {
            return Err(self.expected("an index or a key"));
        }
        let key = match self.expression() {
            // A date is no subtraction.
            Ok(expr) if !expr.is_constant() && self.eat("]") => expr,
            Err(error) if self.is_too_deep => return Err(error),
            _ => Expr::Literal(Literal::Printed(printed.to_owned())),
        };
        self.at = end + 1;
        Ok(key)
    }

    fn literal(&mut self) -> Option<Literal> {
        if self.rest().starts_with(['"', '\'']) {
            return self.string()?.into_iter().map(char::from_u32).collect::<Option<_>>().map(Literal::Text);
        }
        let sign = if self.eat("-") { "-" } else { "" };
        format!("{sign}{}", self.word()?.replace('_', "")).parse().ok().map(Literal::Integer)
    }

    fn string(&mut self) -> Option<Vec<u32>> {
        let (content, rest) = unquote(self.rest())?;
        self.at = self.text.len() - rest.len();
        Some(content)
    }

    fn closing_bracket(&self) -> Option<usize> {
        let mut scan = *self;
        let mut open = 0_usize;
        loop {
            match scan.rest().chars().next()? {
                '"' | '\'' => drop(scan.string()?),
                ']' if open == 0 => return Some(scan.at),
                letter => {
                    open = open + usize::from(letter == '[') - usize::from(letter == ']');
                    scan.at += letter.len_utf8();
                }
            }
        }
    }

    fn word(&mut self) -> Option<&'a str> {
        self.eat("r#");
        let rest = self.rest();
        let length = rest.find(|letter| !is_name_part(letter)).unwrap_or(rest.len());
        self.at += length;
        (length > 0).then(|| &rest[..length])
    }

    /// What is left, after passing over blanks.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        if found {
            self.at += token.len();
        }
        found
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// Like `eat`, but a word must not go on.
    fn token(&mut self, token: &str) -> bool {
        let goes_on = |after: &str| token.ends_with(is_name_part) && after.starts_with(is_name_part);
        self.rest().strip_prefix(token).is_some_and(|after| !goes_on(after)) && self.eat(token)
    }

    fn within_depth(&mut self, depth: usize) -> Result<()> {
        if depth <= MAX_DEPTH {
            return Ok(());
        }
        self.is_too_deep = true;
        let detail = format!("The expression is nested more than {MAX_DEPTH} deep.");
        Err(Error::bad_request(detail, "Ask a simpler one; `x in [1, 2, 3]` stands for a chain of `or`."))
    }

    fn no_call(&self, name: &str, at: usize) -> Error {
        let sentence = format!("The program's code is never run, so `{name}` cannot be called");
        Error::bad_request(pointing(&sentence, self.text, at), GRAMMAR)
    }

    fn expected(&self, wanted: &str) -> Error {
        let (sentence, at) =
            slips::near(self.text, self.at).unwrap_or((format!("Expected {wanted}"), self.at));
        Error::bad_request(pointing(&sentence, self.text, at), GRAMMAR)
    }
}

fn is_name_part(letter: char) -> bool {
    match letter.is_ascii() {
        true => letter.is_ascii_alphanumeric() || "_$".contains(letter),
        false => !letter.is_whitespace() && plain_form(letter).is_none(),
    }
}

/// Whether `text` can follow the dot of a path.
pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_part)
}

#[cfg(test)]
mod tests;
