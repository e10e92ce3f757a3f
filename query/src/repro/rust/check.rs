//! Assertions that a Rust value is as it was recorded. They go part by part, so types need neither `Debug`
//! nor `PartialEq`.

use backstory_store::Value;
use backstory_store::model::{FileId, ShapeKind};

use super::build::{Builder, Typed, is_holder, literal};
use super::types::Type;
use crate::repro::{group, lack};
use crate::value::{entries, item_count};

/// An expression for a value, behind some pointers.
#[derive(Clone)]
pub(super) struct Spot {
    code: String,
    pointers: usize,
    /// What the reply calls it.
    path: String,
}

impl Spot {
    pub fn new(name: &str) -> Self {
        Self { code: name.to_owned(), pointers: 0, path: name.to_owned() }
    }

    fn value(&self) -> String {
        "*".repeat(self.pointers) + &self.code
    }

    /// A field or an index, which look through pointers by themselves.
    fn then(&self, suffix: &str) -> Self {
        Self { code: format!("{}{suffix}", self.code), pointers: 0, path: format!("{}{suffix}", self.path) }
    }
}

fn is_known(value: &Value) -> bool {
    lack(value).is_none()
        && !matches!((value.kind(), value.text()), (ShapeKind::Float, "NaN") | (ShapeKind::Text, _))
        && value.children().iter().all(is_known)
}

fn assert_equal(found: String, expected: String) -> String {
    group("assert_eq!(", &[found, expected], ");")
}

impl Builder<'_> {
    /// Whether `assert_eq!` takes it.
    pub fn is_comparable(&self, file: FileId, declared: &Type) -> bool {
        let declared = self.names.unaliased(file, declared);
        let has_such_parts = || declared.parts().iter().all(|part| self.is_comparable(file, part));
        match &declared {
            Type::Reference { is_mutable, target } => !is_mutable && target.name() == "str",
            Type::Tuple(parts) => parts.len() <= 12 && has_such_parts(),
            Type::Array(..) => has_such_parts(),
            Type::Named { prefix, name, arguments } => {
                let is_special = is_holder(name) || name.starts_with("Atomic") || declared.is_unsized();
                let is_alias = name == "Result" && arguments.len() < 2;
                !(is_special || is_alias || name == "BinaryHeap")
                    && self.names.standard(file, prefix, name).is_some()
                    && has_such_parts()
            }
            _ => false,
        }
    }

    /// The expression for a value that can be compared whole.
    fn expected(&mut self, typed: Typed) -> Option<String> {
        let is_duration = typed.declared.name() == "Duration" && lack(typed.value).is_none();
        if !(is_known(typed.value) || is_duration) || !self.is_comparable(typed.file, typed.declared) {
            return None;
        }
        let doubts = std::mem::take(&mut self.doubts);
        let code = self.build(typed, "");
        std::mem::replace(&mut self.doubts, doubts).not_rebuilt.is_empty().then_some(code)
    }

    /// A pattern that matches this value alone.
    fn pattern(&self, typed: Typed) -> Option<String> {
        let (value, settled) = (typed.value, self.settled(typed));
        let own = self.names.recorded(&value.shape().type_name);
        let is_direct =
            matches!(settled, Type::Tuple(_)) || !own.name().is_empty() && own.name() == settled.name();
        let is_str =
            matches!(&settled, Type::Reference { is_mutable: false, target } if target.name() == "str");
        match value.kind() {
            _ if lack(value).is_some() => None,
            ShapeKind::Str if is_str => Some(literal(value)),
            _ if !is_direct => None,
            ShapeKind::Int | ShapeKind::Bool | ShapeKind::Char if !own.name().starts_with("NonZero") => {
                Some(literal(value))
            }
            ShapeKind::Tuple if value.shape().label.is_empty() && value.children().len() != 1 => {
                let parts = value.children().iter().enumerate();
                let parts: Option<Vec<_>> =
                    parts.map(|(at, it)| self.pattern(typed.part(it, own.part(at)))).collect();
                Some(group("(", &parts?, ")"))
            }
            ShapeKind::Record | ShapeKind::Tuple => {
                let form = self.names.form(typed.file, value).ok().filter(|it| !it.hidden.contains(&true))?;
                let mut parts = Vec::new();
                for (field, value) in form.fields.iter().zip(value.children()) {
                    let part = self.pattern(Typed { value, declared: &field.declared, file: form.file })?;
                    parts.push(if form.brackets.1 == ")" { part } else { format!("{}: {part}", field.name) });
                }
                Some(group(&format!("{}{}", form.path, form.brackets.0), &parts, form.brackets.1))
            }
            _ => None,
        }
    }

    fn bind(&mut self, path: String) -> Spot {
        self.bound += 1;
        Spot { code: format!("part_{}", self.bound), pointers: 1, path }
    }

    /// With `before`, what is still the same is left out.
    pub fn check(&mut self, spot: &Spot, typed: Typed, before: Option<&Value>, lines: &mut Vec<String>) {
        let (value, before) = (typed.value.content(), before.map(Value::content));
        if before == Some(value) {
            return;
        }
        let settled = self.settled(typed);
        let is_object = matches!(self.names.unaliased(typed.file, typed.declared), Type::Object(_));
        let absent = lack(value).filter(|_| value.cut_from().is_none());
        let hidden = is_object.then(|| "it is behind a trait object".to_owned());
        if let Some(reason) = absent.or(hidden).or_else(|| self.obstacle(typed, &settled)) {
            return self.doubts.cannot_check(&spot.path, &reason);
        }
        let typed = typed.part(value, &settled);
        if let Some(expected) = self.expected(typed) {
            let expected = if settled.name() == "String" { literal(value) } else { expected };
            return lines.push(assert_equal(spot.value(), expected));
        }
        let name =
            if self.names.standard(typed.file, "", settled.name()).is_some() { settled.name() } else { "" };
        let inner = typed.with(settled.part(0));
        let opening = match name {
            _ if matches!(settled, Type::Reference { .. })
                || matches!(name, "Box" | "Rc" | "Arc" | "Cow") =>
            {
                return self.check(
                    &Spot { pointers: spot.pointers + 1, ..spot.clone() },
                    inner,
                    before,
                    lines,
                );
            }
            "RefCell" => "try_borrow().unwrap()",
            "Mutex" => "lock().unwrap_or_else(|it| it.into_inner())",
            "RwLock" => "read().unwrap_or_else(|it| it.into_inner())",
            "Cell" if self.pattern(inner).is_some() || value.kind() == ShapeKind::Float => {
                return self.check(
                    &Spot { path: spot.path.clone(), ..spot.then(".get()") },
                    inner,
                    before,
                    lines,
                );
            }
            "Cell" | "UnsafeCell" => {
                return self.doubts.cannot_check(&spot.path, &format!("it is held in a {name}"));
            }
            _ if name.starts_with("Atomic") && value.kind() != ShapeKind::Text => {
                let loaded = format!("{}.load(std::sync::atomic::Ordering::SeqCst)", spot.code);
                return lines.push(assert_equal(loaded, literal(value)));
            }
            _ => return self.check_content(spot, typed, before, lines),
        };
        let held = self.bind(spot.path.clone());
        lines.push(format!("let {} = {}.{opening};", held.code, spot.code));
        self.check(&held, inner, before, lines);
    }

    fn check_content(&mut self, spot: &Spot, typed: Typed, before: Option<&Value>, lines: &mut Vec<String>) {
        let (value, code) = (typed.value, &spot.code);
        let before = before.filter(|before| before.shape() == value.shape());
        if let Some(reason) = lack(value) {
            self.doubts.cannot_check(&spot.path, &reason);
        }
        if let Some(pattern) = self.pattern(typed).filter(|_| before.is_none()) {
            return lines.push(group("assert!(matches!(", &[spot.value(), pattern], "));"));
        }
        let is_text = matches!(typed.declared.name(), "str" | "String");
        match value.kind() {
            ShapeKind::Float if value.text() == "NaN" => lines.push(format!("assert!({code}.is_nan());")),
            ShapeKind::Int if typed.declared.name().starts_with("NonZero") => {
                lines.push(assert_equal(format!("{code}.get()"), literal(value)))
            }
            ShapeKind::Str if is_text => lines.push(match value.cut_from() {
                Some(_) => format!("assert!({code}.starts_with({}));", literal(value)),
                None => assert_equal(format!("&{}", spot.value()), literal(value)),
            }),
            ShapeKind::Str if typed.declared.name() == "Path" && value.cut_from().is_none() => {
                lines.push(assert_equal(format!("{code}.as_os_str()"), literal(value)))
            }
            ShapeKind::List | ShapeKind::Set | ShapeKind::Map => self.check_items(spot, typed, before, lines),
            ShapeKind::Tuple if value.shape().label.is_empty() => {
                let own = self.names.recorded(&value.shape().type_name);
                for (at, part) in value.children().iter().enumerate() {
                    let earlier = before.and_then(|it| it.children().get(at));
                    self.check(&spot.then(&format!(".{at}")), typed.part(part, own.part(at)), earlier, lines);
                }
            }
            ShapeKind::Record | ShapeKind::Tuple => self.check_fields(spot, typed, before, lines),
            _ => self
                .doubts
                .cannot_check(&spot.path, &format!("a {} is not compared", value.shape().type_name)),
        }
    }

    fn check_fields(&mut self, spot: &Spot, typed: Typed, before: Option<&Value>, lines: &mut Vec<String>) {
        let form = match self.names.form(typed.file, typed.value) {
            Ok(form) => form,
            Err(reason) => return self.doubts.cannot_check(&spot.path, &reason),
        };
        let mut spots: Vec<_> = form.fields.iter().map(|it| spot.then(&format!(".{}", it.name))).collect();
        if form.is_variant {
            spots = spots.into_iter().map(|it| self.bind(it.path)).collect();
            let binding = |(field, spot): (&super::source::Field, &Spot)| match form.brackets.1 {
                ")" => spot.code.clone(),
                _ => format!("{}: {}", field.name, spot.code),
            };
            let bindings: Vec<_> = form.fields.iter().zip(&spots).map(binding).collect();
            let pattern = group(&format!("{}{}", form.path, form.brackets.0), &bindings, form.brackets.1);
            let complaint = format!("not {}", typed.value.shape().label);
            lines.push(format!("let {pattern} = &{} else {{ panic!({complaint:?}) }};", spot.value()));
        }
        for (at, (field, value)) in form.fields.iter().zip(typed.value.children()).enumerate() {
            let earlier = before.and_then(|it| it.children().get(at));
            if !form.hidden[at] {
                self.check(
                    &spots[at],
                    Typed { value, declared: &field.declared, file: form.file },
                    earlier,
                    lines,
                );
            } else if earlier != Some(value) {
                self.doubts.cannot_check(&spots[at].path, "it is private to another module");
            }
        }
    }

    fn check_items(&mut self, spot: &Spot, typed: Typed, before: Option<&Value>, lines: &mut Vec<String>) {
        let (value, declared) = (typed.value, typed.declared);
        let length =
            item_count(value).map(|count| assert_equal(format!("{}.len()", spot.code), count.to_string()));
        lines.extend(length);
        let is_indexed = matches!(declared, Type::Slice(_) | Type::Array(..))
            || matches!(declared.name(), "Vec" | "VecDeque");
        if is_indexed {
            let items = value.children().iter().map(|item| self.expected(typed.part(item, declared.part(0))));
            let items = items
                .collect::<Option<Vec<_>>>()
                .filter(|it| !it.is_empty() && declared.name() != "VecDeque");
            if let Some(items) = items {
                return lines.push(assert_equal(
                    format!("{}[..{}]", spot.code, items.len()),
                    group("[", &items, "]"),
                ));
            }
            for (at, item) in value.children().iter().enumerate() {
                let earlier = before.and_then(|it| it.children().get(at));
                self.check(
                    &spot.then(&format!("[{at}]")),
                    typed.part(item, declared.part(0)),
                    earlier,
                    lines,
                );
            }
        } else if value.kind() == ShapeKind::Map {
            for (key, item) in entries(value) {
                let Some(code) = self.expected(typed.part(key, declared.part(0))) else {
                    return self
                        .doubts
                        .cannot_check(&spot.path, "only the number of its entries is compared");
                };
                let earlier = before.and_then(|it| entries(it).find(|entry| entry.0 == key)).map(|it| it.1);
                self.check(
                    &spot.then(&format!("[&{code}]")),
                    typed.part(item, declared.part(1)),
                    earlier,
                    lines,
                );
            }
        } else if !value.children().is_empty() {
            self.doubts.cannot_check(&spot.path, "only the number of its items is compared");
        }
    }
}
