//! `/frames/{id}/repro`

use backstory_store::model::Language;
use schemars::JsonSchema;
use serde::Serialize;

use super::frame::OrNotKept;
use crate::budget::{Answer, Room, fit};
use crate::gaps::{Gap, Gaps};
use crate::page::Rest;
use crate::question::{Answerer, FILE, ID, OFFSET, Question};
use crate::repro::{self, Hole, Place, UnitTest};
use crate::run::Run;
use crate::text::{Text, counted};
use crate::{Result, lookup};

/// Each list of holes gets at most the budget divided by this.
const LIST_DIVISOR: usize = 8;

pub(crate) static REPRO: Question = Question {
    name: "repro",
    route: "/frames/{id}/repro",
    summary: "A call as a unit test, in Rust, for pytest or for JUnit",
    own: &[ID, FILE, OFFSET],
    schema: |schemas| schemas.subschema_for::<OrNotKept<Repro>>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Repro {
    id: String,
    language: &'static str,
    /// The test's name.
    name: String,
    #[serde(flatten)]
    place: Place,
    /// Every argument is rebuilt whole.
    complete: bool,
    /// The first inputs for which a placeholder stands. The comments in `code` list them all.
    not_rebuilt: Vec<Hole>,
    /// The first parts of the outcome that are not asserted, likewise.
    not_checked: Vec<Hole>,
    /// The test, or with `next` its first lines. It begins with comments on what it lacks.
    code: String,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    comment: &'static str,
}

/// The comments above the test.
fn preface(test: &UnitTest, function: &str, id: &str) -> Vec<String> {
    let Place { file, new_file, before_line } = &test.place;
    let place = match (new_file, before_line) {
        (true, _) => format!("Save it as {file}."),
        (false, None) => format!("Put it at the end of {file}, where it sees private items."),
        (false, Some(line)) => format!("Put it before line {line} of {file}, where it sees private items."),
    };
    let mut lines = vec![format!("{function} as it was recorded, right or wrong [{id}]"), place];
    lines.extend(test.doubts.notes.iter().map(|note| format!("Note: {note}")));
    for (heading, holes) in [
        ("INCOMPLETE. These inputs are not rebuilt:", &test.doubts.not_rebuilt),
        ("Not checked:", &test.doubts.not_checked),
    ] {
        lines.extend((!holes.is_empty()).then(|| heading.to_owned()));
        for alike in holes.chunk_by(|hole, next| hole.reason == next.reason) {
            for row in alike.chunks(4) {
                let paths: Vec<_> = row.iter().map(|hole| hole.path.as_str()).collect();
                lines.push(format!("  {}: {}", paths.join(", "), row[0].reason));
            }
        }
    }
    lines.iter().map(|line| format!("{} {}", test.comment, backstory_store::printable(line))).collect()
}

fn first_holes(holes: &[Hole], mut bytes: usize) -> Vec<Hole> {
    let fits = |hole: &&Hole| {
        bytes = bytes.saturating_sub(hole.path.len() + hole.reason.len() + 24);
        bytes > 0
    };
    holes.iter().take_while(fits).cloned().collect()
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let stored = lookup::frame(run)?;
    let (id, function) = (run.frame_id(stored.frame.id), run.function(stored.frame.function));
    let test = repro::write(run, &stored)?;
    let mut preface = preface(&test, &function.name, &id);
    if function.language == Language::Java {
        // javac reads `\u` as an escape even in a comment.
        preface.iter_mut().for_each(|line| *line = line.replace("\\u", "\\ u"));
    }
    let all: Vec<_> = preface.iter().map(String::as_str).chain(test.code.lines()).collect();
    let lines = all.get(request.offset()..).unwrap_or_default();
    let gaps = Gaps::new(run, test.doubts.is_limited.then(|| Gap::of_values(run, stored.frame.function)));
    let again = run.again_about(stored.frame.id);
    let share = request.max_bytes() / LIST_DIVISOR;

    fit(request, lines.len(), Room::usual(request), |count, _| Repro {
        id: id.clone(),
        language: match function.language {
            Language::Rust => "rust",
            Language::Java => "java",
            _ => "python",
        },
        name: test.name.clone(),
        place: test.place.clone(),
        complete: test.doubts.not_rebuilt.is_empty(),
        not_rebuilt: first_holes(&test.doubts.not_rebuilt, share),
        not_checked: first_holes(&test.doubts.not_checked, share),
        code: lines[..count].iter().flat_map(|line| [line, "\n"]).collect(),
        rest: match lines.len() - count {
            0 => Rest::default(),
            more => {
                Rest::new(counted(more, "more line"), again.clone().with("offset", request.offset() + count))
            }
        },
        gaps: gaps.clone(),
        comment: test.comment,
    })
}

/// A whole reply is code that can be saved as it is. One that was cut is not, so it cannot pass for whole.
impl Answer for Repro {
    fn write(&self, text: &mut Text) {
        self.code.lines().for_each(|line| text.line(line));
        self.rest.write(text);
        self.gaps.write_after(self.comment, text);
    }
}
