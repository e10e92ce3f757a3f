//! The numbers by which a client refers to frames, scopes, values and targets.

use std::rc::Rc;

use backstory_query::seek::Position;
use backstory_query::{Error, Result};

use super::replay::Place;
use super::tree::Part;

/// What a number stands for that the client was given.
#[derive(Clone)]
pub enum Handle {
    Frame(Rc<Place>),
    Scope(Rc<Place>, Rc<[Part]>),
    Value(Rc<Place>, Part),
    Target(Position),
}

/// They last until the next move. No number is used twice, so a late request gets no other stop's values.
#[derive(Default)]
pub struct Handles {
    spent: usize,
    all: Vec<Handle>,
}

impl Handles {
    pub fn add(&mut self, handle: Handle) -> usize {
        self.all.push(handle);
        self.spent + self.all.len()
    }

    pub fn get(&self, number: usize) -> Result<Handle> {
        number.checked_sub(self.spent + 1).and_then(|at| self.all.get(at)).cloned().ok_or_else(stale)
    }

    pub fn clear(&mut self) {
        self.spent += self.all.drain(..).count();
    }
}

pub fn stale() -> Error {
    Error::bad_request("That belongs to an earlier stop, or to none.", "")
}
