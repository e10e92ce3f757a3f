//! The probe's few thread-local words. Stable Rust has no thread-locals without `std`, and the
//! general kind would call the dynamic linker.

use core::arch::{asm, global_asm};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, compiler_fence};

use crate::sys;

/// Only its own thread and that thread's signal handlers touch it. It starts as zeros.
#[repr(C)]
pub struct Local {
    /// The address of its `Thread`, once it has one.
    pub thread: AtomicUsize,
    busy: AtomicU32,
    /// The serial of this thread, or of the nearest recorded one that led to it.
    pub lineage: AtomicU32,
    /// Signals that came while the probe was busy, and are blocked until it is done.
    pub deferred: AtomicU64,
    /// Signals that the program believes it has blocked.
    pub pretend_blocked: AtomicU64,
    /// The buffer in which Rust's test runner captures this thread's output.
    pub capture: AtomicU64,
    /// Set by a signal until its handler's first frame, which may be on another stack.
    pub interrupted: AtomicU32,
    /// The start and the size of the mapping that is in use for starting a program.
    pub scratch: [AtomicUsize; 2],
    /// The trace and profile functions that Python code has set, while the probe's are in their place.
    pub other_tracer: AtomicUsize,
    pub other_profiler: AtomicUsize,
}

global_asm!(
    ".section .tbss, \"awT\", @nobits",
    ".p2align 3",
    ".globl backstory_local",
    ".hidden backstory_local",
    "backstory_local: .zero {size}",
    ".text",
    size = const size_of::<Local>(),
);

#[inline]
pub fn get() -> &'static Local {
    let address: *const Local;
    // SAFETY: this is the initial-exec sequence, which a preloaded library may use. The result
    // lives as long as the thread, and no caller hands it to another.
    unsafe {
        asm!("mov {0}, fs:[0]", "add {0}, [rip + backstory_local@GOTTPOFF]", out(reg) address,
            options(pure, readonly, nostack));
        &*address
    }
}

impl Local {
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.busy.load(Relaxed) != 0
    }

    /// Runs `work` with no signal handler in between, unless the probe is already at work.
    #[inline]
    pub fn exclusively(&self, work: impl FnOnce()) {
        if self.is_busy() {
            return;
        }
        self.busy.store(1, Relaxed);
        compiler_fence(SeqCst);
        work();
        compiler_fence(SeqCst);
        self.busy.store(0, Relaxed);
        compiler_fence(SeqCst);
        if self.deferred.load(Relaxed) != 0 {
            sys::block_signals(self.deferred.swap(0, Relaxed), false);
        }
    }
}
