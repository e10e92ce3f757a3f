//! A function as a graph of stretches, each within one line and one scope. Sites go between them.

use std::ops::Range;

use backstory_store::model::{Language, Role};
use foldhash::{HashMap, HashSet};
use iced_x86::{Mnemonic, OpKind, Register};

use super::code::{Callee, Code, Flow};
use super::effects::{Effects, Spot, Store};
use super::slots::Slot;
use crate::native::debug::functions::{Function, Line};
use crate::native::debug::sources::{Sources, has_word, is_punctuation};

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

pub struct Builder<'b, 'a> {
    pub function: &'b Function<'a>,
    pub sources: &'b Sources<'b>,
    pub code: &'b Code<'b>,
    pub effects: &'b Effects,
    pub slots: &'b [Slot],
    pub entry: usize,
    /// Where a future keeps its state.
    pub state: Option<Spot>,
}

/// Where the instructions that only take the frame down begin.
pub fn epilogue_start(code: &Code<'_>, ret: usize) -> usize {
    let is_epilogue = |index: usize| {
        let instruction = &code.instructions[index];
        matches!(instruction.mnemonic(), Mnemonic::Pop | Mnemonic::Leave | Mnemonic::Vzeroupper)
            || code.flows[index] == Flow::Next
                && instruction.op0_kind() == OpKind::Register
                && instruction.op0_register() == Register::RSP
    };
    (0..ret).rev().take_while(|index| is_epilogue(*index) && !code.is_target[index + 1]).last().unwrap_or(ret)
}

impl Builder<'_, '_> {
    pub fn build(&self) -> Graph {
        let mut graph = self.split();
        self.link(&mut graph);
        let back_edges = graph.sort();
        self.unplace_hoisted_constants(&mut graph);
        self.silence_bookkeeping(&mut graph);
        for (latch, head) in back_edges {
            graph.stretches[head].is_loop_head |= self.is_written_loop(&graph, latch, head);
        }
        graph
    }

    /// Each instruction's place and block.
    fn places(&self) -> Vec<Option<(Place, usize)>> {
        let (function, code) = (self.function, self.code);
        let mut blocks = vec![0; code.len()];
        for (index, block) in function.blocks.iter().enumerate() {
            for range in &block.ranges {
                if let Some(inside) = blocks.get_mut(code.index_from(range.start)..code.index_from(range.end))
                {
                    inside.fill(index);
                }
            }
        }
        let (mut rows, mut line) = (function.rows.iter().peekable(), None);
        let place =
            |(index, block): (usize, usize)| {
                while let Some(row) = rows.next_if(|row| row.address <= code.address(index)) {
                    line =
                        (row.line != 0).then(|| {
                            function.files.get(row.file as usize).copied().flatten().map(|file| {
                                (file, row.line.saturating_add_signed(function.line_shift as i32))
                            })
                        });
                }
                let own_line = line?;
                let line = function.blocks[block].stands_for.unwrap_or(own_line)?;
                Some((Place { body: function.blocks[block].body, line }, block))
            };
        blocks.into_iter().enumerate().map(place).collect()
    }

    fn split(&self) -> Graph {
        let code = self.code;
        let is_call = |index: usize| matches!(&code.flows[index], Flow::Call { callee, .. } if !matches!(callee, Callee::Copy | Callee::Fill));
        let returns = (0..code.len()).filter(|index| code.flows[*index] == Flow::Return);
        let exits: HashSet<usize> = returns.map(|ret| epilogue_start(code, ret).max(self.entry)).collect();
        let mut stretches: Vec<Stretch> = Vec::new();
        for (index, place) in self.places().into_iter().enumerate().skip(self.entry) {
            let (place, block) = place.unzip();
            let continues = |last: &&mut Stretch| {
                let is_straight =
                    code.falls_through(index - 1) && !matches!(code.flows[index - 1], Flow::Branch(_));
                let is_alike = last.place == place
                    && last.block == block
                    && !last.is_call
                    && !is_call(index)
                    && !code.is_target[index];
                is_straight && !exits.contains(&index) && (is_alike || last.is_exit)
            };
            match stretches.last_mut().filter(continues) {
                Some(last) => last.instructions.end += 1,
                None => {
                    let is_exit = exits.contains(&index);
                    stretches.push(Stretch {
                        instructions: index..index + 1,
                        place,
                        block,
                        is_call: is_call(index),
                        is_exit,
                        ..Stretch::default()
                    });
                }
            }
        }
        Graph { stretches, order: Vec::new(), entry: 0 }
    }

    fn link(&self, graph: &mut Graph) {
        let code = self.code;
        // A poll begins by jumping on its state. Seen from the source, each `await` simply goes on.
        let dispatch =
            self.state.and_then(|_| (self.entry..code.len()).find(|index| code.flows[*index] != Flow::Next));
        let resumptions = match dispatch.map(|index| &code.flows[index]) {
            Some(Flow::Table(targets)) => &targets[..],
            _ => &[],
        };
        for index in 0..graph.stretches.len() {
            let instructions = graph.stretches[index].instructions.clone();
            let last = instructions.end - 1;
            let way = if matches!(code.flows[last], Flow::Call { .. }) { Way::Unwind } else { Way::Normal };
            let mut jumps = code.jumps_from(last);
            if dispatch == Some(last) && !resumptions.is_empty() {
                jumps.truncate(3);
            }
            let stores = instructions.filter_map(|index| self.effects.of[index].store);
            let states = stores
                .filter(|store| Some(store.to) == self.state)
                .filter_map(|store| store.number)
                .filter(|state| *state >= 3);
            let resumed =
                states.filter_map(|state| Some((*resumptions.get(state as usize)?, Way::Resume(state))));
            let next = code.falls_through(last).then_some((last + 1, Way::Normal));
            for (target, way) in
                next.into_iter().chain(jumps.into_iter().map(|target| (target, way))).chain(resumed)
            {
                let Ok(target) =
                    graph.stretches.binary_search_by_key(&target, |stretch| stretch.instructions.start)
                else {
                    continue;
                };
                if !graph.stretches[index].to.contains(&(target, way)) {
                    graph.stretches[index].to.push((target, way));
                }
            }
        }
    }

    /// rustc stores the value of every `let x = CONSTANT` as the function begins, under its own line.
    fn unplace_hoisted_constants(&self, graph: &mut Graph) {
        let is_to_local = |index: usize| {
            let is_local = |store: Store| {
                self.slots
                    .iter()
                    .any(|slot| slot.role == Role::Local && slot.overlap(store.to, store.bytes).is_some())
            };
            self.code.flows[index] == Flow::Next
                && self.effects.of[index].store.map_or(!self.effects.of[index].is_wild, is_local)
        };
        let head = Place { body: 0, line: self.function.bodies[0].declared };
        let is_placed = |index: &usize| graph.stretches[*index].place.is_some_and(|place| place != head);
        let placed: Vec<usize> = graph.order.iter().copied().filter(is_placed).collect();
        let leading = placed
            .iter()
            .take_while(|index| graph.stretches[**index].instructions.clone().all(is_to_local))
            .count();
        let mut earliest = u32::MAX;
        for (position, index) in placed.into_iter().enumerate().take(leading + 1).rev() {
            let stretch = &mut graph.stretches[index];
            let line = stretch.place.filter(|place| place.body == 0).map_or(u32::MAX, |place| place.line.1);
            let stores = stretch.instructions.clone().any(|index| self.effects.of[index].store.is_some());
            if self.function.language == Language::Rust && position < leading && stores && line > earliest {
                (stretch.place, stretch.block) = (None, None);
            }
            earliest = earliest.min(line);
        }
    }

    /// Takes the line from code that the compiler added, and marks the lines that say nothing.
    fn silence_bookkeeping(&self, graph: &mut Graph) {
        let is_normal = graph.reached_without_unwinding();
        let mut has_acted: HashSet<Place> = HashSet::default();
        let mut has_decided: HashSet<Place> = HashSet::default();
        let mut is_quiet: HashMap<Place, bool> = HashMap::default();
        for index in graph.order.clone() {
            let stretch = &mut graph.stretches[index];
            // All that Rust does while unwinding is drop.
            if self.function.language == Language::Rust && !is_normal[index] {
                (stretch.place, stretch.block) = (None, None);
            }
            let Some(place) = stretch.place else { continue };
            if !stretch.is_exit && stretch.instructions.clone().all(|index| self.is_idle(index)) {
                // A lone jump is a step for `break;`, but not at the end of an `if` that ran long ago.
                if has_acted.contains(&place) {
                    (stretch.place, stretch.block) = (None, None);
                    continue;
                }
            } else {
                has_acted.insert(place);
            }
            if stretch.is_call
                || matches!(self.code.flows[stretch.instructions.end - 1], Flow::Branch(_) | Flow::Table(_))
            {
                has_decided.insert(place);
            }
            is_quiet
                .entry(place)
                .or_insert_with(|| self.sources.line(place.line.0, place.line.1).is_some_and(is_punctuation));
        }
        for (body, declared) in self.function.bodies.iter().enumerate() {
            // On its own line, a declaration's code only puts the arguments in place.
            let head = Place { body, line: declared.declared };
            let has_other_lines =
                is_quiet.iter().any(|(place, quiet)| place.body == body && *place != head && !quiet);
            let is_declaration = self.function.language != Language::Rust
                || self.sources.line(head.line.0, head.line.1).is_some_and(is_only_a_head);
            if has_other_lines
                && is_declaration
                && (!has_decided.contains(&head) || body == 0 && self.state.is_some())
            {
                is_quiet.insert(head, true);
            }
        }
        for stretch in &mut graph.stretches {
            stretch.is_quiet = stretch.place.is_some_and(|place| is_quiet.get(&place) == Some(&true));
        }
    }

    /// A jump, a reload, or the setting of a drop flag.
    fn is_idle(&self, index: usize) -> bool {
        let (instruction, effect) = (&self.code.instructions[index], &self.effects.of[index]);
        match instruction.mnemonic() {
            Mnemonic::Jmp | Mnemonic::Nop => !matches!(self.code.flows[index], Flow::Table(_)),
            Mnemonic::Mov if self.function.language == Language::Rust => effect.store.is_some_and(|store| {
                store.bytes == 1 && store.number.is_some_and(|flag| flag <= 1) && store.to.is_on_stack()
            }),
            // After the destructors, gcc goes back to a `return` to fetch its result.
            Mnemonic::Mov if self.function.language == Language::Cpp => {
                instruction.op0_register().full_register() == Register::RAX
                    && instruction.op1_kind() == OpKind::Register
            }
            _ => false,
        }
    }

    /// Filling an array is a loop too, but its passes are nobody's steps.
    fn is_written_loop(&self, graph: &Graph, latch: usize, head: usize) -> bool {
        let (mut pending, mut visited, mut only_place) = (vec![latch, head], HashSet::default(), None);
        while let Some(index) = pending.pop() {
            let stretch = &graph.stretches[index];
            if stretch.place.is_some_and(|place| *only_place.get_or_insert(place) != place) {
                return true;
            }
            if index != head && visited.insert(index) {
                pending.extend(stretch.from.iter().map(|(from, _)| *from));
            }
        }
        let text = only_place.map(|place| self.sources.line(place.line.0, place.line.1));
        text.is_some_and(|text| {
            text.is_none_or(|text| ["for", "while", "loop", "goto"].iter().any(|word| has_word(text, word)))
        })
    }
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

/// A signature or an attribute, with no statement after it.
fn is_only_a_head(line: &str) -> bool {
    let body =
        line.rsplit_once(") ").map_or(line, |(_, rest)| rest).split_once('{').map_or("", |(_, body)| body);
    line.starts_with("#[") || line.ends_with(['{', '(']) && !body.contains([';', '{'])
}
