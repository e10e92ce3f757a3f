//! The options of `backstory record`.

use std::time::Duration;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub include: Vec<String>,
    pub deps: bool,
    pub exclude: Vec<String>,
    pub focus: Vec<String>,
    pub keep: Vec<String>,
    pub timeout: Option<Duration>,
    pub label: Option<String>,
    pub max_steps: Option<u64>,
}

impl Options {
    /// The flags that give these options.
    pub fn flags(&self) -> Vec<String> {
        let valued = [
            ("--include", self.include.clone()),
            ("--exclude", self.exclude.clone()),
            ("--focus", self.focus.clone()),
            ("--keep", self.keep.clone()),
            ("--timeout", self.timeout.iter().map(|time| time.as_secs_f64().to_string()).collect()),
            ("--label", self.label.iter().cloned().collect()),
            ("--max-steps", self.max_steps.iter().map(u64::to_string).collect()),
        ];
        // By itself, a value that begins with a dash would be read as a flag.
        let words = |flag: &str, value: String| match value.starts_with('-') {
            true => vec![format!("{flag}={value}")],
            false => vec![flag.to_owned(), value],
        };
        let pairs = valued
            .into_iter()
            .flat_map(|(flag, values)| values.into_iter().flat_map(move |it| words(flag, it)));
        self.deps.then(|| "--deps".to_owned()).into_iter().chain(pairs).collect()
    }
}
