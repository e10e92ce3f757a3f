//! Finds the frames that errors began in, entered or left.

use std::collections::BTreeMap;

use backstory_store::model::{FrameId, Language, OutcomeKind, PointId, Role, Step, TestId, ValueId};
use backstory_store::{PathCount, StoredFrame};
use foldhash::{HashMap, HashSet};

use super::ErrorKind;
use crate::origins::film::Film;
use crate::run::Run;
use crate::{Result, parallel, scan};

/// A sample begins with so many paths, the rarest, and reads at most so many frames.
const SAMPLED_PATHS: usize = 1_000;
const SAMPLED_FRAMES: usize = 20_000;
/// In a sampled frame: the lines at which exceptions arrived, from each end, and the last calls of each.
const SAMPLED_ARRIVALS: usize = 2;
const SAMPLED_CALLS: usize = 8;

/// A frame that ended with an error.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub frame: FrameId,
    pub end: Step,
    pub kind: ErrorKind,
    pub value: Option<ValueId>,
}

/// A frame that an error began in, entered or left.
#[derive(Default)]
pub(super) struct Involved {
    pub exit: Option<Exit>,
    pub callees: Vec<Exit>,
}

#[derive(Default)]
pub(super) struct Search {
    pub frames: BTreeMap<FrameId, Involved>,
    /// In a sample, the steps whose last calls were read too.
    pub searched: HashSet<Step>,
    fallible: HashMap<PointId, bool>,
}

impl Search {
    pub fn whole(run: &Run, test: Option<TestId>) -> Result<Self> {
        let span = scan::span_or_all(run, test)?;
        let shares = span.into_iter().flat_map(|span| parallel::split_span(run, span));
        let found = parallel::map(run, shares, |run, span| {
            let mut search = Self::default();
            scan::of_test_within(run, test, span, |stored| search.note(run, stored))?;
            Ok(search.frames)
        })?;
        let mut search = Self::default();
        for (id, Involved { exit, callees }) in found.into_iter().flatten() {
            let known = search.frames.entry(id).or_default();
            known.exit = known.exit.or(exit);
            known.callees.extend(callees);
        }
        Ok(search)
    }

    /// From the first and last call on each path, it follows errors down to their origins and up to their ends.
    pub fn sample(run: &Run, paths: &[PathCount]) -> Result<Self> {
        let mut paths = paths.to_vec();
        paths.sort_by_key(|path| path.count);
        let mut waiting: Vec<_> =
            paths.iter().take(SAMPLED_PATHS).rev().flat_map(|it| [it.last, it.first]).collect();
        let (mut search, mut seen) = (Self::default(), HashSet::default());
        while let Some(id) = waiting.pop().filter(|_| seen.len() < SAMPLED_FRAMES) {
            run.deadline.check()?;
            let Some(stored) = run.recording.frame(id)?.filter(|_| seen.insert(id)) else { continue };
            search.note(run, &stored)?;
            let Some(involved) = search.frames.get(&id) else { continue };
            let film = Film::read(run, &stored)?;
            let arrivals = || film.raised.iter().map(|(shot, _)| *shot);
            let mut spans: Vec<_> = arrivals()
                .take(SAMPLED_ARRIVALS)
                .chain(arrivals().rev().take(SAMPLED_ARRIVALS))
                .map(|at| (at, at))
                .collect();
            if involved.exit.is_some() {
                waiting.extend(stored.frame.caller);
                spans.push((0, film.last_line(run)?));
            }
            for (first, last) in spans {
                search.searched.insert(film.shots[last].step);
                waiting.extend(film.calls(first, last).iter().rev().take(SAMPLED_CALLS));
            }
        }
        Ok(search)
    }

    fn note(&mut self, run: &Run, stored: &StoredFrame) -> Result<()> {
        let (frame, variables) = (&stored.frame, run.recording.variables()?);
        if let Some(kind) = failure(run, stored, &mut self.fallible)? {
            let exit = Exit { frame: frame.id, end: frame.end, kind, value: frame.value };
            self.frames.entry(frame.id).or_default().exit = Some(exit);
            if let Some(caller) = frame.caller {
                self.frames.entry(caller).or_default().callees.push(exit);
            }
        } else if run.notes_exceptions(frame.function)?
            && scan::has_change(run, stored, |it| variables[it.variable.0 as usize].role == Role::Raise)?
        {
            self.frames.entry(frame.id).or_default();
        }
        Ok(())
    }
}

/// `fallible` remembers which entries may give a `Result`, so that other results are not read.
fn failure(
    run: &Run,
    stored: &StoredFrame,
    fallible: &mut HashMap<PointId, bool>,
) -> Result<Option<ErrorKind>> {
    let frame = &stored.frame;
    let is_rust = run.function(frame.function).language == Language::Rust;
    Ok(match (frame.outcome, frame.value) {
        (OutcomeKind::Raise, _) => Some(if is_rust { ErrorKind::Panic } else { ErrorKind::Exception }),
        (OutcomeKind::Return, Some(value)) if is_rust => {
            let (entry, variables) = (run.point(frame.entry)?, run.recording.variables()?);
            let may_fail = *fallible.entry(frame.entry).or_insert_with(|| {
                let mut own = entry.variables.iter().map(|id| &variables[id.0 as usize]);
                let declared = own.find(|it| it.role == Role::Return).and_then(|it| it.type_name.as_ref());
                declared.is_none_or(|name| name.contains("Result"))
            });
            (may_fail && run.recording.value_shape(value)?.label == "Err").then_some(ErrorKind::Err)
        }
        _ => None,
    })
}
