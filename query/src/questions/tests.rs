//! `/tests`

use backstory_store::model::{Test, TestStatus};
use schemars::JsonSchema;
use serde::Serialize;

use super::{frame::FRAME, functions::FUNCTIONS, tree::TREE};
use crate::Result;
use crate::budget::{Answer, Room, fit};
use crate::gaps::Gaps;
use crate::link::Link;
use crate::page::{self, Rest};
use crate::question::{Answerer, Kind, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{Text, clip, counted};

/// In the order in which tests are listed.
const STATUSES: [&str; 4] = ["failed", "unfinished", "passed", "skipped"];
/// A failure's message is the reason for asking, so it gets more room than a value.
const FAILURE_SHARE: usize = 6;

pub(crate) static TESTS: Question = Question {
    name: "tests",
    route: "/tests",
    summary: "The tests with their results, failed ones first",
    own: &[
        Param::text("match", "Only tests whose name holds this text").positional(),
        Param::new("status", Kind::Choice(&STATUSES), "Only tests that ended so"),
        OFFSET,
    ],
    schema: |schemas| schemas.subschema_for::<Tests>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Tests {
    run: String,
    /// The number of tests that were asked for.
    total: usize,
    /// Of all the run's tests.
    counts: Counts,
    tests: Vec<TestView>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    functions: Link,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Counts {
    failed: usize,
    unfinished: usize,
    passed: usize,
    skipped: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Test")]
struct TestView {
    id: String,
    /// As its runner prints it.
    name: String,
    /// The binary or file that holds it.
    suite: String,
    #[schemars(extend("enum" = STATUSES))]
    status: &'static str,
    /// The test function's own frame.
    frame: Option<String>,
    failure: Option<String>,
    /// The failure's text is shortened.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cut: bool,
    #[serde(skip)]
    has_namesake: bool,
}

fn rank(test: &Test) -> usize {
    match test.status {
        TestStatus::Failed => 0,
        TestStatus::Unfinished => 1,
        TestStatus::Passed => 2,
        TestStatus::Skipped => 3,
    }
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let wanted = request.text("match").unwrap_or_default().to_lowercase();
    let mut chosen: Vec<_> = run.numbered_tests().collect();
    chosen.retain(|(id, test)| {
        run.test.is_none_or(|only| only == *id)
            && request.text("status").is_none_or(|status| status == STATUSES[rank(test)])
            && test.name.to_lowercase().contains(&wanted)
    });
    chosen.sort_by_key(|(_, test)| (rank(test), &test.name));
    let mut namesakes = foldhash::HashMap::<&str, usize>::default();
    run.tests.iter().for_each(|test| *namesakes.entry(&test.name).or_default() += 1);

    let tests = page::gather(request, &chosen, |&(id, test)| {
        let view = TestView {
            id: run.test_id(id),
            name: test.name.clone(),
            suite: test.suite.clone(),
            status: STATUSES[rank(test)],
            frame: test.frame.map(|frame| run.frame_id(frame)),
            failure: test.failure.clone(),
            cut: false,
            has_namesake: namesakes[test.name.as_str()] > 1,
        };
        Ok((view, test.name.len()))
    })?;
    let [failed, unfinished, passed, skipped] =
        [0, 1, 2, 3].map(|wanted| run.tests.iter().filter(|test| rank(test) == wanted).count());

    fit(request, tests.len(), Room::usual(request), |count, room| Tests {
        run: run.id().to_owned(),
        total: chosen.len(),
        counts: Counts { failed, unfinished, passed, skipped },
        tests: tests[..count].iter().map(|test| test.fitted(room.times(FAILURE_SHARE))).collect(),
        rest: Rest::of_list(run.again(), request.offset() + count, chosen.len(), "test"),
        gaps: Gaps::new(run, []),
        functions: run.ask(&FUNCTIONS),
    })
}

impl TestView {
    fn fitted(&self, room: Room) -> Self {
        let failure = self.failure.as_ref().map(|failure| clip(failure, room.bytes).into_owned());
        Self { cut: failure != self.failure, failure, ..self.clone() }
    }
}

impl Answer for Tests {
    fn write(&self, text: &mut Text) {
        let Counts { failed, unfinished, passed, skipped } = self.counts;
        let counts = [failed, unfinished, passed, skipped];
        let each = counts.iter().zip(STATUSES).filter(|(count, _)| **count > 0);
        let each: String = each.map(|(count, status)| format!(", {count} {status}")).collect();
        text.line(format!("run {}: {}{each}", self.run, counted(counts.iter().sum::<usize>(), "test")));
        if self.total == 0 && counts != [0; 4] {
            text.line("None of them is of the kind asked for.");
        }
        for test in &self.tests {
            let frame = test.frame.as_ref().map(|frame| format!(" [{frame}]")).unwrap_or_default();
            let which = if test.has_namesake {
                format!("  test {} in {}", test.id, test.suite)
            } else {
                String::new()
            };
            text.line(format!("{}  {}{frame}{which}", test.status, test.name));
            for line in test.failure.iter().flat_map(|failure| failure.trim().lines()) {
                text.quote("    ", line.replace('\t', "    "));
            }
        }
        self.rest.write(text);
        self.gaps.write(text);
        text.blank();
        if let Some(frame) = self.tests.iter().find_map(|test| test.frame.as_ref()) {
            text.offer("a test's history", &Link::to(&FRAME).with("id", frame));
            text.offer("all that it called", &Link::to(&TREE).with("id", frame));
        } else {
            text.offer("what ran", &self.functions);
        }
    }
}
