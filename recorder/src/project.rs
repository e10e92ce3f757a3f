//! The project in which a command runs: its root, its settings and its own code.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use backstory_store::Store;

use crate::cargo::{Cargo, Manifest};
use crate::config::{self, Config};
use crate::disk::{real_path, repository_of, up_to_repository};
use crate::error::did_you_mean;
use crate::java_build::{self, JavaBuild};
use crate::launch::{Environment, Launch};
use crate::scope::python::{self, PythonManifest};
use crate::scope::{is_build_output, package_key};
use crate::{Error, Keep, Options, Scope, Settings, SizeLimits};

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

    /// What to record and what to start. Options that name code add to those in `backstory.toml`;
    /// the others replace theirs.
    pub(crate) fn plan(&self, options: &Options) -> Result<(Settings, Launch), Error> {
        let defaults = &self.config.defaults;
        let config_folder = self.config_file.as_deref().and_then(Path::parent).unwrap_or(&self.root);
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

    /// Those of the nearest Python project and of the root, which may be a workspace around it.
    pub(crate) fn python_manifests(&self) -> Vec<PythonManifest> {
        let here = Some(&self.cwd).filter(|cwd| cwd.starts_with(&self.root));
        let mut folders: Vec<_> = self.python.as_ref().or(here).into_iter().chain([&self.root]).collect();
        folders.dedup();
        let read =
            |folder: &PathBuf| PythonManifest::read(folder).unwrap_or_else(|| PythonManifest::empty(folder));
        folders.into_iter().map(read).collect()
    }

    /// A test in any language may start Python, so sources in the project are reason enough.
    fn may_run_python(&self) -> bool {
        self.python.is_some()
            || self.command.iter().any(|word| python::is_launcher(Path::new(word)))
            || python::has_sources(&self.root)
    }

    pub(crate) fn may_run_java(&self) -> bool {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Placement;
    use crate::testing::Tree;

    fn find(tree: &Tree, folder: &str) -> Project {
        Project::find(&["cargo".into(), "test".into()], &tree.path(folder), Environment::new()).unwrap()
    }

    #[test]
    fn the_root_is_the_workspace_then_the_settings_then_the_repository() {
        let tree = Tree::new(&[
            ("backstory.toml", "not even TOML"),
            ("repo/.git/HEAD", ""),
            ("repo/c/src/main.c", ""),
            ("repo/part/backstory.toml", "deps = true"),
            ("repo/part/rust/Cargo.toml", "package.name = 'shop'"),
        ]);
        assert_eq!(find(&tree, "repo/c/src").root, tree.path("repo"));
        assert_eq!(find(&tree, "repo/part/docs").root, tree.path("repo/part"));
        let rust = find(&tree, "repo/part/rust/src");
        assert_eq!(rust.store_folder(), tree.path("repo/part/rust/.backstory"));
        assert!(rust.config.defaults.deps);
    }

    fn find_for_pytest(tree: &Tree, folder: &str) -> Project {
        Project::find(&["pytest".into()], &tree.path(folder), Environment::new()).unwrap()
    }

    #[test]
    fn a_python_project_is_the_root_unless_a_repository_is_around_it() {
        let tree = Tree::new(&[
            ("shop/setup.cfg", ""),
            ("shop/tests/pytest.ini", ""),
            ("repo/.git/HEAD", ""),
            ("repo/api/pyproject.toml", "project.dependencies = ['six']"),
            ("repo/target/CACHEDIR.TAG", ""),
            ("repo/target/unpacked/tox.ini", ""),
        ]);
        assert_eq!(find_for_pytest(&tree, "shop/tests/unit").root, tree.path("shop"));
        assert_eq!(find_for_pytest(&tree, "repo/target/unpacked").root, tree.path("repo/target/unpacked"));
        let api = find_for_pytest(&tree, "repo/api/tests");
        assert_eq!(api.root, tree.path("repo"));
        let scope = api.plan(&Options { deps: true, ..Options::default() }).unwrap().0.scope;
        let place = |file| scope.place_python(&tree.path("site-packages").join(file), &tree.path("stdlib"));
        assert!(matches!(place("six.py"), Placement::Recorded { .. }));
        assert!(matches!(place("seven.py"), Placement::Dependency { .. }));
    }

    #[test]
    fn a_java_build_is_the_root_unless_a_repository_is_around_it() {
        let tree = Tree::new(&[
            ("shop/settings.gradle", ""),
            ("shop/api/build.gradle", ""),
            ("repo/.git/HEAD", ""),
            ("repo/api/pom.xml", ""),
            ("repo/target/CACHEDIR.TAG", ""),
            ("repo/target/unpacked/pom.xml", ""),
        ]);
        for (folder, root) in
            [("shop/api", "shop"), ("repo/api", "repo"), ("repo/target/unpacked", "repo/target/unpacked")]
        {
            let project = Project::find(&["java".into()], &tree.path(folder), Environment::new()).unwrap();
            assert_eq!(project.root, tree.path(root));
        }
    }

    #[test]
    fn a_maturin_project_has_both_languages_wherever_it_is_entered() {
        let tree = Tree::new(&[
            ("pyproject.toml", "tool.maturin.manifest-path = 'native/Cargo.toml'"),
            ("native/Cargo.toml", "package.name = 'shop'"),
        ]);
        for folder in ["", "native/src"] {
            let project = find_for_pytest(&tree, folder);
            assert!(project.root == tree.path("") && project.cargo.is_some(), "{folder}");
        }
        let scope = find(&tree, "native").plan(&Options::default()).unwrap().0.scope;
        let placement = scope.place_python(&tree.path("shop/cart.py"), Path::new("/usr/lib/python3.11"));
        assert_eq!(placement, Placement::Recorded { path: "../shop/cart.py".into(), package: None });
    }

    #[test]
    fn included_names_are_checked_against_the_lock_file() {
        let tree = Tree::new(&[
            ("Cargo.toml", "package.name = 'shop'\ndependencies.just-added = '1'"),
            ("Cargo.lock", "[[package]]\nname = 'rust_decimal'\n[[package]]\nname = 'itoa'"),
            ("backstory.toml", "include = 'itoa'"),
        ]);
        let plan =
            |name: &str| find(&tree, "").plan(&Options { include: vec![name.into()], ..Options::default() });
        for name in ["rust-decimal", "just_added"] {
            let scope = plan(name).unwrap().0.scope;
            assert!(scope.includes_package(name) && scope.includes_package("itoa"));
        }
        assert_eq!(plan("decimal").unwrap_err().hint, "did you mean `rust_decimal`?");
        assert!(plan("../absent").unwrap_err().detail.contains("there is no folder"));

        let options = Options { include: vec!["decimal".into()], ..Options::default() };
        assert!(find_for_pytest(&tree, "").plan(&options).is_ok());
        tree.write("tests/helper.py", "");
        assert!(plan("decimal").is_ok());
    }
}
