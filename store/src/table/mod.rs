//! Tables as sequences of Parquet files, written in order and read by row number.
//!
//! Each file, a *part*, is small and has one row group. So a writer holds one part at most, a killed
//! writer leaves only whole files, and a reader can check a part's checksum before it trusts a byte.

mod cache;
mod encode;
mod inflate;
mod part;
mod reader;
mod writer;

use serde::{Deserialize, Serialize};

pub use cache::Cache;
pub use part::{Columns, Row, inflated_sizes};
pub use reader::{Files, Table};
pub use writer::TableWriter;

/// A table's entry in the manifest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// The rows in each page but the last of a part.
    pub page_rows: u32,
    pub parts: Vec<PartInfo>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartInfo {
    pub rows: u32,
    /// The first column's value in the first row, by which a sorted table is searched.
    pub first: i64,
    pub bytes: u64,
    pub crc32: u32,
}

impl Layout {
    pub fn rows(&self) -> u64 {
        self.parts.iter().map(|part| u64::from(part.rows)).sum()
    }

    pub fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.bytes).sum()
    }
}

pub fn part_name(table: &str, number: usize) -> String {
    format!("{table}-{number:05}.parquet")
}

/// The texts of one column of one page.
#[derive(Clone, Default)]
struct Texts {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Texts {
    #[inline]
    fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len() as u32);
    }

    fn get(&self, row: usize) -> &[u8] {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start as usize..self.ends[row] as usize]
    }
}
