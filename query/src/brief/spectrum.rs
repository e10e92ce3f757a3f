//! Which tests ran which lines. It is read from the coverage table, so it needs no histories.

use backstory_store::model::{FunctionId, PointKind, TestStatus};
use foldhash::HashMap;

use super::Subject;
use crate::Result;
use crate::names::{is_test_function, short};
use crate::run::Run;

/// A line that a failure ran.
pub(crate) struct Line {
    pub function: FunctionId,
    pub number: u32,
    /// How many passing tests ran it too.
    pub passing: u32,
    /// It is in a test or its helpers, or is run by an import: code that differs from test to test anyway.
    pub is_scaffolding: bool,
}

pub(crate) struct Spectrum {
    pub lines: Vec<Line>,
    /// For each failure, the indexes of its lines.
    ran: HashMap<Subject, Vec<usize>>,
    /// The passing tests that ran any of the failures' lines, scaffolding aside.
    pub passing: u32,
}

impl Spectrum {
    pub fn of(run: &Run, failures: &[Subject]) -> Result<Self> {
        let points = run.recording.points()?;
        let mut threads = HashMap::<Subject, Vec<_>>::default();
        for (id, thread) in (0..).zip(run.recording.threads()?) {
            threads.entry(thread.test).or_default().push(backstory_store::model::ThreadId(id));
        }
        let lines_run = |subject: Subject| -> Result<Vec<(FunctionId, u32)>> {
            let mut lines = Vec::new();
            for &thread in threads.get(&subject).into_iter().flatten() {
                run.deadline.check()?;
                let visited = run.recording.lines_run(thread)?.into_iter().map(|id| &points[id.0 as usize]);
                lines.extend(
                    visited.filter(|it| it.kind != PointKind::Entry).map(|it| (it.function, it.line)),
                );
            }
            lines.sort_unstable();
            lines.dedup();
            Ok(lines)
        };

        let mut spectrum = Self { lines: Vec::new(), ran: HashMap::default(), passing: 0 };
        let (mut indexes, mut scaffolding) = (HashMap::default(), HashMap::default());
        for &subject in failures {
            let test = subject.map(|test| run.test_name(test));
            let mut index = |(function, number)| {
                *indexes.entry((function, number)).or_insert_with(|| {
                    let is_scaffolding =
                        *scaffolding.entry(function).or_insert_with(|| is_scaffolding(run, function, test));
                    spectrum.lines.push(Line { function, number, passing: 0, is_scaffolding });
                    spectrum.lines.len() - 1
                })
            };
            let ran = lines_run(subject)?.into_iter().map(&mut index).collect();
            spectrum.ran.insert(subject, ran);
        }
        // Where all the code lies beside its tests, only the tests themselves are scaffolding.
        if spectrum.lines.iter().all(|line| line.is_scaffolding) {
            for line in &mut spectrum.lines {
                let name = enclosing(&run.function(line.function).name);
                let mut tests = failures.iter().flatten().map(|&test| run.test_name(test));
                line.is_scaffolding =
                    is_run_by_import(name) || tests.any(|test| is_test_function(test, short(name)));
            }
        }
        for (id, _) in run.numbered_tests().filter(|(_, test)| test.status == TestStatus::Passed) {
            let mut is_related = false;
            for &index in lines_run(Some(id))?.iter().filter_map(|line| indexes.get(line)) {
                spectrum.lines[index].passing += 1;
                is_related |= !spectrum.lines[index].is_scaffolding;
            }
            spectrum.passing += u32::from(is_related);
        }
        Ok(spectrum)
    }

    pub fn ran(&self, subject: Subject) -> &[usize] {
        self.ran.get(&subject).map_or(&[], Vec::as_slice)
    }

    /// For each line, how many of these failures ran it.
    pub fn tally(&self, failures: &[Subject]) -> Vec<u32> {
        let mut tally = vec![0; self.lines.len()];
        failures.iter().flat_map(|&subject| self.ran(subject)).for_each(|&index| tally[index] += 1);
        tally
    }
}

impl Line {
    /// Ochiai's coefficient: 1 if all `failures` ran it and no passing test did.
    pub fn suspicion(&self, failing: u32, failures: usize) -> f64 {
        f64::from(failing) / (failures as f64 * f64::from(failing + self.passing)).sqrt().max(1.0)
    }
}

/// The function in whose text a closure, a lambda or a comprehension stands; else the name itself.
pub(crate) fn enclosing(mut name: &str) -> &str {
    while let Some(at) = name.rfind("::{").filter(|_| name.ends_with('}')).or_else(|| {
        name.rfind(".<")
            .filter(|_| name.ends_with('>') && !is_run_by_import(name) && !name.ends_with(".<init>"))
    }) {
        name = &name[..at];
    }
    name
}

fn is_run_by_import(name: &str) -> bool {
    name.ends_with(".<module>") || name.ends_with(".<body>") || name.ends_with(".<clinit>")
}

fn is_scaffolding(run: &Run, function: FunctionId, test: Option<&str>) -> bool {
    let function = run.function(function);
    let name = enclosing(&function.name);
    let is_about_tests = |word: &str| matches!(word, "test" | "tests" | "conftest");
    let path = run.path(function.file);
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
    is_run_by_import(name)
        || test.is_some_and(|test| {
            is_test_function(test, short(name))
                || folders.split('/').any(is_about_tests)
                || ["Test.java", "Tests.java", "Test.kt"].iter().any(|end| file.ends_with(end))
                || file.split(['_', '-', '.']).any(is_about_tests)
                || name.split("::").skip(1).any(is_about_tests)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nameless_functions_belong_to_the_one_around_them() {
        assert_eq!(enclosing("shop::total::{closure}::{closure}"), "shop::total");
        assert_eq!(enclosing("shop.total.<lambda>.<listcomp>"), "shop.total");
        assert_eq!(enclosing("shop.<module>"), "shop.<module>");
        assert_eq!(enclosing("shop.total.inner"), "shop.total.inner");
    }
}
