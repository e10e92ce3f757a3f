//! `backstory test`: from a name to a recording of that test.
//!
//! The name may come from a model or a request. It only ever becomes one filter of a known runner, or
//! a pattern for `--keep`.

use std::path::{Component, Path};
use std::sync::Arc;
use std::time::Duration;

use backstory_store::model::{Test, TestId};
use backstory_store::{Recording, Store};

use super::runner::{Kind, Runner, USUAL_COMMAND, kinds};
use crate::disk::real_path;
use crate::error::{near_names, one_of};
use crate::narrow::{is_runner, select};
use crate::{Attempt, Errand, Error, Options, Project, Series};

const LONGEST_NAME: usize = 4000;

/// The ways to run a test, to be tried in turn until one has it.
pub struct TestSearch {
    name: Option<String>,
    ways: Vec<Way>,
    store: Store,
    /// The project's own, which a recording finds for itself and a build does not.
    timeout: Option<Duration>,
}

struct Way {
    runner: Runner,
    is_narrowed: bool,
}

pub enum Finding {
    /// `tests` are those that the name stands for. A command of no known runner may have none.
    Recorded {
        attempt: Attempt,
        run: Arc<Recording>,
        tests: Vec<TestId>,
    },
    NoSuchTest {
        attempt: Attempt,
        near: Vec<String>,
    },
    /// No test began, as when the project does not build.
    NoResult(Attempt),
}

fn check(name: &str, project: &Project) -> Result<(), Error> {
    let path = Path::new(name.split(['[', ':']).next().unwrap_or(name));
    let leaves = path.is_absolute() || path.components().any(|part| part == Component::ParentDir);
    let fault = if name.len() > LONGEST_NAME {
        format!("it is longer than {LONGEST_NAME} bytes")
    } else if name.is_empty() || name.contains(char::is_control) {
        "it is empty, or has a control character".to_owned()
    } else if name.starts_with(['-', '@']) {
        "a runner would take it for an option".to_owned()
    } else if leaves && !real_path(&project.cwd.join(path)).starts_with(&project.root) {
        "it is a path outside the project".to_owned()
    } else {
        return Ok(());
    };
    Err(not_a_name(&fault))
}

fn not_a_name(fault: &str) -> Error {
    Error::new(
        format!("that is no test's name: {fault}"),
        "give the name as its runner prints it, or a part of it; options belong in `[commands]` in backstory.toml",
    )
}

fn named_command(project: &Project, name: &str) -> Result<Runner, Error> {
    let commands = &project.config.commands;
    let folder = project.config_folder();
    commands.get(name).map(|words| Runner::plain(Errand::new(words, folder))).ok_or_else(|| {
        let names: Vec<_> = commands.keys().map(String::as_str).collect();
        let hint = match names.is_empty() {
            true => "leave the command out, or name it under `[commands]` there".to_owned(),
            false => format!("give {}", one_of(&names)),
        };
        Error::new(format!("backstory.toml names no command `{name}`"), hint)
    })
}

fn found_runners(project: &Project, name: Option<&str>) -> Result<Vec<Runner>, Error> {
    let mut kinds = kinds(project);
    if name.is_some_and(|name| name.contains(".py")) && kinds.iter().any(|(kind, _)| *kind == Kind::Python) {
        kinds.retain(|(kind, _)| *kind == Kind::Python);
    }
    let mut error = None;
    let found = kinds.iter().map(|(kind, folder)| Runner::of(*kind, folder, project));
    let usable = found.filter_map(|runner| runner.map_err(|cause| _ = error.get_or_insert(cause)).ok());
    let runners: Vec<_> = usable.take(if name.is_some() { usize::MAX } else { 1 }).collect();
    if !runners.is_empty() {
        return Ok(runners);
    }
    Err(error.unwrap_or_else(|| {
        Error::new(
            format!("no tests of Cargo, pytest, unittest, Maven, Gradle or CMake were found in {}", project.root.display()),
            "in backstory.toml, put `test = \"make check\"` or the like under `[commands]`; or use `backstory record COMMAND`",
        )
    }))
}

impl TestSearch {
    /// `command` is the name of one in `backstory.toml`.
    pub fn new(name: Option<&str>, command: Option<&str>) -> Result<Self, Error> {
        let project = Project::current(&[])?;
        let is_command = |name: &&str| project.config.commands.contains_key(*name);
        let (name, command) = match (name.map(str::trim), command) {
            (Some(name), None) if is_command(&name) => (None, Some(name)),
            (name, command) => (name, command.or(Some(USUAL_COMMAND).filter(is_command))),
        };
        name.map(|name| check(name, &project)).transpose()?;
        let runners = match command {
            Some(command) => vec![named_command(&project, command)?],
            None => found_runners(&project, name)?,
        };

        let mut ways = Vec::new();
        for Runner { build, tests } in runners {
            let Some(name) = name.filter(|_| is_runner(&tests.command, &tests.folder)) else {
                ways.push(Way { runner: Runner { build, tests }, is_narrowed: false });
                continue;
            };
            let name = from_folder(name, &project.cwd, &tests.folder);
            let Some(command) = select(&tests.command, &tests.folder, &name) else { continue };
            let is_ctest = build.is_some();
            ways.push(Way {
                runner: Runner { build, tests: Errand { command, ..tests.clone() } },
                is_narrowed: true,
            });
            // One of CTest's tests may be a program with many of its own.
            ways.extend(is_ctest.then(|| Way { runner: Runner::plain(tests), is_narrowed: false }));
        }
        if ways.is_empty() {
            return Err(not_a_name("the project's runner has no filter for it"));
        }
        Ok(Self {
            name: name.map(str::to_owned),
            ways,
            store: project.store()?,
            timeout: project.config.defaults.timeout,
        })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn record(&self, options: &Options) -> Result<Finding, Error> {
        let (series, mut missed) = (Series::new(self.store.dir())?, None);
        for way in &self.ways {
            match self.try_way(way, &series, options)? {
                finding @ Finding::NoSuchTest { .. } => missed = Some(finding),
                finding => return Ok(finding),
            }
        }
        missed.ok_or_else(|| not_a_name("there is no runner for it"))
    }

    fn try_way(&self, way: &Way, series: &Series, options: &Options) -> Result<Finding, Error> {
        let Runner { build, tests: errand } = &way.runner;
        let built =
            build.as_ref().map(|build| series.run(build, options.timeout.or(self.timeout))).transpose()?;
        if let Some(failed) = built.filter(|built| built.outcome.status != 0) {
            return Ok(Finding::NoResult(failed));
        }
        let mut options = options.clone();
        if let (Some(name), true) = (&self.name, options.keep.is_empty()) {
            options.keep = vec![if way.is_narrowed { "all".to_owned() } else { name.clone() }];
        }
        let attempt = series.record(errand, &options, None)?;
        let run = attempt.outcome.run.as_deref().map(|id| self.store.recording(Some(id))).transpose()?;
        let all = run.as_ref().map(|run| run.tests()).transpose()?.unwrap_or_default();
        let tests = meant(all, self.name.as_deref(), way.is_narrowed);
        let is_known = is_runner(&errand.command, &errand.folder);
        let ran_to_its_end = attempt.outcome.command.is_some_and(|end| !end.timed_out && !end.interrupted);
        if tests.is_empty() && ran_to_its_end && (!all.is_empty() || is_known && found_no_test(&attempt)) {
            let mut near = self.near(all);
            // It shows nothing, and would take the latest run's place.
            run.as_ref().map(|run| self.store.remove(run.id())).transpose()?;
            if let (true, Ok(latest)) = (all.is_empty(), self.store.recording(None)) {
                near = self.near(latest.tests().unwrap_or_default());
            }
            return Ok(Finding::NoSuchTest { attempt, near });
        }
        let has_result = !tests.is_empty() || !is_known && all.is_empty();
        Ok(match run.filter(|_| has_result) {
            Some(run) => Finding::Recorded { attempt, run, tests },
            None => Finding::NoResult(attempt),
        })
    }

    fn near(&self, tests: &[Test]) -> Vec<String> {
        let typed = last_part(self.name.as_deref().unwrap_or_default());
        let parts = near_names(typed, tests.iter().map(|test| last_part(&test.name)));
        let whole =
            |part| tests.iter().find(|test| last_part(&test.name) == part).map(|test| test.name.clone());
        parts.into_iter().filter_map(whole).collect()
    }
}

fn last_part(name: &str) -> &str {
    let path = name.split('[').next().unwrap_or(name);
    path.rsplit([':', '.', '/']).find(|part| !part.is_empty()).unwrap_or(path)
}

/// A name that begins with a path from `cwd`, as it is from `folder`.
fn from_folder(name: &str, cwd: &Path, folder: &Path) -> String {
    let (file, rest) = name.split_at(name.find("::").unwrap_or(name.len()));
    let path =
        Some(cwd.join(file)).filter(|path| (file.ends_with(".py") || file.contains('/')) && path.exists());
    match path.as_deref().map(real_path).as_deref().and_then(|path| path.strip_prefix(folder).ok()) {
        Some(inner) if cwd != folder || Path::new(file).is_absolute() => {
            format!("./{}{rest}", inner.display())
        }
        _ => name.to_owned(),
    }
}

/// When no test is left, pytest and unittest exit with 5 and cargo with 0. Other runners only say so.
fn found_no_test(attempt: &Attempt) -> bool {
    let says_so = ["ERROR: not found:", "no tests to run", "No tests were found", "No test cases matched"];
    // Gradle says so of each project, also where another one did not compile.
    let gradle_says_so = attempt.output.contains("No tests found for given includes")
        && !attempt.output.contains("Compilation failed");
    matches!(attempt.outcome.status, 0 | 5)
        || gradle_says_so
        || says_so.iter().any(|words| attempt.output.contains(words))
}

/// The tests of exactly that name, else those whose names end so, else those that have it in theirs.
fn meant(tests: &[Test], name: Option<&str>, is_narrowed: bool) -> Vec<TestId> {
    let typed = name.unwrap_or_default();
    // Maven's users write `CartTest#total`.
    let dotted = typed.replace('#', ".");
    let ends_so = |own: &str| {
        let rest = own.strip_suffix(typed).or(own.strip_suffix(&dotted));
        rest.is_some_and(|rest| rest.ends_with([':', '.', '/', '$']))
    };
    let rules: [&dyn Fn(&str) -> bool; 4] = [
        &|own| name == Some(own),
        &|own| name.is_some() && (ends_so(own) || own.split('[').next().is_some_and(ends_so)),
        &|own| !is_narrowed && own.contains(typed),
        &|_| is_narrowed,
    ];
    let fitting = |rule: &dyn Fn(&str) -> bool| -> Vec<TestId> {
        (0..).map(TestId).zip(tests).filter(|(_, test)| rule(&test.name)).map(|(id, _)| id).collect()
    };
    rules.into_iter().map(fitting).find(|ids| !ids.is_empty()).unwrap_or_default()
}
