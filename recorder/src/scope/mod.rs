//! Which code is recorded.

mod origin;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::pattern::{FilePattern, FunctionPattern};
use origin::Package;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// `path` and `package` are those of the file in the recording.
    Recorded { path: String, package: Option<String> },
    /// Not recorded, but `--include` with this name would.
    Dependency { package: String },
    /// The standard library, system headers, and whatever else has no name to include it by.
    Foreign,
}

#[derive(Debug)]
pub struct Scope {
    root: PathBuf,
    /// Workspace members that lie outside the root.
    own_folders: Vec<PathBuf>,
    packages: BTreeSet<String>,
    /// Included packages that may not exist.
    unverified: Vec<String>,
    includes_cmake_dependencies: bool,
    folders: Vec<PathBuf>,
    excluded: Vec<(FunctionPattern, FilePattern)>,
    focused: Vec<Focus>,
    /// A prefix as debug information has it, and the folder that it stands for.
    remaps: Vec<(PathBuf, PathBuf)>,
    /// Every unit of a binary names the same few hundred files, and placing one touches the disk.
    placed: Mutex<HashMap<PathBuf, Placement>>,
}

#[derive(Debug)]
struct Focus {
    typed: String,
    pattern: FunctionPattern,
    has_matched: AtomicBool,
}

/// Cargo treats `-` and `_` in a name alike.
pub(crate) fn package_key(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}

impl Scope {
    /// The code below `root` and nothing else.
    pub fn new(root: &Path) -> Self {
        Self {
            root: real_path(root),
            own_folders: Vec::new(),
            packages: BTreeSet::new(),
            unverified: Vec::new(),
            includes_cmake_dependencies: false,
            folders: Vec::new(),
            excluded: Vec::new(),
            focused: Vec::new(),
            remaps: Vec::new(),
            placed: Mutex::default(),
        }
    }

    pub fn own_folder(&mut self, folder: &Path) {
        let folder = real_path(folder);
        if !folder.starts_with(&self.root) {
            self.own_folders.push(folder);
        }
    }

    pub fn include_package(&mut self, name: &str) {
        self.packages.insert(package_key(name));
    }

    /// Includes a package that nothing but the run can show to exist.
    pub(crate) fn expect_package(&mut self, name: &str) {
        self.include_package(name);
        self.unverified.push(name.to_owned());
    }

    /// Includes what CMake's FetchContent fetched, test frameworks aside.
    pub(crate) fn include_fetched_by_cmake(&mut self) {
        self.includes_cmake_dependencies = true;
    }

    pub fn include_folder(&mut self, folder: &Path) {
        self.folders.push(real_path(folder));
    }

    pub fn exclude(&mut self, pattern: &str) {
        self.excluded.push((FunctionPattern::new(pattern), FilePattern::new(pattern)));
    }

    pub fn focus(&mut self, function: &str) {
        let pattern = FunctionPattern::new(function);
        self.focused.push(Focus { typed: function.to_owned(), pattern, has_matched: false.into() });
    }

    /// Says that the compiler wrote `written` in the place of `folder`.
    pub fn remap(&mut self, written: &Path, folder: &Path) {
        self.remaps.push((normalise(written), self.root.join(folder)));
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn includes_package(&self, name: &str) -> bool {
        self.packages.contains(&package_key(name))
    }

    pub fn excludes(&self, function: &str, path: &str) -> bool {
        self.excluded.iter().any(|(functions, files)| functions.matches(function) || files.matches(path))
    }

    pub fn focuses(&self, function: &str) -> bool {
        let matching = self.focused.iter().filter(|focus| focus.pattern.matches(function));
        matching.inspect(|focus| focus.has_matched.store(true, Ordering::Relaxed)).count() > 0
    }

    /// The `--focus` names that no function asked about so far has had.
    pub fn unmatched_focus(&self) -> impl Iterator<Item = &str> {
        let unmatched = self.focused.iter().filter(|focus| !focus.has_matched.load(Ordering::Relaxed));
        unmatched.map(|focus| focus.typed.as_str())
    }

    /// The `--include` names that may be slips: no file placed so far has been of such a package.
    pub(crate) fn unmatched_packages(&self) -> Vec<&str> {
        let placed = self.placed();
        let was_seen = |name: &str| {
            placed.values().any(|placement| {
                matches!(placement, Placement::Recorded { package: Some(seen), .. } if package_key(seen) == package_key(name))
            })
        };
        self.unverified.iter().map(String::as_str).filter(|name| !was_seen(name)).collect()
    }

    fn placed(&self) -> MutexGuard<'_, HashMap<PathBuf, Placement>> {
        self.placed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Where the file that debug information calls `source` is on this machine, if it is here.
    pub fn locate(&self, source: &Path) -> Option<PathBuf> {
        let tidy = normalise(source);
        let remapped = self
            .remaps
            .iter()
            .rev()
            .filter_map(|(written, folder)| Some(folder.join(tidy.strip_prefix(written).ok()?)));
        // `..` after a symbolic link leads elsewhere than it reads, so the path as written goes first.
        remapped.chain([self.root.join(source), self.root.join(&tidy)]).find(|path| path.is_file())
    }

    /// Says whether the code of a file is recorded. `source` is as debug information gives it,
    /// joined to its compilation folder.
    pub fn place(&self, source: &Path) -> Placement {
        let mut placed = self.placed();
        if let Some(placement) = placed.get(source) {
            return placement.clone();
        }
        placed.entry(source.to_owned()).or_insert(self.work_out(source)).clone()
    }

    fn work_out(&self, source: &Path) -> Placement {
        if origin::is_rust_library(source) {
            return Placement::Foreign;
        }
        let found = self.locate(source);
        let is_here = found.is_some();
        let written = found.unwrap_or_else(|| source.to_owned());
        let real = if is_here || written.is_absolute() { real_path(&written) } else { normalise(&written) };
        if let Some(package) = origin::managed_package(&real, &self.root) {
            return self.place_in_package(&real, package);
        }
        if let Some(path) = self.own_path(&real) {
            return Placement::Recorded { path: spell(&path), package: None };
        }
        // A link in the project to code that is kept elsewhere, as Bazel and Nix make them.
        if is_here && let Some(path) = self.own_path(&normalise(&written)) {
            return Placement::Recorded { path: spell(&path), package: None };
        }
        let package = (is_here && !real.starts_with(&self.root)).then(|| origin::cargo_package(&real));
        if let Some(package) = package.flatten() {
            return self.place_in_package(&real, package);
        }
        match self.folders.iter().find(|folder| real.starts_with(folder)) {
            Some(folder) => {
                let name = spell(Path::new(folder.file_name().unwrap_or_default()));
                self.place_in_package(&real, Package { label: name.clone(), name, folder })
            }
            None => Placement::Foreign,
        }
    }

    /// The path from the root to a file of the project's own.
    fn own_path(&self, file: &Path) -> Option<PathBuf> {
        if let Ok(path) = file.strip_prefix(&self.root) {
            let is_own =
                !origin::is_build_output(file, &self.root) && !origin::is_system_header(file, &self.root);
            return is_own.then(|| path.to_owned());
        }
        self.own_folders.iter().find(|folder| file.starts_with(folder))?;
        self.root.ancestors().enumerate().find_map(|(levels, common)| {
            let up: PathBuf = std::iter::repeat_n(Component::ParentDir, levels).collect();
            Some(up.join(file.strip_prefix(common).ok()?))
        })
    }

    fn place_in_package(&self, file: &Path, package: Package<'_>) -> Placement {
        let is_included = self.includes_package(&package.name)
            || self.folders.iter().any(|folder| file.starts_with(folder))
            || (self.includes_cmake_dependencies && package.is_cmake_library());
        if is_included {
            let inside = spell(file.strip_prefix(package.folder).unwrap_or(file));
            Placement::Recorded { path: format!("{}/{inside}", package.label), package: Some(package.name) }
        } else {
            Placement::Dependency { package: package.name }
        }
    }
}

/// A path as text. Bytes that are not UTF-8 become `\xNN`, so that two paths never read alike.
fn spell(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text
}

/// Resolves symbolic links as far as the path exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let resolved = path
        .ancestors()
        .find_map(|existing| Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?)));
    normalise(resolved.as_deref().unwrap_or(path))
}

/// Removes `.` and `..` by reading alone.
fn normalise(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            other => tidy.push(other),
        }
    }
    tidy
}
