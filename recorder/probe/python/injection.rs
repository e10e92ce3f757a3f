//! Runs the user's code in one call, for `backstory rerun --exec`. Nothing else in the probe changes
//! what the program does, and this does nothing unless the recorder has marked the run.

use alloc::vec::Vec;
use core::sync::atomic::Ordering::SeqCst;

use super::api::{self, Method, Owned, api, give, layout};
use super::codes::Code;
use super::frame::Frame;
use super::raw::{At, Locked};
use super::{ask, events};
use crate::wire::events::{Channel, Tag};
use crate::wire::message::Message;
use crate::wire::python::{Topic, code_flag, first, unit};
use crate::{link, thread};

/// The line before which the code runs.
#[derive(Clone, Copy)]
pub struct Target {
    pub line: u32,
    /// Each pass is a visit, though no other line may come between.
    pub is_loop: bool,
}

struct Injection {
    /// Empty for a call outside all tests.
    test: Vec<u8>,
    call: u64,
    visits_left: u64,
    code: Vec<u8>,
    /// Whether this process is in that test, if it runs tests. One that a test started asks the others.
    is_open: Option<bool>,
    /// The call, once it has begun, with the process that it is in and the line that it is on.
    chosen: Option<(Frame, u32)>,
    line: u32,
}

static INJECTION: Locked<Option<Injection>> = Locked::new(None);
static FUNCTIONS: [Method; 2] = [Method::new(c"tell", tell), Method::new(c"store_locals", store_locals)];

pub fn start() -> Option<()> {
    let bytes = ask(Topic::Injection, |_| {})?.1?;
    let mut message = Message(&bytes);
    let injection = Injection {
        test: message.bytes()?.to_vec(),
        call: message.bits()?,
        visits_left: message.bits()?,
        code: message.bytes()?.to_vec(),
        is_open: None,
        chosen: None,
        line: unit::NO_LINE,
    };
    INJECTION.with(|kept| *kept = Some(injection))
}

/// A test begins, or with no name has ended.
pub fn note_test(name: &[u8]) -> Option<()> {
    INJECTION.with(|injection| {
        let injection = injection.as_mut()?;
        let is_open = injection.test == name;
        if injection.is_open.replace(is_open).unwrap_or(injection.test.is_empty()) != is_open {
            link::shared()?.injection_is_open.store(is_open.into(), SeqCst);
        }
        Some(())
    })?
}

/// The target function is called or resumed.
#[cold]
pub fn note_entry(frame: Frame, code: &Code) -> Option<()> {
    if code.flags & code_flag::RESUMABLE != 0 && frame.unit() > code.start_unit {
        return None;
    }
    INJECTION.with(|injection| {
        let (injection, shared) = (injection.as_mut()?, link::shared()?);
        // The chosen call has ended if a new one has its address.
        injection.chosen.take_if(|(chosen, _)| *chosen == frame);
        let is_open = injection.is_open.unwrap_or_else(|| shared.injection_is_open.load(SeqCst) != 0);
        if is_open && shared.injection_calls.fetch_add(1, SeqCst) + 1 == injection.call {
            injection.chosen = Some((frame, link::process()?));
        }
        Some(())
    })?
}

/// A line of the target function has been reported, and is about to run.
#[cold]
pub fn before_line(thread: At, frame: Frame, code: &'static Code, line: u32) -> Option<()> {
    let (target, process) = (code.target?, link::process()?);
    let due = INJECTION.with(|kept| {
        let injection = kept.as_mut().filter(|injection| injection.chosen == Some((frame, process)))?;
        let is_visit = core::mem::replace(&mut injection.line, line) != line || target.is_loop;
        injection.visits_left -= u64::from(is_visit && line == target.line);
        kept.take_if(|injection| injection.visits_left == 0)
    })??;
    api::quietly(run(&due.code));
    // Any variable may have been bound, and any object changed. The look keeps that apart from the line's own work.
    events::with(thread, |recorder| {
        recorder.shared.era += 1;
        recorder.observe(u64::MAX)?;
        recorder.ring.send(Tag::Site, code.plan, code.first_site + first::LOOK_SITE, [])
    });
    Some(())
}

/// This is within a trace function or a callback, so what the code calls has no events.
fn run(code: &[u8]) -> Option<Owned> {
    let frame = (api().frame_object)().non_null()?;
    let script = api::run_script(concat!(include_str!("injection.py"), "\0"), &FUNCTIONS)?;
    let code = Owned::new((api().new_bytes)(code.as_ptr(), code.len()))?;
    api::call(api::name_in(script, c"inject")?, &[frame, code.0])
}

extern "C" fn tell(_: At, arguments: At, _: usize) -> At {
    thread::with(|thread| thread.ring.send_text(Channel::Injected, arguments.at(0).content()));
    give(api().none)
}

extern "C" fn store_locals(_: At, arguments: At, _: usize) -> At {
    if let Some(store) = api().store_locals.filter(|_| layout().minor < 13) {
        store(arguments.at(0), 0);
    }
    give(api().none)
}
