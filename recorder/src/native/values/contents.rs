//! The part of reading a value that lies behind a pointer: its target, a string, a container's items.

use backstory_store::model::{Language, Node, ShapeKind};

use super::regions::Piece;
use super::spelling::{self, Text};
use super::{Reader, address_text};
use crate::native::types::{Content, Hold, Kind, Pointer, TypeId};
use crate::session::decode::nodes::Value;
use crate::session::decode::records::word_at;
use crate::session::wire::plan::{Blocks, OpKind, bit_count};
use crate::session::wire::snapshot;

/// Items without a size are not copied, so nothing else limits them.
const MAX_EMPTY_ITEMS: u64 = 128;

impl Reader<'_> {
    pub(super) fn pointer(&mut self, id: TypeId, pointer: &Pointer, at: usize) -> Option<Value> {
        let word = |offset: u32| word_at(self.bytes, at + offset as usize);
        let (address, pieces, language) =
            (word(pointer.at)?, self.regions.held_by(at + pointer.at as usize), self.types[id].language);
        let is_single = matches!(pointer.walk, OpKind::Pointer | OpKind::Dyn | OpKind::CString);
        let is_wild = pointer.hold == Hold::Raw
            && pieces.first().is_some_and(|piece| piece.region.content == snapshot::Content::Unreadable);
        if self.is_blind || is_single && (address == 0 || is_wild) {
            return Some(self.special(id, ShapeKind::Text, &address_text(address, language)));
        }
        let length = match (pointer.walk, pieces.first()) {
            (_, None) if pointer.hold == Hold::Weak => {
                let text = if language == Language::Rust { "(Weak)" } else { "expired" };
                return Some(self.special(id, ShapeKind::Text, text));
            }
            (_, None) if is_single => return Some(self.special(id, ShapeKind::Omitted, "")),
            (OpKind::Pointer | OpKind::Dyn, Some(target)) => {
                return Some(
                    self.failure(id, target)
                        .unwrap_or_else(|| self.value(TypeId(target.region.layout), target.at)),
                );
            }
            (OpKind::Blocks, _) => {
                Blocks(self.words(at + pointer.at as usize)?).length(self.types[pointer.item].size.into())?
            }
            (OpKind::Bits, _) => {
                return self.flags(
                    id,
                    pointer.item,
                    bit_count(self.words(at + pointer.at as usize)?)?,
                    pieces,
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

    fn words<const N: usize>(&self, at: usize) -> Option<[u64; N]> {
        let bytes = self.bytes.get(at..at + 8 * N)?;
        Some(std::array::from_fn(|index| word_at(bytes, 8 * index).unwrap_or(0)))
    }

    /// A list of booleans that are kept eight to a byte.
    fn flags(&mut self, id: TypeId, item: TypeId, length: u64, pieces: &[Piece]) -> Option<Value> {
        if let Some(failure) = pieces.last().and_then(|last| self.failure(id, last)) {
            return Some(failure);
        }
        let (at, bytes) = pieces.first().map_or((0, 0), |piece| (piece.at, piece.region.bytes));
        let (first_child, count) = (self.nodes.open(), length.min(8 * u64::from(bytes)));
        for bit in 0..count as usize {
            let flag = self.scalar(item, self.number(at + bit / 8, 1)? >> (bit % 8) & 1, 8)?;
            self.nodes.push(flag);
        }
        let shape = self.shape(id, ShapeKind::List, "", &[]);
        Some(self.nodes.close(
            first_child,
            shape,
            (count < length).then_some(length.min(Node::UNKNOWN_LENGTH)),
        ))
    }

    /// The content of a container, or with no `pointer` of an array.
    pub(super) fn items(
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
        self.list(id, item, length, pieces, content, pointer.and_then(Pointer::tree_value))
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
