//! `/frames`

mod one_line;

use backstory_store::Call;
use schemars::JsonSchema;
use serde::Serialize;

use self::one_line::CallLines;
use super::frame::{FRAME, again_for};
use super::functions::FunctionView;
use super::paths::{PATHS, PathView};
use crate::budget::{Answer, Gauge, Room, fit_sparing};
use crate::expr::Typed;
use crate::filter::{Verdicts, WHERE};
use crate::gaps::Gaps;
use crate::history::{FrameView, History, Selection};
use crate::link::Link;
use crate::listing::Listing;
use crate::page::Rest;
use crate::question::{Answerer, FILE, FN, FOLD, Kind, OFFSET, Param, Question, VALUES};
use crate::run::Run;
use crate::text::{Text, counted, is_zero};
use crate::{Error, Result, lookup};

/// The lists of functions and of paths each get at most the budget divided by this.
const LIST_DIVISOR: usize = 6;

pub(crate) static FRAMES: Question = Question {
    name: "frames",
    route: "/frames",
    summary: "The whole history of each call of a function, in call order",
    own: &[
        FN,
        FILE,
        WHERE,
        Param::new(
            "detail",
            Kind::Choice(&["full", "line"]),
            "line gives one line a call, with its arguments and outcome",
        ),
        Param::text("show", "One line a call, with these expressions: key, len(self.items), end(n), return"),
        Param::number("limit", 1, "The most frames in one reply. Default: 20"),
        Param::new("order", Kind::Choice(&["first", "last"]), "last begins with the last call"),
        OFFSET,
        FOLD,
        VALUES,
    ],
    schema: |schemas| schemas.subschema_for::<Reply>(),
    answer: Answerer::OfRun(answer),
};

#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "FramesReply")]
#[expect(dead_code, reason = "it only describes the two forms")]
enum Reply {
    Full(Box<Frames>),
    Line(Box<CallLines>),
}

/// What both forms begin with.
#[derive(Clone, Serialize, JsonSchema)]
struct Overview {
    run: String,
    /// The number of calls, those whose histories were not kept included. With `where`, of those that match.
    total: u64,
    #[serde(flatten)]
    verdicts: Option<Verdicts>,
    /// The functions that match and ran.
    functions: Vec<FunctionView>,
    /// How many of those did not fit; `/functions` lists them.
    #[serde(skip_serializing_if = "is_zero")]
    more_functions: u64,
}

#[derive(Serialize, JsonSchema)]
struct Frames {
    #[serde(flatten)]
    overview: Overview,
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
    #[serde(skip)]
    in_lines: Option<Link>,
}

/// A history, and its place in the list.
struct Listed {
    history: History,
    offset: u64,
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let condition = request.text("where").map(Typed::parse).transpose()?;
    let shown = request.text("show").map(Typed::parse_list).transpose()?;
    if shown.is_some() && request.text("detail") == Some("full") {
        return Err(Error::bad_request("`show` goes with `detail=line`.", "Leave `detail` out."));
    }
    let calls = Listing::of(run, request.text("fn"))?;
    let mut functions = calls.functions()?;
    let calls = calls.filtered(condition.as_ref())?;

    let (called, share) = (functions.len(), request.max_bytes() / LIST_DIVISOR);
    functions.truncate(fitting(&functions, share, |view| view.function.len() + view.file.len() + 50).max(1));
    let overview = Overview {
        run: run.id().to_owned(),
        total: calls.total(),
        verdicts: calls.verdicts().cloned(),
        more_functions: (called - functions.len()) as u64,
        functions,
    };
    if shown.is_some() || request.text("detail") == Some("line") {
        return one_line::answer(run, &calls, overview, &shown.unwrap_or_default());
    }
    histories(run, &calls, overview)
}

fn histories(run: &Run, calls: &Listing, overview: Overview) -> Result<String> {
    let request = run.request;
    let (listed, end) = read(run, calls)?;
    let is_first_page = request.offset() == 0;
    let share = request.max_bytes() / LIST_DIVISOR;

    let all_paths = if is_first_page { calls.paths()? } else { Vec::new() };
    let paths =
        all_paths.iter().take(share / 40).map(|path| PathView::of(run, path)).collect::<Result<Vec<_>>>()?;
    let shown_paths = fitting(&paths, share, |path| path.bytes(request.format()));
    let dropped = calls.gaps()?;

    // A frame is cut only if it does not fit by itself.
    let first_units = listed.first().map_or(0, |first| first.history.units());
    fit_sparing(request, first_units + listed.len().saturating_sub(1), Room::usual(request), |units, room| {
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
        let more_paths = request.passing(&PATHS, &["fn", "file", "where", "test"]).with("run", run.id());
        let gaps = frames.iter().flat_map(|frame| frame.gaps(run));
        Frames {
            overview: overview.clone(),
            gaps: Gaps::new(run, dropped.iter().cloned().chain(gaps)),
            frames,
            paths: paths[..shown_paths].to_vec(),
            more_paths: (has_paths && shown_paths < all_paths.len())
                .then(|| more_paths.with("offset", shown_paths)),
            path_count: all_paths.len(),
            from_last: (has_paths && request.text("order").is_none())
                .then(|| run.again().with("order", "last")),
            in_lines: (has_paths && room.bytes >= Room::usual(request).bytes)
                .then(|| run.again().without("fold").without("limit").with("detail", "line")),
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

/// The calls from the request's offset on, in its order, each with its own offset.
fn in_order<'a>(
    run: &Run,
    calls: &'a Listing,
) -> Result<impl Iterator<Item = Result<(u64, Call)>> + use<'a>> {
    let (start, total) = (run.request.number("offset").unwrap_or(0), calls.total());
    let is_backward = run.request.text("order") == Some("last");
    let turned = move |position| if is_backward { total - 1 - position } else { position };
    let calls = (start < total).then(|| calls.starting_at(turned(start), is_backward)).transpose()?;
    Ok(calls
        .into_iter()
        .flatten()
        .map(move |call| Ok(call.map(|(position, call)| (turned(position), call))?)))
}

/// The histories from the request's offset on, and the offset of the first kept call after them.
fn read(run: &Run, calls: &Listing) -> Result<(Vec<Listed>, u64)> {
    let request = run.request;
    let mut listed: Vec<Listed> = Vec::new();
    let mut gauge = Gauge::new(request);
    for call in in_order(run, calls)? {
        run.deadline.check()?;
        let (offset, Call::Kept(id)) = call? else { continue };
        if listed.len() >= request.limit() || gauge.is_full() {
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
    Ok((listed, calls.total()))
}

impl Overview {
    fn write(&self, text: &mut Text) {
        let (calls, condition) = match &self.verdicts {
            Some(Verdicts { candidates, condition, .. }) => {
                (format!("{} of {}", self.total, counted(*candidates, "call")), format!(" where {condition}"))
            }
            None => (counted(self.total, "call"), String::new()),
        };
        match self.functions.as_slice() {
            [only] if self.more_functions == 0 => {
                text.line(format!("{calls} of {}{condition}", only.function))
            }
            several => {
                let functions = counted(several.len() as u64 + self.more_functions, "function");
                text.line(format!("{calls} of {functions}{condition}"));
                FunctionView::write_all(several, text);
            }
        }
        self.verdicts.iter().for_each(|verdicts| verdicts.write_unknown("call", text));
    }
}

impl Answer for Frames {
    fn write(&self, text: &mut Text) {
        self.overview.write(text);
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
        if let Some(link) = &self.in_lines {
            text.offer("one line a call, to narrow with `where`", link);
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
