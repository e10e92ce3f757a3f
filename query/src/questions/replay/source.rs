//! `/source`

use schemars::JsonSchema;
use serde::Serialize;

use super::LanguageName;
use crate::budget::{Answer, Room, fit};
use crate::page::Rest;
use crate::question::{Answerer, OFFSET, Param, Question};
use crate::run::Run;
use crate::source::Outline;
use crate::text::{Text, clip};
use crate::{Error, ErrorKind, Result, lookup};

pub(crate) static SOURCE: Question = Question {
    name: "source",
    route: "/source",
    summary: "A file's text as it was during the run",
    own: &[Param::text("file", "The end of its path").positional().required(), OFFSET],
    schema: |schemas| schemas.subschema_for::<Source>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Source {
    file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    language: Option<LanguageName>,
    /// The dependency that holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    package: Option<String>,
    first_line: usize,
    /// Each line ends with a line feed, whatever the file had.
    text: String,
    /// Its one line is longer than the budget.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cut: bool,
    #[serde(flatten)]
    rest: Rest,
}

fn answer(run: &Run) -> Result<String> {
    let (request, file) = (run.request, lookup::file(run)?);
    if run.recording.source(file)?.is_none() {
        let detail = format!("{} could not be read when the run was recorded.", run.path(file));
        return Err(Error::new(
            ErrorKind::NotRecorded,
            detail,
            "Its histories have line numbers and values all the same.",
        ));
    }
    let lines = Outline::of(run, file)?.0;
    let skipped = request.offset().min(lines.len());
    let language = run.language_of(file).map(LanguageName);

    fit(request, lines.len() - skipped, Room { bytes: request.max_bytes(), tree: false }, |count, room| {
        let shown = &lines[skipped..skipped + count];
        Source {
            file: run.path(file).to_owned(),
            language,
            package: run.files[file.0 as usize].package.clone(),
            first_line: skipped + 1,
            text: shown.iter().flat_map(|line| [clip(line, room.bytes), "\n".into()]).collect(),
            cut: shown.iter().any(|line| line.len() > room.bytes),
            rest: Rest::of_list(run.again(), skipped + count, lines.len(), "line"),
        }
    })
}

impl Answer for Source {
    fn write(&self, text: &mut Text) {
        text.line(&self.file);
        for (number, line) in (self.first_line..).zip(self.text.split_terminator('\n')) {
            text.line(format!("{number:>5}  {}", line.replace('\t', "    ")));
        }
        self.rest.write(text);
    }
}
