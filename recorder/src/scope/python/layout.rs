//! How Python projects, environments and installations lie on disk.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::disk::{entries, name_of};

const PROJECT_FILES: [&str; 5] = ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"];
const SITES: [&str; 2] = ["site-packages", "dist-packages"];
const TOOL_FOLDERS: [&str; 5] = ["__pypackages__", ".tox", ".nox", ".eggs", "node_modules"];
/// Programs that exist to run Python, whatever they are written in.
const LAUNCHERS: [&str; 14] = [
    "conda",
    "coverage",
    "hatch",
    "micromamba",
    "nox",
    "pdm",
    "pipenv",
    "pixi",
    "poetry",
    "py.test",
    "pytest",
    "tox",
    "uv",
    "uvx",
];
/// A search for sources goes this deep, and looks into this many folders.
const SOURCE_DEPTH: usize = 2;
const SOURCE_FOLDERS: usize = 500;

/// Goes by its name: `python`, `python3.13t`, `pypy3`.
pub(crate) fn is_interpreter(program: &Path) -> bool {
    let version = ["python", "pypy"].iter().find_map(|start| name_of(program).strip_prefix(start));
    version.is_some_and(|version| {
        version.is_empty()
            || version.trim_end_matches(['d', 't']).split('.').all(|it| it.parse::<u8>().is_ok())
    })
}

/// Whether a word of a command line shows that Python will run.
pub(crate) fn is_launcher(word: &Path) -> bool {
    is_interpreter(word) || LAUNCHERS.contains(&name_of(word)) || word.extension() == Some(OsStr::new("py"))
}

/// The first of `folders` that has the files of a Python project.
pub(crate) fn nearest_project<'a>(mut folders: impl Iterator<Item = &'a Path>) -> Option<&'a Path> {
    folders.find(|folder| {
        // Settings among the tests are those of the project above them.
        !["test", "tests"].contains(&name_of(folder))
            && PROJECT_FILES.iter().any(|file| folder.join(file).is_file())
    })
}

/// Where a virtualenv for `project` may be: the active one, then its own.
pub(crate) fn environments(project: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let own = project.into_iter().flat_map(|folder| [".venv", "venv"].map(|name| folder.join(name)));
    std::env::var_os("VIRTUAL_ENV").filter(|it| !it.is_empty()).map(PathBuf::from).into_iter().chain(own)
}

/// Whether installed modules are imported from `folder`. An egg or a wheel may be a zip file.
pub(super) fn is_site(folder: &Path) -> bool {
    let is_local_library =
        name_of(folder) == "lib" && folder.ancestors().nth(2).map(name_of) == Some("__pypackages__");
    SITES.contains(&name_of(folder)) || is_local_library || is_archive(folder)
}

pub(super) fn is_archive(path: &Path) -> bool {
    [".egg", ".whl"].iter().any(|end| name_of(path).ends_with(end))
}

fn is_environment(folder: &Path) -> bool {
    // An installation's scripts, as in /usr/bin and ~/.local/bin, or in a root that is a virtualenv.
    let holds_scripts = || {
        name_of(folder) == "bin"
            && entries(&folder.with_file_name("lib")).any(|entry| {
                let library = entry.path();
                is_interpreter(&library) && SITES.iter().any(|site| library.join(site).is_dir())
            })
    };
    TOOL_FOLDERS.contains(&name_of(folder))
        || is_site(folder)
        || ["pyvenv.cfg", "conda-meta"].iter().any(|mark| folder.join(mark).exists())
        || holds_scripts()
}

/// Whether a tool installed what is in `folder`. Folders at or above `root` do not count, since a
/// project may itself lie in such a place.
pub(crate) fn is_in_environment(folder: &Path, root: &Path) -> bool {
    folder.ancestors().take_while(|folder| !root.starts_with(folder)).any(is_environment)
}

/// The folders in which the project may keep its packages, outermost first.
pub(crate) fn source_folders(project: &Path) -> Vec<PathBuf> {
    let mut folders = vec![project.to_owned()];
    let mut level = 0..1;
    for _ in 0..SOURCE_DEPTH {
        let below = folders[level.clone()].iter().flat_map(|folder| entries(folder));
        let mut below: Vec<_> = below
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .map(|entry| entry.path())
            // Builds hold copies of the sources.
            .filter(|folder| {
                !name_of(folder).starts_with('.') && !["build", "target"].contains(&name_of(folder))
            })
            .filter(|folder| !is_environment(folder))
            .take(SOURCE_FOLDERS - folders.len())
            .collect();
        below.sort();
        level = level.end..level.end + below.len();
        folders.extend(below);
    }
    folders
}

/// Whether there is Python source near the top of `project`.
pub(crate) fn has_sources(project: &Path) -> bool {
    let mut files = source_folders(project).into_iter().flat_map(|folder| entries(&folder));
    files.any(|entry| entry.file_name().as_encoded_bytes().ends_with(b".py"))
}

fn is_package(folder: &Path) -> bool {
    folder.join("__init__.py").exists()
}

/// The folder that holds the outermost package around `file`.
pub(super) fn above_packages(file: &Path) -> Option<&Path> {
    file.ancestors().skip(1).find(|folder| !is_package(folder))
}

/// The path by which a file of a checkout is imported.
pub(super) fn import_path<'a>(file: &'a Path, checkout: &Path) -> &'a Path {
    let layouts = ["src", "lib", "python"].map(|folder| checkout.join(folder));
    let top = layouts.iter().find(|folder| file.starts_with(folder) && !is_package(folder));
    file.strip_prefix(top.map_or(checkout, PathBuf::as_path)).unwrap_or(file)
}
