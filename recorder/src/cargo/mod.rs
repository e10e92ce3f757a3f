//! What the recorder needs to know of cargo. It reads cargo's files itself, since `cargo metadata`
//! alone would take most of the time that recording may add to a small test.

mod config;
mod flags;
mod invocation;
mod manifest;
mod profile;
#[cfg(test)]
mod tests;
mod workspace;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::launch::{Environment, Launch};
use config::Config;
use flags::{Flags, Tool};
pub(crate) use invocation::Invocation;
pub(crate) use manifest::Manifest;
use profile::Profile;
pub(crate) use workspace::Workspace;

/// Cargo as a command will find it, whether the command is cargo or a script that may start it.
pub(crate) struct Cargo {
    pub workspace: Workspace,
    invocation: Option<Invocation>,
    config: Config,
}

impl Cargo {
    pub fn find(command: &[OsString], cwd: &Path, environment: &Environment) -> Option<Self> {
        let invocation = Invocation::parse(command);
        let option = |name| invocation.as_ref().and_then(|invocation| invocation.option(name));
        let cwd = option("-C").map_or(cwd.to_owned(), |folder| cwd.join(folder));
        let manifest = option("--manifest-path").map(|path| cwd.join(path));
        let workspace = Workspace::find(manifest.as_deref().and_then(Path::parent).unwrap_or(&cwd))?;
        let overrides = invocation.iter().flat_map(|invocation| invocation.options("--config"));
        let config = Config::load(&cwd, environment, overrides);
        Some(Self { workspace, invocation, config })
    }

    /// Whether the command is cargo itself, about to build and run something.
    pub fn is_run_directly(&self) -> bool {
        self.invocation.is_some()
    }

    /// The compiler's `--remap-path-prefix` rules: what it writes, and in the place of which folder.
    pub fn remaps(&self) -> Vec<(PathBuf, PathBuf)> {
        self.flags(Tool::Rustc).remaps()
    }

    /// Changes `launch`, as little as will do, so that the project's own packages and those in
    /// `included` are built unoptimised and with full debug information.
    pub fn prepare(&self, included: &[String], launch: &mut Launch) {
        let rustc = self.flags(Tool::Rustc);
        let profile = |name| Profile::new(name, &self.workspace.root, &self.config);
        let main_profile = profile(self.invocation.as_ref().map_or("test", Invocation::profile));
        match &self.invocation {
            Some(invocation) => {
                let overrides = main_profile.package_overrides(&self.workspace, included, &rustc);
                if !overrides.is_empty() {
                    launch.notes.push(format!(
                        "the `{}` profile would hide variables, so the recorded packages are built \
                         unoptimised and with debug information",
                        invocation.profile()
                    ));
                    invocation.add_config(&overrides, &mut launch.command);
                }
            }
            None => {
                launch.environment.extend(profile("dev").environment_overrides(&rustc));
                launch.environment.extend(main_profile.environment_overrides(&rustc));
            }
        }

        let repairs = rustc.repairs(main_profile.leaves_assertions_to_rustc());
        if !repairs.is_empty() {
            launch.environment.push(rustc.extended(&repairs));
            self.build_apart(launch);
        }
        if self.invocation.as_ref().is_none_or(Invocation::runs_doctests) {
            launch.environment.push(self.flags(Tool::Rustdoc).extended(&["-Cdebuginfo=2"]));
        }
    }

    /// Cargo keeps builds with different profiles side by side, but not always those with different
    /// flags. A script is left its target folder, as it may look for a binary there.
    fn build_apart(&self, launch: &mut Launch) {
        let Some(invocation) = &self.invocation else { return };
        let usual = invocation.option("--target-dir").map(PathBuf::from).or_else(|| self.config.target_dir());
        let apart = usual.unwrap_or_else(|| self.workspace.root.folder.join("target")).join("backstory");
        launch
            .notes
            .push(format!("RUSTFLAGS would hide variables, so this build goes to {}", apart.display()));
        if !Invocation::replace_option("--target-dir", apart.as_os_str(), &mut launch.command) {
            launch.environment.push(("CARGO_TARGET_DIR".into(), apart.into()));
        }
    }

    fn flags(&self, tool: Tool) -> Flags {
        let target = self.invocation.as_ref().and_then(|invocation| invocation.option("--target")?.to_str());
        Flags::find(tool, &self.config, target)
    }
}
