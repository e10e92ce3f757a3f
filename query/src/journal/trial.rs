//! Trying a condition at each moment that its citation may mean.

use backstory_store::StoredFrame;
use backstory_store::model::{Action, FileId, Step};

use super::Finding;
use super::citation::{Citation, Place, Side};
use crate::bindings::Bindings;
use crate::budget::Room;
use crate::expr::{Checked, Expr, Failure, Locals, Now, Scope, Typed, Unary};
use crate::filter::{Columns, in_one_line};
use crate::history::{State, Walk};
use crate::run::Run;
use crate::text::{clip, counted};
use crate::{Error, Result};

const VALUE_ROOM: Room = Room { bytes: 200, tree: false };
const MAX_SEEN_BYTES: usize = 1_000;
/// A refusal gives the real values at so many moments.
const MOST_COUNTER_EXAMPLES: usize = 4;

/// A moment in a call.
#[derive(Clone, Copy)]
pub(super) struct Look {
    pub moment: Option<&'static str>,
    pub step: Option<u64>,
    pub file: FileId,
    pub line: u32,
}

struct Trial<'a> {
    scope: Scope<'a>,
    checked: Checked<'a>,
    operands: Columns<'a>,
    holds: Option<(Look, String)>,
    fails: Vec<(Look, String)>,
    failures: usize,
    /// A missing value might have made it hold.
    missing: Option<(Look, String)>,
    unassigned: Option<(Look, String)>,
    unsuited: Option<String>,
}

/// The parts of a condition whose values come from the recording.
fn operands<'a>(expr: &'a Expr, found: &mut Vec<&'a Expr>) {
    match expr {
        Expr::Literal(_) => {}
        Expr::Unary(Unary::Not | Unary::Negate | Unary::Abs, inner)
        | Expr::Is(inner, _)
        | Expr::Matches(inner, _) => operands(inner, found),
        Expr::Binary(_, left, right) => [left, right].into_iter().for_each(|it| operands(it, found)),
        Expr::List(items) | Expr::Tuple(_, items) => items.iter().for_each(|it| operands(it, found)),
        _ if found.contains(&expr) => {}
        _ => found.push(expr),
    }
}

/// What the recording says of a citation, at which moment, and the values that decide it.
pub(super) fn hold(run: &Run, stored: &StoredFrame, citation: &Citation) -> Result<(Finding, Look, String)> {
    let typed = Typed::parse(citation.condition)?;
    let mut trial = Trial::new(run, stored, &typed)?;
    let function = run.function(stored.frame.function);
    let call = Look { moment: None, step: None, file: function.file, line: function.line };
    let [entry, end] = ["entry", "end"].map(|moment| Look { moment: Some(moment), ..call });
    let at_entry = || Checked::new(run, stored, &typed, Locals::InEndOnly);
    match citation.place {
        Place::Call if trial.checked.names.is_empty() => trial.look(call, Now::Entry)?,
        Place::Call => {
            if at_entry().is_ok() {
                trial.look(entry, Now::Entry)?;
            }
            trial.look(end, Now::End)?;
        }
        Place::Entry => at_entry().and_then(|_| trial.look(entry, Now::Entry))?,
        Place::End => trial.look(end, Now::End)?,
        Place::Step(step, _) if !(stored.frame.id.0..=stored.frame.end.0).contains(&step) => {
            return Err(Error::bad_request(
                format!("{step} is no step of frame {}.", run.frame_id(stored.frame.id)),
                format!(
                    "Its steps are from {} to {}. For a line's number write `line N`.",
                    stored.frame.id.0, stored.frame.end.0
                ),
            ));
        }
        Place::Step(_, side) | Place::Line(_, side) => trial.walk(run, stored, citation.place, side)?,
    }
    trial.finish(call)
}

impl<'a> Trial<'a> {
    fn new(run: &'a Run<'a>, stored: &StoredFrame, typed: &Typed) -> Result<Self> {
        let checked = Checked::new(run, stored, typed, Locals::Anywhere)?;
        let mut found = Vec::new();
        operands(&checked.expr, &mut found);
        if found.is_empty() {
            let detail = format!("`{}` says nothing of the recording.", clip(&checked.expr.to_string(), 200));
            return Err(Error::bad_request(detail, "Name a variable, `return`, `raised()` or `ran(LINE)`."));
        }
        let found: Vec<Typed> = found.into_iter().map(Typed::from).collect();
        Ok(Self {
            scope: Scope::new(run, stored),
            operands: Columns::new(run, &[*stored], &found, Locals::Anywhere)?,
            checked,
            holds: None,
            fails: Vec::new(),
            failures: 0,
            missing: None,
            unassigned: None,
            unsuited: None,
        })
    }

    fn look(&mut self, look: Look, now: Now) -> Result<()> {
        if self.holds.is_some() {
            return Ok(());
        }
        let values = || self.operands.values(&self.scope, now, VALUE_ROOM).map(|it| (look, in_one_line(&it)));
        match self.checked.holds(&self.scope, now) {
            Ok(true) => self.holds = Some(values()?),
            Ok(false) => {
                self.failures += 1;
                if self.fails.len() < MOST_COUNTER_EXAMPLES {
                    let example = values()?;
                    self.fails.push(example);
                }
            }
            Err(Failure::Unsuited(why)) => self.unsuited = Some(why),
            Err(Failure::Unassigned) if self.unassigned.is_none() => self.unassigned = Some(values()?),
            Err(Failure::Unassigned) => {}
            Err(failure) => _ = self.missing.get_or_insert((look, failure.reason()?)),
        }
        Ok(())
    }

    /// Looks at the step, or at each visit of the line.
    fn walk(&mut self, run: &Run, stored: &StoredFrame, place: Place, side: Option<Side>) -> Result<()> {
        let (mut walk, mut state) = (Walk::new(run.recording, stored)?, State::new(run, &stored.frame)?);
        while self.holds.is_none()
            && let Some(beat) = walk.next(drop)?
        {
            run.deadline.check()?;
            state.enter(beat);
            let point = state.point();
            let at = |moment| Look {
                moment: Some(moment),
                step: Some(beat.step.0),
                file: point.file,
                line: point.line,
            };
            let (is_visit, is_gap) =
                (matches!(beat.action, Some(Action::Visit(_))), beat.action == Some(Action::Gap));
            let is_cited = match place {
                Place::Step(step, _) => beat.spans(Step(step)),
                Place::Line(line, _) => is_gap || is_visit && u64::from(point.line) == line,
                _ => false,
            };
            if is_cited && is_gap {
                self.missing
                    .get_or_insert((at("before"), "that part of the history was not kept".to_owned()));
            }
            if is_cited && is_visit && side != Some(Side::After) {
                self.look(at("before"), Now::With(&|name: &Bindings| state.innermost(&name.variables)))?;
            }
            beat.changes.iter().for_each(|change| _ = state.apply(change));
            if is_cited && !is_gap && (!is_visit || side != Some(Side::Before)) {
                self.look(at("after"), Now::With(&|name: &Bindings| state.innermost(&name.variables)))?;
            }
            if is_cited && matches!(place, Place::Step(..)) {
                break;
            }
        }
        Ok(())
    }

    fn finish(self, call: Look) -> Result<(Finding, Look, String)> {
        let (finding, (look, seen)) = match self {
            Self { holds: Some(found), .. } => (Finding::Holds, found),
            Self { missing: Some(found), .. } => (Finding::Unknown, found),
            Self { failures: 1.., .. } => (Finding::Fails, self.counter_examples()),
            Self { unsuited: Some(why), .. } => {
                return Err(Error::bad_request(format!("{why}."), "Ask `eval` for the whole variable."));
            }
            Self { unassigned: Some(found), .. } => (Finding::Unknown, found),
            _ => (Finding::Fails, (call, "that line did not run in this call".to_owned())),
        };
        Ok((finding, look, clip(&seen, MAX_SEEN_BYTES).into_owned()))
    }

    fn counter_examples(mut self) -> (Look, String) {
        let unlisted = self.failures - self.fails.len();
        self.fails.dedup_by(|later, earlier| later.1 == earlier.1);
        let (first, mut seen) = self.fails[0].clone();
        for (look, values) in &self.fails[1..] {
            seen += &match (look.moment.unwrap_or_default(), look.step) {
                (side, Some(step)) => format!("; {side} step {step}, {values}"),
                (edge, None) => format!("; at the {edge}, {values}"),
            };
        }
        if unlisted > 0 {
            seen += &format!("; nor does it hold at {}", counted(unlisted, "later moment"));
        }
        (first, seen)
    }
}
