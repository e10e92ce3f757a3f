//! `/functions`

use backstory_store::model::FunctionId;
use schemars::JsonSchema;
use serde::Serialize;

use super::frames::FRAMES;
use crate::budget::{Answer, Room, fit};
use crate::gaps::Gaps;
use crate::link::Link;
use crate::names::{Pattern, short};
use crate::page::{self, Rest};
use crate::question::{Answerer, FILE, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{Text, counted, is_zero};
use crate::{Result, listing};

pub(crate) static FUNCTIONS: Question = Question {
    name: "functions",
    route: "/functions",
    summary: "What ran, and how often",
    own: &[Param::text("match", "Only functions whose path holds this text").positional(), FILE, OFFSET],
    schema: |schemas| schemas.subschema_for::<Functions>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Functions {
    run: String,
    total: usize,
    /// The most often called first.
    functions: Vec<FunctionView>,
    /// How many more match, but did not run.
    never_called: usize,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    frames: Link,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Function")]
pub(crate) struct FunctionView {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub calls: u64,
    /// Those of the calls whose histories were not kept.
    #[serde(skip_serializing_if = "is_zero")]
    dropped: u64,
}

impl FunctionView {
    /// Those of `functions` that ran in the request's test, the most often called first.
    pub fn of_called(run: &Run, functions: &[FunctionId]) -> Result<Vec<Self>> {
        let mut totals = Vec::new();
        for &id in functions {
            let calls = run.recording.calls(&[id], run.test)?;
            totals.push((id, calls.kept(), calls.total() - calls.kept()));
        }
        Ok(Self::of_counts(run, totals))
    }

    /// From each function's numbers of kept and of dropped calls.
    pub fn of_counts(run: &Run, counts: impl IntoIterator<Item = (FunctionId, u64, u64)>) -> Vec<Self> {
        let view = |(id, kept, dropped)| {
            let function = run.function(id);
            let (name, file) = (function.name.clone(), run.path(function.file).to_owned());
            Self { function: name, file, line: function.line, calls: kept + dropped, dropped }
        };
        let mut views: Vec<_> = counts.into_iter().map(view).filter(|view| view.calls > 0).collect();
        views.sort_by(|a, b| b.calls.cmp(&a.calls).then_with(|| (&a.file, a.line).cmp(&(&b.file, b.line))));
        views
    }

    pub fn write_all(views: &[Self], text: &mut Text) {
        let wide = views.iter().map(|view| view.calls.to_string().len()).max().unwrap_or(0) + 1;
        for Self { function, file, line, calls, dropped } in views {
            let dropped = if *dropped > 0 { format!("  ({dropped} not kept)") } else { String::new() };
            text.line(format!("{calls:>wide$}× {function}  {file}:{line}{dropped}"));
        }
    }
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let mut matching = listing::functions_in_file(run)?;
    if let Some(typed) = request.text("match") {
        let (pattern, part) = (Pattern::new(typed), typed.to_lowercase());
        matching.retain(|&id| {
            let name = &run.function(id).name;
            name.to_lowercase().contains(&part) || pattern.matches(name)
        });
    }
    let called = FunctionView::of_called(run, &matching)?;
    let views =
        page::gather(request, &called, |view| Ok((view.clone(), view.function.len() + view.file.len())))?;

    fit(request, views.len(), Room::usual(request), |count, _| Functions {
        run: run.id().to_owned(),
        total: called.len(),
        functions: views[..count].to_vec(),
        never_called: matching.len() - called.len(),
        rest: Rest::of_list(run.again(), request.offset() + count, called.len(), "function"),
        gaps: Gaps::new(run, []),
        frames: run.ask(&FRAMES).with_some("test", request.text("test")),
    })
}

impl Answer for Functions {
    fn write(&self, text: &mut Text) {
        let idle =
            if self.never_called > 0 { format!("; {} never did", self.never_called) } else { String::new() };
        text.line(format!("run {}: {} ran{idle}", self.run, counted(self.total, "function")));
        FunctionView::write_all(&self.functions, text);
        self.rest.write(text);
        self.gaps.write(text);
        if let Some(first) = self.functions.first() {
            text.blank();
            text.offer("a function's calls", &self.frames.clone().with("fn", short(&first.function)));
        }
    }
}
