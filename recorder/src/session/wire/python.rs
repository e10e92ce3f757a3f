//! What the probe in a Python process and the recorder tell each other, in [messages](super::message),
//! and how a Python value travels.

use super::codes;

codes! {
    pub enum Topic {
        /// Then the interpreter's version, and why it is not recorded.
        Refusal,
        /// Then the folder of the standard library, and a source file. Answer: whether it is recorded.
        File,
        /// The same two, then the minor version, the module's name, and a count of code objects, each
        /// before those inside it: the index of its parent, its name and qualified name, its flags, the
        /// numbers of its positional and named parameters, its first line, a count of slots with a [`Slot`] and a name
        /// for each, a count of names and those, its bytecode and its line table.
        ///
        /// Answer: the plan's number and the usual and focused value limits. Then for each code object
        /// 0 if it is not recorded; or 1, whether it is focused, its first site and first variable, the
        /// unit at which it begins, and counted lists of variables (a [`Place`] and an index for the
        /// variable, the same for its owner), of lines (a bit for each stored variable, the calls that
        /// must be seen, the variable that is augmented, and a bit for each operand) and of [`unit`]s. Last
        /// comes 0, or where code is to be injected 1, the index of the line and whether that is a loop's.
        Code,
        /// Then the file that the interpreter was told to run.
        Script,
        /// Then a [`Gap`], and the name of the function that it concerns, if any.
        Gap,
        /// No answer, unless code is to be injected. Then the test's name or nothing, the number of the
        /// call and of the visit as 64 bits each, and the code.
        Injection,
    }

    /// Why some code runs unrecorded in an interpreter that is supported.
    pub enum Gap {
        Subinterpreter,
        /// The program has taken every number that `sys.monitoring` has for a tool.
        NoTool,
        /// The function is to run as a trace or profile function.
        Tracer,
        /// The function was given with `-c` or on standard input.
        NoSource,
    }

    pub enum Slot {
        Local,
        Cell,
        Free,
    }

    pub enum Place {
        /// It is no variable's: an attribute alone has an owner.
        Nowhere,
        Slot,
        Cell,
        /// These index the code's names.
        Global,
        /// A global that the code only reads, and so can only change in place.
        ReadGlobal,
        /// In a module or a class's body.
        Name,
        /// Of the owner, if that is a class or a module.
        Attribute,
        /// The same, if the code only reads it.
        ReadAttribute,
    }
}

/// A code object's sites and variables begin with these. Its lines and its own variables follow.
pub mod first {
    pub const ENTER_SITE: u32 = 0;
    pub const EXIT_SITE: u32 = 1;
    pub const LOOK_SITE: u32 = 2;
    pub const LINE_SITES: u32 = 3;

    pub const RESULT: u32 = 0;
    pub const YIELDED: u32 = 1;
    pub const RAISED: u32 = 2;
    pub const VARIABLES: u32 = 3;
}

/// A line's count of calls, if it may change an object whatever it calls.
pub const ALWAYS_WRITES: u32 = u32::MAX;

/// What is known of each two bytes of bytecode: the index of its line, and these flags.
pub mod unit {
    pub const LINE: u32 = (1 << 24) - 1;
    pub const NO_LINE: u32 = LINE;
    pub const CALLS: u32 = 1 << 24;
    /// A `StopIteration` here only ends a loop or an `await`.
    pub const ITERATES: u32 = 1 << 25;
    pub const YIELDS: u32 = 1 << 26;
    /// It raises the exception on top of the stack.
    pub const RERAISES: u32 = 1 << 27;
    /// It raises the exception that is being handled.
    pub const RAISES_HANDLED: u32 = 1 << 28;
    pub const BEGINS_HANDLER: u32 = 1 << 29;
    /// Its line has a bare `raise`.
    pub const NEAR_BARE_RAISE: u32 = 1 << 30;
}

pub mod code_flag {
    pub const OPTIMIZED: u32 = 0x1;
    pub const VARARGS: u32 = 0x4;
    pub const VARKEYWORDS: u32 = 0x8;
    pub const GENERATOR: u32 = 0x20;
    pub const COROUTINE: u32 = 0x80;
    pub const ASYNC_GENERATOR: u32 = 0x200;
    pub const RESUMABLE: u32 = GENERATOR | COROUTINE | ASYNC_GENERATOR;
}

/// How many nodes and shapes a thread remembers having sent. The watches' slots follow the nodes'.
pub const NODE_SLOTS: usize = 1 << 13;
pub const SHAPE_SLOTS: usize = 1 << 10;
/// Ends each name in a shape, since no UTF-8 text holds it.
pub const NAME_END: u8 = 0xff;
/// Of 30 bits each: about 4,600 decimal digits, which is past what Python itself will print.
pub const MOST_DIGITS: usize = 512;
pub const WHOLE: u64 = u64::MAX;
pub const UNKNOWN_LENGTH: u64 = i64::MAX as u64;

codes! {
    /// A value travels as a program for a stack machine, so that a part which was sent before costs a word.
    pub enum Operation {
        /// Pushes what the slot holds.
        Recall,
        /// Puts the top of the stack in the slot.
        Keep,
        /// Defines the shape by `count` bytes: a [`Form`], the type's name, the label and the fields.
        Shape,
        /// Followed by the true length or `WHOLE`, and `count` bytes. Pushed, and put in the slot.
        Leaf,
        /// The same, with `count` children from the stack for the bytes.
        Parent,
    }

    pub enum Form {
        /// 30 bits in each four bytes, the least first.
        Digits,
        NegativeDigits,
        Signed,
        Unsigned,
        Float,
        Complex,
        Bool,
        /// Characters of one, two or four bytes.
        Latin1,
        Ucs2,
        Ucs4,
        Bytes,
        Text,
        /// Text that is shown quoted after the label: `UUID('..')`.
        Quoted,
        /// Text: libmpdec's flags, the exponent and the digits, with spaces between.
        Decimal,
        Missing,
        Record,
        Tuple,
        List,
        Set,
        Map,
        Member,
    }
}

#[derive(Clone, Copy)]
pub struct Instruction(pub u64);

impl Instruction {
    #[inline]
    pub fn new(operation: Operation, slot: usize, shape: usize, count: usize) -> Self {
        Self(operation as u64 | (slot as u64) << 4 | (shape as u64) << 20 | (count as u64) << 32)
    }

    #[inline]
    pub fn operation(self) -> Option<Operation> {
        Operation::from_code(self.0 as u8 & 15)
    }

    #[inline]
    pub fn slot(self) -> usize {
        (self.0 >> 4) as u16 as usize
    }

    #[inline]
    pub fn shape(self) -> usize {
        (self.0 >> 20) as usize % SHAPE_SLOTS
    }

    #[inline]
    pub fn count(self) -> usize {
        (self.0 >> 32) as usize
    }
}
