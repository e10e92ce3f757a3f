//! What `backstory` and `backstory-sql` say to each other: one JSON request on the child's standard input,
//! and one JSON reply on its standard output. Both come from one release.

use serde::{Deserialize, Serialize};

pub use super::views::Setup;
use super::{Limits, Rows};

pub const NARROW_IT: &str = "narrow it with WHERE, for example on `function` or `frame_number`";
pub const REINSTALL: &str = "install backstory again; `backstory` and `backstory-sql` belong in one folder";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub release: String,
    /// A run's folder, in the child's working directory.
    pub run: Option<String>,
    pub sql: String,
    pub limits: Limits,
}

pub type Reply = crate::Result<Rows>;
