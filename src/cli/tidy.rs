//! `backstory rm` and `backstory clean`

use backstory_query::{Result, size};
use bytesize::ByteSize;

use super::console;

#[derive(clap::Args)]
pub struct Remove {
    /// Their ids or labels; `backstory runs` lists them
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<String>,
}

#[derive(clap::Args)]
pub struct Clean {
    /// The size that may remain, such as 500MB. The latest run always stays
    #[arg(long, value_name = "SIZE", default_value = "1GB", value_parser = parse_size)]
    max_size: u64,
}

fn parse_size(typed: &str) -> std::result::Result<u64, &'static str> {
    typed.parse().map(|size: ByteSize| size.as_u64()).map_err(|_| "give a size such as 0, 500MB or 2GB")
}

pub fn remove(arguments: Remove) -> Result<()> {
    let store = console::store()?;
    for run in &arguments.runs {
        console::print(&format!("removed {}\n", store.remove(run)?))?;
    }
    Ok(())
}

pub fn clean(arguments: Clean) -> Result<()> {
    let store = console::store()?;
    let removed = store.clean(arguments.max_size)?;
    let mut report: String = removed.iter().map(|id| format!("removed {id}\n")).collect();
    report += &format!("The store holds {}.", size(store.bytes()?));
    if removed.is_empty() && store.runs()?.len() > 1 {
        report += " To keep only the latest run: backstory clean --max-size 0";
    }
    console::print(&(report + "\n"))
}
