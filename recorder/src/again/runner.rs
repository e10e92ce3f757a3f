//! Finds how a project's tests are run.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::disk::{entries, text_of};
use crate::java_build::{JavaBuild, Tool};
use crate::launch::find_program;
use crate::narrow::is_test_file;
use crate::scope::python::{environments, source_folders};
use crate::{Errand, Error, Project};

/// The command in `backstory.toml` that takes the place of any that would be found.
pub(super) const USUAL_COMMAND: &str = "test";
/// As in `out/build/debug`.
const BUILD_DEPTH: usize = 3;
const MOST_FOLDERS: usize = 500;

pub(super) struct Runner {
    /// Brings the tests up to date with the sources, where running them does not.
    pub build: Option<Errand>,
    pub tests: Errand,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Python,
    Cargo,
    Java,
    CMake,
}

/// Whether `backstory test` would know what to run in `folder`. It starts no process.
pub fn has_runner(folder: &Path) -> bool {
    Project::at(&[], folder).is_ok_and(|project| {
        let is_ready =
            |(kind, folder): &(Kind, PathBuf)| *kind != Kind::CMake || build_folder(folder).is_some();
        project.config.commands.contains_key(USUAL_COMMAND) || kinds(&project).iter().any(is_ready)
    })
}

/// The kinds of project that there are around the current folder, each with its own; the nearest first.
pub(super) fn kinds(project: &Project) -> Vec<(Kind, PathBuf)> {
    let python = project.python.as_ref().unwrap_or(&project.root);
    let has_tests =
        source_folders(python).iter().flat_map(|it| entries(it)).any(|it| is_test_file(&it.path()));
    let is_configured = project.python.is_some() && wants_pytest(python);
    let cargo = project.cargo.as_ref().map(|cargo| {
        let members = cargo.workspace.packages.iter().map(|package| &package.folder);
        members.filter(|folder| project.cwd.starts_with(folder)).max().unwrap_or(&cargo.workspace.root.folder)
    });
    let inside = project.cwd.ancestors().take_while(|folder| folder.starts_with(&project.root));
    let cmake = inside.filter(|folder| folder.join("CMakeLists.txt").is_file()).last();
    let all = [
        (Kind::Python, Some(python.as_path()).filter(|_| has_tests || is_configured)),
        (Kind::Cargo, cargo.map(PathBuf::as_path)),
        (Kind::Java, project.java.as_ref().map(|build| build.module.as_path())),
        (Kind::CMake, cmake),
    ];
    let mut found: Vec<_> =
        all.into_iter().filter_map(|(kind, folder)| Some((kind, folder?.to_owned()))).collect();
    found.sort_by_key(|(kind, folder)| {
        // A project in another language may well have a script with tests of its own.
        let is_stray = *kind == Kind::Python && project.python.is_none();
        (is_stray, Reverse(project.cwd.starts_with(folder).then(|| folder.components().count())))
    });
    found
}

impl Runner {
    pub fn of(kind: Kind, folder: &Path, project: &Project) -> Result<Self, Error> {
        match kind {
            Kind::Cargo => {
                let workspace = project.cargo.as_ref().map(|cargo| &cargo.workspace);
                let is_whole = workspace.is_some_and(|it| it.root.folder == folder && it.packages.len() > 1);
                let words =
                    ["cargo", "test", "--no-fail-fast"].into_iter().chain(is_whole.then_some("--workspace"));
                Ok(Self::plain(Errand::new(words, folder)))
            }
            Kind::Python => python(folder, &project.root).map(Self::plain),
            Kind::Java => project.java.as_ref().map(java).map(Self::plain).ok_or_else(|| {
                Error::new(format!("there is no Java build in {}", folder.display()), "change to its folder")
            }),
            Kind::CMake => cmake(folder),
        }
    }

    pub fn plain(tests: Errand) -> Self {
        Self { build: None, tests }
    }
}

fn java(build: &JavaBuild) -> Errand {
    if build.tool == Tool::Gradle {
        return Errand::new([&build.program(&build.module), "test", "--continue"], &build.module);
    }
    let mut words = vec![build.program(&build.root)];
    words.extend(["--batch-mode", "--quiet", "--fail-at-end", "test"].map(String::from));
    // By itself, a module would take the others from Maven's repository, where they may be old or absent.
    if let Some(inner) = build.module.strip_prefix(&build.root).ok().filter(|_| build.module != build.root) {
        words.extend(["--projects".into(), format!("./{}", inner.display()), "--also-make".into()]);
    }
    Errand::new(words, &build.root)
}

fn wants_pytest(folder: &Path) -> bool {
    let own_files = ["pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py", "test/conftest.py"];
    let sections =
        [("pyproject.toml", "[tool.pytest"), ("setup.cfg", "[tool:pytest]"), ("tox.ini", "[pytest]")];
    own_files.iter().any(|file| folder.join(file).is_file())
        || sections.iter().any(|(file, section)| text_of(folder.join(file)).contains(section))
}

/// The words that start the project's Python, and whether that is an environment of its own.
fn interpreter(folder: &Path, root: &Path) -> (Vec<String>, bool) {
    let mut programs =
        environments(Some(folder)).chain(environments(Some(root))).map(|it| it.join("bin/python"));
    if let Some(program) = programs.find(|program| program.is_file()) {
        return (vec![program.strip_prefix(folder).unwrap_or(&program).to_string_lossy().into_owned()], true);
    }
    let managers =
        [("uv.lock", "uv"), ("poetry.lock", "poetry"), ("pdm.lock", "pdm"), ("Pipfile.lock", "pipenv")];
    let is_used =
        |(lock, tool): &&(&str, &str)| folder.join(lock).is_file() && find_program(tool.as_ref()).is_some();
    match managers.iter().find(is_used) {
        Some((_, tool)) => ([tool, "run", "python"].map(String::from).into(), true),
        None => (
            vec![if find_program("python3".as_ref()).is_some() { "python3" } else { "python" }.into()],
            false,
        ),
    }
}

fn python(folder: &Path, root: &Path) -> Result<Errand, Error> {
    const HAS_PYTEST: &str = "import importlib.util as u; raise SystemExit(u.find_spec('pytest') is None)";
    let (python, is_own) = interpreter(folder, root);
    let with = |arguments: &[&str]| {
        Errand::new(python.iter().map(String::as_str).chain(arguments.iter().copied()), folder)
    };
    let is_wanted = wants_pytest(folder);
    if !is_wanted && text_of(folder.join("manage.py")).contains("django") {
        return Ok(with(&["manage.py", "test"]));
    }
    let program = if python[0].contains('/') { folder.join(&python[0]) } else { PathBuf::from(&python[0]) };
    // Asking the interpreter costs as much as a small test, so a look at its scripts comes first.
    let has_pytest = python[0].contains('/') && program.with_file_name("pytest").is_file() || {
        let mut ask = Command::new(&program);
        ask.args(&python[1..]).args(["-c", HAS_PYTEST]).current_dir(folder).stdin(Stdio::null());
        ask.output().is_ok_and(|output| output.status.success())
    };
    if has_pytest {
        Ok(with(&["-m", "pytest"]))
    } else if !is_own && find_program("pytest".as_ref()).is_some() {
        Ok(Errand::new(["pytest"], folder))
    } else if is_wanted {
        Err(Error::new(
            format!("the project is set up for pytest, which `{}` does not have", with(&[]).line()),
            "install it there, or activate the project's virtualenv",
        ))
    } else {
        // Discovery does not look into a folder that is no package.
        let is_apart =
            |name: &&str| folder.join(name).is_dir() && !folder.join(name).join("__init__.py").exists();
        Ok(match ["tests", "test"].into_iter().find(is_apart) {
            Some(start) => with(&["-m", "unittest", "discover", "-s", start]),
            None => with(&["-m", "unittest", "discover"]),
        })
    }
}

/// Of the folders that CMake has set up with tests: a debug build before any other, then the latest.
fn build_folder(source: &Path) -> Option<PathBuf> {
    let (mut level, mut found) = (vec![source.to_owned()], Vec::new());
    for _ in 0..=BUILD_DEPTH {
        let (builds, others): (Vec<_>, Vec<_>) =
            level.into_iter().partition(|it| it.join("CMakeCache.txt").is_file());
        found.extend(builds.into_iter().filter(|build| build.join("CTestTestfile.cmake").is_file()));
        let below = others.iter().flat_map(|folder| entries(folder)).map(|entry| entry.path());
        level = below.filter(|path| path.is_dir() && !path.ends_with(".git")).take(MOST_FOLDERS).collect();
    }
    found.into_iter().max_by_key(|build| {
        let cache = build.join("CMakeCache.txt");
        let changed = cache.metadata().and_then(|file| file.modified()).ok();
        (
            setting(&text_of(cache), "CMAKE_BUILD_TYPE")
                .is_some_and(|kind| kind.eq_ignore_ascii_case("debug")),
            changed,
        )
    })
}

fn setting<'a>(cache: &'a str, name: &str) -> Option<&'a str> {
    cache.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.split_once('=')?.1))
}

fn cmake(source: &Path) -> Result<Runner, Error> {
    let build = build_folder(source).ok_or_else(|| {
        Error::new(
            format!("there is no CMake build folder with tests in {}", source.display()),
            "`cmake -B build -DCMAKE_BUILD_TYPE=Debug` makes one",
        )
    })?;
    let cache = text_of(build.join("CMakeCache.txt"));
    let has_several =
        setting(&cache, "CMAKE_CONFIGURATION_TYPES").is_some_and(|kinds| kinds.contains("Debug"));
    let path =
        Path::new(".").join(build.strip_prefix(source).unwrap_or(&build)).to_string_lossy().into_owned();
    let errand = |words: [&str; 2], choose| {
        Errand::new(
            words.into_iter().chain([&*path]).chain([choose, "Debug"].into_iter().filter(|_| has_several)),
            source,
        )
    };
    Ok(Runner {
        build: Some(errand(["cmake", "--build"], "--config")),
        tests: errand(["ctest", "--test-dir"], "-C"),
    })
}
