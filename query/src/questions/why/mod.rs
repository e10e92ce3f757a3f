//! `/frames/{id}/why`

mod origin;
mod write;

use backstory_store::StoredFrame;
use backstory_store::model::OutcomeKind;
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::origin::Origin;
use super::eval::moment;
use super::frame::{FRAME, OrNotKept};
use crate::budget::{Room, fit};
use crate::expr::{Expr, Fact, Typed, parse};
use crate::gaps::{Gap, Gaps};
use crate::history::Moment;
use crate::link::Link;
use crate::origins::film::Film;
use crate::origins::held::{Held, asked_path};
use crate::origins::place::Place;
use crate::origins::route::Route;
use crate::origins::why::{End, Hop, HopKind, Lead, trace};
use crate::page::Rest;
use crate::question::{Answerer, FILE, FOLD, ID, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{clip, is_zero};
use crate::value::{Datum, NOT_RECORDED, Shown};
use crate::watch;
use crate::{Error, Result, lookup};

const VALUE_BYTES: usize = 120;
const OPERAND_BYTES: usize = 70;
/// Fewer calls than this, each returning what the next returned, are worth their lines.
const LEAST_PASSED_UP: usize = 3;

pub(crate) static WHY: Question = Question {
    name: "why",
    route: "/frames/{id}/why",
    summary: "Where a value came from, hop by hop through assignments, arguments, returns and fields",
    own: &[
        ID,
        Param::text(
            "expr",
            "A variable, a part of one or an expression: sum, self.items[3], a + b. Default: return, the call's result",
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
    /// The calls before it in this list that only passed the value down or up; `fold=false` lists them.
    #[serde(skip_serializing_if = "is_zero")]
    folded_before: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    maybe_other_thread: bool,
}

/// A whole answer, before it is cut into pages.
struct Found {
    value: Shown,
    hops: Vec<HopView>,
    origin: Option<Origin>,
    gaps: Vec<Gap>,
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

/// For each hop, whether it is in a call that only took the value from one call and gave it to another.
fn passing(hops: &[Hop]) -> Vec<bool> {
    let is = |at: usize, kind| hops.get(at).is_some_and(|hop| hop.kind == kind);
    let is_down =
        |at: usize| [at.wrapping_sub(1), at, at + 1].into_iter().all(|at| is(at, HopKind::Argument));
    let mut passing: Vec<_> = (0..hops.len()).map(is_down).collect();

    let is_up = |at: usize| {
        let is_own =
            |&later: &usize| is(later, HopKind::Assigned) && hops[later].site.frame == hops[at].site.frame;
        let end = at + 1 + (at + 1..).take_while(is_own).count();
        // A call that put the value into a container, or took it out of one, did more than pass it.
        let indexes = |at: usize| hops[at].path.matches('[').count();
        (is(at, HopKind::Returned) && is(end, HopKind::Returned) && indexes(at) == indexes(end))
            .then_some(end)
    };
    let mut first = 1;
    while first < hops.len() {
        let calls = std::iter::successors(Some(first), |&at| is_up(at));
        let (count, end) = calls.enumerate().last().unwrap_or((0, first));
        if count >= LEAST_PASSED_UP {
            passing[first..end].fill(true);
        }
        first = end + 1;
    }
    passing
}

fn views(run: &Run, hops: &[Hop]) -> Result<Vec<HopView>> {
    let (mut views, mut folded_before, mut inferred) = (Vec::new(), 0, false);
    for (hop, is_passing) in hops.iter().zip(passing(hops)) {
        inferred |= hop.inferred;
        if is_passing && run.request.folds() {
            folded_before += u64::from(hop.kind != HopKind::Assigned);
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

/// The trail of a path.
fn follow(run: &Run, stored: &StoredFrame, path: &Expr, moment: Moment, room: Room) -> Result<Found> {
    let lead = match route_in_result(path) {
        Some(route) => result(run, stored, route)?,
        None => {
            let film = Film::read(run, stored)?;
            match subject(run, &film, moment)? {
                Ok(held) => Lead::Variable(film, held),
                Err((value, gaps)) => return Ok(Found { value, hops: Vec::new(), origin: None, gaps }),
            }
        }
    };
    let Some(value) = lead.value() else {
        let value = Shown::new(Datum::missing(format!("not there, or {NOT_RECORDED}")), None, room);
        return Ok(Found { value, hops: Vec::new(), origin: None, gaps: Vec::new() });
    };
    let (hops, end) = trace(run, lead, &value, true)?;
    Ok(Found {
        value: Shown::new(value, None, room),
        hops: views(run, &hops)?,
        origin: Some(Origin::of(run, &end, room)?),
        gaps: if let End::Gap(gap) = end { vec![gap] } else { Vec::new() },
    })
}

fn answer(run: &Run) -> Result<String> {
    let (request, room) = (run.request, Room::usual(run.request));
    let (stored, typed) = (lookup::frame(run)?, request.text("expr").unwrap_or("return"));
    let moment = moment(run, &stored)?.unwrap_or(Moment::End);
    let expr = parse(typed)?;
    let Found { value, hops, origin, gaps } = if expr.is_path() {
        follow(run, &stored, &expr, moment, room)?
    } else {
        let mut found = watch::value_at(run, &stored, Typed::parse(typed)?, moment, room)?;
        let origin = Some(Origin::of_request(run, &stored, &expr, moment, room)?);
        Found { value: found.sightings.remove(0).value, hops: Vec::new(), origin, gaps: found.gaps }
    };

    // The operands follow the hops in one list of units, so that they too come in pages.
    let total = hops.len() + origin.as_ref().map_or(0, |origin| origin.operands.len());
    let first = request.offset().min(total);
    let again = run.again_about(stored.frame.id);
    fit(request, total - first, room, |count, room| {
        let (last, mut value) = (first + count, value.clone());
        value.fit(room.at_most(VALUE_BYTES));
        let mut shown = hops[first.min(hops.len())..last.min(hops.len())].to_vec();
        shown.iter_mut().for_each(|hop| hop.place.fit(room));
        let mut origin = origin.clone().filter(|_| last == total || last > hops.len());
        if let Some(origin) = &mut origin {
            origin.operands = origin.operands[first.saturating_sub(hops.len())..last - hops.len()].to_vec();
            origin.operands.iter_mut().for_each(|it| it.value.fit(room.at_most(OPERAND_BYTES)));
            origin.place.iter_mut().chain(&mut origin.branch).for_each(|place| place.fit(room));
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
