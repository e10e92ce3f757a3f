//! Runs a command and turns what its probes saw into a recording.

// Where nothing can be recorded, most of this crate has no caller.
#![cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), allow(dead_code))]

pub mod again;
mod cargo;
mod config;
mod disk;
pub mod doctor;
mod error;
mod java_build;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod jvm;
mod launch;
mod narrow;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod native;
mod options;
mod pattern;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod process;
mod project;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod provenance;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod python;
mod record;
pub mod runners;
mod scope;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod session;
mod settings;
#[cfg(test)]
mod testing;

pub use again::has_runner;
pub use config::{Config, STEP_LIMITS};
pub use error::Error;
pub use launch::shell_word;
pub use narrow::{TestName, narrow};
pub use options::Options;
pub use project::Project;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub use record::run_plainly;
pub use record::{
    Attempt, CommandEnd, Conduct, Errand, OWN_FAILURE, Outcome, Series, TIMED_OUT, check_platform, console,
    did_not_start, record, record_with,
};
#[cfg(feature = "fuzzing")]
pub use session::fuzzing;
pub use settings::{Injection, SizeLimits};

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
use scope::Placement;
use scope::Scope;
use settings::{Keep, Settings};
