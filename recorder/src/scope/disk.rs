//! Looking at a project's files. What cannot be read counts as absent.

use std::path::Path;

pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// A file's text, also as Windows tools save it: with a byte order mark, or as UTF-16.
pub(crate) fn read_text(file: &Path) -> Option<String> {
    let bytes = std::fs::read(Some(file).filter(|file| file.is_file())?).ok()?;
    Some(match bytes.strip_prefix(b"\xff\xfe") {
        Some(wide) => {
            let units: Vec<_> = wide.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair)).collect();
            String::from_utf16_lossy(&units)
        }
        None => String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes)).into_owned(),
    })
}

pub(crate) fn text_of(file: impl AsRef<Path>) -> String {
    read_text(file.as_ref()).unwrap_or_default()
}

/// The name of the folder that is `levels` above `path`.
pub(super) fn name_above(path: &Path, levels: usize) -> Option<&str> {
    path.ancestors().nth(levels)?.file_name()?.to_str()
}
