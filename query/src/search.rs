//! Finding the calls for which a condition holds, on several threads where there are many.

use backstory_store::StoredFrame;
use backstory_store::model::{FrameId, FunctionId, PathId};

use crate::expr::{Locals, Now, Scope, Typed};
use crate::filter::Condition;
use crate::run::Run;
use crate::{Result, lookup};

/// The split does not depend on the machine, so neither does the reply.
const MOST_THREADS: usize = 4;
const LEAST_CALLS_A_THREAD: usize = 2_000;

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
    let mut shares = calls.chunks(calls.len().div_ceil(MOST_THREADS).max(LEAST_CALLS_A_THREAD));
    let own = shares.next().unwrap_or_default();
    let (request, recording) = (run.request, run.recording);
    std::thread::scope(|threads| {
        let start = |share| {
            let typed = typed.clone();
            threads.spawn(move || -> Result<_> {
                let run = Run::of_test(request, recording, None)?;
                let mut condition = Condition::new(&run, samples, &typed, Locals::InEndOnly)?;
                let matches = among(&run, &mut condition, share)?;
                Ok((condition.into_tally(), matches))
            })
        };
        let others: Vec<_> = shares.map(start).collect();
        let mut matches = among(run, &mut condition, own)?;
        for other in others {
            let (tally, later) = other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            condition.absorb(tally);
            matches.extend(later);
        }
        Ok((condition, matches))
    })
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
