//! Tries the layout on this interpreter before anything relies on it. Sizes that Python reports come
//! first, so that a wrong layout is refused before it leads to a wrong address.

use alloc::string::String;
use core::fmt::Write;

use super::api::{self, Method, api, give, layout};
use super::frame::Frame;
use super::raw::{At, Locked};
use super::values::strings::{is_text, text_of};
use super::values::walk::{Limits, Name, Walk};
use crate::sys;

/// `self_test.py`'s list, a level at a time.
const EXPECTED: &str = r"list Plain Plain dict set KeyError function:<function sample.<locals>.inner> \
    type:<class 'backstory.Plain'> b=str:\xe9 a=int:\x00\x00\x00\x00\x01\x00\x00\x00 b=str:\xe9 \
    a=int:\x00\x00\x00\x00\x01\x00\x00\x00 c=NoneType:None str:x bytes:y int:\x02\x00\x00\x00 tuple str:\xac  str:k \
    __cause__=ValueError float:\x00\x00\x00\x00\x00\x00\x08@ ";

static CHECKS: [Method; 2] =
    [Method::new(c"check_frame", check_frame), Method::new(c"check_values", check_values)];
/// The first part that is not known to be right.
static IN_DOUBT: Locked<Option<&str>> = Locked::new(Some("frames"));

pub fn run() -> Result<(), &'static str> {
    let script = api::run_script(concat!(include_str!("self_test.py"), "\0"), &CHECKS).ok_or("modules")?;
    let sizes = api::name_in(script, c"SIZES").ok_or("modules")?;
    let size = |index| (api().to_number)((api().tuple_item)(sizes, index)) as usize;
    if [size(0), size(1), size(2)] != [layout().code.size, 16, layout().tuple_items] {
        return Err("objects");
    }
    let sample = api::name_in(script, c"sample").ok_or("modules")?;
    api::call(sample, &[sizes, api().true_]).ok_or("modules")?;
    IN_DOUBT.with(|part| *part).flatten().map_or(Ok(()), Err)
}

extern "C" fn check_frame(_: At, arguments: At, _: usize) -> At {
    let [code, globals, first, shared, earlier, object, line] = arguments.read::<[At; 7]>(0);
    let (thread, offsets) = ((api().thread)(), &layout().code);
    let cell = if layout().minor < 11 { 6 } else { 1 };
    let is_right = sys::is_readable(thread.word(layout().thread.frame)) && {
        let frame = Frame::running_in(thread);
        frame == Frame::of_object(object)
            && frame.code() == code
            && (frame.globals(), frame.slot(0)) == (globals, first)
            && (1..64).contains(&(frame.unit() - (api().to_number)(earlier) / 2))
            && code.read::<i32>(offsets.first_line) as isize == (api().to_number)(line)
            && super::codes::parameters(code) == 2
            && is_text(code.at(offsets.file + 8), "sample")
            && frame.cell(cell) == shared
    };
    IN_DOUBT.with(|part| *part = Some(if is_right { "values" } else { "frames" }));
    give(api().none)
}

extern "C" fn check_values(_: At, arguments: At, _: usize) -> At {
    IN_DOUBT.with(|part| {
        let expected = EXPECTED.split("\\\n").map(str::trim_start).collect::<String>();
        *part = part.filter(|part| *part != "values" || outline(arguments.at(0)) != expected);
    });
    give(api().none)
}

fn outline(value: At) -> String {
    let (mut walk, mut out) = (alloc::boxed::Box::new(Walk::new()), String::new());
    walk.run(value, &Limits { depth: 4, items: 16, characters: 16, nodes: 64 }, false);
    for node in &walk.nodes {
        let name: String = match node.name {
            Name::Fixed(name) => name.into(),
            Name::Key(key) => text_of(key),
        };
        out.extend([name.as_str(), if name.is_empty() { "" } else { "=" }, node.type_name]);
        if node.is_leaf() {
            write!(out, ":{}", walk.bytes(node).escape_ascii()).ok();
        }
        out.push(' ');
    }
    out.replace("\\'", "'")
}
