//! A place where two histories part, as a reply shows it.

use schemars::JsonSchema;
use serde::Serialize;

use super::{SIDES, VALUE_BYTES};
use crate::budget::Room;
use crate::compare::{Deed, Parting, Place, Sides, both};
use crate::head::{Outcome, Summary};
use crate::link::Link;
use crate::names::short;
use crate::questions::frame::FRAME;
use crate::run::Run;
use crate::text::{Text, clip};
use crate::value::Shown;
use crate::{Result, lookup};

const MOST_VALUES: usize = 3;
/// How much of what two long strings share is shown before their first difference.
const LEAD_BYTES: usize = 16;

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Parting")]
pub(super) struct PartingView {
    kind: PartingKind,
    /// Given where runs are compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<String>,
    function: String,
    file: String,
    a: PlaceView,
    b: PlaceView,
    /// The values that part or, where the control flow does, the differing ones that the line names.
    values: Vec<ValuePair>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PartingKind {
    /// The calls began with different values.
    Arguments,
    Values,
    Flow,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "PartingPlace")]
struct PlaceView {
    frame: String,
    step: u64,
    line: u32,
    source: String,
    /// What it did next, unlike the other side.
    #[serde(skip_serializing_if = "Option::is_none")]
    then: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct ValuePair {
    path: String,
    a: Shown,
    b: Shown,
    /// Of long strings, the parts around their first difference.
    #[serde(skip_serializing_if = "Option::is_none")]
    excerpts: Option<[String; 2]>,
}

fn source(run: &Run, point: backstory_store::model::PointId) -> Result<(u32, String)> {
    let point = run.point(point)?;
    Ok((point.line, run.source_line(point.file, point.line)?.unwrap_or_default().trim().to_owned()))
}

impl PlaceView {
    fn of(run: &Run, place: &Place, room: Room) -> Result<Self> {
        let then = match place.deed {
            Deed::Same => None,
            Deed::Ran(point) => source(run, point).map(|(line, text)| Some(format!("ran {line}  {text}")))?,
            Deed::Called(id) => {
                let call = Summary::of(run, &lookup::frame_by_id(run, id)?, room.at_most(VALUE_BYTES / 2))?;
                Some(format!("called {}", call.sentence()))
            }
            Deed::CalledNothing => Some("called nothing more".to_owned()),
            Deed::Ended => {
                Some(Outcome::of(run, &lookup::frame_by_id(run, place.frame)?.frame, room)?.sentence())
            }
        };
        let (line, source) = source(run, place.point)?;
        Ok(Self { frame: run.frame_id(place.frame), step: place.step.0, line, source, then })
    }

    fn fitted(&self, room: Room) -> Self {
        let then = self.then.as_ref().map(|then| clip(then, room.bytes * 2 + 20).into_owned());
        Self { source: clip(&self.source, room.bytes + 20).into(), then, ..self.clone() }
    }
}

fn excerpts([a, b]: [&str; 2]) -> Option<[String; 2]> {
    let (shared, _) = a.char_indices().zip(b.chars()).take_while(|((_, a), b)| a == b).last()?.0;
    let start = (0..=shared.checked_sub(LEAD_BYTES)?).rfind(|&at| a.is_char_boundary(at))?;
    (a.len().max(b.len()) > VALUE_BYTES)
        .then(|| [a, b].map(|text| format!("…{:?}", clip(&text[start..], LEAD_BYTES * 3))))
}

impl PartingView {
    pub fn of(sides: &Sides, parting: &Parting, test: Option<&str>, room: Room) -> Result<Self> {
        let (run, place) = (&sides[1].run, &parting.places[1]);
        let point = run.point(place.point)?;
        let [a, b] = both(|side| PlaceView::of(&sides[side].run, &parting.places[side], room))?;
        let values = parting.values.iter().take(MOST_VALUES).map(|unequal| {
            let [a, b] = unequal.values.clone().map(|value| Shown::new(value, None, room));
            let excerpts = excerpts(unequal.values.each_ref().map(|value| value.text()));
            ValuePair { path: unequal.path.clone(), a, b, excerpts }
        });
        Ok(Self {
            kind: match place.deed {
                Deed::Same
                    if place.step == place.frame.step()
                        && parting.values.iter().all(|it| !it.path.starts_with("return")) =>
                {
                    PartingKind::Arguments
                }
                Deed::Same => PartingKind::Values,
                _ => PartingKind::Flow,
            },
            test: test.map(|test| clip(test, 120).into_owned()),
            function: run.function(point.function).name.clone(),
            file: run.path(point.file).to_owned(),
            a,
            b,
            values: values.collect(),
        })
    }

    pub fn fitted(&self, room: Room) -> Self {
        let mut view = Self { a: self.a.fitted(room), b: self.b.fitted(room), ..self.clone() };
        if room.bytes < VALUE_BYTES {
            view.values.truncate(1);
        }
        for pair in &mut view.values {
            pair.a.fit(room);
            pair.b.fit(room);
            pair.excerpts.take_if(|_| !pair.a.is_shortened() && !pair.b.is_shortened());
        }
        view
    }

    pub fn write(&self, text: &mut Text, when: &str) {
        let what = match self.kind {
            PartingKind::Arguments => "the arguments differ",
            PartingKind::Values => "values differ",
            PartingKind::Flow => "the control flow parts",
        };
        let test = self.test.as_ref().map(|test| format!(", test {test}")).unwrap_or_default();
        let (a, b) = (&self.a, &self.b);
        text.blank();
        text.line(format!(
            "{when} {what} in {} [{}] [{}]  {}{test}",
            short(&self.function),
            a.frame,
            b.frame,
            self.file
        ));
        if a.source != b.source {
            text.line(format!("  a {}  {}", a.line, a.source));
            text.line(format!("  b {}  {}", b.line, b.source));
        } else if self.kind != PartingKind::Arguments {
            let moved = if a.line == b.line { String::new() } else { format!("  (line {} in a)", a.line) };
            text.line(format!("  {}  {}{moved}", b.line, b.source));
        }
        for ValuePair { path, a, b, excerpts } in &self.values {
            let [a, b] = excerpts.clone().unwrap_or_else(|| [a, b].map(Shown::to_string));
            text.line(format!("  {path}: {a} in a, {b} in b"));
        }
        for (side, place) in SIDES.iter().zip([a, b]) {
            place.then.iter().for_each(|then| text.line(format!("  {side} then {then}")));
        }
    }

    pub fn offer(&self, text: &mut Text) {
        for (side, place) in SIDES.iter().zip([&self.a, &self.b]) {
            text.offer(
                format!("{side}'s history, at @{}", place.step),
                &Link::to(&FRAME).with("id", &place.frame),
            );
        }
    }
}
