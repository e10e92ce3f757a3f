//! The one pass of each loop, and the visits of each line, that belong with a stop.
//!
//! That is the pass which holds the stop; of a loop that is over the last, and of one yet to come the first.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use backstory_store::StoredFrame;
use backstory_store::model::{PointId, PointKind, Step};

use crate::Result;
use crate::history::{Itinerary, Loop};
use crate::run::Run;
use crate::source::Outline;

const EVER: Range<Step> = Step(0)..Step(u64::MAX);
/// A statement of several lines comes back to its first. So may a loop that the recorder did not know for one.
const VISITS_AT_EACH_END: usize = 4;

pub(crate) struct ChosenLine {
    pub line: u32,
    /// In all passes.
    pub visits: usize,
    /// Its visits in the chosen pass.
    pub steps: Vec<Step>,
    /// Of those the latest so far, or else the first to come.
    pub step: Option<Step>,
}

/// One run of a loop, from its first pass to its last.
pub(crate) struct Round<'a> {
    /// Where each pass begins.
    pub line: u32,
    pub lines: RangeInclusive<u32>,
    /// The index of the chosen one.
    pub pass: usize,
    pub beginnings: &'a [Step],
    /// The chosen pass of the loop around it.
    outer: Range<Step>,
}

impl Round<'_> {
    fn steps_of(&self, pass: usize) -> Range<Step> {
        let begins = |pass: usize| self.beginnings.get(pass).copied().unwrap_or(self.outer.end);
        begins(pass)..begins(pass + 1)
    }
}

pub(crate) struct Passes<'a> {
    itinerary: &'a Itinerary,
    now: Step,
    /// The lines that any call of the function ran, in its own file.
    points: BTreeMap<u32, Vec<PointId>>,
    /// A loop comes before those within it. One that the chosen pass of its outer loop did not reach has no passes.
    pub rounds: Vec<Round<'a>>,
}

fn within<'a>(steps: &'a [Step], range: &Range<Step>) -> &'a [Step] {
    let from = &steps[steps.partition_point(|&step| step < range.start)..];
    &from[..from.partition_point(|&step| step < range.end)]
}

impl<'a> Passes<'a> {
    pub fn at(run: &Run, stored: &StoredFrame, itinerary: &'a Itinerary, now: Step) -> Result<Self> {
        let (function, file) = (stored.frame.function, run.function(stored.frame.function).file);
        let mut passes = Self { itinerary, now, points: BTreeMap::new(), rounds: Vec::new() };
        for (id, point) in (0..).map(PointId).zip(run.recording.points()?) {
            if (point.function, point.file) == (function, file) && point.kind != PointKind::Entry {
                passes.points.entry(point.line).or_default().push(id);
            }
        }
        let outline = Outline::of(run, file)?;
        for Loop { head, lines } in itinerary.loops() {
            let line = run.point(*head)?.line;
            let lines = *lines.start()..=outline.end_of_loop(line).max(*lines.end());
            passes.rounds.push(passes.round(&Loop { head: *head, lines }, line));
        }
        Ok(passes)
    }

    fn round(&self, found: &Loop, line: u32) -> Round<'a> {
        let outer = self.chosen_steps(&found.lines);
        let mut beginnings = within(self.itinerary.visits(found.head), &outer);
        // The last visit of a loop's line may only find that the loop is over.
        if let [earlier @ .., last] = beginnings
            && let mut body = found.lines.clone().filter(|&it| it != line).peekable()
            && body.peek().is_some()
            && body.all(|line| self.visit_among(line, &(*last..outer.end)).is_none())
        {
            beginnings = earlier;
        }
        let pass = beginnings.partition_point(|&step| step <= self.now).saturating_sub(1);
        Round { line, lines: found.lines.clone(), pass, beginnings, outer }
    }

    /// The chosen pass of the innermost loop around `lines`.
    fn chosen_steps(&self, lines: &RangeInclusive<u32>) -> Range<Step> {
        let is_around =
            |round: &&Round| round.lines.contains(lines.start()) && round.lines.contains(lines.end());
        self.rounds.iter().rfind(is_around).map_or(EVER, |round| round.steps_of(round.pass))
    }

    fn visits(&self, line: u32) -> impl Iterator<Item = &'a [Step]> + Clone {
        self.points.get(&line).into_iter().flatten().map(|&point| self.itinerary.visits(point))
    }

    /// The latest so far, or else the first to come.
    fn visit_among(&self, line: u32, steps: &Range<Step>) -> Option<Step> {
        let halves = self.visits(line).map(|all| {
            let own = within(all, steps);
            own.split_at(own.partition_point(|&step| step <= self.now))
        });
        let latest = halves.clone().filter_map(|(past, _)| past.last()).max();
        latest.or_else(|| halves.filter_map(|(_, future)| future.first()).min()).copied()
    }

    /// In whatever pass, or else its latest.
    pub fn next_visit(&self, line: u32) -> Option<Step> {
        let later =
            self.visits(line).filter_map(|all| all.get(all.partition_point(|&step| step <= self.now)));
        later.min().copied().or_else(|| self.visit_among(line, &EVER))
    }

    /// Each line that some call of the function ran.
    pub fn lines(&self) -> impl Iterator<Item = ChosenLine> {
        self.points.keys().map(|&line| {
            let steps = self.chosen_visits(line);
            let step =
                steps[..steps.partition_point(|&step| step <= self.now)].last().or(steps.first()).copied();
            ChosenLine { line, visits: self.visits(line).map(<[Step]>::len).sum(), step, steps }
        })
    }

    fn chosen_visits(&self, line: u32) -> Vec<Step> {
        let is_now = self.visits(line).any(|all| all.binary_search(&self.now).is_ok());
        let mut steps = Vec::from_iter(is_now.then_some(self.now));
        match self.rounds.iter().rfind(|round| round.line == line) {
            // The line of a loop also runs before it, and to find that it is over.
            Some(_) if is_now => {}
            Some(round) => steps
                .extend(round.beginnings.get(round.pass).copied().or(self.visit_among(line, &round.outer))),
            None => {
                let pass = self.chosen_steps(&(line..=line));
                for own in self.visits(line).map(|all| within(all, &pass)) {
                    steps.extend(
                        own.iter().take(VISITS_AT_EACH_END).chain(own.iter().rev().take(VISITS_AT_EACH_END)),
                    );
                }
            }
        }
        steps.sort_unstable();
        steps.dedup();
        steps
    }

    /// The first visit of `line` in that pass, or else the pass's beginning.
    pub fn in_pass(&self, round: &Round, pass: usize, line: u32) -> Step {
        let steps = round.steps_of(pass);
        let firsts = self.visits(line).filter_map(|all| within(all, &steps).first());
        firsts.min().copied().filter(|_| round.lines.contains(&line)).unwrap_or(steps.start)
    }
}
