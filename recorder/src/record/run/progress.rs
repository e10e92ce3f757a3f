//! Shows on a terminal how far a long run is.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::footer::Footer;
use crate::process::Supervisor;
use crate::record::{console, status};
use crate::session::Progress;

const QUIET_START: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);

/// Does `work`, which waits for the command.
pub(super) fn while_recording<T>(progress: impl Fn() -> Progress + Send, work: impl FnOnce() -> T) -> T {
    let show = move |done: &AtomicBool| {
        let mut footer = Footer::new();
        while !done.load(Ordering::Acquire) {
            footer.update(&progress());
            std::thread::park_timeout(5 * REDRAW);
        }
    };
    beside(show, work)
}

/// Does `work`, which follows the command's end. A second Ctrl-C ends the process.
pub(super) fn while_sealing<T>(
    supervisor: &Supervisor,
    progress: impl Fn() -> Progress + Send,
    work: impl FnOnce() -> T,
) -> T {
    beside(move |done| show(supervisor, progress, done), work)
}

fn beside<T>(show: impl FnOnce(&AtomicBool) + Send, work: impl FnOnce() -> T) -> T {
    struct Done<'a>(&'a AtomicBool, std::thread::Thread);
    impl Drop for Done<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Release);
            self.1.unpark();
        }
    }

    let done = &AtomicBool::new(false);
    std::thread::scope(|threads| {
        let showing = std::thread::Builder::new().spawn_scoped(threads, move || show(done));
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

pub(super) fn has_the_terminal() -> bool {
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
