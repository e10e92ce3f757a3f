//! The headline figures for Rust, all from one run at the default value limits.
//!
//! A *statement* is an executed `is_stmt` row of the line table, in the crate's own files.

mod cost;
mod latency;
mod memory;

use anyhow::Result;

use super::{Verdicts, machine};
use crate::crates::PULLDOWN_CMARK;
use crate::workbench::Workbench;
use cost::Suite;

#[derive(clap::Args)]
pub struct Plan {
    /// How often the suite is timed, plain and recorded; the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// How many tests gdb steps through, spread evenly over the suite
    #[arg(long, default_value_t = 12, value_parser = clap::value_parser!(u32).range(1..))]
    gdb_tests: u32,
    /// The least number of events in the run whose frames are requested
    #[arg(long, default_value_t = 10_000_000)]
    events: u64,
    /// How many frames are requested
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    requests: u32,
    /// The steps of the shorter run that memory is measured on; the longer has five times as many
    #[arg(long, default_value_t = 10_000_000)]
    steps: u64,
}

/// Says whether every target was met.
pub fn run(workbench: &Workbench, plan: &Plan) -> Result<bool> {
    let mut verdicts = Verdicts::default();
    println!("{}", machine());

    let suite = Suite::build(workbench, &PULLDOWN_CMARK)?;
    let cost = suite.cost(plan.repeats)?;
    let per_statement = |seconds: f64| seconds * 1e9 / cost.statements as f64;
    println!("{} {}: {} statements", PULLDOWN_CMARK.name, PULLDOWN_CMARK.version, cost.statements);
    println!("  CPU of the tested processes: {:.3} s plain, {:.3} s recorded", cost.plain, cost.tested);
    let added = per_statement(cost.tested - cost.plain);
    verdicts.judge(format!("{added:.0} ns added a statement"), "at most 200", added <= 200.0);

    let (ours, stepping) = (per_statement(cost.whole), suite.under_gdb(plan.gdb_tests)?);
    let theirs = stepping.cpu_seconds * 1e9 / stepping.statements as f64;
    println!(
        "  CPU of the tests, the recorder and the seal: {:.3} s, or {ours:.0} ns a statement",
        cost.whole
    );
    println!(
        "  CPU of gdb's `step` and `info locals` through {} of these tests: {:.1} s for {} stops and {} \
         statements, or {theirs:.0} ns a statement",
        stepping.tests, stepping.cpu_seconds, stepping.stops, stepping.statements
    );
    verdicts.judge(
        format!("{:.0} times cheaper than gdb", theirs / ours),
        "at least 1,000",
        theirs / ours >= 1000.0,
    );

    let served = latency::measure(workbench, &suite, plan.events, plan.requests)?;
    println!(
        "A run of {} events: {:.2} bytes an event",
        served.events,
        served.bytes as f64 / served.events as f64
    );
    let [median, p95, worst] = [0.5, 0.95, 1.0].map(|share| served.milliseconds_at(share));
    println!(
        "  GET /frames/ID of {} random frames: median {median:.2} ms, worst {worst:.2} ms",
        plan.requests
    );
    verdicts.judge(format!("{p95:.2} ms at the 95th percentile"), "at most 10", p95 <= 10.0);

    println!("All-distinct values");
    let [short, long] = memory::measure(workbench, [plan.steps, 5 * plan.steps])?.map(|peak| {
        let (megabytes, each) = (peak.bytes as f64 / 1e6, peak.bytes_an_event);
        println!("  {} steps: peak {megabytes:.0} MB; {each:.2} bytes an event", peak.steps);
        megabytes
    });
    let (most, apart) = (short.max(long), 100.0 * (long - short).abs() / short.min(long));
    verdicts.judge(format!("the recorder's peak is {most:.0} MB"), "under 512", most < 512.0);
    verdicts.judge(format!("the peaks are {apart:.0}% apart"), "at most 20%", apart <= 20.0);
    workbench.empty_store()?;
    Ok(verdicts.are_met())
}
