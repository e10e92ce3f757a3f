//! Follows single values through registers and spill slots.
//!
//! rustc keeps a reference or a `Box` in no fixed place: the slot that the debug information names
//! holds only a copy for debuggers. Where the value itself goes tells when it is last used or moved.

use foldhash::HashMap;
use iced_x86::{Mnemonic, OpKind};

use super::code::{Code, Flow};
use super::effects::{ARGUMENT_REGISTERS, Effects, Spot, dwarf_number};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// What a register held after the instruction at this index.
    Made(usize, u16),
    /// What was loaded from a slot.
    Slot(Spot),
}

#[derive(Default)]
pub struct Origins {
    /// By instruction: the value that it stores.
    stored: HashMap<usize, Origin>,
    /// The instructions that go through a value, pass it on or put it away.
    uses: Vec<(usize, Origin)>,
    /// For a value loaded through a pointer: that pointer.
    sources: HashMap<Origin, Origin>,
    /// The slots that are stored to once, with what.
    spills: HashMap<Spot, Option<Origin>>,
}

impl Origins {
    pub fn trace(code: &Code<'_>, effects: &Effects) -> Self {
        let (mut found, mut registers, mut since) = (Self::default(), [None; 32], 0);
        for (index, (instruction, effect)) in code.instructions.iter().zip(&effects.of).enumerate() {
            if code.is_target[index] {
                (registers, since) = ([None; 32], index);
            }
            let held = |number: u16| registers[usize::from(number)].unwrap_or(Origin::Made(since, number));
            let operand = |at: u32| {
                (instruction.op_kind(at) == OpKind::Register)
                    .then(|| dwarf_number(instruction.op_register(at)))
                    .flatten()
            };
            let pointer = dwarf_number(instruction.memory_base()).map(held);
            if matches!(code.flows[index], Flow::Call { .. }) {
                found.uses.extend(ARGUMENT_REGISTERS.map(|register| (index, held(register))));
                (registers, since) = ([None; 32], index + 1);
                continue;
            }
            found.uses.extend(pointer.map(|pointer| (index, pointer)));
            let source = (instruction.op_count() > 1).then(|| operand(1)).flatten().map(held);
            if instruction.op_count() > 0 && instruction.op0_kind() == OpKind::Memory {
                found.stored.extend(source.map(|source| (index, source)));
                match effect.store.filter(|store| store.to.is_on_stack()) {
                    Some(store) => {
                        found.spills.entry(store.to).and_modify(|once| *once = None).or_insert(source);
                    }
                    None => found.uses.extend(source.map(|source| (index, source))),
                }
            } else if let Some(target) = (instruction.op_count() > 0).then(|| operand(0)).flatten() {
                let made = Origin::Made(index + 1, target);
                registers[usize::from(target)] = Some(match (instruction.mnemonic(), effect.load) {
                    (Mnemonic::Add | Mnemonic::Cmp | Mnemonic::Test, _) => held(target),
                    (Mnemonic::Lea, _) => pointer.filter(|_| effect.mentions.is_none()).unwrap_or(made),
                    (Mnemonic::Mov, _) if source.is_some() => source.unwrap_or(made),
                    (_, Some((slot, _))) if slot.is_on_stack() => Origin::Slot(slot),
                    _ => {
                        found.sources.extend(pointer.map(|pointer| (made, pointer)));
                        made
                    }
                });
            }
        }
        found
    }

    fn resolved(&self, origin: Origin) -> Origin {
        let spilled =
            |origin: &Origin| if let Origin::Slot(slot) = origin { *self.spills.get(slot)? } else { None };
        std::iter::successors(Some(origin), spilled).take(16).last().unwrap_or(origin)
    }

    pub fn stored_by(&self, instruction: usize) -> Option<Origin> {
        Some(self.resolved(*self.stored.get(&instruction)?))
    }

    /// The pointer that it was loaded through.
    pub fn source_of(&self, origin: Origin) -> Option<Origin> {
        Some(self.resolved(*self.sources.get(&origin)?))
    }

    pub fn uses(&self) -> impl Iterator<Item = (usize, Origin)> + '_ {
        self.uses.iter().map(|(instruction, origin)| (*instruction, self.resolved(*origin)))
    }
}
