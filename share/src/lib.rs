//! Takes runs off a machine: bundles, object stores, and the removal of secrets.

mod bundle;
pub mod net;
pub mod remote;
mod scratch;
mod secrets;

pub use bundle::{Exported, ImportedBundle, TemporaryStore, default_run, export, import, is_bundle};
pub use secrets::{Redactor, Removed, Secrets, write_run};
