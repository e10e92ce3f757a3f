//! Sees panics and exceptions pass, and says what was thrown.

use core::ffi::c_int;

use crate::plan::Plan;
use crate::thread::{self, Thread};
use crate::watches::Subject;
use crate::wire::events::{NO_WATCH, Tag};
use crate::wire::plan::Personality;
use crate::{classes, memory, modules, wire};

const CLEANUP_PHASE: c_int = 2;
const FORCED: c_int = 8;
const CONTINUE_UNWIND: c_int = 8;
const MAX_MESSAGE: usize = 2048;

type Routine = extern "C" fn(c_int, c_int, u64, u64, usize) -> c_int;

/// Every copy has this personality routine; its stub adds the last argument. The unwinder asks it
/// about each frame, so "go on" in the cleanup phase is the exact moment that a frame is left.
pub extern "C" fn personality(
    version: c_int,
    actions: c_int,
    class: u64,
    exception: u64,
    context: usize,
    original: &'static Personality,
) -> c_int {
    let plan = Plan::of_personality(original);
    let address = match plan.bias + u64::from(original.address) {
        _ if original.address == 0 => 0,
        pointer if original.is_indirect != 0 => memory::word(pointer).unwrap_or(0),
        address => address,
    };
    // SAFETY: it is 0, or the personality routine that the compiler gave the original function.
    let routine: Option<Routine> = unsafe { core::mem::transmute(address) };
    let verdict =
        routine.map_or(CONTINUE_UNWIND, |routine| routine(version, actions, class, exception, context));
    // A forced unwind ends a thread, which leaves its frames unfinished.
    if actions & (CLEANUP_PHASE | FORCED) == CLEANUP_PHASE && verdict == CONTINUE_UNWIND {
        thread::with(|thread| {
            thread.skip_captured_panic();
            thread.send_thrown(plan, class, exception)?;
            thread.unwind_top(context as u64)
        });
    }
    verdict
}

/// A type's name followed by a message.
struct Description {
    bytes: [u8; MAX_MESSAGE],
    name: usize,
    end: usize,
    message_length: u64,
}

impl Description {
    fn name(&mut self, name: &[u8]) {
        self.bytes[..name.len()].copy_from_slice(name);
        (self.name, self.end) = (name.len(), name.len());
    }

    fn message(&mut self, address: u64, length: u64) -> Option<()> {
        let end = (self.name + length.min(MAX_MESSAGE as u64) as usize).min(MAX_MESSAGE);
        memory::read(address, &mut self.bytes[self.name..end])?;
        (self.end, self.message_length) = (end, length);
        Some(())
    }

    fn c_message(&mut self, address: u64) -> Option<()> {
        let length = memory::read_c_string(address, &mut self.bytes[self.name..])?;
        let is_whole = self.bytes[self.name + length - 1] == 0;
        self.message(address, length as u64 - 1)?;
        self.message_length += u64::from(!is_whole);
        Some(())
    }
}

impl Thread {
    fn send_thrown(&mut self, plan: Plan, class: u64, exception: u64) -> Option<()> {
        const NO_MESSAGE: u64 = u64::MAX;
        let mut text = Description { bytes: [0; MAX_MESSAGE], name: 0, end: 0, message_length: NO_MESSAGE };
        let is_class =
            |name: &[u8]| class.to_le_bytes().starts_with(name) || class.to_be_bytes().starts_with(name);
        let typed = if is_class(b"MOZ\0RUST") {
            describe_panic(exception, &mut text)
        } else if is_class(b"GNUCC++") {
            describe_exception(exception, class & 0xff == 1, &mut text)
        } else {
            None
        };
        let typed = typed.and_then(|(object, named_by)| {
            let mut plans = [plan].into_iter().chain(modules::plans());
            plans.find_map(|plan| {
                Some(Subject::new(plan, plan.layout_named_by(named_by)?, false, object, None))
            })
        });
        let watch = match typed {
            Some(subject) => self.watches.refresh(&subject, &mut self.ring)?.0,
            None => NO_WATCH,
        };
        self.ring.send_bytes(
            Tag::Thrown,
            watch,
            [text.name as u64, text.message_length],
            &text.bytes[..text.end],
        )
    }
}

/// Gives the payload and its vtable. The standard library's own payloads, `&str` and `String`, have
/// no debug information, so they are read here.
fn describe_panic(exception: u64, text: &mut Description) -> Option<(u64, u64)> {
    text.name(b"panic");
    // The boxed payload follows the unwinder's header and a canary. The header was once longer.
    let (payload, vtable, size) = [40, 72].into_iter().find_map(|at| {
        let (payload, vtable) = (memory::word(exception + at)?, memory::word(exception + at + 8)?);
        let (size, align) = (memory::word(vtable.checked_add(8)?)?, memory::word(vtable + 16)?);
        (align.is_power_of_two() && size % align == 0).then_some((payload, vtable, size))
    })?;
    if modules::plans().any(|plan| plan.layout_named_by(vtable).is_some()) {
        return Some((payload, vtable));
    }
    let word = |index: u64| memory::word(payload + 8 * index);
    match size {
        16 => text.message(word(0)?, word(1)?),
        // The order of a `String`'s fields is not fixed, but length <= capacity < address.
        24 => {
            let words = [word(0)?, word(1)?, word(2)?];
            text.message(words.into_iter().max()?, words.into_iter().min()?)
        }
        _ => None,
    };
    None
}

/// Gives the thrown object and its type's description, by the Itanium C++ ABI.
fn describe_exception(exception: u64, is_rethrown_copy: bool, text: &mut Description) -> Option<(u64, u64)> {
    const TYPE_BEFORE_OBJECT: u64 = 112;
    let own_object = exception + 32;
    let object = if is_rethrown_copy { memory::word(own_object - TYPE_BEFORE_OBJECT)? } else { own_object };
    let description = memory::word(object - TYPE_BEFORE_OBJECT)?;
    let name = memory::read_c_string(memory::word(description + 8)?, &mut text.bytes[..256])? - 1;
    (text.name, text.end) = (name, name);

    let in_object = |offset: u64| memory::word(object + offset);
    match &text.bytes[..name] {
        // A number's type has a name of one letter. Its bytes stand for the message.
        [letter] => text.message(object, wire::events::thrown_number(*letter)?.0.into()),
        b"PKc" | b"Pc" => text.c_message(in_object(0)?),
        b"NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE" => text.message(in_object(0)?, in_object(8)?),
        _ => classes::base_with_message(object, description)
            .and_then(|base| text.c_message(memory::word(base + 8)?)),
    };
    Some((object, description))
}
