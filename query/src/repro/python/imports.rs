//! Finds the module of a class or a function, of which a value has only the name, and imports it.

use std::collections::{BTreeMap, BTreeSet};

use backstory_store::model::{FileId, Language};

use crate::run::Run;
use crate::source::is_word;

/// The names that a test itself uses.
const RESERVED: &str = "rebuilt Unknown pytest result raised monkeypatch type len list float set";

pub(super) struct Imports<'a> {
    run: &'a Run<'a>,
    /// The recorded modules, by the names under which they are imported.
    modules: BTreeMap<FileId, (&'a str, &'a str)>,
    /// What each name in the test stands for: a module, and a name in it.
    bound: BTreeMap<String, (String, String)>,
    whole: BTreeSet<String>,
    /// The test's variables.
    locals: Vec<String>,
}

pub(super) fn is_identifier(name: &str) -> bool {
    const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else \
        except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(is_word)
        && !KEYWORDS.split(' ').any(|word| word == name)
}

pub(super) fn is_reserved(name: &str) -> bool {
    RESERVED.split(' ').any(|word| word == name)
}

impl<'a> Imports<'a> {
    pub fn new(run: &'a Run<'a>, locals: Vec<String>) -> Self {
        let python = run.functions.iter().filter(|function| function.language == Language::Python);
        let modules = python.filter_map(|function| {
            let recorded = function.name.strip_suffix(".<module>")?;
            let stem = run.path(function.file).rsplit('/').next()?.trim_end_matches(".py");
            Some((function.file, (recorded, if recorded == "__main__" { stem } else { recorded })))
        });
        Self { run, modules: modules.collect(), bound: BTreeMap::new(), whole: BTreeSet::new(), locals }
    }

    /// A function's name within its module, and that module, if it can be imported.
    pub fn split(&self, file: FileId, function: &'a str) -> Option<(&'a str, &'a str)> {
        let (recorded, module) = self.modules.get(&file)?;
        let own = function.strip_prefix(recorded)?.strip_prefix('.')?;
        module.split('.').all(is_identifier).then_some((module, own))
    }

    /// The recorded modules that define this class, or with no `suffix` this function.
    pub fn homes(&self, name: &str, suffix: &str) -> Vec<(FileId, &'a str)> {
        let wanted = format!("{name}{suffix}");
        let named = self.run.functions.iter().filter(|function| function.name.ends_with(&wanted));
        let homes: BTreeSet<_> = named
            .filter_map(|it| Some((it.file, self.split(it.file, &it.name).filter(|it| it.1 == wanted)?.0)))
            .collect();
        homes.into_iter().collect()
    }

    /// The recorded modules that make a named tuple of this name by a call.
    pub fn makers(&self, name: &str) -> Vec<(FileId, &'a str)> {
        let start = format!("{name} = ");
        let makes = |line: &str| line.starts_with(&start) && line.to_lowercase().contains("namedtuple(");
        let modules = self.modules.iter().map(|(&file, &(_, module))| (file, module));
        modules.filter(|&(file, _)| self.source(file).lines().any(makes)).collect()
    }

    pub fn source(&self, file: FileId) -> &'a str {
        self.run.recording.source(file).ok().flatten().unwrap_or_default()
    }

    /// How the test spells `name`, which may have dots, of `module`.
    pub fn name(&mut self, module: &str, name: &str) -> String {
        let (first, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
        let target = (module.to_owned(), first.to_owned());
        // pytest would collect what is named like a test.
        let is_test = first.to_lowercase().starts_with("test");
        let local = crate::repro::unused_name(&format!("{}{first}", if is_test { "_" } else { "" }), |it| {
            self.is_taken(it) || self.whole.contains(it) || self.bound.get(it).is_some_and(|it| *it != target)
        });
        self.bound.insert(local.clone(), target);
        local + rest
    }

    /// How the test spells a module.
    pub fn module(&mut self, module: &str) -> String {
        match module.rsplit_once('.') {
            Some((package, own)) => self.name(package, own),
            None if module != "pytest" && (self.is_taken(module) || self.bound.contains_key(module)) => {
                format!("__import__('{module}')")
            }
            None => {
                self.whole.insert(module.to_owned());
                module.to_owned()
            }
        }
    }

    fn is_taken(&self, name: &str) -> bool {
        is_reserved(name) || self.locals.iter().any(|local| local == name)
    }

    pub fn statements(&self) -> String {
        let mut names: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (local, (module, name)) in &self.bound {
            let spelled = if local == name { name.clone() } else { format!("{name} as {local}") };
            names.entry(module).or_default().push(spelled);
        }
        let parts =
            names.iter().map(|(module, names)| format!("from {module} import {}\n", names.join(", ")));
        self.whole.iter().map(|module| format!("import {module}\n")).chain(parts).collect()
    }
}
