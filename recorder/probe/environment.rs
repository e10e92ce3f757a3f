//! Carries the probe into a program of the project's that is started with a cleared environment. The
//! probe there takes the two variables out again, so the program finds what its parent meant it to.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use crate::wire::control::SESSION_VARIABLE;

const PRELOAD: &CStr = c"LD_PRELOAD";
/// Says that the two were added.
const MARK: &CStr = c"BACKSTORY_ADDED";
const MARK_ENTRY: &CStr = c"BACKSTORY_ADDED=1";
const MAX_ENTRIES: usize = 256;

pub type Environment = *const *const c_char;

unsafe extern "C" {
    static environ: Environment;
    fn unsetenv(name: *const c_char) -> c_int;
}

/// The entries that this process started with. Their text stays for its whole life.
static OURS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

pub fn current() -> Environment {
    // SAFETY: it is only read, as the C library's `execvp` is about to.
    unsafe { environ }
}

fn entries(environment: Environment) -> impl Iterator<Item = &'static CStr> {
    // SAFETY: an environment is null, or a list of strings that ends in a null.
    let entry = move |index: usize| unsafe {
        Some(CStr::from_ptr(environment.as_ref().and(environment.add(index).read().as_ref())?))
    };
    (0..).take_while(move |_| !environment.is_null()).map_while(entry)
}

fn find(environment: Environment, name: &CStr) -> Option<&'static CStr> {
    entries(environment).find(|entry| {
        entry.to_bytes().strip_prefix(name.to_bytes()).is_some_and(|rest| rest.starts_with(b"="))
    })
}

/// Runs at start-up, before any thread could use the environment.
pub fn take_note() {
    for (kept, name) in OURS.iter().zip([PRELOAD, SESSION_VARIABLE]) {
        kept.store(find(current(), name).map_or(0, |entry| entry.as_ptr() as usize), Relaxed);
    }
    if find(current(), MARK).is_some() {
        for name in [PRELOAD, SESSION_VARIABLE, MARK] {
            // SAFETY: the name ends in a NUL.
            unsafe { unsetenv(name.as_ptr()) };
        }
    }
}

/// Calls `start` with this environment, and with ours added if it has neither variable.
pub fn with_probe<T>(environment: Environment, start: impl FnOnce(Environment) -> T) -> T {
    let is_lacking = [PRELOAD, SESSION_VARIABLE].into_iter().all(|name| find(environment, name).is_none());
    let ours = OURS.each_ref().map(|entry| entry.load(Relaxed) as *const c_char);
    if !is_lacking || ours.contains(&core::ptr::null()) || entries(environment).count() + 4 > MAX_ENTRIES {
        return start(environment);
    }
    let mut longer = [core::ptr::null(); MAX_ENTRIES];
    let all = entries(environment).map(CStr::as_ptr).chain(ours).chain([MARK_ENTRY.as_ptr()]);
    longer.iter_mut().zip(all).for_each(|(place, entry)| *place = entry);
    start(longer.as_ptr())
}
