//! `backstory snapshot`.

use std::fmt::Write;
use std::path::Path;

use backstory_query::{Error, ErrorKind, Result, ids};
use backstory_recorder::Errand;
use backstory_store::model::TestStatus;
use backstory_store::{Manifest, Recording, Snapshot as Taken, Store, Timestamp};
use clap::Args;

use super::reply::shortened;
use crate::cli::console;

const LISTED_TESTS: usize = 10;

#[derive(Args)]
#[command(after_help = "The snapshot is a run of its own, and the latest. The recording goes on.")]
pub struct Snapshot {
    /// The id or label of a run that is being recorded. Needed only if there are several
    run: Option<String>,
}

pub fn run(Snapshot { run }: Snapshot) -> Result<()> {
    let store = console::store()?;
    let live = choose(&store, run.as_deref())?;
    match store.snapshot(&live)? {
        Taken::Sealed(id) => console::print(&summary(&*store.recording(Some(&id))?, &live)?),
        Taken::Ended => console::print(&match store.recording(Some(&live.id)) {
            Ok(_) => format!(
                "Run {0} has just ended, so it needs no snapshot.\nnext: backstory brief --run {0}\n",
                live.id
            ),
            Err(_) => format!("Run {} has just ended, with nothing recorded.\n", live.id),
        }),
        Taken::Empty => Err(Error::new(
            ErrorKind::NotRecorded,
            format!("Run {} has recorded nothing yet.", describe(&live)),
            "Ask again once it runs the project's code; it may still be building.",
        )),
    }
}

fn describe(run: &Manifest) -> String {
    let line = shortened(&Errand::new(&run.command, Path::new("")).line(), 80);
    format!("{} (`{line}`, {:.0} s so far)", run.id, Timestamp::now().seconds_since(run.started))
}

fn choose(store: &Store, name: Option<&str>) -> Result<Manifest> {
    let all = store.live()?;
    let is_meant =
        |run: &&Manifest| name.is_none_or(|name| run.id == name || run.label.as_deref() == Some(name));
    let listed = |runs: &[&Manifest]| runs.iter().map(|run| describe(run)).collect::<Vec<_>>().join("\n");
    match (&all.iter().filter(is_meant).collect::<Vec<_>>()[..], name) {
        ([only], _) => Ok((*only).clone()),
        (several @ [.., newest], _) => Err(Error::bad_request(
            format!("{} runs are being recorded:\n{}", several.len(), listed(several)),
            format!("Name one: backstory snapshot {}", newest.id),
        )),
        ([], Some(name)) if store.recording(Some(name)).is_ok() => Err(Error::new(
            ErrorKind::NoSuchRun,
            format!("Run {name} has ended, so it needs no snapshot."),
            format!("Ask it: backstory brief --run {}", store.recording(Some(name))?.id()),
        )),
        ([], Some(name)) if !all.is_empty() => Err(Error::new(
            ErrorKind::NoSuchRun,
            format!("No run {name:?} is being recorded. These are:\n{}", listed(&Vec::from_iter(&all))),
            format!("Name one: backstory snapshot {}", all[0].id),
        )),
        ([], _) => Err(Error::new(
            ErrorKind::NoSuchRun,
            format!("Nothing is being recorded into {}.", store.dir().display()),
            "Start the program with `backstory record COMMAND`, and ask from another terminal while it runs.",
        )),
    }
}

fn summary(run: &Recording, live: &Manifest) -> Result<String> {
    let (id, events) = (run.id(), run.manifest().counts.events());
    let mut text = format!(
        "Run {id} is a snapshot of {}, with {events} events. The recording goes on.\n",
        describe(live)
    );
    for (status, word) in [(TestStatus::Unfinished, "running"), (TestStatus::Failed, "failed")] {
        let tests: Vec<_> = run.tests()?.iter().filter(|test| test.status == status).collect();
        for test in tests.iter().take(LISTED_TESTS) {
            let frame =
                test.frame.map(|frame| format!(" (frame {})", ids::frame(id, frame))).unwrap_or_default();
            _ = writeln!(text, "{word}: {}{frame}", shortened(&test.name, 200));
        }
        if tests.len() > LISTED_TESTS {
            _ = writeln!(text, "and {} more: backstory tests --run {id}", tests.len() - LISTED_TESTS);
        }
    }
    Ok(text + &format!("next: backstory brief --run {id}\n"))
}
