//! The statement around a line as a reply quotes it, and the names in it.
//!
//! Brackets are enough to tell where a statement ends. They only choose what is shown: every value
//! comes from the recording.

use std::ops::RangeInclusive;

use backstory_store::model::{FileId, Language};

use crate::Result;
use crate::run::Run;

/// How far a statement is followed, each way.
const REACH: u32 = 12;

pub(crate) struct Excerpt {
    pub lines: RangeInclusive<u32>,
    /// On one line.
    pub source: String,
    language: Language,
}

impl Excerpt {
    pub fn around(run: &Run, file: FileId, line: u32, language: Language) -> Result<Self> {
        // This reports a damaged run, which `text` would take for a file without lines.
        run.recording.source(file)?;
        let text = |line| run.source_line(file, line).ok().flatten();
        // A line of a doc comment runs only as part of a doctest.
        let example =
            |line| ["///", "//!"].iter().find_map(|mark| text(line)?.trim_start().strip_prefix(mark));
        Ok(match example(line) {
            Some(_) => Self::among(example, line, language),
            None => Self::among(text, line, language),
        })
    }

    /// A line or, if it says little before it breaks off, as `assert_eq!(` does, the statement that it begins.
    pub fn heading(run: &Run, file: FileId, line: u32) -> Result<String> {
        let own = run.source_line(file, line)?.unwrap_or_default().trim();
        let breaks_off = own.ends_with(['(', '[']) || own.ends_with('{') && own.contains("let ");
        let Some(language) = breaks_off.then(|| run.language_of(file)).flatten() else {
            return Ok(own.to_owned());
        };
        let whole = Self::around(run, file, line, language)?;
        // A closure or a block among the arguments is not part of what the line did.
        let is_own = *whole.lines.start() == line && !whole.source.trim_end_matches(';').contains(';');
        Ok(if is_own { whole.source } else { own.to_owned() })
    }

    fn among<'a>(text: impl Fn(u32) -> Option<&'a str>, line: u32, language: Language) -> Self {
        let code = |line| code(text(line).unwrap_or_default(), language).0;
        let is_chained = |line: u32| {
            let own = code(line);
            let own = own.trim_start();
            // Java breaks a long expression at any operator, with no brackets around it.
            let follows_operator = || {
                ["+ ", "&& ", "|| ", "? ", ": "].iter().any(|start| own.starts_with(start))
                    || line > 1
                        && [" =", " +", " &&", " ||"]
                            .iter()
                            .any(|end| code(line - 1).trim_end().ends_with(end))
            };
            own.starts_with('.') || language == Language::Java && follows_operator()
        };
        let has_blocks = language != Language::Python;

        let (mut first, mut closed) = (line, 0);
        'search: for earlier in (line.saturating_sub(REACH).max(1)..line).rev() {
            for letter in code(earlier).chars().rev() {
                match letter {
                    ')' | ']' | '}' => closed += 1,
                    '(' | '[' | '{' if closed > 0 => closed -= 1,
                    '{' | ';' if has_blocks && closed == 0 => break 'search,
                    '(' | '[' | '{' => first = earlier,
                    _ => {}
                }
            }
            if closed == 0 && first == earlier + 1 && is_chained(first) {
                first = earlier;
            }
        }

        let (mut last, mut open) = (first, Vec::new());
        loop {
            for letter in code(last).chars() {
                match letter {
                    '(' | '[' | '{' => open.push(letter),
                    ')' | ']' | '}' => _ = open.pop(),
                    _ => {}
                }
            }
            let is_open = open.first().is_some_and(|&outer| outer != '{' || !has_blocks);
            let goes_on = last < line || is_open || is_chained(last + 1);
            if !goes_on || last >= line.saturating_add(REACH) || text(last + 1).is_none() {
                break;
            }
            last += 1;
        }

        let mut source = String::new();
        for whole in (first..=last).filter_map(text) {
            let part = whole[..self::code(whole, language).1].trim();
            if part.starts_with([')', ']']) && source.ends_with(',') {
                source.pop();
            }
            if !(source.is_empty()
                || source.ends_with(['(', '['])
                || part.is_empty()
                || part.starts_with(['.', ')', ']']))
            {
                source.push(' ');
            }
            source.push_str(part);
        }
        Self { lines: first..=last, source, language }
    }

    /// Each name with the fields that follow it, such as `cart.prices`. A method's name is left off.
    pub fn paths(&self) -> Vec<Vec<String>> {
        let code = code(&self.source, self.language).0.replace("->", ".").replace("..", " ");
        let is_part = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '.');
        let mut paths = Vec::new();
        for piece in code.split_inclusive(|letter| !is_part(letter)) {
            let mut path: Vec<_> =
                piece.trim_end_matches(|letter| !is_part(letter)).split('.').map(str::to_owned).collect();
            if piece.ends_with('(') && path.len() > 1 {
                // The receiver of unittest's assertions is not their operand.
                if path.pop().is_some_and(|method| method.starts_with("assert")) && path == ["self"] {
                    continue;
                }
            }
            if !path[0].is_empty() && !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths
    }
}

/// A line without its comment, and with nothing of its strings but the names that they interpolate;
/// and where the comment begins.
fn code(line: &str, language: Language) -> (String, usize) {
    let is_python = language == Language::Python;
    let (mut code, mut quote, mut interpolates) = (String::new(), None, false);
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        let rest = letters.as_str();
        match (quote, letter) {
            (Some(_), '\\') => _ = letters.next(),
            (Some(opener), _) if opener == letter => (quote, interpolates) = (None, false),
            (Some(_), '{') if language != Language::Java => {
                interpolates = true;
                code.push(' ');
            }
            (Some(_), _) if interpolates && (letter.is_alphanumeric() || "_.".contains(letter)) => {
                code.push(letter);
            }
            (Some(_), _) => interpolates = false,
            (None, '#') if is_python => return (code, line.len() - rest.len() - 1),
            (None, '/') if !is_python && rest.starts_with('/') => return (code, line.len() - rest.len() - 1),
            // In Rust, a quote that does not close at once begins a lifetime.
            (None, '\'') if !is_python && !rest.starts_with('\\') && rest.chars().nth(1) != Some('\'') => {}
            (None, '"' | '\'') => {
                quote = Some(letter);
                code.push('"');
            }
            (None, _) => code.push(letter),
        }
    }
    (code, line.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(source: &str, line: u32, language: Language) -> Excerpt {
        Excerpt::among(|line| source.lines().nth(line as usize - 1), line, language)
    }

    #[test]
    fn any_line_of_a_statement_gives_all_of_it() {
        let source = "fn f() {\n  let a = b\n    .c(')')\n    .d();\n  assert_eq!(\n    a.x,\n    \"(\"\n  );\n  if a {\n  }\n}";
        for line in 2..=4 {
            assert_eq!(at(source, line, Language::Rust).source, "let a = b.c(')').d();");
        }
        for line in 5..=8 {
            assert_eq!(at(source, line, Language::Rust).source, "assert_eq!(a.x, \"(\");");
        }
        assert_eq!(at(source, 9, Language::Rust).source, "if a {");
        assert_eq!(at("x = 1  # (\nassert y == {\n 1: 2,\n}\nz", 3, Language::Python).lines, 2..=4);
    }

    #[test]
    fn names_come_from_code_and_interpolations() {
        let line = "self.assertEqual(cart.total(), due.net, f'no word but {why!r}')  # nor here";
        let paths: Vec<_> = at(line, 1, Language::Python).paths().iter().map(|path| path.join(".")).collect();
        assert_eq!(paths, ["cart", "due.net", "f", "why"]);
    }
}
