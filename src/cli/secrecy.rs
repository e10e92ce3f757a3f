//! Which secrets to remove, for every subcommand that takes something off the machine.

use backstory_query::{ErrorKind, Result};
use backstory_recorder::Project;
use backstory_share::Secrets;

use super::console;

#[derive(clap::Args)]
pub struct Secrecy {
    /// Also remove what this regular expression matches, as with `redact` in backstory.toml. Repeatable
    #[arg(long, value_name = "PATTERN")]
    redact: Vec<String>,
    /// Leave passwords, keys and tokens in
    #[arg(long, conflicts_with = "redact")]
    keep_secrets: bool,
}

impl Secrecy {
    pub fn policy(&self) -> Result<Secrets> {
        if self.keep_secrets {
            return Ok(Secrets::Keep);
        }
        Ok(Secrets::Remove { patterns: [patterns()?, self.redact.clone()].concat() })
    }
}

/// `redact` in this project's backstory.toml.
pub fn patterns() -> Result<Vec<String>> {
    let project = Project::current(&[]).map_err(console::failure(ErrorKind::BadRequest))?;
    Ok(project.config.redact)
}
