//! The punctuation with which each language prints a value that has children.

use super::{Value, printable};
use crate::model::Language::{C, Cpp, Java, Python, Rust};
use crate::model::ShapeKind::{List, Map, Range, Record, Set, Tuple};
use crate::model::{Node, Shape};

pub(super) struct Syntax<'a> {
    shape: &'a Shape,
    label: &'a str,
    open: &'static str,
    pub close: &'static str,
    /// What stands between a field's name or a key and its value.
    binds: &'static str,
}

impl<'a> Syntax<'a> {
    pub fn of(value: &'a Value) -> Self {
        let shape = &**value.shape();
        let label = shape.label.as_str();
        let whole = value.cut_from().is_none();
        let empty = whole && value.children().is_empty();
        let single = whole && value.children().len() == 1;
        let unlabelled = label.is_empty();
        let builtin = matches!(label, "" | "list" | "tuple" | "set" | "dict");

        let (label, open, close) = match (shape.language, shape.kind) {
            (_, Range) => ("", "", ""),
            (C | Cpp, _) => ("", "{", "}"),

            (Rust, Record | Tuple) if empty && !unlabelled => (label, "", ""),
            (Rust, Record) if empty => ("", "{", "}"),
            (Rust, Record) if unlabelled => ("", "{ ", " }"),
            (Rust, Record) => (label, " { ", " }"),
            (Rust, Tuple) if single && unlabelled => ("", "(", ",)"),
            (Rust, List) | (Java, List | Set) => ("", "[", "]"),
            (Rust, Set) | (Rust | Java, Map) => ("", "{", "}"),
            (Java, Record) => (label, "{", "}"),

            (Python, Tuple) if builtin => ("", "(", if single { ",)" } else { ")" }),
            (Python, Set) if empty => (if builtin { "set" } else { label }, "(", ")"),
            (Python, List) if builtin => ("", "[", "]"),
            (Python, List) => (label, "([", "])"),
            (Python, Set | Map) if builtin => ("", "{", "}"),
            (Python, Set | Map) => (label, "({", "})"),
            _ => (label, "(", ")"),
        };
        let binds = match (shape.language, shape.kind) {
            (Java, _) | (Python, Record) => "=",
            (C | Cpp, Record) => " = ",
            _ => ": ",
        };
        Self { shape, label, open, close, binds }
    }

    pub fn open(&self, out: &mut String) {
        out.push_str(&printable(self.label));
        out.push_str(self.open);
    }

    /// Writes what comes between the child at `position` and whatever is before it.
    pub fn lead(&self, out: &mut String, position: usize) {
        match self.shape.kind {
            _ if position == 0 => {}
            Map if position % 2 == 1 => out.push_str(self.binds),
            Range => out.push_str(&printable(&self.shape.label)),
            _ => out.push_str(", "),
        }
        let name = self.shape.fields.get(position).filter(|name| !name.is_empty());
        if let (Record, Some(name)) = (self.shape.kind, name) {
            out.push_str(&printable(name));
            out.push_str(self.binds);
        }
    }
}

/// Stands for the rest of a value of which only a beginning is shown.
pub(super) fn ellipsis(value: &Value) -> String {
    let children = value.children().len();
    let (held, one, many) = match value.kind() {
        List | Set => (children, "item", "items"),
        Map => (children / 2, "entry", "entries"),
        Record | Tuple | Range => return "..".into(),
        _ => (value.text().len(), "byte", "bytes"),
    };
    match value.cut_from().unwrap_or(held as u64) {
        Node::UNKNOWN_LENGTH => "..".into(),
        1 => format!("..(1 {one})"),
        length => format!("..({length} {many})"),
    }
}
