//! How long the server takes over one frame's history.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use backstory_bench::Server;
use backstory_store::Call;
use backstory_store::model::FunctionId;

use super::cost::Suite;
use crate::workbench::Workbench;

pub struct Served {
    pub events: u64,
    pub bytes: u64,
    /// Sorted.
    milliseconds: Vec<f64>,
}

impl Served {
    pub fn milliseconds_at(&self, share: f64) -> f64 {
        self.milliseconds[((self.milliseconds.len() as f64 * share).ceil() as usize).saturating_sub(1)]
    }
}

/// Records the suite as many times over as gives `events`, and asks a new server for frames.
pub fn measure(workbench: &Workbench, suite: &Suite<'_>, events: u64, requests: u32) -> Result<Served> {
    let record = |times| {
        workbench.empty_store()?;
        suite.run(&workbench.recorded(&[], &suite.command(&[], times)))?;
        workbench.latest_run()
    };
    let mut recording = record(1)?;
    let once = recording.manifest().counts.events();
    if once < events {
        recording = record(events.div_ceil(once.max(1)) as usize)?;
    }

    let mut counts = vec![0; recording.functions()?.len()];
    recording.call_counts()?.iter().for_each(|count| counts[count.function.0 as usize] += count.kept);
    let called: Vec<_> = (0..).map(FunctionId).zip(counts).filter(|&(_, calls)| calls > 0).collect();
    let server = Server::start(&mut workbench.command(&workbench.folder, &[&workbench.backstory]))?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut milliseconds = Vec::new();
    for _ in 0..requests {
        // A function first, then a call of it: among frames at large, nearly all are tiny accessors.
        let &(function, calls) = random.choice(&called).context("nothing was called")?;
        let Some(Call::Kept(frame)) = recording.calls(&[function], None)?.get(random.u64(..calls))? else {
            anyhow::bail!("a call was dropped");
        };
        let path = format!("/frames/{}-{}", recording.id(), frame.0);
        let start = Instant::now();
        let reply = server.get(&path)?;
        milliseconds.push(start.elapsed().as_secs_f64() * 1e3);
        ensure!(reply.status == 200 && reply.body.contains("\"outcome\""), "GET {path}: {reply:?}");
    }
    milliseconds.sort_by(f64::total_cmp);
    Ok(Served {
        events: recording.manifest().counts.events(),
        bytes: recording.manifest().bytes,
        milliseconds,
    })
}
