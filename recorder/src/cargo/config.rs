//! Cargo's configuration: its files, the environment and `--config`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::manifest::{lookup, read_table};
use crate::launch::Environment;

const INCLUDE_DEPTH: u32 = 8;

pub(super) struct Config {
    /// Weakest first, each with the folder that its paths start from.
    files: Vec<(PathBuf, Table)>,
    environment: Environment,
    arguments: Vec<(PathBuf, Table)>,
}

impl Config {
    pub fn load<'a>(
        cwd: &Path,
        environment: &Environment,
        arguments: impl Iterator<Item = &'a OsStr>,
    ) -> Self {
        let variable = |name: &str| environment.get(OsStr::new(name)).map(PathBuf::from);
        let home = variable("CARGO_HOME").or_else(|| Some(variable("HOME")?.join(".cargo")));
        let mut folders: Vec<_> = cwd.ancestors().map(|folder| folder.join(".cargo")).collect();
        folders.extend(home.filter(|home| !folders.contains(home)));

        let mut config = Self { files: Vec::new(), environment: environment.clone(), arguments: Vec::new() };
        for folder in folders.iter().rev() {
            if let Some(file) =
                ["config", "config.toml"].map(|name| folder.join(name)).iter().find(|it| it.is_file())
            {
                read_into(&mut config.files, file, INCLUDE_DEPTH);
            }
        }
        for argument in arguments {
            match argument.to_str().and_then(|text| text.parse().ok()) {
                Some(table) => config.arguments.push((cwd.to_owned(), table)),
                None => read_into(&mut config.arguments, &cwd.join(argument), INCLUDE_DEPTH),
            }
        }
        config
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(OsStr::new(name))?.to_str()
    }

    /// The environment variable that stands for a key.
    pub fn variable_name(keys: &[&str]) -> String {
        format!("CARGO_{}", keys.join("_").to_uppercase().replace(['-', '.'], "_"))
    }

    /// Every value that is given for a key, weakest first.
    fn values(&self, keys: &[&str]) -> Vec<Value> {
        let given = |layers: &[(PathBuf, Table)]| -> Vec<_> {
            layers.iter().filter_map(|(_, table)| lookup(table, keys).cloned()).collect()
        };
        let variable = self.variable(&Self::variable_name(keys)).map(Value::from);
        [given(&self.files), Vec::from_iter(variable), given(&self.arguments)].concat()
    }

    pub fn get(&self, keys: &[&str]) -> Option<Value> {
        self.values(keys).pop()
    }

    /// A list of flags. Arrays add up; a string replaces those before it, unless it is the environment's.
    pub fn words(&self, keys: &[&str]) -> Vec<String> {
        let variable = self.variable(&Self::variable_name(keys));
        let mut words = Vec::new();
        for value in self.values(keys) {
            match value {
                Value::Array(items) => {
                    words.extend(items.iter().filter_map(Value::as_str).map(str::to_owned))
                }
                Value::String(text) => {
                    if variable != Some(&text) {
                        words.clear();
                    }
                    words.extend(text.split_whitespace().map(str::to_owned));
                }
                _ => {}
            }
        }
        words
    }

    /// The keys of a table, in order.
    pub fn keys(&self, table: &[&str]) -> Vec<String> {
        let tables = self.values(table);
        let mut keys: Vec<_> =
            tables.iter().filter_map(Value::as_table).flat_map(Table::keys).cloned().collect();
        keys.sort();
        keys.dedup();
        keys
    }

    pub fn target_dir(&self) -> Option<PathBuf> {
        let given = |layers: &[(PathBuf, Table)]| {
            layers
                .iter()
                .rev()
                .find_map(|(base, table)| Some(base.join(lookup(table, &["build", "target-dir"])?.as_str()?)))
        };
        let variable = |name| self.environment.get(OsStr::new(name)).map(PathBuf::from);
        variable("CARGO_TARGET_DIR")
            .or_else(|| given(&self.arguments))
            .or_else(|| variable("CARGO_BUILD_TARGET_DIR"))
            .or_else(|| given(&self.files))
    }
}

fn read_into(layers: &mut Vec<(PathBuf, Table)>, file: &Path, depth: u32) {
    let (Some(table), Some(folder)) = (read_table(file), file.parent()) else { return };
    let includes = table.get("include").and_then(Value::as_array).into_iter().flatten().filter(|_| depth > 0);
    for path in includes.filter_map(|include| include.get("path").unwrap_or(include).as_str()) {
        read_into(layers, &folder.join(path), depth - 1);
    }
    layers.push((folder.parent().unwrap_or(folder).to_owned(), table));
}
