//! Why a line has no visits.

use std::collections::BTreeSet;

use backstory_store::model::{FunctionId, ThreadId};
use schemars::JsonSchema;
use serde::Serialize;

use super::LINES;
use super::visits::{Visit, Visits};
use crate::Result;
use crate::budget::Room;
use crate::link::Link;
use crate::questions::frame::FRAME;
use crate::questions::frames::FRAMES;
use crate::questions::functions::{FUNCTIONS, FunctionView};
use crate::run::Run;
use crate::source::{Outline, Place};
use crate::text::{Text, counted};

/// So many of the deciding line's visits are shown: the first ones and the last.
const MOST_VISITS: usize = 5;

#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Unreached {
    reason: String,
    /// The nearest line on the way to it that did run.
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<Branch>,
    /// The request to make next.
    see: Link,
    #[serde(skip)]
    purpose: &'static str,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "DecidingLine")]
struct Branch {
    line: u32,
    source: Option<String>,
    /// How often it ran.
    total: usize,
    /// The first few, and the last.
    visits: Vec<Visit>,
}

/// The functions around a line, the innermost first.
fn owners(run: &Run, place: Place, outline: &Outline) -> Result<Vec<FunctionId>> {
    let with_points: Vec<_> = place.points(run)?.into_values().collect();
    let mut owners: Vec<_> = (0..run.functions.len() as u32).map(FunctionId).collect();
    owners.retain(|id| {
        let function = run.function(*id);
        let is_around = || function.name.ends_with("<module>") || outline.encloses(function.line, place.line);
        function.file == place.file && (with_points.contains(id) || is_around())
    });
    owners.sort_by_key(|&id| {
        let function = run.function(id);
        (!with_points.contains(&id), function.name.ends_with("<module>"), std::cmp::Reverse(function.line))
    });
    Ok(owners)
}

/// Whether it ran at all, which is known also where histories were dropped.
fn is_covered(run: &Run, place: Place) -> Result<bool> {
    let (points, threads) = (place.points(run)?, run.recording.threads()?);
    let lossy: BTreeSet<ThreadId> = run.recording.dropped()?.iter().map(|dropped| dropped.thread).collect();
    for thread in lossy.into_iter().filter(|it| run.test.is_none() || threads[it.0 as usize].test == run.test)
    {
        run.deadline.check()?;
        if run.recording.lines_run(thread)?.iter().any(|point| points.contains_key(point)) {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Unreached {
    pub fn explain<'a>(run: &'a Run<'a>, place: Place) -> Result<Self> {
        let ask = |question| run.ask(question).with_some("test", run.request.text("test"));
        let plain = |reason: String, purpose, see| Ok(Self { reason, branch: None, see, purpose });
        let in_file = || ask(&FUNCTIONS).with("file", run.path(place.file));
        let outline = Outline::of(run, place.file)?;
        let Some(&owner) = owners(run, place, &outline)?.first() else {
            return plain(
                "It is in no recorded function; a compiler leaves out those that nothing uses.".to_owned(),
                "what ran in this file",
                in_file(),
            );
        };
        let function = run.function(owner);
        let (name, within) = (&function.name, if run.test.is_some() { " in this test" } else { "" });
        let calls = || ask(&FRAMES).with("fn", name).with("file", run.path(place.file));
        if is_covered(run, place)? {
            return plain(
                "It ran, but only in histories that were not kept.".to_owned(),
                "the calls",
                calls(),
            );
        }
        let Some(FunctionView { calls: count, .. }) = FunctionView::of_called(run, &[owner])?.pop() else {
            return plain(
                format!("It never ran: {name} was not called{within}."),
                "what ran in this file",
                in_file(),
            );
        };
        let count = counted(count, "call");
        if function.line == place.line && !name.ends_with("<module>") {
            return plain(
                format!("It begins {name}, which has {count}{within}."),
                "the calls",
                calls().with("detail", "line"),
            );
        }
        let has_points = !place.points(run)?.is_empty();
        if !has_points && !outline.may_run(place.line) {
            return plain("It has no code of its own.".to_owned(), "the calls of its function", calls());
        }

        let mut ran = BTreeSet::new();
        for path in run.recording.path_counts_of(owner)? {
            if run.test.is_none() || path.test == run.test {
                ran.extend(run.recording.paths()?[path.path.0 as usize].lines.iter().copied());
            }
        }
        // A compiler may give `break` no code, and a statement's later lines need not have any.
        let doubt = if has_points { "" } else { ", or else it has no code of its own" };
        let reason = format!("It never ran in the {count} of {name}{within}{doubt}.");
        let Some(line) = outline.last_on_the_way(function.line, place.line, |line| ran.contains(&line))
        else {
            return plain(reason, "the calls", calls());
        };
        let deciding = Place { line, ..place };
        let found = Visits::find(run, deciding, None)?;
        let mut steps = found.steps.clone();
        steps.drain((MOST_VISITS - 1).min(steps.len().saturating_sub(1))..steps.len().saturating_sub(1));
        let visits = found.read(run, &steps, None)?;
        let branch = Branch { line, source: deciding.source(run)?, total: found.steps.len(), visits };
        let see = ask(&LINES).with("file", run.path(place.file)).with("line", line);
        Ok(Self { reason, branch: Some(branch), see, purpose: "each time that line ran" })
    }

    pub fn units(&self) -> usize {
        self.branch.as_ref().map_or(0, |branch| branch.visits.len())
    }

    pub fn fitted(&self, count: usize, room: Room) -> Self {
        let mut fitted = self.clone();
        if let Some(Branch { visits, .. }) = &mut fitted.branch {
            *visits = visits[..count].iter().map(|visit| visit.fitted(room)).collect();
        }
        fitted
    }

    pub fn write(&self, text: &mut Text) {
        text.line(&self.reason);
        if let Some(Branch { line, source, total, visits }) = &self.branch {
            let some = if visits.len() < *total {
                format!(", of which {} are shown", visits.len())
            } else {
                String::new()
            };
            text.line(format!("The nearest line on the way to it ran {}{some}:", counted(*total, "time")));
            text.line(format!("  {line}  {}", source.as_deref().unwrap_or_default()));
            Visit::write_all(visits, text);
        }
        text.blank();
        text.offer(self.purpose, &self.see);
        if let Some(last) = self.branch.as_ref().and_then(|branch| branch.visits.last()) {
            text.offer("what a call did instead", &Link::to(&FRAME).with("id", &last.frame));
        }
    }
}
