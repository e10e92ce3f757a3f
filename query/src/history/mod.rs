//! A frame's history: replayed from the store, folded, and cut into pages.

mod around;
mod fold;
mod itinerary;
mod load;
mod loops;
mod output;
mod raised;
mod reader;
mod repeats;
mod snapshot;
mod state;
mod step;
mod view;
mod walk;
mod write;

use backstory_store::StoredFrame;
use backstory_store::model::Step;

pub(crate) use around::Around;
pub(crate) use itinerary::Itinerary;
pub(crate) use loops::Loop;
pub(crate) use raised::{Likeness, escaping};
pub(crate) use reader::{Selection, calling_step};
pub(crate) use snapshot::{Moment, Snapshot};
pub(crate) use state::State;
pub(crate) use step::{FoldedCalls, Visit};
pub(crate) use view::{FrameView, Head};
pub(crate) use walk::{Rows, Walk, entry_changes};
pub(crate) use write::write_visits;

use self::load::Loader;
use self::reader::Reader;
use self::step::{Cursor, Item};
use crate::Result;
use crate::budget::{Gauge, Room};
use crate::link::Link;
use crate::page::Rest;
use crate::run::Run;

/// A line such as `yield from items` may be resumed millions of times.
const MOST_CONTINUATIONS: usize = 32;

/// As much of a history, from the start of a selection, as a reply could hold.
pub(crate) struct History {
    head: Head,
    items: Vec<Item>,
    /// Where it goes on after all of `items`.
    end: Option<Cursor>,
    /// The request for another page, but for its position.
    again: Link,
}

impl History {
    pub fn read(
        run: &Run,
        stored: &StoredFrame,
        selection: Selection,
        again: Link,
        gauge: &mut Gauge,
    ) -> Result<Self> {
        let head = Head::of(run, stored)?;
        gauge.add(head.bytes());
        let loader = Loader::new(run, stored);
        let mut reader = Reader::new(run, stored, selection, Gauge::new(run.request).most_items())?;
        let mut items = Vec::new();
        let end = load_onward(&mut reader, &loader, gauge, &mut items)?;
        Ok(Self { head, items, end, again })
    }

    pub fn is_whole(&self) -> bool {
        self.end.is_none()
    }

    /// A page ends between two steps, unless even its first is too large: then between that one's parts.
    fn parts_of_first(&self) -> usize {
        self.items.first().and_then(Item::visit).map_or(1, |visit| visit.parts().max(1))
    }

    /// The number of places at which a page can end.
    pub fn units(&self) -> usize {
        self.parts_of_first() + self.items.len().saturating_sub(1)
    }

    pub fn view(&self, units: usize, room: Room) -> FrameView {
        let (steps, cursor) = match self.items.first().and_then(Item::visit) {
            Some(first) if units < self.parts_of_first() => {
                let (visit, cursor) = first.beginning(units);
                (vec![Item::Step(Box::new(visit)).fitted(room)], Some(cursor))
            }
            _ => {
                let count = (units + 1 - self.parts_of_first()).min(self.items.len());
                let cursor = self.items.get(count).map(|item| Cursor::at(item.first())).or(self.end);
                (self.items[..count].iter().map(|item| item.fitted(room)).collect(), cursor)
            }
        };
        self.head.view(steps, cursor.map(|cursor| rest(cursor, &self.again)), room)
    }
}

/// The visits at `steps`, which ascend, each with what its line did after any suspensions.
pub(crate) fn visits_at(
    run: &Run,
    stored: &StoredFrame,
    itinerary: &Itinerary,
    steps: impl IntoIterator<Item = Step>,
) -> Result<Vec<Visit>> {
    let loader = Loader::new(run, stored);
    let mut reader = Reader::folding_calls(run, stored)?;
    let mut visits = Vec::new();
    for step in steps {
        run.deadline.check()?;
        let Some(raw) = reader.beat_at(step, itinerary)? else { continue };
        let mut gauge = Gauge::new(run.request);
        let mut visit = loader.visit(&raw, &mut gauge)?;
        for _ in 0..MOST_CONTINUATIONS {
            let Some(raw) = reader.continuation()? else { break };
            visit.absorb(loader.visit(&raw, &mut gauge)?);
        }
        visits.push(visit);
    }
    Ok(visits)
}

fn rest(cursor: Cursor, again: &Link) -> Rest {
    Rest::new(format!("the steps from {} on", cursor.from.0), cursor.onto(again.clone()))
}

/// Adds items until the gauge is full, and says where the history then goes on.
fn load_onward(
    reader: &mut Reader,
    loader: &Loader,
    gauge: &mut Gauge,
    items: &mut Vec<Item>,
) -> Result<Option<Cursor>> {
    while let Some(raw) = reader.next()? {
        if gauge.is_full() && !items.is_empty() {
            return Ok(Some(Cursor::at(raw.first())));
        }
        let Some(item) = loader.load(&raw, gauge)? else { continue };
        match item.visit().and_then(|visit| visit.unread) {
            None => items.push(item),
            Some(unread) if items.is_empty() => {
                items.push(item);
                return Ok(Some(Cursor::at(unread.step())));
            }
            Some(_) => return Ok(Some(Cursor::at(item.first()))),
        }
    }
    Ok(None)
}
