//! Runs the instructions that make a Python value. It touches no process, and trusts no word.

use std::borrow::Cow;

use backstory_store::model::{Language, Shape, ShapeId, ShapeKind};

use super::{spelling, text};
use crate::native::values::spelling::with_sign;
use crate::session::decode::nodes::{Nodes, Value};
use crate::session::decode::records::word_at;
use crate::session::wire::events::WATCHES;
use crate::session::wire::python::{
    Form, Instruction, MOST_DIGITS, NAME_END, NODE_SLOTS, Operation, SHAPE_SLOTS, WHOLE,
};

#[derive(Clone)]
struct Known {
    id: ShapeId,
    form: Form,
    type_name: String,
    label: String,
}

/// What one thread has sent, and may refer to.
#[derive(Clone, Default)]
pub struct Composer {
    slots: Vec<Option<Value>>,
    shapes: Vec<Option<Known>>,
    stack: Vec<Value>,
}

fn kind_of(form: Form) -> ShapeKind {
    match form {
        Form::Digits | Form::NegativeDigits | Form::Signed | Form::Unsigned => ShapeKind::Int,
        Form::Float => ShapeKind::Float,
        Form::Bool => ShapeKind::Bool,
        Form::Latin1 | Form::Ucs2 | Form::Ucs4 => ShapeKind::Str,
        Form::Bytes => ShapeKind::Bytes,
        Form::Complex | Form::Text | Form::Quoted | Form::Decimal => ShapeKind::Text,
        Form::Missing => ShapeKind::Missing,
        Form::Record => ShapeKind::Record,
        Form::Tuple => ShapeKind::Tuple,
        Form::List => ShapeKind::List,
        Form::Set => ShapeKind::Set,
        Form::Map => ShapeKind::Map,
        Form::Member => ShapeKind::Member,
    }
}

fn define(bytes: &[u8], nodes: &mut Nodes) -> Option<Known> {
    let (form, names) = bytes.split_first()?;
    let mut names = names.strip_suffix(&[NAME_END])?.split(|byte| *byte == NAME_END).map(text);
    let (form, type_name, label) = (Form::from_code(*form)?, names.next()?, names.next()?);
    let (shown, fields) = match form {
        Form::Member => (
            names.filter(|name| !name.is_empty()).fold(label.clone(), |label, name| label + "." + &name),
            Vec::new(),
        ),
        Form::Quoted | Form::Decimal => (String::new(), Vec::new()),
        _ => (label.clone(), names.collect()),
    };
    let shape = Shape {
        kind: kind_of(form),
        language: Language::Python,
        type_name: type_name.clone(),
        label: shown,
        fields,
    };
    Some(Known { id: nodes.shape(shape), form, type_name, label })
}

fn unsigned(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte))
}

fn leaf(shape: &Known, bytes: &[u8], cut_from: Option<u64>, nodes: &mut Nodes) -> Option<Value> {
    let mut buffer = itoa::Buffer::new();
    let text: Cow<'_, str> = match shape.form {
        Form::Digits | Form::NegativeDigits if bytes.len() > 4 * MOST_DIGITS => return None,
        Form::Digits | Form::NegativeDigits => {
            spelling::integer(shape.form == Form::NegativeDigits, bytes, &mut buffer)
        }
        Form::Signed => {
            with_sign(unsigned(bytes).into(), 8 * bytes.len().clamp(1, 8) as u32).to_string().into()
        }
        Form::Unsigned => unsigned(bytes).to_string().into(),
        Form::Float => spelling::float(bytes)?.into(),
        Form::Complex => spelling::complex(bytes)?.into(),
        Form::Bool => if unsigned(bytes) == 0 { "false" } else { "true" }.into(),
        Form::Latin1 | Form::Bytes if !bytes.is_ascii() => bytes.iter().copied().map(char::from).collect(),
        Form::Ucs2 | Form::Ucs4 => {
            let codes =
                bytes.chunks(if shape.form == Form::Ucs2 { 2 } else { 4 }).map(|unit| unsigned(unit) as u32);
            let Some(valid) = codes.clone().map(char::from_u32).collect::<Option<String>>() else {
                let spelled = nodes.plain_shape(ShapeKind::Text, Language::Python, &shape.type_name);
                let cut_from = cut_from.map(|_| backstory_store::model::Node::UNKNOWN_LENGTH);
                return Some(nodes.text(spelled, &spelling::quoted_codes(codes), cut_from));
            };
            valid.into()
        }
        Form::Quoted => {
            format!("{}({})", shape.label, spelling::quoted(&String::from_utf8_lossy(bytes))).into()
        }
        Form::Decimal => {
            format!("{}('{}')", shape.label, spelling::decimal(str::from_utf8(bytes).ok()?)?).into()
        }
        _ => String::from_utf8_lossy(bytes),
    };
    Some(nodes.text(shape.id, &text, cut_from))
}

impl Composer {
    /// What was sent before a gap may since have been replaced.
    pub fn forget(&mut self) {
        self.slots.clear();
        self.shapes.clear();
    }

    pub fn compose(&mut self, program: &[u8], nodes: &mut Nodes) -> Option<Value> {
        if self.slots.is_empty() {
            self.slots.resize(NODE_SLOTS + WATCHES, None);
            self.shapes.resize(SHAPE_SLOTS, None);
        }
        self.stack.clear();
        let value = self.run(program, nodes);
        if value.is_none() {
            // The rest would have replaced some of what is in the tables.
            self.forget();
        }
        value
    }

    fn run(&mut self, mut program: &[u8], nodes: &mut Nodes) -> Option<Value> {
        let mut take = |bytes: usize| {
            let (taken, rest) = program.split_at_checked(bytes.next_multiple_of(8))?;
            program = rest;
            Some(&taken[..bytes])
        };
        while let Some(word) = take(8) {
            let instruction = Instruction(word_at(word, 0)?);
            let (operation, slot, count) =
                (instruction.operation()?, instruction.slot(), instruction.count());
            match operation {
                Operation::Recall => self.stack.push((*self.slots.get(slot)?)?),
                Operation::Keep => *self.slots.get_mut(slot)? = self.stack.last().copied(),
                Operation::Shape => self.shapes[instruction.shape()] = define(take(count)?, nodes),
                Operation::Leaf | Operation::Parent => {
                    let cut_from = Some(word_at(take(8)?, 0)?).filter(|length| *length != WHOLE);
                    let shape = self.shapes[instruction.shape()].as_ref()?;
                    let value = if operation == Operation::Leaf {
                        leaf(shape, take(count)?, cut_from, nodes)?
                    } else {
                        let (start, first_child) = (self.stack.len().checked_sub(count)?, nodes.open());
                        self.stack.drain(start..).for_each(|child| nodes.push(child));
                        nodes.close(first_child, shape.id, cut_from)
                    };
                    *self.slots.get_mut(slot)? = Some(value);
                    self.stack.push(value);
                }
            }
        }
        self.stack.pop()
    }
}
