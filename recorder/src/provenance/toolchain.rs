//! The compilers and interpreters of the programs that were recorded.
//!
//! The `rustc` on the path may not be the one that built a test, and is slow to ask.

use std::collections::BTreeSet;
use std::fs::File;
use std::process::Command;
use std::time::{Duration, Instant};

use object::{Object, ObjectSection, ReadCache};

use super::output::output_before;

/// A run of doctests has a program for each.
const MOST_PROGRAMS: usize = 32;
const PATIENCE: Duration = Duration::from_secs(1);

pub fn of<'a>(programs: impl Iterator<Item = &'a str>) -> Vec<String> {
    let programs: BTreeSet<_> = programs.collect();
    let versions = programs
        .into_iter()
        .take(MOST_PROGRAMS)
        .filter_map(|it| python(it).or_else(|| java(it)).or_else(|| compiler(it)));
    versions.collect::<BTreeSet<_>>().into_iter().collect()
}

fn python(program: &str) -> Option<String> {
    let release = program.rsplit('/').next()?.strip_prefix("python")?;
    // No program of the user's may be started a second time.
    let is_interpreter =
        release.trim_end_matches(['d', 'm', 't']).chars().all(|it| it == '.' || it.is_ascii_digit());
    let version = is_interpreter
        .then(|| output_before(Command::new(program).arg("-V"), Instant::now() + PATIENCE))??;
    Some(String::from_utf8(version).ok().filter(|it| it.starts_with("Python "))?.trim().to_owned())
}

/// A JDK describes itself in a file beside its `bin`.
fn java(program: &str) -> Option<String> {
    let release = std::fs::read_to_string(format!("{}/release", program.strip_suffix("/bin/java")?)).ok()?;
    let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?;
    Some(format!("Java {}", version.trim_matches('"')))
}

/// Each compiler signs `.comment`. GCC built the start-up code of all programs, so it counts last.
fn compiler(program: &str) -> Option<String> {
    let file = ReadCache::new(File::open(program).ok()?);
    let file = object::File::parse(&file).ok()?;
    file.section_by_name(".debug_info")?;
    let comments = String::from_utf8_lossy(file.section_by_name(".comment")?.data().ok()?);
    let signed = |mark: &str| comments.split('\0').rfind(|comment| comment.contains(mark));
    let comment = signed("rustc version").or(signed("clang version")).or(signed("GCC:"))?;
    Some(comment.replacen(" version", "", 1).replacen("GCC:", "GCC", 1))
}
