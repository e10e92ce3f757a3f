//! Spells out what a site is to read, in the form that the probe carries out.

use backstory_store::model::{Language, Role};

use super::effects::{Base, Effects, RAX, RBP, RSP, Spot};
use super::function::State;
use super::lifetimes::DropFlag;
use super::result::Returned;
use super::sites::{Chosen, Purpose};
use super::slots::{Slot, stack_spot};
use super::unwind::Unwinding;
use crate::native::debug::location::{Address, Origin};
use crate::native::types::{Hold, Kind, Types};
use crate::session::legend::Legend;
use crate::session::wire::plan::{Action, Location, Read, base, read_flag};

pub struct Reads<'r> {
    pub out: &'r mut Vec<Read>,
    pub legend: &'r Legend,
    pub slots: &'r [Slot],
    pub unwinding: &'r Unwinding,
    pub effects: &'r Effects,
    /// By slot.
    pub drop_flags: &'r [Vec<DropFlag>],
    pub types: &'r Types,
    pub language: Language,
    /// Of the site.
    pub address: u64,
    pub entry: usize,
}

impl Reads<'_> {
    fn location(&self, address: &Address) -> Location {
        let mut offsets = address.offsets;
        let base = match address.origin {
            Origin::Register(register) => register,
            Origin::Image => base::IMAGE,
            Origin::Cfa => {
                let row = self.unwinding.row_at(self.address);
                offsets[0] += row.offset;
                row.register
            }
        };
        Location { offsets: offsets.map(|offset| offset as i32), base, hops: address.hops as u16 }
    }

    fn location_of(&self, slot: &Slot) -> Option<Location> {
        let listed = slot
            .locations
            .entries
            .iter()
            .find(|(code, _)| code.contains(&self.address))
            .map(|(_, address)| address);
        // An argument that stays in its caller's memory has gaps in its list, but never moves.
        let spilled = || {
            let address = slot.stable_location()?;
            let (_, stored_at) =
                self.effects.slots.get(&stack_spot(address, self.unwinding, self.address)?)?;
            (*stored_at < self.entry).then_some(address)
        };
        let kept = (slot.is_given && !slot.locations.entries.is_empty())
            .then(|| Location { base: base::KEPT, ..Location::default() });
        listed.or_else(spilled).map(|address| self.location(address)).or(kept)
    }

    pub fn state(&mut self, (address, offset, size): State) {
        self.out.push(Read {
            action: Action::State,
            location: self.location(&address),
            variable: offset,
            size,
            ..Read::default()
        });
    }

    pub fn changed(&mut self, site: &Chosen) {
        site.observes.iter().for_each(|index| self.observe(site, index));
        for (action, slots) in [(Action::Moved, &site.moved), (Action::Forget, &site.forgets)] {
            self.out.extend(slots.iter().map(|index| Read {
                action,
                slot: index as u16,
                variable: self.slots[index].variable,
                ..Read::default()
            }));
        }
    }

    /// A borrow that was last looked at long ago may no longer point at what it did.
    pub fn unchanged(&mut self, site: &Chosen) {
        let is_safe =
            |slot: &Slot| !slot.traits.borrows || slot.role != Role::Local || slot.traits.changes_behind;
        for index in site.restates.iter().filter(|index| is_safe(&self.slots[*index])) {
            self.observe(site, index);
        }
    }

    fn observe(&mut self, site: &Chosen, index: usize) {
        let (slot, drop_flags, types) = (&self.slots[index], &self.drop_flags[index], self.types);
        let Some(location) = self.location_of(slot) else { return };
        let (is_entry, is_rust, is_fresh) =
            (site.purpose == Purpose::Enter, self.language == Language::Rust, site.fresh.has(index));
        // A store to one field brings back no other.
        let is_renewed = is_fresh && slot.owned.iter().all(|part| part.size == slot.size);
        let is_in_doubt = |flag: &&DropFlag| !flag.part.is_some_and(|part| site.moved_parts.has(part));
        let guards = drop_flags.iter().filter(is_in_doubt).map(|flag| flag.spot);
        for flag in guards.filter(|_| !is_entry && !is_renewed) {
            let origin = match flag.base {
                Base::Cfa => Origin::Cfa,
                Base::Aligned => Origin::Register(self.unwinding.aligned_by),
                // A future keeps its flags with its variables.
                _ => {
                    let Some((own, mut beside)) =
                        slot.spot.filter(|own| own.base == flag.base).map(|own| (own, location))
                    else {
                        continue;
                    };
                    beside.offsets[usize::from(beside.hops)] += (flag.offset - own.offset) as i32;
                    self.out.push(Read { action: Action::Guard, location: beside, ..Read::default() });
                    continue;
                }
            };
            self.out.push(Read {
                action: Action::Guard,
                location: self.location(&Address::new(origin, flag.offset)),
                ..Read::default()
            });
        }

        // Rust keeps what an argument borrows alive for the whole call, unless by a raw pointer.
        let is_raw = matches!(&types[slot.type_id].kind, Kind::Pointer(pointer) if pointer.hold == Hold::Raw);
        let outlives_borrow = slot.traits.borrows && (slot.role == Role::Local || is_raw || !is_rust);
        // The drop of an enum stays in the code after its payload was moved out.
        let hides_move =
            slot.owned.iter().any(|part| matches!(types[part.type_id].kind, Kind::Variants { .. }));
        let is_callers_memory = slot.role == Role::Argument && !slot.spot.is_some_and(Spot::is_on_stack);
        let flags = [
            (!slot.traits.has_pointers && !slot.traits.is_spread, read_flag::PLAIN),
            (slot.traits.changes_behind || is_fresh, read_flag::DEEP),
            (is_fresh, read_flag::FRESH),
            (
                location.hops == 0
                    && slot.spot.is_some_and(Spot::is_on_stack)
                    && matches!(location.base, RSP | RBP),
                read_flag::IN_FRAME,
            ),
            (!site.assigned.has(index), read_flag::IF_SEEN),
            (outlives_borrow || hides_move, read_flag::MAY_DANGLE),
            (is_entry && is_rust && is_callers_memory, read_flag::TAKEN),
        ];
        self.out.push(Read {
            action: Action::Observe,
            location,
            variable: slot.variable,
            layout: self.legend.variables[slot.variable as usize].layout.0,
            size: slot.size,
            slot: index as u16,
            flags: flags.into_iter().filter(|(applies, _)| *applies).map(|(_, flag)| flag).sum(),
        });
    }

    /// A panic leaves no registers to go by, and the frame's own values may have been dropped. Plain
    /// ones and what it was lent are still where they were last seen.
    pub fn when_unwound(&mut self) {
        for (index, slot) in self.slots.iter().enumerate() {
            // A C struct may be only partly filled in, and how far is known only at a site.
            let is_plain = self.language == Language::Rust
                && !slot.traits.has_pointers
                && !slot.traits.is_spread
                && slot.spot.is_some_and(Spot::is_on_stack);
            let is_lent = slot.role == Role::Argument
                && slot.traits.borrows
                && slot.traits.changes_behind
                && slot.owned.is_empty();
            let dangles = if self.language == Language::Rust { 0 } else { read_flag::MAY_DANGLE };
            self.out.extend((is_plain || is_lent).then(|| Read {
                action: Action::Observe,
                location: Location { base: base::KEPT, ..Location::default() },
                variable: slot.variable,
                layout: self.legend.variables[slot.variable as usize].layout.0,
                size: slot.size,
                slot: index as u16,
                flags: read_flag::IF_SEEN
                    | if is_plain { read_flag::PLAIN } else { read_flag::DEEP | dangles },
            }));
        }
    }

    pub fn result(&mut self, variable: u32, returned: &Returned, size: u32) {
        let at = |base: u16| Location { base, ..Location::default() };
        let location = match returned {
            Returned::Unknown => return,
            Returned::Memory => at(RAX),
            Returned::Registers(pieces) => {
                self.out.extend(pieces.iter().map(|piece| Read {
                    action: Action::Piece,
                    location: at(piece.register),
                    slot: piece.at as u16,
                    size: piece.size,
                    flags: if piece.is_one_bit { read_flag::ONE_BIT } else { 0 },
                    ..Read::default()
                }));
                at(base::PIECES)
            }
        };
        let layout = self.legend.variables[variable as usize].layout.0;
        let traits = self.legend.traits[layout as usize];
        let flags = if traits.has_pointers || traits.is_spread { 0 } else { read_flag::PLAIN };
        self.out.push(Read {
            action: Action::Result,
            location,
            variable,
            layout,
            size,
            flags,
            ..Read::default()
        });
    }
}
