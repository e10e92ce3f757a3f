//! Paths, and looking at a project's files. What cannot be read counts as absent.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// A file's text, also as Windows tools save it: with a byte order mark, or as UTF-16.
pub(crate) fn read_text(file: &Path) -> Option<String> {
    let bytes = std::fs::read(Some(file).filter(|file| file.is_file())?).ok()?;
    // A byte order mark overrides the encoding that is asked for.
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub(crate) fn text_of(file: impl AsRef<Path>) -> String {
    read_text(file.as_ref()).unwrap_or_default()
}

/// The last part of a path. Empty if it has none, or one that is not UTF-8.
pub(crate) fn name_of(path: &(impl AsRef<Path> + ?Sized)) -> &str {
    path.as_ref().file_name().and_then(OsStr::to_str).unwrap_or_default()
}

/// The name of the folder that is `levels` above `path`.
pub(crate) fn name_above(path: &Path, levels: usize) -> Option<&str> {
    path.ancestors().nth(levels)?.file_name()?.to_str()
}

/// The top of the git checkout that holds `folder`.
pub(crate) fn repository_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// `folder` and those above it, but none above its repository.
pub(crate) fn up_to_repository(folder: &Path) -> impl Iterator<Item = &Path> + Clone {
    let repository = repository_of(folder);
    folder.ancestors().take_while(move |folder| repository.is_none_or(|top| folder.starts_with(top)))
}

/// Resolves symbolic links as far as the path exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let resolved = path
        .ancestors()
        .find_map(|existing| Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?)));
    normalise(resolved.as_deref().unwrap_or(path))
}

/// Removes `.` and `..` by reading alone.
pub(crate) fn normalise(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            other => tidy.push(other),
        }
    }
    tidy
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    #[test]
    fn a_byte_order_mark_says_how_a_file_is_read() {
        let tree = Tree::new(&[]);
        let file = tree.path("requirements.txt");
        for bytes in [&b"six"[..], b"\xef\xbb\xbfsix", b"\xff\xfes\0i\0x\0", b"\xfe\xff\0s\0i\0x"] {
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(text_of(&file), "six");
        }
    }
}
