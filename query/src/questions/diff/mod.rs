//! `/diff`

mod change;
mod parting;

use backstory_store::Store;
use backstory_store::model::TestStatus;
use schemars::JsonSchema;
use serde::Serialize;

use self::change::Change;
use self::parting::PartingView;
use super::frame::OrNotKept;
use crate::budget::{Answer, Room, fit};
use crate::compare::{self, Noise, Operand, Scope, Side, both};
use crate::gaps::{self, Gap, Gaps};
use crate::head::Summary;
use crate::page::{self, Rest};
use crate::question::{Answerer, Kind, OFFSET, Param, Question};
use crate::text::{Text, clip, counted};
use crate::{Error, Request, Result};

const DEFAULT_LIMIT: usize = 6;
const MOST_NOTES: usize = 3;
const VALUE_BYTES: usize = 64;
const SIDES: [&str; 2] = ["a", "b"];

pub(crate) static DIFF: Question = Question {
    name: "diff",
    route: "/diff",
    summary: "Where two calls, tests or runs first part, and what behaviour differs",
    own: &[
        Param::text("a", "A frame's id, NAME@3, a test's name or id, RUN:TEST, or a run")
            .positional()
            .required(),
        Param::text("b", "Another of the same kind").positional().required(),
        Param::new(
            "exact",
            Kind::Bool,
            "true also counts addresses, times, random ids and loops in hash order",
        ),
        Param::number("limit", 1, "How many changes to list. Default: 6"),
        OFFSET,
    ],
    schema: |schemas| schemas.subschema_for::<OrNotKept<Diff>>(),
    answer: Answerer::OfStore(|store, request| {
        answer(store, request).or_else(|error| gaps::answer_if_dropped(request, error))
    }),
};

#[derive(Serialize, JsonSchema)]
struct Diff {
    a: Subject,
    b: Subject,
    /// No difference was found in what both recordings hold.
    same: bool,
    /// Where they first part. It is on the first page only, as are `flow` and `passed_over`.
    #[serde(skip_serializing_if = "Option::is_none")]
    first: Option<PartingView>,
    /// Where their control flow parts, if their values did before.
    #[serde(skip_serializing_if = "Option::is_none")]
    flow: Option<PartingView>,
    /// What was not counted as a difference, on the way there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    passed_over: Vec<String>,
    total: usize,
    /// Tests with another result, then functions that behaved differently, then the other tests that differ.
    changes: Vec<Change>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    is_exact: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "DiffSubject")]
struct Subject {
    /// Of the call, the test or the run.
    id: String,
    /// A test's name and result, or a run's label and results.
    #[serde(skip_serializing_if = "Option::is_none")]
    about: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<Summary>,
}

fn status_word(status: TestStatus) -> &'static str {
    match status {
        TestStatus::Passed => "passed",
        TestStatus::Failed => "failed",
        TestStatus::Skipped => "skipped",
        TestStatus::Unfinished => "unfinished",
    }
}

impl Subject {
    fn of(Side { run, scope, .. }: &Side, room: Room) -> Result<Self> {
        Ok(match *scope {
            Scope::Call(stored) => Self {
                id: run.frame_id(stored.frame.id),
                about: None,
                call: Some(Summary::of(run, &stored, room)?),
            },
            Scope::Test(id) => {
                let status = status_word(run.tests[id.0 as usize].status);
                let about = format!("test {} {status}", clip(run.test_name(id), 120));
                Self { id: run.test_id(id), about: Some(about), call: None }
            }
            Scope::Run => {
                let failed = run.tests.iter().filter(|test| test.status == TestStatus::Failed).count();
                let label =
                    run.recording.manifest().label.as_ref().map(|label| format!(" {}", clip(label, 60)));
                let about = format!(
                    "run{}, {}, {failed} failed",
                    label.unwrap_or_default(),
                    counted(run.tests.len(), "test")
                );
                Self { id: run.id().to_owned(), about: Some(about), call: None }
            }
        })
    }

    fn fitted(&self, room: Room) -> Self {
        let call = self.call.as_ref().filter(|_| room.bytes >= VALUE_BYTES / 2);
        Self { call: call.map(|call| call.fitted(room)), ..self.clone() }
    }
}

fn answer(store: &Store, request: &Request) -> Result<String> {
    let operands = both(|side| Operand::of(store, request, request.text(SIDES[side]).unwrap_or_default()))?;
    let kinds = operands.each_ref().map(|operand| match operand.scope {
        Scope::Run => "run",
        Scope::Test(_) => "test",
        Scope::Call(_) => "call",
    });
    if kinds[0] != kinds[1] {
        let detail = format!("`a` is a {} and `b` is a {}.", kinds[0], kinds[1]);
        return Err(Error::bad_request(detail, "Give two calls, two tests or two runs."));
    }
    let is_exact = request.text("exact") == Some("true");
    let noise = Noise::of(operands.each_ref().map(|it| it.recording.manifest()), is_exact);
    let sides = Side::load(request, &operands, &noise)?;
    let comparison = compare::compare(&sides)?;

    let room = Room { bytes: VALUE_BYTES, tree: false };
    let subjects = both(|side| Subject::of(&sides[side], room))?;
    let differing = comparison.pairs.iter().find(|(_, verdict)| verdict.differs());
    let (mut first, mut flow, mut notes) = (None, None, Vec::new());
    if request.offset() == 0 {
        let verdicts = comparison.pairs.iter().filter(|_| differing.is_none()).chain(differing);
        notes.extend(
            verdicts
                .flat_map(|(_, verdict)| &verdict.partings.notes)
                .map(|note| clip(note, 120).into_owned()),
        );
        let mut seen = foldhash::HashSet::default();
        notes.retain(|note| seen.insert(note.clone()));
        if notes.len() > MOST_NOTES {
            let more = notes.drain(MOST_NOTES - 1..).count();
            notes.push(format!("{more} more"));
        }
        if let Some((pair, verdict)) = differing {
            let test = pair.tests[1].filter(|_| kinds[0] == "run").map(|test| sides[1].run.test_name(test));
            let partings = [&verdict.partings.values, &verdict.partings.flow].into_iter().flatten();
            let mut views = partings.map(|parting| PartingView::of(&sides, parting, test, room));
            (first, flow) = (views.next().transpose()?, views.next().transpose()?);
        }
    }

    let all = change::sources(&sides, &comparison, kinds[0] == "run");
    let total = all.len();
    let changes = page::gather_limited(request, DEFAULT_LIMIT, all, |source| {
        Ok((Change::of(&sides, source, room)?, 40))
    })?;
    let mut lacking = Vec::new();
    for (side, Side { run, scope, .. }) in sides.iter().enumerate() {
        let is_touched = |frame: backstory_store::model::Frame| -> Result<bool> {
            Ok(run.recording.dropped()?.iter().any(|it| it.from <= frame.end && it.to >= frame.id.step()))
        };
        if !matches!(*scope, Scope::Call(stored) if !is_touched(stored.frame)?) {
            lacking.extend(Gap::of_dropped(run)?);
        }
        lacking.extend(Gap::of_run(run).into_iter().filter(|_| side == 0));
    }
    let gaps = Gaps::new(&sides[1].run, lacking);
    let again = request.again().without("run").without("test");
    let again = again.with("a", &subjects[0].id).with("b", &subjects[1].id);
    let longest = VALUE_BYTES.max(request.max_bytes() / 160);

    fit(request, changes.len(), room, |count, room| {
        let room = room.at_most(longest);
        let is_roomy = room.bytes >= VALUE_BYTES / 4;
        Diff {
            a: subjects[0].fitted(room),
            b: subjects[1].fitted(room),
            same: differing.is_none() && total == 0,
            first: first.as_ref().map(|view| view.fitted(room)),
            flow: flow.as_ref().filter(|_| is_roomy).map(|view| view.fitted(room)),
            passed_over: if is_roomy { notes.clone() } else { Vec::new() },
            total,
            changes: changes[..count].iter().map(|change| change.fitted(room)).collect(),
            rest: Rest::of_list(again.clone(), request.offset() + count, total, "change"),
            gaps: gaps.clone(),
            is_exact,
        }
    })
}

impl Answer for Diff {
    fn write(&self, text: &mut Text) {
        for (side, Subject { id, about, call }) in SIDES.iter().zip([&self.a, &self.b]) {
            let about = about.as_ref().map_or(format!("[{id}]"), |about| format!("{about} [{id}]"));
            text.line(format!("{side}: {}", call.as_ref().map_or(about, Summary::sentence)));
        }
        if self.same {
            let aside =
                if self.is_exact { "" } else { ", addresses, times, random ids and hash order aside" };
            text.blank();
            text.line(format!("No difference in what was recorded{aside}."));
        }
        self.first.iter().for_each(|view| view.write(text, "first"));
        self.flow.iter().for_each(|view| view.write(text, "then"));
        if !self.passed_over.is_empty() {
            text.blank();
            text.line(format!("passed over: {}", self.passed_over.join("; ")));
        }
        if !self.changes.is_empty() {
            text.blank();
            text.line(format!("{}:", counted(self.total, "change")));
        }
        self.changes.iter().for_each(|change| change.write(text));
        self.rest.write(text);
        self.gaps.write(text);
        if let Some(first) = &self.first {
            text.blank();
            first.offer(text);
        }
    }
}
