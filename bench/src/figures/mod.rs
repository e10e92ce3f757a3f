//! What recording costs, held against the project's targets.

pub mod ci;
pub mod java;
mod large_run;
pub mod page;
pub mod python;
pub mod questions;
pub mod rust;
pub mod scale;
pub mod start;
mod suite;

use anyhow::Result;
use clap::{Args, Command};

use crate::workbench::Workbench;

/// All that recording costs, with each part's defaults. Says whether every target was met.
pub fn recording(workbench: &Workbench) -> Result<bool> {
    fn usual<Plan: Args>() -> Result<Plan> {
        Ok(Plan::from_arg_matches(&Plan::augment_args(Command::new("")).try_get_matches_from([""])?)?)
    }
    Ok(rust::run(workbench, &usual()?)?
        & python::run(workbench, &usual()?)?
        & java::run(workbench, &usual()?)?
        & start::run(workbench, &usual()?)?
        & scale::run(workbench, &usual()?)?)
}

#[derive(Default)]
struct Verdicts {
    missed: u32,
}

impl Verdicts {
    fn judge(&mut self, figure: String, target: &str, is_met: bool) {
        println!("  => {figure} (target: {target}): {}", if is_met { "met" } else { "MISSED" });
        self.missed += u32::from(!is_met);
    }

    fn are_met(&self) -> bool {
        self.missed == 0
    }
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn machine() -> String {
    let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{}, {cores} cores", model.map_or("An unknown processor", |(_, name)| name))
}
