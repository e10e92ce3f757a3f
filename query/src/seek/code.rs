//! A breakpoint on a line or a function: the calls that reach it, and their stops there.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use backstory_store::model::{Action, FileId, FrameId, FunctionId, PointId, VariableId};
use backstory_store::{PathCount, StoredFrame};
use foldhash::{HashMap, HashSet};

use super::reach::Reach;
use super::{Position, Rules};
use crate::bindings::{Bindings, Held, bindings};
use crate::expr::Locals;
use crate::filter::{Columns, Condition};
use crate::gaps::Gap;
use crate::history::{State, Walk};
use crate::listing::Listing;
use crate::questions::lines::LINES;
use crate::run::Run;
use crate::source::Place;
use crate::{Error, ErrorKind, Result, lookup};

/// The visits in a frame of this many steps are kept, since the next search is likely to begin in it.
const LONG_FRAME: u64 = 20_000;

pub(super) struct Code {
    pub rules: Rules,
    /// A call of each function.
    pub samples: Vec<StoredFrame>,
    /// Where there is a hit count: the stops that it takes, once they have been counted.
    pub counted: Option<Vec<Position>>,
    /// `None` for a call's first stop.
    points: Option<HashSet<PointId>>,
    pub reach: Reach,
    /// The bindings of each name that the rules use.
    names: HashMap<FunctionId, Rc<[Vec<VariableId>]>>,
    long: HashMap<FrameId, Rc<Visits>>,
    latest: Option<Rc<Visits>>,
}

/// One call's stops at the breakpoint, with what the rules' names held at each.
pub(super) struct Visits {
    pub stored: StoredFrame,
    pub positions: Vec<Position>,
    names: Rc<[Vec<VariableId>]>,
    held: Vec<Held>,
}

impl Visits {
    pub fn held(&self, visit: usize, name: &Bindings) -> Held {
        let column = self.names.iter().position(|variables| *variables == name.variables)?;
        self.held[visit * self.names.len() + column]
    }
}

fn note_of(gaps: Vec<Gap>) -> Option<String> {
    gaps.first().map(|gap| format!("{} To record them: {}", gap.detail, gap.hint))
}

impl Code {
    pub fn at_line(run: &Run, file: FileId, line: u32, rules: &Rules) -> Result<(Self, Option<String>)> {
        let place = Place { file, line };
        let (points, functions): (HashSet<_>, BTreeSet<_>) = place.points(run)?.into_iter().unzip();
        let functions = Vec::from_iter(functions);
        let (counts, note) = (place.paths(run, &functions)?, note_of(Gap::of_functions(run, &functions)?));
        if counts.is_empty() {
            let detail = match (note, run.recording.dropped()?.is_empty()) {
                (Some(note), _) => format!("Line {line} ran in no history that was kept. {note}"),
                _ if !points.is_empty() && run.test.is_some() => {
                    format!("Line {line} never ran in this test.")
                }
                (_, true) => format!("Line {line} never ran, or has no recorded code."),
                (_, false) => format!("Line {line} is in no history that was kept."),
            };
            let link =
                run.request.passing(&LINES, &["run", "test"]).with("file", run.path(file)).with("line", line);
            return Err(Error::new(ErrorKind::NeverCalled, detail, "See why:").offering(link));
        }
        Self::new(run, &counts, Some(points), rules, note)
    }

    pub fn at_function<'a>(run: &'a Run<'a>, name: &str, rules: &Rules) -> Result<(Self, Option<String>)> {
        let listing = Listing::of(run, Some(name))?;
        let (counts, note) = (listing.paths()?, note_of(listing.gaps()?));
        if counts.is_empty() {
            return Err(Error::new(
                ErrorKind::NotRecorded,
                "None of its calls was kept.",
                note.unwrap_or_default(),
            ));
        }
        let (mut code, note) = Self::new(run, &counts, None, rules, note)?;
        // An inherited method is only some of its function's calls.
        if listing.total() < run.recording.calls(code.reach.functions(), run.test)?.total() {
            let calls = listing.starting_at(0, false)?.map(|call| call.map(|(_, call)| call));
            code.reach.keep_to(calls.collect::<backstory_store::Result<Vec<_>>>()?);
        }
        Ok((code, note))
    }

    fn new(
        run: &Run,
        counts: &[PathCount],
        points: Option<HashSet<PointId>>,
        rules: &Rules,
        note: Option<String>,
    ) -> Result<(Self, Option<String>)> {
        let firsts: BTreeMap<_, _> = counts.iter().map(|count| (count.function, count.first)).collect();
        let samples = firsts.values().map(|&id| lookup::frame_by_id(run, id)).collect::<Result<Vec<_>>>()?;
        let mut doubt = None;
        if let Some(condition) = &rules.condition {
            Condition::new(run, &samples, condition, Locals::Anywhere)?;
            doubt = condition.doubt(run)?;
        }
        if let Some(message) = &rules.message {
            Columns::new(run, &samples, &message.expressions, Locals::Anywhere)?;
        }
        let used: Vec<_> = rules.expressions().flat_map(|typed| typed.expr.names()).collect();
        // A variable's name may have dots, where an expression sees a field.
        let is_used = |it: &Bindings| it.name.split('.').next().is_some_and(|root| used.contains(&root));
        let mut names = HashMap::default();
        for sample in &samples {
            let own = bindings(run, sample)?.into_iter().filter(is_used).map(|name| name.variables);
            names.insert(sample.frame.function, own.collect());
        }
        let code = Self {
            rules: rules.clone(),
            samples,
            counted: None,
            points,
            reach: Reach::new(counts),
            names,
            long: HashMap::default(),
            latest: None,
        };
        Ok((code, doubt.or(note)))
    }

    pub fn visits(&mut self, run: &Run, frame: FrameId) -> Result<Rc<Visits>> {
        if let Some(known) =
            self.long.get(&frame).or(self.latest.as_ref().filter(|it| it.stored.frame.id == frame))
        {
            return Ok(known.clone());
        }
        let stored = lookup::frame_by_id(run, frame)?;
        let names = self.names.get(&stored.frame.function).cloned().unwrap_or_default();
        let mut walk = Walk::new(run.recording, &stored)?.reading_changes(!names.is_empty());
        let mut state = (!names.is_empty()).then(|| State::new(run, &stored.frame)).transpose()?;
        let mut visits = Visits { stored, positions: Vec::new(), names, held: Vec::new() };
        let add = |visits: &mut Visits, position, state: &Option<State>| {
            visits.positions.push(position);
            visits.held.extend(visits.names.iter().map(|name| state.as_ref()?.innermost(name)));
        };
        while let Some(beat) = walk.next(drop)? {
            run.deadline.check()?;
            state.iter_mut().for_each(|state| state.enter(beat));
            if let Some(Action::Visit(point)) = beat.action
                && self.points.as_ref().is_none_or(|points| points.contains(&point))
            {
                add(&mut visits, Position::visit(frame, beat.step), &state);
                if self.points.is_none() {
                    break;
                }
            }
            if let Some(state) = &mut state {
                beat.changes.iter().for_each(|change| _ = state.apply(change));
            }
        }
        if self.points.is_none() && visits.positions.is_empty() {
            add(&mut visits, Position::end_of(&stored.frame), &state);
        }
        let visits = Rc::new(visits);
        if stored.steps >= LONG_FRAME {
            self.long.insert(frame, visits.clone());
        }
        self.latest = Some(visits.clone());
        Ok(visits)
    }
}
