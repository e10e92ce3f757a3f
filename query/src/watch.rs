//! The values of variables and expressions over the course of one frame.

use backstory_store::model::{Action, Role, Step, ValueId, VariableId};
use backstory_store::{StoredFrame, Value};
use foldhash::HashMap;

use crate::budget::{Gauge, Room};
use crate::expr::{Expr, Failure, evaluate};
use crate::gaps::Gap;
use crate::history::{State, Walk};
use crate::run::Run;
use crate::text::listed;
use crate::value::{Datum, NOT_RECORDED, Shown, is_gone, length_type};
use crate::{Error, Result, names, unbound};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Moment {
    Before(Step),
    End,
}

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

/// A name, and the function's variables that have it.
struct Bindings<'a> {
    name: &'a str,
    variables: Vec<VariableId>,
}

type Held = Option<(VariableId, ValueId)>;

/// The function's names, in the order of their first declaration.
fn bindings<'a>(run: &Run<'a>, stored: &StoredFrame) -> Result<Vec<Bindings<'a>>> {
    let all = (0..).map(VariableId).zip(run.recording.variables()?);
    let is_named = |role| !matches!(role, Role::Return | Role::Yield | Role::Raise);
    let mut own: Vec<_> =
        all.filter(|(_, it)| it.function == stored.frame.function && is_named(it.role)).collect();
    own.sort_by_key(|(_, it)| (it.role == Role::Global, it.role == Role::Local, it.line));
    let mut names: Vec<Bindings> = Vec::new();
    for (id, variable) in own {
        match names.iter_mut().find(|known| known.name == variable.name) {
            Some(known) => known.variables.push(id),
            None => names.push(Bindings { name: &variable.name, variables: vec![id] }),
        }
    }
    Ok(names)
}

/// An expression, checked against the names of one function.
struct Watch<'a> {
    run: &'a Run<'a>,
    expr: Expr,
    /// The names that it uses, its root first.
    names: Vec<Bindings<'a>>,
}

impl<'a> Watch<'a> {
    fn new(run: &'a Run<'a>, stored: &StoredFrame, expr: &Expr) -> Result<Self> {
        let mut names = bindings(run, stored)?;
        let expr = expr.with_dotted_names(&|name| {
            let known = names.iter().find(|known| known.name == name)?;
            Some(run.variable(known.variables[0]).ok()?.role)
        });
        let root = expr.root().unwrap_or_default();
        if !names.iter().any(|known| known.name == root) {
            if let Some(error) = unbound::explain(run, stored, root)? {
                return Err(error);
            }
            let function = &run.function(stored.frame.function).name;
            let near = names::nearest(root, names.iter().map(|known| (known.name, known.name)));
            let near = near.first().map(|near| format!("Did you mean `{near}`? ")).unwrap_or_default();
            let known = if names.is_empty() {
                "none".to_owned()
            } else {
                listed(names.iter().map(|it| it.name), 1_000)
            };
            let detail = format!("{function} has no variable `{root}`.");
            return Err(Error::bad_request(detail, format!("{near}Its variables: {known}.")));
        }
        let used = expr.names();
        names.retain(|known| used.contains(&known.name));
        names.sort_by_key(|known| known.name != root);
        Ok(Self { run, expr, names })
    }

    /// `held` goes with `names`.
    fn evaluate(&self, held: &[Held]) -> Result<std::result::Result<Datum, Failure>> {
        let load = |held: &Held| held.map(|(_, value)| self.run.recording.value(value)).transpose();
        let values: Vec<Option<Value>> = held.iter().map(load).collect::<std::result::Result<_, _>>()?;
        Ok(evaluate(&self.expr, &|name| {
            Some(values[self.names.iter().position(|known| known.name == name)?].clone())
        }))
    }

    fn show(&self, datum: Datum, held: &[Held], room: Room) -> Result<Shown> {
        let declared = |variable| Ok::<_, Error>(self.run.variable(variable)?.type_name.as_deref());
        let type_name = match (&self.expr, held[0]) {
            (Expr::Variable(_), Some((variable, _))) => declared(variable)?,
            // No binding has a value, so the type is known only if they agree on it.
            (Expr::Variable(_), None) => {
                let types =
                    self.names[0].variables.iter().map(|&it| declared(it)).collect::<Result<Vec<_>>>()?;
                types[0].filter(|_| types.iter().all(|other| *other == types[0]))
            }
            (Expr::Length(_), _) => {
                let variable = self.run.variable(self.names[0].variables[0])?;
                Some(length_type(self.run.function(variable.function).language))
            }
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
    is_evaluated: bool,
    latest: Option<Datum>,
    ever_suited: bool,
    unsuited: Option<String>,
}

impl Series<'_> {
    fn look(&mut self, state: &State, step: Step, line: u32) -> Result<()> {
        let now = self.watch.names.iter().map(|known| state.innermost(&known.variables));
        if self.found.goes_on
            || now.clone().eq(self.held.iter().copied())
            || now.clone().any(|held| held.is_none())
        {
            return Ok(());
        }
        // Before the page's start only the last value matters, so none is loaded until then.
        if step >= self.from && !self.is_evaluated {
            self.latest = self.evaluate()?;
        }
        self.held.clear();
        self.held.extend(self.watch.names.iter().map(|known| state.innermost(&known.variables)));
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
        Ok(match self.watch.evaluate(&self.held)? {
            Ok(datum) => {
                self.ever_suited = true;
                Some(datum)
            }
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
pub(crate) fn series(run: &Run, stored: &StoredFrame, expr: &Expr, room: Room) -> Result<Found> {
    let mut series = Series {
        watch: Watch::new(run, stored, expr)?,
        from: Step(run.request.number("from").unwrap_or(0)),
        room,
        gauge: Gauge::new(run.request),
        found: Found::default(),
        held: Vec::new(),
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
        let line = state.point().line;
        state.enter(beat);
        // Leaving a scope brings a hidden variable back; the line that ended the scope did that.
        series.look(&state, previous, line)?;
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

/// The variables of a frame at one moment.
struct Snapshot<'a> {
    run: &'a Run<'a>,
    state: State<'a>,
    step: Step,
    /// For the end: each variable's latest step and two latest values, whether or not it is in scope.
    last: HashMap<VariableId, (Step, ValueId, Option<ValueId>)>,
    /// The latest gap, before which nothing is known.
    gap: Option<Step>,
}

impl<'a> Snapshot<'a> {
    fn take(run: &'a Run<'a>, stored: &StoredFrame, moment: Moment) -> Result<Self> {
        let step = if let Moment::Before(step) = moment { step } else { stored.frame.end };
        let mut snapshot =
            Self { run, state: State::new(run, &stored.frame)?, step, last: HashMap::default(), gap: None };
        let mut walk = Walk::new(run.recording, stored)?;
        while let Some(beat) = walk.next(drop)? {
            snapshot.state.enter(beat);
            if beat.action == Some(Action::Gap) {
                snapshot.gap = Some(beat.step);
                snapshot.last.clear();
            }
            let is_there = moment != Moment::End && beat.spans(step);
            // A line's changes come after its callees, and a gap's values after all that it dropped.
            if is_there && matches!(beat.action, Some(Action::Visit(_) | Action::Gap)) {
                break;
            }
            for change in &beat.changes {
                let before = snapshot.state.apply(change);
                // A resumption restates what is gone, which must not push out the value before that.
                if moment == Moment::End && before != Some(change.value) {
                    snapshot.last.insert(change.variable, (beat.step, change.value, before));
                }
            }
            if is_there {
                break;
            }
        }
        Ok(snapshot)
    }

    fn held(&self, name: &Bindings) -> Result<Held> {
        let latest = || {
            name.variables
                .iter()
                .copied()
                .filter(|it| self.last.contains_key(it))
                .max_by_key(|it| self.last[it].0)
        };
        let in_scope = self.state.innermost(&name.variables);
        let Some(variable) = in_scope.map(|(variable, _)| variable).or_else(latest) else { return Ok(None) };
        Ok(match self.last.get(&variable) {
            None => in_scope,
            // Nearly all that owns memory is dropped at the end; its last value is the one before that.
            Some(&(_, value, Some(before))) if is_gone(&self.run.recording.value(value)?) => {
                Some((variable, before))
            }
            Some(&(_, value, _)) => Some((variable, value)),
        })
    }

    fn sighting(&self, name: Option<&str>, value: Shown) -> Sighting {
        Sighting { name: name.map(str::to_owned), step: self.step, line: self.state.point().line, value }
    }

    fn gaps(&self, stored: &StoredFrame) -> Result<Vec<Gap>> {
        self.gap.iter().map(|&step| Gap::at(self.run, step, stored.frame.thread)).collect()
    }
}

pub(crate) fn value_at(
    run: &Run,
    stored: &StoredFrame,
    expr: &Expr,
    moment: Moment,
    room: Room,
) -> Result<Found> {
    let watch = Watch::new(run, stored, expr)?;
    let snapshot = Snapshot::take(run, stored, moment)?;
    let held = watch.names.iter().map(|name| snapshot.held(name)).collect::<Result<Vec<_>>>()?;
    let is_argument = run.variable(watch.names[0].variables[0])?.role == Role::Argument;
    let mut gaps = Vec::new();
    let datum = match watch.evaluate(&held)? {
        Ok(datum) => datum,
        Err(Failure::Missing(reason)) => Datum::missing(reason),
        Err(Failure::Unsuited(why)) => return Err(unsuited(&why)),
        Err(Failure::Unassigned) if snapshot.gap.is_some() || is_argument && held[0].is_none() => {
            gaps = snapshot.gaps(stored)?;
            Datum::missing(NOT_RECORDED)
        }
        Err(Failure::Unassigned) => Datum::missing("not assigned, or out of scope"),
    };
    Ok(Found {
        sightings: vec![snapshot.sighting(None, watch.show(datum, &held, room)?)],
        goes_on: false,
        gaps,
    })
}

pub(crate) fn variables_at(run: &Run, stored: &StoredFrame, moment: Moment, room: Room) -> Result<Found> {
    let snapshot = Snapshot::take(run, stored, moment)?;
    let arguments = &run.point(stored.frame.entry)?.variables;
    let mut sightings = Vec::new();
    for name in bindings(run, stored)? {
        let (variable, datum) =
            match (snapshot.held(&name)?, name.variables.iter().find(|it| arguments.contains(it))) {
                (Some((variable, value)), _) => (variable, run.recording.value(value)?.into()),
                (None, Some(&it)) if run.variable(it)?.role == Role::Argument => {
                    (it, Datum::missing(NOT_RECORDED))
                }
                _ => continue,
            };
        let value = Shown::new(datum, run.variable(variable)?.type_name.as_deref(), room);
        sightings.push(snapshot.sighting(Some(name.name), value));
    }
    Ok(Found { sightings, goes_on: false, gaps: snapshot.gaps(stored)? })
}
