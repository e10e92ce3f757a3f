//! From a variable's old and new value to the narrowest paths that say what changed.
//!
//! Every path is an expression that `/eval` takes.

mod objects;

use backstory_store::Value;
use backstory_store::model::{Language, ShapeKind};
use foldhash::HashMap;

use self::objects::{compare_objects, is_one_class};
use crate::expr::key_text;
use crate::names::bare_type;
use crate::value::{Datum, entries, has_sequence_tuples, is_container, is_gone, item_count, payload};

/// More changes than this within one value are told by its parts, or as the whole.
const MOST_CHANGES: usize = 8;
/// A list that spells in so many bytes reads better whole than by its new indexes.
const SHORT_LIST_BYTES: usize = 60;
const LONGEST_KEY_BYTES: usize = 80;

#[derive(Debug)]
pub(crate) struct Difference {
    /// What follows the variable's name, such as `.items[3]`; empty for the whole.
    suffix: String,
    pub datum: Datum,
    /// It lies in a lock or an atomic.
    pub shared: bool,
    /// What a long container gained or lost, which is hard to see in the whole of it.
    pub note: Option<String>,
}

impl Difference {
    fn whole(value: &Value) -> Self {
        Self { suffix: String::new(), datum: value.clone().into(), shared: false, note: None }
    }

    pub fn is_whole(&self) -> bool {
        self.suffix.is_empty() && !matches!(self.datum, Datum::Length(..))
    }

    pub fn path(&self, variable: &str) -> String {
        match self.datum {
            Datum::Length(..) => format!("len({variable}{})", self.suffix),
            _ => format!("{variable}{}", self.suffix),
        }
    }
}

/// `before` is `None` if the variable had no value, or referred to another object.
pub(crate) fn differences(before: Option<&Value>, after: &Value) -> Vec<Difference> {
    match before {
        _ if is_gone(after) => Vec::new(),
        Some(before) => compare(before, after),
        None => vec![Difference::whole(after)],
    }
}

fn compare(old: &Value, new: &Value) -> Vec<Difference> {
    // The limits fall in other places as a value grows, which is no change of what lies there.
    let is_omitted = |value: &Value| value.shape().kind == ShapeKind::Omitted;
    if old.id().is_some() && old.id() == new.id() || is_omitted(old) || is_omitted(new) || is_gone(new) {
        return Vec::new();
    }
    if is_one_class(old, new) {
        return compare_objects(old, new).unwrap_or_else(|| vec![Difference::whole(new)]);
    }
    if old.shape() != new.shape() {
        return vec![Difference::whole(new)];
    }
    compare_alike(old, new)
}

/// Two values of one kind.
fn compare_alike(old: &Value, new: &Value) -> Vec<Difference> {
    let whole = || vec![Difference { note: gained_or_lost(old, new), ..Difference::whole(new) }];
    let (shape, same_count) = (new.shape(), old.children().len() == new.children().len());
    let pairs = || old.children().iter().zip(new.children()).enumerate();
    match shape.kind {
        ShapeKind::Shared if same_count => {
            let found = pairs().flat_map(|(_, (old, new))| compare(old, new));
            found.map(|difference| Difference { shared: true, ..difference }).collect()
        }
        ShapeKind::Record if same_count && shape.fields.len() >= new.children().len() => {
            let parts =
                pairs().filter_map(|(at, (old, new))| part(old, new, || format!(".{}", shape.fields[at])));
            gather(new, parts.collect(), is_many_fields)
        }
        ShapeKind::Tuple if has_sequence_tuples(shape.language) && item_count(old) == item_count(new) => {
            let parts: Vec<_> =
                pairs().filter_map(|(at, (old, new))| part(old, new, || format!("[{at}]"))).collect();
            // Its items cannot be assigned, so with another number or string in it, it is another tuple.
            let is_replaced = parts.iter().any(|part| part.value.children().is_empty());
            gather(new, parts, |changed, all| is_replaced || is_many_items(changed, all))
        }
        ShapeKind::Tuple if has_sequence_tuples(shape.language) => whole(),
        ShapeKind::Tuple if same_count => {
            let place = |at| {
                if matches!(shape.language, Language::Rust | Language::Java) {
                    format!(".{at}")
                } else {
                    format!("[{at}]")
                }
            };
            let parts: Vec<_> = pairs().filter_map(|(at, (old, new))| part(old, new, || place(at))).collect();
            // `x = Some(9)` reads better than `x.0 = 9`.
            let is_variant = payload(new).is_some() && bare_type(&shape.type_name) != shape.label;
            let is_replaced =
                is_variant && parts.iter().all(|part| part.found.iter().all(Difference::is_whole));
            gather(new, parts, |changed, all| is_replaced || changed == all && all > 1)
        }
        ShapeKind::List => compare_lists(old, new).unwrap_or_else(whole),
        ShapeKind::Map => compare_maps(old, new).unwrap_or_else(whole),
        ShapeKind::Set if is_same_set(old, new) => Vec::new(),
        _ if old == new || is_same_but_for_the_cut(old, new) => Vec::new(),
        _ => whole(),
    }
}

/// A child that differs.
struct Part<'a> {
    place: String,
    value: &'a Value,
    found: Vec<Difference>,
}

fn part<'a>(old: &Value, new: &'a Value, place: impl FnOnce() -> String) -> Option<Part<'a>> {
    let found = compare(old, new);
    (!found.is_empty()).then(|| Part { place: place(), value: new, found })
}

fn added(place: String, value: &Value) -> Part<'_> {
    Part { place, value, found: vec![Difference::whole(value)] }
}

/// The differences of `parent`, given those of its children. `is_many` takes the number of the
/// children that changed and of all.
fn gather(parent: &Value, mut parts: Vec<Part>, is_many: impl Fn(usize, usize) -> bool) -> Vec<Difference> {
    let collapsed = |value: &Value, shared| vec![Difference { shared, ..Difference::whole(value) }];
    let is_shared = |part: &Part| part.found.iter().any(|difference| difference.shared);
    let all = parent.children().len() / if parent.shape().kind == ShapeKind::Map { 2 } else { 1 };
    if !parts.is_empty() && is_many(parts.len(), all) {
        return collapsed(parent, parts.iter().any(is_shared));
    }
    while parts.iter().map(|part| part.found.len()).sum::<usize>() > MOST_CHANGES {
        let busiest =
            parts.iter_mut().filter(|part| part.found.len() > 1).max_by_key(|part| part.found.len());
        let Some(busiest) = busiest else { break };
        busiest.found = collapsed(busiest.value, is_shared(busiest));
    }
    let placed = parts.into_iter().flat_map(|Part { place, found, .. }| {
        found.into_iter().map(move |it| Difference { suffix: format!("{place}{}", it.suffix), ..it })
    });
    placed.collect()
}

fn is_many_fields(changed: usize, all: usize) -> bool {
    changed > MOST_CHANGES && changed * 2 > all || changed == all && all > 4
}

fn is_many_items(changed: usize, all: usize) -> bool {
    changed > MOST_CHANGES || changed > 2 && changed * 2 > all
}

/// `None` if only the whole list says it.
fn compare_lists(old: &Value, new: &Value) -> Option<Vec<Difference>> {
    let pairs = old.children().iter().zip(new.children()).enumerate();
    let changed: Vec<_> = pairs.filter_map(|(at, (old, new))| part(old, new, || format!("[{at}]"))).collect();
    if item_count(old) == item_count(new) {
        return Some(gather(new, changed, is_many_items));
    }
    if !changed.is_empty() {
        return None;
    }
    if new.cut_from().is_some() {
        return Some(vec![new_length(new)?]);
    }
    let pushed = new.children().iter().enumerate().skip(old.children().len());
    if old.cut_from().is_some()
        || old.children().is_empty()
        || pushed.len() == 0
        || !new.spell(SHORT_LIST_BYTES).cut
    {
        return None;
    }
    Some(gather(new, pushed.map(|(at, item)| added(format!("[{at}]"), item)).collect(), is_many_items))
}

/// Whether a new order of a map's keys is the program's doing. A hash table gets one as it grows.
fn has_order(old: &Value, new: &Value) -> bool {
    match new.shape().language {
        Language::Python => true,
        // A subclass of `LinkedHashMap` may have any name.
        Language::Java => new.shape().type_name.contains("Linked") || item_count(old) == item_count(new),
        _ => false,
    }
}

/// `None` if only the whole map says it.
fn compare_maps(old: &Value, new: &Value) -> Option<Vec<Difference>> {
    let key = |key: &Value| key_text(key, LONGEST_KEY_BYTES);
    // Keys that are told apart by identity may read the same, and then no path names one of them.
    let is_unique = |name: &Value| entries(new).filter(|(other, _)| *other == name).count() == 1;
    let same_keys = old.children().len() == new.children().len()
        && entries(old).zip(entries(new)).all(|((old, _), (new, _))| old == new);
    let is_cut = old.cut_from().is_some() || new.cut_from().is_some();

    let mut parts = Vec::new();
    if same_keys {
        for ((_, old), (name, new)) in entries(old).zip(entries(new)) {
            if let Some(part) = part(old, new, String::new) {
                parts.push(Part { place: format!("[{}]", key(name).filter(|_| is_unique(name))?), ..part });
            }
        }
    } else {
        let mut unmatched: HashMap<_, _> = entries(old)
            .enumerate()
            .map(|(rank, (name, it))| Some((key(name)?, (rank, it))))
            .collect::<Option<_>>()?;
        if unmatched.len() < entries(old).count() {
            return None;
        }
        let (mut last_rank, mut is_reordered) = (0, false);
        for (name, value) in entries(new) {
            let text = key(name)?;
            let differing = match unmatched.remove(&text) {
                Some((rank, old)) => {
                    is_reordered |= rank < std::mem::replace(&mut last_rank, rank);
                    part(old, value, || format!("[{text}]"))
                }
                // It may have been there before, beyond the limit.
                None if old.cut_from().is_some() => None,
                None => Some(added(format!("[{text}]"), value)),
            };
            if differing.is_some() && !is_unique(name) {
                return None;
            }
            parts.extend(differing);
        }
        if is_reordered && has_order(old, new) || !unmatched.is_empty() && new.cut_from().is_none() {
            return None;
        }
    }
    let mut found = gather(new, parts, is_many_items);
    if is_cut && item_count(old) != item_count(new) && !found.iter().any(Difference::is_whole) {
        found.push(new_length(new)?);
    }
    Some(found)
}

/// `added 7` or `removed [3] = 7`, if one item is all that two long containers differ by.
fn gained_or_lost(old: &Value, new: &Value) -> Option<String> {
    let (verb, shorter, longer) =
        if old.children().len() < new.children().len() { ("added", old, new) } else { ("removed", new, old) };
    let width = if new.kind() == ShapeKind::Map { 2 } else { 1 };
    let (fewer, more) = (shorter.children(), longer.children());
    if !is_container(new)
        || old.is_cut()
        || new.is_cut()
        || more.len() != fewer.len() + width
        || old.children().is_empty()
        || !new.spell(SHORT_LIST_BYTES).cut
    {
        return None;
    }
    let at =
        fewer.chunks(width).zip(more.chunks(width)).take_while(|(left, right)| left == right).count() * width;
    let item = more[at].spell(LONGEST_KEY_BYTES).text;
    // Among equal neighbours, which one came or went cannot be told.
    let is_placed = new.kind() == ShapeKind::List && (at == 0 || more[at - 1] != more[at]);
    let place = if is_placed { format!("[{at}] = ") } else { String::new() };
    (fewer[at..] == more[at + width..]).then(|| format!("{verb} {place}{item}"))
}

/// All that is known of a change beyond the kept part of a container.
fn new_length(container: &Value) -> Option<Difference> {
    Some(Difference {
        suffix: String::new(),
        datum: Datum::Length(item_count(container)?, container.shape().language),
        shared: false,
        note: None,
    })
}

/// A hash table that grows changes its order, but not what it holds.
fn is_same_set(old: &Value, new: &Value) -> bool {
    let sorted = |set: &Value| {
        let mut items: Vec<_> = set.children().iter().map(|item| item.spell(usize::MAX).text).collect();
        items.sort_unstable();
        items
    };
    item_count(old) == item_count(new)
        && old.children().len() == new.children().len()
        && sorted(old) == sorted(new)
}

/// Two strings or sets of one length, of which more was kept one time than the other.
fn is_same_but_for_the_cut(old: &Value, new: &Value) -> bool {
    let length = |value: &Value| match value.shape().kind {
        ShapeKind::Str | ShapeKind::Bytes => value.cut_from().or(Some(value.text_length() as u64)),
        _ => item_count(value),
    };
    let is_member = new.kind() == ShapeKind::Member;
    old.cut_from().or(new.cut_from()).is_some()
        && (is_member || length(old) == length(new))
        && old.text().bytes().zip(new.text().bytes()).all(|(old, new)| old == new)
        && old.children().iter().zip(new.children()).all(|(old, new)| old == new)
}
