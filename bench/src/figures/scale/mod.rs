//! How time, memory, size and the speed of answers change from a large run to one ten times larger.

mod distinct;
mod served;

use anyhow::{Result, ensure};
use backstory_store::Recording;

use super::suite::{self, Suite};
use super::{Verdicts, machine};
use crate::usage::Usage;
use crate::workbench::Workbench;

const MOST_MEGABYTES: f64 = 512.0;
/// Times differ by this much between two runs of one size.
const NOISE: f64 = 1.1;

#[derive(clap::Args)]
pub struct Plan {
    /// The least number of events in the smaller run
    #[arg(long, default_value_t = 10_000_000)]
    events: u64,
    /// How many frames are requested of each run
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    requests: u32,
}

struct Recorded {
    events: u64,
    bytes: u64,
    usage: Usage,
}

impl Recorded {
    fn new(recording: &Recording, usage: Usage) -> Result<Self> {
        ensure!(recording.dropped()?.is_empty(), "a size limit cut the run");
        let manifest = recording.manifest();
        Ok(Self { events: manifest.counts.events(), bytes: manifest.bytes, usage })
    }

    fn nanoseconds_an_event(&self) -> f64 {
        self.usage.cpu_seconds * 1e9 / self.events as f64
    }

    fn judge(&self, verdicts: &mut Verdicts) {
        let (seconds, each) = (self.usage.cpu_seconds, self.nanoseconds_an_event());
        println!("  {} events: {seconds:.1} s of CPU, or {each:.0} ns an event", self.events);
        let size = self.bytes as f64 / self.events as f64;
        verdicts.judge(format!("{size:.2} bytes an event"), "at most 8", size <= 8.0);
        judge_memory("recorder", self.usage.peak_bytes, verdicts);
    }
}

fn judge_memory(whose: &str, bytes: u64, verdicts: &mut Verdicts) {
    let megabytes = bytes as f64 / 1e6;
    verdicts.judge(
        format!("the {whose}'s peak is {megabytes:.0} MB"),
        "under 512",
        megabytes < MOST_MEGABYTES,
    );
}

fn judge_growth([small, large]: [&Recorded; 2], verdicts: &mut Verdicts) {
    let times = large.nanoseconds_an_event() / small.nanoseconds_an_event();
    verdicts.judge(
        format!("an event of the larger takes {times:.2} times as long"),
        "no longer",
        times <= NOISE,
    );
}

/// Says whether every target was met.
pub fn run(workbench: &Workbench, plan: &Plan) -> Result<bool> {
    let mut verdicts = Verdicts::default();
    println!("{}", machine());
    let sizes = [plan.events, 10 * plan.events];

    let suite = Suite::build(workbench, &suite::MARKDOWN)?;
    println!("{}, several times over", suite.title());
    let once = served::record(workbench, &suite, 1)?.events;
    let mut measure = |events: u64, most_milliseconds: f64| -> Result<Recorded> {
        let recorded = served::record(workbench, &suite, events.div_ceil(once.max(1)) as usize)?;
        recorded.judge(&mut verdicts);
        let served = served::measure(workbench, plan.requests)?;
        let [median, p95, worst] = [0.5, 0.95, 1.0].map(|share| served.milliseconds_at(share));
        println!(
            "  GET /frames/ID of {} random frames: median {median:.2} ms, worst {worst:.2} ms",
            plan.requests
        );
        let target = format!("at most {most_milliseconds}");
        verdicts.judge(format!("{p95:.2} ms at the 95th percentile"), &target, p95 <= most_milliseconds);
        judge_memory("server", served.peak_bytes, &mut verdicts);
        Ok(recorded)
    };
    let runs = [measure(sizes[0], 5.0)?, measure(sizes[1], 15.0)?];
    judge_growth(runs.each_ref(), &mut verdicts);

    println!("One loop whose values are all distinct");
    let runs = distinct::record(workbench, sizes)?;
    runs.iter().for_each(|run| run.judge(&mut verdicts));
    judge_growth(runs.each_ref(), &mut verdicts);
    workbench.empty_store()?;
    Ok(verdicts.are_met())
}
