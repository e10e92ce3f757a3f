//! How a value's trail ends.

use backstory_store::StoredFrame;
use schemars::JsonSchema;
use serde::Serialize;

use super::WHY;
use crate::bindings::bindings;
use crate::budget::Room;
use crate::expr::Expr;
use crate::head::Summary;
use crate::history::Moment;
use crate::link::Link;
use crate::names::short;
use crate::origins::place::Place;
use crate::origins::sources::Input;
use crate::origins::why::End;
use crate::run::Run;
use crate::text::clip;
use crate::value::{Datum, Shown};
use crate::watch;
use crate::{Error, Result, lookup};

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum OriginKind {
    /// A line made it, from `operands` if there are any.
    Computed,
    /// `expr` is no path; `operands` has the paths in it.
    Expression,
    /// No recorded frame is known to have given it.
    Unrecorded,
    /// See `gaps`.
    Gap,
    /// Ask again from the last hop.
    TooLong,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Origin {
    pub(super) kind: OriginKind,
    #[serde(flatten)]
    pub place: Option<Place>,
    /// For a constant, the branch that ran just before its line. `operands` are then what that read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<Place>,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "OriginOperand")]
pub(crate) struct Operand {
    /// A path, or a call with its arguments.
    pub expr: String,
    pub value: Shown,
    /// The call, if it is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<String>,
    /// The request that follows it further.
    pub why: Link,
}

impl Origin {
    pub fn of(run: &Run, end: &End, room: Room) -> Result<Self> {
        let bare = |kind| Ok(Self { kind, place: None, branch: None, operands: Vec::new() });
        let (site, branch, inputs) = match end {
            End::Made(site, inputs) => (site, None, inputs),
            End::Chosen { site, branch, inputs } => (site, Some(Place::of(run, *branch)?), inputs),
            End::Unrecorded => return bare(OriginKind::Unrecorded),
            End::Gap(_) => return bare(OriginKind::Gap),
            End::TooLong => return bare(OriginKind::TooLong),
        };
        let mut operands = Vec::new();
        for input in inputs {
            operands.push(match input {
                Input::Operand(path, value, step) => Operand {
                    expr: path.clone(),
                    frame: None,
                    value: Shown::new(value.clone(), None, room),
                    why: Link::to(&WHY)
                        .with("id", run.frame_id(site.frame))
                        .with("expr", path)
                        .with("step", step.0),
                },
                Input::Call(id) => {
                    let call = Summary::of(run, &lookup::frame_by_id(run, *id)?, room.at_most(20))?;
                    let args: Vec<_> = call.inputs.args.iter().map(|it| it.value.to_string()).collect();
                    Operand {
                        expr: format!("{}({})", short(&call.function), clip(&args.join(", "), 60)),
                        value: call.outcome.value.unwrap_or_else(|| Shown::new(Datum::Unit, None, room)),
                        why: Link::to(&WHY).with("id", &call.id),
                        frame: Some(call.id),
                    }
                }
            });
        }
        Ok(Self { kind: OriginKind::Computed, place: Some(Place::of(run, *site)?), branch, operands })
    }

    /// An expression that is no path is computed by the request itself, from the paths in it.
    pub(super) fn of_request(
        run: &Run,
        stored: &StoredFrame,
        expr: &Expr,
        moment: Moment,
        room: Room,
    ) -> Result<Self> {
        let mut operands = Vec::<Operand>::new();
        let is_variable = |name| Ok::<_, Error>(bindings(run, stored)?.iter().any(|it| it.name == name));
        for (path, is_at_end) in expr.paths() {
            // Other names stand for themselves, as `None` does.
            if !path.root().map_or(Ok(true), is_variable)?
                || operands.iter().any(|it| it.expr == path.to_string())
            {
                continue;
            }
            let moment = if is_at_end { Moment::End } else { moment };
            let step = if let Moment::Before(step) = moment { Some(step.0) } else { None };
            let why = Link::to(&WHY).with("id", run.frame_id(stored.frame.id)).with("expr", path);
            operands.push(Operand {
                expr: path.to_string(),
                value: watch::value_at(run, stored, path, moment, room)?.sightings.remove(0).value,
                frame: None,
                why: why.with_some("step", step),
            });
        }
        Ok(Self { kind: OriginKind::Expression, place: None, branch: None, operands })
    }
}
