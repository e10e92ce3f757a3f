//! Starts the command, waits for it, and sees that nothing of it outlives a recording that was cut short.

mod signals;
mod tree;
mod watchdog;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::launch::Launch;
use signals::{Received, Signals};
use tree::Identity;
use watchdog::Watchdog;

/// How long processes have to end by themselves once they are asked to.
const GRACE: Duration = Duration::from_secs(2);
/// Short, since a CI service kills a cancelled job some ten seconds later, and the run must be sealed by then.
const STOP_GRACE: Duration = Duration::from_secs(1);
const GRACE_POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ended {
    /// As a shell gives it: 128+N after signal N.
    pub status: u8,
    pub timed_out: bool,
    /// It ended because the recorder was told to stop.
    pub interrupted: bool,
}

/// The command stays in the recorder's process group and keeps its streams, so that the terminal
/// and the shell's job control treat it as they would alone.
pub(crate) struct Supervisor {
    reaped: Mutex<Vec<(u32, i32)>>,
    signals: Signals,
    watchdog: Watchdog,
    /// Children that are not the command's: the watchdog, and any from before this program's `exec`.
    bystanders: Vec<Identity>,
}

impl Supervisor {
    /// Must be called before any thread is started: it forks, and threads inherit its signal mask.
    pub fn new() -> io::Result<Self> {
        let mut bystanders = tree::children();
        let signals = Signals::take_over()?;
        let watchdog = Watchdog::start()?;
        bystanders.extend(Identity::of(watchdog.pid()));
        // Orphans then stay in this process's tree, where a timeout finds them.
        nix::sys::prctl::set_child_subreaper(true)?;
        Ok(Self { reaped: Mutex::default(), signals, watchdog, bystanders })
    }

    /// A function that names a process to be killed if the recorder is.
    pub fn guard(&self) -> impl Fn(u32) + Send + Sync + use<> {
        self.watchdog.feeder()
    }

    pub fn spawn(&self, launch: &Launch) -> io::Result<Pid> {
        let (program, arguments) = launch.command.split_first().ok_or(io::ErrorKind::NotFound)?;
        let mut command = Command::new(program);
        command.args(arguments).envs(launch.environment.iter().cloned());
        if let Some(folder) = &launch.folder {
            command.current_dir(folder).env("PWD", folder);
        }
        if let Some(file) = &launch.output {
            command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?);
        }
        let inherited = self.signals.inherited();
        // SAFETY: `restore` only makes system calls that are safe between fork and exec.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(move || inherited.restore());
        }
        let pid = command.spawn()?.id();
        self.guard()(pid);
        Ok(Pid::from_raw(pid as i32))
    }

    /// The pid and `wait` status of the command, and of each orphan that has ended.
    pub fn reaped(&self) -> Vec<(u32, i32)> {
        self.reaped.lock().map(|reaped| reaped.clone()).unwrap_or_default()
    }

    /// With `stops_on_signal`, a command that outlasts a signal to stop is ended, whatever it made of it.
    pub fn wait(&self, command: Pid, timeout: Option<Duration>, stops_on_signal: bool) -> Ended {
        let mut deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let (mut received, mut is_stopping) = (Vec::<Received>::new(), false);
        loop {
            if let Some(status) = reap(command, &self.reaped) {
                // The terminal's Ctrl-C may end the command before it is seen here.
                received.extend(self.signals.pending());
                let interrupted = received.iter().any(|signal| {
                    i32::from(status) == 128 + signal.kind as i32 || stops_on_signal && signal.asks_to_stop()
                });
                if interrupted {
                    self.end_tree();
                }
                return Ended { status, timed_out: false, interrupted };
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                self.end_tree();
                let status = reap(command, &self.reaped).unwrap_or(128 + Signal::SIGKILL as u8);
                return Ended { status, timed_out: !is_stopping, interrupted: is_stopping };
            }
            if let Some(signal) = self.signals.next(left).filter(|signal| signal.kind != Signal::SIGCHLD) {
                if !signal.reached_the_group {
                    // It is not reaped yet, so the pid is still its own. If it has just ended, all is well.
                    let _ = kill(command, signal.kind);
                }
                if stops_on_signal && signal.asks_to_stop() && !is_stopping {
                    (deadline, is_stopping) = (Some(Instant::now() + STOP_GRACE), true);
                }
                if !received.contains(&signal) {
                    received.push(signal);
                }
            }
        }
    }

    /// Whether Ctrl-C was pressed since the command ended, or since this was last asked.
    pub fn was_interrupted(&self) -> bool {
        self.signals.pending().any(|signal| signal.kind == Signal::SIGINT)
    }

    fn end_tree(&self) {
        let roots =
            || Vec::from_iter(tree::children().into_iter().filter(|child| !self.bystanders.contains(child)));
        for process in tree::with_descendants(roots()) {
            process.signal(Signal::SIGTERM);
            process.signal(Signal::SIGCONT);
        }
        let all_end_within = |time| {
            let deadline = Instant::now() + time;
            while !roots().is_empty() && Instant::now() < deadline {
                std::thread::sleep(GRACE_POLL);
            }
            roots().is_empty()
        };
        if !all_end_within(GRACE) {
            tree::kill(roots());
            all_end_within(GRACE);
        }
    }
}

/// Reaps every child that has ended, and gives the command's status if it is one of them.
fn reap(command: Pid, reaped: &Mutex<Vec<(u32, i32)>>) -> Option<u8> {
    use nix::libc;
    let mut found = None;
    loop {
        let mut status = 0;
        // SAFETY: `status` outlives the call. nix's wrapper would lose a death by a real-time signal.
        #[allow(unsafe_code)]
        let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
        if let (1.., Ok(mut reaped)) = (pid, reaped.lock()) {
            reaped.push((pid as u32, status));
        }
        match pid {
            -1 if Errno::last() == Errno::EINTR => {}
            -1 | 0 => return found,
            _ if pid != command.as_raw() => {}
            _ if libc::WIFSIGNALED(status) => found = Some(128 + libc::WTERMSIG(status) as u8),
            _ => found = Some(libc::WEXITSTATUS(status) as u8),
        }
    }
}
