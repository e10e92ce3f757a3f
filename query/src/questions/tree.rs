//! `/frames/{id}/tree`

use backstory_store::model::{FrameId, Step};
use schemars::JsonSchema;
use serde::Serialize;

use super::frame::{FRAME, OrNotKept};
use crate::budget::{Answer, Gauge, Room, fit_sparing};
use crate::descent::{Callee, Descent, as_callee, has_callees};
use crate::gaps::{Gap, Gaps};
use crate::head::Summary;
use crate::history::FoldedCalls;
use crate::link::Link;
use crate::page::Rest;
use crate::question::{Answerer, FILE, ID, Kind, Param, Question, VALUES};
use crate::run::Run;
use crate::text::{Text, counted};
use crate::{Error, Result, lookup};

/// Deeper levels are told by a number, since blanks would eat the budget.
const DEEPEST_INDENT: u32 = 16;

pub(crate) static TREE: Question = Question {
    name: "tree",
    route: "/frames/{id}/tree",
    summary: "A call and all that it called or spawned, with arguments and outcomes",
    own: &[
        ID,
        FILE,
        Param::number("depth", 1, "How many levels of callees to list. Default: all"),
        Param::number("from", 0, "Begin at this callee, by the number in its id; set by `next`"),
        Param::number("to", 0, "End with this one of its own callees, likewise"),
        Param::new("fold", Kind::Bool, "false lists every call of a long run of like ones"),
        VALUES,
    ],
    schema: |schemas| schemas.subschema_for::<OrNotKept<Tree>>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Tree {
    /// The frame that was asked for, then its callees in call order, each before its own.
    frames: Vec<Branch>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    shallower: Option<Link>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Branch {
    #[serde(flatten)]
    summary: Summary,
    /// 0 for the frame that was asked for, 1 for its callees.
    level: u32,
    caller: Option<String>,
    /// It is a task that its caller started, and did not call.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    spawned: bool,
    /// Its caller's calls just before it, each like one that is listed: from the same line, on the same path.
    #[serde(skip_serializing_if = "Option::is_none")]
    folded_before: Option<FoldedCalls>,
    /// It has callees below the `depth` that was asked for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_more: bool,
    /// Where a page that is to begin with it begins.
    #[serde(skip)]
    first: FrameId,
    /// What was found missing between it and the next frame.
    #[serde(skip)]
    gaps: Vec<Gap>,
}

fn first_frame(callee: &Callee) -> FrameId {
    callee.folded.map_or(callee.stored.frame.id, |(first, ..)| first)
}

fn not_a_callee() -> Error {
    Error::bad_request(
        "`from` is none of this frame's callees.",
        "Request `next` as it is, or leave `from` out.",
    )
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    // A tree is for finding one's way, so it spends the budget on more calls rather than longer values.
    let room = Room::usual(request);
    let room = Room { bytes: (room.bytes / 2).max(48), ..room };
    let root = lookup::frame(run)?;
    let start = match request.number("from") {
        Some(from) => run.recording.frame(FrameId(from))?.ok_or_else(not_a_callee)?,
        None => root,
    };
    let deepest = request.number("depth").unwrap_or(u64::MAX);
    let until = Step(request.number("to").unwrap_or(u64::MAX));

    let mut descent = Descent::at(run, root.frame.id, &start, until)?.ok_or_else(not_a_callee)?;
    let mut gauge = Gauge::new(request);
    let (mut branches, mut current) = (Vec::new(), Some(as_callee(run, start)?));
    let mut is_spent = false;
    while let Some(callee) = current.take_if(|_| !gauge.is_full() && !is_spent) {
        let (stored, level) = (callee.stored, descent.level());
        let (is_open, caller) = (u64::from(level) < deepest, stored.frame.caller.map(|id| run.frame_id(id)));
        let folded_before = callee.folded.map(|(first, last, calls)| {
            let depth = request.number("depth").map(|depth| (depth + 1).saturating_sub(level.into()).max(1));
            let open = Link::to(&TREE).with_some("id", caller.as_ref()).with_some("depth", depth);
            let open = open.with("fold", false).with("from", first.0).with("to", last.0);
            FoldedCalls { calls, from: first.0, to: last.0, open }
        });
        let mut branch = Branch {
            summary: Summary::of(run, &stored, room)?,
            level,
            caller,
            spawned: callee.is_spawned,
            folded_before,
            has_more: !is_open && has_callees(run, stored)?,
            first: first_frame(&callee),
            gaps: Vec::new(),
        };
        if is_open {
            descent.enter(stored, Step(0))?;
        }
        is_spent = descent.is_spent();
        current = descent.next(&mut branch.gaps)?;
        gauge.add(branch.summary.bytes());
        branches.push(branch);
    }

    let again = run.again_about(root.frame.id);
    fit_sparing(request, branches.len(), room, |count, room| {
        let next = branches.get(count).map(|branch| branch.first).or(current.as_ref().map(first_frame));
        let shown = &branches[..count];
        let is_deep = next.is_some() && shown.iter().any(|branch| branch.level > 2);
        Tree {
            frames: shown
                .iter()
                .map(|it| Branch { summary: it.summary.fitted(room), ..it.clone() })
                .collect(),
            rest: next.map_or_else(Rest::default, |next| {
                Rest::new(
                    format!("the calls from {} on", run.frame_id(next)),
                    again.clone().with("from", next.0),
                )
            }),
            gaps: Gaps::new(run, shown.iter().flat_map(|branch| branch.gaps.iter().cloned())),
            shallower: is_deep
                .then(|| Link::to(&TREE).with("id", run.frame_id(root.frame.id)).with("depth", 2)),
        }
    })
}

impl Answer for Tree {
    fn write(&self, text: &mut Text) {
        for Branch { summary, level, spawned, folded_before, has_more, gaps, .. } in &self.frames {
            let indent = "  ".repeat(*level.min(&DEEPEST_INDENT) as usize);
            let deep = if *level > DEEPEST_INDENT { format!("(level {level}) ") } else { String::new() };
            let line = summary
                .caller_line
                .filter(|_| *level > 0)
                .map(|line| format!("{line}: "))
                .unwrap_or_default();
            if let Some(folded) = folded_before {
                let calls = counted(folded.calls, "call");
                text.line(format!("{indent}… {calls} like those above folded: {}", text.link(&folded.open)));
            }
            text.line(format!(
                "{indent}{deep}{line}{}{}{}",
                if *spawned { "spawned " } else { "" },
                summary.sentence(),
                if *has_more { " …" } else { "" }
            ));
            if !gaps.is_empty() {
                text.line(format!("{indent}(gap: calls that were not kept)"));
            }
        }
        self.rest.write(text);
        self.gaps.write(text);
        text.blank();
        if let Some(link) = &self.shallower {
            text.offer("fewer levels", link);
        }
        if let Some(closed) = self.frames.iter().rfind(|branch| branch.has_more) {
            text.offer("the callees of a call marked …", &Link::to(&TREE).with("id", &closed.summary.id));
        }
        if let Some(last) = self.frames.last() {
            text.offer("a call's history", &Link::to(&FRAME).with("id", &last.summary.id));
        }
    }
}
