//! Stands between the kernel and the program's signal handlers, for two reasons: a wild read by the
//! probe must not reach them, and a handler must not run in the middle of an event.
//! The program still sees the actions and masks that it set.

use core::arch::naked_asm;
use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};

use crate::next::{Next, interpose};
use crate::sys::{self, number};
use crate::{link, local, memory};

const SIGNALS: usize = 65;
const DEFAULT: usize = 0;
const IGNORE: usize = 1;
const SIGINFO: c_int = 4;
const RESTART: c_int = 0x1000_0000;
const NODEFER: c_int = 0x4000_0000;
const RESETHAND: c_int = 0x8000_0000_u32 as c_int;
/// SIGBUS and SIGSEGV.
const FAULTS: u64 = bit(7) | bit(11);
/// Those, SIGILL, SIGTRAP and SIGFPE: returning would only raise them again.
const SYNCHRONOUS: u64 = FAULTS | bit(4) | bit(5) | bit(8);

const fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

type Set = [u64; 16];

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Action {
    handler: usize,
    mask: Set,
    flags: c_int,
    restorer: usize,
}

#[repr(C)]
struct Info {
    signal: c_int,
    error: c_int,
    /// Above 0 if the kernel raised it.
    code: c_int,
}

#[repr(C)]
struct Context {
    before_ip: [u64; 21],
    ip: u64,
    before_mask: [u64; 15],
    mask: u64,
}

/// What the program asked for.
struct Wanted {
    handler: AtomicUsize,
    flags: AtomicI32,
}

static WANTED: [Wanted; SIGNALS] =
    [const { Wanted { handler: AtomicUsize::new(0), flags: AtomicI32::new(0) } }; SIGNALS];
static ACTIVE: AtomicBool = AtomicBool::new(false);
// SAFETY: this is the signature of `sigaction`.
static SIGACTION: Next<extern "C" fn(c_int, Option<&Action>, Option<&mut Action>) -> c_int> =
    unsafe { Next::new(c"sigaction") };

pub fn take_over() {
    ACTIVE.store(true, Relaxed);
    for signal in 1..SIGNALS as c_int {
        let mut action = Action::default();
        if SIGACTION.get()(signal, None, Some(&mut action)) == 0 && needs_us(signal, &action) {
            sigaction(signal, Some(&action), None);
        }
    }
}

/// A fault while its signal is blocked would kill the process.
pub fn allow_faults() {
    if ACTIVE.load(Relaxed) {
        sys::block_signals(FAULTS, false);
    }
}

fn needs_us(signal: c_int, action: &Action) -> bool {
    action.handler > IGNORE || bit(signal) & FAULTS != 0
}

#[unsafe(no_mangle)]
extern "C" fn sigaction(signal: c_int, new: Option<&Action>, mut old: Option<&mut Action>) -> c_int {
    let wanted = WANTED.get(signal as usize).filter(|_| signal > 0 && ACTIVE.load(Relaxed));
    let Some(wanted) = wanted else { return SIGACTION.get()(signal, new, old) };
    let (new, ours) = (new.copied(), arrived as *const () as usize);
    let before = (wanted.handler.load(Relaxed), wanted.flags.load(Relaxed));
    let installed = new.map(|new| {
        if !needs_us(signal, &new) || link::is_borrowed_memory() {
            return new;
        }
        wanted.handler.store(new.handler, Relaxed);
        wanted.flags.store(new.flags, Relaxed);
        // A signal that is put off must find its handler still there, so resetting is ours to do.
        Action { handler: ours, flags: new.flags & !RESETHAND | SIGINFO, ..new }
    });
    let result = SIGACTION.get()(signal, installed.as_ref(), old.as_deref_mut());
    if let Some(old) = old.filter(|old| result == 0 && old.handler == ours) {
        old.handler = before.0;
        old.flags = old.flags & !SIGINFO | before.1 & (SIGINFO | RESETHAND);
    }
    result
}

fn set_handler(
    signal: c_int,
    handler: usize,
    flags: c_int,
    real: extern "C" fn(c_int, usize) -> usize,
) -> usize {
    if !ACTIVE.load(Relaxed) || !(1..SIGNALS as c_int).contains(&signal) || handler == usize::MAX {
        return real(signal, handler);
    }
    let (mut new, mut old) = (Action { handler, flags, ..Action::default() }, Action::default());
    new.mask[0] = if flags & NODEFER == 0 { bit(signal) } else { 0 };
    if sigaction(signal, Some(&new), Some(&mut old)) == 0 { old.handler } else { usize::MAX }
}

type SetMask = extern "C" fn(c_int, Option<&Set>, Option<&mut Set>) -> c_int;

fn set_mask(how: c_int, new: Option<&Set>, mut old: Option<&mut Set>, real: SetMask) -> c_int {
    const BLOCK: c_int = 0;
    const UNBLOCK: c_int = 1;
    if !ACTIVE.load(Relaxed) {
        return real(how, new, old);
    }
    let pretend = &local::get().pretend_blocked;
    let (before, mut new) = (pretend.load(Relaxed), new.copied());
    let after = new.as_mut().map_or(before, |new| {
        let faults = new[0] & FAULTS;
        new[0] &= !FAULTS;
        match how {
            BLOCK => before | faults,
            UNBLOCK => before & !faults,
            _ => faults,
        }
    });
    let result = real(how, new.as_ref(), old.as_deref_mut());
    if result == 0 {
        pretend.store(after, Relaxed);
        if let Some(old) = old {
            old[0] |= before;
        }
    }
    result
}

interpose! {
    fn signal(number: c_int, handler: usize) -> usize = |real| set_handler(number, handler, RESTART, real);
    fn __sysv_signal(number: c_int, handler: usize) -> usize = |real| set_handler(number, handler, RESETHAND | NODEFER, real);
    fn sigprocmask(how: c_int, new: Option<&Set>, old: Option<&mut Set>) -> c_int = |real| set_mask(how, new, old, real);
    fn pthread_sigmask(how: c_int, new: Option<&Set>, old: Option<&mut Set>) -> c_int = |real| set_mask(how, new, old, real);
}

/// Jumps to the program's handler, so that no frame of ours shows in its backtraces.
#[unsafe(naked)]
extern "C" fn arrived() {
    naked_asm!(
        "push rdi", "push rsi", "push rdx",
        "call {choose}",
        "pop rdx", "pop rsi", "pop rdi",
        "test rax, rax",
        "jz 2f",
        "jmp rax",
        "2: ret",
        choose = sym choose_handler,
    )
}

/// Gives the handler to run, or 0.
extern "C" fn choose_handler(signal: c_int, info: &Info, context: &mut Context) -> usize {
    let local = local::get();
    let is_fault = info.code > 0 && bit(signal) & SYNCHRONOUS != 0;
    if let Some(ip) = memory::recovery(context.ip).filter(|_| is_fault) {
        context.ip = ip;
        return 0;
    }
    if local.is_busy() && !is_fault && bit(signal) & FAULTS == 0 {
        sys::block_signals(bit(signal), true);
        context.mask |= bit(signal);
        local.deferred.fetch_or(bit(signal), Relaxed);
        raise_again(info);
        return 0;
    }
    let wanted = &WANTED[signal as usize % SIGNALS];
    match wanted.handler.load(Relaxed) {
        IGNORE if !is_fault => 0,
        DEFAULT | IGNORE => {
            SIGACTION.get()(signal, Some(&Action { handler: DEFAULT, ..Action::default() }), None);
            if !is_fault {
                raise_again(info);
            }
            0
        }
        handler => {
            if wanted.flags.load(Relaxed) & RESETHAND != 0 {
                sigaction(signal, Some(&Action::default()), None);
            }
            allow_faults();
            local.interrupted.store(1, Relaxed);
            handler
        }
    }
}

fn raise_again(info: &Info) {
    let args = [sys::pid() as usize, sys::tid() as usize, info.signal as usize, info as *const Info as usize];
    // SAFETY: `info` is the start of the kernel's own description of this signal.
    unsafe { sys::call(number::TGSIGQUEUEINFO, args) };
}
