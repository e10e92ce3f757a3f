//! The part of a caller's history around one call.

use std::collections::VecDeque;

use backstory_store::StoredFrame;
use backstory_store::model::{FrameId, Step};

use super::load::Loader;
use super::reader::{Raw, RawCall, Reader, Selection};
use super::step::{Cursor, Item};
use super::{FrameView, Head, load_onward, rest};
use crate::Result;
use crate::budget::{Gauge, Room};
use crate::link::Link;
use crate::page::Rest;
use crate::run::Run;

/// What led to a call says more than what followed it.
const BEFORE_PER_AFTER: usize = 3;

pub(crate) struct Around {
    head: Head,
    /// The calling step with nothing but that call, for when it is too large by itself.
    bare: Option<Item>,
    /// Nearest first.
    before: Vec<Item>,
    /// Whether `before` reaches back to the frame's start.
    has_start: bool,
    /// The calling step and those after it. Empty if that step was too large to read.
    onward: Vec<Item>,
    end: Option<Cursor>,
    again: Link,
}

impl Around {
    pub fn read(run: &Run, caller: &StoredFrame, call: FrameId, pinned: Step, again: Link) -> Result<Self> {
        let selection = Selection { pinned: Some(pinned), ..Selection::whole(run.request.folds()) };
        let loader = Loader::new(run, caller);
        let mut gauge = Gauge::new(run.request);
        let most = gauge.most_items();
        let mut reader = Reader::new(run, caller, selection, most)?;
        let (head, before, onward) = (Head::of(run, caller)?, Vec::new(), Vec::new());
        let mut around = Self { head, bare: None, before, has_start: true, onward, end: None, again };

        let mut earlier = VecDeque::new();
        let mut held_calls = 0;
        let calls = |raw: &Raw| if let Raw::Step(step) = raw { step.calls.len() } else { 0 };
        while let Some(raw) = reader.next()? {
            if matches!(&raw, Raw::Step(step) if step.spans_pinned) {
                around.load_calling(&raw, call, &mut reader, &loader, Gauge::new(run.request))?;
                break;
            }
            held_calls += calls(&raw);
            earlier.push_back(raw);
            while earlier.len() + held_calls > most {
                held_calls -= earlier.pop_front().as_ref().map_or(0, calls);
                around.has_start = false;
            }
        }
        while let Some(raw) = earlier.pop_back() {
            let item = loader.load(&raw, &mut gauge)?;
            if gauge.is_full()
                || item.as_ref().and_then(Item::visit).is_some_and(|visit| visit.unread.is_some())
            {
                around.has_start = false;
                break;
            }
            around.before.extend(item);
        }
        Ok(around)
    }

    fn load_calling(
        &mut self,
        raw: &Raw,
        call: FrameId,
        reader: &mut Reader,
        loader: &Loader,
        mut gauge: Gauge,
    ) -> Result<()> {
        let Some(Item::Step(visit)) = loader.load(raw, &mut gauge)? else { return Ok(()) };
        let (mut bare, _) = visit.beginning(0);
        bare.calls.push(loader.callee(&RawCall { id: call, folded: None }, None)?);
        self.bare = Some(Item::Step(Box::new(bare)));
        if visit.unread.is_none() {
            self.onward.push(Item::Step(visit));
            self.end = load_onward(reader, loader, &mut gauge, &mut self.onward)?;
        }
        Ok(())
    }

    /// The bare step comes first; each further unit widens the view by a step.
    pub fn units(&self) -> usize {
        if self.onward.is_empty() { 1 } else { 1 + self.onward.len() + self.before.len() }
    }

    pub fn view(&self, units: usize, room: Room) -> FrameView {
        let from_start = Cursor::at(Step(0)).onto(self.again.clone());
        let Some(others) = units.checked_sub(2) else {
            let steps = self.bare.iter().map(|item| item.fitted(room)).collect();
            return self.head.view(steps, Some(Rest::new("all but the call", from_start)), room);
        };
        let after = (others / (BEFORE_PER_AFTER + 1)).max(others.saturating_sub(self.before.len()));
        let after = after.min(self.onward.len() - 1);
        let before = others - after;

        let shown = self.before[..before].iter().rev().chain(&self.onward[..=after]);
        let steps: Vec<_> = shown.map(|item| item.fitted(room)).collect();
        let end = self.onward.get(after + 1).map(|item| Cursor::at(item.first())).or(self.end);
        if self.has_start && before == self.before.len() {
            return self.head.view(steps, end.map(|cursor| rest(cursor, &self.again)), room);
        }
        let (first, last) = (steps[0].first().0, steps[steps.len() - 1].first().0);
        let later = end.map(|cursor| format!(" and from {} on", cursor.from.0)).unwrap_or_default();
        let rest = Rest::new(
            format!("the steps before {first}{later}"),
            from_start.with("seen", format!("{first}-{last}")),
        );
        self.head.view(steps, Some(rest), room).begun_earlier()
    }
}
