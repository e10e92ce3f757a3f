//! `backstory ci`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use backstory_ci::{Job, SUPERVISE};
use clap::{Args, Subcommand, ValueEnum, ValueHint};

use super::record::Flags;
use super::secrecy::Secrecy;

const MOST_RETRIES: i64 = 100;

#[derive(Subcommand)]
pub enum Action {
    /// Run a CI job's tests; if they fail, leave a bundle and a summary with each failure's brief
    Ci(Ci),
    #[command(name = SUPERVISE, hide = true)]
    Supervise(Supervise),
}

#[derive(Args)]
#[command(
    after_help = "Examples:
  backstory ci -- cargo test
  backstory ci --record on-failure --retry 2 --junit junit.xml -- pytest
  backstory ci --bundle always --keep all --label base -- ctest --test-dir build

The exit status is that of the command's first attempt, even if recording or reporting fails.
On GitHub Actions it also writes the step summary and annotations.",
    mut_arg("keep", |keep| keep.help("Whose histories to keep besides failed tests': `all`, or part of a test's name. Repeatable"))
)]
pub struct Ci {
    /// When to record. `on-failure` runs the command plainly, and then records the tests that failed
    #[arg(long, value_name = "WHEN", default_value = "always")]
    record: When,
    /// Record a failed test up to N more times, until it passes, and show where the two runs part
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(0..=MOST_RETRIES))]
    retry: u32,
    /// When to write a bundle. `always` keeps a green run, for `backstory diff` to compare against
    #[arg(long, value_name = "WHEN", default_value = "on-failure")]
    bundle: When,
    /// The folder for the bundle and the summary
    #[arg(long, value_name = "FOLDER", default_value = "backstory-out", value_hint = ValueHint::DirPath)]
    out: PathBuf,
    /// Write JUnit XML, with the brief in each failure
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    junit: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    secrecy: Secrecy,
    /// The command to run, such as `cargo test`
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum When {
    Always,
    OnFailure,
}

#[derive(Args)]
pub struct Supervise {
    #[arg(long)]
    news: PathBuf,
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    flags: Flags,
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(action: Action) -> ExitCode {
    match action {
        Action::Ci(ci) => backstory_ci::run(&Job {
            command: ci.command,
            recording: ci.flags.options(),
            is_plain_first: ci.record == When::OnFailure,
            retries: ci.retry,
            bundles_success: ci.bundle == When::Always,
            out: ci.out,
            junit: ci.junit,
            secrets: ci.secrecy.policy().map_err(|error| error.to_string()),
        })
        .into(),
        Action::Supervise(Supervise { news, plain, flags, command }) => {
            backstory_ci::supervise(&command, flags.options(), plain, &news);
            ExitCode::SUCCESS
        }
    }
}
