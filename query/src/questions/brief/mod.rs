//! `/brief`

mod reply;
mod write;

use backstory_store::StoredFrame;
use backstory_store::model::{OutcomeKind, TestId, TestStatus};

use self::reply::{Brief, Failure, Group, Offer, Part, Place, SharedCall, Strength};
use super::{frame::FRAME, functions::FUNCTIONS, tests::TESTS, tree::TREE};
use crate::Result;
use crate::brief::causes::{self, Cause};
use crate::brief::feeds::{Feeds, Ran};
use crate::brief::site::{self, Site};
use crate::brief::spectrum::Spectrum;
use crate::brief::suspects::Ranking;
use crate::brief::{Subject, packages, paths_of, shared};
use crate::budget::{Room, fit};
use crate::gaps::{Gap, Gaps};
use crate::head::{Ending, Outcome, Summary};
use crate::link::Link;
use crate::names::short;
use crate::page::Rest;
use crate::question::{Answerer, Kind, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{counted, listed};

const SUSPECTS: u64 = 5;
/// Fewer passing tests than this say little about which lines are unusual.
const ENOUGH_PASSING: u32 = 5;
const STUCK_THREADS: usize = 4;
const LAST_WORDS_LINES: usize = 6;

pub(crate) static BRIEF: Question = Question {
    name: "brief",
    route: "/brief",
    summary: "Why a test failed: the assertion, what fed it, and ranked suspects. Start here",
    own: &[Param::new("limit", Kind::Number { min: 1, max: 100 }, "How many suspects. Default: 5"), OFFSET],
    schema: |schemas| schemas.subschema_for::<Brief>(),
    answer: Answerer::OfRun(answer),
};

/// All that there is to say, before it is cut into pages.
#[derive(Default)]
struct Findings {
    /// The most useful first.
    parts: Vec<Part>,
    offers: Vec<Offer>,
    gaps: Vec<Gap>,
}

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
        if let Some(frame) = run.test.and_then(|test| run.tests[test.0 as usize].frame) {
            findings.offer("all that it called", Link::to(&TREE).with("id", run.frame_id(frame)));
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
    let is_bad = |status| matches!(status, TestStatus::Failed | TestStatus::Unfinished);
    let tests = (0..).map(TestId).zip(run.tests).filter(|(_, test)| is_bad(test.status));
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

impl Findings {
    fn offer(&mut self, purpose: impl Into<String>, request: Link) {
        self.offers.push(Offer { purpose: purpose.into(), request });
    }

    fn explain(
        &mut self,
        run: &Run,
        spectrum: &Spectrum,
        cause: &Cause,
        subject: Subject,
        room: Room,
    ) -> Result<()> {
        let paths = paths_of(run, subject)?;
        let trail = site::trail(run, subject, &paths)?;
        self.parts.push(Part::Failure(Box::new(failure(run, subject, &trail, room)?)));

        // What runs between passing tests, such as their collection, is no suspect unless it failed.
        if subject.is_some() || !trail.is_empty() {
            let ranking = Ranking { run, spectrum, subject, alike: &cause.failures, paths: &paths };
            self.rank(&ranking, room)?;
        }
        // The assertion is at one end of the trail: in the test, or in what it called.
        for site in trail.last().into_iter().chain(trail.first().filter(|_| trail.len() > 1)) {
            self.feed(run, site, room)?;
        }
        if let Some(last) = trail.last().filter(|last| last.stored.frame.outcome == OutcomeKind::Unfinished) {
            for site in site::stuck(run, &paths, last.stored.frame.thread)?.iter().take(STUCK_THREADS) {
                let mut place = place(run, site, Feeds::of(run, site, room)?.statement)?;
                place.thread = Some(thread_name(run, &site.stored)?);
                self.parts.push(Part::Place(place));
            }
        }

        for stored in subject.map(|test| shared::calls_during(run, test)).transpose()?.iter().flatten() {
            let (thread, call) = (thread_name(run, stored)?, Summary::of(run, stored, room)?);
            self.parts.push(Part::Shared(SharedCall { thread, call }));
        }

        let lines = spectrum.ran(subject).iter().map(|&index| &spectrum.lines[index]);
        let files = lines.map(|line| run.function(line.function).file).collect();
        self.parts.extend(packages::unseen(run, &files)?.map(Part::Unrecorded));
        self.gaps.extend(Gap::of_test(run, subject)?);
        match trail.first() {
            Some(root) => self
                .offer("all that it called", Link::to(&TREE).with("id", run.frame_id(root.stored.frame.id))),
            None => self.offer("the tests and their messages", run.ask(&TESTS)),
        }
        Ok(())
    }

    fn rank(&mut self, ranking: &Ranking, room: Room) -> Result<()> {
        let run = ranking.run;
        let suspects = ranking.best(run.request.number("limit").unwrap_or(SUSPECTS) as usize, room)?;
        let Some(first) = suspects.first() else { return Ok(()) };
        if let Some(frame) = &first.frame {
            self.offer(
                format!("the call of {}, line by line", short(&first.function)),
                Link::to(&FRAME).with("id", frame),
            );
        }
        let passing = if ranking.has_contrast() { ranking.spectrum.passing } else { 0 };
        let weak = passing < ENOUGH_PASSING;
        let hint = "For a better one, record about twenty passing tests of the same code with it.";
        self.parts.push(Part::Ranking(Strength { passing, weak, hint: weak.then_some(hint) }));
        self.parts.extend(suspects.into_iter().map(Part::Suspect));
        Ok(())
    }

    fn feed(&mut self, run: &Run, site: &Site, room: Room) -> Result<()> {
        let Feeds { statement, operands, .. } = Feeds::of(run, site, room)?;
        self.parts.push(Part::Place(place(run, site, statement)?));
        self.parts.extend(operands.into_iter().map(Part::Operand));
        Ok(())
    }
}

fn thread_name(run: &Run, stored: &StoredFrame) -> Result<String> {
    Ok(run.recording.threads()?[stored.frame.thread.0 as usize].name.clone())
}

fn place(run: &Run, site: &Site, statement: Ran) -> Result<Place> {
    Ok(Place {
        frame: run.frame_id(site.stored.frame.id),
        function: run.function(site.stored.frame.function).name.clone(),
        file: run.path(run.point(site.point)?.file).to_owned(),
        thread: None,
        statement,
    })
}

fn failure(run: &Run, subject: Subject, trail: &[Site], room: Room) -> Result<Failure> {
    let test = subject.map(|test| &run.tests[test.0 as usize]);
    let outcome = trail.last().map(|site| Outcome::of(run, &site.stored.frame, room.times(4))).transpose()?;
    let message = match (test.and_then(|test| test.failure.as_deref()), outcome) {
        (Some(message), _) => message.trim().to_owned(),
        (None, Some(outcome)) if outcome.kind != Ending::Return => outcome.sentence(),
        (None, _) => last_words(run, subject)?,
    };
    let mut stack = Vec::new();
    for site in trail {
        let name = short(&run.function(site.stored.frame.function).name);
        stack.push(format!("{name}:{}", run.point(site.point)?.line));
    }
    Ok(Failure {
        test: subject.map(|test| run.test_label(test)),
        test_id: subject.map(|test| run.test_id(test)),
        unfinished: test.is_some_and(|test| test.status == TestStatus::Unfinished),
        message,
        cut: false,
        frame: trail.last().map(|site| run.frame_id(site.stored.frame.id)),
        stack,
    })
}

/// The end of what the subject printed, for want of a message.
fn last_words(run: &Run, subject: Subject) -> Result<String> {
    let threads = run.recording.threads()?;
    let own =
        run.recording.outputs()?.iter().filter(|output| threads[output.thread.0 as usize].test == subject);
    // A line may be printed in many pieces.
    let mut pieces: Vec<_> =
        own.rev().take(LAST_WORDS_LINES * 32).map(|output| output.text.as_str()).collect();
    pieces.reverse();
    let printed = pieces.concat();
    let lines: Vec<_> = printed.trim().lines().collect();
    Ok(lines[lines.len().saturating_sub(LAST_WORDS_LINES)..].join("\n"))
}
