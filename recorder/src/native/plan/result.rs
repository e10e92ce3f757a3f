//! Where a function leaves its result. Debug information does not say, so it follows from the type
//! and the calling convention.
//!
//! rustc treats a type as one scalar, as two, or as memory. Memory of up to eight bytes comes back
//! packed in rax, and more comes back through a hidden pointer. Which it is depends on `repr`s that
//! debug information omits, so the code decides that, and the type only says where the scalars go.

use iced_x86::{InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};

use super::code::{Code, Flow};
use super::effects::{RAX, RDX, dwarf_number, is_written};
use super::signature::Convention;
use super::system_v;
use crate::native::types::{Kind, RecordStyle, TypeId, Types};
use crate::session::wire::plan::base::XMM0;

const RCX: u16 = 2;

pub enum Returned {
    Registers(Vec<Piece>),
    /// At the address in rax.
    Memory,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub register: u16,
    pub at: u32,
    pub size: u32,
    pub is_one_bit: bool,
}

/// What the code before a `ret` shows.
pub struct Evidence {
    /// It hands back the pointer that it was given ahead of its arguments.
    pub returns_hidden_pointer: bool,
    /// Result registers that it set and did not go on to use.
    set: Vec<u16>,
    /// How many bytes its last instructions load from memory into rax.
    loaded: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Scalar {
    at: u32,
    size: u32,
    is_float: bool,
    is_one_bit: bool,
}

impl Evidence {
    pub fn gather(
        code: &Code<'_>,
        ret: usize,
        returns_hidden_pointer: bool,
        factory: &mut InstructionInfoFactory,
    ) -> Self {
        let loaded = bytes_loaded_last(code, ret).unwrap_or(0);
        let mut evidence = Self { returns_hidden_pointer, set: Vec::new(), loaded };
        let (mut decided, mut index) = (Vec::new(), ret);
        for _ in 0..256 {
            let mut sources = (0..code.len())
                .filter(|from| code.is_target[index] && code.jumps_from(*from).contains(&index));
            let falls_in = index.checked_sub(1).filter(|before| code.falls_through(*before));
            let Some(earlier) = falls_in.or_else(|| sources.next()) else { break };
            index = earlier;
            if matches!(code.flows[index], Flow::Call { .. }) {
                break;
            }
            let used = factory.info(&code.instructions[index]).used_registers();
            // An instruction that reads and writes a register, as `and al, 1` does, sets it.
            let (writes, reads): (Vec<_>, Vec<_>) = used.iter().partition(|used| is_written(used.access()));
            for used in writes
                .into_iter()
                .chain(reads)
                .filter(|used: &&iced_x86::UsedRegister| used.access() != OpAccess::None)
            {
                let Some(register) = dwarf_number(used.register())
                    .map(|number| if number >= 16 { number - 16 + XMM0 } else { number })
                else {
                    continue;
                };
                if !decided.contains(&register) {
                    decided.push(register);
                    evidence.set.extend(is_written(used.access()).then_some(register));
                }
            }
        }
        evidence
    }

    fn has_set(&self, register: u16) -> bool {
        self.set.contains(&register)
    }
}

/// Follows rax back from the epilogue. A size such as three bytes takes several loads, shifts and `or`s.
fn bytes_loaded_last(code: &Code<'_>, ret: usize) -> Option<u32> {
    let (mut needed, mut bytes) = (vec![Register::RAX], 0);
    for instruction in code.instructions[..code.epilogue_start(ret)].iter().rev() {
        let position =
            needed.iter().position(|needed| *needed == instruction.op0_register().full_register())?;
        match instruction.mnemonic() {
            Mnemonic::Mov | Mnemonic::Movzx => _ = needed.swap_remove(position),
            Mnemonic::Shl | Mnemonic::Or => {}
            _ => return None,
        }
        match instruction.op1_kind() {
            OpKind::Memory => bytes += instruction.memory_size().size() as u32,
            OpKind::Register if !needed.contains(&instruction.op1_register().full_register()) => {
                needed.push(instruction.op1_register().full_register());
            }
            _ => {}
        }
        if needed.is_empty() {
            return Some(bytes);
        }
    }
    None
}

pub fn locate(types: &Types, result: TypeId, convention: Convention, evidence: &Evidence) -> Returned {
    let is_c_convention = match convention {
        Convention::Rust => false,
        Convention::SystemV => true,
        Convention::Other => return Returned::Unknown,
    };
    let (size, scalars) = (types[result].size, rust_scalars(types, result));
    let may_be_hidden = size > 8 || is_c_convention && system_v::rust_pieces(types, result).is_none();
    // Older releases of rustc return a 128-bit integer and a word in three registers.
    let may_be_three_words =
        !is_c_convention && matches!(scalars.as_deref(), Some([a, b]) if (a.size == 16) != (b.size == 16));
    // The first of two scalars may be undefined, and then rax holds whatever it last did.
    let second = scalars.as_deref().and_then(|scalars| in_registers(scalars).pop());
    if evidence.returns_hidden_pointer
        && !is_c_convention
        && second.is_some_and(|second| second.register == RDX && evidence.has_set(RDX))
    {
        return Returned::Unknown;
    }
    if size > 16 && !may_be_three_words || evidence.returns_hidden_pointer && may_be_hidden {
        return Returned::Memory;
    }
    let pieces =
        if is_c_convention { system_v::rust_pieces(types, result) } else { rust(types, result, evidence) };
    pieces.map_or(Returned::Unknown, Returned::Registers)
}

/// Each scalar goes to the next register of its kind.
fn in_registers(scalars: &[Scalar]) -> Vec<Piece> {
    let (mut general, mut vector) = ([RAX, RDX, RCX].into_iter(), [XMM0, XMM0 + 1].into_iter());
    let words =
        scalars.iter().flat_map(|scalar| (0..scalar.size).step_by(8).map(move |offset| (scalar, offset)));
    let piece = |(scalar, offset): (&Scalar, u32)| {
        let register = if scalar.is_float { vector.next()? } else { general.next()? };
        Some(Piece {
            register,
            at: scalar.at + offset,
            size: (scalar.size - offset).min(8),
            is_one_bit: scalar.is_one_bit,
        })
    };
    words.filter_map(piece).collect()
}

fn rust(types: &Types, result: TypeId, evidence: &Evidence) -> Option<Vec<Piece>> {
    let size = types[result].size;
    let packed = in_registers(&[Scalar { at: 0, size, is_float: false, is_one_bit: false }]);
    // Memory is always loaded whole, just before the epilogue, even if a call has just returned it.
    let looks_packed = size <= 8 && evidence.loaded >= size;
    match rust_scalars(types, result).as_deref() {
        Some(scalars @ [only]) if !only.is_float && only.size == size => Some(in_registers(scalars)),
        Some(scalars) if !looks_packed => Some(in_registers(scalars)),
        Some(scalars) => {
            let is_also_set = |piece: &Piece| piece.register != RAX && evidence.has_set(piece.register);
            (!in_registers(scalars).iter().any(is_also_set)).then_some(packed)
        }
        None if size <= 8 => looks_packed.then_some(packed),
        // It is two scalars, each in a word of its own, so only their kind is in doubt.
        None => (!may_hold_float(types, result) || evidence.has_set(RAX) && evidence.has_set(RDX))
            .then_some(packed),
    }
}

fn may_hold_float(types: &Types, id: TypeId) -> bool {
    matches!(types[id].kind, Kind::Float | Kind::Missing(_)) && types[id].size != 0
        || types.parts(id).into_iter().any(|(_, part)| may_hold_float(types, part))
}

/// The one or two scalars that rustc treats the type as, unless it treats it as memory.
fn rust_scalars(types: &Types, id: TypeId) -> Option<Vec<Scalar>> {
    let size = types[id].size;
    let whole = |is_float: bool, is_one_bit: bool| Some(vec![Scalar { at: 0, size, is_float, is_one_bit }]);
    match &types[id].kind {
        _ if size == 0 => Some(Vec::new()),
        Kind::Float => whole(true, false),
        Kind::Bool => whole(false, true),
        Kind::Enumeration { cases, .. } => {
            whole(false, size == 1 && cases.len() == 2 && cases.iter().all(|(value, _)| *value <= 1))
        }
        Kind::Int { .. } | Kind::Char | Kind::Address => whole(false, false),
        Kind::Record(record) if record.style == RecordStyle::Union => {
            let mut sized = record.fields.iter().filter(|field| types[field.type_id].size != 0);
            let scalars =
                rust_scalars(types, sized.next()?.type_id).filter(|scalars| covers(scalars, size))?;
            Some(scalars.into_iter().map(|scalar| Scalar { is_one_bit: false, ..scalar }).collect())
        }
        Kind::Variants { tag: Some(tag), arms, impossible } => {
            if let Some((_, widest)) = arms.iter().find(|(value, _)| value.is_none()) {
                // The tag hides in a field of this variant, and the others add no scalar.
                let mut scalars = rust_scalars(types, *widest)?;
                scalars.iter_mut().for_each(|scalar| scalar.is_one_bit &= scalar.at != tag.at);
                return Some(scalars);
            }
            let mut payloads = Vec::new();
            for arm in arms.iter().map(|(_, arm)| arm).chain(impossible) {
                payloads.extend(fields_as_scalars(types, *arm).filter(|scalars| scalars.len() <= 1)?);
            }
            let is_one_bit = tag.size == 1
                && arms.len() == 2
                && arms.iter().all(|(value, _)| value.is_some_and(|value| value <= 1));
            let tag = Scalar { at: tag.at, size: tag.size, is_float: false, is_one_bit };
            let Some(first) = payloads.first() else { return (tag.size == size).then(|| vec![tag]) };
            let is_alike = |other: &Scalar| {
                (other.at, other.size, other.is_float) == (first.at, first.size, first.is_float)
            };
            let is_one_bit = payloads.iter().all(|scalar| scalar.is_one_bit);
            payloads.iter().all(is_alike).then(|| vec![tag, Scalar { is_one_bit, ..*first }])
        }
        Kind::Record(_) | Kind::Variants { .. } => {
            fields_as_scalars(types, id).filter(|scalars| covers(scalars, size))
        }
        _ => None,
    }
}

/// Whether a value of this size is no more than these scalars, as they would be laid out alone.
fn covers(scalars: &[Scalar], size: u32) -> bool {
    let align = scalars.iter().map(|scalar| scalar.size).max().unwrap_or(1);
    let mut end = 0_u32;
    for scalar in scalars {
        if scalar.at != end.next_multiple_of(scalar.size) {
            return false;
        }
        end = scalar.at + scalar.size;
    }
    end.next_multiple_of(align) == size
}

/// One field's scalars, or two fields that are one scalar each.
fn fields_as_scalars(types: &Types, id: TypeId) -> Option<Vec<Scalar>> {
    let fields = types.parts(id).into_iter().filter(|(_, field)| types[*field].size != 0);
    let shifted = |(at, field): (u32, TypeId)| {
        Some(
            rust_scalars(types, field)?
                .into_iter()
                .map(|scalar| Scalar { at: scalar.at + at, ..scalar })
                .collect::<Vec<_>>(),
        )
    };
    let mut scalars = fields.map(shifted).collect::<Option<Vec<_>>>()?.concat();
    scalars.sort_by_key(|scalar| scalar.at);
    (scalars.len() <= 2).then_some(scalars)
}
