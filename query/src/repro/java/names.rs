//! How a test in one package spells classes, and which of them it cannot see.

use std::collections::{BTreeMap, BTreeSet};

use backstory_store::model::{FileId, Language};

use crate::Result;
use crate::names::path_ends_with;
use crate::run::Run;

const PRIMITIVES: [&str; 8] = ["boolean", "byte", "char", "double", "float", "int", "long", "short"];
const JAVA_LANG: &str = "Boolean Byte CharSequence Character Comparable Double Exception Float Integer Iterable Long \
    Number Object Runnable RuntimeException Short String StringBuffer StringBuilder Throwable";

pub(super) struct Names<'a> {
    run: &'a Run<'a>,
    pub package: String,
    /// The source of the function under test.
    source: &'a str,
    /// The binary names of the classes of recorded values and functions.
    known: BTreeSet<String>,
    /// By the simple name.
    imports: BTreeMap<String, String>,
}

pub(super) fn is_jdk(class: &str) -> bool {
    ["java.", "javax.", "jdk.", "sun.", "com.sun."].iter().any(|start| class.starts_with(start))
}

pub(super) fn is_generated(class: &str) -> bool {
    ["$$Lambda", "$MockitoMock$", "$Proxy"].iter().any(|mark| class.contains(mark))
}

pub(super) fn is_identifier(word: &str) -> bool {
    word.starts_with(|first: char| !first.is_numeric()) && word.chars().all(is_word)
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '$'
}

/// The package and the rest of a binary name.
pub(super) fn split(class: &str) -> (&str, &str) {
    class.rsplit_once('.').unwrap_or(("", class))
}

/// The binary name of the class of `shop.Cart.Line.total`. Its file's folders tell where the package ends.
pub(super) fn class_of(function: &str, path: &str) -> String {
    let segments: Vec<_> = function.split('.').collect();
    let owner = &segments[..segments.len() - 1];
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let by_folder = (1..owner.len()).rfind(|count| path_ends_with(folder, &owner[..*count].join("/")));
    let by_capital = || owner.iter().position(|segment| segment.starts_with(char::is_uppercase));
    let (package, classes) =
        owner.split_at(by_folder.or_else(by_capital).unwrap_or(owner.len().saturating_sub(1)));
    package.iter().map(|segment| format!("{segment}.")).chain([classes.join("$")]).collect()
}

impl<'a> Names<'a> {
    pub fn new(run: &'a Run<'a>, class: &str, file: FileId) -> Result<Self> {
        let shapes = run.recording.shapes()?.iter().filter(|shape| shape.language == Language::Java);
        let mut known: BTreeSet<_> =
            shapes.map(|shape| shape.type_name.trim_end_matches("[]").to_owned()).collect();
        let functions =
            run.functions.iter().filter(|it| it.language == Language::Java && !it.name.ends_with("<lambda>"));
        known.extend(functions.map(|function| class_of(&function.name, run.path(function.file))));
        let source =
            run.recording.source(file)?.filter(|_| run.path(file).ends_with(".java")).unwrap_or_default();
        Ok(Self { run, package: split(class).0.to_owned(), source, known, imports: BTreeMap::new() })
    }

    pub fn import_statements(&self) -> impl Iterator<Item = String> {
        self.imports.values().map(|class| format!("import {class};")).collect::<BTreeSet<_>>().into_iter()
    }

    /// A top-level class that the test is known to see.
    pub fn imported(&mut self, class: &str) -> String {
        let (package, simple) = split(class);
        let is_local = |name: &str| self.known.iter().any(|it| split(it) == (&*self.package, name));
        if package == self.package || package == "java.lang" && !is_local(simple) {
            return simple.to_owned();
        }
        let is_free =
            !is_local(simple) && simple != "Test" && !JAVA_LANG.split_whitespace().any(|it| it == simple);
        match is_free && self.imports.entry(simple.to_owned()).or_insert_with(|| class.to_owned()) == class {
            true => simple.to_owned(),
            false => class.to_owned(),
        }
    }

    pub fn source_of(&self, class: &str) -> Option<&'a str> {
        let path = format!("{}.java", class.split('$').next()?.replace('.', "/"));
        let file = self.run.files.iter().position(|file| path_ends_with(&file.path, &path))?;
        self.run.recording.source(FileId(file as u32)).ok()?
    }

    /// A class or an array type by its binary name, unless it may be hidden from the test.
    pub fn visible(&mut self, class: &str) -> Option<String> {
        if let Some(item) = class.strip_suffix("[]") {
            return Some(self.visible(item)? + "[]");
        } else if PRIMITIVES.contains(&class) {
            return Some(class.to_owned());
        }
        let (package, own) = split(class);
        let is_imported = self.imports_of_source().any(|import| import == class.replace('$', "."));
        let is_seen = |(depth, name): (usize, &str)| {
            let modifiers = || modifiers_of(self.source_of(class)?, name);
            match package == self.package {
                true => depth == 0 || modifiers().is_some_and(|it| !it.contains("private")),
                false => is_imported || modifiers().is_some_and(|it| it.contains("public")),
            }
        };
        let is_public_in_jdk = package == "java.lang" && JAVA_LANG.split_whitespace().any(|it| it == own);
        if !is_public_in_jdk && !own.split('$').enumerate().all(|it| is_identifier(it.1) && is_seen(it)) {
            return None;
        }
        let (outermost, nested) = class.split_at(class.find('$').unwrap_or(class.len()));
        Some(self.imported(outermost) + &nested.replace('$', "."))
    }

    /// An expression for the `Class` of a binary name, and whether its type tells which.
    pub fn class_object(&mut self, class: &str) -> (String, bool) {
        match (self.visible(class), class.strip_suffix("[]")) {
            (Some(name), _) => (format!("{name}.class"), true),
            (None, Some(item)) => (format!("{}.arrayType()", self.class_object(item).0), false),
            (None, None) => (format!("Class.forName({})", super::build::string(class)), false),
        }
    }

    fn imports_of_source(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.source.lines().filter_map(|line| line.trim().strip_prefix("import ")?.strip_suffix(';'))
    }

    /// A type as the function declares it, such as `Map<String, List<Stop>>`, if the test sees all that it names.
    pub fn declared(&mut self, written: &str) -> Option<String> {
        let mut spelled = String::new();
        for piece in written.split_inclusive(|letter: char| !is_word(letter) && letter != '.') {
            let name = piece.trim_end_matches(|letter: char| !is_word(letter));
            let is_kept =
                name.is_empty() || ["extends", "super"].contains(&name) || PRIMITIVES.contains(&name);
            spelled += &if is_kept { name.to_owned() } else { self.resolved(name)? };
            spelled += &piece[name.len()..];
        }
        Some(spelled)
    }

    /// The class that a simple name means in the function's source, if only one can be meant.
    pub fn binary_name(&self, name: &str) -> Option<String> {
        let ends_so =
            |class: &&String| format!(".{}", class.replace('$', ".")).ends_with(&format!(".{name}"));
        let is_in_reach = |class: &&String| {
            let (package, dotted) = (split(class).0, class.replace('$', "."));
            match self.imports_of_source().find(|import| import.ends_with(&format!(".{name}"))) {
                Some(import) => import == dotted,
                None => {
                    package == self.package
                        || self.imports_of_source().any(|it| it.strip_suffix(".*") == Some(package))
                }
            }
        };
        let mut fitting = self.known.iter().filter(ends_so).filter(is_in_reach);
        fitting.next().filter(|_| fitting.next().is_none()).cloned()
    }

    fn resolved(&mut self, name: &str) -> Option<String> {
        if let Some(class) = self.binary_name(name) {
            return self
                .visible(&class)
                .or_else(|| (is_jdk(&class) && !class.contains('$')).then(|| self.imported(&class)));
        }
        let import = self.imports_of_source().find(|it| !it.starts_with("static ") && split(it).1 == name);
        let is_declared_here = modifiers_of(self.source, name).is_some();
        let has_utilities = self.imports_of_source().any(|it| it == "java.util.*");
        match import {
            _ if is_declared_here || self.source.is_empty() => None,
            Some(class) => Some(self.imported(class)),
            None if JAVA_LANG.split_whitespace().any(|it| it == name) => Some(name.to_owned()),
            None if has_utilities
                && ["Collection", "Deque", "List", "Map", "Queue", "Set"].contains(&name) =>
            {
                Some(self.imported(&format!("java.util.{name}")))
            }
            None => None,
        }
    }

    /// Whether the source shows that no method or constructor of this name is private.
    pub fn may_call(&self, name: &str) -> bool {
        let opening = format!(" {name}(");
        let is_private =
            |line: &str| line.split_once(&opening).is_some_and(|(before, _)| before.contains("private"));
        !self.source.is_empty()
            && is_identifier(name)
            && !name.contains('$')
            && !self.source.lines().any(is_private)
    }
}

/// What stands before the declaration of a class on its line.
fn modifiers_of<'s>(source: &'s str, name: &str) -> Option<&'s str> {
    source.lines().map(str::trim_start).filter(|line| !line.starts_with(['*', '/'])).find_map(|line| {
        let declares = |keyword: &&str| {
            let (before, after) = line.split_once(&format!("{keyword} {name}"))?;
            (!after.starts_with(is_word)).then_some(before)
        };
        ["class", "enum", "interface", "record"].iter().find_map(declares)
    })
}
