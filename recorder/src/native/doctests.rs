//! Ties the programs that rustdoc builds to the examples that they come from.
//!
//! rustdoc compiles each example with a few lines of its own around it, and tells only the compiler
//! where it came from. From the 2024 edition on it merges examples into one program instead, which
//! starts itself again for each.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::disk::entries;

/// By program.
#[derive(Default)]
pub struct Doctests(HashMap<PathBuf, Build>);

#[derive(Clone)]
pub struct Build {
    pub program: PathBuf,
    /// As the test's name spells it.
    pub file: String,
    /// The line in the test's name, less the number of lines that rustdoc put before the example.
    pub line_before: i64,
}

/// What a process has to do with a test that has a process of its own.
#[derive(Clone)]
pub enum Example {
    /// It runs the test of this name.
    Named(String),
    Compiled(Build),
    /// It runs this program, whose test's name is known only once rustdoc reports it.
    Run(PathBuf),
}

fn variable(pid: u32, name: &str) -> Option<String> {
    let environment = std::fs::read(format!("/proc/{pid}/environ")).ok()?;
    let mut values = environment
        .split(|byte| *byte == 0)
        .filter_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
    values.next().map(|value| String::from_utf8_lossy(value).into_owned())
}

impl Doctests {
    pub fn note_compiler(&mut self, pid: u32, arguments: &[String]) -> Option<Example> {
        let output = Path::new(arguments.iter().skip_while(|argument| *argument != "-o").nth(1)?);
        let build = Build {
            line_before: variable(pid, "UNSTABLE_RUSTDOC_TEST_LINE")?.parse().ok()?,
            file: variable(pid, "UNSTABLE_RUSTDOC_TEST_PATH")?,
            program: output.parent()?.canonicalize().ok()?.join(output.file_name()?),
        };
        self.0.insert(build.program.clone(), build.clone());
        Some(Example::Compiled(build))
    }

    /// What to add to the lines of the example in this program to get those of its file.
    pub fn line_shift(&self, program: &Path) -> Option<i64> {
        Some(self.0.get(program)?.line_before - 1)
    }

    pub fn example_in(&self, program: &Path, pid: u32) -> Option<Example> {
        if self.0.contains_key(program) {
            Some(Example::Run(program.into()))
        } else if program.file_name() == Some(OsStr::from_bytes(b"rust_out")) {
            let number = variable(pid, "RUSTDOC_DOCTEST_RUN_NB_TEST")?.parse().ok()?;
            merged_name(program.parent()?, number).map(Example::Named)
        } else {
            // With `panic=abort`, libtest too starts itself again for each test.
            variable(pid, "__RUST_TEST_INVOKE").map(Example::Named)
        }
    }
}

/// The merged program's source lies beside it, and names each example in a module of that number.
fn merged_name(folder: &Path, number: usize) -> Option<String> {
    let is_runner =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"doctest_runner_"));
    let runner = entries(folder).map(|entry| entry.path()).find(is_runner)?;
    let source = std::fs::read_to_string(runner).ok()?;
    let (_, module) = source.split_once(&format!("mod __doctest_{number} {{"))?;
    serde_json::Deserializer::from_str(&module[module.find('"')?..]).into_iter().next()?.ok()
}
