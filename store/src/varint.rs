//! LEB128 integers, and the zigzag form that keeps small negative ones short.

#[inline]
pub fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn put_signed(out: &mut Vec<u8>, number: i64) {
    put(out, zigzag(number));
}

#[inline]
pub fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

#[inline]
pub fn unzigzag(bits: u64) -> i64 {
    (bits >> 1) as i64 ^ -((bits & 1) as i64)
}

/// The bytes that are left when the leading zero ones are taken away.
#[inline]
pub fn bytes_for(bits: u64) -> usize {
    (u64::BITS - bits.leading_zeros()).div_ceil(8) as usize
}

/// Takes one number off the front of `bytes`; `None` if they end first or it is too long.
#[inline]
pub fn take_signed(bytes: &mut &[u8]) -> Option<i64> {
    let (mut bits, mut shift) = (0u64, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        bits |= u64::from(byte & 0x7f).checked_shl(shift)?;
        if byte < 0x80 {
            return Some(unzigzag(bits));
        }
        shift += 7;
    }
}
