//! Reads the items of lists, dictionaries, sets, deques and arrays.

use super::dicts::{self, MOST_SKIPPED};
use super::types::{Kind, Type};
use super::walk::{Part, UNNAMED, Walk};
use crate::python::raw::{At, NULL, type_flag};
use crate::wire::python::{Form, UNKNOWN_LENGTH};

const DEQUE_BLOCK_ITEMS: usize = 64;

impl Walk {
    #[inline]
    pub fn read_items(&mut self, index: usize, class: &'static Type) {
        let (object, first) = (self.nodes[index].object, self.nodes.len());
        let most = self.room(index).min(self.limits.items);
        let (form, length) = match class.kind {
            Kind::List => {
                let length = self.guards.word(object, 16);
                let items = if length.min(most) == 0 { NULL } else { self.guards.at(object, 24) };
                for position in 0..length.min(most) {
                    let item = self.guards.at(items, 8 * position);
                    self.add_child(index, item, UNNAMED, false);
                }
                (Form::List, length)
            }
            Kind::Set => (Form::Set, self.add_members(index, object, most)),
            Kind::Deque => (Form::List, self.add_queued(index, object, most)),
            Kind::Array => (Form::List, self.add_packed(index, object, most)),
            Kind::Dict | Kind::OrderedDict => {
                return self.read_entries(index, object, class.kind, Kind::Entries);
            }
            view => {
                let dict = self.guards.at(object, 16);
                if !dict.is_a(type_flag::DICT) {
                    return self.close(index, Form::Map, first, false, UNKNOWN_LENGTH as usize);
                }
                let viewed = self.types.get(self.guards.at(dict, 8)).kind;
                return self.read_entries(index, dict, viewed, view);
            }
        };
        self.close(index, form, first, self.nodes.len() - first == length, length);
    }

    fn read_entries(&mut self, index: usize, dict: At, kind: Kind, view: Kind) {
        let (first, width) = (self.nodes.len(), if view == Kind::Entries { 2 } else { 1 });
        let (most, pairs) = ((self.room(index) / width).min(self.limits.items), &mut self.pairs);
        pairs.clear();
        let collect = |key, value| pairs.push((key, value));
        let found = match kind {
            Kind::OrderedDict => dicts::each_in_order(dict, most, &mut self.guards, collect),
            _ => dicts::each_entry(dict, most, &mut self.guards, collect),
        };
        for position in 0..self.pairs.len() {
            let (key, value) = self.pairs[position];
            if view != Kind::Values {
                self.add_child(index, key, UNNAMED, found.are_keys_pinned);
            }
            if view != Kind::Keys {
                self.add_child(index, value, UNNAMED, found.is_pinned);
            }
        }
        let form = if view == Kind::Entries { Form::Map } else { Form::List };
        self.close(index, form, first, self.pairs.len() == found.count, found.count);
    }

    fn add_members(&mut self, index: usize, set: At, most: usize) -> usize {
        const DELETED: usize = usize::MAX;
        let [_, length, mask, table] = [16, 24, 32, 40].map(|offset| self.guards.word(set, offset));
        let entries = (0..=mask.min(16 * most + MOST_SKIPPED)).map(|position| At(table).plus(16 * position));
        for entry in
            entries.filter(|entry| entry.at(0) != NULL && entry.word(8) != DELETED).take(length.min(most))
        {
            let member = self.guards.at(entry, 0);
            self.add_child(index, member, UNNAMED, false);
        }
        length
    }

    /// A block is a link back, its items, and a link on.
    fn add_queued(&mut self, index: usize, deque: At, most: usize) -> usize {
        let [length, block, mut position] = [16, 24, 40].map(|offset| self.guards.word(deque, offset));
        let mut block = At(block);
        for _ in 0..length.min(most) {
            if position == DEQUE_BLOCK_ITEMS {
                (block, position) = (self.guards.at(block, 8 + 8 * DEQUE_BLOCK_ITEMS), 0);
            }
            position += 1;
            let item = self.guards.at(block, 8 * position);
            self.add_child(index, item, UNNAMED, false);
        }
        length
    }

    fn add_packed(&mut self, index: usize, array: At, most: usize) -> usize {
        let [length, items, description] = [16, 24, 40].map(|offset| self.guards.word(array, offset));
        let (letter, size) = (At(description).read::<u8>(0), At(description).read::<u32>(4) as usize);
        let (type_name, form) = match letter {
            b'f' | b'd' => ("float", Form::Float),
            b'u' | b'w' => ("str", Form::Ucs4),
            _ => ("int", if letter.is_ascii_lowercase() { Form::Signed } else { Form::Unsigned }),
        };
        for position in 0..length.min(most) {
            let item = self.add_part(index, UNNAMED, type_name, Part::Nothing);
            self.bytes_at(item, form, At(items).plus(size * position), size);
        }
        length
    }
}
