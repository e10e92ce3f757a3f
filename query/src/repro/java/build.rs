//! Expressions that make recorded Java values anew.

use backstory_store::Value;
use backstory_store::model::{Language, ShapeKind};

use super::names::{Names, is_generated, is_identifier, is_jdk, split};
use crate::repro::{Doubts, lack};
use crate::value::{entries, unnamed};

/// The classes of `java.time` that read back what they print.
const PARSED: &str = "Duration Instant LocalDate LocalDateTime LocalTime MonthDay OffsetDateTime OffsetTime Period \
    Year YearMonth ZonedDateTime";
/// Those that can be made from another collection, or empty.
const COLLECTIONS: &str = "ArrayDeque ArrayList ConcurrentHashMap ConcurrentLinkedDeque ConcurrentLinkedQueue \
    ConcurrentSkipListMap ConcurrentSkipListSet CopyOnWriteArrayList HashMap HashSet Hashtable LinkedHashMap \
    LinkedHashSet LinkedList PriorityQueue Properties TreeMap TreeSet Vector";

pub(super) struct Builder<'a> {
    pub names: Names<'a>,
    pub doubts: Doubts,
    /// Some expression's type is wider than its value's, so the whole needs a cast.
    pub is_loose: bool,
    /// The values for which a placeholder stands.
    pub unmade: Vec<Value>,
    /// The objects that have been made, in which equal ones are looked for.
    pub made: Vec<Value>,
}

pub(super) fn string(text: &str) -> String {
    Value::leaf(ShapeKind::Str, Language::Java, "java.lang.String", text).spell(usize::MAX).text
}

/// Items between brackets. Java allows no comma after the last argument.
pub(super) fn group(open: &str, items: &[String], close: &str) -> String {
    let grouped = crate::repro::group(open, items, close);
    match grouped.strip_suffix(&format!(",\n{close}")) {
        Some(start) => format!("{start}{close}"),
        None => grouped,
    }
}

pub(super) fn is_null(value: &Value) -> bool {
    value.shape().type_name == "null"
}

fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|it| it == name)
}

/// The primitive that a box holds.
fn unboxed(class: &str) -> String {
    match class.strip_prefix("java.lang.") {
        Some("Integer") => "int".to_owned(),
        Some(other) => other.to_lowercase(),
        None => class.to_owned(),
    }
}

impl Builder<'_> {
    /// A recording holds no superclasses, so it goes by the class's name and by what that extends.
    pub fn is_throwable(&self, class: &str) -> bool {
        let is_named_so =
            |name: &str| ["Exception", "Error", "Throwable"].iter().any(|end| name.ends_with(end));
        let declaration = format!("class {} extends ", class.rsplit(['.', '$']).next().unwrap_or(class));
        let parent =
            || self.names.source_of(class)?.split_once(&declaration)?.1.split([' ', '{', '\n']).next();
        is_named_so(class) || parent().is_some_and(is_named_so)
    }

    pub fn unknown(&mut self, path: &str, reason: &str) -> String {
        self.is_loose = true;
        format!("(Object) unknown({})", string(&self.doubts.cannot_rebuild(path, reason)))
    }

    pub fn build(&mut self, value: &Value, path: &str) -> String {
        let holes = self.doubts.not_rebuilt.len();
        self.known(value, path).unwrap_or_else(|reason| {
            self.doubts.not_rebuilt.truncate(holes);
            self.unmade.push(value.clone());
            self.unknown(path, &reason)
        })
    }

    fn known(&mut self, value: &Value, path: &str) -> Result<String, String> {
        if let Some(reason) = lack(value) {
            return Err(reason);
        }
        let class = value.shape().type_name.as_str();
        if matches!(value.kind(), ShapeKind::Record | ShapeKind::List | ShapeKind::Map)
            && !value.children().is_empty()
        {
            match self.made.contains(value) {
                true => self.doubts.note("Equal parts are made as separate objects. They may have been one."),
                false => self.made.push(value.clone()),
            }
        }
        let made = match (value.kind(), value.children()) {
            (ShapeKind::Record, _) => return self.instance(value, path),
            (ShapeKind::List | ShapeKind::Set, _) => return self.collection(value, path),
            (ShapeKind::Map, _) => return self.map(value, path),
            (ShapeKind::Tuple, [inner]) if class.starts_with("java.util.Optional") => {
                let inner = self.part(inner, path)?;
                Some(format!("{}.of({inner})", self.names.imported(class)))
            }
            (ShapeKind::Shared, [inner]) if class.starts_with("java.util.concurrent.atomic.Atomic") => {
                let (inner, diamond) =
                    (self.build(inner, path), if class.ends_with("Reference") { "<>" } else { "" });
                Some(format!("new {}{diamond}({inner})", self.names.imported(class)))
            }
            (ShapeKind::Str, _) if ["java.lang.StringBuilder", "java.lang.StringBuffer"].contains(&class) => {
                Some(format!("new {}({})", split(class).1, string(value.text())))
            }
            _ => self.constant(value),
        };
        made.ok_or_else(|| format!("a {} cannot be made from its value", split(class).1))
    }

    /// An expression for a value that `equals` tells all about, and runs none of the program's code for.
    pub fn constant(&mut self, value: &Value) -> Option<String> {
        let (class, text) = (value.shape().type_name.as_str(), value.text());
        let primitive = unboxed(class);
        Some(match value.kind() {
            _ if lack(value).is_some() => return None,
            _ if is_null(value) => "null".to_owned(),
            ShapeKind::Int | ShapeKind::Float if class.starts_with("java.math.") => {
                format!("new {}({})", self.names.imported(class), string(text))
            }
            ShapeKind::Int if primitive == "long" => format!("{text}L"),
            ShapeKind::Int if primitive == "int" => text.to_owned(),
            ShapeKind::Int if primitive == "byte" || primitive == "short" => format!("({primitive}) {text}"),
            ShapeKind::Float if primitive == "float" || primitive == "double" => {
                let (boxed, suffix) = if primitive == "float" { ("Float", "f") } else { ("Double", "") };
                match text {
                    "NaN" => format!("{boxed}.NaN"),
                    "Infinity" => format!("{boxed}.POSITIVE_INFINITY"),
                    "-Infinity" => format!("{boxed}.NEGATIVE_INFINITY"),
                    _ => format!("{text}{suffix}"),
                }
            }
            ShapeKind::Bool | ShapeKind::Char => value.spell(usize::MAX).text,
            ShapeKind::Str if class == "java.lang.String" => string(text),
            ShapeKind::Text => return self.by_text(class, text),
            _ => return None,
        })
    }

    fn by_text(&mut self, class: &str, text: &str) -> Option<String> {
        let (package, simple) = split(class);
        let (owner, maker) = match (package, simple) {
            _ if text.starts_with('<') => return None,
            ("java.time", _) if is_among(simple, PARSED) => (class, "parse"),
            ("java.time", "ZoneOffset") => (class, "of"),
            ("java.time", "ZoneRegion") => ("java.time.ZoneId", "of"),
            ("java.util", "UUID") => (class, "fromString"),
            ("java.net", "URI") => (class, "create"),
            ("sun.nio.fs", "UnixPath") => ("java.nio.file.Path", "of"),
            ("java.io", "File") => {
                return Some(format!("new {}({})", self.names.imported(class), string(text)));
            }
            ("java.util", "Date") => {
                let instant = self.by_text("java.time.Instant", text)?;
                return Some(format!("{}.from({instant})", self.names.imported(class)));
            }
            ("java.util", "Locale") if text.matches('_').count() <= 1 => {
                return Some(format!(
                    "{}.forLanguageTag({})",
                    self.names.imported(class),
                    string(&text.replace('_', "-"))
                ));
            }
            ("java.util", _) if text.ends_with(".empty") => {
                return Some(format!("{}.empty()", self.names.imported(class)));
            }
            ("java.time", "DayOfWeek" | "Month")
            | ("java.math", "RoundingMode")
            | ("java.util.concurrent", "TimeUnit") => {
                return Some(format!("{}.{text}", self.names.imported(class)));
            }
            // Only an enum's constant is kept as text outside the JDK.
            _ if !is_jdk(class) && is_identifier(text) => {
                return Some(match self.names.visible(class) {
                    Some(name) => format!("{name}.{text}"),
                    None => {
                        self.is_loose = true;
                        format!("declared({}, {}).get(null)", self.names.class_object(class).0, string(text))
                    }
                });
            }
            _ => return None,
        };
        Some(format!("{}.{maker}({})", self.names.imported(owner), string(text)))
    }

    /// A part for which no placeholder can stand, since it is hashed or may not be null.
    fn part(&mut self, value: &Value, path: &str) -> Result<String, String> {
        let holes = self.doubts.not_rebuilt.len();
        let code = self.build(value, path);
        self.doubts.not_rebuilt.get(holes).map_or(Ok(code), |hole| Err(format!("of a part, {}", hole.reason)))
    }

    /// `List.of` takes no null, and spreads an array that stands alone.
    pub fn list(&mut self, items: &[String], values: &[Value]) -> String {
        let is_spread = matches!(values, [only] if is_null(only) || only.shape().type_name.ends_with("[]"));
        let (class, maker) =
            match items.iter().any(|item| item == "null" || item.starts_with("(Object) unknown(")) {
                _ if is_spread => ("java.util.Collections", "singletonList"),
                true => ("java.util.Arrays", "asList"),
                false => ("java.util.List", "of"),
            };
        group(&format!("{}.{maker}(", self.names.imported(class)), items, ")")
    }

    /// The class that is made for a collection: its own, or else `usual` in the place of a view or a wrapper.
    fn collection_class(&mut self, class: &str, usual: &str) -> Result<String, String> {
        let simple = split(class).1;
        if !is_jdk(class) {
            return Err(format!("a {simple} extends one of the JDK's collections"));
        }
        if ["Tree", "SkipList", "Priority"].iter().any(|mark| simple.contains(mark)) {
            self.doubts.note(format!("A {simple} is made without a comparator."));
        }
        if simple == "LinkedHashMap" {
            self.doubts.note("A LinkedHashMap is made in insertion order, even if it kept access order.");
        }
        if is_among(simple, COLLECTIONS) {
            return Ok(self.names.imported(class));
        }
        self.is_loose = true;
        self.doubts.note(format!("A {simple} is made as a plain {}.", split(usual).1));
        Ok(self.names.imported(usual))
    }

    fn collection(&mut self, value: &Value, path: &str) -> Result<String, String> {
        let (class, is_set) = (value.shape().type_name.as_str(), value.kind() == ShapeKind::Set);
        let was_loose = std::mem::take(&mut self.is_loose);
        let item = |(at, item)| match is_set {
            true => self.part(item, path),
            false => Ok(self.build(item, &format!("{path}[{at}]"))),
        };
        let items = value.children().iter().enumerate().map(item).collect::<Result<Vec<_>, _>>();
        let has_loose_items = self.is_loose;
        self.is_loose |= was_loose;
        let items = items?;
        if let Some(item_class) = class.strip_suffix("[]") {
            return Ok(match self.names.visible(class).filter(|_| !has_loose_items) {
                Some(name) => group(&format!("new {name} {{"), &items, "}"),
                None => {
                    self.is_loose = true;
                    // Passed one by one, a single array would be taken for all the items.
                    let all = group("new Object[] {", &items, "}");
                    format!("array({}, {all})", self.names.class_object(item_class).0)
                }
            });
        }
        let list = self.list(&items, value.children());
        Ok(match class {
            _ if class.starts_with("java.util.ImmutableCollections$List") => list,
            _ if class.starts_with("java.util.ImmutableCollections$Set") => {
                format!("{}.copyOf({list})", self.names.imported("java.util.Set"))
            }
            _ => {
                let name = self.collection_class(
                    class,
                    if is_set { "java.util.LinkedHashSet" } else { "java.util.ArrayList" },
                )?;
                format!("new {name}<>({})", if items.is_empty() { "" } else { &list })
            }
        })
    }

    fn map(&mut self, value: &Value, path: &str) -> Result<String, String> {
        let class = value.shape().type_name.as_str();
        let mut parts = Vec::new();
        for (key, item) in entries(value) {
            parts.push(format!(
                "{}, {}",
                self.part(key, path)?,
                self.build(item, &format!("{path}[{}]", key.spell(40).text))
            ));
        }
        // `Map.of` takes up to ten entries, and no null.
        if class.starts_with("java.util.ImmutableCollections")
            && parts.len() <= 10
            && !value.is_cut()
            && !self.is_loose
        {
            return Ok(group(&format!("{}.of(", self.names.imported("java.util.Map")), &parts, ")"));
        }
        let name = self.collection_class(class, "java.util.LinkedHashMap")?;
        let empty = format!("new {name}{}()", if name.ends_with("Properties") { "" } else { "<>" });
        Ok(if parts.is_empty() { empty } else { group("filled(", &[vec![empty], parts].concat(), ")") })
    }

    fn instance(&mut self, value: &Value, path: &str) -> Result<String, String> {
        let (shape, class) = (value.shape(), value.shape().type_name.as_str());
        let simple = split(class).1;
        if class == "java.lang.Object" {
            self.doubts.note("A plain Object is made anew. If it is a sentinel, use the original.");
            return Ok("new Object()".to_owned());
        } else if !class.ends_with(&shape.label)
            && let Some(constant) = self.by_text(class, &shape.label)
        {
            // An enum whose fields can change is recorded with them, under its constant's name.
            self.doubts.note(format!("The fields of {constant} are not set to their recorded values."));
            return Ok(constant);
        } else if is_generated(class) {
            return Err("it is a lambda, a mock or a proxy".to_owned());
        } else if is_jdk(class) || self.is_throwable(class) || !unnamed(value).is_empty() {
            return Err(format!("a {simple} has fields that the JDK keeps to itself"));
        }
        // The fields are passed as objects, whatever their own types.
        let was_loose = self.is_loose;
        let (class_object, is_exact) = self.names.class_object(class);
        let mut parts = vec![class_object];
        for (field, child) in shape.fields.iter().zip(value.children()) {
            parts.push(format!("{}, {}", string(field), self.build(child, &format!("{path}.{field}"))));
        }
        self.is_loose = was_loose || !is_exact;
        Ok(group("rebuilt(", &parts, ")"))
    }
}
