//! Tells from where a class was loaded whose code it is, and finds its source.

mod library;
mod sources;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use backstory_store::model::Problem;
use foldhash::HashMap;

use super::{Placement, Scope, spell};
use crate::disk::real_path;
use library::Library;
use sources::{Sources, declared_package};

/// The packages of what runs, measures or mocks the tests. Their changed code would change the run.
const TOOLS: [&str; 17] = [
    "java/",
    "jdk/",
    "junit/",
    "net/bytebuddy/",
    "org/apache/maven/plugin/surefire/",
    "org/apache/maven/surefire/",
    "org/apache/maven/wrapper/",
    "org/apiguardian/",
    "org/codehaus/plexus/classworlds/",
    "org/gradle/",
    "org/jacoco/",
    "org/junit/",
    "org/mockito/",
    "org/objenesis/",
    "org/opentest4j/",
    "org/testng/",
    "worker/org/gradle/",
];
/// What libraries put in the names of the classes that they make while the program runs.
const GENERATED: [&str; 5] = ["$$", "$MockitoMock$", "$ByteBuddy$", "$HibernateProxy$", "$Proxy"];

pub(crate) struct JavaClass<'a> {
    /// As in a class file: `shop/Cart$Line`.
    pub name: &'a str,
    /// The class file's `SourceFile` attribute.
    pub source_file: Option<&'a str>,
    /// Its code source: a jar, a folder of classes, or the source file that `java` was given.
    pub location: Option<&'a Path>,
}

#[derive(Debug, Default)]
pub(super) struct Java {
    /// The artifact ids of the build's modules, which Maven may take from its repository.
    own: BTreeSet<String>,
    /// The artifact ids that `--deps` adds.
    dependencies: BTreeSet<String>,
    seen: Mutex<Seen>,
}

#[derive(Debug, Default)]
struct Seen {
    /// By a location as the JVM gives it.
    libraries: HashMap<PathBuf, Library>,
    sources: Sources,
    /// By the path in the recording.
    texts: HashMap<String, Text>,
    /// The recorded libraries that have no source here, each with how to get it.
    without_source: BTreeMap<String, String>,
    /// The installed modules whose sources have changed since.
    stale: BTreeSet<String>,
    has_met_class: bool,
}

#[derive(Clone, Debug)]
enum Text {
    File(PathBuf),
    /// The key of a library, and the name in its sources jar.
    Packed(PathBuf, String),
}

/// The jar or folder that a code source's URL names.
pub(crate) fn location(url: &str) -> Option<PathBuf> {
    let inner = url.strip_prefix("jar:").map_or(url, |rest| rest.split("!/").next().unwrap_or(rest));
    let path = inner.strip_prefix("file:")?;
    let path = path.strip_prefix("//").map_or(path, |rest| rest.trim_start_matches("localhost"));
    let decoded: Vec<u8> = percent_encoding::percent_decode_str(path).collect();
    let decoded = PathBuf::from(OsStr::from_bytes(&decoded));
    // `File.toURL` leaves a `%` as it is.
    Some(if !decoded.exists() && Path::new(path).exists() { path.into() } else { decoded })
}

/// Whether the class loader of this class, named with dots, holds a build tool's own code: its
/// plug-ins use the same libraries, from the same cache, as a project does.
pub(crate) fn is_tool_loader(loader: &str) -> bool {
    ["org.codehaus.plexus.classworlds.", "org.gradle."].iter().any(|tool| loader.starts_with(tool))
}

impl JavaClass<'_> {
    fn package(&self) -> &str {
        self.name.rsplit_once('/').map_or("", |(package, _)| package)
    }

    fn file_name(&self) -> String {
        let simple = self.name.rsplit('/').next().unwrap_or(self.name);
        match self.source_file {
            Some(file) => file.rsplit(['/', '\\']).next().unwrap_or(file).to_owned(),
            None => format!("{}.java", simple.split('$').find(|part| !part.is_empty()).unwrap_or(simple)),
        }
    }

    /// Its file's path in a folder of sources that follows the packages.
    fn inside(&self) -> String {
        match self.package() {
            "" => self.file_name(),
            package => format!("{package}/{}", self.file_name()),
        }
    }

    fn segments(&self) -> Vec<String> {
        self.name.split(['/', '$']).map(str::to_owned).collect()
    }

    /// Such a class borrows the package, and often the code source, of the class that it stands in for.
    fn is_generated(&self) -> bool {
        let has_no_file = |folder: &Path| folder.is_dir() && !self.is_in(folder);
        self.source_file.is_none_or(|file| !file.contains('.'))
            && (GENERATED.iter().any(|mark| self.name.contains(mark))
                || self.location.is_none_or(has_no_file))
    }

    fn is_in(&self, folder: &Path) -> bool {
        folder.join(format!("{}.class", self.name)).exists()
    }
}

impl Scope {
    /// Says that the project builds this artifact, so that an installed copy is its own code too.
    pub(crate) fn own_artifact(&mut self, id: &str) {
        self.java.own.insert(id.to_owned());
    }

    /// Includes an artifact, but no package or crate of the same name.
    pub(crate) fn include_artifact(&mut self, id: &str) {
        self.java.dependencies.insert(id.to_owned());
    }

    fn seen_java(&self) -> MutexGuard<'_, Seen> {
        self.java.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn has_met_java(&self) -> bool {
        self.seen_java().has_met_class
    }

    pub(crate) fn place_java(&self, class: &JavaClass) -> Placement {
        let placement = self.work_out_java(class, &mut self.seen_java());
        self.noted(placement)
    }

    /// The text of the file that `place_java` gave this path.
    pub(crate) fn java_source(&self, path: &str) -> Option<String> {
        let mut seen = self.seen_java();
        let bytes = match seen.texts.get(path)?.clone() {
            Text::File(file) => std::fs::read(file).ok()?,
            Text::Packed(location, name) => seen.libraries.get_mut(&location)?.unpack(&name)?,
        };
        Some(sources::decode(&bytes))
    }

    /// What the run should say of the sources of the classes that were placed.
    pub(crate) fn java_problems(&self) -> Vec<Problem> {
        let seen = self.seen_java();
        let lacking = seen.without_source.iter().map(|(label, hint)| Problem {
            detail: format!("{label} was recorded without its source text, since no sources jar is here"),
            hint: hint.clone(),
        });
        let stale = seen.stale.iter().map(|module| Problem {
            detail: format!("the module {module} ran from an installed jar that is older than its source"),
            hint: "its lines may be shown with the wrong text; add `-am` to build it with the others"
                .to_owned(),
        });
        lacking.chain(stale).collect()
    }

    fn work_out_java(&self, class: &JavaClass, seen: &mut Seen) -> Placement {
        seen.has_met_class = true;
        if class.is_generated() {
            return Placement::Foreign;
        }
        let key = class.location.unwrap_or(Path::new(""));
        if !seen.libraries.contains_key(key) {
            seen.libraries.insert(key.to_owned(), Library::at(class.location.map(real_path)));
        }
        let library = &seen.libraries[key];
        let is_tool = library.is_tool || TOOLS.iter().any(|package| class.name.starts_with(package));
        let is_within = library.path.as_deref().is_some_and(|path| self.own_path_at_all(path).is_some());
        let may_be_own = match library.is_fetched {
            true => self.java.own.contains(&library.name),
            false => is_within || !is_tool,
        };
        if may_be_own && let Some(placement) = self.place_own_class(class, key, seen) {
            return placement;
        }
        let library = &seen.libraries[key];
        match &library.path {
            Some(_) if is_tool => Placement::Foreign,
            // Kotlin copies the classes of inline functions from its library into the caller's package.
            Some(folder) if is_within && library.is_folder => {
                match class.is_in(folder) && !class.name.contains("$$") {
                    true => Placement::Recorded { path: class.inside(), package: None },
                    false => Placement::Foreign,
                }
            }
            Some(_) => self.place_in_library(class, key, seen),
            None => Placement::Foreign,
        }
    }

    fn place_own_class(&self, class: &JavaClass, key: &Path, seen: &mut Seen) -> Option<Placement> {
        let library = &seen.libraries[key];
        let location = library.path.as_deref();
        let launched = location.filter(|path| path.is_file() && path.ends_with(class.file_name()));
        let file = launched.map(Path::to_owned).or_else(|| {
            let mut folders = [&self.root].into_iter().chain(&self.own_folders);
            folders.find_map(|folder| seen.sources.find(folder, class, location))
        })?;
        let path = spell(&self.own_path_at_all(&file)?);
        let changed = |path: &Path| path.metadata().and_then(|facts| facts.modified()).ok();
        if library.is_fetched && location.is_some_and(|jar| changed(jar) < changed(&file)) {
            seen.stale.insert(library.name.clone());
        }
        // Naming the project's own package or module is needless, but no slip.
        self.requests_module(&class.segments());
        self.java.own.iter().for_each(|id| _ = self.requests_package(id));
        seen.texts.insert(path.clone(), Text::File(file));
        Some(Placement::Recorded { path, package: None })
    }

    fn place_in_library(&self, class: &JavaClass, key: &Path, seen: &mut Seen) -> Placement {
        let Some(library) = seen.libraries.get_mut(key) else { return Placement::Foreign };
        let location = library.path.clone().unwrap_or_default();
        let mut folders = self.folders.iter().filter(|folder| folder.is_dir());
        let included = folders.find_map(|folder| seen.sources.find(folder, class, Some(&location)));
        let coordinates = library.group.as_ref().map(|group| format!("{group}:{}", library.name));
        // Each is asked, so that each `--include` learns that it has matched.
        let is_requested = self.requests_package(&library.name)
            | coordinates.is_some_and(|name| self.requests_package(&name))
            | self.requests_module(&class.segments());
        let is_included = is_requested
            || included.is_some()
            || self.includes_folder_of(&location)
            || self.java.dependencies.contains(&library.name);
        if !is_included {
            return Placement::Dependency { package: library.name.clone() };
        }
        let path = format!("{}/{}", library.label(), class.inside());
        if !seen.texts.contains_key(&path) {
            let checkout = library.checkout.as_deref();
            let file = included.or_else(|| seen.sources.find(checkout?, class, Some(&location)));
            let text =
                file.map(Text::File).or_else(|| Some(Text::Packed(key.into(), library.packed(class)?)));
            match text {
                Some(text) => _ = seen.texts.insert(path.clone(), text),
                None if library.checkout.is_some() || library.has_sources_jar() => {}
                None => _ = seen.without_source.insert(library.label(), library.how_to_get_sources()),
            }
        }
        Placement::Recorded { path, package: Some(library.name.clone()) }
    }
}
