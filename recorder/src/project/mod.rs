//! The project in which a command runs: its root, its settings and its own code.

mod plan;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use backstory_store::Store;

use crate::Error;
use crate::cargo::Cargo;
use crate::config::{self, Config};
use crate::disk::{real_path, repository_of, up_to_repository};
use crate::java_build::{self, JavaBuild};
use crate::launch::Environment;
use crate::scope::is_build_output;
use crate::scope::python::{self, PythonManifest};

pub struct Project {
    pub root: PathBuf,
    pub cwd: PathBuf,
    pub config: Config,
    pub config_file: Option<PathBuf>,
    command: Vec<OsString>,
    environment: Environment,
    pub(crate) cargo: Option<Cargo>,
    /// The folder of the nearest Python project.
    pub(crate) python: Option<PathBuf>,
    pub(crate) java: Option<JavaBuild>,
}

impl Project {
    /// The project of this process's folder, or the one that `command` names.
    pub fn current(command: &[OsString]) -> Result<Self, Error> {
        let cwd = std::env::current_dir().map_err(|error| {
            Error::new(
                format!("the current folder cannot be read: {error}"),
                "change to the project's folder",
            )
        })?;
        Self::find(command, &cwd, std::env::vars_os().collect())
    }

    /// The same for a command that is to run in `folder`.
    pub fn at(command: &[OsString], folder: &Path) -> Result<Self, Error> {
        Self::find(command, folder, std::env::vars_os().collect())
    }

    fn find(command: &[OsString], cwd: &Path, environment: Environment) -> Result<Self, Error> {
        let cwd = real_path(cwd);
        let cargo = Cargo::find(command, &cwd, &environment);
        let workspace = cargo.as_ref().map(|cargo| cargo.workspace.root.folder.clone());
        let java = JavaBuild::find(command, &cwd);
        let java_root = java.as_ref().map(|build| build.root.as_path());
        // The crate of a native library may lie in a Java project, or around one.
        let runs_java = java.is_some() && java_build::Invocation::parse(command).is_some();
        let workspace =
            workspace.filter(|root| !runs_java || java_root.is_some_and(|it| it.starts_with(root)));
        let named = workspace.as_deref().or(java_root);
        let start = named.filter(|root| !cwd.starts_with(root)).unwrap_or(&cwd);
        // The settings of some folder above the repository are not this project's.
        let inside = up_to_repository(start);
        let config_file = config::find(inside.clone());
        let configured = config_file.as_deref().and_then(Path::parent);
        let python = python::nearest_project(inside);
        let extension = python.and_then(PythonManifest::read).and_then(|manifest| manifest.extension);

        let runs_cargo = cargo.as_ref().is_some_and(Cargo::is_run_directly);
        let is_root = |root: &&Path| match python {
            // A Python project is not part of its extension's crate, nor of a build that it lies in.
            Some(python) if !runs_cargo && python != *root => {
                let is_extension = extension.as_ref().is_some_and(|folder| folder.starts_with(root));
                !(is_extension && root.starts_with(python)
                    || python.starts_with(root) && is_build_output(python, root))
            }
            _ => true,
        };
        let root = [workspace.as_deref(), configured, repository_of(start)]
            .into_iter()
            .flatten()
            .filter(|root| {
                runs_cargo || !java_root.is_some_and(|it| it.starts_with(root) && is_build_output(it, root))
            })
            .find(is_root)
            .or(java_root.filter(|root| runs_java || python.is_none_or(|it| root.starts_with(it))))
            .or(python)
            .unwrap_or(&cwd)
            .to_owned();
        let python =
            python.filter(|folder| folder.starts_with(&root) || extension.is_some()).map(Path::to_owned);
        let cargo = cargo.or_else(|| Cargo::find(command, extension.as_deref()?, &environment));
        let config = config_file.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        Ok(Self {
            root,
            cwd,
            config,
            config_file,
            command: command.to_vec(),
            environment,
            cargo,
            python,
            java,
        })
    }

    pub fn store_folder(&self) -> PathBuf {
        match self.environment.get(std::ffi::OsStr::new(Store::VARIABLE)) {
            Some(folder) if !folder.is_empty() => self.cwd.join(folder),
            _ => self.root.join(Store::DIR_NAME),
        }
    }

    pub fn store(&self) -> Result<Store, Error> {
        Ok(Store::open(&self.store_folder())?)
    }

    /// The folder from which the paths in `backstory.toml` start.
    pub(crate) fn config_folder(&self) -> &Path {
        self.config_file.as_deref().and_then(Path::parent).unwrap_or(&self.root)
    }

    /// Those of the nearest Python project and of the root, which may be a workspace around it.
    pub(crate) fn python_manifests(&self) -> Vec<PythonManifest> {
        let here = Some(&self.cwd).filter(|cwd| cwd.starts_with(&self.root));
        let mut folders: Vec<_> = self.python.as_ref().or(here).into_iter().chain([&self.root]).collect();
        folders.dedup();
        let read =
            |folder: &PathBuf| PythonManifest::read(folder).unwrap_or_else(|| PythonManifest::empty(folder));
        folders.into_iter().map(read).collect()
    }
}
