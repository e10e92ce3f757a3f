//! A real suite's run of any size, and how the server copes with it.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use backstory_bench::Server;
use backstory_store::Call;
use backstory_store::model::FunctionId;

use super::Recorded;
use crate::figures::suite::Suite;
use crate::workbench::Workbench;

const WIDE_QUESTIONS: [&str; 6] = [
    "/tests",
    "/functions",
    "/brief",
    "/errors",
    "/outliers?fn=FirstPass::parse_block",
    "/frames?fn=FirstPass::parse_block&where=start_ix%3E100000",
];

pub struct Served {
    pub peak_bytes: u64,
    /// Sorted.
    milliseconds: Vec<f64>,
}

impl Served {
    pub fn milliseconds_at(&self, share: f64) -> f64 {
        self.milliseconds[((self.milliseconds.len() as f64 * share).ceil() as usize).saturating_sub(1)]
    }
}

pub fn record(workbench: &Workbench, suite: &Suite<'_>, times: usize) -> Result<Recorded> {
    let meter = suite.meter("whole")?;
    workbench.empty_store()?;
    suite.run(&meter.around(&workbench.recorded(&[], &suite.command(&[], times)))?)?;
    Recorded::new(&*workbench.latest_run()?, meter.take()?)
}

/// Asks a new server for frames of the latest run, and then what reads far more of it.
pub fn measure(workbench: &Workbench, requests: u32) -> Result<Served> {
    let recording = workbench.latest_run()?;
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
    for path in WIDE_QUESTIONS {
        server.json(path)?;
    }
    Ok(Served { peak_bytes: 1024 * server.memory_kib("VmHWM")?, milliseconds })
}
