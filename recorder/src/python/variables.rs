//! Chooses a code object's variables: its own, and those outside it that it may change.

use backstory_store::model::Role;
use foldhash::HashSet;

use super::bytecode::{Instruction, Op};
use super::description::Code;
use crate::session::wire::python::{Place, Slot, code_flag};

/// A module may bind thousands of names, and each is looked at after every line.
const MOST: usize = 1000;
pub const NOWHERE: (Place, usize) = (Place::Nowhere, 0);

pub struct Variable {
    pub name: String,
    pub role: Role,
    pub place: (Place, usize),
    pub owner: (Place, usize),
}

impl Variable {
    /// Otherwise only the run can tell whether it is data at all.
    pub fn is_certain(&self) -> bool {
        // `CONFIG.debug` is more likely an instance's, and then must not hide that field of `CONFIG`.
        let owner = self.name.split('.').next().unwrap_or_default();
        let is_class =
            owner == "cls" || owner.starts_with(char::is_uppercase) && owner.contains(char::is_lowercase);
        matches!(self.place.0, Place::Slot | Place::Cell | Place::Global)
            || self.place.0 == Place::Attribute && is_class
    }

    pub fn is_bound_by(&self, instruction: &Instruction) -> bool {
        let Instruction { op, argument, .. } = *instruction;
        match (self.place, op) {
            ((Place::Slot | Place::Cell, slot), Op::StoreSlot | Op::StoreCell) => slot == argument,
            ((Place::Slot, slot), Op::StoreSlots) => slot == argument >> 4 || slot == argument & 15,
            ((Place::Slot, slot), Op::StoreAndLoadSlot) => slot == argument >> 4,
            ((Place::Global, name), Op::StoreGlobal) | ((Place::Name, name), Op::StoreName) => {
                name == argument
            }
            ((Place::Attribute, name), Op::StoreAttribute) => name == argument,
            _ => false,
        }
    }
}

/// The compiler's and pytest's own are not identifiers: `.0`, `@py_assert1`.
fn is_users(name: &str) -> bool {
    !(name.starts_with(['.', '@']) || name.starts_with("__") && name.ends_with("__"))
}

fn own(code: &Code<'_>) -> Vec<Variable> {
    let mut found: Vec<Variable> = Vec::new();
    for (index, (slot, name)) in code.slots.iter().enumerate().filter(|(_, (_, name))| is_users(name)) {
        let place = (if *slot == Slot::Local { Place::Slot } else { Place::Cell }, index);
        let role = match slot {
            Slot::Free => Role::Captured,
            _ if index < code.parameters() => Role::Argument,
            _ => Role::Local,
        };
        // Before 3.11 an argument that a closure uses is moved to a cell of the same name.
        match found.iter_mut().find(|earlier| *slot == Slot::Cell && earlier.name == *name) {
            Some(argument) => argument.place = place,
            None => {
                // `*rest` is declared before the keyword-only parameters, but has its slot after theirs.
                let is_rest = code.flags & code_flag::VARARGS != 0 && index == code.named_parameters as usize;
                let position =
                    if is_rest { found.len().min(code.positional_parameters as usize) } else { found.len() };
                found.insert(position, Variable { name: name.clone(), role, place, owner: NOWHERE });
            }
        }
    }
    found
}

/// `busy_lines` are those that call or write.
pub fn of(code: &Code<'_>, instructions: &[Instruction], busy_lines: &HashSet<u32>) -> Vec<Variable> {
    let mut found = own(code);
    let mut names: HashSet<String> =
        found.iter().filter(|_| code.is_function()).map(|it| it.name.clone()).collect();
    let plain: Vec<&Instruction> =
        instructions.iter().filter(|instruction| instruction.op != Op::Extend).collect();
    let name_of =
        |instruction: &Instruction| code.names.get(instruction.argument).filter(|name| is_users(name));
    let outer = if code.name == "<module>" || code.is_function() { Role::Global } else { Role::Local };

    // A name that is bound outranks the same name read.
    for wants_bound in [true, false] {
        for (index, instruction) in plain.iter().enumerate() {
            let earlier = |back: usize| index.checked_sub(back).map(|index| plain[index]);
            let is_read = !wants_bound && busy_lines.contains(&instruction.line) && !instruction.is_callee;
            let (place, owner) = match (instruction.op, earlier(1).map(|before| before.op)) {
                (Op::StoreGlobal, _) => (Place::Global, None),
                (Op::StoreName, before) if before != Some(Op::Define) => (Place::Name, None),
                (Op::StoreAttribute, _) => (Place::Attribute, earlier(1)),
                // As in `Counter.count += 1`.
                (Op::LoadAttribute, Some(Op::Duplicate)) => (Place::Attribute, earlier(2)),
                (Op::LoadAttribute, _) if is_read => (Place::ReadAttribute, earlier(1)),
                (Op::LoadGlobal, _) if is_read => (Place::ReadGlobal, None),
                _ => continue,
            };
            let (prefix, owner) = match owner.and_then(|load| loaded(code, load)) {
                Some((name, owner)) => (format!("{name}."), owner),
                None if matches!(place, Place::Attribute | Place::ReadAttribute) => continue,
                None => (String::new(), NOWHERE),
            };
            let Some(name) = name_of(instruction).map(|name| prefix + name) else { continue };
            if found.len() < MOST && names.insert(name.clone()) {
                let role = if place == Place::Name { outer } else { Role::Global };
                found.push(Variable { name, role, place: (place, instruction.argument), owner });
            }
        }
    }
    found
}

/// What an instruction leaves on the stack, if that could be a class or a module.
fn loaded<'a>(code: &'a Code<'_>, load: &Instruction) -> Option<(&'a str, (Place, usize))> {
    let (place, index) = match load.op {
        Op::LoadGlobal | Op::LoadName => {
            return Some((code.names.get(load.argument)?, (Place::Global, load.argument)));
        }
        Op::LoadSlot => (Place::Slot, load.argument),
        Op::LoadSlots | Op::StoreAndLoadSlot => (Place::Slot, load.argument & 15),
        Op::LoadCell => (Place::Cell, load.argument),
        _ => return None,
    };
    let name = code.slots.get(index)?.1.as_str();
    let could_be = matches!(name, "cls" | "klass" | "mcs" | "mcls" | "owner" | "module")
        || name.starts_with(char::is_uppercase);
    could_be.then_some((name, (place, index)))
}
