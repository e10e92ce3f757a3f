//! `/frames/{id}/eval`

use backstory_store::StoredFrame;
use backstory_store::model::Step;
use schemars::JsonSchema;
use serde::Serialize;

use super::frame::OrNotKept;
use crate::budget::{Answer, Room, fit};
use crate::expr::Typed;
use crate::gaps::{Gap, Gaps};
use crate::history::Moment;
use crate::page::Rest;
use crate::question::{Answerer, FILE, ID, OFFSET, Param, Question, VALUES};
use crate::run::Run;
use crate::text::{Text, clip, counted};
use crate::value::Shown;
use crate::watch::{self, Sighting};
use crate::{Error, Result, lookup};

/// The values are what was asked for, so the reply is paged long before they are shortened.
const VALUE_SHARE: usize = 25;

pub(crate) static EVAL: Question = Question {
    name: "eval",
    route: "/frames/{id}/eval",
    summary: "Each value that an expression took during a call, or the variables at one step",
    own: &[
        ID,
        Param::text(
            "expr",
            r#"Such as self.items[3], ages["ann"] or len(items) - pos > 0. Default: every variable"#,
        )
        .positional(),
        Param::text("step", "Only the value before this step ran; `end` gives the last value"),
        FILE,
        Param::number("from", 0, "Only values from this step on"),
        OFFSET,
        VALUES,
    ],
    schema: |schemas| schemas.subschema_for::<OrNotKept<Values>>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Values {
    frame: String,
    function: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    expr: Option<String>,
    values: Vec<Taken>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    moment: Option<Moment>,
    #[serde(skip)]
    entry: u64,
}

#[derive(Serialize, JsonSchema)]
struct Taken {
    /// The variable, if no expression was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// The step after which the value was first seen, or the one that was asked for.
    step: u64,
    line: u32,
    value: Shown,
}

pub(super) fn moment(run: &Run, stored: &StoredFrame) -> Result<Option<Moment>> {
    let Some(typed) = run.request.text("step") else { return Ok(None) };
    let (first, last) = (stored.frame.id.0, stored.frame.end.0);
    match typed.trim_start_matches('@').parse() {
        Ok(step) if (first..=last).contains(&step) => Ok(Some(Moment::Before(Step(step)))),
        _ if typed.eq_ignore_ascii_case("end") => Ok(Some(Moment::End)),
        _ => Err(Error::bad_request(
            format!("`{}` is no step of frame {}.", clip(typed, 60), run.frame_id(stored.frame.id)),
            format!("`step` is `end` or a step's number, from {first} to {last}; it is not a line's."),
        )),
    }
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let expr = request.text("expr").map(Typed::parse).transpose()?;
    let stored = lookup::frame(run)?;
    let moment = moment(run, &stored)?.or(expr.is_none().then_some(Moment::End));
    let room = Room::usual(request).times(if expr.is_some() { VALUE_SHARE } else { 2 });
    let found = match (&expr, moment) {
        (Some(expr), None) => watch::series(run, &stored, expr.clone(), room)?,
        (Some(expr), Some(moment)) => watch::value_at(run, &stored, expr.clone(), moment, room)?,
        (None, _) => watch::variables_at(run, &stored, moment.unwrap_or(Moment::End), room)?,
    };

    // Several values may share a step, so a position is a step and an offset among its values.
    let all = &found.sightings;
    let skipped = request.offset().min(all.len());
    let again = run.again_about(stored.frame.id);
    let rest = |given: usize| match all.get(given) {
        Some(_) if moment.is_some() => Rest::of_list(again.clone(), given, all.len(), "variable"),
        Some(next) => {
            let offset = all[..given].iter().rev().take_while(|earlier| earlier.step == next.step).count();
            let link = again
                .clone()
                .with("from", next.step.0)
                .with_some("offset", Some(offset).filter(|&it| it > 0));
            Rest::new(format!("the values from step {} on", next.step.0), link)
        }
        None => Rest::default(),
    };
    let units = (all.len() - skipped).saturating_sub(usize::from(found.goes_on));
    let is_limited = |sighting: &Sighting| sighting.value.is_limited();

    fit(request, units, room, |count, room| {
        let shown = &all[skipped..skipped + count];
        let limits = shown.iter().any(is_limited).then(|| Gap::of_values(run, stored.frame.function));
        let taken = |Sighting { name, step, line, value }: &Sighting| {
            let mut value = value.clone();
            value.fit(room);
            Taken { name: name.clone(), step: step.0, line: *line, value }
        };
        Values {
            frame: run.frame_id(stored.frame.id),
            function: run.function(stored.frame.function).name.clone(),
            expr: expr.as_ref().map(|typed| clip(&typed.expr.to_string(), 200).into_owned()),
            values: shown.iter().map(taken).collect(),
            rest: rest(skipped + count),
            gaps: Gaps::new(run, found.gaps.iter().cloned().chain(limits)),
            moment,
            entry: stored.frame.id.0,
        }
    })
}

impl Answer for Values {
    fn write(&self, text: &mut Text) {
        let place = format!("{} [{}]", self.function, self.frame);
        match (self.moment, &self.expr) {
            (None, expr) => {
                let expr = expr.as_deref().unwrap_or_default();
                text.line(match self.values.len() {
                    0 => format!("{expr} had no value in {place}"),
                    _ if self.rest.is_cut() => format!("{expr} in {place}"),
                    count => format!("{expr} in {place}: {}", counted(count, "value")),
                });
                let row = |taken: &Taken| match taken.step == self.entry {
                    true => vec!["  at entry".to_owned(), String::new(), taken.value.to_string()],
                    false => vec![
                        format!("  line {}", taken.line),
                        format!("@{}", taken.step),
                        taken.value.to_string(),
                    ],
                };
                text.table(&self.values.iter().map(row).collect::<Vec<_>>());
            }
            (Some(moment), expr) => {
                let line =
                    self.values.first().map(|taken| format!(" (line {})", taken.line)).unwrap_or_default();
                text.line(match moment {
                    Moment::Before(step) => format!("{place} before @{}{line}", step.0),
                    Moment::End => format!("{place}, last values"),
                });
                if self.values.is_empty() {
                    text.line("  No variable has a value.");
                }
                for taken in &self.values {
                    let name = taken.name.as_ref().or(expr.as_ref()).map_or("", String::as_str);
                    text.line(format!("  {name} = {}", taken.value));
                }
            }
        }
        self.rest.write(text);
        self.gaps.write(text);
    }
}
