//! Assertions that a Python value is as it was recorded. They go part by part, so objects need no `__eq__`.

use backstory_store::Value;
use backstory_store::model::ShapeKind;

use super::build::{Builder, attribute, is_plain, string};
use crate::repro::lack;
use crate::value::{entries, is_container, item_count, own_items, unnamed};

impl Builder<'_> {
    /// With `before`, what is still the same is left out.
    pub fn check(&mut self, path: &str, value: &Value, before: Option<&Value>, lines: &mut Vec<String>) {
        if before == Some(value) {
            return;
        }
        let is_unmade = |it: &Value| self.unmade.contains(it);
        if before.is_some_and(is_unmade) || is_unmade(value) && value.kind() != ShapeKind::Omitted {
            return self.doubts.cannot_check(path, "it may be an input that is not rebuilt");
        }
        let (class, text) = (value.shape().type_name.as_str(), value.text());
        let before =
            before.filter(|before| before.shape().type_name == class && before.kind() == value.kind());
        if is_plain(value) {
            let is_constant = value.kind() == ShapeKind::Bool || class == "NoneType";
            let (relation, code) = (if is_constant { "is" } else { "==" }, self.build_plain(value));
            return lines.push(format!("assert {path} {relation} {code}"));
        }
        if let Some(reason) = lack(value) {
            self.doubts.cannot_check(path, &reason);
        }
        match value.kind() {
            ShapeKind::Missing | ShapeKind::Omitted => return,
            ShapeKind::Float if text == "nan" => return lines.push(format!("assert {path} != {path}")),
            _ if before.is_none() && !matches!(class, "list" | "tuple" | "dict" | "str" | "set") => {
                lines.push(type_check(path, class))
            }
            _ => {}
        }
        match value.kind() {
            ShapeKind::Record => {
                match own_items(value) {
                    Some(items) if items.shape().type_name == class => {
                        self.check_items(path, items, before.and_then(own_items), lines)
                    }
                    _ if unnamed(value).is_empty() => {}
                    _ => self.check_arguments(path, value, lines),
                }
                let fields = value.shape().fields.iter().zip(value.children());
                for (name, child) in fields.skip(unnamed(value).len()) {
                    self.check(&attribute(path, name), child, before.and_then(|it| it.field(name)), lines);
                }
                let earlier = before.iter().flat_map(|before| &before.shape().fields);
                for gone in earlier.filter(|name| value.field(name).is_none() && value.cut_from().is_none()) {
                    lines.push(format!("assert {} not in vars({path})", string(gone)));
                }
            }
            ShapeKind::Member => {
                let number = value.children().first().filter(|number| is_plain(number));
                match (value.shape().label.rsplit_once('.'), number) {
                    (Some((_, name)), _) => lines.push(format!("assert {path}.name == {}", string(name))),
                    (_, Some(number)) => self.check(&format!("{path}.value"), number, None, lines),
                    _ => self.doubts.cannot_check(path, "only its type is known"),
                }
            }
            ShapeKind::Text => self.doubts.cannot_check(path, "only its type is compared"),
            ShapeKind::List | ShapeKind::Tuple | ShapeKind::Map | ShapeKind::Set => {
                self.check_items(path, value, before, lines)
            }
            _ => {
                let whole = Value::new(None, value.shape().clone(), text, Vec::new(), None);
                lines.extend(self.content(&whole, path).map(|code| match value.cut_from() {
                    Some(_) => format!("assert {path}.startswith({code})"),
                    None => format!("assert {path} == {code}"),
                }));
            }
        }
    }

    /// An expected value says nothing about which inputs were one object.
    fn build_plain(&mut self, value: &Value) -> String {
        let (made, notes) = (std::mem::take(&mut self.made), self.doubts.notes.len());
        let code = self.build(value, "");
        self.made = made;
        self.doubts.notes.truncate(notes);
        code
    }

    fn check_arguments(&mut self, path: &str, exception: &Value, lines: &mut Vec<String>) {
        // The library's other records have unnamed parts too, as an array has its items.
        if matches!(exception.shape().type_name.as_str(), "ndarray") {
            return self.doubts.cannot_check(path, "an array's items are not compared");
        }
        for (at, argument) in unnamed(exception).iter().enumerate() {
            self.check(&format!("{path}.args[{at}]"), argument, None, lines);
        }
    }

    fn check_items(&mut self, path: &str, value: &Value, before: Option<&Value>, lines: &mut Vec<String>) {
        if before == Some(value) || !is_container(value) && value.kind() != ShapeKind::Tuple {
            return;
        }
        lines.extend(item_count(value).map(|count| format!("assert len({path}) == {count}")));
        let is_whole = value.cut_from().is_none() && value.children().iter().all(is_plain);
        match value.kind() {
            ShapeKind::Map => {
                // A subclass's own look-up might change it.
                let is_dict = value.shape().type_name == "dict";
                let map = if is_dict { path.to_owned() } else { format!("dict(dict.items({path}))") };
                for (key, item) in entries(value) {
                    if !is_plain(key) {
                        return self.doubts.cannot_check(path, "its keys are objects");
                    }
                    let earlier = before.and_then(|it| entries(it).find(|entry| entry.0 == key));
                    let place = format!("{map}[{}]", self.build_plain(key));
                    self.check(&place, item, earlier.map(|entry| entry.1), lines);
                }
            }
            ShapeKind::Set if is_whole => {
                lines.extend(self.content(value, path).map(|code| format!("assert set({path}) == {code}")))
            }
            ShapeKind::Set => self.doubts.cannot_check(path, "only the number of its members is compared"),
            _ => {
                let is_indexed = matches!(value.shape().type_name.as_str(), "list" | "tuple");
                let list = if is_indexed { path.to_owned() } else { format!("list({path})") };
                if !value.children().is_empty() && value.children().iter().all(is_plain) {
                    let items: Vec<_> = value.children().iter().map(|item| self.build_plain(item)).collect();
                    let start = format!("assert list({path})[:{}] == [", items.len());
                    return lines.push(crate::repro::group(&start, &items, "]"));
                }
                for (at, item) in value.children().iter().enumerate() {
                    self.check(
                        &format!("{list}[{at}]"),
                        item,
                        before.and_then(|it| it.children().get(at)),
                        lines,
                    );
                }
            }
        }
    }
}

fn type_check(path: &str, class: &str) -> String {
    format!("assert type({path}).__name__ == {}", string(class.rsplit('.').next().unwrap_or(class)))
}
