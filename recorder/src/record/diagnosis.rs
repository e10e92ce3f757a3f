//! Says why a command did not start, or why nothing of it was recorded.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use object::read::ReadCache;
use object::{Architecture, Object, ObjectSection};

use super::status;
use crate::disk::real_path;
use crate::java_build::{self, Tool};
use crate::launch::{find_program, shell_line, shell_word};
use crate::scope::python;
use crate::{Error, Project, Scope};

/// What cargo exits with when it cannot build.
const CARGO_FAILED: u8 = 101;

/// The first line of a script, after its `#!`.
fn interpreter(file: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(file).ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = start.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    Some(String::from_utf8_lossy(line).into_owned())
}

pub fn did_not_start(command: &[OsString], cause: &io::Error) -> (u8, Error) {
    let program = command.first().cloned().unwrap_or_default();
    let text = program.to_string_lossy();
    let name = shell_word(&text);
    let file = find_program(&program);
    let not_found = |detail: String, hint: String| (status::NOT_FOUND, Error::new(detail, hint));
    match (cause.kind(), file) {
        (io::ErrorKind::NotFound, Some(file)) => not_found(
            format!(
                "`{name}` needs an interpreter that is not there: {}",
                interpreter(&file).unwrap_or("its loader".into())
            ),
            "install it, or mend the file's first line".into(),
        ),
        (io::ErrorKind::NotFound, None) => not_found(
            format!("`{name}`: no such command"),
            if Path::new(&program).is_file() {
                format!("a program in this folder is run as `./{name}`")
            } else if text.contains([' ', '=']) {
                "give the command as separate words; `env NAME=VALUE ...` sets a variable, and \
                 `sh -c '...'` runs a shell's line"
                    .into()
            } else {
                "check its spelling and PATH; a command looks like `backstory record cargo test`".into()
            },
        ),
        (_, Some(file)) if file.is_dir() => {
            (status::NOT_EXECUTABLE, Error::new(format!("`{name}` is a folder"), "name a program to run"))
        }
        (io::ErrorKind::PermissionDenied, file) => {
            let file = file.map_or(name.to_string(), |file| shell_word(&file.to_string_lossy()).into_owned());
            let hint = format!("if it is a program, `chmod +x {file}` makes it so");
            (status::NOT_EXECUTABLE, Error::new(format!("`{name}` is not executable"), hint))
        }
        _ => (
            status::NOT_EXECUTABLE,
            Error::new(format!("`{name}` cannot be run: {cause}"), "try it by itself"),
        ),
    }
}

pub(super) fn nothing_recorded(project: &Project, scope: &Scope, command: &[OsString], status: u8) -> Error {
    let line = shell_line(command);
    let again = format!("`backstory record {line}`");
    if project.cargo.as_ref().is_some_and(|cargo| cargo.is_run_directly()) {
        return if line.contains("-musl") && status == 0 {
            statically_linked("the program that cargo built")
        } else if status == CARGO_FAILED {
            Error::new(
                "the project did not build",
                format!("mend what cargo reports above, then run {again} again"),
            )
        } else {
            let hint = "if it ran no test, check the filter: `cargo test -- --list` names the tests";
            Error::new("cargo ran none of the project's code", hint)
        };
    }
    if scope.has_met_java() || command.iter().any(|word| java_build::is_launcher(Path::new(word))) {
        return no_java_ran(project, command, status, &again);
    }
    let root = project.root.display();
    let file = command.first().and_then(|program| find_program(program));
    let is_python = scope.has_met_python() || command.iter().any(|word| python::is_launcher(Path::new(word)));
    file.and_then(|file| unrecordable(&file, &project.root, is_python)).unwrap_or_else(|| {
        if is_python {
            return Error::new(
                format!("the command ran no Python code whose source is in {root}"),
                "record from the project's folder, or name the code with `--include NAME` or `--include FOLDER`; \
                 what is installed in a virtualenv is not the project's own, nor is the text after `python -c` \
                 or on standard input",
            );
        }
        Error::new(
            format!("the command ran no Python, Java, Rust, C or C++ code whose source is in {root}"),
            "record from the project's folder, or name the source with `--include FOLDER`; the program must \
             run on this machine, not in a container, and a native one must be a debug build (`-g -O0`), \
             linked dynamically",
        )
    })
}

fn no_java_ran(project: &Project, command: &[OsString], status: u8, again: &str) -> Error {
    let invocation = java_build::Invocation::parse(command);
    match (invocation.map(|it| it.tool), project.java.as_ref().map(|build| build.tool)) {
        (Some(_), _) if status != 0 => Error::new(
            "the build failed before any test ran",
            format!("mend what it reports above, then run {again} again"),
        ),
        (Some(Tool::Maven), _) => Error::new(
            "Maven ran none of the project's code",
            "run a goal that tests, such as `test`, without `-DskipTests`; JUnit 5 needs Surefire 2.22 or later",
        ),
        (Some(Tool::Gradle), _) => Error::new(
            "Gradle ran none of the project's code",
            "run a task that tests, such as `test`; JUnit 5 needs `useJUnitPlatform()` in it",
        ),
        (None, Some(Tool::Gradle)) => Error::new(
            "the command ran none of the project's code",
            "Gradle skips tests that are up to date: record `gradle` itself, or have the script run \
             `gradle cleanTest test --no-build-cache`",
        ),
        (None, _) => Error::new(
            format!("the command ran no Java code whose source is in {}", project.root.display()),
            "record from the project's folder, or name the code with `--include NAME`: a package, an artifact id \
             or a folder",
        ),
    }
}

fn statically_linked(program: &str) -> Error {
    Error::new(
        format!("{program} is linked statically, so the probes cannot be loaded into it"),
        "link it dynamically for this run: without `-static`, or for the target x86_64-unknown-linux-gnu",
    )
}

/// What about a program's own file keeps it from being recorded.
fn unrecordable(file: &Path, root: &Path, is_python: bool) -> Option<Error> {
    let name = format!("`{}`", file.display());
    // The file's own name counts too, since version managers put shell scripts in an interpreter's place.
    let runs = format!("{} {}", file.display(), interpreter(file).unwrap_or_default());
    let languages = [("node", "JavaScript"), ("ruby", "Ruby"), ("perl", "Perl")];
    let mut programs = runs.split_whitespace().filter_map(|word| Path::new(word).file_stem()?.to_str());
    let language = programs.find_map(|program| {
        languages.iter().find(|(known, _)| program.trim_end_matches(|c: char| c.is_ascii_digit()) == *known)
    });
    if let Some((_, language)) = language {
        return Some(Error::new(
            format!("{name} runs {language}, and only Python, Java, Rust, C and C++ are recorded"),
            "to record a native extension that it loads, build that with `-g -O0`",
        ));
    }

    let cache = ReadCache::new(File::open(file).ok()?);
    let program = object::File::parse(&cache).ok()?;
    let has = |section| program.section_by_name(section).is_some();
    if program.architecture() != Architecture::X86_64 {
        Some(Error::new(format!("{name} is not an x86-64 program"), "build it for x86-64 Linux"))
    } else if is_python {
        // A launcher may be static, or lack debug information, and still start a Python that is recorded.
        let linker = program.section_by_name(".interp").and_then(|section| section.data().ok());
        let has_glibc = linker.is_some_and(|path| path.ends_with(b"/ld-linux-x86-64.so.2\0"));
        (python::is_interpreter(file) && !has_glibc).then(|| python::not_linked_against_glibc(&name))
    } else if !has(".interp") {
        Some(statically_linked(&name))
    } else if !has(".debug_info") && real_path(file).starts_with(root) {
        Some(Error::new(
            format!("{name} has no debug information"),
            "build it with `-g -O0`, and do not strip it",
        ))
    } else {
        None
    }
}
