//! A run in which no value repeats, so that sharing nodes saves nothing.

use std::fs;

use anyhow::Result;

use super::Recorded;
use crate::usage::Meter;
use crate::workbench::{Workbench, output_of};

const PROGRAM: &str = include_str!("../../../programs/distinct.rs");
const TRIAL_ROUNDS: u64 = 10_000;

pub fn record(workbench: &Workbench, events: [u64; 2]) -> Result<[Recorded; 2]> {
    let folder = workbench.folder.join("distinct");
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("distinct.rs"), PROGRAM)?;
    // Makes this folder a project's root.
    fs::write(folder.join("Cargo.toml"), "[workspace]\n")?;
    output_of(&mut workbench.command(&folder, &["rustc", "--edition=2021", "-g", "distinct.rs"]))?;

    let meter = Meter::new(folder.join("usage"))?;
    let record = |rounds: u64| -> Result<Recorded> {
        workbench.empty_store()?;
        let whole = format!("--max-steps={}", 1u64 << 40);
        let recorded = workbench.recorded(&[&whole], &["./distinct".into(), rounds.to_string()]);
        output_of(&mut workbench.command(&folder, &meter.around(&recorded)?))?;
        Recorded::new(&*workbench.latest_run()?, meter.take()?)
    };
    let each_round = (record(TRIAL_ROUNDS)?.events / TRIAL_ROUNDS).max(1);
    Ok([record(events[0].div_ceil(each_round))?, record(events[1].div_ceil(each_round))?])
}
