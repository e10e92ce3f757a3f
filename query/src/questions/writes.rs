//! `/frames/{id}/writes`

use schemars::JsonSchema;
use serde::Serialize;

use super::eval::moment;
use super::frame::OrNotKept;
use super::why::{WHY, subject};
use crate::budget::{Answer, Room, fit};
use crate::diff::differences;
use crate::gaps::{Gap, GapKind, Gaps, record_again};
use crate::history::Moment;
use crate::link::Link;
use crate::names::short;
use crate::origins::film::Film;
use crate::origins::place::Place;
use crate::origins::writes::{self, How, Sighting};
use crate::page::{Rest, gather_limited};
use crate::question::{Answerer, FILE, ID, Kind, OFFSET, Param, Question};
use crate::run::Run;
use crate::scan;
use crate::text::{Text, clip, counted, listed};
use crate::value::{Datum, Shown};
use crate::{Result, lookup};

const DEFAULT_LIMIT: usize = 12;
const VALUE_BYTES: usize = 80;

pub(crate) static WRITES: Question = Question {
    name: "writes",
    route: "/frames/{id}/writes",
    summary: "Every change to an object or field, through any alias, each in the innermost frame that saw it",
    own: &[
        ID,
        Param::text("expr", "A variable or a part of one: cart, self.items").positional().required(),
        Param::text("step", "The object that it named before this step ran. Default: the last one"),
        FILE,
        Param::number("limit", 1, "The most changes in one reply. Default: 12"),
        Param::new("order", Kind::Choice(&["first", "last"]), "last begins with the last change"),
        OFFSET,
    ],
    schema: |schemas| schemas.subschema_for::<OrNotKept<Writes>>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Writes {
    frame: String,
    function: String,
    expr: String,
    /// The number of items in all pages of `writes`.
    total: usize,
    writes: Vec<Write>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
    #[serde(skip)]
    from_last: Option<Link>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum WriteKind {
    /// Its first known value.
    First,
    /// The line changed it.
    Write,
    /// It had changed while no frame watched it.
    Found,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Write {
    kind: WriteKind,
    #[serde(flatten)]
    place: Place,
    test: Option<String>,
    /// Its thread, if that is not its test's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<String>,
    /// By their narrowest paths in that frame.
    changes: Vec<Changed>,
    /// The variable was taken for an alias because its values are equal.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    inferred: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    maybe_other_thread: bool,
    /// The request for where the value came from.
    #[serde(skip)]
    why: Link,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Changed {
    path: String,
    value: Shown,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

impl Write {
    fn of(run: &Run, sighting: &Sighting, room: Room) -> Result<Self> {
        let path = sighting.held.path();
        let changed = |path: &str, datum: Datum, note| Changed {
            path: clip(path, 200).into(),
            value: Shown::new(datum, None, room),
            note,
        };
        let found = sighting.value.iter().flat_map(|value| differences(sighting.before.as_ref(), value));
        let mut changes: Vec<_> = found.map(|it| changed(&it.path(&path), it.datum, it.note)).collect();
        if changes.is_empty() {
            changes.push(changed(
                &path,
                sighting.value.clone().map_or(Datum::missing("not there"), Datum::from),
                None,
            ));
        }
        let (place, thread) = (Place::of(run, sighting.site)?, run.thread(sighting.thread)?);
        let end = lookup::frame_by_id(run, sighting.site.frame)?.frame.end;
        let step =
            if sighting.site.step.0 == sighting.site.frame.0 { sighting.site.step } else { sighting.time };
        let why = Link::to(&WHY).with("id", &place.frame).with("expr", &path);
        Ok(Self {
            kind: match sighting.how {
                How::Written => WriteKind::Write,
                How::First => WriteKind::First,
                How::Unwatched(_) => WriteKind::Found,
            },
            why: why.with_some("step", (step <= end).then_some(step.0)),
            place,
            test: sighting.test.map(|test| run.test_label(test)),
            thread: (!run.is_tests_own(sighting.thread)?).then(|| thread.name.clone()),
            changes,
            inferred: sighting.inferred,
            maybe_other_thread: sighting.held.change.contended,
        })
    }

    fn write(&self, text: &mut Text) {
        let change = |it: &Changed| match &it.note {
            Some(note) => format!("{}: {note}", it.path),
            None => format!("{} = {}", it.path, it.value),
        };
        let notes = [
            (self.kind == WriteKind::First).then(|| "first seen".to_owned()),
            (self.kind == WriteKind::Found).then(|| "changed while no frame watched it".to_owned()),
            self.thread.as_ref().map(|thread| format!("thread {thread}")),
            self.inferred.then(|| "alias inferred from equal values".to_owned()),
            self.maybe_other_thread.then(|| "maybe by another thread".to_owned()),
        ];
        let notes: Vec<_> = notes.into_iter().flatten().collect();
        let notes = if notes.is_empty() { String::new() } else { format!("  ({})", notes.join("; ")) };
        text.line(format!("  {}{notes}", listed(self.changes.iter().map(change), 400)));
        text.line(format!("    {}  {}", self.place, self.place.source));
    }
}

fn unwatched(run: &Run, sighting: &Sighting) -> Option<Gap> {
    let How::Unwatched(since) = sighting.how else { return None };
    let detail = format!(
        "Between steps {} and {} it changed while no recorded frame held it in a variable, or another object took its address.",
        since.0, sighting.site.step.0
    );
    let hint = format!(
        "Ask about the object that holds it, or record more: {}",
        record_again(run, &[], &["--deps"])
    );
    Some(Gap { kind: GapKind::Unwatched, detail, hint })
}

fn answer(run: &Run) -> Result<String> {
    let (request, room) = (run.request, Room::usual(run.request));
    let stored = lookup::frame(run)?;
    let film = Film::read(run, &stored)?;
    let (found, mut gaps) = match subject(run, &film, moment(run, &stored)?.unwrap_or(Moment::End))? {
        Ok(held) => (writes::collect(run, &film, &held, scan::ALL)?, Gap::of_dropped(run)?),
        Err((_, gaps)) => (writes::Writes::default(), gaps),
    };
    gaps.extend(found.limited.map(|site| Gap::of_values(run, site.function)));
    gaps.extend((found.of_others > 0).then(|| Gap {
        kind: GapKind::Unwatched,
        detail: format!(
            "{} at its address seem to be of earlier or later objects, and are left out.",
            counted(found.of_others, "sighting")
        ),
        hint: "Ask from a frame of that time to see them.".to_owned(),
    }));
    let mut sightings: Vec<_> = found.sightings.iter().collect();
    if request.text("order") == Some("last") {
        sightings.reverse();
    }

    let (first, total) = (request.offset(), sightings.len());
    let views = gather_limited(request, DEFAULT_LIMIT, &sightings, |sighting| {
        Ok((Write::of(run, sighting, room.at_most(VALUE_BYTES))?, 40))
    })?;
    let again = run.again_about(stored.frame.id);
    fit(request, views.len(), room, |count, room| {
        let mut writes = views[..count].to_vec();
        for write in &mut writes {
            write.place.fit(room);
            write.changes.iter_mut().for_each(|it| it.value.fit(room.at_most(VALUE_BYTES)));
        }
        let unwatched = sightings.iter().skip(first).take(count).filter_map(|it| unwatched(run, it));
        let rest = Rest::of_list(again.clone(), first + count, total, "change");
        let is_start = first == 0 && request.text("order").is_none();
        Writes {
            frame: run.frame_id(stored.frame.id),
            function: run.function(stored.frame.function).name.clone(),
            expr: clip(request.text("expr").unwrap_or_default(), 200).into(),
            total,
            writes,
            from_last: (rest.is_cut() && is_start).then(|| again.clone().with("order", "last")),
            rest,
            gaps: Gaps::new(run, unwatched.chain(gaps.iter().cloned())),
        }
    })
}

impl Answer for Writes {
    fn write(&self, text: &mut Text) {
        text.line(format!(
            "{} of {} [{}]: {}",
            self.expr,
            short(&self.function),
            self.frame,
            counted(self.total, "value")
        ));
        let mut test = None;
        for write in &self.writes {
            if test.replace(&write.test) != Some(&write.test) {
                text.line(
                    write
                        .test
                        .as_ref()
                        .map_or("outside tests:".to_owned(), |test| format!("in test {test}:")),
                );
            }
            write.write(text);
        }
        self.rest.write(text);
        if let Some(link) = &self.from_last {
            text.offer("from the last backward", link);
        }
        self.gaps.write(text);
        if let Some(latest) = self.writes.iter().max_by_key(|write| write.place.step) {
            text.offer(format!("where the value of @{} came from", latest.place.step), &latest.why);
        }
    }
}
