//! What a recording holds, in terms that suit every language.
//!
//! A *frame* is one call. Its history is a list of *steps*, each a visit of a *point* in the code,
//! and a list of *changes*, each giving a variable its whole new value. Values are trees of shared
//! nodes, so a change deep inside a large value costs only the nodes on the way to it.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident($number:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub $number);
    )*};
}

ids! {
    /// A place in the run's one order. Numbers start at 1, need not be dense, stay below 2^53 and
    /// respect cause and effect across threads and processes.
    Step(u64);
    /// A frame is known by the step at which it began, so ids sort in call order.
    FrameId(u64);
    /// The row of a value's root node. Equal ids mean equal values; equal values that were seen far
    /// apart may have different ids, which keeps a value's nodes close together on disk.
    ValueId(u64);
    FileId(u32);
    FunctionId(u32);
    PointId(u32);
    VariableId(u32);
    ShapeId(u32);
    /// A set of lines that frames of one function ran.
    PathId(u32);
    ProcessId(u32);
    ThreadId(u32);
    TestId(u32);
}

impl FrameId {
    pub fn step(self) -> Step {
        Step(self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Rust,
    C,
    Cpp,
    Python,
    Java,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    /// Relative to the project's root, or `NAME-VERSION/...` for a dependency.
    pub path: String,
    /// The dependency that holds the file; `None` for the project's own code.
    pub package: Option<String>,
    /// The text at the time of the run, if it could be read.
    pub text: Option<String>,
}

/// A function that was ready to be recorded, called or not. All instances of a generic are one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// Such as `shop::cart::Cart::total` or `shop::checkout::{closure}`.
    pub name: String,
    pub file: FileId,
    pub line: u32,
    pub language: Language,
}

/// A function that the program holds but that ran without probes, if it ran.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Unrecorded {
    pub name: String,
    /// What to pass to `--include`, where that would help.
    pub package: Option<String>,
    /// Completes "it was not recorded because ...".
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Argument,
    /// A variable of an enclosing function that a closure uses. It has a value at entry.
    Captured,
    Local,
    /// A global or static that the function writes. It may have a value at entry.
    Global,
    /// Stands for the result, to give its declared type. It has no changes.
    Return,
    /// Stands for what a generator yields. Each yield is a change, also of an equal value.
    Yield,
    /// Stands for the exceptions that arrive in the frame, from its own code or from a call, whether
    /// or not it then catches them. Each is a change, also of an equal value.
    Raise,
}

/// One binding of a name. A name that is bound twice in a function is two variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub function: FunctionId,
    pub name: String,
    /// The declared type, where the language has one; otherwise the value's shape gives it.
    pub type_name: Option<String>,
    pub role: Role,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PointKind {
    /// The start of a function. No step visits it; [`Frame::entry`] names it.
    Entry,
    Line,
    /// The first line of a pass through a loop.
    Loop,
}

/// A place in the code. One line may have several.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    pub function: FunctionId,
    pub kind: PointKind,
    pub file: FileId,
    pub line: u32,
    /// The variables in scope, outermost first: of two with one name, the later hides the earlier
    /// once it has a value. A variable loses its value at a step whose point does not list it.
    /// At an entry: the arguments in order, captured variables, globals and the result.
    pub variables: Vec<VariableId>,
}

/// What a step did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Began a line.
    Visit(PointId),
    /// The line before it called the frame that has this step's number.
    Call,
    /// A future or generator gave up control.
    Suspend,
    Resume,
    /// Steps were dropped from this number up to the next one. No variable keeps its value.
    Gap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepRow {
    pub step: Step,
    pub action: Action,
}

/// A variable's whole value, as first seen after a step. Rarely it equals the value before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    /// The `Visit` that made the change; the frame's own number for a value at entry; a `Resume`
    /// or `Gap` for a value found after it. One step may change a variable more than once.
    pub step: Step,
    pub variable: VariableId,
    pub value: ValueId,
    /// Tells apart equal objects within a process, and an object from a later one at its address.
    /// It names what the variable refers to, or holds. 0 for plain data.
    pub object: u64,
    /// Another thread ran during the step, and may have made the change.
    pub contended: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutcomeKind {
    Return,
    Raise,
    Unfinished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    pub id: FrameId,
    pub function: FunctionId,
    pub entry: PointId,
    /// The thread on which it began.
    pub thread: ThreadId,
    /// The nearest recorded frame, whose own history a size limit may have dropped.
    pub caller: Option<FrameId>,
    /// The caller's line that made the call; 0 if unknown.
    pub caller_line: u32,
    /// The number of recorded frames above it.
    pub depth: u32,
    /// Its last step, which comes after those of its callees.
    pub end: Step,
    pub outcome: OutcomeKind,
    /// The result, or the panic or exception. `None` if it is unfinished or returns nothing.
    pub value: Option<ValueId>,
    pub path: PathId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ShapeKind {
    /// Decimal digits.
    Int,
    /// As its language prints it.
    Float,
    /// `true` or `false`.
    Bool,
    /// The character itself, unquoted.
    Char,
    /// The content itself, unquoted.
    Str,
    /// A character up to U+00FF for each byte. A label names the type around them: `bytearray(b'a')`.
    Bytes,
    /// Shown as it is: an address, a function's name, `1.5s`.
    Text,
    /// Named children: `Label { a: 1 }`, or a bare `Label` if there are none.
    Record,
    /// Children by position: `Label(1, 2)`, or `(1, 2)` with no label.
    Tuple,
    List,
    Set,
    /// Keys and values in turn.
    Map,
    /// One of an enum's members, labelled `Color.RED`, with its value as the child.
    Member,
    /// Two children with the label between them, as in `1..5`.
    Range,
    /// Shown as its one child, which other threads may write: a lock's or an atomic's content.
    Shared,
    /// Left out for a limit; shown as `..`, and marks the whole value as cut.
    Omitted,
    /// The text is the reason.
    Missing,
}

/// What the nodes of one type, or of one variant of it, have in common. Pointers and cells have no
/// node of their own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub kind: ShapeKind,
    pub language: Language,
    /// Such as `Option<u32>`.
    pub type_name: String,
    /// The name that is printed: the variant's, or the type's without path and arguments.
    pub label: String,
    /// A record's field names. A leading field without one is what the object is besides its
    /// fields: the items of a subclass of `dict`, or an exception's argument.
    pub fields: Vec<String>,
}

/// One node of a value, as a recorder hands it over. Children are written before their parents.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    pub shape: ShapeId,
    pub text: &'a str,
    pub children: &'a [ValueId],
    /// Set if only a beginning is kept: the true number of items, entries or bytes (of a
    /// Python or Java string, characters), or [`Node::UNKNOWN_LENGTH`].
    pub cut_from: Option<u64>,
    /// The step at which the node was seen when it was written.
    pub seen: Step,
}

impl Node<'_> {
    pub const UNKNOWN_LENGTH: u64 = i64::MAX as u64;
}

/// The reason given for a variable whose value now belongs to another.
pub const MOVED: &str = "moved or dropped";
/// The reason given for a variable that is no longer bound.
pub const DELETED: &str = "deleted";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    pub parent: Option<ProcessId>,
    pub program: String,
    pub arguments: Vec<String>,
    /// Such as `exit 3` or `SIGSEGV`, if known.
    pub ending: Option<String>,
}

/// A thread's work for one test. A thread that runs several tests in turn has a row for each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    pub process: ProcessId,
    pub name: String,
    pub test: Option<TestId>,
    /// The thread that started this one, or its process.
    pub parent: Option<ThreadId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestStatus {
    Passed,
    Failed,
    Skipped,
    Unfinished,
}

impl TestStatus {
    /// It failed, or never ended.
    pub fn is_bad(self) -> bool {
        matches!(self, Self::Failed | Self::Unfinished)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    /// As its runner prints it.
    pub name: String,
    /// The binary or file that holds it, since names repeat.
    pub suite: String,
    pub status: TestStatus,
    pub failure: Option<String>,
    /// The test function's own frame.
    pub frame: Option<FrameId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DropReason {
    SizeLimit,
    /// `--keep` did not ask for this test.
    NotKept,
}

/// A stretch of a thread whose histories were not kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dropped {
    pub thread: ThreadId,
    pub from: Step,
    pub to: Step,
    pub reason: DropReason,
    /// The calls that began in it and have no frame, so that counts stay exact.
    pub calls: Vec<(FunctionId, u64)>,
}

/// Text that the program printed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub thread: ThreadId,
    /// Its own place in the order.
    pub step: Step,
    /// The innermost recorded frame; its last `Visit` before `step` printed the text.
    pub frame: Option<FrameId>,
    /// `stdout`, `stderr`, or `captured` where a test runner merges the two.
    pub stream: String,
    pub text: String,
}

/// Something that the run as a whole lacks, such as a binary without debug information.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub detail: String,
    /// The command or setting that would mend it.
    pub hint: String,
}

/// How much of each value is kept, nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueLimits {
    pub depth: u32,
    pub items: u32,
    pub string_bytes: u32,
    pub nodes: u32,
}

impl ValueLimits {
    pub const DEFAULT: Self = Self { depth: 4, items: 128, string_bytes: 256, nodes: 256 };
    /// For `--focus`.
    pub const FOCUSED: Self = Self { depth: 16, items: 10_000, string_bytes: 65_536, nodes: 20_000 };
}
