//! A value as the probe copied it: regions of memory, nearest first, each behind a header.
//!
//! The first region is the variable. Every other one names its *holder*: the offset in the snapshot
//! of the pointer that led to it. The regions of one holder stand together and hold a container's
//! items in order, so the decoder needs no addresses and no knowledge of trees or hash tables.

use super::codes;

pub const HEADER_WORDS: usize = 4;
/// The region of a *spread* layout has room for a tag, then one holder word per part.
pub const SPREAD_TAG_BYTES: usize = 16;

codes! {
    pub enum Content {
        Items,
        /// A container's bookkeeping, kept only to notice when it changes.
        Guard,
        /// The variable's own bytes, which do not stay at one address.
        Key,
        Unreadable,
        Freed,
        /// The same object as one on the way here.
        Cycle,
        /// A trait object whose concrete type has no description.
        UnknownType,
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Region {
    pub address: u64,
    pub holder: u32,
    /// How many bytes were copied from `address`.
    pub bytes: u32,
    pub layout: u32,
    /// The index of the first word of the holder's region.
    pub parent: u32,
    /// How many words follow the header.
    pub words: u32,
    pub depth: u16,
    pub content: Content,
    pub unused: u8,
}

impl Region {
    #[inline]
    pub fn to_words(self) -> [u64; HEADER_WORDS] {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let rest = u32::from(self.depth) | (self.content as u32) << 16;
        [self.address, pair(self.holder, self.bytes), pair(self.layout, self.parent), pair(self.words, rest)]
    }

    #[inline]
    pub fn from_words(words: &[u64; HEADER_WORDS]) -> Self {
        Self {
            address: words[0],
            holder: words[1] as u32,
            bytes: (words[1] >> 32) as u32,
            layout: words[2] as u32,
            parent: (words[2] >> 32) as u32,
            words: words[3] as u32,
            depth: (words[3] >> 32) as u16,
            content: Content::from_code((words[3] >> 48) as u8).unwrap_or(Content::Unreadable),
            unused: 0,
        }
    }
}
