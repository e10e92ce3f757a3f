//! Writes Python's numbers, and the strings that Rust cannot hold, as `repr` does.

use std::borrow::Cow;
use std::fmt::Write;

use backstory_store::Value;
use backstory_store::model::{Language, ShapeKind};

use crate::session::decode::decimals::{decimal_digits, scientific};

/// Four bytes hold 30 bits, and the least come first.
pub fn integer<'a>(is_negative: bool, bytes: &[u8], buffer: &'a mut itoa::Buffer) -> Cow<'a, str> {
    let sign = if is_negative { "-" } else { "" };
    let digits = bytes.as_chunks().0.iter().rev().map(|digit| u64::from(u32::from_le_bytes(*digit)));
    if bytes.len() <= 8 {
        let size = digits.fold(0, |number, digit| number << 30 | digit) as i64;
        return buffer.format(if is_negative { -size } else { size }).into();
    }
    (sign.to_owned() + &decimal_digits(digits, 30)).into()
}

fn half(bits: u16) -> f32 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f32::from(bits & 1023));
    let size = match exponent {
        0 => fraction * 2_f32.powi(-24),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => (1024.0 + fraction) * 2_f32.powi(exponent - 25),
    };
    if bits >> 15 == 0 { size } else { -size }
}

/// Without the `.0` of a whole number.
fn bare_float(bytes: &[u8]) -> Option<String> {
    let (scientific, plain) = match bytes.len() {
        2 => return bare_float(&half(u16::from_le_bytes(*bytes.first_chunk()?)).to_le_bytes()),
        4 => Some(f32::from_le_bytes(*bytes.first_chunk()?)).map(|it| (format!("{it:e}"), it.to_string()))?,
        _ => Some(f64::from_le_bytes(*bytes.first_chunk()?)).map(|it| (format!("{it:e}"), it.to_string()))?,
    };
    let Some((digits, exponent)) = scientific.split_once('e') else { return Some(plain.to_lowercase()) };
    let exponent: i32 = exponent.parse().ok()?;
    Some(if (-4..16).contains(&exponent) { plain } else { format!("{digits}e{exponent:+03}") })
}

pub fn float(bytes: &[u8]) -> Option<String> {
    bare_float(bytes).map(|text| if text.contains(['.', 'e', 'n']) { text } else { text + ".0" })
}

pub fn complex(bytes: &[u8]) -> Option<String> {
    let (real, imaginary) = bytes.split_at(bytes.len() / 2);
    let (real, imaginary) = (bare_float(real)?, bare_float(imaginary)?);
    let plus = if imaginary.starts_with('-') { "" } else { "+" };
    Some(if real == "0" { format!("{imaginary}j") } else { format!("({real}{plus}{imaginary}j)") })
}

/// Takes libmpdec's flags, the exponent and the digits.
pub fn decimal(parts: &str) -> Option<String> {
    let mut parts = parts.split(' ');
    let (flags, exponent): (u8, i64) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let (sign, significant) = (if flags & 1 == 0 { "" } else { "-" }, parts.next()?.trim_start_matches('0'));
    significant.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
    let digits = if significant.is_empty() { "0" } else { significant };
    let number = match flags & 14 {
        2 => "Infinity".into(),
        4 => format!("NaN{significant}"),
        8 => format!("sNaN{significant}"),
        _ => scientific(digits, exponent)?,
    };
    Some(format!("{sign}{number}"))
}

pub fn quoted(text: &str) -> String {
    Value::leaf(ShapeKind::Str, Language::Python, "str", text).spell(usize::MAX).text
}

/// For a string with a lone surrogate in it.
pub fn quoted_codes(codes: impl Iterator<Item = u32> + Clone) -> String {
    let has = |wanted: char| codes.clone().any(|code| code == u32::from(wanted));
    let quote = if has('\'') && !has('"') { '"' } else { '\'' };
    let mut text = String::from(quote);
    for code in codes {
        match char::from_u32(code) {
            None => _ = write!(text, "\\u{code:04x}"),
            Some(letter) if letter == quote => text.extend(['\\', quote]),
            Some(letter) => {
                let alone = quoted(letter.encode_utf8(&mut [0; 4]));
                text.push_str(&alone[1..alone.len() - 1]);
            }
        }
    }
    text.push(quote);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_whose_digits_are_damaged_is_missing() {
        assert_eq!(decimal("1 -2 0001250").as_deref(), Some("-12.50"));
        assert_eq!(["0 3 é5", "0 -2 é5", "0 0 1x"].map(decimal), [None, None, None]);
    }
}
