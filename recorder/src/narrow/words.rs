//! A runner's arguments, as options and the words between them.

#[derive(Clone, Copy)]
pub(super) struct Argument<'a> {
    /// The option's name; `None` for a positional word.
    pub option: Option<&'a str>,
    /// One word, or an option and its value.
    pub words: &'a [&'a str],
}

impl<'a> Argument<'a> {
    /// Whether it is one of the options in a list with spaces between.
    pub fn is(&self, options: &str) -> bool {
        self.option.is_some_and(|option| is_among(option, options))
    }

    pub fn value(&self) -> &'a str {
        let last = self.words[self.words.len() - 1];
        match (self.option, self.words) {
            (Some(option), [only]) => only[option.len()..].trim_start_matches('='),
            _ => last,
        }
    }
}

fn is_among(option: &str, options: &str) -> bool {
    options.split_whitespace().any(|it| it == option)
}

/// `valued` lists the options that take a value, with spaces between.
pub(super) fn parse<'a>(words: &'a [&'a str], valued: &str) -> Vec<Argument<'a>> {
    let (mut arguments, mut at) = (Vec::new(), 0);
    while let Some(&word) = words.get(at) {
        let short = word.get(..2).filter(|short| !word.starts_with("--") && is_among(short, valued));
        let name = word.split_once('=').map_or(word, |(name, _)| name);
        let option =
            word.starts_with('-').then(|| if is_among(name, valued) { name } else { short.unwrap_or(name) });
        // In `-vk NAME` the last of the letters takes the value.
        let last_letter = word.strip_prefix('-').filter(|_| short.is_none()).and_then(|letters| {
            letters.bytes().all(|byte| byte.is_ascii_alphabetic()).then(|| letters.chars().last())?
        });
        let takes_value =
            is_among(word, valued) || last_letter.is_some_and(|it| is_among(&format!("-{it}"), valued));
        let has_value = takes_value && words.get(at + 1).is_some_and(|next| !next.starts_with("--"));
        let end = at + 1 + usize::from(has_value);
        arguments.push(Argument { option, words: &words[at..end] });
        at = end;
    }
    arguments
}

pub(super) fn spelled<'a>(arguments: impl IntoIterator<Item = &'a Argument<'a>>) -> Vec<String> {
    arguments.into_iter().flat_map(|argument| argument.words).map(|&word| word.to_owned()).collect()
}

/// Leaves out a one-letter switch, also from a bundle such as `-xvs`. What follows a `valued` letter is its value.
pub(super) fn spelled_without<'a>(
    arguments: impl IntoIterator<Item = &'a Argument<'a>>,
    switch: char,
    valued: &str,
) -> Vec<String> {
    let words_of = |argument: &'a Argument<'a>| {
        let (mut words, first) = (spelled([argument]), argument.words[0]);
        if argument.option.is_some() && !first.starts_with("--") {
            let end = first.find(|letter| is_among(&format!("-{letter}"), valued)).unwrap_or(first.len());
            words[0] = first[..end].replace(switch, "") + &first[end..];
        }
        if words[0] == "-" && first != "-" { Vec::new() } else { words }
    };
    arguments.into_iter().flat_map(words_of).collect()
}

/// The options but for those in `dropped`, without the positional words.
pub(super) fn options_but(arguments: &[Argument], dropped: &str) -> Vec<String> {
    spelled(arguments.iter().filter(|argument| argument.option.is_some() && !argument.is(dropped)))
}

/// The words before and after the first `--`.
pub(super) fn around_dashes<'a>(words: &'a [&'a str]) -> (&'a [&'a str], &'a [&'a str]) {
    words.iter().position(|word| *word == "--").map_or((words, &[]), |at| (&words[..at], &words[at + 1..]))
}

/// `text` with a backslash before each of `special`.
pub(super) fn escaped(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

pub(super) fn distinct(mut names: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    names.retain(|name| seen.insert(name.clone()));
    names
}
