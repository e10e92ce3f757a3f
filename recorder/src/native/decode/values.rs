//! Turns the bytes that a probe copied into a value. It touches no process, and trusts no byte.

use backstory_store::model::{Language, Node, Shape, ShapeId, ShapeKind};
use foldhash::HashMap;

use super::nodes::{Nodes, Value, hash};
use super::records::word_at;
use super::spelling::{self, Text, with_sign};
use crate::native::types::programs::spread_holder;
use crate::native::types::{Content, Field, Hold, Kind, Pointer, Record, RecordStyle, Traits, TypeId, Types};
use crate::native::wire::plan::OpKind;
use crate::native::wire::snapshot::{self, HEADER_WORDS, Region};

const INVALID: &str = "invalid value";
/// Items without a size are not copied, so nothing else limits them.
const MAX_EMPTY_ITEMS: u64 = 128;
const MAX_NESTING: u32 = 2000;

/// The shapes that a module's types have had so far.
#[derive(Default)]
pub struct Shapes {
    usual: Vec<Option<ShapeId>>,
    other: HashMap<(TypeId, ShapeKind, usize), ShapeId>,
}

/// A region of the snapshot, and where its bytes begin.
#[derive(Clone, Copy)]
pub struct Piece {
    region: Region,
    at: usize,
}

pub struct Reader<'r> {
    pub types: &'r Types,
    pub traits: &'r [Traits],
    pub shapes: &'r mut Shapes,
    /// Tells this module's types from those of others.
    pub module: u16,
    pub nodes: &'r mut Nodes,
    pub bytes: &'r [u8],
    /// By holder.
    pub pieces: &'r [Piece],
    /// Inside a union, where no pointer was followed.
    pub is_blind: bool,
    pub nesting: u32,
}

/// Lists the regions after the first, and gives the first.
pub fn index(snapshot: &[u8], pieces: &mut Vec<Piece>) -> Option<(TypeId, usize)> {
    pieces.clear();
    let (mut next, mut root) = (0, None);
    while next < snapshot.len() {
        let header = snapshot.get(next..next + HEADER_WORDS * 8)?;
        let region = Region::from_words(&std::array::from_fn(|word| word_at(header, word * 8).unwrap_or(0)));
        let at = next + header.len();
        next = at + region.words as usize * 8;
        match (root, region.content) {
            _ if region.bytes as usize > next - at || next > snapshot.len() => return None,
            (None, snapshot::Content::Items | snapshot::Content::Key) => {
                root = Some((TypeId(region.layout), at))
            }
            (None, _) => return None,
            (_, snapshot::Content::Guard) => {}
            _ => pieces.push(Piece { region, at }),
        }
    }
    if !pieces.is_sorted_by_key(|piece| piece.region.holder) {
        pieces.sort_by_key(|piece| piece.region.holder);
    }
    root
}

impl<'r> Reader<'r> {
    pub fn value(&mut self, id: TypeId, at: usize) -> Value {
        let Some(traits) = self.traits.get(id.0 as usize).filter(|_| self.nesting < MAX_NESTING) else {
            return self.nodes.missing(Language::Rust, "", INVALID);
        };
        let described = &self.types[id];
        let is_plain = !traits.has_pointers && !traits.is_spread;
        let is_composite = matches!(
            described.kind,
            Kind::Record(_) | Kind::Variants { .. } | Kind::Array { .. } | Kind::Range { .. }
        );
        let bytes = self.bytes.get(at..at + described.size as usize).filter(|_| is_plain && is_composite);
        self.remembering(id, bytes, 0, |reader| reader.unpack(id, at, traits.is_spread))
    }

    /// Gives what these bytes were last time, if they alone make the value.
    #[inline]
    fn remembering(
        &mut self,
        id: TypeId,
        bytes: Option<&[u8]>,
        length: u64,
        unpack: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Value {
        let key = bytes.map(|bytes| {
            let [low, high] = hash(bytes, u64::from(id.0) | u64::from(self.module) << 32);
            [low, high ^ length]
        });
        if let Some(known) = key.and_then(|key| self.nodes.recall(key)) {
            return known;
        }
        let first_child = self.nodes.open();
        self.nesting += 1;
        let value = unpack(self).unwrap_or_else(|| {
            self.nodes.abandon(first_child);
            self.special(id, ShapeKind::Missing, INVALID)
        });
        self.nesting -= 1;
        key.into_iter().for_each(|key| self.nodes.remember(key, value));
        value
    }

    #[inline]
    fn number(&self, at: usize, size: u32) -> Option<u128> {
        let bytes = self.bytes.get(at..at + size as usize)?;
        Some(match *bytes {
            [byte] => byte.into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ if size == 8 => word_at(bytes, 0)?.into(),
            _ => bytes.iter().rev().fold(0, |number, byte| number << 8 | u128::from(*byte)),
        })
    }

    fn describe(&self, id: TypeId, kind: ShapeKind, label: &str, fields: &[Field]) -> Shape {
        let described = &self.types[id];
        let fields = fields.iter().map(|field| field.name.clone()).collect();
        Shape {
            kind,
            language: described.language,
            type_name: described.name.clone(),
            label: label.into(),
            fields,
        }
    }

    #[inline]
    fn shape(&mut self, id: TypeId, kind: ShapeKind, label: &str, fields: &[Field]) -> ShapeId {
        if let Some(Some(known)) = self.shapes.usual.get(id.0 as usize) {
            return *known;
        }
        let shape = self.nodes.shape(self.describe(id, kind, label, fields));
        self.shapes.usual.resize(self.types.len(), None);
        self.shapes.usual[id.0 as usize] = Some(shape);
        shape
    }

    fn other_shape(&mut self, id: TypeId, kind: ShapeKind, case: usize, label: &str) -> ShapeId {
        if let Some(known) = self.shapes.other.get(&(id, kind, case)) {
            return *known;
        }
        let shape = self.nodes.shape(self.describe(id, kind, label, &[]));
        self.shapes.other.insert((id, kind, case), shape);
        shape
    }

    fn special(&mut self, id: TypeId, kind: ShapeKind, text: &str) -> Value {
        let shape = self.other_shape(id, kind, 0, "");
        self.nodes.text(shape, text, None)
    }

    /// A number is known by its bits, so it is spelled only when it is new.
    #[inline]
    fn scalar(&mut self, id: TypeId, number: u128, bits: u32) -> Option<Value> {
        let described = &self.types[id];
        let kind = match described.kind {
            Kind::Int { .. } => ShapeKind::Int,
            Kind::Float => ShapeKind::Float,
            Kind::Bool => ShapeKind::Bool,
            Kind::Char if described.size == 1 && number >= 0x80 => {
                return Some(self.special(id, ShapeKind::Int, &with_sign(number, 8).to_string()));
            }
            Kind::Char => ShapeKind::Char,
            Kind::Enumeration { ref cases, signed } => {
                return self.enumerator(
                    id,
                    cases,
                    number,
                    if signed { with_sign(number, bits) as u128 } else { number },
                );
            }
            _ => ShapeKind::Text,
        };
        let number = match described.kind {
            Kind::Int { signed: true } => with_sign(number, bits) as u128,
            // Six bytes of a `long double` are padding.
            Kind::Float => number & ((1 << 80) - 1),
            _ => number,
        };
        let shape = self.shape(id, kind, "", &[]);
        let key = hash(&number.to_le_bytes(), !u64::from(shape.0));
        if let Some(known) = self.nodes.known(key) {
            return Some(known);
        }
        let (mut digits, spelled) = (itoa::Buffer::new(), &mut String::new());
        let text = match described.kind {
            Kind::Int { signed: false } if bits <= 64 => digits.format(number as u64),
            Kind::Int { signed: false } => digits.format(number),
            Kind::Int { signed: true } => digits.format(number as i128),
            Kind::Bool => ["false", "true"].get(number as usize)?,
            ref other => {
                *spelled = match other {
                    Kind::Float => spelling::float(number, described.size, described.language)?,
                    Kind::Char => char::from_u32(number as u32)?.into(),
                    _ => address_text(number as u64, described.language),
                };
                spelled
            }
        };
        Some(self.nodes.add_leaf(key, shape, text))
    }

    fn enumerator(
        &mut self,
        id: TypeId,
        cases: &[(u128, String)],
        bits: u128,
        extended: u128,
    ) -> Option<Value> {
        let described = &self.types[id];
        let wanted = extended & u128::MAX >> (128 - 8 * described.size);
        let guess = usize::try_from(bits)
            .ok()
            .filter(|guess| cases.get(*guess).is_some_and(|(value, _)| *value == wanted));
        match (guess.or_else(|| cases.iter().position(|(value, _)| *value == wanted)), described.language) {
            (Some(case), Language::Rust) => {
                let shape = self.other_shape(id, ShapeKind::Record, case, &cases[case].1);
                Some(self.nodes.text(shape, "", None))
            }
            (Some(case), _) => Some(self.special(id, ShapeKind::Text, &cases[case].1)),
            (None, Language::Rust) => None,
            (None, _) => Some(self.special(id, ShapeKind::Int, &(extended as i128).to_string())),
        }
    }

    fn unpack(&mut self, id: TypeId, at: usize, is_spread: bool) -> Option<Value> {
        let described = &self.types[id];
        let first_child = self.nodes.open();
        let shape = match &described.kind {
            Kind::Int { .. }
            | Kind::Float
            | Kind::Bool
            | Kind::Char
            | Kind::Address
            | Kind::Enumeration { .. } => {
                let size = Some(described.size).filter(|size| (1..=16).contains(size))?;
                return self.scalar(id, self.number(at, size)?, size * 8);
            }
            Kind::Opaque(text) => return Some(self.special(id, ShapeKind::Text, text)),
            Kind::Missing(reason) => return Some(self.special(id, ShapeKind::Missing, reason)),
            Kind::Duration { seconds, nanoseconds } => {
                let nanoseconds = Some(self.number(at + *nanoseconds as usize, 4)? as u32)
                    .filter(|part| *part < 1_000_000_000)?;
                let duration =
                    std::time::Duration::new(self.number(at + *seconds as usize, 8)? as u64, nanoseconds);
                return Some(self.special(id, ShapeKind::Text, &format!("{duration:?}")));
            }
            Kind::Pointer(pointer) => return self.pointer(id, pointer, at),
            Kind::Array { item, count } if is_spread => {
                return self.items(
                    id,
                    *item,
                    (*count).into(),
                    self.pieces_of(at + spread_holder(0) as usize),
                    None,
                );
            }
            Kind::Array { item, count } => {
                let bytes = described.size;
                let region = Region {
                    bytes,
                    content: snapshot::Content::Items,
                    ..Region::from_words(&[0; HEADER_WORDS])
                };
                return self.items(id, *item, (*count).into(), &[Piece { region, at }], None);
            }
            Kind::Variants { tag, arms, .. } => {
                let selected =
                    tag.map(|tag| self.number(if is_spread { at } else { at + tag.at as usize }, tag.size));
                let position = |wanted: Option<u128>| arms.iter().position(|(value, _)| *value == wanted);
                let arm = selected
                    .map_or(Some(0), |selected| position(Some(selected?)).or_else(|| position(None)))?;
                return Some(self.part(at, is_spread, arm, 0, arms.get(arm)?.1));
            }
            Kind::Wrapper { at: offset, inner, is_shared, .. } => {
                let inner = self.part(at, is_spread, 0, *offset, *inner);
                if !is_shared {
                    return Some(inner);
                }
                self.nodes.push(inner);
                self.shape(id, ShapeKind::Shared, "", &[])
            }
            Kind::Range { start, end, dots } => {
                for (bound, index) in [(start, 0), (end, start.iter().len())] {
                    let bound = match bound {
                        Some(bound) => self.part(at, is_spread, index, bound.at, bound.type_id),
                        None => self.special(id, ShapeKind::Text, ""),
                    };
                    self.nodes.push(bound);
                }
                self.shape(id, ShapeKind::Range, dots, &[])
            }
            Kind::Record(record) => self.fields(id, record, at, is_spread)?,
        };
        Some(self.nodes.close(first_child, shape, None))
    }

    fn fields(&mut self, id: TypeId, record: &Record, at: usize, is_spread: bool) -> Option<ShapeId> {
        let was_blind = self.is_blind;
        self.is_blind |= record.style == RecordStyle::Union;
        for (index, field) in record.fields.iter().enumerate() {
            let value = match field.bits {
                None => Some(self.part(at, is_spread, index, field.at, field.type_id)),
                Some(bits) => self.bit_field(field, bits, at, is_spread.then_some(index)),
            };
            let value = value.unwrap_or_else(|| self.special(field.type_id, ShapeKind::Omitted, ""));
            self.nodes.push(value);
        }
        self.is_blind = was_blind;
        Some(match record.style {
            RecordStyle::Tuple => self.shape(id, ShapeKind::Tuple, &record.label, &[]),
            _ => self.shape(id, ShapeKind::Record, &record.label, &record.fields),
        })
    }

    fn bit_field(
        &mut self,
        field: &Field,
        (first, width): (u8, u8),
        at: usize,
        spread_index: Option<usize>,
    ) -> Option<Value> {
        let (width, size) =
            (u32::from(width).clamp(1, 120), (u32::from(first) + u32::from(width)).div_ceil(8));
        let at = match spread_index {
            Some(index) => {
                self.pieces_of(at + spread_holder(index) as usize)
                    .first()
                    .filter(|piece| piece.region.bytes >= size)?
                    .at
            }
            None => at + field.at as usize,
        };
        self.scalar(field.type_id, self.number(at, size)? >> first & ((1 << width) - 1), width)
    }

    #[inline]
    fn part(&mut self, at: usize, is_spread: bool, index: usize, offset: u32, id: TypeId) -> Value {
        if !is_spread {
            return self.value(id, at + offset as usize);
        }
        match self.pieces_of(at + spread_holder(index) as usize).first() {
            Some(piece) => self.failure(id, piece).unwrap_or_else(|| self.value(id, piece.at)),
            None => self.special(id, ShapeKind::Omitted, ""),
        }
    }

    /// Only later regions count, so that no snapshot can lead in a circle.
    fn pieces_of(&self, holder: usize) -> &'r [Piece] {
        let from =
            &self.pieces[self.pieces.partition_point(|piece| (piece.region.holder as usize) < holder)..];
        &from[..from
            .iter()
            .take_while(|piece| piece.region.holder as usize == holder && piece.at > holder)
            .count()]
    }

    fn failure(&mut self, id: TypeId, piece: &Piece) -> Option<Value> {
        let reason = match piece.region.content {
            snapshot::Content::Items | snapshot::Content::Key | snapshot::Content::Guard => return None,
            snapshot::Content::Unreadable => "unreadable",
            snapshot::Content::Freed => "freed",
            snapshot::Content::Cycle => "cycle",
            snapshot::Content::UnknownType => "concrete type not described",
        };
        Some(self.special(id, ShapeKind::Missing, reason))
    }

    fn pointer(&mut self, id: TypeId, pointer: &Pointer, at: usize) -> Option<Value> {
        let word = |offset: u32| word_at(self.bytes, at + offset as usize);
        let (address, pieces, language) =
            (word(pointer.at)?, self.pieces_of(at + pointer.at as usize), self.types[id].language);
        let is_single = matches!(pointer.walk, OpKind::Pointer | OpKind::Dyn | OpKind::CString);
        let is_wild = pointer.hold == Hold::Raw
            && pieces.first().is_some_and(|piece| piece.region.content == snapshot::Content::Unreadable);
        if self.is_blind || is_single && (address == 0 || is_wild) {
            return Some(self.special(id, ShapeKind::Text, &address_text(address, language)));
        }
        let length = match (pointer.walk, pieces.first()) {
            (_, None) if pointer.hold == Hold::Weak => {
                return Some(self.special(id, ShapeKind::Text, "(Weak)"));
            }
            (_, None) if is_single => return Some(self.special(id, ShapeKind::Omitted, "")),
            (OpKind::Pointer | OpKind::Dyn, Some(target)) => {
                return Some(
                    self.failure(id, target)
                        .unwrap_or_else(|| self.value(TypeId(target.region.layout), target.at)),
                );
            }
            (OpKind::CString, _) => Node::UNKNOWN_LENGTH,
            (OpKind::Span, _) => word(pointer.args[0])?
                .checked_sub(address)?
                .checked_div(self.types[pointer.item].size.into())?,
            (OpKind::Deque | OpKind::HashTable | OpKind::BTree, _) => word(pointer.args[1])?,
            _ => word(pointer.args[0])?,
        };
        self.items(
            id,
            pointer.item,
            Some(length).filter(|length| *length <= Node::UNKNOWN_LENGTH)?,
            pieces,
            Some(pointer),
        )
    }

    /// The content of a container, or with no `pointer` of an array.
    fn items(
        &mut self,
        id: TypeId,
        item: TypeId,
        length: u64,
        pieces: &[Piece],
        pointer: Option<&Pointer>,
    ) -> Option<Value> {
        if let Some(failure) = pieces.last().and_then(|last| self.failure(id, last)) {
            return Some(failure);
        }
        let bytes_of = |piece: &Piece| self.bytes.get(piece.at..piece.at + piece.region.bytes as usize);
        let is_c_text = matches!(self.types[item].kind, Kind::Char)
            && self.types[item].size == 1
            && pointer.is_none_or(|pointer| pointer.walk == OpKind::CString);
        let content = pointer.map_or(Content::List, |pointer| pointer.content);
        if is_c_text || matches!(content, Content::Text | Content::TextWithNul) {
            let bytes = pieces.first().map_or(Some(&[][..]), bytes_of)?;
            let end = bytes.iter().position(|byte| *byte == 0).filter(|_| is_c_text);
            let length = end
                .map_or(length.saturating_sub(u64::from(content == Content::TextWithNul)), |end| end as u64);
            let kept = &bytes[..bytes.len().min(length as usize)];
            let length =
                if is_c_text && (kept.len() as u64) < length { Node::UNKNOWN_LENGTH } else { length };
            return Some(self.text(id, kept, length));
        }
        let traits = self.traits[item.0 as usize];
        let plain = match pieces {
            [only] if !traits.has_pointers && !traits.is_spread && pointer.is_some() => bytes_of(only),
            _ => None,
        };
        Some(self.remembering(id, plain, length, |reader| {
            reader.list(id, item, length, pieces, content, pointer.and_then(Pointer::tree_value))
        }))
    }

    fn text(&mut self, id: TypeId, bytes: &[u8], length: u64) -> Value {
        let cut_from = ((bytes.len() as u64) < length).then_some(length);
        match spelling::text(bytes, cut_from.is_some()) {
            Text::Valid(text) => {
                let shape = self.shape(id, ShapeKind::Str, "", &[]);
                self.nodes.text(shape, text, cut_from)
            }
            Text::Spelled(text) => {
                let shape = self.other_shape(id, ShapeKind::Text, 0, "");
                self.nodes.text(shape, &text, cut_from)
            }
        }
    }

    fn list(
        &mut self,
        id: TypeId,
        item: TypeId,
        length: u64,
        pieces: &[Piece],
        content: Content,
        tree_value: Option<TypeId>,
    ) -> Option<Value> {
        let (size, is_spread) = (self.types[item].size as usize, self.traits[item.0 as usize].is_spread);
        let (first_child, mut count) = (self.nodes.open(), 0);
        if let Some(value) = tree_value {
            for entry in pieces.chunks_exact(2) {
                for (part, piece) in
                    [item, value].into_iter().zip(entry).take(if content == Content::Map { 2 } else { 1 })
                {
                    let part = self.value(part, piece.at);
                    self.nodes.push(part);
                }
                count += 1;
            }
        } else {
            let in_piece = |piece: &Piece| {
                if is_spread { 1 } else { (piece.region.bytes as usize).checked_div(size).unwrap_or(0) }
            };
            let stored = pieces
                .iter()
                .flat_map(|piece| (0..in_piece(piece)).map(move |index| piece.at + index * size));
            let empty = (0..length.min(MAX_EMPTY_ITEMS)).filter(|_| size == 0).map(|_| 0);
            for at in stored.chain(empty) {
                match (&self.types[item].kind, content) {
                    (Kind::Record(pair), Content::Map | Content::Keys) if pair.fields.len() == 2 => {
                        for (index, field) in
                            pair.fields.iter().enumerate().take(if content == Content::Map { 2 } else { 1 })
                        {
                            let part = self.part(at, is_spread, index, field.at, field.type_id);
                            self.nodes.push(part);
                        }
                    }
                    (_, Content::Map | Content::Keys) => return None,
                    _ => {
                        let value = self.value(item, at);
                        self.nodes.push(value);
                    }
                }
                count += 1;
            }
        }
        let kind = match content {
            Content::Map => ShapeKind::Map,
            Content::Set | Content::Keys => ShapeKind::Set,
            _ => ShapeKind::List,
        };
        let shape = self.shape(id, kind, "", &[]);
        Some(self.nodes.close(first_child, shape, (count < length).then_some(length)))
    }
}

fn address_text(address: u64, language: Language) -> String {
    match (address, language) {
        (0, Language::C) => "NULL".into(),
        (0, Language::Cpp) => "nullptr".into(),
        _ => format!("{address:#x}"),
    }
}
