//! Walks two calls side by side, to where their values part and on to where their control flow does.

use std::collections::VecDeque;

use backstory_store::Value;
use backstory_store::model::{FrameId, OutcomeKind, PointId, PointKind, ShapeKind, Step, ValueId};

use super::cursor::Cursor;
use super::unequal::{Excused, Search, Unequal};
use super::{Sides, both};
use crate::Result;
use crate::names::short;
use crate::source::words;

/// What one side did where they part.
#[derive(Clone, Copy)]
pub(crate) enum Deed {
    /// The same as the other, with other values.
    Same,
    Ran(PointId),
    Called(FrameId),
    CalledNothing,
    Ended,
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub frame: FrameId,
    /// The last line that is like the other side's, or the entry.
    pub step: Step,
    pub point: PointId,
    pub deed: Deed,
}

pub(crate) struct Parting {
    pub places: [Place; 2],
    /// The values that part or, where the control flow does, the differing ones that the line names.
    pub values: Vec<Unequal>,
}

#[derive(Default)]
pub(crate) struct Partings {
    pub values: Option<Parting>,
    pub flow: Option<Parting>,
    /// What was passed over, other than noise.
    pub notes: Vec<String>,
    /// Lines ran that the other side lacks. They may have done things that no variable shows.
    pub has_edits: bool,
}

impl Partings {
    pub fn first(&self) -> Option<&Parting> {
        self.values.as_ref().or(self.flow.as_ref())
    }
}

/// Two calls that are being compared.
struct Level<'a> {
    cursors: [Cursor<'a>; 2],
    /// The current visits' calls that have yet to be compared.
    calls: VecDeque<[Option<usize>; 2]>,
}

pub(super) struct Lockstep<'a> {
    sides: &'a Sides<'a>,
    excused: &'a mut Excused,
    /// It goes on after the values have parted.
    seeks_flow: bool,
    has_met_hash_order: bool,
    found: Partings,
}

fn names(source: &str, variable: &str) -> bool {
    words(source).any(|word| word == variable)
}

impl<'a> Lockstep<'a> {
    /// `calls` are positions in the profiles.
    pub fn run(
        sides: &'a Sides<'a>,
        excused: &'a mut Excused,
        calls: [usize; 2],
        seeks_flow: bool,
    ) -> Result<Partings> {
        let mut walk =
            Self { sides, excused, seeks_flow, has_met_hash_order: false, found: Partings::default() };
        let mut stack = Vec::from_iter(walk.enter(calls)?);
        while let Some(level) = stack.last_mut().filter(|_| !walk.is_done()) {
            match level.calls.pop_front() {
                Some([Some(a), Some(b)]) if walk.name(0, a) == walk.name(1, b) => {
                    stack.extend(walk.enter([a, b])?)
                }
                Some(calls) => {
                    let deed =
                        |side: usize| calls[side].map(|at| Deed::Called(sides[side].profile.calls[at].id));
                    let deeds = [0, 1].map(|side| deed(side).unwrap_or(Deed::CalledNothing));
                    walk.part_flow(level, level.cursors.each_ref().map(Cursor::position), deeds)?;
                }
                None if walk.next_line(level)? => {}
                None => _ = stack.pop(),
            }
        }
        Ok(walk.found)
    }

    fn is_done(&self) -> bool {
        self.found.flow.is_some() || self.found.values.is_some() && !self.seeks_flow
    }

    fn name(&self, side: usize, call: usize) -> u64 {
        let profile = &self.sides[side].profile;
        profile.name(profile.calls[call].function)
    }

    fn note(&mut self, cursor: &Cursor, what: &str) -> Result<()> {
        let function = short(&cursor.side.run.function(cursor.stored.frame.function).name);
        let note = format!("{what} in {function}, line {}", cursor.point()?.line);
        if !self.found.notes.contains(&note) {
            self.found.notes.push(note);
        }
        Ok(())
    }

    fn enter(&mut self, calls: [usize; 2]) -> Result<Option<Level<'a>>> {
        let [a, b] = [0, 1].map(|side| &self.sides[side].profile.calls[calls[side]]);
        if a.whole == b.whole || self.found.values.is_some() && a.flow == b.flow {
            return Ok(None);
        }
        let cursors = both(|side| Cursor::new(&self.sides[side], calls[side]))?;
        let mut level = Level { cursors, calls: VecDeque::new() };
        self.compare_changes(&mut level)?;
        self.pair_calls(&mut level, false)?;
        Ok(Some(level))
    }

    /// Ends the current visits and begins the next. False if the calls are over.
    fn next_line(&mut self, level: &mut Level<'a>) -> Result<bool> {
        self.compare_changes(level)?;
        level.cursors.iter_mut().try_for_each(Cursor::advance)?;
        let [a, b] = &mut level.cursors;
        let are_namesakes = self.sides[0].profile.name(a.stored.frame.function)
            == self.sides[1].profile.name(b.stored.frame.function);
        loop {
            let line = |cursor: &Cursor| Some(cursor.side.profile.line(cursor.visit.as_ref()?.point));
            let lines = [line(a), line(b)];
            if a.is_lost || b.is_lost {
                self.note(b, "the steps after a gap")?;
                break;
            } else if lines == [None, None] {
                break;
            } else if lines[0] == lines[1] {
                return self.pair_calls(level, false).map(|()| true);
            }
            // A line that the other side's source lacks was edited, so only its effects can be compared.
            let is_edited = |line: Option<u64>, other: &Cursor| match line {
                Some(line) if are_namesakes => other.side.lacks(other.stored.frame.function, line),
                line => Ok(line.is_some()),
            };
            let edited = [is_edited(lines[0], b)?, is_edited(lines[1], a)?];
            self.found.has_edits |= edited.contains(&true);
            match edited {
                [true, true] => {
                    self.note(b, "other source text")?;
                    return self.pair_calls(level, true).map(|()| true);
                }
                [true, false] => self.note(a, "a line that only a has").and_then(|()| a.advance())?,
                [false, true] => self.note(b, "a line that only b has").and_then(|()| b.advance())?,
                [false, false] => {
                    let deed = |it: &Cursor| it.visit.as_ref().map_or(Deed::Ended, |it| Deed::Ran(it.point));
                    let (deciding, deeds) = ([a.previous, b.previous], [deed(a), deed(b)]);
                    return self.part_flow(level, deciding, deeds).map(|()| false);
                }
            }
        }
        self.compare_outcomes(level).map(|()| false)
    }

    fn pair_calls(&mut self, level: &mut Level<'a>, is_edited: bool) -> Result<()> {
        let [a, b] = level.cursors.each_ref().map(|it| it.visit.as_ref().map_or(&[][..], |it| &it.calls));
        let wholes = |side: usize, calls: &[usize]| {
            Vec::from_iter(calls.iter().map(|&at| self.sides[side].profile.calls[at].whole))
        };
        let (mut of_a, mut of_b) = (wholes(0, a), wholes(1, b));
        if of_a == of_b {
            return Ok(());
        }
        of_a.sort_unstable();
        of_b.sort_unstable();
        if of_a == of_b && !level.cursors[0].hashed_items()?.is_empty() {
            self.has_met_hash_order = true;
            return self.note(&level.cursors[1], "hash order");
        }
        if is_edited {
            let mut rest = b;
            for &call in a {
                self.sides[0].run.deadline.check()?;
                if let Some(found) = rest.iter().position(|&other| self.name(1, other) == self.name(0, call))
                {
                    level.calls.push_back([Some(call), Some(rest[found])]);
                    rest = &rest[found + 1..];
                }
            }
        } else {
            level.calls.extend((0..a.len().max(b.len())).map(|at| [a.get(at).copied(), b.get(at).copied()]));
        }
        Ok(())
    }

    fn unequal(&self, named: impl Iterator<Item = (&'a str, [ValueId; 2])>) -> Result<Vec<Unequal>> {
        let mut search = Search { sides: self.sides, excused: self.excused, found: Vec::new() };
        for (name, ids) in named {
            let [a, b] = both(|side| self.sides[side].profile.prints.of(ids[side]))?;
            if a != b && !self.excused.contains(&[a, b]) {
                let values = both(|side| Ok(self.sides[side].run.recording.value(ids[side])?))?;
                search.compare(name, values.each_ref())?;
            }
        }
        Ok(search.found)
    }

    /// The variables that both have, among those that `is_wanted`.
    fn variables(
        level: &Level<'a>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = (&'a str, [ValueId; 2])> {
        let [a, b] = &level.cursors;
        let wanted = a.variables.iter().filter(move |(name, _)| is_wanted(name));
        wanted.filter_map(|(&name, &value)| Some((name, [value, *b.variables.get(name)?])))
    }

    fn compare_changes(&mut self, level: &mut Level<'a>) -> Result<()> {
        level.cursors.iter_mut().try_for_each(Cursor::apply)?;
        let changed = level.cursors.each_mut().map(|cursor| std::mem::take(&mut cursor.changed));
        if self.found.values.is_some() || changed.iter().all(Vec::is_empty) {
            return Ok(());
        }
        let is_changed = |name: &str| changed.iter().any(|names| names.contains(&name));
        let found = self.unequal(Self::variables(level, is_changed))?;
        let found = self.without_noise(level, found)?;
        if found.is_empty() {
            return Ok(());
        }
        let a = &level.cursors[0];
        if a.point()?.kind == PointKind::Loop || names(a.source()?, "for") {
            let items = a.hashed_items()?;
            // Side a holds both items, so they are the same collection's.
            let is_item = |name: &str| -> Result<bool> {
                let Some((_, ids)) = Self::variables(level, |it| it == name).next() else { return Ok(false) };
                Ok(both(|side| self.sides[side].profile.prints.of(ids[side]))?
                    .iter()
                    .all(|it| items.contains(it)))
            };
            if found.iter().any(|it| it.prints.iter().all(|print| items.contains(print)))
                || changed[0].first().map_or(Ok(false), |name| is_item(name))? && changed[0].len() == 1
            {
                self.has_met_hash_order = true;
                self.note(&level.cursors[1], "the passes of a loop in hash order")?;
                return level.cursors.iter_mut().try_for_each(Cursor::leave_loop);
            }
        }
        self.part_values(level, found);
        Ok(())
    }

    fn compare_outcomes(&mut self, level: &Level<'a>) -> Result<()> {
        let [a, b] = level.cursors.each_ref().map(|cursor| cursor.stored.frame);
        if a.outcome != b.outcome {
            return self.part_flow(level, level.cursors.each_ref().map(Cursor::position), [Deed::Ended; 2]);
        }
        if self.found.values.is_none() {
            let name = if a.outcome == OutcomeKind::Raise { "raised" } else { "return" };
            let found = self.unequal(a.value.zip(b.value).map(|(a, b)| (name, [a, b])).into_iter())?;
            let found = self.without_noise(level, found)?;
            self.part_values(level, found);
        }
        Ok(())
    }

    /// Excuses, here and wherever they go from here, the values that the line took from a clock or
    /// computed from such, and lists that it filled in hash order.
    fn without_noise(&mut self, level: &Level<'a>, found: Vec<Unequal>) -> Result<Vec<Unequal>> {
        let (cursor, mut real) = (&level.cursors[0], Vec::new());
        for unequal in found {
            let is_noise = if unequal.is_reordered {
                let items = cursor.hashed_items()?;
                let is_item =
                    |it: &Value| cursor.side.profile.prints.of_value(it).is_ok_and(|it| items.contains(&it));
                let is_entry = |it: &Value| is_item(it) || it.children().first().is_some_and(is_item);
                let is_hashed = self.has_met_hash_order || unequal.values[0].children().iter().all(is_entry);
                if is_hashed {
                    self.note(&level.cursors[1], "a list in hash order")?;
                }
                is_hashed
            } else {
                matches!(unequal.values[0].kind(), ShapeKind::Int | ShapeKind::Float | ShapeKind::Text)
                    && self.is_timed(level)?
            };
            if is_noise { _ = self.excused.insert(unequal.prints) } else { real.push(unequal) }
        }
        Ok(real)
    }

    fn is_timed(&self, level: &Level<'a>) -> Result<bool> {
        let source = level.cursors[0].source()?;
        if level.cursors[0].point()?.kind == PointKind::Entry {
            return Ok(false);
        }
        for (_, ids) in Self::variables(level, |name| names(source, name)) {
            let is_list = self.sides[0].run.recording.value_shape(ids[0])?.kind == ShapeKind::List;
            if !is_list && self.excused.contains(&both(|side| self.sides[side].profile.prints.of(ids[side]))?)
            {
                return Ok(true);
            }
        }
        Ok(self.sides[0].noise.reads_clock(source))
    }

    fn places(level: &Level, at: [(Step, PointId); 2], deeds: [Deed; 2]) -> [Place; 2] {
        let frame = |side: usize| level.cursors[side].stored.frame.id;
        [0, 1].map(|side| Place {
            frame: frame(side),
            step: at[side].0,
            point: at[side].1,
            deed: deeds[side],
        })
    }

    fn part_values(&mut self, level: &Level<'a>, values: Vec<Unequal>) {
        let places = Self::places(level, level.cursors.each_ref().map(Cursor::position), [Deed::Same; 2]);
        self.found.values = (!values.is_empty()).then_some(Parting { places, values });
    }

    fn part_flow(&mut self, level: &Level<'a>, at: [(Step, PointId); 2], deeds: [Deed; 2]) -> Result<()> {
        let run = &self.sides[1].run;
        let point = run.point(at[1].1)?;
        let source = run.source_line(point.file, point.line)?.unwrap_or_default();
        let mut values = self.unequal(Self::variables(level, |name| names(source, name)))?;
        let is_read = |it: &Unequal| {
            it.path.split(['.', '[']).take(2).all(|part| part.ends_with(']') || names(source, part))
        };
        values.retain(is_read);
        self.found.flow = Some(Parting { places: Self::places(level, at, deeds), values });
        Ok(())
    }
}
