//! A jar or a folder of classes: its name, and where its sources are.

use std::fs::{DirEntry, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::JavaClass;
use crate::disk::{entries, name_above};
use crate::java_build::{self, Pom};

/// No source file is near this size, and a jar may lie about its own.
const MOST_BYTES: u64 = 64 << 20;

type Jar = ZipArchive<BufReader<File>>;

#[derive(Debug, Default)]
pub(super) struct Library {
    /// `None` for classes that have no code source.
    pub path: Option<PathBuf>,
    /// The artifact id, or what is nearest to one.
    pub name: String,
    pub group: Option<String>,
    version: Option<String>,
    /// It is in Maven's repository or Gradle's cache.
    pub is_fetched: bool,
    pub is_folder: bool,
    /// It is part of Gradle itself, which loads some of its libraries into the tests' JVM.
    pub is_tool: bool,
    /// The module whose build made it.
    pub checkout: Option<PathBuf>,
    /// The outer `None`: it has not been looked for.
    sources: Option<Option<Jar>>,
}

fn open(jar: &Path) -> Option<Jar> {
    ZipArchive::new(BufReader::new(File::open(jar).ok()?)).ok()
}

impl Library {
    pub fn at(path: Option<PathBuf>) -> Self {
        let Some(path) = path else { return Self::default() };
        let named = Self::in_gradle_cache(&path)
            .or_else(|| Self::in_maven_repository(&path))
            .unwrap_or_else(|| Self::loose(&path));
        let is_launcher =
            |entry: DirEntry| entry.file_name().as_encoded_bytes().starts_with(b"gradle-launcher-");
        let is_tool = path.ancestors().take(3).any(|it| it.ends_with("lib") && entries(it).any(is_launcher));
        Self { is_tool, is_folder: path.is_dir(), path: Some(path), ..named }
    }

    fn fetched(group: Option<String>, name: &str, version: &str) -> Self {
        Self { name: name.into(), group, version: Some(version.into()), is_fetched: true, ..Self::default() }
    }

    /// `files-2.1/GROUP/ARTIFACT/VERSION/HASH/FILE`
    fn in_gradle_cache(jar: &Path) -> Option<Self> {
        name_above(jar, 5).filter(|folder| folder.starts_with("files-"))?;
        Some(Self::fetched(Some(name_above(jar, 4)?.into()), name_above(jar, 3)?, name_above(jar, 2)?))
    }

    /// `ARTIFACT/VERSION/ARTIFACT-VERSION.jar`. A snapshot's file may have a time for its version's end.
    fn in_maven_repository(jar: &Path) -> Option<Self> {
        let (version, name) = (name_above(jar, 1)?, name_above(jar, 2)?);
        let start = format!("{name}-{}", version.trim_end_matches("SNAPSHOT"));
        name_above(jar, 0).filter(|file| file.starts_with(&start))?;
        let pom = Pom::read(&jar.with_file_name(format!("{name}-{version}.pom")));
        Some(Self::fetched(pom.and_then(|pom| pom.group), name, version))
    }

    fn loose(path: &Path) -> Self {
        let output = path.ancestors().take(5).find(|it| it.ends_with("target") || it.ends_with("build"));
        let checkout = output.and_then(Path::parent).filter(|module| java_build::is_module(module));
        let file = name_above(path, 0).unwrap_or("classes");
        let (name, version) = match file.strip_suffix(".jar") {
            Some(stem) => {
                let mut dashes = stem.match_indices('-').map(|(at, _)| at);
                let at = dashes.find(|at| stem[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
                at.map_or((stem.to_owned(), None), |at| {
                    (stem[..at].to_owned(), Some(stem[at + 1..].to_owned()))
                })
            }
            None => {
                let artifact = checkout.and_then(|module| Pom::read(&module.join("pom.xml"))?.artifact);
                let folder = checkout.and_then(|module| name_above(module, 0));
                (artifact.unwrap_or_else(|| folder.unwrap_or(file).to_owned()), None)
            }
        };
        Self { name, version, checkout: checkout.map(Path::to_owned), ..Self::default() }
    }

    /// What stands for it in a recorded path.
    pub fn label(&self) -> String {
        self.version.as_ref().map_or(self.name.clone(), |version| format!("{}-{version}", self.name))
    }

    /// A jar that Maven built says whose it is.
    fn learn_group(&mut self) -> Option<()> {
        let (jar, end) = (open(self.path.as_ref()?)?, format!("/{}/pom.properties", self.name));
        let group = |name: &[u8]| {
            Some(str::from_utf8(name).ok()?.strip_prefix("META-INF/maven/")?.strip_suffix(&end)?.to_owned())
        };
        self.group = jar.file_names_raw().find_map(group);
        Some(())
    }

    /// Beside the jar, then in each tool's cache, so that either tool can fetch it for both.
    fn find_sources_jar(&mut self) -> Option<Jar> {
        let path = self.path.clone().filter(|_| !self.is_folder)?;
        if self.group.is_none() {
            self.learn_group();
        }
        let file = format!("{}-sources.jar", path.file_stem()?.to_str()?);
        let mut folders = vec![path.parent()?.to_owned()];
        let mut hashed: Vec<_> =
            path.ancestors().nth(2).filter(|_| self.is_fetched).map(Path::to_owned).into_iter().collect();
        if let (Some(group), Some(version), Some(home)) = (&self.group, &self.version, std::env::home_dir()) {
            let inside = Path::new(&self.name).join(version);
            folders.push(home.join(".m2/repository").join(group.replace('.', "/")).join(&inside));
            let gradle = std::env::var_os("GRADLE_USER_HOME").map_or(home.join(".gradle"), PathBuf::from);
            hashed.push(gradle.join("caches/modules-2/files-2.1").join(group).join(inside));
        }
        folders.extend(hashed.iter().flat_map(|folder| entries(folder)).map(|entry| entry.path()));
        folders.iter().find_map(|folder| open(&folder.join(&file)))
    }

    fn sources_jar(&mut self) -> Option<&mut Jar> {
        if self.sources.is_none() {
            self.sources = Some(self.find_sources_jar());
        }
        self.sources.as_mut()?.as_mut()
    }

    pub fn has_sources_jar(&mut self) -> bool {
        self.sources_jar().is_some()
    }

    /// The name of the class's file in the sources jar. Kotlin's need not follow their packages.
    pub fn packed(&mut self, class: &JavaClass) -> Option<String> {
        let (jar, inside) = (self.sources_jar()?, class.inside());
        if jar.index_for_name(&inside).is_some() {
            return Some(inside);
        }
        let (file, package) = (class.file_name(), class.package().replace('/', "."));
        let names = jar.file_names_raw().filter_map(|name| str::from_utf8(name).ok());
        let named: Vec<_> =
            names.filter(|name| name.rsplit('/').next() == Some(&file)).map(str::to_owned).collect();
        named.into_iter().find(|name| {
            let text = self.unpack(name).map(|bytes| super::sources::decode(&bytes));
            text.is_some_and(|text| super::declared_package(&text) == package)
        })
    }

    pub fn unpack(&mut self, name: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.sources_jar()?.by_name(name).ok()?.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    pub fn how_to_get_sources(&self) -> String {
        match (&self.group, &self.version) {
            (Some(group), Some(version)) => {
                let artifact = format!("-Dartifact={group}:{}:{version}:jar:sources", self.name);
                let artifact = crate::shell_word(&artifact);
                format!("`mvn -q dependency:get -Dtransitive=false {artifact}` fetches it; then record again")
            }
            _ if self.is_folder => {
                "name the folder of its source files too, with `--include FOLDER`".to_owned()
            }
            _ => format!(
                "put {}-sources.jar beside its jar, or name the folder of its source files with `--include FOLDER`",
                self.label()
            ),
        }
    }
}
