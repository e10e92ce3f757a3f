//! A rough reading of source text, for any language: which statement a line is part of, and what it names.
//!
//! It only proposes. Every proposal is then held against recorded values.

use std::ops::RangeInclusive;

use backstory_store::model::{Language, Point};

use crate::Result;
use crate::run::Run;

const MOST_LINES: u32 = 12;
const BLOCK_WORDS: [&str; 12] =
    ["if", "for", "while", "match", "else", "loop", "fn", "pub", "switch", "try", "do", "unsafe"];

pub(crate) struct Statement {
    pub lines: RangeInclusive<u32>,
    /// On one line, without comments.
    pub text: String,
}

/// A path in an expression.
#[derive(Debug, PartialEq)]
pub(crate) struct Operand<'a> {
    /// Its beginnings, longest first: `a.b[0]`, `a.b`, `a`.
    pub paths: Vec<&'a str>,
    /// No operator stands beside it, or just after the brackets that it ends.
    pub is_plain: bool,
}

impl Statement {
    pub fn around(run: &Run, point: &Point) -> Result<Self> {
        let is_python = run.function(point.function).language == Language::Python;
        let code = |line| {
            Ok::<_, crate::Error>(uncommented(
                run.source_line(point.file, line)?.unwrap_or_default(),
                is_python,
            ))
        };
        let mut first = point.line;
        while first > 1
            && point.line - first < MOST_LINES
            && goes_on(code(first - 1)?, code(first)?, is_python)
        {
            first -= 1;
        }
        let (mut last, mut text) = (first, code(first)?.to_owned());
        while last < point.line + MOST_LINES
            && (last < point.line
                || is_open(&text) && !opens_block(&text)
                || goes_on(code(last)?, code(last + 1)?, is_python))
        {
            last += 1;
            let joint = if code(last)?.starts_with('.') { "" } else { " " };
            text = format!("{text}{joint}{}", code(last)?);
        }
        Ok(Self { lines: first..=last, text })
    }

    /// What it assigns or returns, or all of it if it does neither or also reads what it assigns.
    pub fn right_side(&self) -> &str {
        let bytes = self.text.as_bytes();
        let is_assignment = |&(at, byte, depth): &(usize, u8, i32)| {
            (byte, depth) == (b'=', 0)
                && bytes.get(at + 1) != Some(&b'=')
                && !b"=!<>+-*/%&|^.".contains(&bytes[at.max(1) - 1])
        };
        let last = code_bytes(&self.text).filter(is_assignment).last();
        last.map_or(self.text.as_str(), |(at, ..)| self.text[at + 1..].trim_start_matches('>')).trim()
    }

    /// The text of an argument in its only call of `function`.
    pub fn argument(&self, function: &str, position: usize, name: &str) -> Option<&str> {
        let opening = format!("{function}(");
        let mut calls =
            self.text.match_indices(&opening).filter(|(at, _)| !self.text[..*at].ends_with(is_word));
        let (start, _) = calls.next().filter(|_| calls.next().is_none())?;
        let list = &self.text[start + opening.len()..];
        let (mut arguments, mut from) = (Vec::new(), 0);
        for (at, _, depth) in
            code_bytes(list).filter(|&(_, byte, depth)| depth < 0 || (byte, depth) == (b',', 0))
        {
            arguments.push(list[from..at].trim());
            from = at + 1;
            if depth < 0 {
                break;
            }
        }
        let keyword = |argument: &'_ str| {
            argument
                .split_once('=')
                .is_some_and(|(word, rest)| word.chars().all(is_word) && !rest.starts_with('='))
        };
        let by_name =
            arguments.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('=').filter(|_| keyword(it)));
        let is_in_order = arguments.iter().take(position + 1).all(|it| !keyword(it) && !it.starts_with("**"));
        by_name.or(arguments.get(position).copied().filter(|it| is_in_order && !it.is_empty()))
    }
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The bytes outside quotes, with the number of brackets around them. A bracket is outside itself.
fn code_bytes(text: &str) -> impl Iterator<Item = (usize, u8, i32)> {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0);
    std::iter::from_fn(move || {
        let (here, byte) = (at, *bytes.get(at)?);
        at = quote_end(bytes, here).unwrap_or(here) + 1;
        depth -= i32::from(b")]}".contains(&byte));
        let item = (here, byte, depth);
        depth += i32::from(b"([{".contains(&byte));
        Some(item)
    })
}

/// Where the quote that opens at `start` closes. A Rust lifetime opens none.
fn quote_end(bytes: &[u8], start: usize) -> Option<usize> {
    let quote = bytes[start];
    let is_lifetime = quote == b'\''
        && start > 0
        && b"&<".contains(&bytes[start - 1])
        && bytes.get(start + 2) != Some(&quote);
    let mut at = Some(start + 1).filter(|_| b"\"'".contains(&quote) && !is_lifetime)?;
    while *bytes.get(at)? != quote {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some(at)
}

fn uncommented(line: &str, is_python: bool) -> &str {
    let marker = if is_python { "#" } else { "//" };
    let start = code_bytes(line).find(|&(at, ..)| line.as_bytes()[at..].starts_with(marker.as_bytes()));
    line[..start.map_or(line.len(), |(at, ..)| at)].trim()
}

fn is_open(text: &str) -> bool {
    code_bytes(text).last().is_some_and(|(_, byte, depth)| depth > 0 || b"([{".contains(&byte))
}

fn opens_block(text: &str) -> bool {
    text.ends_with('{')
        && (text.split(|it| !is_word(it)).any(|word| BLOCK_WORDS.contains(&word))
            || ["=> {", "| {", ") {"].iter().any(|end| text.ends_with(end)))
}

/// Whether two lines in a row are parts of one statement.
fn goes_on(line: &str, next: &str, is_python: bool) -> bool {
    let is_literal = line.ends_with('{') && (is_python || line.len() > 1 && !opens_block(line));
    is_literal
        || line.ends_with(['(', '[', '=', '\\'])
        || line.ends_with(',') && !line.contains("=>")
        || next.starts_with(['.', ')', ']', '+']) && !line.ends_with('}')
}

/// An expression without what passes its value on unchanged.
pub(crate) fn bare(mut text: &str) -> &str {
    const BEFORE: [&str; 6] = ["return ", "yield ", "await ", "&", "mut ", "*"];
    const AFTER: [&str; 9] =
        [";", ",", "?", ".await", ".clone()", ".unwrap()", ".to_owned()", ".to_string()", ".copy()"];
    loop {
        text = text.trim();
        let unwrapped =
            ["Ok(", "Some(", "Err(", "("].iter().find_map(|it| text.strip_prefix(it)?.strip_suffix(')'));
        let shorter = BEFORE.iter().find_map(|it| text.strip_prefix(it));
        let shorter = shorter.or_else(|| AFTER.iter().find_map(|it| text.strip_suffix(it)));
        match shorter.or(unwrapped.filter(|inner| code_bytes(inner).all(|(.., depth)| depth >= 0))) {
            Some(shorter) => text = shorter,
            None => return text,
        }
    }
}

/// Whether the expression is nothing but a call of `function`.
pub(crate) fn is_call_of(text: &str, function: &str) -> bool {
    let outer = || code_bytes(text).filter(|&(.., depth)| depth == 0);
    let opening = outer().filter(|&(_, byte, _)| byte == b'(').last();
    text.ends_with(')')
        && outer().all(|(_, byte, _)| is_word(byte.into()) || b".:()[]?".contains(&byte))
        && opening
            .and_then(|(at, ..)| text[..at].strip_suffix(function))
            .is_some_and(|rest| !rest.ends_with(is_word))
}

/// Whether its outermost level has arithmetic or a comparison.
pub(crate) fn has_operator(text: &str) -> bool {
    code_bytes(text).any(|(at, byte, depth)| {
        depth == 0
            && byte == b' '
            && ends_with_operator(text[at..].split_whitespace().next().unwrap_or_default())
    })
}

fn ends_with_operator(text: &str) -> bool {
    let arrow = text.ends_with("=>") || text.ends_with("->");
    !arrow
        && (text.trim_end_matches('=').ends_with(['+', '-', '*', '/', '%', '^', '<', '>', '!'])
            || text.ends_with("=="))
}

/// The paths in an expression, also those within the braces of a format string.
pub(crate) fn operands(text: &str) -> Vec<Operand<'_>> {
    let starts_word = |at: usize| {
        text.is_char_boundary(at)
            && text[at..].starts_with(|it: char| is_word(it) && !it.is_numeric())
            && !text[..at].ends_with(is_word)
            && (!text[..at].ends_with('.') || text[..at].ends_with(".."))
            && !text[..at].ends_with("::")
    };
    let mut starts: Vec<_> =
        code_bytes(text).map(|(at, ..)| at).chain(text.match_indices('{').map(|(at, _)| at + 1)).collect();
    starts.sort_unstable();
    starts.dedup();
    starts.into_iter().filter(|&at| starts_word(at)).filter_map(|at| operand(text, at)).collect()
}

fn operand(text: &str, start: usize) -> Option<Operand<'_>> {
    let word_end = |from: usize| text[from..].find(|it| !is_word(it)).map_or(text.len(), |at| from + at);
    let mut ends = vec![word_end(start)];
    loop {
        let (end, rest) = (*ends.last()?, &text[*ends.last()?..]);
        if let Some(field) =
            rest.strip_prefix('.').or(rest.strip_prefix("->")).filter(|it| it.starts_with(is_word))
        {
            ends.push(word_end(text.len() - field.len()));
        } else if rest.starts_with('[')
            && let Some((at, ..)) = code_bytes(rest).skip(1).find(|it| it.2 == 0)
        {
            ends.push(end + at + 1);
        } else {
            break;
        }
    }
    let (before, after) = (&text[..start], &text[*ends.last()?..]);
    // A function or method, or the name of an argument or a field.
    if after.starts_with(['(', '!']) && !after.starts_with("!=")
        || after.starts_with('=') && !after.starts_with("==")
    {
        ends.pop();
    }
    let unary = before.trim_end_matches(['*', '&']);
    let before = if unary.ends_with(|it| is_word(it) || it == ')') { before } else { unary };
    let next_word = after.split(|it| is_word(it) || it == '(').next().unwrap_or_default().trim();
    let is_plain = !ends_with_operator(before.trim_end()) && !ends_with_operator(next_word);
    let paths: Vec<_> = ends.iter().rev().map(|&end| &text[start..end]).collect();
    (!paths.is_empty()).then_some(Operand { paths, is_plain })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statement(text: &str) -> Statement {
        Statement { lines: 1..=1, text: text.to_owned() }
    }

    #[test]
    fn finds_paths_but_no_functions_or_strings() {
        let found = operands(r#"f(self.items[i].len(), "no {shown}", key=*a, (b)) + é"#);
        let found: Vec<_> = found.iter().map(|it| (it.paths[0], it.is_plain)).collect();
        assert_eq!(
            found,
            [("self.items[i]", true), ("i", true), ("shown", true), ("a", true), ("b", false), ("é", false)]
        );
    }

    #[test]
    fn splits_assignments_and_arguments() {
        assert_eq!(bare(statement("let x: Vec<u8> = Ok(&a.b.clone());").right_side()), "a.b");
        assert_eq!(statement("sum += a == b").right_side(), "sum += a == b");
        let call = statement("x = net(g(1, 2), ',', rate=r)");
        assert_eq!(call.argument("net", 1, "mark"), Some("','"));
        assert_eq!(call.argument("net", 2, "rate"), Some("r"));
        assert_eq!(call.argument("net", 2, "other"), None);
        assert!(is_call_of(call.right_side(), "net") && !is_call_of("1 + net(2)", "net"));
    }

    #[test]
    fn takes_any_text() {
        let mut random = fastrand::Rng::with_seed(5);
        let pieces =
            ["a", "é", "(", ")", "[", "]", "{", "\"", "'", "\\", "=", ".", "->", " ", ",", "f(", "#", "*"];
        for _ in 0..5_000 {
            let text: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let whole = statement(uncommented(&text, true));
            let side = bare(whole.right_side());
            _ = (whole.argument("f", 0, "a"), is_call_of(side, "f"), has_operator(side), is_open(side));
            assert!(operands(side).iter().flat_map(|it| &it.paths).all(|path| text.contains(path)));
        }
    }
}
