//! SQL across a remote's runs.
//!
//! DuckDB runs with no network, so the tables that a query names are fetched for it first.

use std::path::Path;

use backstory_store::sql::{Engine, Limits, Rows, across};
use backstory_store::{Error, ErrorKind, ListedFile, Listing, Result};

use super::layout::table_of;
use super::{Remote, RunKey, save, scratch, summary};

/// More than this is a job for an engine that reads the remote itself.
const MAX_FETCHED_BYTES: u64 = 2_000_000_000;

pub struct Answer {
    pub rows: Rows,
    /// Why each of the runs that the answer lacks could not be read.
    pub left_out: Vec<Error>,
}

impl Remote {
    pub fn query(&self, runs: &[RunKey], sql: &str, limits: &Limits) -> Result<Answer> {
        let engine = Engine::installed()?;
        let tables = across::tables_for(sql);
        let mut left_out = Vec::new();

        let is_needed = |file: &ListedFile| table_of(&file.name).is_some_and(|table| tables.contains(&table));
        let plans = self.all(runs.iter().map(async |run| {
            unless_unreachable(self.manifest(run).await.map(|(_, Listing { run: manifest, mut files })| {
                files.retain(is_needed);
                (run, manifest, files)
            }))
        }))?;
        let plans =
            Vec::from_iter(plans.into_iter().filter_map(|plan| plan.map_err(|why| left_out.push(why)).ok()));
        let bytes: u64 = plans.iter().flat_map(|(_, _, parts)| parts).map(|part| part.bytes).sum();
        if bytes > MAX_FETCHED_BYTES {
            let detail = format!(
                "the query needs {} MB of {} runs, and the limit is 2 GB",
                bytes / 1_000_000,
                plans.len()
            );
            return Err(Error::new(
                ErrorKind::Invalid,
                detail,
                "take fewer runs with --days or --last, or use Spark",
            ));
        }

        let scratch = scratch()?;
        let fetched = self.all(plans.iter().map(async |(run, manifest, parts)| {
            let outcome = unless_unreachable(self.fetch(run, parts, scratch.path()).await)?;
            let folder = |table| scratch.path().join(across::folder(table)).join(run.partition());
            match outcome {
                Ok(()) => save(&folder(across::RUNS).join("run.parquet"), &summary::file(manifest)?)?,
                Err(_) => tables.iter().for_each(|table| _ = std::fs::remove_dir_all(folder(table))),
            }
            Ok(outcome)
        }))?;
        left_out.extend(fetched.into_iter().filter_map(Result::err));
        if left_out.len() == runs.len() {
            let none = || {
                Error::new(
                    ErrorKind::NotFound,
                    format!("{} has no runs of that time", self.name),
                    "raise --days",
                )
            };
            return Err(left_out.pop().unwrap_or_else(none));
        }
        Ok(Answer { rows: engine.run_across(scratch.path(), sql, limits)?, left_out })
    }

    async fn fetch(&self, run: &RunKey, parts: &[ListedFile], into: &Path) -> Result<()> {
        for ListedFile { name, bytes, crc32 } in parts {
            let content = self.get(run, name, *bytes).await?;
            if crc32fast::hash(&content) != *crc32 {
                return Err(self.damaged(run, format!("the checksum of {name} is wrong")));
            }
            let table = across::folder(table_of(name).unwrap_or_default());
            save(&into.join(table).join(run.partition()).join(name), &content)?;
        }
        Ok(())
    }
}

/// One damaged or newer run does not keep a team from the rest, but a lost connection ends the query.
fn unless_unreachable<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::Io => Err(error),
        other => Ok(other),
    }
}
