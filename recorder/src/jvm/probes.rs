//! Puts the calls of `recorder/java/Probe.java` into a method.

use std::ops::Range;

use backstory_store::model::Role;

use super::births::Birth;
use super::class::assemble::{Catcher, Edits, Snippet};
use super::class::code::{Code, Handler, Parameter};
use super::class::descriptor::{self, Kind};
use super::class::pool::{Additions, Reference};
use super::class::stack_map::{Type, by_slot};
use super::class::{ClassFile, op};
use super::effects::{self, Effect};
use super::survey::Survey;
use super::variables::{Home, local_of};

pub const PROBE: &str = "java/backstory/Probe";
const FRAME: &str = "java/backstory/Frame";
/// So many references and whole numbers can be passed in one call at entry, which takes this much stack.
const PASSED_AT_ONCE: [usize; 2] = [3, 2];
const ENTRY_STACK: u16 = 9;
/// HotSpot inlines no method longer than this, so a shorter one is padded where an exception leaves it. Inlining
/// gains nothing beside the probes' calls, and doubles the time that the JVM's compilers take.
const NEVER_INLINED_BYTES: usize = 325;

pub struct Inserter<'s, 'a> {
    pub class: &'s ClassFile<'a>,
    pub code: &'s Code<'a>,
    pub survey: &'s Survey<'a>,
    pub additions: &'s mut Additions,
}

impl<'a> Inserter<'_, 'a> {
    /// `id`: the numbers of the plan and of the method in it.
    pub fn insert(&mut self, id: u32, edits: &mut Edits<'a>) {
        edits.local = Some(FRAME);
        edits.extra_stack = edits.extra_stack.max(ENTRY_STACK.saturating_sub(self.code.max_stack));
        self.enter(id, &mut edits.prologue);
        self.note_arrivals(edits);
        for (index, stretch) in self.survey.stretches.iter().enumerate() {
            self.call(&mut edits.before[stretch.start], "line", None, Some(index as i32));
        }
        self.note_late_names(edits);
        for index in (0..self.code.instructions.len()).filter(|index| !self.survey.is_guarded[*index]) {
            self.announce_call(index, edits);
            self.surround(index, &mut edits.before[index], &mut edits.after[index]);
        }
        // A store that was passed over is told of as soon as it can be.
        for index in (0..self.code.instructions.len()).filter(|index| self.survey.is_guarded[*index]) {
            if let Some(place) = self.follows_straight(index) {
                self.note_store(index, &mut edits.before[place]);
            }
        }
        edits.catchers.extend([Birth::Unborn, Birth::Born].into_iter().filter_map(|it| self.catcher(it)));
    }

    /// Calls the probe with a value that is on the stack, the frame and a number.
    fn call(&mut self, snippet: &mut Snippet, name: &str, value: Option<Kind>, number: Option<i32>) {
        snippet.load(Kind::Reference, self.code.max_locals);
        if let Some(number) = number {
            snippet.number(number, self.additions);
        }
        let (first, last) = (value.map_or("", Kind::descriptor), number.map_or("", |_| "I"));
        let descriptor = &format!("({first}L{FRAME};{last})V");
        snippet.call(Reference { class: PROBE, name, descriptor }, self.additions);
    }

    fn send(&mut self, snippet: &mut Snippet, variable: usize) {
        let (kind, home) = (self.survey.variables[variable].kind, self.survey.variables[variable].home);
        if let Home::Slot(slot) = home {
            self.call(snippet.load(kind, slot), "store", Some(kind), Some(variable as i32));
        }
    }

    fn enter(&mut self, id: u32, prologue: &mut Snippet) {
        let (frame, survey) = (self.code.max_locals, self.survey);
        let owner = |snippet: &mut Snippet| match survey.variables.iter().any(|it| it.role == Role::Global) {
            true => _ = snippet.constant(self.class.this),
            false => _ = snippet.op(op::ACONST_NULL),
        };
        prologue.number(id as i32, self.additions);
        let parameters = if let Some(arguments) = self.all_arguments() {
            owner(prologue);
            prologue.append(&arguments);
            format!("ILjava/lang/Class;{}JJ", Kind::Reference.descriptor().repeat(PASSED_AT_ONCE[0]))
        } else {
            let enter = Reference { class: PROBE, name: "enter", descriptor: &format!("(I)L{FRAME};") };
            prologue.call(enter, self.additions).store(Kind::Reference, frame);
            let mut last = Snippet::default();
            owner(last.load(Kind::Reference, frame));
            survey.arguments.clone().for_each(|argument| self.send(prologue, argument));
            prologue.append(&last);
            format!("L{FRAME};Ljava/lang/Class;")
        };
        let begin =
            Reference { class: PROBE, name: "begin", descriptor: &format!("({parameters})L{FRAME};") };
        prologue.call(begin, self.additions).store(Kind::Reference, frame);
    }

    /// Loads the arguments for one call, if they fit.
    fn all_arguments(&self) -> Option<Snippet> {
        let arguments = self.survey.variables[self.survey.arguments.clone()].iter();
        let (references, numbers): (Vec<_>, Vec<_>) = arguments.partition(|it| it.kind == Kind::Reference);
        let mut snippet = Snippet::default();
        for (group, most, filler) in
            [(references, PASSED_AT_ONCE[0], op::ACONST_NULL), (numbers, PASSED_AT_ONCE[1], op::LCONST_0)]
        {
            for argument in &group {
                match (argument.home, argument.kind) {
                    (Home::Slot(slot), Kind::Int) => snippet.load(Kind::Int, slot).op(op::I2L),
                    (Home::Slot(slot), kind @ (Kind::Long | Kind::Reference)) => snippet.load(kind, slot),
                    _ => return None,
                };
            }
            (0..most.checked_sub(group.len())?).for_each(|_| _ = snippet.op(filler));
        }
        Some(snippet)
    }

    /// The first unguarded place after a guarded one, if nothing else leads there.
    fn follows_straight(&self, guarded: usize) -> Option<usize> {
        let place = self.survey.unguarded(guarded)?;
        let (between, slot) = (guarded + 1..=place, self.code.instructions[guarded].stores()?.1);
        let targets = self.code.instructions.iter().flat_map(|it| it.targets.iter().copied());
        let mut joins = targets.chain(self.code.handlers.iter().map(|handler| handler.start));
        let keeps_slot = self.code.instructions[guarded + 1..place]
            .iter()
            .all(|it| it.falls_through() && it.stores().is_none_or(|(_, other)| other != slot));
        (keeps_slot && !joins.any(|join| between.contains(&join))).then_some(place)
    }

    /// Whether the compiler made the handler, for `finally` or for closing a resource.
    fn throws_again(&self, handler: &Handler) -> bool {
        let is_nameless = self.survey.assigned[handler.start].is_empty() && !self.code.locals.is_empty();
        handler.catches == 0
            || is_nameless && self.class.pool.class(handler.catches) == Some("java/lang/Throwable")
    }

    /// Where such a handler throws its exception again: the first `athrow` of the slot that it was put in.
    fn rethrow_of(&self, handler: &Handler) -> Option<usize> {
        let code = self.code.instructions.get(handler.start..).filter(|_| self.throws_again(handler))?;
        // A coverage tool's code may come before the store, and before the `athrow`.
        let (stored, kept) = code.iter().enumerate().find_map(|(at, it)| Some((at, it.stores()?)))?;
        let mut is_loaded = false;
        for (at, instruction) in code.iter().enumerate().skip(stored + 1) {
            match instruction.opcode() {
                op::ATHROW if is_loaded => return Some(handler.start + at),
                _ if instruction.stores().is_some_and(|(_, slot)| slot == kept.1) => return None,
                op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => is_loaded = false,
                _ => is_loaded |= instruction.loads() == Some(kept),
            }
        }
        None
    }

    fn note_arrivals(&mut self, edits: &mut Edits<'_>) {
        let mut handlers: Vec<&Handler> = self.code.handlers.iter().collect();
        handlers.sort_by_key(|handler| handler.start);
        handlers.dedup_by_key(|handler| handler.start);
        for handler in handlers {
            if let Some(place) = self.rethrow_of(handler).filter(|place| !self.survey.is_guarded[*place]) {
                self.call(edits.before[place].op(op::DUP), "passes", Some(Kind::Reference), None);
            }
            let stored = self.code.instructions[handler.start].stores();
            let snippet = match (self.survey.is_guarded[handler.start], stored) {
                (false, _) => edits.before[handler.start].op(op::DUP),
                (true, Some((kind, slot))) => match self.follows_straight(handler.start) {
                    Some(place) => edits.before[place].load(kind, slot),
                    None => continue,
                },
                (true, None) => continue,
            };
            self.call(snippet, "caught", Some(Kind::Reference), None);
        }
    }

    /// A suspending function of Kotlin's names its parameters only where it is not being resumed.
    fn note_late_names(&mut self, edits: &mut Edits<'_>) {
        let (code, survey) = (self.code, self.survey);
        for (index, variable) in survey.variables.iter().enumerate().filter(|(_, it)| it.role == Role::Local)
        {
            let is_its =
                |it: &&Parameter<'_>| (Home::Slot(it.slot), it.kind) == (variable.home, variable.kind);
            let Some(parameter) = code.parameters.iter().find(is_its).filter(|it| it.descriptor.is_some())
            else {
                continue;
            };
            for place in variable.scopes.iter().filter(|scope| !scope.is_empty()).map(|scope| scope.start) {
                let Some((start, frame)) = code.frames.iter().rfind(|(start, _)| *start <= place) else {
                    continue;
                };
                let is_untouched = code.instructions[*start..place].iter().all(|it| it.stores().is_none());
                let has_it = frame.locals.get(usize::from(parameter.slot)) == Some(&parameter.at_entry);
                if has_it && is_untouched && !survey.is_guarded[place] {
                    self.send(&mut edits.before[place], index);
                }
            }
        }
    }

    fn note_store(&mut self, index: usize, snippet: &mut Snippet) {
        self.survey.assigned[index].iter().for_each(|variable| self.send(snippet, *variable));
    }

    /// What a call can write to depends on the class of its receiver, which lies under the arguments.
    fn announce_call(&mut self, index: usize, edits: &mut Edits<'_>) -> Option<()> {
        let (probe, signature) = match self.survey.effects[index] {
            Effect::Writes(_) => return None,
            Effect::Looks(_) => ("look", None),
            Effect::Calls(signature) => ("call", Some(signature)),
        };
        let (instruction, before) = (&self.code.instructions[index], &mut edits.before[index]);
        let method = self.class.pool.reference(instruction.constant())?;
        if !effects::has_receiver(method.name, instruction.opcode() == op::INVOKESTATIC) {
            self.call(before, probe, None, signature);
            return Some(());
        }
        let (mut set_aside, mut slots) = (Vec::new(), 0_u16);
        for kind in descriptor::split(method.descriptor)?.0.into_iter().map(Kind::of) {
            set_aside.push((kind, self.code.max_locals.saturating_add(slots).saturating_add(1)));
            slots = slots.checked_add(kind.slots()).filter(|slots| *slots < 256)?;
        }
        let copying: &[u8] = match slots {
            0 | 3.. => &[op::DUP],
            1 => &[op::DUP2, op::POP],
            2 => &[op::DUP2_X1, op::POP2, op::DUP_X2],
        };
        if slots < 3 {
            set_aside.clear();
        } else {
            edits.spare_locals = edits.spare_locals.max(slots);
        }
        set_aside.iter().rev().for_each(|&(kind, slot)| _ = before.store(kind, slot));
        copying.iter().for_each(|opcode| _ = before.op(*opcode));
        self.call(before, probe, Some(Kind::Reference), signature);
        for (kind, slot) in set_aside {
            before.load(kind, slot);
            if kind == Kind::Reference {
                // An interpreted frame would keep the object alive.
                before.op(op::ACONST_NULL).store(kind, slot);
            }
        }
        Some(())
    }

    fn surround(&mut self, index: usize, before: &mut Snippet, after: &mut Snippet) {
        self.note_store(index, after);
        if self.survey.births.own[index] == Birth::Super {
            self.call(before, "callSuper", None, None);
            self.send(after, 0);
            self.call(after, "born", None, None);
        }
        if self.code.instructions[index].returns() {
            let result = (self.code.result != "V").then(|| Kind::of(self.code.result));
            result.into_iter().for_each(|kind| _ = before.duplicate(kind));
            self.call(before, "giveBack", result, None);
        }
    }

    /// The verifier accepts no handler over the call that ends `Unborn`.
    fn catcher(&mut self, birth: Birth) -> Option<Catcher<'a>> {
        let (mut covers, mut start) = (Vec::<Range<usize>>::new(), 0);
        for run in self.survey.births.own.chunk_by(|a, b| a == b) {
            covers.extend((run[0] == birth).then_some(start..start + run.len()));
            start += run.len();
        }
        covers.first()?;
        let declared = |parameter: &Parameter<'a>| match parameter.at_entry {
            Type::Unborn if birth == Birth::Born => Type::Object(self.class.name),
            other => other,
        };
        let mut locals = by_slot(&self.code.parameters.iter().map(declared).collect::<Vec<_>>());
        for parameter in
            self.code.parameters.iter().filter(|it| it.at_entry != Type::Unborn || birth == Birth::Born)
        {
            let slot = usize::from(parameter.slot);
            if !self.keeps_type(parameter, locals[slot], &covers) {
                locals[slot] = Type::Top;
            }
        }
        let mut code = Snippet::default();
        self.call(code.op(op::DUP), "raise", Some(Kind::Reference), None);
        (self.code.length..NEVER_INLINED_BYTES).for_each(|_| _ = code.op(op::NOP));
        code.op(op::ATHROW);
        Some(Catcher { covers, locals, code })
    }

    /// The verifier would be content with no types at all, but Byte Buddy, and so Mockito, insists on the
    /// parameters'. An optimiser may have used their slots for something else.
    fn keeps_type(&self, parameter: &Parameter<'_>, declared: Type<'_>, covers: &[Range<usize>]) -> bool {
        let (code, end) = (self.code, parameter.slot + parameter.kind.slots());
        let mut frames = code.frames.iter().filter(|(place, _)| covers.iter().any(|it| it.contains(place)));
        let mut stores =
            code.instructions.iter().enumerate().filter_map(|(index, it)| Some((index, it.stores()?)));
        let is_assignment =
            |index| local_of(code, parameter).is_some_and(|local| local.scope.contains(&index));
        frames.all(|(_, frame)| frame.locals.get(usize::from(parameter.slot)) == Some(&declared))
            && stores.all(|(index, (kind, slot))| {
                let is_apart = slot.saturating_add(kind.slots()) <= parameter.slot || slot >= end;
                let is_alike = (kind, slot) == (parameter.kind, parameter.slot);
                is_apart || is_alike && (kind != Kind::Reference || is_assignment(index))
            })
    }
}
