//! Writes a run's values without their secrets.
//!
//! A node that holds a secret becomes a missing value everywhere. One that only has a secret's name in
//! some place is replaced there by a stand-in, and is left out if nothing else refers to it.

use std::sync::Arc;

use backstory_store::model::{Node, Shape, ShapeId, ShapeKind, Step, ValueId};
use backstory_store::{Recording, Result, RunCopy};
use foldhash::{HashMap, HashSet};

use super::redactor::without;
use super::survey::Survey;
use super::{MARK, Redactor, Removed, trails};

/// The reason that a removed value gives for being missing.
const REDACTED: &str = "redacted";
const LONGEST_CONTEXT: usize = 200;
const NODES_AT_ONCE: u64 = 1 << 16;

/// What is to become of the nodes.
#[derive(Default)]
struct Plan {
    /// The nodes that hold a secret, with the reason that each will give.
    spoilt: HashMap<ValueId, Box<str>>,
    /// Those that need a stand-in.
    hidden: HashSet<ValueId>,
    hidden_changes: HashSet<u64>,
    /// The characters of secrets. They were written in the order in which they were first seen.
    letters: HashSet<ValueId>,
}

/// Gives the copy's shapes: the run's own, and then those of the values that are now missing.
pub fn write(
    run: &Recording,
    survey: &Survey,
    redactor: &Redactor,
    copy: &mut RunCopy<'_>,
    removed: &mut Removed,
) -> Result<Vec<Shape>> {
    let plan = Plan::new(run, survey, redactor, removed)?;
    let shapes = run.shapes()?;
    let mut writer = Writer {
        copy,
        shapes: shapes.iter().map(|shape| Shape::clone(shape)).collect(),
        missing_shapes: HashMap::default(),
        new_ids: vec![ValueId(0); run.node_count() as usize],
        stand_ins: HashMap::default(),
        letters: Vec::new(),
    };
    if plan.spoilt.is_empty() && plan.hidden.is_empty() {
        return Ok(writer.shapes);
    }

    let (is_used, mut children) = (plan.used_nodes(run, survey)?, Vec::new());
    run.visit_nodes(0..run.node_count(), |id, node| {
        let is_letter = plan.letters.contains(&id) && node.children.is_empty() && node.cut_from.is_none();
        if !node.children.is_empty() {
            writer.write_letters();
        }
        if plan.hidden.contains(&id) {
            let stand_in = writer.missing(node, REDACTED);
            writer.stand_ins.insert(id, stand_in);
        }
        if !is_used[id.0 as usize] {
            return;
        }
        writer.new_ids[id.0 as usize] = match plan.spoilt.get(&id) {
            Some(reason) => writer.missing(node, reason),
            None if is_letter => {
                return writer.letters.push(Letter {
                    text: node.text.into(),
                    shape: node.shape,
                    seen: node.seen,
                    id,
                });
            }
            None => {
                children.clear();
                children.extend(node.children.iter().map(|child| writer.new_ids[child.0 as usize]));
                for (position, _) in survey.hidden_children(node, kind_of(shapes, node)) {
                    children[position] = writer.stand_ins[&node.children[position]];
                }
                writer.copy.node(Node { children: &children, ..node })
            }
        };
    })?;
    writer.write_letters();

    let Writer { copy, shapes, new_ids, stand_ins, .. } = writer;
    let renumbered = |id: ValueId| new_ids[id.0 as usize];
    let of_change =
        |row, id| if plan.hidden_changes.contains(&row) { stand_ins[&id] } else { renumbered(id) };
    copy.repoint(of_change, renumbered)?;
    Ok(shapes)
}

fn kind_of(shapes: &[Arc<Shape>], node: Node<'_>) -> ShapeKind {
    shapes[node.shape.0 as usize].kind
}

impl Plan {
    fn new(run: &Recording, survey: &Survey, redactor: &Redactor, removed: &mut Removed) -> Result<Self> {
        let (mut plan, shapes) = (Self::default(), run.shapes()?);
        run.visit_nodes(0..run.node_count(), |id, node| {
            let kind = kind_of(shapes, node);
            let listed = survey.listed_text(node, kind);
            let text = listed.as_deref().unwrap_or(node.text);
            let found =
                if text.is_empty() { Vec::new() } else { redactor.find(text, node.cut_from.is_some()) };
            if !found.is_empty() {
                found.iter().for_each(|finding| removed.note(&finding.label));
                let rest = without(text, found.into_iter().map(|finding| finding.range));
                plan.spoilt.insert(id, reason(if listed.is_some() { MARK } else { &rest }, node));
                plan.letters.extend(node.children);
            }
            for (position, label) in survey.hidden_children(node, kind) {
                if plan.hide(node.children[position]) {
                    removed.note(label);
                }
            }
        })?;

        let spelled = trails::find(run, survey, &redactor.known)?;
        run.visit_changed_values(|row, variable, value| {
            let letter = spelled.get(&row).map(|(_, label)| label);
            if let Some(label) = survey.hides_variable(variable.0 as usize, value).or(letter) {
                plan.hidden_changes.insert(row);
                plan.letters.extend(letter.map(|_| value));
                if plan.hide(value) && letter.is_none() {
                    removed.note(label);
                }
            }
        })?;
        for &(piece, _) in spelled.values() {
            run.visit_nodes(piece.0..piece.0 + 1, |_, node| plan.letters.extend(node.children))?;
        }
        let labels: HashSet<_> = spelled.values().map(|(_, label)| label).collect();
        labels.into_iter().for_each(|label| removed.note(label));
        Ok(plan)
    }

    /// Whether that is news: a node that holds a known secret has been counted already.
    fn hide(&mut self, id: ValueId) -> bool {
        self.hidden.insert(id) && !self.spoilt.contains_key(&id)
    }

    /// For each node, whether a change or a result will still lead to it.
    fn used_nodes(&self, run: &Recording, survey: &Survey) -> Result<Vec<bool>> {
        let (mut is_used, shapes) = (vec![false; run.node_count() as usize], run.shapes()?);
        run.visit_results(|value| is_used[value.0 as usize] = true)?;
        run.visit_changed_values(|row, _, value| {
            is_used[value.0 as usize] |= !self.hidden_changes.contains(&row)
        })?;
        // Parents come after their children, so one pass backwards reaches all.
        let mut links = Vec::new();
        for batch in (0..run.node_count().div_ceil(NODES_AT_ONCE)).rev() {
            run.visit_nodes(batch * NODES_AT_ONCE..(batch + 1) * NODES_AT_ONCE, |id, node| {
                if !node.children.is_empty() && !self.spoilt.contains_key(&id) {
                    let mut hidden = survey.hidden_children(node, kind_of(shapes, node)).peekable();
                    let positions = 0..node.children.len();
                    let shown = positions.filter(|at| hidden.next_if(|(hidden, _)| hidden == at).is_none());
                    links.extend(shown.map(|position| (id, node.children[position])));
                }
            })?;
            for (parent, child) in links.drain(..).rev() {
                is_used[child.0 as usize] |= is_used[parent.0 as usize];
            }
        }
        Ok(is_used)
    }
}

/// `rest` is the node's text with marks for its secrets. It is often the clue: a URL's host, an error's words.
fn reason(rest: &str, node: Node<'_>) -> Box<str> {
    if rest.trim() == MARK {
        return REDACTED.into();
    }
    let end = rest.char_indices().nth(LONGEST_CONTEXT).map_or(rest.len(), |(end, _)| end);
    let more = if end < rest.len() || node.cut_from.is_some() { ".." } else { "" };
    format!("{REDACTED} in {:?}{more}", &rest[..end]).into()
}

struct Writer<'a, 'run> {
    copy: &'a mut RunCopy<'run>,
    shapes: Vec<Shape>,
    /// By the shape of the node that is missing.
    missing_shapes: HashMap<ShapeId, ShapeId>,
    new_ids: Vec<ValueId>,
    stand_ins: HashMap<ValueId, ValueId>,
    /// They wait to be sorted, so that their order does not spell the secret.
    letters: Vec<Letter>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Letter {
    text: Box<str>,
    shape: ShapeId,
    seen: Step,
    id: ValueId,
}

impl Writer<'_, '_> {
    /// Writes a missing value of the type that `node` has.
    fn missing(&mut self, node: Node<'_>, reason: &str) -> ValueId {
        let shape = *self.missing_shapes.entry(node.shape).or_insert_with(|| {
            let shape = self.shapes[node.shape.0 as usize].clone();
            self.shapes.push(Shape {
                kind: ShapeKind::Missing,
                label: String::new(),
                fields: Vec::new(),
                ..shape
            });
            ShapeId(self.shapes.len() as u32 - 1)
        });
        self.copy.node(Node { shape, text: reason, children: &[], cut_from: None, seen: node.seen })
    }

    fn write_letters(&mut self) {
        let Some(seen) = self.letters.iter().map(|letter| letter.seen).min() else { return };
        self.letters.sort_unstable();
        for Letter { text, shape, id, .. } in self.letters.drain(..) {
            self.new_ids[id.0 as usize] =
                self.copy.node(Node { shape, text: &text, children: &[], cut_from: None, seen });
        }
    }
}
