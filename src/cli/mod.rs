//! The subcommands.

mod again;
mod agent;
mod ask;
mod bundle;
mod ci;
mod console;
mod dap;
mod doctor;
mod episodes;
mod mcp;
mod open;
mod question;
mod record;
mod remote;
mod secrecy;
mod serve;
mod tidy;

use std::process::ExitCode;

use backstory_api::command;
use clap::{Command, CommandFactory, FromArgMatches, Parser, Subcommand};

/// What `--help` prints. It is short, since an agent reads it first; `backstory help` describes every command.
const GUIDE: &str = include_str!("guide.txt");

/// Records a test run once, then answers what a debugger would, in one request.
#[derive(Parser)]
#[command(name = "backstory", version)]
struct Cli {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Run a command, such as `cargo test`, and record it
    Record(record::Record),
    #[command(flatten)]
    Again(again::Action),
    /// Have a model of your choice answer a question in plain words, with checked evidence
    Ask(ask::Ask),
    /// Write the journal as JSON Lines of tool-use episodes, without secrets
    Episodes(episodes::Episodes),
    /// Set up Claude Code, Cursor and Codex in this project
    #[command(subcommand)]
    Agent(agent::Agent),
    #[command(flatten)]
    Ci(ci::Action),
    #[command(flatten)]
    Bundle(bundle::Action),
    /// Replay a run or a bundle in the browser
    Open(open::Open),
    #[command(flatten)]
    Remote(remote::Action),
    /// Answer the questions over HTTP and MCP
    Serve(serve::Serve),
    /// Be an MCP server on standard input and output
    Mcp(mcp::Mcp),
    /// Be a debugger for an editor: the Debug Adapter Protocol on standard input and output
    Dap,
    /// Remove runs
    Rm(tidy::Remove),
    /// Remove the oldest runs until the store is small enough
    Clean(tidy::Clean),
    /// Check that this machine and this project can be recorded
    Doctor,
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// The whole command: `record` first, then the questions, then the other actions.
fn definition() -> Command {
    let questions =
        command::subcommands().enumerate().map(|(rank, question)| question.display_order(1 + rank));
    let actions = Cli::command().mut_subcommands(|action| match action.get_display_order() {
        0 => action,
        rank => action.display_order(100 + rank),
    });
    actions.subcommands(questions)
}

pub fn main() -> ExitCode {
    let wants_list = std::env::args_os().skip(1).eq(["help"]);
    let definition_to_parse = if wants_list { definition() } else { definition().override_help(GUIDE) };
    let matches = match definition_to_parse.try_get_matches() {
        Ok(matches) => matches,
        Err(error) => return record::usage_error(&error),
    };
    if let Some((name, matches)) = matches.subcommand()
        && let Some(question) = backstory_query::question(name)
    {
        return question::run(question, matches);
    }
    match Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).action {
        Action::Record(arguments) => record::run(arguments),
        Action::Again(action) => again::run(action),
        Action::Ask(arguments) => console::finish(ask::run(arguments)),
        Action::Episodes(arguments) => console::finish(episodes::run(arguments)),
        Action::Agent(action) => agent::run(action),
        Action::Ci(action) => ci::run(action),
        Action::Bundle(action) => bundle::run(action),
        Action::Open(arguments) => console::finish(open::run(arguments)),
        Action::Remote(action) => remote::run(action),
        Action::Doctor => doctor::run(),
        Action::Serve(arguments) => console::finish(serve::run(arguments)),
        Action::Mcp(arguments) => console::finish(mcp::run(arguments)),
        Action::Dap => console::finish(dap::run()),
        Action::Rm(arguments) => console::finish(tidy::remove(arguments)),
        Action::Clean(arguments) => console::finish(tidy::clean(arguments)),
        Action::Completions { shell } => {
            // The generator panics if it cannot write, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut definition(), "backstory", &mut script);
            console::finish(console::print(&String::from_utf8_lossy(&script)))
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definition_is_consistent() {
        super::definition().debug_assert();
    }
}
