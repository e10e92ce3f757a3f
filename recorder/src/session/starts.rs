//! Which of the programs that a run starts are the project's, and which of those cannot be recorded.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use backstory_store::model::Problem;

use super::shared;
use crate::native::plan;
use crate::scope::python;
use crate::{Error, Scope};

/// Whether the user expects this program to be recorded, as opposed to a tool that they run.
pub fn is_own(path: &Path, scope: &Scope) -> bool {
    let target =
        std::env::var_os("CARGO_TARGET_DIR").and_then(|folder| Path::new(&folder).canonicalize().ok());
    let is_hidden = |part: &OsStr| part.as_bytes().starts_with(b".");
    [Some(scope.root()), target.as_deref()].into_iter().flatten().any(|folder| {
        path.strip_prefix(folder).is_ok_and(|rest| !rest.iter().any(is_hidden))
            && !path.parent().is_some_and(|parent| python::is_in_environment(parent, folder))
    })
}

/// What the user should know of a program that is about to start, and will not load the probe.
pub fn check_start(program: &File, path: &Path, name: &str, scope: &Scope) -> Option<Problem> {
    if python::is_interpreter(path) {
        let bytes = shared::map_file(program).ok()?;
        let is_unreachable = bytes.starts_with(b"\x7fELF") && !plan::can_load_probe(&bytes);
        let Error { detail, hint } = is_unreachable.then(|| python::not_linked_against_glibc(name))?;
        return Some(Problem { detail, hint });
    }
    plan::obstacle(&is_own(path, scope).then(|| shared::map_file(program).ok())??, name)
}
