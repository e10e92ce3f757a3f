//! Rough readings of source text that suit every language. They only propose: values come from the recording.

mod excerpt;
mod outline;
mod place;
mod skipped;
mod statement;
pub(crate) mod syntax;

pub(crate) use excerpt::Excerpt;
pub(crate) use outline::{Outline, paths_in};
pub(crate) use place::Place;
pub(crate) use statement::Statement;

pub(crate) fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The pieces between all other characters, so some are empty.
pub(crate) fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|letter| !is_word(letter))
}

fn first_word(code: &str) -> &str {
    words(code).next().unwrap_or_default()
}

pub(crate) fn has_loop(line: &str) -> bool {
    words(line).any(|word| matches!(word, "for" | "while" | "loop" | "do"))
}

/// Whether a line, without its indentation, begins an arm of a `match` or a `switch`.
fn is_arm(code: &str) -> bool {
    let (word, rest) = code.split_at(first_word(code).len());
    match word {
        // Either may be a variable's name.
        "case" => !rest.trim_start().starts_with(['=', '.']) && (rest.contains(':') || rest.contains("->")),
        "default" => rest.starts_with(':') || rest.starts_with(" ->"),
        _ => code.contains("=>") && !code.contains("match "),
    }
}
