//! Writes a method's code with insertions. These have no branches, and leave the operand stack as they
//! found it, so the stack map is only moved and never worked out again.

use std::ops::Range;

use super::code::{Code, Instruction, switch_jumps, switch_operands};
use super::descriptor::Kind;
use super::pool::{Additions, Reference};
use super::stack_map::{self, Frame, Type};
use super::{Reader, op};

/// No insertion needs more of the operand stack, unless it says so.
pub const EXTRA_STACK: u16 = 4;

/// Instructions that are inserted.
#[derive(Clone, Default)]
pub struct Snippet(Vec<u8>);

impl Snippet {
    pub fn op(&mut self, opcode: u8) -> &mut Self {
        self.0.push(opcode);
        self
    }

    pub fn append(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    fn with(&mut self, opcode: u8, operand: u16) -> &mut Self {
        self.op(opcode).0.extend(operand.to_be_bytes());
        self
    }

    fn local(&mut self, [long, short]: [u8; 2], kind: Kind, slot: u16) -> &mut Self {
        match u8::try_from(slot) {
            Ok(slot @ 0..4) => self.op(short + 4 * kind as u8 + slot),
            Ok(slot) => self.op(long + kind as u8).op(slot),
            Err(_) => self.op(op::WIDE).with(long + kind as u8, slot),
        }
    }

    pub fn load(&mut self, kind: Kind, slot: u16) -> &mut Self {
        self.local([op::ILOAD, op::ILOAD_0], kind, slot)
    }

    pub fn store(&mut self, kind: Kind, slot: u16) -> &mut Self {
        self.local([op::ISTORE, op::ISTORE_0], kind, slot)
    }

    pub fn duplicate(&mut self, kind: Kind) -> &mut Self {
        self.op(if kind.slots() == 2 { op::DUP2 } else { op::DUP })
    }

    pub fn constant(&mut self, index: u16) -> &mut Self {
        self.with(op::LDC_W, index)
    }

    pub fn number(&mut self, number: i32, additions: &mut Additions) -> &mut Self {
        match number {
            0..=5 => self.op(op::ICONST_0 + number as u8),
            -0x80..0x80 => self.op(op::BIPUSH).op(number as u8),
            -0x8000..0x8000 => self.with(op::SIPUSH, number as u16),
            _ => self.constant(additions.integer(number)),
        }
    }

    pub fn call(&mut self, method: Reference<'_>, additions: &mut Additions) -> &mut Self {
        self.with(op::INVOKESTATIC, additions.method(method))
    }
}

/// A handler for every exception, after the method's own.
pub struct Catcher<'a> {
    pub covers: Vec<Range<usize>>,
    pub locals: Vec<Type<'a>>,
    pub code: Snippet,
}

pub struct Edits<'a> {
    /// No jump leads here, and no handler covers it.
    pub prologue: Snippet,
    /// By instruction. Jumps to an instruction lead to what comes before it.
    pub before: Vec<Snippet>,
    pub after: Vec<Snippet>,
    /// The class of a local that the prologue sets, in the slot after the method's own.
    pub local: Option<&'a str>,
    /// Slots after that one, which hold nothing from one insertion to the next.
    pub spare_locals: u16,
    pub catchers: Vec<Catcher<'a>>,
    pub extra_stack: u16,
}

impl Edits<'_> {
    pub fn to(code: &Code<'_>) -> Self {
        let none = vec![Snippet::default(); code.instructions.len()];
        let (prologue, spare_locals, catchers) = Default::default();
        Self {
            prologue,
            before: none.clone(),
            after: none,
            local: None,
            spare_locals,
            catchers,
            extra_stack: EXTRA_STACK,
        }
    }
}

/// The new offsets.
struct Layout {
    /// By place, with what is inserted before it.
    places: Vec<usize>,
    instructions: Vec<usize>,
    catchers: Vec<usize>,
}

fn is_switch(instruction: &Instruction<'_>) -> bool {
    matches!(instruction.opcode(), op::TABLESWITCH | op::LOOKUPSWITCH)
}

impl Layout {
    fn of(code: &Code<'_>, edits: &Edits<'_>) -> Self {
        let (mut places, mut instructions, mut offset) = (Vec::new(), Vec::new(), edits.prologue.0.len());
        for (index, instruction) in code.instructions.iter().enumerate() {
            places.push(offset);
            offset += edits.before[index].0.len();
            instructions.push(offset);
            if is_switch(instruction) {
                offset = offset + switch_operands(offset) - switch_operands(instruction.offset);
            }
            offset += instruction.bytes.len() + edits.after[index].0.len();
        }
        places.push(offset);
        let mut catchers = Vec::new();
        for catcher in &edits.catchers {
            catchers.push(offset);
            offset += catcher.code.0.len();
        }
        Self { places, instructions, catchers }
    }

    /// Lines and names that begin with the method include the prologue.
    fn start(&self, place: usize) -> usize {
        if place == 0 { 0 } else { self.places[place] }
    }

    fn copy(&self, instruction: &Instruction<'_>, out: &mut Vec<u8>) -> Option<()> {
        let (offset, opcode) = (out.len(), instruction.bytes[0]);
        let distance = |target: usize| self.places[target] as i32 - offset as i32;
        out.push(opcode);
        match instruction.targets[..] {
            _ if is_switch(instruction) => {
                let operands = &instruction.bytes[switch_operands(instruction.offset)..];
                let start = offset + switch_operands(offset);
                out.resize(start, 0);
                out.extend(operands);
                for (at, target) in switch_jumps(opcode, operands.len()).zip(&instruction.targets) {
                    out[start + at..][..4].copy_from_slice(&distance(*target).to_be_bytes());
                }
            }
            [target] if instruction.bytes.len() == 5 => out.extend(distance(target).to_be_bytes()),
            [target] => out.extend(i16::try_from(distance(target)).ok()?.to_be_bytes()),
            _ => out.extend(&instruction.bytes[1..]),
        }
        Some(())
    }
}

/// A count, then rows of numbers that all have 16 bits.
fn table<const N: usize>(rows: impl IntoIterator<Item = [usize; N]>) -> Option<Vec<u8>> {
    let rows: Vec<_> = rows.into_iter().collect();
    let numbers = std::iter::once(rows.len()).chain(rows.into_iter().flatten());
    Some(numbers.map(|it| u16::try_from(it).ok().map(u16::to_be_bytes)).collect::<Option<Vec<_>>>()?.concat())
}

/// Gives the `Code` attribute's data, unless the method or one of its jumps would be too long.
pub fn assemble<'a>(code: &Code<'a>, edits: &Edits<'a>, additions: &mut Additions) -> Option<Vec<u8>> {
    let layout = Layout::of(code, edits);
    let mut bytes = edits.prologue.0.clone();
    for (index, instruction) in code.instructions.iter().enumerate() {
        bytes.extend(&edits.before[index].0);
        layout.copy(instruction, &mut bytes)?;
        bytes.extend(&edits.after[index].0);
    }
    edits.catchers.iter().for_each(|catcher| bytes.extend(&catcher.code.0));

    let mut out = code.max_stack.checked_add(edits.extra_stack)?.to_be_bytes().to_vec();
    out.extend(
        code.max_locals.checked_add(u16::from(edits.local.is_some()) + edits.spare_locals)?.to_be_bytes(),
    );
    out.extend(u32::from(u16::try_from(bytes.len()).ok()?).to_be_bytes());
    out.extend(bytes);
    let row = |covers: &Range<usize>, start: usize, catches: u16| {
        [layout.places[covers.start], layout.places[covers.end], start, catches.into()]
    };
    let own = code.handlers.iter().map(|it| row(&it.covers, layout.places[it.start], it.catches));
    let added = edits.catchers.iter().zip(&layout.catchers);
    let added = added.flat_map(|(it, start)| it.covers.iter().map(|covers| row(covers, *start, 0)));
    out.extend(table(own.chain(added))?);

    let mut attributes = debug_tables(code, &layout)?;
    let frames = frames(code, edits, &layout);
    if code.has_stack_maps && !frames.is_empty() {
        let moved = |offset: u16| Some(layout.instructions[code.instruction_at(offset.into())?] as u16);
        attributes.push((additions.text("StackMapTable"), stack_map::write(&frames, moved, additions)?));
    }
    out.extend((attributes.len() as u16).to_be_bytes());
    for (name, data) in attributes {
        out.extend(name.to_be_bytes());
        out.extend((data.len() as u32).to_be_bytes());
        out.extend(data);
    }
    Some(out)
}

fn frames<'a>(code: &Code<'a>, edits: &Edits<'a>, layout: &Layout) -> Vec<(usize, Frame<'a>)> {
    let own = code.frames.iter().map(|(place, frame)| (layout.places[*place], frame.clone()));
    let added = edits.catchers.iter().zip(&layout.catchers).map(|(catcher, start)| {
        (*start, Frame { locals: catcher.locals.clone(), stack: vec![Type::Object("java/lang/Throwable")] })
    });
    let mut frames: Vec<_> = own.chain(added).collect();
    if let Some(class) = edits.local {
        for (_, frame) in &mut frames {
            frame.locals.resize(code.max_locals.into(), Type::Top);
            frame.locals.push(Type::Object(class));
        }
    }
    frames
}

/// Other attributes of code are left out: the JVM ignores them, and their offsets would be wrong.
fn debug_tables(code: &Code<'_>, layout: &Layout) -> Option<Vec<(u16, Vec<u8>)>> {
    let mut tables = Vec::new();
    if let Some(old) = code.attributes.all("LineNumberTable").next() {
        let rows = code.lines.iter().map(|(place, line)| [layout.start(*place), usize::from(*line)]);
        tables.push((old.name_index, table(rows)?));
    }
    for old in
        ["LocalVariableTable", "LocalVariableTypeTable"].into_iter().flat_map(|it| code.attributes.all(it))
    {
        let rows = Reader(old.data).list(|reader| {
            let mut next = || reader.u16().map(usize::from);
            let (offset, length) = (next()?, next()?);
            let (start, end) =
                (layout.start(code.place(offset)?), layout.start(code.place(offset + length)?));
            Some([start, end - start, next()?, next()?, next()?])
        })?;
        tables.push((old.name_index, table(rows)?));
    }
    Some(tables)
}
