//! Where DWARF says that a variable is, in the one form that unoptimised code needs: a base, then
//! a few hops through memory.

use std::ops::Range;

use gimli::{AttributeValue, Expression, Operation};

use super::dwarf::{Die, Reader};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// By DWARF number.
    Register(u16),
    /// The stack pointer before the call.
    Cfa,
    Image,
}

/// `origin + offsets[0]`, then for each hop the word there plus the next offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub origin: Origin,
    pub offsets: [i64; 4],
    pub hops: usize,
}

impl Address {
    pub fn new(origin: Origin, offset: i64) -> Self {
        Self { origin, offsets: [offset, 0, 0, 0], hops: 0 }
    }

    fn plus(mut self, offset: i64) -> Option<Self> {
        self.offsets[self.hops] = self.offsets[self.hops].checked_add(offset)?;
        Some(self)
    }
}

#[derive(Clone, Default)]
pub struct Locations {
    pub entries: Vec<(Range<u64>, Address)>,
    /// It lives in a register or is computed, as only optimised code has it.
    pub is_elusive: bool,
}

pub fn frame_base(function: Die<'_>) -> Option<Address> {
    let expression = function.own(gimli::DW_AT_frame_base)?.exprloc_value()?;
    match expression.operations(function.entries().encoding()).next().ok()?? {
        Operation::Register { register } => Some(Address::new(Origin::Register(register.0), 0)),
        _ => parse(function, expression, None),
    }
}

pub fn of_variable(variable: Die<'_>, frame_base: Option<Address>) -> Locations {
    let mut found = Locations::default();
    match variable.own(gimli::DW_AT_location) {
        Some(AttributeValue::Exprloc(expression)) => match parse(variable, expression, frame_base) {
            Some(address) => found.entries.push((0..u64::MAX, address)),
            None => found.is_elusive = is_register(variable, expression),
        },
        Some(list) => {
            let Ok(Some(mut list)) = variable.entries().attr_locations(list) else { return found };
            while let Ok(Some(entry)) = list.next() {
                match parse(variable, entry.data, frame_base) {
                    Some(address) => found.entries.push((entry.range.begin..entry.range.end, address)),
                    None => found.is_elusive = true,
                }
            }
        }
        None => {}
    }
    found
}

fn is_register<'a>(die: Die<'a>, expression: Expression<Reader<'a>>) -> bool {
    matches!(expression.operations(die.entries().encoding()).next(), Ok(Some(Operation::Register { .. })))
}

fn parse<'a>(
    die: Die<'a>,
    expression: Expression<Reader<'a>>,
    frame_base: Option<Address>,
) -> Option<Address> {
    let mut operations = expression.operations(die.entries().encoding());
    let mut address = match operations.next().ok()?? {
        Operation::FrameOffset { offset } => frame_base?.plus(offset)?,
        Operation::RegisterOffset { register, offset, .. } if register.0 < 16 => {
            Address::new(Origin::Register(register.0), offset)
        }
        Operation::CallFrameCFA => Address::new(Origin::Cfa, 0),
        Operation::Address { address } if address != 0 => Address::new(Origin::Image, address as i64),
        Operation::AddressIndex { index } => {
            Address::new(Origin::Image, die.entries().address(index).ok()? as i64)
        }
        _ => return None,
    };
    while let Some(operation) = operations.next().ok()? {
        let constant = match operation {
            Operation::Deref { size: 8, .. } if address.hops < 3 => {
                address.hops += 1;
                continue;
            }
            Operation::PlusConstant { value } => {
                address = address.plus(value as i64)?;
                continue;
            }
            Operation::UnsignedConstant { value } => value as i64,
            Operation::SignedConstant { value } => value,
            _ => return None,
        };
        address = match operations.next().ok()?? {
            Operation::Plus => address.plus(constant)?,
            Operation::Minus => address.plus(constant.checked_neg()?)?,
            _ => return None,
        };
    }
    Some(address)
}
