//! Supplies DuckDB's shared library to the process that runs SQL.
//!
//! `cargo install` installs nothing but executables, so a library that the build downloaded travels
//! inside `backstory`, compressed, and is unpacked into the user's cache on first use.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use flate2::bufread::GzDecoder;

pub const VERSION: &str = env!("DUCKDB_VERSION");
pub const LIBRARY: &str = env!("DUCKDB_LIBRARY");

/// Why the build found no library, if it found none.
pub const ABSENT_BECAUSE: Option<&str> = option_env!("DUCKDB_ABSENT_BECAUSE");

/// The variable that tells the system's loader where to look.
pub const LOADER_PATH: &str = if cfg!(target_os = "macos") {
    "DYLD_LIBRARY_PATH"
} else if cfg!(windows) {
    "PATH"
} else {
    "LD_LIBRARY_PATH"
};

/// Empty unless the build downloaded the library.
static PACKED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.gz"));

pub enum Library {
    CompiledIn,
    In(PathBuf),
    /// It is inside this program, and must be [unpacked](unpack_into).
    Packed,
}

pub fn find() -> Library {
    let built_with = option_env!("DUCKDB_FOUND_IN").map(PathBuf::from);
    if built_with.is_none() && PACKED.is_empty() {
        return Library::CompiledIn;
    }
    let chosen = env::var_os("DUCKDB_LIB_DIR").and_then(|dir| std::path::absolute(dir).ok());
    // An installed program must not load code from where its build once was: that may be a temporary
    // folder that anyone can make again.
    let built_with = built_with.filter(|dir| PACKED.is_empty() || is_in_build_tree(dir));
    chosen.filter(|dir| dir.join(LIBRARY).exists()).or(built_with).map_or(Library::Packed, Library::In)
}

/// Returns the folder within `cache` that holds the library.
pub fn unpack_into(cache: &Path) -> io::Result<PathBuf> {
    let dir = cache.join(format!("duckdb-{VERSION}-{}", env::consts::ARCH));
    unpack(PACKED, &dir)?;
    Ok(dir)
}

/// Whether this program runs from the folder of the profile whose build made `PROFILE/build/CRATE/out/lib`.
fn is_in_build_tree(built_with: &Path) -> bool {
    let profile = built_with.ancestors().nth(4);
    profile.is_some_and(|profile| env::current_exe().is_ok_and(|program| program.starts_with(profile)))
}

fn unpack(packed: &[u8], dir: &Path) -> io::Result<()> {
    // A gzip file ends with the size of its content.
    let size = packed.last_chunk().map(|&size| u64::from(u32::from_le_bytes(size)));
    let library = dir.join(LIBRARY);
    if fs::metadata(&library).is_ok_and(|file| Some(file.len()) == size) {
        return Ok(());
    }
    fs::create_dir_all(dir)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    io::copy(&mut GzDecoder::new(packed), &mut file)?;
    file.persist(library)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_missing_or_shortened_library_is_unpacked_again() {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(b"the library").unwrap();
        let packed = encoder.finish().unwrap();
        let cache = tempfile::tempdir().unwrap();
        let dir = cache.path().join("new");
        for _ in 0..2 {
            unpack(&packed, &dir).unwrap();
            assert_eq!(fs::read(dir.join(LIBRARY)).unwrap(), b"the library");
            assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
            fs::write(dir.join(LIBRARY), "the").unwrap();
        }
    }
}
