//! What the targets in `fuzz/` need of the recorder: its readers of foreign bytes, and real input for them.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, mpsc};

use backstory_store::RunWriter;
use backstory_store::model::ValueLimits;

use super::control::{Control, Notice, Started};
use super::legend::Legend;
use super::shared::Memory;
use super::wire::control::Question;
use super::wire::events::{RING_WORDS, RINGS_OFFSET, ring_state};
use super::wire::message::{Message, Write};
use super::wire::python::Topic;
use super::{STACK_BYTES, Session, Status, decode, preload, wire};
use crate::native::plan::{self, Mode};
pub use crate::settings::Keep;
use crate::{Scope, Settings, SizeLimits, jvm, python};

const RING_BYTES: usize = RING_WORDS * 8;

/// The Python modules that probes have described.
static DESCRIPTIONS: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

pub(super) fn overhear(runtime: Question, question: &[u8]) {
    let mut message = Message(question);
    if runtime == Question::Python && message.number() == Some(Topic::Code as u32) {
        let (_library, _file) = (message.bytes(), message.bytes());
        DESCRIPTIONS.lock().unwrap().push(message.0.to_vec());
    }
}

/// With as much stack as the recorder's own threads have.
fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, work);
        thread.unwrap().join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn status() -> Status {
    let (decoded, backlog_bytes, is_ending) = Default::default();
    Status { memory: Memory::create().unwrap(), decoded, backlog_bytes, is_ending }
}

fn settings(root: &Path) -> Settings {
    let (scope, values) = (Scope::new(root), ValueLimits::DEFAULT);
    let (keep, sizes, injection, is_hurried) = Default::default();
    Settings { scope, keep, values, sizes, spill_bytes: u64::MAX, injection, is_hurried }
}

/// A folder whose code is recorded.
pub struct Folder(Arc<Settings>);

/// What a program's probes sent, undecoded.
pub struct Capture {
    root: PathBuf,
    legends: Vec<Legend>,
    /// Each thread's events.
    pub threads: Vec<Vec<u8>>,
    pub python_modules: Vec<Vec<u8>>,
}

impl Folder {
    pub fn new(root: &Path) -> Self {
        Self(Arc::new(settings(root)))
    }

    pub fn record(&self, command: &mut Command, writer: RunWriter) -> RunWriter {
        let session = Session::start(Arc::clone(&self.0), writer, Box::new(drop)).unwrap();
        command.envs(session.environment()).output().unwrap();
        session.finish()
    }

    pub fn capture(&self, command: &mut Command, writer: RunWriter) -> Capture {
        let (status, (notices, inbox)) = (Arc::new(status()), mpsc::channel());
        let (settings, private) = (Arc::clone(&self.0), writer.private().unwrap());
        let control =
            Control::listen(settings, Arc::clone(&status), Mode::Record, notices, Box::new(drop), private);
        let control = control.unwrap();
        command.envs([preload::variable().unwrap(), control.variable()]);
        let (stopper, server) = (control.stopper(), super::spawn("plan", move || control.serve()).unwrap());

        let (mut threads, mut bytes) = (Vec::<Vec<u8>>::new(), Vec::new());
        let (mut child, mut has_ended) = (command.spawn().unwrap(), false);
        while !has_ended {
            has_ended = child.try_wait().unwrap().is_some();
            for (ring, _) in status.memory.rings_in_use() {
                status.memory.take(ring, &mut bytes);
                threads.resize(threads.len().max(ring + 1), Vec::new());
                threads[ring].extend(&bytes);
            }
            status.memory.sleep(std::time::Duration::from_millis(5));
        }
        child.wait().unwrap();
        stopper.stop();
        server.join().unwrap();
        writer.discard();

        let legend = |notice| if let Notice::Plan(legend) = notice { Some(*legend) } else { None };
        Capture {
            root: self.0.scope.root().to_owned(),
            legends: inbox.try_iter().filter_map(legend).collect(),
            threads,
            python_modules: std::mem::take(&mut DESCRIPTIONS.lock().unwrap()),
        }
    }

    /// This and the next two say whether a plan came of it.
    pub fn plan_native(&self, bytes: &[u8]) -> bool {
        let path = self.0.scope.root().join("program");
        let module =
            plan::Module { bytes, path: &path, name: "program", is_own: true, line_shift: None, built: None };
        on_large_stack(|| {
            _ = (plan::obstacle(bytes, module.name), plan::can_load_probe(bytes));
            plan::plan(&module, &self.0, Mode::Record).plan.is_some()
        })
    }

    pub fn plan_python(&self, source: &Path, description: &[u8]) -> bool {
        let mut question = Vec::new();
        question.number(Topic::Code as u32);
        question.bytes(b"/usr/lib/python");
        question.bytes(source.as_os_str().as_bytes());
        question.extend(description);
        let answer = on_large_stack(|| python::Planner::default().answer(&question, 0, Some(0), &self.0));
        answer.is_some_and(|answer| answer.legend.is_some())
    }

    pub fn plan_java(&self, class_folder: &Path, class: &[u8]) -> bool {
        let (mut question, url) = (Vec::new(), format!("file:{}/", class_folder.display()));
        question.number(wire::jvm::Topic::Class as u32);
        question.number(17);
        for part in [b"Class", &b"jdk/internal/loader/ClassLoaders$AppClassLoader"[..], url.as_bytes(), class]
        {
            question.bytes(part);
        }
        let answer = on_large_stack(|| jvm::Planner::default().answer(&question, Some(0), &self.0));
        answer.is_some_and(|answer| answer.legend.is_some())
    }
}

impl Capture {
    /// Decodes `threads` as if the same program had sent them.
    pub fn decode(&self, threads: &[&[u8]], keep: Keep, sizes: SizeLimits, writer: RunWriter) -> RunWriter {
        let (status, (notices, inbox)) = (status(), mpsc::channel());
        let (parent, program, arguments, is_fork, example, step) = Default::default();
        let process = Started { pid: 1, parent, program, arguments, is_fork, example, step };
        notices.send(Notice::Process(process)).unwrap();
        self.legends.iter().for_each(|legend| notices.send(Notice::Plan(Box::new(legend.clone()))).unwrap());

        let Memory { file, .. } = &status.memory;
        for ((events, ring), number) in threads.iter().zip(&status.memory.header().rings).zip(1_u32..) {
            let events = &events[..events.len().min(RING_BYTES)];
            file.write_all_at(events, (RINGS_OFFSET + (number as usize - 1) * RING_BYTES) as u64).unwrap();
            ring.head.0.store(events.len() as u64 / 8, SeqCst);
            ring.tid.store(number, SeqCst);
            ring.serial.store(number, SeqCst);
            ring.ancestor.store(number - 1, SeqCst);
            ring.state.store(ring_state::ENDED, SeqCst);
            status.memory.header().rings_used.store(number, SeqCst);
        }
        status.is_ending.store(true, SeqCst);
        let settings = Settings { keep, sizes, ..settings(&self.root) };
        on_large_stack(move || decode::run(&status, &settings, &inbox, writer))
    }
}
