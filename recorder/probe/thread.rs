//! What the probe keeps for each thread, from its first event to its end.

use alloc::boxed::Box;
use core::ffi::c_int;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicUsize};

use crate::frames::Stack;
use crate::output::Printing;
use crate::python::PythonThread;
use crate::ring::Ring;
use crate::watches::Watches;
use crate::{local, signals, sys};

/// Apart from the ring, all zeros is a thread's first state.
pub struct Thread {
    pub ring: Ring,
    pub stack: Stack,
    pub watches: Watches,
    pub printing: Printing,
    pub python: Option<Box<PythonThread>>,
}

/// A fork wipes it, so that the child starts afresh with a ring of its own.
struct Holder {
    state: u8,
    thread: MaybeUninit<Thread>,
}

const UNUSED: u8 = 0;
const RECORDING: u8 = 1;
const GIVEN_UP: u8 = 2;
const NO_KEY: u32 = u32::MAX;

unsafe extern "C" {
    fn pthread_key_create(key: &mut u32, at_thread_end: extern "C" fn(usize)) -> c_int;
    safe fn pthread_setspecific(key: u32, value: usize) -> c_int;
}

/// The holders of threads that have ended. A test runner starts thousands, and fresh pages are slow.
static SPARE: [AtomicUsize; 16] = [const { AtomicUsize::new(0) }; 16];
static END_KEY: AtomicU32 = AtomicU32::new(NO_KEY);

pub fn prepare() {
    let mut key = 0;
    // SAFETY: both arguments are valid.
    if END_KEY.load(Relaxed) == NO_KEY && unsafe { pthread_key_create(&mut key, at_end) } == 0 {
        END_KEY.store(key, Relaxed);
    }
}

/// Runs `work` on this thread's state. If that fails, the thread goes on unrecorded.
#[inline]
pub fn with(work: impl FnOnce(&mut Thread) -> Option<()>) {
    let local = local::get();
    local.exclusively(|| {
        // SAFETY: the holder is this thread's own, and `exclusively` rules out a second borrow.
        let holder = match unsafe { (local.thread.load(Relaxed) as *mut Holder).as_mut() } {
            Some(holder) if holder.state == RECORDING => holder,
            Some(holder) if holder.state == GIVEN_UP => return,
            _ => match begin() {
                Some(holder) => holder,
                None => return,
            },
        };
        // SAFETY: `begin` completed the thread before it set this state.
        let thread = unsafe { holder.thread.assume_init_mut() };
        match work(thread) {
            Some(()) => thread.ring.publish(),
            None => holder.state = GIVEN_UP,
        }
    });
}

#[cold]
fn begin() -> Option<&'static mut Holder> {
    let local = local::get();
    if local.thread.load(Relaxed) == 0 {
        let spare = SPARE.iter().map(|spare| spare.swap(0, Acquire)).find(|spare| *spare != 0);
        local.thread.store(spare.or_else(|| sys::map_wiped_on_fork(size_of::<Holder>()))?, Relaxed);
        // For its first 32 keys glibc only stores a word: it neither allocates nor touches `errno`.
        if END_KEY.load(Relaxed) < 32 {
            pthread_setspecific(END_KEY.load(Relaxed), 1);
        }
    }
    // SAFETY: the memory is this thread's own, and is zeros or a holder that `at_end` cleared.
    let holder = unsafe { &mut *(local.thread.load(Relaxed) as *mut Holder) };
    holder.state = GIVEN_UP;
    let ring = Ring::open(local.lineage.load(Relaxed))?;
    local.lineage.store(ring.serial(), Relaxed);
    signals::allow_faults();
    // SAFETY: the field lies within the holder.
    unsafe { (&raw mut (*holder.thread.as_mut_ptr()).ring).write(ring) };
    holder.state = RECORDING;
    Some(holder)
}

pub extern "C" fn at_end(_: usize) {
    let local = local::get();
    local.exclusively(|| {
        let address = local.thread.swap(0, Relaxed);
        // SAFETY: the holder is this thread's own, and is forgotten before it is passed on or unmapped.
        unsafe {
            let Some(holder) = (address as *mut Holder).as_mut() else { return };
            if core::mem::replace(&mut holder.state, UNUSED) == RECORDING {
                let thread = holder.thread.assume_init_mut();
                thread.ring.end();
                (thread.stack.depth, thread.printing.may_be_captured) = (0, false);
                thread.watches.clear(0);
                thread.python = None;
                if SPARE.iter().any(|spare| spare.compare_exchange(0, address, Release, Relaxed).is_ok()) {
                    return;
                }
                holder.thread.assume_init_drop();
            }
            sys::unmap(address, size_of::<Holder>());
        }
    });
}
