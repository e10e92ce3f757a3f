//! A function as a graph of stretches, each within one line and one scope. Sites go between them.

mod builder;

use std::ops::Range;

pub use self::builder::Builder;
use crate::native::debug::functions::Line;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub body: usize,
    pub line: Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Normal,
    Unwind,
    /// From where a future stores this state to where its next poll goes on.
    Resume(u64),
}

#[derive(Default)]
pub struct Stretch {
    pub instructions: Range<usize>,
    /// `None` for code that belongs to no line of the user's.
    pub place: Option<Place>,
    /// Its lexical block, where the debug information can be believed.
    pub block: Option<usize>,
    /// Its line is a step only if it calls recorded code or changes something.
    pub is_quiet: bool,
    /// It is one call, and not a mere copy.
    pub is_call: bool,
    pub is_loop_head: bool,
    pub is_exit: bool,
    pub from: Vec<(usize, Way)>,
    pub to: Vec<(usize, Way)>,
}

pub struct Graph {
    pub stretches: Vec<Stretch>,
    /// Those that can be reached, each before its successors except around loops.
    pub order: Vec<usize>,
    /// The stretch before which the frame begins. The prologue is not in `order`.
    pub entry: usize,
}

impl Graph {
    /// Fills in `order` and the ways into each stretch, and gives the edges that close loops.
    fn sort(&mut self) -> Vec<(usize, usize)> {
        let (mut is_open, mut is_visited) =
            (vec![false; self.stretches.len()], vec![false; self.stretches.len()]);
        let (mut path, mut back_edges) = (vec![(self.entry, 0)], Vec::new());
        (is_open[self.entry], is_visited[self.entry]) = (true, true);
        while let Some((index, taken)) = path.last_mut() {
            let from = *index;
            // The last successor is visited first, so that it comes last in the order.
            let Some((to, way)) = self.stretches[from].to.iter().rev().nth(*taken).copied() else {
                is_open[from] = false;
                self.order.push(from);
                path.pop();
                continue;
            };
            *taken += 1;
            self.stretches[to].from.push((from, way));
            if is_open[to] {
                back_edges.push((from, to));
            } else if !std::mem::replace(&mut is_visited[to], true) {
                is_open[to] = true;
                path.push((to, 0));
            }
        }
        self.order.reverse();
        back_edges
    }

    fn reached_without_unwinding(&self) -> Vec<bool> {
        let (mut reached, mut pending) = (vec![false; self.stretches.len()], vec![self.entry]);
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut reached[index], true) {
                pending.extend(
                    self.stretches[index].to.iter().filter(|(_, way)| *way != Way::Unwind).map(|(to, _)| *to),
                );
            }
        }
        reached
    }

    /// Solves a forward flow problem, and gives the state on entering each stretch. `leave` gives
    /// the state along one way out of a stretch.
    pub fn forward<S: Clone + Default + PartialEq>(
        &self,
        at_entry: S,
        meet: impl Fn(&S, &S) -> S,
        leave: impl Fn(usize, &S, Way) -> S,
    ) -> Vec<S> {
        let mut states: Vec<Option<S>> = vec![None; self.stretches.len()];
        let mut is_stale = vec![false; self.stretches.len()];
        (states[self.entry], is_stale[self.entry]) = (Some(at_entry), true);
        while is_stale.contains(&true) {
            for index in &self.order {
                let Some(state) =
                    std::mem::take(&mut is_stale[*index]).then(|| states[*index].clone()).flatten()
                else {
                    continue;
                };
                for (to, way) in &self.stretches[*index].to {
                    let arriving = leave(*index, &state, *way);
                    let merged = states[*to].as_ref().map(|known| meet(known, &arriving)).or(Some(arriving));
                    is_stale[*to] |= merged != states[*to];
                    states[*to] = merged;
                }
            }
        }
        states.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// Solves a backward flow problem from empty states. `enter` is given all the states so far.
    pub fn backward<S: Clone + Default + PartialEq>(&self, enter: impl Fn(usize, &[S]) -> S) -> Vec<S> {
        let mut states = vec![S::default(); self.stretches.len()];
        let mut is_stale = vec![false; self.stretches.len()];
        self.order.iter().for_each(|index| is_stale[*index] = true);
        while is_stale.contains(&true) {
            for index in self.order.iter().rev() {
                if std::mem::take(&mut is_stale[*index]) {
                    let state = enter(*index, &states);
                    if state != states[*index] {
                        states[*index] = state;
                        self.stretches[*index].from.iter().for_each(|(from, _)| is_stale[*from] = true);
                    }
                }
            }
        }
        states
    }
}
