//! The child of `vfork` runs on its parent's memory, thread-locals included. So that its lines do not
//! count as the parent's, it gets a thread state of its own, which the parent clears away.

use core::arch::naked_asm;
use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;

use crate::{local, next, scratch, thread};

/// The child may overwrite the stack, so the return address and the parent's state wait in registers.
#[unsafe(no_mangle)]
#[unsafe(naked)]
extern "C" fn vfork() -> c_int {
    naked_asm!(
        "push rax",
        "call {set_aside}",
        "pop rcx",
        "pop r8",
        "mov rsi, rax",
        "mov eax, 58",
        "syscall",
        "push r8",
        "mov edi, eax",
        "test eax, eax",
        "jnz {take_back}",
        "ret",
        set_aside = sym set_aside,
        take_back = sym take_back,
    )
}

#[repr(C)]
struct Parent {
    thread: usize,
    lineage: u64,
}

extern "C" fn set_aside() -> Parent {
    let local = local::get();
    Parent { thread: local.thread.swap(0, Relaxed), lineage: local.lineage.load(Relaxed).into() }
}

extern "C" fn take_back(result: c_int, parent: Parent) -> c_int {
    thread::at_end(0);
    scratch::release_left_by_child();
    local::get().thread.store(parent.thread, Relaxed);
    local::get().lineage.store(parent.lineage as u32, Relaxed);
    if result < 0 {
        next::set_errno(-result);
    }
    result.max(-1)
}
