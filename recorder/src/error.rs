//! The one error of this crate.

use backstory_store::model::Problem;

/// A failure, told as its cause and the next thing to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub detail: String,
    pub hint: String,
}

impl Error {
    pub fn new(detail: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { detail: detail.into(), hint: hint.into() }
    }
}

impl From<backstory_store::Error> for Error {
    fn from(error: backstory_store::Error) -> Self {
        Self::new(error.detail, error.hint)
    }
}

impl From<&Problem> for Error {
    fn from(problem: &Problem) -> Self {
        Self::new(&problem.detail, &problem.hint)
    }
}

/// Up to three of `names` that look like `typed`, nearest first.
pub(crate) fn near_names<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let plain = |name: &str| name.to_lowercase().replace('_', "-");
    let typed = plain(typed);
    let mut near: Vec<_> = names
        .into_iter()
        .filter_map(|name| {
            let candidate = plain(name);
            let distance = strsim::damerau_levenshtein(&typed, &candidate);
            let is_part = typed.len() >= 3 && candidate.contains(&typed);
            (is_part || distance <= typed.len().div_ceil(3)).then_some((distance, name))
        })
        .collect();
    near.sort_unstable();
    near.dedup();
    near.into_iter().take(3).map(|(_, name)| name).collect()
}

/// A hint for a slip, if any of `names` is near to what was `typed`.
pub(crate) fn did_you_mean<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let near = near_names(typed, names);
    (!near.is_empty()).then(|| format!("did you mean {}?", one_of(&near)))
}

/// Such as "`a`, `b` or `c`".
pub(crate) fn one_of(names: &[&str]) -> String {
    let quoted: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
    match quoted.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => quoted.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_names_allow_for_slips_and_parts() {
        let names = ["serde", "serde_json", "strsim", "tokio"];
        assert_eq!(near_names("strsmi", names), ["strsim"]);
        assert_eq!(near_names("json", names), ["serde_json"]);
        assert_eq!(near_names("Serde-JSON", names), ["serde_json"]);
        assert!(near_names("regex", names).is_empty());
    }

    #[test]
    fn alternatives_read_as_a_sentence() {
        assert_eq!(one_of(&["a"]), "`a`");
        assert_eq!(one_of(&["a", "b", "c"]), "`a`, `b` or `c`");
    }
}
