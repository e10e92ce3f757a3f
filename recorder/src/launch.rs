//! Command lines: how one will be started, which file it runs, and how it is typed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::PathBuf;

/// Programs that run the rest of their command line.
pub(crate) const WRAPPERS: [&str; 10] =
    ["env", "nice", "nohup", "rustup", "setarch", "stdbuf", "taskset", "time", "timeout", "xvfb-run"];

pub(crate) type Environment = BTreeMap<OsString, OsString>;

#[derive(Debug, Default)]
pub(crate) struct Launch {
    pub command: Vec<OsString>,
    /// Set on top of what is inherited.
    pub environment: Vec<(OsString, OsString)>,
    /// What the user should know of the differences from the command that they typed.
    pub notes: Vec<String>,
    /// Where it runs, if not in the current folder.
    pub folder: Option<PathBuf>,
    /// Takes the place of both output streams. Standard input is then empty.
    pub output: Option<File>,
    /// Files that the command reads, which go when it has run.
    pub files: Vec<tempfile::TempPath>,
}

/// The file that a shell would run for `program`.
pub(crate) fn find_program(program: &OsStr) -> Option<PathBuf> {
    if program.as_encoded_bytes().contains(&b'/') {
        return Some(PathBuf::from(program)).filter(|path| path.exists());
    }
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}

/// A word as it must be typed into a shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_alphanumeric() || "%+,-./:=@_".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

pub(crate) fn shell_line(command: &[OsString]) -> String {
    let words = command.iter().map(|word| shell_word(&word.to_string_lossy()).into_owned());
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_quoted_only_where_a_shell_needs_it() {
        assert_eq!(shell_word("cart::total"), "cart::total");
        assert_eq!(shell_word("it's $HOME"), r"'it'\''s $HOME'");
        assert_eq!(shell_word(""), "''");
    }
}
