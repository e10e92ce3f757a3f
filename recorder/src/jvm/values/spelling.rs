//! Writes Java's numbers and instants as `toString` does, and the strings that Rust cannot hold.

use std::fmt::{LowerExp, Write};
use std::str::FromStr;

use backstory_store::Value;
use backstory_store::model::{Language, ShapeKind};

use crate::session::decode::decimals::{decimal_digits, scientific};

/// By the rule of `Double.toString`: the nearest of the shortest decimals, of two digits at least, that
/// read back as the number.
pub fn float<T: LowerExp + FromStr + PartialEq + Copy>(number: T) -> String {
    let shortest = format!("{number:e}");
    let Some((digits, _)) = shortest.split_once('e') else { return shortest.replace("inf", "Infinity") };
    // Of two that are as near, the shortest form takes the greater, and Java the even one.
    let precision = digits.bytes().filter(u8::is_ascii_digit).count().max(2) - 1;
    let nearest = Some(format!("{number:.precision$e}")).filter(|text| text.parse().ok() == Some(number));
    let text = nearest.as_ref().unwrap_or(&shortest);

    let (sign, size) = text.split_at(usize::from(text.starts_with('-')));
    let (digits, exponent) = size.split_once('e').unwrap_or((size, "0"));
    let (digits, exponent): (_, i32) = (digits.replace('.', ""), exponent.parse().unwrap_or(0));
    let (padded, point, suffix) = match exponent {
        -3..0 => ("0".repeat(-exponent as usize) + &digits, 1, String::new()),
        0..7 => (format!("{digits:0<8}"), exponent as usize + 1, String::new()),
        _ => (digits, 1, format!("E{exponent}")),
    };
    let fraction = padded[point..].trim_end_matches('0');
    format!("{sign}{}.{fraction:0<1}{suffix}", &padded[..point])
}

/// A `BigDecimal`, or a `BigInteger`, whose scale is 0.
pub fn big_number(bytes: &[u8]) -> Option<String> {
    /// The probe sends no more, since the work is quadratic.
    const MOST_WORDS: usize = 512;
    let [is_negative, scale, words @ ..] = bytes.as_chunks().0 else { return None };
    let words = (words.len() <= MOST_WORDS).then_some(words)?;
    let digits = decimal_digits(words.iter().map(|word| u32::from_le_bytes(*word).into()), 32);
    let sign = if *is_negative == [0; 4] { "" } else { "-" };
    Some(sign.to_owned() + &scientific(&digits, -i64::from(i32::from_le_bytes(*scale)))?)
}

/// An `Instant` reaches a billion years, which is further than libraries of dates go.
pub fn instant(seconds: i64, nanos: u64) -> String {
    const ERA_DAYS: i64 = 146_097;
    // Days since 1 March of the year 0, so that a leap day is the last of its year.
    let (days, second) = (seconds.div_euclid(86_400) + 719_468, seconds.rem_euclid(86_400));
    let day_of_era = days.rem_euclid(ERA_DAYS);
    let year_of_era =
        (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / (ERA_DAYS - 1)) / 365;
    let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    let since_march = (5 * day_of_year + 2) / 153;
    let (month, day) = ((since_march + 2) % 12 + 1, day_of_year - (153 * since_march + 2) / 5 + 1);
    let year = days.div_euclid(ERA_DAYS) * 400 + year_of_era + i64::from(month <= 2);

    let sign = match year {
        ..0 => "-",
        10_000.. => "+",
        _ => "",
    };
    let fraction = format!(".{nanos:09}");
    let fraction = fraction.trim_end_matches("000").trim_end_matches('.');
    let (hour, minute, second) = (second / 3600, second / 60 % 60, second % 60);
    format!("{sign}{:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{fraction}Z", year.abs())
}

/// For text with a lone surrogate in it.
pub fn escaped(units: &[u16], is_quoted: bool) -> String {
    let mut text = String::new();
    for letter in char::decode_utf16(units.iter().copied()) {
        match letter {
            Err(half) => _ = write!(text, "\\u{:04x}", half.unpaired_surrogate()),
            Ok(letter) if is_quoted => {
                let alone = Value::leaf(ShapeKind::Str, Language::Java, "", letter.encode_utf8(&mut [0; 4]));
                let quoted = alone.spell(usize::MAX).text;
                text.push_str(&quoted[1..quoted.len() - 1]);
            }
            Ok(letter) => text.push(letter),
        }
    }
    if is_quoted { format!("\"{text}\"") } else { text }
}
