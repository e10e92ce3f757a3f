//! What is known of CPython's objects, by address.

use alloc::collections::BTreeMap;

use super::raw::{At, NULL};

const RECENT: usize = 1 << 10;

/// It is asked at every call and for every part of a value, so recent answers are kept in front.
pub struct AddressMap<T> {
    recent: [(At, Option<T>); RECENT],
    all: BTreeMap<At, T>,
}

#[inline]
pub fn spread(address: At, slots: usize) -> usize {
    address.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - slots.ilog2())
}

impl<T: Copy> AddressMap<T> {
    pub const fn new() -> Self {
        Self { recent: [(NULL, None); RECENT], all: BTreeMap::new() }
    }

    #[inline]
    pub fn get(&mut self, address: At) -> Option<T> {
        let recent = &mut self.recent[spread(address, RECENT)];
        if recent.0 != address {
            *recent = (address, self.all.get(&address).copied());
        }
        recent.1
    }

    pub fn entries(&self) -> impl Iterator<Item = (At, T)> {
        self.all.iter().map(|(address, known)| (*address, *known))
    }

    pub fn insert(&mut self, address: At, known: T) {
        self.recent[spread(address, RECENT)] = (address, Some(known));
        self.all.insert(address, known);
    }

    pub fn remove(&mut self, address: At) -> Option<T> {
        self.recent[spread(address, RECENT)] = (address, None);
        self.all.remove(&address)
    }
}
