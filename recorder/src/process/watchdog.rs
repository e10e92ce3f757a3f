//! A process that outlives the recorder just long enough to end the command if the recorder is killed.
//!
//! It reads processes' identities from a pipe. If the pipe closes without a farewell, the recorder
//! is dead, and so is whatever drained the probes' buffers.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::Arc;

use nix::unistd::{ForkResult, Pid, fork, setsid};

use super::tree::{self, Identity};

const FAREWELL: Identity = Identity { pid: 0, started: 0 };
/// A build starts thousands of short processes; the ended ones are forgotten this often.
const SWEEP_EVERY: usize = 512;

pub(super) struct Watchdog {
    pid: Pid,
    pipe: Arc<PipeWriter>,
}

impl Watchdog {
    #[allow(unsafe_code)]
    pub fn start() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        // SAFETY: no thread has been started yet, so the child finds no lock held.
        match unsafe { fork() }? {
            ForkResult::Parent { child } => Ok(Self { pid: child, pipe: Arc::new(writer) }),
            ForkResult::Child => {
                drop(writer);
                // Out of the way of a kill aimed at the recorder's group or name. It works without.
                let _ = setsid();
                let _ = nix::sys::prctl::set_name(c"record-watchdog");
                watch(reader);
                // SAFETY: it ends the process, and runs none of the parent's exit handlers.
                unsafe { nix::libc::_exit(0) }
            }
        }
    }

    pub fn pid(&self) -> u32 {
        self.pid.as_raw() as u32
    }

    pub fn feeder(&self) -> impl Fn(u32) + Send + Sync + use<> {
        let pipe = Arc::clone(&self.pipe);
        move |pid| Identity::of(pid).into_iter().for_each(|process| send(&pipe, process))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            send(&self.pipe, FAREWELL);
            let _ = nix::sys::wait::waitpid(self.pid, None);
        }
    }
}

/// One short write to a pipe is atomic. If the watchdog was killed, recording goes on without it.
fn send(mut pipe: &PipeWriter, process: Identity) {
    let _ = pipe.write_all(&(u128::from(process.pid) << 64 | u128::from(process.started)).to_ne_bytes());
}

fn watch(mut pipe: PipeReader) {
    let (mut watched, mut message) = (Vec::<Identity>::new(), [0; 16]);
    for count in 1.. {
        if pipe.read_exact(&mut message).is_err() {
            return tree::kill(watched);
        }
        let number = u128::from_ne_bytes(message);
        match (Identity { pid: (number >> 64) as u32, started: number as u64 }) {
            FAREWELL => return,
            process => watched.push(process),
        }
        if count % SWEEP_EVERY == 0 {
            watched.retain(|process| process.is_alive());
        }
    }
}
