//! The recorder's peak memory when no value repeats, so that interning saves nothing.

use std::fs;

use anyhow::{Result, ensure};

use crate::usage::Meter;
use crate::workbench::{Workbench, output_of};

const PROGRAM: &str = include_str!("../../../programs/distinct.rs");
const TRIAL_ROUNDS: u64 = 10_000;

pub struct Peak {
    pub steps: u64,
    pub bytes: u64,
    pub bytes_an_event: f64,
}

pub fn measure(workbench: &Workbench, steps: [u64; 2]) -> Result<[Peak; 2]> {
    let folder = workbench.folder.join("distinct");
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("distinct.rs"), PROGRAM)?;
    // Makes this folder a project's root.
    fs::write(folder.join("Cargo.toml"), "[workspace]\n")?;
    output_of(&mut workbench.command(&folder, &["rustc", "--edition=2021", "-g", "distinct.rs"]))?;

    let meter = Meter::new(folder.join("usage"))?;
    let record = |rounds: u64| -> Result<Peak> {
        workbench.empty_store()?;
        let whole = format!("--max-steps={}", 1u64 << 40);
        let recorded = workbench.recorded(&[&whole], &["./distinct".into(), rounds.to_string()]);
        output_of(&mut workbench.command(&folder, &meter.around(&recorded)?))?;
        let recording = workbench.latest_run()?;
        ensure!(recording.dropped()?.is_empty(), "a size limit cut the run");
        let (counts, on_disk) = (recording.manifest().counts, recording.manifest().bytes);
        let bytes_an_event = on_disk as f64 / counts.events() as f64;
        Ok(Peak { steps: counts.steps, bytes: meter.take()?.peak_bytes, bytes_an_event })
    };
    let steps_a_round = (record(TRIAL_ROUNDS)?.steps / TRIAL_ROUNDS).max(1);
    Ok([record(steps[0].div_ceil(steps_a_round))?, record(steps[1].div_ceil(steps_a_round))?])
}
