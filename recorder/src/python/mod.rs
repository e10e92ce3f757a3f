//! CPython: decides which files are recorded, plans their code objects, and makes values of what the
//! probe sends. The probe's side is in `recorder/probe/python`.

mod bytecode;
mod description;
mod effects;
mod line_table;
mod plan;
mod source;
mod spelling;
pub mod values;
mod variables;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use backstory_store::model::{Problem, SourceFile, Unrecorded};
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128_with_seed};

use self::description::Module;
use crate::scope::python::SUPPORTED;
use crate::session::answer::{Answer, RECORD_FEWER, REPORT_FAULT};
use crate::session::wire::message::{Message, Write};
use crate::session::wire::python::{Gap, Topic};
use crate::{Injection, Placement, Settings};

#[derive(Default)]
pub struct Planner {
    /// By the hash of the question and the source, so that processes which load the same module share its plan.
    plans: HashMap<u128, Vec<u8>>,
    /// The files of dependencies that ran.
    passed_over: HashSet<PathBuf>,
    /// The last of those with its package, until its functions have been listed.
    unlisted: Option<(PathBuf, String)>,
    /// The files that interpreters were told to run, as they were written.
    scripts: HashSet<PathBuf>,
    /// The problems and names that have been reported.
    told: HashSet<String>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Whether a process with these arguments forks on behalf of the one that started it.
pub fn is_fork_server(arguments: &[String]) -> bool {
    arguments.iter().any(|word| word.contains("from multiprocessing.forkserver import main"))
}

impl Planner {
    /// `number`: what a new plan will be known by, if there is room for one.
    pub fn answer(
        &mut self,
        question: &[u8],
        pid: u32,
        number: Option<u16>,
        settings: &Settings,
    ) -> Option<Answer> {
        let mut message = Message(question);
        let topic = Topic::from_code(message.number()? as u8)?;
        match topic {
            Topic::Refusal => {
                return Some(self.refusal(pid, &text(message.bytes()?), &text(message.bytes()?)));
            }
            Topic::Gap => {
                return Some(self.gap(Gap::from_code(message.number()? as u8)?, text(message.bytes()?)));
            }
            Topic::Script => {
                self.scripts.insert(path(message.bytes()?).to_owned());
                return None;
            }
            Topic::Injection => {
                let Injection { what, test, call, .. } = settings.injection.as_ref()?;
                let mut plan = Vec::new();
                plan.bytes(test.as_deref().unwrap_or_default().as_bytes());
                [*call, what.visit].into_iter().for_each(|number| plan.bits(number));
                plan.bytes(what.code.as_bytes());
                return Some(Answer { plan: Some(plan), ..Answer::default() });
            }
            Topic::File | Topic::Code => {}
        }
        let (library, written) = (path(message.bytes()?), path(message.bytes()?));
        let file = match source::of_frozen_module(written, library) {
            Some(file) => file,
            None if written.is_absolute() => written.to_owned(),
            None => std::fs::read_link(format!("/proc/{pid}/cwd")).ok()?.join(written),
        };
        let is_source = self.scripts.contains(written) && file.is_file() || source::is_python(&file);
        let (path, package) = match settings.scope.place_python(&file, library) {
            Placement::Recorded { path, package } if is_source => (path, package),
            Placement::Dependency { package } if is_source && self.passed_over.insert(file.clone()) => {
                self.unlisted = Some((file, package));
                return None;
            }
            _ => return None,
        };
        if topic == Topic::File {
            return Some(Answer { is_recorded: true, ..Answer::default() });
        }

        // The question has no constants, so an edit may change only the text.
        let source = SourceFile { path, package, text: source::read(&file) };
        let seed = xxh3_64_with_seed(
            source.text.as_deref().unwrap_or_default().as_bytes(),
            xxh3_64(source.path.as_bytes()),
        );
        let key = xxh3_128_with_seed(question, seed);
        if let Some(plan) = self.plans.get(&key) {
            return Some(Answer { plan: Some(plan.clone()), ..Answer::default() });
        }
        let Some(number) = number else {
            let detail = "some Python code ran unrecorded, because the run has too many modules".into();
            let problem = Problem { detail, hint: RECORD_FEWER.into() };
            return Some(Answer { problems: vec![problem], ..Answer::default() });
        };
        let mut module = Module::read(&mut message)?;
        if matches!(module.name.as_str(), "" | "__main__" | "__mp_main__") {
            module.name = source::module_name(&file);
        }
        // Whatever is wrong with one module, the tests must still run.
        let Ok(planned) = catch_unwind(AssertUnwindSafe(|| plan::plan(&module, source, number, settings)))
        else {
            let detail = format!("{} ran unrecorded, because planning its probes failed", module.name);
            return Some(self.problem(detail, REPORT_FAULT));
        };
        self.plans.insert(key, planned.bytes.clone());
        Some(Answer {
            plan: Some(planned.bytes),
            legend: Some(planned.legend),
            unrecorded: planned.excluded,
            ..Answer::default()
        })
    }

    /// The functions of the dependency's file that was just asked about. The process need not wait for this.
    pub fn list_passed_over(&mut self) -> Option<Vec<Unrecorded>> {
        self.unlisted.take().map(|(file, package)| source::passed_over(&file, &package))
    }

    fn refusal(&mut self, pid: u32, version: &str, reason: &str) -> Answer {
        let program = std::fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
        let name = ["Python", version.split(' ').next().unwrap_or_default()].join(" ");
        let detail = format!("{} ({}) ran unrecorded, because {reason}", name.trim_end(), program.display());
        self.problem(detail, &format!("use {SUPPORTED}"))
    }

    fn gap(&mut self, gap: Gap, name: String) -> Answer {
        match gap {
            Gap::Subinterpreter => self.problem(
                "code in a Python subinterpreter ran unrecorded".into(),
                "run it in the main interpreter, in a thread or in a process",
            ),
            Gap::NoTool => self.problem(
                "a Python process went on unrecorded after it took all six tool ids of `sys.monitoring`".into(),
                "leave one of them free",
            ),
            Gap::Tracer => self.problem(
                format!("what `{name}` did as a trace or profile function is not recorded: Python has no events there"),
                "call it from a test, as an ordinary function",
            ),
            Gap::NoSource => {
                let reason = "it was given with `python -c` or on standard input, and not in a file".into();
                let function = self.told.insert(name.clone()).then_some(Unrecorded { name, package: None, reason });
                Answer { unrecorded: function.into_iter().collect(), ..Answer::default() }
            }
        }
    }

    fn problem(&mut self, detail: String, hint: &str) -> Answer {
        let problem = self.told.insert(detail.clone()).then(|| Problem { detail, hint: hint.into() });
        Answer { problems: problem.into_iter().collect(), ..Answer::default() }
    }
}
