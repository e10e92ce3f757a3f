//! `/frames/{id}/why`

use backstory_store::StoredFrame;
use backstory_store::model::OutcomeKind;
use schemars::JsonSchema;
use serde::Serialize;

use super::eval::moment;
use super::frame::{FRAME, OrNotKept};
use super::functions::is_zero;
use crate::budget::{Answer, Room, fit};
use crate::expr::{Expr, Fact, parse};
use crate::gaps::{Gap, Gaps};
use crate::head::Summary;
use crate::link::Link;
use crate::names::short;
use crate::origins::film::Film;
use crate::origins::held::{Held, asked_path};
use crate::origins::place::Place;
use crate::origins::route::Route;
use crate::origins::sources::Input;
use crate::origins::why::{End, Hop, HopKind, Lead, trace};
use crate::page::Rest;
use crate::question::{Answerer, FILE, FOLD, ID, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{Text, clip};
use crate::value::{Datum, NOT_RECORDED, Shown};
use crate::watch::{self, Moment};
use crate::{Error, Result, lookup};

const VALUE_BYTES: usize = 120;
const OPERAND_BYTES: usize = 70;

pub(crate) static WHY: Question = Question {
    name: "why",
    route: "/frames/{id}/why",
    summary: "Where a value came from, hop by hop through assignments, arguments, returns and fields",
    own: &[
        ID,
        Param::text(
            "expr",
            "A variable or a part of one: sum, self.items[3]. Default: return, the call's result",
        )
        .positional(),
        Param::text("step", "Its value before this step ran. Default: its last value"),
        FILE,
        FOLD,
        OFFSET,
    ],
    schema: |schemas| schemas.subschema_for::<OrNotKept<Why>>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Why {
    frame: String,
    function: String,
    expr: String,
    value: Shown,
    /// Latest first.
    hops: Vec<HopView>,
    /// After the last hop: how the trail ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<Origin>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    moment: Moment,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Evidence {
    /// The line names its source and nothing else, or the object is the same.
    Observed,
    /// Only equal values tie it to the hop before.
    Inferred,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Hop")]
struct HopView {
    kind: HopKind,
    /// What names the value there.
    path: String,
    #[serde(flatten)]
    place: Place,
    evidence: Evidence,
    /// The calls before it in this list that only passed the value down; `fold=false` lists them.
    #[serde(skip_serializing_if = "is_zero")]
    folded_before: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    maybe_other_thread: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OriginKind {
    /// A line made it, from `operands` if there are any.
    Computed,
    /// No recorded frame is known to have given it.
    Unrecorded,
    /// See `gaps`.
    Gap,
    /// Ask again from the last hop.
    TooLong,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Origin {
    kind: OriginKind,
    #[serde(flatten)]
    place: Option<Place>,
    operands: Vec<Operand>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "OriginOperand")]
struct Operand {
    /// A path, or a call with its arguments.
    expr: String,
    value: Shown,
    /// The request that follows it further.
    why: Link,
}

impl Origin {
    fn of(run: &Run, end: &End, room: Room) -> Result<Self> {
        let bare = |kind| Ok(Self { kind, place: None, operands: Vec::new() });
        let (site, inputs) = match end {
            End::Made(site, inputs) => (site, inputs),
            End::Unrecorded => return bare(OriginKind::Unrecorded),
            End::Gap(_) => return bare(OriginKind::Gap),
            End::TooLong => return bare(OriginKind::TooLong),
        };
        let mut operands = Vec::new();
        for input in inputs {
            operands.push(match input {
                Input::Operand(path, value, step) => Operand {
                    expr: path.clone(),
                    value: Shown::new(value.clone(), None, room),
                    why: Link::to(&WHY)
                        .with("id", run.frame_id(site.frame))
                        .with("expr", path)
                        .with("step", step.0),
                },
                Input::Call(id) => {
                    let call = Summary::of(run, &lookup::frame_by_id(run, *id)?, room.at_most(20))?;
                    let args: Vec<_> = call.inputs.args.iter().map(|it| it.value.to_string()).collect();
                    Operand {
                        expr: format!("{}({})", short(&call.function), clip(&args.join(", "), 60)),
                        value: call.outcome.value.unwrap_or_else(|| Shown::new(Datum::Unit, None, room)),
                        why: Link::to(&WHY).with("id", call.id),
                    }
                }
            });
        }
        Ok(Self { kind: OriginKind::Computed, place: Some(Place::of(run, *site)?), operands })
    }
}

/// What `expr` names at the request's moment, or else the reason why nothing can be said of it.
pub(super) fn subject<'a>(
    run: &Run<'a>,
    film: &Film<'a>,
    moment: Moment,
) -> Result<std::result::Result<Held<'a>, (Shown, Vec<Gap>)>> {
    let path = asked_path(run.request.text("expr").unwrap_or_default())?;
    let shot = if let Moment::Before(step) = moment { Some(film.shot_at(step)) } else { None };
    let held = Held::of_path(run, film, &path, shot)?;
    if let Some(held) = held.clone().filter(|held| held.part().known().is_some()) {
        return Ok(Ok(held));
    }
    // This also refuses a name or a field that does not exist.
    let mut found = watch::value_at(run, &film.stored, &path, moment, Room::usual(run.request))?;
    let value = found.sightings.remove(0).value;
    if !value.is_missing() {
        let detail = format!("`{}` names no stored part that can be followed.", clip(&path.to_string(), 80));
        return Err(Error::bad_request(
            detail,
            "Write an index as a number or a key, or ask about what holds it.",
        ));
    }
    found.gaps.extend(value.is_limited().then(|| Gap::of_values(run, film.stored.frame.function)));
    Ok(held.filter(|_| !value.is_limited()).ok_or((value, found.gaps)))
}

/// The route of `return.items[0]`.
fn route_in_result(expr: &Expr) -> Option<Route> {
    let (owner, piece) = match expr {
        Expr::Fact(Fact::Return) => return Some(Route::default()),
        Expr::Field(owner, name) => (owner, format!(".{name}")),
        Expr::Index(owner, key) => (owner, format!("[{key}]")),
        _ => return None,
    };
    Some(route_in_result(owner)?.then(&Route::new(vec![piece])))
}

fn result<'a>(run: &Run<'a>, stored: &StoredFrame, route: Route) -> Result<Lead<'a>> {
    let Some(value) = stored.frame.value.filter(|_| stored.frame.outcome == OutcomeKind::Return) else {
        let detail = format!("Frame {} returned no value.", run.frame_id(stored.frame.id));
        let error = Error::bad_request(detail, "Give one of its variables as `expr`; its history has them:");
        return Err(error.offering(Link::to(&FRAME).with("id", run.frame_id(stored.frame.id))));
    };
    Lead::result(run, Film::read(run, stored)?, run.recording.value(value)?, route)
}

fn views(run: &Run, hops: &[Hop]) -> Result<Vec<HopView>> {
    let (mut views, mut folded_before, mut inferred) = (Vec::new(), 0, false);
    for (at, hop) in hops.iter().enumerate() {
        let is_argument = |at: usize| hops.get(at).is_some_and(|hop| hop.kind == HopKind::Argument);
        inferred |= hop.inferred;
        if run.request.folds() && [at.wrapping_sub(1), at, at + 1].into_iter().all(is_argument) {
            folded_before += 1;
            continue;
        }
        views.push(HopView {
            kind: hop.kind,
            path: clip(&hop.path, 200).into(),
            place: Place::of(run, hop.site)?,
            evidence: if std::mem::take(&mut inferred) { Evidence::Inferred } else { Evidence::Observed },
            folded_before: std::mem::take(&mut folded_before),
            maybe_other_thread: hop.contended,
        });
    }
    Ok(views)
}

fn answer(run: &Run) -> Result<String> {
    let (request, room) = (run.request, Room::usual(run.request));
    let (stored, typed) = (lookup::frame(run)?, request.text("expr").unwrap_or("return"));
    let moment = moment(run, &stored)?.unwrap_or(Moment::End);
    let lead = match route_in_result(&parse(typed)?) {
        Some(route) => Ok(result(run, &stored, route)?),
        None => {
            let film = Film::read(run, &stored)?;
            subject(run, &film, moment)?.map(|held| Lead::Variable(film, held))
        }
    };
    let (value, hops, end, mut gaps) = match lead.map(|lead| (lead.value(), lead)) {
        Ok((Some(value), lead)) => {
            let (hops, end) = trace(run, lead, &value)?;
            (Shown::new(value, None, room), hops, Some(end), Vec::new())
        }
        Ok((None, _)) => (
            Shown::new(Datum::missing(format!("not there, or {NOT_RECORDED}")), None, room),
            Vec::new(),
            None,
            Vec::new(),
        ),
        Err((value, gaps)) => (value, Vec::new(), None, gaps),
    };
    if let Some(End::Gap(gap)) = &end {
        gaps.push(gap.clone());
    }
    let (hops, origin) = (views(run, &hops)?, end.map(|end| Origin::of(run, &end, room)).transpose()?);

    // The operands follow the hops in one list of units, so that they too come in pages.
    let total = hops.len() + origin.as_ref().map_or(0, |origin| origin.operands.len());
    let first = request.offset().min(total);
    let again = run.again().without("file").without("test").with("id", run.frame_id(stored.frame.id));
    fit(request, total - first, room, |count, room| {
        let (last, mut value) = (first + count, value.clone());
        value.fit(room.at_most(VALUE_BYTES));
        let mut shown = hops[first.min(hops.len())..last.min(hops.len())].to_vec();
        shown.iter_mut().for_each(|hop| hop.place.fit(room));
        let mut origin = origin.clone().filter(|_| last == total || last > hops.len());
        if let Some(origin) = &mut origin {
            origin.operands = origin.operands[first.saturating_sub(hops.len())..last - hops.len()].to_vec();
            origin.operands.iter_mut().for_each(|it| it.value.fit(room.at_most(OPERAND_BYTES)));
            origin.place.iter_mut().for_each(|place| place.fit(room));
        }
        Why {
            frame: run.frame_id(stored.frame.id),
            function: run.function(stored.frame.function).name.clone(),
            expr: clip(typed, 200).into(),
            value,
            hops: shown,
            origin,
            rest: Rest::of_list(again.clone(), last, total, "hop"),
            gaps: Gaps::new(run, gaps.iter().cloned()),
            moment,
        }
    })
}

impl HopView {
    fn write(&self, text: &mut Text) {
        let (path, place) = (&self.path, &self.place);
        if self.folded_before > 0 {
            text.line(format!("  … passed down by {}", crate::text::counted(self.folded_before, "call")));
        }
        let what = match self.kind {
            HopKind::Assigned => format!("{path} set in {place}"),
            HopKind::Argument => format!("argument {path} of {}", place.call()),
            HopKind::Captured => format!("{path} as {} found it", place.call()),
            HopKind::Found => format!("{path} found changed in {place}"),
            HopKind::Returned | HopKind::Yielded if path.contains(['.', '[']) => format!("{path} of {place}"),
            HopKind::Returned => format!("returned by {place}"),
            HopKind::Yielded => format!("yielded by {place}"),
        };
        let evidence =
            if self.evidence == Evidence::Observed { "observed" } else { "inferred from equal values" };
        let thread = if self.maybe_other_thread { "; maybe by another thread" } else { "" };
        text.line(format!("← {what}  ({evidence}{thread})"));
        if !matches!(self.kind, HopKind::Argument | HopKind::Captured) && !place.source.is_empty() {
            text.line(format!("    {}", place.source));
        }
    }
}

impl Answer for Why {
    fn write(&self, text: &mut Text) {
        let when = if let Moment::Before(step) = self.moment {
            format!(" before @{}", step.0)
        } else {
            String::new()
        };
        text.line(format!(
            "{} = {} in {} [{}]{when}",
            self.expr,
            self.value,
            short(&self.function),
            self.frame
        ));
        self.hops.iter().for_each(|hop| hop.write(text));
        let mut last = self.hops.last().map(|hop| &hop.place);
        match &self.origin {
            None if self.hops.is_empty() && !self.rest.is_cut() => text.line("There is no value to follow."),
            None | Some(Origin { kind: OriginKind::Gap, .. }) => {}
            Some(Origin { place: Some(place), operands, .. }) => {
                if last.is_none_or(|last| last.step != place.step) {
                    text.line(format!("← written in {place}"));
                    text.line(format!("    {}", place.source));
                }
                last = Some(place);
                text.line(match operands.is_empty() {
                    true => {
                        "The trail ends there: it is a constant, or nothing recorded on that line holds it."
                    }
                    false => "It was computed there from:",
                });
                for operand in operands {
                    text.offer(format!("  {} = {}  why", operand.expr, operand.value), &operand.why);
                }
            }
            Some(Origin { kind: OriginKind::TooLong, .. }) => {
                text.line("The trail goes on; ask again from the last hop.")
            }
            Some(_) => text.line("The trail ends there: no recorded frame is known to have given it."),
        }
        self.rest.write(text);
        self.gaps.write(text);
        if let Some(last) = last.filter(|_| !self.rest.is_cut()) {
            text.offer("that call's history", &Link::to(&FRAME).with("id", &last.frame));
        }
    }
}
