//! Runs in a team's folder or object store.

use std::process::ExitCode;
use std::time::Duration;

use backstory_api::default_run;
use backstory_query::{Across, Error, Result, size};
use backstory_share::remote::{self, Access, Answer, Pushed, Remote};
use backstory_store::Timestamp;
use backstory_store::sql::Limits;

use super::console;
use super::secrecy::Secrecy;

const VARIABLE: &str = "BACKSTORY_REMOTE";
const REMOTE_HELP: &str = "A folder, or s3://BUCKET/PREFIX. Default: BACKSTORY_REMOTE";

#[derive(clap::Subcommand)]
pub enum Action {
    /// Send runs to a team's folder or S3 bucket, without their secrets
    Push {
        #[command(flatten)]
        transfer: Transfer,
        #[command(flatten)]
        secrecy: Secrecy,
    },
    /// Fetch runs from a team's folder or S3 bucket
    Pull(Transfer),
    /// Ask across the runs that a team has pushed
    #[command(subcommand)]
    Team(Team),
}

#[derive(clap::Args)]
pub struct Transfer {
    #[arg(help = REMOTE_HELP)]
    remote: Option<String>,
    /// A run's id or label; may be repeated. Default: the latest
    #[arg(long = "run", value_name = "RUN")]
    runs: Vec<String>,
    /// Every run
    #[arg(long, conflicts_with = "runs")]
    all: bool,
    #[command(flatten)]
    credentials: Credentials,
}

#[derive(clap::Args)]
pub struct Credentials {
    /// If no keys are set, ask the cloud's metadata service for those of this machine or container
    #[arg(long)]
    instance_credentials: bool,
}

#[derive(clap::Subcommand)]
pub enum Team {
    /// The runs, newest first
    Runs(Asking),
    /// The tests that are failing, flaky or fixed, or each result of one test
    History {
        /// A test's name, or the end of it
        test: Option<String>,
        #[command(flatten)]
        asking: Asking,
    },
    /// Read-only SQL across the runs
    Sql {
        /// One SELECT, in DuckDB's dialect. SHOW TABLES lists the views
        sql: String,
        #[command(flatten)]
        asking: Asking,
    },
}

#[derive(clap::Args)]
pub struct Asking {
    #[arg(long, help = REMOTE_HELP)]
    remote: Option<String>,
    /// Take the runs of today and so many days before, in UTC
    #[arg(long, value_name = "N", default_value_t = 30)]
    days: u32,
    /// Of those, take only the newest so many
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    last: Option<u32>,
    /// The most rows to print
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
    /// Print JSON: runs, columns, rows, cut and left_out
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    credentials: Credentials,
}

pub fn run(action: Action) -> ExitCode {
    console::finish(match action {
        Action::Push { transfer, secrecy } => push(transfer, secrecy),
        Action::Pull(transfer) => pull(transfer),
        Action::Team(Team::Runs(asking)) => {
            ask(asking, &remote::list_of_runs(), Some("to question one: backstory pull --run ID"))
        }
        Action::Team(Team::History { test, asking }) => {
            let sql = test.as_deref().map_or_else(remote::history_of_all, remote::history_of_one);
            ask(asking, &sql, Some("to see why one failed: backstory pull --run RUN, then backstory brief"))
        }
        Action::Team(Team::Sql { sql, asking }) => ask(asking, &sql, None),
    })
}

fn open(place: Option<String>, credentials: &Credentials, create: bool) -> Result<Remote> {
    let place = place.or_else(|| std::env::var(VARIABLE).ok()).ok_or_else(|| {
        Error::bad_request(
            "No remote is named.",
            format!("Give a folder or s3://BUCKET/PREFIX, or set {VARIABLE}."),
        )
    })?;
    Ok(Remote::open(&place, Access { create, instance_credentials: credentials.instance_credentials })?)
}

fn push(transfer: Transfer, secrecy: Secrecy) -> Result<()> {
    let (store, secrets) = (console::store()?, secrecy.policy()?);
    let mut ids = Vec::new();
    if transfer.all {
        ids.extend(store.runs()?.into_iter().rev().map(|run| run.id));
    }
    for name in &transfer.runs {
        ids.push(store.recording(Some(name))?.id().to_owned());
    }
    if ids.is_empty() {
        ids.push(store.recording(default_run().as_deref())?.id().to_owned());
    }
    let remote = open(transfer.remote, &transfer.credentials, true)?;
    for id in ids {
        console::print(&match remote.push(&*store.recording(Some(&id))?, &secrets)? {
            Pushed::Now { bytes, removed } => format!("pushed {id} ({}). {removed}\n", size(bytes)),
            Pushed::Before => format!("{id} is there already\n"),
        })?;
    }
    Ok(())
}

fn pull(transfer: Transfer) -> Result<()> {
    let (store, remote) = (console::store_to_fill()?, open(transfer.remote, &transfer.credentials, false)?);
    let all = remote.all_runs()?;
    let runs = match (transfer.all, transfer.runs.is_empty()) {
        (true, _) => all,
        (_, true) => all[..1].to_vec(),
        _ => transfer
            .runs
            .iter()
            .map(|name| remote.find(&all, name))
            .collect::<backstory_store::Result<_>>()?,
    };
    // The first is pulled last, and so becomes the latest. One that is refused does not hold up the others.
    let mut refusal = None;
    for run in runs.iter().rev() {
        match remote.pull(run, &store) {
            Ok(pulled) if pulled.is_new => console::print(&format!("pulled {}\n", pulled.id))?,
            Ok(pulled) => console::print(&format!("{} is here already\n", pulled.id))?,
            Err(error) if error.kind == backstory_store::ErrorKind::Io => return Err(error.into()),
            Err(error) => refusal
                .replace(Error::from(error))
                .into_iter()
                .for_each(|earlier| console::note(&earlier.text())),
        }
    }
    refusal.map_or_else(|| console::print(&format!("next: backstory brief --run {}\n", runs[0].id())), Err)
}

fn ask(asking: Asking, sql: &str, next: Option<&str>) -> Result<()> {
    let remote = open(asking.remote, &asking.credentials, false)?;
    let span = u64::from(asking.days).saturating_mul(86_400 * 1_000_000);
    let mut runs = remote.runs(Timestamp(Timestamp::now().0.saturating_sub(span)))?;
    if runs.is_empty() {
        // Tells an empty remote from one with only older runs.
        remote.all_runs()?;
    }
    runs.truncate(asking.last.map_or(usize::MAX, |last| last as usize));
    let limits = Limits { max_rows: asking.limit, deadline: Duration::from_secs(120), ..Limits::default() };
    let Answer { rows, left_out } = remote.query(&runs, sql, &limits)?;

    let left_out = Vec::from_iter(left_out.into_iter().map(|error| error.detail));
    let reply = Across { rows, runs: runs.len() - left_out.len(), left_out };
    console::print(&if asking.json { reply.json() } else { reply.text(next) })
}
