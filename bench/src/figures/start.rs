//! What recording adds to the wall time of one small test, when nothing needs building.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::{Verdicts, machine, median};
use crate::crates::PULLDOWN_CMARK;
use crate::pypi::{Interpreter, SQLPARSE};
use crate::workbench::{Workbench, output_of};

const SMALL_CRATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/meeting-room");

#[derive(clap::Args)]
pub struct Plan {
    #[command(flatten)]
    interpreter: Interpreter,
    /// How often each command is timed, plain and recorded in turn; the median counts
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
}

/// Says whether every target was met.
pub fn run(workbench: &Workbench, plan: &Plan) -> Result<bool> {
    let mut verdicts = Verdicts::default();
    println!("{}", machine());
    let mut judge = |title: &str, folder: &Path, words: &[&str]| -> Result<()> {
        let [plain, recorded] = milliseconds(workbench, folder, words, plan.repeats)?;
        println!("{title}: {plain:.0} ms plain, {recorded:.0} ms recorded");
        let added = recorded - plain;
        verdicts.judge(format!("{added:.0} ms added"), "at most 150", added <= 150.0);
        Ok(())
    };
    judge("A small crate", Path::new(SMALL_CRATE), &["cargo", "test", "--lib", "a_full_day_has_no_room"])?;
    let one_test = ["cargo", "test", "--test=html", "--", "--exact", "html_test_1"];
    judge("pulldown-cmark", &PULLDOWN_CMARK.unpack(workbench)?, &one_test)?;
    let sqlparse = SQLPARSE.install(workbench, &plan.interpreter)?;
    let one_test = [&sqlparse.python, "-m", "pytest", "tests/test_split.py::test_split_semicolon"];
    judge("sqlparse", &sqlparse.folder, &one_test)?;
    workbench.empty_store()?;
    Ok(verdicts.are_met())
}

/// Plain, then recorded.
fn milliseconds(workbench: &Workbench, folder: &Path, words: &[&str], repeats: u32) -> Result<[f64; 2]> {
    let plain = Vec::from_iter(words.iter().map(|word| word.to_string()));
    let commands = [&plain, &workbench.recorded(&[], &plain)];
    let mut samples = [Vec::new(), Vec::new()];
    workbench.empty_store()?;
    // The first round builds.
    for round in 0..=repeats {
        for (words, samples) in commands.iter().zip(&mut samples) {
            let start = Instant::now();
            output_of(&mut workbench.command(folder, words))?;
            samples.extend((round > 0).then(|| start.elapsed().as_secs_f64() * 1e3));
        }
    }
    let counts = workbench.latest_run()?.manifest().counts;
    ensure!(counts.tests == 1 && counts.frames > 0, "{words:?} did not record one test");
    Ok(samples.map(median))
}
