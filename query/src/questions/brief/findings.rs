//! Gathers what there is to say about one failure.

use backstory_store::StoredFrame;
use backstory_store::model::{OutcomeKind, TestStatus};

use super::reply::{Failure, Offer, Part, Place, SharedCall, SideError, Strength};
use crate::brief::causes::Cause;
use crate::brief::feeds::{Feeds, Operand, Ran};
use crate::brief::maker::Made;
use crate::brief::site::{self, Site};
use crate::brief::spectrum::Spectrum;
use crate::brief::suspects::Ranking;
use crate::brief::{Subject, packages, paths_of, shared};
use crate::budget::Room;
use crate::gaps::Gap;
use crate::head::{Ending, Outcome, Summary};
use crate::link::Link;
use crate::names::{Pattern, short};
use crate::origins::errors::{self, Fate};
use crate::questions::{
    digest::DIGEST,
    errors::ERRORS,
    frame::FRAME,
    frames::FRAMES,
    outliers::OUTLIERS,
    tests::TESTS,
    timeline::{OverlapView, TIMELINE},
    why::WHY,
};
use crate::run::Run;
use crate::text::{clip, counted};
use crate::{Result, lookup};

const SUSPECTS: usize = 5;
/// Fewer passing tests than this say little about which lines are unusual.
const ENOUGH_PASSING: u32 = 5;
/// For how many suspects a comparison of their calls is offered.
const COMPARED_SUSPECTS: usize = 2;
const STUCK_THREADS: usize = 4;
const SHOWN_ERRORS: usize = 3;
const RARE_ERRORS: u64 = 3;
/// With more calls than this, a test's errors are sampled, and nothing else is searched for.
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
        let failure = failure(run, subject, &trail, room)?;
        let calls = match subject {
            Some(_) => paths.iter().map(|path| path.count).sum(),
            None => run.recording.manifest().counts.frames,
        };
        let is_thorough = calls <= MOST_CALLS_SEARCHED;
        // The assertion is at one end of the trail: in the test, or in what it called.
        let ends = trail.last().into_iter().chain(trail.first().filter(|_| trail.len() > 1));
        let ends: Vec<_> = ends.map(|site| Ok((site, Feeds::of(run, site, room)?))).collect::<Result<_>>()?;
        let made = ends
            .first()
            .map(|(_, feeds)| Made::find(run, &trail, feeds, &failure.message, is_thorough, room));
        let made = made.transpose()?.flatten();
        self.parts.push(Part::Failure(Box::new(failure)));

        // What runs between passing tests, such as their collection, is no suspect unless it failed.
        if subject.is_some() || !trail.is_empty() {
            let report = ends.first().and_then(|(_, feeds)| feeds.report);
            let makers = made
                .iter()
                .filter(|made| made.is_telling())
                .flat_map(|made| &made.frames)
                .map(|&id| lookup::frame_by_id(run, id));
            let makers = &makers.collect::<Result<Vec<_>>>()?;
            self.rank(
                &Ranking { run, spectrum, subject, alike: &cause.failures, paths: &paths, makers, report },
                room,
            )?;
        }
        let first_operand = ends.iter().find_map(|(_, feeds)| Some((feeds.operands.first()?, feeds.from)));
        match (&made, first_operand) {
            (Some(made), _) => {
                self.offer(format!("where {} came from", clip(&made.expr, 60)), made.why.clone())
            }
            (None, Some((Operand { frame, expr, .. }, from))) => {
                let why = Link::to(&WHY).with("id", frame).with("expr", expr).with("step", from.0);
                self.offer(format!("where {expr} came from"), why);
            }
            (None, None) => {}
        }
        for (site, Feeds { statement, operands, .. }) in ends {
            self.parts.push(Part::Place(place(run, site, statement)?));
            self.parts.extend(operands.into_iter().map(Part::Operand));
        }
        self.parts.extend(made.filter(Made::is_telling).map(|made| Part::Made(Box::new(made))));
        if let Some(last) = trail.last().filter(|last| last.stored.frame.outcome == OutcomeKind::Unfinished) {
            for site in site::stuck(run, &paths, last.stored.frame.thread)?.iter().take(STUCK_THREADS) {
                let mut place = place(run, site, Feeds::of(run, site, room)?.statement)?;
                place.thread = Some(thread_name(run, &site.stored)?);
                self.parts.push(Part::Place(place));
            }
        }

        let groups = if is_thorough { errors::grouped(run, subject)? } else { errors::sampled(run, &paths)? };
        self.errors(run, subject, groups, is_thorough, trail.first(), room)?;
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
            let overlap = is_thorough.then(|| OverlapView::first(run, test)).transpose()?.flatten();
            self.parts.extend(overlap.map(|overlap| Part::Overlap(Box::new(overlap))));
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
        let suspects = ranking.best(run.request.limit_or(SUSPECTS), room)?;
        let Some(first) = suspects.first() else { return Ok(()) };
        if let Some(frame) = &first.frame {
            self.offer("a call, line by line", Link::to(&FRAME).with("id", frame));
        }
        for suspect in suspects.iter().filter(|it| it.calls > 1 && it.frame.is_some()).take(COMPARED_SUSPECTS)
        {
            let (which, link) = match suspect.calls {
                ..=MOST_CALLS_LISTED => ("all", run.ask(&FRAMES).with("detail", "line")),
                _ => ("the odd ones of", run.ask(&OUTLIERS)),
            };
            let (name, test) = (short(&suspect.function), ranking.subject.map(|test| run.test_id(test)));
            let pattern = Pattern::new(name);
            let is_ambiguous =
                run.functions.iter().any(|it| it.name != suspect.function && pattern.matches(&it.name));
            let link =
                link.with("fn", if is_ambiguous { &suspect.function } else { name }).with_some("test", test);
            self.offer(format!("{which} {} calls", suspect.calls), link);
        }
        let passing = if ranking.has_contrast() { ranking.spectrum.passing } else { 0 };
        let weak = passing < ENOUGH_PASSING;
        let hint = "Record about twenty with it for a better one.";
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
        mut groups: Vec<errors::Group>,
        is_thorough: bool,
        root: Option<&Site>,
        room: Room,
    ) -> Result<()> {
        let all = run.ask(&ERRORS).with_some("test", subject.map(|test| run.test_id(test)));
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
        // What is caught time and again is how the code works.
        let is_telling = |group: &&errors::Group| group.count <= RARE_ERRORS || group.fate != Fate::Caught;
        let total = groups.len();
        let groups: Vec<_> = groups
            .iter()
            .take(1)
            .chain(groups.iter().skip(1).filter(is_telling))
            .take(SHOWN_ERRORS)
            .collect();
        for group in &groups {
            let frame = run.frame_id(group.first.origin.site.frame);
            self.parts.push(Part::Error(SideError {
                frame,
                story: group.sentence(run, is_thorough, room.at_most(80))?,
            }));
        }
        if let Some(lost) = groups.iter().find(|group| group.fate == Fate::Lost) {
            let request = Link::to(&FRAME).with("id", run.frame_id(lost.first.origin.site.frame));
            self.offers.retain(|offer| offer.request.url() != request.url());
            self.offers.insert(0, Offer { purpose: "the call whose error was lost".into(), request });
        }
        if !is_thorough {
            self.offer("all errors; only a sample was searched", all);
        } else if total > groups.len() {
            self.offer(counted(total - groups.len(), "more such error"), all);
        }
        Ok(())
    }
}

fn thread_name(run: &Run, stored: &StoredFrame) -> Result<String> {
    Ok(run.thread(stored.frame.thread)?.name.clone())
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
