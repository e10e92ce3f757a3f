//! The source files that are recorded, and what their text says about a line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use backstory_store::model::{Problem, SourceFile};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::doubts::{Checksum, Doubt};
use crate::{Placement, Scope};

/// Larger files are generated data; their lines are still recorded, without text.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileIndex(pub u32);

pub struct Sources<'a> {
    scope: &'a Scope,
    /// When the binary was written.
    built: Option<SystemTime>,
    known: HashMap<PathBuf, Option<FileIndex>>,
    files: Vec<Source>,
}

struct Source {
    original: PathBuf,
    path: String,
    package: Option<String>,
    /// More than one, if the binary's parts were built from different texts.
    checksums: Vec<Checksum>,
    text: std::cell::OnceCell<Option<Text>>,
}

struct Text {
    whole: String,
    line_starts: Vec<usize>,
    doubt: Option<Doubt>,
}

/// All that a planner learnt of the files.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Consulted {
    /// Each file that was asked about, the recorded ones first and in their order.
    placed: Vec<(OsString, Option<FileIndex>)>,
    recorded: Vec<Described>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Described {
    path: String,
    package: Option<String>,
    checksums: Vec<Checksum>,
    /// If it was to be read, a hash of the text that it had, and the doubt about that.
    text: Option<Option<(u128, Option<Doubt>)>>,
}

impl<'a> Sources<'a> {
    pub fn consulted(&self) -> Consulted {
        let is_alias = |path: &Path, index: FileIndex| self.files[index.0 as usize].original != path;
        let mut placed = Vec::from_iter(&self.known);
        placed.sort_by_key(|(path, index)| {
            (index.is_none_or(|it| is_alias(path, it)), index.map(|it| it.0), *path)
        });
        let hash = |text: &Text| (xxh3_128(text.whole.as_bytes()), text.doubt);
        let described = |source: &Source| Described {
            path: source.path.clone(),
            package: source.package.clone(),
            checksums: source.checksums.clone(),
            text: source.text.get().map(|text| text.as_ref().map(hash)),
        };
        Consulted {
            placed: placed.into_iter().map(|(path, index)| (path.into(), *index)).collect(),
            recorded: self.files.iter().map(described).collect(),
        }
    }

    /// Asks all that again. `None` if any answer differs.
    pub fn again(scope: &'a Scope, built: Option<SystemTime>, earlier: &Consulted) -> Option<Self> {
        let mut sources = Self::new(scope, built);
        earlier.placed.iter().for_each(|(path, _)| _ = sources.index(path.as_ref()));
        for (index, described) in earlier.recorded.iter().enumerate() {
            sources.files.get_mut(index)?.checksums.clone_from(&described.checksums);
            if described.text.is_some() {
                sources.text(FileIndex(index as u32));
            }
        }
        (sources.consulted() == *earlier).then_some(sources)
    }

    pub fn new(scope: &'a Scope, built: Option<SystemTime>) -> Self {
        Self { scope, built, known: HashMap::default(), files: Vec::new() }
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
                        checksums: Vec::new(),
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

    /// To be called before the file is read.
    pub fn note_checksum(&mut self, file: FileIndex, checksum: Checksum) {
        let known = &mut self.files[file.0 as usize].checksums;
        if !known.contains(&checksum) {
            known.push(checksum);
        }
    }

    /// `None` also where the text is in doubt, since the line that was compiled may be another.
    pub fn line(&self, file: FileIndex, line: u32) -> Option<&str> {
        let Text { whole, line_starts, .. } = self.text(file).filter(|text| text.doubt.is_none())?;
        let start = *line_starts.get(line.checked_sub(1)? as usize)?;
        Some(whole[start..line_starts.get(line as usize).copied().unwrap_or(whole.len())].trim())
    }

    /// The whole of a text that is in doubt.
    pub fn doubted(&self, file: FileIndex) -> Option<&str> {
        self.text(file).filter(|text| text.doubt.is_some()).map(|text| text.whole.as_str())
    }

    fn text(&self, file: FileIndex) -> Option<&Text> {
        let source = &self.files[file.0 as usize];
        source.text.get_or_init(|| self.read(source)).as_ref()
    }

    fn read(&self, source: &Source) -> Option<Text> {
        let path = self.scope.locate(&source.original)?;
        let facts =
            path.metadata().ok().filter(|facts| facts.is_file() && facts.len() <= MAX_SOURCE_BYTES)?;
        let bytes = std::fs::read(path).ok()?;
        let doubt = Doubt::of(&bytes, &source.checksums, facts.modified().ok(), self.built);
        let whole = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
        let line_starts = std::iter::once(0).chain(whole.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Some(Text { whole, line_starts, doubt })
    }

    /// The warnings about those that were read.
    pub fn problems(&self, module: &str) -> impl Iterator<Item = Problem> {
        [Doubt::Changed, Doubt::Newer].into_iter().filter_map(move |doubt| {
            let has_it =
                |source: &&Source| source.text.get().and_then(|text| text.as_ref()?.doubt) == Some(doubt);
            doubt.problem(
                module,
                &Vec::from_iter(self.files.iter().filter(has_it).map(|source| &*source.path)),
            )
        })
    }

    /// With the text of those that were read.
    pub fn files(&self) -> Vec<SourceFile> {
        let file = |source: &Source| SourceFile {
            path: source.path.clone(),
            package: source.package.clone(),
            text: source.text.get().and_then(Option::as_ref).map(|text| text.whole.clone()),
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
