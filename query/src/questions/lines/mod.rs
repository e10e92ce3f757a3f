//! `/lines`: a log point that is added after the run.

mod unreached;
mod visits;

use backstory_store::model::Function;
use schemars::JsonSchema;
use serde::Serialize;

use self::unreached::Unreached;
use self::visits::{Visit, Visits};
use super::frame::FRAME;
use super::frames::FRAMES;
use crate::budget::{Answer, Room, fit_sparing};
use crate::expr::Typed;
use crate::filter::Verdicts;
use crate::gaps::Gaps;
use crate::link::Link;
use crate::page::Rest;
use crate::question::{Answerer, Kind, OFFSET, Param, Question, VALUES};
use crate::run::Run;
use crate::source::Place;
use crate::text::{Text, counted};
use crate::{Error, Result, lookup};

pub(crate) static LINES: Question = Question {
    name: "lines",
    route: "/lines",
    summary: "Each time that a line ran, with values; or the branch that kept it from running",
    own: &[
        Param::text("file", "The end of a file's path").positional().required(),
        Param::number("line", 1, "The line's number").positional().required(),
        Param::text("where", "Only the times when this held just before the line ran: i > 3 and not done"),
        Param::text("show", "Expressions, with commas between. Default: the variables on the line"),
        Param::number("limit", 1, "The most visits in one reply. Default: 20"),
        Param::new("order", Kind::Choice(&["first", "last"]), "last begins with the last visit"),
        OFFSET,
        VALUES,
    ],
    schema: |schemas| schemas.subschema_for::<Lines>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Lines {
    run: String,
    file: String,
    line: u32,
    source: Option<String>,
    /// How often it ran in the histories that were kept, and the condition held.
    total: usize,
    #[serde(flatten)]
    verdicts: Option<Verdicts>,
    visits: Vec<Visit>,
    /// If it has no visits at all: why.
    #[serde(skip_serializing_if = "Option::is_none")]
    unreached: Option<Unreached>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    from_last: Option<Link>,
    /// The calls of a function that the line defines.
    #[serde(skip)]
    defined: Option<Link>,
}

fn place(run: &Run) -> Result<Place> {
    let (file, typed) = (lookup::file(run)?, run.request.number("line").unwrap_or(0));
    let line = u32::try_from(typed).unwrap_or(u32::MAX);
    match run.recording.source(file)? {
        Some(source) if run.source_line(file, line)?.is_none() => Err(Error::bad_request(
            format!("{} has no line {typed}.", run.path(file)),
            format!("When it was recorded it had {}.", counted(source.lines().count(), "line")),
        )),
        _ => Ok(Place { file, line }),
    }
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let condition = request.text("where").map(Typed::parse).transpose()?;
    let shown = request.text("show").map(Typed::parse_list).transpose()?;
    let place = place(run)?;
    let mut found = Visits::find(run, place, condition.as_ref())?;
    if request.text("order") == Some("last") {
        found.steps.reverse();
    }
    let (total, skipped) = (found.steps.len(), request.offset().min(found.steps.len()));
    let page = &found.steps[skipped..total.min(skipped.saturating_add(request.limit()))];
    let visits = found.read(run, page, shown.as_deref())?;
    let unreached = (found.candidates == 0).then(|| Unreached::explain(run, place)).transpose()?;
    let source = place.source(run)?;
    let is_defined_here =
        |it: &&Function| it.file == place.file && it.line == place.line && !it.name.ends_with(['>', '}']);
    let defined =
        run.functions.iter().find(is_defined_here).filter(|_| unreached.is_none()).map(|function| {
            let calls = run.ask(&FRAMES).with("fn", &function.name).with("detail", "line");
            calls.with_some("test", request.text("test"))
        });

    let units = unreached.as_ref().map_or(visits.len(), Unreached::units);
    fit_sparing(request, units, Room::in_list(request), |count, room| {
        let visits = &visits[..count.min(visits.len())];
        let rest = Rest::of_list(run.again(), skipped + visits.len(), total, "visit");
        let limits = visits.iter().filter_map(|visit| visit.limits.clone());
        Lines {
            run: run.id().to_owned(),
            file: run.path(place.file).to_owned(),
            line: place.line,
            source: source.clone(),
            total,
            verdicts: found.verdicts.clone(),
            visits: visits.iter().map(|visit| visit.fitted(room)).collect(),
            unreached: unreached.as_ref().map(|unreached| unreached.fitted(count, room)),
            gaps: Gaps::new(run, found.gaps.iter().cloned().chain(limits)),
            from_last: (rest.is_cut() && skipped == 0 && request.text("order").is_none())
                .then(|| run.again().with("order", "last")),
            defined: defined.clone(),
            rest,
        }
    })
}

impl Answer for Lines {
    fn write(&self, text: &mut Text) {
        text.line(format!("{}:{}  {}", self.file, self.line, self.source.as_deref().unwrap_or_default()));
        match (&self.unreached, &self.verdicts) {
            (Some(unreached), _) => unreached.write(text),
            (None, None) => {
                text.line(format!("ran {}; the values are from just before it", counted(self.total, "time")))
            }
            (None, Some(verdicts)) => {
                let all = counted(verdicts.candidates, "time");
                text.line(format!(
                    "ran {all}, {} where {}; the values are from just before it",
                    self.total, verdicts.condition
                ));
                verdicts.write_unknown("visit", text);
            }
        }
        Visit::write_all(&self.visits, text);
        self.rest.write(text);
        if let Some(link) = &self.from_last {
            text.offer("from the last backward", link);
        }
        self.gaps.write(text);
        if let Some(first) = self.visits.first() {
            text.blank();
            text.offer("a call's history", &Link::to(&FRAME).with("id", &first.frame));
            text.offer("all variables before an @step", &first.all_variables());
        }
        if let Some(link) = &self.defined {
            text.offer("the calls of the function that begins here", link);
        }
    }
}
