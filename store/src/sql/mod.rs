//! Read-only SQL over a recording.
//!
//! DuckDB's own limits on time and memory are soft, so each query runs in a `backstory-sql` process that
//! can be killed. It also keeps a library of 96 MB out of every other command.

pub mod across;
pub mod protocol;
mod views;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use backstory_duckdb::Library;
use serde::{Deserialize, Serialize};
pub use views::{VIEWS, View, literal};

use self::protocol::{Reply, Request, Subject};
use crate::cache;
use crate::error::{Error, ErrorKind, Result};
use crate::read::Recording;

const PROGRAM: &str = "backstory-sql";
const MAX_SQL_BYTES: usize = 100_000;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub max_rows: usize,
    /// Rows stop coming once their text is this large.
    pub max_bytes: usize,
    pub deadline: Duration,
    /// What DuckDB may plan to use. The system refuses the process twice as much.
    pub memory_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_rows: 1000, max_bytes: 16 << 20, deadline: Duration::from_secs(30), memory_bytes: 1 << 30 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub columns: Vec<String>,
    /// Text in them is raw: pass it through [`printable`](crate::printable) on the way to a terminal.
    pub rows: Vec<Vec<serde_json::Value>>,
    /// The query has more rows than the limits allow.
    pub truncated: bool,
}

/// Runs one `SELECT` over the [`VIEWS`] of a recording.
pub fn run(recording: &Recording, sql: &str, limits: &Limits) -> Result<Rows> {
    Engine::installed()?.run(recording, sql, limits)
}

/// DuckDB's version, or why SQL cannot be run.
pub fn status() -> Result<String> {
    Engine::installed()?.version()
}

/// The program that runs queries.
pub struct Engine {
    program: PathBuf,
    library_dir: Option<PathBuf>,
}

impl Engine {
    /// The one that was installed beside this program.
    pub fn installed() -> Result<Self> {
        let this = env::current_exe().and_then(|path| path.canonicalize()).unwrap_or_default();
        Self::at(&this.with_file_name(format!("{PROGRAM}{}", env::consts::EXE_SUFFIX)))
    }

    pub fn at(program: &Path) -> Result<Self> {
        if let Some(cause) = backstory_duckdb::ABSENT_BECAUSE {
            return Err(Error::new(
                ErrorKind::Unavailable,
                format!("this backstory was built without DuckDB, which runs SQL: {cause}"),
                format!(
                    "install backstory again in one of three ways: with npm on the PATH; with DUCKDB_LIB_DIR \
                     set to a folder that holds {} of DuckDB {}; or with `--features bundled`, which \
                     compiles DuckDB",
                    backstory_duckdb::LIBRARY,
                    backstory_duckdb::VERSION
                ),
            ));
        }
        if !program.exists() {
            return Err(broken(format!("{} is missing", program.display())));
        }
        let library_dir = match backstory_duckdb::find() {
            Library::CompiledIn => None,
            Library::In(dir) => Some(dir),
            Library::Packed => Some(cache::place(backstory_duckdb::unpack_into).map_err(|error| {
                Error::new(
                    ErrorKind::Unavailable,
                    format!("cannot unpack DuckDB's library: {error}"),
                    cache::REMEDY,
                )
            })?),
        };
        Ok(Self { program: program.to_owned(), library_dir })
    }

    pub fn run(&self, recording: &Recording, sql: &str, limits: &Limits) -> Result<Rows> {
        self.ask(Subject::Run(recording.id().to_owned()), recording.dir().parent(), sql, limits)
            .map_err(|error| if recording.dir().exists() { error } else { Error::removed(recording.id()) })
    }

    /// Runs a query over a folder that is as [`across`] describes.
    pub fn run_across(&self, folder: &Path, sql: &str, limits: &Limits) -> Result<Rows> {
        self.ask(Subject::Across, Some(folder), sql, limits)
    }

    pub fn version(&self) -> Result<String> {
        let answer = self.ask(Subject::Nothing, None, "SELECT version()", &Limits::default())?;
        Ok(answer.rows.concat().first().and_then(|cell| cell.as_str()).unwrap_or_default().to_owned())
    }

    fn ask(&self, subject: Subject, folder: Option<&Path>, sql: &str, limits: &Limits) -> Result<Rows> {
        let sql = sql.trim_start_matches('\u{feff}').trim();
        if sql.is_empty() || sql.len() > MAX_SQL_BYTES {
            let detail = format!("a query has 1 to {MAX_SQL_BYTES} bytes, and this one has {}", sql.len());
            return Err(Error::new(ErrorKind::Invalid, detail, "try `SELECT * FROM frames LIMIT 5`"));
        }
        let request = Request {
            release: env!("CARGO_PKG_VERSION").to_owned(),
            subject,
            sql: sql.to_owned(),
            limits: *limits,
        };
        let mut command = Command::new(&self.program);
        command.env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let inherited = env::var_os(backstory_duckdb::LOADER_PATH).unwrap_or_default();
        let search = self.library_dir.iter().cloned().chain(env::split_paths(&inherited));
        let search = env::join_paths(search.filter(|dir| dir.is_absolute())).map_err(broken)?;
        command.env(backstory_duckdb::LOADER_PATH, search);
        if let Some(folder) = folder {
            // With relative paths, nothing in the store's own path can be taken for a pattern or a quote.
            command.current_dir(folder);
        }

        let request = serde_json::to_vec(&request).map_err(broken)?;
        let Some(Output { status, stdout, stderr }) =
            exchange(command, &request, limits.deadline).map_err(broken)?
        else {
            let detail = format!("the query took more than {} seconds", limits.deadline.as_secs_f64());
            return Err(Error::new(ErrorKind::Invalid, detail, protocol::NARROW_IT));
        };
        match serde_json::from_slice::<Reply>(&stdout) {
            Ok(reply) => reply,
            // A failed allocation aborts the process.
            Err(_) if status.code().is_none() => {
                let detail = format!("the query was stopped ({status}), most likely for want of memory");
                Err(Error::new(ErrorKind::Invalid, detail, protocol::NARROW_IT))
            }
            Err(_) => Err(broken(format!("{PROGRAM} failed: {}", String::from_utf8_lossy(&stderr).trim()))),
        }
    }
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unavailable, format!("cannot run SQL: {cause}"), protocol::REINSTALL)
}

/// `None` if the process had to be killed at the deadline.
fn exchange(mut command: Command, input: &[u8], deadline: Duration) -> io::Result<Option<Output>> {
    fn drain(pipe: Option<impl Read>) -> Vec<u8> {
        let mut bytes = Vec::new();
        _ = pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
        bytes
    }

    let mut child = command.spawn()?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        let errors = scope.spawn(|| drain(stderr));
        scope.spawn(move || {
            // If the child does not read this, its status says why.
            _ = stdin.map(|mut stdin| stdin.write_all(input));
            _ = sender.send(drain(stdout));
        });
        let output = receiver.recv_timeout(deadline).ok();
        if output.is_none() {
            _ = child.kill();
        }
        let status = child.wait()?;
        Ok(output.map(|stdout| Output { status, stdout, stderr: errors.join().unwrap_or_default() }))
    })
}
