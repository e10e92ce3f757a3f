//! Compiles each type into the ops with which the probe finds what a value points at.

use super::{Content, Hold, Kind, Pointer, RecordStyle, Traits, TypeId, Types};
use crate::session::wire::plan::{Layout, Op, OpKind, op_flag};
use crate::session::wire::snapshot::SPREAD_TAG_BYTES;

/// A part with more ops than this is called instead of repeated.
const MAX_REPEATED_OPS: usize = 24;
/// A node stands for at most this many bytes, which bounds what an enum's large variants cost.
const BYTES_PER_NODE: u32 = 64;

/// Where a spread value's region keeps the holder of a part.
pub fn spread_holder(part: usize) -> u32 {
    (SPREAD_TAG_BYTES + 8 * part) as u32
}

/// A layout for each type, by the same index, and all their ops.
pub fn compile(types: &Types, traits: &[Traits]) -> (Vec<Layout>, Vec<Op>) {
    let mut compiler = Compiler { types, traits, done: vec![None; types.len()] };
    let (mut layouts, mut all_ops) = (Vec::new(), Vec::new());
    for id in (0..types.len() as u32).map(TypeId) {
        let (nodes, mut ops) = compiler.program(id);
        if let ([only], true) = (ops.as_mut_slice(), is_only_a_pointer(types, id)) {
            only.flags |= op_flag::WHOLE;
        }
        let size = types[id].size;
        let mut layout = Layout {
            size,
            nodes,
            first_op: all_ops.len() as u32,
            ops: ops.len() as u32,
            ..Layout::default()
        };
        if traits[id.0 as usize].is_spread {
            layout.spread_words = spread_holder(types.parts(id).len()) / 8;
            if let Kind::Variants { tag: Some(tag), .. } = types[id].kind {
                (layout.tag_offset, layout.tag_size) = (tag.at, tag.size);
            }
        } else {
            layout.nodes = nodes.max(size / BYTES_PER_NODE);
        }
        layouts.push(layout);
        all_ops.extend(ops);
    }
    (layouts, all_ops)
}

fn is_only_a_pointer(types: &Types, id: TypeId) -> bool {
    match &types[id].kind {
        Kind::Pointer(pointer) => matches!(pointer.content, Content::One | Content::Polymorphic),
        Kind::Wrapper { inner, .. } => is_only_a_pointer(types, *inner),
        _ => false,
    }
}

struct Compiler<'a> {
    types: &'a Types,
    traits: &'a [Traits],
    done: Vec<Option<(u32, Vec<Op>)>>,
}

fn op(kind: OpKind, at: u32, layout: TypeId, given: &[u32]) -> Op {
    let mut args = [0; 7];
    args[..given.len()].copy_from_slice(given);
    Op { kind, at, layout: layout.0, args, ..Op::default() }
}

fn pointer_op(pointer: &Pointer) -> Op {
    let mut op = op(pointer.walk, pointer.at, pointer.item, &pointer.args);
    for (applies, flag) in [
        (matches!(pointer.content, Content::Text | Content::TextWithNul), op_flag::TEXT),
        (pointer.content == Content::Polymorphic, op_flag::VIRTUAL),
        (pointer.hold == Hold::Weak, op_flag::WEAK),
        (!matches!(pointer.hold, Hold::Owned | Hold::Mutable), op_flag::MAY_CYCLE),
    ] {
        op.flags |= if applies { flag } else { 0 };
    }
    op
}

fn shifted(mut op: Op, offset: u32) -> Op {
    let pointer = Pointer {
        walk: op.kind,
        at: op.at,
        args: op.args,
        item: TypeId(0),
        hold: Hold::Raw,
        content: Content::One,
    };
    Pointer { at: op.at, args: op.args, .. } = pointer.shifted(offset);
    op
}

impl Compiler<'_> {
    /// The fewest nodes that a value has, and its ops.
    fn program(&mut self, id: TypeId) -> (u32, Vec<Op>) {
        if let Some(done) = &self.done[id.0 as usize] {
            return done.clone();
        }
        self.done[id.0 as usize] = Some((1, Vec::new()));
        let (kind, traits) = (&self.types[id].kind, self.traits[id.0 as usize]);
        let (mut part_nodes, mut part_ops) = (Vec::new(), Vec::new());
        for (index, (at, part)) in self.types.parts(id).into_iter().enumerate() {
            let (nodes, ops) = self.program(part);
            let count = if let Kind::Array { count, .. } = kind { *count } else { 1 };
            part_nodes.push(if traits.is_spread && count != 1 { 0 } else { nodes.saturating_mul(count) });
            part_ops.push(
                if matches!(kind, Kind::Record(record) if record.style == RecordStyle::Union) || count == 0 {
                    Vec::new()
                } else if traits.is_spread {
                    vec![op(OpKind::Part, spread_holder(index), part, &[at, count])]
                } else if !ops.is_empty() && (count != 1 || ops.len() > MAX_REPEATED_OPS) {
                    vec![op(OpKind::Nested, at, part, &[count])]
                } else {
                    ops.into_iter().map(|op| shifted(op, at)).collect()
                },
            );
        }
        let program = match kind {
            Kind::Pointer(pointer) => (1, vec![pointer_op(pointer)]),
            Kind::Variants { tag: Some(tag), arms, .. } => {
                let values: Vec<Option<u128>> = arms.iter().map(|(value, _)| *value).collect();
                let at = if traits.is_spread { 0 } else { tag.at };
                (part_nodes.into_iter().min().unwrap_or(1), choice(at, tag.size, &values, part_ops))
            }
            Kind::Wrapper { .. } | Kind::Variants { .. } => {
                (part_nodes.first().copied().unwrap_or(1), part_ops.concat())
            }
            _ => (part_nodes.into_iter().fold(1, u32::saturating_add), part_ops.concat()),
        };
        self.done[id.0 as usize] = Some(program.clone());
        program
    }
}

/// Runs the ops of the one arm that the tag selects.
fn choice(at: u32, size: u32, values: &[Option<u128>], mut arms: Vec<Vec<Op>>) -> Vec<Op> {
    let mut ops = values
        .iter()
        .position(Option::is_none)
        .map(|rest| std::mem::take(&mut arms[rest]))
        .unwrap_or_default();
    let must_rule_out_others = !ops.is_empty();
    for (value, arm) in values.iter().zip(arms).rev() {
        let Some(value) = value.filter(|_| must_rule_out_others || !arm.is_empty()) else { continue };
        let skip_rest = (!ops.is_empty()).then(|| op(OpKind::Skip, 0, TypeId(0), &[ops.len() as u32]));
        let length = (arm.len() + skip_rest.iter().len()) as u32;
        let [a, b, c, d] = [0, 32, 64, 96].map(|shift| (value >> shift) as u32);
        let test = op(OpKind::Arm, at, TypeId(0), &[length, size, a, b, c, d]);
        ops = [test].into_iter().chain(arm).chain(skip_rest).chain(ops).collect();
    }
    ops
}
