//! `backstory episodes`

use std::path::PathBuf;

use backstory_agent::episodes::{self, Selection};
use backstory_query::journal::Status;
use backstory_query::{Error, ErrorKind, Result, counted};
use backstory_store::printable;
use clap::builder::PossibleValuesParser;

use super::{console, secrecy};

#[derive(clap::Args)]
pub struct Episodes {
    /// Default: standard output
    file: Option<PathBuf>,
    /// Only the hypotheses with this verdict
    #[arg(long, value_parser = PossibleValuesParser::new(Status::NAMES))]
    status: Option<String>,
    /// Also those about runs that were removed, in which only secrets of a telling name or form are found
    #[arg(long)]
    removed_runs: bool,
}

pub fn run(Episodes { file, status, removed_runs }: Episodes) -> Result<()> {
    let selection = Selection { status: status.as_deref().and_then(Status::named), removed_runs };
    let exported = episodes::export(&console::store()?, &selection, &secrecy::patterns()?)?;
    if exported.of_removed_runs > 0 {
        console::note(&format!(
            "backstory: left out {} about removed runs, whose secrets are no longer known; --removed-runs keeps them\n",
            counted(exported.of_removed_runs, "episode")
        ));
    }
    if exported.lines.is_empty() {
        let hint = "Questions are entered as they are asked; `backstory journal` lists them.";
        return Err(Error::new(
            ErrorKind::NoSuchEntry,
            "There are no such episodes, so nothing was written.",
            hint,
        ));
    }
    let Some(file) = file else { return console::print(&exported.lines.concat()) };
    std::fs::write(&file, exported.lines.concat()).map_err(|cause| {
        Error::new(ErrorKind::Failed, format!("Cannot write {}: {cause}.", file.display()), "Check the path.")
    })?;
    let count = counted(exported.lines.len(), "episode");
    console::note(&format!("backstory: wrote {count} to {}\n", printable(&file.to_string_lossy())));
    Ok(())
}
