//! Writing replies so that nothing recorded can move a cursor or start a line of its own.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Serialize;

use crate::link::{Door, Link};

/// A reply in the text form.
pub(crate) struct Text {
    body: String,
    door: Door,
}

impl Text {
    pub fn new(door: Door) -> Self {
        Self { body: String::new(), door }
    }

    /// The only way in, so every line is escaped.
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.body.push_str(&printable(line.as_ref().trim_end_matches(' ')));
        self.body.push('\n');
    }

    /// The program's own text, after a mark that keeps it from passing for the reply's.
    pub fn quote(&mut self, indent: &str, line: impl std::fmt::Display) {
        self.line(format!("{indent}| {line}"));
    }

    /// Sets what follows apart from what came before, if anything did.
    pub fn blank(&mut self) {
        if !self.body.is_empty() && !self.body.ends_with("\n\n") {
            self.body.push('\n');
        }
    }

    pub fn door(&self) -> Door {
        self.door
    }

    pub fn link(&self, link: &Link) -> String {
        link.spelled(self.door)
    }

    /// Offers a request.
    pub fn offer(&mut self, purpose: impl AsRef<str>, link: &Link) {
        self.line(format!("{}: {}", purpose.as_ref(), self.link(link)));
    }

    /// Rows with their columns lined up.
    pub fn table(&mut self, rows: &[Vec<String>]) {
        /// One long cell should not widen every row.
        const WIDEST: usize = 48;
        let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in rows {
            for (widest, cell) in widths.iter_mut().zip(row) {
                *widest = width(cell).min(WIDEST).max(*widest);
            }
        }
        for row in rows {
            self.line(
                row.iter().zip(&widths).map(|(cell, &wide)| format!("{cell:wide$}  ")).collect::<String>(),
            );
        }
    }

    pub fn finish(self) -> String {
        self.body
    }
}

pub(crate) fn width(text: &str) -> usize {
    text.chars().count()
}

/// Controls, line separators, and the marks that reorder text.
fn is_unsafe(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` as one line that a terminal shows and does not obey.
fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |letter, escaped| escaped.extend(letter.escape_default()))
}

/// One line of JSON that is safe on a terminal too: serde escapes only the controls below U+0020.
pub fn json(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("replies have only string keys");
    let escaped = escape(&json, |letter, escaped| {
        let _ = write!(escaped, "\\u{:04x}", u32::from(letter));
    });
    format!("{escaped}\n")
}

/// For serde, which leaves such a count out.
pub(crate) fn is_zero(count: &u64) -> bool {
    *count == 0
}

fn escape(text: &str, write: impl Fn(char, &mut String)) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 16);
    for letter in text.chars() {
        if is_unsafe(letter) { write(letter, &mut escaped) } else { escaped.push(letter) }
    }
    escaped.into()
}

/// The beginning of `text`, with `…` if that is not all.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let end = (0..=max_bytes.saturating_sub('…'.len_utf8())).rfind(|&end| text.is_char_boundary(end));
    format!("{}…", &text[..end.unwrap_or(0)]).into()
}

/// `1 call`, `2 calls`, `2 passes`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count if noun.ends_with('s') => format!("{count} {noun}es"),
        count => format!("{count} {noun}s"),
    }
}

/// A cell of a query's result, with no quotes around a string.
pub(crate) fn cell_text(cell: &serde_json::Value) -> String {
    match cell {
        serde_json::Value::String(text) => text.clone(),
        serde_json::Value::Null => "NULL".to_owned(),
        other => other.to_string(),
    }
}

/// A number of bytes for people: `12 B`, `3.4 MB`.
pub fn size(bytes: u64) -> String {
    let units = [("GB", 1e9), ("MB", 1e6), ("kB", 1e3)];
    match units.into_iter().find(|&(_, scale)| bytes as f64 >= scale) {
        Some((unit, scale)) => format!("{:.1} {unit}", bytes as f64 / scale),
        None => format!("{bytes} B"),
    }
}

/// As many of `items` as fit in `max_bytes`, and the number of the others.
pub(crate) fn listed(items: impl IntoIterator<Item = impl AsRef<str>>, max_bytes: usize) -> String {
    let mut list = String::new();
    let mut items = items.into_iter();
    while let Some(item) = items.next() {
        let item = clip(item.as_ref(), max_bytes);
        if !list.is_empty() {
            if list.len() + item.len() > max_bytes {
                return format!("{list} and {} more", 1 + items.count());
            }
            list.push_str(", ");
        }
        list.push_str(&item);
    }
    list
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\r\n\u{9b}1m\u{7f}\u{202e}é";

    #[test]
    fn text_holds_no_controls() {
        assert_eq!(printable(HOSTILE), r"a\u{1b}[2J\r\n\u{9b}1m\u{7f}\u{202e}é");
    }

    #[test]
    fn json_holds_no_controls_and_means_the_same() {
        let body = json(&HOSTILE);
        assert!(!body.trim_end().contains(is_unsafe));
        assert_eq!(serde_json::from_str::<String>(&body).unwrap(), HOSTILE);
    }

    #[test]
    fn clips_between_characters() {
        assert_eq!(clip("ééééé", 8), "éé…");
        assert_eq!(clip("ééééé", 10), "ééééé");
        assert_eq!(listed(["ab", "cd", "ef", "gh"], 6), "ab, cd and 2 more");
    }
}
