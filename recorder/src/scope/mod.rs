//! Which code is recorded.

mod choice;
pub(crate) mod java;
mod origin;
pub(crate) mod python;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::disk::{normalise, real_path};
use crate::pattern::{FilePattern, FunctionPattern};
use choice::Choices;
use java::Java;
use origin::Package;
pub(crate) use origin::is_build_output;
use python::{Python, distribution_key};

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
    /// The names given to `--include`, each of which may be a package or a module of any language.
    requested: Choices<Request>,
    includes_cmake_dependencies: bool,
    folders: Vec<PathBuf>,
    excluded: Choices<(FunctionPattern, FilePattern)>,
    focused: Choices<FunctionPattern>,
    /// A prefix as debug information has it, and the folder that it stands for.
    remaps: Vec<(PathBuf, PathBuf)>,
    /// Every unit of a binary names the same few hundred files, and placing one touches the disk.
    placed: Mutex<HashMap<PathBuf, Placement>>,
    /// The dependencies that have been met and are not recorded.
    passed_over: Mutex<BTreeSet<String>>,
    python: Python,
    java: Java,
}

#[derive(Debug)]
struct Request {
    package: String,
    module: Vec<String>,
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
            requested: Choices::default(),
            includes_cmake_dependencies: false,
            folders: Vec::new(),
            excluded: Choices::default(),
            focused: Choices::default(),
            remaps: Vec::new(),
            placed: Mutex::default(),
            passed_over: Mutex::default(),
            python: Python::default(),
            java: Java::default(),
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

    /// Includes the packages and modules that have this name. Unless it `is_known` to name something,
    /// only the run can show that it does.
    pub(crate) fn request(&mut self, name: &str, is_known: bool) {
        let request =
            Request { package: distribution_key(name), module: name.split('.').map(package_key).collect() };
        self.requested.add(name, request, is_known);
    }

    /// Includes what CMake's FetchContent fetched, test frameworks aside.
    pub(crate) fn include_fetched_by_cmake(&mut self) {
        self.includes_cmake_dependencies = true;
    }

    pub fn include_folder(&mut self, folder: &Path) {
        self.folders.push(real_path(folder));
    }

    pub fn exclude(&mut self, pattern: &str) {
        self.excluded.add(pattern, (FunctionPattern::new(pattern), FilePattern::new(pattern)), false);
    }

    pub fn focus(&mut self, function: &str) {
        self.focused.add(function, FunctionPattern::new(function), false);
    }

    /// Says that the compiler wrote `written` in the place of `folder`.
    pub fn remap(&mut self, written: &Path, folder: &Path) {
        self.remaps.push((normalise(written), self.root.join(folder)));
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn includes_package(&self, name: &str) -> bool {
        self.requests_package(name) || self.packages.contains(&package_key(name))
    }

    fn requests_package(&self, name: &str) -> bool {
        let key = distribution_key(name);
        self.requested.any(|request| request.package == key)
    }

    /// Whether the module with these segments was named, or a package around it.
    fn requests_module(&self, module: &[String]) -> bool {
        let keys = || module.iter().map(|segment| package_key(segment));
        self.requested
            .any(|request| keys().take(request.module.len()).eq(request.module.iter().map(String::as_str)))
    }

    fn includes_folder_of(&self, file: &Path) -> bool {
        self.folders.iter().any(|folder| file.starts_with(folder))
    }

    pub fn excludes(&self, function: &str, path: &str) -> bool {
        self.excluded.any(|(functions, files)| functions.matches(function) || files.matches(path))
    }

    pub(crate) fn has_function_patterns(&self) -> bool {
        !self.excluded.is_empty() || !self.focused.is_empty()
    }

    pub fn focuses(&self, function: &str) -> bool {
        self.focused.any(|pattern| pattern.matches(function))
    }

    /// The `--focus` names that no function asked about so far has had.
    pub fn unmatched_focus(&self) -> impl Iterator<Item = &str> {
        self.focused.unmatched()
    }

    pub(crate) fn unmatched_exclusions(&self) -> impl Iterator<Item = &str> {
        self.excluded.unmatched()
    }

    /// The `--include` names that may be slips: no file placed so far has had such a name.
    pub(crate) fn unmatched_requests(&self) -> impl Iterator<Item = &str> {
        self.requested.unmatched()
    }

    /// The dependencies that have been met and are not recorded.
    pub(crate) fn passed_over(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.passed_over.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn noted(&self, placement: Placement) -> Placement {
        if let Placement::Dependency { package } = &placement {
            self.passed_over().insert(package.clone());
        }
        placement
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
        placed.entry(source.to_owned()).or_insert(self.noted(self.work_out(source))).clone()
    }

    /// Whether a file of the project may be a copy of this one: it lies elsewhere, is not recorded, and
    /// belongs to no toolchain or package manager.
    pub(crate) fn may_be_original(&self, source: &Path) -> bool {
        // Distributions build Rust's library in a folder such as `rustc-1.85.0`.
        let is_release = |part: &std::ffi::OsStr| {
            matches!(part.as_encoded_bytes().strip_prefix(b"rustc-"), Some([b'0'..=b'9', ..]))
        };
        source.is_absolute()
            && !source.iter().any(is_release)
            && self.locate(source).is_none_or(|found| found == source)
            && !source.starts_with(&self.root)
            && !origin::is_rust_library(source)
            && origin::managed_package(source, &self.root).is_none()
            && !matches!(self.work_out(source), Placement::Recorded { .. })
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
        let is_made_by_tool = file.starts_with(&self.root)
            && (origin::is_build_output(file, &self.root) || origin::is_system_header(file, &self.root));
        self.own_path_at_all(file).filter(|_| !is_made_by_tool)
    }

    /// The same, also for what a build has made.
    fn own_path_at_all(&self, file: &Path) -> Option<PathBuf> {
        if let Ok(path) = file.strip_prefix(&self.root) {
            return Some(path.to_owned());
        }
        self.own_folders.iter().find(|folder| file.starts_with(folder))?;
        self.root.ancestors().enumerate().find_map(|(levels, common)| {
            let up: PathBuf = std::iter::repeat_n(Component::ParentDir, levels).collect();
            Some(up.join(file.strip_prefix(common).ok()?))
        })
    }

    fn place_in_package(&self, file: &Path, package: Package<'_>) -> Placement {
        let is_included = self.includes_package(&package.name)
            || self.includes_folder_of(file)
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
