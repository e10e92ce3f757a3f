//! One recording's dealings with the processes that it records, whatever their language.
//!
//! A preloaded probe (`recorder/probe`) asks `control` for a plan for each module, and then writes
//! events into `shared` memory, from which `decode` makes the recording.

pub mod answer;
mod control;
pub mod decode;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod legend;
mod preload;
mod shared;
mod starts;
pub mod wire;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use backstory_store::RunWriter;

use self::control::{Control, Notice};
pub use self::preload::cache_folder;
use self::shared::Memory;
use crate::native::plan::Mode;
use crate::{Error, Settings};

/// Names a file. If set, nothing is recorded, and the number of statements that ran is written there.
const COUNT_VARIABLE: &str = "BACKSTORY_COUNT_STATEMENTS";
/// Types and values are walked recursively, and a type can lead through thousands of others.
const STACK_BYTES: usize = 256 << 20;

pub struct Session {
    environment: Vec<(OsString, OsString)>,
    monitor: Monitor,
    control: (control::Stopper, JoinHandle<()>),
    decoder: JoinHandle<RunWriter>,
    notices: mpsc::Sender<Notice>,
    count_file: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Monitor(Arc<Status>);

struct Status {
    memory: Memory,
    decoded: AtomicU64,
    backlog_bytes: AtomicU64,
    is_ending: AtomicBool,
}

#[derive(Default)]
pub struct Progress {
    pub steps: u64,
    pub decoded: u64,
    pub backlog_bytes: u64,
}

impl Monitor {
    pub fn progress(&self) -> Progress {
        let Status { memory, decoded, backlog_bytes, .. } = &*self.0;
        Progress {
            steps: memory.header().steps.0.load(Relaxed),
            decoded: decoded.load(Relaxed),
            backlog_bytes: backlog_bytes.load(Relaxed),
        }
    }
}

fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> std::io::Result<JoinHandle<T>> {
    std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(work)
}

impl Session {
    /// `on_process` is given the pid of each process that loads the probe, before that goes on.
    pub fn start(
        settings: Arc<Settings>,
        writer: RunWriter,
        on_process: Box<dyn Fn(u32) + Send + Sync>,
    ) -> Result<Self, Error> {
        let failed = |error: std::io::Error| {
            Error::new(format!("recording could not start: {error}"), "run `backstory doctor`")
        };
        let count_file = std::env::var_os(COUNT_VARIABLE).map(PathBuf::from);
        let mode = if count_file.is_some() { Mode::CountStatements } else { Mode::Record };
        let preload = preload::variable()?;
        let (decoded, backlog_bytes, is_ending) = Default::default();
        let status =
            Arc::new(Status { memory: Memory::create().map_err(failed)?, decoded, backlog_bytes, is_ending });
        let is_outside_tests = settings.injection.as_ref().is_some_and(|it| it.test.is_none());
        status.memory.header().injection_is_open.store(is_outside_tests.into(), Relaxed);
        let (notices, inbox) = mpsc::channel();
        let control = Control::listen(
            Arc::clone(&settings),
            Arc::clone(&status),
            mode,
            notices.clone(),
            on_process,
            writer.private()?,
        )
        .map_err(failed)?;
        let environment = vec![preload, control.variable()];
        let monitor = Monitor(Arc::clone(&status));
        let decoder =
            spawn("decode", move || decode::run(&status, &settings, &inbox, writer)).map_err(failed)?;
        let control = (control.stopper(), spawn("plan", move || control.serve()).map_err(failed)?);
        Ok(Self { environment, monitor, control, decoder, notices, count_file })
    }

    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        self.environment.clone()
    }

    pub fn monitor(&self) -> Monitor {
        self.monitor.clone()
    }

    /// Other processes' endings are reported by their parents' probes.
    pub fn note_ending(&self, pid: u32, wait_status: i32) {
        self.notices.send(Notice::Ended { pid, status: wait_status }).ok();
    }

    /// Takes in all that was written. Processes that are still running go on unrecorded.
    pub fn finish(self) -> RunWriter {
        let (stopper, control) = self.control;
        stopper.stop();
        let planned = control.join();
        self.monitor.0.is_ending.store(true, SeqCst);
        self.monitor.0.memory.wake_recorder();
        let writer =
            planned.and(self.decoder.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        if let Some(path) = self.count_file
            && let Err(error) = std::fs::write(&path, self.monitor.progress().steps.to_string())
        {
            eprintln!("backstory: cannot write {}: {error}", path.display());
        }
        writer
    }
}
