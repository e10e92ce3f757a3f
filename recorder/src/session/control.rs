//! Answers the probes' questions: which processes are recorded, and with which plans.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::offset_of;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use backstory_store::PrivateWriter;
use backstory_store::model::{Problem, Unrecorded};
use foldhash::HashMap;
use nix::errno::Errno;
use nix::sys::socket::{
    self, AddressFamily, Backlog, ControlMessage, ControlMessageOwned, MsgFlags, SockFlag, SockType,
    UnixAddr, sockopt,
};
use nix::sys::time::TimeVal;

use super::answer::{Answer, RECORD_FEWER, REPORT_FAULT};
use super::legend::Legend;
use super::wire::control::{Question, SESSION_VARIABLE, role};
use super::wire::events::Head;
use super::wire::plan::Header;
use super::{Status, shared, starts};
use crate::native::doctests::{Doctests, Example};
use crate::native::plan::{self, Mode, Plan, Planned};
use crate::{Settings, jvm, python};

/// What these load is the project's build, not its run: procedural macros and plug-ins.
const BUILD_TOOLS: [&str; 8] =
    ["cargo", "cargo-nextest", "clippy-driver", "rust-analyzer", "rustc", "rustup", "sccache", "rust-lld"];
const BUILD_SCRIPTS: [&str; 2] = ["build-script-", "build_script_"];

/// Each is sent before the answer that could lead to events about it.
pub enum Notice {
    /// Processes are numbered from 0 in this order.
    Process(Started),
    /// Plans are numbered from 0 in this order.
    Plan(Box<Legend>),
    Ended {
        pid: u32,
        status: i32,
    },
    Findings {
        problems: Vec<Problem>,
        unrecorded: Vec<Unrecorded>,
        other_symbols: Vec<Box<str>>,
    },
}

pub struct Started {
    pub pid: u32,
    /// The nearest earlier process that led to it, and that one's thread if it is known.
    pub parent: Option<(u32, Option<u32>)>,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub is_fork: bool,
    pub example: Option<Example>,
    /// The number of the run's last step so far.
    pub step: u64,
}

pub struct Control {
    listener: Arc<OwnedFd>,
    name: String,
    settings: Arc<Settings>,
    status: Arc<Status>,
    mode: Mode,
    notices: Sender<Notice>,
    on_process: Box<dyn Fn(u32) + Send + Sync>,
    private: PrivateWriter,
    /// The latest process number of each pid.
    processes: HashMap<u32, u32>,
    process_count: u32,
    /// By pid: the run's last step when a test runner launched it.
    launched_at: HashMap<u32, u64>,
    plans: HashMap<(u64, u64, i64, i64), Option<File>>,
    plan_count: usize,
    doctests: Doctests,
    python: python::Planner,
    jvm: jvm::Planner,
}

pub struct Stopper(Arc<OwnedFd>);

impl Stopper {
    pub fn stop(self) {
        socket::shutdown(self.0.as_raw_fd(), socket::Shutdown::Both).ok();
    }
}

fn path_of(file: &File) -> PathBuf {
    std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap_or_default()
}

fn parent_pid(pid: u32) -> Option<u32> {
    let status = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The command's name comes first, in brackets, and may hold anything.
    String::from_utf8_lossy(&status).rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
}

fn thread_that_started(parent: u32, child: u32) -> Option<u32> {
    std::fs::read_dir(format!("/proc/{parent}/task")).ok()?.flatten().find_map(|thread| {
        let children = std::fs::read_to_string(thread.path().join("children")).ok()?;
        children
            .split(' ')
            .any(|pid| pid.parse() == Ok(child))
            .then(|| thread.file_name().to_str()?.parse().ok())?
    })
}

impl Control {
    pub fn listen(
        settings: Arc<Settings>,
        status: Arc<Status>,
        mode: Mode,
        notices: Sender<Notice>,
        on_process: Box<dyn Fn(u32) + Send + Sync>,
        private: PrivateWriter,
    ) -> io::Result<Self> {
        // An abstract name leaves nothing behind if the recorder is killed.
        let name = format!("backstory-{}-{:016x}", std::process::id(), fastrand::u64(..));
        let listener =
            socket::socket(AddressFamily::Unix, SockType::SeqPacket, SockFlag::SOCK_CLOEXEC, None)?;
        socket::bind(listener.as_raw_fd(), &UnixAddr::new_abstract(name.as_bytes())?)?;
        socket::listen(&listener, Backlog::MAXCONN)?;
        let (processes, process_count, plans, plan_count, doctests) = Default::default();
        Ok(Self {
            listener: Arc::new(listener),
            name,
            settings,
            status,
            mode,
            notices,
            on_process,
            private,
            processes,
            process_count,
            launched_at: HashMap::default(),
            plans,
            plan_count,
            doctests,
            python: python::Planner::default(),
            jvm: jvm::Planner::default(),
        })
    }

    pub fn variable(&self) -> (OsString, OsString) {
        (OsStr::from_bytes(SESSION_VARIABLE.to_bytes()).into(), self.name.clone().into())
    }

    pub fn stopper(&self) -> Stopper {
        Stopper(Arc::clone(&self.listener))
    }

    pub fn serve(mut self) {
        loop {
            match socket::accept4(&self.listener, SockFlag::SOCK_CLOEXEC) {
                // A process that died in the middle of its question needs no answer.
                Ok(connection) => self.answer(&connection.into()).unwrap_or(()),
                Err(Errno::EINVAL) => return,
                Err(_) => std::thread::sleep(std::time::Duration::from_millis(1)),
            }
            if let Some(unrecorded) = self.python.list_passed_over() {
                let (problems, other_symbols) = Default::default();
                self.notices.send(Notice::Findings { problems, unrecorded, other_symbols }).ok();
            }
        }
    }

    fn answer(&mut self, connection: &File) -> nix::Result<()> {
        let (peer, user) =
            (socket::getsockopt(connection, sockopt::PeerCredentials)?, nix::unistd::geteuid());
        if peer.uid() != user.as_raw() {
            return Ok(());
        }
        socket::setsockopt(connection, sockopt::ReceiveTimeout, &TimeVal::new(10, 0))?;
        let (mut question, mut room) = ([0; 16], nix::cmsg_space!(i32));
        let mut parts = [IoSliceMut::new(&mut question)];
        let message = socket::recvmsg::<()>(
            connection.as_raw_fd(),
            &mut parts,
            Some(&mut room),
            MsgFlags::MSG_CMSG_CLOEXEC,
        )?;
        let fds = message.cmsgs()?.flat_map(|control| {
            if let ControlMessageOwned::ScmRights(fds) = control { fds } else { Vec::new() }
        });
        let file = fds.map(shared::received).last();
        if message.bytes != 16 {
            return Ok(());
        }
        let (pid, detail) = (peer.pid() as u32, (u128::from_le_bytes(question) >> 64) as u64);

        let status = Arc::clone(&self.status);
        let message;
        let (words, attached) = match (Question::from_code(question[0]), file) {
            (Some(Question::Started), _) => (self.introduce(pid, false), Some(&status.memory.file)),
            (Some(Question::Forked), _) => (self.introduce(pid, true), None),
            (Some(Question::Module), Some(module)) => {
                let plan = self.plan_for(&module, pid);
                ([plan.and_then(|plan| plan.metadata().ok()).map_or(0, |facts| facts.len()), 0], plan)
            }
            (Some(runtime @ (Question::Python | Question::Jvm)), Some(question)) => {
                let words;
                (words, message) = self.answer_runtime(runtime, &question, pid).unwrap_or_default();
                (words, message.as_ref())
            }
            (Some(Question::Variable), Some(entry)) => {
                self.note_variables(&format!("/proc/self/fd/{}", entry.as_raw_fd()));
                ([0; 2], None)
            }
            (Some(Question::ChildEnded), _) => {
                self.notices.send(Notice::Ended { pid: detail as u32, status: (detail >> 32) as i32 }).ok();
                ([0; 2], None)
            }
            (Some(Question::Launching), _) => {
                self.launched_at.insert(pid, status.memory.header().steps.0.load(super::Relaxed));
                ([0; 2], None)
            }
            (Some(Question::Starting), Some(program)) => {
                let path = path_of(&program);
                self.report(Vec::from_iter(starts::check_start(
                    &program,
                    &path,
                    &self.shown(&path),
                    &self.settings.scope,
                )));
                ([0; 2], None)
            }
            _ => ([0; 2], None),
        };
        let fds: Vec<i32> = attached.iter().map(|file| file.as_raw_fd()).collect();
        let rights = [ControlMessage::ScmRights(&fds)];
        let answer = words.map(u64::to_le_bytes).concat();
        socket::sendmsg::<()>(
            connection.as_raw_fd(),
            &[IoSlice::new(&answer)],
            &rights[..fds.len()],
            MsgFlags::MSG_NOSIGNAL,
            None,
        )
        .map(drop)
    }

    fn introduce(&mut self, pid: u32, is_fork: bool) -> [u64; 2] {
        (self.on_process)(pid);
        self.note_variables(&format!("/proc/{pid}/environ"));
        let program = std::fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let role = match name.as_ref() {
            "rustdoc" | "ctest" => role::REPORTS,
            name if BUILD_TOOLS.contains(&name)
                || BUILD_SCRIPTS.iter().any(|script| name.starts_with(script)) =>
            {
                0
            }
            _ => role::RECORDED,
        };
        let line = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        let arguments: Vec<String> = line
            .split_inclusive(|byte| *byte == 0)
            .skip(1)
            .map(|word| String::from_utf8_lossy(word).trim_end_matches('\0').into())
            .collect();
        let ancestry = std::iter::successors(parent_pid(pid).map(|parent| (parent, pid)), |(parent, _)| {
            Some((parent_pid(*parent)?, *parent))
        });
        let mut ancestry = ancestry.take_while(|(parent, _)| *parent > 1 && *parent != std::process::id());
        let parent = ancestry.find_map(|(parent, child)| {
            Some((*self.processes.get(&parent)?, thread_that_started(parent, child)))
        });

        let example = match name.as_ref() {
            _ if is_fork => None,
            "rustc" => self.doctests.note_compiler(pid, &arguments),
            _ => self.doctests.example_in(&program, pid),
        };
        let (number, step) = (self.process_count, self.status.memory.header().steps.0.load(super::Relaxed));
        let step = self.launched_at.remove(&pid).unwrap_or(step);
        self.process_count += 1;
        self.processes.insert(pid, number);
        self.notices
            .send(Notice::Process(Started { pid, parent, program, arguments, is_fork, example, step }))
            .ok();
        [number.into(), role]
    }

    /// An export must know them, to remove those that are secret.
    fn note_variables(&mut self, file: &str) {
        self.private.variables(&std::fs::read(file).unwrap_or_default());
    }

    fn shown(&self, path: &Path) -> String {
        path.strip_prefix(self.settings.scope.root()).unwrap_or(path).display().to_string()
    }

    fn report(&self, problems: Vec<Problem>) {
        self.notices
            .send(Notice::Findings { problems, unrecorded: Vec::new(), other_symbols: Vec::new() })
            .ok();
    }

    /// The first word is whether the file is recorded, or the size of the plan.
    fn answer_runtime(
        &mut self,
        runtime: Question,
        question: &File,
        pid: u32,
    ) -> Option<([u64; 2], Option<File>)> {
        let mut bytes = vec![0; question.metadata().ok()?.len() as usize];
        question.read_exact_at(&mut bytes, 0).ok()?;
        #[cfg(feature = "fuzzing")]
        super::fuzzing::overhear(runtime, &bytes);
        let number = self.plan_count.try_into().ok();
        let answer = match runtime {
            Question::Jvm => self.jvm.answer(&bytes, number, &self.settings)?,
            _ => self.python.answer(&bytes, pid, number, &self.settings)?,
        };
        let Answer { is_recorded, is_loader_foreign, plan, legend, problems, unrecorded } = answer;
        self.notices.send(Notice::Findings { problems, unrecorded, other_symbols: Vec::new() }).ok();
        if let Some(legend) = legend {
            self.plan_count += 1;
            self.notices.send(Notice::Plan(Box::new(legend))).ok();
        }
        let Some(plan) = plan else { return Some(([is_recorded.into(), is_loader_foreign.into()], None)) };
        let file = shared::memory_file("backstory-plan").ok()?;
        file.write_all_at(&plan, 0).ok()?;
        Some(([plan.len() as u64, is_loader_foreign.into()], Some(file)))
    }

    fn plan_for(&mut self, module: &File, pid: u32) -> Option<&File> {
        let facts = module.metadata().ok()?;
        let key = (facts.dev(), facts.ino(), facts.ctime(), facts.ctime_nsec());
        if !self.plans.contains_key(&key) {
            let plan = self.make_plan(module, pid);
            // Each plan holds a descriptor, and a run of doctests has a binary for every test.
            if self.plans.values().flatten().count() >= 256 {
                self.plans.retain(|_, plan| plan.is_none());
            }
            self.plans.insert(key, plan);
        }
        self.plans[&key].as_ref()
    }

    fn make_plan(&mut self, module: &File, pid: u32) -> Option<File> {
        let (path, bytes) = (path_of(module), shared::map_file(module).ok()?);
        let name = self.shown(&path);
        let is_own_program = starts::is_own(&path, &self.settings.scope)
            && std::fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|program| program == path);
        let line_shift = self.doctests.line_shift(&path);
        let built = module.metadata().and_then(|facts| facts.modified()).ok();
        let module = plan::Module {
            bytes: &bytes,
            path: &path,
            name: &name,
            is_own: is_own_program,
            line_shift,
            built,
        };
        let planning = std::panic::AssertUnwindSafe(|| plan::plan(&module, &self.settings, self.mode));
        let fail = |cause: &str, hint: &str| {
            self.report(vec![Problem {
                detail: format!("{name} ran unrecorded, because {cause}"),
                hint: hint.into(),
            }])
        };
        // Whatever is wrong with one binary, its tests must still run.
        let Ok(Planned { plan, problems, unrecorded, other_symbols }) = std::panic::catch_unwind(planning)
        else {
            fail("planning its probes failed", REPORT_FAULT);
            return None;
        };
        self.notices.send(Notice::Findings { problems, unrecorded, other_symbols }).ok();
        let Plan { code: mut bytes, legend } = plan?;
        if self.plan_count == Head::MAX_PLANS {
            fail("the run has too many binaries", RECORD_FEWER);
            return None;
        }
        bytes[offset_of!(Header, plan)..][..4].copy_from_slice(&(self.plan_count as u32).to_le_bytes());
        let file = shared::memory_file("backstory-plan")
            .and_then(|file| file.write_all_at(&bytes, 0).map(|()| file));
        let file = file
            .inspect_err(|error| fail(&format!("its plan could not be stored: {error}"), "free some memory"))
            .ok()?;
        self.plan_count += 1;
        self.notices.send(Notice::Plan(Box::new(legend))).ok();
        Some(file)
    }
}
