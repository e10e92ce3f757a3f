//! The dependencies that a failure's code uses, but that were not recorded.

use std::collections::{BTreeMap, BTreeSet};

use backstory_store::model::{FileId, Language};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Result;
use crate::gaps::record_again;
use crate::run::Run;
use crate::source::is_word;

const MOST: usize = 4;
/// Every test uses one of these, and none is likely to hold the fault.
const TEST_FRAMEWORKS: [&str; 11] = [
    "assertj",
    "hamcrest",
    "kotlin",
    "truth",
    "pytest",
    "_pytest",
    "unittest",
    "hypothesis",
    "proptest",
    "rstest",
    "insta",
];

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Unseen {
    pub packages: Vec<String>,
    /// The command that records them too.
    pub hint: String,
}

/// The run knows which packages were loaded or linked; the source says which of them `files` use.
pub(crate) fn unseen(run: &Run, files: &BTreeSet<FileId>) -> Result<Option<Unseen>> {
    let mut by_module = BTreeMap::new();
    for function in run.recording.unrecorded()? {
        let module = function.name.split([':', '.']).next().unwrap_or_default();
        let is_framework = |package: &&str| {
            TEST_FRAMEWORKS.iter().any(|it| *it == module || package.split('-').next() == Some(it))
        };
        if let Some(package) = function.package.as_deref().filter(|package| !is_framework(package)) {
            by_module.extend([(module, package), (java_package(&function.name), package)]);
        }
    }
    // The project's own files come first: what they use is nearer to the failure.
    let mut files = Vec::from_iter(files.iter().copied());
    files.sort_by_key(|file| run.files[file.0 as usize].package.is_some());
    let mut packages = Vec::new();
    for file in files {
        run.deadline.check()?;
        let (source, language) = (run.recording.source(file)?.unwrap_or_default(), run.language_of(file));
        for module in source.lines().flat_map(|line| modules_in(line, language)) {
            if let Some(package) = by_module.get(module).filter(|package| !packages.contains(*package)) {
                packages.push(*package);
            }
        }
    }
    packages.truncate(MOST);
    let options: Vec<_> = packages.iter().flat_map(|package| ["--include", package]).collect();
    Ok((!packages.is_empty()).then(|| Unseen {
        hint: record_again(run, &[], &options),
        packages: packages.into_iter().map(str::to_owned).collect(),
    }))
}

/// What comes before the first class in a dotted name.
fn java_package(name: &str) -> &str {
    let mut dots = name.match_indices('.').map(|(at, _)| at);
    dots.find(|at| name[at + 1..].starts_with(|it: char| it.is_uppercase() || it == '*'))
        .map_or(name, |at| &name[..at])
}

/// The first segments of the paths that a line imports or spells out; in Java, the package that it imports from.
fn modules_in(line: &str, language: Option<Language>) -> Vec<&str> {
    let line = line.trim_start();
    if language == Some(Language::Python) {
        let imported =
            line.strip_prefix("import ").or(line.strip_prefix("from ").and_then(|it| it.split(' ').next()));
        let names = imported.into_iter().flat_map(|names| names.split(','));
        names.filter_map(|name| name.trim_start().split(|letter| !is_word(letter)).next()).collect()
    } else if language == Some(Language::Java) {
        let imported =
            line.strip_prefix("import ").map(|rest| rest.trim_start_matches("static ").trim_start());
        imported.map(java_package).into_iter().collect()
    } else if line.starts_with("//") {
        Vec::new()
    } else {
        let paths = line.split(|letter| !is_word(letter) && letter != ':');
        paths.filter_map(|path| Some(path.trim_start_matches(':').split_once("::")?.0)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_first_segment_only() {
        let python = |line| modules_in(line, Some(Language::Python));
        assert_eq!(python("import yaml.loader as l, attr"), ["yaml", "attr"]);
        assert_eq!(python("  from jinja2.ext import a, b"), ["jinja2"]);
        assert_eq!(modules_in("import static org.jsoup.Jsoup.parse;", Some(Language::Java)), ["org.jsoup"]);
        assert!(python("important = yaml.load()").is_empty());
        assert_eq!(
            modules_in("let r = regex::bytes::new(::semver::X);", Some(Language::Rust)),
            ["regex", "semver"]
        );
    }
}
