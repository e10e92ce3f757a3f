//! Refuses pages that would inflate beyond reason, without inflating any.

use std::fs;

use super::listing::PAGED;
use super::too_large;
use crate::error::{Context, Error, Result};
use crate::read::Recording;
use crate::schema;
use crate::table::inflated_sizes;

/// A loop's steps shrink by a few hundredths of this ratio, and a bomb of zeros by 30 times it.
const MAX_RATIO: u64 = 1_000;
/// What a run of any size may inflate to.
const ALLOWANCE: u64 = 128 << 20;
const MAX_PAGE_BYTES: u64 = 256 << 20;
/// For the tables that are read into memory whole, together.
const MAX_LOADED_BYTES: u64 = 2 << 30;

pub(super) fn check(recording: &Recording) -> Result<()> {
    let (id, stored) = (recording.id(), recording.manifest().bytes);
    let (mut all, mut loaded) = (0u64, 0u64);
    for &schema in schema::ALL {
        for path in recording.table(schema).paths() {
            let file = fs::read(&path).cannot("read", &path)?;
            let name = path.file_name().unwrap_or_default().display();
            let sizes = inflated_sizes(file.into())
                .map_err(|cause| Error::damaged(id, format!("{name}: {cause}")))?;
            for size in sizes {
                all = all.saturating_add(size);
                if !PAGED.iter().any(|paged| paged.name == schema.name) {
                    loaded = loaded.saturating_add(size);
                }
                if size > MAX_PAGE_BYTES || loaded > MAX_LOADED_BYTES || all > ALLOWANCE + stored * MAX_RATIO
                {
                    return Err(too_large(format!(
                        "with {name}, the {stored} bytes of run {id} would inflate to {all} or more"
                    )));
                }
            }
        }
    }
    Ok(())
}
