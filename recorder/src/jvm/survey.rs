//! Decides where a method's steps begin, and what each may do before the next.

use std::ops::Range;

use backstory_store::model::Role;

use super::births::Births;
use super::class::code::Code;
use super::class::descriptor::Kind;
use super::class::{ClassFile, Member, op};
use super::effects::{self, Effect};
use super::source::Source;
use super::variables::{self, Home, Variable};

/// The code that can run from one probe to the next.
#[derive(Default)]
pub struct Stretch {
    pub start: usize,
    pub line: u32,
    pub is_loop: bool,
    /// It is a step only if something comes of it.
    pub is_quiet: bool,
    pub writes: u64,
    pub uses_statics: bool,
    /// By variable.
    pub scope: Vec<bool>,
    /// The same: it may have had a value just before.
    pub may_be_set: Vec<bool>,
}

pub struct Survey<'a> {
    pub variables: Vec<Variable<'a>>,
    /// Those that can be read at entry, which a constructor's `this` cannot.
    pub arguments: Range<usize>,
    pub births: Births,
    /// These four are by instruction.
    pub lines: Vec<Option<u32>>,
    pub effects: Vec<Effect>,
    pub assigned: Vec<Vec<usize>>,
    /// It is in a handler that covers itself, as for `synchronized`. A probe that threw there would never end.
    pub is_guarded: Vec<bool>,
    pub prologue: Stretch,
    pub stretches: Vec<Stretch>,
}

fn lines_of(code: &Code<'_>, source: &Source<'_>) -> Vec<Option<u32>> {
    let mut starts = vec![None; code.instructions.len()];
    code.lines
        .iter()
        .rev()
        .for_each(|(start, number)| starts[*start] = source.line(*number).or(starts[*start]));
    let carry = |line: &mut Option<u32>, start: Option<u32>| {
        *line = start.or(*line);
        Some(*line)
    };
    starts.into_iter().scan(None, carry).collect()
}

fn effects_of(class: &ClassFile<'_>, code: &Code<'_>) -> Vec<Effect> {
    // The iterator of a `for` loop is in no variable.
    let steps_hidden_iterator = |index: usize| {
        let is_named = |slot| code.locals.iter().any(|it| it.slot == slot && it.scope.contains(&index));
        let receiver = index.checked_sub(1).and_then(|before| code.instructions[before].loads());
        code.instructions[index].opcode() == op::INVOKEINTERFACE
            && class.pool.reference(code.instructions[index].constant()).is_some_and(|method| {
                method.class == "java/util/Iterator" && matches!(method.name, "next" | "hasNext")
            })
            && receiver.is_some_and(|(kind, slot)| kind == Kind::Reference && !is_named(slot))
            && !code.locals.is_empty()
    };
    let effect = |(index, it)| {
        if steps_hidden_iterator(index) { effects::of_iteration() } else { effects::of(it, class.pool) }
    };
    code.instructions.iter().enumerate().map(effect).collect()
}

impl<'a> Survey<'a> {
    pub fn of(
        class: &ClassFile<'a>,
        method: &Member<'a>,
        code: &Code<'a>,
        captured: usize,
        source: &Source<'_>,
    ) -> Self {
        // Older code cannot name its own class.
        const FIRST_WITH_CLASS_CONSTANTS: u16 = 49;
        let (lines, effects) = (lines_of(code, source), effects_of(class, code));
        let births = Births::of(code, class.pool);
        let mut variables = variables::parameters(class, method, code, captured);
        if let Some(this) = variables.first_mut().filter(|_| births.is_built_by_others(code, class.pool)) {
            // It can first be read when other constructors have run, which is no value at entry.
            this.role = Role::Local;
        }
        let arguments = usize::from(method.name == "<init>")..variables.len();
        variables::add_locals(code, &mut variables);
        if class.major >= FIRST_WITH_CLASS_CONSTANTS {
            variables::add_statics(class, code, &lines, &effects, &mut variables);
        }
        let assigned = |index: usize| variables::assigned(code, index, &variables, !births.is_pending[index]);
        let assigned = (0..lines.len()).map(assigned).collect();
        let mut is_guarded = vec![false; lines.len()];
        for handler in code.handlers.iter().filter(|handler| handler.covers.contains(&handler.start)) {
            is_guarded[handler.start..handler.covers.end].fill(true);
        }
        let (prologue, stretches) = Default::default();
        let mut survey =
            Self { variables, arguments, births, lines, effects, assigned, is_guarded, prologue, stretches };
        survey.find_stretches(code, source);
        survey.follow_stretches(class, code);
        survey
    }

    /// The first place from here on where a probe may go.
    pub fn unguarded(&self, place: usize) -> Option<usize> {
        (place..self.is_guarded.len()).find(|place| !self.is_guarded[*place])
    }

    fn find_stretches(&mut self, code: &Code<'_>, source: &Source<'_>) {
        let count = code.instructions.len();
        let [mut is_target, mut is_loop, mut is_listed, mut is_handler] =
            [(); 4].map(|()| vec![false; count]);
        for (index, instruction) in code.instructions.iter().enumerate() {
            for target in &instruction.targets {
                is_target[*target] = true;
                is_loop[*target] |= *target <= index;
            }
        }
        for (start, _) in code.lines.iter().filter(|(_, number)| source.line(*number).is_some()) {
            self.unguarded(*start).into_iter().for_each(|start| is_listed[start] = true);
        }
        for handler in &code.handlers {
            self.unguarded(handler.start).into_iter().for_each(|start| is_handler[start] = true);
        }
        for (start, instruction) in code.instructions.iter().enumerate() {
            let Some(line) = self.lines[start].filter(|_| !self.is_guarded[start]) else { continue };
            let goes_on = self.stretches.last().is_some_and(|last| last.line == line) && !is_target[start];
            // The jump at the end of a block has the line of the closing brace.
            let text = source.text(line);
            let only_jumps = instruction.is_goto() && text.starts_with('}');
            if is_loop[start] || is_handler[start] || is_listed[start] && !goes_on && !only_jumps {
                let (is_loop, is_quiet) =
                    (is_loop[start], !is_loop[start] && (text == "}" || !is_listed[start]));
                let scope: Vec<bool> = self.variables.iter().map(|it| self.keeps(it, start)).collect();
                let may_be_set = vec![is_handler[start]; scope.len()];
                self.stretches.push(Stretch {
                    start,
                    line,
                    is_loop,
                    is_quiet,
                    scope,
                    may_be_set,
                    writes: 0,
                    uses_statics: false,
                });
            }
        }
    }

    /// An argument stays to the end, even if its slot is used again.
    fn keeps(&self, variable: &Variable<'_>, place: usize) -> bool {
        variable.role != Role::Local || variable.is_in_scope(place)
    }

    fn follow_stretches(&mut self, class: &ClassFile<'_>, code: &Code<'_>) {
        let mut stretches = std::mem::take(&mut self.stretches);
        let mut starting = vec![None; code.instructions.len()];
        stretches.iter().enumerate().for_each(|(index, stretch)| starting[stretch.start] = Some(index));
        let scope = self.variables.iter().map(|variable| variable.role != Role::Local).collect();
        stretches.push(Stretch { scope, ..Stretch::default() });
        let mut visitor = vec![usize::MAX; starting.len()];
        for index in 0..stretches.len() {
            let stretch = &mut stretches[index];
            let (mut ahead, mut next, mut is_set) = (vec![stretch.start], Vec::new(), stretch.scope.clone());
            while let Some(place) = ahead.pop() {
                match starting[place] {
                    _ if std::mem::replace(&mut visitor[place], index) == index => {}
                    Some(other) if other != index => next.push(other),
                    _ => {
                        if let Effect::Writes(kinds) | Effect::Looks(kinds) = self.effects[place] {
                            stretch.writes |= kinds;
                        }
                        stretch.uses_statics |= self.uses_static(class, code, place);
                        self.assigned[place].iter().for_each(|variable| is_set[*variable] = true);
                        ahead.extend(code.successors(place));
                    }
                }
            }
            next.extend(stretch.is_loop.then_some(index));
            for other in next {
                stretches[other].may_be_set.iter_mut().zip(&is_set).for_each(|(all, now)| *all |= now);
            }
        }
        self.prologue = stretches.pop().unwrap_or_default();
        self.stretches = stretches;
    }

    fn uses_static(&self, class: &ClassFile<'_>, code: &Code<'_>, place: usize) -> bool {
        let instruction = &code.instructions[place];
        let is_shown = |field| self.variables.iter().any(|it| it.home == Home::Static(field));
        matches!(instruction.opcode(), op::GETSTATIC | op::PUTSTATIC)
            && class.pool.reference(instruction.constant()).is_some_and(is_shown)
    }
}
