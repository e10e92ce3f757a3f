//! Text to [`Expr`], by recursive descent.

use super::quoted::unquote;
use super::{Expr, Literal};
use crate::text::clip;
use crate::{Error, Result};

/// Parsing and evaluation recurse, so the depth is bounded.
const MAX_DEPTH: usize = 64;

pub(crate) fn parse(text: &str) -> Result<Expr> {
    let mut parser = Parser { text, at: 0, depth: 0 };
    let expr = parser.expression()?;
    if parser.rest().is_empty() { Ok(expr) } else { Err(parser.expected("the end")) }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// The loosest level of the grammar.
    fn expression(&mut self) -> Result<Expr> {
        let depth = self.depth;
        self.deeper()?;
        // A pointer shows what it points at, so following or taking one changes nothing.
        while self.eat("*") || self.eat("&") {}
        let expr = self.postfix();
        self.depth = depth;
        expr
    }

    fn postfix(&mut self) -> Result<Expr> {
        let mut expr = self.primary()?;
        loop {
            if self.eat(".") || self.eat("->") {
                let name = self.word().ok_or_else(|| self.expected("a field's name"))?;
                expr = if matches!(name, "len" | "size") && self.eat("(") {
                    self.expect(")")?;
                    Expr::Length(Box::new(expr))
                } else {
                    Expr::Field(Box::new(expr), name.to_owned())
                };
            } else if self.eat("[") {
                expr = Expr::Index(Box::new(expr), Box::new(self.key()?));
            } else {
                return Ok(expr);
            }
            self.deeper()?;
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            return Ok(inner);
        }
        if self.rest().starts_with(|first: char| first.is_numeric()) {
            return Err(self.expected("a variable"));
        }
        let mut name = self.word().ok_or_else(|| self.expected("a variable"))?.to_owned();
        while self.eat("::") {
            name = format!("{name}::{}", self.word().ok_or_else(|| self.expected("a name"))?);
        }
        if name == "len" && self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            return Ok(Expr::Length(Box::new(inner)));
        }
        Ok(Expr::Variable(name))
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
        if printed.is_empty() {
            return Err(self.expected("an index or a key"));
        }
        let key = match self.expression() {
            Ok(expr) if self.eat("]") => expr,
            Err(error) if self.depth + printed.matches('[').count() >= MAX_DEPTH => return Err(error),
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
        let mut scan = Parser { ..*self };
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

    fn deeper(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let detail = format!("The expression is nested more than {MAX_DEPTH} deep.");
            return Err(Error::bad_request(detail, "Ask for a value nearer its variable."));
        }
        Ok(())
    }

    fn expected(&self, wanted: &str) -> Error {
        let column = self.text[..self.at].chars().count() + 1;
        Error::bad_request(
            format!("Expected {wanted} at column {column} of `{}`.", clip(self.text, 200)),
            r#"An expression is a variable with fields, indexes and keys: self.items[3].name, pair.0, ages["ann"], len(items)."#,
        )
    }
}

fn is_name_part(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_$".contains(letter) || !letter.is_ascii() && !letter.is_whitespace()
}

/// Whether `text` can follow the dot of a path.
pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_paths() {
        for (typed, understood) in [
            ("self.items[3].name", "self.items[3].name"),
            (" (*this)->pair . 0.1 ", "this.pair.0.1"),
            ("len(ages['a\\n\\u{e9}]'])", "len(ages[\"a\\né]\"])"),
            ("v[i][-1].len()", "len(v[i][-1])"),
            ("v[1_000]", "v[1000]"),
            ("grid[(1, [2])]", "grid[(1, [2])]"),
            ("m[Pos { x: \"]\" }].libellé", "m[Pos { x: \"]\" }].libellé"),
            ("len", "len"),
        ] {
            assert_eq!(parse(typed).unwrap().to_string(), understood);
        }
    }

    #[test]
    fn points_at_the_column() {
        for (typed, column) in [("a.", 3), ("a + 1", 3), ("len(é", 6), ("a[", 3), ("a[]", 3), ("3", 1)] {
            let detail = parse(typed).unwrap_err().detail().to_owned();
            assert!(detail.contains(&format!("column {column} ")), "{detail}");
        }
    }

    #[test]
    fn refuses_deep_nesting() {
        for typed in
            ["(".repeat(900), "a".to_owned() + &".b".repeat(900), "a[".repeat(500) + &"]".repeat(500)]
        {
            assert!(parse(&typed).unwrap_err().detail().contains("nested"));
        }
    }

    #[test]
    fn what_is_parsed_prints_as_itself() {
        const PIECES: &[&str] = &[
            "a", "é", "0", ".", "[", "]", "(", ")", "\"", "'", "\\", "len", "-", "*", " ", "u{", "::", "->",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut parsed = 0;
        for _ in 0..20_000 {
            let typed: String =
                (0..random.usize(1..8)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            if let Ok(expr) = parse(&typed) {
                assert_eq!(parse(&expr.to_string()).ok().as_ref(), Some(&expr), "{typed}");
                parsed += 1;
            }
        }
        assert!(parsed > 500);
    }
}
