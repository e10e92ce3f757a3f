//! The language-neutral model of a recording, and where it is kept.

pub mod model;
