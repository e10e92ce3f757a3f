//! Works out which memory each instruction writes, and which addresses each call is given.
//!
//! Unoptimised code keeps nothing in registers for long: it spills each value once to a slot of its
//! own. So following addresses through registers and write-once slots finds nearly all of them.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use iced_x86::{Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};

use super::code::{Callee, Code, Flow};
use super::unwind::Unwinding;
use crate::native::debug::image::{Image, Linked};

pub const RAX: u16 = 0;
pub const RDX: u16 = 1;
pub const RBX: u16 = 3;
pub const RDI: u16 = 5;
pub const RBP: u16 = 6;
pub const RSP: u16 = 7;
pub const ARGUMENT_REGISTERS: [u16; 6] = [RDI, 4, RDX, 2, 8, 9];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// The stack pointer before the call.
    Cfa,
    /// The stack pointer of a frame that aligns it, as the prologue leaves it.
    Aligned,
    /// What a register held at entry.
    Entry(u16),
    /// What the caller left in the stack at this offset.
    Passed(i64),
    Image,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spot {
    pub base: Base,
    pub offset: i64,
}

impl Spot {
    pub fn plus(self, offset: i64) -> Self {
        Self { offset: self.offset.wrapping_add(offset), ..self }
    }

    pub fn is_on_stack(self) -> bool {
        matches!(self.base, Base::Cfa | Base::Aligned)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Value {
    #[default]
    Unknown,
    Number(u64),
    Address(Spot),
    /// An address at or after this one, as of an item in an array.
    Within(Spot),
    /// What was just read there.
    Read(Spot),
}

#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub to: Spot,
    pub bytes: u32,
    pub is_indexed: bool,
    pub copied_from: Option<Spot>,
    pub number: Option<u64>,
    pub address: Option<Spot>,
}

#[derive(Clone, Default)]
pub struct Effect {
    pub store: Option<Store>,
    /// What it copies into a register, and how many bytes.
    pub load: Option<(Spot, u32)>,
    /// It writes memory outside the frame, or who knows where.
    pub is_wild: bool,
    /// An address that it computes, or the one that `test` reads.
    pub mentions: Option<Spot>,
    /// For a call, its arguments that are addresses. For a return, rax.
    pub arguments: [Option<Spot>; 6],
}

pub struct Effects {
    pub of: Vec<Effect>,
    /// What each write-once slot holds, and the instruction that first stores it.
    pub slots: HashMap<Spot, (Spot, usize)>,
}

type Registers = [Value; 32];

pub fn dwarf_number(register: Register) -> Option<u16> {
    const IN_ENCODING_ORDER: [u16; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    let number = register.full_register().number();
    match register {
        _ if register.is_gpr() => Some(IN_ENCODING_ORDER.get(number).copied().unwrap_or(number as u16)),
        _ if register.is_vector_register() && number < 16 => Some(16 + number as u16),
        _ => None,
    }
}

/// What a register that frames are addressed by holds at this address.
pub fn frame_register(unwinding: &Unwinding, address: u64, register: u16) -> Option<Spot> {
    let row = unwinding.row_at(address);
    match register {
        _ if register == row.register => Some(Spot { base: Base::Cfa, offset: -row.offset }),
        _ if register == unwinding.aligned_by => Some(Spot { base: Base::Aligned, offset: 0 }),
        _ => None,
    }
}

pub fn is_written(access: OpAccess) -> bool {
    matches!(access, OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

pub struct Tracer<'t> {
    pub image: &'t Image<'t>,
    pub code: &'t Code<'t>,
    pub unwinding: &'t Unwinding,
    pub linkage_table: Range<u64>,
    pub prologue_end: usize,
    /// The variables in the frame. One whose address is taken can change unseen.
    pub variables: &'t [(Spot, u32)],
}

struct Pass<'p> {
    tracer: &'p Tracer<'p>,
    factory: &'p mut InstructionInfoFactory,
    effects: Effects,
    unreliable: &'p mut HashSet<Spot>,
    relied_on: HashSet<Spot>,
}

impl Tracer<'_> {
    pub fn trace(&self, factory: &mut InstructionInfoFactory) -> Effects {
        let mut ways_in = vec![0_u32; self.code.len()];
        for index in 0..self.code.len() {
            self.code.successors(index).for_each(|target| ways_in[target] += 1);
        }
        let mut unreliable = HashSet::default();
        loop {
            let effects = Effects { of: vec![Effect::default(); self.code.len()], slots: HashMap::default() };
            let mut pass = Pass {
                tracer: self,
                factory,
                effects,
                unreliable: &mut unreliable,
                relied_on: HashSet::default(),
            };
            pass.run(&ways_in);
            // A slot that turned out to change may already have been believed.
            if pass.relied_on.is_disjoint(pass.unreliable) {
                pass.effects.slots.retain(|slot, _| !pass.unreliable.contains(slot));
                return pass.effects;
            }
        }
    }
}

impl Pass<'_> {
    /// Depth first, so that a value's store comes before its loads.
    fn run(&mut self, ways_in: &[u32]) {
        let code = self.tracer.code;
        let mut at_entry = Registers::default();
        for register in ARGUMENT_REGISTERS {
            at_entry[usize::from(register)] = Value::Address(Spot { base: Base::Entry(register), offset: 0 });
        }
        let (mut visited, mut pending) = (vec![false; code.len()], vec![(0, at_entry)]);
        while let Some((mut index, mut registers)) = pending.pop() {
            while !std::mem::replace(&mut visited[index], true) {
                // The only loop in a prologue probes the stack, and leaves the arguments alone.
                if ways_in[index] > 1 && index > self.tracer.prologue_end {
                    registers = Registers::default();
                }
                self.step(index, &mut registers);
                pending.extend(
                    code.jumps_from(index)
                        .into_iter()
                        .filter(|target| !visited[*target])
                        .map(|target| (target, registers)),
                );
                if !code.falls_through(index) {
                    break;
                }
                index += 1;
            }
        }
    }

    fn value_of(&self, register: Register, instruction: &Instruction, registers: &Registers) -> Value {
        let Some(number) = dwarf_number(register) else { return Value::Unknown };
        let frame = (matches!(number, RSP | RBP) || number == self.tracer.unwinding.aligned_by)
            .then(|| frame_register(self.tracer.unwinding, instruction.ip(), number))
            .flatten();
        match frame.map_or(registers[usize::from(number)], Value::Address) {
            Value::Address(_) | Value::Within(_) if register.size() != 8 => Value::Unknown,
            value => value,
        }
    }

    fn operand_address(&self, instruction: &Instruction, registers: &Registers) -> Value {
        let displacement = instruction.memory_displacement64() as i64;
        let base = match instruction.memory_base() {
            _ if matches!(instruction.memory_segment(), Register::FS | Register::GS) => Value::Unknown,
            Register::RIP | Register::None => Value::Address(Spot { base: Base::Image, offset: 0 }),
            register => self.value_of(register, instruction, registers),
        };
        let is_indexed = instruction.memory_index() != Register::None;
        match (base, self.value_of(instruction.memory_index(), instruction, registers)) {
            (Value::Address(spot), _) if !is_indexed => Value::Address(spot.plus(displacement)),
            (Value::Address(spot) | Value::Within(spot), _) => Value::Within(spot.plus(displacement)),
            (_, Value::Address(spot)) if spot.base == Base::Image => Value::Within(spot.plus(displacement)),
            _ => Value::Unknown,
        }
    }

    fn load(&mut self, from: Value, bytes: usize) -> Value {
        let Value::Address(spot) = from else { return Value::Unknown };
        let in_image = |address: u64| Value::Address(Spot { base: Base::Image, offset: address as i64 });
        match (spot.base, self.effects.slots.get(&spot)) {
            _ if bytes != 8 || self.unreliable.contains(&spot) => Value::Read(spot),
            (_, Some((held, _))) => {
                self.relied_on.insert(spot);
                Value::Address(*held)
            }
            (Base::Cfa, None) if spot.offset >= 0 => {
                Value::Address(Spot { base: Base::Passed(spot.offset), offset: 0 })
            }
            (Base::Image, None) if self.tracer.linkage_table.contains(&(spot.offset as u64)) => {
                match self.tracer.image.linked(spot.offset as u64) {
                    Some(Linked::Address(address) | Linked::Symbol(_, Some(address))) => in_image(address),
                    _ => Value::Unknown,
                }
            }
            _ => Value::Read(spot),
        }
    }

    fn distrust(&mut self, base: Base, bytes: Range<i64>) {
        let words = (bytes.start & !7..bytes.end).step_by(8).take(512);
        self.unreliable.extend(words.map(|offset| Spot { base, offset }));
    }

    fn store(&mut self, index: usize, to: Value, bytes: u32, value: Value) {
        let (Value::Address(spot) | Value::Within(spot)) = to else {
            self.effects.of[index].is_wild = true;
            return;
        };
        let mut store = Store {
            to: spot,
            bytes,
            is_indexed: to != Value::Address(spot),
            copied_from: None,
            number: None,
            address: None,
        };
        match value {
            Value::Read(from) => store.copied_from = Some(from),
            Value::Number(number) => store.number = Some(number),
            Value::Address(address) => store.address = Some(address),
            _ => {}
        }
        (self.effects.of[index].store, self.effects.of[index].is_wild) = (Some(store), !spot.is_on_stack());
        if spot.is_on_stack() {
            let held = store.address.filter(|_| bytes == 8 && !store.is_indexed);
            if held.is_none_or(|held| self.effects.slots.entry(spot).or_insert((held, index)).0 != held) {
                self.distrust(spot.base, spot.offset..spot.offset + i64::from(bytes));
            }
        }
    }

    fn source(&mut self, instruction: &Instruction, registers: &Registers) -> Value {
        match instruction.op1_kind() {
            OpKind::Register => self.value_of(instruction.op1_register(), instruction, registers),
            OpKind::Memory => {
                self.load(self.operand_address(instruction, registers), instruction.memory_size().size())
            }
            _ => instruction.try_immediate(1).map_or(Value::Unknown, Value::Number),
        }
    }

    fn step(&mut self, index: usize, registers: &mut Registers) {
        let instruction = &self.tracer.code.instructions[index];
        let address_in = |value: Value| {
            if let Value::Address(spot) | Value::Within(spot) = value { Some(spot) } else { None }
        };
        match &self.tracer.code.flows[index] {
            Flow::Call { callee, .. } => {
                let arguments = ARGUMENT_REGISTERS.map(|register| registers[usize::from(register)]);
                self.effects.of[index].arguments = arguments.map(address_in);
                if matches!(callee, Callee::Copy | Callee::Fill) {
                    let bytes = if let Value::Number(bytes) = arguments[2] { bytes as u32 } else { 1 };
                    let from = address_in(arguments[1]).filter(|_| *callee == Callee::Copy);
                    self.store(index, arguments[0], bytes, from.map_or(Value::Unknown, Value::Read));
                }
                let kept = |number: usize| matches!(number, 3 | 12..=15);
                (0..32).filter(|number| !kept(*number)).for_each(|number| registers[number] = Value::Unknown);
                return;
            }
            Flow::Return => self.effects.of[index].arguments[0] = address_in(registers[usize::from(RAX)]),
            _ => {}
        }

        let operand = self.operand_address(instruction, registers);
        let is_move = matches!(
            instruction.mnemonic(),
            Mnemonic::Mov
                | Mnemonic::Movups
                | Mnemonic::Movaps
                | Mnemonic::Movdqu
                | Mnemonic::Movdqa
                | Mnemonic::Vmovups
                | Mnemonic::Vmovaps
        );
        if let (Value::Address(spot), true) = (operand, is_move && instruction.op1_kind() == OpKind::Memory) {
            self.effects.of[index].load = Some((spot, instruction.memory_size().size() as u32));
        }
        let destination = self.value_of(instruction.op0_register(), instruction, registers);
        let result = match instruction.mnemonic() {
            _ if is_move => self.source(instruction, registers),
            Mnemonic::Lea => operand,
            Mnemonic::Add => match (destination, self.source(instruction, registers)) {
                (Value::Address(spot), Value::Number(offset)) => Value::Address(spot.plus(offset as i64)),
                (Value::Address(spot) | Value::Within(spot), _) | (_, Value::Address(spot))
                    if !matches!(spot.base, Base::Entry(_)) =>
                {
                    Value::Within(spot)
                }
                _ => Value::Unknown,
            },
            _ => Value::Unknown,
        };
        let takes_address = instruction.mnemonic() == Mnemonic::Lea
            || is_move
                && instruction.op1_kind() == OpKind::Register
                && instruction.op1_register().is_gpr64()
                && dwarf_number(instruction.op1_register()) == Some(self.tracer.unwinding.aligned_by);
        let mentioned = if instruction.mnemonic() == Mnemonic::Test { operand } else { result };
        if let Some(spot) = address_in(mentioned).filter(|spot| {
            takes_address || spot.base == Base::Image || instruction.mnemonic() == Mnemonic::Test
        }) {
            self.effects.of[index].mentions = Some(spot);
            if takes_address && spot.is_on_stack() && instruction.op0_register() != Register::RBP {
                let holds = |(start, size): &&(Spot, u32)| {
                    start.base == spot.base && (0..i64::from(*size)).contains(&(spot.offset - start.offset))
                };
                let (start, size) = self.tracer.variables.iter().find(holds).copied().unwrap_or((spot, 8));
                self.distrust(spot.base, start.offset..start.offset + i64::from(size));
            }
        }

        if instruction.is_string_instruction() {
            self.store(index, registers[usize::from(RDI)], 1, Value::Unknown);
        }
        let info = self.factory.info(instruction);
        let writes_operand = (0..instruction.op_count())
            .any(|at| instruction.op_kind(at) == OpKind::Memory && is_written(info.op_access(at)));
        for written in info.used_registers().iter().filter(|used| is_written(used.access())) {
            if let Some(number) = dwarf_number(written.register()) {
                let is_result = instruction.op0_kind() == OpKind::Register
                    && written.register().full_register() == instruction.op0_register().full_register();
                registers[usize::from(number)] = if is_result { result } else { Value::Unknown };
            }
        }
        if writes_operand {
            self.store(
                index,
                operand,
                instruction.memory_size().size() as u32,
                if is_move { result } else { Value::Unknown },
            );
        }
        self.effects.of[index].is_wild |= instruction.mnemonic() == Mnemonic::Syscall;
    }
}
