//! An answer made of a command's own lines and the replies to questions, within one budget.

use std::process::ExitCode;

use backstory_query::{
    BYTES_PER_TOKEN, DEFAULT_BUDGET, Door, ErrorKind, LEAST_BUDGET, MAX_BUDGET, Request, Result, clip,
};
use backstory_recorder::{Attempt, OWN_FAILURE};
use backstory_store::{Store, printable};
use clap::{Args, ValueEnum};

use crate::cli::console::{self, failure};

pub const PASSED: u8 = 0;
pub const FAILED: u8 = 1;
pub const WRONG_REQUEST: u8 = 2;

const LINE_BYTES: usize = 400;
/// Kept free for the requests that end an answer.
const OFFERS_BYTES: usize = 300;
const OUTPUT_BYTES: usize = 6000;
const UNRECORDED: &str = " ran unrecorded, because ";

#[derive(Args)]
pub struct Manner {
    /// The answer's size in tokens, at 4 bytes each
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BUDGET, value_parser = clap::value_parser!(u64).range(LEAST_BUDGET..=MAX_BUDGET))]
    budget: u64,
    #[arg(long, hide = true, value_enum, default_value = "terminal")]
    door: Way,
}

#[derive(Clone, Copy, ValueEnum)]
enum Way {
    Terminal,
    Mcp,
}

pub struct Reply {
    text: String,
    max_bytes: usize,
    door: Door,
}

/// The JSON reply to a question that a command asks for its own use.
pub fn look_up(store: &Store, request: Request) -> Result<serde_json::Value> {
    Ok(serde_json::from_str(&request.unjournalled().answer(store)?).unwrap_or_default())
}

/// Whether nothing was recorded and a whole binary ran without probes, so that tests may have run unseen.
pub fn ran_unrecorded(attempt: &Attempt) -> bool {
    let causes = attempt.outcome.lines.iter().filter_map(|line| line.strip_prefix("nothing was recorded: "));
    let mut subjects = causes.filter_map(|cause| Some(cause.split_once(UNRECORDED)?.0));
    subjects.any(|subject| !subject.starts_with("in ") && !subject.starts_with("some of "))
}

/// Printable, and at most `max_bytes` long.
pub fn shortened(text: &str, max_bytes: usize) -> String {
    clip(&printable(text), max_bytes).into_owned()
}

impl Manner {
    /// `work` writes the answer, and gives the status to exit with.
    pub fn answer(&self, work: impl FnOnce(&mut Reply) -> Result<u8>) -> ExitCode {
        let door = match self.door {
            Way::Terminal => Door::Terminal,
            Way::Mcp => Door::Mcp,
        };
        let mut reply =
            Reply { text: String::new(), max_bytes: self.budget as usize * BYTES_PER_TOKEN, door };
        let status = work(&mut reply).unwrap_or_else(|error| {
            let text = error.text_for(door);
            match door {
                Door::Terminal => console::note(&text),
                _ if text.len() > reply.room() => reply.text = text,
                _ => reply.text += &text,
            }
            let is_ours = matches!(error.kind(), ErrorKind::Failed | ErrorKind::UnreadableRun);
            if is_ours { OWN_FAILURE } else { WRONG_REQUEST }
        });
        match console::print(&reply.text) {
            Ok(()) => status.into(),
            Err(error) => {
                console::note(&error.text());
                OWN_FAILURE.into()
            }
        }
    }
}

impl Reply {
    fn room(&self) -> usize {
        self.max_bytes - self.text.len()
    }

    fn push(&mut self, line: &str) {
        if line.len() < self.room() {
            self.text.extend([line, "\n"]);
        }
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.push(&shortened(line.as_ref(), LINE_BYTES.min(self.max_bytes / 8)));
    }

    pub fn blank(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.push("");
        }
    }

    /// The program's text, set off so that it cannot pass for ours, in at most a `1 / share` of the room.
    pub fn quote<'a>(&mut self, lines: impl IntoIterator<Item = &'a str>, share: usize) {
        let least_left = self.room() - self.room().saturating_sub(OFFERS_BYTES) / share;
        for line in lines.into_iter().map(quoted) {
            if self.room() <= least_left + line.len() {
                let room = self.room().saturating_sub(least_left);
                return self.push(&if room > 20 { shortened(&line, room) } else { "  …".to_owned() });
            }
            self.push(&line);
        }
    }

    /// The end of what a command printed, or if a compiler's first error comes earlier, from there on.
    pub fn output(&mut self, attempt: &Attempt, share: usize) {
        let lines: Vec<_> = attempt.output.trim_end().lines().collect();
        let mut room = (self.room().saturating_sub(OFFERS_BYTES + 50) / share).min(OUTPUT_BYTES);
        let fitting = lines.iter().rev().take_while(|line| {
            room.checked_sub(quoted(line).len() + 1).inspect(|rest| room = *rest).is_some()
        });
        let count = fitting.count().max(1);
        let is_error = |line: &&str| {
            line.starts_with("error[") || line.starts_with("error:") || line.contains(": error:")
        };
        let start =
            lines.iter().position(is_error).unwrap_or(usize::MAX).min(lines.len().saturating_sub(count));
        let shown = &lines[start..lines.len().min(start + count)];
        match shown.len() {
            0 => return self.line("It printed nothing."),
            all if all == lines.len() => self.line("It printed:"),
            some => self.line(format!(
                "It printed, as lines {} to {} of {}:",
                start + 1,
                start + some,
                lines.len()
            )),
        }
        self.quote(shown.iter().copied(), share);
    }

    /// Says why a command gave no result, and gives the status for that.
    pub fn no_result(&mut self, what: &str, attempt: &Attempt) -> Result<u8> {
        if let Some(error) = attempt.outcome.error.clone() {
            return Err(failure(ErrorKind::Failed)(error));
        }
        let ending = match attempt.outcome.command {
            Some(end) if end.timed_out => "was ended at its timeout".to_owned(),
            Some(end) if end.interrupted => "was interrupted".to_owned(),
            _ => format!("exited with status {}", attempt.outcome.status),
        };
        self.line(format!("{what}: `{}` {ending}.", shortened(&attempt.errand.line(), 150)));
        // These tell of a runner that ran, but in a way that cannot be recorded.
        let is_cause = |line: &str| {
            line.contains(UNRECORDED)
                || line.starts_with("nothing was recorded") && attempt.outcome.status == 0
        };
        let lines = &attempt.outcome.lines;
        for at in (0..lines.len()).filter(|at| is_cause(&lines[*at])).take(2) {
            self.line(&lines[at]);
            if let Some(hint) = lines.get(at + 1).filter(|line| line.starts_with("hint: ")) {
                self.line(hint);
            }
        }
        self.output(attempt, 1);
        if let Some(run) = &attempt.outcome.run {
            self.offer("what was recorded", "brief", &[("run", run)])?;
        }
        Ok(OWN_FAILURE)
    }

    pub fn offer(&mut self, purpose: &str, question: &str, params: &[(&str, &str)]) -> Result<()> {
        let offer = Request::named(question, self.door, params)?.offer();
        self.push(&printable(&format!("{purpose}: {offer}")));
        Ok(())
    }

    /// The reply to a question in up to a `1 / share` of the room, or where that is too little, the request for it.
    pub fn ask(
        &mut self,
        store: &Store,
        purpose: &str,
        question: &str,
        params: &[(&str, &str)],
        share: usize,
    ) -> Result<()> {
        self.blank();
        let room = if share == 1 { self.room() } else { self.room().saturating_sub(OFFERS_BYTES) };
        let budget = (room / share / BYTES_PER_TOKEN).max(LEAST_BUDGET as usize).to_string();
        let text =
            Request::named(question, self.door, &[params, &[("budget", &budget)]].concat())?.answer(store)?;
        if text.len() > room {
            return self.offer(purpose, question, params);
        }
        self.text += &text;
        Ok(())
    }

    /// Whether a question's shortest reply would still fit after a line.
    pub fn is_roomy(&self) -> bool {
        self.room() > LEAST_BUDGET as usize * BYTES_PER_TOKEN + LINE_BYTES
    }
}

fn quoted(line: &str) -> String {
    format!("  | {}", shortened(&line.replace('\t', "    "), LINE_BYTES)).trim_end().to_owned()
}
