//! Expressions that make recorded Python values anew.

use backstory_store::Value;
use backstory_store::model::{FileId, Language, ShapeKind};

use super::imports::{Imports, is_identifier};
use crate::repro::{Doubts, group, lack};
use crate::value::{entries, unnamed};

/// The built-in exceptions whose arguments are all their state.
const EXCEPTIONS: &str = "ArithmeticError AssertionError AttributeError EOFError Exception IndexError KeyError \
    LookupError NameError NotImplementedError OverflowError RecursionError RuntimeError TypeError ValueError \
    ZeroDivisionError";

pub(super) struct Builder<'a> {
    pub imports: Imports<'a>,
    pub doubts: Doubts,
    /// The function's file and its class, which settle what a receiver's class name means.
    pub owner: Option<(FileId, &'a str)>,
    pub uses_rebuilt: bool,
    /// The mutable objects that have been made, in which equal ones are looked for.
    pub made: Vec<Value>,
    /// The values for which a placeholder stands.
    pub unmade: Vec<Value>,
}

pub(super) fn string(text: &str) -> String {
    Value::leaf(ShapeKind::Str, Language::Python, "str", text).spell(usize::MAX).text
}

pub(super) fn attribute(path: &str, name: &str) -> String {
    if is_identifier(name) { format!("{path}.{name}") } else { format!("getattr({path}, {})", string(name)) }
}

/// The module that makes a value whose text is an expression. The recorder wrote that text from numbers
/// and quoted strings.
fn maker(value: &Value) -> Option<&'static str> {
    let (text, class) = (value.text(), value.shape().type_name.as_str());
    let is_call = text.strip_prefix(class).is_some_and(|rest| rest.starts_with('('));
    match class {
        "NoneType" | "ellipsis" | "NotImplementedType" => {
            matches!(text, "None" | "Ellipsis" | "NotImplemented").then_some("")
        }
        "complex" => text.chars().all(|letter| "0123456789.e+-j()".contains(letter)).then_some(""),
        "str" => text.starts_with(['\'', '"']).then_some(""),
        "Decimal" => is_call.then_some("decimal"),
        "UUID" => is_call.then_some("uuid"),
        "PosixPath" | "PurePosixPath" => is_call.then_some("pathlib"),
        "date" | "datetime" | "time" | "timedelta" | "timezone" => {
            (text.starts_with("datetime.") && !text.contains('<') && !text.contains(".."))
                .then_some("datetime")
        }
        _ => None,
    }
}

/// Whether `==` with a rebuilt copy tells all about it, and runs none of the program's code.
pub(super) fn is_plain(value: &Value) -> bool {
    let class = value.shape().type_name.as_str();
    lack(value).is_none()
        && value.children().iter().all(is_plain)
        && match value.kind() {
            ShapeKind::Text => maker(value).is_some() && !value.text().contains("NaN"),
            ShapeKind::Float => class == "float" && value.text() != "nan",
            ShapeKind::Record => false,
            _ => is_built_in(class),
        }
}

fn is_built_in(class: &str) -> bool {
    "int float bool str bytes bytearray list tuple set frozenset dict range slice"
        .split(' ')
        .any(|it| it == class)
}

impl Builder<'_> {
    pub fn unknown(&mut self, path: &str, reason: &str) -> String {
        format!("Unknown({})", string(&self.doubts.cannot_rebuild(path, reason)))
    }

    pub fn build(&mut self, value: &Value, path: &str) -> String {
        let holes = self.doubts.not_rebuilt.len();
        let code = self.known(value, path).unwrap_or_else(|reason| {
            self.doubts.not_rebuilt.truncate(holes);
            self.unmade.push(value.clone());
            self.unknown(path, &reason)
        });
        if self.doubts.not_rebuilt.len() == holes {
            self.look_for_twin(value);
        }
        code
    }

    fn look_for_twin(&mut self, value: &Value) {
        let is_object = value.kind() == ShapeKind::Record;
        if is_object && value.children().is_empty() {
            self.doubts
                .note("An object without attributes is made anew. If it is a sentinel, use the original.");
        } else if (is_object || crate::value::is_container(value)) && !value.children().is_empty() {
            match self.made.iter().find(|earlier| *earlier == value) {
                Some(_) => {
                    self.doubts.note("Equal parts are made as separate objects. They may have been one.")
                }
                None => self.made.push(value.clone()),
            }
        }
    }

    fn known(&mut self, value: &Value, path: &str) -> Result<String, String> {
        if let Some(reason) = lack(value) {
            return Err(reason);
        }
        let class = value.shape().type_name.as_str();
        let content = match value.kind() {
            ShapeKind::Text => return self.text(value),
            ShapeKind::Record => return self.instance(value, path),
            ShapeKind::Member => return self.member(value),
            _ => self.content(value, path)?,
        };
        match class {
            "frozenset" | "bytearray" => Ok(format!("{class}({content})")),
            "range" | "slice" => Ok(format!("{class}{content}")),
            _ if is_built_in(class) => Ok(content),
            "OrderedDict" | "Counter" => {
                Ok(format!("{}({content})", self.imports.name("collections", class)))
            }
            "defaultdict" => {
                let factory = self.unknown(&attribute(path, "default_factory"), "not recorded");
                Ok(group(&format!("{}(", self.imports.name("collections", class)), &[factory, content], ")"))
            }
            "deque" => {
                self.doubts.note("A deque's maxlen is not recorded. It is made without one.");
                Ok(format!("{}({content})", self.imports.name("collections", class)))
            }
            _ => {
                let class = self.class(value)?;
                if !crate::value::is_container(value) {
                    self.doubts.note(format!("Of a {class} the content is recorded, but no attributes."));
                }
                self.uses_rebuilt = true;
                Ok(group("rebuilt(", &[class, content], ")"))
            }
        }
    }

    /// A value as the built-in type that it derives from.
    pub fn content(&mut self, value: &Value, path: &str) -> Result<String, String> {
        if let Some(reason) = lack(value) {
            return Err(reason);
        }
        let text = value.text();
        let (open, close) = match (value.kind(), value.children().len()) {
            (ShapeKind::Float, _) if text.ends_with(char::is_alphabetic) => {
                return Ok(format!("float({})", string(text)));
            }
            (ShapeKind::Bytes, _) => {
                return Ok(Value::leaf(ShapeKind::Bytes, Language::Python, "", text).spell(usize::MAX).text);
            }
            (ShapeKind::Int | ShapeKind::Float | ShapeKind::Bool | ShapeKind::Str, _) => {
                return Ok(value.spell(usize::MAX).text);
            }
            (ShapeKind::Map, _) => {
                let entry = |(key, item): (&Value, &Value)| {
                    let place = format!("{path}[{}]", key.spell(40).text);
                    Ok(format!("{}: {}", self.key(key, path)?, self.build(item, &place)))
                };
                return Ok(group("{", &entries(value).map(entry).collect::<Result<Vec<_>, String>>()?, "}"));
            }
            (ShapeKind::Set, 0) => return Ok("set()".to_owned()),
            (ShapeKind::Set, _) => {
                let members = value.children().iter().map(|member| self.key(member, path));
                return Ok(group("{", &members.collect::<Result<Vec<_>, _>>()?, "}"));
            }
            (ShapeKind::Tuple, 1) => {
                return Ok(format!("({},)", self.build(&value.children()[0], &format!("{path}[0]"))));
            }
            (ShapeKind::Tuple, _) => ("(", ")"),
            (ShapeKind::List, _) => ("[", "]"),
            _ => return Err(format!("a {} cannot be made from its value", value.shape().type_name)),
        };
        let items = value.children().iter().enumerate();
        let items: Vec<_> = items.map(|(at, item)| self.build(item, &format!("{path}[{at}]"))).collect();
        Ok(group(open, &items, close))
    }

    /// A key is hashed at once, so no placeholder can be part of it.
    fn key(&mut self, key: &Value, path: &str) -> Result<String, String> {
        let holes = self.doubts.not_rebuilt.len();
        let code = self.build(key, path);
        self.doubts.not_rebuilt.get(holes).map_or(Ok(code), |hole| Err(format!("of a key, {}", hole.reason)))
    }

    fn text(&mut self, value: &Value) -> Result<String, String> {
        let (text, class) = (value.text(), value.shape().type_name.as_str());
        let between = |start: &str, end: &str| {
            text.strip_prefix(start)?.strip_suffix(end).filter(|name| name.split('.').all(is_identifier))
        };
        match maker(value) {
            Some("") => return Ok(text.to_owned()),
            Some("datetime") => {
                let mut text = text.to_owned();
                for module in ["datetime", "zoneinfo"] {
                    if text.contains(&format!("{module}.")) {
                        let spelled = self.imports.module(module);
                        text = text.replace(&format!("={module}."), &format!("={spelled}."));
                    }
                }
                return Ok(text.replacen("datetime", &self.imports.module("datetime"), 1));
            }
            Some(module) => return Ok(self.imports.name(module, class) + &text[class.len()..]),
            None => {}
        }
        if let Some(module) = between("<module '", "'>") {
            return Ok(self.imports.module(module));
        }
        if let Some(path) = between("<class '", "'>").or(between("<enum '", "'>")) {
            if is_built_in(path) || path == "object" || EXCEPTIONS.split(' ').any(|it| it == path) {
                return Ok(path.to_owned());
            }
            for (at, _) in path.match_indices('.') {
                let (module, name) = (&path[..at], &path[at + 1..]);
                if self.imports.homes(name, ".<body>").iter().any(|home| home.1 == module) {
                    return Ok(self.imports.name(module, name));
                }
            }
        }
        if let Some(name) = between("<function ", ">")
            && let [(_, module)] = self.imports.homes(name, "")[..]
        {
            return Ok(self.imports.name(module, name));
        }
        Err(format!("{} cannot be made from its name", value.spell(60).text))
    }

    fn member(&mut self, value: &Value) -> Result<String, String> {
        let class = self.class(value)?;
        match (value.shape().label.rsplit_once('.'), value.children()) {
            (Some((_, name)), _) if is_identifier(name) => Ok(format!("{class}.{name}")),
            (_, [number]) if is_plain(number) => Ok(format!("{class}({})", self.content(number, "")?)),
            _ => Err("the member has no name".to_owned()),
        }
    }

    fn instance(&mut self, value: &Value, path: &str) -> Result<String, String> {
        let name = value.shape().type_name.as_str();
        let class = match self.class(value) {
            Ok(class) => class,
            _ if EXCEPTIONS.split(' ').any(|it| it == name) => name.to_owned(),
            _ if name == "SimpleNamespace" => self.imports.name("types", name),
            Err(reason) => return Err(reason),
        };
        let mut parts = vec![class];
        for content in unnamed(value) {
            // The items of a subclass have its type, and an exception's arguments their own.
            parts.push(match content.shape().type_name == name || content.kind() == ShapeKind::Omitted {
                true => self.content(content, path)?,
                false => self.known(content, path)?,
            });
        }
        for (field, child) in value.shape().fields.iter().zip(value.children()).skip(parts.len() - 1) {
            let code = self.build(child, &attribute(path, field));
            parts.push(match is_identifier(field) {
                true => format!("{field}={code}"),
                false => format!("**{{{}: {code}}}", string(field)),
            });
        }
        self.uses_rebuilt = true;
        Ok(group("rebuilt(", &parts, ")"))
    }

    fn class(&mut self, value: &Value) -> Result<String, String> {
        let name = value.shape().type_name.as_str();
        if !name.split('.').all(is_identifier) {
            return Err(format!("the class {name} is local to a function"));
        }
        let mut homes = self.imports.homes(name, ".<body>");
        if homes.is_empty() {
            homes = self.imports.makers(name);
        }
        if homes.len() > 1 && self.owner.is_some_and(|(_, owner)| owner == name) {
            homes.retain(|home| self.owner.is_some_and(|(file, _)| file == home.0));
        }
        let names_all = |source: &str| value.shape().fields.iter().all(|field| source.contains(field));
        if homes.len() > 1 {
            homes.retain(|home| names_all(self.imports.source(home.0)));
            if homes.len() != 1 {
                return Err(format!("several modules have a class {name}"));
            }
        }
        let (file, module) = homes.first().ok_or_else(|| format!("the module of {name} is not recorded"))?;
        if !names_all(self.imports.source(*file)) {
            self.doubts
                .note(format!("{name} is taken to be {module}'s, the only recorded class of that name."));
        }
        Ok(self.imports.name(module, name))
    }
}
