//! Whether a line of Rust can bind a name. The variables of another crate's macro are filed under the
//! line that calls it, so only the text tells them from the user's.

use super::sources::{find_word, has_word};

#[derive(Debug, PartialEq, Eq)]
pub enum Mention {
    None,
    /// It is only among a macro's arguments. The macro may bind it for later lines, as `pin!` does.
    GivenToMacro,
    MayBind,
}

/// Where the arguments of the line's first macro call begin.
fn macro_arguments(text: &str) -> Option<usize> {
    text.match_indices('!').map(|(at, _)| at).find(|at| {
        text[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '_')
            && text[at + 1..].trim_start().starts_with(['(', '[', '{'])
    })
}

/// The places where the name is no function, module, macro or receiver.
fn plain_uses<'t>(text: &'t str, name: &'t str) -> impl Iterator<Item = usize> + 't {
    find_word(text, name).filter(move |at| {
        let after = &text[at + name.len()..];
        let is_receiver = after.starts_with('.') && !after.starts_with("..");
        !(is_receiver || after.starts_with(['(', '!']) || after.starts_with("::"))
    })
}

pub fn mention(text: &str, name: &str) -> Mention {
    let Some(arguments) = macro_arguments(text) else {
        return if has_word(text, name) { Mention::MayBind } else { Mention::None };
    };
    let may_bind = |at: usize| {
        let Some(before) = text.get(arguments..at) else { return true };
        before.contains('|')
            || ["let", "for"].iter().any(|word| has_word(before, word))
            || ["=>", " = "].iter().any(|sign| text[at..].contains(sign))
    };
    match plain_uses(text, name).map(may_bind).max() {
        None => Mention::None,
        Some(false) => Mention::GivenToMacro,
        Some(true) => Mention::MayBind,
    }
}

/// Whether the line is a `let` of this name with a macro call after it, and binds the name nowhere else.
pub fn only_takes_macros_result(text: &str, name: &str) -> bool {
    let Some((pattern, value)) = text.strip_prefix("let ").and_then(|rest| rest.split_once('=')) else {
        return false;
    };
    has_word(pattern, name) && macro_arguments(value).is_some() && mention(value, name) != Mention::MayBind
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_binds_only_in_a_pattern() {
        for (text, expected) in [
            ("join!(f(1), f::g(), f.h());", Mention::None),
            ("join!(run(f), other);", Mention::GivenToMacro),
            ("let f = vec![1];", Mention::MayBind),
            ("select! { f = next() => f }", Mention::MayBind),
            ("assert!(all.iter().any(|(f, _)| *f));", Mention::MayBind),
        ] {
            assert_eq!(mention(text, "f"), expected, "{text}");
        }
    }
}
