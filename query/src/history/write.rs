//! A frame in the text form: the source on the left, what it did on the right.

use super::FrameView;
use super::raised::Arrival;
use super::repeats::Repeats;
use super::step::{Callee, Changed, Event, Folded, Item, Visit};
use crate::head::{Ending, Outcome};
use crate::link::Link;
use crate::names::{is_test_function, short};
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
        layout.write_steps(text, &self.steps, &mut Repeats::new(&self.inputs.args, self.steps.len()));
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
        if self.test.as_ref() != Some(&self.thread)
            && !matches!(self.thread.as_str(), "" | "main" | "MainThread")
        {
            origin += &format!(" on thread {:?}", self.thread);
        }
        if let Some(caller) = &self.caller {
            let name = caller.function.as_deref().map_or("a frame that was not kept", short);
            let line = caller.line.map(|line| format!(" line {line}")).unwrap_or_default();
            let is_test =
                self.test.as_deref().is_some_and(|test| is_test_function(test, name)) && !line.is_empty();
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

/// Steps as a history writes them, without its head.
pub(crate) fn write_visits(text: &mut Text, visits: impl Iterator<Item = Visit>) {
    let steps: Vec<_> = visits.map(|visit| Item::Step(Box::new(visit))).collect();
    Layout::of(&steps).write_steps(text, &steps, &mut Repeats::new(&[], steps.len()));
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
        let widths =
            visits().filter(|visit| visit.parts() > 0).map(|visit| width(&layout.left(visit, None, false)));
        layout.column = widths.filter(|&wide| wide <= WIDEST_SOURCE).max().unwrap_or(0);
        layout
    }

    /// A line that is no source, in the source's column.
    fn aside(&self, words: &str) -> String {
        format!("{:1$}   {words}", "", self.number_width)
    }

    /// With `paused`, a resumption also stands for the suspension before it.
    fn left(&self, visit: &Visit, beginning: Option<&str>, paused: bool) -> String {
        let words = match visit.event {
            Some(Event::Entry) => "(at entry)",
            Some(Event::Suspend) => "(suspended)",
            Some(Event::Resume) if paused => "(suspended, resumed)",
            Some(Event::Resume) => "(resumed)",
            Some(Event::Gap) => "(gap: steps that were not kept)",
            None => {
                let mark = if visit.calling { '>' } else { ' ' };
                let indent = self.indent(visit.indent);
                let (number, wide) = (visit.line.unwrap_or(0), self.number_width);
                let source = beginning.or(visit.source.as_deref()).unwrap_or("");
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

    /// A yield implies its suspension and the resumption after it, and those two share a line.
    fn write_steps<'a>(&self, text: &mut Text, steps: &'a [Item], repeats: &mut Repeats<'a>) {
        let visit_at = |at: usize| steps.get(at).and_then(Item::visit);
        let is_bare = |at: usize, event| {
            visit_at(at).is_some_and(|it| it.event == Some(event) && it.parts() == 0 && !it.calling)
        };
        let yields = |at: usize| visit_at(at).is_some_and(|visit| visit.yielded.is_some());
        let resumes = |at: usize| visit_at(at).is_some_and(|visit| visit.event == Some(Event::Resume));
        for (at, item) in steps.iter().enumerate() {
            let (previous, before_that) = (at.wrapping_sub(1), at.wrapping_sub(2));
            let paused = is_bare(previous, Event::Suspend);
            match item {
                Item::Folded { folded } => self.write_fold(text, folded),
                _ if is_bare(at, Event::Suspend) && (yields(previous) || resumes(at + 1)) => {}
                _ if is_bare(at, Event::Resume) && paused && yields(before_that) => {}
                Item::Step(visit) => self.write_visit(text, visit, paused && !yields(before_that), repeats),
            }
        }
    }

    fn write_visit<'a>(&self, text: &mut Text, visit: &'a Visit, paused: bool, repeats: &mut Repeats<'a>) {
        let beginning = repeats.beginning(visit);
        let left = self.left(visit, beginning.as_deref(), paused);
        let column = if beginning.is_some() { 0 } else { self.column };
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
            let verb = match printed.stream.as_str() {
                "stderr" => "printed to stderr",
                stream if stream.starts_with("injected") => stream,
                _ => "printed",
            };
            notes.push(format!("{verb} {:?}", printed.text));
            notes.extend(printed.open.iter().map(|open| format!("the whole output: {}", text.link(open))));
        }
        notes.extend(visit.arrivals().filter_map(|arrival| exception(arrival, &visit.calls)));
        notes.extend(visit.changes.iter().map(|it| change(it, repeats.reference(it, visit.step))));
        notes.extend(visit.yielded.iter().map(|value| format!("yields {value}")));
        if notes.is_empty() {
            return text.line(left);
        }
        let lead = format!("{left:column$}  @{} ", visit.step);
        let hanging = " ".repeat(column.max(self.number_width + 6) + 2) + "↳ ";
        write_wrapped(text, &lead, &hanging, "; ", notes.into_iter());
    }

    /// It is indented as its loop is, which tells an inner loop's fold from an outer one's.
    fn write_fold(&self, text: &mut Text, folded: &Folded) {
        let aside = |words: &str| self.aside(&format!("{:1$}{words}", "", self.indent(folded.indent)));
        let passes = counted(folded.passes, "pass");
        let hidden = [(folded.yields, "yield"), (folded.exceptions, "exception")];
        let hidden =
            Vec::from_iter(hidden.iter().filter(|it| it.0 > 0).map(|&(count, noun)| counted(count, noun)));
        let with = if hidden.is_empty() { String::new() } else { format!(", with {}", hidden.join(" and ")) };
        text.line(aside(&format!("… {passes} folded{with}: {}", text.link(&folded.open))));
        if !folded.leaves.is_empty() {
            let notes = folded
                .leaves
                .iter()
                .map(|it| change(it, None))
                .chain(folded.leaves_more.then(|| "…".to_owned()));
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
            let ending = stored(outcome).unwrap_or_else(|| outcome.after_call());
            let is_later = call.ends_later && outcome.kind != Ending::Unfinished && !ending.is_empty();
            let later = if is_later { " later" } else { "" };
            format!("{}({}){later}{ending} [{}]", short(function), call.glimpse, call.id)
        }
        None => format!("a call that was not kept [{}]", call.id),
    }
}

/// What the outcomes of the line's calls and of the frame do not already say about an exception.
fn exception(arrival: &Arrival, calls: &[Callee]) -> Option<String> {
    let outcomes = calls.iter().filter(|call| !call.ends_later).filter_map(|call| call.outcome.as_ref());
    let mut from_calls = outcomes.filter(|it| it.kind == Ending::Raise).filter_map(|it| it.value.as_ref());
    match (from_calls.any(|value| value.is_same(&arrival.raised)), arrival.caught) {
        (true, caught) => caught.then(|| "caught here".to_owned()),
        (false, true) => Some(format!("raised {}, caught here", arrival.raised)),
        (false, false) if arrival.escapes => (!arrival.is_last).then(|| "raised here".to_owned()),
        (false, false) => Some(format!("raised {}", arrival.raised)),
    }
}

fn change(changed: &Changed, reference: Option<String>) -> String {
    let doubt = if changed.maybe_other_thread { " (maybe by another thread)" } else { "" };
    let note = changed.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
    format!("{}{note} = {}{doubt}", changed.path, reference.unwrap_or_else(|| changed.value.to_string()))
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
