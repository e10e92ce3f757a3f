//! Remembers every word that a value was read from, so that comparing those tells whether it changed.
//!
//! The probe holds no reference to the program's objects. A word's address follows from words that
//! were read before it, so while those compare equal, in order, it is still an address to read.

use alloc::vec::Vec;

use crate::python::raw::At;

#[derive(Clone, Copy)]
pub struct Guard {
    address: At,
    word: usize,
}

#[inline]
pub fn all_hold(guards: &[Guard]) -> bool {
    let holds = |guard: &Guard| guard.address.word(0) == guard.word;
    let (fours, rest) = guards.as_chunks::<4>();
    fours.iter().all(|four| four.iter().all(holds)) && rest.iter().all(holds)
}

#[derive(Default)]
pub struct Guards {
    pub list: Vec<Guard>,
    /// What is being read cannot change, or go away, while the guards so far hold.
    pub is_pinned: bool,
}

impl Guards {
    pub const fn new() -> Self {
        Self { list: Vec::new(), is_pinned: false }
    }

    /// For reads that need no remembering.
    pub const fn none() -> Self {
        Self { list: Vec::new(), is_pinned: true }
    }

    #[inline]
    pub fn word(&mut self, base: At, offset: usize) -> usize {
        let (address, word) = (base.plus(offset), base.word(offset));
        if !self.is_pinned {
            self.list.push(Guard { address, word });
        }
        word
    }

    #[inline]
    pub fn at(&mut self, base: At, offset: usize) -> At {
        At(self.word(base, offset))
    }

    /// Guards whole aligned words, which never reach into another page.
    #[inline]
    pub fn bytes<'a>(&mut self, start: At, length: usize) -> &'a [u8] {
        if !self.is_pinned && length > 0 {
            let addresses = (start.0 & !7..start.0 + length).step_by(8).map(At);
            self.list.extend(addresses.map(|address| Guard { address, word: address.word(0) }));
        }
        start.bytes(length)
    }
}
