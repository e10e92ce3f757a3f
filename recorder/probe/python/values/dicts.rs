//! Reads dictionaries and the attributes of instances, without comparing keys and without making an
//! instance's `__dict__`.

use super::guards::Guards;
use super::strings::{Characters, is_text};
use crate::python::api::layout;
use crate::python::raw::{At, NULL, type_flag};

/// How many deleted entries are passed over in search of a dictionary's first ones.
pub const MOST_SKIPPED: usize = 4096;

/// Where a type's instances have their attributes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attributes {
    None,
    DictAt(usize),
    /// This far from the end of an instance whose size varies, as a subclass of `int` has it.
    DictBeforeEnd(usize),
    Managed,
}

impl Attributes {
    pub fn of(class: At) -> Self {
        match class.word(288) as isize {
            _ if layout().minor >= 11 && class.flags() & type_flag::MANAGED_DICT != 0 => Self::Managed,
            0 => Self::None,
            offset @ ..0 => Self::DictBeforeEnd(offset.unsigned_abs()),
            offset => Self::DictAt(offset as usize),
        }
    }

    #[inline]
    pub fn each(self, object: At, most: usize, guards: &mut Guards, visit: impl FnMut(At, At)) -> Found {
        let class = object.class();
        let dict = match (self, layout().minor) {
            (Self::DictAt(offset), _) => guards.at(object, offset),
            (Self::DictBeforeEnd(offset), _) => {
                let items = (guards.word(object, 16) as isize).unsigned_abs();
                guards.at(object, (class.word(32) + items * class.word(40)).next_multiple_of(8) - offset)
            }
            (Self::Managed, minor) => {
                let held = guards.at(object.minus(24), 0);
                let values = match minor {
                    11 => guards.at(object.minus(32), 0),
                    12 if held.0 & 1 != 0 => held.plus(1),
                    13.. if class.flags() & type_flag::INLINE_VALUES != 0 => {
                        let values = object.plus(if minor == 13 { 16 } else { class.word(32) });
                        let is_valid = guards.word(values, 0) >> 24 & 0xff != 0;
                        if is_valid { values } else { NULL }
                    }
                    _ => NULL,
                };
                if values != NULL {
                    let count =
                        Keys::of(class.at(layout().shared_keys)).each_split(values, most, guards, visit);
                    return Found { count, is_pinned: false, are_keys_pinned: true };
                }
                held
            }
            _ => NULL,
        };
        if dict == NULL { Found::default() } else { each_entry(dict, most, guards, visit) }
    }

    pub fn find(self, object: At, name: &str, guards: &mut Guards) -> At {
        let mut found = NULL;
        self.each(object, 64, guards, |key, value| found = if is_text(key, name) { value } else { found });
        found
    }
}

#[derive(Default)]
pub struct Found {
    /// Of all entries, visited or not.
    pub count: usize,
    /// The dictionary's version shows that it has held on to these very objects.
    pub is_pinned: bool,
    pub are_keys_pinned: bool,
}

#[derive(Clone, Copy)]
struct Keys {
    indexes: At,
    log_size: u32,
    index_bytes: usize,
    entries: At,
    entry_bytes: usize,
    /// Where the number of entries is, deleted ones included.
    count: At,
}

impl Keys {
    #[inline]
    fn of(keys: At) -> Self {
        if layout().minor < 11 {
            let size = keys.word(8);
            let index_bytes =
                [0xff, 0xffff, 0xffff_ffff].iter().fold(1, |bytes, most| bytes << usize::from(size > *most));
            let (indexes, count) = (keys.plus(40), keys.plus(32));
            return Self {
                indexes,
                log_size: size.ilog2(),
                index_bytes,
                entries: indexes.plus(size * index_bytes),
                entry_bytes: 24,
                count,
            };
        }
        let [log_size, log_bytes, kind] = keys.read::<[u8; 3]>(8);
        let indexes = keys.plus(32);
        Self {
            indexes,
            log_size: log_size.into(),
            index_bytes: 1 << (log_bytes - log_size),
            entries: indexes.plus(1 << log_bytes),
            // Where all keys are strings, they keep their hashes themselves.
            entry_bytes: if kind == 0 { 24 } else { 16 },
            count: keys.plus(24),
        }
    }

    /// The value follows the key.
    #[inline]
    fn key_place(self, index: usize) -> At {
        self.entries.plus((index + 1) * self.entry_bytes - 16)
    }

    /// From 3.11 on. Shared keys are only ever added to, so they need no guard.
    #[inline]
    fn each_split(
        self,
        values: At,
        most: usize,
        guards: &mut Guards,
        mut visit: impl FnMut(At, At),
    ) -> usize {
        let is_old = layout().minor < 13;
        let (count, order, slots) = if is_old {
            let count = usize::from(values.minus(2).read::<u8>(0));
            (count, guards.bytes(values.minus(2 + count), count + 1), values)
        } else {
            let [capacity, count, ..] = guards.word(values, 0).to_le_bytes().map(usize::from);
            (count, guards.bytes(values.plus(8 + 8 * capacity), count), values.plus(8))
        };
        for position in 0..count.min(most) {
            let index = usize::from(order[if is_old { count - 1 - position } else { position }]);
            visit(self.key_place(index).at(0), guards.at(slots, 8 * index));
        }
        count
    }

    #[inline]
    fn find(self, hash: usize, is_it: impl Fn(At) -> bool) -> Option<usize> {
        const EMPTY: isize = -1;
        let mask = (1 << self.log_size) - 1;
        let (mut place, mut rest) = (hash & mask, hash);
        loop {
            let index = match self.index_bytes {
                1 => self.indexes.read::<i8>(place) as isize,
                2 => self.indexes.read::<i16>(2 * place) as isize,
                4 => self.indexes.read::<i32>(4 * place) as isize,
                _ => self.indexes.read::<isize>(8 * place),
            };
            if index == EMPTY {
                return None;
            }
            if index >= 0 && self.key_place(index as usize).at(0).non_null().is_some_and(&is_it) {
                return Some(index as usize);
            }
            rest >>= 5;
            place = (place * 5).wrapping_add(rest).wrapping_add(1) & mask;
        }
    }
}

/// Guards what says where the entries are. Gives whether a version guards them too.
#[inline]
fn guard_table(dict: At, guards: &mut Guards) -> bool {
    if layout().minor < 13 {
        guards.word(dict, 24);
        return true;
    }
    guards.word(dict, 16);
    guards.word(dict, 40);
    let keys = guards.at(dict, 32);
    guards.word(keys, 8);
    guards.word(keys, 24);
    false
}

#[inline]
pub fn each_entry(dict: At, most: usize, guards: &mut Guards, mut visit: impl FnMut(At, At)) -> Found {
    let is_pinned = guard_table(dict, guards);
    let was_pinned = guards.is_pinned;
    guards.is_pinned |= is_pinned;
    let (keys, values, count) = (Keys::of(dict.at(32)), dict.at(40), dict.word(16));
    if values == NULL {
        let places = (0..keys.count.word(0).min(most + MOST_SKIPPED)).map(|index| keys.key_place(index));
        for place in places.filter(|place| place.at(8) != NULL).take(most) {
            visit(guards.at(place, 0), guards.at(place, 8));
        }
    } else if layout().minor < 11 {
        (0..count.min(most)).for_each(|index| visit(keys.key_place(index).at(0), values.at(8 * index)));
    } else {
        keys.each_split(values, most, guards, visit);
    }
    guards.is_pinned = was_pinned;
    Found { count, is_pinned, are_keys_pinned: is_pinned }
}

#[inline]
fn value_place(dict: At, hash: usize, is_it: impl Fn(At) -> bool) -> Option<At> {
    let (keys, values) = (Keys::of(dict.at(32)), dict.at(40));
    let index = keys.find(hash, is_it)?;
    match layout().minor {
        _ if values == NULL => Some(keys.key_place(index).plus(8)),
        ..=12 => Some(values.plus(8 * index)),
        _ => (index < usize::from(values.read::<u8>(0))).then(|| values.plus(8 + 8 * index)),
    }
}

/// `name` is one of a code object's, which are interned and so hashed.
#[inline]
pub fn lookup(dict: At, name: At) -> At {
    let is_equal = |key: At| {
        let text = |object| Characters::of(object).map(|found| (found.hash, found.bytes()));
        key == name || key.is_a(type_flag::STR) && text(key) == text(name)
    };
    let place = dict.is_a(type_flag::DICT).then(|| value_place(dict, name.word(24), is_equal)).flatten();
    place.map_or(NULL, |place| place.at(0))
}

pub fn lookup_text(dict: At, name: &str) -> At {
    let mut found = NULL;
    if dict.is_a(type_flag::DICT) {
        let most = dict.word(16);
        each_entry(dict, most, &mut Guards::none(), |key, value| {
            found = if is_text(key, name) { value } else { found }
        });
    }
    found
}

/// An `OrderedDict` has its order in a list of its own, which `move_to_end` alone changes.
pub fn each_in_order(dict: At, most: usize, guards: &mut Guards, mut visit: impl FnMut(At, At)) -> Found {
    let is_pinned = guard_table(dict, guards);
    let mut node = guards.at(dict, 48);
    for _ in 0..most {
        let Some(key) = node.non_null().map(|node| guards.at(node, 0)) else { break };
        let Some(place) = value_place(dict, node.word(8), |found| found == key) else { break };
        visit(key, if is_pinned { place.at(0) } else { guards.at(place, 0) });
        node = guards.at(node, 16);
    }
    Found { count: dict.word(16), is_pinned, are_keys_pinned: is_pinned }
}
