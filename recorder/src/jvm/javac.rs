//! The Java probe's source, and compiling it with the user's own JDK.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use backstory_store::model::Problem;
use xxhash_rust::xxh3::Xxh3;

use super::PACKAGE;

macro_rules! sources {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../../java/", $name, ".java"))),)*] };
}

const SOURCES: &[(&str, &str)] = sources![
    "Captured",
    "Failures",
    "Frame",
    "JUnit",
    "JUnit4",
    "JUnit5",
    "Limits",
    "Method",
    "Native",
    "Origin",
    "Plans",
    "Probe",
    "Receivers",
    "Recorder",
    "Ring",
    "Slot",
    "StaticField",
    "Streams",
    "Tasks",
    "Tests",
    "Variables",
    "WeakTable",
    "Worker",
    "Writes",
    "values/Catalogue",
    "values/Contents",
    "values/Field",
    "values/Guards",
    "values/Heap",
    "values/Kind",
    "values/Layout",
    "values/Leaves",
    "values/Maps",
    "values/Program",
    "values/Seen",
    "values/Shape",
    "values/Texts",
    "values/Trees",
    "values/Unreadable",
    "values/Values",
    "values/Views",
    "values/Walk",
    "values/Watch",
];

/// Names a folder whose sources are compiled instead, for work on the probe.
const FOLDER_VARIABLE: &str = "BACKSTORY_JAVA_PROBE";

/// `--release` would hide the internal packages, and `invokedynamic` would be linked in the middle of the
/// program's code.
const OPTIONS: &str = "-source 17 -target 17 -encoding UTF-8 -nowarn -proc:none -XDstringConcat=inline \
    -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC \
    --add-exports java.base/jdk.internal.misc=ALL-UNNAMED \
    --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED \
    --add-exports java.base/jdk.internal.access=ALL-UNNAMED";

/// Each by its name without the extension.
pub type Files = Vec<(String, Vec<u8>)>;

fn files_in(folder: &Path, extension: &str) -> Option<Files> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).ok()? {
        let path = entry.ok()?.path();
        if path.is_dir() {
            files.extend(files_in(&path, extension)?);
        } else if path.extension().is_some_and(|it| it == extension) {
            files.push((path.file_stem()?.to_str()?.to_owned(), std::fs::read(&path).ok()?));
        }
    }
    files.sort();
    Some(files)
}

fn own_sources() -> Files {
    let file = |(path, text): &(&str, &str)| {
        (path.rsplit('/').next().unwrap_or(path).into(), text.as_bytes().into())
    };
    let mut files: Files = SOURCES.iter().map(file).collect();
    files.sort();
    files
}

fn sources() -> Files {
    std::env::var_os(FOLDER_VARIABLE).and_then(|it| files_in(it.as_ref(), "java")).unwrap_or_else(own_sources)
}

/// That of the JDK which runs the tests comes first. Any other will do for a JRE.
fn compilers(home: &Path) -> impl Iterator<Item = PathBuf> {
    let homes = [Some(OsString::from(home)), std::env::var_os("JAVA_HOME")];
    let path: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let folders = homes.into_iter().flatten().map(|home| Path::new(&home).join("bin")).chain(path);
    folders.map(|folder| folder.join("javac")).filter(|compiler| compiler.is_absolute() && compiler.is_file())
}

fn classes_in(folder: &Path, sources: &Files) -> Option<Files> {
    let classes = files_in(&folder.join(PACKAGE), "class")?;
    sources.iter().all(|(source, _)| classes.iter().any(|(name, _)| name == source)).then_some(classes)
}

/// Gives what the compiler printed. Its status is not to be had, since the recorder reaps every child.
fn compile(compiler: &Path, sources: &Files, folder: &Path) -> std::io::Result<String> {
    let (mut printed, writer) = std::io::pipe()?;
    let mut command = Command::new(compiler);
    command.args(OPTIONS.split_whitespace()).args(["-d", "."]).current_dir(folder);
    for (name, text) in sources {
        std::fs::write(folder.join(format!("{name}.java")), text)?;
        command.arg(format!("{name}.java"));
    }
    for variable in ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVAC_OPTIONS", "CLASSPATH", "LD_PRELOAD"] {
        command.env_remove(variable);
    }
    let mut child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    drop(command);
    let mut text = Vec::new();
    printed.read_to_end(&mut text)?;
    child.wait().ok();
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// The probe's classes, for the JVM in `home`. They are kept in `cache` for the next run.
pub fn classes(home: &Path, cache: &Path) -> Result<Files, Problem> {
    let (sources, mut hash) = (sources(), Xxh3::new());
    sources.iter().for_each(|(_, text)| hash.update(text));
    hash.update(OPTIONS.as_bytes());
    hash.update(
        &std::fs::read(home.join("release")).unwrap_or_else(|_| home.as_os_str().as_encoded_bytes().into()),
    );
    let kept = cache.join(format!("java-probe-{:016x}", hash.digest()));
    if let Some(classes) = classes_in(&kept, &sources) {
        return Ok(classes);
    }
    let mut failure = None;
    for compiler in compilers(home) {
        let attempt =
            tempfile::tempdir_in(cache).and_then(|it| Ok((compile(&compiler, &sources, it.path())?, it)));
        let said = match attempt {
            Ok((printed, folder)) => match classes_in(folder.path(), &sources) {
                Some(classes) => {
                    // Another recorder may have been quicker.
                    std::fs::rename(folder.path(), &kept).ok();
                    return Ok(classes);
                }
                None => {
                    printed.lines().find(|line| line.contains("error")).unwrap_or(printed.trim()).to_owned()
                }
            },
            Err(error) => error.to_string(),
        };
        failure.get_or_insert(format!("{} could not compile the probe: {said}", compiler.display()));
    }
    let cause = failure.unwrap_or_else(|| "it has no `javac` to compile the probe with".into());
    Err(Problem {
        detail: format!("the JVM in {} ran unrecorded, because {cause}", home.display()),
        hint: "use a full JDK, 17 or later, or put the `javac` of one on PATH".into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_source_is_listed() {
        let files = files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("java"), "java").unwrap();
        let names = |files: Files| files.into_iter().map(|(name, _)| name).collect::<Vec<_>>();
        assert_eq!(names(own_sources()), names(files));
    }
}
