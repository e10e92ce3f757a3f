//! A team's runs, in a folder or an S3-compatible store. docs/teams.md describes the layout.

mod connect;
mod history;
mod layout;
mod pull;
mod push;
mod query;
mod summary;

use std::fmt::Display;
use std::io;
use std::path::Path as FsPath;

use backstory_store::{Error, ErrorKind, Result, Timestamp};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;

pub use connect::Access;
pub use history::{history_of_all, history_of_one, list_of_runs};
pub use layout::RunKey;
pub use push::Pushed;
pub use query::Answer;

use crate::net::root_cause;
use crate::scratch::Scratch;

/// Requests that are under way at once.
const CONCURRENCY: usize = 16;

pub struct Remote {
    /// As the user gave it.
    name: String,
    objects: Box<dyn ObjectStore>,
    runtime: Runtime,
}

impl Remote {
    /// The runs whose push is complete, from the day of `since` on, newest first.
    pub fn runs(&self, since: Timestamp) -> Result<Vec<RunKey>> {
        self.keys(self.objects.list_with_offset(Some(&layout::summaries()), &layout::summaries_of_day(since)))
    }

    fn keys(
        &self,
        listing: stream::BoxStream<object_store::Result<object_store::ObjectMeta>>,
    ) -> Result<Vec<RunKey>> {
        let keys = listing.try_filter_map(|object| async move { Ok(RunKey::of_summary(&object.location)) });
        let mut keys: Vec<_> =
            self.runtime.block_on(keys.try_collect()).map_err(|cause| self.failed("list", cause))?;
        keys.sort_by(|a, b| b.cmp(a));
        Ok(keys)
    }

    /// Does the jobs side by side, and gives their results in order.
    fn all<T>(&self, jobs: impl IntoIterator<Item = impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
        self.runtime.block_on(stream::iter(jobs).buffered(CONCURRENCY).try_collect())
    }

    /// One of a run's files. No more than `max_bytes` are read, whatever the store claims.
    async fn get(&self, run: &RunKey, file: &str, max_bytes: u64) -> Result<Vec<u8>> {
        let failed = |cause| match cause {
            object_store::Error::NotFound { .. } => self.damaged(run, format!("{file} is missing")),
            cause => self.failed("read", cause),
        };
        let too_large = || self.damaged(run, format!("{file} has more than {max_bytes} bytes"));
        let object = self.objects.get(&run.file(file)).await.map_err(failed)?;
        if object.meta.size > max_bytes {
            return Err(too_large());
        }
        let (mut content, mut chunks) = (Vec::new(), object.into_stream());
        while let Some(chunk) = chunks.try_next().await.map_err(failed)? {
            content.extend_from_slice(&chunk);
            if content.len() as u64 > max_bytes {
                return Err(too_large());
            }
        }
        Ok(content)
    }

    async fn put(&self, path: Path, content: Vec<u8>) -> Result<()> {
        self.objects
            .put(&path, content.into())
            .await
            .map(drop)
            .map_err(|cause| self.failed("write to", cause))
    }

    fn failed(&self, action: &str, error: object_store::Error) -> Error {
        let cause = root_cause(&error);
        let hint = match self.name.starts_with("s3://") {
            true => {
                "check the bucket's name, AWS_ENDPOINT_URL, AWS_REGION and the keys, and run the command again"
            }
            false => "check that folder and its permissions, and run the command again",
        };
        Error::new(ErrorKind::Io, format!("cannot {action} {}: {cause}", self.name), hint)
    }

    fn damaged(&self, run: &RunKey, cause: impl Display) -> Error {
        Error::new(
            ErrorKind::Damaged,
            format!("run {run} in {} is damaged: {cause}", self.name),
            format!("delete {} there, and push the run again", run.summary()),
        )
    }
}

fn scratch() -> Result<Scratch> {
    Scratch::new().map_err(|cause| scratch_failed(&std::env::temp_dir(), cause))
}

fn scratch_failed(path: &FsPath, cause: io::Error) -> Error {
    let detail = format!("cannot use {}: {cause}", path.display());
    Error::new(ErrorKind::Io, detail, "set TMPDIR to a folder with room for the runs")
}

fn save(path: &FsPath, content: &[u8]) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder.and_then(|()| std::fs::write(path, content)).map_err(|cause| scratch_failed(path, cause))
}
