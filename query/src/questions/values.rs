//! `/values`

use backstory_store::model::Role;
use schemars::JsonSchema;
use serde::Serialize;

use super::frame::FRAME;
use super::why::WHY;
use crate::budget::{Answer, Room, fit};
use crate::gaps::{Gap, Gaps};
use crate::link::Link;
use crate::origins::appearances::{Appearance, Holder, Marks, Needle, appearances};
use crate::origins::place::Place;
use crate::page::{Rest, gather_limited};
use crate::question::{Answerer, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{Text, clip, counted};
use crate::value::Shown;
use crate::{Result, lookup};

const DEFAULT_LIMIT: usize = 10;
const VALUE_BYTES: usize = 80;

pub(crate) static VALUES_FOUND: Question = Question {
    name: "values",
    route: "/values",
    summary: "Where a value appears, first sighting first",
    own: &[
        Param::text(
            "find",
            r#"A value as replies print it, such as 42, "a whole string" or Some(3); or a part of a string"#,
        )
        .positional()
        .required(),
        Param::number("limit", 1, "The most places in one reply. Default: 10"),
        OFFSET,
    ],
    schema: |schemas| schemas.subschema_for::<Sightings>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Sightings {
    run: String,
    find: String,
    /// The number of places: a line, with the variable to which it gave the value.
    total: usize,
    sightings: Vec<Sighting>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
}

/// The first time that the value came to one place.
#[derive(Clone, Serialize, JsonSchema)]
struct Sighting {
    /// It begins with a variable, or with `return`, `yield` or `raise`.
    path: String,
    value: Shown,
    /// `path` names a set or a map that has the value for a member or a key.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    within: bool,
    /// The call began with it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    at_entry: bool,
    #[serde(flatten)]
    place: Place,
    test: Option<String>,
    /// How often the value came to this place.
    count: u64,
    /// The request for where it came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<Link>,
}

impl Sighting {
    fn of(run: &Run, marks: &Marks, found: &Appearance, room: Room) -> Result<Self> {
        let whole = run.recording.value(found.whole)?;
        let (route, is_named) = marks.route_in(&whole);
        let (path, step) = match found.holder {
            Holder::Result => (route.from("return"), None),
            Holder::Error => (route.from("raise"), None),
            Holder::Variable(id) => {
                let end = lookup::frame_by_id(run, found.site.frame)?.frame.end;
                let step = if found.is_given { found.site.step } else { found.time };
                let variable = run.variable(id)?;
                let name = if variable.role == Role::Raise { "raise" } else { &variable.name };
                (route.from(name), (step <= end).then_some(step.0))
            }
        };
        let place = Place::of(run, found.site)?;
        let has_origin =
            is_named && (found.change.is_some() || found.holder == Holder::Result) && path.len() <= 200;
        Ok(Self {
            why: has_origin
                .then(|| Link::to(&WHY).with("id", &place.frame).with("expr", &path).with_some("step", step)),
            path: clip(&path, 200).into(),
            value: Shown::new(route.follow(&whole).known().unwrap_or(whole), None, room),
            within: !is_named,
            at_entry: found.is_given,
            place,
            test: found.test.map(|test| run.test_label(test)),
            count: found.count,
        })
    }
}

fn answer(run: &Run) -> Result<String> {
    let (request, room) = (run.request, Room::usual(run.request));
    let find = request.text("find").unwrap_or_default();
    let marks = Marks::of(run, &Needle::new(find))?;
    let found = appearances(run, &marks, run.test)?;
    let views = gather_limited(request, DEFAULT_LIMIT, &found, |found| {
        Ok((Sighting::of(run, &marks, found, room.at_most(VALUE_BYTES))?, 40))
    })?;
    let dropped = Gap::of_dropped(run)?;
    fit(request, views.len(), room, |count, room| {
        let mut sightings = views[..count].to_vec();
        for sighting in &mut sightings {
            sighting.value.fit(room.at_most(VALUE_BYTES));
            sighting.place.fit(room);
        }
        Sightings {
            run: run.id().to_owned(),
            find: clip(find, 100).into(),
            total: found.len(),
            sightings,
            rest: Rest::of_list(run.again(), request.offset() + count, found.len(), "place"),
            gaps: Gaps::new(run, dropped.iter().cloned()),
        }
    })
}

impl Answer for Sightings {
    fn write(&self, text: &mut Text) {
        text.line(match self.total {
            0 => format!(
                "{} is in no recorded variable or result. What lies beyond the value limits is not searched.",
                self.find
            ),
            total => format!("{} appears in {}, first sighting first", self.find, counted(total, "place")),
        });
        let mut test = None;
        for sighting in &self.sightings {
            if test.replace(&sighting.test) != Some(&sighting.test) {
                text.line(
                    sighting
                        .test
                        .as_ref()
                        .map_or("outside tests:".to_owned(), |test| format!("in test {test}:")),
                );
            }
            let Sighting { path, value, place, count, .. } = sighting;
            let times = if *count > 1 { format!("  ({count} times)") } else { String::new() };
            text.line(format!("  {}{path} = {value}{times}", if sighting.within { "within " } else { "" }));
            text.line(match sighting.at_entry {
                true => format!("    given to {}", place.call()),
                false => format!("    {place}  {}", place.source),
            });
        }
        self.rest.write(text);
        self.gaps.write(text);
        match self.sightings.first() {
            Some(Sighting { why: Some(why), .. }) => text.offer("where the first came from", why),
            Some(first) => {
                text.offer("the first one's call", &Link::to(&FRAME).with("id", &first.place.frame))
            }
            None => {}
        }
    }
}
