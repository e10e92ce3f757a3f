//! What the reports say, whatever their format. Nothing in it is a secret.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use backstory_recorder::console::count;
use backstory_recorder::shell_word;
use backstory_store::model::{Test, TestStatus};
use serde_json::Value;

use super::evidence::Evidence;
use crate::Job;
use crate::failure::{Failure, Recorded};
use crate::job::Events;
use crate::markdown::some_of;

/// As many as GitHub shows annotations for.
const BRIEFS: usize = 10;
const BRIEF_TOKENS: &str = "1000";
const DIFFS: usize = 5;
const LISTED_TESTS: usize = 5;

pub struct Findings<'a> {
    pub evidence: &'a Evidence,
    pub events: &'a Events,
    pub label: Option<String>,
    pub command: String,
    /// The first attempt's.
    pub tests: Vec<Test>,
    /// Failures with a likely cause in common, the commonest first.
    pub causes: Vec<Cause>,
    /// One failure of each cause, and then the others, while there is room.
    pub explained: Vec<Explained>,
    /// Tests that passed when they were recorded again, and for the first few where the two runs part.
    pub flaky: Vec<(String, Option<String>)>,
    /// The end of the output, if no test's brief explains the failure.
    pub output: Option<String>,
}

pub struct Cause {
    pub failures: u64,
    pub tests: String,
    pub message: String,
    /// The most suspicious line that they all ran.
    pub shared: Option<String>,
    first: Option<String>,
}

pub struct Explained {
    /// `None` for a command that failed outside any test.
    pub test: Option<String>,
    pub message: String,
    pub brief: Option<String>,
    pub place: Option<(PathBuf, u64)>,
    pub suspect: Option<String>,
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

impl<'a> Findings<'a> {
    pub fn of(job: &Job, events: &'a Events, evidence: &'a Evidence) -> Self {
        let words =
            job.command.iter().map(|word| shell_word(&evidence.name(&word.to_string_lossy())).into_owned());
        let first_run = events.first.recording.as_ref().filter(|_| events.are_tests_recorded);
        let redacted = first_run.and_then(|run| Some(evidence.recording(run.id())?.tests().ok()?.to_vec()));
        let mut findings = Self {
            evidence,
            events,
            label: job.recording.label.as_deref().map(|label| evidence.name(label)),
            command: evidence.name(&Vec::from_iter(words).join(" ")),
            tests: redacted.unwrap_or_else(|| events.tests.iter().map(|test| evidence.test(test)).collect()),
            causes: Vec::new(),
            explained: Vec::new(),
            flaky: Vec::new(),
            output: None,
        };
        if findings.has_failed() {
            findings.explain_all();
        }
        findings
    }

    pub fn has_failed(&self) -> bool {
        self.events.first.status != 0 || self.events.is_cancelled
    }

    fn explain_all(&mut self) {
        let Events { failures, first, retries, .. } = self.events;
        let recorded = failures.iter().find_map(|it| it.failed.as_ref()).map(|it| it.run.as_str());
        let main_run =
            first.recording.as_ref().map(|run| run.id()).or(retries.failed_command.as_deref()).or(recorded);
        let overview =
            main_run.and_then(|run| self.json(&[("run", run), ("budget", "20000")])).unwrap_or_default();
        self.causes = overview["causes"].as_array().into_iter().flatten().map(Cause::of).collect();

        let mut chosen = Vec::from_iter(failures);
        let rank = |failure: &&Failure| {
            let id = failure.failed.as_ref().map(Recorded::id);
            let cause = self.causes.iter().position(|cause| id.is_some() && cause.first == id);
            (cause.unwrap_or(usize::MAX), id.is_none())
        };
        chosen.sort_by_cached_key(rank);
        self.explained = chosen.iter().take(BRIEFS).map(|failure| self.explain_test(failure)).collect();

        // The plain run left failures unnamed, or no test failed.
        if let Some(run) =
            main_run.filter(|run| failures.is_empty() || retries.failed_command.as_deref() == Some(run))
        {
            let known: HashSet<_> = failures.iter().filter_map(|it| Some(it.failed.as_ref()?.id())).collect();
            let tests = self
                .evidence
                .recording(run)
                .and_then(|it| Some(it.tests().ok()?.to_vec()))
                .unwrap_or_default();
            let others =
                Failure::all(&tests, Some(run)).into_iter().filter_map(|it| Some((it.name, it.failed?.id())));
            for (name, id) in others.filter(|(_, id)| !known.contains(id)).take(BRIEFS - self.explained.len())
            {
                self.explained.push(self.explain(Some(name), ("test", &id)));
            }
            if self.explained.is_empty() && overview["failure"]["frame"].is_string() {
                self.explained.push(self.explain(None, ("run", run)));
            }
        }
        let is_explained = self.explained.iter().any(|it| it.test.is_some() && it.brief.is_some())
            && !self.tests.iter().any(|test| test.status == TestStatus::Unfinished);
        // A command that did not start has only the recorder's words.
        let is_silent = first.transcript.last_lines.is_empty() && matches!(first.status, 126 | 127);
        let output = if is_silent { &first.lines } else { &first.transcript.last_lines }.join("\n");
        self.output = (!is_explained && !output.trim().is_empty())
            .then(|| self.evidence.text(output.trim_matches('\n')));

        for failure in failures {
            let Some((failed, passed)) = failure.failed.as_ref().zip(failure.passed.as_ref()) else {
                continue;
            };
            let (a, b) = (failed.id(), passed.id());
            let params = [("a", a.as_str()), ("b", b.as_str()), ("budget", BRIEF_TOKENS)];
            let diff = (self.flaky.len() < DIFFS).then(|| self.evidence.ask("diff", &params)).flatten();
            self.flaky.push((self.tests[failure.index].name.clone(), diff));
        }
    }

    fn json(&self, params: &[(&str, &str)]) -> Option<Value> {
        serde_json::from_str(&self.evidence.ask("brief", &[params, &[("format", "json")]].concat())?).ok()
    }

    pub fn brief(&self, subject: (&str, &str)) -> Option<String> {
        self.evidence.ask("brief", &[subject, ("budget", BRIEF_TOKENS)])
    }

    fn explain_test(&self, failure: &Failure) -> Explained {
        let test = &self.tests[failure.index];
        let (name, printed) = (Some(test.name.clone()), test.failure.clone().unwrap_or_default());
        let explained = match &failure.failed {
            Some(failed) => self.explain(name, ("test", &failed.id())),
            None => Explained { test: name, message: String::new(), brief: None, place: None, suspect: None },
        };
        if explained.message.is_empty() { Explained { message: printed, ..explained } } else { explained }
    }

    fn explain(&self, test: Option<String>, subject: (&str, &str)) -> Explained {
        let brief = self.json(&[subject]).unwrap_or_default();
        let root = self.events.recordings().first().map(|run| PathBuf::from(&run.manifest().root));
        // The innermost statement may be a dependency's, which has no file in the checkout.
        let place = brief["statements"].as_array().into_iter().flatten().find_map(|statement| {
            let file = root.as_ref()?.join(Path::new(statement["file"].as_str()?));
            file.is_file().then_some((file, statement["line"].as_u64()?))
        });
        let suspect = &brief["suspects"][0];
        Explained {
            test,
            message: text(&brief["failure"]["message"]).unwrap_or_default(),
            brief: self.brief(subject),
            place,
            suspect: text(&suspect["function"])
                .zip(text(&suspect["file"]))
                .map(|(function, file)| format!("{function} at {file}:{}", suspect["line"])),
        }
    }

    /// How the first attempt ended, as the end of a sentence.
    pub fn ending(&self) -> String {
        match self.events.first.status {
            _ if self.events.is_cancelled => "was cancelled".to_owned(),
            _ if self.events.first.timed_out => "was ended at its timeout".to_owned(),
            0 => "passed".to_owned(),
            status @ 129..160 => format!("exited with status {status}, as after signal {}", status - 128),
            status => format!("exited with status {status}"),
        }
    }

    pub fn names(&self, is_wanted: impl Fn(&Failure) -> bool) -> Vec<&str> {
        let wanted = self.events.failures.iter().filter(|failure| is_wanted(failure));
        wanted.map(|failure| self.tests[failure.index].name.as_str()).collect()
    }

    /// What the later attempts showed, a sentence each, in Markdown.
    pub fn verdicts(&self) -> Vec<String> {
        let retries = &self.events.retries;
        let about = |what: &str, is_wanted: &dyn Fn(&Failure) -> bool| {
            let names = self.names(is_wanted);
            let (number, listed) = (count(names.len() as u64, "test"), some_of(names.clone(), LISTED_TESTS));
            (!names.is_empty()).then(|| format!("{number} {what}: {listed}."))
        };
        let is_first_recorded = self.events.are_tests_recorded;
        let did_not_recur = "The failure did not recur when recorded";
        let hint = "It may depend on timing, on other tests, or on the build's settings.";
        let command = match (
            retries.command_passed,
            retries.failed_command.is_some() || self.events.first.recording.is_some(),
        ) {
            (false, _) => None,
            (true, true) => Some("The command is flaky: it passed when it was recorded again.".to_owned()),
            (true, false) => Some(format!("{did_not_recur}: the command passed. {hint}")),
        };
        let verdicts = [
            about("passed on a retry, so the failure is flaky", &Failure::is_settled),
            about("failed again on each retry", &|it| {
                it.passed.is_none() && it.reruns > u32::from(!is_first_recorded)
            }),
            about("passed, so the bundle holds no failing history", &|it| {
                it.failed.is_none() && it.passed.is_some()
            })
            .map(|tests| format!("{did_not_recur}. {tests} {hint}")),
            command,
        ];
        verdicts.into_iter().flatten().chain(retries.notes.iter().cloned()).collect()
    }

    /// Such as `2 failed, 40 passed`. Output names only some of the tests, so only its failures are counted.
    pub fn counts(&self) -> Option<String> {
        let mut counts = tally(self.tests.iter());
        counts.retain(|(status, _)| self.events.are_tests_recorded || status.is_bad());
        (!counts.is_empty()).then(|| Vec::from_iter(counts.into_iter().map(|(_, words)| words)).join(", "))
    }
}

/// Each status that some of `tests` have, with words such as `2 failed`.
pub fn tally<'a>(tests: impl Iterator<Item = &'a Test> + Clone) -> Vec<(TestStatus, String)> {
    let statuses = [
        (TestStatus::Failed, "failed"),
        (TestStatus::Unfinished, "did not finish"),
        (TestStatus::Passed, "passed"),
        (TestStatus::Skipped, "skipped"),
    ];
    let counted = statuses.into_iter().filter_map(|(status, words)| {
        let number = tests.clone().filter(|test| test.status == status).count();
        (number > 0).then(|| (status, format!("{number} {words}")))
    });
    counted.collect()
}

impl Cause {
    fn of(cause: &Value) -> Self {
        let link = cause["open"].as_str().unwrap_or_default();
        Self {
            failures: cause["failures"].as_u64().unwrap_or_default(),
            tests: text(&cause["tests"]).unwrap_or_default(),
            message: text(&cause["message"]).unwrap_or_default(),
            shared: text(&cause["shared"]),
            first: link.split(['?', '&']).find_map(|pair| pair.strip_prefix("test=")).map(str::to_owned),
        }
    }
}
