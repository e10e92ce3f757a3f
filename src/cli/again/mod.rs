//! Recording a test by name, once more, or while it runs.

mod experiment;
mod reply;
mod rerun;
mod snapshot;
mod take;
mod test;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Record a test by its name, and say why it failed
    Test(test::Test),
    /// Record a call's test again: with deeper values, more packages, or a Python statement put in
    Rerun(rerun::Rerun),
    /// Seal what a recording that is still running holds so far
    Snapshot(snapshot::Snapshot),
}

pub fn run(action: Action) -> ExitCode {
    match action {
        Action::Test(arguments) => test::run(arguments),
        Action::Rerun(arguments) => rerun::run(arguments),
        Action::Snapshot(arguments) => super::console::finish(snapshot::run(arguments)),
    }
}
