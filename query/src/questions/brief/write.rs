//! The text form of `/brief`.

use super::reply::{Brief, Failure, Group, Place, Strength};
use crate::brief::feeds::{Operand, Ran};
use crate::brief::suspects::Suspect;
use crate::budget::Answer;
use crate::names::short;
use crate::text::{Text, counted};

impl Answer for Brief {
    fn write(&self, text: &mut Text) {
        text.line(format!("run {}: {}", self.run, self.verdict));
        self.failure.iter().for_each(|failure| failure.write(text));

        // A page may begin with the operands of a statement on the page before.
        let is_placed = |operand: &&Operand| self.statements.iter().any(|place| place.frame == operand.frame);
        self.operands.iter().filter(|operand| !is_placed(operand)).for_each(|it| write_operand(it, text));
        for place in &self.statements {
            place.write(text);
            self.operands.iter().filter(|it| it.frame == place.frame).for_each(|it| write_operand(it, text));
        }

        if !self.errors.is_empty() {
            text.blank();
            text.line("errors on the way:");
            self.errors.iter().for_each(|error| text.line(format!("  {}", error.story)));
        }
        if !self.shared_threads.is_empty() {
            text.blank();
            text.line("meanwhile, in threads that are not this test's own:");
        }
        for shared in &self.shared_threads {
            text.line(format!("  {}: {}", shared.thread, shared.call.sentence()));
        }

        self.ranking.iter().for_each(|ranking| ranking.write(text));
        self.suspects.iter().for_each(|suspect| write_suspect(suspect, text));
        if let Some(unseen) = &self.unrecorded {
            text.blank();
            text.line(format!("not recorded, but used by this code: {}", unseen.packages.join(", ")));
            text.line(format!("  {}", unseen.hint));
        }
        if !self.causes.is_empty() {
            text.blank();
            text.line("failures by likely cause:");
            self.causes.iter().for_each(|cause| cause.write(text));
        }
        self.rest.write(text);
        self.gaps.write(text);
        if !self.ask.is_empty() {
            text.blank();
            self.ask.iter().for_each(|offer| text.offer(&offer.purpose, &offer.request));
        }
    }
}

impl Failure {
    fn write(&self, text: &mut Text) {
        text.blank();
        if let Some(test) = &self.test {
            text.line(format!("{}  {test}", if self.unfinished { "unfinished" } else { "failed" }));
        }
        self.message.lines().for_each(|line| text.line(format!("  | {}", line.replace('\t', "    "))));
        if self.stack.len() > 1 {
            text.line(format!("  stack: {}", self.stack.join(" > ")));
        }
    }
}

impl Place {
    fn write(&self, text: &mut Text) {
        let Self { frame, function, file, thread, statement } = self;
        let thread = thread.as_ref().map(|name| format!("meanwhile, thread {name} was ")).unwrap_or_default();
        text.blank();
        text.line(format!("{thread}in {} [{frame}]  {file}:{}", short(function), statement.line));
        text.line(format!("  {}  @{}", statement.source, statement.step));
        write_calls(statement, "    ", text);
    }
}

fn write_calls(ran: &Ran, indent: &str, text: &mut Text) {
    ran.calls.iter().for_each(|call| text.line(format!("{indent}{}", call.sentence())));
    if ran.other_calls > 0 && !ran.calls.is_empty() {
        text.line(format!("{indent}and {}", counted(ran.other_calls, "other call")));
    }
}

fn write_operand(operand: &Operand, text: &mut Text) {
    text.line(format!("  {} = {}", operand.expr, operand.value));
    if let Some(ran) = &operand.set_by {
        text.line(format!("    from line {}: {}  @{}", ran.line, ran.source, ran.step));
        write_calls(ran, "      ", text);
    }
}

impl Strength {
    fn write(&self, text: &mut Text) {
        text.blank();
        text.line(match (self.passing, self.weak) {
            (0, _) => "suspects, by size and recency. The ranking is weak: no passing test ran this code."
                .to_owned(),
            (few, true) => {
                format!("suspects. The ranking is weak: only {} ran this code.", counted(few, "passing test"))
            }
            (_, false) => "suspects, by the lines that passing tests seldom ran:".to_owned(),
        });
        self.hint.iter().for_each(|hint| text.line(hint));
    }
}

fn write_suspect(suspect: &Suspect, text: &mut Text) {
    let Suspect { rank, function, file, line, reason, .. } = suspect;
    let frame = suspect.frame.as_ref().filter(|_| suspect.call.is_none());
    let frame = frame.map(|frame| format!(" [{frame}]")).unwrap_or_default();
    let source = suspect.source.as_ref().map(|source| format!("  {source}")).unwrap_or_default();
    text.line(format!("{rank}. {}{frame}  {file}:{line}{source}", short(function)));
    text.line(format!("   {reason}"));
    suspect.call.iter().for_each(|call| text.line(format!("   {}", call.sentence())));
}

impl Group {
    fn write(&self, text: &mut Text) {
        let shared = self.shared.as_ref().map(|line| format!(" ran {line}")).unwrap_or_default();
        text.line(format!("  {}{shared}: {}", counted(self.failures, "test"), self.tests));
        if !self.message.is_empty() {
            text.line(format!("    | {}", self.message));
        }
        text.line(format!("    {}", text.link(&self.open)));
    }
}
