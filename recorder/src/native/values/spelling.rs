//! The text of numbers and strings.

use std::borrow::Cow;
use std::fmt::Write;

use backstory_store::model::{Language, ShapeKind};

use crate::session::wire::events;

/// The low `bits` of a number, with their sign.
pub fn with_sign(number: u128, bits: u32) -> i128 {
    (number << (128 - bits)) as i128 >> (128 - bits)
}

/// `None` for an 80-bit number that a double cannot hold, rather than a rounded one.
pub fn float(bits: u128, size: u32, language: Language) -> Option<String> {
    let text = match size {
        4 => format!("{:?}", f32::from_bits(bits as u32)),
        8 => format!("{:?}", f64::from_bits(bits as u64)),
        _ => format!("{:?}", extended(bits)?),
    };
    Some(if language == Language::Rust { text } else { text.trim_end_matches(".0").replace("NaN", "nan") })
}

fn extended(bits: u128) -> Option<f64> {
    let (mantissa, exponent, sign) = (bits as u64, (bits >> 64) as u64 & 0x7fff, (bits >> 79) as u64 & 1);
    let magnitude = match exponent.checked_sub(16_383 - 1023) {
        _ if mantissa == 0 => 0,
        _ if exponent == 0x7fff => 0x7ff << 52 | u64::from(mantissa << 1 != 0),
        Some(exponent @ 1..0x7ff) if mantissa % (1 << 11) == 0 => exponent << 52 | mantissa << 1 >> 12,
        _ => return None,
    };
    Some(f64::from_bits(sign << 63 | magnitude))
}

/// A C++ exception that is a number, by its type's mangled name.
pub fn thrown_number(letter: u8, bytes: &[u8]) -> Option<(ShapeKind, String)> {
    let (size, is_signed) = events::thrown_number(letter)?;
    let bits = bytes.get(..size.into())?.iter().rev().fold(0, |bits, byte| bits << 8 | u128::from(*byte));
    Some(match is_signed {
        _ if letter == b'b' => (ShapeKind::Bool, (bits != 0).to_string()),
        _ if letter == b'c' && bits < 0x80 => (ShapeKind::Char, char::from(bits as u8).into()),
        Some(true) => (ShapeKind::Int, with_sign(bits, 8 * u32::from(size)).to_string()),
        Some(false) => (ShapeKind::Int, bits.to_string()),
        None => (ShapeKind::Float, float(bits, size.into(), Language::Cpp)?),
    })
}

pub enum Text<'a> {
    Valid(&'a str),
    /// Quoted and escaped already, since a recording's strings are Unicode.
    Spelled(String),
}

pub fn text(bytes: &[u8], is_cut: bool) -> Text<'_> {
    let whole = match std::str::from_utf8(bytes) {
        Err(error) if is_cut && error.error_len().is_none() => &bytes[..error.valid_up_to()],
        _ => bytes,
    };
    if let Cow::Borrowed(valid) = String::from_utf8_lossy(whole) {
        return Text::Valid(valid);
    }
    let mut spelled = String::from('"');
    for chunk in whole.utf8_chunks() {
        let valid = format!("{:?}", chunk.valid());
        spelled.push_str(&valid[1..valid.len() - 1]);
        chunk.invalid().iter().for_each(|byte| write!(spelled, "\\x{byte:02X}").unwrap_or(()));
    }
    Text::Spelled(spelled + "\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_double_is_exact_or_missing() {
        let one_and_a_half = 0x3fff_u128 << 64 | 0xc000_0000_0000_0000;
        assert_eq!(float(one_and_a_half, 16, Language::C).as_deref(), Some("1.5"));
        assert_eq!(float(one_and_a_half | 1 << 79, 16, Language::C).as_deref(), Some("-1.5"));
        assert_eq!(float(one_and_a_half + 1, 16, Language::C), None);
    }

    #[test]
    fn a_cut_never_splits_a_character() {
        assert!(matches!(text(&"aé".as_bytes()[..2], true), Text::Valid("a")));
        assert!(matches!(text(b"caf\xe9", false), Text::Spelled(spelled) if spelled == r#""caf\xE9""#));
    }
}
