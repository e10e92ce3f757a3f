//! Strings and characters as each language writes them, safe for a terminal.

use std::borrow::Cow;
use std::fmt::Write;

use crate::model::{Language, Shape};

/// Escapes the characters that a terminal would act on or hide, and nothing else.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.chars().all(is_printable) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_printable(c) { out.push(c) } else { out.extend(c.escape_debug()) }
    }
    out.into()
}

fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // The standard library shares its table of printable characters only through escaping, which
    // spares a combining mark unless it comes first.
    let mut pair = [b' '; 5];
    let length = 1 + c.encode_utf8(&mut pair[1..]).len();
    str::from_utf8(&pair[..length]).is_ok_and(|pair| pair.escape_debug().nth(1) == Some(c))
}

pub(super) fn string(out: &mut String, text: &str, language: Language) {
    match language {
        Language::Rust => _ = write!(out, "{text:?}"),
        Language::Python => quoted(out, text, python_quote(text), language),
        _ => quoted(out, text, '"', language),
    }
}

fn python_quote(text: &str) -> char {
    if text.contains('\'') && !text.contains('"') { '"' } else { '\'' }
}

/// `text` has a character for each byte.
pub(super) fn bytes(out: &mut String, text: &str, shape: &Shape) {
    let quote = if shape.language == Language::Python { python_quote(text) } else { '"' };
    out.extend(['b', quote]);
    for c in text.chars() {
        match c {
            // Unlike `bytes`, it escapes an apostrophe between double quotes too.
            '\'' if shape.label == "bytearray" => out.push_str("\\'"),
            '\'' | '"' if c != quote => out.push(c),
            _ => _ = write!(out, "{}", (c as u8).escape_ascii()),
        }
    }
    out.push(quote);
}

pub(super) fn character(out: &mut String, text: &str, language: Language) {
    match (language, text.parse::<char>()) {
        (Language::Rust, Ok(c)) => _ = write!(out, "{c:?}"),
        (Language::Python, _) => string(out, text, language),
        _ => quoted(out, text, '\'', language),
    }
}

fn quoted(out: &mut String, text: &str, quote: char, language: Language) {
    out.push(quote);
    for c in text.chars() {
        match c {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if c == quote || c == '\\' => out.extend(['\\', c]),
            _ if is_printable(c) => out.push(c),
            _ => escape(out, c, language),
        }
    }
    out.push(quote);
}

fn escape(out: &mut String, c: char, language: Language) {
    let code = u32::from(c);
    _ = match language {
        Language::Rust => write!(out, "{}", c.escape_debug()),
        Language::Java => {
            c.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(out, "\\u{unit:04x}"))
        }
        // Octal, because a hexadecimal escape in C would swallow the digits after it.
        Language::C | Language::Cpp if code < 0x100 => write!(out, "\\{code:03o}"),
        Language::Python if code < 0x100 => write!(out, "\\x{code:02x}"),
        _ if code < 0x1_0000 => write!(out, "\\u{code:04x}"),
        _ => write!(out, "\\U{code:08x}"),
    };
}
