//! Hides the fields that C or C++ code has yet to assign: those of a local struct that is filled one
//! by one, and those of `this` in a constructor.
//!
//! A field is hidden only while no way to a site has stored to it or given its address away.
//! The fields that Rust code has moved out are hidden by the same means.

use std::ops::Range;

use backstory_store::model::{Language, MOVED, Role};
use foldhash::HashMap;

use super::code::{Code, Flow};
use super::effects::{Base, Effect, Effects, RDI, Spot, Store};
use super::sites::{Chosen, Purpose};
use super::slots::Slot;
use crate::native::debug::functions::Function;
use crate::native::types::{
    Content, Field, Kind, Pointer, Record, RecordStyle, Type, TypeId, Types, data_members,
};
use crate::session::wire::plan::{Action, Read, read_flag};

/// One bit a field.
type Fields = u64;

/// By slot, for the variables that some site sees in part: the type to read by, by the site's `place`.
#[derive(Default)]
pub struct Unfilled(HashMap<u16, HashMap<(usize, bool), TypeId>>);

struct Object {
    start: Spot,
    size: u32,
    /// Each field's bytes, and whether it is of a library type, which has a constructor.
    fields: Vec<(Range<i64>, bool)>,
    /// In a constructor, the fields of base classes.
    inherited: Fields,
}

impl Object {
    fn offset(&self, spot: Spot) -> Option<i64> {
        (spot.base == self.start.base).then(|| spot.offset - self.start.offset)
    }

    fn overlapping(&self, offset: i64, bytes: i64) -> Fields {
        let hit = self
            .fields
            .iter()
            .zip(0..)
            .filter(|((field, _), _)| field.start < offset + bytes && offset < field.end);
        hit.fold(0, |all, (_, index)| all | 1 << index)
    }

    /// What an instruction may assign, given what may have been before.
    fn assigned_by(&self, effect: &Effect, flow: &Flow, before: Fields) -> Fields {
        let inside =
            |spot: Spot| self.offset(spot).filter(|offset| (0..i64::from(self.size)).contains(offset));
        let is_put_away = |store: &Store| !store.to.is_on_stack() && store.address.and_then(inside).is_some();
        let is_lost_track_of = match self.start.is_on_stack() {
            true => effect.mentions.and_then(inside).is_some(),
            false => effect.store.map_or(effect.is_wild, |store| is_put_away(&store)),
        };
        let is_one_byte = |offset: i64| self.fields.iter().any(|(field, _)| *field == (offset..offset + 1));
        let stored = match effect.store.and_then(|store| Some((self.offset(store.to)?, store))) {
            _ if is_lost_track_of => Fields::MAX,
            Some((offset, store)) if store.is_indexed && offset < self.size.into() => Fields::MAX,
            // A store of one byte may stand for a copy whose length is not known.
            Some((offset, store))
                if store.bytes == 1 && inside(store.to).is_some() && !is_one_byte(offset) =>
            {
                Fields::MAX
            }
            Some((offset, store)) => self.overlapping(offset, store.bytes.into()),
            None => 0,
        };
        // Constructors run in order: those of the bases, then those of the fields.
        let lent = |offset: i64| {
            let field = self.overlapping(offset, 1);
            let libraries = self
                .fields
                .iter()
                .zip(0..)
                .filter(|((bytes, is_library), _)| *is_library && bytes.start <= offset);
            let constructed = libraries.fold(self.inherited, |all, (_, index)| all | 1 << index);
            let is_base = self.inherited != 0 && field & !self.inherited == 0;
            match offset {
                0 if is_base && before & self.inherited == 0 => self.inherited,
                1.. if is_base => self.inherited,
                _ if !is_base && field & constructed & !before != 0 => constructed,
                _ => Fields::MAX,
            }
        };
        let arguments = effect.arguments.iter().flatten().filter(|_| matches!(flow, Flow::Call { .. }));
        arguments.filter_map(|argument| inside(*argument)).map(lent).fold(stored, |all, more| all | more)
    }

    /// What may have been assigned before each instruction. `None` where control never comes.
    fn trace(&self, code: &Code<'_>, effects: &Effects, scope: &[Range<u64>]) -> Vec<Option<Fields>> {
        let (mut before, mut pending) = (vec![None; code.len()], vec![(0, 0)]);
        while let Some((index, arriving)) = pending.pop() {
            let merged = before[index].unwrap_or(0) | arriving;
            if before[index].replace(merged) != Some(merged) {
                let after = merged | self.assigned_by(&effects.of[index], &code.flows[index], merged);
                // Each pass of a loop has a new variable.
                let after =
                    if scope.iter().any(|scope| scope.contains(&code.address(index))) { after } else { 0 };
                pending.extend(code.successors(index).map(|to| (to, after)));
            }
        }
        before
    }
}

/// The exit may share its instruction with a line.
fn place(site: &Chosen) -> (usize, bool) {
    (site.before, site.purpose == Purpose::Exit)
}

fn is_constructor(function: &Function<'_>) -> bool {
    let mut segments = function.bodies[0].name.rsplit("::");
    function.language == Language::Cpp && segments.next() == segments.next()
}

/// The struct that a variable is or is constructing, and where it lies.
fn object_of(slot: &Slot, function: &Function<'_>, types: &Types) -> Option<(TypeId, Object)> {
    let (id, start) = match &types[slot.type_id].kind {
        Kind::Pointer(pointer) if slot.name == "this" && slot.block == 0 && is_constructor(function) => {
            (pointer.item, Spot { base: Base::Entry(RDI), offset: 0 })
        }
        _ => (slot.type_id, slot.spot.filter(|spot| slot.role == Role::Local && spot.base != Base::Image)?),
    };
    let Kind::Record(Record { fields, style: RecordStyle::Named, .. }) = &types[id].kind else { return None };
    let extent = |field: &Field| {
        let described = &types[field.type_id];
        let is_library = described.name.starts_with("std::")
            && matches!(described.kind, Kind::Pointer(_) | Kind::Opaque(_));
        (i64::from(field.at)..i64::from(field.at + described.size.max(1)), is_library)
    };
    let class = function.die.enclosing().pop().filter(|_| slot.role != Role::Local);
    let own = class.map(|class| {
        data_members(class).filter_map(|(declaration, _)| declaration.name()).collect::<Vec<_>>()
    });
    let is_inherited = |field: &Field| own.as_ref().is_some_and(|own| !own.contains(&field.name.as_str()));
    let inherited = fields
        .iter()
        .zip(0..Fields::BITS)
        .filter(|(field, _)| is_inherited(field))
        .fold(0, |all, (_, index)| all | 1 << index);
    let object =
        Object { start, size: types[id].size, fields: fields.iter().map(extent).collect(), inherited };
    (1..Fields::BITS as usize).contains(&fields.len()).then_some((id, object))
}

/// The variable's type, with only these fields of its struct.
fn narrowed(
    types: &mut Types,
    variable: TypeId,
    whole: TypeId,
    is_shown: impl Fn(usize, Range<u32>) -> bool,
    reason: &'static str,
) -> TypeId {
    let mut part = types[whole].clone();
    if let Kind::Record(record) = &mut part.kind {
        for (index, field) in record.fields.iter_mut().enumerate() {
            if is_shown(index, field.at..field.at + types[field.type_id].size) {
                continue;
            }
            let (name, kind) = (types[field.type_id].name.clone(), Kind::Missing(reason));
            (field.type_id, field.bits) =
                (types.add(Type { name, size: 0, language: part.language, kind }), None);
        }
    }
    let item = types.add(part);
    match types[variable].clone() {
        Type { kind: Kind::Pointer(pointer), name, size, language } => {
            // The vtable pointer is a leftover too, and then for a while that of a base.
            let kind = Kind::Pointer(Pointer { item, content: Content::One, ..pointer });
            types.add(Type { name, size, language, kind })
        }
        _ => item,
    }
}

impl Unfilled {
    pub fn find(
        function: &Function<'_>,
        code: &Code<'_>,
        effects: &Effects,
        slots: &[Slot],
        chosen: &[Chosen],
        types: &mut Types,
    ) -> Self {
        let mut found = Self::default();
        for (index, slot) in slots.iter().enumerate().filter(|_| function.language != Language::Rust) {
            let Some((whole, object)) = object_of(slot, function, types) else { continue };
            let (all, before) = (
                (1 << object.fields.len()) - 1,
                object.trace(code, effects, &function.blocks[slot.block].ranges),
            );
            let mut known = HashMap::default();
            for site in chosen.iter().filter(|site| site.observes.has(index) || site.restates.has(index)) {
                let is_this = slot.role != Role::Local;
                let assigned = before
                    .get(site.before)
                    .copied()
                    .flatten()
                    .filter(|_| !is_this || site.purpose != Purpose::Exit);
                let assigned = assigned.map_or(all, |assigned| assigned & all);
                if assigned != all || is_this {
                    let is_shown = |field: usize, _| assigned >> field & 1 == 1;
                    let layout = *known
                        .entry(assigned)
                        .or_insert_with(|| narrowed(types, slot.type_id, whole, is_shown, "unassigned"));
                    found.0.entry(index as u16).or_default().insert(place(site), layout);
                }
            }
        }
        found.hide_moved_fields(slots, chosen, types);
        found
    }

    fn hide_moved_fields(&mut self, slots: &[Slot], chosen: &[Chosen], types: &mut Types) {
        let mut parts = 0..0;
        for (index, slot) in slots.iter().enumerate() {
            parts = parts.end..parts.end + slot.owned.len();
            let mut known = HashMap::default();
            for site in chosen.iter().filter(|site| site.observes.has(index) || site.restates.has(index)) {
                let moved = parts.clone().zip(&slot.owned).filter(|(part, _)| site.moved_parts.has(*part));
                let offsets: Vec<u32> = moved.map(|(_, owned)| owned.at).collect();
                if !offsets.is_empty() {
                    let layout = *known.entry(offsets).or_insert_with_key(|offsets: &Vec<u32>| {
                        let is_shown = |_, bytes: Range<u32>| !offsets.iter().any(|at| bytes.contains(at));
                        narrowed(types, slot.type_id, slot.type_id, is_shown, MOVED)
                    });
                    self.0.entry(index as u16).or_default().insert(place(site), layout);
                }
            }
        }
    }

    pub fn narrow(&self, site: &Chosen, reads: &mut [Read]) {
        for read in reads.iter_mut().filter(|read| read.action == Action::Observe) {
            let Some(layouts) = self.0.get(&read.slot) else { continue };
            read.layout = layouts.get(&place(site)).map_or(read.layout, |layout| layout.0);
            // A field may be assigned the very bytes that it held.
            read.flags = read.flags & !read_flag::PLAIN | read_flag::DEEP;
        }
    }
}
