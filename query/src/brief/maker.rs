//! The line that made the value on which a statement failed.

use backstory_store::Value;
use backstory_store::model::{FrameId, Language};
use schemars::JsonSchema;
use serde::Serialize;

use super::feeds::Feeds;
use super::mismatch::{as_printed, differing_part, expected_in_message, expected_in_source};
use super::site::Site;
use crate::budget::Room;
use crate::expr::parse;
use crate::head::{Ending, shows_data};
use crate::link::Link;
use crate::names::{segments, short};
use crate::origins::film::Film;
use crate::origins::held::Held;
use crate::origins::route::Route;
use crate::origins::sources::Input;
use crate::origins::why::{End, Lead, trace};
use crate::questions::why::{Origin, WHY};
use crate::run::Run;
use crate::value::Shown;
use crate::{Result, ids, lookup};

/// So many of the values that a statement read are followed.
const FOLLOWED: usize = 2;
/// A message may shorten a value, so only this much of it is looked for.
const QUOTED_LETTERS: usize = 10;
const VALUE_BYTES: usize = 48;

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "WrongValue")]
pub(crate) struct Made {
    /// An operand or a call of the failing statement; or its first part that is not as expected.
    pub expr: String,
    pub value: Shown,
    /// `expr` is such a part.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub differs: bool,
    /// Some hop on the way was inferred from equal values.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inferred: bool,
    pub origin: Origin,
    /// The request for the hops.
    pub why: Link,
    /// The call that made it, then the last whose result went into it.
    #[serde(skip)]
    pub frames: Vec<FrameId>,
}

/// A value that the statement read.
struct Read {
    expr: String,
    value: Value,
    /// The call that returned it, if no variable holds it.
    call: Option<FrameId>,
    /// Where the statement names it.
    column: usize,
}

/// Those that the message quotes first, then in the statement's order.
fn reads(feeds: &Feeds, message: &str) -> Vec<Read> {
    let source = &feeds.statement.source;
    let variables = feeds.operands.iter().filter(|operand| operand.is_named).filter_map(|operand| {
        let (expr, value) = (operand.expr.clone(), operand.value.recorded()?.clone());
        Some(Read {
            column: source.find(&expr).or(source.find(expr.trim_start_matches("this.")))?,
            expr,
            value,
            call: None,
        })
    });
    let calls =
        feeds.statement.calls.iter().filter(|it| it.outcome.kind == Ending::Return).filter_map(|call| {
            Some(Read {
                expr: format!("{}(..)", short(&call.function)),
                value: call.outcome.value.as_ref().filter(|value| !value.is_nothing())?.recorded()?.clone(),
                call: Some(ids::split_frame(&call.id)?.1),
                column: source.find(&format!("{}(", segments(&call.function).last()?))?,
            })
        });
    let is_quoted = |read: &Read| {
        let text = read.value.spell(VALUE_BYTES).text;
        let text = if read.value.shape().language == Language::Java { as_printed(&text) } else { text };
        message.contains(&String::from_iter(text.chars().take(QUOTED_LETTERS)))
    };
    let mut reads: Vec<_> = variables.chain(calls).collect();
    reads.sort_by_key(|read| (!is_quoted(read), read.column));
    reads.truncate(reads.iter().filter(|read| is_quoted(read)).count().clamp(1, FOLLOWED));
    reads
}

impl Made {
    /// `trail` ends at the statement. A value that one of its own calls made has been shown already.
    pub fn find(
        run: &Run,
        trail: &[Site],
        feeds: &Feeds,
        message: &str,
        is_thorough: bool,
        room: Room,
    ) -> Result<Option<Self>> {
        let Some(site) = trail.last() else { return Ok(None) };
        let others: Vec<_> =
            feeds.operands.iter().filter_map(|it| Some((it.expr.as_str(), it.value.recorded()?))).collect();
        for read in reads(feeds, message) {
            let expected = expected_in_message(&read.value, message)
                .or_else(|| expected_in_source(&read.expr, &feeds.statement.source, &others));
            let route = expected.map(|expected| differing_part(&read.value, &expected)).unwrap_or_default();
            let Some((lead, why)) = read.lead(run, site, feeds, &route)? else { continue };
            let Some(value) = lead.value() else { continue };
            let (hops, end) = trace(run, lead, &value, is_thorough)?;
            let (End::Made(maker, inputs) | End::Chosen { site: maker, inputs, .. }) = &end else { continue };
            if trail.iter().any(|site| site.stored.frame.id == maker.frame) {
                continue;
            }
            let calls =
                inputs.iter().rev().filter_map(|it| if let Input::Call(id) = it { Some(*id) } else { None });
            return Ok(Some(Self {
                expr: route.from(&read.expr),
                value: Shown::new(value, None, room),
                differs: !route.is_empty(),
                inferred: hops.iter().any(|hop| hop.inferred),
                origin: Origin::of(run, &end, room)?,
                why,
                frames: [maker.frame].into_iter().chain(calls.take(1)).collect(),
            }));
        }
        Ok(None)
    }

    /// The line that finished a long text, or a whole structure, seldom made the part of it that is wrong.
    pub fn is_telling(&self) -> bool {
        self.differs || self.value.recorded().is_some_and(|value| !value.spell(VALUE_BYTES).cut)
    }

    pub fn fitted(&self, room: Room) -> Self {
        let (mut made, room) = (self.clone(), room.at_most(VALUE_BYTES));
        made.value.fit(room);
        made.origin.place.iter_mut().chain(&mut made.origin.branch).for_each(|place| place.fit(room));
        made.origin.operands.iter_mut().for_each(|operand| operand.value.fit(room));
        made.origin.operands.retain(|operand| shows_data(&operand.value.to_string()));
        made.origin.operands.truncate(room.bytes / 12);
        made
    }
}

impl Read {
    /// Where its part at `route` is, and the request that follows that.
    fn lead<'a>(
        &self,
        run: &Run<'a>,
        site: &Site,
        feeds: &Feeds,
        route: &Route,
    ) -> Result<Option<(Lead<'a>, Link)>> {
        let why = |id, expr| Link::to(&WHY).with("id", run.frame_id(id)).with("expr", route.from(expr));
        if let Some(call) = self.call {
            let film = Film::read(run, &lookup::frame_by_id(run, call)?)?;
            return Ok(Some((
                Lead::result(run, film, self.value.clone(), route.clone())?,
                why(call, "return"),
            )));
        }
        let (Ok(path), film) = (parse(&self.expr), Film::read(run, &site.stored)?) else { return Ok(None) };
        let Some(held) = Held::of_path(run, &film, &path, Some(film.shot_at(feeds.from)))? else {
            return Ok(None);
        };
        let lead = Lead::Variable(film, Held { route: held.route.then(route), ..held });
        Ok(Some((lead, why(site.stored.frame.id, &self.expr).with("step", feeds.from.0))))
    }
}
