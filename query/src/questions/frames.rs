//! `/frames`

use backstory_store::Call;
use schemars::JsonSchema;
use serde::Serialize;

use super::frame::{FRAME, again_for};
use super::functions::{FunctionView, is_zero};
use super::paths::{PATHS, PathView};
use crate::budget::{Answer, Gauge, Room, fit};
use crate::gaps::Gaps;
use crate::history::{FrameView, History, Selection};
use crate::link::Link;
use crate::listing::Listing;
use crate::page::Rest;
use crate::question::{Answerer, FILE, FN, FOLD, Kind, OFFSET, Param, Question, VALUES};
use crate::run::Run;
use crate::text::{Text, counted};
use crate::{Result, lookup};

const DEFAULT_LIMIT: u64 = 20;
/// The lists of functions and of paths each get at most the budget divided by this.
const LIST_DIVISOR: usize = 6;

pub(crate) static FRAMES: Question = Question {
    name: "frames",
    route: "/frames",
    summary: "The whole history of each call of a function, in call order",
    own: &[
        FN,
        FILE,
        Param::number("limit", 1, "The most frames in one reply. Default: 20"),
        Param::new("order", Kind::Choice(&["first", "last"]), "last begins with the last call"),
        OFFSET,
        FOLD,
        VALUES,
    ],
    schema: |schemas| schemas.subschema_for::<Frames>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Frames {
    run: String,
    /// The number of calls, those whose histories were not kept included.
    total: u64,
    /// The functions that match and ran.
    functions: Vec<FunctionView>,
    /// How many of those did not fit; `/functions` lists them.
    #[serde(skip_serializing_if = "is_zero")]
    more_functions: u64,
    frames: Vec<FrameView>,
    /// On the first of several pages: the distinct sets of lines that the calls ran, rarest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    paths: Vec<PathView>,
    /// The request for the paths that did not fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    more_paths: Option<Link>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    path_count: usize,
    #[serde(skip)]
    from_last: Option<Link>,
}

/// A history, and its place in the list.
struct Listed {
    history: History,
    offset: u64,
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let calls = Listing::of(run, request.text("fn"))?;
    let (listed, end) = read(run, &calls)?;
    let is_first_page = request.offset() == 0;
    let share = request.max_bytes() / LIST_DIVISOR;

    let called = calls.functions()?;
    let shown_functions = fitting(&called, share, |view| view.function.len() + view.file.len() + 50).max(1);
    let all_paths = if is_first_page { calls.paths()? } else { Vec::new() };
    let paths =
        all_paths.iter().take(share / 40).map(|path| PathView::of(run, path)).collect::<Result<Vec<_>>>()?;
    let shown_paths = fitting(&paths, share, |path| path.bytes(request.format()));
    let dropped = calls.gaps()?;

    // A frame is cut only if it does not fit by itself.
    let first_units = listed.first().map_or(0, |first| first.history.units());
    fit(request, first_units + listed.len().saturating_sub(1), Room::usual(request), |units, room| {
        let count = (units.saturating_sub(first_units) + 1).min(listed.len());
        let frames = listed[..count].iter().enumerate().map(|(index, Listed { history, .. })| {
            history.view(if index == 0 { units.min(first_units) } else { history.units() }, room)
        });
        let frames: Vec<_> = frames.collect();
        let offset = listed.get(count).map_or(end, |next| next.offset);
        let rest = Rest::of_list(run.again(), offset as usize, calls.total() as usize, "call");
        // When even one step is hard to fit, the frame comes before the overview.
        let has_paths = rest.is_cut() && is_first_page;
        let shown_paths = if has_paths && room.bytes >= Room::usual(request).bytes { shown_paths } else { 0 };
        let more_paths = request.passing(&PATHS, &["fn", "file", "test"]).with("run", run.id());
        let gaps = frames.iter().flat_map(|frame| frame.gaps(run));
        Frames {
            run: run.id().to_owned(),
            total: calls.total(),
            functions: called[..shown_functions].to_vec(),
            more_functions: (called.len() - shown_functions) as u64,
            gaps: Gaps::new(run, dropped.iter().cloned().chain(gaps)),
            frames,
            paths: paths[..shown_paths].to_vec(),
            more_paths: (has_paths && shown_paths < all_paths.len())
                .then(|| more_paths.with("offset", shown_paths)),
            path_count: all_paths.len(),
            from_last: (has_paths && request.text("order").is_none())
                .then(|| run.again().with("order", "last")),
            rest,
        }
    })
}

/// How many of `items` fit in `max_bytes`.
fn fitting<T>(items: &[T], max_bytes: usize, bytes: impl Fn(&T) -> usize) -> usize {
    let totals = items.iter().scan(0, |total, item| {
        *total += bytes(item);
        Some(*total)
    });
    totals.take_while(|&total| total <= max_bytes).count()
}

/// The histories from the request's offset on, and the offset of the first kept call after them.
fn read(run: &Run, calls: &Listing) -> Result<(Vec<Listed>, u64)> {
    let request = run.request;
    let (start, total) = (request.number("offset").unwrap_or(0), calls.total());
    let is_backward = request.text("order") == Some("last");
    let mut listed: Vec<Listed> = Vec::new();
    if start >= total {
        return Ok((listed, total));
    }
    let limit = request.number("limit").unwrap_or(DEFAULT_LIMIT);
    let mut gauge = Gauge::new(request);
    for call in calls.starting_at(if is_backward { total - 1 - start } else { start }, is_backward)? {
        run.deadline.check()?;
        let (position, Call::Kept(id)) = call? else { continue };
        let offset = if is_backward { total - 1 - position } else { position };
        if listed.len() as u64 >= limit || gauge.is_full() {
            return Ok((listed, offset));
        }
        let stored = lookup::frame_by_id(run, id)?;
        let again = again_for(run, &FRAME, id);
        let history = History::read(run, &stored, Selection::whole(request.folds()), again, &mut gauge)?;
        if !history.is_whole() && !listed.is_empty() {
            return Ok((listed, offset));
        }
        listed.push(Listed { history, offset });
    }
    Ok((listed, total))
}

impl Answer for Frames {
    fn write(&self, text: &mut Text) {
        match self.functions.as_slice() {
            [only] if self.more_functions == 0 => {
                text.line(format!("{} of {}", counted(self.total, "call"), only.function))
            }
            several => {
                let functions = counted(several.len() as u64 + self.more_functions, "function");
                text.line(format!("{} of {functions}", counted(self.total, "call")));
                FunctionView::write_all(several, text);
            }
        }
        for frame in &self.frames {
            text.blank();
            frame.write(text);
        }
        if self.rest.is_cut() {
            text.blank();
            self.rest.write(text);
        }
        if let Some(link) = &self.from_last {
            text.offer("from the last call backward", link);
        }
        if !self.paths.is_empty() {
            text.blank();
            text.line(format!("The calls took {}, rarest first:", counted(self.path_count, "path")));
            PathView::write_all(&self.paths, text);
        }
        if let Some(link) = &self.more_paths {
            text.offer(format!("… {}", counted(self.path_count - self.paths.len(), "more path")), link);
        }
        self.gaps.write(text);
        if let Some(last) = self.frames.last() {
            last.write_offers(text);
        }
    }
}
