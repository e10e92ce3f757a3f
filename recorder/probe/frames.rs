//! Keeps a shadow of the thread's recorded frames, and reports each site that is reached.

use core::sync::atomic::Ordering::Relaxed;

use crate::entry::Registers;
use crate::plan::Plan;
use crate::spawns::{self, Spawner};
use crate::sys::{Growable, Zeroable};
use crate::thread::Thread;
use crate::variables::{Seen, locate};
use crate::wire::events::{Tag, exit};
use crate::wire::plan::{Site, SiteKind};
use crate::{futures, local, memory};

/// The first state of a Rust future that is waiting at an `await`; 0 is "not yet polled".
const FIRST_SUSPENSION: u64 = 3;

#[derive(Clone, Copy)]
pub struct Frame {
    /// The stack pointer before the call.
    address: u64,
    function: u64,
    return_address: u64,
    /// Its id in the recording, once that is known.
    id: u64,
    /// The plan and index of its last line's site.
    line: u64,
    entry: Option<&'static Site>,
    /// Its variables in `Stack::variables`.
    pub first_slot: u32,
    pub end_slot: u32,
    /// The restart in which it last sent all of its variables.
    stated_in: u32,
}

// SAFETY: it is plain numbers, and zeros are `None`.
unsafe impl Zeroable for Frame {}

pub struct Stack {
    frames: Growable<Frame>,
    pub depth: usize,
    pub variables: Growable<Seen>,
}

impl Stack {
    #[inline]
    pub fn frames(&self) -> &[Frame] {
        &self.frames[..self.depth]
    }

    #[inline]
    fn top(&mut self) -> &mut Frame {
        &mut self.frames[self.depth - 1]
    }

    #[inline]
    fn push(&mut self, address: u64, function: u64, slots: u16) -> Option<()> {
        let first_slot = self.frames().last().map_or(0, |caller| caller.end_slot);
        let end_slot = first_slot + u32::from(slots);
        self.frames.reserve(self.depth + 1)?;
        self.variables.reserve(end_slot as usize)?;
        self.variables[first_slot as usize..end_slot as usize].iter_mut().for_each(Seen::forget);
        let return_address = memory::word(address - 8)?;
        self.frames[self.depth] = Frame {
            address,
            function,
            return_address,
            id: 0,
            line: 0,
            entry: None,
            first_slot,
            end_slot,
            stated_in: u32::MAX,
        };
        self.depth += 1;
        Some(())
    }
}

impl Thread {
    #[inline]
    pub fn reach(&mut self, plan: Plan, site: &'static Site, registers: &Registers) -> Option<()> {
        memory::prefetch(plan.reads(site, 0).as_ptr());
        self.collect_output(plan)?;
        self.watches.restart_if_due(&mut self.ring)?;
        let address = registers.general[usize::from(site.cfa_register) % 16]
            .wrapping_add_signed(site.cfa_offset.into());
        let function = plan.start() + u64::from(site.function);
        match site.kind {
            SiteKind::Test => self.ring.send(Tag::Site, plan.id(), site.index, []),
            SiteKind::Enter | SiteKind::Poll => {
                self.park_dead_frames(address)?;
                self.stack.push(address, function, site.slots)?;
                if site.kind == SiteKind::Poll {
                    return self.begin_poll(plan, site, registers, address, function);
                }
                self.observe_frame(plan, site, registers)?;
                let step = self.ring.tick(site.ticks);
                self.stack.top().entry = Some(site);
                self.stack.top().id = step + 1 - u64::from(site.ticks);
                self.ring.send(Tag::Site, plan.id(), site.index, [step, address])
            }
            _ => {
                let is_this = |frame: &Frame| frame.address == address && frame.function == function;
                if !self.stack.frames().last().is_some_and(is_this) {
                    self.find_frame(plan, site, address, function)?;
                }
                let written = self.ring.head;
                self.observe_frame(plan, site, registers)?;
                match site.kind {
                    SiteKind::Look if self.ring.head == written && site.forgets == 0 => Some(()),
                    SiteKind::Look => self.ring.send(Tag::Site, plan.id(), site.index, []),
                    SiteKind::Line => {
                        self.stack.top().line = u64::from(plan.id()) << 32 | u64::from(site.index);
                        self.ring.send(Tag::Site, plan.id(), site.index, [self.ring.tick(site.ticks)])
                    }
                    _ => self.exit(plan, site, registers, function),
                }
            }
        }
    }

    #[inline]
    fn observe_frame(&mut self, plan: Plan, site: &'static Site, registers: &Registers) -> Option<()> {
        let restart = self.watches.restarts;
        let frame = self.stack.top();
        let restate = core::mem::replace(&mut frame.stated_in, restart) != restart;
        let first_slot = frame.first_slot as usize;
        let reads = plan.reads(site, if restate { site.all_reads } else { site.changed_reads });
        if reads.is_empty() {
            Some(())
        } else {
            self.observe(plan, site, reads, first_slot, restate, registers)
        }
    }

    fn begin_poll(
        &mut self,
        plan: Plan,
        site: &'static Site,
        registers: &Registers,
        address: u64,
        function: u64,
    ) -> Option<()> {
        let (future, state) = future_state(plan, site, registers)?;
        let earlier = if state == 0 { None } else { futures::resume(future, function) };
        let spawner = match self.stack.depth {
            1 if state == 0 => spawns::spawner_of(future),
            1 => futures::spawner(future, function),
            _ => None,
        };
        if let Some(spawner) = spawner {
            self.ring.send_spawner(spawner)?;
        }
        if state == 0 {
            self.observe_frame(plan, site, registers)?;
        }
        let step = self.ring.tick(site.ticks);
        let (frame, polls) = earlier
            .unwrap_or_else(|| futures::begin(future, function, step + 1 - u64::from(site.ticks), spawner));
        self.stack.top().id = frame;
        self.ring.send(Tag::Site, plan.id(), site.index, [step, address, frame, polls])
    }

    fn exit(&mut self, plan: Plan, site: &'static Site, registers: &Registers, function: u64) -> Option<()> {
        let mut is_suspended = false;
        if site.kind == SiteKind::PollExit {
            let (future, state) = future_state(plan, site, registers)?;
            is_suspended = state >= FIRST_SUSPENSION;
            if !is_suspended {
                futures::end(future, function);
            }
        }
        self.stack.depth -= 1;
        let step = self.ring.tick(site.ticks);
        if is_suspended {
            self.ring.send(Tag::Site, plan.id(), site.index, [step, exit::SUSPEND])
        } else {
            self.ring.send(Tag::Site, plan.id(), site.index, [step])
        }
    }

    /// A frame cannot be the caller if the new one lies above it, or has taken its place.
    #[inline]
    fn park_dead_frames(&mut self, address: u64) -> Option<()> {
        let interrupted = &local::get().interrupted;
        let may_be_on_another_stack = interrupted.load(Relaxed) != 0;
        interrupted.store(0, Relaxed);
        let is_alive = |frame: &Frame| {
            (frame.address > address || may_be_on_another_stack)
                && memory::word(frame.address - 8) == Some(frame.return_address)
        };
        let alive = self.stack.frames().iter().rposition(is_alive).map_or(0, |index| index + 1);
        self.park_above(alive)
    }

    #[inline]
    fn park_above(&mut self, depth: usize) -> Option<()> {
        let count = self.stack.depth - depth;
        self.stack.depth = depth;
        if count == 0 { Some(()) } else { self.ring.send(Tag::Park, 0, count as u32, []) }
    }

    /// The running frame is not the top one: after a `longjmp`, a switch of stacks or a fork.
    #[cold]
    fn find_frame(&mut self, plan: Plan, site: &Site, address: u64, function: u64) -> Option<()> {
        let is_this = |frame: &Frame| frame.address == address && frame.function == function;
        if let Some(index) = self.stack.frames().iter().rposition(is_this) {
            return self.park_above(index + 1);
        }
        self.stack.push(address, function, site.slots)?;
        self.ring.send(Tag::Rejoin, plan.id(), site.index, [self.ring.tick(2), address])
    }

    pub fn as_spawner(&self) -> Option<Spawner> {
        let top = self.stack.frames().last().filter(|top| top.id != 0)?;
        Some(self.ring.spawner(self.stack.depth, top.id, top.line))
    }

    /// An exception has left the innermost frame that is still on the machine's stack.
    pub fn unwind_top(&mut self, below: u64) -> Option<()> {
        let is_alive = |frame: &Frame| frame.address > below;
        let Some(index) = self.stack.frames().iter().rposition(is_alive) else { return Some(()) };
        self.park_above(index + 1)?;
        if let Frame { entry: Some(site), first_slot, .. } = *self.stack.top() {
            let plan = Plan::of_site(site);
            let reads = &plan.reads(site, site.all_reads + site.last_reads)[site.all_reads.into()..];
            self.observe(plan, site, reads, first_slot as usize, false, &Registers::NONE)?;
        }
        self.stack.depth = index;
        self.ring.send(Tag::Unwound, 0, 0, [self.ring.tick(1)])
    }
}

/// The address of the future that is being polled, and its state.
fn future_state(plan: Plan, site: &Site, registers: &Registers) -> Option<(u64, u64)> {
    let read = plan.reads(site, 1).first()?;
    let address = locate(plan, &read.location, registers, 0)?;
    let mut state = [0; 8];
    memory::read(address, state.get_mut(..read.size as usize)?)?;
    Some((address - u64::from(read.variable), u64::from_le_bytes(state)))
}
