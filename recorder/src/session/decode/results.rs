//! The tests of one process, and what its runner says of them.

use backstory_store::RunWriter;
use backstory_store::model::{ProcessId, Test, TestId, TestStatus};
use foldhash::HashMap;
use nix::sys::signal::Signal;

use crate::java_build::JavaTest;
use crate::runners::{Report, Verdict};
use crate::session::control::Started;

/// A process.
pub struct Known {
    pub started: Started,
    pub row: Option<ProcessId>,
    pub has_ended: bool,
    pub ending: Option<String>,
    pub report: Report,
    /// A test started it, so whatever tests it runs itself are not the run's.
    pub is_part_of_a_test: bool,
    pub tests: HashMap<String, TestId>,
    /// The test that this whole process is, to the runner that started it.
    pub run_as: Option<TestId>,
}

/// A panic that aborts ends the runner too, so only what the test's thread printed says why.
pub fn explain_abort(test: &mut Test, panics: &str) {
    let ending = test.failure.as_deref().filter(|ending| ending.ends_with(Signal::SIGABRT.as_str()));
    if let (TestStatus::Unfinished, Some(ending)) = (test.status, ending) {
        test.failure = Some(format!("{panics}\n{ending}"));
    }
}

/// A runner prints no message under `--nocapture`, and the last of several panics may not be the test's.
pub fn explain(test: &mut Test, panic: &str) {
    let is_told = test
        .failure
        .as_ref()
        .is_some_and(|failure| failure.contains(panic.lines().next().unwrap_or_default()));
    if test.status == TestStatus::Failed && !is_told {
        test.failure = Some(format!("panicked:\n{panic}"));
    }
}

/// Debug information drops the `r#` of a raw identifier, and the runner keeps it.
pub fn key(name: &str) -> String {
    name.split("::").map(|segment| segment.trim_start_matches("r#")).collect::<Vec<_>>().join("::")
}

impl Known {
    /// The program's name without the hash that cargo adds.
    pub fn suite(&self) -> String {
        let name = self.started.program.file_name().unwrap_or_default().to_string_lossy();
        let is_hash = |end: &str| end.len() == 16 && end.bytes().all(|byte| byte.is_ascii_hexdigit());
        match name.rsplit_once('-') {
            Some((start, end)) if is_hash(end) => start.into(),
            _ if name == "rustdoc" || name == "rust_out" => "doctests".into(),
            _ => name.into_owned(),
        }
    }

    /// A test's file in Python, its class in Java, and otherwise its program.
    fn suite_of(&self, name: &str) -> String {
        let file = name.split("::").next().filter(|file| file.ends_with(".py"));
        let class = self.started.program.ends_with("java").then(|| JavaTest::parse(name).class);
        file.or(class).map_or_else(|| self.suite(), String::from)
    }

    pub fn test(&mut self, name: &str, writer: &mut RunWriter) -> TestId {
        // CTest can run each test of a GoogleTest or Catch2 program by itself, under the same name.
        if let Some(same) = self.run_as.filter(|id| key(&writer.tests()[id.0 as usize].name) == key(name)) {
            return same;
        }
        self.tests.get(&key(name)).copied().unwrap_or_else(|| self.add_test(key(name), name, writer))
    }

    pub fn add_test(&mut self, key: String, name: &str, writer: &mut RunWriter) -> TestId {
        let id = writer.test(Test {
            name: name.into(),
            suite: self.suite_of(name),
            status: TestStatus::Unfinished,
            failure: None,
            frame: None,
        });
        self.tests.insert(key, id);
        id
    }

    /// The test whose long name a runner has broken into lines, which leaves its spaces in doubt.
    fn wrapped_as(&self, printed: &str) -> Option<TestId> {
        const SHORTEST_WRAPPED: usize = 78;
        let letters = |name: &str| name.split_whitespace().collect::<String>();
        if printed.len() < SHORTEST_WRAPPED || !printed.contains(' ') || self.tests.contains_key(printed) {
            return None;
        }
        let wanted = letters(printed);
        self.tests.iter().find(|(name, _)| letters(name) == wanted).map(|(_, id)| *id)
    }

    pub fn judge(&mut self, verdicts: Vec<Verdict>, writer: &mut RunWriter) {
        if self.is_part_of_a_test {
            return;
        }
        for Verdict { name, status, failure } in verdicts {
            let wrapped = self.wrapped_as(&name);
            let id = wrapped.unwrap_or_else(|| self.test(&name, writer));
            let test = writer.test_mut(id);
            let name = if wrapped.is_some() { test.name.clone() } else { name };
            // Of two runners, the outer one has the last word on the result and the inner one on why.
            let both_failed = test.status == TestStatus::Failed && status == TestStatus::Failed;
            let is_overruled = match self.run_as {
                _ if self.report.runs_processes() => both_failed,
                Some(own) => own == id && test.status != TestStatus::Unfinished && !both_failed,
                None => false,
            };
            if !is_overruled {
                (test.name, test.status, test.failure) = (name, status, failure);
            }
        }
    }
}
