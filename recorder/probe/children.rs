//! Tells the recorder how child processes end, which only their parent can learn, and which programs
//! are started, since a static one never loads the probe.

use core::ffi::{CStr, c_char, c_int};

use crate::environment::{self, Environment};
use crate::link;
use crate::next::interpose;
use crate::sys::Fd;
use crate::wire::control::{Question, role};

const EXITED: c_int = 1;
const KILLED: c_int = 2;
const DUMPED: c_int = 3;

fn ended(pid: c_int, status: c_int) {
    let is_stopped = status & 0x7f == 0x7f;
    if pid > 0 && !is_stopped {
        link::ask(Question::ChildEnded, u64::from(pid as u32) | u64::from(status as u32) << 32, None);
    }
}

fn waited(status: Option<&mut c_int>, wait: impl FnOnce(&mut c_int) -> c_int) -> c_int {
    let mut own = 0;
    let status = status.unwrap_or(&mut own);
    let pid = wait(status);
    ended(pid, *status);
    pid
}

/// Gives whether it is one of the project's programs.
fn starting(path: *const c_char) -> bool {
    if link::has_role(role::REPORTS) {
        link::ask(Question::Launching, 0, None);
    }
    if path.is_null() {
        return false;
    }
    // SAFETY: the caller is about to pass it to the kernel as a path.
    let path = unsafe { CStr::from_ptr(path) };
    let is_system = [&b"/usr/"[..], b"/bin/"].iter().any(|folder| path.to_bytes().starts_with(folder));
    let program = (!is_system && path.to_bytes().contains(&b'/')).then(|| Fd::open(path)).flatten();
    program
        .and_then(|program| link::ask(Question::Starting, 0, Some(&program)))
        .is_some_and(|([is_own, _], _)| is_own != 0)
}

fn start(path: *const c_char, environment: Environment, real: impl FnOnce(Environment) -> c_int) -> c_int {
    if starting(path) { environment::with_probe(environment, real) } else { real(environment) }
}

unsafe extern "C" {
    safe fn execvpe(path: *const c_char, arguments: usize, environment: Environment) -> c_int;
}

#[unsafe(no_mangle)]
extern "C" fn execvp(path: *const c_char, arguments: usize) -> c_int {
    start(path, environment::current(), |environment| execvpe(path, arguments, environment))
}

interpose! {
    fn waitpid(pid: c_int, status: Option<&mut c_int>, options: c_int) -> c_int =
        |real| waited(status, |status| real(pid, Some(status), options));
    fn wait(status: Option<&mut c_int>) -> c_int = |real| waited(status, |status| real(Some(status)));
    fn wait3(status: Option<&mut c_int>, options: c_int, usage: usize) -> c_int =
        |real| waited(status, |status| real(Some(status), options, usage));
    fn waitid(kind: c_int, id: u32, info: *mut [c_int; 7], options: c_int) -> c_int = |real| {
        let result = real(kind, id, info, options);
        // SAFETY: the kernel has just filled in the `siginfo_t`, if there is one.
        match unsafe { info.as_ref() }.filter(|_| result == 0) {
            Some(&[_, _, EXITED, _, pid, _, status]) => ended(pid, status << 8),
            Some(&[_, _, KILLED | DUMPED, _, pid, _, signal]) => ended(pid, signal),
            _ => {}
        }
        result
    };
    fn wait4(pid: c_int, status: Option<&mut c_int>, options: c_int, usage: usize) -> c_int =
        |real| waited(status, |status| real(pid, Some(status), options, usage));

    fn execve(path: *const c_char, arguments: usize, environment: Environment) -> c_int =
        |real| start(path, environment, |environment| real(path, arguments, environment));
    fn posix_spawn(pid: usize, path: *const c_char, actions: usize, options: usize, arguments: usize, environment: Environment) -> c_int =
        |real| start(path, environment, |environment| real(pid, path, actions, options, arguments, environment));
    fn posix_spawnp(pid: usize, path: *const c_char, actions: usize, options: usize, arguments: usize, environment: Environment) -> c_int =
        |real| start(path, environment, |environment| real(pid, path, actions, options, arguments, environment));
}
