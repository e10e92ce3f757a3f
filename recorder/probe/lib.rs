//! The probe: a library that is preloaded into every process of a recorded command.
//!
//! It asks the recorder for a plan for each module, installs it, and copies bytes into shared memory
//! whenever a site is reached. On that path it calls nothing outside itself: no allocator, no lock
//! and no C library, whose routines change `errno` and the upper halves of vector registers.

#![no_std]

extern crate alloc;

mod allocator;
mod assignments;
mod backtraces;
mod children;
mod classes;
mod containers;
mod entry;
mod environment;
mod frames;
mod futures;
mod handover;
mod heap;
mod jvm;
mod link;
mod local;
mod memory;
mod modules;
mod next;
mod output;
mod plan;
mod programs;
mod python;
mod ring;
mod scratch;
mod signals;
mod spawns;
mod starts;
mod sys;
mod thread;
mod unwind;
mod variables;
mod vfork;
mod walk;
mod watches;
#[path = "../src/session/wire/mod.rs"]
mod wire;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    sys::die(b"backstory: the probe failed; please report this, and run the command unrecorded\n")
}

// `alloc` comes compiled for unwinding, and names these. Nothing here unwinds, and they are hidden so
// that the program keeps its own.
core::arch::global_asm!(
    ".globl rust_eh_personality, _Unwind_Resume",
    ".hidden rust_eh_personality, _Unwind_Resume",
    "rust_eh_personality:",
    "_Unwind_Resume:",
    "ud2",
);

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = __gmon_start__;

/// The start-up code of every module calls this, where it exists, after relocation and before any
/// constructor. That reveals `dlopen` without wrapping it, which would change whose run path it uses.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    heap::find_allocator();
    next::keeping_errno(modules::look_for_new);
}

/// AddressSanitizer would otherwise end a program in which any library is loaded before its own.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const core::ffi::c_char {
    c"verify_asan_link_order=0".as_ptr()
}
