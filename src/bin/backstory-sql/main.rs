//! Runs one SQL query for `backstory`, which starts this program and kills it at the deadline.

#[cfg(duckdb)]
mod functions;
#[cfg(duckdb)]
mod query;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

fn main() -> ExitCode {
    if std::env::args_os().len() > 1 || io::stdin().is_terminal() {
        eprintln!("This program is a part of backstory. Run `backstory sql --help`.");
        return ExitCode::from(2);
    }
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(duckdb)]
fn serve() -> io::Result<()> {
    let request: backstory_store::sql::protocol::Request = serde_json::from_reader(io::stdin().lock())?;
    if request.release != env!("CARGO_PKG_VERSION") {
        return Err(io::Error::other(concat!("it is from another release, ", env!("CARGO_PKG_VERSION"))));
    }
    #[cfg(unix)]
    confine(&request.limits)?;
    Ok(serde_json::to_writer(io::stdout().lock(), &query::answer(&request))?)
}

#[cfg(not(duckdb))]
fn serve() -> io::Result<()> {
    Err(io::Error::other("it was built without DuckDB"))
}

/// Has the system enforce what DuckDB only promises.
#[cfg(all(duckdb, unix))]
fn confine(limits: &backstory_store::sql::Limits) -> io::Result<()> {
    use nix::sys::resource::{Resource, getrlimit, setrlimit};

    // The limit on processor time ends a query whose parent is no longer there to kill it.
    let seconds = (limits.deadline.as_secs() + 1).saturating_mul(query::THREADS + 1);
    for (resource, limit) in [
        (Resource::RLIMIT_CPU, seconds),
        (Resource::RLIMIT_FSIZE, 0),
        (Resource::RLIMIT_CORE, 0),
        #[cfg(target_os = "linux")]
        (Resource::RLIMIT_DATA, limits.memory_bytes.saturating_mul(2)),
    ] {
        let limit = limit.min(getrlimit(resource)?.1);
        setrlimit(resource, limit, limit)?;
    }
    Ok(())
}
