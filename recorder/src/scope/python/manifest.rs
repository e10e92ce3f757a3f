//! What a Python project says of itself in `pyproject.toml`, `setup.cfg` and `setup.py`. A file that
//! is malformed counts as absent: the project's own tools will say what is wrong with it.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::{distribution_key, requirements};
use crate::disk::{read_text, real_path};

#[derive(Debug)]
pub(crate) struct PythonManifest {
    pub folder: PathBuf,
    /// Normalised.
    pub name: Option<String>,
    pub version: Option<String>,
    /// The folder of the cargo package that maturin or setuptools-rust builds into it.
    pub extension: Option<PathBuf>,
    /// Requirements, each of which begins with a name.
    needs: Vec<String>,
    /// Those of extras and development groups.
    wants: Vec<String>,
}

impl PythonManifest {
    pub fn read(folder: &Path) -> Option<Self> {
        let [pyproject, settings, script] =
            ["pyproject.toml", "setup.cfg", "setup.py"].map(|file| read_text(&folder.join(file)));
        pyproject.as_ref().or(settings.as_ref()).or(script.as_ref())?;
        let mut manifest = Self::empty(folder);
        if let Some(table) = pyproject.and_then(|text| text.parse::<Table>().ok()) {
            manifest.add_pyproject(&Value::Table(table));
        }
        settings.inspect(|text| manifest.add_setup_cfg(text));
        script.inspect(|text| manifest.add_setup_py(text));
        manifest.name = manifest.name.as_deref().map(distribution_key);
        Some(manifest)
    }

    /// That of a folder that has requirements files at most.
    pub fn empty(folder: &Path) -> Self {
        let (name, version, extension, needs, wants) = Default::default();
        Self { folder: folder.to_owned(), name, version, extension, needs, wants }
    }

    /// What `--deps` adds. Requirements files often pin indirect dependencies too, so they only
    /// count where the manifest names none.
    pub fn direct_dependencies(&self) -> Vec<String> {
        let needs =
            if self.needs.is_empty() { requirements::listed_in(&self.folder) } else { self.needs.clone() };
        let names = needs.iter().chain(&self.wants).filter_map(|requirement| requirements::name(requirement));
        names.filter(|name| !requirements::is_test_tool(name)).collect()
    }

    fn add_pyproject(&mut self, top: &Value) {
        let get = |path: &str| path.split('.').try_fold(top, |value, key| value.get(key));
        let text = |path: &str| get(path).and_then(Value::as_str);
        let values = |path| get(path).and_then(Value::as_table).into_iter().flat_map(Table::values);
        self.name = text("project.name").or(text("tool.poetry.name")).map(str::to_owned);
        self.version = text("project.version").or(text("tool.poetry.version")).map(str::to_owned);

        self.needs.extend(
            ["project.dependencies", "tool.poetry.dependencies"].into_iter().filter_map(get).flat_map(listed),
        );
        let groups = values("project.optional-dependencies")
            .chain(values("dependency-groups"))
            .chain(get("tool.poetry.dev-dependencies"))
            .chain(values("tool.poetry.group").filter_map(|group| group.get("dependencies")));
        self.wants.extend(groups.flat_map(listed));

        let by_maturin = text("build-system.build-backend") == Some("maturin");
        let by_setuptools = get("tool.setuptools-rust.ext-modules").and_then(|modules| modules.get(0));
        let path =
            text("tool.maturin.manifest-path").or(by_setuptools.and_then(|it| it.get("path")?.as_str()));
        // Maturin also looks in `rust/`.
        let usual =
            ["Cargo.toml", "rust/Cargo.toml"].into_iter().filter(|_| by_maturin || by_setuptools.is_some());
        let file =
            path.into_iter().chain(usual).map(|path| self.folder.join(path)).find(|file| file.is_file());
        self.extension = file.and_then(|file| Some(real_path(file.parent()?)));
    }

    fn add_setup_cfg(&mut self, text: &str) {
        let (mut section, mut key) = ("", "");
        for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
            // An indented line goes on with the value above it.
            let value = if line.starts_with([' ', '\t']) {
                line.trim()
            } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                (section, key) = (name, "");
                continue;
            } else if let Some((name, value)) = line.split_once(['=', ':']) {
                key = name.trim();
                value.trim()
            } else {
                continue;
            };
            // `attr:` and `file:` say where the value is computed.
            if value.is_empty() || value.starts_with("attr:") || value.starts_with("file:") {
                continue;
            }
            match (section, key) {
                ("metadata", "name") => _ = self.name.get_or_insert(value.to_owned()),
                ("metadata", "version") => _ = self.version.get_or_insert(value.to_owned()),
                ("options", "install_requires") => self.needs.push(value.to_owned()),
                ("options.extras_require", _) => self.wants.push(value.to_owned()),
                _ => {}
            }
        }
    }

    /// The script is not run, so only arguments that are literals are seen.
    fn add_setup_py(&mut self, text: &str) {
        let code: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
        let code = code.join("\n");
        let Some((_, call)) = code.rsplit_once("setup(") else { return };
        let argument = |keyword: &str| {
            call.match_indices(keyword).find_map(|(at, _)| {
                let before = call[..at].trim_end();
                let value = call[at + keyword.len()..].trim_start().strip_prefix('=')?;
                (before.is_empty() || before.ends_with(',')).then(|| value.trim_start())
            })
        };
        let text = |keyword| Some(literal(argument(keyword)?)?.0.to_owned());
        self.name = self.name.take().or_else(|| text("name"));
        self.version = self.version.take().or_else(|| text("version"));
        let mut rest =
            argument("install_requires").and_then(|list| list.strip_prefix(['[', '('])).unwrap_or_default();
        while let Some((requirement, after)) = literal(rest) {
            self.needs.push(requirement.to_owned());
            rest = after.trim_start().trim_start_matches(',').trim_start();
            if rest.starts_with('#') {
                rest = rest.split_once('\n').map_or("", |(_, next)| next);
            }
        }
    }
}

/// The strings of a list of requirements, or the keys of one of Poetry's tables.
fn listed(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        Value::Table(table) => table.keys().filter(|key| *key != "python").cloned().collect(),
        _ => Vec::new(),
    }
}

/// The string that Python code begins with, and what follows it.
fn literal(code: &str) -> Option<(&str, &str)> {
    let code = code.trim_start();
    let quote = code.chars().next().filter(|quote| ['"', '\''].contains(quote))?;
    code[1..].split_once(quote)
}
