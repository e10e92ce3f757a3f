//! The user's folder for code that backstory carries inside itself and must put on disk to have it loaded.

use std::fs::DirBuilder;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, io};

pub const REMEDY: &str = "set XDG_CACHE_HOME to a writable folder that allows executables, has 100 MB to \
                          spare and has no space or colon in its path";

/// Gives `put` one safe folder after another until it succeeds. The error is that of the first.
///
/// A container's user often has no home, so temporary folders come after the cache.
pub fn place<T>(put: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    let user = nix::unistd::geteuid();
    let folder = |name: &str| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
    let spare = folder("TMPDIR").into_iter().chain(["/tmp".into(), "/dev/shm".into()]);
    let spare = spare.map(|temp| temp.join(format!("backstory-{user}")));

    let mut first_error = None;
    for folder in cache.map(|cache| cache.join("backstory")).into_iter().chain(spare) {
        match prepare(&folder, user.as_raw()).and_then(|()| put(&folder)) {
            Ok(placed) => return Ok(placed),
            Err(error) => _ = first_error.get_or_insert(format!("{}: {error}", folder.display())),
        }
    }
    Err(io::Error::other(first_error.unwrap_or_default()))
}

fn prepare(folder: &Path, user: u32) -> io::Result<()> {
    // The dynamic linker splits its lists at these or expands them, and has no way to quote them.
    if folder.as_os_str().as_bytes().iter().any(|byte| b" :;$".contains(byte)) {
        return Err(io::Error::other("the dynamic linker cannot be given this path"));
    }
    DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
    // Whoever else can write here could run code as this user.
    let facts = folder.symlink_metadata()?;
    if facts.uid() != user || facts.mode() & 0o002 != 0 {
        return Err(io::Error::other("it is another user's, or anyone may write to it"));
    }
    #[cfg(target_os = "linux")]
    if nix::sys::statvfs::statvfs(folder)?.flags().contains(nix::sys::statvfs::FsFlags::ST_NOEXEC) {
        return Err(io::Error::other("its file system allows no executables"));
    }
    Ok(())
}
