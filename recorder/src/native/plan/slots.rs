//! A function's variables, tied to the memory that its instructions touch.

use backstory_store::model::Role;
use iced_x86::{Instruction, Mnemonic, Register};

use super::code::{Callee, Code, Flow};
use super::effects::{ARGUMENT_REGISTERS, Base, Effects, RBP, RBX, RSP, Spot, frame_register};
use super::graph::Place;
use super::unwind::Unwinding;
use crate::native::debug::functions::Function;
use crate::native::debug::location::{Address, Locations, Origin};
use crate::native::types::{Owned, Traits, TypeId};

pub struct Slot {
    /// Its index among the plan's variables.
    pub variable: u32,
    pub name: String,
    pub role: Role,
    pub line: u32,
    pub block: usize,
    /// The line of a Rust local's `let`.
    pub let_at: Option<Place>,
    /// That `let` gives it no value.
    pub is_declared_bare: bool,
    pub locations: Locations,
    /// As in its function's `Unwinding`.
    pub aligned_by: u16,
    pub type_id: TypeId,
    pub size: u32,
    pub traits: Traits,
    pub is_array: bool,
    pub owned: Vec<Owned>,
    /// Where its bytes are, if the analysis can tell.
    pub spot: Option<Spot>,
    /// It has its value before the function's first instruction.
    pub is_given: bool,
}

/// The frame word that an address begins at.
pub fn stack_spot(address: &Address, unwinding: &Unwinding, at: u64) -> Option<Spot> {
    let base = match address.origin {
        Origin::Cfa => Spot { base: Base::Cfa, offset: 0 },
        Origin::Register(register) if [RSP, RBP, unwinding.aligned_by].contains(&register) => {
            frame_register(unwinding, at, register)?
        }
        _ => return None,
    };
    Some(base.plus(address.offsets[0]))
}

pub fn spot_of(address: &Address, unwinding: &Unwinding, effects: &Effects, at: u64) -> Option<Spot> {
    match (address.origin, address.hops) {
        (Origin::Image, 0) => Some(Spot { base: Base::Image, offset: address.offsets[0] }),
        (_, 0) => stack_spot(address, unwinding, at),
        (_, 1) => {
            let word = stack_spot(address, unwinding, at)?;
            let passed = (word.base == Base::Cfa && word.offset >= 0)
                .then_some(Spot { base: Base::Passed(word.offset), offset: 0 });
            Some(effects.slots.get(&word).map(|(held, _)| *held).or(passed)?.plus(address.offsets[1]))
        }
        _ => None,
    }
}

impl Slot {
    /// Its location in the frame, which unlike a register holds throughout.
    pub fn stable_location(&self) -> Option<&Address> {
        let is_stable = |address: &&Address| !matches!(address.origin, Origin::Register(register) if ![RSP, RBP, self.aligned_by].contains(&register));
        self.locations.entries.iter().map(|(_, address)| address).find(is_stable)
    }

    pub fn place(&mut self, unwinding: &Unwinding, effects: &Effects, at: u64) {
        let in_register = self.locations.entries.first().and_then(|(code, address)| match address.origin {
            Origin::Register(register)
                if address.hops == 0 && code.start <= at && ARGUMENT_REGISTERS.contains(&register) =>
            {
                Some(Spot { base: Base::Entry(register), offset: address.offsets[0] })
            }
            _ => None,
        });
        self.spot =
            self.stable_location().map_or(in_register, |address| spot_of(address, unwinding, effects, at));
        let is_in_frame = self
            .spot
            .is_some_and(|spot| spot.base == Base::Aligned || spot.base == Base::Cfa && spot.offset < 0);
        self.is_given = self.block == 0 && self.role != Role::Local && (!is_in_frame || self.size == 0);
    }

    /// The offset of `spot` in this variable, if `bytes` from there reach into it.
    pub fn overlap(&self, spot: Spot, bytes: u32) -> Option<i64> {
        let own = self.spot.filter(|own| own.base == spot.base)?;
        Some(spot.offset - own.offset)
            .filter(|offset| *offset < i64::from(self.size) && offset + i64::from(bytes) > 0)
    }
}

/// The first instruction after the frame is set up.
pub fn prologue_end(function: &Function<'_>, code: &Code<'_>) -> usize {
    let marked = function.rows.iter().find(|row| row.ends_prologue);
    // LLVM marks no end where a loop probes a large frame, and gives that loop line 0.
    let row = marked.or_else(|| function.rows.iter().find(|row| row.address > code.start && row.line != 0));
    let first_return = code.flows.iter().position(|flow| *flow == Flow::Return);
    let limit = first_return.map_or(code.len() - 1, |ret| code.epilogue_start(ret));
    row.map_or(0, |row| code.index_from(row.address)).min(limit)
}

/// An aligned frame that also grows, as by `alloca`, is at no fixed distance from rbp or rsp. LLVM then
/// keeps the prologue's stack pointer in rbx.
pub fn aligned_by(function: &Function<'_>, code: &Code<'_>) -> u16 {
    let mut addresses = function.variables.iter().flat_map(|variable| &variable.locations.entries);
    let keeps_stack_pointer = |it: &Instruction| {
        (it.mnemonic(), it.op0_register(), it.op1_register()) == (Mnemonic::Mov, Register::RBX, Register::RSP)
    };
    let is_by_rbx = addresses.any(|(_, address)| address.origin == Origin::Register(RBX))
        && code.instructions[..prologue_end(function, code)].iter().any(keeps_stack_pointer);
    if is_by_rbx { RBX } else { RSP }
}

/// The first instruction at which the arguments are in place. rustc may store some after the prologue.
pub fn entry(
    slots: &[Slot],
    code: &Code<'_>,
    unwinding: &Unwinding,
    effects: &Effects,
    prologue_end: usize,
) -> usize {
    let at = code.address(prologue_end);
    let arguments = slots.iter().filter(|slot| slot.block == 0 && slot.role != Role::Local);
    let homes = arguments.filter_map(|slot| {
        let address = slot.stable_location()?;
        Some((stack_spot(address, unwinding, at)?, if address.hops == 0 { slot.size } else { 8 }))
    });
    let homes: Vec<(Spot, u32)> = homes.collect();
    let overlaps = |(a, a_bytes): (Spot, u32), (b, b_bytes): (Spot, u32)| {
        a.base == b.base
            && a.offset < b.offset + i64::from(b_bytes)
            && b.offset < a.offset + i64::from(a_bytes)
    };
    let is_straight = |index: &usize| {
        *index < prologue_end
            || (*index == prologue_end || !code.is_target[*index])
                && matches!(code.flows[*index], Flow::Next | Flow::Call { callee: Callee::Copy, .. })
    };
    let (mut entry, mut stored) = (prologue_end, Vec::new());
    for index in (0..code.len() - 1).take_while(is_straight) {
        let Some(store) = effects.of[index].store.map(|store| (store.to, store.bytes)) else { continue };
        let Some(home) = homes.iter().find(|home| overlaps(**home, store)) else { continue };
        // A second store to the same bytes is the function's own first line, and so is any store to
        // an argument that the prologue began.
        let is_begun = stored.iter().any(|(earlier, at)| {
            overlaps(*earlier, store) || *at < prologue_end && overlaps(*earlier, *home)
        });
        if index >= prologue_end && is_begun {
            break;
        }
        stored.push((store, index));
        if !(home.0.base == Base::Cfa && home.0.offset >= 0) {
            entry = entry.max(index + 1);
        }
    }
    // A loop that opens the function may have its head before the marked end of the prologue, and
    // its passes must not enter the frame again.
    let targets = (entry..code.len()).flat_map(|index| match code.flows[index] {
        Flow::Jump(target) | Flow::Branch(target) => Some(target),
        _ => None,
    });
    targets.fold(entry, usize::min)
}
