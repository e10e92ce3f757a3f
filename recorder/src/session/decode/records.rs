//! Splits a ring's bytes into records. The tested process can write anything there.

use crate::session::wire::events::{Head, Tag};

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub tag: Tag,
    pub head: Head,
    pub payload: &'a [u8],
    /// Where it begins.
    pub offset: usize,
}

#[inline]
pub fn word_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

#[inline]
pub fn records(bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (head, offset) = (Head(word_at(bytes, next)?), next);
        next += 8 + head.payload_words() * 8;
        Some(Record { tag: head.tag()?, head, payload: bytes.get(offset + 8..next)?, offset })
    })
}

impl<'a> Record<'a> {
    #[inline]
    pub fn word(&self, index: usize) -> Option<u64> {
        word_at(self.payload, index * 8)
    }

    /// The bytes of a `Printed`.
    pub fn text(&self) -> Option<&'a [u8]> {
        self.payload.get(16..)?.get(..usize::try_from(self.word(1)?).ok()?)
    }

    /// A word that is a step's number. No counter gets near the limit, so sums of what passes cannot overflow.
    #[inline]
    pub fn step_at(&self, index: usize) -> Option<u64> {
        self.word(index).filter(|step| *step < 1 << 62)
    }

    #[inline]
    pub fn step(&self) -> Option<u64> {
        matches!(self.tag, Tag::Site | Tag::Rejoin | Tag::Unwound | Tag::Printed).then(|| self.step_at(0))?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_that_no_counter_reaches_is_no_step() {
        let step_of = |number| {
            let bytes = [Head::new(Tag::Site, 0, 0, 1).0, number].map(u64::to_le_bytes).concat();
            records(&bytes).next().unwrap().step()
        };
        assert_eq!([7, 1 << 50, u64::MAX].map(step_of), [Some(7), Some(1 << 50), None]);
    }
}
