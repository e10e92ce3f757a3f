//! Whether a line can change an object. Most cannot, and then the probe spares itself most comparisons.

use super::bytecode::{Instruction, Op};
use super::description::Code;
use crate::session::wire::python::ALWAYS_WRITES;

/// Built-in functions that change no object. Whatever Python code they run has events of its own.
const HARMLESS_FUNCTIONS: &str = "abs all any bool callable chr enumerate getattr hasattr id int isinstance issubclass \
    len max min ord range str super type zip";
/// Methods of strings and patterns, whose names no type in C gives to a method that changes it.
const HARMLESS_METHODS: &str = "endswith find group isalnum isalpha isdigit isspace lower lstrip match rstrip search \
    splitlines startswith strip upper";

fn writes(op: Op) -> bool {
    matches!(op, Op::Write | Op::StoreAttribute | Op::StoreGlobal | Op::StoreName)
}

fn is_among(names: &str, code: &Code<'_>, load: &Instruction) -> bool {
    load.is_callee
        && code.names.get(load.argument).is_some_and(|called| names.split(' ').any(|name| name == called))
}

/// The slots that a line loads, if it can reach no object but through those. While they hold only
/// numbers, strings and the like, it can change nothing, whatever it calls.
pub fn operands(code: &Code<'_>, own: &[&Instruction]) -> Option<Vec<usize>> {
    // A statement over several lines takes operands from the others.
    let is_alone = own.windows(2).all(|pair| pair[0].unit + pair[0].units == pair[1].unit);
    let mut slots = Vec::new();
    for (position, instruction) in own.iter().enumerate() {
        let argument = instruction.argument;
        match instruction.op {
            Op::LoadSlot | Op::LoadCell => slots.push(argument),
            Op::LoadSlots => slots.extend([argument >> 4, argument & 15]),
            Op::LoadGlobal
                if is_among(HARMLESS_FUNCTIONS, code, instruction) && code.names[argument] != "super" => {}
            Op::LoadAttribute | Op::LoadMethod | Op::Call | Op::InPlace if position > 0 => {}
            Op::Other | Op::Extend | Op::Arithmetic | Op::Duplicate | Op::StoreSlot | Op::StoreSlots => {}
            _ => return None,
        }
    }
    (is_alone && !slots.is_empty()).then_some(slots)
}

/// The assignment of a line such as `count += 1`, which changes no object if `count` is a number.
pub fn augmented<'a>(own: &[&'a Instruction]) -> Option<&'a Instruction> {
    let store = own.windows(2).find(|pair| pair[0].op == Op::InPlace && pair[1].op == Op::StoreSlot)?[1];
    let binds = |op| matches!(op, Op::InPlace | Op::StoreSlot | Op::StoreSlots | Op::StoreAndLoadSlot);
    (own.iter().filter(|instruction| binds(instruction.op)).count() == 2).then_some(store)
}

/// How many calls a line must be seen to make to recorded code, for it to have changed no object itself.
pub fn calls_to_see(code: &Code<'_>, own: &[&Instruction]) -> u32 {
    let has = |wanted: &dyn Fn(Op) -> bool| own.iter().any(|instruction| wanted(instruction.op));
    if has(&writes) || has(&|op| op == Op::InPlace) && augmented(own).is_none() {
        return ALWAYS_WRITES;
    }
    let harmless = |ops: &[Op], names| {
        own.iter().filter(|load| ops.contains(&load.op) && is_among(names, code, load)).count()
    };
    // A generator expression is a function that is called with an iterator, and runs nothing yet.
    let is_started = |last: &&[&Instruction]| {
        last[0].op == Op::GetIterator && last[1..].iter().any(|it| it.op == Op::Call && it.argument <= 1)
    };
    let expressions = if has(&|op| op == Op::Define) { own.windows(3).filter(is_started).count() } else { 0 };
    let calls = own.iter().filter(|instruction| instruction.op == Op::Call).count();
    let unknown = calls.saturating_sub(harmless(&[Op::LoadGlobal], HARMLESS_FUNCTIONS));
    // Such a method or expression may be recorded code, whose call would then be seen in the place of another.
    if unknown <= expressions + harmless(&[Op::LoadMethod, Op::LoadAttribute], HARMLESS_METHODS) {
        0
    } else {
        unknown as u32
    }
}
