//! Reads the values that have no parts. Numbers and strings go as they are, for the recorder to spell.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Write;

use super::dicts::lookup_text;
use super::guards::Guards;
use super::strings::{Characters, DIGITS, push_text, sign_and_size, text_of, unsigned};
use super::times;
use super::types::{Kind, Type};
use super::walk::Walk;
use crate::python::api::{api, layout};
use crate::python::raw::{At, NULL, type_flag};
use crate::wire::python::{Form, MOST_DIGITS, WHOLE};

const MOST_DECIMAL_WORDS: usize = 256;

impl Walk {
    #[inline]
    pub fn read_scalar(&mut self, index: usize, class: &'static Type) {
        let object = self.nodes[index].object;
        match class.kind {
            // These are never freed.
            Kind::Constant(text) => return self.leaf(index, Form::Text, text.as_bytes(), WHOLE),
            Kind::Bool => {
                return self.leaf(index, Form::Bool, if object == api().true_ { &[1] } else { &[0] }, WHOLE);
            }
            _ => self.guards.word(object, 8),
        };
        match class.kind {
            Kind::Str => match Characters::guarded(object, self.limits.characters, &mut self.guards) {
                Some(found) => self.characters(index, found),
                None => self.missing(index, "not initialised"),
            },
            Kind::Int => match sign_and_size(object, &mut self.guards) {
                (_, size) if size > MOST_DIGITS => self.missing(index, "more than 4,600 digits"),
                (is_negative, size) => {
                    let form = if is_negative { Form::NegativeDigits } else { Form::Digits };
                    self.bytes_at(index, form, object.plus(DIGITS), 4 * size);
                }
            },
            Kind::Float => self.bytes_at(index, Form::Float, object.plus(16), 8),
            _ => self.read_rare_scalar(index, object, class),
        }
    }

    #[inline]
    pub fn characters(&mut self, index: usize, found: Characters) {
        let kept = Characters { count: found.count.min(self.limits.characters), ..found };
        let form = match found.width {
            1 => Form::Latin1,
            2 => Form::Ucs2,
            _ => Form::Ucs4,
        };
        let length = if kept.count < found.count { found.count as u64 } else { WHOLE };
        self.hashed_leaf(index, form, kept.bytes(), length, found.hash);
    }

    #[inline]
    pub fn bytes_at(&mut self, index: usize, form: Form, start: At, length: usize) {
        let bytes = self.guards.bytes(start, length);
        self.leaf(index, form, bytes, WHOLE);
    }

    pub fn byte_string(&mut self, index: usize, start: At, length: usize) {
        let bytes = self.guards.bytes(start, length.min(self.limits.characters));
        self.leaf(index, Form::Bytes, bytes, if bytes.len() < length { length as u64 } else { WHOLE });
    }

    fn read_rare_scalar(&mut self, index: usize, object: At, class: &'static Type) {
        let mut text = |write: &dyn Fn(&mut String, &mut Guards) -> Option<()>| {
            self.written_leaf(index, Form::Text, write)
        };
        let named = |before: &'static str, offset: usize| {
            move |out: &mut String, guards: &mut Guards| {
                out.extend(["<", before, " "]);
                push_text(out, guards.at(object, offset), guards).map(|()| out.push('>'))
            }
        };
        match class.kind {
            Kind::Function => text(&named("function", layout().function_name)),
            Kind::Generator => text(&|out, guards| {
                out.extend(["<", &class.name, " object "]);
                push_text(out, guards.at(object, layout().generator_name), guards).map(|()| out.push('>'))
            }),
            Kind::Builtin => text(&|out, guards| {
                let (name, receiver) = (guards.at(object, 16).at(0).c_text(), guards.at(object, 24));
                let name = core::str::from_utf8(name).ok()?;
                match receiver
                    .non_null()
                    .map(|receiver| guards.at(receiver, 8))
                    .filter(|class| *class != api().module_type)
                {
                    Some(class) => out.extend([
                        "<built-in method ",
                        name,
                        " of ",
                        core::str::from_utf8(class.type_name()).ok()?,
                        " object>",
                    ]),
                    None => out.extend(["<built-in function ", name, ">"]),
                }
                Some(())
            }),
            Kind::Method => text(&|out, guards| {
                let function = guards.at(object, 16);
                out.push_str("<bound method ");
                match guards.at(function, 8).type_name() {
                    b"function" => push_text(out, guards.at(function, layout().function_name), guards)?,
                    _ => out.push('?'),
                }
                out.write_char('>').ok()
            }),
            Kind::Logger => text(&|out, guards| {
                out.extend(["<", &class.name, " "]);
                push_text(out, class.attributes.find(object, "name", guards), guards).map(|()| out.push('>'))
            }),
            Kind::Module => text(&|out, guards| {
                write!(out, "<module '{}'>", text_of(lookup_text(guards.at(object, 16), "__name__"))).ok()
            }),
            Kind::Date | Kind::DateTime | Kind::Time | Kind::TimeDelta | Kind::TimeZone => {
                text(&|out, guards| times::write(out, object, class, guards))
            }
            Kind::Class => {
                let name = &self.types.get(object).full_name;
                self.written_leaf(index, Form::Text, |out, _| {
                    out.extend(["<class '", name, "'>"]);
                    Some(())
                });
            }
            Kind::Complex => self.bytes_at(index, Form::Complex, object.plus(16), 16),
            Kind::Number(form, size) => {
                self.bytes_at(index, Form::from_code(form).unwrap_or_default(), object.plus(16), size.into());
            }
            Kind::Bytes => {
                let length = self.guards.word(object, 16);
                self.byte_string(index, object.plus(32), length);
            }
            Kind::Decimal | Kind::Uuid | Kind::Path => {
                self.nodes[index].label = &class.name;
                let form = if class.kind == Kind::Decimal { Form::Decimal } else { Form::Quoted };
                let most = self.limits.items;
                self.written_leaf(index, form, |out, guards| match class.kind {
                    Kind::Decimal => write_decimal(out, object, guards),
                    Kind::Uuid => write_uuid(out, unsigned(field(object, class, "int", guards)?, guards)?),
                    _ => write_path(out, object, class, most, guards),
                });
            }
            _ => self.opaque(index, class),
        }
    }

    pub fn opaque(&mut self, index: usize, class: &Type) {
        self.written_leaf(index, Form::Text, |out, _| {
            out.extend(["<", &class.full_name, " object>"]);
            Some(())
        });
    }
}

fn field(object: At, class: &Type, name: &str, guards: &mut Guards) -> Option<At> {
    guards.at(object, class.fields.iter().find(|(field, _)| field == name)?.1).non_null()
}

fn write_uuid(out: &mut String, number: u128) -> Option<()> {
    let part = |shift: u32, bits: u32| number >> shift & ((1 << bits) - 1);
    let (a, b, c, d, e) = (part(96, 32), part(80, 16), part(64, 16), part(48, 16), part(0, 48));
    write!(out, "{a:08x}-{b:04x}-{c:04x}-{d:04x}-{e:012x}").ok()
}

/// libmpdec keeps 19 digits in each word, the least first.
fn write_decimal(out: &mut String, object: At, guards: &mut Guards) -> Option<()> {
    let (flags, exponent) = (guards.word(object, 24) & 0xf, guards.word(object, 32) as isize);
    let (count, words) = (guards.word(object, 48), guards.at(object, 64));
    write!(out, "{flags} {exponent} ").ok().filter(|()| count <= MOST_DECIMAL_WORDS)?;
    (0..count).rev().try_for_each(|index| write!(out, "{:019}", guards.word(words, 8 * index)).ok())
}

/// From 3.12 on a path keeps what it was made of, and tidies that only when it is asked.
fn write_path(out: &mut String, object: At, class: &Type, most: usize, guards: &mut Guards) -> Option<()> {
    let list = field(object, class, if layout().minor < 12 { "_parts" } else { "_raw_paths" }, guards)?;
    guards.word(list, 8);
    let count =
        list.is_a(type_flag::LIST).then(|| guards.word(list, 16)).filter(|count| *count <= most.max(1024))?;
    let (items, mut joined) = (if count == 0 { NULL } else { guards.at(list, 24) }, String::new());
    for index in 0..count {
        let mut part = String::new();
        push_text(&mut part, guards.at(items, 8 * index), guards)?;
        match part.starts_with('/') {
            true => joined = part,
            false if joined.is_empty() || joined.ends_with('/') => joined.push_str(&part),
            false => joined.extend(["/", &part]),
        }
    }
    let root = match joined.bytes().take_while(|byte| *byte == b'/').count() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let parts: Vec<&str> = joined.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    write!(out, "{root}{}", if root.is_empty() && parts.is_empty() { ".".into() } else { parts.join("/") })
        .ok()
}
