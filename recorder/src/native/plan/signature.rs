//! What only the source says of a Rust function: its calling convention, and a result that has no size.

use super::wrappers::DOCTEST_FRAME;
use crate::native::debug::functions::Body;
use crate::native::debug::names::split_outside;
use crate::native::debug::sources::{Sources, find_word, has_word};

const MAX_LINES: u32 = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    Rust,
    SystemV,
    Other,
}

/// The source from the declaration's line to that of its body, split at its `fn`. A closure has none.
fn declaration(body: &Body<'_>, sources: &Sources<'_>) -> Option<(String, String)> {
    let ((file, first), mut text) = (body.declared, String::new());
    for line in (first..first + MAX_LINES).map_while(|line| sources.line(file, line)) {
        text.extend([line.split("//").next().unwrap_or(line), " "]);
        if line.contains('{') && has_word(&text, "fn") {
            break;
        }
    }
    let name = body.name.rsplit("::").next().filter(|name| !name.ends_with('}'))?;
    // A line may hold several functions, and a macro may supply the name.
    let is_own = |at: &usize| find_word(text[at + 2..].trim_start(), name).next() == Some(0);
    let at = find_word(&text, "fn").find(is_own).or_else(|| find_word(&text, "fn").next())?;
    let rest = text.split_off(at);
    Some((text, rest))
}

pub fn convention(body: &Body<'_>, sources: &Sources<'_>) -> Convention {
    // In a text that is in doubt, the declaration may be on any line.
    let name = body.name.rsplit("::").next().and_then(|name| name.split('<').next()).unwrap_or_default();
    let is_extern = |line: &str| ["extern", "fn", name].iter().all(|word| has_word(line, word));
    if sources.doubted(body.declared.0).is_some_and(|text| text.lines().any(is_extern)) {
        return Convention::Other;
    }
    declaration(body, sources).map_or(Convention::Rust, |(qualifiers, _)| convention_in(&qualifiers))
}

fn convention_in(qualifiers: &str) -> Convention {
    let mut words =
        qualifiers.split_whitespace().rev().map(|word| word.trim_matches('"').trim_end_matches("-unwind"));
    match (words.next(), words.next()) {
        (Some("extern"), _) | (Some("C" | "system" | "sysv64" | "cdecl"), Some("extern")) => {
            Convention::SystemV
        }
        (Some(name), Some("extern")) if name != "Rust" => Convention::Other,
        _ => Convention::Rust,
    }
}

/// The type of a result that has no size, as it is written, and empty if it is written nowhere, as for
/// a closure or a derived function. `None` if it is known to be `()`.
pub fn written_result(body: &Body<'_>, sources: &Sources<'_>) -> Option<String> {
    let name = body.name.rsplit("::").next().unwrap_or_default();
    let is_own = |text: &String| {
        let named = text["fn".len()..].trim_start().trim_start_matches("r#");
        named.starts_with(['$', '[']) || find_word(named, name).next() == Some(0)
    };
    match declaration(body, sources).map(|(_, text)| text).filter(is_own) {
        Some(text) => result_in(&text).map(String::from),
        None => (body.name != DOCTEST_FRAME).then(String::new),
    }
}

fn result_in(text: &str) -> Option<&str> {
    let head = text.split('{').next()?;
    let head = &head[..find_word(head, "where").next().unwrap_or(head.len())];
    let result = head[split_outside(head, "->")[0].len()..].strip_prefix("->")?.trim();
    Some(result).filter(|result| !matches!(*result, "()" | "!"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_functions_own_arrow_counts() {
        for (text, result) in [
            ("pub fn new() -> Self { Self }", Some("Self")),
            ("fn apply<F: Fn() -> u8>(f: F, g: fn() -> u8) {", None),
            ("fn apply<F>(f: F) where F: Fn() -> u8 {", None),
            ("fn adder<T>(t: T) -> impl Fn(u8) -> u8 where T: Copy {", Some("impl Fn(u8) -> u8")),
            ("fn nothing() -> () {", None),
        ] {
            assert_eq!(result_in(text), result, "{text}");
        }
    }
}
