//! Keeps a shadow of the thread's recorded frames, and reports calls, lines and exits. The two ways of
//! hearing of those, `tracing` and `monitoring`, both end here.

use alloc::borrow::ToOwned;
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use super::address_map::AddressMap;
use super::api::api;
use super::codes::Code;
use super::frame::Frame;
use super::raw::{At, Locked, NULL};
use super::values::Values;
use super::values::walk::Walk;
use super::variables::Seen;
use crate::ring::Ring;
use crate::spawns::Spawner;
use crate::wire::events::{Channel, Tag, exit};
use crate::wire::python::{Place, code_flag, first, unit};
use crate::{link, thread};

/// As many as fit between an address and the flags of an identity.
const GENERATIONS: u16 = 1 << 15;

pub struct Activation {
    pub frame: Frame,
    pub code: &'static Code,
    /// Its variables in `PythonThread::seen`.
    pub first_seen: usize,
    /// The restart in which it last sent all of its variables.
    pub stated_in: u32,
    /// `Shared::switches` when its variables were last looked at.
    pub switches: u64,
    id: u64,
    line: u32,
    /// How many of this line's calls went straight to recorded code, and the last one's unit.
    calls_seen: u32,
    last_call: isize,
    has_recorded_caller: bool,
}

pub struct PythonThread {
    pub stack: Vec<Activation>,
    pub seen: Vec<Seen>,
    pub values: Values,
}

/// A generator or coroutine that has begun.
#[derive(Default)]
struct Resumable {
    id: u64,
    resumptions: u64,
    /// A fork's child gives its copy a frame of its own.
    process: u32,
    spawner: Option<Spawner>,
    /// Its variables when it was suspended, and the thread and restart in which those were sent.
    seen: Vec<Seen>,
    stated_in: (u32, u32),
}

pub struct Shared {
    pub walk: Walk,
    /// Advances whenever an object may have been written to.
    pub era: u64,
    /// How often the running thread has changed.
    pub switches: u64,
    last_thread: At,
    pub generations: AddressMap<u16>,
    resumables: BTreeMap<Frame, Resumable>,
    /// Coroutines that have been made tasks, and have yet to begin.
    spawned: BTreeMap<Frame, (At, Spawner)>,
    /// Of threads that have yet to run recorded code.
    names: BTreeMap<At, String>,
}

pub static SHARED: Locked<Shared> = Locked::new(Shared {
    walk: Walk::new(),
    era: 1,
    switches: 0,
    last_thread: NULL,
    generations: AddressMap::new(),
    resumables: BTreeMap::new(),
    spawned: BTreeMap::new(),
    names: BTreeMap::new(),
});

pub struct Recorder<'a> {
    pub shared: &'a mut Shared,
    pub python: &'a mut PythonThread,
    pub ring: &'a mut Ring,
}

#[derive(Clone, Copy)]
pub enum Leaving {
    Return(At),
    Yield(At),
    /// With null, the exception that the frame last met.
    Raise(At),
}

/// Code that is not recorded has run, and may have written to anything.
#[inline]
pub fn note_unrecorded(thread: At) {
    SHARED.with(|shared| {
        shared.era += 1;
        shared.note_thread(thread);
    });
}

pub fn name_thread(name: Option<String>) {
    let thread = (api().thread)();
    SHARED.with(|shared| match name {
        Some(name) => shared.names.insert(thread, name),
        None => shared.names.remove(&thread),
    });
}

impl Shared {
    #[inline]
    fn note_thread(&mut self, thread: At) {
        self.switches += u64::from(core::mem::replace(&mut self.last_thread, thread) != thread);
    }
}

#[inline]
pub fn with(state: At, work: impl FnOnce(&mut Recorder<'_>) -> Option<()>) {
    SHARED.with(|shared| {
        shared.note_thread(state);
        // Another thread can write to anything without an event, in C code or in one long loop.
        shared.era += u64::from(state.at(0) != NULL || state.at(8) != NULL);
        thread::with(|thread| {
            thread.watches.restart_if_due(&mut thread.ring)?;
            if thread.python.is_none() {
                let name = shared.names.remove(&state);
                name.map_or(Some(()), |name| thread.ring.send_text(Channel::ThreadName, name.as_bytes()))?;
            }
            let new =
                || Box::new(PythonThread { stack: Vec::new(), seen: Vec::new(), values: Values::new() });
            let python = &mut **thread.python.get_or_insert_with(new);
            python.values.sender.restart = thread.watches.restarts + 1;
            work(&mut Recorder { shared, python, ring: &mut thread.ring })
        });
    });
}

/// The frame is about to run a line. No hold on the probe's state is left when injected code runs.
#[inline]
pub fn line(thread: At, frame: Frame, code: &'static Code, line: u32) {
    with(thread, |recorder| recorder.line(frame, code, line));
    if code.target.is_some() {
        super::injection::before_line(thread, frame, code, line);
    }
}

impl Activation {
    #[inline]
    fn may_have_written(&self, seen: &[Seen]) -> bool {
        // Before its first line nothing has happened, unless its beginning was not seen.
        self.code.lines.get(self.line as usize).map_or(self.id == 0, |line| {
            let seen = &seen[self.first_seen..];
            let is_accounted_for =
                line.calls <= self.calls_seen && line.augmented.is_none_or(|index| !seen[index].may_change);
            let mut operands =
                core::iter::successors(Some(line.operands), |bits| Some(bits & bits.wrapping_sub(1)))
                    .take_while(|bits| *bits != 0);
            !is_accounted_for
                && (line.operands == 0 || operands.any(|bits| !seen[bits.trailing_zeros() as usize].is_inert))
        })
    }
}

impl PythonThread {
    pub fn is_in_a_frame(&self) -> bool {
        !self.stack.is_empty()
    }
}

impl Recorder<'_> {
    #[inline]
    fn push(&mut self, frame: Frame, code: &'static Code, has_recorded_caller: bool) {
        let first_seen =
            self.python.stack.last().map_or(0, |caller| caller.first_seen + caller.code.variables.len());
        self.python.seen.truncate(first_seen);
        self.python.seen.resize(first_seen + code.variables.len(), Seen::default());
        let (switches, line) = (self.shared.switches, unit::NO_LINE);
        let (stated_in, id, calls_seen, last_call) = (0, 0, 0, -1);
        self.python.stack.push(Activation {
            frame,
            code,
            first_seen,
            stated_in,
            switches,
            id,
            line,
            calls_seen,
            last_call,
            has_recorded_caller,
        });
    }

    /// Notes what the caller's line has done so far. Gives whether that is the top recorded frame.
    #[inline]
    fn account_for_call(&mut self, callee: Frame) -> bool {
        let (below, is_direct) = callee.caller();
        if self.python.stack.last().is_none_or(|top| top.frame != below) {
            self.return_to(below);
        }
        let Some(caller) = self.python.stack.last_mut().filter(|caller| caller.frame == below) else {
            self.shared.era += 1;
            return false;
        };
        let at = below.unit();
        if is_direct && caller.code.unit(at) & unit::CALLS != 0 && at > caller.last_call {
            (caller.calls_seen, caller.last_call) = (caller.calls_seen + 1, at);
        }
        self.shared.era += u64::from(caller.may_have_written(&self.python.seen));
        true
    }

    /// A greenlet or a fork's child goes on in the middle of a line, which may make a call.
    fn return_to(&mut self, caller: Frame) -> Option<()> {
        caller.0.non_null()?;
        let code = super::codes::known(caller.code())?.code?;
        // A finaliser may run below a frame that has yet to begin, and `throw` passes through generators.
        let is_running = caller.unit() > code.start_unit && code.flags & code_flag::RESUMABLE == 0;
        if is_running { self.find(caller, code) } else { None }
    }

    /// Nothing says when an object is freed, but an `__init__` says that the one at this address is new.
    fn note_birth(&mut self, object: At) {
        let is_initialising = |caller: &Activation| {
            caller.code.is_initialiser
                && self.python.seen.get(caller.first_seen).is_some_and(|seen| seen.is_of(object))
        };
        if !self.python.stack.last().is_some_and(is_initialising) {
            let generation = self.shared.generations.get(object).unwrap_or(0);
            self.shared.generations.insert(object, (generation + 1) % GENERATIONS);
        }
    }

    /// The frame begins, or goes on after a suspension.
    #[inline]
    pub fn enter(&mut self, frame: Frame, code: &'static Code) -> Option<()> {
        if code.target.is_some() {
            super::injection::note_entry(frame, code);
        }
        let has_recorded_caller = self.account_for_call(frame);
        if let Some(receiver) = code
            .variables
            .first()
            .filter(|it| code.is_initialiser && matches!(it.place.0, Place::Slot | Place::Cell))
        {
            self.note_birth(frame.cell(receiver.place.1));
        }
        if code.flags & code_flag::RESUMABLE != 0 {
            return self.enter_resumable(frame, code, has_recorded_caller);
        }
        self.push(frame, code, has_recorded_caller);
        self.observe(0)?;
        let id = self.ring.tick(1);
        self.python.stack.last_mut()?.id = id;
        self.ring.send(Tag::Site, code.plan, code.first_site + first::ENTER_SITE, [id, frame.0.0 as u64])
    }

    fn enter_resumable(
        &mut self,
        frame: Frame,
        code: &'static Code,
        has_recorded_caller: bool,
    ) -> Option<()> {
        let process = link::process()?;
        let is_fresh = frame.unit() <= code.start_unit;
        if is_fresh {
            let spawner =
                self.shared.spawned.remove(&frame).filter(|(of, _)| *of == frame.code()).map(|(_, by)| by);
            self.shared.resumables.insert(frame, Resumable { process, spawner, ..Resumable::default() });
        }
        self.push(frame, code, has_recorded_caller);
        let Some(known) = self.shared.resumables.get_mut(&frame).filter(|known| known.process == process)
        else {
            self.python.stack.pop();
            return self.rejoin(frame, code);
        };
        if let Some(spawner) = known.spawner {
            self.ring.send_spawner(spawner)?;
        }
        let (top, restart) = (self.python.stack.last_mut()?, self.python.values.sender.restart);
        if known.stated_in == (self.ring.serial(), restart) && known.seen.len() == code.variables.len() {
            self.python.seen[top.first_seen..].copy_from_slice(&known.seen);
            top.stated_in = restart;
        }
        let (step, resumptions) = (self.ring.tick(1), known.resumptions);
        let id = if is_fresh { step } else { known.id };
        (known.id, known.resumptions) = (id, resumptions + 1);
        self.observe(0)?;
        self.ring.send(
            Tag::Site,
            code.plan,
            code.first_site + first::ENTER_SITE,
            [step, frame.0.0 as u64, id, resumptions],
        )?;
        // The rest of the line on which it stopped has no event, and is a step if anything comes of it.
        let line = if is_fresh { unit::NO_LINE } else { code.unit(frame.unit()) & unit::LINE };
        let top = self.python.stack.last_mut()?;
        (top.id, top.line) = (id, line);
        match line {
            unit::NO_LINE => Some(()),
            _ => self.ring.send(
                Tag::Site,
                code.plan,
                code.first_site + first::LINE_SITES + line,
                [self.ring.tick(1), 1],
            ),
        }
    }

    /// A frame whose beginning this thread did not see runs on: after a fork, or in another greenlet.
    #[cold]
    fn rejoin(&mut self, frame: Frame, code: &'static Code) -> Option<()> {
        let (step, process) = (self.ring.tick(2), link::process()?);
        let is_known = self.shared.resumables.get(&frame).is_some_and(|known| known.process == process);
        if code.flags & code_flag::RESUMABLE != 0 && !is_known {
            self.shared
                .resumables
                .insert(frame, Resumable { id: step - 1, resumptions: 1, process, ..Resumable::default() });
        }
        self.push(frame, code, false);
        self.ring.send(Tag::Rejoin, code.plan, code.first_site + first::ENTER_SITE, [step, frame.0.0 as u64])
    }

    #[cold]
    fn find(&mut self, frame: Frame, code: &'static Code) -> Option<()> {
        let stack = &mut self.python.stack;
        let Some(index) =
            stack.iter().rposition(|open| open.frame == frame && core::ptr::eq(open.code, code))
        else {
            return self.rejoin(frame, code);
        };
        let count = stack.drain(index + 1..).len();
        self.ring.send(Tag::Park, 0, count as u32, [])
    }

    /// Sends what the line that has just ended changed.
    #[inline]
    fn end_line(&mut self, frame: Frame, code: &'static Code) -> Option<()> {
        if !self.python.stack.last().is_some_and(|top| top.frame == frame && core::ptr::eq(top.code, code)) {
            self.find(frame, code)?;
        }
        let top = self.python.stack.last()?;
        let line = code.lines.get(top.line as usize);
        let is_untouched = !top.may_have_written(&self.python.seen);
        self.shared.era += u64::from(!is_untouched);
        if line.is_some() || !is_untouched || top.stated_in != self.python.values.sender.restart {
            self.observe(line.map_or(u64::MAX, |line| line.stores))?;
        }
        Some(())
    }

    #[inline]
    fn line(&mut self, frame: Frame, code: &'static Code, line: u32) -> Option<()> {
        self.end_line(frame, code)?;
        let top = self.python.stack.last_mut()?;
        (top.line, top.calls_seen, top.last_call) = (line, 0, -1);
        self.ring.send(Tag::Site, code.plan, code.first_site + first::LINE_SITES + line, [self.ring.tick(1)])
    }

    #[inline]
    pub fn leave(&mut self, frame: Frame, code: &'static Code, leaving: Leaving) -> Option<()> {
        self.end_line(frame, code)?;
        let Activation { has_recorded_caller, first_seen, stated_in, .. } = self.python.stack.pop()?;
        let (variable, object, how) = match leaving {
            // Nobody takes what a module or a class's body returns.
            Leaving::Return(_) if code.flags & code_flag::OPTIMIZED == 0 => {
                (first::RESULT, NULL, exit::RETURN)
            }
            Leaving::Return(result) => (first::RESULT, result, exit::RETURN),
            Leaving::Raise(exception) => (first::RESULT, exception, exit::RAISE),
            Leaving::Yield(value) => (first::YIELDED, yielded(code, value), exit::SUSPEND),
        };
        if object != NULL {
            self.report(code, variable, object)?;
        }
        // Code that is not recorded goes on, with no event.
        self.shared.era += u64::from(!has_recorded_caller);
        if how == exit::SUSPEND {
            let known = self.shared.resumables.entry(frame).or_default();
            self.python.seen[first_seen..][..code.variables.len()].clone_into(&mut known.seen);
            known.stated_in = (self.ring.serial(), stated_in);
        } else if code.flags & code_flag::RESUMABLE != 0 {
            self.shared.resumables.remove(&frame);
        }
        self.ring.send(Tag::Site, code.plan, code.first_site + first::EXIT_SITE, [self.ring.tick(1), how])
    }

    /// An exception arrives in the frame. With `first::RESULT`, one that it had met is on its way again.
    pub fn exception(
        &mut self,
        frame: Frame,
        code: &'static Code,
        variable: u32,
        exception: At,
    ) -> Option<()> {
        let is_end_of_items =
            matches!(exception.class().type_name(), b"StopIteration" | b"StopAsyncIteration");
        let is_routine = is_end_of_items && code.unit(frame.unit()) & unit::ITERATES != 0;
        if self.python.stack.last().is_none_or(|top| top.frame != frame) {
            self.find(frame, code)?;
        }
        self.shared.era += 1;
        // It may yet leave the frame, as from `await anext(items)`.
        self.report(code, if is_routine { first::RESULT } else { variable }, exception)?;
        self.ring.send(Tag::Site, code.plan, code.first_site + first::LOOK_SITE, [])
    }

    /// The running frame makes a task of a coroutine, which an event loop will start.
    pub fn spawn(&mut self, coroutine: Frame) -> Option<()> {
        if let Some(top) = self.python.stack.last().filter(|top| top.id != 0 && top.line != unit::NO_LINE) {
            let line = u64::from(top.code.plan) << 32
                | u64::from(top.code.first_site + first::LINE_SITES + top.line);
            let spawner = self.ring.spawner(self.python.stack.len(), top.id, line);
            self.shared.spawned.insert(coroutine, (coroutine.code(), spawner));
        }
        Some(())
    }
}

/// What an `await` passes up to the event loop is no value of the coroutine's.
fn yielded(code: &Code, value: At) -> At {
    match code.flags & code_flag::RESUMABLE {
        code_flag::GENERATOR => value,
        code_flag::ASYNC_GENERATOR if value.class().type_name() == b"async_generator_wrapped_value" => {
            value.at(16)
        }
        _ => NULL,
    }
}
