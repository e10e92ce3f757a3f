//! The language-neutral model of a recording, and where it is kept.
//!
//! A [`Store`] is a folder of runs. A [`RunWriter`] fills one run and seals it; a [`Recording`] reads
//! a sealed one. docs/store.md describes the files.

pub mod cache;
pub mod model;
pub mod sql;

mod catalogue;
mod copy;
mod error;
mod manifest;
mod private;
mod provenance;
mod read;
mod rows;
mod schema;
mod store;
mod table;
mod untrusted;
mod value;
mod varint;
mod write;

pub use copy::RunCopy;
pub use error::{Error, ErrorKind, Result};
pub use manifest::{Counts, Ending, FORMAT, Injected, Manifest, RunInfo, Timestamp};
pub use private::{PRIVATE_FILE, Private, PrivateWriter};
pub use provenance::{CiJob, Patch, Provenance};
pub use read::{
    Call, CallCount, CallIter, Calls, DroppedCalls, Extent, Glance, PathCount, Recording, Segment,
    StoredFrame,
};
pub use rows::{FileInfo, Path};
pub use store::{Imported, Store, UnreadableRun};
pub use untrusted::{ListedFile, Listing};
pub use value::{Spelled, Value, printable};
pub use write::{RunWriter, Snapshot, SnapshotRequests};
