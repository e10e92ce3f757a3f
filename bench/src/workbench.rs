//! The binary under test and the folder to work in.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use backstory_store::{Recording, Store};
use serde_json::Value;

pub struct Workbench {
    pub backstory: PathBuf,
    pub folder: PathBuf,
}

impl Workbench {
    pub fn new(backstory: Option<PathBuf>, folder: Option<PathBuf>) -> Result<Self> {
        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("no repository")?;
        let backstory = match backstory {
            Some(file) => file.canonicalize().with_context(|| format!("--backstory {}", file.display()))?,
            None => {
                println!("Building backstory for release.");
                let mut build = Command::new("cargo");
                build
                    .args(["build", "--release", "--locked", "--package", "backstory"])
                    .current_dir(repository);
                let built = executables(&mut build)?.into_iter().find(|built| built.target == "backstory");
                built.context("cargo built no backstory")?.file
            }
        };
        let folder = folder.unwrap_or_else(|| repository.join("target/bench"));
        fs::create_dir_all(&folder)?;
        Ok(Self { backstory, folder: folder.canonicalize()? })
    }

    /// A command that runs tests one at a time, so that their output has one order.
    pub fn command(&self, folder: &Path, words: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(folder).stdin(Stdio::null());
        command.env(Store::VARIABLE, self.store()).env_remove("BACKSTORY_RUN");
        command.env("CARGO_TARGET_DIR", self.folder.join("target")).env("CARGO_TERM_PROGRESS_WHEN", "never");
        command.env("RUST_TEST_THREADS", "1").env("RUST_BACKTRACE", "0");
        command.env("PYTHONHASHSEED", "0").env_remove("PYTHONDONTWRITEBYTECODE").env_remove("PYTEST_ADDOPTS");
        command
    }

    /// The words that record `command`.
    pub fn recorded(&self, options: &[&str], command: &[String]) -> Vec<String> {
        let start = [self.backstory.to_string_lossy().into_owned(), "record".into()];
        start
            .into_iter()
            .chain(options.iter().chain(&["--"]).map(|&word| word.into()))
            .chain(command.to_vec())
            .collect()
    }

    pub fn latest_run(&self) -> Result<Arc<Recording>> {
        Ok(Store::open(&self.store())?.recording(None)?)
    }

    pub fn empty_store(&self) -> Result<()> {
        if self.store().exists() {
            fs::remove_dir_all(self.store())?;
        }
        Ok(())
    }

    fn store(&self) -> PathBuf {
        self.folder.join("store")
    }
}

/// Standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("{:?} did not start", command.get_program()))?;
    ensure!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub struct Executable {
    pub target: String,
    pub file: PathBuf,
    pub is_test: bool,
}

/// Runs a cargo command and gives what it built.
pub fn executables(cargo: &mut Command) -> Result<Vec<Executable>> {
    let messages = output_of(cargo.arg("--message-format=json-render-diagnostics"))?;
    let executable = |message: Value| {
        Some(Executable {
            target: message["target"]["name"].as_str()?.replace('-', "_"),
            file: message["executable"].as_str()?.into(),
            is_test: message["profile"]["test"] == true,
        })
    };
    let mut built: Vec<_> =
        messages.lines().filter_map(|line| executable(serde_json::from_str(line).ok()?)).collect();
    built.sort_by(|a, b| a.file.cmp(&b.file));
    Ok(built)
}
