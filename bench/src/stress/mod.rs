//! Holds backstory to its promises under duress. docs/stress.md says what each trial checks.

mod clients;
mod full_disk;
mod kills;
mod schema;
mod site;

use std::collections::BTreeMap;

use anyhow::Result;

use crate::workbench::Workbench;

#[derive(clap::Subcommand)]
pub enum Trial {
    /// Kill the test, the recorder, the server and other commands at random moments
    Kills(kills::Plan),
    /// Record, seal, import and ask on a disk that is full or fills
    FullDisk(full_disk::Plan),
    /// Ask from many clients while runs are recorded and removed
    Clients(clients::Plan),
    /// Hold the server against its OpenAPI document, with schemathesis
    Schema(schema::Plan),
}

pub fn run(workbench: &Workbench, trial: &Trial) -> Result<bool> {
    match trial {
        Trial::Kills(plan) => kills::run(workbench, plan),
        Trial::FullDisk(plan) => full_disk::run(workbench, plan),
        Trial::Clients(plan) => clients::run(workbench, plan),
        Trial::Schema(plan) => schema::run(workbench, plan),
    }
}

/// How often each thing happened.
#[derive(Default)]
struct Tally(BTreeMap<String, u64>);

impl Tally {
    fn add(&mut self, what: String) {
        *self.0.entry(what).or_default() += 1;
    }

    fn print(&self) {
        self.0.iter().for_each(|(what, count)| println!("{count:>7}  {what}"));
    }
}
