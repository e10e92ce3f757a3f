//! What follows from a type for deciding when a variable has to be looked at.

use backstory_store::model::{Language, ValueLimits};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{Hold, Kind, RecordStyle, TypeId, Types};
use crate::session::wire::plan::{OpKind, SMALL_BYTES};

/// A larger value is fetched part by part, so that the limits apply within it.
const MAX_WHOLE_BYTES: u32 = 2048;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Traits {
    pub has_pointers: bool,
    /// It points at something that it does not keep alive.
    pub borrows: bool,
    /// What it points at can change while its own bytes stay the same.
    pub changes_behind: bool,
    /// It is too large to copy whole.
    pub is_spread: bool,
}

/// A part of a Rust value that can be moved out by itself, and that owns memory elsewhere.
#[derive(Clone, Copy)]
pub struct Owned {
    pub at: u32,
    pub size: u32,
    /// The word whose store assigns the part anew.
    pub key_at: u32,
    pub type_id: TypeId,
}

impl Types {
    /// The traits of the types from `known.len()` on are added.
    pub fn extend_traits(&self, known: &mut Vec<Traits>, limits: ValueLimits) {
        let first = known.len();
        let mut found = vec![None; self.len() - first];
        for id in first..self.len() {
            self.traits(TypeId(id as u32), limits, known, &mut found);
        }
        known.extend(found.into_iter().flatten());
    }

    fn traits(
        &self,
        id: TypeId,
        limits: ValueLimits,
        known: &[Traits],
        found: &mut [Option<Traits>],
    ) -> Traits {
        let Some(slot) = (id.0 as usize).checked_sub(known.len()) else { return known[id.0 as usize] };
        if let Some(traits) = found[slot] {
            return traits;
        }
        // Only damaged debug information makes a type contain itself.
        found[slot] = Some(Traits::default());
        let mut traits = Traits::default();
        let parts = self.parts(id);
        for (_, part) in &parts {
            let part = self.traits(*part, limits, known, found);
            traits.has_pointers |= part.has_pointers;
            traits.borrows |= part.borrows;
            traits.changes_behind |= part.changes_behind;
            traits.is_spread |= part.is_spread;
        }
        traits.is_spread |= !parts.is_empty() && self[id].size > MAX_WHOLE_BYTES;
        match &self[id].kind {
            Kind::Pointer(pointer) => {
                traits.has_pointers = true;
                traits.borrows = matches!(pointer.hold, Hold::Shared | Hold::Mutable | Hold::Raw);
                traits.changes_behind =
                    pointer.hold != Hold::Shared || self.reaches_a_cell(id, &mut HashSet::default());
            }
            Kind::Record(record) if record.style == RecordStyle::Union => {
                traits = Traits { is_spread: traits.is_spread, ..Traits::default() };
            }
            Kind::Array { item, count } => {
                let is_text = self[*item].size == 1 && matches!(self[*item].kind, Kind::Char);
                let most = if is_text { MAX_WHOLE_BYTES } else { limits.items.max(SMALL_BYTES as u32) };
                traits.is_spread |= *count > most && self[*item].size != 0;
            }
            _ => {}
        }
        found[slot] = Some(traits);
        traits
    }

    fn reaches_a_cell(&self, id: TypeId, visited: &mut HashSet<TypeId>) -> bool {
        visited.insert(id)
            && match &self[id].kind {
                Kind::Wrapper { is_cell: true, .. } => true,
                Kind::Pointer(pointer) => {
                    matches!(pointer.hold, Hold::Raw | Hold::Weak)
                        || pointer.walk == OpKind::Dyn
                        || [pointer.item]
                            .into_iter()
                            .chain(pointer.tree_value())
                            .any(|item| self.reaches_a_cell(item, visited))
                }
                _ => self.parts(id).into_iter().any(|(_, part)| self.reaches_a_cell(part, visited)),
            }
    }

    fn owns(&self, id: TypeId) -> bool {
        match &self[id].kind {
            Kind::Pointer(pointer) => matches!(pointer.hold, Hold::Owned | Hold::Counted | Hold::Weak),
            Kind::Array { count: 0, .. } => false,
            _ => self.parts(id).into_iter().any(|(_, part)| self.owns(part)),
        }
    }

    pub fn owned_parts(&self, id: TypeId) -> Vec<Owned> {
        let whole = |key_at: u32| vec![Owned { at: 0, size: self[id].size, key_at, type_id: id }];
        match &self[id].kind {
            _ if self[id].language != Language::Rust || !self.owns(id) => Vec::new(),
            Kind::Pointer(pointer) => whole(pointer.at),
            Kind::Variants { tag, .. } => whole(tag.map_or(0, |tag| tag.at)),
            Kind::Array { .. } => whole(0),
            _ => {
                let shifted = |(offset, part): (u32, TypeId)| {
                    self.owned_parts(part).into_iter().map(move |owned| Owned {
                        at: owned.at + offset,
                        key_at: owned.key_at + offset,
                        ..owned
                    })
                };
                self.parts(id).into_iter().flat_map(shifted).collect()
            }
        }
    }
}
