//! The steps that visited one line, and the values just before them.

use std::collections::{BTreeMap, BTreeSet};

use backstory_store::model::{Action, FrameId, FunctionId, PointId, Step};
use backstory_store::{Call, StoredFrame};
use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::budget::{Gauge, Room};
use crate::expr::{Expr, Locals, Now, Scope, Typed};
use crate::filter::{Columns, Condition, Verdicts, in_one_line};
use crate::gaps::Gap;
use crate::history::{Rows, State, Walk};
use crate::link::Link;
use crate::questions::eval::EVAL;
use crate::run::Run;
use crate::source::{Excerpt, Place, paths_in};
use crate::text::Text;
use crate::value::Named;
use crate::{Result, lookup, names};

/// Without `show`, at most so many of a line's variables are shown.
const MOST_VARIABLES: usize = 6;

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "LineVisit")]
pub(super) struct Visit {
    pub frame: String,
    function: String,
    test: Option<String>,
    step: u64,
    /// Just before the line ran.
    pub show: Vec<Named>,
    #[serde(skip)]
    pub limits: Option<Gap>,
}

impl Visit {
    pub fn fitted(&self, room: Room) -> Self {
        let mut visit = self.clone();
        visit.show.iter_mut().for_each(|named| named.value.fit(room));
        visit
    }

    pub fn all_variables(&self) -> Link {
        Link::to(&EVAL).with("id", &self.frame).with("step", self.step)
    }

    pub fn write_all(visits: &[Self], text: &mut Text) {
        for group in visits.chunk_by(|a, b| (&a.function, &a.test) == (&b.function, &b.test)) {
            let test = group[0].test.as_ref().map(|name| format!(", test {name}")).unwrap_or_default();
            text.line(format!("in {}{test}", names::short(&group[0].function)));
            for Self { frame, step, show, .. } in group {
                text.line(format!("  [{frame}] @{step}  {}", in_one_line(show)));
            }
        }
    }
}

pub(super) struct Visits {
    place: Place,
    points: BTreeMap<PointId, FunctionId>,
    /// A call of each function that ran the line.
    samples: Vec<StoredFrame>,
    /// Those at which the condition held, in order.
    pub steps: Vec<(Step, FrameId)>,
    /// How many there are without the condition.
    pub candidates: u64,
    pub verdicts: Option<Verdicts>,
    pub gaps: Vec<Gap>,
}

impl Visits {
    pub fn find<'a>(run: &'a Run<'a>, place: Place, condition: Option<&Typed>) -> Result<Self> {
        let points = place.points(run)?;
        let functions = Vec::from_iter(points.values().copied().collect::<BTreeSet<_>>());
        let (mut paths, mut samples) = (HashSet::default(), BTreeMap::new());
        for count in place.paths(run, &functions)? {
            paths.insert(count.path);
            samples.entry(count.function).or_insert(count.first);
        }
        let calls = run.recording.calls(&Vec::from_iter(samples.keys().copied()), run.test)?;
        let samples = samples.values().map(|&id| lookup::frame_by_id(run, id)).collect::<Result<Vec<_>>>()?;
        let mut condition =
            condition.map(|typed| Condition::new(run, &samples, typed, Locals::Anywhere)).transpose()?;
        let gaps = Gap::of_functions(run, &functions)?;
        let mut found =
            Self { place, points, samples, steps: Vec::new(), candidates: 0, verdicts: None, gaps };
        for call in calls.forward(0)? {
            run.deadline.check()?;
            let (_, Call::Kept(id)) = call? else { continue };
            let stored = lookup::frame_by_id(run, id)?;
            if paths.contains(&stored.frame.path) {
                found.add(run, &stored, condition.as_mut())?;
            }
        }
        found.steps.sort_unstable();
        found.verdicts = condition.map(|condition| condition.finish(run, found.candidates)).transpose()?;
        found.gaps.extend(found.verdicts.as_ref().and_then(|verdicts| verdicts.gap.clone()));
        Ok(found)
    }

    fn is_visit(&self, action: Action) -> bool {
        matches!(action, Action::Visit(point) if self.points.contains_key(&point))
    }

    fn add<'a>(
        &mut self,
        run: &'a Run<'a>,
        stored: &StoredFrame,
        condition: Option<&mut Condition>,
    ) -> Result<()> {
        let (mut rows, mut steps) = (Rows::new(run.recording, stored), Vec::new());
        while let Some(row) = rows.next()? {
            run.deadline.check()?;
            if self.is_visit(row.action) {
                steps.push(row.step);
            } else if row.action == Action::Gap {
                self.gaps.push(Gap::at(run, row.step, stored.frame.thread)?);
            }
        }
        self.candidates += steps.len() as u64;
        let id = stored.frame.id;
        let Some(condition) = condition else {
            self.steps.extend(steps.into_iter().map(|step| (step, id)));
            return Ok(());
        };
        before_each(run, stored, &steps, |step, scope, now| {
            self.steps.extend(condition.holds(scope, now)?.then_some((step, id)));
            Ok(())
        })
    }

    /// As many of `steps` as a reply could hold, with their values.
    pub fn read<'a>(
        &self,
        run: &'a Run<'a>,
        steps: &[(Step, FrameId)],
        shown: Option<&[Typed]>,
    ) -> Result<Vec<Visit>> {
        let source = Excerpt::heading(run, self.place.file, self.place.line)?;
        let paths = paths_in(&source);
        let columns = match shown {
            Some(shown) => Columns::new(run, &self.samples, shown, Locals::Anywhere)?,
            None => Columns::of_suited(run, &self.samples, &with_owners(&paths)),
        };
        let steps = &steps[..steps.len().min(Gauge::new(run.request).most_items())];
        let mut of_frames: BTreeMap<FrameId, Vec<Step>> = BTreeMap::new();
        steps.iter().for_each(|&(step, frame)| of_frames.entry(frame).or_default().push(step));
        let mut visits = BTreeMap::new();
        for (frame, mut own) in of_frames {
            own.sort_unstable();
            let stored = lookup::frame_by_id(run, frame)?;
            before_each(run, &stored, &own, |step, scope, now| {
                let mut show = columns.values(scope, now, Room::in_list(run.request))?;
                if shown.is_none() {
                    keep_telling(&mut show, &paths);
                }
                let is_limited = shown.is_some() && show.iter().any(|named| named.value.is_limited());
                let visit = Visit {
                    frame: run.frame_id(frame),
                    function: run.function(stored.frame.function).name.clone(),
                    test: stored.test.map(|test| run.test_name(test).to_owned()),
                    step: step.0,
                    show,
                    limits: is_limited.then(|| Gap::of_values(run, stored.frame.function)),
                };
                visits.insert(step, visit);
                Ok(())
            })?;
        }
        Ok(steps.iter().filter_map(|(step, _)| visits.remove(step)).collect())
    }
}

/// The paths, and after them the variables in which they begin.
fn with_owners(paths: &[Expr]) -> Vec<Expr> {
    let mut all = paths.to_vec();
    for owner in paths.iter().filter_map(Expr::root).map(|name| Expr::Variable(name.to_owned())) {
        if !all.contains(&owner) {
            all.push(owner);
        }
    }
    all
}

/// A line also names what it is about to assign, and properties, which have no recorded value. An owner
/// stands in if none of its paths has one.
fn keep_telling(show: &mut Vec<Named>, paths: &[Expr]) {
    show.retain(|named| !named.value.is_missing());
    let is_shown = |path: &&Expr| show.iter().any(|named| named.name == path.to_string());
    let shown: Vec<_> = paths.iter().filter(is_shown).collect();
    show.retain(|named| {
        let own = || shown.iter().filter(|path| path.root() == Some(&named.name));
        own().next().is_none() || own().any(|path| matches!(path, Expr::Variable(_)))
    });
    show.truncate(MOST_VARIABLES);
}

/// Replays a frame up to the last of `steps`, which are in order, and stops before each.
fn before_each<'a>(
    run: &'a Run<'a>,
    stored: &StoredFrame,
    mut steps: &[Step],
    mut look: impl FnMut(Step, &Scope, Now) -> Result<()>,
) -> Result<()> {
    let (mut walk, mut state) = (Walk::new(run.recording, stored)?, State::new(run, &stored.frame)?);
    let scope = Scope::new(run, stored);
    while let [wanted, later @ ..] = steps
        && let Some(beat) = walk.next(drop)?
    {
        run.deadline.check()?;
        state.enter(beat);
        if beat.step == *wanted {
            look(beat.step, &scope, Now::With(&|name| state.innermost(&name.variables)))?;
            steps = later;
        }
        beat.changes.iter().for_each(|change| _ = state.apply(change));
    }
    Ok(())
}
