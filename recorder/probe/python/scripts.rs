//! Tells the recorder of the script that the interpreter was given. This comes before the layout has been
//! tested, so it goes through the public interface.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use super::api::{self, api};
use super::raw::At;
use super::{ask, tell_of};
use crate::wire::message::Write;
use crate::wire::python::{Gap, Topic};

/// The next code to be run was given with `-c` or on standard input.
static IS_TEXT_DUE: AtomicBool = AtomicBool::new(false);

/// It is Python whatever its name ends in.
pub fn note_file(arguments: At) {
    if let Some(file) = api::argument(arguments, 0).and_then(api::path) {
        ask(Topic::Script, |message| message.bytes(&file));
    }
}

pub fn expect_text() {
    IS_TEXT_DUE.store(true, Relaxed);
}

pub fn note_code(arguments: At) -> Option<()> {
    IS_TEXT_DUE.load(Relaxed).then_some(())?;
    let code = api::argument(arguments, 0)?;
    // Imports may come between.
    let file = api::path(api::quietly(api::attribute(code, c"co_filename"))?.0)?;
    matches!(file.as_slice(), b"<string>" | b"<stdin>").then_some(())?;
    IS_TEXT_DUE.store(false, Relaxed);
    tell_of_functions(code, b"__main__")
}

fn tell_of_functions(code: At, path: &[u8]) -> Option<()> {
    let constants = api::quietly(api::attribute(code, c"co_consts"))?;
    let all = (0..).map_while(|index| api::argument(constants.0, index));
    for inner in all.filter(|constant| constant.class() == api().code_type) {
        let name = api::path(api::quietly(api::attribute(inner, c"co_name"))?.0)?;
        let path = [path, b".", &name].concat();
        tell_of(Gap::NoSource, &path);
        tell_of_functions(inner, &path);
    }
    Some(())
}
