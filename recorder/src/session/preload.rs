//! Puts the probe where the dynamic linker can load it.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use backstory_store::cache;

use crate::Error;

const PROBE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/probe.so"));
const VARIABLE: &str = "LD_PRELOAD";

/// A folder that only this user can write to.
pub fn cache_folder() -> Option<PathBuf> {
    Some(cache::place(place_in).ok()?.parent()?.to_owned())
}

pub fn variable() -> Result<(OsString, OsString), Error> {
    let mut value = cache::place(place_in).map(OsString::from).map_err(|cause| {
        Error::new(format!("there is no folder from which the probe can be loaded: {cause}"), cache::REMEDY)
    })?;
    if let Some(others) = std::env::var_os(VARIABLE) {
        // Under another recorder its probe is listed already, and two would stand in each other's way.
        for other in others.as_bytes().split(|byte| b" :".contains(byte)).map(std::ffi::OsStr::from_bytes) {
            if !other.is_empty() && !other.to_string_lossy().contains("/backstory-probe-") {
                value.extend([":".as_ref(), other]);
            }
        }
    }
    Ok((VARIABLE.into(), value))
}

/// The file stays, because a process that outlives the run may still start others.
fn place_in(folder: &Path) -> io::Result<PathBuf> {
    let path = folder.join(format!("backstory-probe-{:016x}.so", xxhash_rust::xxh3::xxh3_64(PROBE)));
    if !std::fs::read(&path).is_ok_and(|found| found == PROBE) {
        let partial = path.with_extension(std::process::id().to_string());
        let written = std::fs::write(&partial, PROBE).and_then(|()| std::fs::rename(&partial, &path));
        written.inspect_err(|_| _ = std::fs::remove_file(&partial))?;
    }
    Ok(path)
}
