//! Finds which of rustdoc's results belongs to which of the programs that it built.
//!
//! A program knows only roughly where its example is, and the Markdown is no guide: rustdoc's own
//! count of lines goes astray in macros and included files. But rustdoc compiles every example that it
//! does not ignore, and starts them in the order of their names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use backstory_store::model::{TestId, TestStatus};
use foldhash::HashMap;

use crate::native::doctests::Build;
use crate::runners::Verdict;

/// rustdoc puts three lines before an example, and one for each `#![doc(test(attr(..)))]`.
const MAX_LINES_ADDED: i64 = 64;

#[derive(Default)]
pub struct Examples {
    by_program: HashMap<PathBuf, Example>,
    /// By rustdoc's process.
    verdicts: HashMap<u32, Vec<Verdict>>,
}

pub struct Example {
    build: Build,
    /// The thread that rustdoc began for it, and then the order within that thread.
    order: (Option<u32>, usize),
    pub rustdoc: u32,
    /// The process that ran it.
    pub process: Option<u32>,
    pub test: Option<TestId>,
}

/// The file and line in a name such as `src/lib.rs - cart::total (line 12)`.
fn place_in_name(name: &str) -> Option<(&str, i64)> {
    let (file, rest) = name.split_once(" - ")?;
    Some((file, rest.rsplit_once("(line ")?.1.split(')').next()?.parse().ok()?))
}

impl Example {
    /// What it is called unless rustdoc names it, which the terse format does only for a failure.
    pub fn working_name(&self) -> String {
        format!("{} - (after line {})", self.build.file, self.build.line_before.max(0))
    }

    fn may_be(&self, name: &str) -> bool {
        place_in_name(name).is_some_and(|(file, line)| {
            file == self.build.file && (0..=MAX_LINES_ADDED).contains(&(line - self.build.line_before))
        })
    }
}

impl Examples {
    pub fn add(&mut self, build: Build, rustdoc: u32, thread: Option<u32>) {
        // A compiler may be a proxy that starts the real one.
        if self.by_program.get(&build.program).is_none_or(|known| known.rustdoc != rustdoc) {
            let order = (thread, self.by_program.len());
            self.verdicts.entry(rustdoc).or_default();
            self.by_program
                .insert(build.program.clone(), Example { build, order, rustdoc, process: None, test: None });
        }
    }

    pub fn get(&mut self, program: &Path) -> Option<&mut Example> {
        self.by_program.get_mut(program)
    }

    /// Keeps the results of a process that builds examples, and gives back any other's.
    pub fn hold_back(&mut self, process: u32, mut verdicts: Vec<Verdict>) -> Vec<Verdict> {
        if let Some(held) = self.verdicts.get_mut(&process) {
            held.append(&mut verdicts);
        }
        verdicts
    }

    /// Gives the results that were held back, and the examples that they name.
    pub fn take_named(
        &mut self,
        rustdoc: u32,
        has_succeeded: impl Fn(u32) -> bool,
    ) -> (Vec<Verdict>, Vec<(String, &mut Example)>) {
        let Some(verdicts) = self.verdicts.remove(&rustdoc) else { return Default::default() };
        let compiled = verdicts.iter().filter(|verdict| verdict.status != TestStatus::Skipped);
        let by_name: BTreeMap<&str, &Verdict> = compiled.map(|verdict| (&*verdict.name, verdict)).collect();
        let mut examples: Vec<_> =
            self.by_program.values_mut().filter(|example| example.rustdoc == rustdoc).collect();
        examples.sort_by_key(|example| example.order);
        let is_whole = examples.len() == by_name.len()
            && examples.iter().zip(by_name.keys()).all(|(example, name)| example.may_be(name));
        let named = if is_whole {
            by_name.into_keys().map(String::from).zip(examples).collect()
        } else {
            by_line(by_name.into_values().collect(), examples, has_succeeded)
        };
        (verdicts, named)
    }
}

/// Where not all are named, each result goes to the nearest example above it that can have given it.
fn by_line<'e>(
    mut verdicts: Vec<&Verdict>,
    mut examples: Vec<&'e mut Example>,
    has_succeeded: impl Fn(u32) -> bool,
) -> Vec<(String, &'e mut Example)> {
    verdicts.sort_by_key(|verdict| place_in_name(&verdict.name));
    examples.sort_by_key(|example| example.build.line_before);
    let take = |verdict: &Verdict| {
        let has_crashed = verdict.status == TestStatus::Failed
            && !verdict.failure.as_ref().is_some_and(|failure| failure.contains("should_panic"));
        let index = examples.iter().rposition(|example| {
            example.may_be(&verdict.name) && !(has_crashed && example.process.is_some_and(&has_succeeded))
        })?;
        Some((verdict.name.clone(), examples.remove(index)))
    };
    verdicts.into_iter().rev().filter_map(take).collect()
}
