//! Where a run's files are in a remote.

use std::fmt;

use backstory_store::{Manifest, Timestamp};
use object_store::path::Path;
use sha2::{Digest, Sha256};

/// A layout that readers of this one could misread gets another folder.
const VERSION: &str = "v1";

/// Names one pushed copy of a run, as in `k7q2m-1798211767403518-3f9a0c1d52be`.
///
/// An id alone is too short for the thousands of runs of a team. And with the digest in it, two pushes
/// write the same path only if they write the same bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunKey {
    /// To the microsecond, since it alone says which of two runs is the later.
    started: Timestamp,
    id: String,
    /// Of the manifest, which holds the checksums of the other files.
    digest: String,
}

fn digest(manifest: &[u8]) -> String {
    Sha256::digest(manifest)[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn day(time: Timestamp) -> String {
    format!("date={}", time.to_string().split('T').next().unwrap_or_default())
}

pub fn summaries() -> Path {
    Path::from_iter([VERSION, "runs"])
}

pub fn summaries_of_day(time: Timestamp) -> Path {
    Path::from_iter([VERSION, "runs", &day(time)])
}

/// The table that a file such as `frames-00000.parquet` is a part of.
pub fn table_of(file: &str) -> Option<&str> {
    Some(file.strip_suffix(".parquet")?.rsplit_once('-')?.0)
}

impl RunKey {
    pub(super) fn new(run: &Manifest, manifest: &[u8]) -> Self {
        Self { started: run.started, id: run.id.clone(), digest: digest(manifest) }
    }

    /// `None` for any other object, such as one that is being written.
    pub(super) fn of_summary(path: &Path) -> Option<Self> {
        let name = path.as_ref().rsplit('/').nth(1)?.strip_prefix("run=")?;
        let [id, started, digest] = Vec::from_iter(name.split('-'))[..] else { return None };
        let key =
            Self { started: Timestamp(started.parse().ok()?), id: id.to_owned(), digest: digest.to_owned() };
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        (is_plain && key.summary() == *path).then_some(key)
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether this is a copy of `run`, whatever was removed from it.
    pub(super) fn is_of(&self, run: &Manifest) -> bool {
        self.id == run.id && self.started == run.started
    }

    /// The folders of this run within a table.
    pub(super) fn partition(&self) -> String {
        format!("{}/run={self}", day(self.started))
    }

    /// Its row of `runs`. This is written last, and without it the run is not there.
    pub(super) fn summary(&self) -> Path {
        format!("{VERSION}/runs/{}/run.parquet", self.partition()).into()
    }

    /// A file of the run's own folder. Only Parquet files are among the tables, so that engines need no filter.
    pub(super) fn file(&self, name: &str) -> Path {
        let folder = table_of(name).map_or("manifests".to_owned(), |table| format!("tables/{table}"));
        format!("{VERSION}/{folder}/{}/{name}", self.partition()).into()
    }
}

impl fmt::Display for RunKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.id, self.started.0, self.digest)
    }
}
