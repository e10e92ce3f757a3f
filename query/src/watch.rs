//! The values of variables and expressions over the course of one frame.

use backstory_store::StoredFrame;
use backstory_store::model::{Action, Role, Step, Variable};

use crate::bindings::{Bindings, Held, bindings};
use crate::budget::{Gauge, Room};
use crate::expr::{Checked, Expr, Failure, Locals, Now, Scope, Typed};
use crate::gaps::Gap;
use crate::history::{Moment, Snapshot, State, Walk};
use crate::run::Run;
use crate::value::{Datum, NOT_RECORDED, Shown, length_type};
use crate::{Error, Result};

pub(crate) struct Sighting {
    pub name: Option<String>,
    pub step: Step,
    pub line: u32,
    pub value: Shown,
}

#[derive(Default)]
pub(crate) struct Found {
    pub sightings: Vec<Sighting>,
    /// The search was broken off, and the last sighting only marks where.
    pub goes_on: bool,
    pub gaps: Vec<Gap>,
}

/// An expression, checked against the names of one function.
struct Watch<'a> {
    run: &'a Run<'a>,
    scope: Scope<'a>,
    checked: Checked<'a>,
}

impl<'a> Watch<'a> {
    fn new(run: &'a Run<'a>, stored: &StoredFrame, typed: Typed) -> Result<Self> {
        let checked = Checked::new(run, stored, &typed, Locals::Anywhere)?;
        Ok(Self { run, scope: Scope::new(run, stored), checked })
    }

    /// `held` goes with the expression's names.
    fn evaluate(&self, held: &[Held]) -> std::result::Result<Datum, Failure> {
        let names = &self.checked.names;
        let held = |name: &Bindings| *held.get(names.iter().position(|known| known.name == name.name)?)?;
        self.checked.evaluate(&self.scope, Now::With(&held))
    }

    fn show(&self, datum: Datum, held: &[Held], room: Room) -> Result<Shown> {
        let declared = |variable| Ok::<_, Error>(self.run.variable(variable)?.type_name.as_deref());
        let type_name = match (&self.checked.expr, held.first().copied().flatten()) {
            (Expr::Variable(_), Some((variable, _))) => declared(variable)?,
            // No binding has a value, so the type is known only if they agree on it.
            (Expr::Variable(_), None) => {
                let types = self.checked.names[0]
                    .variables
                    .iter()
                    .map(|&it| declared(it))
                    .collect::<Result<Vec<_>>>()?;
                types[0].filter(|_| types.iter().all(|other| *other == types[0]))
            }
            (Expr::Length(_), _) => Some(length_type(self.scope.language())),
            _ => None,
        };
        Ok(Shown::new(datum, type_name, room))
    }
}

fn unsuited(why: &str) -> Error {
    Error::bad_request(format!("{why}."), "Ask for the whole variable to see what it holds.")
}

/// Collects each value of an expression that differs from the one before.
struct Series<'a> {
    watch: Watch<'a>,
    from: Step,
    room: Room,
    gauge: Gauge,
    found: Found,
    /// The latest state in which the expression's root had a value, and whether it was evaluated.
    held: Vec<Held>,
    has_looked: bool,
    is_evaluated: bool,
    latest: Option<Datum>,
    ever_suited: bool,
    unsuited: Option<String>,
}

impl Series<'_> {
    fn look(&mut self, state: &State, step: Step, line: u32) -> Result<()> {
        let now = self.watch.checked.names.iter().map(|known| state.innermost(&known.variables));
        if self.found.goes_on
            || self.has_looked && now.clone().eq(self.held.iter().copied())
            || self.watch.checked.expr.root().is_some() && now.clone().any(|held| held.is_none())
        {
            return Ok(());
        }
        // Before the page's start only the last value matters, so none is loaded until then.
        if step >= self.from && !self.is_evaluated {
            self.latest = self.evaluate()?;
        }
        self.has_looked = true;
        self.held.clear();
        self.held.extend(self.watch.checked.names.iter().map(|known| state.innermost(&known.variables)));
        self.is_evaluated = step >= self.from;
        if self.is_evaluated
            && let Some(datum) = self.evaluate()?.filter(|datum| Some(datum) != self.latest.as_ref())
        {
            let value = self.watch.show(datum.clone(), &self.held, self.room)?;
            self.found.goes_on =
                self.gauge.is_full() && self.found.sightings.last().is_some_and(|it| it.step < step);
            self.gauge.add(value.bytes() + 10);
            self.found.sightings.push(Sighting { name: None, step, line, value });
            self.latest = Some(datum);
        }
        Ok(())
    }

    fn evaluate(&mut self) -> Result<Option<Datum>> {
        Ok(match self.watch.evaluate(&self.held) {
            Ok(datum) => {
                self.ever_suited = true;
                Some(datum)
            }
            Err(Failure::Broken(error)) => return Err(error),
            Err(Failure::Unassigned) => None,
            Err(Failure::Missing(reason)) => Some(Datum::missing(reason)),
            Err(Failure::Unsuited(why)) => {
                self.unsuited.get_or_insert_with(|| why.clone());
                Some(Datum::missing(why))
            }
        })
    }
}

/// Each value that `expr` took, from the request's `from` on.
pub(crate) fn series(run: &Run, stored: &StoredFrame, expr: impl Into<Typed>, room: Room) -> Result<Found> {
    let mut series = Series {
        watch: Watch::new(run, stored, expr.into())?,
        from: Step(run.request.number("from").unwrap_or(0)),
        room,
        gauge: Gauge::new(run.request),
        found: Found::default(),
        held: Vec::new(),
        has_looked: false,
        is_evaluated: true,
        latest: None,
        ever_suited: false,
        unsuited: None,
    };
    let (mut walk, mut state) = (Walk::new(run.recording, stored)?, State::new(run, &stored.frame)?);
    let mut previous = stored.frame.id.step();
    while !series.found.goes_on
        && let Some(beat) = walk.next(drop)?
    {
        run.deadline.check()?;
        let line = state.point().line;
        state.enter(beat);
        // Leaving a scope brings a hidden variable back; the line that ended the scope did that.
        if beat.action.is_some() {
            series.look(&state, previous, line)?;
        }
        for change in &beat.changes {
            state.apply(change);
            if beat.action.is_some() {
                series.look(&state, beat.step, state.point().line)?;
            }
        }
        series.look(&state, beat.step, state.point().line)?;
        if beat.action == Some(Action::Gap) && beat.step >= series.from {
            series.found.gaps.push(Gap::at(run, beat.step, stored.frame.thread)?);
        }
        previous = beat.step;
    }
    match series.unsuited {
        Some(why) if !series.ever_suited && series.from == Step(0) => Err(unsuited(&why)),
        _ => Ok(series.found),
    }
}

pub(crate) fn value_at(
    run: &Run,
    stored: &StoredFrame,
    expr: impl Into<Typed>,
    moment: Moment,
    room: Room,
) -> Result<Found> {
    let watch = Watch::new(run, stored, expr.into())?;
    let snapshot = Snapshot::take(run, stored, moment)?;
    let held =
        watch.checked.names.iter().map(|name| snapshot.held(&name.variables)).collect::<Result<Vec<_>>>()?;
    let first = watch.checked.names.first().map(|name| run.variable(name.variables[0])).transpose()?;
    let is_argument = first.is_some_and(|variable| variable.role == Role::Argument);
    let mut gaps = Vec::new();
    let datum = match watch.evaluate(&held) {
        Ok(datum) => datum,
        Err(Failure::Missing(reason)) => Datum::missing(reason),
        Err(Failure::Unsuited(why)) => return Err(unsuited(&why)),
        Err(Failure::Unassigned) if snapshot.follows_gap() || is_argument && held[0].is_none() => {
            gaps = snapshot.gaps(stored)?;
            Datum::missing(NOT_RECORDED)
        }
        Err(failure) => Datum::missing(failure.reason()?),
    };
    Ok(Found {
        sightings: vec![sighting(&snapshot, None, watch.show(datum, &held, room)?)],
        goes_on: false,
        gaps,
    })
}

fn sighting(snapshot: &Snapshot, name: Option<&str>, value: Shown) -> Sighting {
    Sighting { name: name.map(str::to_owned), step: snapshot.step(), line: snapshot.line(), value }
}

/// Each name that has a value, and each argument.
pub(crate) fn variables_of<'a>(
    run: &Run<'a>,
    stored: &StoredFrame,
    snapshot: &Snapshot,
    room: Room,
) -> Result<Vec<(&'a Variable, Shown)>> {
    let arguments = &run.point(stored.frame.entry)?.variables;
    let mut variables = Vec::new();
    for name in bindings(run, stored)? {
        let (variable, datum) = match (
            snapshot.held(&name.variables)?,
            name.variables.iter().find(|it| arguments.contains(it)),
        ) {
            (Some((variable, value)), _) => (variable, run.recording.value(value)?.into()),
            (None, Some(&it)) if run.variable(it)?.role == Role::Argument => {
                (it, Datum::missing(NOT_RECORDED))
            }
            _ => continue,
        };
        let variable = run.variable(variable)?;
        variables.push((variable, Shown::new(datum, variable.type_name.as_deref(), room)));
    }
    Ok(variables)
}

pub(crate) fn variables_at(run: &Run, stored: &StoredFrame, moment: Moment, room: Room) -> Result<Found> {
    let snapshot = Snapshot::take(run, stored, moment)?;
    let variables = variables_of(run, stored, &snapshot, room)?.into_iter();
    let sightings = variables.map(|(variable, value)| sighting(&snapshot, Some(&variable.name), value));
    Ok(Found { sightings: sightings.collect(), goes_on: false, gaps: snapshot.gaps(stored)? })
}
