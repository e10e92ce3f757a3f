//! The names in Python's requirements, and the files that list them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::distribution_key;
use crate::disk::{entries, read_text, real_path};

/// What `--deps` leaves out, with the distributions whose names go on from these after a `-`.
const TEST_FRAMEWORKS: [&str; 8] =
    ["behave", "coverage", "hypothesis", "nose", "nose2", "nox", "pytest", "tox"];
/// It also leaves out these: helpers of tests, what pytest runs on, and what installs before tests.
const TEST_TOOLS: [&str; 22] = [
    "asynctest",
    "build",
    "ddt",
    "execnet",
    "factory-boy",
    "faker",
    "freezegun",
    "iniconfig",
    "mock",
    "parameterized",
    "pip",
    "pluggy",
    "py",
    "pyfakefs",
    "responses",
    "setuptools",
    "syrupy",
    "testfixtures",
    "testtools",
    "time-machine",
    "virtualenv",
    "wheel",
];

pub(super) fn is_test_tool(name: &str) -> bool {
    TEST_TOOLS.contains(&name) || name.split('-').next().is_some_and(|first| TEST_FRAMEWORKS.contains(&first))
}

/// The normalised name in `Jinja2[i18n] >= 3`, `shop @ https://...` or `git+https://...#egg=shop`.
pub(super) fn name(requirement: &str) -> Option<String> {
    let egg = requirement.split_once("#egg=").map(|(_, name)| name);
    let text = egg.unwrap_or(requirement).trim_start();
    let (name, rest) = text.split_at(
        text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).unwrap_or(text.len()),
    );
    let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric()) && !rest.starts_with(['/', ':', '+']);
    is_name.then(|| distribution_key(name))
}

/// The lines of the project's requirements files, and of those that they bring in with `-r`.
pub(super) fn listed_in(project: &Path) -> Vec<String> {
    let paths = |folder: &Path| entries(folder).map(|entry| entry.path());
    let is_named =
        |file: &PathBuf| file.file_name().is_some_and(|name| name.to_string_lossy().contains("requirements"));
    let files = paths(project).filter(is_named).chain(paths(&project.join("requirements")));
    let mut waiting: Vec<_> = files.filter(|file| file.extension().is_some_and(|end| end == "txt")).collect();
    let (mut seen, mut lines) = (BTreeSet::new(), Vec::new());
    while let Some(file) = waiting.pop() {
        let text = seen.insert(real_path(&file)).then(|| read_text(&file)).flatten().unwrap_or_default();
        for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
            match ["--requirement", "-r"].iter().find_map(|option| line.strip_prefix(option)) {
                Some(rest) => {
                    let other = rest.trim_start_matches('=').split_whitespace().next();
                    waiting.extend(other.map(|other| file.with_file_name(other)));
                }
                None => lines.push(line.to_owned()),
            }
        }
    }
    lines
}
