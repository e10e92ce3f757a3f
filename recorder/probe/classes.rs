//! Reads what the Itanium C++ ABI keeps of classes at run time. Any address may be nonsense.

use crate::memory;

const MAX_ANCESTRY: u32 = 8;

/// The object that a base is part of, and the description of its type.
pub fn whole_object(base: u64) -> Option<(u64, u64)> {
    let vtable = memory::word(base)?;
    let to_top = Some(memory::word(vtable.checked_sub(16)?)? as i64).filter(|offset| *offset <= 0)?;
    Some((base.wrapping_add_signed(to_top), memory::word(vtable - 8)?))
}

fn is_named(description: u64, names: &[&[u8]]) -> bool {
    let mut found = [0; 48];
    let length =
        memory::word(description.wrapping_add(8)).and_then(|at| memory::read_c_string(at, &mut found));
    length.is_some_and(|length| names.contains(&&found[..length.saturating_sub(1)]))
}

/// The object's `std::runtime_error` or `std::logic_error`, which keep a message in their second word.
pub fn base_with_message(object: u64, description: u64) -> Option<u64> {
    search(object, description, MAX_ANCESTRY)
}

fn search(object: u64, description: u64, depth: u32) -> Option<u64> {
    if is_named(description, &[b"St13runtime_error", b"St11logic_error"]) {
        return Some(object);
    }
    // A description is an object too, whose class tells how it lists its bases.
    let (depth, (_, kind)) = (depth.checked_sub(1)?, whole_object(description)?);
    if is_named(kind, &[b"N10__cxxabiv120__si_class_type_infoE"]) {
        return search(object, memory::word(description + 16)?, depth);
    }
    is_named(kind, &[b"N10__cxxabiv121__vmi_class_type_infoE"]).then_some(())?;
    (0..(memory::word(description + 16)? >> 32).min(MAX_ANCESTRY.into())).find_map(|index| {
        let entry = description + 24 + 16 * index;
        let place = memory::word(entry + 8)? as i64;
        let offset = match place & 1 {
            0 => place >> 8,
            _ => memory::word(memory::word(object)?.wrapping_add_signed(place >> 8))? as i64,
        };
        search(object.wrapping_add_signed(offset), memory::word(entry)?, depth)
    })
}
