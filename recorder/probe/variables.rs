//! Carries out a site's reads: sends each variable that differs from what its frame last sent.

use crate::entry::Registers;
use crate::memory::Small;
use crate::plan::Plan;
use crate::sys::Zeroable;
use crate::thread::Thread;
use crate::watches::Subject;
use crate::wire::events::{Absence, Tag};
use crate::wire::plan::{Action, Location, Read, SMALL_BYTES, Site, base, read_flag};
use crate::{heap, memory};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen = 0,
    Sent,
    /// A callee took it, which is yet to be reported.
    Taken,
    /// Stays absent until it is assigned again.
    Gone,
    Moved,
}

/// What a frame last sent for one variable.
#[derive(Clone, Copy)]
pub struct Seen {
    bytes: Small,
    address: u64,
    /// The version of its watch, which is unique in the thread.
    version: u64,
    /// How often the blocks that it points at had been freed when it was assigned.
    frees: u32,
    /// Stands for the rest of a variable that is too large for `bytes`.
    fingerprint: u32,
    size: u32,
    state: State,
}

// SAFETY: it is plain numbers, and 0 is `Unseen`.
unsafe impl Zeroable for Seen {}

impl Seen {
    #[inline]
    pub fn forget(&mut self) {
        self.state = State::Unseen;
        self.address = 0;
    }
}

#[inline]
pub fn locate(plan: Plan, location: &Location, registers: &Registers, kept: u64) -> Option<u64> {
    let base = match location.base {
        register @ 0..16 => registers.general[usize::from(register)],
        base::IMAGE => plan.bias,
        _ if kept == 0 => return None,
        _ => kept,
    };
    let mut address = base.wrapping_add_signed(location.offsets[0].into());
    for offset in location.offsets[1..].iter().take(location.hops.into()) {
        address = memory::word(address)?.wrapping_add_signed((*offset).into());
    }
    Some(address)
}

impl Thread {
    pub fn observe(
        &mut self,
        plan: Plan,
        site: &Site,
        reads: &[Read],
        first_slot: usize,
        restate: bool,
        registers: &Registers,
    ) -> Option<()> {
        let mut pieces = Small::default();
        let mut flag_is_clear = false;
        for read in reads {
            let slot = first_slot + usize::from(read.slot);
            match read.action {
                Action::Observe if flag_is_clear => {
                    flag_is_clear = false;
                    self.report_move(plan, read, slot)?;
                }
                Action::Observe => {
                    let kept = self.stack.variables[slot].address;
                    if let Some(address) = locate(plan, &read.location, registers, kept) {
                        self.observe_variable(plan, site, read, slot, address, restate)?;
                    }
                }
                Action::Forget => self.stack.variables[slot].state = State::Unseen,
                Action::Moved => self.report_move(plan, read, slot)?,
                Action::Guard => {
                    let mut flag = [1];
                    memory::read(locate(plan, &read.location, registers, 0)?, &mut flag);
                    flag_is_clear |= flag[0] & 1 == 0;
                }
                Action::Piece => copy_piece(read, registers, &mut pieces),
                Action::Result if read.location.base == base::PIECES => {
                    self.send_result(plan, site, read, pieces.as_ptr() as u64)?;
                }
                Action::Result => {
                    self.send_result(plan, site, read, locate(plan, &read.location, registers, 0)?)?
                }
                Action::State => {}
            }
        }
        Some(())
    }

    fn report_move(&mut self, plan: Plan, read: &Read, slot: usize) -> Option<()> {
        let seen = &mut self.stack.variables[slot];
        if matches!(seen.state, State::Sent | State::Taken) {
            seen.state = State::Moved;
            self.ring.send(Tag::Absent, plan.id(), read.variable, [Absence::Moved as u64])?;
        }
        Some(())
    }

    #[inline]
    fn observe_variable(
        &mut self,
        plan: Plan,
        site: &Site,
        read: &Read,
        slot: usize,
        address: u64,
        restate: bool,
    ) -> Option<()> {
        let has = |flag: u8| read.flags & flag != 0;
        if has(read_flag::TAKEN) {
            self.take_from_caller(address, read.size);
        }
        let seen = &mut self.stack.variables[slot];
        if seen.state == State::Unseen && has(read_flag::IF_SEEN) {
            return Some(());
        }
        let size = read.size as usize;
        let Some(bytes) = memory::small(address, size, read.flags & read_flag::IN_FRAME != 0) else {
            return self.report_absence(plan, read, slot, Absence::Unreadable);
        };
        let is_assigned = has(read_flag::FRESH) || seen.state == State::Unseen;
        let has_same_bytes = memory::are_same(&seen.bytes, &bytes);
        match seen.state {
            State::Taken if !is_assigned => return self.report_absence(plan, read, slot, Absence::Moved),
            State::Moved if read.location.base == base::KEPT && !is_assigned => return Some(()),
            State::Gone if !is_assigned && (has_same_bytes || !has(read_flag::MAY_DANGLE)) => return Some(()),
            _ => {}
        }
        let was_sent = seen.state == State::Sent;
        (seen.state, seen.bytes, seen.address, seen.size) = (State::Sent, bytes, address, read.size);

        let is_small = size <= SMALL_BYTES;
        if is_small && has(read_flag::PLAIN) {
            let is_new = restate || !was_sent || !has_same_bytes;
            return if is_new { self.send_plain(plan, read, &bytes) } else { Some(()) };
        }
        let is_deep = has(read_flag::DEEP) || restate && !has(read_flag::MAY_DANGLE);
        if is_small && was_sent && has_same_bytes && !is_deep {
            return Some(());
        }
        let subject = Subject::new(plan, read.layout, site.focused != 0, address, is_small.then_some(&bytes));
        let (watch, version) = self.watches.refresh(&subject, &mut self.ring)?;
        let is_unchanged = was_sent && seen.version == version;
        if has(read_flag::MAY_DANGLE) && (is_assigned || !is_unchanged) {
            let frees = self.watches.frees_of_targets(watch);
            let fingerprint = if is_small { 0 } else { self.watches.fingerprint(watch) };
            if !is_assigned && has_same_bytes && fingerprint == seen.fingerprint && frees != seen.frees {
                return self.report_absence(plan, read, slot, Absence::Freed);
            }
            (seen.frees, seen.fingerprint) = (frees, fingerprint);
        }
        if is_unchanged {
            return Some(());
        }
        seen.version = version;
        self.send_watched(plan, read, watch, address)
    }

    #[cold]
    fn report_absence(&mut self, plan: Plan, read: &Read, slot: usize, why: Absence) -> Option<()> {
        if core::mem::replace(&mut self.stack.variables[slot].state, State::Gone) == State::Gone {
            return Some(());
        }
        self.ring.send(Tag::Absent, plan.id(), read.variable, [why as u64])
    }

    /// Rust passes a large argument as a pointer to the variable that was moved, and the callee may
    /// then write to it.
    fn take_from_caller(&mut self, address: u64, size: u32) {
        let [.., caller, _] = *self.stack.frames() else { return };
        for seen in &mut self.stack.variables[caller.first_slot as usize..caller.end_slot as usize] {
            if seen.address == address && seen.size == size && seen.state == State::Sent {
                seen.state = State::Taken;
            }
        }
    }

    fn send_result(&mut self, plan: Plan, site: &Site, read: &Read, address: u64) -> Option<()> {
        let size = read.size as usize;
        let Some(bytes) = memory::small(address, size, read.flags & read_flag::IN_FRAME != 0) else {
            return Some(());
        };
        let small = (size <= SMALL_BYTES).then_some(&bytes);
        if small.is_some() && read.flags & read_flag::PLAIN != 0 {
            return self.send_plain(plan, read, &bytes);
        }
        let subject = Subject::new(plan, read.layout, site.focused != 0, address, small);
        let (watch, _) = self.watches.refresh(&subject, &mut self.ring)?;
        self.send_watched(plan, read, watch, address)
    }

    #[inline]
    fn send_plain(&mut self, plan: Plan, read: &Read, bytes: &Small) -> Option<()> {
        match read.size {
            ..=8 => self.ring.send(Tag::Plain, plan.id(), read.variable, [bytes[0]]),
            9..=16 => self.ring.send(Tag::Plain, plan.id(), read.variable, [bytes[0], bytes[1]]),
            _ => self.ring.send(Tag::Plain, plan.id(), read.variable, *bytes),
        }
    }

    fn send_watched(&mut self, plan: Plan, read: &Read, watch: u32, address: u64) -> Option<()> {
        let object = self.watches.referent(watch, plan).unwrap_or(address);
        let identity = object & ((1 << 48) - 1) | u64::from(heap::frees_at(object)) << 48;
        self.ring.send(Tag::Watched, plan.id(), read.variable, [watch.into(), identity])
    }
}

/// The probe leaves the x87 registers as the program had them.
#[cold]
fn x87_top() -> [u64; 2] {
    let mut number = [0_u64; 2];
    // SAFETY: it pushes a copy of the top and pops that into ten of the sixteen bytes.
    unsafe {
        core::arch::asm!("fld st(0)", "fstp tbyte ptr [{}]", in(reg) number.as_mut_ptr(), options(nostack))
    };
    number
}

fn copy_piece(read: &Read, registers: &Registers, pieces: &mut Small) {
    let mut register = match read.location.base {
        general @ 0..16 => [registers.general[usize::from(general)], 0],
        base::X87 => x87_top(),
        vector => registers.vector[usize::from(vector - base::XMM0) % 16],
    };
    if read.flags & read_flag::ONE_BIT != 0 {
        register[0] &= 1;
    }
    let size = read.size as usize;
    memory::bytes_of_mut(pieces)[usize::from(read.slot)..][..size]
        .copy_from_slice(&memory::bytes_of(&register)[..size]);
}
