//! A project with a store, and the audit of that store.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use backstory_store::{Manifest, PRIVATE_FILE, Store};
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use serde_json::Value;

use crate::workbench::{Workbench, output_of};

const PROGRAM: &str = include_str!("../../programs/warehouse.rs");
pub const TESTS: [&str; 2] = ["./warehouse", "--nocapture"];
/// One of its tests fails.
pub const STATUS: i32 = 101;
/// Whatever takes longer has hung.
const PATIENCE: Duration = Duration::from_secs(120);
const KEPT_RUNS: usize = 4;

pub struct Site<'a> {
    workbench: &'a Workbench,
    pub folder: PathBuf,
    pub store: PathBuf,
    /// The sealed runs, each with its manifest as it was first seen.
    known: BTreeMap<String, Vec<u8>>,
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

fn anew(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::create_dir_all(folder)?)
}

pub fn pid(id: u32) -> Pid {
    Pid::from_raw(id as i32)
}

impl<'a> Site<'a> {
    pub fn new(workbench: &'a Workbench, name: &str) -> Result<Self> {
        // Whatever a command leaves running then becomes this process's child, and is noticed.
        nix::sys::prctl::set_child_subreaper(true)?;
        let folder = workbench.folder.join(name);
        anew(&folder)?;
        fs::create_dir(folder.join("tmp"))?;
        fs::write(folder.join("backstory.toml"), "")?;
        fs::write(folder.join("warehouse.rs"), PROGRAM)?;
        output_of(
            &mut workbench.command(&folder, &["rustc", "-g", "--test", "--edition=2024", "warehouse.rs"]),
        )?;
        Ok(Self { workbench, store: folder.join("disk/store"), folder, known: BTreeMap::new() })
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = self.workbench.command(&self.folder, words);
        command.env(Store::VARIABLE, &self.store).env("TMPDIR", self.folder.join("tmp"));
        command
    }

    pub fn backstory(&self, words: &[&str]) -> Command {
        self.command(&[&[&*self.workbench.backstory.to_string_lossy()], words].concat())
    }

    pub fn json(&self, words: &[&str]) -> Result<Value> {
        Ok(serde_json::from_str(&output_of(self.backstory(words).arg("--json"))?)?)
    }

    pub fn recorder(&self, deliveries: u64) -> Command {
        let mut command = self.backstory(&["record"]);
        command.args(TESTS).env("DELIVERIES", deliveries.to_string());
        command
    }

    /// Records undisturbed, and gives the run's id.
    pub fn record(&self, deliveries: u64) -> Result<String> {
        let ended = Running::start(&mut self.recorder(deliveries))?.finish()?;
        ended.run().with_context(|| format!("no run was recorded: {ended:?}"))
    }

    /// Checks that no sealed run is lost or changed, that every other is sealed and sound, and that nothing
    /// is left over. Gives the runs that are new.
    pub fn audit(&mut self) -> Result<Vec<Manifest>> {
        no_process_is_left()?;
        let listed = self.json(&["runs"])?;
        ensure!(listed.get("unreadable").is_none(), "a run is unreadable: {listed}");
        output_of(&mut self.backstory(&["clean", "--max-size=1TB"]))?;
        for folder in ["unsealed", "trash", "incoming"] {
            let left = names(&self.store.join(folder));
            ensure!(left.is_empty(), "{folder}/ still has {left:?}");
        }

        let store = Store::open(&self.store)?;
        let (runs, mut fresh) = (store.runs()?, Vec::new());
        ensure!(listed["total"] == runs.len(), "not all runs are listed: {listed}");
        if let Some(lost) = self.known.keys().find(|id| !runs.iter().any(|run| run.id == **id)) {
            bail!("the sealed run {lost} is lost");
        }
        for run in &runs {
            let recording = store.recording(Some(&run.id))?;
            recording.verify()?;
            let manifest = fs::read(recording.dir().join("manifest.json"))?;
            match self.known.insert(run.id.clone(), manifest.clone()) {
                Some(before) => ensure!(before == manifest, "the sealed run {} has changed", run.id),
                None => {
                    self.examine(&run.id, recording.dir())
                        .with_context(|| format!("the new run {}", run.id))?;
                    fresh.push(run.clone());
                }
            }
        }
        for old in runs.iter().skip(KEPT_RUNS) {
            self.forget(&store.remove(&old.id)?);
        }
        Ok(fresh)
    }

    /// An import checks every row, and refuses a file that the manifest does not list.
    fn examine(&self, id: &str, run: &Path) -> Result<()> {
        let copy = self.folder.join("examined").join(id);
        anew(&self.folder.join("examined"))?;
        fs::create_dir(&copy)?;
        for name in names(run).into_iter().filter(|name| name != PRIVATE_FILE) {
            fs::copy(run.join(&name), copy.join(&name)).with_context(|| format!("it still has {name}"))?;
        }
        Store::open(&copy.with_file_name("store"))?.import(&[copy])?;
        self.json(&["brief", "--run", id]).map(drop)
    }

    /// The run may be gone from now on.
    pub fn forget(&mut self, id: &str) {
        self.known.remove(id);
    }

    pub fn no_temporary_file_is_left(&self) -> Result<()> {
        let left = names(&self.folder.join("tmp"));
        // A process that is killed as it makes its folder leaves that, empty.
        let mut left = left.iter().map(|name| self.folder.join("tmp").join(name));
        let left = left.find(|path| fs::remove_dir(path).is_err());
        left.map_or(Ok(()), |path| bail!("{} is left over", path.display()))
    }
}

/// The memory that a recorder shares has no name, so it goes with the last process.
fn no_process_is_left() -> Result<()> {
    let began = Instant::now();
    while began.elapsed() < PATIENCE / 10 {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(Errno::ECHILD) => return Ok(()),
            Ok(WaitStatus::StillAlive) => std::thread::sleep(Duration::from_millis(2)),
            other => drop(other?),
        }
    }
    let children = fs::read_to_string(format!("/proc/self/task/{}/children", std::process::id()))?;
    let describe = |child: &str| {
        let status = fs::read_to_string(format!("/proc/{child}/stat")).unwrap_or_default();
        _ = child.parse().map(|child| kill(pid(child), Signal::SIGKILL));
        status
    };
    bail!("processes were left running: {:?}", Vec::from_iter(children.split_whitespace().map(describe)))
}

/// A command in a process group of its own.
pub struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
    printed: String,
}

#[derive(Debug)]
pub struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let stdout = BufReader::new(child.stdout.take().context("no output")?);
        Ok(Self { child, stdout, printed: String::new() })
    }

    pub fn pid(&self) -> Pid {
        pid(self.child.id())
    }

    /// Reads up to a line with `words`, and gives the rest of it.
    pub fn wait_for(&mut self, words: &str) -> Result<String> {
        loop {
            let start = self.printed.len();
            ensure!(self.stdout.read_line(&mut self.printed)? > 0, "{words:?} is not in {:?}", self.printed);
            if let Some((_, rest)) = self.printed[start..].split_once(words) {
                return Ok(rest.trim().to_owned());
            }
        }
    }

    /// Waits until it has ended, and all that share its streams. Those must fit in a pipe.
    pub fn finish(mut self) -> Result<Ended> {
        let (group, (sender, receiver)) = (self.pid(), std::sync::mpsc::channel());
        std::thread::spawn(move || {
            let read = self.stdout.read_to_string(&mut self.printed);
            let output = read.and_then(|_| self.child.wait_with_output());
            sender.send(output.map(|output| Ended {
                status: output.status,
                stdout: self.printed,
                stderr: String::from_utf8_lossy(&output.stderr).into(),
            }))
        });
        let Ok(ended) = receiver.recv_timeout(PATIENCE) else {
            _ = nix::sys::signal::killpg(group, Signal::SIGKILL);
            bail!("a command hung");
        };
        Ok(ended?)
    }
}

impl Ended {
    /// The run that the recorder says that it has sealed.
    pub fn run(&self) -> Option<String> {
        Some(self.stderr.split_once("recorded run ")?.1.split_once(':')?.0.to_owned())
    }

    pub fn has_begun(&self) -> bool {
        self.stdout.contains("began as")
    }
}
