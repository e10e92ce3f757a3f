//! Rare outcomes, and arguments and results of a rare sort, value or size.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use backstory_store::StoredFrame;
use backstory_store::model::{
    FrameId, FunctionId, Language, Node, OutcomeKind, PathId, Role, Shape, ShapeKind, ValueId,
};
use foldhash::HashMap;

use super::{Aspect, Oddity, is_rare, nearest};
use crate::Result;
use crate::history::entry_changes;
use crate::run::Run;
use crate::text::clip;

/// How deep into an argument's fields the census goes, and how many parts of one call it counts.
const DEEPEST_FIELD: u32 = 2;
const MOST_PARTS: usize = 48;
/// Where there are more distinct values than this, being rare is nothing odd.
const MOST_DISTINCT: usize = 8;
const LONGEST_TEXT_BYTES: usize = 40;
/// A size is odd if it lies beyond the middle nine tenths by this many times their spread.
const FAR: f64 = 3.0;
const LEAST_MEASURED: usize = 8;

/// The calls in each class, in call order.
#[derive(Default)]
struct Tally(BTreeMap<String, Vec<FrameId>>);

impl Tally {
    fn add(&mut self, class: &str, call: FrameId) {
        match self.0.get_mut(class) {
            Some(calls) => calls.push(call),
            None => _ = self.0.insert(class.to_owned(), vec![call]),
        }
    }

    fn absorb(&mut self, later: Self) {
        for (class, calls) in later.0 {
            self.0.entry(class).or_default().extend(calls);
        }
    }

    fn calls(&self) -> u64 {
        self.0.values().map(|calls| calls.len() as u64).sum()
    }

    /// `phrase` makes a class into words.
    fn rare(&self, aspect: Aspect, phrase: impl Fn(&str, &str) -> String) -> Vec<Oddity> {
        let all = self.calls();
        let Some((usual, most)) = self.0.iter().min_by_key(|(_, calls)| Reverse(calls.len())) else {
            return Vec::new();
        };
        let rare = self.0.iter().filter(|(_, calls)| is_rare(calls.len() as u64, most.len() as u64, all));
        rare.map(|(class, calls)| Oddity {
            aspect,
            why: format!("{} in {}", phrase(class, usual), most.len()),
            count: calls.len() as u64,
            first: calls[0],
            last: calls[calls.len() - 1],
            typical: nearest(most, calls[0]).unwrap_or(most[0]),
        })
        .collect()
    }
}

/// An argument or the result, or a field of one.
#[derive(Default)]
struct Part {
    /// By variant, type, sign or emptiness.
    sorts: Tally,
    exact: Tally,
    numbers: Vec<(f64, FrameId)>,
    lengths: Vec<(f64, FrameId)>,
}

impl Part {
    fn add(&mut self, shape: &Shape, node: &Node, call: FrameId) {
        use ShapeKind::*;
        let length = match shape.kind {
            Str if shape.language == Language::Java => Some(node.text.encode_utf16().count()),
            Str if shape.language != Language::Python => Some(node.text.len()),
            Str | Bytes => Some(node.text.chars().count()),
            List | Set => Some(node.children.len()),
            Map => Some(node.children.len() / 2),
            _ => None,
        };
        let length = length.map(|kept| node.cut_from.unwrap_or(kept as u64));
        let number = matches!(shape.kind, Int | Float).then(|| node.text.parse::<f64>().ok()).flatten();
        let sort = match (number, shape.kind) {
            (Some(number), _) if !number.is_finite() => node.text,
            (Some(number), _) if number < 0.0 => "negative",
            (Some(_), _) => "a number from 0 up",
            _ if length == Some(0) => "empty",
            (_, Str) => "text",
            (_, Bool) if shape.language == Language::Python && node.text == "true" => "True",
            (_, Bool) if shape.language == Language::Python => "False",
            (_, Bool) => node.text,
            (_, Text) if matches!(node.text, "None" | "null" | "NULL" | "nullptr") => node.text,
            (_, Record | Tuple | Member) if !shape.label.is_empty() => &shape.label,
            _ => &shape.type_name,
        };
        self.sorts.add(sort, call);
        if matches!(shape.kind, Int | Float | Char | Str | Text)
            && node.cut_from.is_none()
            && self.exact.0.len() <= MOST_DISTINCT
        {
            let is_quoted = matches!(shape.kind, Char | Str);
            self.exact.add(&if is_quoted { format!("{:?}", node.text) } else { node.text.to_owned() }, call);
        }
        let known_length = length.filter(|&length| length != Node::UNKNOWN_LENGTH).map(|it| it as f64);
        self.numbers.extend(number.filter(|number| number.is_finite()).map(|number| (number, call)));
        self.lengths.extend(known_length.map(|length| (length, call)));
    }

    fn absorb(&mut self, later: Self) {
        self.sorts.absorb(later.sorts);
        self.exact.absorb(later.exact);
        self.numbers.extend(later.numbers);
        self.lengths.extend(later.lengths);
    }

    fn oddities(mut self, name: &str) -> Vec<Oddity> {
        let phrase = |odd: &str, usual: &str| {
            format!(
                "{name} is {}, against {}",
                clip(odd, LONGEST_TEXT_BYTES),
                clip(usual, LONGEST_TEXT_BYTES)
            )
        };
        let mut found =
            self.sorts.rare(if name == "return" { Aspect::Outcome } else { Aspect::Value }, phrase);
        let exact = match self.exact.0.len() {
            ..=MOST_DISTINCT => self.exact.rare(Aspect::Value, phrase),
            _ => Vec::new(),
        };
        // One remark on a part is enough for a call.
        for oddity in exact.into_iter().chain(self.extremes(name)) {
            if !found.iter().any(|it| it.first == oddity.first) {
                found.push(oddity);
            }
        }
        found
    }

    fn extremes(&mut self, name: &str) -> Vec<Oddity> {
        // Numbers and lengths do not compare, so those count that the first call had.
        let first = |sizes: &[(f64, FrameId)]| sizes.first().map_or(u64::MAX, |it| it.1.0);
        let is_length = first(&self.lengths) < first(&self.numbers);
        let sizes = if is_length { &mut self.lengths } else { &mut self.numbers };
        if sizes.len() < LEAST_MEASURED {
            return Vec::new();
        }
        sizes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let tail = sizes.len().div_ceil(20);
        let (low, high) = (sizes[tail].0, sizes[sizes.len() - 1 - tail].0);
        let margin = (high - low).max(high.abs() / 10.0) * FAR;
        let below = &sizes[..sizes.partition_point(|it| it.0 < low - margin)];
        let above = &sizes[sizes.partition_point(|it| it.0 <= high + margin)..];
        let name = if is_length { format!("len({name})") } else { name.to_owned() };
        // Past 2^53 the digits of a float are not those that were recorded.
        let number = |it: f64| if it.abs() < 9e15 { it.to_string() } else { format!("about {it:.2e}") };
        let range = |from, to| match from == to {
            true => number(from),
            false => format!("{} to {}", number(from), number(to)),
        };
        let oddity = |odd: &[(f64, FrameId)]| {
            let (odd_range, calls) = (range(odd.first()?.0, odd.last()?.0), odd.iter().map(|it| it.1));
            Some(Oddity {
                aspect: Aspect::Value,
                why: format!("{name} is {odd_range}, against {} in most", range(low, high)),
                count: odd.len() as u64,
                first: calls.clone().min()?,
                last: calls.max()?,
                typical: sizes[sizes.len() / 2].1,
            })
        };
        [above, below].into_iter().filter_map(oddity).collect()
    }
}

/// What the calls of one function were given, and how they ended.
#[derive(Default)]
pub(super) struct Census {
    endings: Tally,
    returning: HashMap<PathId, Vec<FrameId>>,
    parts: BTreeMap<String, Part>,
}

impl Census {
    pub fn calls(&self) -> u64 {
        self.endings.calls()
    }

    /// Adds the census of later calls.
    pub fn absorb(&mut self, later: Self) {
        self.endings.absorb(later.endings);
        for (path, calls) in later.returning {
            self.returning.entry(path).or_default().extend(calls);
        }
        for (name, part) in later.parts {
            self.parts.entry(name).or_default().absorb(part);
        }
    }

    pub fn returning_by(&self, path: PathId) -> &[FrameId] {
        self.returning.get(&path).map_or(&[], Vec::as_slice)
    }

    pub fn add(&mut self, run: &Run, stored: &StoredFrame) -> Result<()> {
        let frame = &stored.frame;
        let mut parts = Vec::new();
        match (frame.outcome, frame.value) {
            (OutcomeKind::Return, value) => {
                self.endings.add("returned", frame.id);
                self.returning.entry(frame.path).or_default().push(frame.id);
                parts.extend(value.map(|value| ("return".to_owned(), value, 0)));
            }
            (OutcomeKind::Raise, Some(value)) if run.function(frame.function).language != Language::Rust => {
                self.endings
                    .add(&format!("raised {}", run.recording.value_shape(value)?.type_name), frame.id);
            }
            (OutcomeKind::Raise, _) => self.endings.add("raised", frame.id),
            (OutcomeKind::Unfinished, _) => self.endings.add("unfinished", frame.id),
        }
        for change in entry_changes(run.recording, stored)? {
            let variable = run.variable(change.variable)?;
            if matches!(variable.role, Role::Argument | Role::Captured) {
                parts.push((variable.name.clone(), change.value, 0));
            }
        }
        self.add_parts(run, frame.id, parts)
    }

    /// Goes breadth first, so that a wide argument does not crowd out the others.
    fn add_parts(&mut self, run: &Run, call: FrameId, mut parts: Vec<(String, ValueId, u32)>) -> Result<()> {
        let (shapes, mut next) = (run.recording.shapes()?, 0);
        while let Some((name, id, depth)) = parts.get_mut(next).filter(|_| next < MOST_PARTS).map(take_part) {
            next += 1;
            run.recording.visit_nodes(id.0..id.0 + 1, |_, node| {
                let shape = &shapes[node.shape.0 as usize];
                match shape.kind {
                    ShapeKind::Missing | ShapeKind::Omitted => return,
                    ShapeKind::Shared => {
                        return parts.extend(node.children.first().map(|&it| (name.clone(), it, depth)));
                    }
                    ShapeKind::Record | ShapeKind::Tuple if depth < DEEPEST_FIELD => {
                        for (at, &child) in node.children.iter().enumerate().take(MOST_PARTS) {
                            let part = match shape.fields.get(at) {
                                Some(field) if field.is_empty() => continue,
                                Some(field) => format!("{name}.{field}"),
                                None if shape.language == Language::Python => format!("{name}[{at}]"),
                                None => format!("{name}.{at}"),
                            };
                            parts.push((part, child, depth + 1));
                        }
                    }
                    _ => {}
                }
                match self.parts.get_mut(&name) {
                    Some(part) => part.add(shape, &node, call),
                    None => self.parts.entry(name.clone()).or_default().add(shape, &node, call),
                }
            })?;
        }
        Ok(())
    }

    pub fn oddities(self, run: &Run, function: FunctionId) -> Vec<Oddity> {
        let is_rust = run.function(function).language == Language::Rust;
        let word = |ending: &str| if is_rust && ending == "raised" { "panicked" } else { ending }.to_owned();
        let mut found = self
            .endings
            .rare(Aspect::Outcome, |odd, usual| format!("{}, against {}", word(odd), word(usual)));
        let mut parts = Vec::from_iter(self.parts);
        parts.sort_by_key(|(name, _)| name.matches(['.', '[']).count());
        found.extend(parts.into_iter().flat_map(|(name, part)| part.oddities(&name)));
        found
    }
}

fn take_part((name, id, depth): &mut (String, ValueId, u32)) -> (String, ValueId, u32) {
    (std::mem::take(name), *id, *depth)
}
