//! From a project and the options to what is recorded, and the command that is started.

use std::path::Path;

use super::Project;
use crate::cargo::{Cargo, Manifest};
use crate::error::did_you_mean;
use crate::java_build::{self, JavaBuild};
use crate::launch::Launch;
use crate::scope::package_key;
use crate::scope::python::{self, PythonManifest};
use crate::{Error, Keep, Options, Scope, Settings, SizeLimits};

impl Project {
    /// What to record and what to start. Options that name code add to those in `backstory.toml`;
    /// the others replace theirs.
    pub(crate) fn plan(&self, options: &Options) -> Result<(Settings, Launch), Error> {
        let defaults = &self.config.defaults;
        let config_folder = self.config_folder();
        let mut scope = Scope::new(&self.root);
        let mut packages = Vec::new();
        for (names, base) in [(&defaults.include, config_folder), (&options.include, &self.cwd)] {
            for name in names {
                packages.extend(self.include(name, base, &mut scope)?);
            }
        }
        defaults.exclude.iter().chain(&options.exclude).for_each(|pattern| scope.exclude(pattern));
        defaults.focus.iter().chain(&options.focus).for_each(|function| scope.focus(function));

        let mut launch = Launch { command: self.command.clone(), ..Launch::default() };
        let manifests = self.python_manifests();
        for manifest in &manifests {
            scope.own_folder(&manifest.folder);
            scope.own_distribution(manifest);
        }
        let modules = self.java.as_ref().map(JavaBuild::modules).unwrap_or_default();
        for module in &modules {
            scope.own_folder(&module.folder);
            module.artifact.iter().for_each(|id| scope.own_artifact(id));
        }
        java_build::prepare(self.java.as_ref(), &self.environment, &mut launch)?;
        if options.deps || defaults.deps {
            let artifacts = modules.iter().flat_map(java_build::Module::direct_dependencies);
            artifacts.for_each(|id| scope.include_artifact(id));
            let distributions = manifests.iter().flat_map(PythonManifest::direct_dependencies);
            distributions.for_each(|name| scope.include_distribution(&name));
            match &self.cargo {
                Some(cargo) => packages.extend(cargo.workspace.direct_dependencies().map(str::to_owned)),
                None => scope.include_fetched_by_cmake(),
            }
        }
        packages.sort();
        packages.dedup();
        packages.iter().for_each(|name| scope.include_package(name));
        if let Some(cargo) = &self.cargo {
            cargo.workspace.packages.iter().for_each(|package| scope.own_folder(&package.folder));
            cargo.remaps().iter().for_each(|(written, folder)| scope.remap(written, folder));
            cargo.prepare(&packages, &mut launch);
        }
        self.config
            .remap
            .iter()
            .for_each(|(written, folder)| scope.remap(written, &config_folder.join(folder)));

        let keep = Keep::new(if options.keep.is_empty() { &defaults.keep } else { &options.keep });
        let test_steps = options.max_steps.unwrap_or(self.config.sizes.test_steps);
        let sizes = SizeLimits { test_steps, ..self.config.sizes };
        Ok((
            Settings {
                spill_bytes: u64::MAX,
                scope,
                keep,
                values: self.config.values,
                sizes,
                injection: None,
                is_hurried: false.into(),
            },
            launch,
        ))
    }

    /// A test in any language may start Python, so sources in the project are reason enough.
    fn may_run_python(&self) -> bool {
        self.python.is_some()
            || self.command.iter().any(|word| python::is_launcher(Path::new(word)))
            || python::has_sources(&self.root)
    }

    fn may_run_java(&self) -> bool {
        self.java.is_some() || self.command.iter().any(|word| java_build::is_launcher(Path::new(word)))
    }

    /// Takes one `--include`, and gives the cargo package that it names, spelled as cargo does.
    fn include(&self, name: &str, base: &Path, scope: &mut Scope) -> Result<Option<String>, Error> {
        let folder = base.join(name);
        let is_folder = !name.is_empty() && folder.is_dir() || name.ends_with(".jar") && folder.is_file();
        if is_folder {
            scope.include_folder(&folder);
        } else if name.contains('/') || name.is_empty() {
            let detail = format!("--include {name}: there is no folder {}", folder.display());
            return Err(Error::new(detail, "give a package's name, or the path of a folder of source files"));
        }

        let workspace = self.cargo.as_ref().map(|cargo| &cargo.workspace);
        let locked = workspace.and_then(|workspace| workspace.locked_packages());
        // The lock file may be older than the manifests.
        let declared = workspace.into_iter().flat_map(|workspace| workspace.declared_dependencies());
        let known: Vec<_> = declared.chain(locked.iter().flatten().map(String::as_str)).collect();
        let package = known.iter().find(|package| package_key(package) == package_key(name));
        if !name.contains('/') {
            scope.request(name, is_folder || package.is_some());
        }
        if let Some(package) = package {
            return Ok(Some((*package).to_owned()));
        }
        if is_folder {
            return Ok(Manifest::read(&folder).and_then(|manifest| manifest.name().map(str::to_owned)));
        }
        let suggestion = did_you_mean(name, known);
        let is_cargo = self.cargo.as_ref().is_some_and(Cargo::is_run_directly);
        if locked.is_none()
            || (suggestion.is_none() && !is_cargo)
            || self.may_run_python()
            || self.may_run_java()
        {
            // Only the run can tell, and it will say so if nothing had this name.
            return Ok(None);
        }
        let hint = suggestion.unwrap_or_else(|| "`cargo tree` lists the packages that there are".to_owned());
        Err(Error::new(format!("--include {name}: the project depends on no package of that name"), hint))
    }
}
