//! `/frames/{id}/listing`

use backstory_store::StoredFrame;
use backstory_store::model::Step;
use schemars::JsonSchema;
use serde::Serialize;

use super::step::STEP;
use super::{LanguageName, STEP_PARAM, named_stop};
use crate::Result;
use crate::budget::{Answer, Room, fit_sparing};
use crate::gaps::{Gap, Gaps};
use crate::head::{Inputs, Outcome};
use crate::history::{Itinerary, Visit, visits_at, write_visits};
use crate::link::Link;
use crate::names::is_closure;
use crate::page::Rest;
use crate::question::{Answerer, FILE, ID, OFFSET, Question, VALUES};
use crate::questions::frame::{FRAME, OrNotKept};
use crate::replay::{ChosenLine, Passes, Round};
use crate::run::Run;
use crate::source::Outline;
use crate::text::{Text, listed};
use crate::value::Named;

/// Values stand beside their lines, however large the budget.
const MOST_VALUE_BYTES: usize = 400;

pub(crate) static LISTING: Question = Question {
    name: "listing",
    route: "/frames/{id}/listing",
    summary: "A call's lines in the order of the source, with the values of one pass of each loop",
    own: &[ID, STEP_PARAM, FILE, OFFSET, VALUES],
    schema: |schemas| schemas.subschema_for::<OrNotKept<Listing>>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Listing {
    frame: String,
    function: String,
    file: String,
    language: LanguageName,
    first_line: u32,
    /// The last that has code.
    last_line: u32,
    #[serde(flatten)]
    inputs: Inputs,
    outcome: Outcome,
    /// Those that some call ran, and the statements that this one skipped.
    lines: Vec<Line>,
    /// An outer loop comes first.
    loops: Vec<ShownLoop>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    here: Link,
    #[serde(skip)]
    has_gap: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Line {
    line: u32,
    /// How many of its visits in this call were kept.
    visits: usize,
    /// What it did in the shown pass, before or after the step. Absent if the pass did not run it.
    #[serde(skip_serializing_if = "Option::is_none")]
    visit: Option<Visit>,
    /// The request for what it did, if that is over the budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    open: Option<Link>,
}

impl Line {
    fn fit(&mut self, room: Room, frame: &str) {
        let Some(visit) = &mut self.visit else { return };
        if room.bytes == 0 && visit.parts() > 0 {
            self.open = Some(Link::to(&FRAME).with("id", frame).with("from", visit.step));
            *visit = visit.beginning(0).0;
        }
        visit.fit(room);
    }
}

#[derive(Clone, Serialize, JsonSchema)]
struct ShownLoop {
    /// Where each pass begins.
    line: u32,
    last_line: u32,
    /// The one whose visits are shown, from 1.
    pass: usize,
    /// Within the shown pass of the loop around it.
    passes: usize,
}

impl ShownLoop {
    fn of(round: &Round) -> Option<Self> {
        let (last_line, passes) = (*round.lines.end(), round.beginnings.len());
        (passes > 0).then_some(Self { line: round.line, last_line, pass: round.pass + 1, passes })
    }
}

/// With those that no call ran, and the number of the function's last.
fn all_lines(
    run: &Run,
    stored: &StoredFrame,
    itinerary: &Itinerary,
    passes: &Passes,
) -> Result<(Vec<ChosenLine>, u32)> {
    let (function, mut lines) = (run.function(stored.frame.function), Vec::from_iter(passes.lines()));
    let outline = Outline::of(run, function.file)?;
    // A closure's indentation does not tell where it ends.
    let by_text =
        if is_closure(&function.name) { function.line } else { outline.end_of_function(function.line) };
    let last = lines.last().map_or(0, |it| it.line).max(by_text);
    let ran = Vec::from_iter(lines.iter().filter(|it| it.visits > 0).map(|it| it.line));
    if itinerary.gaps.is_empty() {
        let skipped = outline.skipped(last, &ran).into_iter();
        lines.extend(skipped.map(|line| ChosenLine { line, visits: 0, steps: Vec::new(), step: None }));
    }
    lines.sort_by_key(|it| it.line);
    lines.dedup_by_key(|it| it.line);
    Ok((lines, last))
}

fn answer(run: &Run) -> Result<String> {
    let (request, stop) = (run.request, named_stop(run)?);
    let (stored, function) = (&stop.stored, run.function(stop.stored.frame.function));
    let itinerary = Itinerary::of(run, stored)?;
    let passes = Passes::at(run, stored, &itinerary, stop.time())?;
    let (all, last_line) = all_lines(run, stored, &itinerary, &passes)?;
    let wanted = &all[request.offset().min(all.len())..];
    let mut steps: Vec<_> = wanted.iter().flat_map(|line| line.steps.iter().copied()).collect();
    steps.sort_unstable();
    let visits = visits_at(run, stored, &itinerary, steps)?;
    let line = |chosen: &ChosenLine| {
        let visit_at = |step: &Step| {
            visits.binary_search_by_key(&step.0, |it| it.step).ok().map(|at| visits[at].clone())
        };
        let joined = chosen.steps.iter().filter_map(visit_at).reduce(|mut first, later| {
            first.absorb(later);
            first
        });
        let visit = joined.zip(chosen.step).map(|(visit, step)| Visit { step: step.0, ..visit });
        Line { line: chosen.line, visits: chosen.visits, visit, open: None }
    };

    let room = Room::usual(request).at_most(MOST_VALUE_BYTES);
    let (inputs, outcome) = (Inputs::of(run, stored, room)?, Outcome::of(run, &stored.frame, room)?);
    let gaps = itinerary.gaps.iter().map(|&step| Gap::at(run, step, stored.frame.thread));
    let gaps = Gaps::new(run, gaps.collect::<Result<Vec<_>>>()?);
    let (frame, step) = (run.frame_id(stored.frame.id), stop.view(run)?.step);
    let again = run.again_about(stored.frame.id);

    fit_sparing(request, wanted.len(), room, |count, room| {
        let room = room.at_most(MOST_VALUE_BYTES);
        let mut lines: Vec<_> = wanted[..count].iter().map(line).collect();
        lines.iter_mut().for_each(|line| line.fit(room, &frame));
        let (mut inputs, mut outcome) = (inputs.clone(), outcome.clone());
        inputs.fit(room);
        outcome.fit(room);
        let is_shown = |round: &&Round| lines.iter().any(|it| it.line == round.line);
        Listing {
            frame: frame.clone(),
            function: function.name.clone(),
            file: run.path(function.file).to_owned(),
            language: LanguageName(function.language),
            first_line: all.first().map_or(function.line, |first| first.line.min(function.line)),
            last_line,
            inputs,
            outcome,
            loops: passes.rounds.iter().filter(is_shown).filter_map(ShownLoop::of).collect(),
            lines,
            rest: Rest::of_list(again.clone(), all.len() - wanted.len() + count, all.len(), "line"),
            gaps: gaps.clone(),
            has_gap: !itinerary.gaps.is_empty(),
            here: Link::to(&STEP).with("id", &frame).with("step", step),
        }
    })
}

impl Answer for Listing {
    fn write(&self, text: &mut Text) {
        text.line(format!("{} [{}]  {}:{}", self.function, self.frame, self.file, self.first_line));
        if !self.inputs.args.is_empty() {
            text.line(format!(
                "  args: {}",
                Vec::from_iter(self.inputs.args.iter().map(Named::to_string)).join(", ")
            ));
        }
        for ShownLoop { line, pass, passes, .. } in &self.loops {
            text.line(format!("  the loop at line {line}: pass {pass} of {passes}"));
        }
        write_visits(text, self.lines.iter().filter_map(|line| line.visit.clone()));
        self.lines.iter().flat_map(|line| &line.open).for_each(|open| text.offer("… what it did", open));
        self.rest.write(text);
        text.line(format!("  {}", self.outcome.sentence()));
        for (label, has_visits) in [
            ("only in other passes", true),
            (if self.has_gap { "not among the kept steps" } else { "never ran" }, false),
        ] {
            let absent = self.lines.iter().filter(|it| it.visit.is_none() && (it.visits > 0) == has_visits);
            if let lines @ [_, ..] = &Vec::from_iter(absent.map(|it| it.line.to_string()))[..] {
                text.line(format!("  {label}: line {}", listed(lines, 200)));
            }
        }
        self.gaps.write(text);
        if let Some(outermost) = self.loops.iter().find(|it| it.passes > 1) {
            let pass = outermost.pass % outermost.passes + 1;
            text.blank();
            text.offer(
                "another pass",
                &self.here.clone().with("go", "pass").with("line", outermost.line).with("pass", pass),
            );
        }
    }
}
