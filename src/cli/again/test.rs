//! `backstory test`.

use std::process::ExitCode;

use backstory_query::{ErrorKind, Result, ids};
use backstory_recorder::Attempt;
use backstory_recorder::again::{Finding, TestSearch};
use backstory_store::model::TestId;
use backstory_store::{Recording, Store};
use clap::Args;

use super::reply::{FAILED, Manner, PASSED, Reply, WRONG_REQUEST, ran_unrecorded, shortened};
use crate::cli::console::failure;
use crate::cli::record::Flags;

#[derive(Args)]
#[command(after_help = "Examples:
  backstory test cart::discount
  backstory test tests/test_cart.py::test_total --include jinja2
  backstory test --command slow parses_dates

The exit status is 0 if the tests passed, 1 if one did not, 2 if there is no such test, and 125 if there is no result.")]
pub struct Test {
    /// A test's name as its runner prints it, or a part of it. Default: all tests
    name: Option<String>,
    /// Run this one of the `[commands]` in backstory.toml, instead of finding the runner
    #[arg(long, value_name = "NAME")]
    command: Option<String>,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    manner: Manner,
}

pub fn run(Test { name, command, flags, manner }: Test) -> ExitCode {
    manner.answer(|reply| {
        let search =
            TestSearch::new(name.as_deref(), command.as_deref()).map_err(failure(ErrorKind::BadRequest))?;
        match search.record(&flags.options()).map_err(failure(ErrorKind::Failed))? {
            Finding::Recorded { attempt, run, tests } => {
                explain(reply, search.store(), &attempt, &run, &tests)
            }
            Finding::NoResult(attempt) | Finding::NoSuchTest { attempt, .. } if ran_unrecorded(&attempt) => {
                reply.no_result("No test was recorded", &attempt)
            }
            Finding::NoResult(attempt) => reply.no_result("No test has a result", &attempt),
            Finding::NoSuchTest { attempt, near } => {
                let what = name.map_or("no test".to_owned(), |name| {
                    format!("no test named {:?}", shortened(&name, 100))
                });
                reply.line(format!("`{}` has {what}.", shortened(&attempt.errand.line(), 120)));
                near.iter().for_each(|name| reply.line(format!("Did you mean {name:?}?")));
                reply.output(&attempt, 8);
                Ok(WRONG_REQUEST)
            }
        }
    })
}

fn explain(
    reply: &mut Reply,
    store: &Store,
    attempt: &Attempt,
    run: &Recording,
    meant: &[TestId],
) -> Result<u8> {
    let all = run.tests()?;
    let first_bad = meant.iter().find(|id| all[id.0 as usize].status.is_bad());
    // A brief on the whole run would also be about tests that only happened to run too.
    let subject = first_bad.or(meant.first()).filter(|_| meant.len() == 1 || meant.len() < all.len());
    let has_failed = first_bad.is_some() || subject.is_none() && attempt.outcome.status != 0;
    if reply.is_roomy() {
        let cut =
            attempt.outcome.command.filter(|end| end.timed_out).map_or("", |_| ", ended at its timeout");
        reply.line(format!(
            "Recorded `{}` as run {}{cut}.",
            shortened(&attempt.errand.line(), 200),
            run.id()
        ));
        if subject.is_some() && meant.len() > 1 {
            let bad = meant.iter().filter(|id| all[id.0 as usize].status.is_bad()).count();
            reply.line(format!("{} tests have that name, and {bad} of them failed.", meant.len()));
        }
        if has_failed && first_bad.is_none() {
            reply.output(attempt, 4);
        }
    }
    match subject {
        Some(test) => reply.ask(
            store,
            "the brief",
            "brief",
            &[("test", &ids::test(run.id(), *test)), ("run", run.id())],
            1,
        )?,
        None => reply.ask(store, "the brief", "brief", &[("run", run.id())], 1)?,
    }
    Ok(if has_failed { FAILED } else { PASSED })
}
