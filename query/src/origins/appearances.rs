//! Where a value appears. The nodes that hold it are marked first, so no other value is loaded.

use std::cmp::Reverse;

use backstory_store::Value;
use backstory_store::model::{Action, OutcomeKind, Shape, ShapeKind, Step, TestId, ValueId, VariableId};
use foldhash::{HashMap, HashSet};

use super::film::Film;
use super::place::Site;
use super::route::Route;
use crate::Result;
use crate::expr::{Expr, Literal, parse};
use crate::run::Run;
use crate::scan;

const BATCH: u64 = 2_048;

/// What is looked for.
pub(crate) enum Needle {
    /// A string with just this content.
    String(String),
    /// A value that prints so or, unless this is a number, a string that holds this text.
    Printed { text: String, is_number: bool },
}

impl Needle {
    pub fn new(typed: &str) -> Self {
        let quoted = typed.starts_with(['"', '\'']).then(|| parse(&format!("map[{typed}]")).ok()).flatten();
        if let Some(Expr::Index(_, key)) = quoted
            && let Expr::Literal(Literal::Text(text)) = *key
        {
            return Self::String(text);
        }
        let is_number = typed.contains(|it: char| it.is_ascii_digit()) && typed.parse::<f64>().is_ok();
        Self::Printed { text: typed.to_owned(), is_number }
    }

    /// `None` if only its whole spelling can tell.
    fn matches(&self, shape: &Shape, own: &str, is_cut: bool) -> Option<bool> {
        let is_string = matches!(shape.kind, ShapeKind::Str | ShapeKind::Char);
        let (text, is_number) = match self {
            Self::String(text) => return Some(is_string && !is_cut && own == text),
            Self::Printed { text, is_number } => (text.as_str(), *is_number),
        };
        let is_labelled = !shape.label.is_empty() && text.starts_with(&shape.label);
        match shape.kind {
            _ if is_string && is_number => Some(own == text && !is_cut),
            ShapeKind::Bytes if text.starts_with("b'") || text.starts_with("b\"") => None,
            ShapeKind::Str | ShapeKind::Char | ShapeKind::Bytes => Some(!is_number && own.contains(text)),
            ShapeKind::Int | ShapeKind::Float | ShapeKind::Bool | ShapeKind::Text => Some(own == text),
            ShapeKind::Shared | ShapeKind::Omitted | ShapeKind::Missing => Some(false),
            _ if shape.label == text => Some(true),
            ShapeKind::Range if text.contains("..") => None,
            _ if is_labelled || shape.label.is_empty() && text.starts_with(['[', '(', '{']) => None,
            _ => Some(false),
        }
    }

    fn is_spelling_of(&self, run: &Run, id: ValueId) -> Result<bool> {
        let Self::Printed { text, .. } = self else { return Ok(false) };
        let Some(value) = run.recording.small_value(id, text.len())? else { return Ok(false) };
        let spelled = value.spell(text.len() * 2 + 16);
        let letters = |text: &str| text.replace(' ', "").replace('\'', "\"");
        Ok(!spelled.cut && letters(&spelled.text) == letters(text))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Without,
    Holder,
    Match,
}

/// For each node, whether it is the value or holds it.
pub(crate) struct Marks(Vec<Mark>);

impl Marks {
    pub fn of(run: &Run, needle: &Needle) -> Result<Self> {
        let (count, mut marks) = (run.recording.node_count(), Vec::<Mark>::new());
        let shapes = run.recording.shapes()?;
        for first in (0..count).step_by(BATCH as usize) {
            run.deadline.check()?;
            let mut failure = None;
            run.recording.visit_nodes(first..count.min(first + BATCH), |id, node| {
                let shape = &shapes[node.shape.0 as usize];
                let is_match =
                    needle.matches(shape, node.text, node.cut_from.is_some()).unwrap_or_else(|| {
                        needle.is_spelling_of(run, id).map_err(|error| failure = Some(error)).unwrap_or(false)
                    });
                let is_holder = || node.children.iter().any(|it| marks[it.0 as usize] != Mark::Without);
                let mark = if is_holder() { Mark::Holder } else { Mark::Without };
                marks.push(if is_match { Mark::Match } else { mark });
            })?;
            failure.map_or(Ok(()), Err)?;
        }
        Ok(Self(marks))
    }

    fn has(&self, id: ValueId) -> bool {
        self.0[id.0 as usize] != Mark::Without
    }

    /// The way to the value; or else, with `false`, to the set or map that has it for a member or a key.
    pub fn route_in(&self, whole: &Value) -> (Route, bool) {
        let mark = |value: &Value| value.id().map_or(Mark::Without, |id| self.0[id.0 as usize]);
        let holds = |value: &Value| mark(value) != Mark::Without;
        let is_nameless = |it: &Value| matches!(it.kind(), ShapeKind::Set | ShapeKind::Map);
        match Route::search(whole, holds, |it| mark(it) == Mark::Match) {
            Some(route) => (route, true),
            None => (Route::search(whole, holds, is_nameless).unwrap_or_default(), false),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Holder {
    Variable(VariableId),
    Result,
    Error,
}

/// The first time that one line gave the value to one variable.
pub(crate) struct Appearance {
    pub site: Site,
    pub holder: Holder,
    pub whole: ValueId,
    /// The change's position in its film, if a variable holds it.
    pub change: Option<usize>,
    /// The frame began with it.
    pub is_given: bool,
    pub test: Option<TestId>,
    pub count: u64,
    /// It was there before this step.
    pub time: Step,
    depth: u32,
}

/// In order of their first sightings.
pub(crate) fn appearances(run: &Run, marks: &Marks, test: Option<TestId>) -> Result<Vec<Appearance>> {
    if marks.0.iter().all(|&mark| mark == Mark::Without) {
        return Ok(Vec::new());
    }
    let order =
        |it: &Appearance| (it.time, Reverse(it.depth), it.holder == Holder::Result, it.site.line, it.change);
    let mut found: HashMap<_, Appearance> = HashMap::default();
    scan::of_test(run, test, |stored| {
        let frame = &stored.frame;
        let result = frame.value.filter(|&value| marks.has(value));
        if result.is_none() && !scan::has_change(run, stored, |change| marks.has(change.value))? {
            return Ok(());
        }
        let film = Film::read(run, stored)?;
        let mut add = |shot: usize, holder, whole, change: Option<usize>| {
            let (site, test, depth) = (Site::of(&film, shot), stored.test, frame.depth);
            let time = match (holder, film.shots[shot].action) {
                (Holder::Result | Holder::Error, _) => Step(frame.end.0 + 1),
                (_, Some(Action::Visit(_))) => film.shots[shot].until,
                _ => Step(site.step.0 + 1),
            };
            let is_given = shot == 0 && change.is_some();
            let new = Appearance { site, holder, whole, change, is_given, test, count: 1, time, depth };
            match found.get_mut(&(site.function, site.line, holder)) {
                Some(known) if order(known) <= order(&new) => known.count += 1,
                Some(known) => *known = Appearance { count: known.count + 1, ..new },
                None => _ = found.insert((site.function, site.line, holder), new),
            }
        };
        let mut holding = HashSet::default();
        for (at, &(shot, change)) in film.changes.iter().enumerate() {
            if !marks.has(change.value) {
                holding.remove(&change.variable);
            } else if holding.insert(change.variable) {
                add(shot, Holder::Variable(change.variable), change.value, Some(at));
            }
        }
        for &(shot, change) in film.yields.iter().chain(&film.raised).filter(|(_, it)| marks.has(it.value)) {
            add(shot, Holder::Variable(change.variable), change.value, None);
        }
        match (result, frame.outcome) {
            (Some(value), OutcomeKind::Return) => add(film.last_line(run)?, Holder::Result, value, None),
            (Some(value), _) if film.raised.is_empty() => {
                add(film.last_line(run)?, Holder::Error, value, None)
            }
            _ => {}
        }
        Ok(())
    })?;
    let mut found: Vec<_> = found.into_values().collect();
    found.sort_by_key(|it| (order(it), it.site.frame, it.whole));
    Ok(found)
}
