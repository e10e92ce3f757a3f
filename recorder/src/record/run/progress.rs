//! The progress line.
//!
//! It shows only after the command has ended. Until then the terminal is the command's, and since
//! its output does not pass through the recorder, a line could never be wiped in time.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::native::Progress;
use crate::process::Supervisor;
use crate::record::{console, status};

const QUIET_START: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);

/// Does `work`, showing how far it is. A second Ctrl-C ends the process.
pub(super) fn while_showing<T>(
    supervisor: &Supervisor,
    progress: impl Fn() -> Progress + Send,
    work: impl FnOnce() -> T,
) -> T {
    struct Done<'a>(&'a AtomicBool, std::thread::Thread);
    impl Drop for Done<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Release);
            self.1.unpark();
        }
    }

    let done = &AtomicBool::new(false);
    std::thread::scope(|threads| {
        let showing =
            std::thread::Builder::new().spawn_scoped(threads, move || show(supervisor, progress, done));
        let _done = showing.map(|showing| Done(done, showing.thread().clone()));
        work()
    })
}

fn show(supervisor: &Supervisor, progress: impl Fn() -> Progress, done: &AtomicBool) {
    let (start, mut line, mut was_warned) = (Instant::now(), Line::default(), false);
    while !done.load(Ordering::Acquire) {
        if supervisor.was_interrupted() {
            line.wipe();
            if was_warned {
                console::say("stopped; the next command recovers what was written");
                std::process::exit(status::INTERRUPTED.into());
            }
            console::say("finishing the recording; press Ctrl-C again to stop");
            was_warned = true;
        }
        if start.elapsed() >= QUIET_START && has_the_terminal() {
            line.draw(&describe(&progress(), start.elapsed()));
        }
        std::thread::park_timeout(REDRAW);
    }
    line.wipe();
}

fn has_the_terminal() -> bool {
    let stderr = std::io::stderr();
    stderr.is_terminal()
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
        && nix::unistd::tcgetpgrp(&stderr) == Ok(nix::unistd::getpgrp())
}

fn describe(progress: &Progress, elapsed: Duration) -> String {
    let (steps, seconds) = (console::count(progress.steps, "step"), elapsed.as_secs());
    if progress.decoded < progress.steps && progress.backlog_bytes > 0 {
        format!("backstory: storing {steps}: {}%, {seconds} s", progress.decoded * 100 / progress.steps)
    } else {
        format!("backstory: sealing {steps}, {seconds} s")
    }
}

#[derive(Default)]
struct Line {
    is_drawn: bool,
}

impl Line {
    fn draw(&mut self, text: &str) {
        // The command's last line may lack its newline, and must not be drawn over.
        let opening = if self.is_drawn { "\r" } else { "\n" };
        // Wrapping is off meanwhile, since only one row of a narrow terminal would be wiped.
        console::write(&format!("{opening}\x1b[?7l{text}\x1b[K\x1b[?7h"));
        self.is_drawn = true;
    }

    fn wipe(&mut self) {
        if std::mem::take(&mut self.is_drawn) {
            console::write("\r\x1b[K");
        }
    }
}
