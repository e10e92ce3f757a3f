//! The statement that a line is part of, as `why` reads it: what it assigns, passes and inserts.

use std::ops::RangeInclusive;

use backstory_store::model::{Language, Point};

use super::syntax::{bare, called, closure_body, code_bytes, is_open};
use super::{is_word, words};
use crate::Result;
use crate::names::is_closure;
use crate::run::Run;

const MOST_LINES: u32 = 12;
const BLOCK_WORDS: [&str; 12] =
    ["if", "for", "while", "match", "else", "loop", "fn", "pub", "switch", "try", "do", "unsafe"];

pub(crate) struct Statement {
    pub lines: RangeInclusive<u32>,
    /// On one line, without comments.
    pub text: String,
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
        let function = run.function(point.function);
        if is_closure(&function.name)
            && function.line == point.line
            && let Some(body) = closure_body(code(point.line)?)
        {
            return Ok(Self { lines: point.line..=point.line, text: body.to_owned() });
        }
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

    /// Whether it assigns the value of a block that goes on below it, as `let x = if c {` does.
    pub fn takes_block(&self) -> bool {
        let side = self.right_side();
        side.len() < self.text.len()
            && side.ends_with('{')
            && ["if ", "match ", "loop ", "unsafe ", "{"].iter().any(|start| side.starts_with(start))
    }

    /// What it puts into a container, as `items.push(x)` does.
    pub fn inserted(&self) -> Option<&str> {
        let method = called(bare(&self.text))?;
        let position = match method {
            "push" | "push_back" | "push_front" | "append" | "appendleft" => 0,
            "addFirst" | "addLast" | "offer" => 0,
            "add" => usize::from(self.argument(method, 1, "=").is_some()),
            "insert" | "setdefault" | "put" | "putIfAbsent" => 1,
            "set" => usize::from(self.argument(method, 1, "=").is_some()),
            _ => return None,
        };
        self.argument(method, position, "=")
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

fn uncommented(line: &str, is_python: bool) -> &str {
    let marker = if is_python { "#" } else { "//" };
    let start = code_bytes(line).find(|&(at, ..)| line.as_bytes()[at..].starts_with(marker.as_bytes()));
    line[..start.map_or(line.len(), |(at, ..)| at)].trim()
}

fn opens_block(text: &str) -> bool {
    text.ends_with('{')
        && (words(text).any(|word| BLOCK_WORDS.contains(&word))
            || ["=> {", "| {", ") {"].iter().any(|end| text.ends_with(end)))
}

/// Whether two lines in a row are parts of one statement.
fn goes_on(line: &str, next: &str, is_python: bool) -> bool {
    let is_literal = line.ends_with('{') && (is_python || line.len() > 1 && !opens_block(line));
    is_literal
        || line.ends_with(['(', '[', '=', '\\'])
        || [" &&", " ||", " +", " ?", " ->"].iter().any(|end| line.ends_with(end))
        || ["? ", ": "].iter().any(|start| next.starts_with(start))
        || line.ends_with(',') && !line.contains("=>")
        || next.starts_with(['.', ')', ']', '+']) && !line.ends_with('}')
}

#[cfg(test)]
mod tests {
    use super::super::syntax::*;
    use super::*;

    fn statement(text: &str) -> Statement {
        Statement { lines: 1..=1, text: text.to_owned() }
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
    fn finds_what_a_closure_a_block_or_a_container_is_given() {
        assert_eq!(closure_body(".filter(|n| (n * 2).is_odd()).count()"), Some("(n * 2).is_odd()"));
        assert_eq!(closure_body("sorted(a, key=lambda x: f(x, 1), reverse=True)"), Some("f(x, 1)"));
        assert_eq!(closure_body("stops.forEach(stop -> fare(stop, base));"), Some("fare(stop, base)"));
        assert_eq!(statement("zones.put(zone, new Stop(1, 2));").inserted().map(bare), Some("Stop(1, 2)"));
        assert_eq!(closure_body("cell.with(|inner| {"), None);
        assert_eq!(closure_body("a.map(|x| x).any(|x| x)"), None);
        assert!(statement("let (a, b) = if c == 0 {").takes_block());
        assert!(!statement("if c == 0 {").takes_block());
        assert_eq!(statement("self.ages.insert(name, age(1, 2));").inserted(), Some("age(1, 2)"));
        assert_eq!(called("self.cell.with(|inner| {"), Some("with"));
    }

    #[test]
    fn takes_any_text() {
        let mut random = fastrand::Rng::with_seed(5);
        let pieces = [
            "a", "é", "(", ")", "[", "]", "{", "\"", "'", "\\", "=", ".", "->", " ", ",", "f(", "#", "*",
            "|", "lambda", ":",
        ];
        for _ in 0..5_000 {
            let text: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let whole = statement(uncommented(&text, true));
            let side = bare(whole.right_side());
            _ = (whole.argument("f", 0, "a"), is_call_of(side, "f"), has_operator(side), is_open(side));
            _ = (closure_body(&text), whole.inserted(), runs_closure(side));
            assert!(operands(side).iter().flat_map(|it| &it.paths).all(|path| text.contains(path)));
        }
    }
}
