//! `/frames/{id}/tree`

use backstory_store::StoredFrame;
use backstory_store::model::{Action, FrameId, Step};
use schemars::JsonSchema;
use serde::Serialize;

use super::frame::{FRAME, OrNotKept};
use crate::budget::{Answer, Gauge, Room, fit};
use crate::gaps::{Gap, Gaps};
use crate::head::Summary;
use crate::history::Rows;
use crate::link::Link;
use crate::page::Rest;
use crate::question::{Answerer, FILE, ID, Param, Question, VALUES};
use crate::run::Run;
use crate::text::Text;
use crate::{Error, Result, lookup};

/// Deeper levels are told by a number, since blanks would eat the budget.
const DEEPEST_INDENT: u32 = 16;

pub(crate) static TREE: Question = Question {
    name: "tree",
    route: "/frames/{id}/tree",
    summary: "A call and all that it called, with arguments and outcomes",
    own: &[
        ID,
        FILE,
        Param::number("depth", 1, "How many levels of callees to list. Default: all"),
        Param::number("from", 0, "Begin at this callee, by the number in its id; set by `next`"),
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
    /// It has callees below the `depth` that was asked for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_more: bool,
    #[serde(skip)]
    frame: FrameId,
    /// What was found missing between it and the next frame.
    #[serde(skip)]
    gaps: Vec<Gap>,
}

/// A frame whose callees are being listed.
struct Level<'a> {
    stored: StoredFrame,
    rows: Rows<'a>,
    /// Steps up to this one were listed before.
    after: Step,
}

/// Walks the callees depth first, with one segment of steps in memory for each level.
struct Descent<'a> {
    run: &'a Run<'a>,
    levels: Vec<Level<'a>>,
}

impl<'a> Descent<'a> {
    /// The walk as it stands just before it comes to `start`.
    fn at(run: &'a Run<'a>, root: &StoredFrame, start: &StoredFrame) -> Result<Self> {
        let mut descent = Self { run, levels: Vec::new() };
        let mut child = start.frame;
        while child.id != root.frame.id {
            let caller = child.caller.map(|id| run.recording.frame(id)).transpose()?.flatten();
            let caller = caller.ok_or_else(not_a_callee)?;
            descent.enter(caller, child.id.step())?;
            child = caller.frame;
        }
        descent.levels.reverse();
        Ok(descent)
    }

    fn enter(&mut self, stored: StoredFrame, after: Step) -> Result<()> {
        self.levels.push(Level { rows: Rows::new(self.run.recording, &stored)?.near(after), stored, after });
        Ok(())
    }

    fn next(&mut self, gaps: &mut Vec<Gap>) -> Result<Option<StoredFrame>> {
        while let Some(Level { stored, rows, after }) = self.levels.last_mut() {
            match rows.next()? {
                None => _ = self.levels.pop(),
                Some(row) if row.step <= *after => {}
                Some(row) if row.action == Action::Gap => {
                    gaps.push(Gap::at(self.run, row.step, stored.frame.thread)?)
                }
                Some(row) if row.action == Action::Call => {
                    match self.run.recording.frame(FrameId(row.step.0))? {
                        Some(callee) => return Ok(Some(callee)),
                        None => gaps.push(Gap::at(self.run, row.step, stored.frame.thread)?),
                    }
                }
                Some(_) => {}
            }
            gaps.dedup();
        }
        Ok(None)
    }
}

fn not_a_callee() -> Error {
    Error::bad_request(
        "`from` is none of this frame's callees.",
        "Request `next` as it is, or leave `from` out.",
    )
}

fn has_callees(run: &Run, stored: &StoredFrame) -> Result<bool> {
    let mut rows = Rows::new(run.recording, stored)?;
    while let Some(row) = rows.next()? {
        if row.action == Action::Call {
            return Ok(true);
        }
    }
    Ok(false)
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

    let mut descent = Descent::at(run, &root, &start)?;
    let mut gauge = Gauge::new(request);
    let (mut branches, mut current) = (Vec::new(), Some(start));
    while let Some(stored) = current.take_if(|_| !gauge.is_full()) {
        let level = descent.levels.len() as u32;
        let is_open = u64::from(level) < deepest;
        let mut branch = Branch {
            summary: Summary::of(run, &stored, room)?,
            level,
            caller: stored.frame.caller.map(|id| run.frame_id(id)),
            has_more: !is_open && has_callees(run, &stored)?,
            frame: stored.frame.id,
            gaps: Vec::new(),
        };
        if is_open {
            descent.enter(stored, Step(0))?;
        }
        current = descent.next(&mut branch.gaps)?;
        gauge.add(branch.summary.bytes());
        branches.push(branch);
    }

    let again = run.again().without("file").without("test").with("id", run.frame_id(root.frame.id));
    fit(request, branches.len(), room, |count, room| {
        let next = branches.get(count).map(|branch| branch.frame).or(current.map(|stored| stored.frame.id));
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
        for Branch { summary, level, has_more, gaps, .. } in &self.frames {
            let indent = "  ".repeat(*level.min(&DEEPEST_INDENT) as usize);
            let deep = if *level > DEEPEST_INDENT { format!("(level {level}) ") } else { String::new() };
            let line = summary
                .caller_line
                .filter(|_| *level > 0)
                .map(|line| format!("{line}: "))
                .unwrap_or_default();
            text.line(format!(
                "{indent}{deep}{line}{}{}",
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
