//! Recognises a binary that was built before its project was copied or moved, and so names another folder.

use std::path::{Path, PathBuf};

use backstory_store::model::Problem;
use foldhash::HashSet;

use super::dwarf::Dwarf;
use super::lines;
use crate::Scope;

/// The folder in which a binary, or a part of it, was built.
pub struct Original {
    pub folder: PathBuf,
    /// Its sources are still there, and each is the same as the project's.
    pub is_same: bool,
}

impl Original {
    /// The first folder with sources that the project has too, and that `is_plausible`.
    pub fn find(dwarf: &Dwarf<'_>, scope: &Scope, is_plausible: impl Fn(&Path) -> bool) -> Option<Self> {
        let (root, mut seen) = (scope.root(), HashSet::default());
        let main_files = dwarf.units.iter().filter_map(lines::main_file);
        let (main_file, folder) = main_files
            .filter(|file| seen.insert(file.clone()) && scope.may_be_original(file))
            .find_map(|file| {
                let folder = lines::start_for(&file, root).filter(|it| is_plausible(it))?.to_owned();
                Some((file, folder))
            })?;
        let files: HashSet<_> = dwarf.units.iter().flat_map(lines::files).flatten().collect();
        let agrees = |file: &PathBuf| match file.strip_prefix(&folder) {
            Ok(inside) if !file.starts_with(root) => contents(file) == contents(&root.join(inside)),
            _ => true,
        };
        let is_same = main_file.is_file() && files.iter().all(agrees);
        Some(Self { folder, is_same })
    }

    /// `subject` is the binary, or some of it.
    pub fn problem(&self, subject: &str) -> Problem {
        let folder = self.folder.display().to_string();
        Problem {
            detail: format!(
                "{subject} ran unrecorded, because it was built in {folder}, not in this project"
            ),
            hint: format!(
                "build it again here, after `cargo clean` or the like; or if the sources are the same, \
                 put `{folder:?} = \".\"` under [remap] in backstory.toml"
            ),
        }
    }
}

fn contents(file: &Path) -> Option<Vec<u8>> {
    file.is_file().then(|| std::fs::read(file).ok())?
}
