//! Which test is compared with which, and which of their threads and tasks.

use std::collections::{BTreeMap, VecDeque};

use backstory_store::model::{FrameId, TestId, TestStatus};
use foldhash::HashMap;

use super::lockstep::{Lockstep, Partings};
use super::profile::Call;
use super::unequal::Excused;
use super::{Scope, Side, Sides};
use crate::Result;

/// Two tests, two calls, or what two runs did outside tests.
pub(crate) struct Pair {
    pub tests: [Option<TestId>; 2],
    /// The positions of their calls.
    pub(super) calls: [Vec<usize>; 2],
    /// The two that belong together, whatever their names.
    leaders: Option<[usize; 2]>,
    /// A test that one run lacks, or whose histories it did not keep.
    pub is_one_sided: bool,
}

#[derive(Default)]
pub(crate) struct Verdict {
    pub partings: Partings,
    /// The first outermost call, such as a thread's, that only this side has.
    pub lone: Option<(usize, FrameId)>,
}

impl Verdict {
    pub fn differs(&self) -> bool {
        self.partings.first().is_some() || self.lone.is_some()
    }
}

impl Side<'_> {
    fn calls_in(&self, test: Option<TestId>) -> Vec<usize> {
        self.profile.tests.get(&test).cloned().unwrap_or_default()
    }

    fn leader(&self, test: Option<TestId>) -> Option<usize> {
        match self.scope {
            Scope::Call(stored) => self.profile.position(stored.frame.id),
            _ => self.profile.position(self.run.test_frame(test)?),
        }
    }
}

impl Pair {
    fn new(sides: &Sides, tests: [Option<TestId>; 2]) -> Self {
        let is_of_calls = matches!(sides[0].scope, Scope::Call(_));
        let calls = [0, 1].map(|side| match tests[side] {
            _ if is_of_calls => (0..sides[side].profile.calls.len()).collect(),
            None if tests != [None, None] => Vec::new(),
            test => sides[side].calls_in(test),
        });
        let leaders = sides[0].leader(tests[0]).zip(sides[1].leader(tests[1])).map(Into::into);
        let is_one_sided = tests != [None, None] && calls[0].is_empty() != calls[1].is_empty();
        Self { tests, calls, leaders, is_one_sided }
    }

    pub(super) fn all(sides: &Sides) -> Vec<Self> {
        if !matches!(sides[0].scope, Scope::Run) {
            return vec![Self::new(sides, sides.each_ref().map(|side| side.run.test))];
        }
        // Namesakes are paired in the order of their suites.
        let mut named: BTreeMap<&str, [Vec<TestId>; 2]> = BTreeMap::new();
        for (side, Side { run, .. }) in sides.iter().enumerate() {
            let mut tests: Vec<_> = run.numbered_tests().collect();
            tests.sort_by_key(|(_, test)| &test.suite);
            tests.into_iter().for_each(|(id, test)| named.entry(&test.name).or_default()[side].push(id));
        }
        let tests = named.values().flat_map(|[a, b]| {
            (0..a.len().max(b.len())).map(|rank| [a.get(rank).copied(), b.get(rank).copied()])
        });
        let mut pairs: Vec<_> = tests.chain([[None, None]]).map(|tests| Self::new(sides, tests)).collect();
        pairs.sort_by_key(|pair| {
            let [a, b] = pair.statuses(sides);
            (a == b, a.is_none() || b.is_none(), b != Some(TestStatus::Failed), pair.tests[1])
        });
        pairs
    }

    pub fn statuses(&self, sides: &Sides) -> [Option<TestStatus>; 2] {
        [0, 1].map(|side| Some(sides[side].run.tests[self.tests[side]?.0 as usize].status))
    }

    /// Threads and tasks begin in any order, so they are paired by likeness: equal ones, then those with
    /// equal arguments, then those of one function. The rest have no partner.
    fn roots(&self, sides: &Sides) -> (Vec<[usize; 2]>, [Vec<usize>; 2]) {
        let mut roots = [0, 1].map(|side| {
            let is_root = |at: &usize| sides[side].profile.calls[*at].caller().is_none();
            let is_leader = |at: &usize| self.leaders.is_some_and(|leaders| leaders[side] == *at);
            Vec::from_iter(self.calls[side].iter().copied().filter(|at| is_root(at) && !is_leader(at)))
        });
        let mut pairs = Vec::from_iter(self.leaders);
        let likenesses: [fn(&Call) -> u64; 3] = [|call| call.whole, |call| call.inputs, |_| 0];
        for likeness in likenesses {
            let key = |side: usize, at: usize| {
                let call = &sides[side].profile.calls[at];
                (sides[side].profile.name(call.function), likeness(call))
            };
            let mut waiting: HashMap<_, VecDeque<_>> = HashMap::default();
            roots[1].drain(..).for_each(|at| waiting.entry(key(1, at)).or_default().push_back(at));
            roots[0].retain(|&at| {
                let partner = waiting.get_mut(&key(0, at)).and_then(VecDeque::pop_front);
                pairs.extend(partner.map(|partner| [at, partner]));
                partner.is_none()
            });
            roots[1].extend(waiting.into_values().flatten());
            roots[1].sort_unstable();
        }
        pairs.sort_unstable_by_key(|pair| pair[1]);
        (pairs, roots)
    }

    /// The earliest parting among their threads, by side b's clock.
    pub(super) fn judge(&self, sides: &Sides, excused: &mut Excused, seeks_flow: bool) -> Result<Verdict> {
        if self.is_one_sided {
            return Ok(Verdict::default());
        }
        let (pairs, unpaired) = self.roots(sides);
        let (mut earliest, mut notes, mut has_edits) = (Partings::default(), Vec::new(), false);
        let when = |partings: &Partings| partings.first().map_or(u64::MAX, |it| it.places[1].step.0);
        for calls in pairs {
            if sides[1].profile.calls[calls[1]].id.0 > when(&earliest) {
                break;
            }
            let mut partings = Lockstep::run(sides, excused, calls, seeks_flow)?;
            notes.append(&mut partings.notes);
            has_edits |= partings.has_edits;
            if when(&partings) < when(&earliest) {
                earliest = partings;
            }
        }
        let lone = |side: usize| Some((side, sides[side].profile.calls[*unpaired[side].first()?].id));
        Ok(Verdict { partings: Partings { notes, has_edits, ..earliest }, lone: lone(1).or(lone(0)) })
    }
}
