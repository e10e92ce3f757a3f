//! A unit's line table and the files that it names.

use std::path::{Path, PathBuf};

use super::doubts::Checksum;
use super::dwarf::{Dwarf, Unit, path_of};

#[derive(Clone, Copy)]
pub struct Row {
    pub address: u64,
    pub file: u32,
    /// 0 for code that belongs to no line.
    pub line: u32,
    pub is_statement: bool,
    pub ends_prologue: bool,
}

/// By file number.
pub fn files(unit: &Unit<'_>) -> Vec<Option<PathBuf>> {
    let (dwarf, unit) = &unit.skeleton;
    let Some(header) = unit.line_program.as_ref().map(|program| program.header()) else { return Vec::new() };
    let path = |value| dwarf.attr_string(unit, value).ok().map(path_of);
    let base = unit.comp_dir.map_or(Path::new(""), path_of);
    let file = |number: u64| {
        // Before version 5 the numbers start at 1.
        let entry = header.file(number).filter(|_| number != 0 || header.version() >= 5)?;
        let folder = entry.directory(header).filter(|_| entry.directory_index() != 0).and_then(path);
        Some(base.join(folder.unwrap_or(Path::new(""))).join(path(entry.path_name())?))
    };
    (0..=header.file_names().len() as u64).map(file).collect()
}

/// With their file numbers. Only DWARF 5 has them, and not from every compiler.
pub fn checksums(unit: &Unit<'_>) -> Vec<(usize, Checksum)> {
    let header = unit.skeleton.1.line_program.as_ref().map(|program| program.header());
    let entries = header.filter(|header| header.file_has_md5()).map_or(&[][..], |header| header.file_names());
    entries
        .iter()
        .map(|entry| *entry.md5())
        .enumerate()
        .filter(|(_, checksum)| *checksum != [0; 16])
        .collect()
}

/// The file that was given to the compiler.
pub fn main_file(unit: &Unit<'_>) -> Option<PathBuf> {
    let skeleton = &unit.skeleton.1;
    // A split unit leaves its name out of the skeleton.
    let Some(name) = skeleton.name.map(path_of) else { return files(unit).into_iter().flatten().next() };
    // rustc appends `/@/` and the name of the codegen unit.
    let name: PathBuf = name.iter().take_while(|part| *part != "@").collect();
    Some(skeleton.comp_dir.map_or(Path::new(""), path_of).join(name))
}

/// The start of `file` that can give way to `root`, leaving the path of a file there.
pub fn start_for<'f>(file: &'f Path, root: &Path) -> Option<&'f Path> {
    let is_here = |start: &&Path| {
        file.strip_prefix(start).is_ok_and(|rest| rest.is_relative() && root.join(rest).is_file())
    };
    // The more of the path that agrees, the likelier it is.
    file.ancestors().skip(1).filter(is_here).last()
}

/// What stands for the project's root in a build with `-ffile-prefix-map`: the start of a C or C++
/// source's path that is not on this machine, while the rest of it is in the project.
pub fn renamed_root(dwarf: &Dwarf<'_>, root: &Path) -> Option<PathBuf> {
    let is_source = |file: &PathBuf| {
        file.extension()
            .is_some_and(|end| ["c", "cc", "cpp", "cxx", "c++", "C"].iter().any(|known| end == *known))
    };
    let absent =
        dwarf.units.iter().flat_map(files).flatten().filter(|file| is_source(file) && !file.exists());
    let candidates = absent.filter_map(|file| {
        let start = start_for(&file, root)?;
        Some((file.strip_prefix(start).ok()?.components().count(), start.to_owned()))
    });
    candidates.max().map(|(_, start)| start)
}

/// By address.
pub fn rows(unit: &Unit<'_>) -> Vec<Row> {
    let mut found = Vec::new();
    if let Some(program) = unit.skeleton.1.line_program.clone() {
        let (mut rows, mut sequence_start) = (program.rows(), 0);
        while let Ok(Some((_, row))) = rows.next_row() {
            if !row.end_sequence() {
                found.push(Row {
                    address: row.address(),
                    file: row.file_index() as u32,
                    line: row.line().map_or(0, |line| line.get() as u32),
                    is_statement: row.is_stmt(),
                    ends_prologue: row.prologue_end(),
                });
                continue;
            }
            // The linker leaves the rows of a discarded function at address 0, on top of others.
            if found.get(sequence_start).is_some_and(|first| first.address <= 1) {
                found.truncate(sequence_start);
            }
            sequence_start = found.len();
        }
    }
    found.sort_by_key(|row| row.address);
    found
}
