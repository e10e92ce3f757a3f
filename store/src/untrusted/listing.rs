//! What a manifest from elsewhere claims, checked before any other file is fetched.

use super::{too_large, with_hint_for_import};
use crate::error::{Error, ErrorKind, Result};
use crate::manifest::{self, FILE_NAME, Manifest, ManifestFile};
use crate::provenance::PATCH_FILE;
use crate::schema::{self, Schema};
use crate::store::is_id;
use crate::table::{Layout, part_name};

const MAX_PART_BYTES: u64 = 256_000_000;
const MAX_PATCH_BYTES: u64 = 16_000_000;
/// For a table that is read into memory whole.
const MAX_LOADED_ROWS: u64 = 20_000_000;
/// A page of constants takes some 30 bytes a column for its 8,192 rows.
const MAX_ROWS_A_BYTE: u64 = 200;

/// The tables that are read a page at a time, whatever their size.
pub(super) static PAGED: &[&Schema] = &[
    &schema::STEPS,
    &schema::CHANGES,
    &schema::VALUES,
    &schema::FRAMES,
    &schema::SEGMENTS,
    &schema::SPAWNED,
    &schema::CALLS,
    &schema::TEST_CALLS,
    &schema::COVERAGE,
];

#[derive(Clone, Debug)]
pub struct Listing {
    pub run: Manifest,
    /// Each of the run's files but the manifest.
    pub files: Vec<ListedFile>,
}

#[derive(Clone, Debug)]
pub struct ListedFile {
    /// It does not leave the run's folder.
    pub name: String,
    pub bytes: u64,
    pub crc32: u32,
}

impl Listing {
    /// The manifest's name in a run's folder.
    pub const MANIFEST: &str = FILE_NAME;
    pub const MAX_MANIFEST_BYTES: u64 = 16_000_000;
    /// For all of a run's files.
    pub const MAX_BYTES: u64 = 5_000_000_000;
    pub const MAX_FILES: usize = 100_000;

    pub fn parse(json: &[u8]) -> Result<Self> {
        Self::check_manifest_size(json.len() as u64)?;
        Self::of(json).map_err(with_hint_for_import)
    }

    pub(super) fn check_manifest_size(bytes: u64) -> Result<()> {
        match bytes > Self::MAX_MANIFEST_BYTES {
            true => Err(too_large(format!("{FILE_NAME} has {bytes} bytes, and the limit is 16 MB"))),
            false => Ok(()),
        }
    }

    fn of(json: &[u8]) -> Result<Self> {
        let ManifestFile { run, tables, .. } =
            manifest::parse_versioned(json, FILE_NAME, &claimed_id(json)?)?;
        let damaged = |cause: String| Err(Error::damaged(&run.id, cause));
        let mut files = Vec::new();
        for (name, layout) in &tables {
            let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
            if !is_plain || !(1..=64).contains(&name.len()) {
                return damaged(format!("{name:?} is no table's name, and may be a path outside the run"));
            }
            if layout.parts.iter().any(|part| part.bytes > MAX_PART_BYTES) {
                return Err(too_large(format!("a part of {name} in run {} is over 256 MB", run.id)));
            }
            let is_paged = PAGED.iter().any(|schema| schema.name == name);
            let most =
                (layout.bytes() * MAX_ROWS_A_BYTE).min(if is_paged { u64::MAX } else { MAX_LOADED_ROWS });
            if layout.rows() > most {
                return Err(too_large(format!("{name} in run {} claims {} rows", run.id, layout.rows())));
            }
            for (number, part) in layout.parts.iter().enumerate() {
                files.push(ListedFile {
                    name: part_name(name, number),
                    bytes: part.bytes,
                    crc32: part.crc32,
                });
            }
        }
        if let Some(patch) = run.provenance.patch {
            if patch.bytes > MAX_PATCH_BYTES {
                return Err(too_large(format!("the patch of run {} is over 16 MB", run.id)));
            }
            files.push(ListedFile { name: PATCH_FILE.to_owned(), bytes: patch.bytes, crc32: patch.crc32 });
        }
        let bytes: u64 = files.iter().map(|file| file.bytes).sum();
        if files.len() > Self::MAX_FILES || bytes > Self::MAX_BYTES {
            return Err(too_large(format!(
                "run {} has {bytes} bytes in {} files, and the limits are 5 GB and 100,000",
                run.id,
                files.len()
            )));
        }

        let rows = |schema: &Schema| tables.get(schema.name).map_or(0, Layout::rows);
        let counts = run.counts;
        let counted = [
            (counts.frames, &schema::FRAMES),
            (counts.steps, &schema::STEPS),
            (counts.changes, &schema::CHANGES),
            (counts.values, &schema::VALUES),
            (counts.tests, &schema::TESTS),
        ];
        if let Some((_, schema)) = counted.into_iter().find(|(count, schema)| *count != rows(schema)) {
            return damaged(format!("its manifest miscounts the {}", schema.name));
        }
        if run.bytes != tables.values().map(Layout::bytes).sum::<u64>() {
            return damaged("its manifest misstates its size".into());
        }
        Ok(Self { run, files })
    }
}

/// The id becomes a folder's name. A newer format may keep it elsewhere, and is refused for being newer.
fn claimed_id(json: &[u8]) -> Result<String> {
    let file: serde_json::Value = manifest::parse_versioned(json, FILE_NAME, "(unknown)")?;
    match file["run"]["id"].as_str().unwrap_or_default() {
        id if is_id(id) => Ok(id.to_owned()),
        id => {
            let id: String = id.chars().take(80).collect();
            Err(Error::new(
                ErrorKind::Damaged,
                format!("{id:?} is no run's id, and may be a path outside the store"),
                "",
            ))
        }
    }
}
