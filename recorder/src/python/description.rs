//! A module's code objects, as the probe describes them.

use super::text;
use crate::session::wire::message::Message;
use crate::session::wire::python::{Slot, code_flag};

pub struct Module<'a> {
    pub minor: u32,
    pub name: String,
    pub codes: Vec<Code<'a>>,
}

pub struct Code<'a> {
    pub parent: usize,
    pub name: String,
    /// Empty before 3.11.
    pub qualified_name: String,
    pub flags: u32,
    pub positional_parameters: u32,
    pub named_parameters: u32,
    pub first_line: u32,
    pub slots: Vec<(Slot, String)>,
    pub names: Vec<String>,
    pub bytecode: &'a [u8],
    pub line_table: &'a [u8],
}

impl<'a> Module<'a> {
    pub fn read(message: &mut Message<'a>) -> Option<Self> {
        let code = |message: &mut Message<'a>| {
            Some(Code {
                parent: message.number()? as usize,
                name: text(message.bytes()?),
                qualified_name: text(message.bytes()?),
                flags: message.number()?,
                positional_parameters: message.number()?,
                named_parameters: message.number()?,
                first_line: message.number()?,
                slots: message.list(|message| {
                    Some((Slot::from_code(message.number()? as u8)?, text(message.bytes()?)))
                })?,
                names: message.list(|message| message.bytes().map(text))?,
                bytecode: message.bytes()?,
                line_table: message.bytes()?,
            })
        };
        let minor = message.number().filter(|minor| (9..=14).contains(minor))?;
        Some(Self { minor, name: text(message.bytes()?), codes: message.list(code)? })
    }
}

impl Code<'_> {
    pub fn parameters(&self) -> usize {
        self.named_parameters as usize
            + (self.flags & (code_flag::VARARGS | code_flag::VARKEYWORDS)).count_ones() as usize
    }

    /// Not a module or a class's body.
    pub fn is_function(&self) -> bool {
        self.flags & code_flag::OPTIMIZED != 0
    }
}
