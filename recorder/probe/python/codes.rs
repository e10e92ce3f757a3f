//! Asks the recorder about each code object that starts to run, and keeps its plan.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;
use core::cell::Cell;

use super::address_map::AddressMap;
use super::api::{self, Owned, api, layout};
use super::ask;
use super::frame::Frame;
use super::hooks::Hook;
use super::injection::Target;
use super::raw::{At, Locked, NULL};
use super::values::dicts::lookup_text;
use super::values::strings::{is_text, text_of};
use super::values::walk::Limits;
use crate::wire::message::{Message, Write};
use crate::wire::python::{Place, Slot, Topic, code_flag, unit};

pub struct Code {
    pub plan: u16,
    pub limits: &'static Limits,
    pub flags: u32,
    /// It is an `__init__`, whose first variable is the new object.
    pub is_initialiser: bool,
    pub first_site: u32,
    pub first_variable: u32,
    /// A frame that is further than this has run before.
    pub start_unit: isize,
    pub variables: Vec<Variable>,
    pub lines: Vec<Line>,
    units: Vec<u32>,
    /// Set if code is to be injected into one of its calls.
    pub target: Option<Target>,
}

pub struct Variable {
    pub place: (Place, usize),
    pub owner: (Place, usize),
    /// It is only read, and has turned out to be nothing that can change.
    pub is_ignored: Cell<bool>,
}

pub struct Line {
    /// A bit for each variable that it may bind. The last stands for all that follow.
    pub stores: u64,
    /// It changes no object if it makes this many calls to recorded code...
    pub calls: u32,
    /// ...and this variable, as in `count += 1`, holds nothing that can change.
    pub augmented: Option<usize>,
    /// Nor does it if it has these variables alone to work with, and all are inert.
    pub operands: u64,
}

impl Code {
    #[inline]
    pub fn unit(&self, index: isize) -> u32 {
        self.units.get(index as usize).copied().unwrap_or(unit::NO_LINE)
    }
}

#[derive(Clone, Copy)]
pub struct Known {
    pub code: Option<&'static Code>,
    pub hook: Option<Hook>,
    /// From 3.12 on: its own events have been switched on.
    pub is_monitored: bool,
}

type Plan = &'static [Option<Code>];

struct Registry {
    codes: AddressMap<Known>,
    files: BTreeMap<Vec<u8>, bool>,
    plans: BTreeMap<u32, Plan>,
}

static REGISTRY: Locked<Registry> =
    Locked::new(Registry { codes: AddressMap::new(), files: BTreeMap::new(), plans: BTreeMap::new() });

#[inline]
pub fn known(code: At) -> Option<Known> {
    REGISTRY.with(|registry| registry.codes.get(code))?
}

#[inline]
pub fn meet(frame: Frame) -> Option<Known> {
    known(frame.code()).or_else(|| introduce(frame))
}

pub fn remember(code: At, known: Known) {
    REGISTRY.with(|registry| registry.codes.insert(code, known));
}

pub fn forget(code: At) {
    REGISTRY.with(|registry| registry.codes.remove(code));
}

pub fn monitored() -> Vec<(Owned, Known)> {
    let held = |(code, known): (At, Known)| known.is_monitored.then(|| (Owned(api::give(code)), known));
    REGISTRY.with(|registry| registry.codes.entries().filter_map(held).collect()).unwrap_or_default()
}

fn write_file(message: &mut Vec<u8>, file: &[u8]) {
    let setting = |name: &core::ffi::CStr| api::path((api().system)(name.as_ptr())).unwrap_or_default();
    let folder = alloc::format!("/python3.{}", layout().minor);
    message
        .bytes(&[&setting(c"base_prefix"), &b"/"[..], &setting(c"platlibdir"), folder.as_bytes()].concat());
    message.bytes(file);
}

pub fn is_recorded(file: &[u8]) -> bool {
    // Such as `<string>`.
    if file.starts_with(b"<") && !file.starts_with(b"<frozen ") {
        return false;
    }
    REGISTRY.with(|registry| registry.files.get(file).copied()).flatten().unwrap_or_else(|| {
        let answer =
            ask(Topic::File, |message| write_file(message, file)).is_some_and(|([answer, _], _)| answer != 0);
        REGISTRY.with(|registry| registry.files.insert(file.to_vec(), answer));
        answer
    })
}

/// A module's code comes first, so the functions in it are known before they are called.
#[cold]
fn introduce(frame: Frame) -> Option<Known> {
    let root = frame.code();
    let file = file_of(frame).unwrap_or_default();
    let mut family = vec![(root, 0)];
    let plan = (is_recorded(&file) && !is_forged(frame, &file)).then(|| {
        gather(0, &mut family);
        plan_for(&family, &file, frame.globals())
    });
    for (index, (code, _)) in family.into_iter().enumerate().filter(|(_, (code, _))| known(*code).is_none()) {
        let hook = Hook::of(&file, code.at(layout().code.file + 8));
        remember(
            code,
            Known {
                code: plan.flatten().and_then(|plan| plan.get(index)?.as_ref()),
                hook,
                is_monitored: false,
            },
        );
    }
    known(root)
}

/// Code in pytest's cache names the place where its file was before the project was moved or copied.
fn file_of(frame: Frame) -> Option<Vec<u8>> {
    let is_from_pytest =
        frame.code().at(layout().code.names).items().any(|name| is_text(name, "@py_builtins"))
            && frame.names() == frame.globals();
    let imported = is_from_pytest.then(|| lookup_text(frame.globals(), "__file__")).and_then(api::path);
    imported.or_else(|| api::path(frame.code().at(layout().code.file)))
}

/// Hypothesis and the like generate a wrapper, and label its code with the file of what it wraps. Unlike
/// that file's own functions it has not been met in a module, and its globals are of no file.
fn is_forged(frame: Frame, file: &[u8]) -> bool {
    frame.code().read::<u32>(layout().code.flags) & code_flag::OPTIMIZED != 0
        && !file.starts_with(b"<")
        && lookup_text(frame.globals(), "__file__") == NULL
}

fn gather(parent: usize, family: &mut Vec<(At, usize)>) {
    for constant in family[parent].0.at(layout().code.constants).items() {
        if constant.class() == api().code_type {
            family.push((constant, parent));
            gather(family.len() - 1, family);
        }
    }
}

fn plan_for(family: &[(At, usize)], file: &[u8], globals: At) -> Option<Plan> {
    let bytes = ask(Topic::Code, |message| {
        write_file(message, file);
        message.number(layout().minor);
        message.bytes(text_of(lookup_text(globals, "__name__")).as_bytes());
        message.number(family.len() as u32);
        family.iter().for_each(|(code, parent)| describe(message, *code, *parent));
    })?
    .1?;
    let mut message = Message(&bytes);
    let number = message.number()?;
    REGISTRY.with(|registry| {
        let plan = registry
            .plans
            .get(&number)
            .copied()
            .or_else(|| read_plan(&mut message, number as u16, family))?;
        registry.plans.insert(number, plan);
        Some(plan)
    })?
}

fn slots(code: At) -> Vec<(Slot, At)> {
    const CELL: u8 = 0x40;
    const FREE: u8 = 0x80;
    if layout().minor < 11 {
        let lists = [(Slot::Local, 72), (Slot::Cell, 88), (Slot::Free, 80)];
        return lists
            .into_iter()
            .flat_map(|(slot, offset)| code.at(offset).items().map(move |name| (slot, name)))
            .collect();
    }
    let slot = |kind: &u8| match (kind & FREE, kind & CELL) {
        (0, 0) => Slot::Local,
        (0, _) => Slot::Cell,
        _ => Slot::Free,
    };
    code.at(104).content().iter().map(slot).zip(code.at(96).items()).collect()
}

pub fn parameters(code: At) -> u32 {
    code.read::<u32>(layout().code.parameters) + code.read::<u32>(layout().code.parameters + 8)
}

fn describe(message: &mut Vec<u8>, code: At, parent: usize) {
    let offsets = &layout().code;
    let text = |message: &mut Vec<u8>, name: At| message.bytes(text_of(name).as_bytes());
    message.number(parent as u32);
    text(message, code.at(offsets.file + 8));
    text(message, if layout().minor < 11 { NULL } else { code.at(offsets.file + 16) });
    [
        code.read(offsets.flags),
        code.read(offsets.parameters),
        parameters(code),
        code.read(offsets.first_line),
    ]
    .into_iter()
    .for_each(|number| message.number(number));
    let slots = slots(code);
    message.number(slots.len() as u32);
    for (slot, name) in slots {
        message.number(slot as u32);
        text(message, name);
    }
    message.number(code.at(offsets.names).items().len() as u32);
    code.at(offsets.names).items().for_each(|name| text(message, name));
    match api().bytecode {
        // What is in the object has been specialised.
        Some(get) => {
            message.bytes(api::quietly(Owned::new(get(code))).as_ref().map_or(&[], |bytes| bytes.0.content()))
        }
        None => message.bytes(code.at(48).content()),
    }
    message.bytes(code.at(offsets.line_table).content());
}

fn read_plan(message: &mut Message<'_>, plan: u16, family: &[(At, usize)]) -> Option<Plan> {
    let mut limits = || -> Option<&'static Limits> {
        let (depth, mut size) = (message.number()?, || Some(message.number()? as usize));
        Some(Box::leak(Box::new(Limits { depth, items: size()?, characters: size()?, nodes: size()? })))
    };
    let given = [limits()?, limits()?];
    // Watches tell limits apart by their address, and every plan has the same two.
    static LIMITS: Locked<Option<[&Limits; 2]>> = Locked::new(None);
    let limits = LIMITS.with(|kept| *kept.get_or_insert(given))?;
    let place = |message: &mut Message<'_>| {
        Some((Place::from_code(message.number()? as u8)?, message.number()? as usize))
    };
    let code = |(object, _): &(At, usize)| {
        if message.number()? == 0 {
            return Some(None);
        }
        Some(Some(Code {
            plan,
            limits: limits[message.number()?.min(1) as usize],
            flags: object.read(layout().code.flags),
            is_initialiser: is_text(object.at(layout().code.file + 8), "__init__")
                && object.read::<u32>(layout().code.parameters) > 0,
            first_site: message.number()?,
            first_variable: message.number()?,
            start_unit: message.number()? as i32 as isize,
            variables: message.list(|message| {
                Some(Variable {
                    place: place(message)?,
                    owner: place(message)?,
                    is_ignored: Cell::new(false),
                })
            })?,
            lines: message.list(|message| {
                Some(Line {
                    stores: message.bits()?,
                    calls: message.number()?,
                    augmented: Some(message.number()?)
                        .filter(|index| *index != u32::MAX)
                        .map(|index| index as usize),
                    operands: message.bits()?,
                })
            })?,
            units: message.list(Message::number)?,
            target: match message.number()? {
                0 => None,
                _ => Some(Target { line: message.number()?, is_loop: message.number()? != 0 }),
            },
        }))
    };
    Some(family.iter().map(code).collect::<Option<Vec<_>>>()?.leak())
}
