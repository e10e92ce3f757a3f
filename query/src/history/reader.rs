//! Picks the steps that a page shows, with loops folded. Values stay ids.

use std::ops::RangeInclusive;

use backstory_store::StoredFrame;
use backstory_store::model::{Action, Frame, FrameId, Point, PointKind, Step, ValueId, VariableId};

use super::fold::{Fold, Folder};
use super::state::State;
use super::walk::{Rows, Walk};
use crate::Result;
use crate::run::Run;

/// Of the calls that one line made, so many at each end are never folded.
const FIRST_CALLS: usize = 4;
const LAST_CALLS: usize = 2;

/// The part of a history that was asked for.
#[derive(Clone, Debug)]
pub(crate) struct Selection {
    pub from: Step,
    /// The step `from` was begun on the page before: its calls and so many other parts were given.
    pub skip: Option<usize>,
    pub to: Step,
    /// Steps that an earlier page gave out of order.
    pub seen: Option<RangeInclusive<Step>>,
    pub fold: bool,
    /// A step that must stay in sight: see [`calling_step`].
    pub pinned: Option<Step>,
}

impl Selection {
    pub fn whole(fold: bool) -> Self {
        Self { from: Step(0), skip: None, to: Step(u64::MAX), seen: None, fold, pinned: None }
    }
}

pub(super) struct RawChange {
    pub variable: VariableId,
    pub before: Option<ValueId>,
    pub after: ValueId,
}

pub(super) struct RawCall {
    pub id: FrameId,
    /// The first, the last and the number of the folded calls that follow it.
    pub folded: Option<(FrameId, FrameId, u64)>,
}

pub(super) struct RawStep<'a> {
    pub step: Step,
    pub action: Option<Action>,
    pub point: &'a Point,
    pub until: Option<Step>,
    pub calls: Vec<RawCall>,
    /// The first call that there was no room for.
    pub overflow: Option<FrameId>,
    pub changes: Vec<RawChange>,
    /// It began before the selection.
    pub continued: bool,
    /// The selection ends among its calls, before its changes.
    pub unended: bool,
    pub skip: usize,
    /// It is the pinned step, or made that call.
    pub spans_pinned: bool,
}

pub(super) enum Raw<'a> {
    Step(RawStep<'a>),
    /// With what its passes changed in all.
    Fold(Fold, Vec<RawChange>),
}

impl Raw<'_> {
    pub fn first(&self) -> Step {
        match self {
            Self::Step(raw) => raw.step,
            Self::Fold(fold, _) => fold.from,
        }
    }
}

pub(super) struct Reader<'a> {
    walk: Walk<'a>,
    state: State<'a>,
    folds: std::vec::IntoIter<Fold>,
    selection: Selection,
    most_calls: usize,
}

impl<'a> Reader<'a> {
    pub fn new(
        run: &'a Run<'a>,
        stored: &StoredFrame,
        selection: Selection,
        most_calls: usize,
    ) -> Result<Self> {
        let mut folds = if selection.fold { find_folds(run, stored, selection.pinned)? } else { Vec::new() };
        folds.retain(|fold| selection.from <= fold.from && fold.to <= selection.to);
        Ok(Self {
            walk: Walk::new(run.recording, stored)?,
            state: State::new(run, &stored.frame)?,
            folds: folds.into_iter(),
            selection,
            most_calls,
        })
    }

    pub fn next(&mut self) -> Result<Option<Raw<'a>>> {
        while let Some(step) = self.walk.upcoming().filter(|&step| step <= self.selection.to) {
            let raw = match self.folds.as_slice().first() {
                Some(&fold) if fold.from == step => {
                    self.folds.next();
                    Some(self.pass_over(fold)?)
                }
                _ => self.step()?.map(Raw::Step),
            };
            if raw.is_some() && !self.selection.seen.as_ref().is_some_and(|seen| seen.contains(&step)) {
                return Ok(raw);
            }
        }
        Ok(None)
    }

    fn pass_over(&mut self, fold: Fold) -> Result<Raw<'a>> {
        let mut before = None;
        while self.walk.upcoming().is_some_and(|step| step <= fold.to) {
            let Some(beat) = self.walk.next(drop)? else { break };
            self.state.enter(beat);
            // Taken within the first pass, so that the variables of the pass before are gone.
            before.get_or_insert_with(|| self.state.values().clone());
            for change in &beat.changes {
                self.state.apply(change);
            }
        }
        let net = before.unwrap_or_default().into_iter().filter_map(|(variable, before)| {
            let after = *self.state.values().get(&variable)?;
            (before != after).then_some(RawChange { variable, before: Some(before), after })
        });
        let mut net: Vec<_> = net.collect();
        net.sort_by_key(|change| change.variable);
        Ok(Raw::Fold(fold, net))
    }

    /// Replays one beat, and gives it if it is selected.
    fn step(&mut self) -> Result<Option<RawStep<'a>>> {
        let Selection { from, to, fold, pinned, .. } = self.selection;
        let skip = self.selection.skip.filter(|_| self.walk.upcoming() == Some(from));
        let (mut calls, mut overflow) = (Vec::new(), None);
        let on_call = |id: FrameId| {
            if skip.is_some() || !(from..=to).contains(&id.step()) {
                return;
            }
            if calls.len() == self.most_calls {
                overflow.get_or_insert(id);
                return;
            }
            calls.push(RawCall { id, folded: None });
            if fold {
                fold_middle_call(&mut calls, pinned);
            }
        };
        let Some(beat) = self.walk.next(on_call)? else { return Ok(None) };
        self.state.enter(beat);

        let is_selected = beat.last >= from;
        let mut changes = Vec::new();
        for change in &beat.changes {
            let before = self.state.apply(change);
            if is_selected && beat.action.is_some() && before != Some(change.value) {
                changes.push(RawChange { variable: change.variable, before, after: change.value });
            }
        }
        Ok(is_selected.then(|| RawStep {
            step: beat.step,
            action: beat.action,
            point: self.state.point(),
            until: beat.until,
            calls: unfold_single_calls(calls),
            overflow,
            changes,
            continued: beat.step < from || skip.is_some(),
            unended: beat.last > to,
            skip: skip.unwrap_or(0),
            spans_pinned: pinned.is_some_and(|pinned| beat.spans(pinned)),
        }))
    }
}

/// The step of `caller` that `callee` came from. That is the call, if it is among the steps. A task
/// begins some time after it was spawned, so for one it is the latest visit of the line that did that.
pub(crate) fn calling_step(run: &Run, caller: &StoredFrame, callee: &Frame) -> Result<Step> {
    let call = callee.id.step();
    let mut rows = Rows::new(run.recording, caller)?.near(call);
    while let Some(row) = rows.next()?.filter(|row| row.step <= call) {
        if row.step == call {
            return Ok(call);
        }
    }
    let (mut rows, mut latest) = (Rows::new(run.recording, caller)?, call);
    while let Some(row) = rows.next()?.filter(|row| row.step <= call) {
        match row.action {
            Action::Visit(point) if run.point(point)?.line == callee.caller_line => latest = row.step,
            // The line may have run again among the steps that were dropped.
            Action::Gap => latest = call,
            _ => {}
        }
    }
    Ok(latest)
}

fn find_folds(run: &Run, stored: &StoredFrame, mut pinned: Option<Step>) -> Result<Vec<Fold>> {
    let mut rows = Rows::new(run.recording, stored)?;
    let (points, mut folder) = (run.recording.points()?, Folder::default());
    while let Some(row) = rows.next()? {
        if pinned.take_if(|pinned| *pinned < row.step).is_some() {
            folder.pin();
        }
        match row.action {
            Action::Visit(point) => {
                folder.visit(row.step, point, points[point.0 as usize].kind == PointKind::Loop)
            }
            Action::Gap => {
                folder.other(row.step);
                folder.pin();
            }
            _ => folder.other(row.step),
        }
    }
    Ok(folder.finish())
}

/// Folds the call that the newest one has pushed out of the last few.
fn fold_middle_call(calls: &mut Vec<RawCall>, pinned: Option<Step>) {
    let middle = calls.len().saturating_sub(LAST_CALLS + 1);
    if middle >= FIRST_CALLS && Some(calls[middle].id.step()) != pinned {
        let id = calls.remove(middle).id;
        let (_, last, count) = calls[middle - 1].folded.get_or_insert((id, id, 0));
        (*last, *count) = (id, *count + 1);
    }
}

fn unfold_single_calls(mut calls: Vec<RawCall>) -> Vec<RawCall> {
    while let Some(at) = calls.iter().position(|call| matches!(call.folded, Some((_, _, 1)))) {
        let single = calls[at].folded.take().map(|(id, ..)| RawCall { id, folded: None });
        calls.splice(at + 1..at + 1, single);
    }
    calls
}
