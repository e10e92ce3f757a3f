//! Gathers what there is to say about one failure.

use backstory_store::model::{OutcomeKind, TestStatus};
use backstory_store::{PathCount, StoredFrame};

use super::reply::{Failure, Offer, Part, Place, SharedCall, SideError, Strength};
use crate::Result;
use crate::brief::causes::Cause;
use crate::brief::feeds::{Feeds, Operand, Ran};
use crate::brief::site::{self, Site};
use crate::brief::spectrum::Spectrum;
use crate::brief::suspects::Ranking;
use crate::brief::{Subject, packages, paths_of, shared};
use crate::budget::Room;
use crate::gaps::Gap;
use crate::head::{Ending, Outcome, Summary};
use crate::link::Link;
use crate::names::short;
use crate::origins::errors::{self, Fate};
use crate::questions::{
    digest::DIGEST, errors::ERRORS, frame::FRAME, frames::FRAMES, outliers::OUTLIERS, tests::TESTS,
    timeline::TIMELINE, why::WHY,
};
use crate::run::Run;
use crate::text::counted;

const SUSPECTS: u64 = 5;
/// Fewer passing tests than this say little about which lines are unusual.
const ENOUGH_PASSING: u32 = 5;
/// For how many suspects a comparison of their calls is offered.
const COMPARED_SUSPECTS: usize = 3;
const STUCK_THREADS: usize = 4;
const SHOWN_ERRORS: usize = 3;
/// Finding a test's errors reads each of its calls. With more than this, that is left to `/errors`.
const MOST_CALLS_SEARCHED: u64 = 20_000;
/// More calls than this are too many to read one by one.
const MOST_CALLS_LISTED: u64 = 40;
const LAST_WORDS_LINES: usize = 6;

/// All that there is to say, before it is cut into pages.
#[derive(Default)]
pub(super) struct Findings {
    /// The most useful first.
    pub parts: Vec<Part>,
    pub offers: Vec<Offer>,
    pub gaps: Vec<Gap>,
}

impl Findings {
    pub fn offer(&mut self, purpose: impl Into<String>, request: Link) {
        self.offers.push(Offer { purpose: purpose.into(), request });
    }

    pub fn explain(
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

        self.errors(run, subject, &paths, trail.first(), room)?;
        for stored in subject.map(|test| shared::calls_during(run, test)).transpose()?.iter().flatten() {
            let (thread, call) = (thread_name(run, stored)?, Summary::of(run, stored, room)?);
            self.parts.push(Part::Shared(SharedCall { thread, call }));
        }

        let lines = spectrum.ran(subject).iter().map(|&index| &spectrum.lines[index]);
        let files = lines.map(|line| run.function(line.function).file).collect();
        self.parts.extend(packages::unseen(run, &files)?.map(Part::Unrecorded));
        self.gaps.extend(Gap::of_test(run, subject)?);
        let threads = run.recording.threads()?.iter().filter(|thread| thread.test == subject).count();
        if let Some(test) = subject.filter(|_| threads > 1) {
            self.offer("its threads in one order", run.ask(&TIMELINE).with("test", run.test_id(test)));
        }
        match (subject, trail.first()) {
            (Some(test), _) if !paths.is_empty() => {
                self.offer("all that it called", run.ask(&DIGEST).with("test", run.test_id(test)));
            }
            (_, Some(root)) => {
                self.offer(
                    "all that it called",
                    Link::to(&DIGEST).with("id", run.frame_id(root.stored.frame.id)),
                );
            }
            _ => self.offer("the tests and their messages", run.ask(&TESTS)),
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
        for suspect in suspects.iter().filter(|it| it.calls > 1 && it.frame.is_some()).take(COMPARED_SUSPECTS)
        {
            let (which, link) = match suspect.calls {
                ..=MOST_CALLS_LISTED => ("all", run.ask(&FRAMES).with("detail", "line")),
                _ => ("the odd ones of", run.ask(&OUTLIERS)),
            };
            let (name, test) = (short(&suspect.function), ranking.subject.map(|test| run.test_id(test)));
            let link = link.with("fn", &suspect.function).with_some("test", test);
            self.offer(format!("{which} {} calls of {name}", suspect.calls), link);
        }
        let passing = if ranking.has_contrast() { ranking.spectrum.passing } else { 0 };
        let weak = passing < ENOUGH_PASSING;
        let hint = "For a better one, record about twenty passing tests of the same code with it.";
        self.parts.push(Part::Ranking(Strength {
            passing,
            weak,
            hint: (weak && ranking.subject.is_some()).then_some(hint),
        }));
        self.parts.extend(suspects.into_iter().map(Part::Suspect));
        Ok(())
    }

    fn errors(
        &mut self,
        run: &Run,
        subject: Subject,
        paths: &[PathCount],
        root: Option<&Site>,
        room: Room,
    ) -> Result<()> {
        let all = run.ask(&ERRORS).with_some("test", subject.map(|test| run.test_id(test)));
        let calls = match subject {
            Some(_) => paths.iter().map(|path| path.count).sum(),
            None => run.recording.manifest().counts.frames,
        };
        if calls > MOST_CALLS_SEARCHED {
            self.offer(format!("errors among its {calls} calls, which were not searched"), all);
            return Ok(());
        }
        let mut groups = errors::grouped(run, subject)?;
        groups.retain(|group| {
            let origin = &group.first.origin;
            let is_elsewhere = root.is_some_and(|root| root.stored.frame.thread != origin.thread);
            // What left the outermost call is the failure itself, also where that is no test.
            let is_the_failure = group.fate == Fate::Lost
                && root.is_some_and(|root| root.stored.frame.id == group.first.end.site.frame);
            group.test == subject
                && !is_the_failure
                && (group.is_swallowed() || is_elsewhere && !group.is_routine)
        });
        for group in groups.iter().take(SHOWN_ERRORS) {
            let frame = run.frame_id(group.first.origin.site.frame);
            self.parts.push(Part::Error(SideError { frame, story: group.sentence(run, room.at_most(80))? }));
        }
        if let Some(lost) = groups.iter().take(SHOWN_ERRORS).find(|group| group.fate == Fate::Lost) {
            let request = Link::to(&FRAME).with("id", run.frame_id(lost.first.origin.site.frame));
            self.offers.insert(0, Offer { purpose: "the call whose error was lost".into(), request });
        }
        if groups.len() > SHOWN_ERRORS {
            self.offer(counted(groups.len() - SHOWN_ERRORS, "more such error"), all);
        }
        Ok(())
    }

    fn feed(&mut self, run: &Run, site: &Site, room: Room) -> Result<()> {
        let Feeds { statement, operands, from } = Feeds::of(run, site, room)?;
        let has_operands = self.parts.iter().any(|part| matches!(part, Part::Operand(_)));
        if let Some(Operand { frame, expr, .. }) = operands.first().filter(|_| !has_operands) {
            let why = Link::to(&WHY).with("id", frame).with("expr", expr).with("step", from.0);
            self.offer(format!("where {expr} came from"), why);
        }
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
