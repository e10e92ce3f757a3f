//! Copies what recorded code writes to `sys.stdout` and `sys.stderr`. By the time it reaches a file
//! descriptor it has been buffered, or a test runner has put a file of its own there.

use core::sync::atomic::Ordering::Relaxed;

use super::api::{self, OneArgument, Owned, StandIn, api};
use super::is_main_interpreter;
use super::raw::{At, NULL};
use super::values::strings::text_of;
use crate::wire::events::{Channel, MAX_TEXT_BYTES};
use crate::{local, thread};

static WRITE_TO_FILE: StandIn = StandIn::new();
static WRITE_TO_STRING: StandIn = StandIn::new();

pub fn start() {
    let ours: [OneArgument; 2] = [write_to_file, write_to_string];
    for ((class, real), ours) in
        [(c"TextIOWrapper", &WRITE_TO_FILE), (c"StringIO", &WRITE_TO_STRING)].into_iter().zip(ours)
    {
        let method = Owned::new((api().import)(c"_io".as_ptr()))
            .and_then(|module| api::attribute(api::attribute(module.0, class)?.0, c"write"));
        api::quietly(method).and_then(|method| real.install(method.0, ours));
    }
}

extern "C" fn write_to_file(file: At, text: At) -> At {
    write(&WRITE_TO_FILE, file, text)
}

extern "C" fn write_to_string(file: At, text: At) -> At {
    write(&WRITE_TO_STRING, file, text)
}

fn write(real: &StandIn, file: At, text: At) -> At {
    let result = real.call_real(file, text);
    if result == NULL || local::get().thread.load(Relaxed) == 0 || !is_main_interpreter() {
        return result;
    }
    let streams = [(c"stdout", Channel::Stdout), (c"stderr", Channel::Stderr)];
    if let Some((_, channel)) = streams.into_iter().find(|(name, _)| (api().system)(name.as_ptr()) == file) {
        thread::with(|thread| {
            let text = if thread.python.as_ref().is_some_and(|python| python.is_in_a_frame()) {
                text_of(text)
            } else {
                return Some(());
            };
            let mut rest = text.as_str();
            while !rest.is_empty() {
                let end = (0..=MAX_TEXT_BYTES.min(rest.len())).rfind(|end| rest.is_char_boundary(*end))?;
                thread.ring.send_text(channel, &rest.as_bytes()[..end])?;
                rest = &rest[end..];
            }
            Some(())
        });
    }
    result
}
