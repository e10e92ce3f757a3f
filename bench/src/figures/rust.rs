//! What recording Rust costs, all from one run at the default value limits.
//!
//! A *statement* is an executed `is_stmt` row of the line table, in the crate's own files.

use anyhow::Result;

use super::suite::{self, Suite};
use super::{Verdicts, machine};
use crate::workbench::Workbench;

#[derive(clap::Args)]
pub struct Plan {
    /// How often each suite is timed, plain, recorded and under uftrace; the median counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// How many tests gdb steps through, spread evenly over pulldown-cmark's suite
    #[arg(long, default_value_t = 12, value_parser = clap::value_parser!(u32).range(1..))]
    gdb_tests: u32,
}

/// Says whether every target was met.
pub fn run(workbench: &Workbench, plan: &Plan) -> Result<bool> {
    let mut verdicts = Verdicts::default();
    println!("{}", machine());
    let markdown = Suite::build(workbench, &suite::MARKDOWN)?;
    let ours = judge_cost(&markdown, plan, &mut verdicts)?;

    let stepping = markdown.under_gdb(plan.gdb_tests)?;
    let theirs = stepping.cpu_seconds * 1e9 / stepping.statements as f64;
    println!(
        "  CPU of gdb's `step` and `info locals` through {} of these tests: {:.1} s for {} stops and {} \
         statements, or {theirs:.0} ns a statement",
        stepping.tests, stepping.cpu_seconds, stepping.stops, stepping.statements
    );
    let times = theirs / ours;
    verdicts.judge(format!("{times:.0} times cheaper than gdb"), "at least 3,000", times >= 3000.0);

    judge_cost(&Suite::build(workbench, &suite::REGEX)?, plan, &mut verdicts)?;
    workbench.empty_store()?;
    Ok(verdicts.are_met())
}

/// Gives the nanoseconds that a statement costs in all.
fn judge_cost(suite: &Suite<'_>, plan: &Plan, verdicts: &mut Verdicts) -> Result<f64> {
    let cost = suite.cost(plan.repeats)?;
    let per_statement = |seconds: f64| seconds * 1e9 / cost.statements as f64;
    println!("{}: {} statements", suite.title(), cost.statements);
    println!("  CPU of the tested processes: {:.3} s plain, {:.3} s recorded", cost.plain, cost.tested);
    let added = per_statement(cost.tested - cost.plain);
    verdicts.judge(format!("{added:.0} ns added a statement"), "at most 100", added <= 100.0);
    let ours = per_statement(cost.whole);
    println!(
        "  CPU of the tests, the recorder and the seal: {:.3} s, or {ours:.0} ns a statement",
        cost.whole
    );
    println!(
        "  CPU under `uftrace -a`, which keeps no lines or locals: {:.3} s; recording takes {:.1} times as much",
        cost.uftrace,
        cost.whole / cost.uftrace
    );
    Ok(ours)
}
