//! Carries the probe into a program that is started with a filtered environment, as tox and `env -i`
//! make. Two entries are added at the end, and the probe there takes them out again, so the program
//! finds what its parent meant it to.
//!
//! The caller may be the child of a `vfork`, so nothing here uses the allocator or takes a lock.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use crate::link;
use crate::scratch::{self, Text};
use crate::sys::Fd;
use crate::wire::control::SESSION_VARIABLE;

const PRELOAD: &CStr = c"LD_PRELOAD";
/// Holds the session's name, and says that it and the last `LD_PRELOAD` were added.
const MARK: &CStr = c"BACKSTORY_ADDED";
/// A shell has one entry of a name, so there the program's own `LD_PRELOAD` waits behind this prefix.
const ASIDE: &[u8] = b"BACKSTORY_KEPT_";
pub const SET_PRELOAD_ASIDE: &CStr =
    cr#"[ "${LD_PRELOAD+x}" ] && export BACKSTORY_KEPT_LD_PRELOAD="$LD_PRELOAD"; "#;
/// With this set, the dynamic linker lists the libraries instead of running the program.
const LISTING: &CStr = c"LD_TRACE_LOADED_OBJECTS";
/// How the file of any release of the probe begins.
const PROBE_NAME: &[u8] = b"/backstory-probe-";
const WORD: usize = size_of::<usize>();

pub type Environment = *const *const c_char;

unsafe extern "C" {
    static environ: Environment;
    fn dladdr(address: usize, found: &mut [usize; 4]) -> c_int;
}

/// The dynamic linker's copy of the probe's path. A program may overwrite its own environment's text.
static PROBE_PATH: AtomicUsize = AtomicUsize::new(0);

pub fn current() -> Environment {
    // SAFETY: it is only read, as the C library's `execvp` does.
    unsafe { environ }
}

fn entries(environment: Environment) -> impl Iterator<Item = &'static CStr> {
    // SAFETY: an environment is null, or a list of strings that ends in a null.
    let entry = move |index: usize| unsafe {
        Some(CStr::from_ptr(environment.as_ref().and(environment.add(index).read().as_ref())?))
    };
    (0..).take_while(move |_| !environment.is_null()).map_while(entry)
}

/// The index and the value of each entry with this name.
fn values(environment: Environment, name: &CStr) -> impl Iterator<Item = (usize, &'static [u8])> {
    entries(environment).enumerate().filter_map(move |(index, entry)| {
        Some((index, entry.to_bytes().strip_prefix(name.to_bytes())?.strip_prefix(b"=")?))
    })
}

pub fn value(environment: Environment, name: &CStr) -> Option<&'static [u8]> {
    values(environment, name).next().map(|(_, value)| value)
}

/// Gives the session's name, and removes what the parent's probe added. Runs at start-up, before any
/// thread could use the environment.
pub fn take_session() -> Option<&'static [u8]> {
    let mut module = [0; 4];
    // SAFETY: a `Dl_info` is four pointers, of which the first is the file's name.
    if unsafe { dladdr(take_session as *const () as usize, &mut module) } != 0 {
        PROBE_PATH.store(module[0], Relaxed);
    }
    match [MARK, PRELOAD].map(|name| values(current(), name).last()) {
        [Some((mark, session)), Some((preload, _))] => {
            remove([mark, preload]);
            Some(session)
        }
        _ => value(current(), SESSION_VARIABLE),
    }
}

fn remove(unwanted: [usize; 2]) {
    // Some runtimes look for the auxiliary vector behind the environment's end, so the two places
    // that come free are made an entry of it that means nothing.
    const END_AND_IGNORED: [usize; 3] = [0, 1, 0];
    // SAFETY: the list is writable, has these places with its null, and nothing else uses it yet.
    let list =
        unsafe { core::slice::from_raw_parts_mut(current() as *mut usize, entries(current()).count() + 1) };
    let mut kept = 0;
    for index in (0..list.len() - 1).filter(|index| !unwanted.contains(index)) {
        // SAFETY: each place before the null holds a string.
        let entry = unsafe { CStr::from_ptr(list[index] as *const c_char) }.to_bytes_with_nul();
        list[kept] = entry.strip_prefix(ASIDE).unwrap_or(entry).as_ptr() as usize;
        kept += 1;
    }
    list[kept..].copy_from_slice(&END_AND_IGNORED);
}

/// What an environment needs for a program to load the probe and find the recorder.
pub struct Addition {
    environment: Environment,
    /// Empty if the environment lists the probe already.
    probe: &'static [u8],
    /// The libraries that the environment preloads.
    others: &'static [u8],
}

impl Addition {
    /// `None` if it needs nothing, or if it cannot be helped.
    pub fn to(environment: Environment) -> Option<Self> {
        // Of several lists the dynamic linker takes the last.
        let others = values(environment, PRELOAD).last().map_or(&b""[..], |(_, list)| list);
        let is_listed = others.windows(PROBE_NAME.len()).any(|part| part == PROBE_NAME);
        let session = value(environment, MARK).or_else(|| value(environment, SESSION_VARIABLE));
        // An empty name is how a user keeps a program out of the recording.
        let is_settled = session.is_some_and(|name| is_listed || name.is_empty());
        if is_settled || link::session().next().is_none() || value(environment, LISTING).is_some() {
            return None;
        }
        // SAFETY: it is null, or the name of a library that is never unloaded.
        let path = unsafe { CStr::from_ptr((PROBE_PATH.load(Relaxed) as *const c_char).as_ref()?) };
        // After a `chroot` or a change of user, the dynamic linker would complain on standard error.
        Fd::open(path)?;
        Some(Self { environment, probe: if is_listed { b"" } else { path.to_bytes() }, others })
    }

    /// The two entries, each as its name and its value.
    pub fn entries(&self) -> [(&'static CStr, impl Iterator<Item = u8> + Clone); 2] {
        let colon: &[u8] = if self.probe.is_empty() || self.others.is_empty() { b"" } else { b":" };
        let value = |parts: [&'static [u8]; 3], session| {
            parts.into_iter().flatten().copied().chain(link::session().take(session))
        };
        [(PRELOAD, value([self.probe, colon, self.others], 0)), (MARK, value([b""; 3], usize::MAX))]
    }

    /// Calls `start` with the longer environment, unless there is no memory for it.
    pub fn apply<T>(&self, start: impl FnOnce(Environment) -> T) -> Option<T> {
        let (count, added) = (entries(self.environment).count(), self.entries());
        let text_bytes: usize =
            added.iter().map(|(name, value)| name.count_bytes() + value.clone().count() + 2).sum();
        scratch::with_words(count + 3 + text_bytes.div_ceil(WORD), |words| {
            let (list, text) = words.split_at_mut(count + 3);
            let mut text = Text::in_words(text);
            list.iter_mut()
                .zip(entries(self.environment))
                .for_each(|(place, entry)| *place = entry.as_ptr() as usize);
            for (place, (name, value)) in list[count..].iter_mut().zip(added) {
                *place =
                    text.finish(name.to_bytes().iter().copied().chain(*b"=").chain(value))?.as_ptr() as usize;
            }
            Some(start(list.as_ptr().cast()))
        })?
    }
}
