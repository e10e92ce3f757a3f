//! Finds the passes of loops that a history can leave out.
//!
//! The visits so far, with every finished pass taken out, form a trail on which no loop's first
//! point appears twice. A visit of a point that is on the trail ends a pass: all that lies above
//! that point. Inner loops sit higher on the trail, so nesting needs no further knowledge.
//!
//! A resumption counts as a visit, since a line such as `yield from items` goes round without any other.

use std::collections::HashSet;
use std::hash::BuildHasher;

use backstory_store::model::{PointId, Step};
use foldhash::HashMap;
use foldhash::fast::FixedState;

/// A fold takes a line itself, so hiding fewer visits than this would gain nothing.
const LEAST_HIDDEN: u64 = 5;

/// Passes in a row, none of which was the first, the last, or the first to take its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fold {
    pub from: Step,
    /// The last step that it hides.
    pub to: Step,
    pub passes: u64,
    pub visits: u64,
    /// The visit after it.
    until: Step,
    /// Where each pass begins.
    pub head: PointId,
    is_resumed: bool,
}

/// A point, and whether the frame was resumed at it.
type Place = (PointId, bool);

/// A place on the trail, and the loop that begins there if it has been visited again.
struct Stop {
    place: Place,
    /// Stands for the exceptions that arrived at this visit.
    raised: u64,
    /// Where the point is further down the trail, if it is.
    below: Option<usize>,
    /// The height of the trail up to the nearest marked loop at or below this stop.
    floor: usize,
    /// The step and the number of the visit that began the current pass.
    began: (Step, u64),
    /// A stop is made for nearly every visit, and a random seed would cost more than the rest of it.
    paths: HashSet<u64, FixedState>,
    /// Stands for all of `paths`, in whatever order they came.
    paths_hash: u64,
    /// The latest pass, which is folded once another has ended.
    held: Option<Fold>,
}

#[derive(Default)]
pub(crate) struct Folder {
    trail: Vec<Stop>,
    /// Where each point was last put on the trail, which it may have left since.
    positions: HashMap<Place, usize>,
    folds: Vec<Fold>,
    visits: u64,
    latest: u64,
    pinned: u64,
}

impl Folder {
    /// `begins_pass` says that the recorder knows the point for the start of a pass.
    pub fn visit(&mut self, step: Step, point: PointId, begins_pass: bool) {
        self.arrive(step, (point, false), begins_pass);
    }

    pub fn resume(&mut self, step: Step) {
        match self.trail.last() {
            Some(top) => self.arrive(step, (top.place.0, true), false),
            None => self.other(step),
        }
    }

    /// An exception of this type arrived at the latest visit, which puts its pass on another path.
    pub fn raise(&mut self, type_name: &str) {
        if let Some(top) = self.trail.last_mut() {
            top.raised = hash((top.raised, type_name));
        }
    }

    fn arrive(&mut self, step: Step, place: Place, begins_pass: bool) {
        let floor = self.trail.last().map_or(0, |top| top.floor);
        let latest = self.positions.entry(place).or_default();
        let below = Some(*latest).filter(|&at| self.trail.get(at).is_some_and(|stop| stop.place == place));
        match below {
            // A loop's line often runs before the loop too; that visit began no pass.
            Some(position) if begins_pass || position >= floor => self.end_pass(position, step),
            _ => {
                *latest = self.trail.len();
                self.trail.push(Stop {
                    place,
                    raised: 0,
                    below,
                    floor: if begins_pass { self.trail.len() + 1 } else { floor },
                    began: (step, self.visits),
                    paths: HashSet::default(),
                    paths_hash: 0,
                    held: None,
                });
            }
        }
        self.visits += 1;
        self.latest = step.0;
    }

    /// Notes a step that is no visit.
    pub fn other(&mut self, step: Step) {
        self.latest = step.0;
    }

    /// The passes that are under way will not be folded.
    pub fn pin(&mut self) {
        self.pinned = self.latest;
    }

    /// The folds in order. None lies within another.
    pub fn finish(mut self) -> Vec<Fold> {
        self.folds.retain(|fold| fold.visits >= LEAST_HIDDEN);
        self.folds
    }

    fn end_pass(&mut self, position: usize, next: Step) {
        let mut path = 0;
        for stop in self.trail.drain(position + 1..).rev() {
            path = hash((path, stop.place, stop.raised, stop.paths_hash));
            if let Some(below) = stop.below {
                self.positions.insert(stop.place, below);
            }
        }
        let head = &mut self.trail[position];
        let path = hash((path, std::mem::take(&mut head.raised)));
        let (from, first_visit) = std::mem::replace(&mut head.began, (next, self.visits));
        let is_new = head.paths.insert(path);
        if is_new {
            head.paths_hash = head.paths_hash.wrapping_add(hash(path));
        }
        let pass = Fold {
            from,
            to: Step(self.latest),
            passes: 1,
            visits: self.visits - first_visit,
            until: next,
            head: head.place.0,
            is_resumed: head.place.1,
        };
        let can_fold = !is_new && self.pinned < from.0;
        if let Some(earlier) = std::mem::replace(&mut head.held, can_fold.then_some(pass)) {
            self.hide(earlier);
        }
    }

    fn hide(&mut self, pass: Fold) {
        let after = |step: Step| self.folds.iter().rposition(|fold| fold.from < step).map_or(0, |at| at + 1);
        let inner = after(pass.from)..after(pass.until);
        match self.folds[..inner.start].last_mut() {
            Some(fold)
                if fold.until == pass.from
                    && (fold.head, fold.is_resumed) == (pass.head, pass.is_resumed) =>
            {
                let (passes, visits) = (fold.passes + 1, fold.visits + pass.visits);
                *fold = Fold { from: fold.from, passes, visits, ..pass };
                self.folds.drain(inner);
            }
            _ => drop(self.folds.splice(inner, [pass])),
        }
    }
}

/// With a fixed seed, so that every page of a history folds alike.
fn hash(value: impl std::hash::Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a point, a capital begins a pass, and `!` is a pinned step.
    fn folded(visits: &str) -> String {
        let mut folder = Folder::default();
        for (step, letter) in (1..).map(Step).zip(visits.bytes()) {
            match letter {
                b'!' => {
                    folder.other(step);
                    folder.pin();
                }
                _ => folder.visit(step, PointId(letter.into()), letter.is_ascii_uppercase()),
            }
        }
        let mut shown = visits.to_owned();
        for fold in folder.finish().iter().rev() {
            shown.replace_range(fold.from.0 as usize - 1..fold.to.0 as usize, &format!("({})", fold.passes));
        }
        shown
    }

    #[test]
    fn keeps_the_first_and_the_last_pass() {
        assert_eq!(folded(&format!("a{}Lz", "Lb".repeat(100))), "aLb(98)LbLz");
    }

    #[test]
    fn a_repeated_point_is_a_loop_too() {
        assert_eq!(folded(&format!("a{}lz", "lb".repeat(100))), "alb(98)lblz");
        assert_eq!(folded(&"l".repeat(100)), "l(97)ll");
    }

    #[test]
    fn keeps_each_new_path_once() {
        let plain = "Lb".repeat(10);
        assert_eq!(folded(&format!("{plain}Lbc{plain}Lbc{plain}L")), "Lb(9)Lbc(20)LbL");
    }

    #[test]
    fn folds_nested_loops_whatever_their_lengths() {
        let passes: String = (10..20).map(|inner| format!("O{}Ic", "Ib".repeat(inner))).collect();
        assert_eq!(folded(&format!("{passes}Oz")), "OIb(8)IbIc(8)OIb(17)IbIcOz");
    }

    #[test]
    fn a_new_inner_path_keeps_its_outer_pass() {
        let plain = "OIbIc".repeat(5);
        assert_eq!(folded(&format!("{plain}OIbIxIc{plain}O")), "OIbIc(4)OIbIxIc(4)OIbIcO");
    }

    #[test]
    fn a_line_that_also_ran_before_the_loop_does_not_split_passes() {
        assert_eq!(folded(&format!("f{}Lz", "Lfb".repeat(10))), "fLfb(8)LfbLz");
    }

    #[test]
    fn keeps_a_pinned_pass() {
        let plain = "Lb".repeat(10);
        assert_eq!(folded(&format!("{plain}Lb!{plain}L")), "Lb(9)Lb!(9)LbL");
    }

    #[test]
    fn leaves_short_loops_whole() {
        assert_eq!(folded("LbLbLbLbL"), "LbLbLbLbL");
    }
}
