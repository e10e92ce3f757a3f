//! The recorded code's globals and statics, and which of them a function may write.

use std::collections::BTreeMap;

use backstory_store::model::Role;
use iced_x86::Mnemonic;

use super::code::Code;
use super::effects::{Base, Effects};
use crate::native::debug::dwarf::Die;
use crate::native::debug::functions::Variable;
use crate::native::debug::image::{Image, Linked};
use crate::native::debug::location::{self, Address, Locations, Origin};
use crate::native::types::size_of;

#[derive(Default)]
pub struct Globals<'a>(BTreeMap<u64, (Die<'a>, u64)>);

pub fn address_of(variable: Die<'_>) -> Option<u64> {
    let (_, address) = location::of_variable(variable, None).entries.pop()?;
    (address.origin == Origin::Image && address.hops == 0).then_some(address.offsets[0] as u64)
}

impl<'a> Globals<'a> {
    pub fn add(&mut self, variable: Die<'a>, image: &Image<'_>) -> Option<()> {
        let address = address_of(variable)?;
        [".data", ".bss"]
            .iter()
            .filter_map(|name| image.section(name))
            .find(|writable| writable.contains(&address))?;
        self.0.insert(address, (variable, size_of(variable.type_die()?)?));
        Some(())
    }

    /// Those that it stores to, or takes the address of.
    pub fn written_by(&self, effects: &Effects, code: &Code<'_>, image: &Image<'_>) -> Vec<Variable<'a>> {
        let mut found: BTreeMap<u64, Address> = BTreeMap::new();
        for (effect, instruction) in effects.of.iter().zip(&code.instructions).filter(|_| !self.0.is_empty())
        {
            let taken = effect.mentions.filter(|_| instruction.mnemonic() != Mnemonic::Test);
            let Some(spot) =
                effect.store.map(|store| store.to).or(taken).filter(|spot| spot.base == Base::Image)
            else {
                continue;
            };
            let Some((start, (_, size))) = self.0.range(..=spot.offset as u64).next_back() else { continue };
            if (spot.offset as u64) < start + size {
                // A library's global may really be the executable's copy. Only its table knows.
                let word = instruction.ip_rel_memory_address();
                let address =
                    match instruction.is_ip_rel_memory_operand().then(|| image.linked(word)).flatten() {
                        Some(Linked::Symbol(..)) => {
                            Address { hops: 1, ..Address::new(Origin::Image, word as i64) }
                        }
                        _ => Address::new(Origin::Image, *start as i64),
                    };
                found.entry(*start).or_insert(address);
            }
        }
        let variable = |(start, address): (u64, Address)| {
            let (die, _) = self.0[&start];
            Some(Variable {
                name: die.name()?.into(),
                role: Role::Global,
                line: die.number(gimli::DW_AT_decl_line).unwrap_or(0) as u32,
                type_die: die.type_die()?,
                locations: Locations { entries: vec![(0..u64::MAX, address)], is_elusive: false },
                block: 0,
                body: 0,
            })
        };
        found.into_iter().filter_map(variable).collect()
    }
}
