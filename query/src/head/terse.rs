//! A call in as few words as let a reader know it, for replies that list many.

use super::Summary;
use crate::names::is_receiver;
use crate::source::is_word;
use crate::value::Named;

/// Arguments are listed until they have taken this much.
const ARGUMENTS_BYTES: usize = 110;

impl Summary {
    /// `(order, rate = 3) → 36 [k7q2m-43]`. An argument that `is_known`, or whose text would show no more
    /// than its type, is only named; such a receiver is left out.
    pub fn terse(&self, is_known: impl Fn(&Named) -> bool) -> String {
        let (args, mut listed) = (&self.inputs.args, Vec::new());
        for arg in args {
            let text = arg.value.to_string();
            let is_idle = is_known(arg) || !shows_data(&text);
            if listed.iter().map(String::len).sum::<usize>() > ARGUMENTS_BYTES {
                listed.push("..".to_owned());
                break;
            } else if !is_receiver(&arg.name) {
                listed.push(if is_idle { arg.name.clone() } else { arg.to_string() });
            } else if !is_idle && (args.len() == 1 || !arg.value.is_shortened()) {
                listed.push(arg.to_string());
            }
        }
        format!("({}){} [{}]", listed.join(", "), self.outcome.after_call(), self.id)
    }
}

/// Whether a value's text holds a number, a string or a variant, and not only names of types and fields.
pub(crate) fn shows_data(text: &str) -> bool {
    if text.starts_with('<') {
        return !text.contains("..") && !text.ends_with(" object>");
    }
    let is_leaf = |(at, _): (usize, &str)| {
        let (before, after) = (&text[..at], text[at..].trim_start_matches(is_word));
        let is_length = before.rsplit_once("..(").is_some_and(|(_, since)| !since.contains(')'));
        !before.ends_with(is_word) && !is_length && !after.trim_start().starts_with(['(', '{', '=', ':'])
    };
    !text.contains("..") && !text.ends_with("()")
        || text.contains(['"', '\''])
        || text.match_indices(is_word).any(is_leaf)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_data_from_names() {
        for text in
            ["7", "[]", "None", "Node { op: Neg, .. }", "['a', ..(3 items)]", "<class 'int'>", "<moved>"]
        {
            assert!(shows_data(text), "{text}");
        }
        for text in
            ["..", "Cart()", "Tx { tail: Block { .. }, .. }", "A(b=[..(12 items)])", "<a.Element object>"]
        {
            assert!(!shows_data(text), "{text}");
        }
    }
}
