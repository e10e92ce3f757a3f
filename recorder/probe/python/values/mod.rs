//! Finds out whether a value has changed, and sends it if it has.
//!
//! A walk is slow, and most lines change nothing, so each value with parts gets a *watch*: its hash,
//! and guards on the memory that it was read from. Frames share watches, so a `self` that passes
//! through many calls is walked once per change.

mod compounds;
mod containers;
pub mod dicts;
pub mod guards;
mod numpy;
mod scalars;
mod send;
pub mod strings;
mod times;
pub mod types;
pub mod walk;

use alloc::vec::Vec;

use self::guards::{Guard, all_hold};
use self::send::Sender;
use self::types::Kind;
use self::walk::{Hash, Limits, Walk};
use super::address_map::spread;
use super::raw::At;
use crate::wire::events::WATCHES;
use crate::wire::python::{NODE_SLOTS, Operation};

/// How many of a value's guards, the nearest, are compared even after a line that writes to nothing.
/// C code could have a hand in any line, as when `defaultdict` adds a key that is looked up.
const NEAR_GUARDS: usize = 24;

#[derive(Default)]
struct Watch {
    object: At,
    limits: usize,
    guards: Vec<Guard>,
    hash: Hash,
    /// The era in which all its guards last held.
    era: u64,
    type_deaths: u64,
    /// The restart in which the recorder was told, if it was.
    sent_in: Option<u32>,
    may_change: bool,
}

/// One thread's.
pub struct Values {
    watches: Vec<Watch>,
    pub sender: Sender,
}

pub struct Question<'a> {
    pub object: At,
    pub limits: &'static Limits,
    /// What the recorder has for the variable, if anything.
    pub known: Option<&'a Hash>,
    /// The variable has held this very object since it was last looked at.
    pub is_held: bool,
    /// It advances whenever some object may have been written to.
    pub era: u64,
}

pub struct Answer {
    pub hash: Hash,
    /// Its instructions wait for `Sender::send`.
    pub is_new: bool,
    pub may_change: bool,
    /// Nothing that can change is within its reach.
    pub is_inert: bool,
    pub has_identity: bool,
}

impl Values {
    pub fn new() -> Self {
        Self { watches: (0..WATCHES).map(|_| Watch::default()).collect(), sender: Sender::new() }
    }

    #[inline(always)]
    pub fn look(&mut self, walk: &mut Walk, question: &Question<'_>) -> Answer {
        let Question { object, limits, known, is_held, era } = *question;
        let class = walk.types.get(object.class());
        let kind = class.kind;
        if kind.is_scalar() {
            let hash = walk.run(object, limits, true);
            let is_new = known != Some(&hash);
            if is_new {
                self.sender.add_node(walk, &walk.nodes[0]);
            }
            let receiver = (kind == Kind::Builtin).then(|| object.at(24).non_null()).flatten();
            let is_inert = receiver.map_or(class, |receiver| walk.types.get(receiver.class())).is_inert;
            return Answer { hash, is_new, may_change: false, is_inert, has_identity: false };
        }

        let slot = spread(object, WATCHES);
        let (watch, restart) = (&mut self.watches[slot], Some(self.sender.restart));
        let limits_key = limits as *const Limits as usize;
        let is_watched =
            watch.object == object && watch.limits == limits_key && watch.type_deaths == walk.types.deaths;
        // Only a call makes an instance, but a new tuple or list may lie where an old one was.
        let is_same_object = is_held || kind == Kind::Instance;
        let count = if watch.era == era && is_same_object { NEAR_GUARDS } else { usize::MAX };
        let is_current = is_watched && all_hold(&watch.guards[..count.min(watch.guards.len())]);
        let is_walked = !is_current || watch.sent_in != restart && known != Some(&watch.hash);
        if is_walked {
            let hash = walk.run(object, limits, false);
            watch.guards.clear();
            watch.guards.extend_from_slice(&walk.guards.list);
            watch.sent_in = watch.sent_in.filter(|_| watch.hash == hash);
            (watch.object, watch.limits, watch.hash) = (object, limits_key, hash);
            (watch.type_deaths, watch.may_change) = (walk.types.deaths, walk.may_change);
        }
        watch.era = era;
        let is_new = known != Some(&watch.hash);
        if is_new && watch.sent_in == restart {
            self.sender.add(Operation::Recall, NODE_SLOTS + slot);
        } else if is_new {
            self.sender.add_node(walk, &walk.nodes[0]);
            self.sender.add(Operation::Keep, NODE_SLOTS + slot);
            watch.sent_in = restart;
        }
        Answer {
            hash: watch.hash,
            is_new,
            may_change: watch.may_change,
            is_inert: false,
            has_identity: kind.has_identity(),
        }
    }
}
