//! `/outliers`

use schemars::JsonSchema;
use serde::Serialize;

use super::diff::DIFF;
use super::frame::FRAME;
use crate::budget::{Answer, Room, fit};
use crate::gaps::Gaps;
use crate::head::Summary;
use crate::link::Link;
use crate::listing::Listing;
use crate::outliers::{self, Aspect, Oddity};
use crate::page::{self, Rest};
use crate::question::{Answerer, FILE, FN, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{Text, clip, counted};
use crate::{Result, lookup};

const DEFAULT_LIMIT: usize = 5;
const MOST_REASONS: usize = 3;
const VALUE_BYTES: usize = 60;

pub(crate) static OUTLIERS: Question = Question {
    name: "outliers",
    route: "/outliers",
    summary: "The calls of a function with a rare outcome, path or value, each beside a typical one",
    own: &[FN, FILE, Param::number("limit", 1, "How many to list. Default: 5"), OFFSET],
    schema: |schemas| schemas.subschema_for::<Outliers>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Outliers {
    run: String,
    /// The number of calls, kept or not.
    calls: u64,
    /// How many had their outcomes and values compared. Paths are compared for all kept calls.
    read: u64,
    total: usize,
    /// Rare outcomes first, then paths, then values.
    outliers: Vec<Outlier>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Outlier {
    /// The number of calls that are odd in this way.
    count: u64,
    reasons: Vec<Reason>,
    /// The first of them.
    call: Summary,
    /// The last of them, if there are several and it fits.
    #[serde(skip_serializing_if = "Option::is_none")]
    last: Option<Summary>,
    /// The id of a call that is usual in this respect.
    typical: String,
    diff: Link,
    #[serde(skip)]
    typical_call: Summary,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Oddity")]
struct Reason {
    aspect: Aspect,
    why: String,
}

impl Outlier {
    fn of(run: &Run, group: &[Oddity], room: Room) -> Result<Self> {
        let summary = |id| Summary::of(run, &lookup::frame_by_id(run, id)?, room);
        let Oddity { count, first, last, typical, .. } = group[0];
        let reason = |it: &Oddity| Reason { aspect: it.aspect, why: it.why.clone() };
        Ok(Self {
            count,
            reasons: group.iter().take(MOST_REASONS).map(reason).collect(),
            call: summary(first)?,
            last: (last != first).then(|| summary(last)).transpose()?,
            typical: run.frame_id(typical),
            diff: Link::to(&DIFF).with("a", run.frame_id(typical)).with("b", run.frame_id(first)),
            typical_call: summary(typical)?,
        })
    }

    fn fitted(&self, room: Room) -> Self {
        let reason =
            |it: &Reason| Reason { aspect: it.aspect, why: clip(&it.why, room.bytes * 4 + 60).into() };
        Self {
            reasons: self.reasons.iter().map(reason).collect(),
            call: self.call.fitted(room),
            last: self.last.as_ref().filter(|_| room.bytes >= VALUE_BYTES).map(|it| it.fitted(room)),
            typical_call: self.typical_call.fitted(room),
            ..self.clone()
        }
    }
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let listing = Listing::of(run, request.text("fn"))?;
    let found = outliers::find(run, &listing)?;
    let room = Room { bytes: VALUE_BYTES, tree: false };
    let outliers = page::gather_limited(request, DEFAULT_LIMIT, &found.groups, |group| {
        Outlier::of(run, group, room).map(|outlier| (outlier, 60))
    })?;
    let gaps = Gaps::new(run, listing.gaps()?);
    let longest = VALUE_BYTES.max(request.max_bytes() / 250);
    fit(request, outliers.len(), room, |count, room| Outliers {
        run: run.id().to_owned(),
        calls: listing.total(),
        read: found.read,
        total: found.groups.len(),
        outliers: outliers[..count].iter().map(|it| it.fitted(room.at_most(longest))).collect(),
        rest: Rest::of_list(run.again(), request.offset() + count, found.groups.len(), "outlier"),
        gaps: gaps.clone(),
    })
}

impl Answer for Outliers {
    fn write(&self, text: &mut Text) {
        let found =
            if self.total == 0 { "none stands out".to_owned() } else { counted(self.total, "outlier") };
        text.line(format!("run {}: {}, {found}", self.run, counted(self.calls, "call")));
        if self.read < self.calls {
            text.line(format!("Outcomes and values were read for {} of them, from both ends.", self.read));
        }
        for (rank, outlier) in self.outliers.iter().enumerate() {
            text.blank();
            let reasons: Vec<_> = outlier.reasons.iter().map(|reason| reason.why.as_str()).collect();
            text.line(format!("{}: {}", counted(outlier.count, "call"), reasons.join("; ")));
            text.line(format!("  {}", outlier.call.sentence()));
            outlier.last.iter().for_each(|last| text.line(format!("  {}", last.sentence())));
            if rank == 0 {
                text.line(format!("  typical: {}", outlier.typical_call.sentence()));
            }
            text.offer("  against a typical call", &outlier.diff);
        }
        self.rest.write(text);
        self.gaps.write(text);
        if let Some(first) = self.outliers.first() {
            text.blank();
            text.offer("a call's history", &Link::to(&FRAME).with("id", &first.call.id));
        }
    }
}
