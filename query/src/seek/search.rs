//! One search: all breakpoints advance together, so no condition is tried beyond the first hit.

use std::cell::OnceCell;

use super::code::Code;
use super::cursor::{Cursor, Visit};
use super::events::{Event, all_errors};
use super::position::Indexes;
use super::{Breakpoint, Kind, Leg, Position};
use crate::budget::Room;
use crate::expr::{Locals, Now, Scope};
use crate::filter::{Columns, Condition};
use crate::once::once;
use crate::run::Run;
use crate::text::Text;
use crate::{Door, Result};

/// What one log point prints in one search. Past it an editor would only choke.
const MOST_MESSAGES: usize = 10_000;
const LOGGED_VALUE_BYTES: usize = 1_000;

pub struct Sought {
    pub ending: Ending,
    /// What the user should hear of a breakpoint, by its index: that its condition was unknown at some of the
    /// stops that were passed, or that messages were left out.
    pub remarks: Vec<(usize, String)>,
}

pub enum Ending {
    Hit(Position, Vec<Hit>),
    /// The whole leg was gone.
    Arrived,
    /// With the last stop that was looked at.
    Cancelled(Option<Position>),
}

pub struct Hit {
    /// Its index among the breakpoints.
    pub breakpoint: usize,
    pub event: Option<Event>,
}

/// A breakpoint during a search.
struct Lane<'a> {
    stops: Stops<'a>,
    next: Option<Candidate>,
    judge: Judge<'a>,
}

enum Stops<'a> {
    Read(&'a mut Code, Cursor),
    Counted(&'a mut Code, Indexes),
    Listed(Box<dyn Iterator<Item = &'a Event> + 'a>),
}

enum Candidate {
    Unjudged(Visit),
    Taken(Visit),
    Event(Event),
}

struct Judge<'a> {
    run: &'a Run<'a>,
    condition: Option<Condition<'a>>,
    message: Option<(Vec<String>, Columns<'a>)>,
    messages: usize,
    /// It remembers a call's last values, which `end(x)` needs.
    scope: Option<Scope<'a>>,
}

impl Candidate {
    fn position(&self) -> Position {
        match self {
            Self::Unjudged(visit) | Self::Taken(visit) => visit.position(),
            Self::Event(event) => event.position,
        }
    }
}

fn scope_of<'a, 's>(run: &'a Run<'a>, known: &'s mut Option<Scope<'a>>, visit: &Visit) -> &'s Scope<'a> {
    known.take_if(|scope| scope.id() != visit.of.stored.frame.id);
    known.get_or_insert_with(|| Scope::new(run, &visit.of.stored))
}

impl Judge<'_> {
    fn holds(&mut self, visit: &Visit) -> Result<bool> {
        let Some(condition) = &mut self.condition else { return Ok(true) };
        let scope = scope_of(self.run, &mut self.scope, visit);
        condition.holds(scope, Now::With(&|name| visit.of.held(visit.index, name)))
    }

    fn message(&mut self, visit: &Visit) -> Result<Option<String>> {
        let Some((texts, columns)) = &self.message else { return Ok(None) };
        let (scope, room) =
            (scope_of(self.run, &mut self.scope, visit), Room { bytes: LOGGED_VALUE_BYTES, tree: false });
        let values = columns.values(scope, Now::With(&|name| visit.of.held(visit.index, name)), room)?;
        let values = values.iter().map(|named| named.value.to_string()).chain([String::new()]);
        self.messages += 1;
        Ok(Some(texts.iter().zip(values).map(|(text, value)| format!("{text}{value}")).collect()))
    }

    fn remark(self) -> Option<String> {
        let mut text = Text::new(Door::Terminal);
        match self.condition.map(|condition| condition.finish(self.run, 0)) {
            Some(Ok(verdicts)) if verdicts.unknown > 0 => {
                text.line(format!("It did not stop where `{}` was", verdicts.condition));
                verdicts.write_unknown("visit", &mut text);
            }
            Some(Err(mistake)) => text.line(format!("Its condition suited no value: {}", mistake.detail())),
            _ => {}
        }
        if self.messages >= MOST_MESSAGES {
            text.line(format!("It logged its first {MOST_MESSAGES} messages, and no more on this way."));
        }
        Some(text.finish()).filter(|text| !text.trim().is_empty())
    }
}

impl<'a> Lane<'a> {
    fn new(
        run: &'a Run<'a>,
        errors: &'a OnceCell<Vec<Event>>,
        breakpoint: &'a mut Breakpoint,
        leg: Leg,
    ) -> Result<Self> {
        let mut judge = Judge { run, condition: None, message: None, messages: 0, scope: None };
        let along =
            |events: &'a [Event]| leg.among(events, |event| event.position).map(move |at| &events[at]);
        let stops = match &mut breakpoint.kind {
            Kind::Code(code) => {
                if let Some(typed) = &code.rules.condition {
                    judge.condition = Some(Condition::new(run, &code.samples, typed, Locals::Anywhere)?);
                }
                if let Some(message) = &code.rules.message {
                    let columns = Columns::new(run, &code.samples, &message.expressions, Locals::Anywhere)?;
                    judge.message = Some((message.texts.clone(), columns));
                }
                count(run, code, &mut judge)?;
                match code.counted.as_ref().map(|counted| leg.among(counted, |position| *position)) {
                    Some(indexes) => Stops::Counted(code, indexes),
                    None => {
                        let cursor = Cursor::new(run, code, leg)?;
                        Stops::Read(code, cursor)
                    }
                }
            }
            Kind::Changes(changes) => {
                if let Some(typed) = &changes.rules.condition {
                    judge.condition =
                        Some(Condition::new(run, &[changes.sample()], typed, Locals::Anywhere)?);
                }
                Stops::Listed(Box::new(along(changes.events(run, judge.condition.as_mut())?)))
            }
            Kind::Errors(filter) => {
                let all = once(errors, || all_errors(run))?;
                let is_taken = move |event: &&Event| event.raised.as_ref().is_some_and(|it| filter.takes(it));
                Stops::Listed(Box::new(along(all).filter(is_taken)))
            }
        };
        let mut lane = Self { stops, next: None, judge };
        lane.advance()?;
        Ok(lane)
    }

    fn advance(&mut self) -> Result<()> {
        let run = self.judge.run;
        self.next = match &mut self.stops {
            _ if self.judge.messages >= MOST_MESSAGES => None,
            Stops::Read(code, cursor) => cursor.next(run, code)?.map(Candidate::Unjudged),
            Stops::Counted(code, indexes) => match indexes.next().zip(code.counted.as_ref()) {
                Some((at, counted)) => {
                    let position = counted[at];
                    let of = code.visits(run, position.frame)?;
                    let index = of.positions.binary_search_by_key(&position.rank(), |it| it.rank());
                    index.ok().map(|index| Candidate::Taken(Visit { of, index }))
                }
                None => None,
            },
            Stops::Listed(events) => events.next().cloned().map(Candidate::Event),
        };
        Ok(())
    }
}

/// Numbers the hits from the recording's start, once.
fn count(run: &Run, code: &mut Code, judge: &mut Judge) -> Result<()> {
    let Some(hits) = code.rules.hits.filter(|_| code.counted.is_none()) else { return Ok(()) };
    let mut cursor = Cursor::new(run, code, Leg::new(Position::BEFORE_ALL, Position::AFTER_ALL))?;
    let (mut counted, mut number) = (Vec::new(), 0);
    while number < hits.last
        && let Some(visit) = cursor.next(run, code)?
    {
        run.deadline.check()?;
        if judge.holds(&visit)? {
            number += 1;
            counted.extend(hits.takes(number).then(|| visit.position()));
        }
    }
    code.counted = Some(counted);
    Ok(())
}

pub(super) fn along<'a>(
    run: &'a Run<'a>,
    errors: &'a OnceCell<Vec<Event>>,
    breakpoints: Vec<&'a mut Breakpoint>,
    leg: Leg,
    log: &mut dyn FnMut(Position, String),
) -> Result<Sought> {
    let (mut lanes, mut reached) = (Vec::new(), None);
    let ending: Result<Ending> = (|| {
        for breakpoint in breakpoints {
            lanes.push(Lane::new(run, errors, breakpoint, leg)?);
        }
        loop {
            let upcoming = lanes.iter().filter_map(|lane| lane.next.as_ref().map(Candidate::position));
            let Some(position) = upcoming.min_by_key(|&position| leg.distance(position)) else {
                return Ok(Ending::Arrived);
            };
            run.deadline.check()?;
            let hits = hits_at(&mut lanes, position, log)?;
            if !hits.is_empty() && (leg.thread.is_none() || leg.thread == Some(position.thread(run)?)) {
                return Ok(Ending::Hit(position, hits));
            }
            reached = Some(position);
            lanes.iter_mut().filter(|lane| lane.next.is_none()).try_for_each(Lane::advance)?;
        }
    })();
    let ending = match ending {
        Err(_) if run.deadline.check().is_err() => Ending::Cancelled(reached),
        ending => ending?,
    };
    let remarks = lanes.into_iter().enumerate().filter_map(|(at, lane)| Some((at, lane.judge.remark()?)));
    Ok(Sought { ending, remarks: remarks.collect() })
}

/// Takes the lanes' candidates at `position`, and logs or gives those that hold.
fn hits_at(
    lanes: &mut [Lane],
    position: Position,
    log: &mut dyn FnMut(Position, String),
) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    for (breakpoint, lane) in lanes.iter_mut().enumerate() {
        match lane.next.take_if(|candidate| candidate.position() == position) {
            None => {}
            Some(Candidate::Event(event)) => hits.push(Hit { breakpoint, event: Some(event) }),
            Some(Candidate::Unjudged(visit)) if !lane.judge.holds(&visit)? => {}
            Some(Candidate::Unjudged(visit) | Candidate::Taken(visit)) => match lane.judge.message(&visit)? {
                Some(message) => log(position, message),
                None => hits.push(Hit { breakpoint, event: None }),
            },
        }
    }
    Ok(hits)
}
