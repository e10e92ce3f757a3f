//! How each record of the small tables becomes a row, and comes back.

use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Serialize};

use crate::model::*;
use crate::schema::{self, ABSENT, Schema};
use crate::table::{Row, TableWriter};
use crate::varint;

/// A source file without its text, which [`Recording::source`](crate::Recording::source) gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileInfo {
    pub path: String,
    pub package: Option<String>,
}

/// The lines that some frames of a function ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    pub function: FunctionId,
    pub lines: Vec<u32>,
}

pub trait Record: Sized {
    const SCHEMA: &'static Schema;

    fn write(&self, id: i64, table: &mut TableWriter);

    /// `None` if the row makes no sense.
    fn read(row: Row<'_>) -> Option<Self>;
}

/// An enum's name, as in JSON.
fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|json| json.as_str().map(String::from)).unwrap_or_default()
}

fn from_word<'a, T: Deserialize<'a>>(word: &'a str) -> Option<T> {
    T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(word)).ok()
}

fn list(items: &[impl Serialize]) -> String {
    serde_json::to_string(items).unwrap_or_default()
}

fn from_list<T: DeserializeOwned>(json: &str) -> Option<Vec<T>> {
    serde_json::from_str(json).ok()
}

fn or_empty(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or_default()
}

fn unless_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

pub fn small(number: i64) -> Option<u32> {
    number.try_into().ok()
}

pub fn large(number: i64) -> Option<u64> {
    number.try_into().ok()
}

/// A step's number as a key to search for. One that no column can hold comes after all rows.
pub fn key(step: u64) -> i64 {
    step.try_into().unwrap_or(i64::MAX)
}

impl Record for FileInfo {
    const SCHEMA: &'static Schema = &schema::FILES;

    fn write(&self, id: i64, table: &mut TableWriter) {
        table.push_texts([id], [&self.path, or_empty(&self.package)]);
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let [path, package] = row.texts()?;
        Some(Self { path: path.into(), package: unless_empty(package) })
    }
}

impl Record for Function {
    const SCHEMA: &'static Schema = &schema::FUNCTIONS;

    fn write(&self, id: i64, table: &mut TableWriter) {
        table.push_texts([id, self.file.0.into(), self.line.into()], [&self.name, &word(self.language)]);
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let ([_, file, line], [name, language]) = (row.numbers(), row.texts()?);
        Some(Self {
            name: name.into(),
            file: FileId(small(file)?),
            line: small(line)?,
            language: from_word(language)?,
        })
    }
}

impl Record for Unrecorded {
    const SCHEMA: &'static Schema = &schema::UNRECORDED;

    fn write(&self, id: i64, table: &mut TableWriter) {
        table.push_texts([id], [&self.name, or_empty(&self.package), &self.reason]);
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let [name, package, reason] = row.texts()?;
        Some(Self { name: name.into(), package: unless_empty(package), reason: reason.into() })
    }
}

impl Record for Variable {
    const SCHEMA: &'static Schema = &schema::VARIABLES;

    fn write(&self, id: i64, table: &mut TableWriter) {
        table.push_texts(
            [id, self.function.0.into(), self.line.into()],
            [&self.name, or_empty(&self.type_name), &word(self.role)],
        );
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let ([_, function, line], [name, type_name, role]) = (row.numbers(), row.texts()?);
        Some(Self {
            function: FunctionId(small(function)?),
            name: name.into(),
            type_name: unless_empty(type_name),
            role: from_word(role)?,
            line: small(line)?,
        })
    }
}

impl Record for Point {
    const SCHEMA: &'static Schema = &schema::POINTS;

    fn write(&self, id: i64, table: &mut TableWriter) {
        table.push_texts(
            [id, self.function.0.into(), self.file.0.into(), self.line.into()],
            [&word(self.kind), &list(&self.variables)],
        );
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let ([_, function, file, line], [kind, variables]) = (row.numbers(), row.texts()?);
        Some(Self {
            function: FunctionId(small(function)?),
            kind: from_word(kind)?,
            file: FileId(small(file)?),
            line: small(line)?,
            variables: from_list(variables)?,
        })
    }
}

impl Record for Shape {
    const SCHEMA: &'static Schema = &schema::SHAPES;

    fn write(&self, id: i64, table: &mut TableWriter) {
        table.push_texts(
            [id],
            [&word(self.kind), &word(self.language), &self.type_name, &self.label, &list(&self.fields)],
        );
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let [kind, language, type_name, label, fields] = row.texts()?;
        Some(Self {
            kind: from_word(kind)?,
            language: from_word(language)?,
            type_name: type_name.into(),
            label: label.into(),
            fields: from_list(fields)?,
        })
    }
}

impl Record for Path {
    const SCHEMA: &'static Schema = &schema::PATHS;

    fn write(&self, id: i64, table: &mut TableWriter) {
        table.push_texts([id, self.function.0.into()], [&list(&self.lines)]);
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let ([_, function], [lines]) = (row.numbers(), row.texts()?);
        Some(Self { function: FunctionId(small(function)?), lines: from_list(lines)? })
    }
}

impl Record for Process {
    const SCHEMA: &'static Schema = &schema::PROCESSES;

    fn write(&self, id: i64, table: &mut TableWriter) {
        table.push_texts(
            [id, self.pid.into(), self.parent.map_or(ABSENT, |parent| parent.0.into())],
            [&self.program, &list(&self.arguments), or_empty(&self.ending)],
        );
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let ([_, pid, parent], [program, arguments, ending]) = (row.numbers(), row.texts()?);
        Some(Self {
            pid: small(pid)?,
            parent: small(parent).map(ProcessId),
            program: program.into(),
            arguments: from_list(arguments)?,
            ending: unless_empty(ending),
        })
    }
}

impl Record for Thread {
    const SCHEMA: &'static Schema = &schema::THREADS;

    fn write(&self, id: i64, table: &mut TableWriter) {
        let test = self.test.map_or(ABSENT, |test| test.0.into());
        let parent = self.parent.map_or(ABSENT, |parent| parent.0.into());
        table.push_texts([id, self.process.0.into(), test, parent], [&self.name]);
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let ([_, process, test, parent], [name]) = (row.numbers(), row.texts()?);
        Some(Self {
            process: ProcessId(small(process)?),
            name: name.into(),
            test: small(test).map(TestId),
            parent: small(parent).map(ThreadId),
        })
    }
}

impl Record for Test {
    const SCHEMA: &'static Schema = &schema::TESTS;

    fn write(&self, id: i64, table: &mut TableWriter) {
        table.push_texts(
            [id, self.frame.map_or(ABSENT, |frame| frame.0 as i64)],
            [&self.name, &self.suite, &word(self.status), or_empty(&self.failure)],
        );
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let ([_, frame], [name, suite, status, failure]) = (row.numbers(), row.texts()?);
        Some(Self {
            name: name.into(),
            suite: suite.into(),
            status: from_word(status)?,
            failure: unless_empty(failure),
            frame: large(frame).map(FrameId),
        })
    }
}

impl Record for Output {
    const SCHEMA: &'static Schema = &schema::OUTPUT;

    fn write(&self, _: i64, table: &mut TableWriter) {
        let frame = self.frame.map_or(ABSENT, |frame| frame.0 as i64);
        table.push_texts([self.step.0 as i64, self.thread.0.into(), frame], [&self.stream, &self.text]);
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let ([step, thread, frame], [stream, text]) = (row.numbers(), row.texts()?);
        Some(Self {
            thread: ThreadId(small(thread)?),
            step: Step(large(step)?),
            frame: large(frame).map(FrameId),
            stream: stream.into(),
            text: text.into(),
        })
    }
}

/// Its calls are rows of a table of their own.
impl Record for Dropped {
    const SCHEMA: &'static Schema = &schema::DROPPED;

    fn write(&self, id: i64, table: &mut TableWriter) {
        table.push_texts(
            [id, self.thread.0.into(), self.from.0 as i64, self.to.0 as i64],
            [&word(self.reason)],
        );
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let ([_, thread, from, to], [reason]) = (row.numbers(), row.texts()?);
        Some(Self {
            thread: ThreadId(small(thread)?),
            from: Step(large(from)?),
            to: Step(large(to)?),
            reason: from_word(reason)?,
            calls: Vec::new(),
        })
    }
}

/// Appends a row to `values`. `children` is a buffer to reuse.
#[inline]
pub fn write_node(table: &mut TableWriter, children: &mut Vec<u8>, node: Node<'_>) -> ValueId {
    let id = table.rows();
    children.clear();
    let mut previous = id;
    for child in node.children {
        debug_assert!(child.0 < id, "children are written before their parents");
        varint::put_signed(children, child.0.wrapping_sub(previous) as i64);
        previous = child.0;
    }
    let cut_from = node.cut_from.map_or(ABSENT, |length| length.min(Node::UNKNOWN_LENGTH) as i64);
    let numbers = [id as i64, node.shape.0.into(), cut_from, node.seen.0 as i64];
    table.push_bytes(numbers, [node.text.as_bytes(), children]);
    ValueId(id)
}

/// Reads the `children` of a row of `values` into `ids`. `None` if one is not an earlier node.
///
/// Each child is stored as its distance from the one before, and the first from the parent.
#[inline]
pub fn read_children(parent: ValueId, mut bytes: &[u8], ids: &mut Vec<ValueId>) -> Option<()> {
    ids.clear();
    let mut previous = parent.0;
    while !bytes.is_empty() {
        previous =
            previous.checked_add_signed(varint::take_signed(&mut bytes)?).filter(|&id| id < parent.0)?;
        ids.push(ValueId(previous));
    }
    Some(())
}

/// `frames.outcome`.
pub fn outcome_code(outcome: OutcomeKind) -> i64 {
    match outcome {
        OutcomeKind::Return => 0,
        OutcomeKind::Raise => 1,
        OutcomeKind::Unfinished => 2,
    }
}

pub fn outcome(code: i64) -> Option<OutcomeKind> {
    match code {
        0 => Some(OutcomeKind::Return),
        1 => Some(OutcomeKind::Raise),
        2 => Some(OutcomeKind::Unfinished),
        _ => None,
    }
}
