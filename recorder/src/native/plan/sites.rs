//! Chooses where a function gets probes, and which variables each has to look at.
//!
//! There is one wherever the line changes. More go within a line where a value would otherwise be
//! gone before the next one. Each looks only at what may have changed since the one before.

use backstory_store::model::{Language, Role};

use super::bits::Bits;
use super::code::{Code, Flow};
use super::graph::{Graph, Place, Way};
use super::lifetimes::{Lifetimes, Standing};
use super::slots::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Enter,
    Line { place: Place, is_loop: bool, is_quiet: bool },
    Look,
    Exit,
}

pub struct Chosen {
    pub purpose: Purpose,
    /// The instruction that it comes before.
    pub before: usize,
    /// Only control that falls through from the instruction before reaches it.
    pub is_before_label: bool,
    pub scope: Bits,
    pub observes: Bits,
    /// Unchanged, but wanted by a decoder that has missed what came before.
    pub restates: Bits,
    pub assigned: Bits,
    pub fresh: Bits,
    pub moved: Bits,
    /// By owned part: what has been moved out of variables that still show.
    pub moved_parts: Bits,
    pub forgets: Bits,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Current {
    #[default]
    Unknown,
    Line(Place),
    /// A pass of a loop has begun, and its first line is yet to come.
    NewPass,
}

#[derive(Clone, Default, PartialEq)]
struct Pending {
    changed: Bits,
    stored: Bits,
    /// The frame may have sent a value for these.
    sent: Bits,
}

impl Pending {
    fn merged(&self, other: &Self) -> Self {
        Self {
            changed: &self.changed | &other.changed,
            stored: &self.stored | &other.stored,
            sent: &self.sent | &other.sent,
        }
    }
}

struct Chooser<'c> {
    graph: &'c Graph,
    lifetimes: &'c Lifetimes,
    everything: Bits,
    /// The bindings of Rust's patterns. Debug information has those of a `while let` in scope at the
    /// loop's head, where the last pass's are gone.
    of_patterns: Bits,
    lines: Vec<Option<Purpose>>,
    /// The variables whose `let` has no code of its own, each with its line.
    constants: Vec<(Place, usize)>,
    looks_first: Vec<bool>,
    looks_last: Vec<bool>,
}

pub fn choose(
    graph: &Graph,
    lifetimes: &Lifetimes,
    slots: &[Slot],
    code: &Code<'_>,
    language: Language,
) -> Vec<Chosen> {
    let none = vec![false; graph.stretches.len()];
    let everything: Bits = (0..slots.len()).collect();
    let has_code =
        |place: &Place| graph.order.iter().any(|index| graph.stretches[*index].place == Some(*place));
    let mut constants: Vec<(Place, usize)> = (0..slots.len())
        .filter_map(|slot| Some((slots[slot].let_at.filter(|place| !has_code(place))?, slot)))
        .collect();
    constants.sort_by_key(|(place, _)| place.line.1);
    let mut chooser = Chooser {
        graph,
        lifetimes,
        everything,
        of_patterns: (0..slots.len())
            .filter(|slot| language == Language::Rust && slots[*slot].role == Role::Local)
            .filter(|slot| slots[*slot].let_at.is_none())
            .collect(),
        lines: line_sites(graph),
        constants,
        looks_first: none.clone(),
        looks_last: none,
    };

    let at_entry = &lifetimes.before[graph.entry].assigned;
    let given: Bits =
        at_entry.iter().filter(|slot| slots[*slot].block == 0 && slots[*slot].role != Role::Local).collect();
    let pending =
        Pending { changed: &chooser.everything - &given, stored: at_entry - &given, sent: given.clone() };
    let pending = chooser.settle(pending);

    let mut chosen = vec![Chosen {
        purpose: Purpose::Enter,
        before: graph.stretches[graph.entry].instructions.start,
        is_before_label: true,
        scope: given.clone(),
        observes: given.clone(),
        restates: Bits::default(),
        assigned: given.clone(),
        fresh: given,
        moved: Bits::default(),
        moved_parts: Bits::default(),
        forgets: Bits::default(),
    }];
    let mut reached = graph.order.clone();
    reached.sort_unstable();
    for index in reached {
        let instructions = &graph.stretches[index].instructions;
        let ends_in_jump = !matches!(code.flows[instructions.end - 1], Flow::Next | Flow::Call { .. });
        chooser.through(index, &pending[index], &mut |mut site, is_last| {
            (site.before, site.is_before_label) = match (is_last, ends_in_jump) {
                (false, _) => (instructions.start, false),
                (true, true) => (instructions.end - 1, false),
                (true, false) => (instructions.end, true),
            };
            chosen.push(site);
        });
    }
    chosen
}

fn line_sites(graph: &Graph) -> Vec<Option<Purpose>> {
    let arriving = |index: usize, current: Current| {
        if graph.stretches[index].is_loop_head { Current::NewPass } else { current }
    };
    let counted = |index: usize| {
        let stretch = &graph.stretches[index];
        stretch.place.filter(|_| !stretch.is_quiet || stretch.is_call)
    };
    let meet = |a: &Current, b: &Current| match (a, b) {
        (Current::NewPass, _) | (_, Current::NewPass) => Current::NewPass,
        _ if a == b => *a,
        _ => Current::Unknown,
    };
    let current = graph.forward(Current::Unknown, meet, |index, current, way| {
        match (arriving(index, *current), counted(index)) {
            _ if matches!(way, Way::Resume(_)) => Current::Unknown,
            (Current::NewPass, _) if graph.stretches[index].is_quiet => Current::NewPass,
            (_, Some(place)) => Current::Line(place),
            (current, None) => current,
        }
    });
    let site = |(index, current): (usize, Current)| {
        let (place, current, is_quiet) =
            (counted(index)?, arriving(index, current), graph.stretches[index].is_quiet);
        (current != Current::Line(place)).then_some(Purpose::Line {
            place,
            is_loop: current == Current::NewPass && !is_quiet,
            is_quiet,
        })
    };
    current.into_iter().enumerate().map(site).collect()
}

impl Chooser<'_> {
    /// Adds looks until no value is lost, and gives what is pending on entering each stretch.
    fn settle(&mut self, at_entry: Pending) -> Vec<Pending> {
        let graph = self.graph;
        let mut states = vec![Pending::default(); graph.stretches.len()];
        states[graph.entry] = at_entry.clone();
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            for index in &graph.order {
                let state = states[*index].clone();
                self.add_looks(*index, &state);
                let leaving = self.through(*index, &state, &mut |_, _| {});
                for (to, way) in &graph.stretches[*index].to {
                    let merged = states[*to].merged(&self.along(&leaving, *way));
                    is_settled &= merged == states[*to];
                    states[*to] = merged;
                }
            }
        }
        states
    }

    /// After a suspension the probe starts afresh, and another thread may have been at work.
    fn along(&self, leaving: &Pending, way: Way) -> Pending {
        match way {
            Way::Resume(_) => Pending { changed: self.everything.clone(), ..leaving.clone() },
            _ => leaving.clone(),
        }
    }

    fn add_looks(&mut self, index: usize, pending: &Pending) {
        let (stretch, lifetimes) = (&self.graph.stretches[index], self.lifetimes);
        let (before, scope) = (&lifetimes.before[index], &lifetimes.scope[index]);
        let readable = before.readable();
        let leaves_scope = (&pending.changed & &readable & &before.scope) - scope;
        // A call may free what a new value points at.
        let meets_call = stretch.is_call && !(&pending.stored & &readable & scope).is_empty();
        let is_caught = stretch.from.iter().any(|(_, way)| *way == Way::Unwind)
            && !(&pending.changed & &readable & &before.scope).is_empty();
        let ends = &pending.changed & &readable & scope & &lifetimes.deeds[index].ends;
        self.looks_first[index] |= !leaves_scope.is_empty() || meets_call || is_caught || !ends.is_empty();

        let after = &lifetimes.after[index];
        let at_risk = self.through(index, pending, &mut |_, _| {}).changed & &after.readable() & &after.scope;
        let is_lost = |(to, way): &(usize, Way)| {
            let next = &lifetimes.before[*to];
            *way == Way::Normal
                && !(&at_risk - &(next.readable() & &(&next.scope | &lifetimes.scope[*to]))).is_empty()
        };
        self.looks_last[index] |= !at_risk.is_empty() && stretch.to.iter().any(is_lost);
    }

    /// Passes the stretch's sites to `found`, each with whether it comes last, and gives what is
    /// pending afterwards.
    fn through(&self, index: usize, pending: &Pending, found: &mut impl FnMut(Chosen, bool)) -> Pending {
        let (stretch, lifetimes) = (&self.graph.stretches[index], self.lifetimes);
        let (before, scope, deeds) =
            (&lifetimes.before[index], &lifetimes.scope[index], &lifetimes.deeds[index]);
        let mut pending = pending.clone();
        let arriving = self
            .constants
            .iter()
            .filter(|(_, slot)| scope.has(*slot) && !before.scope.has(*slot) && before.assigned.has(*slot));
        if let Some(Purpose::Line { is_loop: false, .. }) = self.lines[index] {
            // Each gets a step on its own line, so that its value does not seem to come from another.
            let mut unseen: Bits = arriving.clone().map(|(_, slot)| *slot).collect();
            for (place, slot) in arriving {
                let purpose = Purpose::Line { place: *place, is_loop: false, is_quiet: false };
                found(self.site(purpose, before, &(scope - &unseen), &mut pending), false);
                unseen = unseen - &Bits::from_iter([*slot]);
            }
        }
        let look = (self.looks_first[index] && !stretch.is_exit).then_some(Purpose::Look);
        for purpose in self.lines[index].or(look).into_iter().chain(stretch.is_exit.then_some(Purpose::Exit))
        {
            found(self.site(purpose, before, scope, &mut pending), false);
        }
        let stored = (&deeds.lends - &before.assigned) | &deeds.stores;
        pending.changed = pending.changed | &deeds.disturbs | &stored | &(&self.everything - scope);
        pending.stored = pending.stored | &stored;
        if self.looks_last[index] {
            found(self.site(Purpose::Look, &lifetimes.after[index], scope, &mut pending), true);
        }
        pending
    }

    fn site(&self, purpose: Purpose, standing: &Standing, scope: &Bits, pending: &mut Pending) -> Chosen {
        let in_sight = (&standing.scope | scope) - &standing.moved;
        let observes = &in_sight & &pending.changed & &(&standing.assigned | &pending.sent);
        let is_exit = purpose == Purpose::Exit;
        let moved = &standing.moved & scope & &pending.changed & &pending.sent;
        let lasting = match purpose {
            Purpose::Line { is_loop: true, .. } => scope - &(&self.of_patterns - &standing.assigned),
            _ => scope.clone(),
        };
        let forgets = (&pending.sent | &observes) - &lasting;
        let site = Chosen {
            purpose,
            before: 0,
            is_before_label: false,
            scope: lasting.clone(),
            restates: (in_sight & &lasting & &(&standing.assigned | &pending.sent))
                - &observes
                - &standing.spent,
            assigned: standing.assigned.clone(),
            fresh: &pending.stored & &observes,
            moved: if is_exit { Bits::default() } else { moved },
            moved_parts: standing.moved_parts.clone(),
            forgets: if is_exit { Bits::default() } else { forgets },
            observes,
        };
        pending.changed = &pending.changed - &site.observes - &site.moved;
        pending.stored = &pending.stored - &site.observes;
        pending.sent = (&pending.sent | &site.observes) & &lasting;
        site
    }
}
