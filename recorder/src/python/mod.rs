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
use std::path::{Path, PathBuf};

use backstory_store::model::{Problem, SourceFile, Unrecorded};
use foldhash::{HashMap, HashSet};

use self::description::Module;
use crate::scope::python::SUPPORTED;
use crate::session::legend::Legend;
use crate::session::wire::python::{Message, Topic};
use crate::{Placement, Settings};

#[derive(Default)]
pub struct Planner {
    /// By the hash of the question, so that processes which load the same module share its plan.
    plans: HashMap<u128, Vec<u8>>,
    /// The files of dependencies that ran.
    passed_over: HashSet<PathBuf>,
    refused: HashSet<String>,
}

#[derive(Default)]
pub struct Answer {
    pub is_recorded: bool,
    pub plan: Option<Vec<u8>>,
    /// For a plan that is new.
    pub legend: Option<Legend>,
    pub problems: Vec<Problem>,
    pub unrecorded: Vec<Unrecorded>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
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
        if topic == Topic::Refusal {
            return Some(self.refusal(pid, &text(message.bytes()?), &text(message.bytes()?)));
        }
        let mut path = || Some(Path::new(OsStr::from_bytes(message.bytes()?)));
        let (library, written) = (path()?, path()?);
        let file = match written.is_absolute() {
            true => written.to_owned(),
            false => std::fs::read_link(format!("/proc/{pid}/cwd")).ok()?.join(written),
        };
        // Template engines compile code under the template's name, with lines of their own.
        let is_source = file.extension().map_or_else(|| file.is_file(), |end| end == "py" || end == "pyw");
        let (path, package) = match settings.scope.place_python(&file, library) {
            Placement::Recorded { path, package } if is_source => (path, package),
            Placement::Dependency { package } if is_source && self.passed_over.insert(file.clone()) => {
                return Some(Answer {
                    unrecorded: source::passed_over(&file, &package),
                    ..Answer::default()
                });
            }
            _ => return None,
        };
        if topic == Topic::File {
            return Some(Answer { is_recorded: true, ..Answer::default() });
        }

        let key =
            xxhash_rust::xxh3::xxh3_128_with_seed(question, xxhash_rust::xxh3::xxh3_64(path.as_bytes()));
        if let Some(plan) = self.plans.get(&key) {
            return Some(Answer { plan: Some(plan.clone()), ..Answer::default() });
        }
        let Some(number) = number else {
            let detail = "some Python code ran unrecorded, because the run has too many modules".into();
            let problem = Problem { detail, hint: "record fewer tests at a time".into() };
            return Some(Answer { problems: vec![problem], ..Answer::default() });
        };
        let mut module = Module::read(&mut message)?;
        if matches!(module.name.as_str(), "" | "__main__" | "__mp_main__") {
            module.name = source::module_name(&file);
        }
        let source = SourceFile { path, package, text: source::read(&file) };
        let planned = plan::plan(&module, source, number, settings);
        self.plans.insert(key, planned.bytes.clone());
        Some(Answer {
            plan: Some(planned.bytes),
            legend: Some(planned.legend),
            unrecorded: planned.excluded,
            ..Answer::default()
        })
    }

    fn refusal(&mut self, pid: u32, version: &str, reason: &str) -> Answer {
        let program = std::fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
        let name = ["Python", version.split(' ').next().unwrap_or_default()].join(" ");
        let detail = format!("{} ({}) ran unrecorded, because {reason}", name.trim_end(), program.display());
        let hint = format!("use {}", SUPPORTED);
        let problem = self.refused.insert(detail.clone()).then_some(Problem { detail, hint });
        Answer { problems: problem.into_iter().collect(), ..Answer::default() }
    }
}
