//! `backstory rerun --exec`: the test once more, with a statement put in.
//!
//! It is compared with the run just before it, which differs from it in nothing else. That run also
//! gives the call's number, which the probe needs before the call begins.

use backstory_query::{Door, Error, ErrorKind, Request, Result};
use backstory_recorder::again::{same_call, visits};
use backstory_recorder::{Attempt, Injection, OWN_FAILURE};
use backstory_store::model::{Language, OutcomeKind};
use backstory_store::{Injected, Store, StoredFrame};
use clap::Args;

use super::reply::Reply;
use super::take::{Take, compare};
use crate::cli::console::failure;

const LONGEST_CODE: usize = 20_000;
const LISTED_LINES: usize = 30;
const VALUE_BYTES: usize = 120;
/// The streams in which the probe tells what came of the code.
const OUTCOMES: [(&str, &str); 4] = [
    ("injected output", "It printed:"),
    ("injected value", "Its value is:"),
    ("injected error", "It raised this, which the test did not see:"),
    ("injected note", "Note:"),
];

#[derive(Args)]
pub struct Statement {
    /// Python: run this code in the call. It can assign to the call's variables
    #[arg(long, value_name = "CODE", requires = "at", allow_hyphen_values = true)]
    exec: Option<String>,
    /// Run the code just before this line
    #[arg(long, value_name = "LINE", requires = "exec")]
    at: Option<u32>,
    /// Before which visit of the line in that call; -1 is the last. Default: 1
    #[arg(long, value_name = "K", requires = "exec", allow_negative_numbers = true)]
    visit: Option<i64>,
}

impl Statement {
    pub fn is_given(&self) -> bool {
        self.exec.is_some()
    }

    /// Refuses what can be seen to be wrong before anything is run.
    pub fn check(&self, take: &Take, frame: &StoredFrame, is_edited: bool) -> Result<()> {
        let Some(code) = &self.exec else { return Ok(()) };
        let function = take.function(frame)?;
        if function.language != Language::Python {
            let detail = format!("Code can be run only in Python, and {} is not.", function.name);
            return Err(Error::bad_request(detail, "`eval` gives the value of an expression at any step."));
        }
        if code.trim().is_empty() || code.len() > LONGEST_CODE {
            let hint = "Give a statement, such as `print(len(items))` or `total = 0`.";
            return Err(Error::bad_request(format!("The code must have 1 to {LONGEST_CODE} bytes."), hint));
        }
        if is_edited { Ok(()) } else { self.visit_in(take, frame).map(drop) }
    }

    /// The number of the visit, from 1.
    fn visit_in(&self, take: &Take, frame: &StoredFrame) -> Result<u64> {
        let (line, wanted, id) = (self.at.unwrap_or(0), self.visit.unwrap_or(1), take.frame_id(frame));
        let Some(mut lines) = visits(&take.run, frame).map_err(failure(ErrorKind::Failed))? else {
            let detail =
                format!("Some steps of {id} were not kept, so its visits cannot be counted from the end.");
            let error = || Error::bad_request(detail, "Give a visit from 1 on, or a larger --max-steps.");
            return u64::try_from(wanted).ok().filter(|visit| *visit > 0).ok_or_else(error);
        };
        let count = lines.iter().filter(|own| **own == line).count() as i64;
        let visit = if wanted < 0 { wanted.saturating_add(count + 1) } else { wanted };
        if (1..=count).contains(&visit) {
            return Ok(visit as u64);
        }
        if count > 0 {
            let detail = format!("There is no visit {wanted} of line {line} in {id}, which has {count}.");
            return Err(Error::bad_request(detail, format!("Give 1 to {count}, or -1 for the last.")));
        }
        lines.sort_unstable_by_key(|own| (own.abs_diff(line), *own));
        lines.dedup();
        lines.truncate(LISTED_LINES);
        lines.sort_unstable();
        let lines: Vec<_> = lines.iter().map(u32::to_string).collect();
        Err(Error::bad_request(
            format!("Line {line} did not run in {id}."),
            format!("These did: {}.", lines.join(", ")),
        ))
    }
}

pub fn run(
    reply: &mut Reply,
    store: &Store,
    statement: &Statement,
    plain: &Take,
    record: impl FnOnce(&Injection) -> std::result::Result<Attempt, backstory_recorder::Error>,
) -> Result<u8> {
    let (Some(frame), Some(code), Some(line)) = (&plain.frame, &statement.exec, statement.at) else {
        return plain.status();
    };
    let (function, visit) = (plain.function(frame)?, statement.visit_in(plain, frame)?);
    // The experiment is a look at the plain run too. The edit gate learns that from the journal.
    Request::named("frame", Door::Terminal, &[("id", &plain.frame_id(frame)), ("budget", "500")])?
        .answer(store)
        .ok();
    let attempt = record(&Injection {
        what: Injected { function: function.name.clone(), line, visit, code: code.trim().to_owned() },
        file: plain.run.files()?[function.file.0 as usize].path.clone(),
        declared: function.line,
        test: plain.test()?.map(|test| test.name.clone()),
        call: frame.call,
    });
    let attempt = attempt.map_err(failure(ErrorKind::Failed))?;
    reply.blank();
    let Some(mut changed) = plain.next(store, &attempt)? else {
        return reply.no_result("The run with the code has no result", &attempt);
    };
    let outputs = changed.run.outputs()?;
    let place = outputs.iter().find(|output| output.stream == "injected").and_then(|output| output.frame);
    let Some(own) = place.map(|id| changed.run.frame(id)).transpose()?.flatten() else {
        reply.line(format!(
            "In run {}, which was to have the code, that visit did not come or was not kept.",
            changed.run.id()
        ));
        compare(reply, store, plain, &changed, "without the code")?;
        return Ok(OWN_FAILURE);
    };

    let id = changed.frame_id(&own);
    reply.line(format!(
        "Run {} is an experiment. The code ran in [{id}], before visit {visit} of line {line}:",
        changed.run.id()
    ));
    let source =
        plain.run.source(function.file)?.and_then(|text| text.lines().nth((line as usize).checked_sub(1)?));
    reply.quote(source.map(str::trim), 8);
    let same = same_call(&plain.run, frame, &changed.run, changed.test)?;
    if same.is_none_or(|(same, _)| same.frame.id != own.frame.id) {
        reply.line("That may not be the same call: the test does not do the same each time.");
    }
    for (stream, heading) in OUTCOMES {
        for output in outputs.iter().filter(|output| output.stream == stream) {
            reply.line(heading);
            reply.quote(output.text.lines(), 3);
        }
    }
    changed.frame = Some(own);

    reply.blank();
    let contrast = |what: &str, with: String, without: String| match with == without {
        true => format!("{what} {with}, as without the code."),
        false => format!("{what} {with}; without the code it {without}."),
    };
    reply.line(contrast("The call", outcome(&changed, &own)?, outcome(plain, frame)?));
    let subject = if changed.test.is_some() { "The test" } else { "The command" };
    reply.line(contrast(subject, changed.result()?, plain.result()?));
    let why = |take: &Take| Ok::<_, Error>(take.test()?.and_then(|test| test.failure.clone()));
    if let Some(why_now) =
        why(&changed)?.filter(|now| why(plain).is_ok_and(|then| then.as_ref() != Some(now)))
    {
        reply.quote(why_now.lines().take(4), 4);
    }
    compare(reply, store, plain, &changed, "without the code")?;
    reply.blank();
    reply.offer("the call with the code", "frame", &[("id", &id)])?;
    changed.status()
}

fn outcome(take: &Take, frame: &StoredFrame) -> Result<String> {
    let value = frame.frame.value.map(|id| take.run.value(id)).transpose()?;
    let text = value.map(|value| format!(" {}", value.spell(VALUE_BYTES).text)).unwrap_or_default();
    Ok(match frame.frame.outcome {
        OutcomeKind::Return => format!("returned{text}"),
        OutcomeKind::Raise => format!("raised{text}"),
        OutcomeKind::Unfinished => "did not finish".to_owned(),
    })
}
