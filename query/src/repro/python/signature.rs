//! What a function's `def` says about how to call it.

use crate::source::is_word;

pub(super) struct Signature {
    /// The last word of each decorator's name, outermost first.
    pub decorators: Vec<String>,
    pub is_async: bool,
    pub parameters: Vec<(String, Passing)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Passing {
    Position,
    Keyword,
    /// `*args`
    Spread,
    /// `**options`
    Keywords,
}

/// The first logical line, without strings, comments, and all that lies within two brackets; and the rest.
fn outline(source: &str) -> (String, &str) {
    let (mut line, mut depth, mut rest) = (String::new(), 0_usize, source);
    while let Some(letter) = rest.chars().next() {
        let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| rest.starts_with(quote));
        rest = &rest[quote.map_or(letter.len_utf8(), str::len)..];
        match (letter, quote) {
            (_, Some(quote)) => rest = after_string(rest, quote),
            ('#', _) => rest = &rest[rest.find(['\r', '\n']).unwrap_or(rest.len())..],
            ('\\', _) => rest = rest.trim_start(),
            ('\r' | '\n', _) if depth == 0 => break,
            _ => {
                depth += usize::from("([{".contains(letter));
                line.extend((depth < 2).then_some(letter));
                depth = depth.saturating_sub(usize::from(")]}".contains(letter)));
            }
        }
    }
    (line, rest)
}

fn after_string<'a>(text: &'a str, quote: &str) -> &'a str {
    let mut letters = text.chars();
    loop {
        if let Some(rest) = letters.as_str().strip_prefix(quote) {
            return rest;
        }
        match letters.next() {
            Some('\\') => _ = letters.next(),
            Some(_) => {}
            None => return "",
        }
    }
}

impl Signature {
    /// `source` begins at the function's first decorator, or else at its `def`.
    pub fn parse(mut source: &str) -> Option<Self> {
        let mut decorators = Vec::new();
        while !source.is_empty() {
            let (line, rest) = outline(source);
            source = rest;
            if let Some(decorator) = line.trim().strip_prefix('@') {
                decorators.push(decorator.split('(').next()?.rsplit('.').next()?.trim().to_owned());
            } else if let Some(first) = line.split_whitespace().next() {
                let list = line.split_once('(').filter(|_| matches!(first, "def" | "async"))?.1;
                let parameters = parameters(list.split_once(')')?.0);
                return Some(Self { decorators, is_async: first == "async", parameters });
            }
        }
        None
    }

    pub fn has(&self, decorator: &str) -> bool {
        self.decorators.iter().any(|it| it == decorator)
    }
}

fn parameters(list: &str) -> Vec<(String, Passing)> {
    let (mut found, mut plain, mut in_lambda) = (Vec::new(), Passing::Position, false);
    for part in list.split(',').map(str::trim) {
        // The commas between the parameters of a lambda, as a default, separate none of the function's.
        if in_lambda {
            in_lambda = !part.contains(':');
            continue;
        }
        let default = part.split_once('=').map_or("", |(_, default)| default.trim());
        in_lambda = default.starts_with("lambda ") && !default.contains(':');
        let bare = part.trim_start_matches('*');
        let passing = [plain, Passing::Spread, Passing::Keywords][(part.len() - bare.len()).min(2)];
        if passing == Passing::Spread {
            plain = Passing::Keyword;
        }
        let name: String = bare.trim_start().chars().take_while(|&letter| is_word(letter)).collect();
        found.extend((!name.is_empty()).then_some((name, passing)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::Passing::*;
    use super::*;

    #[test]
    fn defaults_annotations_and_comments_are_passed_over() {
        let source = "@a.b(')',\r\n  1)\r\n# def no(x):\r\nasync def f[T](a: dict[str, int], /, b='\\',)', # c, d\r\n\
                      k=lambda x, y: (x, y), *, e=f(1, 2), **rest) -> None: pass";
        let signature = Signature::parse(source).unwrap();
        assert_eq!((signature.is_async, signature.decorators), (true, vec!["b".to_owned()]));
        let found: Vec<_> = signature.parameters.iter().map(|(name, how)| (name.as_str(), *how)).collect();
        assert_eq!(
            found,
            [("a", Position), ("b", Position), ("k", Position), ("e", Keyword), ("rest", Keywords)]
        );
    }
}
