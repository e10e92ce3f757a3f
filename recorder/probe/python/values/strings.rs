//! Reads `str` and `int`.

use alloc::string::String;

use super::guards::Guards;
use crate::python::api::layout;
use crate::python::raw::{At, type_flag};

const NOT_HASHED: usize = usize::MAX;

#[derive(Clone, Copy)]
pub struct Characters {
    pub start: At,
    pub count: usize,
    /// In bytes.
    pub width: usize,
    /// Python's own, if it has worked that out.
    pub hash: Option<u64>,
}

impl Characters {
    /// `None` for a string that C code made in the old way and Python has not yet looked at.
    #[inline]
    pub fn of(text: At) -> Option<Self> {
        let (state, layout) = (text.read::<u8>(32), layout());
        let start = match (state & 0x20 != 0, state & 0x40 != 0) {
            (true, true) => text.plus(layout.ascii_characters),
            (true, false) => text.plus(layout.other_characters),
            _ => text.at(layout.other_characters).non_null()?,
        };
        let hash = Some(text.word(24)).filter(|hash| *hash != NOT_HASHED).map(|hash| hash as u64);
        Some(Self { start, count: text.word(16), width: usize::from(state >> 2 & 7), hash })
    }

    /// The caller has guarded the string's type. Its hash stands for all the rest.
    #[inline]
    pub fn guarded(text: At, most: usize, guards: &mut Guards) -> Option<Self> {
        let found = Self::of(text);
        match found {
            _ if guards.is_pinned => {}
            Some(Self { hash: Some(_), .. }) => drop(guards.word(text, 24)),
            _ => {
                guards.word(text, 16);
                if guards.word(text, 32) & 0x20 == 0 {
                    guards.word(text, layout().other_characters);
                }
                found.map(|found| guards.bytes(found.start, found.count.min(most) * found.width));
            }
        }
        found
    }

    pub fn bytes<'a>(self) -> &'a [u8] {
        self.start.bytes(self.count * self.width)
    }

    pub fn chars(self) -> impl Iterator<Item = char> {
        let code = |unit: &[u8]| unit.iter().rfold(0, |code, byte| code << 8 | u32::from(*byte));
        self.bytes()
            .chunks(self.width.max(1))
            .map(move |unit| char::from_u32(code(unit)).unwrap_or('\u{fffd}'))
    }
}

/// Adds the object's text, if it is a string.
pub fn push_text(out: &mut String, text: At, guards: &mut Guards) -> Option<()> {
    guards.word(text.non_null()?, 8);
    let found = text.is_a(type_flag::STR).then(|| Characters::guarded(text, usize::MAX, guards))??;
    match core::str::from_utf8(found.bytes()) {
        Ok(ascii) if found.width == 1 && ascii.is_ascii() => out.push_str(ascii),
        _ => out.extend(found.chars()),
    }
    Some(())
}

pub fn text_of(text: At) -> String {
    let mut out = String::new();
    push_text(&mut out, text, &mut Guards::none());
    out
}

pub fn is_text(object: At, wanted: &str) -> bool {
    let found = object.is_a(type_flag::STR).then(|| Characters::of(object)).flatten();
    found.is_some_and(|found| found.width == 1 && found.bytes() == wanted.as_bytes())
}

/// Whether an `int` is negative, and how many digits of 30 bits it has. They begin at `DIGITS`.
#[inline]
pub fn sign_and_size(number: At, guards: &mut Guards) -> (bool, usize) {
    let word = guards.word(number, 16);
    if layout().minor < 12 {
        ((word as isize) < 0, (word as isize).unsigned_abs())
    } else {
        (word & 3 == 2, word >> 3)
    }
}

pub const DIGITS: usize = 24;

pub fn unsigned(number: At, guards: &mut Guards) -> Option<u128> {
    guards.word(number.non_null()?, 8);
    let (is_negative, size) = number.is_a(type_flag::INT).then(|| sign_and_size(number, guards))?;
    let (digits, _) = guards.bytes(number.plus(DIGITS), 4 * size.min(6)).as_chunks();
    let add =
        |sum: u128, digit: &[u8; 4]| sum.checked_mul(1 << 30)?.checked_add(u32::from_le_bytes(*digit).into());
    digits.iter().rev().try_fold(0, add).filter(|_| !is_negative)
}
