//! `/paths`

use std::collections::BTreeMap;

use backstory_store::PathCount;
use backstory_store::model::FunctionId;
use schemars::JsonSchema;
use serde::Serialize;

use super::frame::FRAME;
use crate::budget::{Answer, Room, fit};
use crate::expr::Typed;
use crate::filter::{Verdicts, WHERE};
use crate::gaps::Gaps;
use crate::link::Link;
use crate::listing::Listing;
use crate::page::{self, Rest};
use crate::question::{Answerer, FILE, FN, OFFSET, Question};
use crate::run::Run;
use crate::text::{Text, counted};
use crate::{Format, Result};

pub(crate) static PATHS: Question = Question {
    name: "paths",
    route: "/paths",
    summary: "The distinct sets of lines that a function's calls ran, rarest first",
    own: &[FN, FILE, WHERE, OFFSET],
    schema: |schemas| schemas.subschema_for::<Paths>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Paths {
    run: String,
    total: usize,
    #[serde(flatten)]
    verdicts: Option<Verdicts>,
    paths: Vec<PathView>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
}

/// The calls of one function that ran the same lines.
#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Path")]
pub(crate) struct PathView {
    function: String,
    lines: Vec<u32>,
    count: u64,
    first: String,
    last: String,
    #[serde(skip)]
    function_id: FunctionId,
}

impl PathView {
    pub fn of(run: &Run, path: &PathCount) -> Result<Self> {
        Ok(Self {
            function: run.function(path.function).name.clone(),
            lines: run.recording.paths()?[path.path.0 as usize].lines.clone(),
            count: path.count,
            first: run.frame_id(path.first),
            last: run.frame_id(path.last),
            function_id: path.function,
        })
    }

    /// About what it takes in a reply.
    pub fn bytes(&self, format: Format) -> usize {
        let ids = self.first.len() + self.last.len();
        match format {
            Format::Json => ids + self.function.len() + self.lines.len() * 4 + 60,
            Format::Text => ids + self.lines.len() * 3 + 30,
        }
    }

    /// Lines that all of a function's paths share are given once.
    pub fn write_all(paths: &[Self], text: &mut Text) {
        let mut functions: BTreeMap<_, Vec<&Self>> = BTreeMap::new();
        paths.iter().for_each(|path| functions.entry(path.function_id).or_default().push(path));
        for paths in functions.values() {
            let is_shared = |line: &u32| paths.iter().all(|path| path.lines.contains(line));
            let shared: Vec<_> = paths[0].lines.iter().copied().filter(is_shared).collect();
            let noun = if shared.len() == 1 { "line" } else { "lines" };
            text.line(format!("  {} always ran {noun} {}", paths[0].function, spans(&shared)));
            let row = |path: &&Self| {
                let own: Vec<_> = path.lines.iter().copied().filter(|line| !shared.contains(line)).collect();
                let calls = match path.count {
                    1 => format!("[{}]", path.first),
                    _ => format!("[{}] … [{}]", path.first, path.last),
                };
                let own =
                    if own.is_empty() { "and no other".to_owned() } else { format!("and {}", spans(&own)) };
                vec![format!("{:>8}×", path.count), calls, own]
            };
            text.table(&paths.iter().map(row).collect::<Vec<_>>());
        }
    }
}

/// `4-6, 9`
fn spans(lines: &[u32]) -> String {
    let groups = lines.chunk_by(|&line, &next| next == line + 1);
    let spans: Vec<_> = groups
        .map(|group| match group {
            [first, .., last] => format!("{first}-{last}"),
            _ => group[0].to_string(),
        })
        .collect();
    if spans.is_empty() { "none".to_owned() } else { spans.join(", ") }
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let condition = request.text("where").map(Typed::parse).transpose()?;
    let calls = Listing::of(run, request.text("fn"))?.filtered(condition.as_ref())?;
    let all = calls.paths()?;
    let paths = page::gather(request, &all, |path| Ok((PathView::of(run, path)?, 20)))?;
    let gaps = Gaps::new(run, calls.gaps()?);
    fit(request, paths.len(), Room::usual(request), |count, _| Paths {
        run: run.id().to_owned(),
        total: all.len(),
        verdicts: calls.verdicts().cloned(),
        paths: paths[..count].to_vec(),
        rest: Rest::of_list(run.again(), request.offset() + count, all.len(), "path"),
        gaps: gaps.clone(),
    })
}

impl Answer for Paths {
    fn write(&self, text: &mut Text) {
        text.line(format!("run {}: {}, rarest first", self.run, counted(self.total, "path")));
        self.verdicts.iter().for_each(|verdicts| verdicts.write_unknown("call", text));
        PathView::write_all(&self.paths, text);
        self.rest.write(text);
        self.gaps.write(text);
        if let Some(rarest) = self.paths.first() {
            text.blank();
            text.offer("a call's history", &Link::to(&FRAME).with("id", &rarest.first));
        }
    }
}
