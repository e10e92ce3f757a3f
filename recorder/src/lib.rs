//! Runs a command and turns what its probes saw into a recording.

mod cargo;
mod error;
mod pattern;
pub mod runners;
mod scope;
mod settings;
#[cfg(test)]
mod testing;

pub use error::Error;
pub use scope::{Placement, Scope};
pub use settings::{Keep, Settings, SizeLimits};
