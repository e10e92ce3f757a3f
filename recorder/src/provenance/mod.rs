//! Notes where a run comes from. What cannot be found out is left out.

mod ci;
mod git;
mod output;
mod patch;
mod toolchain;

use std::os::unix::ffi::OsStrExt;

use backstory_store::{Provenance, RunWriter};

use crate::{Error, Project};

const MOST_PATHS: usize = 20;

/// Comes before the command starts, and may not overlap the supervisor's wait for children.
pub(crate) fn note_beginning(project: &Project, writer: &mut RunWriter) -> Result<(), Error> {
    let git::State { commit, branch, mut changed, patch } = git::state(&project.root).unwrap_or_default();
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let job = ci::job(variable);
    let changed_count = changed.len() as u64;
    changed.truncate(MOST_PATHS);
    // A job's checkout is often on no branch, or has no repository at all.
    *writer.provenance_mut() = Provenance {
        commit: commit.or(job.commit),
        branch: branch.or(job.branch),
        changed,
        changed_count,
        platform: Some(platform()),
        ci: job.job,
        ..Provenance::default()
    };
    if let Some(patch) = patch.filter(|patch| !patch.text.is_empty()) {
        writer.patch(&patch.text, patch.is_complete)?;
    }

    // The session adds the variables of the command's processes.
    let mut private = writer.private()?;
    private.patterns(&project.config.redact);
    let entries = std::env::vars_os().map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
    private.variables(&entries.collect::<Vec<_>>().join(&0));
    Ok(())
}

/// Only the run shows which programs it had, whatever the command's own name.
pub(crate) fn note_toolchain(writer: &mut RunWriter) {
    let recorded = writer.threads().iter().filter_map(|it| writer.processes().get(it.process.0 as usize));
    writer.provenance_mut().toolchain = toolchain::of(recorded.map(|process| process.program.as_str()));
}

fn platform() -> String {
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    let (kernel, release) = (read("/proc/sys/kernel/osrelease"), read("/etc/os-release"));
    let system = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="));
    let system = system.map(|name| format!(", {}", name.trim_matches(['"', '\'']))).unwrap_or_default();
    format!("Linux {} on {}{system}", kernel.trim(), std::env::consts::ARCH)
}
