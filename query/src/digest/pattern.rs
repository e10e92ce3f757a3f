//! What a fold holds, in a few words.

use std::cmp::Reverse;
use std::ops::Range;

use backstory_store::model::{FunctionId, OutcomeKind};

use super::Node;
use crate::names::short;
use crate::run::Run;
use crate::text::listed;

const LONGEST_PASS: usize = 8;
const PATTERN_BYTES: usize = 60;

#[derive(Clone)]
pub(crate) struct Contents {
    /// `(net, tax) ×97` for a loop, else `net ×40, tax`. It names the outermost calls.
    pub pattern: String,
    pub raised: u64,
    pub least_depth: u32,
}

impl Contents {
    pub fn of(run: &Run, nodes: &[Node], fold: Range<usize>) -> Self {
        let (mut outermost, mut raised, mut least_depth) = (Vec::new(), 0, u32::MAX);
        for node in &nodes[fold.clone()] {
            raised += u64::from(node.outcome == OutcomeKind::Raise);
            if node.caller().is_none_or(|caller| caller < fold.start) {
                outermost.push(node.function);
                least_depth = least_depth.min(node.depth);
            }
        }
        Self { pattern: pattern(run, &outermost), raised, least_depth }
    }
}

fn pattern(run: &Run, calls: &[FunctionId]) -> String {
    let name = |function: &FunctionId| short(&run.function(*function).name);
    let repeats = |&length: &usize| {
        calls.len().is_multiple_of(length) && calls[length..] == calls[..calls.len() - length]
    };
    if let Some(length) = (1..=LONGEST_PASS.min(calls.len() / 2)).find(repeats) {
        let pass = listed(calls[..length].iter().map(name), PATTERN_BYTES);
        return match length {
            1 => format!("{pass} ×{}", calls.len()),
            _ => format!("({pass}) ×{}", calls.len() / length),
        };
    }
    let mut counts = vec![0u32; run.functions.len()];
    calls.iter().for_each(|function| counts[function.0 as usize] += 1);
    let mut called: Vec<_> = (0..).map(FunctionId).zip(counts).filter(|(_, count)| *count > 0).collect();
    called.sort_by_key(|&(function, count)| (Reverse(count), name(&function)));
    let each = called.iter().map(|(function, count)| match count {
        1 => name(function).to_owned(),
        _ => format!("{} ×{count}", name(function)),
    });
    listed(each, PATTERN_BYTES)
}
