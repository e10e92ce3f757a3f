//! Hears of events through the thread's trace function, before 3.12.
//!
//! A thread has room for one such function, and coverage tools and debuggers want it too. The probe
//! takes it back from them and passes every event on. It leaves their trace object where it is, so
//! `sys.gettrace()` gives what it would have given.

use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use super::api::{self, Tracer, api, layout};
use super::codes::{self, Code};
use super::events::{self, Leaving};
use super::frame::Frame;
use super::raw::{At, NULL};
use crate::local;
use crate::next::interpose;
use crate::wire::python::{code_flag, first, unit};

const CALL: c_int = 0;
const EXCEPTION: c_int = 1;
const LINE: c_int = 2;
const RETURN: c_int = 3;
const OPCODE: c_int = 7;
/// In `f_trace_opcodes`. To Python any other value than 0 is true, so this one
/// says that the probe asked for these events and nobody else did.
const OURS: u8 = 2;

static IS_ON: AtomicBool = AtomicBool::new(false);
static SET_TRACE: AtomicUsize = AtomicUsize::new(0);

pub fn start() -> Option<()> {
    let thread = (api().thread)();
    // 3.9 counts the threads that are traced, and this keeps its count above 0 for good.
    let (before, object) = (thread.word(layout().thread.tracer), thread.at(layout().thread.tracer + 16));
    // SAFETY: the two fields are emptied for the call and then get their values back.
    unsafe {
        thread.write(layout().thread.tracer, 0_usize);
        thread.write(layout().thread.tracer + 16, NULL);
        (api().set_tracer)(Some(trace), NULL);
        thread.write(layout().thread.tracer, before);
        thread.write(layout().thread.tracer + 16, object);
    }
    take_back(thread);
    let others = core::iter::successors((api().first_thread)(thread.at(16)).non_null(), |other| {
        other.at(8).non_null()
    });
    others.filter(|other| other.word(layout().thread.tracer) == 0).for_each(install);
    SET_TRACE.store(api::stand_in_for((api().system)(c"settrace".as_ptr()).non_null()?, set_trace)?, Relaxed);
    IS_ON.store(true, Relaxed);
    Some(())
}

fn install(thread: At) {
    let is_within_a_tracer = thread.read::<i32>(44) != 0;
    // SAFETY: this is what `PyEval_SetTrace` does, less its audit event and the trace object.
    unsafe {
        thread.write::<Tracer>(layout().thread.tracer, trace);
        match layout().minor {
            _ if is_within_a_tracer => {}
            9 => thread.write(48, 1_i32),
            10 => thread.at(48).write(0, 1_i32),
            _ => thread.at(56).write(0, 255_u8),
        }
    }
}

interpose! {
    /// CPython files each new thread's state here before the thread runs any code, whoever started it.
    fn pthread_setspecific(key: u32, value: usize) -> c_int = |real| {
        let error = real(key, value);
        let is_new_thread = IS_ON.load(Relaxed) && value != 0 && (api().own_thread)().0 == value;
        if is_new_thread && At(value).at(16) == (api().main_interpreter)() && At(value).word(layout().thread.tracer) == 0 {
            local::get().other_tracer.store(0, Relaxed);
            install(At(value));
        }
        error
    };
}

fn stored(word: &AtomicUsize) -> Option<Tracer> {
    // SAFETY: it was read from a field of this type.
    unsafe { core::mem::transmute::<usize, Option<Tracer>>(word.load(Relaxed)) }
}

/// The program is about to set a trace or profile function. C code does so with no word afterwards,
/// so a profile function of ours waits for the next call or return.
pub fn before_change(is_tracer: bool) {
    let (thread, local, tracer) = ((api().thread)(), local::get(), layout().thread.tracer);
    take_back(thread);
    if is_tracer {
        local.other_profiler.store(thread.word(tracer - 8), Relaxed);
        // SAFETY: the thread gets back the function that it set, and ours passes profile events on.
        unsafe {
            thread.write(tracer, local.other_tracer.load(Relaxed));
            thread.write::<Tracer>(tracer - 8, after_change);
        }
    }
}

extern "C" fn after_change(object: At, frame: At, event: c_int, argument: At) -> c_int {
    take_back((api().thread)());
    // The trace function has had its turn for this event already.
    if matches!(event, CALL | RETURN) && !follow(frame, event, argument) {
        return -1;
    }
    stored(&local::get().other_profiler).map_or(0, |other| other(object, frame, event, argument))
}

extern "C" fn set_trace(module: At, function: At) -> At {
    let result = api::call_real(SET_TRACE.load(Relaxed), module, function);
    if super::is_main_interpreter() {
        take_back((api().thread)());
    }
    result
}

fn take_back(thread: At) {
    let (local, tracer) = (local::get(), layout().thread.tracer);
    if thread.word(tracer - 8) == after_change as *const () as usize {
        // SAFETY: it is the one that was there.
        unsafe { thread.write(tracer - 8, local.other_profiler.load(Relaxed)) };
    }
    let found = thread.word(tracer);
    if found == trace as *const () as usize {
        return;
    }
    local.other_tracer.store(found, Relaxed);
    install(thread);
    let mut frame = if found == 0 { NULL } else { (api().frame_object)() };
    while frame != NULL {
        set_flag(frame, 0, 1);
        frame = (api().caller_object)(frame);
        // The stack keeps it alive.
        (api().release)(frame);
    }
}

#[inline]
fn flag(frame: At, which: usize) -> u8 {
    frame.read(layout().frame.traces_lines + which)
}

/// 0 is for lines, and 1 for opcodes.
#[inline]
fn set_flag(frame: At, which: usize, value: u8) {
    // SAFETY: it only says which events the frame gives.
    unsafe { frame.write(layout().frame.traces_lines + which, value) };
}

extern "C" fn trace(object: At, frame: At, event: c_int, argument: At) -> c_int {
    let is_ours_alone = event == OPCODE && flag(frame, 1) == OURS;
    if !follow(frame, event, argument) {
        return -1;
    }
    let Some(other) = stored(&local::get().other_tracer).filter(|_| !is_ours_alone) else { return 0 };
    let result = other(object, frame, event, argument);
    take_back((api().thread)());
    result
}

/// Gives false if an exception is pending.
#[inline]
fn follow(object: At, event: c_int, argument: At) -> bool {
    let frame = Frame::of_object(object);
    let known = if event == CALL { codes::meet(frame) } else { codes::known(frame.code()) };
    let Some(known) = known else { return true };
    if event == CALL && known.hook.is_some_and(|hook| !hook.begins(frame)) {
        return false;
    }
    match (known.code, event) {
        (Some(code), _) => record(object, frame, code, event, argument),
        (None, CALL) => {
            events::note_unrecorded((api().thread)());
            if local::get().other_tracer.load(Relaxed) == 0 {
                set_flag(object, 0, 0);
            }
        }
        // A generator may be resumed under a debugger.
        (None, RETURN) if flag(object, 0) == 0 && local::get().other_tracer.load(Relaxed) == 0 => {
            set_flag(object, 0, 1)
        }
        _ => {}
    }
    event != RETURN || known.hook.is_none_or(|hook| hook.ends(frame, argument))
}

/// The event for an exception that leaves a frame does not say which it is, and raising one again has
/// no event. So while a frame is handling one, its opcodes are followed.
#[inline]
fn follow_opcodes(object: At, is_needed: bool) {
    match (flag(object, 1), is_needed) {
        (0, true) => set_flag(object, 1, OURS),
        (OURS, false) => set_flag(object, 1, 0),
        _ => {}
    }
}

#[inline]
fn record(object: At, frame: Frame, code: &'static Code, event: c_int, argument: At) {
    let (thread, here) = ((api().thread)(), code.unit(frame.unit()));
    match event {
        CALL => events::with(thread, |recorder| recorder.enter(frame, code)),
        LINE if here & unit::LINE != unit::NO_LINE => {
            if flag(object, 1) != 0 || here & unit::NEAR_BARE_RAISE != 0 {
                follow_opcodes(
                    object,
                    here & unit::BEGINS_HANDLER != 0 || api::handled_exception().is_some(),
                );
            }
            events::with(thread, |recorder| recorder.line(frame, code, here & unit::LINE));
        }
        EXCEPTION => {
            follow_opcodes(object, true);
            events::with(thread, |recorder| recorder.exception(frame, code, first::RAISED, argument.item(1)));
        }
        OPCODE if here & (unit::RERAISES | unit::RAISES_HANDLED) != 0 => {
            let again = if here & unit::RERAISES != 0 {
                frame.reraised().non_null()
            } else {
                api::handled_exception()
            };
            if let Some(again) = again {
                events::with(thread, |recorder| recorder.exception(frame, code, first::RESULT, again));
            }
        }
        RETURN => {
            let is_suspended =
                || if layout().minor < 11 { frame.is_suspended() } else { here & unit::YIELDS != 0 };
            let leaving = match argument {
                NULL => Leaving::Raise(NULL),
                value if code.flags & code_flag::RESUMABLE != 0 && is_suspended() => Leaving::Yield(value),
                value => Leaving::Return(value),
            };
            events::with(thread, |recorder| recorder.leave(frame, code, leaving));
        }
        _ => {}
    }
}
