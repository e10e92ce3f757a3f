//! Reads a numpy array's shape, type and first items. These fields are in numpy's stable interface.

use core::fmt::Write;

use super::types::Kind;
use super::walk::{Name, Node, Part, UNNAMED, Walk};
use crate::python::raw::{At, NULL, type_flag};
use crate::wire::python::{Form, WHOLE};

const DATA: usize = 16;
const AXES: usize = 24;
const LENGTHS: usize = 32;
const STRIDES: usize = 40;
const BASE: usize = 48;
const DESCRIPTION: usize = 56;
const FLAGS: usize = 64;

impl Walk {
    pub fn read_ndarray(&mut self, index: usize) {
        let (array, first) = (self.nodes[index].object, self.nodes.len());
        let [data, axes, lengths, description] =
            [DATA, AXES, LENGTHS, DESCRIPTION].map(|offset| self.guards.at(array, offset));
        let items = self.add_part(index, UNNAMED, "list", Part::Axis(0));
        (self.nodes[items].data, self.nodes[items].depth) = (data, self.nodes[index].depth);
        if !self.has_own_memory(array) {
            self.nodes[items].part = Part::Nothing;
            self.missing(items, "memory of another object");
        }
        let shape = self.add_part(index, Name::Fixed("shape"), "tuple", Part::Nothing);
        self.written_leaf(shape, Form::Text, |out, guards| {
            let axes = axes.0 as u32 as usize;
            out.push('(');
            for axis in 0..axes {
                write!(out, "{}{}", if axis == 0 { "" } else { ", " }, guards.word(lengths, 8 * axis))
                    .ok()?;
            }
            out.write_str(if axes == 1 { ",)" } else { ")" }).ok()
        });
        let item_type = self.types.get(self.guards.at(description, 16));
        let dtype = self.add_part(index, Name::Fixed("dtype"), "dtype", Part::Nothing);
        self.leaf(dtype, Form::Text, item_type.name.trim_end_matches('_').as_bytes(), WHOLE);
        self.close(index, Form::Record, first, true, 0);
    }

    /// A mapped file may have been closed or cut short, and a device's memory may notice a read.
    fn has_own_memory(&mut self, mut array: At) -> bool {
        const OWNS_DATA: usize = 4;
        loop {
            let base = self.guards.at(array, BASE);
            if base == NULL {
                return self.guards.word(array, FLAGS) & OWNS_DATA != 0;
            }
            if self.types.get(self.guards.at(base, 8)).kind != Kind::NdArray {
                return base.is_a(type_flag::BYTES);
            }
            array = base;
        }
    }

    pub fn read_axis(&mut self, index: usize, axis: usize) {
        let Node { object: array, data, .. } = self.nodes[index];
        if axis == array.read::<u32>(AXES) as usize {
            return self.read_element(index, array.at(DESCRIPTION), data);
        }
        let strides = self.guards.at(array, STRIDES);
        let (length, stride) = (array.at(LENGTHS).word(8 * axis), self.guards.word(strides, 8 * axis));
        // An outer axis leaves room for the items within it.
        let inner = array.read::<u32>(AXES) as usize - axis - 1;
        let count = length.min(self.room(index) >> (2 * inner).min(8)).min(self.limits.items);
        let first = self.nodes.len();
        for position in 0..count {
            let item = self.add_part(index, UNNAMED, "list", Part::Axis(axis as u8 + 1));
            self.nodes[item].data = data.plus(stride.wrapping_mul(position));
        }
        self.close(index, Form::List, first, count == length, length);
    }

    fn read_element(&mut self, index: usize, description: At, data: At) {
        let [_, letter, order, ..] = self.guards.word(description, 24).to_le_bytes();
        self.nodes[index].type_name = &self.types.get(description.at(16)).name;
        let integer = if letter.is_ascii_lowercase() { Form::Signed } else { Form::Unsigned };
        let (form, size) = match letter {
            _ if order == b'>' => return self.missing(index, "big-endian"),
            b'?' => (Form::Bool, 1),
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'i' | b'I' => (integer, 4),
            b'l' | b'L' | b'q' | b'Q' => (integer, 8),
            b'e' => (Form::Float, 2),
            b'f' => (Form::Float, 4),
            b'd' => (Form::Float, 8),
            b'F' => (Form::Complex, 8),
            b'D' => (Form::Complex, 16),
            b'O' => {
                self.guards.bytes(data, 8);
                (self.nodes[index].object, self.nodes[index].part) = (data.at(0), Part::Object);
                return self.read(index);
            }
            _ => return self.missing(index, "dtype not read"),
        };
        self.bytes_at(index, form, data, size);
    }
}
