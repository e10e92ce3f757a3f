//! The bodies of Parquet pages.
//!
//! The `parquet` crate frames these and reads them back. Its own encoders want a counted reference for
//! every text, and pack differences to the bit, which hides from zstd the repetition in a loop's rows.

use crate::varint::{self, bytes_for};

const BLOCK: usize = 128;
const MINIBLOCK: usize = 32;

/// `DELTA_BINARY_PACKED`, with every width a whole number of bytes.
pub fn delta(out: &mut Vec<u8>, numbers: &[i64]) {
    varint::put(out, BLOCK as u64);
    varint::put(out, (BLOCK / MINIBLOCK) as u64);
    varint::put(out, numbers.len() as u64);
    varint::put_signed(out, numbers.first().copied().unwrap_or(0));

    let mut deltas = [0i64; BLOCK];
    let later = numbers.get(1..).unwrap_or_default();
    for (block, before) in later.chunks(BLOCK).zip(numbers.chunks(BLOCK)) {
        let first = block[0].wrapping_sub(before[0]);
        let (mut varies, mut negative_bits) = (0, 0);
        for ((delta, number), before) in deltas.iter_mut().zip(block).zip(before) {
            *delta = number.wrapping_sub(*before);
            varies |= *delta ^ first;
            negative_bits |= (*delta >> 63) & (!*delta | 1);
        }
        // Any base that is at most the least difference decodes alike. Using few bases means that the
        // same differences give the same bytes in every block.
        let base = match negative_bits {
            _ if varies == 0 => first,
            0 => 0,
            bits => -1 << (bytes_for((bits as u64) << 1) * 8 - 1),
        };
        varint::put_signed(out, base);
        let widths = out.len();
        out.extend_from_slice(&[0; BLOCK / MINIBLOCK]);
        if varies == 0 {
            continue;
        }

        deltas[block.len()..].fill(base);
        let (miniblocks, _) = deltas.as_chunks::<MINIBLOCK>();
        for (index, miniblock) in miniblocks[..block.len().div_ceil(MINIBLOCK)].iter().enumerate() {
            let offsets = miniblock.map(|delta| delta.wrapping_sub(base) as u64);
            let width = bytes_for(offsets.iter().fold(0, |bits, offset| bits | offset));
            out[widths + index] = width as u8 * 8;
            match width {
                0 => {}
                1 => out.extend_from_slice(&offsets.map(|offset| offset as u8)),
                2 => {
                    out.extend_from_slice(offsets.map(|offset| (offset as u16).to_le_bytes()).as_flattened())
                }
                _ => pack_wide(out, &offsets, width),
            }
        }
    }
}

fn pack_wide(out: &mut Vec<u8>, offsets: &[u64; MINIBLOCK], width: usize) {
    // Each write of eight bytes overwrites the zeros that the one before left past its width.
    let mut packed = [0; MINIBLOCK * 8];
    for (index, offset) in offsets.iter().enumerate() {
        packed[index * width..][..8].copy_from_slice(&offset.to_le_bytes());
    }
    out.extend_from_slice(&packed[..MINIBLOCK * width]);
}

/// `PLAIN` for 32-bit integers.
pub fn plain(out: &mut Vec<u8>, numbers: &[i64]) {
    out.extend(numbers.iter().flat_map(|&number| (number as i32).to_le_bytes()));
}
