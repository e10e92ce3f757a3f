//! A stand-in for `OnceCell::get_or_try_init`, which is not stable.

use std::cell::OnceCell;

use crate::Result;

pub(crate) fn once<T>(cell: &OnceCell<T>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => read().map(|read| cell.get_or_init(|| read)),
    }
}
