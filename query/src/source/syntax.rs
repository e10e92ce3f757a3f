//! A rough reading of an expression, for any language: its calls, its operators and the paths in it.

use super::{is_word, words};

/// A path in an expression.
#[derive(Debug, PartialEq)]
pub(crate) struct Operand<'a> {
    /// Its beginnings, longest first: `a.b[0]`, `a.b`, `a`.
    pub paths: Vec<&'a str>,
    /// No operator stands beside it, or just after the brackets that it ends.
    pub is_plain: bool,
}

/// The bytes outside quotes, with the number of brackets around them. A bracket is outside itself.
pub(super) fn code_bytes(text: &str) -> impl Iterator<Item = (usize, u8, i32)> {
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

pub(super) fn is_open(text: &str) -> bool {
    code_bytes(text).last().is_some_and(|(_, byte, depth)| depth > 0 || b"([{".contains(&byte))
}

/// An expression without what passes its value on unchanged.
pub(crate) fn bare(mut text: &str) -> &str {
    const BEFORE: [&str; 9] = ["return ", "throw ", "new ", "yield ", "await ", "break ", "&", "mut ", "*"];
    const AFTER: [&str; 9] =
        [";", ",", "?", ".await", ".clone()", ".unwrap()", ".to_owned()", ".to_string()", ".copy()"];
    loop {
        text = text.trim();
        let unwrapped =
            ["Ok(", "Some(", "Err(", "("].iter().find_map(|it| text.strip_prefix(it)?.strip_suffix(')'));
        let unwrapped = unwrapped.or_else(|| text.strip_prefix("unsafe {")?.strip_suffix('}'));
        let shorter = BEFORE.iter().find_map(|it| text.strip_prefix(it));
        let shorter = shorter.or_else(|| AFTER.iter().find_map(|it| text.strip_suffix(it)));
        match shorter.or(unwrapped.filter(|inner| code_bytes(inner).all(|(.., depth)| depth >= 0))) {
            Some(shorter) => text = shorter,
            None => return text,
        }
    }
}

/// If the expression is nothing but a call, which may go on below: what comes before its arguments, and those.
fn as_call(text: &str) -> Option<(&str, &str)> {
    let outer = || code_bytes(text).filter(|&(.., depth)| depth == 0);
    let (opening, ..) = outer().filter(|&(_, byte, _)| byte == b'(').last()?;
    let is_call = (text.ends_with(')') || is_open(text))
        && outer().all(|(_, byte, _)| is_word(byte.into()) || b".:()[]?".contains(&byte));
    is_call.then(|| text.split_at(opening))
}

/// The function that gives the expression its value, if it is nothing but a call.
pub(crate) fn called(text: &str) -> Option<&str> {
    as_call(text)?.0.rsplit(|it| !is_word(it)).next()
}

/// Whether the expression is nothing but a call of `function`, and ends there.
pub(crate) fn is_call_of(text: &str, function: &str) -> bool {
    text.ends_with(')') && called(text) == Some(function)
}

/// Whether the expression is a call that may hand back what a closure gave: `f()`, or `cell.with(|x| ..)`.
pub(crate) fn runs_closure(text: &str) -> bool {
    as_call(text).is_some_and(|(callee, arguments)| {
        callee.chars().all(is_word) || ["|", "lambda", " -> "].iter().any(|mark| arguments.contains(mark))
    })
}

/// The body of the line's only closure or lambda, if it ends on that line.
pub(super) fn closure_body(line: &str) -> Option<&str> {
    let bars: Vec<_> = code_bytes(line).filter(|&(_, byte, _)| byte == b'|').map(|(at, ..)| at).collect();
    let rest = match (&bars[..], &line.split("lambda").collect::<Vec<_>>()[..]) {
        (&[first, second], _) if !line[..first].trim_end_matches("move ").trim_end().ends_with(is_word) => {
            &line[second + 1..]
        }
        (_, [_, after]) => after.split_once(':')?.1,
        _ if line.matches(" -> ").count() == 1 => line.split_once(" -> ")?.1,
        _ => return None,
    };
    let end = code_bytes(rest).find(|&(_, byte, depth)| depth < 0 || depth == 0 && b",;".contains(&byte));
    let body = rest[..end.map_or(rest.len(), |(at, ..)| at)].trim();
    (!body.is_empty() && !is_open(body)).then_some(body)
}

/// Whether a line chooses what runs next.
pub(crate) fn decides(line: &str) -> bool {
    const WORDS: [&str; 10] =
        ["if", "elif", "else", "for", "while", "match", "switch", "case", "except", "catch"];
    let code = line.split(" #").next().and_then(|code| code.split(" //").next()).unwrap_or(line);
    code.contains("=>") || code.contains(" ? ") || words(code).any(|word| WORDS.contains(&word))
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

    #[test]
    fn finds_paths_but_no_functions_or_strings() {
        let found = operands(r#"f(self.items[i].len(), "no {shown}", key=*a, (b)) + é"#);
        let found: Vec<_> = found.iter().map(|it| (it.paths[0], it.is_plain)).collect();
        assert_eq!(
            found,
            [("self.items[i]", true), ("i", true), ("shown", true), ("a", true), ("b", false), ("é", false)]
        );
    }
}
