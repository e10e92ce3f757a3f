//! A plan: copies of a module's functions with probes in them, and the tables that the probes read.
//! Offsets count from the plan's first byte. Addresses are those of the module's file.

use super::{codes, records};

/// A variable of at most this size is compared by its own bytes.
pub const SMALL_BYTES: usize = 32;
/// A stub is `lea rsp; call; nop [rax + site - here]; lea rsp`. This is where the `nop` keeps its operand.
pub const SITE_OPERAND: usize = 3;
pub const RED_ZONE: i32 = 128;

records! {
    pub struct Table {
        pub offset: u32,
        pub count: u32,
    }

    pub struct Limits {
        pub depth: u32,
        pub items: u32,
        pub string_bytes: u32,
        pub nodes: u32,
    }

    pub struct Header {
        /// The probe fills in these three.
        pub probe_entry: u64,
        pub probe_personality: u64,
        pub bias: u64,
        /// The module's own `__register_frame`, if it carries its own unwinder.
        pub register_frame: u64,
        pub image_start: u64,
        pub image_end: u64,
        /// Begins a page. The probe never writes to it, nor to what follows it.
        pub code: Table,
        pub eh_frame: Table,
        /// Offsets of 32-bit distances to the module, written as if both were loaded at 0.
        pub fixups: Table,
        pub patches: Table,
        pub layouts: Table,
        pub ops: Table,
        /// `Typed`s by address: Rust's vtables, and C++'s vtables and type descriptions.
        pub typed: Table,
        /// `Pair`s by copy: from each on, copy and original advance together.
        pub anchors: Table,
        /// `Pair`s by original: where an indirect jump may land.
        pub labels: Table,
        /// The default limits, then those for `--focus`.
        pub limits: [Limits; 2],
        pub plan: u32,
        /// Whether its code prints through C's `stdout`.
        pub uses_stdio: u16,
        pub has_futures: u16,
    }

    /// Sends a function's callers to its copy.
    pub struct Patch {
        pub original: u32,
        pub copy: u32,
        /// The first bytes in the file. If memory differs, someone else has patched it.
        pub expected: [u8; 8],
    }

    pub struct Pair {
        pub original: u32,
        pub copy: u32,
    }

    pub struct Typed {
        pub address: u32,
        pub layout: u32,
    }

    /// The personality routine that the original function had.
    pub struct Personality {
        pub own_offset: u32,
        /// 0 for none.
        pub address: u32,
        pub is_indirect: u32,
    }

    pub struct Site {
        pub own_offset: u32,
        pub index: u32,
        pub function: u32,
        pub cfa_offset: i32,
        /// The offset of its `Read`s.
        pub reads: u32,
        /// The first so many reads cover what may have changed since the site before.
        pub changed_reads: u16,
        pub all_reads: u16,
        /// How many variables the function has.
        pub slots: u16,
        pub kind: SiteKind,
        pub cfa_register: u8,
        /// How many step numbers it takes.
        pub ticks: u8,
        /// Whether the next site shares this one's stub.
        pub chained: u8,
        pub focused: u8,
        /// For `Jump`, the register that holds the target.
        pub register: u8,
        /// How many of its reads are a `Forget`, which the decoder must follow.
        pub forgets: u16,
        /// For an entry: how many more reads follow, for when a panic leaves the frame.
        pub last_reads: u16,
    }

    /// `base + offsets[0]`, then for each hop the word there plus the next offset.
    pub struct Location {
        pub offsets: [i32; 4],
        /// A register's DWARF number, or one of `base`.
        pub base: u16,
        pub hops: u16,
    }

    pub struct Read {
        pub location: Location,
        pub variable: u32,
        pub layout: u32,
        pub size: u32,
        pub slot: u16,
        pub action: Action,
        pub flags: u8,
    }

    pub struct Layout {
        pub size: u32,
        /// What one value costs of the node limit.
        pub nodes: u32,
        pub first_op: u32,
        pub ops: u32,
        /// Not 0 for a layout too large to copy whole: its region has this many words, and
        /// `Part` ops fetch the parts.
        pub spread_words: u32,
        pub tag_offset: u32,
        pub tag_size: u32,
    }

    /// One instruction for finding what a value points at. `at` is the offset of the pointer.
    pub struct Op {
        pub at: u32,
        pub layout: u32,
        pub args: [u32; 7],
        pub kind: OpKind,
        pub flags: u8,
        pub unused: u16,
    }
}

codes! {
    pub enum SiteKind {
        Enter,
        /// The entry of a future's poll. Its first read is the future's state.
        Poll,
        Line,
        /// Looks at variables in the middle of a line.
        Look,
        Exit,
        /// The exit of a poll. Its first read is the future's state.
        PollExit,
        /// A test begins on this thread.
        Test,
        /// Catch2 begins a test. After the result's place and `this`, the third argument leads
        /// to its name, by `register` pointers.
        NamedTest,
        /// Redirects an indirect jump into the copy.
        Jump,
        /// Rust's test runner starts to capture this thread's output.
        Capture,
        /// Rust is about to print.
        Print,
        /// Only counts itself, for the benchmark.
        Count,
    }

    pub enum Action {
        Observe,
        /// The variable left its scope.
        Forget,
        Moved,
        /// Reads a drop flag. If it is clear, the next `Observe` reports a move.
        Guard,
        /// Copies `size` bytes of a register to offset `slot` of the result.
        Piece,
        /// Observes the result.
        Result,
        /// Says where a future keeps its state; `variable` is the state's offset in the future.
        State,
    }

    pub enum OpKind {
        /// Args: bytes to skip at the target, signed. For C++, the fourth is one more than the layout
        /// of an exception with a message, and the fifth the distance to a weak pointer's counts.
        /// The sixth is set for a `VIRTUAL` target that is not C++'s: its first word alone names its layout.
        Pointer,
        /// Args: the length's offset, bytes to skip at the target.
        Slice,
        /// Args: the end pointer's offset.
        Span,
        CString,
        /// Args: the vtable's offset, then the sizes of up to two headers before the value.
        Dyn,
        /// Args: the offsets of head, length and capacity.
        Deque,
        /// `at` is the control bytes' pointer. Args: the offsets of bucket mask and length.
        HashTable,
        /// Args: the offsets of height and length; the value's layout; in a node, the offsets of
        /// length, keys, values and edges.
        BTree,
        /// `at` is the first node's pointer. Args: the length's offset; in a node, the offsets of
        /// the item, parent, left and right.
        BinaryTree,
        /// Args: the length's offset; in a node, the offsets of the item and of the next node.
        Chain,
        /// `at` is the first of the eight words that `Blocks` describes.
        Blocks,
        /// `at` is the first of the four words that `bit_count` takes.
        Bits,
        /// A part of a spread layout. Args: its offset in memory, its number of items.
        Part,
        /// Runs another layout's ops. Args: the number of items.
        Nested,
        /// Unless the tag at `at` matches, skips ops. Args: how many, the tag's size, its value in four words.
        Arm,
        /// Args: how many ops to skip.
        Skip,
    }
}

/// The two ends of a `std::deque`. Each is an item, its block's start and end, and the block's entry.
pub struct Blocks(pub [u64; 8]);

impl Blocks {
    pub fn length(&self, item_bytes: u64) -> Option<u64> {
        let [first, start, end, entry, last, last_start, _, last_entry] = self.0;
        let whole = (last_entry.checked_sub(entry)? / 8).checked_mul(end.checked_sub(start)?)?;
        let bytes =
            whole.checked_add(last.checked_sub(last_start)?)?.checked_sub(first.checked_sub(start)?)?;
        bytes.checked_div(item_bytes)
    }
}

/// The length of a `std::vector<bool>`, each of whose ends is a word's address and a 32-bit offset.
pub fn bit_count([start, _, last_word, last_bits]: [u64; 4]) -> Option<u64> {
    last_word.checked_sub(start)?.checked_mul(8)?.checked_add(last_bits & 0xffff_ffff)
}

pub mod base {
    /// Registers 0 to 15 are the general ones; then come the return address and xmm0.
    pub const XMM0: u16 = 17;
    /// The top of the x87 stack, where a `long double` is returned.
    pub const X87: u16 = 33;
    pub const IMAGE: u16 = 100;
    /// Where the variable was last seen in this frame.
    pub const KEPT: u16 = 101;
    /// The result, as `Piece`s put it together.
    pub const PIECES: u16 = 102;
}

pub mod read_flag {
    /// It holds no pointer that is followed.
    pub const PLAIN: u8 = 1;
    /// What it points at may have changed, even if its own bytes have not.
    pub const DEEP: u8 = 2;
    /// It may have been assigned since the site before.
    pub const FRESH: u8 = 4;
    /// Not every path here assigns it, so it counts only if this frame has seen it.
    pub const IF_SEEN: u8 = 8;
    /// It may outlive what it points at.
    pub const MAY_DANGLE: u8 = 16;
    /// An argument that stays in its caller's memory, so the caller's variable was moved.
    pub const TAKEN: u8 = 32;
    /// On a `Piece`: only the lowest bit of the register is defined.
    pub const ONE_BIT: u8 = 64;
    /// It lies in the frame, so reading it cannot fault.
    pub const IN_FRAME: u8 = 128;
}

pub mod op_flag {
    /// The items are the bytes of a string.
    pub const TEXT: u8 = 1;
    /// The pointer is the whole value, so following it costs no depth.
    pub const WHOLE: u8 = 2;
    /// The target may be an object on the way here.
    pub const MAY_CYCLE: u8 = 4;
    /// The target begins with a strong count, and is gone when that is 0.
    pub const WEAK: u8 = 8;
    /// The target begins with a C++ vtable pointer, which may name a derived class.
    pub const VIRTUAL: u8 = 16;
}
