//! The progress line while the command runs.
//!
//! The command's output does not pass through the recorder, so a line among it could never be wiped
//! in time. Instead the terminal's last row is taken out of the part that scrolls.

use std::time::{Duration, Instant};

use nix::sys::termios::{LocalFlags, tcgetattr};

use super::progress::has_the_terminal;
use crate::record::console;
use crate::session::Progress;

/// Only a run that recording makes long has anything drawn beside its output.
const QUIET_START: Duration = Duration::from_secs(3);
const QUIET_STEPS: u64 = 10_000_000;
const LEAST_ROWS: u16 = 5;

pub(super) struct Footer {
    start: Instant,
    /// The row that it has taken.
    row: Option<u16>,
}

#[allow(unsafe_code)]
fn rows() -> u16 {
    let mut size = nix::libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the request writes one `winsize`, and leaves it alone if it fails.
    unsafe { nix::libc::ioctl(2, nix::libc::TIOCGWINSZ, &mut size) };
    size.ws_row
}

/// A program that draws the whole screen turns line editing off.
fn is_plain_terminal() -> bool {
    has_the_terminal()
        && tcgetattr(std::io::stderr()).is_ok_and(|modes| modes.local_flags.contains(LocalFlags::ICANON))
}

impl Footer {
    pub fn new() -> Self {
        Self { start: Instant::now(), row: None }
    }

    pub fn update(&mut self, progress: &Progress) {
        let is_long = self.start.elapsed() >= QUIET_START && progress.steps >= QUIET_STEPS;
        let wanted = (is_long && is_plain_terminal()).then(rows).filter(|rows| *rows >= LEAST_ROWS);
        let is_new = wanted != self.row;
        if is_new {
            self.wipe();
        }
        let Some(row) = wanted else { return };
        // Down and up again frees the last row, and keeps the cursor's column.
        let opening = if is_new { format!("\x1bD\x1bM\x1b7\x1b[1;{}r\x1b8", row - 1) } else { String::new() };
        let (steps, seconds) = (console::count(progress.steps, "step"), self.start.elapsed().as_secs());
        console::write(&format!(
            "{opening}\x1b7\x1b[{row};1H\x1b[?7lbackstory: recording: {steps}, {seconds} s\x1b[K\x1b[?7h\x1b8"
        ));
        self.row = wanted;
    }

    fn wipe(&mut self) {
        if let Some(row) = self.row.take() {
            console::write(&format!("\x1b7\x1b[r\x1b[{row};1H\x1b[K\x1b8"));
        }
    }
}

impl Drop for Footer {
    fn drop(&mut self) {
        self.wipe();
    }
}
