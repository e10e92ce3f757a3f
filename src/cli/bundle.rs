//! Runs as files: `export`, `import` and `patch`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use backstory_api::default_run;
use backstory_query::{Door, Request, Result, shell_line, size};
use backstory_store::{Store, printable};
use clap::ValueHint;

use super::console;
use super::secrecy::Secrecy;

/// More runs than this get a line each.
const MOST_DETAILED: usize = 3;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Write the latest run to one file, without its secrets, for another machine
    Export(Export),
    /// Add the runs of bundles to the store
    Import(Bundles),
    /// Print the changes that were not committed when a run was recorded, for `git apply`
    Patch {
        /// Its id or label. Default: BACKSTORY_RUN, else the latest
        run: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Export {
    /// The bundle to write, such as failure.bundle
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// A run's id or label. Repeatable; the first is the one that `open` shows. Default: BACKSTORY_RUN, else the latest
    #[arg(long = "run", value_name = "RUN")]
    runs: Vec<String>,
    #[command(flatten)]
    secrecy: Secrecy,
}

#[derive(clap::Args)]
pub struct Bundles {
    /// Bundles, zips of them such as CI's artifacts, or folders of either
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

pub fn run(action: Action) -> ExitCode {
    console::finish(match action {
        Action::Export(arguments) => export(arguments),
        Action::Import(Bundles { files }) => {
            import(&files).and_then(|arrival| console::print(&arrival.with_directions()))
        }
        Action::Patch { run } => patch(run.or_else(default_run).as_deref()),
    })
}

fn export(Export { file, runs, secrecy }: Export) -> Result<()> {
    let store = console::store()?;
    let names = if runs.is_empty() { vec![default_run()] } else { runs.into_iter().map(Some).collect() };
    let runs = names.iter().map(|name| Ok(store.recording(name.as_deref())?)).collect::<Result<Vec<_>>>()?;
    let exported = backstory_share::export(&runs, &file, &secrecy.policy()?)?;
    let ids: Vec<_> = runs.iter().map(|run| run.id()).collect();
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    console::print(&format!(
        "Wrote {} {} to {} ({}).\n{}\nOn any machine: backstory open {}\n",
        if ids.len() == 1 { "run" } else { "runs" },
        ids.join(", "),
        printable(&file.to_string_lossy()),
        size(exported.bytes),
        exported.removed,
        printable(&shell_line([&*name]))
    ))
}

/// The store after an import.
pub struct Arrival {
    pub store: Store,
    /// Where the runs came from.
    report: String,
    /// The run to look at.
    pub first: String,
    /// The first runs of the other bundles, if they failed too.
    other_failures: Vec<String>,
}

pub fn import(files: &[PathBuf]) -> Result<Arrival> {
    let store = console::store_to_fill()?;
    let bundles = backstory_share::import(&store, files)?;
    let first = backstory_share::default_run(&store, &bundles).unwrap_or_default().to_owned();
    let is_detailed = bundles.iter().map(|bundle| bundle.runs.len()).sum::<usize>() <= MOST_DETAILED;
    let (mut report, mut other_failures) = (String::new(), Vec::new());
    for bundle in &bundles {
        let verb = if bundle.runs.iter().any(|run| run.is_new) { "Imported" } else { "Already had" };
        report += &format!("{verb} {}:\n", printable(&bundle.name));
        for run in &bundle.runs {
            let about = ask(&store, "runs", &run.id)?;
            report.extend(about.split_inclusive('\n').take(if is_detailed || run.id == first {
                usize::MAX
            } else {
                1
            }));
        }
        let id = &bundle.runs[0].id;
        if *id != first && !other_failures.contains(id) && store.recording(Some(id))?.manifest().has_failed()
        {
            other_failures.push(id.clone());
        }
    }
    Ok(Arrival { store, report, first, other_failures })
}

fn ask(store: &Store, question: &str, run: &str) -> Result<String> {
    Request::named(question, Door::Terminal, &[("run", run)])?.unjournalled().answer(store)
}

impl Arrival {
    pub fn with_brief(&self) -> Result<String> {
        let question =
            if self.store.recording(Some(&self.first))?.manifest().has_failed() { "brief" } else { "tests" };
        let (brief, directions) =
            (ask(&self.store, question, &self.first)?, self.directions(&["tests", "errors", "functions"]));
        Ok(format!("{}\n{brief}\n{directions}", self.report))
    }

    fn with_directions(&self) -> String {
        format!("{}\n{}", self.report, self.directions(&["brief", "tests"]))
    }

    fn directions(&self, questions: &[&str]) -> String {
        let first = &self.first;
        let is_default = self.store.recording(default_run().as_deref()).is_ok_and(|run| run.id() == first);
        let (lead, flag) = match is_default {
            true => (format!("Questions are now about {first}"), String::new()),
            false => (format!("To ask about {first}"), format!(" --run {first}")),
        };
        let commands: Vec<_> =
            questions.iter().map(|question| format!("backstory {question}{flag}")).collect();
        let others =
            self.other_failures.iter().map(|id| format!("Also failed: backstory brief --run {id}\n"));
        others.chain([format!("{lead}: {}\n", commands.join("; "))]).collect()
    }
}

fn patch(run: Option<&str>) -> Result<()> {
    let run = console::store()?.recording(run)?;
    let provenance = &run.manifest().provenance;
    let Some(patch) = run.patch()? else {
        let cause = match provenance {
            _ if provenance.is_dirty() => "none of its uncommitted changes fits in one",
            _ if provenance.commit.is_some() => "it has no uncommitted changes",
            _ => "no commit of git was found when it was recorded",
        };
        console::note(&format!("Run {} has no patch: {cause}.\n", run.id()));
        return Ok(());
    };
    if provenance.patch.is_some_and(|patch| !patch.complete) {
        console::note("The patch lacks files that are binary, too large, or untracked and no source code.\n");
    }
    if io::stdout().is_terminal() {
        let text = String::from_utf8_lossy(&patch).replace('\t', "    ");
        return console::print(
            &text.lines().map(|line| printable(line).into_owned() + "\n").collect::<String>(),
        );
    }
    console::print_bytes(&patch)
}
