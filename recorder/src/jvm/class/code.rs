//! A method's `Code` attribute. Places in it are indexes of instructions, and its end is their count.

use std::ops::Range;

use super::descriptor::{self, Kind};
use super::stack_map::{self, Frame, Type};
use super::{Attributes, ClassFile, Member, Reader, access, op};

pub struct Instruction<'a> {
    pub offset: usize,
    pub bytes: &'a [u8],
    /// For a switch: the default, then the cases.
    pub targets: Vec<usize>,
}

#[derive(Clone)]
pub struct Handler {
    pub covers: Range<usize>,
    pub start: usize,
    /// A constant, or 0 for every exception.
    pub catches: u16,
}

/// A stretch in which a slot holds a named variable.
pub struct Local<'a> {
    pub scope: Range<usize>,
    pub slot: u16,
    pub name: &'a str,
    /// A descriptor, or in the table of generic types a signature.
    pub type_text: &'a str,
}

/// The receiver, if there is one, or a parameter.
#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub slot: u16,
    pub kind: Kind,
    pub at_entry: Type<'a>,
    /// The receiver has none.
    pub descriptor: Option<&'a str>,
}

pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub parameters: Vec<Parameter<'a>>,
    pub result: &'a str,
    pub instructions: Vec<Instruction<'a>>,
    pub handlers: Vec<Handler>,
    /// Where each stretch of a line begins, in the table's own order.
    pub lines: Vec<(usize, u16)>,
    pub locals: Vec<Local<'a>>,
    pub generic_locals: Vec<Local<'a>>,
    pub frames: Vec<(usize, Frame<'a>)>,
    pub(super) has_stack_maps: bool,
    pub(super) attributes: Attributes<'a>,
    /// In bytes.
    pub length: usize,
}

/// Where a switch's operands begin, which is at a multiple of four.
pub(super) fn switch_operands(offset: usize) -> usize {
    4 - offset % 4
}

/// The places, within a switch's operands, of its jumps.
pub(super) fn switch_jumps(opcode: u8, operand_bytes: usize) -> impl Iterator<Item = usize> {
    let stride = if opcode == op::TABLESWITCH { 4 } else { 8 };
    std::iter::once(0).chain((12..operand_bytes).step_by(stride))
}

impl<'a> Instruction<'a> {
    /// Its targets are offsets as yet.
    fn read(code: &'a [u8], offset: usize) -> Option<Self> {
        let (rest, operands) = (&code[offset..], switch_operands(offset));
        let number = |at: usize| Some(Reader(rest.get(at..)?).u32()? as i32 as isize);
        let length = match rest[0] {
            op::WIDE if *rest.get(1)? == op::IINC => 6,
            op::WIDE => 4,
            op::TABLESWITCH => {
                operands + 16 + 4 * usize::try_from(number(operands + 8)? - number(operands + 4)?).ok()?
            }
            op::LOOKUPSWITCH => operands + 8 + 8 * usize::try_from(number(operands + 4)?).ok()?,
            opcode => op::length(opcode)?,
        };
        let bytes = rest.get(..length)?;
        let distances = match bytes[0] {
            op::IFEQ..=op::JSR | op::IFNULL | op::IFNONNULL => {
                vec![Reader(&bytes[1..]).u16()? as i16 as isize]
            }
            op::GOTO_W | op::JSR_W => vec![number(1)?],
            op::TABLESWITCH | op::LOOKUPSWITCH => switch_jumps(bytes[0], length - operands)
                .map(|at| number(operands + at))
                .collect::<Option<_>>()?,
            _ => Vec::new(),
        };
        let targets = distances.into_iter().map(|distance| offset.checked_add_signed(distance));
        Some(Self { offset, bytes, targets: targets.collect::<Option<_>>()? })
    }

    /// That of the instruction itself, where it has the prefix `wide`.
    pub fn opcode(&self) -> u8 {
        self.bytes[usize::from(self.bytes[0] == op::WIDE)]
    }

    /// The index of the constant that it names.
    pub fn constant(&self) -> u16 {
        Reader(&self.bytes[1..]).u16().unwrap_or(0)
    }

    fn slot(&self) -> u16 {
        match self.bytes {
            [op::WIDE, _, high, low, ..] => u16::from_be_bytes([*high, *low]),
            _ => self.bytes[1].into(),
        }
    }

    pub fn stores(&self) -> Option<(Kind, u16)> {
        match self.opcode() {
            op::IINC => Some((Kind::Int, self.slot())),
            opcode @ op::ISTORE..=op::ASTORE => {
                Some((Kind::ALL[usize::from(opcode - op::ISTORE)], self.slot()))
            }
            opcode @ op::ISTORE_0..=op::ASTORE_3 => Some(short_form(opcode - op::ISTORE_0)),
            _ => None,
        }
    }

    pub fn loads(&self) -> Option<(Kind, u16)> {
        match self.opcode() {
            opcode @ op::ILOAD..=op::ALOAD => Some((Kind::ALL[usize::from(opcode - op::ILOAD)], self.slot())),
            opcode @ op::ILOAD_0..=op::ALOAD_3 => Some(short_form(opcode - op::ILOAD_0)),
            _ => None,
        }
    }

    pub fn returns(&self) -> bool {
        (op::IRETURN..=op::RETURN).contains(&self.opcode())
    }

    pub fn is_goto(&self) -> bool {
        matches!(self.opcode(), op::GOTO | op::GOTO_W)
    }

    pub fn falls_through(&self) -> bool {
        let leaves = matches!(self.opcode(), op::ATHROW | op::RET | op::TABLESWITCH | op::LOOKUPSWITCH);
        !leaves && !self.returns() && !self.is_goto()
    }
}

fn short_form(rank: u8) -> (Kind, u16) {
    (Kind::ALL[usize::from(rank / 4)], u16::from(rank % 4))
}

fn parameters<'a>(class: &ClassFile<'a>, method: &Member<'a>, types: &[&'a str]) -> Vec<Parameter<'a>> {
    let at_entry = if method.name == "<init>" { Type::Unborn } else { Type::Object(class.name) };
    let receiver = Parameter { slot: 0, kind: Kind::Reference, at_entry, descriptor: None };
    let mut all = Vec::from_iter((!method.is(access::STATIC)).then_some(receiver));
    for descriptor in types.iter().copied() {
        let slot = all.last().map_or(0, |last| last.slot.saturating_add(last.kind.slots()));
        let (kind, at_entry) = (Kind::of(descriptor), Type::of(descriptor));
        all.push(Parameter { slot, kind, at_entry, descriptor: Some(descriptor) });
    }
    all
}

impl<'a> Code<'a> {
    pub fn read(class: &ClassFile<'a>, method: &Member<'a>) -> Option<Self> {
        const FIRST_WITH_STACK_MAPS: u16 = 50;
        let mut reader = method.attributes.get("Code")?;
        let (max_stack, max_locals, length) = (reader.u16()?, reader.u16()?, reader.u32()? as usize);
        let bytes = reader.take(length).filter(|bytes| !bytes.is_empty())?;
        let (mut instructions, mut offset) = (Vec::new(), 0);
        while offset < length {
            let instruction = Instruction::read(bytes, offset)?;
            offset += instruction.bytes.len();
            instructions.push(instruction);
        }
        let handlers = reader.list(|it| Some([it.u16()?, it.u16()?, it.u16()?, it.u16()?]))?;
        let (types, result) = descriptor::split(method.descriptor)?;
        let mut code = Self {
            max_stack,
            max_locals,
            parameters: parameters(class, method, &types),
            result,
            instructions,
            handlers: Vec::new(),
            lines: Vec::new(),
            locals: Vec::new(),
            generic_locals: Vec::new(),
            frames: Vec::new(),
            has_stack_maps: class.major >= FIRST_WITH_STACK_MAPS,
            attributes: reader.attributes(class.pool)?,
            length,
        };
        for index in 0..code.instructions.len() {
            let targets = code.instructions[index].targets.iter().map(|offset| code.instruction_at(*offset));
            code.instructions[index].targets = targets.collect::<Option<_>>()?;
        }
        for [from, to, start, catches] in handlers {
            let covers = code.place(from.into())?..code.place(to.into())?;
            code.handlers.push(Handler { covers, start: code.instruction_at(start.into())?, catches });
        }
        code.read_tables(class)?;
        Some(code)
    }

    fn read_tables(&mut self, class: &ClassFile<'a>) -> Option<()> {
        for table in self.attributes.all("LineNumberTable") {
            let entry = |it: &mut Reader<'_>| Some((self.place(it.u16()?.into())?, it.u16()?));
            let entries = Reader(table.data).list(entry)?;
            self.lines.extend(entries.into_iter().filter(|(start, _)| *start < self.instructions.len()));
        }
        self.locals = self.read_locals("LocalVariableTable", class)?;
        self.generic_locals = self.read_locals("LocalVariableTypeTable", class)?;
        if let Some(table) = self.attributes.get("StackMapTable").filter(|_| self.has_stack_maps) {
            let at_entry = self.parameters.iter().map(|parameter| parameter.at_entry).collect();
            for (offset, frame) in stack_map::read(table, at_entry, class.pool)? {
                self.frames.push((self.instruction_at(offset)?, frame));
            }
        }
        Some(())
    }

    fn read_locals(&self, table: &str, class: &ClassFile<'a>) -> Option<Vec<Local<'a>>> {
        let local = |it: &mut Reader<'_>| {
            let (start, length) = (usize::from(it.u16()?), usize::from(it.u16()?));
            let (name, type_text) = (class.pool.text(it.u16()?)?, class.pool.text(it.u16()?)?);
            Some(Local {
                scope: self.place(start)?..self.place(start + length)?,
                slot: it.u16()?,
                name,
                type_text,
            })
        };
        let tables = self.attributes.all(table).map(|table| Reader(table.data).list(local));
        Some(tables.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub(super) fn instruction_at(&self, offset: usize) -> Option<usize> {
        self.instructions.binary_search_by_key(&offset, |instruction| instruction.offset).ok()
    }

    pub(super) fn place(&self, offset: usize) -> Option<usize> {
        if offset == self.length { Some(self.instructions.len()) } else { self.instruction_at(offset) }
    }

    /// Where it may go on from an instruction, unless that throws.
    pub fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let instruction = &self.instructions[index];
        let has_next = instruction.falls_through() && index + 1 < self.instructions.len();
        instruction.targets.iter().copied().chain(has_next.then_some(index + 1))
    }
}
