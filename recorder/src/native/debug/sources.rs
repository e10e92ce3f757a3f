//! The source files that are recorded, and what their text says about a line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use backstory_store::model::SourceFile;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::{Placement, Scope};

/// Larger files are generated data; their lines are still recorded, without text.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileIndex(pub u32);

pub struct Sources<'a> {
    scope: &'a Scope,
    known: HashMap<PathBuf, Option<FileIndex>>,
    files: Vec<Source>,
}

struct Source {
    original: PathBuf,
    path: String,
    package: Option<String>,
    text: std::cell::OnceCell<Option<(String, Vec<usize>)>>,
}

/// All that a planner learnt of the files.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Consulted {
    /// Each file that was asked about, the recorded ones first and in their order.
    placed: Vec<(OsString, Option<FileIndex>)>,
    /// Each recorded file's path and package, and if it was to be read, a hash of the text that it had.
    recorded: Vec<(String, Option<String>, Option<Option<u128>>)>,
}

impl<'a> Sources<'a> {
    pub fn consulted(&self) -> Consulted {
        let is_alias = |path: &Path, index: FileIndex| self.files[index.0 as usize].original != path;
        let mut placed = Vec::from_iter(&self.known);
        placed.sort_by_key(|(path, index)| {
            (index.is_none_or(|it| is_alias(path, it)), index.map(|it| it.0), *path)
        });
        let described = |source: &Source| {
            let hash = |text: &Option<(String, _)>| text.as_ref().map(|(text, _)| xxh3_128(text.as_bytes()));
            (source.path.clone(), source.package.clone(), source.text.get().map(hash))
        };
        Consulted {
            placed: placed.into_iter().map(|(path, index)| (path.into(), *index)).collect(),
            recorded: self.files.iter().map(described).collect(),
        }
    }

    /// Asks all that again. `None` if any answer differs.
    pub fn again(scope: &'a Scope, earlier: &Consulted) -> Option<Self> {
        let mut sources = Self::new(scope);
        earlier.placed.iter().for_each(|(path, _)| _ = sources.index(path.as_ref()));
        for (source, _) in
            sources.files.iter().zip(&earlier.recorded).filter(|(_, (.., text))| text.is_some())
        {
            source.text.get_or_init(|| sources.read(&source.original));
        }
        (sources.consulted() == *earlier).then_some(sources)
    }

    pub fn new(scope: &'a Scope) -> Self {
        Self { scope, known: HashMap::default(), files: Vec::new() }
    }

    /// `None` for a file that is not recorded.
    pub fn index(&mut self, original: &Path) -> Option<FileIndex> {
        if let Some(known) = self.known.get(original) {
            return *known;
        }
        let index = match self.scope.place(original) {
            Placement::Recorded { path, package } => {
                let index = self.files.iter().position(|file| file.path == path).unwrap_or_else(|| {
                    self.files.push(Source {
                        original: original.to_owned(),
                        path,
                        package,
                        text: Default::default(),
                    });
                    self.files.len() - 1
                });
                Some(FileIndex(index as u32))
            }
            Placement::Dependency { .. } | Placement::Foreign => None,
        };
        self.known.insert(original.to_owned(), index);
        index
    }

    pub fn path(&self, file: FileIndex) -> &str {
        &self.files[file.0 as usize].path
    }

    pub fn line(&self, file: FileIndex, line: u32) -> Option<&str> {
        let source = &self.files[file.0 as usize];
        let (text, starts) = source.text.get_or_init(|| self.read(&source.original)).as_ref()?;
        let start = *starts.get(line.checked_sub(1)? as usize)?;
        Some(text[start..starts.get(line as usize).copied().unwrap_or(text.len())].trim())
    }

    fn read(&self, original: &Path) -> Option<(String, Vec<usize>)> {
        let path = self.scope.locate(original)?;
        path.metadata().ok().filter(|facts| facts.is_file() && facts.len() <= MAX_SOURCE_BYTES)?;
        let text =
            String::from_utf8_lossy(&std::fs::read(path).ok()?).trim_start_matches('\u{feff}').to_owned();
        let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Some((text, starts))
    }

    /// With the text of those that were read.
    pub fn files(&self) -> Vec<SourceFile> {
        let file = |source: &Source| SourceFile {
            path: source.path.clone(),
            package: source.package.clone(),
            text: source.text.get().and_then(Option::as_ref).map(|(text, _)| text.clone()),
        };
        self.files.iter().map(file).collect()
    }
}

/// Whether the line only opens or closes something. Its code is a prologue, drops or a jump.
pub fn is_punctuation(line: &str) -> bool {
    let code = line.split("//").next().unwrap_or(line).split("/*").next().unwrap_or(line);
    !code.is_empty()
        && code.split("else").all(|part| part.chars().all(|c| c.is_whitespace() || "{}()[];,".contains(c)))
}

/// The places where `word` stands alone and not as a field or method.
pub fn find_word<'t>(text: &'t str, word: &'t str) -> impl Iterator<Item = usize> + 't {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(word).map(|(at, _)| at).filter(move |at| {
        let (before, after) = (&text[..*at], &text[at + word.len()..]);
        let is_member = before.ends_with('.') && !before.ends_with("..");
        !is_member && !before.ends_with(is_part) && !after.starts_with(is_part)
    })
}

pub fn has_word(text: &str, word: &str) -> bool {
    find_word(text, word).next().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_brackets_are_punctuation() {
        for line in ["}", "});", "} else {", "{", "], // the end", "} /* done */"] {
            assert!(is_punctuation(line), "{line}");
        }
        for line in ["})?;", "} else if x {", "}.await", "x", "} while (more);", ""] {
            assert!(!is_punctuation(line), "{line}");
        }
    }

    #[test]
    fn a_method_is_not_the_word() {
        assert!(!has_word("for x in items.iter() {", "iter"));
        assert!(!has_word("let iterations = 3;", "iter"));
        assert!(has_word("for x in 0..iter {", "iter"));
    }
}
