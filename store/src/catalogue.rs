//! The SQLite catalogue, which saves reading every run's manifest to list the runs.
//!
//! The folders are the truth. The catalogue is brought in line with them on every use, replaced if it
//! is corrupt, and done without if it is busy, read-only or newer.

use std::fs;
use std::path::Path;
use std::time::Duration;

use foldhash::HashMap;
use rusqlite::{Connection, ErrorCode, params};

use crate::error::Result;
use crate::manifest::{self, Manifest, ManifestFile, Timestamp};

const FILE_NAME: &str = "catalogue.sqlite";
const VERSION: i64 = 1;

/// A run's manifest, and the [`stamp`] of the file from which it was read.
type Entries = HashMap<String, (String, Manifest)>;

/// The manifest of each run in `ids`, which are all the folders in `runs_dir`.
pub fn manifests(store_dir: &Path, runs_dir: &Path, ids: &[String]) -> Vec<Result<Manifest>> {
    let path = store_dir.join(FILE_NAME);
    let (connection, mut known) = match load(&path) {
        Err(error) if is_corrupt(&error) => {
            _ = fs::remove_file(&path);
            load(&path)
        }
        other => other,
    }
    .unwrap_or_default();

    let mut fresh = Vec::new();
    let manifests = ids.iter().map(|id| {
        let dir = runs_dir.join(id);
        let stamp = stamp(&dir.join(manifest::FILE_NAME));
        if known.get(id).is_some_and(|(known, _)| *known == stamp)
            && let Some((_, manifest)) = known.remove(id)
        {
            return Ok(manifest);
        }
        let manifest = ManifestFile::read(&dir, id)?.run;
        fresh.push((stamp, manifest.clone()));
        Ok(manifest)
    });
    let manifests = manifests.collect();

    if let Some(mut connection) = connection
        && !(known.is_empty() && fresh.is_empty())
        && update(&mut connection, known, &fresh).is_err_and(|error| is_corrupt(&error))
    {
        _ = fs::remove_file(&path);
    }
    manifests
}

/// Changes whenever the file does.
pub fn stamp(path: &Path) -> String {
    let stamp = fs::metadata(path).and_then(|file| Ok((file.len(), Timestamp::from(file.modified()?))));
    stamp.map_or_else(|_| String::new(), |(bytes, time)| format!("{bytes}@{}", time.0))
}

fn is_corrupt(error: &rusqlite::Error) -> bool {
    use ErrorCode::{DatabaseCorrupt, NotADatabase, Unknown};
    // `Unknown` is what a missing table or column gives.
    matches!(error.sqlite_error_code(), None | Some(DatabaseCorrupt | NotADatabase | Unknown))
}

fn load(path: &Path) -> rusqlite::Result<(Option<Connection>, Entries)> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_millis(100))?;
    connection.execute_batch("PRAGMA synchronous = OFF")?;
    match connection.query_row("PRAGMA user_version", [], |row| row.get(0))? {
        0 => connection.execute_batch(&format!(
            "BEGIN IMMEDIATE;
             CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, stamp TEXT NOT NULL, manifest TEXT NOT NULL);
             PRAGMA user_version = {VERSION};
             COMMIT"
        ))?,
        VERSION => {}
        _ => return Ok(Default::default()),
    }

    let mut entries = Entries::default();
    let mut select = connection.prepare("SELECT stamp, manifest FROM runs")?;
    for row in select.query_map([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))? {
        let (stamp, json) = row?;
        if let Ok(manifest) = serde_json::from_str::<Manifest>(&json) {
            entries.insert(manifest.id.clone(), (stamp, manifest));
        }
    }
    drop(select);
    Ok((Some(connection), entries))
}

fn update(connection: &mut Connection, stale: Entries, fresh: &[(String, Manifest)]) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    for id in stale.keys() {
        transaction.execute("DELETE FROM runs WHERE id = ?", [id])?;
    }
    for (stamp, manifest) in fresh {
        let json = serde_json::to_string(manifest).unwrap_or_default();
        transaction
            .execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", params![manifest.id, stamp, json])?;
    }
    transaction.commit()
}
