//! Tells from where a Python source file lies whose code it is, without running an interpreter.

mod layout;
mod manifest;
mod requirements;
mod site;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::{Placement, Scope, spell};
use crate::Error;
use crate::disk::{normalise, real_path};
pub(crate) use layout::{
    environments, has_sources, is_in_environment, is_interpreter, is_launcher, nearest_project,
    source_folders,
};
pub(crate) use manifest::PythonManifest;
use site::{Distribution, Site};

pub(crate) const SUPPORTED: &str = "CPython 3.9 to 3.14 with the GIL, linked dynamically against glibc";

/// Why an interpreter that is static, or built for another C library, is not recorded.
pub(crate) fn not_linked_against_glibc(interpreter: &str) -> Error {
    let detail = format!("{interpreter} ran unrecorded, because it is not linked dynamically against glibc");
    Error::new(detail, format!("use {SUPPORTED}"))
}

#[derive(Debug, Default)]
pub(super) struct Python {
    /// The distributions that the project builds, and the folder of each.
    own: Vec<(String, PathBuf)>,
    /// The distributions that `--deps` adds.
    dependencies: BTreeSet<String>,
    seen: Mutex<Seen>,
}

/// What the disk has shown so far. A process asks about hundreds of files, in a few dozen folders.
#[derive(Debug, Default)]
struct Seen {
    real_folders: HashMap<PathBuf, PathBuf>,
    sites: HashMap<PathBuf, Site>,
    manifests: HashMap<PathBuf, Option<PythonManifest>>,
    source_folders: HashMap<PathBuf, Vec<PathBuf>>,
}

/// A distribution's name as PEP 503 normalises it.
pub(super) fn distribution_key(name: &str) -> String {
    let words: Vec<_> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    words.join("-").to_lowercase()
}

/// The segments of the module that is imported from the path `inside`.
fn module_of(inside: &Path) -> Vec<String> {
    inside.with_extension("").iter().map(|segment| spell(Path::new(segment))).collect()
}

impl Scope {
    /// Says that the project builds this distribution, so that an installed copy is its own code too.
    pub(crate) fn own_distribution(&mut self, manifest: &PythonManifest) {
        self.python.own.extend(manifest.name.clone().map(|name| (name, manifest.folder.clone())));
    }

    /// Includes a distribution, but no module or crate of the same name.
    pub(crate) fn include_distribution(&mut self, name: &str) {
        self.python.dependencies.insert(distribution_key(name));
    }

    /// Whether any Python file has been placed.
    pub(crate) fn has_met_python(&self) -> bool {
        self.python.seen.lock().is_ok_and(|seen| !seen.real_folders.is_empty())
    }

    /// Says whether the code of a Python source file is recorded. `file` is absolute and need not
    /// exist; `stdlib` is the folder of the interpreter's standard library.
    ///
    /// Files of one folder may differ, as the single-file modules in `site-packages` do.
    pub fn place_python(&self, file: &Path, stdlib: &Path) -> Placement {
        let mut seen = self.python.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return Placement::Foreign };
        let (entry, stdlib) = (seen.real_folder(folder).join(name), seen.real_folder(stdlib));
        let real = if entry.is_symlink() { real_path(&entry) } else { entry.clone() };
        // A link counts as what it leads to, as in flit's editable installs. If that is nobody's, it
        // counts as where it lies. Debian links `sitecustomize.py` out of the standard library.
        let mut spellings = vec![real, entry, normalise(file)];
        if spellings[1].parent() == Some(&stdlib) {
            spellings.remove(0);
        }
        spellings.dedup();
        let placement = spellings.iter().find_map(|file| self.place_by_folder(file, &stdlib, &mut seen));
        self.noted(
            placement
                .or_else(|| self.place_elsewhere(&spellings[0], &mut seen))
                .unwrap_or(Placement::Foreign),
        )
    }

    fn place_by_folder(&self, file: &Path, stdlib: &Path, seen: &mut Seen) -> Option<Placement> {
        let folder = file.parent()?;
        let mut above = folder.ancestors().take_while(|folder| !self.root.starts_with(folder));
        if let Some(site) = above.clone().find(|folder| layout::is_site(folder)) {
            let inside = file.strip_prefix(site).ok()?;
            let distribution = seen.site(site).owner_of(inside);
            return Some(self.place_installed(file, inside, distribution, seen));
        }
        if let Ok(inside) = file.strip_prefix(stdlib)
            && !self.root.starts_with(stdlib)
        {
            return Some(self.place_in_stdlib(file, inside, stdlib));
        }
        // `pip install --target` makes a folder of any name into one like `site-packages`.
        let installed = above.find_map(|site| {
            let inside = file.strip_prefix(site).ok()?;
            Some((inside, seen.site(site).listed_owner_of(inside)?))
        });
        if let Some((inside, distribution)) = installed {
            return Some(self.place_installed(file, inside, Some(distribution), seen));
        }
        let path = self.own_path(file).filter(|_| !is_in_environment(folder, &self.root))?;
        // Naming the project's own module is needless, but no slip.
        let module = module_of(&path);
        (0..module.len()).for_each(|start| _ = self.requests_module(&module[start..]));
        Some(Placement::Recorded { path: spell(&path), package: None })
    }

    fn place_in_stdlib(&self, file: &Path, inside: &Path, stdlib: &Path) -> Placement {
        let module = module_of(inside);
        if !self.requests_module(&module) && !self.includes_folder_of(file) {
            return Placement::Foreign;
        }
        let label = Path::new(stdlib.file_name().unwrap_or_default());
        Placement::Recorded { path: spell(&label.join(inside)), package: module.into_iter().next() }
    }

    fn place_installed(
        &self,
        file: &Path,
        inside: &Path,
        distribution: Option<Distribution>,
        seen: &mut Seen,
    ) -> Placement {
        let Some(distribution) = distribution else {
            let name = module_of(inside).into_iter().next().unwrap_or_default();
            return self.place_in_distribution(file, inside, &name, "site-packages");
        };
        let label = distribution.label();
        let named = self.python.own.iter().find(|(name, _)| *name == distribution.name);
        let origin = distribution.origin.as_deref().filter(|origin| origin.starts_with(&self.root));
        let built_in = named
            .map(|(_, folder)| folder.as_path())
            .or(origin.filter(|origin| origin.is_dir() && !is_in_environment(origin, &self.root)));
        // An archive in the project may be the project's own build, or a vendored wheel.
        let twin =
            built_in.or(origin.map(|_| self.root())).and_then(|folder| seen.twin(file, inside, folder));
        let path = twin.and_then(|twin| self.own_path(&twin));
        let Some(path) = path.or_else(|| built_in.map(|_| Path::new(&label).join(inside))) else {
            return self.place_in_distribution(file, inside, &distribution.name, &label);
        };
        self.requests_package(&distribution.name);
        self.requests_module(&module_of(inside));
        Placement::Recorded { path: spell(&path), package: None }
    }

    fn place_in_distribution(&self, file: &Path, inside: &Path, name: &str, label: &str) -> Placement {
        // Both are asked, so that each `--include` learns that it has matched.
        let is_requested = self.requests_package(name) | self.requests_module(&module_of(inside));
        if is_requested || self.python.dependencies.contains(name) || self.includes_folder_of(file) {
            Placement::Recorded { path: format!("{label}/{}", spell(inside)), package: Some(name.to_owned()) }
        } else {
            Placement::Dependency { package: name.to_owned() }
        }
    }

    /// Another project's checkout, which an editable install or PYTHONPATH leads to, or a loose folder.
    fn place_elsewhere(&self, file: &Path, seen: &mut Seen) -> Option<Placement> {
        let mut above = file.ancestors().skip(1).take_while(|folder| *folder != self.root);
        let checkout = above.find_map(|folder| Some((folder, seen.checkout(folder)?)));
        if let Some((folder, distribution)) = checkout {
            let inside = layout::import_path(file, folder);
            return Some(self.place_in_distribution(file, inside, &distribution.name, &distribution.label()));
        }
        if let Some(folder) = self.folders.iter().find(|folder| file.starts_with(folder)) {
            let name = spell(Path::new(folder.file_name().unwrap_or_default()));
            return Some(self.place_in_distribution(file, file.strip_prefix(folder).ok()?, &name, &name));
        }
        let inside = file.strip_prefix(layout::above_packages(file)?).ok()?;
        let module = module_of(inside);
        let package = module.first().cloned().filter(|_| self.requests_module(&module))?;
        Some(Placement::Recorded { path: format!("{package}/{}", spell(inside)), package: Some(package) })
    }
}

impl Seen {
    fn real_folder(&mut self, folder: &Path) -> PathBuf {
        self.real_folders.entry(folder.to_owned()).or_insert_with(|| real_path(folder)).clone()
    }

    fn site(&mut self, folder: &Path) -> &mut Site {
        self.sites.entry(folder.to_owned()).or_insert_with(|| Site::new(folder))
    }

    /// The distribution that is built from `folder`.
    fn checkout(&mut self, folder: &Path) -> Option<Distribution> {
        let manifest =
            self.manifests.entry(folder.to_owned()).or_insert_with(|| PythonManifest::read(folder));
        let manifest = manifest.as_ref()?;
        // What was installed knows a name or version that the manifest leaves to be computed.
        let installed = self.sites.values().find_map(|site| site.installed_from(folder));
        installed.cloned().or_else(|| {
            Some(Distribution {
                name: manifest.name.clone()?,
                version: manifest.version.clone(),
                origin: None,
            })
        })
    }

    /// The file in `project` of which the installed `file` is a copy.
    fn twin(&mut self, file: &Path, inside: &Path, project: &Path) -> Option<PathBuf> {
        let folders =
            self.source_folders.entry(project.to_owned()).or_insert_with(|| layout::source_folders(project));
        let text = std::fs::read(file).ok()?;
        let mut candidates = folders.iter().map(|folder| folder.join(inside));
        candidates.find(|candidate| std::fs::read(candidate).is_ok_and(|found| found == text))
    }
}
