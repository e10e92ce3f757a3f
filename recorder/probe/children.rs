//! Tells the recorder how child processes end, which only their parent can learn.

use core::ffi::c_int;

use crate::link;
use crate::next::interpose;
use crate::wire::control::Question;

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
}
