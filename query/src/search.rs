//! Finding the calls for which a condition holds, on several threads where there are many.

use backstory_store::StoredFrame;
use backstory_store::model::{FrameId, FunctionId, PathId};

use crate::expr::{Locals, Now, Scope, Typed};
use crate::filter::Condition;
use crate::run::Run;
use crate::{Result, lookup, parallel};

/// A call that was picked.
#[derive(Clone, Copy)]
pub(crate) struct Match {
    pub id: FrameId,
    pub function: FunctionId,
    pub path: PathId,
}

/// `samples` has a call of each function. The condition comes back with what it met.
pub(crate) fn matching<'a>(
    run: &'a Run<'a>,
    samples: &[StoredFrame],
    typed: &Typed,
    calls: &[FrameId],
) -> Result<(Condition<'a>, Vec<Match>)> {
    let mut condition = Condition::new(run, samples, typed, Locals::InEndOnly)?;
    // An expression remembers its patterns' verdicts, so each thread has a copy.
    let shares = parallel::split_calls(calls).map(|share| (share, typed.clone()));
    let found = parallel::map(run, shares, |run, (share, typed)| {
        let mut condition = Condition::new(run, samples, &typed, Locals::InEndOnly)?;
        let matches = among(run, &mut condition, share)?;
        Ok((condition.into_tally(), matches))
    })?;
    let mut all = Vec::new();
    for (tally, matches) in found {
        condition.absorb(tally);
        all.extend(matches);
    }
    Ok((condition, all))
}

fn among<'a>(run: &'a Run<'a>, condition: &mut Condition, calls: &[FrameId]) -> Result<Vec<Match>> {
    let mut matches = Vec::new();
    for &id in calls {
        run.deadline.check()?;
        let glance = run.recording.glance(id)?.ok_or_else(|| lookup::no_such_frame(run, id))?;
        if condition.holds(&Scope::at(run, glance), Now::Entry)? {
            matches.push(Match { id, function: glance.function, path: glance.path()? });
        }
    }
    Ok(matches)
}
