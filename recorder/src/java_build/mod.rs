//! Maven and Gradle builds, as far as their files tell without being run.

mod gradle;
mod invocation;
mod pom;
mod test_name;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::disk::{name_of, real_path, up_to_repository};
use crate::launch::{Environment, Launch};
pub(crate) use invocation::Invocation;
pub(crate) use pom::Pom;
pub(crate) use test_name::JavaTest;

pub(crate) const SUPPORTED: &str = "JDK 17 or later";
const POM: &str = "pom.xml";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Maven,
    Gradle,
}

#[derive(Debug)]
pub(crate) struct JavaBuild {
    pub tool: Tool,
    /// The folder of the whole build.
    pub root: PathBuf,
    /// That of the module in which the command runs.
    pub module: PathBuf,
}

#[derive(Debug)]
pub(crate) struct Module {
    pub folder: PathBuf,
    pub artifact: Option<String>,
    /// The artifact ids that it names.
    dependencies: Vec<String>,
}

pub(crate) fn is_module(folder: &Path) -> bool {
    folder.join(POM).is_file() || gradle::is_project(folder)
}

/// Whether a word of a command line shows that a JVM will run.
pub(crate) fn is_launcher(word: &Path) -> bool {
    let name = name_of(word);
    invocation::tool(name).is_some() || ["ant", "java", "kotlin"].contains(&name)
}

impl JavaBuild {
    /// The build that `command` names, or else the nearest at or above `cwd`, but not above its repository.
    pub fn find(command: &[OsString], cwd: &Path) -> Option<Self> {
        let invocation = Invocation::parse(command);
        let named =
            invocation.as_ref().and_then(|it| it.project(command)).map(|path| real_path(&cwd.join(path)));
        let start = match &named {
            Some(file) if file.is_file() => file.parent()?,
            named => named.as_deref().unwrap_or(cwd),
        };
        let inside = up_to_repository(start);
        let wanted = invocation.map(|it| it.tool);
        let (module, tool) = inside.clone().find_map(|folder| {
            let has = |tool: &Tool| match tool {
                Tool::Maven => folder.join(POM).is_file(),
                Tool::Gradle => gradle::is_project(folder),
            };
            let mut tools = [Tool::Maven, Tool::Gradle].into_iter().filter(has);
            Some((folder, tools.find(|tool| wanted.is_none_or(|wanted| wanted == *tool))?))
        })?;
        let mut above = inside.skip_while(|folder| *folder != module);
        let root = match tool {
            Tool::Maven => above.filter(|top| maven_modules(top).iter().any(|it| it.folder == module)).last(),
            Tool::Gradle => above.find(|folder| gradle::has_settings(folder)),
        };
        Some(Self { tool, root: root.unwrap_or(module).to_owned(), module: module.to_owned() })
    }

    pub fn modules(&self) -> Vec<Module> {
        match self.tool {
            Tool::Maven => maven_modules(&self.root),
            Tool::Gradle => gradle::modules(&self.root),
        }
    }

    /// The word that starts the tool in `folder`: the build's wrapper, if it has one.
    pub fn program(&self, folder: &Path) -> String {
        let (wrapper, plain) = match self.tool {
            Tool::Maven => ("mvnw", "mvn"),
            Tool::Gradle => ("gradlew", "gradle"),
        };
        match folder.strip_prefix(&self.root).map(|inner| inner.iter().count()) {
            Ok(0) if self.root.join(wrapper).is_file() => format!("./{wrapper}"),
            Ok(depth) if self.root.join(wrapper).is_file() => format!("{}{wrapper}", "../".repeat(depth)),
            _ => plain.to_owned(),
        }
    }
}

impl Module {
    /// The artifact ids of what it depends on directly, test frameworks aside.
    pub fn direct_dependencies(&self) -> impl Iterator<Item = &str> {
        const FRAMEWORKS: [&str; 13] = [
            "archunit",
            "assertj",
            "awaitility",
            "easymock",
            "hamcrest",
            "jqwik",
            "junit",
            "kotest",
            "kotlin-stdlib",
            "kotlin-test",
            "mockk",
            "spock",
            "truth",
        ];
        let is_framework = |id: &str| {
            let mut rests = FRAMEWORKS.iter().filter_map(|name| id.strip_prefix(name));
            rests.any(|rest| rest.is_empty() || rest.starts_with('-'))
        };
        self.dependencies.iter().map(String::as_str).filter(move |id| !is_framework(id))
    }
}

/// The module in `top`, and all that it aggregates.
fn maven_modules(top: &Path) -> Vec<Module> {
    let (mut waiting, mut seen, mut modules) = (vec![top.join(POM)], BTreeSet::new(), Vec::new());
    while let Some(file) = waiting.pop() {
        let (Some(folder), Some(pom)) = (file.parent(), Pom::read(&file)) else { continue };
        let named = pom.modules.iter().map(|name| real_path(&folder.join(name)));
        let files = named.map(|path| if path.is_dir() { path.join(POM) } else { path });
        waiting.extend(files.filter(|file| seen.insert(file.clone())));
        modules.push(Module {
            folder: folder.to_owned(),
            artifact: pom.artifact,
            dependencies: pom.dependencies,
        });
    }
    modules
}

/// Sees to it that the tests run, and in JVMs that the command starts. A daemon's would be out of the
/// recorder's reach, and one that the command left behind would keep the probe.
pub(crate) fn prepare(
    build: Option<&JavaBuild>,
    environment: &Environment,
    launch: &mut Launch,
) -> Result<(), Error> {
    let invocation = Invocation::parse(&launch.command);
    if invocation.as_ref().map(|it| it.tool).or(build.map(|build| build.tool)) == Some(Tool::Gradle) {
        gradle::prepare(invocation, environment, launch)?;
    } else if let Some(Invocation { arguments, .. }) = invocation
        && Path::new(&launch.command[arguments - 1]).ends_with("mvnd")
    {
        launch.command.insert(arguments, "-Dmvnd.noDaemon=true".into());
    }
    Ok(())
}
