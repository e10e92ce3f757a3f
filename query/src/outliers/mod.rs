//! Finds the calls of a function that are unlike the rest.

mod paths;
mod values;

use std::collections::BTreeMap;

use backstory_store::model::{FrameId, FunctionId};
use backstory_store::{Call, PathCount};
use schemars::JsonSchema;
use serde::Serialize;

use self::values::Census;
use crate::listing::Listing;
use crate::run::Run;
use crate::{Result, parallel};

/// Of more calls than this, only the first and the last have their values read.
const MOST_READ: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Aspect {
    Outcome,
    Path,
    Value,
}

/// One way in which some calls differ from most.
pub(crate) struct Oddity {
    pub aspect: Aspect,
    pub why: String,
    pub count: u64,
    pub first: FrameId,
    pub last: FrameId,
    /// A call near the first that is usual in this respect.
    pub typical: FrameId,
}

pub(crate) struct Found {
    /// Each holds the oddities of the same calls. Outcomes come first, then paths, and then the rarest.
    pub groups: Vec<Vec<Oddity>>,
    /// How many calls had their outcomes and values read.
    pub read: u64,
}

/// One in ten at most, or a single call against several.
fn is_rare(count: u64, usual: u64, all: u64) -> bool {
    count * 2 <= usual && (count == 1 || count * 10 <= all)
}

/// The latest of `calls` before `call`, or else the first.
fn nearest(calls: &[FrameId], call: FrameId) -> Option<FrameId> {
    calls.get(calls.partition_point(|&other| other < call).saturating_sub(1)).copied()
}

/// The kept calls that have their values read, in call order.
fn at_both_ends(listing: &Listing) -> Result<Vec<FrameId>> {
    let mut calls: Vec<(u64, FrameId)> = Vec::new();
    for backward in [false, true] {
        let start = if backward { listing.total().saturating_sub(1) } else { 0 };
        let (untaken, most) = (calls.last().map_or(0, |it| it.0 + 1), calls.len() + MOST_READ / 2);
        for call in listing.starting_at(start, backward)? {
            match call? {
                (position, _) if position < untaken || calls.len() == most => break,
                (position, Call::Kept(id)) => calls.push((position, id)),
                _ => {}
            }
        }
    }
    calls.sort_unstable();
    Ok(calls.into_iter().map(|(_, id)| id).collect())
}

type Censuses = BTreeMap<FunctionId, Census>;

fn take_censuses(run: &Run, calls: &[FrameId]) -> Result<Censuses> {
    let mut censuses = Censuses::new();
    for &id in calls {
        run.deadline.check()?;
        if let Some(stored) = run.recording.frame(id)? {
            censuses.entry(stored.frame.function).or_default().add(run, &stored)?;
        }
    }
    Ok(censuses)
}

pub(crate) fn find(run: &Run, listing: &Listing) -> Result<Found> {
    let mut paths: BTreeMap<FunctionId, Vec<PathCount>> = BTreeMap::new();
    listing.paths()?.into_iter().for_each(|path| paths.entry(path.function).or_default().push(path));

    let mut censuses = Censuses::new();
    let calls = at_both_ends(listing)?;
    for (function, later) in
        parallel::map(run, parallel::split_calls(&calls), take_censuses)?.into_iter().flatten()
    {
        censuses.entry(function).or_default().absorb(later);
    }
    let read = censuses.values().map(Census::calls).sum();

    let mut oddities = Vec::new();
    for (function, paths) in &paths {
        let census = censuses.remove(function).unwrap_or_default();
        oddities.extend(paths::rare(run, paths, &census)?);
        oddities.extend(census.oddities(run, *function));
    }
    oddities.sort_by_key(|oddity| (oddity.aspect, oddity.count, oddity.first));
    let (mut groups, mut places) = (Vec::<Vec<Oddity>>::new(), BTreeMap::new());
    for oddity in oddities {
        let place = *places.entry((oddity.first, oddity.last, oddity.count)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(oddity),
            None => groups.push(vec![oddity]),
        }
    }
    Ok(Found { groups, read })
}
