//! Where a C++ local ends: at the call of its destructor, which leaves bytes that may pass for a value.

use backstory_store::model::{Language, Role};

use super::{Deeds, Standing, Subject};
use crate::native::debug::names::bare_class;
use crate::native::plan::bits::Bits;
use crate::native::plan::code::{Callee, Flow};
use crate::native::plan::effects::Spot;
use crate::native::plan::graph::Way;
use crate::native::plan::slots::Slot;
use crate::native::types::{Hold, Kind, TypeId};

/// The loop that destroys an array goes no further than this either way from its call.
const ARRAY_LOOP_INSTRUCTIONS: usize = 8;

/// What a variable is or refers to: where that lies, and its type.
type Object = Option<(Spot, TypeId)>;

impl Subject<'_, '_> {
    /// Marks a destroyed local as dropped, and stops watching what may point into it.
    pub(super) fn follow_destructors(
        &self,
        deeds: &mut [Deeds],
        before: &mut [Standing],
        after: &mut [Standing],
    ) {
        if self.function.language != Language::Cpp {
            return;
        }
        let (graph, objects) = (self.graph, self.objects());
        let calls: Vec<Option<Bits>> = graph
            .stretches
            .iter()
            .map(|stretch| self.destroyed_by(stretch.instructions.start, &objects))
            .collect();
        if calls.iter().flatten().all(Bits::is_empty) {
            return;
        }
        let destroyed: Vec<Bits> = calls.iter().map(|call| call.clone().unwrap_or_default()).collect();

        // A variable may be constructed anew in its place.
        let used: Vec<Bits> = (graph.stretches.iter().zip(&calls))
            .map(|(stretch, call)| {
                let instructions = stretch.instructions.clone().filter(|_| call.is_none());
                instructions.fold(Bits::default(), |all, index| all | &self.used_by(index, &objects))
            })
            .collect();
        // On its way to return a local that it built in the result's place, clang jumps over the destructor.
        let may_return = graph.backward(|index, may: &[bool]| {
            let stretch = &graph.stretches[index];
            stretch.is_exit || stretch.to.iter().any(|(to, way)| *way == Way::Normal && may[*to])
        });
        let in_frame = self.all(|slot| slot.spot.is_some_and(Spot::is_on_stack));
        // One in the result's place stays in scope where its way joins one on which it was never built.
        let in_result = self.all(|slot| slot.role == Role::Local) - &in_frame;
        let endable: Vec<Bits> = before.iter().map(|standing| &standing.assigned | &in_result).collect();
        let drop = |index: usize, gone: &Bits| {
            let gone = ((gone - &used[index]) | &destroyed[index]) & &endable[index];
            if may_return[index] { gone & &in_frame } else { gone }
        };
        let gone = graph.forward(Bits::default(), |a, b| a | b, |index, gone, _| drop(index, gone));
        let gone_after: Vec<Bits> = gone.iter().enumerate().map(|(index, gone)| drop(index, gone)).collect();

        // Locals end in reverse order. If more than destructors follows, the call was an explicit one.
        let outlived: Vec<Bits> = (destroyed.iter().zip(&*before))
            .map(|(destroyed, before)| self.borrows_after(&(destroyed & &before.scope), &objects) - destroyed)
            .collect();
        let spend = |index: usize, spent: &Bits| match calls[index] {
            None if deeds[index].is_wild => Bits::default(),
            _ => ((spent - &deeds[index].stores) | &outlived[index]) & &before[index].assigned,
        };
        let spent = graph.forward(Bits::default(), |a, b| a | b, |index, spent, _| spend(index, spent));
        let spent_after: Vec<Bits> =
            spent.iter().enumerate().map(|(index, spent)| spend(index, spent)).collect();

        for (index, deeds) in deeds.iter_mut().enumerate() {
            let gone = &gone[index] & &endable[index];
            deeds.ends = &destroyed[index] | &outlived[index];
            deeds.stores = &deeds.stores | &(&gone & &used[index]);
            deeds.disturbs = (&deeds.disturbs - &spent_after[index] - &destroyed[index])
                | &(&destroyed[index] & &gone_after[index]);
            (before[index].moved, after[index].moved) = (gone, gone_after[index].clone());
            (before[index].spent, after[index].spent) = (spent[index].clone(), spent_after[index].clone());
        }
    }

    /// The locals that an instruction destroys, if it calls a destructor.
    fn destroyed_by(&self, index: usize, objects: &[Object]) -> Option<Bits> {
        let Flow::Call { callee: Callee::Destructor(class), .. } = &self.code.flows[index] else {
            return None;
        };
        // The address of an object is also that of its first field.
        let is_of_class = |id: TypeId| {
            let own = bare_class(&self.types[id].name);
            own == &**class
                || (own, &**class) == ("string", "basic_string")
                || [own, class].iter().any(|name| name.is_empty() || name.starts_with('{'))
        };
        let given = self.effects.of[index].arguments[0];
        let array = given.is_none().then(|| self.array_looped_over(index)).flatten();
        let is_destroyed = |(spot, id): (Spot, TypeId)| {
            let item = self.innermost_item(id);
            Some(spot) == (if item == id { given } else { array }) && is_of_class(item)
        };
        Some((0..objects.len()).filter(|slot| objects[*slot].is_some_and(is_destroyed)).collect())
    }

    /// For each local: itself, or the other local or the temporary that it always refers to.
    fn objects(&self) -> Vec<Object> {
        let exposed = self.exposed();
        let object = |(index, slot): (usize, &Slot)| {
            let own = slot.spot.filter(|_| slot.role == Role::Local)?;
            let target = match &self.types[slot.type_id].kind {
                Kind::Pointer(pointer) if pointer.hold == Hold::Raw && !exposed.has(index) => {
                    self.always_held_in(own).map(|held| (held, pointer.item))
                }
                _ => None,
            };
            target.or(Some((own, slot.type_id)))
        };
        self.slots.iter().enumerate().map(object).collect()
    }

    /// The address in the frame that every store to this word puts there.
    fn always_held_in(&self, word: Spot) -> Option<Spot> {
        let mut stores =
            self.effects.of.iter().filter_map(|effect| effect.store).filter(|store| store.to == word);
        let held = stores.next()?.address?;
        (held.is_on_stack() && stores.all(|store| store.address == Some(held))).then_some(held)
    }

    fn innermost_item(&self, id: TypeId) -> TypeId {
        match self.types[id].kind {
            Kind::Array { item, .. } => self.innermost_item(item),
            _ => id,
        }
    }

    /// The address that a short loop around this call runs down to.
    fn array_looped_over(&self, call: usize) -> Option<Spot> {
        let (flows, first) = (&self.code.flows, call.saturating_sub(ARRAY_LOOP_INSTRUCTIONS));
        let mut later = (call + 1..flows.len()).take(ARRAY_LOOP_INSTRUCTIONS);
        let body = later.find_map(|index| match flows[index] {
            Flow::Jump(to) | Flow::Branch(to) if (first..call).contains(&to) => Some(to..index),
            _ => None,
        })?;
        let is_other_call = |index: usize| index != call && matches!(flows[index], Flow::Call { .. });
        if body.clone().any(is_other_call) {
            return None;
        }
        self.effects.of[body]
            .iter()
            .find_map(|effect| effect.mentions.or_else(|| self.always_held_in(effect.load?.0)))
    }

    /// The variables whose object an instruction reads, writes or lends.
    fn used_by(&self, index: usize, objects: &[Object]) -> Bits {
        let effect = &self.effects.of[index];
        let lent = effect.arguments.iter().filter(|_| self.code.flows[index] != Flow::Return);
        let accessed = [effect.store.map(|store| store.to), effect.load.map(|(from, _)| from)];
        let is_used = |(start, id): (Spot, TypeId)| {
            let bytes = start.offset..start.offset + i64::from(self.types[id].size);
            lent.clone()
                .chain(&accessed)
                .flatten()
                .any(|spot| spot.base == start.base && bytes.contains(&spot.offset))
        };
        (0..objects.len()).filter(|slot| objects[*slot].is_some_and(is_used)).collect()
    }

    /// The locals that point at something, and are declared after the one that is destroyed.
    fn borrows_after(&self, destroyed: &Bits, objects: &[Object]) -> Bits {
        // A reference stands for what is destroyed only if that is a temporary.
        let is_itself = |index: &usize| objects[*index].map(|(spot, _)| spot) == self.slots[*index].spot;
        let Some(ended) = destroyed.iter().max_by_key(is_itself) else { return Bits::default() };
        let order = |index: usize| (self.slots[index].line, index);
        let pointing = self.all(|slot| {
            slot.role == Role::Local && slot.traits.has_pointers && slot.block == self.slots[ended].block
        });
        pointing.iter().filter(|index| order(*index) > order(ended)).collect()
    }
}
