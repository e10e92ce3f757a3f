//! Watches a few functions of test runners and of the standard library, to learn of tests, threads and
//! tasks. A plug-in would need a setting that launchers drop, and would show in the runner's output.

use core::ffi::CStr;

use super::api::{self, Method, api, give};
use super::codes::parameters;
use super::events;
use super::frame::Frame;
use super::raw::{At, Locked, NULL};
use super::values::dicts::Attributes;
use super::values::guards::Guards;
use super::values::strings::{is_text, text_of};
use crate::thread;
use crate::wire::events::Channel;

#[derive(Clone, Copy)]
pub enum Hook {
    Thread,
    Task,
    /// An index into `RUNNERS`.
    Runner(u8),
}

/// A file, a function in it, and what to call in `runners.py` when that begins and when it ends.
const RUNNERS: [(&str, &str, Option<&CStr>, Option<&CStr>); 4] = [
    ("/_pytest/runner.py", "runtestprotocol", Some(c"pytest_begins"), Some(c"pytest_ends")),
    ("/_pytest/main.py", "pytest_runtest_logreport", Some(c"pytest_reports"), None),
    ("/unittest/case.py", "run", Some(c"unittest_begins"), Some(c"unittest_ends")),
    ("/unittest/suite.py", "_addClassOrModuleLevelException", None, Some(c"unittest_fixture_fails")),
];

static TELL: [Method; 2] = [Method::new(c"tell_name", tell_name), Method::new(c"tell_verdict", tell_verdict)];
static SCRIPT: Locked<At> = Locked::new(NULL);

impl Hook {
    pub fn of(file: &[u8], name: At) -> Option<Self> {
        let is = |end: &str, function| file.ends_with(end.as_bytes()) && is_text(name, function);
        if is("/threading.py", "_bootstrap_inner") {
            return Some(Self::Thread);
        }
        if is("/asyncio/base_events.py", "create_task") {
            return Some(Self::Task);
        }
        RUNNERS
            .iter()
            .position(|(end, function, ..)| is(end, function))
            .map(|index| Self::Runner(index as u8))
    }

    /// Gives false if an exception is pending, which is then the program's: an interrupt or a timeout.
    #[cold]
    pub fn begins(self, frame: Frame) -> bool {
        let argument = |index| {
            if index < parameters(frame.code()) as usize { frame.cell(index).non_null() } else { None }
        };
        match self {
            Self::Runner(index) => return call(RUNNERS[usize::from(index)].2, frame, None),
            Self::Thread => events::name_thread(argument(0).map(|thread| {
                text_of(Attributes::of(thread.class()).find(thread, "_name", &mut Guards::none()))
            })),
            Self::Task => {
                let coroutine =
                    argument(1).filter(|it| it.class().type_name() == b"coroutine").map(Frame::of_coroutine);
                let is_recorded = |it: &Frame| {
                    it.0 != NULL && super::codes::known(it.code()).is_some_and(|known| known.code.is_some())
                };
                if let Some(coroutine) = coroutine.filter(is_recorded) {
                    events::with((api().thread)(), |recorder| recorder.spawn(coroutine));
                }
            }
        }
        true
    }

    /// `result` is null if it raised.
    #[cold]
    pub fn ends(self, frame: Frame, result: At) -> bool {
        match self {
            Self::Runner(index) => return call(RUNNERS[usize::from(index)].3, frame, Some(result)),
            Self::Thread => events::name_thread(None),
            Self::Task => {}
        }
        true
    }
}

/// The function gets whether the watched one returned, what it returned, and its parameters.
fn call(function: Option<&CStr>, frame: Frame, result: Option<At>) -> bool {
    let Some(function) = function else { return true };
    if SCRIPT.with(|script| *script) == Some(NULL) {
        let Some(script) = api::run_script(concat!(include_str!("runners.py"), "\0"), &TELL) else {
            return false;
        };
        SCRIPT.with(|kept| *kept = script);
    }
    let Some(function) = SCRIPT.with(|script| *script).and_then(|script| api::name_in(script, function))
    else {
        return true;
    };
    let or_none = |object: At| object.non_null().unwrap_or(api().none);
    let outcome = result
        .into_iter()
        .flat_map(|result| [if result == NULL { api().none } else { api().true_ }, or_none(result)]);
    let arguments: alloc::vec::Vec<At> = outcome
        .chain((0..parameters(frame.code()) as usize).map(|index| or_none(frame.cell(index))))
        .collect();
    api::call(function, &arguments).is_some()
}

fn tell(channel: Channel, arguments: At) -> At {
    thread::with(|thread| {
        thread.ring.send_text(channel, arguments.at(0).content())?;
        // Each test is kept or dropped by itself.
        if channel == Channel::TestName { thread.watches.restart(&mut thread.ring) } else { Some(()) }
    });
    give(api().none)
}

extern "C" fn tell_name(_: At, arguments: At, _: usize) -> At {
    super::injection::note_test(arguments.at(0).content());
    tell(Channel::TestName, arguments)
}

extern "C" fn tell_verdict(_: At, arguments: At, _: usize) -> At {
    tell(Channel::Verdict, arguments)
}
