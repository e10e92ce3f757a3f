//! Stands in for `sys.settrace` and `sys.setprofile`, with which debuggers, profilers and coverage tools
//! ask for events of their own.

use super::api::{self, StandIn, api, layout};
use super::raw::{At, NULL};
use super::{codes, is_main_interpreter, tell_of, tracing};
use crate::wire::python::Gap;

static SET_TRACE: StandIn = StandIn::new();
static SET_PROFILE: StandIn = StandIn::new();

pub fn start() {
    // The program may have put something else there. Its audit event remains.
    SET_TRACE.install((api().system)(c"settrace".as_ptr()), set_trace);
    SET_PROFILE.install((api().system)(c"setprofile".as_ptr()), set_profile);
}

extern "C" fn set_trace(module: At, function: At) -> At {
    let result = SET_TRACE.call_real(module, function);
    if is_main_interpreter() {
        if layout().minor < 12 {
            tracing::take_back((api().thread)());
        } else if result != NULL && function != api().none {
            renew_opcode_events();
        }
        note(function, result);
    }
    result
}

extern "C" fn set_profile(module: At, function: At) -> At {
    let result = SET_PROFILE.call_real(module, function);
    if is_main_interpreter() {
        note(function, result);
    }
    result
}

/// CPython has no events while such a function runs.
fn note(function: At, result: At) -> Option<()> {
    let function = if function.class().type_name() == b"method" { function.at(16) } else { function };
    (result != NULL && function.class().type_name() == b"function").then_some(())?;
    codes::known(api::quietly(api::attribute(function, c"__code__"))?.0)?.code?;
    tell_of(Gap::Tracer, &api::path(api::quietly(api::attribute(function, c"__qualname__"))?.0)?);
    Some(())
}

/// When some code's events first have two tools, CPython forgets which tool asked for its opcodes. pdb
/// asks for them just before it sets its function.
fn renew_opcode_events() {
    const NAME: &core::ffi::CStr = c"f_trace_opcodes";
    for frame in api::stack() {
        if api::quietly(api::attribute(frame, NAME)).is_some_and(|wanted| wanted.0 == api().true_) {
            for value in [api().false_, api().true_] {
                api::quietly(((api().set_attribute)(frame, NAME.as_ptr(), value) == 0).then_some(()));
            }
        }
    }
}
