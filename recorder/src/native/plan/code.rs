//! A function's instructions, and where control goes from each.

use std::rc::Rc;

use foldhash::HashMap;
use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};

use super::Refusal;
use super::unwind::Unwinding;
use crate::native::debug::image::Image;
use crate::native::debug::names;

/// Functions of the C and C++ runtimes that never return.
const DIVERGING: [&str; 17] = [
    "_Unwind_Resume",
    "__assert_fail",
    "__cxa_bad_cast",
    "__cxa_rethrow",
    "__cxa_throw",
    "__longjmp_chk",
    "__stack_chk_fail",
    "_Exit",
    "_ZSt9terminatev",
    "_exit",
    "_longjmp",
    "abort",
    "exit",
    "longjmp",
    "pthread_exit",
    "siglongjmp",
    "__clang_call_terminate",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callee {
    /// `memcpy` or `memmove`, which is how compilers assign a large value.
    Copy,
    Fill,
    /// Rust's drop glue for the type of this name.
    Drop(Rc<str>),
    /// The destructor of the C++ class of this name.
    Destructor(Rc<str>),
    Diverging,
    /// What Rust's wrapper of a `#[test]` calls last.
    TestResult,
    TestMain,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Call {
        callee: Callee,
        landing_pad: Option<usize>,
    },
    Jump(usize),
    Branch(usize),
    /// Through a register. The targets are a guess that only the analysis relies on.
    Table(Vec<usize>),
    Return,
    Stop,
    /// A jump out of the function.
    Leave,
}

pub struct Code<'a> {
    pub start: u64,
    pub bytes: &'a [u8],
    pub instructions: Vec<Instruction>,
    pub flows: Vec<Flow>,
    /// For each instruction that is relative to rip: where its displacement is.
    pub displacements: Vec<Option<u8>>,
    /// Whether control can reach each instruction other than from the one before.
    pub is_target: Vec<bool>,
}

#[derive(Default)]
pub struct Callees<'a>(HashMap<&'a str, Callee>);

impl<'a> Callees<'a> {
    fn named(&mut self, symbol: &'a str) -> Callee {
        self.0.entry(symbol).or_insert_with(|| classify(symbol)).clone()
    }
}

fn classify(symbol: &str) -> Callee {
    match symbol {
        "memcpy" | "memmove" => return Callee::Copy,
        "memset" => return Callee::Fill,
        _ if DIVERGING.contains(&symbol) || symbol.starts_with("_ZSt") && symbol.contains("__throw_") => {
            return Callee::Diverging;
        }
        _ => {}
    }
    if let Some(class) = names::class_of_destructor(symbol) {
        return Callee::Destructor(class.into());
    }
    let name = format!("{:#}", rustc_demangle::demangle(symbol));
    let is_standard = ["core::", "alloc::", "std::"].iter().any(|krate| name.starts_with(krate));
    let last = names::without_arguments(&name).trim_end_matches("::").rsplit("::").next().unwrap_or_default();
    match last {
        "drop_in_place" | "drop_glue" if is_standard => {
            let dropped = name.split_once('<').map_or("", |(_, rest)| rest.strip_suffix('>').unwrap_or(rest));
            Callee::Drop(names::without_arguments(&names::short_rust_type(dropped)).into())
        }
        "assert_test_result" if name.starts_with("test::") => Callee::TestResult,
        _ if name.starts_with("test::test_main") => Callee::TestMain,
        "exit" | "abort" | "resume_unwind" | "panic_any" | "begin_panic" | "handle_alloc_error"
            if is_standard =>
        {
            Callee::Diverging
        }
        _ if name.starts_with("core::panicking::")
            || is_standard && (last.ends_with("_failed") || last.ends_with("_fail")) =>
        {
            Callee::Diverging
        }
        _ => Callee::Other,
    }
}

impl<'a> Code<'a> {
    pub fn decode(
        image: &Image<'a>,
        unwinding: &Unwinding,
        callees: &mut Callees<'a>,
    ) -> Result<Self, Refusal> {
        let start = unwinding.code.start;
        let bytes = image
            .bytes(&unwinding.code)
            .filter(|bytes| !bytes.is_empty())
            .ok_or("its code is not in the file")?;
        let mut decoder = Decoder::with_ip(64, bytes, start, DecoderOptions::NONE);
        let (mut instructions, mut displacements) = (Vec::new(), Vec::new());
        while decoder.can_decode() {
            let instruction = decoder.decode();
            if instruction.is_invalid() {
                return Err("it holds bytes that are not instructions");
            }
            let is_relative = instruction.is_ip_rel_memory_operand();
            displacements.push(
                is_relative.then(|| decoder.get_constant_offsets(&instruction).displacement_offset() as u8),
            );
            instructions.push(instruction);
        }
        let is_target = vec![false; instructions.len()];
        let mut code = Self { start, bytes, instructions, flows: Vec::new(), displacements, is_target };
        code.flows = (0..code.len())
            .map(|index| code.flow(index, image, unwinding, callees))
            .collect::<Result<_, _>>()?;
        code.guess_table_targets(image);
        for index in 0..code.len() {
            code.jumps_from(index).into_iter().for_each(|target| code.is_target[target] = true);
        }
        Ok(code)
    }

    pub fn len(&self) -> usize {
        self.instructions.len()
    }

    pub fn address(&self, index: usize) -> u64 {
        self.instructions.get(index).map_or(self.start + self.bytes.len() as u64, Instruction::ip)
    }

    /// The first instruction at or after the address.
    pub fn index_from(&self, address: u64) -> usize {
        self.instructions.partition_point(|instruction| instruction.ip() < address)
    }

    pub fn index_at(&self, address: u64) -> Option<usize> {
        Some(self.index_from(address)).filter(|index| *index < self.len() && self.address(*index) == address)
    }

    pub fn calls(&self, wanted: &Callee) -> bool {
        self.flows.iter().any(|flow| matches!(flow, Flow::Call { callee, .. } if callee == wanted))
    }

    pub fn falls_through(&self, index: usize) -> bool {
        index + 1 < self.len()
            && match &self.flows[index] {
                Flow::Next | Flow::Branch(_) => true,
                Flow::Call { callee, .. } => *callee != Callee::Diverging,
                _ => false,
            }
    }

    /// The targets other than the next instruction, a landing pad among them.
    pub fn jumps_from(&self, index: usize) -> Vec<usize> {
        match &self.flows[index] {
            Flow::Jump(target) | Flow::Branch(target) | Flow::Call { landing_pad: Some(target), .. } => {
                vec![*target]
            }
            Flow::Table(targets) => targets.clone(),
            _ => Vec::new(),
        }
    }

    /// Every instruction that may come next.
    pub fn successors(&self, index: usize) -> impl Iterator<Item = usize> + use<> {
        self.jumps_from(index).into_iter().chain(self.falls_through(index).then_some(index + 1))
    }

    /// Where the instructions that only take the frame down begin.
    pub fn epilogue_start(&self, ret: usize) -> usize {
        let is_epilogue = |index: usize| {
            let instruction = &self.instructions[index];
            matches!(instruction.mnemonic(), Mnemonic::Pop | Mnemonic::Leave | Mnemonic::Vzeroupper)
                || self.flows[index] == Flow::Next
                    && instruction.op0_kind() == OpKind::Register
                    && instruction.op0_register() == Register::RSP
        };
        (0..ret)
            .rev()
            .take_while(|index| is_epilogue(*index) && !self.is_target[index + 1])
            .last()
            .unwrap_or(ret)
    }

    fn flow(
        &self,
        index: usize,
        image: &Image<'a>,
        unwinding: &Unwinding,
        callees: &mut Callees<'a>,
    ) -> Result<Flow, Refusal> {
        const UNUSUAL: Refusal = "it has a jump that cannot be copied";
        let instruction = &self.instructions[index];
        let inside = |make: fn(usize) -> Flow| match instruction.near_branch_target() {
            target if unwinding.code.contains(&target) => self.index_at(target).map(make).ok_or(UNUSUAL),
            // clang sends what cannot happen to the end of the function.
            target
                if target == unwinding.code.end
                    && instruction.is_jmp_short_or_near()
                    && !self.is_tail_call(index, image) =>
            {
                Ok(Flow::Stop)
            }
            _ => Ok(Flow::Leave),
        };
        Ok(match instruction.flow_control() {
            FlowControl::Call if instruction.mnemonic() != Mnemonic::Call => Flow::Next,
            FlowControl::Call | FlowControl::IndirectCall => {
                let mut sites = unwinding.handlers.iter().flat_map(|handlers| {
                    handlers
                        .call_sites
                        .get(handlers.call_sites.partition_point(|site| site.code.end <= instruction.ip()))
                });
                let pad = sites
                    .find(|site| site.code.contains(&instruction.ip()))
                    .and_then(|site| site.landing_pad);
                let callee = self.callee(index, image).map_or(Callee::Other, |symbol| callees.named(symbol));
                Flow::Call {
                    callee,
                    landing_pad: pad.map(|pad| self.index_at(pad).ok_or(UNUSUAL)).transpose()?,
                }
            }
            FlowControl::UnconditionalBranch => inside(Flow::Jump)?,
            FlowControl::ConditionalBranch if instruction.is_jcc_short_or_near() => inside(Flow::Branch)?,
            FlowControl::IndirectBranch if instruction.op0_kind() == OpKind::Register => {
                Flow::Table(Vec::new())
            }
            FlowControl::IndirectBranch if instruction.is_ip_rel_memory_operand() => Flow::Leave,
            FlowControl::ConditionalBranch | FlowControl::IndirectBranch | FlowControl::XbeginXabortXend => {
                return Err(UNUSUAL);
            }
            FlowControl::Return => Flow::Return,
            FlowControl::Exception => Flow::Stop,
            FlowControl::Next | FlowControl::Interrupt => Flow::Next,
        })
    }

    /// Whether a jump leads to another function after taking its own frame down.
    fn is_tail_call(&self, index: usize, image: &Image<'a>) -> bool {
        let follows_call = self.instructions[..index].last().is_some_and(Instruction::is_call_near);
        !follows_call && image.function_at(self.instructions[index].near_branch_target()).is_some()
    }

    fn callee(&self, index: usize, image: &Image<'a>) -> Option<&'a str> {
        let call = &self.instructions[index];
        let source = match call.op0_kind() {
            OpKind::NearBranch64 => return image.callee_at(call.near_branch_target()),
            OpKind::Register => self.instructions[..index].iter().rev().take(12).find(|earlier| {
                earlier.op0_kind() == OpKind::Register
                    && earlier.op0_register().full_register() == call.op0_register()
            })?,
            _ => call,
        };
        let address = source.is_ip_rel_memory_operand().then(|| source.ip_rel_memory_address())?;
        if source.mnemonic() == Mnemonic::Lea { image.callee_at(address) } else { image.function_in(address) }
    }

    /// The nearest mention of a table before an indirect jump: its address and its entries' size.
    fn table_before(&self, jump: usize) -> Option<(u64, u64)> {
        let straight =
            (jump.saturating_sub(10)..jump).rev().take_while(|index| self.flows[*index] == Flow::Next);
        straight.map(|index| &self.instructions[index]).find_map(|instruction| {
            match instruction.memory_index_scale() {
                _ if instruction.mnemonic() == Mnemonic::Lea && instruction.is_ip_rel_memory_operand() => {
                    Some((instruction.ip_rel_memory_address(), 4))
                }
                8 if instruction.memory_base() == Register::None
                    && instruction.memory_displacement64() != 0 =>
                {
                    Some((instruction.memory_displacement64(), 8))
                }
                _ => None,
            }
        })
    }

    fn guess_table_targets(&mut self, image: &Image<'a>) {
        let jumps: Vec<usize> =
            (0..self.len()).filter(|index| matches!(self.flows[*index], Flow::Table(_))).collect();
        let tables: Vec<Option<(u64, u64)>> = jumps.iter().map(|jump| self.table_before(*jump)).collect();
        for (jump, table) in jumps.iter().zip(&tables) {
            let mut targets = Vec::new();
            if let Some((table, size)) = *table {
                let next_table =
                    tables.iter().flatten().map(|(other, _)| *other).filter(|other| *other > table).min();
                let target = |entry: u64| match size {
                    4 => self
                        .index_at(table.wrapping_add_signed(i32::from_le_bytes(image.array(entry)?).into())),
                    _ => self.index_at(u64::from_le_bytes(image.array(entry)?)),
                };
                targets
                    .extend((table..next_table.unwrap_or(u64::MAX)).step_by(size as usize).map_while(target));
            }
            if targets.is_empty() {
                // A computed `goto`: any label will do, and a label follows a jump or a return.
                targets.extend((1..self.len()).filter(|index| !self.falls_through(index - 1)));
            }
            self.flows[*jump] = Flow::Table(targets);
        }
    }
}
