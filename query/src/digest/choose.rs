//! Orders calls by how much they tell. Depth plays no part.

use std::cmp::Reverse;

use backstory_store::model::{Language, OutcomeKind, PathId};
use foldhash::{HashMap, HashSet};

use super::Node;
use crate::Result;
use crate::run::Run;

/// A fold takes a line itself, so hiding fewer calls than this would gain little.
const LEAST_FOLDED: usize = 4;
/// Of a longer chain of callers, each function is kept once.
const LONGEST_WHOLE_CHAIN: usize = 6;
/// A parser may fail in many harmless ways, which must not crowd out all that returned.
const FIRST_FAILURES: usize = 3;

pub(crate) struct Choice {
    /// Positions of calls, the most telling first. Every beginning of it makes a digest.
    pub order: Vec<usize>,
    /// So many of them are unlike the rest. It is more than there are if some found no room.
    pub telling: usize,
}

/// How far a choice goes if there is room.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Extent {
    /// The calls that are unlike the rest.
    Telling,
    /// Also those of folds that would hide next to nothing.
    Usual,
    /// Also the first and last call that each line made.
    Sites,
    /// Also repeats, in order.
    All,
}

/// Calls that are alike.
#[derive(Clone, Copy)]
struct Group {
    first: usize,
    last: usize,
    count: usize,
}

impl Group {
    fn join(&mut self, other: Self) {
        self.first = self.first.min(other.first);
        self.last = self.last.max(other.last);
        self.count += other.count;
    }
}

struct Chooser<'a> {
    nodes: &'a [Node],
    most: usize,
    order: Vec<usize>,
    chosen: HashSet<usize>,
    overflows: bool,
}

impl Chooser<'_> {
    fn take(&mut self, at: usize) {
        if self.order.len() == self.most {
            self.overflows |= !self.chosen.contains(&at);
        } else if self.chosen.insert(at) {
            self.order.push(at);
            // A fold of one call is as long as the call.
            for (between, beyond) in [(at.wrapping_sub(1), at.wrapping_sub(2)), (at + 1, at + 2)] {
                if self.chosen.contains(&beyond)
                    && self.order.len() < self.most
                    && self.chosen.insert(between)
                {
                    self.order.push(between);
                }
            }
        }
    }

    /// The call comes before its callers, so that it shows however deep it is.
    fn take_with_callers(&mut self, at: usize) {
        self.take(at);
        if self.order.len() == self.most {
            return;
        }
        let callers = std::iter::successors(self.nodes[at].caller(), |&at| self.nodes[at].caller());
        let mut chain: Vec<_> = callers.take_while(|at| !self.chosen.contains(at)).collect();
        if chain.len() > LONGEST_WHOLE_CHAIN {
            let mut seen = HashSet::default();
            chain.retain(|&at| seen.insert(self.nodes[at].function));
        }
        chain.into_iter().for_each(|at| self.take(at));
    }

    fn take_ends<'g>(&mut self, groups: impl Iterator<Item = &'g Group> + Clone) {
        groups.clone().for_each(|group| self.take_with_callers(group.last));
        groups.for_each(|group| self.take_with_callers(group.first));
    }

    fn open_small_folds(&mut self) {
        let mut shown = self.order.clone();
        shown.push(self.nodes.len());
        shown.sort_unstable();
        for pair in shown.windows(2).filter(|pair| pair[1] - pair[0] <= LEAST_FOLDED) {
            (pair[0] + 1..pair[1]).for_each(|at| self.take(at));
        }
    }
}

/// The calls that ran the same lines and ended the same way, for each line and path of their callers.
fn sites(nodes: &[Node]) -> Vec<Group> {
    let mut sites: HashMap<(PathId, OutcomeKind, u32, Option<PathId>), Group> = HashMap::default();
    for (at, node) in nodes.iter().enumerate() {
        let key = (node.path, node.outcome, node.caller_line, node.caller().map(|at| nodes[at].path));
        let site = sites.entry(key).or_insert(Group { first: at, last: at, count: 0 });
        (site.last, site.count) = (at, site.count + 1);
    }
    let mut sites: Vec<_> = sites.into_values().collect();
    sites.sort_unstable_by_key(|site| (site.count, Reverse(site.last)));
    sites
}

/// The same, whoever called them.
fn sorts(nodes: &[Node], sites: &[Group]) -> Vec<Group> {
    let mut sorts: HashMap<_, Group> = HashMap::default();
    for &site in sites {
        let node = &nodes[site.first];
        sorts.entry((node.path, node.outcome)).and_modify(|sort| sort.join(site)).or_insert(site);
    }
    sorts.into_values().collect()
}

fn went_wrong(run: &Run, node: &Node) -> Result<bool> {
    if node.outcome == OutcomeKind::Return && run.function(node.function).language != Language::Rust {
        return Ok(false);
    }
    let value = run.recording.frame(node.id)?.and_then(|stored| stored.frame.value);
    let shape = value.map(|id| run.recording.value_shape(id)).transpose()?;
    Ok(match node.outcome {
        OutcomeKind::Return => shape.is_some_and(|shape| shape.label == "Err"),
        // This is how Python closes a generator that is no longer needed.
        _ => shape.is_none_or(|shape| shape.type_name != "GeneratorExit"),
    })
}

/// At most `page` calls beyond the `given` ones. The order does not depend on `given`.
pub(crate) fn choose(run: &Run, nodes: &[Node], given: usize, page: usize, extent: Extent) -> Result<Choice> {
    let most = given + page;
    let paths = run.recording.paths()?;
    let sites = sites(nodes);
    let mut sorts = sorts(nodes, &sites);
    // A call that ran many lines, on a path that few took, says more than a getter does.
    let weight = |sort: &Group| {
        paths[nodes[sort.first].path.0 as usize].lines.len() * 1_000 / (1 + sort.count.ilog2() as usize)
    };
    sorts.sort_unstable_by_key(|sort| (Reverse(weight(sort)), Reverse(sort.last)));
    let mut failures = Vec::new();
    for sort in &sorts {
        run.deadline.check()?;
        if went_wrong(run, &nodes[sort.last])? {
            failures.push(*sort);
        }
    }
    failures.sort_unstable_by_key(|sort| Reverse(sort.last));

    let mut chooser =
        Chooser { nodes, most, order: Vec::new(), chosen: HashSet::default(), overflows: false };
    (0..nodes.len().min(1)).for_each(|first| chooser.take(first));
    failures.iter().take(FIRST_FAILURES).for_each(|sort| chooser.take_with_callers(sort.last));
    // What the test itself did last is what it failed on.
    let own = run.test_frame(run.test);
    let own = own.and_then(|id| nodes.binary_search_by_key(&id, |node| node.id).ok()).unwrap_or(0);
    let mut outline: Vec<_> = sites.iter().filter(|site| nodes[site.last].caller() == Some(own)).collect();
    outline.sort_unstable_by_key(|site| Reverse(site.last));
    outline.iter().take(page / 20 + 1).for_each(|site| chooser.take_with_callers(site.last));

    let mut functions = HashSet::default();
    for sort in sorts.iter().filter(|sort| functions.insert(nodes[sort.last].function)) {
        chooser.take_with_callers(sort.last);
    }
    chooser.take_ends(failures.iter());
    chooser.take_ends(sorts.iter());
    let telling = chooser.order.len() + usize::from(chooser.overflows);

    if extent >= Extent::Sites {
        chooser.take_ends(sites.iter());
    }
    if extent >= Extent::Usual {
        chooser.open_small_folds();
    }
    if extent == Extent::All {
        (0..nodes.len().min(most)).for_each(|at| chooser.take(at));
    }
    Ok(Choice { order: chooser.order, telling })
}
