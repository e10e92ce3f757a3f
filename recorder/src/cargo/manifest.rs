//! One `Cargo.toml`.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

#[derive(Clone, Debug)]
pub(crate) struct Manifest {
    pub folder: PathBuf,
    table: Table,
}

pub(super) struct Dependency<'a> {
    /// The package's own name, not what it is renamed to.
    pub name: &'a str,
    pub folder: Option<PathBuf>,
}

/// A file that is absent or malformed counts as absent: cargo will say what is wrong with it.
pub(super) fn read_table(path: &Path) -> Option<Table> {
    std::fs::read_to_string(path).ok()?.trim_start_matches('\u{feff}').parse().ok()
}

pub(super) fn lookup<'a>(table: &'a Table, keys: &[&str]) -> Option<&'a Value> {
    let (first, rest) = keys.split_first()?;
    rest.iter().try_fold(table.get(*first)?, |value, key| value.get(key))
}

impl Manifest {
    pub fn read(folder: &Path) -> Option<Self> {
        Some(Self { folder: folder.to_owned(), table: read_table(&folder.join("Cargo.toml"))? })
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Value> {
        lookup(&self.table, keys)
    }

    pub fn name(&self) -> Option<&str> {
        self.get(&["package", "name"])?.as_str()
    }

    pub fn version(&self) -> Option<&str> {
        self.get(&["package", "version"])?.as_str()
    }

    pub(super) fn is_proc_macro(&self) -> bool {
        self.get(&["lib", "proc-macro"]).and_then(Value::as_bool) == Some(true)
    }

    pub(super) fn strings(&self, keys: &[&str]) -> impl Iterator<Item = &str> {
        self.get(keys).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
    }

    /// The dependencies of its code and its tests, for every target.
    pub(super) fn dependencies<'a>(&'a self, workspace: &'a Self) -> impl Iterator<Item = Dependency<'a>> {
        let targets = self.get(&["target"]).and_then(Value::as_table).into_iter().flat_map(Table::values);
        std::iter::once(&self.table)
            .chain(targets.filter_map(Value::as_table))
            .flat_map(|table| {
                ["dependencies", "dev-dependencies", "dev_dependencies"].map(|key| table.get(key))
            })
            .filter_map(|section| section?.as_table())
            .flatten()
            .map(move |(key, entry)| {
                let inherited =
                    entry.get("workspace").and(workspace.get(&["workspace", "dependencies", key]));
                let (entry, base) = inherited.map_or((entry, self), |entry| (entry, workspace));
                let text = |field| entry.get(field).and_then(Value::as_str);
                let folder = text("path").map(|path| base.folder.join(path));
                Dependency { name: text("package").unwrap_or(key), folder }
            })
    }
}
