//! For each stretch, which variables are in scope, assigned and not yet moved.
//!
//! Debug information says none of this reliably: a variable is in scope before its first store, and
//! moves are not described at all. So it is read off the code's stores and drops.

mod deeds;
mod destructors;

use backstory_store::model::{Language, Role};

pub use self::deeds::{Deeds, DropFlag};
use super::bits::Bits;
use super::code::Code;
use super::effects::{Effects, Spot};
use super::graph::{Graph, Way};
use super::slots::Slot;
use crate::native::debug::functions::Function;
use crate::native::types::{Owned, Types};

pub struct Subject<'s, 'a> {
    pub function: &'s Function<'a>,
    pub code: &'s Code<'s>,
    pub effects: &'s Effects,
    pub graph: &'s Graph,
    pub slots: &'s [Slot],
    pub types: &'s Types,
}

#[derive(Clone, Default, PartialEq)]
pub struct Standing {
    /// In scope in the code that leads here.
    pub scope: Bits,
    /// Assigned on every way here.
    pub assigned: Bits,
    /// Moved out or dropped on some way here.
    pub moved: Bits,
    /// The same by owned part, of the variables that still own something.
    pub moved_parts: Bits,
    /// Borrows that are past their last use.
    pub spent: Bits,
}

pub struct Lifetimes {
    pub deeds: Vec<Deeds>,
    pub scope: Vec<Bits>,
    pub before: Vec<Standing>,
    /// On the normal way out.
    pub after: Vec<Standing>,
    /// By variable.
    pub drop_flags: Vec<Vec<DropFlag>>,
}

impl Standing {
    pub fn readable(&self) -> Bits {
        &self.assigned - &self.moved
    }
}

impl Subject<'_, '_> {
    pub fn all(&self, fits: impl Fn(&Slot) -> bool) -> Bits {
        (0..self.slots.len()).filter(|index| fits(&self.slots[*index])).collect()
    }

    pub fn at(&self, spot: Spot, bytes: u32) -> Bits {
        self.all(|slot| slot.overlap(spot, bytes).is_some())
    }

    /// Every owned part, with its variable.
    pub fn parts(&self) -> impl Iterator<Item = (usize, &Owned)> {
        self.slots
            .iter()
            .enumerate()
            .flat_map(|(index, slot)| slot.owned.iter().map(move |part| (index, part)))
    }

    pub fn analyse(&self) -> Lifetimes {
        let drop_flags = self.drop_flags();
        let mut deeds = self.deeds(&drop_flags);
        let declared = self.declared_scopes();
        self.assume_assigned(&mut deeds, &declared);
        let assigned = self.assigned(&deeds, &declared);
        let scope = self.scopes(&declared, &assigned);
        let spent = self.follow_values(&mut deeds, &scope, &self.exposed());
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (index, moved) in self.moved(&deeds, &scope, &assigned, &declared).into_iter().enumerate() {
            let arriving = self.graph.stretches[index].from.iter().map(|(from, _)| scope[*from].clone());
            let arriving = arriving.reduce(|all, next| all & &next).unwrap_or_default();
            before.push(Standing {
                scope: arriving,
                assigned: assigned[index].clone(),
                moved: moved.0.variables,
                moved_parts: moved.0.parts,
                spent: spent[index].clone(),
            });
            let assigned = &assigned[index] | &deeds[index].stores | &deeds[index].lends;
            after.push(Standing {
                scope: scope[index].clone(),
                assigned,
                moved: moved.1.variables,
                moved_parts: moved.1.parts,
                spent: spent[index].clone(),
            });
        }
        self.follow_destructors(&mut deeds, &mut before, &mut after);
        Lifetimes { deeds, scope, before, after, drop_flags }
    }

    /// The variables that the debug information puts in scope, where it can be believed.
    fn declared_scopes(&self) -> Vec<Option<Bits>> {
        let mut of_block: Vec<Bits> = Vec::new();
        // An `async fn` reads its arguments from the future once, and from then on has copies.
        let is_replaced = |slot: &Slot| {
            slot.block == 0
                && slot.role == Role::Argument
                && self.function.future.is_some()
                && self
                    .slots
                    .iter()
                    .any(|other| other.block != 0 && other.role == slot.role && other.name == slot.name)
        };
        let mut own = vec![Bits::default(); self.function.blocks.len()];
        self.slots
            .iter()
            .enumerate()
            .filter(|(_, slot)| !is_replaced(slot))
            .for_each(|(index, slot)| own[slot.block].add(index));
        for (block, own) in self.function.blocks.iter().zip(own) {
            of_block.push(block.parent.map(|parent| &own | &of_block[parent]).unwrap_or(own));
        }
        self.graph
            .stretches
            .iter()
            .map(|stretch| stretch.block.map(|block| of_block[block].clone()))
            .collect()
    }

    /// A value with no bytes needs no store, and Rust fills an array in a loop that seems optional.
    fn assume_assigned(&self, deeds: &mut [Deeds], declared: &[Option<Bits>]) {
        let mut assumed = self.all(|slot| slot.size == 0 && self.function.language == Language::Rust);
        let arrays = self
            .all(|slot| slot.is_array && !slot.is_declared_bare && self.function.language == Language::Rust);
        for (deeds, declared) in deeds.iter().zip(declared) {
            let in_no_scope = Bits::default();
            assumed = assumed
                | &(((&deeds.stores | &deeds.mentions) & &arrays)
                    - declared.as_ref().unwrap_or(&in_no_scope));
        }
        for (index, stretch) in self.graph.stretches.iter().enumerate().filter(|_| !assumed.is_empty()) {
            let entered = stretch
                .to
                .iter()
                .filter_map(|(to, _)| declared[*to].as_ref())
                .fold(Bits::default(), |all, next| all | next);
            let entered = declared[index].as_ref().map_or(entered.clone(), |already| entered - already);
            deeds[index].lends = &deeds[index].lends | &(entered & &assumed);
        }
    }

    fn assigned(&self, deeds: &[Deeds], declared: &[Option<Bits>]) -> Vec<Bits> {
        let prologue = self.effects.of[..self.graph.stretches[self.graph.entry].instructions.start].iter();
        let stored = prologue
            .filter_map(|effect| effect.store)
            .fold(Bits::default(), |all, store| all | &self.at(store.to, store.bytes));
        let stored = stored - &self.not_assigned_at(None);
        let given = self.all(|slot| slot.is_given);
        let shares_given = self.all(|slot| {
            slot.spot.is_some_and(|spot| given.iter().any(|other| self.slots[other].spot == Some(spot)))
        });
        let empty =
            self.all(|slot| slot.size == 0) & declared[self.graph.entry].as_ref().unwrap_or(&Bits::default());
        self.graph.forward(
            stored | &given | &shares_given | &empty,
            |a, b| a & b,
            |index, assigned, way| match way {
                Way::Normal => assigned | &deeds[index].stores | &deeds[index].lends,
                Way::Unwind => assigned | &deeds[index].stores,
                Way::Resume(state) => (assigned | &deeds[index].stores) & &self.in_future(state).0,
            },
        )
    }

    /// Scopes without the holes that macros and moved code leave in them.
    fn scopes(&self, declared: &[Option<Bits>], assigned: &[Bits]) -> Vec<Bits> {
        let graph = self.graph;
        let outermost = self
            .all(|slot| slot.block == 0 && (slot.role != Role::Argument || self.function.future.is_none()));
        let carried = graph.forward(
            outermost,
            |a, b| a & b,
            |index, scope, _| declared[index].as_ref().unwrap_or(scope).clone(),
        );
        let stated: Vec<Bits> = declared
            .iter()
            .zip(carried)
            .map(|(declared, carried)| declared.clone().unwrap_or(carried))
            .collect();
        let entered = graph.forward(
            Bits::default(),
            |a, b| a & b,
            |index, entered, _| entered | &(&stated[index] & &assigned[index]),
        );
        let again = graph.backward(|index, again: &[Bits]| {
            let later = graph.stretches[index].to.iter().filter(|(_, way)| *way != Way::Unwind);
            let here = declared[index].clone().unwrap_or_default();
            later.fold(here, |all, (to, _)| all | &again[*to]) & &entered[index]
        });
        stated.into_iter().zip(again).map(|(stated, again)| stated | &again).collect()
    }
}
