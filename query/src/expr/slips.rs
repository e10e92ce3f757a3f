//! What a word processor, a chat or the habit of SQL does to an expression.

const KEYWORDS: [&str; 7] = ["and", "or", "not", "is", "in", "contains", "matches"];

/// What was typed before it was made this typographic mark.
pub(super) fn plain_form(letter: char) -> Option<&'static str> {
    Some(match letter {
        '“' | '”' | '„' | '«' | '»' => "\"",
        '‘' | '’' | '‚' => "'",
        '−' | '–' | '—' | '‑' => "-",
        '≥' => ">=",
        '≤' => "<=",
        '≠' => "!=",
        '×' => "*",
        '→' => "->",
        '\u{200b}' | '\u{2060}' | '\u{feff}' => "",
        _ => return None,
    })
}

/// A better sentence than what was expected at the byte `at`, with the byte that it is about.
pub(super) fn near(text: &str, at: usize) -> Option<(String, usize)> {
    let (before, rest) = (text[..at].trim_end(), text[at..].trim_start());
    let at = text.len() - rest.len();
    if let Some((mark, plain)) = rest.chars().next().and_then(|mark| Some((mark, plain_form(mark)?))) {
        return Some(match plain {
            "" => ("There is an invisible character".to_owned(), at),
            _ => (format!("The typographic `{mark}` stands for `{plain}`"), at),
        });
    }
    let ends_word = |letter: char| !letter.is_alphanumeric() && letter != '_' && letter != '.';
    let (next, last) = (rest.split(ends_word).next()?, before.rsplit(ends_word).next()?);
    [(next, at), (last, before.len() - last.len())].into_iter().find_map(|(word, at)| {
        let keyword =
            KEYWORDS.iter().find(|keyword| word.eq_ignore_ascii_case(keyword) && word != **keyword)?;
        Some((format!("Write `{keyword}` in lower case"), at))
    })
}
