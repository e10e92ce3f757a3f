//! Gradle's files, and what a recorded build needs of Gradle.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::Path;

use super::{Invocation, Module};
use crate::Error;
use crate::disk::{entries, text_of};
use crate::launch::{Environment, Launch};

const SCRIPTS: [&str; 2] = ["build.gradle", "build.gradle.kts"];
const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];
const CATALOGUE: &str = "gradle/libs.versions.toml";
/// As in `services/billing/api`.
const PROJECT_DEPTH: usize = 4;
const OPTIONS_VARIABLE: &str = "GRADLE_OPTS";

/// A test task that is up to date, or is taken from the build cache, runs no code.
const ALWAYS_TEST: &str = "allprojects {
    tasks.withType(Test).configureEach {
        outputs.upToDateWhen { false }
        outputs.doNotCacheIf('the tests are being recorded') { true }
    }
}
";

pub(super) fn has_settings(folder: &Path) -> bool {
    SETTINGS.iter().any(|file| folder.join(file).is_file())
}

pub(super) fn is_project(folder: &Path) -> bool {
    has_settings(folder) || SCRIPTS.iter().any(|file| folder.join(file).is_file())
}

/// Only running the settings would list the projects, so each folder with a build script counts.
pub(super) fn modules(root: &Path) -> Vec<Module> {
    let catalogue = text_of(root.join(CATALOGUE)).parse().unwrap_or_default();
    let (mut level, mut modules) = (vec![root.to_owned()], Vec::new());
    for _ in 0..=PROJECT_DEPTH {
        for folder in level.iter().filter(|folder| is_project(folder)) {
            let script: String = SCRIPTS.iter().map(|file| text_of(folder.join(file))).collect();
            let dependencies = script.lines().flat_map(|line| named_in(line, &catalogue)).collect();
            modules.push(Module { folder: folder.clone(), artifact: None, dependencies });
        }
        let may_be_project = |name: OsString| {
            !name.as_encoded_bytes().starts_with(b".")
                && !["build", "buildSrc", "node_modules", "src", "target"].iter().any(|other| name == *other)
        };
        let below = level.iter().flat_map(|folder| entries(folder));
        level = below
            .filter(|entry| {
                entry.file_type().is_ok_and(|kind| kind.is_dir()) && may_be_project(entry.file_name())
            })
            .map(|entry| entry.path())
            .collect();
    }
    modules
}

/// The artifact ids in a line of a script: `'group:artifact:version'`, `name: 'artifact'`, or `libs.alias`.
fn named_in(line: &str, catalogue: &toml::Table) -> Vec<String> {
    let line = line.trim_start();
    if ["//", "/*", "*", "classpath"].iter().any(|start| line.starts_with(start)) {
        return Vec::new();
    }
    let pieces: Vec<_> = line.split(['\'', '"']).collect();
    let quoted = pieces.chunks_exact(2).filter_map(|pair| {
        let is_name = line.contains("group") && pair[0].trim_end_matches([' ', ':', '=']).ends_with("name");
        if is_name { Some(pair[1]) } else { artifact_of(pair[1]) }
    });
    let aliases = line.split("libs.").skip(1).flat_map(|rest| {
        let path = rest.split(|c: char| !c.is_alphanumeric() && c != '.').next().unwrap_or_default();
        in_catalogue(path.trim_end_matches(".get"), catalogue)
    });
    quoted.chain(aliases).map(str::to_owned).collect()
}

fn artifact_of(coordinates: &str) -> Option<&str> {
    let mut parts = coordinates.split(':');
    let is_id =
        |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    parts.next().filter(is_id).and(parts.next().filter(is_id))
}

fn in_catalogue<'a>(path: &str, catalogue: &'a toml::Table) -> Vec<&'a str> {
    let entry = |section: &str, path: &str| {
        let mut entries = catalogue.get(section)?.as_table()?.iter();
        entries
            .find(|(alias, _)| alias.replace(['-', '_'], ".") == path.replace(['-', '_'], "."))
            .map(|(_, it)| it)
    };
    let artifact = |alias: &str| {
        let library = entry("libraries", alias)?;
        let coordinates = library.as_str().or_else(|| library.get("module")?.as_str());
        coordinates.map_or_else(|| library.get("name")?.as_str(), artifact_of)
    };
    match path.strip_prefix("bundles.").and_then(|bundle| entry("bundles", bundle)?.as_array()) {
        Some(aliases) => aliases.iter().filter_map(|alias| artifact(alias.as_str()?)).collect(),
        None => artifact(path).into_iter().collect(),
    }
}

/// A Gradle that a script starts is reached through the environment, which cannot name an init script.
pub(super) fn prepare(
    invocation: Option<Invocation>,
    environment: &Environment,
    launch: &mut Launch,
) -> Result<(), Error> {
    let mut options = environment.get(OsStr::new(OPTIONS_VARIABLE)).cloned().unwrap_or_default();
    options.push(" -Dorg.gradle.daemon=false");
    launch.environment.push((OPTIONS_VARIABLE.into(), options));
    let Some(Invocation { arguments, .. }) = invocation else { return Ok(()) };

    let written = tempfile::Builder::new().prefix("backstory-").suffix(".gradle").tempfile();
    let script =
        written.and_then(|mut file| file.write_all(ALWAYS_TEST.as_bytes()).map(|()| file.into_temp_path()));
    let script = script.map_err(|cause| {
        Error::new(
            format!("Gradle's init script cannot be written: {cause}"),
            "set TMPDIR to a writable folder",
        )
    })?;
    let given = launch.command.split_off(arguments);
    launch.command.extend(["--no-daemon".into(), "--init-script".into(), script.as_os_str().to_owned()]);
    launch.command.extend(given.into_iter().filter(|word| word != "--daemon" && word != "--no-daemon"));
    launch.files.push(script);
    Ok(())
}
