//! `backstory ask`

use std::io::{IsTerminal, stderr};

use backstory_agent::ask::{self, Endpoint, Flags, Inquiry, MOST_TURNS, Progress};
use backstory_api::default_run;
use backstory_query::{LEAST_BUDGET, MAX_BUDGET, Result};
use backstory_store::printable;
use clap::value_parser;

use super::{console, secrecy};

#[derive(clap::Args)]
#[command(after_help = "Example:
  export BACKSTORY_ASK_URL=http://localhost:8080/v1 BACKSTORY_ASK_MODEL=NAME
  backstory ask 'Why is the total 90 and not 100?'

It sends source and recorded values, without secrets, to that endpoint alone; there is no default.
The key, if one is needed, is in BACKSTORY_ASK_KEY. ~/.config/backstory/ask.toml may set all three.")]
pub struct Ask {
    /// About a value, whether a line ran, why a condition held, where an error came from
    question: String,
    /// A run's id or label. Default: BACKSTORY_RUN, else the latest
    #[arg(long)]
    run: Option<String>,
    /// The test that the question is about
    #[arg(long)]
    test: Option<String>,
    /// Keep the model's questions in the journal under this hypothesis
    #[arg(long)]
    hypothesis: Option<String>,
    /// An OpenAI-compatible API. Default: BACKSTORY_ASK_URL
    #[arg(long)]
    url: Option<String>,
    /// Default: BACKSTORY_ASK_MODEL
    #[arg(long)]
    model: Option<String>,
    /// How long to wait for each reply of the model. Default: 120
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// The most replies of the model
    #[arg(long, value_name = "N", default_value_t = MOST_TURNS, value_parser = value_parser!(u8).range(1..=i64::from(MOST_TURNS)))]
    turns: u8,
    /// The size in tokens of each result that the model is sent
    #[arg(long, value_name = "N", default_value_t = 2_000, value_parser = value_parser!(u64).range(LEAST_BUDGET..=MAX_BUDGET))]
    budget: u64,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Ask) -> Result<()> {
    match answer(&arguments) {
        Err(error) if arguments.json => console::print(&error.json()).and(Err(error)),
        result => result,
    }
}

fn answer(arguments: &Ask) -> Result<()> {
    let flags =
        Flags { url: arguments.url.clone(), model: arguments.model.clone(), timeout: arguments.timeout };
    let endpoint = Endpoint::configured(flags)?;
    let run = arguments.run.clone().or_else(default_run);
    let inquiry = Inquiry {
        question: &arguments.question,
        run: run.as_deref(),
        test: arguments.test.as_deref(),
        hypothesis: arguments.hypothesis.as_deref(),
        turns: arguments.turns,
        budget: arguments.budget,
        redact: &secrecy::patterns()?,
    };
    // An agent that runs this command wants the answer, without the way to it.
    let is_watched = stderr().is_terminal();
    let report = ask::ask(&console::store()?, &endpoint, &inquiry, &mut |progress| match progress {
        Progress::Call(_) if !is_watched => {}
        Progress::Call(text) | Progress::Trouble(text) => {
            console::note(&format!("backstory: {}\n", printable(text)))
        }
    })?;
    console::print(&if arguments.json { report.json() } else { report.text() })
}
