//! A value as a reply shows it.

use backstory_store::Value;
use backstory_store::model::{Language, ShapeKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Datum, NOT_RECORDED, PAST_LIMITS, entries, has_sequence_tuples, is_container, item_count, length_type,
    unnamed,
};
use crate::budget::Room;
use crate::text::clip;

/// A value has `text` or is `missing`; it is never a guess.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Value")]
pub(crate) struct Shown {
    #[serde(rename = "type")]
    type_name: String,
    /// As its language prints it.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// Part of it is left out, for the budget or by the recorder's limits.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cut: bool,
    /// Why there is no text.
    #[serde(skip_serializing_if = "Option::is_none")]
    missing: Option<String>,
    #[serde(flatten)]
    structure: Option<Box<Structure>>,
    #[serde(skip)]
    shortened: bool,
    /// The bytes that it was spelled for.
    #[serde(skip)]
    room: usize,
    #[serde(skip)]
    datum: Datum,
}

/// What `values=tree` adds.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
struct Structure {
    /// It tells how an expression names the parts.
    #[schemars(extend("enum" = ["record", "tuple", "list", "set", "map", "member", "range"]))]
    kind: &'static str,
    /// The name of the variant or the type.
    #[serde(skip_serializing_if = "String::is_empty")]
    label: String,
    /// A container's true number of items.
    #[serde(skip_serializing_if = "Option::is_none")]
    length: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fields: Vec<Named>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    items: Vec<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    entries: Vec<Entry>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Named {
    pub name: String,
    pub value: Shown,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct Entry {
    key: Shown,
    value: Shown,
}

impl Shown {
    pub fn new(datum: impl Into<Datum>, declared_type: Option<&str>, room: Room) -> Self {
        let datum = datum.into();
        let type_name = declared_type.unwrap_or(match &datum {
            Datum::Recorded(value) => &value.shape().type_name,
            Datum::Length(_, language) => length_type(*language),
            Datum::Unit => "()",
            Datum::Missing { type_name, .. } => type_name,
        });
        let type_name = type_name.to_owned();
        let mut shown = Self {
            type_name,
            text: None,
            cut: false,
            missing: None,
            structure: None,
            shortened: false,
            room: 0,
            datum,
        };
        shown.spell(room);
        shown
    }

    /// Spells it again for another room. This may shorten the type's name for good.
    pub fn fit(&mut self, room: Room) {
        if room.bytes != self.room && (self.shortened || self.bytes() > room.bytes) {
            self.spell(room);
        }
        let longest = room.bytes.max(16);
        if self.type_name.len() > longest {
            self.type_name = clip(&self.type_name, longest).into_owned();
        }
    }

    /// Spells what `shorter` makes of the value instead, if anything, and marks it as cut.
    pub fn abridge(&mut self, shorter: impl Fn(&Value) -> Option<Value>, room: Room) -> bool {
        let Datum::Recorded(value) = &self.datum else { return false };
        let Some(text) = shorter(value).map(|value| value.spell(room.bytes).text) else { return false };
        let differs = self.text.as_ref().is_some_and(|own| *own != text);
        if differs {
            (self.text, self.cut) = (Some(text), true);
        }
        differs
    }

    fn spell(&mut self, room: Room) {
        self.room = room.bytes;
        match &self.datum {
            Datum::Recorded(value) if value.content().shape().kind == ShapeKind::Missing => {
                self.missing = Some(value.content().text().to_owned());
            }
            Datum::Recorded(value) => {
                let spelled = value.spell(room.bytes);
                // Each node takes a byte at least, which mostly spares spelling the whole.
                let is_all =
                    || value.nodes() as usize <= spelled.text.len() && value.spell(usize::MAX) == spelled;
                self.shortened = spelled.cut && !(value.is_cut() && is_all());
                (self.text, self.cut) = (Some(spelled.text), spelled.cut);
                self.structure = room
                    .tree
                    .then(|| Structure::of(value.content(), !self.shortened).map(Box::new))
                    .flatten();
            }
            Datum::Length(length, _) => self.text = Some(length.to_string()),
            Datum::Unit => self.text = Some("()".to_owned()),
            Datum::Missing { reason, .. } => self.missing = Some(reason.clone()),
        }
    }

    pub fn bytes(&self) -> usize {
        self.text.as_ref().or(self.missing.as_ref()).map_or(0, String::len)
    }

    pub fn recorded(&self) -> Option<&Value> {
        if let Datum::Recorded(value) = &self.datum { Some(value) } else { None }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.datum == other.datum
    }

    pub fn is_missing(&self) -> bool {
        self.missing.is_some()
    }

    pub fn is_unit(&self) -> bool {
        matches!(self.datum, Datum::Unit)
    }

    /// Whether it is what a function gives that has no result.
    pub fn is_nothing(&self) -> bool {
        match &self.datum {
            Datum::Recorded(value) => {
                (value.shape().language, value.kind(), value.text())
                    == (Language::Python, ShapeKind::Text, "None")
            }
            _ => self.is_unit(),
        }
    }

    /// Whether part of it is left out for the budget.
    pub fn is_shortened(&self) -> bool {
        self.shortened
    }

    /// Whether the recorder left out all or part of it.
    pub fn is_limited(&self) -> bool {
        match &self.datum {
            Datum::Missing { reason, .. } => reason == PAST_LIMITS,
            Datum::Recorded(value) => value.is_cut(),
            _ => false,
        }
    }
}

impl std::fmt::Display for Shown {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.text, &self.missing) {
            (Some(text), _) => formatter.write_str(text),
            (None, reason) => write!(formatter, "<{}>", reason.as_deref().unwrap_or(NOT_RECORDED)),
        }
    }
}

impl std::fmt::Display for Named {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} = {}", self.name, self.value)
    }
}

impl Structure {
    /// A value whose text was shortened gives only what it is; `/eval` opens its parts.
    fn of(value: &Value, with_parts: bool) -> Option<Self> {
        let shape = value.shape();
        let is_counted =
            is_container(value) || shape.kind == ShapeKind::Tuple && has_sequence_tuples(shape.language);
        let kind = match shape.kind {
            ShapeKind::Record => "record",
            ShapeKind::Tuple => "tuple",
            ShapeKind::List => "list",
            ShapeKind::Set => "set",
            ShapeKind::Map => "map",
            ShapeKind::Member => "member",
            ShapeKind::Range => "range",
            _ => return None,
        };
        let length = item_count(value).filter(|_| is_counted);
        let mut structure = Self { kind, label: shape.label.clone(), length, ..Self::default() };
        if with_parts {
            let room = Room { bytes: usize::MAX, tree: true };
            let shown = |child: &Value| Shown::new(child.clone(), Some(&child.shape().type_name), room);
            match shape.kind {
                ShapeKind::Record => {
                    structure.items = unnamed(value).iter().map(shown).collect();
                    let fields = shape.fields.iter().zip(value.children()).skip(structure.items.len());
                    structure.fields =
                        fields.map(|(name, it)| Named { name: name.clone(), value: shown(it) }).collect();
                }
                ShapeKind::Map => {
                    structure.entries =
                        entries(value).map(|(key, it)| Entry { key: shown(key), value: shown(it) }).collect();
                }
                _ => structure.items = value.children().iter().map(shown).collect(),
            }
        }
        Some(structure)
    }
}
