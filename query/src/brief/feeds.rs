//! What fed a failing statement: its calls, its variables, and the statements that set those.

use std::cmp::Reverse;
use std::collections::VecDeque;

use backstory_store::StoredFrame;
use backstory_store::model::{Action, FrameId, OutcomeKind, PointId, ShapeKind, Step, ValueId, VariableId};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::glimpse;
use super::site::Site;
use crate::budget::Room;
use crate::head::Summary;
use crate::history::{State, Walk};
use crate::names::is_printer;
use crate::run::Run;
use crate::source::Excerpt;
use crate::text::clip;
use crate::value::{Shown, is_gone};
use crate::{Result, receiver};

/// Of a statement's last `CALLS` calls, `SHOWN_CALLS` are shown.
const CALLS: usize = 12;
const SHOWN_CALLS: usize = 3;
const VARIABLES: usize = 6;
/// A variable that the failing statement does not name itself is shown only among this many.
const INDIRECT_VARIABLES: usize = 4;
const OPERAND_BYTES: usize = 140;

/// A statement as it ran once.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Ran {
    pub line: u32,
    pub step: u64,
    pub source: String,
    /// A few of its last calls, in order; those with a rare result are preferred.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Summary>,
    /// How many calls it made besides.
    #[serde(skip_serializing_if = "crate::text::is_zero")]
    pub other_calls: u64,
}

/// A variable that a failing statement names, or that went into one that it names.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Operand {
    /// The call that holds it.
    pub frame: String,
    pub expr: String,
    /// Before the failing statement ran.
    pub value: Shown,
    /// The statement that last changed the variable; none if it is as the call received it.
    pub set_by: Option<Ran>,
    /// The failing statement names it itself.
    #[serde(skip)]
    pub is_named: bool,
}

#[derive(Clone, Copy, Default)]
struct LastCalls {
    ring: [u64; CALLS],
    total: u64,
}

impl LastCalls {
    fn push(&mut self, id: FrameId) {
        self.ring[self.total as usize % CALLS] = id.0;
        self.total += 1;
    }

    fn ids(&self) -> impl Iterator<Item = FrameId> {
        (self.total.saturating_sub(CALLS as u64)..self.total)
            .map(|at| FrameId(self.ring[at as usize % CALLS]))
    }

    fn append(&mut self, later: &Self) {
        self.total += later.total.saturating_sub(CALLS as u64);
        later.ids().for_each(|id| self.push(id));
    }
}

#[derive(Clone, Copy)]
struct Setting {
    value: ValueId,
    step: Step,
    /// `None` at entry, and where the value was only found after a suspension or a gap.
    point: Option<PointId>,
    calls: LastCalls,
}

pub(crate) struct Feeds {
    pub statement: Ran,
    pub operands: Vec<Operand>,
    /// The first step of the statement, at which the operands had their values.
    pub from: Step,
    /// The first call by which a failed assertion printed its operands.
    pub report: Option<FrameId>,
}

/// A frame, replayed up to a site.
struct Replay<'a> {
    run: &'a Run<'a>,
    site: &'a Site,
    settings: HashMap<VariableId, Setting>,
    calls: LastCalls,
    from: Step,
}

impl<'a> Replay<'a> {
    fn statement(&self, point: PointId) -> Result<Excerpt> {
        let point = self.run.point(point)?;
        Excerpt::around(self.run, point.file, point.line, self.run.function(point.function).language)
    }

    fn up_to(run: &'a Run<'a>, site: &'a Site) -> Result<Self> {
        let from = site.stored.frame.id.step();
        let mut replay = Self { run, site, settings: HashMap::default(), calls: LastCalls::default(), from };
        let (mut walk, mut state) =
            (Walk::new(run.recording, &site.stored)?, State::new(run, &site.stored.frame)?);
        let (mut first_lines, mut current) = (HashMap::default(), None);
        // A statement's changes count once it is over, so that the failing one's own do not.
        let mut pending: Vec<(VariableId, Setting)> = Vec::new();
        while walk.upcoming().is_some_and(|step| step <= site.step) {
            run.deadline.check()?;
            let mut made = LastCalls::default();
            let Some(beat) = walk.next(|call| made.push(call))? else { break };
            state.enter(beat);
            let point = if let Some(Action::Visit(point)) = beat.action { Some(point) } else { None };
            if let Some(point) = point {
                let first = match first_lines.get(&point) {
                    Some(&first) => first,
                    None => *first_lines.entry(point).or_insert(*replay.statement(point)?.lines.start()),
                };
                if current.replace(first) != Some(first) {
                    replay.settings.extend(pending.drain(..));
                    (replay.calls, replay.from) = (LastCalls::default(), beat.step);
                }
            } else if beat.action == Some(Action::Gap) {
                (replay.settings, pending, current) = Default::default();
            }
            replay.calls.append(&made);
            for change in beat.changes.iter().filter(|_| beat.step < site.step) {
                state.apply(change);
                pending.retain(|(variable, _)| *variable != change.variable);
                let setting = Setting { value: change.value, step: beat.step, point, calls: replay.calls };
                pending.push((change.variable, setting));
            }
        }
        replay.settings.retain(|variable, _| state.values().contains_key(variable));
        Ok(replay)
    }

    fn ran(&self, statement: Excerpt, step: Step, last: LastCalls, room: Room) -> Result<Ran> {
        let mut kept = Vec::new();
        for id in last.ids() {
            kept.extend(self.run.recording.frame(id)?);
        }
        // Values are dropped, and printed for the report, after a statement has failed. That fed nothing.
        let is_aftermath = |stored: &StoredFrame| {
            let name = &self.run.function(stored.frame.function).name;
            name.ends_with("::drop")
                || name.ends_with(".__repr__") && !statement.source.contains("repr")
                || name.ends_with(".toString")
                    && statement.source.contains("assert")
                    && !statement.source.contains("toString")
        };
        let is_failing = |stored: &StoredFrame| stored.frame.outcome != OutcomeKind::Return;
        kept.retain(|stored| is_failing(stored) || !is_aftermath(stored));

        let result = |stored: &StoredFrame| (stored.frame.function, stored.frame.value);
        let mut shown = kept.clone();
        shown.sort_by_key(|stored| {
            let alike = kept.iter().filter(|other| result(other) == result(stored)).count();
            (!is_failing(stored), alike, Reverse(stored.frame.id))
        });
        shown.truncate(SHOWN_CALLS);
        shown.sort_by_key(|stored| stored.frame.id);
        Ok(Ran {
            line: *statement.lines.start(),
            step: step.0,
            source: statement.source,
            other_calls: last.total - shown.len() as u64,
            calls: shown.iter().map(|stored| Summary::of(self.run, stored, room)).collect::<Result<_>>()?,
        })
    }

    fn report(&self, statement: &Excerpt) -> Result<Option<FrameId>> {
        let asks_for_text = ["repr", "str(", "format", "to_string", "toString", "%", "f\"", "f'"];
        if !statement.source.contains("assert")
            || asks_for_text.iter().any(|it| statement.source.contains(it))
        {
            return Ok(None);
        }
        let mut first = None;
        for id in Vec::from_iter(self.calls.ids()).into_iter().rev() {
            let Some(stored) = self.run.recording.frame(id)? else { break };
            match &self.run.function(stored.frame.function).name {
                name if is_printer(name) && stored.frame.outcome == OutcomeKind::Return => first = Some(id),
                name if name.ends_with("::drop") => {}
                _ => break,
            }
        }
        Ok(first)
    }

    /// The innermost variable of this name that has a value.
    fn setting(&self, name: &str) -> Result<Option<(VariableId, Setting)>> {
        for &id in self.run.point(self.site.point)?.variables.iter().rev() {
            if let Some(&setting) = self.settings.get(&id)
                && self.run.variable(id)?.name == name
            {
                return Ok(Some((id, setting)));
            }
        }
        Ok(None)
    }

    /// A path that begins at a bare field of Java's `this`, spelled out.
    fn with_receiver(&self, path: Vec<String>) -> Result<Vec<String>> {
        let (None, Some((_, this))) = (self.setting(&path[0])?, self.setting(receiver::THIS)?) else {
            return Ok(path);
        };
        Ok(match receiver::way_in(&self.run.recording.value(this.value)?, &path[0]) {
            Some(fields) => [&[receiver::THIS.to_owned()], &fields[..], &path[1..]].concat(),
            None => path,
        })
    }

    /// Those that the statement names, then those named by the statements that set them.
    fn operands(&self, statement: &Excerpt, room: Room) -> Result<Vec<Operand>> {
        let mut wanted: VecDeque<_> = statement.paths().into_iter().map(|path| (path, None)).collect();
        let (mut operands, mut told) = (Vec::<Operand>::new(), Vec::new());
        while let Some((path, read_at)) = wanted.pop_front().filter(|_| operands.len() < VARIABLES) {
            let path = self.with_receiver(path)?;
            let Some((id, setting)) = self.setting(&path[0])? else { continue };
            let (mut value, mut expr) = (self.run.recording.value(setting.value)?, path[0].clone());
            let is_function = value.kind() == ShapeKind::Text && value.text().starts_with("<function ");
            // What has changed since a statement read it is not what that statement saw.
            let is_unwanted =
                |step| setting.step >= step || told.contains(&id) || operands.len() >= INDIRECT_VARIABLES;
            if is_gone(&value) || is_function || read_at.is_some_and(is_unwanted) {
                continue;
            }
            for name in &path[1..] {
                let Some(field) = value.content().field(name).cloned() else { break };
                (value, expr) = (field, format!("{expr}.{name}"));
            }
            if operands.iter().any(|operand| operand.expr == expr) {
                continue;
            }
            told.push(id);
            let mut set_by = None;
            if let Some(point) = setting.point {
                let setter = self.statement(point)?;
                if read_at.is_none() {
                    wanted.extend(setter.paths().into_iter().map(|path| (path, Some(setting.step))));
                }
                set_by = Some(self.ran(setter, setting.step, setting.calls, room)?);
            }
            let declared = self.run.variable(id)?.type_name.as_deref().filter(|_| expr == path[0]);
            let (frame, value) =
                (self.run.frame_id(self.site.stored.frame.id), Shown::new(value, declared, room));
            operands.push(Operand { frame, expr, value, set_by, is_named: read_at.is_none() });
        }
        Ok(operands)
    }
}

impl Feeds {
    pub fn of(run: &Run, site: &Site, room: Room) -> Result<Self> {
        let replay = Replay::up_to(run, site)?;
        let statement = replay.statement(site.point)?;
        Ok(Self {
            report: replay.report(&statement)?,
            operands: replay.operands(&statement, room)?,
            statement: replay.ran(statement, site.step, replay.calls, room)?,
            from: replay.from,
        })
    }
}

impl Ran {
    /// With little room, the calls are only counted.
    pub fn fitted(&self, room: Room) -> Self {
        const ROOM_FOR_A_CALL: usize = 16;
        let left_out = self.calls.len().saturating_sub(room.bytes / ROOM_FOR_A_CALL);
        Self {
            source: clip(&self.source, room.bytes * 3 + 12).into_owned(),
            calls: self.calls[left_out..].iter().map(|call| glimpse(call, room)).collect(),
            other_calls: self.other_calls + left_out as u64,
            ..*self
        }
    }
}

impl Operand {
    pub fn fitted(&self, room: Room) -> Self {
        let mut operand = self.clone();
        operand.value.fit(room.at_most(OPERAND_BYTES));
        operand.set_by = self.set_by.as_ref().map(|ran| ran.fitted(room.at_most(56)));
        operand
    }
}
