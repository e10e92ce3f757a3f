//! Reads instances, exceptions and the other values whose parts have names.

use core::fmt::Write;

use super::dicts::Attributes;
use super::strings::{Characters, push_text, unsigned};
use super::types::{Kind, Type, bases, c_getter};
use super::walk::{Name, Part, UNNAMED, Walk};
use crate::python::api::{api, layout};
use crate::python::raw::{At, NULL, type_flag};
use crate::wire::python::{Form, UNKNOWN_LENGTH};

const UNKNOWN: usize = UNKNOWN_LENGTH as usize;

impl Walk {
    #[inline]
    pub fn read_compound(&mut self, index: usize, class: &'static Type) {
        let (object, first) = (self.nodes[index].object, self.nodes.len());
        self.guards.word(object, 8);
        self.may_change |= !matches!(
            class.kind,
            Kind::Tuple | Kind::NamedTuple | Kind::Range | Kind::Slice | Kind::Member | Kind::Match
        );
        let room = self.room(index);
        match class.kind {
            Kind::Instance => {
                let is_whole = room > 0 && self.add_attributes(index, class);
                if class.has_hidden_state && is_whole && self.nodes.len() == first {
                    self.nodes[index].label = "";
                    return self.opaque(index, class);
                }
                self.close(index, Form::Record, first, is_whole, UNKNOWN);
            }
            Kind::Tuple | Kind::NamedTuple => self.read_tuple(index, class),
            Kind::ByteArray => {
                let length = self.guards.word(object, 16);
                let start = self.guards.at(object, 40);
                self.byte_string(index, start, length);
            }
            Kind::Member => self.read_member(index, class),
            Kind::Range | Kind::Slice => {
                let parts = [16, 24, 32].map(|offset| self.guards.at(object, offset));
                let has_step = class.kind == Kind::Slice || unsigned(parts[2], &mut self.guards) != Some(1);
                // They are small, and say nothing without their parts.
                let is_whole = room > 0 || class.kind == Kind::Range;
                for part in parts.into_iter().take(if is_whole { 2 + usize::from(has_step) } else { 0 }) {
                    self.add_child(index, part, UNNAMED, false);
                }
                self.close(index, Form::Tuple, first, is_whole, UNKNOWN);
            }
            Kind::Match => self.read_match(index),
            Kind::Exception => {
                let is_whole = room > 0 && self.add_exception(index, class);
                self.close(index, Form::Record, first, is_whole, UNKNOWN);
            }
            Kind::Future => {
                let is_whole = self.add_state_of_future(index).is_some();
                self.close(index, Form::Record, first, is_whole, UNKNOWN);
            }
            Kind::NdArray => self.read_ndarray(index),
            _ if room > 1 && (class.attributes != Attributes::None || !class.fields.is_empty()) => {
                let items = self.add_part(index, UNNAMED, &class.name, Part::Items);
                self.nodes[items].depth -= 1;
                let is_whole = self.add_attributes(index, class);
                if self.nodes.len() > items + 1 {
                    return self.close(index, Form::Record, first, is_whole, UNKNOWN);
                }
                self.nodes.pop();
                self.read_items(index, class);
            }
            _ => self.read_items(index, class),
        }
    }

    /// Gives whether there was room.
    #[inline]
    fn add_if_room(&mut self, index: usize, object: At, name: Name, is_pinned: bool) -> bool {
        let has_room = self.nodes.len() < self.limits.nodes;
        if has_room {
            self.add_child(index, object, name, is_pinned);
        }
        has_room
    }

    /// Gives whether all are there.
    #[inline]
    fn add_attributes(&mut self, index: usize, class: &'static Type) -> bool {
        let (object, mut is_whole) = (self.nodes[index].object, true);
        for (name, offset) in &class.fields {
            if let Some(value) = self.guards.at(object, *offset).non_null() {
                is_whole &= self.add_if_room(index, value, Name::Fixed(name), false);
            }
        }
        let (most, pairs) = (self.room(index).min(self.limits.items), &mut self.pairs);
        pairs.clear();
        let found =
            class.attributes.each(object, most, &mut self.guards, |key, value| pairs.push((key, value)));
        for position in 0..self.pairs.len() {
            let (key, value) = self.pairs[position];
            if !found.are_keys_pinned {
                self.guard_key(key);
            }
            match key.is_a(type_flag::STR) && key.word(24) != usize::MAX {
                true => drop(self.add_child(index, value, Name::Key(key), found.is_pinned)),
                false => is_whole = false,
            }
        }
        is_whole && found.count == self.pairs.len()
    }

    #[inline]
    fn read_tuple(&mut self, index: usize, class: &'static Type) {
        let (object, first, is_pinned) =
            (self.nodes[index].object, self.nodes.len(), self.nodes[index].is_pinned);
        self.guards.is_pinned = is_pinned;
        let length = self.guards.word(object, 16);
        let has_names = class.kind == Kind::NamedTuple && length <= class.fields.len();
        let count = length.min(self.room(index)).min(self.limits.items);
        for position in 0..count {
            let item = self.guards.at(object, layout().tuple_items + 8 * position);
            let name = if has_names { Name::Fixed(&class.fields[position].0) } else { UNNAMED };
            self.add_child(index, item, name, is_pinned);
        }
        self.guards.is_pinned = false;
        self.close(index, if has_names { Form::Record } else { Form::Tuple }, first, count == length, length);
    }

    fn read_member(&mut self, index: usize, class: &'static Type) {
        let (object, first) = (self.nodes[index].object, self.nodes.len());
        let [name, value] =
            ["_name_", "_value_"].map(|name| class.attributes.find(object, name, &mut self.guards));
        if value == NULL {
            return self.missing(index, "not initialised");
        }
        // A combination of flags has a name that nothing has hashed, or none.
        let is_named =
            push_text(&mut self.text, name, &mut self.guards).is_some() && name.word(24) != usize::MAX;
        self.add_child(index, value, if is_named { Name::Key(name) } else { UNNAMED }, false);
        self.close(index, Form::Member, first, true, 0);
    }

    fn read_match(&mut self, index: usize) {
        let (object, first) = (self.nodes[index].object, self.nodes.len());
        let [text, start, end] = [24, 80, 88].map(|offset| self.guards.word(object, offset));
        let span = self.add_part(index, Name::Fixed("span"), "tuple", Part::Nothing);
        self.written_leaf(span, Form::Text, |out, _| write!(out, "({start}, {end})").ok());
        self.guards.word(At(text), 8);
        let whole = At(text)
            .is_a(type_flag::STR)
            .then(|| Characters::guarded(At(text), 0, &mut self.guards))
            .flatten();
        let matched = whole.filter(|whole| start <= end && end <= whole.count).map(|whole| Characters {
            start: whole.start.plus(start * whole.width),
            count: end - start,
            hash: None,
            ..whole
        });
        if let Some(matched) = matched {
            self.guards.bytes(matched.start, matched.count.min(self.limits.characters) * matched.width);
            let child = self.add_part(index, Name::Fixed("match"), "str", Part::Nothing);
            self.characters(child, matched);
        }
        self.close(index, Form::Record, first, matched.is_some(), UNKNOWN);
    }

    fn add_exception(&mut self, index: usize, class: &'static Type) -> bool {
        let (object, mut is_whole) = (self.nodes[index].object, true);
        if let Some(arguments) = self.guards.at(object, 24).non_null() {
            let count = self.guards.word(arguments, 16);
            is_whole = count <= self.limits.items;
            for position in 0..count.min(self.limits.items) {
                let argument = self.guards.at(arguments, layout().tuple_items + 8 * position);
                is_whole &= self.add_if_room(index, argument, UNNAMED, false);
            }
        }
        is_whole &= self.add_attributes(index, class);
        let place = layout().exception_cause;
        let [context, cause, flags] =
            [place - 8, place, place + 8].map(|offset| self.guards.at(object, offset));
        let (name, earlier) = match cause {
            NULL if flags.0 & 0xff == 0 => ("__context__", context),
            _ => ("__cause__", cause),
        };
        is_whole
            && (earlier == NULL
                || earlier == api().none
                || self.add_if_room(index, earlier, Name::Fixed(name), false))
    }

    /// Its layout changes between patch releases, so all of it is guarded and its own getters read it.
    /// They are C functions that only hand out what it holds.
    fn add_state_of_future(&mut self, index: usize) -> Option<()> {
        let object = self.nodes[index].object;
        let class = bases(object.class()).find(|base| base.type_name() == b"_asyncio.Future")?;
        self.guards.bytes(object.plus(16), class.word(32) - 16);
        // With no event loop it is not initialised, and they would raise.
        object.at(16).non_null()?;
        for name in ["_state", "_result", "_exception"] {
            let held = c_getter(class, name)?(object, NULL).non_null()?;
            (api().release)(held);
            if held != api().none {
                self.add_child(index, held, Name::Fixed(&name[1..]), false);
            }
        }
        Some(())
    }

    fn guard_key(&mut self, key: At) {
        self.guards.word(key, 8);
        if key.is_a(type_flag::STR) {
            self.guards.word(key, 24);
        }
    }
}
