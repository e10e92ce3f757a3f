//! `backstory rerun`.

use std::process::ExitCode;

use backstory_api::default_run;
use backstory_query::{Door, Error, ErrorKind, Request, Result, ids};
use backstory_recorder::again::{Likeness, Original, has_changed, same_call};
use backstory_recorder::{Options, Series};
use backstory_store::{Recording, Store, StoredFrame};
use clap::{Args, Command, FromArgMatches};

use super::experiment::{self, Statement};
use super::reply::{Manner, look_up, shortened};
use super::take::{Take, compare};
use crate::cli::console::{self, failure};
use crate::cli::record::Flags;

#[derive(Args)]
#[command(after_help = "Examples:
  backstory rerun k7q2m-42                      deeper values in that call's function
  backstory rerun total@-1 --include jinja2     with a dependency's calls
  backstory rerun k7q2m-42 --at 20 --visit 2 --exec 'rate = 0'

The options add to those of the frame's run.
The exit status is 0 if the test passed, 1 if it did not, 2 for a wrong request, and 125 if there is no result.")]
pub struct Rerun {
    /// A frame's id, or NAME@3 or NAME@-1 for a function's third or last call
    frame: String,
    /// The run that NAME@3 is about. Default: BACKSTORY_RUN, else the latest
    #[arg(long)]
    run: Option<String>,
    /// The test that NAME@3 is about
    #[arg(long)]
    test: Option<String>,
    #[command(flatten)]
    statement: Statement,
    /// Run the command of a run that was imported
    #[arg(long)]
    trust_command: bool,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    manner: Manner,
}

pub fn run(rerun: Rerun) -> ExitCode {
    let Rerun { frame: typed, run, test, statement, trust_command, flags, manner } = rerun;
    manner.answer(|reply| {
        let store = console::store()?;
        let (before, frame) = find(&store, &typed, run.as_deref(), test.as_deref())?;
        let original = Original::of(&store, &before.run, &frame).map_err(failure(ErrorKind::Failed))?;
        if before.run.manifest().imported.is_some() && !trust_command {
            return Err(untrusted(&before, &original));
        }
        let function = before.function(&frame)?;
        let is_edited =
            has_changed(&before.run, function.file, &original.root).map_err(failure(ErrorKind::Failed))?;
        statement.check(&before, &frame, is_edited)?;

        let mut given = flags.options();
        let asks_for_more = !given.focus.is_empty() || !given.include.is_empty() || given.deps;
        if !asks_for_more && !statement.is_given() {
            given.focus.push(function.name.clone());
        }
        let options = original.options(options_of(&before.run), given);
        let series = Series::new(store.dir()).map_err(failure(ErrorKind::Failed))?;
        let attempt = series.record(&original.errand, &options, None).map_err(failure(ErrorKind::Failed))?;
        let Some(mut again) = before.next(&store, &attempt)? else {
            return reply.no_result(&format!("There is no result for {}", before.subject()?), &attempt);
        };
        let found = same_call(&before.run, &frame, &again.run, again.test)?;
        again.frame = found.map(|(frame, _)| frame);

        let (now, then) = (again.result()?, before.result()?);
        let result =
            if now == then { format!("{now}, as before") } else { format!("{now}; before, it {then}") };
        reply.line(format!("Recorded {} again as run {}. It {result}.", again.subject()?, again.run.id()));
        if before.run.manifest().injected.is_some() {
            reply
                .line(format!("Run {} was an experiment, and its code is not in this one.", before.run.id()));
        }
        if is_edited {
            let path = &before.run.files()?[function.file.0 as usize].path;
            reply.line(format!(
                "{path} has changed since run {}; lines are numbered as they are now.",
                before.run.id()
            ));
        }
        reply.line(where_it_is(&before, &frame, &again, found)?);
        if statement.is_given() && found.is_some() {
            let options = Options { label: None, ..options };
            let record = |injection: &_| series.record(&original.errand, &options, Some(injection));
            return experiment::run(reply, &store, &statement, &again, record);
        }
        if statement.is_given() {
            reply.line("So the code was not run.");
        }
        compare(reply, &store, &before, &again, "before")?;
        if let Some(frame) = &again.frame {
            reply.ask(&store, "its history", "frame", &[("id", &again.frame_id(frame))], 1)?;
        }
        again.status()
    })
}

fn find(store: &Store, typed: &str, run: Option<&str>, test: Option<&str>) -> Result<(Take, StoredFrame)> {
    let params = [("id", typed), ("run", run.unwrap_or("")), ("test", test.unwrap_or("")), ("budget", "500")];
    let answer = look_up(store, Request::named("frame", Door::Http, &params)?.or_run(default_run()))?;
    if let Some((run, id)) = answer["id"].as_str().and_then(ids::split_frame) {
        let run = store.recording(Some(run))?;
        if let Some(frame) = run.frame(id)? {
            return Ok((Take { run, test: frame.test, frame: Some(frame) }, frame));
        }
    }
    Err(Error::new(
        ErrorKind::NoSuchFrame,
        format!(
            "{typed} has no history, so there is nothing to know it by. {}",
            answer["gaps"][0]["detail"].as_str().unwrap_or("")
        ),
        "Record its test with `backstory test NAME`.",
    ))
}

fn untrusted(before: &Take, original: &Original) -> Error {
    Error::new(
        ErrorKind::Forbidden,
        format!(
            "Run {} was imported, so its command could be anyone's. In {:?} it would run:\n{}",
            before.run.id(),
            original.errand.folder,
            backstory_store::printable(&original.errand.line())
        ),
        "`backstory test NAME` uses this project's own runner instead. The user can allow the command with --trust-command.",
    )
}

/// Those of a release that knew other options are left out.
fn options_of(run: &Recording) -> Options {
    let parser = Flags::augment_args(Command::new("record").no_binary_name(true));
    let matches = parser.try_get_matches_from(&run.manifest().options).ok();
    matches.and_then(|matches| Flags::from_arg_matches(&matches).ok()).map(Flags::options).unwrap_or_default()
}

fn where_it_is(
    before: &Take,
    frame: &StoredFrame,
    again: &Take,
    found: Option<(StoredFrame, Likeness)>,
) -> Result<String> {
    let old = before.frame_id(frame);
    let Some((same, likeness)) = found else {
        let name = shortened(&before.function(frame)?.name, 120);
        return Ok(format!("No call of {name} that was kept is like [{old}]."));
    };
    let new = again.frame_id(&same);
    let moved = if same.call == frame.call {
        String::new()
    } else {
        format!(" It is call {} now, and was call {}.", same.call, frame.call)
    };
    Ok(match likeness {
        Likeness::CallersAndArguments => format!("The same call as [{old}] is [{new}].{moved}"),
        Likeness::Callers => format!("In the place of [{old}] is [{new}], with other arguments.{moved}"),
        Likeness::Number => format!("No call has the callers of [{old}]; [{new}] only has the same number."),
    })
}
