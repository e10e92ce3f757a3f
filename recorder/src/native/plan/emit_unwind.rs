//! Writes the unwind information of the copies, so that panics and exceptions pass through them.

use std::mem::offset_of;

use foldhash::HashMap;

use super::effects::RSP;
use super::emit::{Copied, Emitter, STUB_BYTES, STUB_LOWERED_FROM};
use super::unwind::{Handlers, OMITTED, RETURN_ADDRESS, Row, is_relative, type_bytes};
use crate::session::wire::Record;
use crate::session::wire::plan::{Header, Personality, RED_ZONE, Table};

/// A signed 32-bit distance from the field itself.
const RELATIVE: u8 = 0x1b;

fn unsigned(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

impl Emitter {
    /// Gives the `.eh_frame` section.
    pub fn unwind_tables(&mut self) -> Table {
        let copies = std::mem::take(&mut self.copies);
        let mut routines = HashMap::default();
        let mut handlers = Vec::new();
        for copied in &copies {
            routines
                .entry(copied.unwinding.personality)
                .or_insert_with(|| self.personality(copied.unwinding.personality));
            handlers.push(copied.unwinding.handlers.as_ref().map(|table| self.handlers(table, copied)));
        }
        self.align(8);
        let start = self.here();
        let common: HashMap<_, _> =
            routines.into_iter().map(|(original, routine)| (original, self.common_entry(routine))).collect();
        for (copied, handlers) in copies.iter().zip(handlers) {
            self.function_entry(copied, common[&copied.unwinding.personality], handlers);
        }
        self.bytes.extend([0; 4]);
        Table { offset: start, count: self.here() - start }
    }

    /// A routine that passes the original one to the probe's, as a sixth argument.
    fn personality(&mut self, original: Option<(u64, bool)>) -> u32 {
        self.align(4);
        let (own_offset, (address, is_indirect)) = (self.here(), original.unwrap_or_default());
        Personality { own_offset, address: address as u32, is_indirect: is_indirect.into() }
            .write(&mut self.bytes);
        let routine = self.here();
        self.relative(&[0x4c, 0x8d, 0x0d], own_offset);
        self.relative(&[0xff, 0x25], offset_of!(Header, probe_personality) as u32);
        routine
    }

    fn handlers(&mut self, table: &Handlers, copied: &Copied) -> u32 {
        let function = copied.places[0].1;
        let mut sites = Vec::new();
        for site in &table.call_sites {
            let (start, end) = (copied.place_of(site.code.start).0, copied.place_of(site.code.end).0);
            let pad = site.landing_pad.map_or(0, |pad| copied.place_of(pad).1 - function);
            [(start - function).into(), (end - start).into(), pad.into(), site.action]
                .into_iter()
                .for_each(|number| unsigned(&mut sites, number));
        }
        let mut body = vec![0x01];
        unsigned(&mut body, sites.len() as u64);
        body.extend(sites);
        body.extend(&table.actions);

        let (start, size) = (self.here(), type_bytes(table.type_encoding).unwrap_or(0));
        self.bytes.extend([OMITTED, table.type_encoding]);
        if table.type_encoding != OMITTED {
            unsigned(&mut self.bytes, (body.len() + size * table.types.len()) as u64);
        }
        self.bytes.extend(body);
        for entry in table.types.iter().rev() {
            let at = self.here();
            self.bytes.extend(&entry.to_le_bytes()[..size]);
            if is_relative(table.type_encoding) && *entry != 0 {
                self.point_at_module(at, at, *entry);
            }
        }
        self.bytes.extend(&table.specifications);
        start
    }

    fn pointer_to(&mut self, target: u32) {
        self.bytes.extend(target.wrapping_sub(self.here()).to_le_bytes());
    }

    fn entry(&mut self, fill: impl FnOnce(&mut Self)) -> u32 {
        let start = self.here();
        self.bytes.extend([0; 4]);
        fill(self);
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        self.set(start, self.here() - start - 4);
        start
    }

    fn common_entry(&mut self, personality: u32) -> u32 {
        self.entry(|out| {
            // The id and version, then the code and data alignments: 1 and -8.
            out.bytes.extend(b"\0\0\0\0\x01zPLR\0\x01\x78");
            out.bytes.extend([RETURN_ADDRESS as u8, 7, RELATIVE]);
            out.pointer_to(personality);
            out.bytes.extend([RELATIVE, RELATIVE]);
        })
    }

    fn function_entry(&mut self, copied: &Copied, common: u32, handlers: Option<u32>) {
        let start = copied.places[0].1;
        self.entry(|out| {
            out.bytes.extend((out.here() - common).to_le_bytes());
            out.pointer_to(start);
            out.bytes.extend((copied.end - start).to_le_bytes());
            out.bytes.push(4);
            out.pointer_to(handlers.unwrap_or(out.here()));
            frame_instructions(&mut out.bytes, copied, start);
        });
    }
}

/// The original's rows, with the lowered stack pointer in each stub, where a signal may find it.
fn frame_instructions(out: &mut Vec<u8>, copied: &Copied, start: u32) {
    let rows = &copied.unwinding.rows;
    let mut changes: Vec<(u32, &Row, i64)> =
        rows.iter().map(|row| (copied.place_of(row.address).0, row, 0)).collect();
    for (stub, address) in &copied.stubs {
        let row = copied.unwinding.row_at(*address);
        if row.register == RSP {
            changes.extend([(stub + STUB_LOWERED_FROM, row, RED_ZONE.into()), (stub + STUB_BYTES, row, 0)]);
        }
    }
    changes.sort_by_key(|(at, row, _)| (*at, row.address));

    let (mut position, mut previous) = (start, None::<&Row>);
    for (at, row, lowered) in changes {
        match at - position {
            distance @ ..0x40 => out.push(gimli::DW_CFA_advance_loc.0 | distance as u8),
            distance => out.extend([gimli::DW_CFA_advance_loc4.0].into_iter().chain(distance.to_le_bytes())),
        }
        out.extend([gimli::DW_CFA_def_cfa.0, row.register as u8]);
        unsigned(out, (row.offset + lowered) as u64);
        let saved_before = previous.map_or(&[][..], |previous| &previous.saved);
        for (register, _) in saved_before.iter().filter(|saved| !row.saved.contains(saved)) {
            out.extend([gimli::DW_CFA_same_value.0, *register as u8]);
        }
        for (register, offset) in row.saved.iter().filter(|saved| !saved_before.contains(saved)) {
            out.push(gimli::DW_CFA_offset.0 | *register as u8);
            unsigned(out, (offset / -8) as u64);
        }
        if row.argument_bytes != previous.map_or(0, |previous| previous.argument_bytes) {
            out.push(gimli::DW_CFA_GNU_args_size.0);
            unsigned(out, row.argument_bytes);
        }
        (position, previous) = (at, Some(row));
    }
}
