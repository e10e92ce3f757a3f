//! Keeps the copies of functions out of backtraces, which get the originals' addresses.

use core::ffi::c_int;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use crate::modules;
use crate::next::{self, Next};

fn original(ip: u64) -> u64 {
    modules::plans().find_map(|plan| plan.original_of(ip)).unwrap_or(ip)
}

/// Backtraces ask this. Personality routines ask `_Unwind_GetIPInfo`, and get the copy's address.
#[unsafe(no_mangle)]
extern "C" fn _Unwind_GetIP(context: usize) -> u64 {
    const ALREADY_LOADED: c_int = 2 | 4;
    static REAL: AtomicUsize = AtomicUsize::new(0);
    if REAL.load(Relaxed) == 0 {
        let mut real = next::symbol(next::NEXT, c"_Unwind_GetIP");
        if real == 0 {
            // The unwinder came with a library that was opened privately.
            // SAFETY: the name ends in a NUL.
            let library = unsafe { next::dlopen(c"libgcc_s.so.1".as_ptr(), ALREADY_LOADED) };
            real = if library.is_null() { 0 } else { next::symbol(library, c"_Unwind_GetIP") };
        }
        REAL.store(real, Relaxed);
    }
    // SAFETY: it is 0, or the unwinder's function of this name.
    let real: Option<extern "C" fn(usize) -> u64> = unsafe { core::mem::transmute(REAL.load(Relaxed)) };
    real.map_or(0, |real| original(real(context)))
}

// SAFETY: only its address is used.
static BACKTRACE: Next<usize> = unsafe { Next::new(c"backtrace") };

/// glibc's `backtrace` reaches the unwinder by a private route. It sees this function's frame too,
/// which is taken out again.
#[unsafe(no_mangle)]
extern "C" fn backtrace(buffer: *mut u64, room: c_int) -> c_int {
    const MOST: usize = 256;
    // SAFETY: it is the C library's `backtrace`.
    let real: extern "C" fn(*mut u64, c_int) -> c_int = unsafe { core::mem::transmute(BACKTRACE.address()) };
    // SAFETY: the caller gave room for that many addresses.
    let buffer = unsafe { core::slice::from_raw_parts_mut(buffer, room.max(0) as usize) };
    let mut longer = [0; MOST + 1];
    let count = if buffer.len() <= MOST {
        let count = (real(longer.as_mut_ptr(), buffer.len() as c_int + 1) as usize).saturating_sub(1);
        buffer[..count].copy_from_slice(&longer[1..=count]);
        count
    } else {
        let count = real(buffer.as_mut_ptr(), room) as usize;
        buffer.copy_within(count.min(1)..count, 0);
        count.saturating_sub(1)
    };
    buffer[..count].iter_mut().for_each(|ip| *ip = original(*ip));
    count as c_int
}
