//! Seeds faults in published packages, and counts how often `/brief` suspects the function that holds them.

mod mutation;
mod score;

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;

use self::mutation::{Mutation, Seeded};
use self::score::{Score, TOP};
use crate::crates::{self, Published};
use crate::pypi::{self, Package};
use crate::workbench::{Workbench, output_of};

const TARGET_PERCENT: usize = 60;
/// So that one long function cannot stand for its package.
const FAULTS_A_FUNCTION: usize = 2;

const CRATES: [Published; 2] = [crates::SEMVER, crates::RUSTC_DEMANGLE];
/// Each with the folder of its code.
const PACKAGES: [(Package, &str); 2] = [(pypi::SQLPARSE, "sqlparse/"), (pypi::CLICK, "src/")];

#[derive(clap::Args)]
pub struct Plan {
    /// The packages to try [default: all]
    #[arg(value_parser = PossibleValuesParser::new(
        CRATES.map(|it| it.name).into_iter().chain(PACKAGES.map(|it| it.0.name))
    ))]
    packages: Vec<String>,
    /// For each package, how many faults to find that no stack trace names
    #[arg(long, default_value_t = 10)]
    faults: usize,
    /// Chooses the mutations
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The binary that answers, if not the one that records
    #[arg(long, value_name = "FILE")]
    ask_with: Option<PathBuf>,
    #[command(flatten)]
    interpreter: pypi::Interpreter,
}

struct Suite {
    name: &'static str,
    folder: PathBuf,
    /// How the paths of the package's own code begin.
    code: &'static str,
    command: Vec<String>,
}

#[derive(Default)]
struct Tally {
    /// Mutations that did not build, hung, or made no test fail.
    discarded: usize,
    in_stack_trace: usize,
    scores: Vec<Score>,
}

/// Says whether the target was met.
pub fn run(workbench: &Workbench, plan: &Plan) -> Result<bool> {
    // Other benchmarks must never meet a seeded fault, so these copies are apart from theirs.
    let workbench =
        &Workbench::new(Some(workbench.backstory.clone()), Some(workbench.folder.join("faults")))?;
    Seeded::undo_leftover(workbench)?;
    let is_chosen = |name: &str| plan.packages.is_empty() || plan.packages.iter().any(|it| it == name);
    let mut suites = Vec::new();
    for published in CRATES.iter().filter(|it| is_chosen(it.name)) {
        let folder = published.unpack(workbench)?;
        let command = [&["cargo", "test", "--no-fail-fast", "--tests"], published.arguments].concat();
        output_of(&mut workbench.command(&folder, &["cargo", "test", "--tests", "--no-run"]))?;
        let command = command.into_iter().map(String::from).collect();
        suites.push(Suite { name: published.name, folder, code: "src/", command });
    }
    for (package, code) in PACKAGES.iter().filter(|it| is_chosen(it.0.name)) {
        let installed = package.install(workbench, &plan.interpreter)?;
        let command = installed.pytest(&["-q", "--tb=short", "--disable-warnings"]);
        suites.push(Suite { name: package.name, folder: installed.folder, code, command });
    }

    let (mut rows, mut all) = (Vec::new(), Tally::default());
    for suite in &suites {
        let tally = suite.try_faults(workbench, plan).context(suite.name)?;
        rows.push(tally.row(suite.name));
        all.discarded += tally.discarded;
        all.in_stack_trace += tally.in_stack_trace;
        all.scores.extend(tally.scores);
    }
    println!(
        "\n| Package | Discarded | In a stack trace | Not in one | First suspect | In the first {TOP} \
         | Most recent call, first {TOP} | Random, first {TOP} |\n|---|---|---|---|---|---|---|---|"
    );
    println!("{}\n{}", rows.join("\n"), all.row("All"));
    Ok(!all.scores.is_empty()
        && all.count(|score| score.is_within(TOP)) * 100 >= TARGET_PERCENT * all.scores.len())
}

impl Suite {
    /// What the suite printed.
    fn record(&self, workbench: &Workbench, seconds: u64) -> Result<String> {
        workbench.empty_store()?;
        let words =
            workbench.recorded(&["--keep", "failed", "--timeout", &seconds.to_string()], &self.command);
        let output = workbench.command(&self.folder, &words).env("RUST_BACKTRACE", "1").output()?;
        Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    }

    fn try_faults(&self, workbench: &Workbench, plan: &Plan) -> Result<Tally> {
        let began = Instant::now();
        let printed = self.record(workbench, 600)?;
        let seconds = began.elapsed().as_secs() * 3 + 10;
        let green = workbench.latest_run()?;
        ensure!(green.manifest().exit == Some(0), "its tests fail with no fault seeded:\n{printed}");
        let mut mutations = Mutation::all(&green, self.code)?;
        fastrand::Rng::with_seed(plan.seed).shuffle(&mut mutations);
        println!("{}: {} tests, {} possible mutations", self.name, green.tests()?.len(), mutations.len());

        let (mut tally, mut tried) = (Tally::default(), Vec::<&Mutation>::new());
        for mutation in &mutations {
            if tally.scores.len() >= plan.faults {
                break;
            }
            let neighbours: Vec<_> =
                tried.iter().filter(|other| other.function == mutation.function).collect();
            if neighbours.len() >= FAULTS_A_FUNCTION || neighbours.iter().any(|it| it.line == mutation.line) {
                continue;
            }
            let path = self.folder.join(&mutation.function.file);
            let seeded = Seeded::write(workbench, &path, &mutation.applied_to(&fs::read_to_string(&path)?))?;
            let printed = self.record(workbench, seconds)?;
            seeded.undo()?;

            // A build that fails may leave no run.
            let run = workbench.latest_run().ok();
            let Some(run) =
                run.filter(|run| run.manifest().complete && run.manifest().counts.failed_tests > 0)
            else {
                tally.discarded += 1;
                continue;
            };
            tried.push(mutation);
            if mutation.is_named_in(&printed) {
                tally.in_stack_trace += 1;
                continue;
            }
            let asker = plan.ask_with.as_ref().map_or(Ok(workbench.backstory.clone()), fs::canonicalize)?;
            let mut ask = workbench.command(&self.folder, &[asker]);
            let brief = output_of(ask.args(["brief", "--json", "--limit=100", "--budget=1000000"]))?;
            let score = Score::of(&serde_json::from_str(&brief)?, &run, &mutation.function, self.code)?;
            println!("  {mutation}: {} failed; {score}", run.manifest().counts.failed_tests);
            tally.scores.push(score);
        }
        Ok(tally)
    }
}

impl Tally {
    fn count(&self, holds: impl Fn(&Score) -> bool) -> usize {
        self.scores.iter().filter(|score| holds(score)).count()
    }

    fn row(&self, name: &str) -> String {
        let percent = |count: f64| format!("{:.0}%", 100.0 * count / self.scores.len().max(1) as f64);
        let share = |count: usize| format!("{count} ({})", percent(count as f64));
        format!(
            "| {name} | {} | {} | {} | {} | {} | {} | {} |",
            self.discarded,
            self.in_stack_trace,
            self.scores.len(),
            share(self.count(|score| score.is_within(1))),
            share(self.count(|score| score.is_within(TOP))),
            share(self.count(Score::is_recent)),
            percent(self.scores.iter().map(Score::chance).sum()),
        )
    }
}
