//! Stands in front of `pthread_create`, so that a new thread knows which thread and test led to it.

use core::arch::naked_asm;
use core::ffi::c_int;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use crate::next::interpose;
use crate::{jvm, local, modules, python};

/// What a new thread inherits, on its way from the parent.
struct Handover {
    taken: AtomicBool,
    lineage: AtomicU32,
    capture: AtomicU64,
    pretend_blocked: AtomicU64,
    routine: AtomicUsize,
    argument: AtomicUsize,
}

static HANDOVERS: [Handover; 4096] = [const {
    Handover {
        taken: AtomicBool::new(false),
        lineage: AtomicU32::new(0),
        capture: AtomicU64::new(0),
        pretend_blocked: AtomicU64::new(0),
        routine: AtomicUsize::new(0),
        argument: AtomicUsize::new(0),
    }
}; 4096];

interpose! {
    fn pthread_create(id: usize, attributes: usize, routine: usize, argument: usize) -> c_int = |real| {
        let real = |id, attributes, routine, argument| jvm::with_larger_stack(attributes, || real(id, attributes, routine, argument));
        let free = (modules::is_recording() || python::is_recording()).then(|| HANDOVERS.iter().find(|slot| !slot.taken.swap(true, Acquire)));
        let Some(handover) = free.flatten() else { return real(id, attributes, routine, argument) };
        handover.lineage.store(local::get().lineage.load(Relaxed), Relaxed);
        handover.capture.store(local::get().capture.load(Relaxed), Relaxed);
        handover.pretend_blocked.store(local::get().pretend_blocked.load(Relaxed), Relaxed);
        handover.routine.store(routine, Relaxed);
        handover.argument.store(argument, Relaxed);
        let error = real(id, attributes, start as *const () as usize, handover as *const Handover as usize);
        if error != 0 {
            handover.taken.store(false, Release);
        }
        error
    };
}

/// Jumps to the thread's routine, so that no frame of ours shows in its backtraces.
#[unsafe(naked)]
extern "C" fn start(_: &Handover) {
    naked_asm!("push rax", "call {inherit}", "pop rcx", "mov rdi, rdx", "jmp rax", inherit = sym inherit)
}

#[repr(C)]
struct Routine(usize, usize);

extern "C" fn inherit(handover: &Handover) -> Routine {
    local::get().lineage.store(handover.lineage.load(Relaxed), Relaxed);
    local::get().capture.store(handover.capture.load(Relaxed), Relaxed);
    local::get().pretend_blocked.store(handover.pretend_blocked.load(Relaxed), Relaxed);
    let routine = Routine(handover.routine.load(Relaxed), handover.argument.load(Relaxed));
    handover.taken.store(false, Release);
    routine
}
