//! Cuts a function's code into stretches, links them, and decides which line each counts as.

use backstory_store::model::{Language, Role};
use foldhash::{HashMap, HashSet};
use iced_x86::{Mnemonic, OpKind, Register};

use super::{Graph, Place, Stretch, Way};
use crate::native::debug::functions::Function;
use crate::native::debug::sources::{Sources, has_word, is_punctuation};
use crate::native::plan::code::{Callee, Code, Flow};
use crate::native::plan::effects::{Effects, Spot, Store};
use crate::native::plan::slots::Slot;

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
        let exits: HashSet<usize> = returns.map(|ret| code.epilogue_start(ret).max(self.entry)).collect();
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

/// A signature or an attribute, with no statement after it.
fn is_only_a_head(line: &str) -> bool {
    let body =
        line.rsplit_once(") ").map_or(line, |(_, rest)| rest).split_once('{').map_or("", |(_, body)| body);
    line.starts_with("#[") || line.ends_with(['{', '(']) && !body.contains([';', '{'])
}
