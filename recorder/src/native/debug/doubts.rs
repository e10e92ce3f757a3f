//! Whether a source file is still what its binary was built from.

use std::time::SystemTime;

use backstory_store::model::Problem;
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

/// The MD5 of a source file, as the compiler read it.
pub type Checksum = [u8; 16];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Doubt {
    /// A checksum shows that it is another text.
    Changed,
    /// It was written after the binary, as an edit does, but also a checkout or a copy.
    Newer,
}

impl Doubt {
    pub fn of(
        bytes: &[u8],
        checksums: &[Checksum],
        written: Option<SystemTime>,
        built: Option<SystemTime>,
    ) -> Option<Self> {
        if checksums.is_empty() {
            // A date in the future comes from another machine's clock, and tells nothing.
            return (written? > built? && written? <= SystemTime::now()).then_some(Self::Newer);
        }
        let own: Checksum = Md5::digest(bytes).into();
        // GNU as writes a checksum backwards.
        let agrees = |checksum: &Checksum| *checksum == own || checksum.iter().rev().eq(&own);
        (!checksums.iter().all(agrees)).then_some(Self::Changed)
    }

    /// The warning about a module's files, if there are any.
    pub fn problem(self, module: &str, files: &[&str]) -> Option<Problem> {
        let others =
            if files.len() > 1 { format!(", like {} more,", files.len() - 1) } else { String::new() };
        let file = format!("{}{others}", files.first()?);
        let (detail, hint) = match self {
            Self::Changed => (
                format!(
                    "{file} has changed since {module} was built, so its lines may be shown with the wrong text"
                ),
                "build it again; the line numbers and values are those of the old build",
            ),
            Self::Newer => (
                format!(
                    "{file} is newer than {module}; if it was edited, its lines may be shown with the wrong text"
                ),
                "build it again; if the file was only touched, as by a checkout or a copy, the text is right",
            ),
        };
        Some(Problem { detail, hint: hint.into() })
    }
}
