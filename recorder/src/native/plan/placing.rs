//! Ties the files that a module's debug information names to the project's.

use std::path::{Path, PathBuf};

use super::Module;
use crate::Scope;
use crate::native::debug::copies::Original;
use crate::native::debug::dwarf::Dwarf;
use crate::native::debug::lines;
use crate::native::debug::sources::{FileIndex, Sources};

pub struct Placed {
    /// By unit and file number.
    pub files: Vec<Vec<Option<FileIndex>>>,
    /// Which files exist, or what they hold, has had a say.
    pub is_inferred: bool,
    /// The folder of another build, whose sources cannot be taken for the project's.
    pub elsewhere: Option<Original>,
}

pub fn place(module: &Module<'_>, dwarf: &Dwarf<'_>, scope: &Scope, sources: &mut Sources<'_>) -> Placed {
    let root = scope.root();
    let mut index = |renamed: &dyn Fn(&Path) -> Option<PathBuf>| -> Vec<Vec<_>> {
        let mut index = |file: &Path| sources.index(renamed(file).as_deref().unwrap_or(file));
        let of_unit = |unit| lines::files(unit).iter().map(|file| index(file.as_ref()?)).collect();
        dwarf.units.iter().map(of_unit).collect()
    };
    let in_root = |file: &Path, folder: &Path| Some(root.join(file.strip_prefix(folder).ok()?));
    let lacks_sources =
        |files: &[Vec<Option<_>>]| module.is_own && files.iter().flatten().all(Option::is_none);

    let mut files = index(&|_| None);
    let is_guessed = lacks_sources(&files);
    if is_guessed && let Some(folder) = lines::renamed_root(dwarf, root) {
        files = index(&|file| in_root(file, &folder).filter(|_| !file.exists()));
    }
    let (is_lost, inside) = (lacks_sources(&files), module.path.strip_prefix(root).ok());
    // For a library, or a program that was partly built again, a source of the same name is too little.
    let is_copied_from = |folder: &Path| inside.is_some_and(|inside| folder.join(inside).is_file());
    let is_moved_from = |folder: &Path| module.is_own && !is_guessed && !folder.exists();
    let is_plausible = |folder: &Path| is_lost || is_copied_from(folder) || is_moved_from(folder);
    let original =
        (is_lost || inside.is_some()).then(|| Original::find(dwarf, scope, is_plausible)).flatten();
    if let Some(Original { folder, is_same: true }) = &original {
        files = index(&|file| in_root(file, folder).filter(|_| !file.starts_with(root)));
    }

    // A doctest is compiled from a text of rustdoc's making.
    for (unit, files) in dwarf.units.iter().zip(&files).filter(|_| module.line_shift.is_none()) {
        for (number, checksum) in lines::checksums(unit) {
            if let Some(Some(file)) = files.get(number) {
                sources.note_checksum(*file, checksum);
            }
        }
    }
    Placed {
        files,
        is_inferred: is_guessed || original.is_some(),
        elsewhere: original.filter(|it| !it.is_same),
    }
}
