//! Opening the journal's file, for one transaction at a time.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use backstory_store::Store;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::{Error, ErrorKind, Result};

const FILE_NAME: &str = "journal.sqlite";
/// The format that this release writes, and the newest that it reads.
const VERSION: i64 = 1;
/// "BkJn"
const APPLICATION_ID: i64 = 0x426b_4a6e;
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
/// How long to wait for another process.
const PATIENCE: Duration = Duration::from_secs(2);
/// Each process reads the whole write-ahead log, and emptying it waits for the disk.
const MAX_LOG_BYTES: u64 = 1 << 20;

/// Closing any descriptor of a file drops all the POSIX locks that the process has on it, so no thread
/// may look at the file's header while another has a connection.
static IN_USE: Mutex<Option<Kept>> = Mutex::new(None);

/// Opening takes longer than most questions, so a connection outlasts its write. But not for long: the user
/// must be free to move or replace the journal beside an idle server.
const LINGER: Duration = Duration::from_millis(250);

struct Kept {
    journal: Journal,
    stamp: Option<Stamp>,
    since: Instant,
}

/// The file with its size and time, and whether it has a log. A write to the log changes none of them.
type Stamp = (PathBuf, u64, SystemTime, bool);

fn stamp(path: &Path) -> Option<Stamp> {
    let facts = fs::metadata(path).ok()?;
    Some((path.to_owned(), facts.len(), facts.modified().ok()?, log(path).exists()))
}

fn turn() -> MutexGuard<'static, Option<Kept>> {
    IN_USE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn close_when_idle() {
    loop {
        std::thread::sleep(LINGER);
        let mut kept = turn();
        kept.take_if(|kept| kept.since.elapsed() >= LINGER);
        if kept.is_none() {
            return;
        }
    }
}

/// The journal, within a transaction.
pub(crate) struct Journal {
    pub(super) connection: Connection,
}

/// Whether a write waits for the disk.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Durability {
    /// A power cut may lose it, but does not damage the file.
    Eventual,
    Immediate,
}

enum Fault {
    Newer(i64),
    Foreign,
    Sqlite(rusqlite::Error),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl Journal {
    pub(super) fn exists(store: &Store) -> bool {
        path(store).exists()
    }

    /// Gives the default if there is no journal yet.
    pub fn read<T: Default>(store: &Store, work: impl FnOnce(&Self) -> rusqlite::Result<T>) -> Result<T> {
        let path = path(store);
        let mut kept = turn();
        *kept = None;
        let read = || {
            if !path.exists() {
                return Ok(T::default());
            }
            let begun = |journal: Self| {
                journal.connection.execute_batch("BEGIN")?;
                Ok((journal.is_set_up()?, journal))
            };
            let (is_set_up, journal) = match Self::open(&path).and_then(begun) {
                // SQLite cannot make its log in a read-only folder, where nothing changes the file either.
                Err(Fault::Sqlite(error)) if is_read_only(&error) && !log(&path).exists() => {
                    begun(Self::open_immutable(&path)?)?
                }
                other => other?,
            };
            Ok(if is_set_up { work(&journal)? } else { T::default() })
        };
        read().map_err(|fault| explain(&path, "read", fault))
    }

    pub fn write<T>(
        store: &Store,
        durability: Durability,
        work: impl FnOnce(&Self) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let path = path(store);
        let mut kept = turn();
        let write = || {
            let is_watched = kept.is_some();
            let current = kept.take().filter(|kept| kept.stamp.is_some() && kept.stamp == stamp(&path));
            let journal = current.map_or_else(|| Self::open(&path), |kept| Ok(kept.journal))?;
            journal.connection.busy_timeout(PATIENCE)?;
            journal.set_up()?;
            let level = if durability == Durability::Immediate { "FULL" } else { "NORMAL" };
            journal.connection.execute_batch(&format!("PRAGMA synchronous = {level}; BEGIN IMMEDIATE"))?;
            let result = work(&journal)?;
            journal.connection.execute_batch("COMMIT")?;
            if durability == Durability::Immediate
                || fs::metadata(log(&path)).is_ok_and(|log| log.len() > MAX_LOG_BYTES)
            {
                // If a reader is in the way, a later write does it.
                _ = journal.connection.busy_timeout(Duration::from_millis(10));
                _ = journal.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            }
            if is_watched || std::thread::Builder::new().spawn(close_when_idle).is_ok() {
                *kept = Some(Kept { journal, stamp: stamp(&path), since: Instant::now() });
            }
            Ok(result)
        };
        write().map_err(|fault| explain(&path, "written", fault))
    }

    /// Writes a page without changing it.
    pub(super) fn try_writing(&self) -> rusqlite::Result<()> {
        self.connection.pragma_update(None, "user_version", VERSION)
    }

    pub(super) fn bytes_in_use(&self) -> rusqlite::Result<u64> {
        let pages = self.pragma("page_count")? - self.pragma("freelist_count")?;
        Ok((pages * self.pragma("page_size")?).unsigned_abs())
    }

    fn open(path: &Path) -> std::result::Result<Self, Fault> {
        if fs::metadata(path).is_ok_and(|it| !it.is_file()) {
            return Err(Fault::Foreign);
        }
        // SQLite would take the header from a log that is left over, and write over what is here.
        let mut header = Vec::new();
        _ = File::open(path).and_then(|file| file.take(SQLITE_MAGIC.len() as u64).read_to_end(&mut header));
        if !header.is_empty() && header != SQLITE_MAGIC {
            return Err(Fault::Foreign);
        }
        let connection = Connection::open(path)?;
        connection.busy_timeout(PATIENCE)?;
        // Otherwise each question from a terminal would wait for the disk as it closes.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        Ok(Self { connection })
    }

    fn open_immutable(path: &Path) -> rusqlite::Result<Self> {
        let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        Ok(Self { connection: Connection::open_with_flags(format!("file:{path}?immutable=1"), flags)? })
    }

    fn pragma(&self, name: &str) -> rusqlite::Result<i64> {
        self.connection.pragma_query_value(None, name, |row| row.get(0))
    }

    /// False for an empty database. One statement reads all three, as another process may be setting it up.
    fn is_set_up(&self) -> std::result::Result<bool, Fault> {
        let marks: (i64, i64, i64) = self.connection.query_row(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
             FROM pragma_application_id, pragma_user_version",
            [],
            |row| row.try_into(),
        )?;
        match marks {
            (APPLICATION_ID, VERSION, _) => Ok(true),
            (APPLICATION_ID, version, _) if version > VERSION => Err(Fault::Newer(version)),
            (0, 0, 0) => Ok(false),
            _ => Err(Fault::Foreign),
        }
    }

    fn set_up(&self) -> std::result::Result<(), Fault> {
        if !self.is_set_up()? {
            self.connection.execute_batch("PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE")?;
            if !self.is_set_up()? {
                self.connection.execute_batch(include_str!("schema.sql"))?;
                self.connection.pragma_update(None, "application_id", APPLICATION_ID)?;
                self.connection.pragma_update(None, "user_version", VERSION)?;
            }
            self.connection.execute_batch("COMMIT")?;
        }
        // Changing the mode does not always wait for a lock by itself.
        let began = Instant::now();
        loop {
            match self.connection.pragma_update(None, "journal_mode", "WAL") {
                Err(error) if is_busy(&error) && began.elapsed() < PATIENCE => {
                    std::thread::sleep(Duration::from_millis(2));
                }
                result => return Ok(result?),
            }
        }
    }
}

fn path(store: &Store) -> PathBuf {
    store.dir().join(FILE_NAME)
}

fn log(path: &Path) -> PathBuf {
    path.with_extension("sqlite-wal")
}

fn is_busy(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked))
}

fn is_read_only(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen))
}

fn explain(path: &Path, action: &str, fault: Fault) -> Error {
    const MOVE_IT: &str =
        "It is left as it is. To begin a new journal, move that file away, with its -wal file.";
    let (cause, hint) = match fault {
        Fault::Newer(version) => (
            format!("it has format {version}, and this backstory knows formats up to {VERSION}"),
            "Upgrade backstory. Until then questions are answered, but not entered.",
        ),
        Fault::Foreign => ("it is damaged, or no journal".to_owned(), MOVE_IT),
        Fault::Sqlite(error) => {
            let hint = match error.sqlite_error_code() {
                _ if is_busy(&error) => "Another program holds it. Close that, or try again.",
                _ if is_read_only(&error) => "Check the permissions of the store's folder.",
                Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                    "Free some space on its disk, for example with `backstory clean`."
                }
                _ => MOVE_IT,
            };
            (error.to_string(), hint)
        }
    };
    Error::new(
        ErrorKind::Failed,
        format!("The journal {} cannot be {action}: {cause}.", path.display()),
        hint,
    )
}
