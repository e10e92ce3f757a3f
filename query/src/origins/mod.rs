//! Following errors, values and objects from frame to frame.

pub(crate) mod appearances;
pub(crate) mod errors;
pub(crate) mod film;
pub(crate) mod held;
pub(crate) mod lanes;
pub(crate) mod line;
pub(crate) mod place;
pub(crate) mod route;
pub(crate) mod sources;
pub(crate) mod why;
pub(crate) mod writes;
