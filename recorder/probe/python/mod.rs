//! Records CPython from the inside, with nothing installed and no setting changed.
//!
//! An audit hook, added before the interpreter starts, waits for the first recorded file to run.
//! Only then are events switched on, so tools such as pip and tox run at full speed.

mod address_map;
mod api;
mod codes;
mod deaths;
mod events;
mod frame;
mod hooks;
mod injection;
mod layout;
mod monitoring;
mod other_tools;
mod printing;
mod raw;
mod scripts;
mod self_test;
mod tracing;
mod values;
mod variables;

use alloc::vec::Vec;
use core::ffi::{c_char, c_int, c_void};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use self::api::{Api, api, layout};
pub use self::events::PythonThread;
use self::raw::{At, NULL};
use crate::wire::control::Question;
use crate::wire::message::Write;
use crate::wire::python::{Gap, Topic};
use crate::{link, next, thread};

/// Names a minor version whose layout is tried instead of the right one, to test the self-test.
const LAYOUT_VARIABLE: &core::ffi::CStr = c"BACKSTORY_PYTHON_LAYOUT";

const ABSENT: u8 = 0;
const WAITING: u8 = 1;
const STARTING: u8 = 2;
const RECORDING: u8 = 3;
const REFUSED: u8 = 4;

static STATE: AtomicU8 = AtomicU8::new(ABSENT);
/// The word of the runtime that begins the list of audit hooks.
static FIRST_HOOK: AtomicUsize = AtomicUsize::new(0);
static VERSION: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    fn getenv(name: *const c_char) -> At;
}

#[inline]
pub fn is_recording() -> bool {
    STATE.load(Relaxed) == RECORDING
}

pub fn was_found() -> bool {
    STATE.load(Relaxed) != ABSENT
}

/// Gives the answer's words, and its message if it has one.
fn ask(topic: Topic, write: impl FnOnce(&mut Vec<u8>)) -> Option<([u64; 2], Option<Vec<u8>>)> {
    link::ask_about(Question::Python, topic as u32, write)
}

fn refuse(reason: &str) {
    ask(Topic::Refusal, |message| {
        message.bytes(At(VERSION.load(Relaxed)).c_text());
        message.bytes(reason.as_bytes());
    });
}

fn tell_of(gap: Gap, name: &[u8]) {
    ask(Topic::Gap, |message| {
        message.number(gap as u32);
        message.bytes(name);
    });
}

fn minor_version(text: &[u8]) -> Option<u32> {
    let digits = text.strip_prefix(b"3.")?.split(|byte| !byte.is_ascii_digit()).next()?;
    core::str::from_utf8(digits).ok()?.parse().ok()
}

/// Looks for an interpreter that has yet to start, in this library or with null in any.
pub fn attach(library: *mut c_void) {
    let has = |name| next::symbol(library, name) != 0;
    let version = next::symbol(library, c"Py_GetVersion");
    if version == 0 && !has(c"PyPy_GetVersion") {
        return;
    }
    STATE.store(REFUSED, Relaxed);
    if version == 0 {
        return refuse("it is PyPy");
    }
    // SAFETY: it takes nothing, may be called at any time, and gives static text.
    let version = unsafe { core::mem::transmute::<usize, extern "C" fn() -> At>(version) }();
    VERSION.store(version.0, Relaxed);
    // SAFETY: the name ends in a NUL.
    let forced = minor_version(unsafe { getenv(LAYOUT_VARIABLE.as_ptr()) }.c_text());
    let Some(layout) = forced.or(minor_version(version.c_text())).and_then(layout::of_version) else {
        return refuse("that release is not supported");
    };
    if has(c"_Py_MergeZeroLocalRefcount") {
        return refuse("it is a free-threaded build");
    }
    let Some(found) = Api::find(library) else { return refuse("it lacks part of CPython's interface") };
    // SAFETY: this is not called again once an interpreter was found.
    unsafe { api::adopt(found, layout) };
    match add_audit_hook() {
        Some(first) => {
            FIRST_HOOK.store(first.0, Relaxed);
            STATE.store(WAITING, Relaxed);
        }
        None => refuse("its audit hooks could not be found"),
    }
}

/// Gives the word that changed, which leads to the hook.
fn add_audit_hook() -> Option<At> {
    const SIZE_OFFSET: usize = 16;
    let runtime = api().runtime;
    let words = (At(next::symbol_entry(runtime.0)).non_null()?.word(SIZE_OFFSET) / 8).min(8192);
    let before: Vec<usize> = (0..words).map(|index| runtime.word(8 * index)).collect();
    (api().add_audit_hook)(audit, 0);
    let changed = (0..words).find(|index| before[*index] == 0 && runtime.word(8 * index) != 0)?;
    Some(runtime.plus(8 * changed))
}

/// The hook was allocated before Python chose its allocator, and `-X dev` would not let it be freed.
fn remove_audit_hook() {
    let first = At(FIRST_HOOK.load(Relaxed));
    if first.at(0) != NULL && first.at(0).word(8) == audit as *const () as usize {
        // SAFETY: an entry begins with the next, and nothing else is about to use the list.
        unsafe { first.write(0, first.at(0).at(0)) };
    }
}

#[inline]
fn is_main_interpreter() -> bool {
    (api().own_thread)().non_null().is_some() && (api().thread)().at(16) == (api().main_interpreter)()
}

extern "C" fn audit(event: At, arguments: At, _: usize) -> c_int {
    let (state, event) = (STATE.load(Relaxed), event.c_text());
    match event {
        b"cpython._PySys_ClearAuditHooks" => remove_audit_hook(),
        b"sys.settrace" | b"sys.setprofile"
            if state == RECORDING && layout().minor < 12 && is_main_interpreter() =>
        {
            tracing::before_change(event == b"sys.settrace");
        }
        b"exec" if (api().thread)().at(16) != (api().main_interpreter)() => {
            static IS_TOLD: AtomicBool = AtomicBool::new(false);
            if !IS_TOLD.swap(true, Relaxed) {
                tell_of(Gap::Subinterpreter, b"");
            }
        }
        b"cpython.run_file" => scripts::note_file(arguments),
        b"cpython.run_command" | b"cpython.run_stdin" => scripts::expect_text(),
        b"exec" | b"compile" | b"code.__new__" | b"function.__new__" | b"open"
            if state != STARTING && state != REFUSED && (api().is_initialised)() != 0 =>
        {
            if event == b"exec" {
                scripts::note_code(arguments);
            }
            if state == WAITING && is_main_interpreter() {
                STATE.store(STARTING, Relaxed);
                let is_due = file_in(event, arguments).is_some_and(|file| codes::is_recorded(&file));
                STATE.store(if is_due { start() } else { WAITING }, Relaxed);
            }
        }
        _ => {}
    }
    0
}

/// The layout has not been tested yet, so this goes through the public interface.
fn file_in(event: &[u8], arguments: At) -> Option<Vec<u8>> {
    match event {
        b"compile" | b"code.__new__" => api::path(api::argument(arguments, 1)?),
        b"open" => source_of_pytest_cache(&api::path(api::argument(arguments, 0)?)?),
        _ => api::path(api::quietly(api::attribute(api::argument(arguments, 0)?, c"co_filename"))?.0),
    }
}

/// The code in `FOLDER/__pycache__/NAME.cpython-39-pytest-8.4.2.pyc` may name a folder that has moved.
fn source_of_pytest_cache(file: &[u8]) -> Option<Vec<u8>> {
    let (folder, name) =
        core::str::from_utf8(file).ok()?.strip_suffix(".pyc")?.rsplit_once("/__pycache__/")?;
    let (module, _) = name.split_once("-pytest-")?.0.rsplit_once('.')?;
    Some(alloc::format!("{folder}/{module}.py").into_bytes())
}

fn start() -> u8 {
    let switch_on = || if layout().minor < 12 { tracing::start() } else { api::untraced(monitoring::start) };
    let failure = match api::untraced(self_test::run) {
        Err(part) => alloc::format!("the layout of its {part} is not the one that is known"),
        Ok(()) => match switch_on() {
            None => "its events could not be switched on".into(),
            Some(()) => {
                thread::prepare();
                deaths::start();
                other_tools::start();
                printing::start();
                injection::start();
                return RECORDING;
            }
        },
    };
    (api().clear_error)();
    refuse(&failure);
    REFUSED
}
