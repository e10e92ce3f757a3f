//! What each stretch of code does to the variables: its stores, its moves and what it lends to calls.

use backstory_store::model::Language;
use iced_x86::Mnemonic;

use super::Subject;
use crate::native::debug::names::without_arguments;
use crate::native::plan::bits::Bits;
use crate::native::plan::code::{Callee, Flow};
use crate::native::plan::effects::{ARGUMENT_REGISTERS, Base, Effect, RDI, Spot, Store, dwarf_number};
use crate::native::plan::graph::{Place, Stretch};
use crate::native::plan::slots::Slot;
use crate::native::types::Kind;

/// What one stretch does to the variables.
#[derive(Clone, Default)]
pub struct Deeds {
    pub stores: Bits,
    /// Given by address to a call, which so may assign them.
    pub lends: Bits,
    /// May look different afterwards.
    pub disturbs: Bits,
    /// Their owning pointer is copied into another variable.
    pub moves: Bits,
    /// The owned parts that those pointers are in, where that is known.
    pub moved_parts: Bits,
    /// A destructor is called, after which they cannot be looked at.
    pub ends: Bits,
    /// It may write or free memory outside the frame.
    pub(super) is_wild: bool,
    /// Their address is taken.
    pub(super) mentions: Bits,
    /// By owned part.
    pub uses: Bits,
    pub renews: Bits,
}

/// A byte that is 0 once a variable, or a field of it, has been moved.
#[derive(Clone, Copy, PartialEq)]
pub struct DropFlag {
    pub spot: Spot,
    /// The first owned part of what it stands for.
    pub part: Option<usize>,
}

impl Subject<'_, '_> {
    /// rustc guards the drop of a variable that is moved on some paths with `test byte [flag], 1`.
    pub(super) fn drop_flags(&self) -> Vec<Vec<DropFlag>> {
        let (code, mut flags) = (self.code, vec![Vec::new(); self.slots.len()]);
        for (index, pair) in code.instructions.windows(2).enumerate() {
            let is_test =
                pair[0].mnemonic() == Mnemonic::Test && pair[0].try_immediate(1).is_ok_and(|mask| mask == 1);
            let Some(flag) =
                self.effects.of[index].mentions.filter(|flag| is_test && self.at(*flag, 1).is_empty())
            else {
                continue;
            };
            let mut next = match (pair[1].mnemonic(), &code.flows[index + 1]) {
                (Mnemonic::Jne, Flow::Branch(target)) => *target,
                (Mnemonic::Je, _) => index + 2,
                _ => continue,
            };
            for _ in 0..8 {
                match code.flows.get(next) {
                    Some(Flow::Next) => next += 1,
                    Some(Flow::Jump(target)) => next = *target,
                    _ => break,
                }
            }
            if let (Some(Flow::Call { callee: Callee::Drop(_), .. }), true) =
                (code.flows.get(next), self.is_only_set_and_cleared(flag))
            {
                let Some(dropped) = self.effects.of[next].arguments[0] else { continue };
                for variable in self.at(dropped, 1).iter() {
                    let offset = self.slots[variable].overlap(dropped, 1).unwrap_or(0) as u32;
                    let within = self
                        .parts()
                        .enumerate()
                        .filter(|(_, (owner, part))| *owner == variable && part.at + part.size > offset);
                    let part = within.min_by_key(|(_, (_, part))| part.at).map(|(index, _)| index);
                    let flag = DropFlag { spot: flag, part };
                    if !flags[variable].contains(&flag) {
                        flags[variable].push(flag);
                    }
                }
            }
        }
        flags
    }

    /// The condition of an `if` is tested in the same way, but it is computed.
    fn is_only_set_and_cleared(&self, flag: Spot) -> bool {
        let mut stores = self
            .effects
            .of
            .iter()
            .filter_map(|effect| effect.store)
            .filter(|store| store.to == flag)
            .peekable();
        stores.peek().is_some() && stores.all(|store| store.number.is_some())
    }

    /// The variables whose own bytes can be written through a pointer.
    pub(super) fn exposed(&self) -> Bits {
        let effects = self.effects.of.iter().zip(&self.code.instructions);
        let taken = effects
            .filter(|(_, instruction)| instruction.mnemonic() != Mnemonic::Test)
            .filter_map(|(effect, _)| effect.mentions);
        taken.fold(self.all(|slot| !slot.spot.is_some_and(Spot::is_on_stack)), |all, spot| {
            all | &self.at(spot, 1)
        })
    }

    pub(super) fn deeds(&self, drop_flags: &[Vec<DropFlag>]) -> Vec<Deeds> {
        let is_rust = self.function.language == Language::Rust;
        let (exposed, mut stashed) = (self.exposed(), Bits::default());
        for effect in &self.effects.of {
            if let Some(address) = effect.store.and_then(|store| store.address).filter(|_| !is_rust) {
                stashed = stashed | &self.at(address, 1);
            }
        }
        let changing_behind = self.all(|slot| slot.traits.changes_behind);
        let volatile = &exposed | &changing_behind;

        let dropped_in_parts = self.dropped_in_parts();
        let of_stretch = |stretch: &Stretch| {
            let mut deeds = Deeds { is_wild: stretch.is_call, ..Deeds::default() };
            for index in stretch.instructions.clone() {
                let effect = &self.effects.of[index];
                deeds.is_wild |= effect.is_wild;
                deeds.mentions =
                    effect.mentions.iter().fold(deeds.mentions, |all, spot| all | &self.at(*spot, 1));
                self.note_reading(&mut deeds, effect);
                if let Some(store) = effect.store {
                    let written = self.at(store.to, store.bytes);
                    if !(&written & &exposed).is_empty() {
                        deeds.disturbs = deeds.disturbs | &changing_behind;
                    }
                    deeds.disturbs = deeds.disturbs
                        | &(0..self.slots.len())
                            .filter(|slot| drop_flags[*slot].iter().any(|flag| flag.spot == store.to))
                            .collect();
                    self.note_store(&mut deeds, &store, &(written - &self.not_assigned_at(stretch.place)));
                }
                if let Flow::Call { callee, .. } = &self.code.flows[index]
                    && stretch.is_call
                {
                    self.note_arguments(&mut deeds, callee, &self.arguments_of(index), &dropped_in_parts);
                }
            }
            if deeds.is_wild {
                deeds.disturbs = deeds.disturbs | &volatile;
                // In C a variable may be filled through a pointer that was put away earlier.
                // The prologue puts away that of a result, in which a local may be built much later.
                let has_stashed = |index: usize| {
                    self.effects.of[index]
                        .store?
                        .address
                        .filter(|address| !matches!(address.base, Base::Entry(_)))
                };
                let earlier = (stretch.instructions.start.saturating_sub(64)..stretch.instructions.start)
                    .filter(|_| !stashed.is_empty());
                deeds.lends = earlier
                    .filter_map(has_stashed)
                    .fold(deeds.lends, |lends, address| lends | &self.at(address, 1));
            }
            deeds.disturbs = deeds.disturbs | &deeds.stores | &deeds.moves;
            deeds
        };
        self.graph.stretches.iter().map(of_stretch).collect()
    }

    /// For `let x; ... x = 5;` rustc stores the 5 as the function begins, and leaves no trace of the
    /// assignment. Such a variable never gets a value, since there is no telling when it has one.
    pub(super) fn not_assigned_at(&self, place: Option<Place>) -> Bits {
        self.all(|slot| slot.is_declared_bare && (place.is_none() || place == slot.let_at))
    }

    /// The variables that are dropped field by field, because some field is moved out.
    fn dropped_in_parts(&self) -> Bits {
        let drops = self.code.flows.iter().zip(&self.effects.of).filter_map(|(flow, effect)| match flow {
            Flow::Call { callee: Callee::Drop(dropped), .. } => Some((dropped, effect.arguments[0]?)),
            _ => None,
        });
        let is_part_of = |slot: &Slot, dropped: &str, spot: Spot| {
            slot.overlap(spot, 1).is_some_and(|offset| {
                self.size_of_dropped(slot, offset as u32, dropped).is_some_and(|size| size < slot.size)
            })
        };
        drops.fold(Bits::default(), |all, (dropped, spot)| {
            all | &self.all(|slot| is_part_of(slot, dropped, spot))
        })
    }

    /// Reading an owning pointer uses it. An enum's tag is also read to see what is left to drop, so
    /// there only a copy counts.
    fn note_reading(&self, deeds: &mut Deeds, effect: &Effect) {
        let copied = effect.store.and_then(|store| Some((store.copied_from?, store.bytes)));
        for (part_index, (variable, part)) in
            self.parts().enumerate().filter(|_| copied.is_some() || effect.load.is_some())
        {
            let is_pointer = matches!(self.types[part.type_id].kind, Kind::Pointer(_));
            let reaches_key = |(from, bytes): (Spot, u32)| {
                self.slots[variable]
                    .overlap(from, bytes)
                    .is_some_and(|offset| (offset..offset + i64::from(bytes)).contains(&part.key_at.into()))
            };
            if copied.into_iter().chain(effect.load.filter(|_| is_pointer)).any(reaches_key) {
                deeds.uses.add(part_index);
            }
        }
    }

    fn note_store(&self, deeds: &mut Deeds, store: &Store, written: &Bits) {
        for (part_index, (variable, part)) in
            self.parts().enumerate().filter(|(_, (variable, _))| written.has(*variable))
        {
            let key =
                i64::from(part.key_at) - self.slots[variable].overlap(store.to, store.bytes).unwrap_or(0);
            if (0..i64::from(store.bytes)).contains(&key) && !store.is_indexed {
                deeds.renews.add(part_index);
                let is_pointer = matches!(self.types[part.type_id].kind, Kind::Pointer(_));
                let Some(source) = store.copied_from.filter(|_| is_pointer).map(|from| from.plus(key)) else {
                    continue;
                };
                deeds.moves = &deeds.moves | &(self.at(source, 1) & &self.all(|slot| !slot.owned.is_empty()));
                for (index, (owner, part)) in self.parts().enumerate() {
                    let offset = self.slots[owner].overlap(source, 1).filter(|_| !written.has(owner));
                    if offset.is_some_and(|offset| (part.at..part.at + part.size).contains(&(offset as u32)))
                    {
                        deeds.moved_parts.add(index);
                    }
                }
            }
        }
        deeds.moves = &deeds.moves - written;
        deeds.stores = &deeds.stores | written;
    }

    /// Without the address of the result, where clang's prologue has left it in a later argument's register.
    fn arguments_of(&self, call: usize) -> [Option<Spot>; 6] {
        let body = self.graph.stretches[self.graph.entry].instructions.start;
        let is_set = |position: usize| {
            let before = self.code.instructions.get(body..call).unwrap_or_default();
            before.iter().any(|it| dwarf_number(it.op0_register()) == Some(ARGUMENT_REGISTERS[position]))
        };
        let is_left_over = |position: usize, spot: &Spot| {
            self.function.language != Language::Rust
                && position > 0
                && spot.base == Base::Entry(RDI)
                && !is_set(position)
        };
        std::array::from_fn(|position| {
            self.effects.of[call].arguments[position].filter(|spot| !is_left_over(position, spot))
        })
    }

    fn note_arguments(
        &self,
        deeds: &mut Deeds,
        callee: &Callee,
        arguments: &[Option<Spot>; 6],
        dropped_in_parts: &Bits,
    ) {
        let is_rust = self.function.language == Language::Rust;
        for (position, argument) in arguments.iter().enumerate() {
            let Some(argument) = *argument else { continue };
            // Rust only ever lends an unassigned variable as the place for a result.
            if !is_rust || position == 0 && !matches!(callee, Callee::Drop(_)) {
                deeds.lends = &deeds.lends | &self.at(argument, 1);
            }
            for (part_index, (variable, part)) in self.parts().enumerate() {
                let slot = &self.slots[variable];
                let Some(offset) = slot.overlap(argument, 1) else { continue };
                let is_in_part = (i64::from(part.at)..i64::from(part.at + part.size)).contains(&offset);
                // The address of a struct is also that of its first field. A drop names which it means.
                let is_used = match callee {
                    Callee::Drop(dropped) => self
                        .size_of_dropped(slot, offset as u32, dropped)
                        .map_or(is_in_part || offset == 0, |size| {
                            is_in_part || (offset..offset + i64::from(size)).contains(&i64::from(part.at))
                        }),
                    _ => is_in_part || offset == 0 && !dropped_in_parts.has(variable),
                };
                if is_used {
                    deeds.uses.add(part_index);
                }
            }
        }
    }

    /// The size of the field at `offset` whose type has this name.
    fn size_of_dropped(&self, slot: &Slot, mut offset: u32, name: &str) -> Option<u32> {
        let mut type_id = slot.type_id;
        loop {
            let described = &self.types[type_id];
            if offset == 0
                && (without_arguments(&described.name) == name
                    || described.name.starts_with('(') && name.starts_with('('))
            {
                return Some(described.size);
            }
            let (at, part) = self
                .types
                .parts(type_id)
                .into_iter()
                .find(|(at, part)| (*at..at + self.types[*part].size).contains(&offset))?;
            (type_id, offset) = (part, offset - at);
        }
    }
}
