//! Expressions that make recorded Rust values anew. A value has no nodes for its pointers and cells, so
//! those come from its declared type.

use backstory_store::Value;
use backstory_store::model::{FileId, ShapeKind};

use super::names::Names;
use super::types::Type;
use crate::repro::{Doubts, group, lack};
use crate::value::entries;

pub(super) struct Builder<'a> {
    pub names: Names<'a>,
    pub doubts: Doubts,
    /// The variables that assertions have bound.
    pub bound: usize,
}

/// A value, with the type that it was declared to have and the file that named that type.
#[derive(Clone, Copy)]
pub(super) struct Typed<'a> {
    pub value: &'a Value,
    pub declared: &'a Type,
    pub file: FileId,
}

impl<'a> Typed<'a> {
    pub fn part(self, value: &'a Value, declared: &'a Type) -> Self {
        Self { value, declared, ..self }
    }

    pub fn with(self, declared: &'a Type) -> Self {
        Self { declared, ..self }
    }
}

const LIBRARY_HOLDERS: &str = "Weak Pin ManuallyDrop NonNull Unique OnceCell OnceLock LazyCell LazyLock \
    Ref RefMut MutexGuard RwLockReadGuard RwLockWriteGuard";

pub(super) fn is_holder(name: &str) -> bool {
    matches!(name, "Box" | "Rc" | "Arc" | "Cow" | "Cell" | "RefCell" | "UnsafeCell" | "Mutex" | "RwLock")
}

/// A number, character, boolean or string as source.
pub(super) fn literal(value: &Value) -> String {
    let float = if value.shape().type_name == "f32" { "f32" } else { "f64" };
    match (value.kind(), value.text()) {
        (ShapeKind::Float, "NaN") => format!("{float}::NAN"),
        (ShapeKind::Float, "inf") => format!("{float}::INFINITY"),
        (ShapeKind::Float, "-inf") => format!("{float}::NEG_INFINITY"),
        (ShapeKind::Str, text) => format!("{text:?}"),
        _ => value.spell(usize::MAX).text,
    }
}

/// From `1.5s` or `20ms`.
fn duration(text: &str) -> Option<String> {
    let (number, unit) = text.split_at(text.find(|letter: char| letter.is_alphabetic())?);
    let digits = 3 * ["ns", "µs", "ms", "s"].iter().position(|it| *it == unit)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let nanos: u128 = format!("{whole}{fraction:0<digits$}").parse().ok()?;
    Some(format!("std::time::Duration::new({}, {})", nanos / 1_000_000_000, nanos % 1_000_000_000))
}

impl Builder<'_> {
    pub fn unknown(&mut self, path: &str, reason: &str) -> String {
        format!("todo!({:?})", self.doubts.cannot_rebuild(path, reason).replace('{', "{{").replace('}', "}}"))
    }

    /// The declared type without aliases, or the value's own where the declaration does not tell.
    pub fn settled(&self, typed: Typed) -> Type {
        match self.names.unaliased(typed.file, typed.declared) {
            Type::Unknown | Type::Object(_) => self.names.recorded(&typed.value.content().shape().type_name),
            known => known,
        }
    }

    /// Why the type hides the value, if it does.
    pub fn obstacle(&self, typed: Typed, settled: &Type) -> Option<String> {
        let Type::Named { prefix, name, .. } = settled else {
            return (*settled == Type::Pointer).then(|| "it is a raw or function pointer".to_owned());
        };
        let is_own = self.names.recorded(&typed.value.content().shape().type_name).name() == name;
        let is_other = is_holder(name) && self.names.standard(typed.file, prefix, name).is_none();
        (!is_own && (is_other || LIBRARY_HOLDERS.split(' ').any(|it| it == name)))
            .then(|| format!("it is held in a {name}"))
    }

    pub fn build(&mut self, typed: Typed, path: &str) -> String {
        let holes = self.doubts.not_rebuilt.len();
        self.known(typed, path).unwrap_or_else(|reason| {
            self.doubts.not_rebuilt.truncate(holes);
            self.unknown(path, &reason)
        })
    }

    fn known(&mut self, typed: Typed, path: &str) -> Result<String, String> {
        let (value, settled) = (typed.value.content(), self.settled(typed));
        if let Some(reason) = lack(value).or_else(|| self.obstacle(typed, &settled)) {
            return Err(reason);
        }
        let typed = typed.part(value, &settled);
        let (name, inner) = (settled.name(), self.names.unaliased(typed.file, settled.part(0)));
        let standard = self.names.standard(typed.file, "", name);
        match (&settled, standard) {
            (Type::Reference { is_mutable, .. }, _) => self.reference(typed.with(&inner), *is_mutable, path),
            (_, Some(holder)) if is_holder(name) => {
                if matches!(name, "Rc" | "Arc") {
                    self.doubts
                        .note("Each Rc or Arc is made anew. Which of them shared a value is not recorded.");
                }
                let content = self.known(typed.with(&inner), path)?;
                let is_converted = inner.is_unsized() && !matches!(inner, Type::Object(_));
                if name == "Cow" {
                    self.doubts.note("Each Cow is made as Owned. Whether it was borrowed is not recorded.");
                }
                Ok(match name {
                    "Cow" => format!("{holder}::Owned({content})"),
                    _ if is_converted => {
                        format!("{holder}::<{}>::from({content})", self.names.spell(typed.file, &inner))
                    }
                    _ => format!("{holder}::new({content})"),
                })
            }
            (_, Some(atomic)) if name.starts_with("Atomic") && value.kind() != ShapeKind::Text => {
                Ok(format!("{atomic}::new({})", literal(value)))
            }
            _ if name.starts_with("NonZero") && value.kind() == ShapeKind::Int => {
                Ok(format!("std::num::{name}::new({}).unwrap()", value.text()))
            }
            (_, Some(wrapper))
                if matches!(name, "Wrapping" | "Saturating") && value.children().is_empty() =>
            {
                Ok(format!("{wrapper}({})", literal(value)))
            }
            _ => self.content(typed, path),
        }
    }

    /// What it points at is leaked, so that it lives as long as any signature may ask.
    fn reference(&mut self, target: Typed, is_mutable: bool, path: &str) -> Result<String, String> {
        let is_text = target.value.kind() == ShapeKind::Str && !is_mutable;
        match target.declared.name() {
            "str" if is_text => return Ok(literal(target.value)),
            "Path" if is_text => return Ok(format!("std::path::Path::new({})", literal(target.value))),
            "OsStr" if is_text => return Ok(format!("std::ffi::OsStr::new({})", literal(target.value))),
            _ => {}
        }
        let (content, sign) = (self.known(target, path)?, if is_mutable { "&mut " } else { "&" });
        Ok(match target.declared {
            Type::Slice(_) => format!("{sign}*{content}.leak()"),
            _ => format!("{sign}*Box::leak(Box::new({content}))"),
        })
    }

    /// An unsized value is made as its owner: a `str` as a `String`, a slice as a `Vec`.
    fn content(&mut self, typed: Typed, path: &str) -> Result<String, String> {
        let (value, declared) = (typed.value, typed.declared);
        let unmade = || format!("a {} cannot be made from its value", value.shape().type_name);
        match (value.kind(), value.children()) {
            (ShapeKind::Int | ShapeKind::Float | ShapeKind::Bool | ShapeKind::Char, _) => Ok(literal(value)),
            (ShapeKind::Str, _) => match declared.name() {
                "String" | "str" => Ok(format!("String::from({})", literal(value))),
                "PathBuf" | "Path" => Ok(format!("std::path::PathBuf::from({})", literal(value))),
                "OsString" | "OsStr" => Ok(format!("std::ffi::OsString::from({})", literal(value))),
                _ => Err(unmade()),
            },
            (ShapeKind::Text, _) if declared.name() == "Duration" => {
                duration(value.text()).ok_or_else(unmade)
            }
            (ShapeKind::Text, _) if declared.name() == "PhantomData" => {
                Ok("std::marker::PhantomData".to_owned())
            }
            (_, []) if *declared == Type::Tuple(Vec::new()) => Ok("()".to_owned()),
            (ShapeKind::Range, [start, end]) if matches!(declared.name(), "Range" | "RangeInclusive") => {
                let start = self.known(typed.part(start, declared.part(0)), path)?;
                let end = self.known(typed.part(end, declared.part(0)), path)?;
                Ok(format!("({start}{}{end})", value.shape().label))
            }
            (ShapeKind::List | ShapeKind::Set | ShapeKind::Map, _) => self.collection(typed, path),
            (ShapeKind::Tuple, parts) if value.shape().label.is_empty() => {
                let own = self.names.recorded(&value.shape().type_name);
                let part = |(at, part)| self.build(typed.part(part, own.part(at)), &format!("{path}.{at}"));
                let parts: Vec<_> = parts.iter().enumerate().map(part).collect();
                Ok(if let [only] = &parts[..] { format!("({only},)") } else { group("(", &parts, ")") })
            }
            (ShapeKind::Tuple, [rest]) if declared.name() == "Chars" && lack(rest).is_none() => {
                Ok(format!("{}.chars()", literal(rest)))
            }
            (ShapeKind::Record, _) if value.shape().label == "{closure}" => Err("it is a closure".to_owned()),
            (ShapeKind::Record | ShapeKind::Tuple, children) => {
                let form = self.names.form(typed.file, value)?;
                if form.hidden.contains(&true) {
                    return Err(format!("{} has fields that are private to another module", form.path));
                }
                let mut parts = Vec::new();
                for (field, value) in form.fields.iter().zip(children) {
                    let part = Typed { value, declared: &field.declared, file: form.file };
                    let code = self.build(part, &format!("{path}.{}", field.name));
                    parts.push(if form.brackets.1 == ")" { code } else { format!("{}: {code}", field.name) });
                }
                Ok(group(&format!("{}{}", form.path, form.brackets.0), &parts, form.brackets.1))
            }
            _ => Err(unmade()),
        }
    }

    fn collection(&mut self, typed: Typed, path: &str) -> Result<String, String> {
        let (value, declared) = (typed.value, typed.declared);
        let mut items = Vec::new();
        if value.kind() == ShapeKind::Map {
            for (key, item) in entries(value) {
                let place = format!("{path}[{}]", key.spell(40).text);
                let key = self.build(typed.part(key, declared.part(0)), &place);
                items.push(group("(", &[key, self.build(typed.part(item, declared.part(1)), &place)], ")"));
            }
        } else {
            for (at, item) in value.children().iter().enumerate() {
                items.push(self.build(typed.part(item, declared.part(0)), &format!("{path}[{at}]")));
            }
        }
        if declared.name().starts_with("Hash") && items.len() > 1 {
            self.doubts.note("A hash map or set may iterate in another order than it did.");
        }
        let usual_arguments = if value.kind() == ShapeKind::Map { 2 } else { 1 };
        match (declared, self.names.standard(typed.file, "", declared.name())) {
            (Type::Array(..), _) => Ok(group("[", &items, "]")),
            _ if matches!(declared, Type::Slice(_)) || declared.name() == "Vec" => {
                Ok(match items.is_empty() {
                    true => format!("Vec::<{}>::new()", self.names.spell(typed.file, declared.part(0))),
                    false => group("vec![", &items, "]"),
                })
            }
            (_, Some(name)) if items.is_empty() => Ok(format!("{name}::default()")),
            (_, Some(name)) if declared.parts().len() == usual_arguments => {
                Ok(group(&format!("{name}::from(["), &items, "])"))
            }
            _ if declared.name().ends_with("Iter") => Err("it is an iterator".to_owned()),
            _ if items.is_empty() => Ok("Default::default()".to_owned()),
            _ => Ok(group("vec![", &items, "].into_iter().collect()")),
        }
    }
}
