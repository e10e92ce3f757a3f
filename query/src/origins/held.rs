//! What a variable held at some moment of a frame, found by looking back from there.

use backstory_store::Value;
use backstory_store::model::{Action, Change, Language, Role, Step, Variable};

use super::film::Film;
use super::route::{Part, Route, is_alike};
use crate::expr::{Expr, key_text, parse};
use crate::history::entry_changes;
use crate::run::Run;
use crate::text::clip;
use crate::value::is_gone;
use crate::{Error, Result, receiver};

/// Of the calls that one line made, so many are looked at, from the last.
pub(crate) const MOST_CALLS: usize = 256;

/// A part of the value that one change gave a variable.
#[derive(Clone)]
pub(crate) struct Held<'a> {
    /// The change's position in its film.
    pub at: usize,
    pub change: Change,
    pub variable: &'a Variable,
    pub whole: Value,
    pub route: Route,
}

impl<'a> Held<'a> {
    pub fn new(run: &Run<'a>, film: &Film, at: usize, route: Route) -> Result<Self> {
        let change = film.changes[at].1;
        let (variable, whole) = (run.variable(change.variable)?, run.recording.value(change.value)?);
        Ok(Self { at, change, variable, whole, route })
    }

    pub fn part(&self) -> Part {
        self.route.follow(&self.whole)
    }

    pub fn path(&self) -> String {
        self.route.from(&self.variable.name)
    }

    /// The same variable before this change, unless it had no value then.
    pub fn earlier(&self, run: &Run<'a>, film: &Film) -> Result<Option<Self>> {
        let before = film.changes[..self.at].iter().rposition(|(_, it)| it.variable == self.change.variable);
        let before = before.filter(|&at| lasts(film, at, self.variable, film.changes[self.at].0));
        before.map(|at| Self::new(run, film, at, self.route.clone())).transpose()
    }

    /// The variable of this name before `shot` ran or, for `None`, when it last had a value.
    pub fn named(run: &Run<'a>, film: &Film, name: &str, shot: Option<usize>) -> Result<Option<Self>> {
        let variables = run.recording.variables()?;
        let variable = |at: usize| &variables[film.changes[at].1.variable.0 as usize];
        let Some(shot) = shot else {
            for at in (0..film.changes.len()).rev().filter(|&at| variable(at).name == name) {
                let held = Self::new(run, film, at, Route::default())?;
                if !is_gone(&held.whole) {
                    return Ok(Some(held));
                }
            }
            return Ok(None);
        };
        // What the entry or a resumption found was there before the next line ran.
        let is_line = matches!(film.shots[shot].action, Some(Action::Visit(_) | Action::Gap));
        let count = film.changes.partition_point(|(at, _)| *at < shot + usize::from(!is_line));
        let in_scope = film.point(shot).variables.iter().rev();
        let in_scope = in_scope.filter(|id| variables[id.0 as usize].name == name);
        let latest = in_scope.filter_map(|&id| (0..count).rfind(|&at| film.changes[at].1.variable == id));
        let unlisted = std::iter::once_with(|| (0..count).rfind(|&at| variable(at).name == name)).flatten();
        let found = latest.chain(unlisted).find(|&at| lasts(film, at, variable(at), shot));
        found.map(|at| Self::new(run, film, at, Route::default())).transpose()
    }

    /// The field that a bare name means in a Java method, unless a variable has that name.
    fn of_receiver(run: &Run<'a>, film: &Film, name: &str, shot: Option<usize>) -> Result<Option<Self>> {
        if run.function(film.stored.frame.function).language != Language::Java {
            return Ok(None);
        }
        Ok(Self::named(run, film, receiver::THIS, shot)?.and_then(|this| {
            let pieces =
                receiver::way_in(&this.whole, name)?.iter().map(|field| format!(".{field}")).collect();
            Some(Self { route: Route::new(pieces), ..this })
        }))
    }

    /// What a path such as `self.items[i]` named. An index that is a variable is replaced by its value.
    pub fn of_path(run: &Run<'a>, film: &Film, path: &Expr, shot: Option<usize>) -> Result<Option<Self>> {
        let (owner, piece) = match path {
            Expr::Variable(name) => {
                return match Self::named(run, film, name, shot)? {
                    None => Self::of_receiver(run, film, name, shot),
                    variable => Ok(variable),
                };
            }
            Expr::Field(owner, name) => {
                // A variable's name may have dots.
                if let Some(held) = Self::named(run, film, &path.to_string(), shot)? {
                    return Ok(Some(held));
                }
                (owner, format!(".{name}"))
            }
            Expr::Index(owner, key) => {
                let held = Self::of_path(run, film, key, shot)?;
                let printed = held.and_then(|held| key_text(&held.part().known()?, usize::MAX));
                (owner, format!("[{}]", printed.unwrap_or_else(|| key.to_string())))
            }
            _ => return Ok(None),
        };
        let owner = Self::of_path(run, film, owner, shot)?;
        Ok(owner.map(|held| Self { route: held.route.then(&Route::new(vec![piece])), ..held }))
    }
}

/// Whether a change still held at `shot`: no steps were dropped since, and its scope did not end.
fn lasts(film: &Film, at: usize, variable: &Variable, shot: usize) -> bool {
    let (since, change) = &film.changes[at];
    (since + 1..=shot).all(|later| match film.shots[later].action {
        Some(Action::Gap) => false,
        Some(Action::Visit(_)) => {
            variable.role != Role::Local || film.point(later).variables.contains(&change.variable)
        }
        _ => true,
    })
}

/// The request's `expr`, which must name a place.
pub(crate) fn asked_path(typed: &str) -> Result<Expr> {
    let hint = "Give a variable or a part of one, such as sum, self.pos or items[3].";
    let refusal = || Error::bad_request(format!("`{}` is computed, not stored.", clip(typed, 80)), hint);
    Some(parse(typed)?).filter(|expr| expr.is_path() && expr.root().is_some()).ok_or_else(refusal)
}

/// Java's static field is `count` in its own class's methods, and `Cart.count` in the others.
pub(super) fn is_same_global(run: &Run, left: &Variable, right: &Variable) -> bool {
    let in_full = |variable: &Variable| {
        let method = run.function(variable.function).name.trim_end_matches(".<lambda>");
        match method.rsplit('.').nth(1).filter(|_| !variable.name.contains('.')) {
            Some(class) => format!("{class}.{}", variable.name),
            None => variable.name.clone(),
        }
    };
    (left.role, right.role) == (Role::Global, Role::Global)
        && match run.function(left.function).language {
            Language::Java => in_full(left) == in_full(right),
            _ => left.name == right.name,
        }
}

/// A callee that changed a part of its caller's variable.
pub(crate) struct Writer<'a> {
    pub film: Film<'a>,
    /// That part in the callee, at its end.
    pub held: Held<'a>,
    /// It is known to be the same object, and not only an equal one.
    pub is_observed: bool,
}

/// The last call from `shot` that began before `limit`, was given `before` or a part of it on the way
/// to its end, and left `value` there.
pub(crate) fn writer<'a>(
    run: &Run<'a>,
    (film, shot, limit): (&Film, usize, Step),
    before: &Held,
    value: &Value,
) -> Result<Option<Writer<'a>>> {
    let calls = film.calls(shot, shot);
    let stages = if calls.is_empty() { Vec::new() } else { before.route.stages(&before.whole) };
    for &call in calls.iter().rev().filter(|call| call.step() < limit).take(MOST_CALLS) {
        let Some(stored) = run.recording.frame(call)? else { continue };
        for given in entry_changes(run.recording, &stored)? {
            let (whole, variable) = (run.recording.value(given.value)?, run.variable(given.variable)?);
            let is_same_type = whole.shape().type_name == before.whole.shape().type_name;
            let is_observed = given.object != 0 && given.object == before.change.object && is_same_type
                || is_same_global(run, variable, before.variable);
            // A callee that assigns to its own copy of plain data changes nothing for its caller.
            let is_copy = given.object == 0 && variable.role == Role::Argument;
            let route = match stages.iter().find(|(stage, _)| is_alike(stage, &whole)) {
                _ if is_observed => &before.route,
                Some((_, rest)) if !is_copy => rest,
                _ => continue,
            };
            if route.follow(&whole).is(value) {
                continue;
            }
            let film = Film::read(run, &stored)?;
            let is_it = |change: &Change| {
                change.variable == given.variable
                    && (change.object == given.object || variable.role != Role::Argument)
            };
            let Some(last) = film.changes.iter().rposition(|(_, change)| is_it(change)) else { continue };
            let mut held = Held::new(run, &film, last, route.clone())?;
            if is_gone(&held.whole) {
                held = held.earlier(run, &film)?.unwrap_or(held);
            }
            if held.part().is(value) {
                return Ok(Some(Writer { film, held, is_observed }));
            }
        }
    }
    Ok(None)
}
