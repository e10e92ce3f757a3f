//! The values that one thread has sent: those waiting for their site, and those that it may refer to.

use backstory_store::model::{DELETED, Language, MOVED, ShapeKind};

use super::activation::Sink;
use super::nodes::Value;
use super::parts::Parts;
use super::records::{Record, word_at};
use crate::native::debug::names;
use crate::native::types::{TypeId, short_cpp_name};
use crate::native::values::Reader;
use crate::native::values::regions::Regions;
use crate::native::values::spelling::{self, Text};
use crate::session::wire::events::{Absence, CONTENDED, RESTATED, Tag, WATCHES};
use crate::{jvm, python};

pub const DROPPED: &str = "dropped by a limit";
const NOT_CAPTURED: &str = "not captured";

#[derive(Clone, Copy)]
pub struct Sighting {
    pub variable: u32,
    pub value: Value,
    pub object: u64,
    /// The variable only stopped having a value, or has the one that it had, so this makes no step.
    pub is_quiet: bool,
    pub is_contended: bool,
}

#[derive(Clone, Default)]
pub struct Observed {
    pub sightings: Vec<Sighting>,
    pub thrown: Option<Value>,
    pub message: Option<String>,
    watches: Vec<Option<Value>>,
    parts: Parts,
    regions: Regions,
    python: python::values::Composer,
    java: jvm::values::Composer,
}

fn read(
    sink: &mut Sink,
    module: u16,
    bytes: &[u8],
    regions: &Regions,
    root: (TypeId, usize),
) -> Option<Value> {
    let found = sink.catalogue.modules.get_mut(usize::from(module))?;
    let (types, traits, shapes) = (&found.legend.types, &found.legend.traits[..], &mut found.shapes);
    Some(
        Reader {
            types,
            traits,
            shapes,
            module,
            nodes: &mut sink.nodes,
            bytes,
            regions,
            is_blind: false,
            nesting: 0,
        }
        .value(root.0, root.1),
    )
}

impl Observed {
    /// What was sent before a gap may since have been replaced.
    pub fn forget(&mut self) {
        self.sightings.clear();
        self.watches.clear();
        self.parts.clear();
        self.thrown = None;
        self.python.forget();
        self.java.forget();
    }

    fn watch(&self, index: u64) -> Option<Value> {
        *self.watches.get(usize::try_from(index).ok()?)?
    }

    /// `object`: an identity, with its marks.
    #[inline]
    fn sight(&mut self, variable: u32, mut value: Value, object: u64) {
        let (is_contended, is_quiet) = (object & CONTENDED != 0, object & RESTATED != 0);
        let object = object & !(CONTENDED | RESTATED);
        // An equal object in the place of another is a change too.
        value.hash[1] ^= object;
        self.sightings.push(Sighting { variable, value, object, is_quiet, is_contended });
    }

    #[inline]
    pub fn take(&mut self, record: &Record<'_>, sink: &mut Sink) -> Option<()> {
        let (module, index) = (record.head.plan(), record.head.index());
        let is_java =
            || sink.catalogue.modules.get(usize::from(module)).is_some_and(|it| it.legend.is_java());
        match record.tag {
            Tag::SnapshotPart => self.parts.add(record.payload),
            Tag::Snapshot => {
                let value = self.parts.finish(record.payload, |bytes| {
                    let root = self.regions.read(bytes)?;
                    read(sink, module, bytes, &self.regions, root)
                });
                self.watches.resize(WATCHES, None);
                *self.watches.get_mut(index as usize)? = value;
            }
            Tag::Thrown => {
                self.thrown = self.watch(index.into()).or_else(|| described_throw(record, sink));
                let text = record.payload.get(16..)?.get(usize::try_from(record.word(0)?).ok()?..)?;
                let length = record.word(1).filter(|length| *length != u64::MAX);
                self.message = length
                    .map(|length| String::from_utf8_lossy(&text[..text.len().min(length as usize)]).into());
            }
            Tag::Composed => {
                let language = if is_java() { Language::Java } else { Language::Python };
                let value = self.parts.finish(record.payload, |bytes| {
                    let program = &bytes[..bytes.len().saturating_sub(8)];
                    match language {
                        Language::Java => self.java.compose(program, &mut sink.nodes),
                        _ => self.python.compose(program, &mut sink.nodes),
                    }
                });
                let value = value.unwrap_or_else(|| sink.nodes.missing(language, "", NOT_CAPTURED));
                let object = word_at(record.payload, record.payload.len().saturating_sub(8));
                self.sight(index, value, object.unwrap_or(0));
            }
            Tag::Plain if is_java() => {
                let (bits, kind) = (record.word(0)?, record.word(1)?);
                let value = self.java.primitive(kind as u8, bits, &mut sink.nodes)?;
                self.sight(index, value, kind & (CONTENDED | RESTATED));
            }
            Tag::Absent if is_java() => {
                // A part of the value may have been sent before the stack or the heap ran out.
                self.parts.clear();
                self.sight(index, sink.nodes.missing(Language::Java, "", NOT_CAPTURED), RESTATED);
            }
            Tag::Absent if record.word(0) == Some(Absence::Deleted as u64) => {
                let value = sink.nodes.missing(Language::Python, "", DELETED);
                self.sightings.push(Sighting {
                    variable: index,
                    value,
                    object: 0,
                    is_quiet: true,
                    is_contended: false,
                });
            }
            Tag::Plain | Tag::Watched | Tag::Absent => {
                let legend = &sink.catalogue.modules.get(usize::from(module))?.legend;
                let layout = legend.variables.get(index as usize)?.layout;
                // A Python module has no types.
                legend.traits.get(layout.0 as usize)?;
                let language = legend.types[layout].language;
                let (value, object) = match record.tag {
                    Tag::Plain => (read(sink, module, record.payload, &self.regions, (layout, 0)), 0),
                    Tag::Watched => (self.watch(record.word(0)?), record.word(1)?),
                    _ => (None, 0),
                };
                let reason = match (record.tag, Absence::from_code(*record.payload.first()?)) {
                    // A Rust borrow whose target is freed is past its last use.
                    (Tag::Absent, Some(Absence::Freed)) if language != Language::Rust => "freed",
                    (Tag::Absent, Some(Absence::Moved | Absence::Freed)) => MOVED,
                    (Tag::Absent, _) => "unreadable",
                    _ => NOT_CAPTURED,
                };
                let is_quiet = value.is_none() && reason == MOVED;
                let value = value.unwrap_or_else(|| sink.nodes.missing(language, "", reason));
                self.sightings.push(Sighting {
                    variable: index,
                    value,
                    object,
                    is_quiet,
                    is_contended: false,
                });
            }
            _ => {}
        }
        Some(())
    }
}

/// A panic or exception whose type has no debug information: its name, and maybe its message.
fn described_throw(record: &Record<'_>, sink: &mut Sink) -> Option<Value> {
    let (name, message) =
        record.payload.get(16..)?.split_at_checked(usize::try_from(record.word(0)?).ok()?)?;
    let (name, length) = (String::from_utf8_lossy(name), record.word(1)?);
    let number =
        if let [letter] = name.as_bytes() { spelling::thrown_number(*letter, message) } else { None };
    let (language, name) = match name.as_ref() {
        "panic" => (Language::Rust, name.into_owned()),
        mangled => (
            Language::Cpp,
            names::of_cpp_type(mangled).map_or_else(|| "exception".into(), |name| short_cpp_name(&name)),
        ),
    };
    if length == u64::MAX {
        return Some(sink.nodes.missing(language, &name, "type not described"));
    }
    if let Some((kind, text)) = number {
        let shape = sink.nodes.plain_shape(kind, language, &name);
        return Some(sink.nodes.text(shape, &text, None));
    }
    let message = &message[..message.len().min(length as usize)];
    let cut_from = ((message.len() as u64) < length).then_some(length);
    let (kind, text) = match spelling::text(message, cut_from.is_some()) {
        Text::Valid(text) => (ShapeKind::Str, text.into()),
        Text::Spelled(text) => (ShapeKind::Text, text),
    };
    let shape = sink.nodes.plain_shape(kind, language, &name);
    Some(sink.nodes.text(shape, &text, cut_from))
}

#[cfg(test)]
mod tests {
    use backstory_store::{RunInfo, Store};

    use super::*;
    use crate::session::decode::nodes::Nodes;
    use crate::session::decode::records::records;
    use crate::session::legend::{Legend, Variable};
    use crate::session::wire::events::Head;

    #[test]
    fn a_native_value_for_a_module_without_types_is_passed_over() {
        let folder = tempfile::tempdir().unwrap();
        let writer = Store::open(folder.path()).unwrap().begin(RunInfo::default()).unwrap();
        let mut sink = Sink::new(Nodes::new(writer));
        let legend = Legend { variables: vec![Variable::untyped()], ..Legend::default() };
        sink.catalogue.add_module(legend, &mut sink.nodes.writer);
        let bytes = [Head::new(Tag::Plain, 0, 0, 1).0, 7].map(u64::to_le_bytes).concat();
        assert_eq!(Observed::default().take(&records(&bytes).next().unwrap(), &mut sink), None);
    }
}
