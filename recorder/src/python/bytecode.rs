//! Reads bytecode, as far as is needed to tell what a line can bind and change.

use super::description::Code;
use super::line_table;
use crate::session::wire::python::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// It binds nothing, and changes no object unless it runs a special method.
    Other,
    Extend,
    Resume,
    LoadSlot,
    /// These take two slots, four bits each.
    LoadSlots,
    StoreSlots,
    StoreAndLoadSlot,
    StoreSlot,
    LoadCell,
    StoreCell,
    LoadGlobal,
    StoreGlobal,
    LoadName,
    StoreName,
    LoadAttribute,
    LoadMethod,
    StoreAttribute,
    Duplicate,
    /// It makes a function, or imports.
    Define,
    Call,
    /// In place, or not, by its argument.
    Arithmetic,
    InPlace,
    Write,
    GetIterator,
    Next,
    EndLoop,
    Send,
    Yield,
    Raise,
    Reraise,
    BeginHandler,
}

/// An opcode's number in each release from 3.9 to 3.14, or 0.
const OPCODES: [(&str, Op, [u8; 6]); 56] = [
    ("EXTENDED_ARG", Op::Extend, [144, 144, 144, 144, 71, 69]),
    ("RESUME", Op::Resume, [0, 0, 151, 151, 149, 128]),
    ("LOAD_FAST", Op::LoadSlot, [124, 124, 124, 124, 85, 84]),
    ("LOAD_FAST_CHECK", Op::LoadSlot, [0, 0, 0, 127, 87, 88]),
    ("LOAD_FAST_BORROW", Op::LoadSlot, [0, 0, 0, 0, 0, 86]),
    ("LOAD_FAST_LOAD_FAST", Op::LoadSlots, [0, 0, 0, 0, 88, 89]),
    ("LOAD_FAST_BORROW_LOAD_FAST_BORROW", Op::LoadSlots, [0, 0, 0, 0, 0, 87]),
    ("STORE_FAST", Op::StoreSlot, [125, 125, 125, 125, 110, 112]),
    ("STORE_FAST_STORE_FAST", Op::StoreSlots, [0, 0, 0, 0, 112, 114]),
    ("STORE_FAST_LOAD_FAST", Op::StoreAndLoadSlot, [0, 0, 0, 0, 111, 113]),
    ("LOAD_DEREF", Op::LoadCell, [136, 136, 137, 137, 84, 83]),
    ("STORE_DEREF", Op::StoreCell, [137, 137, 138, 138, 109, 111]),
    ("LOAD_GLOBAL", Op::LoadGlobal, [116, 116, 116, 116, 91, 92]),
    ("STORE_GLOBAL", Op::StoreGlobal, [97, 97, 97, 97, 113, 115]),
    ("DELETE_GLOBAL", Op::StoreGlobal, [98, 98, 98, 98, 66, 64]),
    ("LOAD_NAME", Op::LoadName, [101, 101, 101, 101, 92, 93]),
    ("STORE_NAME", Op::StoreName, [90, 90, 90, 90, 114, 116]),
    ("LOAD_METHOD", Op::LoadMethod, [160, 160, 160, 0, 0, 0]),
    ("LOAD_ATTR", Op::LoadAttribute, [106, 106, 106, 106, 82, 80]),
    ("STORE_ATTR", Op::StoreAttribute, [95, 95, 95, 95, 108, 110]),
    ("DELETE_ATTR", Op::StoreAttribute, [96, 96, 96, 96, 63, 61]),
    ("DUP_TOP", Op::Duplicate, [4, 4, 0, 0, 0, 0]),
    ("COPY", Op::Duplicate, [0, 0, 120, 120, 61, 59]),
    ("MAKE_FUNCTION", Op::Define, [132, 132, 132, 132, 26, 23]),
    ("SET_FUNCTION_ATTRIBUTE", Op::Define, [0, 0, 0, 0, 106, 108]),
    ("IMPORT_FROM", Op::Define, [109, 109, 109, 109, 74, 72]),
    ("IMPORT_NAME", Op::Define, [108, 108, 108, 108, 75, 73]),
    ("CALL", Op::Call, [0, 0, 171, 171, 53, 52]),
    ("CALL_KW", Op::Call, [0, 0, 0, 0, 57, 55]),
    ("CALL_METHOD", Op::Call, [161, 161, 0, 0, 0, 0]),
    ("CALL_FUNCTION", Op::Call, [131, 131, 0, 0, 0, 0]),
    ("CALL_FUNCTION_KW", Op::Call, [141, 141, 0, 0, 0, 0]),
    ("CALL_FUNCTION_EX", Op::Call, [142, 142, 142, 142, 54, 4]),
    ("BINARY_OP", Op::Arithmetic, [0, 0, 122, 122, 45, 44]),
    ("STORE_SUBSCR", Op::Write, [60, 60, 60, 60, 39, 38]),
    ("DELETE_SUBSCR", Op::Write, [61, 61, 61, 61, 9, 8]),
    ("STORE_SLICE", Op::Write, [0, 0, 0, 27, 38, 37]),
    ("DELETE_NAME", Op::Write, [91, 91, 91, 91, 67, 65]),
    ("IMPORT_STAR", Op::Write, [84, 84, 84, 0, 0, 0]),
    ("CALL_INTRINSIC_1", Op::Write, [0, 0, 0, 173, 55, 53]),
    ("SETUP_WITH", Op::Write, [143, 143, 0, 0, 0, 0]),
    ("BEFORE_WITH", Op::Write, [0, 0, 53, 53, 2, 0]),
    ("BEFORE_ASYNC_WITH", Op::Write, [52, 52, 52, 52, 1, 0]),
    ("WITH_EXCEPT_START", Op::Write, [49, 49, 49, 49, 44, 43]),
    ("GET_ITER", Op::GetIterator, [68, 68, 68, 68, 19, 16]),
    ("FOR_ITER", Op::Next, [93, 93, 93, 93, 72, 70]),
    ("GET_ANEXT", Op::Next, [51, 51, 51, 51, 18, 15]),
    ("SEND", Op::Send, [0, 0, 123, 123, 104, 106]),
    ("YIELD_FROM", Op::Send, [72, 72, 0, 0, 0, 0]),
    ("CLEANUP_THROW", Op::Send, [0, 0, 0, 55, 8, 7]),
    ("END_FOR", Op::EndLoop, [0, 0, 0, 4, 11, 9]),
    ("END_SEND", Op::Send, [0, 0, 0, 5, 12, 10]),
    ("YIELD_VALUE", Op::Yield, [86, 86, 86, 150, 118, 120]),
    ("RAISE_VARARGS", Op::Raise, [130, 130, 130, 130, 101, 104]),
    ("RERAISE", Op::Reraise, [48, 119, 119, 119, 102, 105]),
    ("PUSH_EXC_INFO", Op::BeginHandler, [0, 0, 35, 35, 33, 32]),
];
/// `INPLACE_ADD` and its like, before 3.11.
const OLD_IN_PLACE: [u8; 13] = [17, 28, 29, 55, 56, 57, 59, 67, 75, 76, 77, 78, 79];
const IN_PLACE_ARGUMENTS: std::ops::RangeInclusive<usize> = 13..=25;

#[derive(Clone, Copy)]
pub struct Instruction {
    pub op: Op,
    /// A slot, or the index of a name, whatever else the release packs in with it.
    pub argument: usize,
    /// A global or an attribute is loaded in order to be called.
    pub is_callee: bool,
    pub line: u32,
    pub unit: usize,
    /// With the caches that follow it.
    pub units: usize,
}

pub struct Decoder {
    minor: u32,
    ops: [Op; 256],
}

impl Decoder {
    pub fn new(minor: u32) -> Self {
        let mut ops = [Op::Other; 256];
        OPCODES.iter().for_each(|(_, op, numbers)| ops[usize::from(numbers[minor as usize - 9])] = *op);
        OLD_IN_PLACE.iter().filter(|_| minor < 11).for_each(|number| ops[usize::from(*number)] = Op::InPlace);
        Self { minor, ops }
    }

    pub fn instructions(&self, code: &Code<'_>) -> Vec<Instruction> {
        let (units, _) = code.bytecode.as_chunks();
        let lines = line_table::lines(self.minor, code.line_table, code.first_line, units.len());
        // Before 3.11 cells are numbered apart.
        let first_cell =
            code.slots.iter().filter(|(slot, _)| *slot == Slot::Local && self.minor < 11).count();
        let (mut found, mut extension) = (Vec::<Instruction>::new(), 0_usize);
        for (unit, (&[opcode, low], line)) in units.iter().zip(lines).enumerate() {
            if opcode == 0 {
                found.last_mut().into_iter().for_each(|last| last.units += 1);
                continue;
            }
            let (op, argument) = (self.ops[usize::from(opcode)], extension | usize::from(low));
            extension = if op == Op::Extend { argument << 8 & 0xffff_ffff } else { 0 };
            let has_flag =
                op == Op::LoadGlobal && self.minor >= 11 || op == Op::LoadAttribute && self.minor >= 12;
            let (op, plain) = match op {
                Op::Arithmetic if IN_PLACE_ARGUMENTS.contains(&argument) => (Op::InPlace, argument),
                Op::LoadCell | Op::StoreCell => (op, first_cell + argument),
                _ => (op, argument >> u32::from(has_flag)),
            };
            found.push(Instruction {
                op,
                argument: plain,
                is_callee: has_flag && argument & 1 != 0 || op == Op::LoadMethod,
                line,
                unit,
                units: 1,
            });
        }
        found
    }
}
