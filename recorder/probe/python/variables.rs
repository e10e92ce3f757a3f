//! Looks at a frame's variables, and sends those that have changed.

use super::api::{api, layout};
use super::codes::{Code, Variable};
use super::events::Recorder;
use super::frame::Frame;
use super::raw::{At, NULL, type_flag};
use super::values::Question;
use super::values::dicts::lookup;
use super::values::types::Kind;
use super::values::walk::Hash;
use crate::wire::events::{Absence, CONTENDED, RESTATED, Tag};
use crate::wire::python::{Place, first};

#[derive(Clone, Copy, Default)]
pub struct Seen {
    /// Only compared, since it may be gone.
    object: At,
    hash: Hash,
    pub may_change: bool,
    pub is_inert: bool,
}

impl Seen {
    pub fn is_of(&self, object: At) -> bool {
        self.object == object
    }
}

#[inline]
fn name(frame: Frame, index: usize) -> At {
    frame.code().at(layout().code.names).item(index)
}

#[inline]
fn read(frame: Frame, (place, index): (Place, usize)) -> At {
    match place {
        Place::Slot => frame.slot(index),
        Place::Cell => frame.cell(index),
        Place::Global | Place::ReadGlobal => lookup(frame.globals(), name(frame, index)),
        Place::Name => lookup(frame.names(), name(frame, index)),
        Place::Attribute | Place::ReadAttribute | Place::Nowhere => NULL,
    }
}

/// A class's or a module's value does not show its attributes, so they are variables of their own.
fn attribute(frame: Frame, variable: &Variable) -> At {
    let (owner, name) = (read(frame, variable.owner), name(frame, variable.place.1));
    if owner.is_a(type_flag::TYPE) {
        let order = owner.at(344).non_null().into_iter().flat_map(At::items);
        order.map(|class| lookup(class.at(264), name)).find(|found| *found != NULL).unwrap_or(NULL)
    } else if owner != NULL && owner.class() == api().module_type {
        lookup(owner.at(16), name)
    } else {
        NULL
    }
}

impl Recorder<'_> {
    #[inline(always)]
    fn locate(&mut self, frame: Frame, variable: &Variable) -> At {
        if variable.place.0 == Place::Slot {
            frame.slot(variable.place.1)
        } else {
            self.locate_elsewhere(frame, variable)
        }
    }

    fn locate_elsewhere(&mut self, frame: Frame, variable: &Variable) -> At {
        let object = match variable.place.0 {
            Place::Cell | Place::Global => return read(frame, variable.place),
            _ if variable.is_ignored.get() => return NULL,
            Place::Attribute | Place::ReadAttribute => attribute(frame, variable),
            _ => read(frame, variable.place),
        };
        let kind =
            object.non_null().map_or(Kind::Builtin, |object| self.shared.walk.types.get(object.class()).kind);
        let is_wanted = match variable.place.0 {
            Place::Attribute => true,
            Place::Name => !kind.is_definition(),
            _ => {
                // What is `None` now is often set up later.
                variable.is_ignored.set(!kind.is_data_that_changes() && object != api().none);
                kind.is_data_that_changes()
            }
        };
        if is_wanted { object } else { NULL }
    }

    /// `stores`: the variables that may have been bound again. An address alone does not tell, since
    /// the new object may lie where the old one was.
    #[inline]
    pub fn observe(&mut self, stores: u64) -> Option<()> {
        let (restart, switches) = (self.python.values.sender.restart, self.shared.switches);
        let top = self.python.stack.last_mut()?;
        let (frame, code, first_seen) = (top.frame, top.code, top.first_seen);
        let must_restate = core::mem::replace(&mut top.stated_in, restart) != restart;
        let is_contended = core::mem::replace(&mut top.switches, switches) != switches;
        for (index, variable) in code.variables.iter().enumerate() {
            let object = self.locate(frame, variable);
            let seen = self.python.seen.get_mut(first_seen + index)?;
            let (is_own, is_same) = (variable.place.0 == Place::Slot, object == seen.object);
            let is_stored = stores >> index.min(63) & 1 != 0;
            let is_held = is_same && is_own && !is_stored;
            if is_held && !seen.may_change && !must_restate || is_same && object == NULL {
                continue;
            }
            let number = code.first_variable + first::VARIABLES + index as u32;
            let was_bound = core::mem::replace(&mut seen.object, object) != NULL;
            if object == NULL {
                self.ring.send(Tag::Absent, code.plan, number, [Absence::Deleted as u64])?;
                continue;
            }
            let is_known = !must_restate && was_bound && (is_same || !seen.may_change);
            let known = is_known.then_some(&seen.hash);
            let question = Question { object, limits: code.limits, known, is_held, era: self.shared.era };
            let answer = self.python.values.look(&mut self.shared.walk, &question);
            (seen.may_change, seen.is_inert) = (answer.may_change, answer.is_inert);
            if answer.is_new {
                let is_restated = core::mem::replace(&mut seen.hash, answer.hash) == answer.hash && is_same;
                let is_bound_here = is_own && !is_same || is_stored;
                let mark = if is_contended && !is_bound_here { CONTENDED } else { 0 };
                let mark = if is_restated { RESTATED } else { mark };
                let identity = self.identity(object, answer.has_identity);
                self.python.values.sender.send(self.ring, code.plan, number, identity | mark)?;
            }
        }
        Some(())
    }

    /// Sends a result, a yielded value or an exception.
    #[inline]
    pub fn report(&mut self, code: &Code, variable: u32, object: At) -> Option<()> {
        let question =
            Question { object, limits: code.limits, known: None, is_held: false, era: self.shared.era };
        let answer = self.python.values.look(&mut self.shared.walk, &question);
        let identity = self.identity(object, answer.has_identity);
        self.python.values.sender.send(self.ring, code.plan, code.first_variable + variable, identity)
    }

    /// 0 for plain data.
    #[inline]
    fn identity(&mut self, object: At, has_one: bool) -> u64 {
        if has_one {
            object.0 as u64 | u64::from(self.shared.generations.get(object).unwrap_or(0)) << 47
        } else {
            0
        }
    }
}
