//! A value's text, whole or shortened to a size.

use super::syntax::{Syntax, ellipsis, is_sequence};
use super::{Value, printable, quote};
use crate::model::ShapeKind;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spelled {
    pub text: String,
    /// Part of the value is left out, by the recorder or for the size that was asked for.
    pub cut: bool,
}

const OMITTED: &str = "..";

impl Value {
    /// The value as its language prints it, in at most `max_bytes` (but `..` is the least).
    ///
    /// If it is too long, a record's fields share the room, a collection shows its first items and its
    /// length, and a string its beginning. A number is never shown in part.
    pub fn spell(&self, max_bytes: usize) -> Spelled {
        match whole(self, max_bytes) {
            Some(text) => Spelled { text, cut: self.is_cut() },
            None => Spelled { text: shortened(self, max_bytes), cut: true },
        }
    }
}

fn whole(value: &Value, room: usize) -> Option<String> {
    let mut text = String::new();
    write_whole(&mut text, value, room).then_some(text)
}

/// Gives up, returning false, soon after `out` grows past `limit`.
fn write_whole(out: &mut String, value: &Value, limit: usize) -> bool {
    use ShapeKind::*;
    let value = value.content();
    match value.kind() {
        Record | Tuple | List | Set | Map | Member | Range => {
            let syntax = Syntax::of(value);
            syntax.open(out);
            for (position, child) in value.children().iter().enumerate() {
                syntax.lead(out, position);
                if !write_whole(out, child, limit) {
                    return false;
                }
            }
            if value.cut_from().is_some() {
                write_rest(out, value, value.children().len());
            }
            out.push_str(syntax.close);
        }
        Omitted | Shared => out.push_str(OMITTED),
        Bool if value.shape().language == crate::model::Language::Python => {
            out.push_str(if value.text() == "true" { "True" } else { "False" });
        }
        _ if out.len() + value.text().len() > limit => return false,
        _ if value.cut_from().is_some() => write_text(out, value, value.text(), &ellipsis(value)),
        _ => write_text(out, value, value.text(), ""),
    }
    out.len() <= limit
}

/// Writes `text`, which is the value's own or its beginning, and `rest`, which stands for what it lacks.
fn write_text(out: &mut String, value: &Value, text: &str, rest: &str) {
    let shape = value.shape();
    let is_wrapped = shape.kind == ShapeKind::Bytes && !shape.label.is_empty();
    if is_wrapped {
        out.extend([&printable(&shape.label), "("]);
    }
    match shape.kind {
        ShapeKind::Bytes => quote::bytes(out, text, shape),
        ShapeKind::Str => quote::string(out, text, shape.language),
        ShapeKind::Char => quote::character(out, text, shape.language),
        ShapeKind::Missing => out.extend(["<", &printable(text), ">"]),
        _ => out.push_str(&printable(text)),
    }
    out.push_str(rest);
    if is_wrapped {
        out.push(')');
    }
}

fn write_rest(out: &mut String, value: &Value, shown: usize) {
    if shown > 0 {
        out.push_str(", ");
    }
    out.push_str(&ellipsis(value));
}

fn fit(value: &Value, room: usize) -> String {
    whole(value, room).unwrap_or_else(|| shortened(value, room))
}

/// The text of a value that does not fit in `room` whole.
fn shortened(value: &Value, room: usize) -> String {
    let value = value.content();
    let text = match value.kind() {
        ShapeKind::Str | ShapeKind::Bytes | ShapeKind::Text => beginning(value, room),
        ShapeKind::Tuple if is_sequence(value) => first_items(value, room, 1),
        ShapeKind::Record | ShapeKind::Tuple | ShapeKind::Member => shared_among_fields(value, room),
        ShapeKind::List | ShapeKind::Set => first_items(value, room, 1),
        ShapeKind::Map => first_items(value, room, 2),
        _ => None,
    };
    text.filter(|text| text.len() <= room).unwrap_or_else(|| OMITTED.into())
}

fn beginning(value: &Value, room: usize) -> Option<String> {
    let text = value.text();
    let spell = |bytes: usize, mark: &str| {
        let mut out = String::new();
        let end = (0..=bytes).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
        write_text(&mut out, value, &text[..end], mark);
        out
    };
    // The length is worth its room only beside some of the text.
    let counted = ellipsis(value);
    let mark = if room >= counted.len() + 8 { &counted } else { OMITTED };
    let (mut fits, mut too_long) = (0, text.len().min(room) + 1);
    while too_long - fits > 1 {
        let middle = fits.midpoint(too_long);
        if spell(middle, mark).len() <= room { fits = middle } else { too_long = middle }
    }
    (fits > 0).then(|| spell(fits, mark))
}

/// Whole items while they fit; if not even one does, a shortened first item.
fn first_items(value: &Value, room: usize, children_per_item: usize) -> Option<String> {
    let syntax = Syntax::of(value);
    let children = value.children();
    let mut out = String::new();
    syntax.open(&mut out);
    let opened = out.len();
    let Some(spare) = room.checked_sub(opened + ellipsis(value).len() + syntax.close.len()) else {
        return Some(out + OMITTED + syntax.close);
    };
    let limit = opened + spare.saturating_sub(", ".len());

    let mut shown = 0;
    for item in children.chunks(children_per_item) {
        let before = out.len();
        let fits = item.iter().enumerate().all(|(offset, child)| {
            syntax.lead(&mut out, shown + offset);
            write_whole(&mut out, child, limit)
        });
        if !fits {
            out.truncate(before);
            break;
        }
        shown += item.len();
    }

    let only_item = children.len() == children_per_item && value.cut_from().is_none();
    if shown == 0 && children.len() >= children_per_item {
        let limit = if only_item { room - syntax.close.len() } else { limit };
        let mut telling = false;
        for (position, child) in children[..children_per_item].iter().enumerate() {
            syntax.lead(&mut out, position);
            let text = fit(child, limit.saturating_sub(out.len()) / (children_per_item - position));
            telling |= text != OMITTED;
            out.push_str(&text);
        }
        if telling && out.len() <= limit { shown = children_per_item } else { out.truncate(opened) }
    }
    if shown < children.len() || value.cut_from().is_some() {
        write_rest(&mut out, value, shown);
    }
    Some(out + syntax.close)
}

/// Names as many fields as it can. The short ones are shown whole, and the long ones share the rest.
fn shared_among_fields(value: &Value, room: usize) -> Option<String> {
    /// The room that a field is promised before another is named, since names alone say little.
    const FIELD_ROOM: usize = 12;

    let syntax = Syntax::of(value);
    let children = value.children();
    let mut out = String::new();
    syntax.open(&mut out);
    let mut spare = room.checked_sub(out.len() + syntax.close.len())?;

    let mut fields = Vec::new();
    let mut promised = 0;
    for (position, child) in children.iter().enumerate() {
        let mut lead = String::new();
        syntax.lead(&mut lead, position);
        let length = whole(child, room).map_or(usize::MAX, |text| text.len());
        let least = length.min(FIELD_ROOM).max(OMITTED.len());
        let more = position + 1 < children.len() || value.cut_from().is_some();
        if promised + lead.len() + least + if more { ", ..".len() } else { 0 } > spare {
            break;
        }
        spare -= lead.len();
        promised += least;
        fields.push((lead, length));
    }
    let has_rest = fields.len() < children.len() || value.cut_from().is_some();
    if has_rest {
        spare = spare.saturating_sub(", ..".len());
    }

    let mut shortest_first: Vec<usize> = (0..fields.len()).collect();
    shortest_first.sort_by_key(|&position| fields[position].1);
    for (done, &position) in shortest_first.iter().enumerate() {
        let text = fit(&children[position], spare / (fields.len() - done));
        spare = spare.saturating_sub(text.len());
        fields[position].0.push_str(&text);
    }
    out.extend(fields.iter().map(|(text, _)| text.as_str()));
    if has_rest {
        write_rest(&mut out, value, fields.len());
    }
    Some(out + syntax.close)
}
