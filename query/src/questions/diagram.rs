//! `/diagram`

use backstory_store::model::TestId;
use schemars::JsonSchema;
use serde::Serialize;

use super::frame::OrNotKept;
use super::tests::TESTS;
use crate::budget::{Answer, Gauge, Room, fit};
use crate::diagram::sheet::Sheet;
use crate::diagram::{Forest, Subject, mermaid};
use crate::gaps::{Gap, Gaps};
use crate::head::Summary;
use crate::link::Link;
use crate::page::Rest;
use crate::question::{Answerer, FILE, Kind, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{Text, clip, counted};
use crate::{Error, Format, Result, lookup};

/// A longer value makes a diagram too wide to read.
const VALUE_BYTES: usize = 40;

pub(crate) static DIAGRAM: Question = Question {
    name: "diagram",
    route: "/diagram",
    summary: "A test or a call as a Mermaid sequence diagram, with loops folded",
    own: &[
        Param::text("id", "A frame's id, or NAME@3, to draw that call instead of a test").positional(),
        FILE,
        Param::number("depth", 1, "How many levels of callees to draw. Default: all"),
        Param::new("fold", Kind::Bool, "false draws every pass of a loop"),
        Param::new(
            "detail",
            Kind::Choice(&["mermaid", "arrows"]),
            "arrows gives them as JSON, to draw yourself",
        ),
        OFFSET,
    ],
    schema: |schemas| schemas.subschema_for::<OrNotKept<Diagram>>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Diagram {
    run: String,
    /// The number of kept calls, drawn or not.
    calls: usize,
    /// The diagram's source. Each page is a diagram of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    mermaid: Option<String>,
    /// Instead, with `detail=arrows`.
    #[serde(flatten)]
    sheet: Option<Sheet>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    offers: Vec<(&'static str, Link)>,
}

/// Without `id` or `test`: the only test, the only one that failed, or a run that has none.
fn subject(run: &Run) -> Result<Subject> {
    if run.request.text("id").is_some() {
        return Ok(Subject::Frame(lookup::frame(run)?));
    }
    let failed = run.numbered_tests().filter(|(_, test)| test.status.is_bad());
    match (run.test, run.tests, &failed.map(|(id, _)| id).collect::<Vec<_>>()[..]) {
        (Some(test), ..) | (None, _, &[test]) => Ok(Subject::Test(test)),
        (None, [], _) => Ok(Subject::Run),
        (None, [_], _) => Ok(Subject::Test(TestId(0))),
        (None, all, _) => {
            let detail = format!("A diagram is of one test, and the run has {}.", all.len());
            Err(Error::bad_request(detail, "Name one with `test`. List them:").offering(run.ask(&TESTS)))
        }
    }
}

/// The calls that were dropped from what is drawn.
fn dropped(run: &Run, subject: &Subject) -> Result<Vec<Gap>> {
    let threads = run.recording.threads()?;
    let mut gaps = Vec::new();
    for stretch in run.recording.dropped()? {
        let is_within = match subject {
            Subject::Run => true,
            Subject::Test(test) => threads[stretch.thread.0 as usize].test == Some(*test),
            Subject::Frame(root) => {
                stretch.thread == root.frame.thread
                    && stretch.to.0 > root.frame.id.0
                    && stretch.from < root.frame.end
            }
        };
        if is_within {
            gaps.extend(Gap::around(run, stretch.from, Some(stretch.thread))?);
        }
    }
    Ok(gaps)
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let subject = subject(run)?;
    let again = run.again().without("file");
    let (title, again) = match &subject {
        Subject::Run => ("the whole run".to_owned(), again),
        Subject::Test(test) => {
            (format!("test {}", run.test_name(*test)), again.with("test", run.test_id(*test)))
        }
        Subject::Frame(root) => (
            format!("a call of {}", run.function(root.frame.function).name),
            again.without("test").with("id", run.frame_id(root.frame.id)),
        ),
    };
    let forest = Forest::read(run, &subject)?;
    let room = Room { bytes: VALUE_BYTES, tree: false };
    let mut all = forest.arrows(run, request.number("depth").unwrap_or(u64::MAX)).skip(request.offset());
    let (mut arrows, mut gauge) = (Vec::new(), Gauge::new(request));
    while let Some(arrow) = (!gauge.is_full()).then(|| all.next()).flatten() {
        run.deadline.check()?;
        let call = Summary::of(run, &lookup::frame_by_id(run, arrow.frame)?, room)?;
        gauge.add(12);
        arrows.push((arrow, call));
    }
    let has_more = all.next().is_some();
    let gaps = Gaps::new(run, dropped(run, &subject)?);
    let title = format!("{}: {}", clip(&title, 200), counted(forest.calls(), "call"));
    let gives_arrows = request.text("detail") == Some("arrows") && request.format() == Format::Json;

    fit(request, arrows.len(), room, |count, room| {
        let is_cut = has_more || count < arrows.len();
        let is_folded = arrows[..count].iter().any(|(arrow, _)| !arrow.loops.is_empty());
        let whole = again.clone().without("offset");
        let offers = [
            (is_cut && request.number("depth").is_none())
                .then(|| ("fewer levels", whole.clone().with("depth", 2))),
            is_folded.then(|| ("every pass", whole.with("fold", false))),
        ];
        let sheet = Sheet::of(run, &arrows[..count], room.at_most(VALUE_BYTES));
        Diagram {
            run: run.id().to_owned(),
            calls: forest.calls(),
            mermaid: (!gives_arrows).then(|| mermaid::write(&title, &sheet)),
            sheet: gives_arrows.then_some(sheet),
            rest: match is_cut {
                true => Rest::new("the later arrows", again.clone().with("offset", request.offset() + count)),
                false => Rest::default(),
            },
            gaps: gaps.clone(),
            offers: offers.into_iter().flatten().collect(),
        }
    })
}

/// All else is in comments, so that the reply can be given to Mermaid as it is.
impl Answer for Diagram {
    fn write(&self, text: &mut Text) {
        self.mermaid.iter().flat_map(|source| source.lines()).for_each(|line| text.line(line));
        self.rest.write_after("%%", text);
        self.gaps.write_after("%%", text);
        self.offers.iter().for_each(|(purpose, link)| text.offer(format!("%% {purpose}"), link));
    }
}
