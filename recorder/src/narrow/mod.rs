//! Turns a test command into one that runs only some of its tests.
//!
//! Options that stop at the first failure are dropped, and so are those that write a report, which
//! would replace that of the whole suite.

mod c_family;
mod java;
mod python;
mod rust;
#[cfg(test)]
mod tests;
mod words;

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;

use object::read::ReadCache;
use object::{Object, ObjectSymbol};

use crate::cargo::Invocation;
use crate::java_build::{self, Tool};
use crate::launch::{WRAPPERS, find_program};
use crate::scope::python::is_interpreter;
pub(crate) use python::is_test_file;

/// Programs that run the rest of their command line in a Python environment.
const PYTHON_WRAPPERS: [&str; 12] = [
    "conda",
    "coverage",
    "hatch",
    "mamba",
    "micromamba",
    "pdm",
    "pipenv",
    "pixi",
    "poetry",
    "rye",
    "uv",
    "uvx",
];
/// Their options whose value may be a runner's name.
const NAMING: [&str; 10] =
    ["--env", "--extra", "--from", "--group", "--name", "--package", "--with", "-e", "-n", "-w"];
/// The kernel takes no longer word, and a line of a few times as much.
const MOST_NAME_BYTES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestName<'a> {
    /// As its runner prints it.
    pub name: &'a str,
    /// The binary or file that holds it, or nothing if that is not known.
    pub suite: &'a str,
}

#[derive(Clone, Copy)]
enum Wanted<'a> {
    Exactly(&'a [TestName<'a>]),
    /// The tests whose names hold this text.
    Like(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Runner {
    Cargo,
    Nextest,
    Libtest,
    Pytest,
    Unittest,
    CTest,
    GoogleTest,
    Catch2,
    Maven,
    Gradle,
}

/// `command`, which runs in `cwd`, changed to run these tests. A runner that cannot tell some other
/// test from them runs that too. `None` if the command is no runner's, as a script or `make` is not.
pub fn narrow(command: &[OsString], cwd: &Path, tests: &[TestName]) -> Option<Vec<OsString>> {
    let is_usable = |test: &TestName| !test.name.is_empty() && !test.name.contains('\0');
    let bytes: usize = tests.iter().map(|test| test.name.len() + 1).sum();
    if tests.is_empty() || !tests.iter().all(is_usable) || bytes > MOST_NAME_BYTES {
        return None;
    }
    rewrite(command, cwd, Wanted::Exactly(tests))
}

/// The same for the tests whose names hold `part`.
pub(crate) fn select(command: &[OsString], cwd: &Path, part: &str) -> Option<Vec<OsString>> {
    rewrite(command, cwd, Wanted::Like(part))
}

pub(crate) fn is_runner(command: &[OsString], cwd: &Path) -> bool {
    select(command, cwd, "test").is_some()
}

fn rewrite(command: &[OsString], cwd: &Path, wanted: Wanted) -> Option<Vec<OsString>> {
    let words: Vec<_> = command.iter().map(|word| word.to_str()).collect::<Option<_>>()?;
    let (runner, start) = match (Invocation::parse(command), java_build::Invocation::parse(command)) {
        (Some(cargo), _) => {
            let (start, is_nextest) = cargo.test_arguments()?;
            (if is_nextest { Runner::Nextest } else { Runner::Cargo }, start)
        }
        (_, Some(java)) => {
            (if java.tool == Tool::Maven { Runner::Maven } else { Runner::Gradle }, java.arguments)
        }
        _ => find_runner(&words, cwd, wanted)?,
    };
    let arguments = &words[start..];
    let arguments = match runner {
        Runner::Cargo => rust::cargo(arguments, wanted),
        Runner::Nextest => rust::nextest(arguments, wanted),
        Runner::Libtest => rust::libtest(arguments, wanted),
        Runner::Pytest => python::pytest(arguments, cwd, wanted),
        Runner::Unittest => python::unittest(arguments, wanted),
        Runner::CTest => c_family::ctest(arguments, wanted),
        Runner::GoogleTest => c_family::googletest(arguments, wanted),
        Runner::Catch2 => c_family::catch2(arguments, wanted),
        Runner::Maven => java::maven(arguments, wanted),
        Runner::Gradle => java::gradle(arguments, wanted),
    }?;
    Some(command[..start].iter().cloned().chain(arguments.into_iter().map(OsString::from)).collect())
}

/// The runner behind any wrappers, and the index of its first argument.
fn find_runner(words: &[&str], cwd: &Path, wanted: Wanted) -> Option<(Runner, usize)> {
    // Only a script that calls `unittest.main()` has tests of such names.
    let is_own_main =
        matches!(wanted, Wanted::Exactly(tests) if tests.iter().all(|it| it.name.starts_with("__main__.")));
    for (at, word) in words.iter().enumerate() {
        let before = at.checked_sub(1).map_or("", |before| words[before]);
        let name = word.rsplit('/').next().unwrap_or(word);
        match name {
            _ if NAMING.contains(&before) => {}
            "pytest" | "py.test" | "pytest-3" | "-mpytest" => return Some((Runner::Pytest, at + 1)),
            "unittest" | "-munittest" => return Some((Runner::Unittest, at + 1)),
            "manage.py" | "django" | "django-admin" if words.get(at + 1) == Some(&"test") => {
                return Some((Runner::Unittest, at + 2));
            }
            "ctest" | "ctest3" => return Some((Runner::CTest, at + 1)),
            _ if is_own_main && name.ends_with(".py") => return Some((Runner::Unittest, at + 1)),
            _ if WRAPPERS.contains(&name) || PYTHON_WRAPPERS.contains(&name) => {}
            _ if is_interpreter(Path::new(word)) => {}
            _ if at > 0 && (*word == "run" || word.starts_with('-') || word.contains('=')) => {}
            _ => {
                if let Some(runner) = linked_runner(word, cwd) {
                    return Some((runner, at + 1));
                }
                let is_value = before.starts_with('-') && !["-", "--", "-c", "-m"].contains(&before);
                let is_number = at > 0 && word.starts_with(|c: char| c.is_ascii_digit());
                let is_program = name.ends_with(".py") || name.ends_with(".sh") || name == "make";
                if is_program || !is_value && !is_number {
                    return None;
                }
            }
        }
    }
    None
}

/// The test framework whose main function a program calls.
fn linked_runner(program: &str, cwd: &Path) -> Option<Runner> {
    const MAINS: [(&str, Runner); 4] = [
        ("_ZN7testing8UnitTest3RunEv", Runner::GoogleTest),
        ("_ZN7testing8internal23MakeAndRegisterTestInfo", Runner::GoogleTest),
        ("_ZN5Catch7AutoReg", Runner::Catch2),
        ("4test16test_main_static", Runner::Libtest),
    ];
    let path = if program.contains('/') { cwd.join(program) } else { find_program(program.as_ref())? };
    let cache = ReadCache::new(File::open(Some(path).filter(|path| path.is_file())?).ok()?);
    let file = object::File::parse(&cache).ok()?;
    file.dynamic_symbols().chain(file.symbols()).find_map(|symbol| {
        let name = symbol.name().ok()?;
        MAINS.iter().find(|(main, _)| name.contains(main)).map(|(_, runner)| *runner)
    })
}
