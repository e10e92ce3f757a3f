//! Following errors, values and objects from frame to frame.

pub(crate) mod errors;
pub(crate) mod film;
pub(crate) mod place;
pub(crate) mod scan;
