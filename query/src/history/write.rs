//! A Frame in the text form: the source on the left, what it did on the right.

use super::FrameView;
use super::step::{Callee, Changed, Event, Folded, Item, Visit};
use crate::head::{Ending, Outcome};
use crate::link::Link;
use crate::names::short;
use crate::questions::{eval::EVAL, frame::CALLER, tree::TREE};
use crate::text::{Text, counted, width};
use crate::value::{Named, Shown};

/// Notes go on to another line past this width.
const WIDTH: usize = 132;
/// Source that is wider pushes its own notes to the right, and no others.
const WIDEST_SOURCE: usize = 56;
const LONG_RESULT: usize = 30;

struct Layout {
    number_width: usize,
    least_indent: usize,
    /// Where the notes begin.
    column: usize,
}

impl FrameView {
    pub fn write(&self, text: &mut Text) {
        text.line(format!("{} [{}]  {}:{}", self.function, self.id, self.file, self.line));
        text.line(format!("  {}", self.origin()));
        for (label, values) in [
            ("args", &self.inputs.args),
            ("captured", &self.inputs.captured),
            ("globals", &self.inputs.globals),
        ] {
            if !values.is_empty() {
                let lead = format!("  {label}: ");
                write_wrapped(
                    text,
                    &lead,
                    &" ".repeat(lead.len()),
                    ", ",
                    values.iter().map(Named::to_string),
                );
            }
        }

        if self.inputs.more_inputs > 0 {
            let link = Link::to(&EVAL).with("id", &self.id).with("step", self.entry.0);
            text.offer(format!("  … {} more at entry", self.inputs.more_inputs), &link);
        }

        let layout = Layout::of(&self.steps);
        if self.begun_earlier {
            text.line(layout.aside("… earlier steps"));
        }
        for item in &self.steps {
            match item {
                Item::Step(visit) => layout.write_visit(text, visit),
                Item::Folded { folded } => layout.write_fold(text, folded),
            }
        }
        if let Some(rest) = &self.rest {
            rest.write(text);
        }
        text.line(format!("  {}", self.outcome.sentence()));
    }

    /// `call 3 in test cart::discount, from checkout line 88 [k7q2m-40]`
    fn origin(&self) -> String {
        let mut origin = format!("call {}", self.call);
        if let Some(test) = &self.test_label {
            origin += &format!(" in test {test}");
        }
        if self.test.as_ref() != Some(&self.thread) && !matches!(self.thread.as_str(), "" | "main") {
            origin += &format!(" on thread {:?}", self.thread);
        }
        if let Some(caller) = &self.caller {
            let name = caller.function.as_deref().map_or("a frame that was not kept", short);
            let line = caller.line.map(|line| format!(" line {line}")).unwrap_or_default();
            let is_test = self.test.as_deref().is_some_and(|test| short(test) == name) && !line.is_empty();
            origin += &format!(", from {}{line} [{}]", if is_test { "its" } else { name }, caller.id);
        }
        origin
    }

    /// What to ask next about this frame.
    pub fn write_offers(&self, text: &mut Text) {
        let about = |question| Link::to(question).with("id", &self.id);
        let visits = || self.steps.iter().filter_map(Item::visit);
        text.blank();
        if self.caller.is_some() {
            text.offer("its caller", &about(&CALLER));
        }
        if visits().any(|visit| !visit.calls.is_empty()) {
            text.offer("its callees, with arguments", &about(&TREE));
        }
        if let Some(last) = visits().rfind(|visit| visit.event.is_none() && visit.parts() > 0) {
            text.offer("all variables before an @step", &about(&EVAL).with("step", last.step));
        }
        if self.values().any(Shown::is_shortened) {
            text.offer("a value that `..` shortens, or a part of it", &about(&EVAL).with("expr", "EXPR"));
        }
    }
}

impl Layout {
    fn of(steps: &[Item]) -> Self {
        let visits = || steps.iter().filter_map(Item::visit);
        let with_source = || visits().filter(|visit| visit.source.is_some() && visit.file.is_none());
        let last_line = visits().filter_map(|visit| visit.line).max().unwrap_or(0);
        let mut layout = Self {
            number_width: last_line.to_string().len().max(2) + 1,
            least_indent: with_source().map(|visit| visit.indent).min().unwrap_or(0),
            column: 0,
        };
        let widths = visits().filter(|visit| visit.parts() > 0).map(|visit| width(&layout.left(visit)));
        layout.column = widths.filter(|&wide| wide <= WIDEST_SOURCE).max().unwrap_or(0);
        layout
    }

    /// A line that is no source, in the source's column.
    fn aside(&self, words: &str) -> String {
        format!("{:1$}   {words}", "", self.number_width)
    }

    fn left(&self, visit: &Visit) -> String {
        let words = match visit.event {
            Some(Event::Entry) => "(at entry)",
            Some(Event::Suspend) => "(suspended)",
            Some(Event::Resume) => "(resumed)",
            Some(Event::Gap) => "(gap: steps that were not kept)",
            None => {
                let mark = if visit.calling { '>' } else { ' ' };
                let indent = self.indent(visit.indent);
                let (number, wide) = (visit.line.unwrap_or(0), self.number_width);
                let source = visit.source.as_deref().unwrap_or("");
                return match &visit.file {
                    Some(file) => format!("{mark}{number:>wide$}  {source}  ({file})"),
                    None => format!("{mark}{number:>wide$}  {:indent$}{source}", ""),
                };
            }
        };
        let mut aside = self.aside(words);
        if visit.calling {
            aside.replace_range(..1, ">");
        }
        aside
    }

    fn write_visit(&self, text: &mut Text, visit: &Visit) {
        let left = self.left(visit);
        let mut notes = Vec::from_iter(visit.continued.then(|| "(continued)".to_owned()));
        for call in &visit.calls {
            notes.push(callee(call, &visit.changes));
            if let Some(folded) = &call.then_folded {
                notes.push(format!(
                    "… {} folded: {}",
                    counted(folded.calls, "call"),
                    text.link(&folded.open)
                ));
            }
        }
        for printed in &visit.output {
            let verb = if printed.stream == "stderr" { "printed to stderr" } else { "printed" };
            notes.push(format!("{verb} {:?}", printed.text));
            notes.extend(printed.open.iter().map(|open| format!("the whole output: {}", text.link(open))));
        }
        notes.extend(visit.changes.iter().map(change));
        if notes.is_empty() {
            return text.line(left);
        }
        let lead = format!("{left:0$}  @{1} ", self.column, visit.step);
        let hanging = " ".repeat(self.column.max(self.number_width + 6) + 2) + "↳ ";
        write_wrapped(text, &lead, &hanging, "; ", notes.into_iter());
    }

    /// It is indented as its loop is, which tells an inner loop's fold from an outer one's.
    fn write_fold(&self, text: &mut Text, folded: &Folded) {
        let aside = |words: &str| self.aside(&format!("{:1$}{words}", "", self.indent(folded.indent)));
        let passes = counted(folded.passes, "pass");
        text.line(aside(&format!("… {passes} folded: {}", text.link(&folded.open))));
        if !folded.leaves.is_empty() {
            let notes = folded.leaves.iter().map(change).chain(folded.leaves_more.then(|| "…".to_owned()));
            write_wrapped(text, &aside("  afterwards: "), &aside("    "), "; ", notes);
        }
    }

    fn indent(&self, in_source: usize) -> usize {
        in_source.saturating_sub(self.least_indent).min(WIDEST_SOURCE / 2)
    }
}

fn callee(call: &Callee, changes: &[Changed]) -> String {
    // A long result that the line stored is shown once, under the variable's name.
    let stored = |outcome: &Outcome| {
        let result = outcome
            .value
            .as_ref()
            .filter(|value| outcome.kind == Ending::Return && value.bytes() > LONG_RESULT)?;
        Some(format!(" → {}", changes.iter().find(|change| change.value.is_same(result))?.path))
    };
    match call.function.as_deref().zip(call.outcome.as_ref()) {
        Some((function, outcome)) => {
            format!(
                "{}({}){} [{}]",
                short(function),
                call.glimpse,
                stored(outcome).unwrap_or_else(|| outcome.after_call()),
                call.id
            )
        }
        None => format!("a call that was not kept [{}]", call.id),
    }
}

fn change(changed: &Changed) -> String {
    let doubt = if changed.maybe_other_thread { " (maybe by another thread)" } else { "" };
    let note = changed.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
    format!("{}{note} = {}{doubt}", changed.path, changed.value)
}

/// `lead` and the notes, going on after `hanging` whenever a line is full.
fn write_wrapped(
    text: &mut Text,
    lead: &str,
    hanging: &str,
    separator: &str,
    notes: impl Iterator<Item = String>,
) {
    let mut line = lead.to_owned();
    for (index, note) in notes.enumerate() {
        if index > 0 && width(&line) + separator.len() + width(&note) > WIDTH {
            text.line(std::mem::replace(&mut line, hanging.to_owned()));
        } else if index > 0 {
            line.push_str(separator);
        }
        line.push_str(&note);
    }
    text.line(line);
}
