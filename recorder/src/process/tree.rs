//! Finds and signals processes, never taking one for a later one with the same pid.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::Signal;
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Identity {
    pub pid: u32,
    /// In clock ticks since boot.
    pub started: u64,
}

struct Status {
    identity: Identity,
    parent: u32,
}

/// `None` for a process that has ended, reaped or not.
fn status(pid: u32) -> Option<Status> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name, in brackets, may hold any bytes. The fields after it begin with number 3 of proc(5).
    let after_name = &stat[stat.iter().rposition(|&byte| byte == b')')? + 1..];
    let fields: Vec<_> = str::from_utf8(after_name).ok()?.split_ascii_whitespace().collect();
    let field = |number: usize| fields.get(number - 3).copied();
    // A process whose main thread has left shows as a zombie while its other threads run.
    if matches!(field(3)?, "Z" | "X") && matches!(field(20)?, "0" | "1") {
        return None;
    }
    Some(Status {
        identity: Identity { pid, started: field(22)?.parse().ok()? },
        parent: field(4)?.parse().ok()?,
    })
}

fn all() -> Vec<Status> {
    let entries = crate::disk::entries("/proc".as_ref());
    entries.filter_map(|entry| status(entry.file_name().to_str()?.parse().ok()?)).collect()
}

impl Identity {
    pub fn of(pid: u32) -> Option<Self> {
        status(pid).map(|status| status.identity)
    }

    pub fn is_alive(self) -> bool {
        Self::of(self.pid) == Some(self)
    }

    /// A process that has ended, or is not ours to signal, is passed over.
    #[allow(unsafe_code)]
    pub fn signal(self, signal: Signal) {
        // SAFETY: the call takes no pointer, and a descriptor that it returns has no other owner.
        let handle = unsafe {
            let descriptor = libc::syscall(libc::SYS_pidfd_open, self.pid, 0);
            (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as i32))
        };
        // Checked after the handle is taken, so the handle is of this very process.
        if !self.is_alive() {
            return;
        }
        // SAFETY: the only pointer is null, which the call allows.
        let was_sent = handle.is_some_and(|handle| unsafe {
            let no_info = std::ptr::null::<libc::siginfo_t>();
            libc::syscall(libc::SYS_pidfd_send_signal, handle.as_raw_fd(), signal as i32, no_info, 0) == 0
        });
        // Kernels before 5.3 and some sandboxes have no such handles.
        if !was_sent && self.is_alive() {
            let _ = nix::sys::signal::kill(Pid::from_raw(self.pid as i32), signal);
        }
    }
}

/// This process's living children.
pub(super) fn children() -> Vec<Identity> {
    let peek = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    if waitid(Id::All, peek) == Err(Errno::ECHILD) {
        return Vec::new();
    }
    all()
        .into_iter()
        .filter(|status| status.parent == std::process::id())
        .map(|status| status.identity)
        .collect()
}

/// Those of `roots` that live, and all below them, parents first.
pub(super) fn with_descendants(mut roots: Vec<Identity>) -> Vec<Identity> {
    let mut others = all();
    roots.retain(|root| others.extract_if(.., |status| status.identity == *root).count() > 0);
    let mut next = 0;
    while let Some(&parent) = roots.get(next) {
        roots.extend(
            others.extract_if(.., |status| status.parent == parent.pid).map(|status| status.identity),
        );
        next += 1;
    }
    roots
}

/// Stops them all first, so that none can start a child that would be missed.
pub(super) fn kill(roots: Vec<Identity>) {
    const MOST_ROUNDS: usize = 100;
    let mut stopped = Vec::new();
    for _ in 0..MOST_ROUNDS {
        let mut found = with_descendants([&roots[..], &stopped].concat());
        found.retain(|process| !stopped.contains(process));
        if found.is_empty() {
            break;
        }
        found.iter().for_each(|process| process.signal(Signal::SIGSTOP));
        stopped.extend(found);
    }
    stopped.iter().for_each(|process| process.signal(Signal::SIGKILL));
}
