//! Where a Rust variable stops being the way to its value: once it is moved, once a borrow has had its
//! last use, or once its place in a future is given to another.

use backstory_store::model::{Language, Role};
use foldhash::HashMap;

use super::bits::Bits;
use super::graph::Way;
use super::lifetimes::{Deeds, Subject};
use super::origins::{Origin, Origins};
use super::slots::Slot;
use crate::native::debug::dwarf::Die;
use crate::native::types::{Content, Hold, Kind, Member, Owned, RecordStyle, data_members, size_of};

pub struct Gone {
    pub variables: Bits,
    /// The owned parts that are gone from other variables.
    pub parts: Bits,
}

impl Subject<'_, '_> {
    /// What is gone on entering each stretch, and on leaving it normally.
    pub fn moved(
        &self,
        deeds: &[Deeds],
        scope: &[Bits],
        assigned: &[Bits],
        declared: &[Option<Bits>],
    ) -> Vec<(Gone, Gone)> {
        let owners: Vec<usize> = self.parts().map(|(variable, _)| variable).collect();
        let parts_of = |variables: &Bits| {
            (0..owners.len()).filter(|part| variables.has(owners[*part])).collect::<Bits>()
        };
        let owners_of = |parts: Bits| parts.iter().map(|part| owners[part]).collect::<Bits>();
        let (graph, all_parts) = (self.graph, (0..owners.len()).collect::<Bits>());
        let live = graph.backward(|index, live: &[Bits]| {
            let later =
                graph.stretches[index].to.iter().fold(Bits::default(), |all, (to, _)| all | &live[*to]);
            // What the next pass of a loop does with its own variable keeps nothing alive.
            let later =
                if graph.stretches[index].is_loop_head { later & &parts_of(&scope[index]) } else { later };
            (later - &deeds[index].renews) | &deeds[index].uses
        });
        // A call that is only lent a variable has a landing pad that drops it.
        let dead_after = |index: usize| {
            graph.stretches[index].to.iter().fold(all_parts.clone(), |dead, (to, _)| dead - &live[*to])
        };

        // A part that will never be dropped has been moved, or is about to be. Its value stays good
        // until a call, or until another variable may have taken it over.
        let spoil = |index: usize, spoiled: &Bits, way: Way| {
            let deeds = &deeds[index];
            let has_new_owner = deeds.stores.iter().any(|slot| !self.slots[slot].owned.is_empty());
            let lost = if graph.stretches[index].is_call || has_new_owner {
                dead_after(index)
            } else {
                Bits::default()
            };
            let first_lent =
                if way == Way::Unwind { Bits::default() } else { &deeds.lends - &assigned[index] };
            (spoiled | &lost) - &deeds.renews - &parts_of(&(first_lent | &(&deeds.stores - &assigned[index])))
        };
        let spoiled = graph.forward(Bits::default(), |a, b| a | b, spoil);
        let structs = self.all(|slot| {
            matches!(&self.types[slot.type_id].kind, Kind::Record(record) if record.style != RecordStyle::Union)
        });
        let take = |index: usize, taken: &Bits, _| {
            let Deeds { renews, moves, moved_parts, .. } = &deeds[index];
            let renewed = parts_of(&(owners_of(renews.clone()) - &structs)) | renews;
            let whole = moves - &(owners_of(moved_parts.clone()) & &structs);
            ((taken - &renewed) | &(moved_parts & &parts_of(moves)) | &parts_of(&whole))
                & &parts_of(&scope[index])
        };
        let taken = graph.forward(Bits::default(), |a, b| a | b, take);
        let evicted = self.evicted(deeds, declared);

        // `let second = first;` may be no code at all, with the two in one place.
        let is_heir = |heir: usize, slot: usize| {
            let (heir, slot) = (&self.slots[heir], &self.slots[slot]);
            !slot.owned.is_empty()
                && heir.type_id == slot.type_id
                && heir.spot == slot.spot
                && slot.spot.is_some()
                && heir.block > slot.block
                && self.function.future.is_none()
        };
        let heirs: Vec<(usize, usize)> = owners
            .iter()
            .flat_map(|heir| owners.iter().map(|slot| (*heir, *slot)))
            .filter(|(heir, slot)| is_heir(*heir, *slot))
            .collect();
        let pass_on = |index: usize, passed: &Bits, _| {
            let now = heirs.iter().filter(|(heir, _)| scope[index].has(*heir)).map(|(_, slot)| *slot);
            (passed | &now.collect()) & &scope[index]
        };
        let passed_on = graph.forward(Bits::default(), |a, b| a | b, pass_on);

        // A struct that still has something to drop has lost only fields.
        let gone = |parts: Bits, live: &Bits, wholly: Bits| {
            let standing = owners_of(live - &parts) & &structs;
            let variables = (owners_of(parts.clone()) - &standing) | &wholly;
            Gone { parts: parts - &parts_of(&variables), variables }
        };
        let moved = |index: usize| {
            let before = (&spoiled[index] - &live[index]) | &taken[index];
            let dead = dead_after(index);
            let after = (spoil(index, &spoiled[index], Way::Normal) & &dead)
                | &take(index, &taken[index], Way::Normal);
            let passed = pass_on(index, &passed_on[index], Way::Normal);
            (
                gone(before, &live[index], &evicted[index].0 | &passed_on[index]),
                gone(after, &(&all_parts - &dead), passed | &evicted[index].1),
            )
        };
        (0..deeds.len()).map(moved).collect()
    }

    /// The fields that a future has while it waits in this state: name, offset and size.
    fn fields_in_state(&self, state: u64) -> Vec<(String, i64, i64)> {
        let parts =
            self.function.future.iter().flat_map(|future| future.children_tagged(gimli::DW_TAG_variant_part));
        let variant = parts
            .flat_map(|part| part.children())
            .find(|variant| variant.number(gimli::DW_AT_discr_value) == Some(state));
        let fields =
            variant.into_iter().flat_map(data_members).flat_map(|(_, fields)| data_members(fields.die));
        let field = |(declaration, field): (Die<'_>, Member<'_>)| {
            let name = declaration.name().unwrap_or_default().trim_start_matches("_ref__").replace("__", ".");
            (name, field.at.into(), size_of(field.die).unwrap_or(0) as i64)
        };
        fields.map(field).collect()
    }

    /// The variables that a future holds in this state, and those whose place another has.
    pub fn in_future(&self, state: u64) -> (Bits, Bits) {
        let fields = self.fields_in_state(state);
        let offset =
            |slot: &Slot| Some(slot.stable_location().filter(|address| address.hops != 0)?.offsets[1]);
        let kept = self.all(|slot| {
            let is_own = |(name, at, _): &(String, i64, i64)| {
                Some(*at) == offset(slot) && *name == slot.name.replace("__", ".")
            };
            // Captures keep their place, though a state that has a local of the same name omits it.
            let is_capture = slot.block == 0 && slot.role != Role::Local && offset(slot).is_some();
            slot.role == Role::Global || is_capture || fields.iter().any(is_own)
        });
        let overlaid = self.all(|slot| {
            offset(slot).is_some_and(|own| {
                fields.iter().any(|(_, at, size)| own < at + size && *at < own + i64::from(slot.size))
            })
        });
        let overlaid = overlaid - &kept;
        (kept, overlaid)
    }

    /// Before an `await`, what is no longer needed may be overwritten by what is.
    fn evicted(&self, deeds: &[Deeds], declared: &[Option<Bits>]) -> Vec<(Bits, Bits)> {
        let graph = self.graph;
        let resumptions = graph.stretches.iter().flat_map(|stretch| &stretch.to);
        let overlaid: HashMap<u64, Bits> = resumptions
            .filter_map(|(_, way)| {
                if let Way::Resume(state) = way { Some((*state, self.in_future(*state).1)) } else { None }
            })
            .collect();
        if overlaid.values().all(Bits::is_empty) {
            return vec![Default::default(); deeds.len()];
        }
        let initialises = |index: usize| {
            let line = graph.stretches[index].place.map(|place| place.line.1);
            let is_early = |slot: &usize| {
                declared[index].as_ref().is_some_and(|scope| !scope.has(*slot))
                    || line == Some(self.slots[*slot].line)
            };
            (&deeds[index].stores | &deeds[index].lends).iter().filter(is_early).collect::<Bits>()
        };
        let doomed = graph.backward(|index, doomed: &[Bits]| {
            let later = graph.stretches[index].to.iter().fold(Bits::default(), |all, (to, way)| match way {
                Way::Resume(state) => all | &overlaid[state],
                _ => all | &doomed[*to],
            });
            later - &initialises(index)
        });
        let leave = |index: usize, evicted: &Bits, way: Way| {
            let overwritten = (&deeds[index].stores | &deeds[index].lends) & &doomed[index];
            let evicted = (evicted | &overwritten) - &initialises(index);
            if let Way::Resume(state) = way { evicted | &overlaid[&state] } else { evicted }
        };
        let before = graph.forward(Bits::default(), |a, b| a | b, leave);
        before
            .into_iter()
            .enumerate()
            .map(|(index, before)| (before.clone(), leave(index, &before, Way::Normal)))
            .collect()
    }

    /// Adds the moves of boxes that have no place of their own, and stops watching each borrow after
    /// its last use, when what it pointed at may become something else. Gives those borrows.
    pub fn follow_values(&self, deeds: &mut [Deeds], scope: &[Bits], exposed: &Bits) -> Vec<Bits> {
        let holds = |slot: &Slot, hold: Hold| matches!(&self.types[slot.type_id].kind, Kind::Pointer(pointer) if pointer.hold == hold && pointer.content == Content::One);
        let borrows = self.all(|slot| {
            slot.role == Role::Local
                && slot.traits.borrows
                && slot.traits.changes_behind
                && slot.owned.is_empty()
                && !holds(slot, Hold::Raw)
        }) - exposed;
        let boxes = self.all(|slot| holds(slot, Hold::Owned));
        if self.function.language != Language::Rust || borrows.is_empty() && boxes.is_empty() {
            return vec![Bits::default(); deeds.len()];
        }
        let (graph, origins) = (self.graph, Origins::trace(self.code, self.effects));
        let stretch_of = |instruction: usize| {
            graph
                .stretches
                .partition_point(|stretch| stretch.instructions.start <= instruction)
                .checked_sub(1)
        };
        let stores =
            || self.effects.of.iter().enumerate().filter_map(|(index, effect)| Some((index, effect.store?)));
        let mut holders: HashMap<Origin, Vec<(usize, usize)>> = HashMap::default();
        for (index, store) in stores() {
            for slot in (self.at(store.to, store.bytes) & &(&borrows | &boxes)).iter() {
                let own_slot = Origin::Slot(store.to);
                origins
                    .stored_by(index)
                    .into_iter()
                    .chain([own_slot])
                    .for_each(|origin| holders.entry(origin).or_default().push((slot, index)));
            }
        }
        for (index, store) in stores() {
            let is_key = |(variable, part): (usize, &Owned)| {
                let is_pointer = matches!(self.types[part.type_id].kind, Kind::Pointer(_));
                self.slots[variable].overlap(store.to, store.bytes).is_some_and(|offset| {
                    is_pointer && (offset..offset + i64::from(store.bytes)).contains(&part.key_at.into())
                })
            };
            let Some((origin, stretch)) =
                origins.stored_by(index).zip(stretch_of(index)).filter(|_| self.parts().any(is_key))
            else {
                continue;
            };
            // The box itself, or an owner from inside it, goes to another variable.
            let earlier = [Some(origin), origins.source_of(origin)]
                .into_iter()
                .flatten()
                .filter_map(|origin| holders.get(&origin))
                .flatten();
            let moved: Bits =
                earlier.filter(|(slot, at)| boxes.has(*slot) && *at < index).map(|(slot, _)| *slot).collect();
            let moved = moved - &self.at(store.to, store.bytes);
            deeds[stretch].disturbs = &deeds[stretch].disturbs | &moved;
            deeds[stretch].moves = &deeds[stretch].moves | &moved;
        }

        let mut uses = vec![Bits::default(); deeds.len()];
        for (stretch, origin) in
            origins.uses().filter_map(|(instruction, origin)| Some((stretch_of(instruction)?, origin)))
        {
            holders.get(&origin).into_iter().flatten().for_each(|(slot, _)| uses[stretch].add(*slot));
        }
        let needed = graph.backward(|index, needed: &[Bits]| {
            let later =
                graph.stretches[index].to.iter().fold(Bits::default(), |all, (to, _)| all | &needed[*to]);
            (if graph.stretches[index].is_loop_head { later & &scope[index] } else { later }) | &uses[index]
        });
        let spent: Vec<Bits> = needed.iter().map(|needed| &borrows - needed).collect();
        deeds
            .iter_mut()
            .zip(&spent)
            .for_each(|(deeds, spent)| deeds.disturbs = &deeds.disturbs - &(spent - &deeds.stores));
        spent
    }
}
