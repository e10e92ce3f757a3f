//! Breakpoints on data and on errors, whose stops are all found at once.

use backstory_store::model::{Frame, OutcomeKind, ValueId};
use backstory_store::{StoredFrame, Value};

use super::{Position, Rules};
use crate::bindings::Bindings;
use crate::brief::site::ends_badly;
use crate::budget::Room;
use crate::diff::differences;
use crate::expr::{Expr, Locals, Now, Scope};
use crate::filter::Condition;
use crate::names::last_segment;
use crate::origins::errors::{self, ErrorKind, Fate, ROUTINE};
use crate::origins::film::Film;
use crate::origins::held::{Held, asked_path};
use crate::origins::place::Site;
use crate::origins::writes::{self, How, Sighting};
use crate::run::Run;
use crate::scan;
use crate::text::{clip, listed};
use crate::value::{Shown, label_or_type};
use crate::watch;
use crate::{Error, Result, lookup};

const CHANGE_BYTES: usize = 120;
const ERROR_BYTES: usize = 2_000;

/// What the line at a stop is about to do.
#[derive(Clone, Debug)]
pub struct Event {
    pub(super) position: Position,
    pub description: String,
    pub raised: Option<Raised>,
}

#[derive(Clone, Debug)]
pub struct Raised {
    /// `panic`, an exception's class, or what an `Err` holds.
    pub name: String,
    pub text: String,
    pub is_uncaught: bool,
    is_err: bool,
}

fn spelled(run: &Run, value: Option<ValueId>) -> Result<String> {
    let value = value.map(|id| run.recording.value(id)).transpose()?;
    Ok(value.map_or("<not recorded>".to_owned(), |value| value.spell(ERROR_BYTES).text))
}

impl Raised {
    /// The error that ended a frame, if one did.
    pub(super) fn out_of(run: &Run, frame: &Frame) -> Result<Option<Self>> {
        let Some(value) = frame.value else { return Ok(None) };
        let name = label_or_type(run.recording.value_shape(value)?).to_owned();
        let (text, is_err) = (spelled(run, frame.value)?, frame.outcome == OutcomeKind::Return);
        Ok(ends_badly(run, frame)?.then_some(Self { name, text, is_uncaught: true, is_err }))
    }
}

fn position_of(run: &Run, site: Site) -> Result<Position> {
    Position::near(run, &lookup::frame_by_id(run, site.frame)?, site.step)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Errors {
    /// Every exception and panic, but for those that end loops and generators.
    Raised,
    /// Those that no recorded frame caught, and an `Err` that ended its test.
    Uncaught,
    /// Rust's `Err` results.
    Err,
}

pub(super) struct ErrorFilter {
    errors: Errors,
    names: Vec<String>,
}

impl ErrorFilter {
    pub fn new(errors: Errors, names: &str) -> Self {
        let names = names.split([',', ' ']).map(last_segment);
        Self { errors, names: names.filter(|name| !name.is_empty()).map(str::to_owned).collect() }
    }

    pub fn takes(&self, raised: &Raised) -> bool {
        let own = last_segment(&raised.name);
        let is_named = match self.names.is_empty() {
            true => !ROUTINE.contains(&own),
            false => self.names.iter().any(|name| name == own),
        };
        is_named
            && match self.errors {
                Errors::Raised => !raised.is_err,
                Errors::Uncaught => raised.is_uncaught,
                Errors::Err => raised.is_err,
            }
    }
}

/// Where each error began, in order.
pub(super) fn all_errors(run: &Run) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    for (course, fate) in errors::courses(run, run.test)? {
        run.deadline.check()?;
        let origin = course.origin;
        let is_err = origin.kind == ErrorKind::Err;
        let name =
            if origin.kind == ErrorKind::Panic { "panic".into() } else { errors::type_of(run, &origin)? };
        let is_uncaught = fate == Fate::EndedTest || fate == Fate::Lost && !is_err;
        let raised = Raised { name, text: spelled(run, origin.value)?, is_uncaught, is_err };
        let verb = match origin.kind {
            ErrorKind::Panic => "panics:",
            ErrorKind::Exception => "raises",
            ErrorKind::Err => "gives",
        };
        let description = format!("This line {verb} {}", clip(&raised.text, CHANGE_BYTES));
        events.push(Event { position: position_of(run, origin.site)?, description, raised: Some(raised) });
    }
    events.sort_by_key(|event| event.position.rank());
    Ok(events)
}

/// The changes to what a path named at one stop.
pub(super) struct Changes {
    stored: StoredFrame,
    position: Position,
    path: Expr,
    pub rules: Rules,
    events: Option<Vec<Event>>,
}

impl Changes {
    pub fn new(run: &Run, position: Position, path: &str, rules: &Rules) -> Result<Self> {
        let stored = lookup::frame_by_id(run, position.frame)?;
        let changes = Self { stored, position, path: asked_path(path)?, rules: rules.clone(), events: None };
        // This refuses a name or a field that does not exist.
        watch::value_at(run, &stored, &changes.path, position.moment(), Room::usual(run.request))?;
        changes.subject(run, &Film::read(run, &stored)?)?;
        if let Some(condition) = &rules.condition {
            Condition::new(run, &[stored], condition, Locals::Anywhere)?;
        }
        Ok(changes)
    }

    pub fn sample(&self) -> StoredFrame {
        self.stored
    }

    /// A variable that has no value yet stands for the last that it gets.
    fn subject<'a>(&self, run: &Run<'a>, film: &Film<'a>) -> Result<Held<'a>> {
        let shot = (!self.position.is_end).then(|| film.shot_at(self.position.time));
        let held = match Held::of_path(run, film, &self.path, shot)? {
            Some(held) if held.whole.missing().is_none() => Some(held),
            _ => Held::of_path(run, film, &self.path, None)?,
        };
        held.ok_or_else(|| {
            let detail =
                format!("`{}` has no recorded value in this call.", clip(&self.path.to_string(), 80));
            Error::bad_request(detail, "Watch a variable, or a part of one.")
        })
    }

    /// Those that the rules take, in order. The condition sees the watched variable after the change.
    pub fn events<'a>(
        &mut self,
        run: &'a Run<'a>,
        mut condition: Option<&mut Condition>,
    ) -> Result<&[Event]> {
        if self.events.is_none() {
            let film = Film::read(run, &self.stored)?;
            let (subject, scope) = (self.subject(run, &film)?, Scope::new(run, &self.stored));
            let (mut events, mut count) = (Vec::new(), 0);
            for sighting in writes::collect(run, &film, &subject, scan::ALL)?.sightings {
                run.deadline.check()?;
                if run.test.is_some() && sighting.test != run.test {
                    continue;
                }
                // An alias that holds only a part, or more, says nothing of the variable as a whole.
                let change =
                    Some(sighting.held.change).filter(|_| sighting.held.route.len() == subject.route.len());
                let held = |name: &Bindings| {
                    let change = change.filter(|_| name.variables.contains(&subject.change.variable))?;
                    Some((subject.change.variable, change.value))
                };
                if let Some(condition) = &mut condition
                    && !condition.holds(&scope, Now::With(&held))?
                {
                    continue;
                }
                count += 1;
                if self.rules.hits.is_none_or(|hits| hits.takes(count)) {
                    let (position, description) = (position_of(run, sighting.site)?, describe(&sighting));
                    events.push(Event { position, description, raised: None });
                }
            }
            events.sort_by_key(|event| event.position.rank());
            self.events = Some(events);
        }
        Ok(self.events.as_deref().unwrap_or_default())
    }
}

fn describe(sighting: &Sighting) -> String {
    let (path, room) = (sighting.held.path(), Room { bytes: CHANGE_BYTES, tree: false });
    let shown = |value: &Value| Shown::new(value.clone(), None, room);
    let found = sighting.value.iter().flat_map(|value| differences(sighting.before.as_ref(), value));
    let mut changes: Vec<_> =
        found.map(|it| format!("{} = {}", it.path(&path), Shown::new(it.datum, None, room))).collect();
    if changes.is_empty() {
        changes.push(match &sighting.value {
            Some(value) => format!("{path} = {}", shown(value)),
            None => format!("{path} is not there"),
        });
    }
    let lead = match sighting.how {
        How::Written => "After this line",
        How::First => "First seen here",
        How::Unwatched(_) => "Changed while no frame watched it",
    };
    let inferred = if sighting.inferred { " (alias inferred from equal values)" } else { "" };
    let contended = if sighting.held.change.contended { " (maybe by another thread)" } else { "" };
    format!("{lead}: {}{inferred}{contended}", listed(changes, 2 * CHANGE_BYTES))
}
