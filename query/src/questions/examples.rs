//! `/examples`

use backstory_store::CallCount;
use backstory_store::model::FunctionId;
use schemars::JsonSchema;
use serde::Serialize;

use super::functions::FUNCTIONS;
use crate::budget::{Answer, Room, fit};
use crate::examples::{self, Example};
use crate::gaps::{Gap, Gaps};
use crate::names::{Pattern, is_test_function, path_ends_with, short};
use crate::page::{self, Rest};
use crate::question::{Answerer, Kind, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{Text, clip};
use crate::{Error, ErrorKind, Result};

const DEFAULT_LIMIT: usize = 4;

pub(crate) static EXAMPLES: Question = Question {
    name: "examples",
    route: "/examples",
    summary: "A Markdown page of observed calls of a module's functions, the same from run to run",
    own: &[
        Param::text("match", "A module or a type, or the end of a file's path").positional().required(),
        Param::new("limit", Kind::Number { min: 1, max: 64 }, "The most calls of one function. Default: 4"),
        OFFSET,
    ],
    schema: |schemas| schemas.subschema_for::<Examples>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Examples {
    #[serde(rename = "match")]
    subject: String,
    /// The number of functions that have examples.
    total: usize,
    /// By file, and within it in the order of the source.
    functions: Vec<Section>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    is_first_page: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Section {
    function: String,
    file: String,
    examples: Vec<Example>,
}

/// The functions of the module, type or file, without closures and the bodies of modules.
fn matching(run: &Run, typed: &str) -> Vec<FunctionId> {
    let pattern = Pattern::new(typed);
    let is_match = |&id: &FunctionId| {
        let function = run.function(id);
        !function.name.ends_with(['}', '>'])
            && (path_ends_with(run.path(function.file), typed) || pattern.is_within(&function.name))
    };
    let mut functions: Vec<_> = (0..run.functions.len() as u32).map(FunctionId).filter(is_match).collect();
    functions.sort_by_key(|&id| {
        let function = run.function(id);
        (run.path(function.file), function.line, &function.name)
    });
    functions
}

/// Those that have a kept call in the request's test, other than as a test's own function.
fn with_examples(run: &Run, functions: Vec<FunctionId>) -> Result<Vec<FunctionId>> {
    let mut called = Vec::new();
    for function in functions {
        let name = short(&run.function(function).name);
        let is_example = |count: &CallCount| {
            count.kept > 0
                && (run.test.is_none() || count.test == run.test)
                && !count.test.is_some_and(|test| is_test_function(run.test_name(test), name))
        };
        if run.recording.call_counts_of(function)?.iter().any(is_example) {
            called.push(function);
        }
    }
    Ok(called)
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let typed = request.text("match").unwrap_or_default();
    let refuse =
        |kind, detail: String| Error::new(kind, detail, "See what ran:").offering(run.ask(&FUNCTIONS));
    let functions = matching(run, typed);
    if functions.is_empty() {
        let detail = format!("No recorded function is in a module, type or file named `{typed}`.");
        return Err(refuse(ErrorKind::NoSuchFunction, detail));
    }
    let dropped = Gap::of_functions(run, &functions)?;
    let functions = with_examples(run, functions)?;
    if functions.is_empty() && dropped.is_empty() {
        return Err(refuse(
            ErrorKind::NeverCalled,
            format!("No function of `{typed}` ran, other than tests."),
        ));
    }

    let limit = request.limit_or(DEFAULT_LIMIT);
    let sections = page::gather(request, &functions, |&id| {
        let (function, examples) = (run.function(id), examples::pick(run, id, limit)?);
        let bytes = examples.iter().map(|it| it.call.len() + it.outcome.len()).sum();
        Ok((
            Section { function: function.name.clone(), file: run.path(function.file).to_owned(), examples },
            bytes,
        ))
    })?;
    let gaps = Gaps::new(run, dropped);
    fit(request, sections.len(), Room::usual(request), |count, _| Examples {
        subject: clip(typed, 200).into(),
        total: functions.len(),
        functions: sections[..count].to_vec(),
        rest: Rest::of_list(run.again(), request.offset() + count, functions.len(), "function"),
        gaps: gaps.clone(),
        is_first_page: request.offset() == 0,
    })
}

/// Text as Markdown's inline code, whatever backticks it holds.
fn code(text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

impl Answer for Examples {
    fn write(&self, text: &mut Text) {
        if self.is_first_page {
            text.line(format!("# Observed calls of {}", code(&self.subject)));
            text.blank();
            text.line("Written by `backstory examples` from a recorded run. `..` marks what is left out of a value.");
        }
        for Section { function, examples, .. } in &self.functions {
            text.blank();
            text.line(format!("## {}", code(function)));
            text.blank();
            // Each line within begins with a name or a word, so no value can end the block.
            text.line("```text");
            for Example { call, outcome, in_failed_test } in examples {
                text.line(call);
                text.line(format!(
                    "    {outcome}{}",
                    if *in_failed_test { "  (in a failed test)" } else { "" }
                ));
            }
            text.line("```");
        }
        if self.rest.is_cut() {
            text.blank();
            self.rest.write(text);
        }
        self.gaps.write(text);
    }
}
