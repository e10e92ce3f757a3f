//! Gives each two bytes of bytecode their source line. CPython has had three formats for this.

/// 0 stands for no line.
pub fn lines(minor: u32, table: &[u8], first_line: u32, units: usize) -> Vec<u32> {
    let mut lines = Vec::with_capacity(units);
    let mut line = i64::from(first_line);
    let mut fill =
        |count: usize, line: i64| lines.extend(std::iter::repeat_n(u32::try_from(line).unwrap_or(0), count));
    let (pairs, _) = table.as_chunks();
    match minor {
        9 => {
            let mut bytes_so_far = 0;
            for &[bytes, step] in pairs {
                // A long stretch is split at 255 bytes, which is not a whole number of units.
                fill((bytes_so_far + usize::from(bytes)) / 2 - bytes_so_far / 2, line);
                bytes_so_far += usize::from(bytes);
                line += i64::from(step as i8);
            }
            fill(units.saturating_sub(bytes_so_far / 2), line);
        }
        10 => {
            for &[bytes, step] in pairs {
                let has_line = step as i8 != i8::MIN;
                line += if has_line { i64::from(step as i8) } else { 0 };
                fill(usize::from(bytes) / 2, if has_line { line } else { 0 });
            }
        }
        _ => {
            // Only an entry's first byte has its top bit set.
            for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
                let kind = entry[0] >> 3 & 15;
                line += match kind {
                    10..=12 => i64::from(kind - 10),
                    13 | 14 => signed_number(&entry[1..]),
                    _ => 0,
                };
                fill(usize::from(entry[0] & 7) + 1, if kind == 15 { 0 } else { line });
            }
        }
    }
    lines.resize(units, 0);
    lines
}

/// Six bits a byte, the least first, while the seventh says that more follow. The lowest is the sign.
fn signed_number(bytes: &[u8]) -> i64 {
    let length = bytes.iter().take(6).position(|byte| byte & 0x40 == 0).map_or(0, |last| last + 1);
    let number = bytes[..length].iter().rfold(0, |number, byte| number << 6 | i64::from(byte & 0x3f));
    if number & 1 == 0 { number >> 1 } else { -(number >> 1) }
}
