//! `/brief`

mod findings;
mod reply;
mod write;

use backstory_store::model::TestStatus;

use self::findings::Findings;
use self::reply::{Brief, Group, Part};
use super::{digest::DIGEST, functions::FUNCTIONS};
use crate::Result;
use crate::brief::Subject;
use crate::brief::causes::{self, Cause};
use crate::brief::spectrum::Spectrum;
use crate::budget::{Room, fit};
use crate::gaps::Gaps;
use crate::link::Link;
use crate::names::short;
use crate::page::Rest;
use crate::question::{Answerer, Kind, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{counted, listed};

pub(crate) static BRIEF: Question = Question {
    name: "brief",
    route: "/brief",
    summary: "Why a test failed: the assertion, what fed it, and ranked suspects. Start here",
    own: &[Param::new("limit", Kind::Number { min: 1, max: 100 }, "How many suspects. Default: 5"), OFFSET],
    schema: |schemas| schemas.subschema_for::<Brief>(),
    answer: Answerer::OfRun(answer),
};

fn answer(run: &Run) -> Result<String> {
    let (request, room) = (run.request, Room::usual(run.request));
    let failures = failures(run);
    let is_asked = |subject: &Subject| run.test.is_none() || *subject == run.test;
    let (mut findings, mut verdict) = (Findings::default(), verdict(run, &failures));
    if failures.iter().any(is_asked) {
        let spectrum = Spectrum::of(run, &failures)?;
        let causes = causes::group(run, &spectrum, &failures)?;
        let cause = causes.iter().find(|cause| cause.failures.iter().any(is_asked)).unwrap_or(&causes[0]);
        findings.explain(run, &spectrum, cause, run.test.or(cause.failures[0]), room)?;
        if run.test.is_none() && failures.len() > 1 {
            verdict = format!("{verdict} They seem to have {}.", counted(causes.len(), "cause"));
            findings.parts.extend(causes.iter().map(|cause| Part::Cause(group(run, &spectrum, cause))));
        }
    } else {
        if let Some(test) = run.test.filter(|_| run.test_frame(run.test).is_some()) {
            findings.offer("all that it called", run.ask(&DIGEST).with("test", run.test_id(test)));
        }
        if !failures.is_empty() {
            findings.offer("what did fail", run.ask(&BRIEF).with("run", run.id()));
        }
        findings.offer("what ran", run.ask(&FUNCTIONS));
    }

    let Findings { parts, offers, gaps } = findings;
    let skipped = request.offset().min(parts.len());
    fit(request, parts.len() - skipped, room, |count, room| {
        let rest = Rest::of_list(run.again(), skipped + count, parts.len(), "finding");
        let mut brief = Brief::new(run.id(), &verdict, rest, Gaps::new(run, gaps.iter().cloned()), room);
        parts[skipped..skipped + count].iter().for_each(|part| brief.add(part, room));
        brief.offer(if skipped == 0 { &offers } else { &[] }, room);
        brief
    })
}

/// The tests that did not pass; if there are none, the command itself may still have failed.
fn failures(run: &Run) -> Vec<Subject> {
    let tests = run.numbered_tests().filter(|(_, test)| test.status.is_bad());
    let mut failures: Vec<_> = tests.map(|(id, _)| Some(id)).collect();
    if failures.is_empty() && run.recording.manifest().exit != Some(0) {
        failures.push(None);
    }
    failures
}

fn verdict(run: &Run, failures: &[Subject]) -> String {
    if let Some(test) = run.test.filter(|test| !failures.contains(&Some(*test))) {
        let is_skipped = run.tests[test.0 as usize].status == TestStatus::Skipped;
        return format!(
            "Test {} {}.",
            run.test_label(test),
            if is_skipped { "was skipped" } else { "passed" }
        );
    }
    let manifest = run.recording.manifest();
    let ending = match manifest.exit {
        Some(status) if manifest.complete => format!("exited with status {status}"),
        _ if manifest.snapshot_of.is_some() => "was still running".to_owned(),
        _ => "was cut short".to_owned(),
    };
    let count = |status| run.tests.iter().filter(|test| test.status == status).count();
    let statuses = [
        (TestStatus::Failed, "failed"),
        (TestStatus::Unfinished, "did not finish"),
        (TestStatus::Passed, "passed"),
        (TestStatus::Skipped, "skipped"),
    ];
    let counts = statuses.iter().filter(|(status, _)| count(*status) > 0);
    let counts: Vec<_> = counts.map(|(status, word)| format!("{} {word}", count(*status))).collect();
    let tests = match run.tests.len() {
        0 => "No test was seen".to_owned(),
        total => format!("Of {}, {}", counted(total, "test"), counts.join(", ")),
    };
    match failures {
        [] => format!("Nothing failed. {tests}, and the command {ending}."),
        [None] => format!("{tests}, and the command {ending}."),
        _ => format!("{tests}."),
    }
}

fn group(run: &Run, spectrum: &Spectrum, cause: &Cause) -> Group {
    let names = cause.failures.iter().flatten().map(|&test| run.test_label(test));
    let line = cause.line.map(|index| &spectrum.lines[index]);
    Group {
        failures: cause.failures.len(),
        tests: listed(names, 160),
        message: causes::headline(run, cause.failures[0]),
        shared: line.map(|line| {
            let function = run.function(line.function);
            format!("{} at {}:{}", short(&function.name), run.path(function.file), line.number)
        }),
        open: Link::to(&BRIEF).with_some("test", cause.failures[0].map(|test| run.test_id(test))),
    }
}
