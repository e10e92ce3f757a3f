//! The distributions in a folder such as `site-packages`, and whose each file is.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::HashMap;

use super::{distribution_key, layout, module_of};
use crate::disk::{entries, normalise, read_text, real_path};

#[derive(Clone, Debug)]
pub(super) struct Distribution {
    /// Normalised.
    pub name: String,
    pub version: Option<String>,
    /// The folder or archive on this machine that it was installed from.
    pub origin: Option<PathBuf>,
}

impl Distribution {
    /// Reads `NAME-VERSION-...`, in which installers write the name's own dashes as underscores.
    fn named_by(path: &Path) -> Option<Self> {
        let mut parts = path.file_stem()?.to_str()?.split('-');
        Some(Self {
            name: distribution_key(parts.next()?),
            version: parts.next().map(str::to_owned),
            origin: None,
        })
    }

    /// What stands for the distribution in a recorded path.
    pub fn label(&self) -> String {
        self.version.as_ref().map_or(self.name.clone(), |version| format!("{}-{version}", self.name))
    }
}

#[derive(Debug, Default)]
pub(super) struct Site {
    folder: PathBuf,
    /// The folder's time when it was read. A run of tox installs between one process and the next.
    read_at: Option<SystemTime>,
    distributions: Vec<Distribution>,
    /// Source files, and the index of each one's distribution.
    files: HashMap<PathBuf, usize>,
    /// The same by top-level module, for distributions without a list of files, as Debian ships them.
    modules: HashMap<String, usize>,
}

impl Site {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..Self::default() }
    }

    /// The distribution whose list of files has the path `inside`.
    pub fn listed_owner_of(&mut self, inside: &Path) -> Option<Distribution> {
        self.refresh();
        Some(self.distributions[*self.files.get(inside)?].clone())
    }

    pub fn owner_of(&mut self, inside: &Path) -> Option<Distribution> {
        if layout::is_archive(&self.folder) {
            return Distribution::named_by(&self.folder);
        }
        self.listed_owner_of(inside).or_else(|| {
            let module = module_of(inside).into_iter().next()?;
            let namesake = || self.distributions.iter().find(|it| it.name == distribution_key(&module));
            self.modules.get(&module).map(|index| &self.distributions[*index]).or_else(namesake).cloned()
        })
    }

    pub fn installed_from(&self, folder: &Path) -> Option<&Distribution> {
        self.distributions.iter().find(|distribution| distribution.origin.as_deref() == Some(folder))
    }

    fn refresh(&mut self) {
        let changed_at = self.folder.metadata().and_then(|facts| facts.modified()).ok();
        if changed_at == self.read_at {
            return;
        }
        *self = Self { read_at: changed_at, ..Self::new(&self.folder) };
        let entries = entries(&self.folder).map(|entry| entry.path());
        let is_metadata = |path: &PathBuf| {
            matches!(path.extension().and_then(OsStr::to_str), Some("dist-info" | "egg-info"))
        };
        let mut metadata: Vec<_> = entries.filter(is_metadata).collect();
        metadata.sort();
        metadata.iter().for_each(|folder| self.add(folder));
    }

    fn add(&mut self, metadata: &Path) {
        let Some(distribution) = Distribution::named_by(metadata) else { return };
        let (index, read) = (self.distributions.len(), |file| read_text(&metadata.join(file)));
        if let Some(record) = read("RECORD") {
            let sources = record.lines().filter_map(recorded_source);
            self.files.extend(sources.map(|path| (path, index)));
        } else if let Some(list) = read("installed-files.txt") {
            let paths =
                list.lines().filter(|line| line.ends_with(".py")).map(|line| normalise(&metadata.join(line)));
            let inside = paths.filter_map(|path| Some(path.strip_prefix(&self.folder).ok()?.to_owned()));
            self.files.extend(inside.map(|path| (path, index)));
        } else if let Some(modules) = read("top_level.txt") {
            self.modules.extend(modules.lines().map(|module| (module.to_owned(), index)));
        }
        let origin = read("direct_url.json").and_then(|text| local_origin(&text));
        self.distributions.push(Distribution { origin, ..distribution });
    }
}

/// The path in a row of RECORD, which is CSV: path, hash, size.
fn recorded_source(row: &str) -> Option<PathBuf> {
    let field = row.rsplitn(3, ',').nth(2)?;
    match field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => quoted.ends_with(".py").then(|| quoted.replace("\"\"", "\"").into()),
        None => field.ends_with(".py").then(|| field.into()),
    }
}

fn local_origin(direct_url: &str) -> Option<PathBuf> {
    let direct_url: serde_json::Value = serde_json::from_str(direct_url).ok()?;
    let path = direct_url["url"].as_str()?.strip_prefix("file://")?;
    let path =
        percent_encoding::percent_decode_str(path.trim_start_matches("localhost")).decode_utf8().ok()?;
    Some(real_path(&Path::new(&*path).join(direct_url["subdirectory"].as_str().unwrap_or_default())))
}
