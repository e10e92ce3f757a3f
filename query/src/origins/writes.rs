//! Every change to one object or field, whichever variable it was seen through.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use backstory_store::model::{
    Action, Change, FrameId, Language, Role, ShapeKind, Step, TestId, ThreadId, VariableId,
};
use backstory_store::{StoredFrame, Value};
use foldhash::{HashMap, HashSet};

use super::film::Film;
use super::held::{Held, is_same_global, writer};
use super::place::Site;
use super::route::{Part, Route, is_unchanged};
use crate::Result;
use crate::run::Run;
use crate::scan;
use crate::value::is_dynamic;

/// How many calls deep a part is followed by its value alone.
const DEEPEST: u32 = 64;
/// In steps.
const FIRST_WINDOW: u64 = 256;
const WIDENING: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum How {
    /// Nothing earlier is known.
    First,
    Written,
    /// It differed from the sighting at this step, and no frame saw it change.
    Unwatched(Step),
}

pub(crate) struct Sighting<'a> {
    pub how: How,
    pub site: Site,
    /// The value was there before this step.
    pub time: Step,
    pub held: Held<'a>,
    /// `None` if there is no such field or key.
    pub value: Option<Value>,
    pub before: Option<Value>,
    pub test: Option<TestId>,
    pub thread: ThreadId,
    /// The variable was taken for an alias because its values are equal.
    pub inferred: bool,
    depth: u32,
    /// A line gave it to a local variable.
    is_binding: bool,
}

impl Sighting<'_> {
    /// At one time, the innermost frame comes first.
    fn order(&self) -> (Step, Reverse<u32>) {
        (self.time, Reverse(self.depth))
    }
}

#[derive(Default)]
pub(crate) struct Writes<'a> {
    pub sightings: Vec<Sighting<'a>>,
    /// A frame in which it lay beyond the limits on values.
    pub limited: Option<Site>,
    /// Changes at its address that seem to be those of other objects.
    pub of_others: usize,
}

/// Which changes are of the watched object.
#[derive(Default)]
struct Aliases {
    /// Its identity, with its type, since an object and its first field share an address.
    object: Option<(u64, String)>,
    variables: HashSet<VariableId>,
}

struct Watcher<'a, 'r> {
    run: &'r Run<'a>,
    found: Writes<'a>,
    /// The sightings outside these steps are incomplete.
    window: RangeInclusive<Step>,
}

impl Aliases {
    fn may_cover(&self, change: &Change) -> bool {
        self.object.as_ref().is_some_and(|(object, _)| *object == change.object)
            || self.variables.contains(&change.variable)
    }

    fn covers(&self, held: &Held) -> bool {
        self.variables.contains(&held.change.variable)
            || self
                .object
                .as_ref()
                .is_none_or(|(_, type_name)| *type_name == held.whole.content().shape().type_name)
    }

    fn of(run: &Run, subject: &Held) -> Result<Self> {
        let (mut aliases, variable) = (Self::default(), subject.variable);
        let function = run.function(variable.function);
        if variable.role == Role::Global {
            let all = (0..).map(VariableId).zip(run.recording.variables()?);
            let same = all.filter(|(_, it)| {
                is_same_global(run, variable, it)
                    && (function.language == Language::Java
                        || run.function(it.function).file == function.file)
            });
            aliases.variables = same.map(|(id, _)| id).collect();
        }
        if subject.change.object != 0 {
            aliases.object = Some((subject.change.object, subject.whole.content().shape().type_name.clone()));
        }
        Ok(aliases)
    }

    /// When the subject was seen, if another object may have had its address at another time. Only the address
    /// of an instance whose `__init__` is recorded is sure to be its own.
    fn held_at(&self, run: &Run, film: &Film, subject: &Held) -> Option<Step> {
        let is_own = is_dynamic(run.function(subject.variable.function).language)
            && subject.whole.kind() == ShapeKind::Record;
        (self.variables.is_empty() && self.object.is_some() && !is_own)
            .then(|| film.shots[film.changes[subject.at].0].until)
    }
}

/// The changes to what `subject` names in `film`, as seen by the frames that began within `span`.
pub(crate) fn collect<'a>(
    run: &Run<'a>,
    film: &Film<'a>,
    subject: &Held<'a>,
    span: RangeInclusive<FrameId>,
) -> Result<Writes<'a>> {
    let mut aliases = Aliases::of(run, subject)?;
    let mut watcher = Watcher { run, found: Writes::default(), window: Step(0)..=Step(u64::MAX) };
    if aliases.object.is_none() && aliases.variables.is_empty() {
        aliases.variables.insert(subject.change.variable);
        watcher.watch(film, &aliases, &subject.route, 0)?;
    } else {
        scan::within(run, span, |stored| watcher.visit(stored, film, &aliases, &subject.route))?;
    }
    Ok(merge(watcher.found, &aliases, aliases.held_at(run, film, subject)))
}

/// The last change up to `until` that [`collect`] would find from the frame `from` on, for an object or a global.
///
/// A change is known by the other value before it, so a window before `until` is widened until it holds both.
pub(crate) fn last<'a>(
    run: &Run<'a>,
    film: &Film<'a>,
    subject: &Held<'a>,
    from: FrameId,
    until: Step,
) -> Result<Option<Sighting<'a>>> {
    let (aliases, mut width) = (Aliases::of(run, subject)?, FIRST_WINDOW);
    // A window that holds much of the whole would save little, and might still be too narrow.
    while width < until.0.saturating_sub(from.0) / WIDENING {
        let window = Step(until.0 - width)..=until;
        let mut watcher = Watcher { run, found: Writes::default(), window: window.clone() };
        for extent in run.recording.frames_during(window.clone())? {
            run.deadline.check()?;
            if let Some(stored) = run.recording.frame(extent?.id)?.filter(|it| it.frame.id >= from) {
                watcher.visit(&stored, film, &aliases, &subject.route)?;
            }
        }
        // Which object a global refers to is unknown until the global itself is seen.
        let seen = &mut watcher.found.sightings;
        seen.retain(|it| *window.start() < it.time && it.time <= until);
        if !aliases.variables.is_empty() {
            seen.sort_by_key(Sighting::order);
            let bound = seen.iter().position(|it| aliases.variables.contains(&it.held.change.variable));
            seen.drain(..bound.unwrap_or(seen.len()));
        }
        let mut news = merge(watcher.found, &aliases, aliases.held_at(run, film, subject)).sightings;
        if news.len() > 1 {
            return Ok(news.pop());
        }
        width *= WIDENING;
    }
    let all = collect(run, film, subject, from..=FrameId(until.0))?;
    Ok(all.sightings.into_iter().rfind(|it| it.time <= until))
}

impl<'a> Watcher<'a, '_> {
    /// Watches a frame, if it is of the same process as `own` and has an alias.
    fn visit(&mut self, stored: &StoredFrame, own: &Film, aliases: &Aliases, route: &Route) -> Result<()> {
        let (run, threads) = (self.run, self.run.recording.threads()?);
        let process = |stored: &StoredFrame| threads[stored.frame.thread.0 as usize].process;
        if process(stored) == process(&own.stored)
            && scan::has_change(run, stored, |it| aliases.may_cover(it))?
        {
            self.watch(&Film::read(run, stored)?, aliases, route, 0)?;
        }
        Ok(())
    }

    /// The positions of a film's changes within the window, after each variable's last one before it.
    fn positions(&self, film: &Film) -> impl Iterator<Item = usize> + use<> {
        let first = film.changes.partition_point(|(shot, _)| film.shots[*shot].until <= *self.window.start());
        let end = film.changes.partition_point(|(shot, _)| film.shots[*shot].step <= *self.window.end());
        let mut seen = HashSet::default();
        let before = Vec::from_iter((0..first).rev().filter(|&at| seen.insert(film.changes[at].1.variable)));
        before.into_iter().rev().chain(first..end)
    }

    /// `level` counts the calls that were entered by equal values.
    fn watch(&mut self, film: &Film<'a>, aliases: &Aliases, route: &Route, level: u32) -> Result<()> {
        let (run, frame) = (self.run, &film.stored.frame);
        let mut latest: HashMap<VariableId, (Held, Option<Value>)> = HashMap::default();
        for at in self.positions(film) {
            run.deadline.check()?;
            let (shot, change) = film.changes[at];
            let earlier = latest.remove(&change.variable);
            if !aliases.may_cover(&change) {
                continue;
            }
            let held = Held::new(run, film, at, route.clone())?;
            if held.whole.missing().is_some() || !aliases.covers(&held) {
                continue;
            }
            let site = Site::of(film, shot);
            let value = match held.part() {
                Part::Known(value) => Some(value),
                Part::Absent => None,
                Part::Unknown => {
                    self.found.limited.get_or_insert(site);
                    continue;
                }
            };
            if value.as_ref().is_some_and(Value::is_cut) {
                self.found.limited.get_or_insert(site);
            }
            latest.insert(change.variable, (held.clone(), value.clone()));
            if earlier
                .as_ref()
                .is_some_and(|(was, before)| was.change.object == change.object && is_same(before, &value))
            {
                continue;
            }
            let is_line = matches!(film.shots[shot].action, Some(Action::Visit(_)));
            let is_write = is_line && (earlier.is_some() || aliases.variables.contains(&change.variable));
            let until = film.shots[shot].until;
            if let Some(((before, _), value)) =
                earlier.as_ref().zip(value.as_ref()).filter(|_| level < DEEPEST)
                && let Some(writer) = writer(run, (film, shot, until), before, value)?
                && (level > 0 || !writer.is_observed)
            {
                let variables = [writer.held.change.variable].into_iter().collect();
                self.watch(
                    &writer.film,
                    &Aliases { object: None, variables },
                    &writer.held.route,
                    level + 1,
                )?;
            }
            // A callee that is followed by value began with what its caller had.
            if is_write || level == 0 {
                self.found.sightings.push(Sighting {
                    how: if is_write { How::Written } else { How::First },
                    site,
                    time: if is_line { until } else { Step(site.step.0 + 1) },
                    is_binding: is_line && !is_write && held.variable.role == Role::Local,
                    held,
                    value,
                    before: earlier.and_then(|(_, before)| before),
                    test: film.stored.test,
                    thread: frame.thread,
                    inferred: level > 0,
                    depth: frame.depth,
                });
            }
        }
        Ok(())
    }
}

fn is_same(before: &Option<Value>, after: &Option<Value>) -> bool {
    match (before, after) {
        (Some(before), Some(after)) => is_unchanged(before, after),
        _ => before.is_none() && after.is_none(),
    }
}

/// Puts the sightings in order and keeps those that are news, so that a change stays with the innermost
/// frame. If the address may have been reused, only the object that lay there at `now` is kept.
fn merge<'a>(mut found: Writes<'a>, aliases: &Aliases, now: Option<Step>) -> Writes<'a> {
    let mut all = std::mem::take(&mut found.sightings);
    all.sort_by_key(Sighting::order);
    let (mut last_seen, count) = (Step(0), all.len());
    let mut bound = None;
    for (position, mut sighting) in all.into_iter().enumerate() {
        // An object stands for a global only while the global refers to it.
        let change = sighting.held.change;
        if aliases.variables.contains(&change.variable) {
            bound = Some(change.object);
        } else if !sighting.inferred && bound.is_some_and(|object| object != change.object) {
            continue;
        }
        let since = std::mem::replace(&mut last_seen, sighting.site.step);
        match found.sightings.last() {
            Some(current) if is_same(&current.value, &sighting.value) => continue,
            Some(_) if sighting.is_binding && now.is_some_and(|now| sighting.time > now) => {
                found.of_others += count - position;
                break;
            }
            Some(_) if sighting.is_binding && now.is_some() => {
                found.of_others += found.sightings.drain(..).count()
            }
            Some(current) => {
                sighting.before.clone_from(&current.value);
                if sighting.how == How::First {
                    sighting.how = How::Unwatched(since);
                }
            }
            None => {}
        }
        found.sightings.push(sighting);
    }
    found
}
