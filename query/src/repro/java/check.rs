//! Assertions that a Java value is as it was recorded. They go part by part, so objects need no `equals`.

use backstory_store::Value;
use backstory_store::model::ShapeKind;

use super::build::{Builder, group, is_null, string};
use super::names::{is_generated, is_jdk};
use crate::compare::is_hashed_in_java;
use crate::repro::lack;
use crate::value::{entries, is_container, item_count, own_items, unnamed};

/// A part of the outcome: the expression that reads it, of type `Object`, and its name in a comment.
pub(super) struct Part {
    pub code: String,
    pub path: String,
}

impl Part {
    pub fn named(local: &str) -> Self {
        Self { code: local.to_owned(), path: local.to_owned() }
    }

    fn then(&self, code: String, piece: &str) -> Self {
        Self { code, path: format!("{}{piece}", self.path) }
    }
}

fn assert_equals(expected: String, actual: &str) -> String {
    group("assertEquals(", &[expected, actual.to_owned()], ")") + ";"
}

impl Builder<'_> {
    /// With `before`, what is still the same is left out.
    pub fn check(&mut self, part: &Part, value: &Value, before: Option<&Value>, lines: &mut Vec<String>) {
        let (code, class) = (&part.code, value.shape().type_name.as_str());
        if before == Some(value) {
            return;
        } else if before.is_some_and(|it| self.unmade.contains(it))
            || self.unmade.contains(value) && value.kind() != ShapeKind::Omitted
        {
            return self.doubts.cannot_check(&part.path, "it may be an input that is not rebuilt");
        } else if is_null(value) {
            return lines.push(format!("assertNull({code});"));
        } else if let Some(constant) = self.constant(value) {
            return lines.push(assert_equals(constant, code));
        } else if let Some(reason) = lack(value) {
            self.doubts.cannot_check(&part.path, &reason);
        }
        let before =
            before.filter(|before| before.shape().type_name == class && before.kind() == value.kind());
        match (value.kind(), value.children()) {
            (ShapeKind::Missing | ShapeKind::Omitted, _) => {}
            (ShapeKind::Record, _) => self.check_object(part, value, before, lines),
            (ShapeKind::List | ShapeKind::Set | ShapeKind::Map, _) => {
                self.check_items(part, value, before, lines)
            }
            (ShapeKind::Str, _) if value.is_cut() => {
                lines.push(format!("assertTrue({code}.toString().startsWith({}));", string(value.text())));
            }
            (ShapeKind::Str, _) if !class.ends_with("[]") => {
                lines.push(assert_equals(string(value.text()), &format!("{code}.toString()")));
            }
            (ShapeKind::Tuple | ShapeKind::Shared, [inner])
                if class.starts_with("java.util.") && !class.contains("Adder") =>
            {
                let is_generic = class.ends_with("Optional") || class.ends_with("Reference");
                let holder = self.names.imported(class) + if is_generic { "<?>" } else { "" };
                let getter = if value.kind() == ShapeKind::Tuple { "orElseThrow" } else { "get" };
                self.check(
                    &part.then(format!("((Object) (({holder}) {code}).{getter}())"), ""),
                    inner,
                    None,
                    lines,
                );
            }
            _ => self.doubts.cannot_check(&part.path, "only its text is recorded"),
        }
    }

    fn check_object(&mut self, part: &Part, value: &Value, before: Option<&Value>, lines: &mut Vec<String>) {
        let (code, shape) = (&part.code, value.shape());
        let class = shape.type_name.as_str();
        if is_generated(class) {
            return self.doubts.cannot_check(&part.path, "it is a lambda, a mock or a proxy");
        }
        if before.is_none() {
            lines.push(assert_equals(string(class), &format!("{code}.getClass().getName()")));
        }
        if let Some(items) = own_items(value).filter(|items| is_container(items)) {
            self.check_items(part, items, before.and_then(own_items), lines);
        }
        let is_thrown = self.is_throwable(class) || part.path == "thrown";
        // `getMessage` gives the recorded message only where no class has its own.
        let has_own_message = match self.names.source_of(class) {
            Some(source) => source.contains("getMessage()"),
            None => {
                shape.fields.iter().any(|name| !["message", "cause", "suppressed"].contains(&name.as_str()))
            }
        };
        for (name, child) in shape.fields.iter().zip(value.children()).skip(unnamed(value).len()) {
            let piece = format!(".{name}");
            let read = match name.as_str() {
                "message" if is_thrown && !has_own_message => format!("((Throwable) {code}).getMessage()"),
                "cause" if is_thrown => format!("((Throwable) {code}).getCause()"),
                "message" | "suppressed" if is_thrown => String::new(),
                _ if is_jdk(class) => String::new(),
                _ => format!("field({code}, {})", string(name)),
            };
            let earlier = before.and_then(|before| before.field(name));
            if !read.is_empty() {
                self.check(&part.then(read, &piece), child, earlier, lines);
            } else if earlier != Some(child) {
                self.doubts.cannot_check(&format!("{}{piece}", part.path), "the JDK keeps it to itself");
            }
        }
    }

    fn check_items(&mut self, part: &Part, value: &Value, before: Option<&Value>, lines: &mut Vec<String>) {
        let is_map = value.kind() == ShapeKind::Map;
        let all = format!("{}({})", if is_map { "entries" } else { "items" }, part.code);
        let constants = value.children().iter().map(|item| self.constant(item)).collect::<Option<Vec<_>>>();
        let is_unordered = value.kind() == ShapeKind::Set && is_hashed_in_java(&value.shape().type_name);
        if let Some(constants) = constants.filter(|_| !is_map && value.cut_from().is_none()) {
            let expected = self.list(&constants, value.children());
            return lines.push(match is_unordered {
                true => assert_equals(
                    format!("new {}<>({expected})", self.names.imported("java.util.HashSet")),
                    &part.code,
                ),
                false => assert_equals(expected, &all),
            });
        }
        lines.extend(
            item_count(value).map(|count| assert_equals(count.to_string(), &format!("{all}.size()"))),
        );
        if is_map {
            for (key, item) in entries(value) {
                let Some(constant) = self.constant(key) else {
                    return self.doubts.cannot_check(&part.path, "its keys are objects");
                };
                let earlier =
                    before.and_then(|it| entries(it).find(|entry| entry.0 == key)).map(|entry| entry.1);
                self.check(
                    &part.then(format!("{all}.get({constant})"), &format!("[{}]", key.spell(40).text)),
                    item,
                    earlier,
                    lines,
                );
            }
        } else if is_unordered {
            self.doubts.cannot_check(&part.path, "only the number of its members is compared");
        } else {
            for (at, item) in value.children().iter().enumerate() {
                let earlier = before.and_then(|before| before.children().get(at));
                self.check(&part.then(format!("{all}.get({at})"), &format!("[{at}]")), item, earlier, lines);
            }
        }
    }
}
