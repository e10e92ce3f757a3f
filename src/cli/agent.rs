//! Setting up coding agents, and the edit gate.

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, io, panic};

use backstory_agent::gate;
use backstory_agent::install::{Direction, Harness, Job, Obstacle, Outcome};
use backstory_query::{Error, ErrorKind, Result};
use backstory_recorder::Project;
use backstory_store::{Store, printable};

use super::console;

#[derive(clap::Subcommand)]
pub enum Agent {
    /// Add the MCP server, the skill and the debugging subagent to the project's settings
    Install {
        /// Also add the edit gate, which holds back edits until a failed test's recording has been questioned
        #[arg(long)]
        gate: bool,
        #[command(flatten)]
        scope: Scope,
    },
    /// Remove what install added
    Uninstall {
        /// Remove the edit gate alone
        #[arg(long)]
        gate: bool,
        #[command(flatten)]
        scope: Scope,
    },
    /// Show what the edit gate waits for
    Gate {
        /// Open it: the tests that are failing now hold back no more edits
        #[arg(long)]
        open: bool,
    },
    /// The edit gate, as a harness runs it: with an event on standard input
    Hook,
}

#[derive(clap::Args)]
pub struct Scope {
    /// Default: all three
    #[arg(value_name = "HARNESS")]
    harnesses: Vec<Name>,
    /// Show the changes, and make none
    #[arg(long)]
    dry_run: bool,
    /// Also change what you have edited, and follow links that leave the project
    #[arg(long)]
    force: bool,
    /// The folder in which agents are started. Default: the project's root
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Name {
    #[value(alias = "claude-code")]
    Claude,
    Cursor,
    Codex,
}

pub fn run(action: Agent) -> ExitCode {
    console::finish(match action {
        Agent::Install { gate, scope } => change(Direction::Install, gate, scope),
        Agent::Uninstall { gate, scope } => change(Direction::Uninstall, gate, scope),
        Agent::Gate { open } => show_gate(open),
        Agent::Hook => return hook(),
    })
}

fn hook() -> ExitCode {
    let mut payload = Vec::new();
    _ = io::stdin().take(gate::MAX_PAYLOAD_BYTES).read_to_end(&mut payload);
    // A harness takes a closed pipe for the hook's failure.
    _ = io::copy(&mut io::stdin(), &mut io::sink());
    let Ok(Some(refusal)) = panic::catch_unwind(|| gate::hook(&payload)) else { return ExitCode::SUCCESS };
    _ = console::print(&refusal.stdout);
    console::note(&refusal.stderr);
    ExitCode::from(2)
}

fn show_gate(open: bool) -> Result<()> {
    let store = console::store()?;
    if open {
        gate::open(&store)?;
    }
    console::print(&gate::status(&store)?)
}

fn root(chosen: Option<PathBuf>) -> Result<PathBuf> {
    let hint = "Name the project's folder with --project.";
    if let Some(folder) = chosen {
        let root = folder.canonicalize().ok().filter(|root| root.is_dir());
        return root
            .ok_or_else(|| Error::bad_request(format!("{} is not a folder.", folder.display()), hint));
    }
    let root = Project::current(&[]).map_err(console::failure(ErrorKind::Failed))?.root;
    if env::home_dir().and_then(|home| home.canonicalize().ok()).as_ref() == Some(&root) {
        return Err(Error::bad_request(
            "The project's root is your home folder, whose settings are for all projects.",
            hint,
        ));
    }
    Ok(root)
}

fn change(direction: Direction, gate: bool, scope: Scope) -> Result<()> {
    let Scope { harnesses, dry_run, force, project } = scope;
    let harness = |name: &Name| match name {
        Name::Claude => Harness::Claude,
        Name::Cursor => Harness::Cursor,
        Name::Codex => Harness::Codex,
    };
    let harnesses =
        if harnesses.is_empty() { Harness::ALL.into() } else { harnesses.iter().map(harness).collect() };
    let job = Job { direction, root: root(project)?, harnesses, gate, dry_run, force };
    let reports = job.run(&Store::open(&job.root.join(Store::DIR_NAME))?);

    let (mut text, mut changed, mut unusable) = (String::new(), 0, Vec::new());
    for report in reports {
        let path = report.path;
        match report.outcome {
            Outcome::Unchanged => {}
            Outcome::Changed { verb, diff } => {
                text += &if dry_run {
                    format!("would {verb} {path}\n{diff}")
                } else {
                    format!("{verb}d {path}\n{diff}")
                };
                changed += 1;
            }
            Outcome::LeftAlone(Obstacle::Edited) => {
                text +=
                    &format!("kept {path}: backstory's part of it has been edited; --force discards that\n");
            }
            Outcome::LeftAlone(Obstacle::Unusable(why)) => {
                unusable.push(format!("{path} was left alone: {why}."))
            }
        }
    }
    let root = job.root.to_string_lossy();
    text += &match (changed, dry_run) {
        (0, _) => format!("Nothing was changed in {}.\n", printable(&root)),
        (_, true) => format!("Nothing was changed in {}: this was a dry run.\n", printable(&root)),
        (_, false) => format!("\nThose files are in {}.\n", printable(&root)),
    };
    if direction == Direction::Install && changed > 0 && !dry_run {
        text.extend(job.harnesses.iter().flat_map(|harness| [harness.next_step(), "\n"]));
        if !is_on_path() {
            text += "The settings run `backstory`, which is not on your PATH. Put it there.\n";
        }
    }
    console::print(&text)?;
    match unusable.is_empty() {
        true => Ok(()),
        false => {
            Err(Error::new(ErrorKind::Failed, unusable.join("\n"), "Mend that, and run this command again."))
        }
    }
}

fn is_on_path() -> bool {
    let program = format!("backstory{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(&program).is_file())
}
