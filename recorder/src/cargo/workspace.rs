//! The packages of a cargo workspace.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::manifest::Manifest;
use crate::disk::{entries, real_path};

/// What `--deps` leaves out, with the packages whose names go on from these after a `-` or `_`.
const TEST_FRAMEWORKS: [&str; 26] = [
    "arbitrary",
    "assert_cmd",
    "assert_fs",
    "assert_matches",
    "criterion",
    "datatest",
    "divan",
    "expect-test",
    "googletest",
    "insta",
    "libtest-mimic",
    "loom",
    "mockall",
    "mockito",
    "predicates",
    "pretty_assertions",
    "proptest",
    "quickcheck",
    "rstest",
    "serial_test",
    "snapbox",
    "test-case",
    "test-log",
    "tokio-test",
    "trybuild",
    "wiremock",
];

pub(crate) struct Workspace {
    pub root: Manifest,
    /// The members, and path dependencies inside the root.
    pub packages: Vec<Manifest>,
}

impl Workspace {
    /// The workspace that cargo would use in `folder`.
    pub fn find(folder: &Path) -> Option<Self> {
        let folder = real_path(folder);
        let package = folder.ancestors().find_map(Manifest::read)?;
        let root = match package.get(&["package", "workspace"]).and_then(|path| path.as_str()) {
            Some(path) => Manifest::read(&real_path(&package.folder.join(path))),
            None => package.folder.ancestors().filter_map(Manifest::read).find(|manifest| {
                manifest.get(&["workspace"]).is_some() && !excludes(manifest, &package.folder)
            }),
        };
        let root = root.unwrap_or(package);

        let mut waiting: Vec<_> = root
            .strings(&["workspace", "members"])
            .flat_map(|pattern| expand(&root.folder, pattern))
            .collect();
        waiting.retain(|folder| !excludes(&root, folder));
        waiting.push(root.folder.clone());
        let (mut seen, mut packages) = (BTreeSet::new(), Vec::new());
        while let Some(folder) = waiting.pop() {
            let is_new = seen.insert(folder.clone());
            let manifest = is_new.then(|| Manifest::read(&folder)).flatten();
            let Some(manifest) = manifest.filter(|manifest| manifest.name().is_some()) else { continue };
            let folders = manifest.dependencies(&root).filter_map(|dependency| dependency.folder);
            waiting.extend(folders.map(|it| real_path(&it)).filter(|it| it.starts_with(&root.folder)));
            packages.push(manifest);
        }
        Some(Self { root, packages })
    }

    pub(super) fn is_member(&self, package: &Manifest) -> bool {
        let is_workspace = self.root.get(&["workspace"]).is_some();
        package.folder == self.root.folder || (is_workspace && !excludes(&self.root, &package.folder))
    }

    pub fn owns(&self, name: &str) -> bool {
        self.packages.iter().any(|package| package.name() == Some(name))
    }

    /// Every package that the project's own ones name.
    pub fn declared_dependencies(&self) -> BTreeSet<&str> {
        let all = self.packages.iter().flat_map(|package| package.dependencies(&self.root));
        all.map(|dependency| dependency.name).filter(|name| !self.owns(name)).collect()
    }

    /// What `--deps` adds.
    pub fn direct_dependencies(&self) -> impl Iterator<Item = &str> {
        self.declared_dependencies().into_iter().filter(|name| {
            let mut rests = TEST_FRAMEWORKS.iter().filter_map(|framework| name.strip_prefix(framework));
            !rests.any(|rest| rest.is_empty() || rest.starts_with(['-', '_']))
        })
    }

    /// The names of all packages in the build, or `None` before cargo has written a lock file.
    pub fn locked_packages(&self) -> Option<Vec<String>> {
        let lock = super::manifest::read_table(&self.root.folder.join("Cargo.lock"))?;
        let packages = lock.get("package")?.as_array()?;
        Some(packages.iter().filter_map(|package| Some(package.get("name")?.as_str()?.to_owned())).collect())
    }
}

/// A member that is listed by its own path stays one even below an excluded folder.
fn excludes(workspace: &Manifest, package: &Path) -> bool {
    let lists =
        |key| workspace.strings(&["workspace", key]).any(|it| package.starts_with(workspace.folder.join(it)));
    package != workspace.folder && lists("exclude") && !lists("members")
}

/// The folders that a member's pattern names. It goes a component at a time since the glob crate
/// takes no root that is not UTF-8.
fn expand(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut folders = vec![root.to_owned()];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        let wildcard = glob::Pattern::new(part).ok().filter(|_| part.contains(['*', '?', '[']));
        folders = match wildcard {
            None => folders.iter().map(|folder| folder.join(part)).collect(),
            Some(wildcard) => {
                let below = folders.iter().flat_map(|folder| entries(folder));
                let matching = below.filter(|entry| wildcard.matches(&entry.file_name().to_string_lossy()));
                matching.map(|entry| entry.path()).collect()
            }
        };
    }
    folders.iter().map(|folder| real_path(folder)).collect()
}
