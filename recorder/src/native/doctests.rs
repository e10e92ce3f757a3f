//! Ties the programs that rustdoc builds to the examples that they come from.
//!
//! rustdoc compiles each example with a few lines of its own around it, and tells only the compiler
//! where it came from. From the 2024 edition on it merges examples into one program instead, which
//! starts itself again for each.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::Scope;

#[derive(Default)]
pub struct Doctests(HashMap<PathBuf, Origin>);

struct Origin {
    /// As the test's name spells it.
    file: String,
    line_shift: i64,
}

#[derive(Clone)]
pub enum Example {
    Named(String),
    /// Its full name is known only once rustdoc reports it.
    At {
        file: String,
        line: u32,
    },
}

fn variable(pid: u32, name: &str) -> Option<String> {
    let environment = std::fs::read(format!("/proc/{pid}/environ")).ok()?;
    let mut values = environment
        .split(|byte| *byte == 0)
        .filter_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
    values.next().map(|value| String::from_utf8_lossy(value).into_owned())
}

/// The file and line in a name such as `src/lib.rs - cart::total (line 12) - should panic`.
pub fn place_in_name(name: &str) -> Option<(&str, u32)> {
    let (file, rest) = name.split_once(" - ")?;
    Some((file, rest.rsplit_once("(line ")?.1.split(')').next()?.parse().ok()?))
}

impl Doctests {
    pub fn note_compiler(&mut self, pid: u32, arguments: &[String]) -> Option<()> {
        let output = arguments.iter().skip_while(|argument| *argument != "-o").nth(1)?;
        let line_shift = variable(pid, "UNSTABLE_RUSTDOC_TEST_LINE")?.parse::<i64>().ok()? - 1;
        let file = variable(pid, "UNSTABLE_RUSTDOC_TEST_PATH")?;
        let (folder, name) =
            (Path::new(output).parent()?.canonicalize().ok()?, Path::new(output).file_name()?);
        self.0.insert(folder.join(name), Origin { file, line_shift });
        Some(())
    }

    /// What to add to the lines of the example in this program to get those of its file.
    pub fn line_shift(&self, program: &Path) -> Option<i64> {
        Some(self.0.get(program)?.line_shift)
    }

    pub fn example_in(&self, program: &Path, pid: u32, scope: &Scope) -> Option<Example> {
        if program.file_name() != Some(OsStr::from_bytes(b"rust_out")) {
            return None;
        }
        match self.0.get(program) {
            Some(origin) => {
                // rustdoc's own lines come first, and there are only a few of them.
                let text = std::fs::read_to_string(scope.root().join(&origin.file)).ok()?;
                let is_fence = |line: &str| line.contains("```") || line.contains("~~~");
                let fences = text
                    .lines()
                    .zip(1..)
                    .filter(|(text, line)| i64::from(*line) > origin.line_shift && is_fence(text));
                let lines: Vec<u32> = fences.take(4).map(|(_, line)| line).collect();
                Some(Example::At { file: origin.file.clone(), line: opening_fence(&text, &lines)? })
            }
            None => {
                merged_name(program.parent()?, variable(pid, "RUSTDOC_DOCTEST_RUN_NB_TEST")?.parse().ok()?)
                    .map(Example::Named)
            }
        }
    }
}

/// The first of these fences that opens a block rather than closes one.
fn opening_fence(text: &str, candidates: &[u32]) -> Option<u32> {
    let is_fence = |line: &&str| line.contains("```") || line.contains("~~~");
    let is_comment = |line: &&str| line.trim_start().starts_with("//");
    let lines: Vec<&str> = text.lines().collect();
    candidates.iter().copied().find(|line| {
        // A block may be left open at the end of its comment, so earlier comments do not count.
        let (before, rest) = lines.split_at(*line as usize - 1);
        let own = before.iter().copied().rev().take_while(|above| is_comment(above) || !is_comment(&rest[0]));
        own.filter(is_fence).count() % 2 == 0
    })
}

/// The merged program's source lies beside it, and names each example in a module of that number.
fn merged_name(folder: &Path, number: usize) -> Option<String> {
    let is_runner =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"doctest_runner_"));
    let source =
        std::fs::read_to_string(folder.read_dir().ok()?.flatten().map(|entry| entry.path()).find(is_runner)?)
            .ok()?;
    let (_, module) = source.split_once(&format!("mod __doctest_{number} {{"))?;
    serde_json::Deserializer::from_str(&module[module.find('"')?..]).into_iter().next()?.ok()
}

#[cfg(test)]
mod tests {
    use super::opening_fence;

    #[test]
    fn a_block_that_is_left_open_does_not_shift_later_ones() {
        let text = "/// ```\n/// one();\nfn one() {}\n/// ```\n/// two();\n/// ```\nfn two() {}\n";
        assert_eq!(opening_fence(text, &[4, 6]), Some(4));
        assert_eq!(opening_fence("```\na\n```\n\n```\nb\n```\n", &[3, 5, 7]), Some(5));
    }
}
