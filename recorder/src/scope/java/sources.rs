//! Finds a class's source file among those below a folder.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::JavaClass;
use crate::disk::entries;

const EXTENSIONS: [&str; 4] = ["java", "kt", "groovy", "scala"];
/// The root may be a home folder, or `/` in a container. The nearest entries are read first.
const MOST_ENTRIES: usize = 500_000;

#[derive(Debug, Default)]
pub(super) struct Sources {
    by_folder: HashMap<PathBuf, Index>,
    packages: HashMap<PathBuf, Option<String>>,
}

#[derive(Debug, Default)]
struct Index {
    by_name: HashMap<OsString, Vec<PathBuf>>,
    /// The locations that were compiled before the folder was last read.
    is_newer_than: HashSet<PathBuf>,
}

impl Sources {
    /// The file below `folder` that has the class's file name and declares its package. Of several, the
    /// one that was likeliest compiled to `location`.
    pub fn find(&mut self, folder: &Path, class: &JavaClass, location: Option<&Path>) -> Option<PathBuf> {
        let index = self.by_folder.entry(folder.to_owned()).or_insert_with(|| Index::of(folder));
        // A build generates each module's sources just before it compiles them.
        let built = location.filter(|it| it.starts_with(folder) && !index.is_newer_than.contains(*it));
        self.best(folder, class, location).or_else(|| {
            let index = self.by_folder.get_mut(folder)?;
            index.is_newer_than.insert(built?.to_owned());
            index.by_name = Index::of(folder).by_name;
            self.best(folder, class, location)
        })
    }

    fn best(&mut self, folder: &Path, class: &JavaClass, location: Option<&Path>) -> Option<PathBuf> {
        let named = self.by_folder.get(folder)?.by_name.get(&OsString::from(class.file_name()))?;
        let package = class.package().replace('/', ".");
        let declares_it = |file: &&PathBuf| {
            let read = || Some(declared_package(&decode(&std::fs::read(file).ok()?)));
            self.packages.entry((*file).clone()).or_insert_with(read).as_ref() == Some(&package)
        };
        let location = location.unwrap_or(folder);
        named.iter().filter(declares_it).max_by_key(|file| likelihood(file, location)).cloned()
    }
}

impl Index {
    fn of(folder: &Path) -> Self {
        let mut index = Self::default();
        for file in files_below(folder) {
            index.by_name.entry(file.file_name().unwrap_or_default().to_owned()).or_default().push(file);
        }
        index
    }
}

/// The source files of JVM languages below `top`.
fn files_below(top: &Path) -> Vec<PathBuf> {
    let (mut folders, mut files) = (VecDeque::from([top.to_owned()]), Vec::new());
    let (mut linked, mut left) = (HashSet::default(), MOST_ENTRIES);
    while let Some(folder) = folders.pop_front() {
        for entry in entries(&folder).take(left) {
            left -= 1;
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
            let mut leads_outside = || {
                let real = path.canonicalize().ok().filter(|real| real.is_dir());
                real.is_some_and(|real| {
                    !real.starts_with(top) && !top.starts_with(&real) && linked.insert(real)
                })
            };
            if path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known))
                && !kind.is_dir()
            {
                files.push(path);
            } else if (kind.is_dir() || kind.is_symlink() && leads_outside()) && may_hold_sources(&path) {
                folders.push_back(path);
            }
        }
    }
    files
}

fn may_hold_sources(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
    !name.starts_with(b".")
        && !matches!(name, b"node_modules" | b"site-packages")
        && !["/proc", "/sys", "/dev"].iter().any(|system| folder == Path::new(system))
        && (name != b"target" || !folder.join(".rustc_info.json").exists())
}

/// Greater for a file in the module of `location`, then in its source set, then for one that is no copy.
fn likelihood(file: &Path, location: &Path) -> impl Ord + use<> {
    let is_output = |part: &&std::ffi::OsStr| *part == "target" || *part == "build";
    let common = file.iter().zip(location).take_while(|(one, other)| one == other).count();
    let module_depth =
        location.iter().count() - location.iter().rev().position(|it| is_output(&it)).map_or(0, |at| at + 1);
    let shared = common.min(module_depth);
    let name = location.file_name().unwrap_or_default().to_string_lossy();
    // Maven compiles to `classes` and `test-classes`, and Gradle to a folder that is named as the set.
    let set = match &*name {
        "test-classes" => "test",
        other if other == "classes" || other.ends_with(".jar") => "main",
        other => other,
    };
    let rest: PathBuf = file.iter().skip(shared).collect();
    let is_copy = rest.iter().next().is_some_and(|first| is_output(&first));
    (
        shared,
        rest.starts_with(Path::new("src").join(set)),
        !is_copy,
        Reverse(file.as_os_str().len()),
        file.to_owned(),
    )
}

/// With the line ends that a compiler sees. A byte that is not UTF-8 becomes U+FFFD.
pub(super) fn decode(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() }
}

/// Empty for the unnamed package. Scala may build a name from several declarations.
pub(super) fn declared_package(source: &str) -> String {
    let mut parts = Vec::new();
    let mut rest = source;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ';');
        let after = |end: &str| rest.split_once(end).map_or("", |(_, after)| after);
        if rest.starts_with("/*") {
            rest = rest[2..].split_once("*/").map_or("", |(_, after)| after);
        } else if rest.starts_with("//") || rest.starts_with("#!") {
            rest = after("\n");
        } else if rest.starts_with('@') && !rest.starts_with("@interface") {
            rest = after_annotation(rest);
        } else if let Some(name) =
            rest.strip_prefix("package").filter(|it| it.starts_with(char::is_whitespace))
        {
            let name = name.trim_start();
            let end = name.find(|c: char| !c.is_alphanumeric() && !"._$`".contains(c)).unwrap_or(name.len());
            if &name[..end] == "object" {
                return parts.join(".");
            }
            parts.push(name[..end].replace('`', ""));
            rest = &name[end..];
        } else {
            return parts.join(".");
        }
    }
}

/// Such as `@Deprecated` or Kotlin's `@file:JvmName("Prices")`.
fn after_annotation(text: &str) -> &str {
    let rest = text[1..].trim_start_matches(|c: char| c.is_alphanumeric() || "._:".contains(c));
    if !rest.starts_with(['(', '[']) {
        return rest;
    }
    let mut depth = 0;
    let end = rest.find(|c: char| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        depth == 0
    });
    end.map_or("", |at| &rest[at + 1..])
}
