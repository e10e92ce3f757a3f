//! `/frames?detail=line`

use backstory_store::Call;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Overview, in_order};
use crate::budget::{Answer, Gauge, Room, fit_sparing};
use crate::expr::{Locals, Now, Scope, Typed};
use crate::filter::{Columns, in_one_line};
use crate::gaps::{Gap, Gaps};
use crate::head::{Ending, Summary};
use crate::link::Link;
use crate::listing::Listing;
use crate::page::Rest;
use crate::questions::frame::FRAME;
use crate::run::Run;
use crate::text::Text;
use crate::value::Named;
use crate::{Result, lookup};

/// With `detail=line` or `show`.
#[derive(Serialize, JsonSchema)]
pub(super) struct CallLines {
    #[serde(flatten)]
    overview: Overview,
    frames: Vec<CallLine>,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
}

#[derive(Serialize, JsonSchema)]
struct CallLine {
    #[serde(flatten)]
    summary: Summary,
    /// Its rank among the function's calls within the test, from 1.
    call: u64,
    test: Option<String>,
    /// The expressions in `show`, each with its value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    show: Vec<Named>,
    #[serde(skip)]
    offset: u64,
    #[serde(skip)]
    limits: Option<Gap>,
}

pub(super) fn answer<'a>(
    run: &'a Run<'a>,
    calls: &Listing,
    overview: Overview,
    shown: &[Typed],
) -> Result<String> {
    let request = run.request;
    let columns = Columns::new(run, &calls.samples()?, shown, Locals::InEndOnly)?;
    let room = Room::in_list(request);
    let (mut lines, mut gauge, mut end) = (Vec::new(), Gauge::new(request), calls.total());
    for call in in_order(run, calls)? {
        run.deadline.check()?;
        let (offset, Call::Kept(id)) = call? else { continue };
        if lines.len() >= request.limit() || gauge.is_full() {
            end = offset;
            break;
        }
        let stored = lookup::frame_by_id(run, id)?;
        let show = columns.values(&Scope::new(run, &stored), Now::Entry, room)?;
        let summary = Summary::of(run, &stored, room)?;
        let shown_bytes: usize = show.iter().map(|named| named.value.bytes()).sum();
        gauge.add(summary.id.len() + if show.is_empty() { summary.inputs.bytes() } else { shown_bytes });
        let is_limited = show.iter().any(|named| named.value.is_limited());
        let limits = is_limited.then(|| Gap::of_values(run, stored.frame.function));
        let test = stored.test.map(|test| run.test_name(test).to_owned());
        lines.push(CallLine { summary, call: stored.call, test, show, offset, limits });
    }

    let gaps = calls.gaps()?;
    fit_sparing(request, lines.len(), room, |count, room| {
        let fitted = |line: &CallLine| {
            let mut show = line.show.clone();
            show.iter_mut().for_each(|named| named.value.fit(room));
            CallLine {
                summary: line.summary.fitted(room),
                test: line.test.clone(),
                show,
                limits: None,
                ..*line
            }
        };
        let offset = lines.get(count).map_or(end, |next| next.offset);
        let limits = lines[..count].iter().filter_map(|line| line.limits.clone());
        CallLines {
            overview: overview.clone(),
            frames: lines[..count].iter().map(fitted).collect(),
            rest: Rest::of_list(run.again(), offset as usize, calls.total() as usize, "call"),
            gaps: Gaps::new(run, gaps.iter().cloned().chain(limits)),
        }
    })
}

impl Answer for CallLines {
    fn write(&self, text: &mut Text) {
        self.overview.write(text);
        let mut test = None;
        for CallLine { summary, show, test: own, .. } in &self.frames {
            if test.replace(own).map_or(own.is_some(), |before| before != own) {
                text.line(own.as_ref().map_or("outside tests".to_owned(), |name| format!("in test {name}")));
            }
            let ending = if summary.outcome.kind == Ending::Return {
                String::new()
            } else {
                format!(";{}", summary.outcome.after_call())
            };
            let name = if self.overview.functions.len() > 1 {
                format!("{}: ", crate::names::short(&summary.function))
            } else {
                String::new()
            };
            text.line(match show.is_empty() {
                true => format!("  {}", summary.sentence()),
                false => format!("  {name}{}{ending} [{}]", in_one_line(show), summary.id),
            });
        }
        self.rest.write(text);
        self.gaps.write(text);
        if let Some(first) = self.frames.first() {
            text.blank();
            text.offer("a call's history", &Link::to(&FRAME).with("id", &first.summary.id));
        }
    }
}
