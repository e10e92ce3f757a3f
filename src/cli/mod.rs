//! The subcommands.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Records a test run once, then answers what a debugger would, in one request.
#[derive(Parser)]
#[command(name = "backstory", version)]
struct Cli {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    match Cli::parse().action {
        Action::Completions { shell } => {
            let mut command = <Cli as clap::CommandFactory>::command();
            clap_complete::generate(shell, &mut command, "backstory", &mut std::io::stdout());
            ExitCode::SUCCESS
        }
    }
}
