//! What only the source says of a Rust function. Debug information omits a result that has no size.

use crate::native::debug::functions::Body;
use crate::native::debug::names::split_outside;
use crate::native::debug::sources::{Sources, find_word};

const MAX_LINES: u32 = 40;

/// The result's type as it is written, unless it is `()`. A closure's is not written.
pub fn written_result(body: &Body<'_>, sources: &Sources<'_>) -> Option<String> {
    let ((file, first), mut text) = (body.declared, String::new());
    for line in (first..first + MAX_LINES).map_while(|line| sources.line(file, line)) {
        text.extend([line.split("//").next().unwrap_or(line), " "]);
        if line.contains('{') {
            break;
        }
    }
    result_in(&text).filter(|_| !body.name.ends_with('}')).map(String::from)
}

fn result_in(text: &str) -> Option<&str> {
    let head = text[find_word(text, "fn").next()?..].split('{').next()?;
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
