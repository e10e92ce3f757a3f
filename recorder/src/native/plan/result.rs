//! Where a function leaves its result. Debug information does not say, so it follows from the type
//! and the calling convention. Rust's convention is not stable, so there the code must agree too.

use backstory_store::model::Language;
use iced_x86::{InstructionInfoFactory, OpAccess};

use super::code::{Code, Flow};
use super::effects::{RAX, RDX, dwarf_number, is_written};
use crate::native::types::{Kind, RecordStyle, TypeId, Types};
use crate::native::wire::plan::base::XMM0;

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
    /// Those that it wrote at all.
    written: Vec<u16>,
    /// It passes on what a call returned.
    follows_call: bool,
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
        let mut evidence =
            Self { returns_hidden_pointer, set: Vec::new(), written: Vec::new(), follows_call: false };
        let (mut decided, mut index) = (Vec::new(), ret);
        for _ in 0..256 {
            let mut sources = (0..code.len())
                .filter(|from| code.is_target[index] && code.jumps_from(*from).contains(&index));
            let falls_in = index.checked_sub(1).filter(|before| code.falls_through(*before));
            let Some(earlier) = falls_in.or_else(|| sources.next()) else { break };
            index = earlier;
            if matches!(code.flows[index], Flow::Call { .. }) {
                evidence.follows_call = true;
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
                evidence.written.extend(is_written(used.access()).then_some(register));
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

pub fn locate(types: &Types, result: TypeId, is_c_convention: bool, evidence: &Evidence) -> Returned {
    let size = types[result].size;
    let is_aggregate = !matches!(rust_scalars(types, result).as_deref(), Some([_]));
    let may_be_hidden = size > 8
        || types[result].language == Language::Cpp && is_aggregate
        || types[result].name.starts_with("std::");
    if size > 16 || evidence.returns_hidden_pointer && may_be_hidden {
        return Returned::Memory;
    }
    let pieces = if is_c_convention { system_v(types, result) } else { rust(types, result, evidence) };
    pieces.map_or(Returned::Unknown, Returned::Registers)
}

/// Each scalar goes to the next register of its kind.
fn in_registers(scalars: &[Scalar]) -> Vec<Piece> {
    let (mut general, mut vector) = ([RAX, RDX].into_iter(), [XMM0, XMM0 + 1].into_iter());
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
    let is_newtype = !types.parts(result).is_empty();
    match rust_scalars(types, result).as_deref() {
        // `repr(C)` makes a struct of one float an aggregate, and debug information does not tell.
        Some(&[float]) if float.is_float && is_newtype => {
            match (evidence.has_set(XMM0), evidence.has_set(RAX)) {
                (true, false) => Some(in_registers(&[float])),
                (false, true) => Some(packed),
                _ => None,
            }
        }
        Some(scalars @ [_]) => Some(in_registers(scalars)),
        Some(scalars) => {
            let pair = in_registers(scalars);
            // `repr(packed)` makes an aggregate of a pair, and debug information does not tell. A `None`
            // leaves its second register alone.
            let may_be_packed =
                size <= 8 && !evidence.follows_call && matches!(types[result].kind, Kind::Record(_));
            let is_borne_out = pair.iter().all(|piece| evidence.written.contains(&piece.register));
            (is_borne_out || !may_be_packed).then_some(pair)
        }
        None if size <= 8 => (!evidence.has_set(RDX) || evidence.follows_call).then_some(packed),
        None => (evidence.has_set(RAX) && evidence.has_set(RDX)).then_some(packed),
    }
}

/// The one or two scalars that rustc treats the type as, or `None` if it is plain memory to it.
fn rust_scalars(types: &Types, id: TypeId) -> Option<Vec<Scalar>> {
    let size = types[id].size;
    let whole = |is_float: bool, is_one_bit: bool| Some(vec![Scalar { at: 0, size, is_float, is_one_bit }]);
    let word = |at: u32| Scalar { at, size: 8, is_float: false, is_one_bit: false };
    match &types[id].kind {
        _ if size == 0 => Some(Vec::new()),
        Kind::Float => whole(true, false),
        Kind::Bool => whole(false, true),
        Kind::Enumeration { cases, .. } => {
            whole(false, size == 1 && cases.len() == 2 && cases.iter().all(|(value, _)| *value <= 1))
        }
        Kind::Int { .. } | Kind::Char | Kind::Address => whole(false, false),
        Kind::Pointer(_) if size <= 16 => Some((0..size).step_by(8).map(word).collect()),
        Kind::Duration { seconds, nanoseconds } => {
            Some(vec![word(*seconds), Scalar { size: 4, ..word(*nanoseconds) }])
        }
        Kind::Variants { tag: Some(tag), arms } => {
            let mut payloads = Vec::new();
            for (value, arm) in arms {
                let scalars = fields_as_scalars(types, *arm)?;
                payloads.extend((!scalars.is_empty()).then_some((*value, scalars)));
            }
            let same = |a: &Scalar, b: &Scalar| (a.at, a.size, a.is_float) == (b.at, b.size, b.is_float);
            if let Some((_, widest)) = payloads.iter().find(|(value, _)| value.is_none()) {
                // The tag hides in a field of this variant. The others must fit its other scalar.
                let fits = |(value, scalars): &(Option<u128>, Vec<Scalar>)| {
                    value.is_none()
                        || matches!(&scalars[..], [only] if widest.iter().any(|scalar| same(scalar, only)))
                };
                let widened = widest.iter().map(|scalar| Scalar {
                    is_one_bit: scalar.is_one_bit && scalar.at != tag.at && payloads.len() == 1,
                    ..*scalar
                });
                return (payloads.iter().all(fits) && covers(widest, size)).then(|| widened.collect());
            }
            let is_one_bit = tag.size == 1
                && arms.len() == 2
                && arms.iter().all(|(value, _)| value.is_some_and(|value| value <= 1));
            let tag = Scalar { at: tag.at, size: tag.size, is_float: false, is_one_bit };
            let Some((_, first)) = payloads.first() else { return (tag.size == size).then(|| vec![tag]) };
            let all_alike =
                payloads.iter().all(|(_, scalars)| matches!(&scalars[..], [only] if same(only, &first[0])));
            let is_one_bit = payloads.iter().all(|(_, scalars)| scalars[0].is_one_bit);
            all_alike.then(|| vec![tag, Scalar { is_one_bit, ..first[0] }])
        }
        Kind::Record(_) | Kind::Wrapper { .. } | Kind::Range { .. } | Kind::Variants { .. } => {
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

/// Each eight bytes go to a vector register if they hold only floats.
fn system_v(types: &Types, result: TypeId) -> Option<Vec<Piece>> {
    fn classify(types: &Types, id: TypeId, at: u32, is_float: &mut [Option<bool>; 2]) -> Option<()> {
        let described = &types[id];
        let float = match &described.kind {
            Kind::Float if described.size > 8 => return None,
            Kind::Missing(_) => return None,
            Kind::Array { item, count } => {
                return (0..*count)
                    .try_for_each(|index| classify(types, *item, at + index * types[*item].size, is_float));
            }
            Kind::Record(record) if record.style != RecordStyle::Union || !record.fields.is_empty() => {
                return record
                    .fields
                    .iter()
                    .try_for_each(|field| classify(types, field.type_id, at + field.at, is_float));
            }
            Kind::Wrapper { at: offset, inner, .. } => return classify(types, *inner, at + offset, is_float),
            Kind::Variants { tag, arms } => {
                tag.iter().for_each(|tag| is_float[(at + tag.at) as usize / 8 % 2] = Some(false));
                return arms
                    .iter()
                    .filter(|(_, arm)| !matches!(types[*arm].kind, Kind::Opaque(_)))
                    .try_for_each(|(_, arm)| classify(types, *arm, at, is_float));
            }
            kind => matches!(kind, Kind::Float),
        };
        for word in is_float.iter_mut().take((at + described.size).div_ceil(8) as usize).skip(at as usize / 8)
        {
            *word = Some(word.unwrap_or(true) && float);
        }
        Some(())
    }
    let (size, mut is_float) = (types[result].size, [None; 2]);
    classify(types, result, 0, &mut is_float)?;
    let words = (0..size).step_by(8).zip(is_float);
    let scalars: Vec<Scalar> = words
        .filter_map(|(at, is_float)| {
            Some(Scalar { at, size: (size - at).min(8), is_float: is_float?, is_one_bit: false })
        })
        .collect();
    Some(in_registers(&scalars))
}
