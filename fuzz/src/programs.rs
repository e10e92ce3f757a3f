//! The project's own test programs, built in `fuzz/target/programs`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use backstory_recorder::fuzzing::{Capture, Folder};
use backstory_store::{RunInfo, Store};

use crate::{in_fuzz, scratch};

pub static ROOT: LazyLock<PathBuf> = LazyLock::new(|| in_fuzz("target/programs"));
pub static FOLDER: LazyLock<Folder> = LazyLock::new(|| Folder::new(&ROOT));

/// Without the standard library's debug information, a binary is small enough to mutate.
const RUSTC: &[&str] = &["rustc", "-g", "--edition=2021", "-Awarnings", "-Cprefer-dynamic", "-Crpath"];

pub const NATIVE: &[&str] = &[
    "ledger.rs",
    "library_values.rs",
    "sharing_values.rs",
    "lifetimes.rs",
    "executor.rs",
    "c_family/flow.c",
    "c_family/values.c",
    "c_family/exceptions.cpp",
    "c_family/values.cpp",
];
pub const PYTHON: &[&str] =
    &["python/flow.py", "python/exceptions.py", "python/replayed.py", "python/standard_values.py"];
pub const JAVA: &[&str] = &["java/Flow.java", "java/values/Mutations.java"];

fn original(program: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/programs").join(program)
}

/// Copies a program's source into [`ROOT`].
pub fn source(program: &str) -> PathBuf {
    let original = original(program);
    let copy = ROOT.join(original.file_name().unwrap());
    if !copy.exists() {
        fs::copy(original, &copy).unwrap();
    }
    copy
}

/// Gives an executable, or a folder of classes.
pub fn built(program: &str) -> PathBuf {
    let (source, output) = (source(program), ROOT.join(program.replace(['/', '.'], "_")));
    if !output.exists() {
        let is_tests = !fs::read_to_string(&source).unwrap().contains("fn main(");
        let neighbours = original(program).with_file_name("");
        let words = match source.extension().unwrap().to_str().unwrap() {
            "rs" => [RUSTC, if is_tests { &["--test", "-o"] } else { &["-o"] }].concat(),
            "c" => vec!["gcc", "-g", "-w", "-o"],
            "cpp" => vec!["g++", "-g", "-w", "-std=c++20", "-o"],
            _ => vec!["javac", "-g", "-encoding", "UTF-8", "-sourcepath", neighbours.to_str().unwrap(), "-d"],
        };
        let status = Command::new(words[0]).args(&words[1..]).args([&output, &source]).status().unwrap();
        assert!(status.success(), "{program} did not compile");
    }
    output
}

pub fn command(program: &str) -> Command {
    let source = source(program);
    let mut command = if program.ends_with(".py") {
        let mut python = Command::new(std::env::var_os("TESTED_PYTHON").unwrap_or("python3".into()));
        python.arg(source);
        python
    } else if program.ends_with(".java") {
        let mut java = Command::new("java");
        java.args(["-Xmx64m", "-cp"]).arg(built(program)).arg(source.file_stem().unwrap());
        java
    } else {
        Command::new(built(program))
    };
    command.current_dir(&*ROOT).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

pub fn capture(program: &str) -> Capture {
    let folder = scratch();
    let writer = Store::open(folder.path()).unwrap().begin(RunInfo::default()).unwrap();
    let capture = FOLDER.capture(&mut command(program), writer);
    assert!(capture.threads.iter().any(|events| !events.is_empty()), "{program} sent no events");
    capture
}
