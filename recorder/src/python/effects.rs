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

/// The assignment of a line such as `count += 1`, which changes no object if `count` is a number.
pub fn augmented<'a>(own: &[&'a Instruction]) -> Option<&'a Instruction> {
    let store = own.windows(2).find(|pair| pair[0].op == Op::InPlace && pair[1].op == Op::StoreSlot)?[1];
    let binds = |op| matches!(op, Op::InPlace | Op::StoreSlot | Op::StoreSlots | Op::StoreAndLoadSlot);
    (own.iter().filter(|instruction| binds(instruction.op)).count() == 2).then_some(store)
}

/// How many calls a line must be seen to make to recorded code, for it to have changed no object itself.
pub fn calls_to_see(code: &Code<'_>, own: &[&Instruction]) -> u32 {
    let writes =
        |op| matches!(op, Op::Write | Op::StoreAttribute | Op::StoreGlobal | Op::StoreName | Op::Send);
    let has = |wanted: &dyn Fn(Op) -> bool| own.iter().any(|instruction| wanted(instruction.op));
    if has(&writes) || has(&|op| op == Op::InPlace) && augmented(own).is_none() {
        return ALWAYS_WRITES;
    }
    let harmless = |ops: &[Op], names: &str| {
        let callees = own.iter().filter(|load| load.is_callee && ops.contains(&load.op));
        callees
            .filter(|load| {
                names.split(' ').any(|name| code.names.get(load.argument).is_some_and(|it| it == name))
            })
            .count()
    };
    let calls = own.iter().filter(|instruction| instruction.op == Op::Call).count();
    let unknown = calls.saturating_sub(harmless(&[Op::LoadGlobal], HARMLESS_FUNCTIONS));
    // Such a method may be a recorded one, whose call would then be seen in the place of another.
    if unknown <= harmless(&[Op::LoadMethod, Op::LoadAttribute], HARMLESS_METHODS) {
        0
    } else {
        unknown as u32
    }
}
