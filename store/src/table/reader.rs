//! Reading a table's rows by number.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::part::{Columns, Page, Part, Row};
use super::{Cache, Layout, part_name};
use crate::error::{Context, Error, Result};
use crate::schema::Schema;

const PART_CACHE_BYTES: usize = 24 << 20;
const PAGE_CACHE_BYTES: usize = 48 << 20;
const MAX_PAGE_ROWS: u32 = 1 << 16;

/// The folder of a run, and the caches that its tables share. A table is known by its schema's address.
pub struct Files {
    run: String,
    dir: PathBuf,
    parts: Cache<(usize, usize), Arc<Part>>,
    /// By table, first row and columns.
    pages: Cache<(usize, u64, Columns), Arc<Page>>,
}

impl Files {
    pub fn new(run: &str, dir: &Path) -> Arc<Self> {
        let (parts, pages) = (Cache::new(PART_CACHE_BYTES), Cache::new(PAGE_CACHE_BYTES));
        Arc::new(Self { run: run.to_owned(), dir: dir.to_owned(), parts, pages })
    }
}

/// Functions that read rows return `None` for one that makes no sense, which is reported as damage.
pub struct Table {
    schema: &'static Schema,
    layout: Layout,
    /// Each part's first row, then the number of rows.
    starts: Vec<u64>,
    files: Arc<Files>,
}

impl Table {
    pub fn new(schema: &'static Schema, layout: Layout, files: &Arc<Files>) -> Result<Self> {
        if !(1..=MAX_PAGE_ROWS).contains(&layout.page_rows) {
            return Err(Error::damaged(&files.run, format!("{} has an impossible page size", schema.name)));
        }
        let mut starts = vec![0];
        for part in &layout.parts {
            starts.push(starts[starts.len() - 1] + u64::from(part.rows));
        }
        Ok(Self { schema, layout, starts, files: files.clone() })
    }

    pub fn rows(&self) -> u64 {
        self.starts[self.layout.parts.len()]
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        (0..self.layout.parts.len()).map(|part| self.files.dir.join(part_name(self.schema.name, part)))
    }

    pub fn verify(&self) -> Result<()> {
        (0..self.layout.parts.len()).try_for_each(|part| self.read_checked(part).map(drop))
    }

    pub fn row<T>(&self, row: u64, read: impl FnOnce(Row<'_>) -> Option<T>) -> Result<T> {
        self.row_columns(row, Columns::All, read)
    }

    pub fn row_columns<T>(
        &self,
        row: u64,
        columns: Columns,
        read: impl FnOnce(Row<'_>) -> Option<T>,
    ) -> Result<T> {
        let (page, first) = self.page(row, columns)?;
        read(page.row((row - first) as usize)).ok_or_else(|| self.senseless(row))
    }

    pub fn collect<T>(&self, rows: Range<u64>, read: impl FnMut(Row<'_>) -> Option<T>) -> Result<Vec<T>> {
        self.collect_columns(rows, Columns::All, read)
    }

    pub fn collect_columns<T>(
        &self,
        rows: Range<u64>,
        columns: Columns,
        mut read: impl FnMut(Row<'_>) -> Option<T>,
    ) -> Result<Vec<T>> {
        // The range is not trusted until its rows have been found.
        let mut found = Vec::with_capacity(rows.end.saturating_sub(rows.start).min(1 << 16) as usize);
        let mut next = rows.start;
        while next < rows.end {
            let (page, first) = self.page(next, columns)?;
            let end = rows.end.min(first + page.rows as u64);
            for row in next..end {
                found.push(read(page.row((row - first) as usize)).ok_or_else(|| self.senseless(row))?);
            }
            next = end;
        }
        Ok(found)
    }

    pub fn collect_all<T>(&self, read: impl FnMut(Row<'_>) -> Option<T>) -> Result<Vec<T>> {
        self.collect(0..self.rows(), read)
    }

    pub fn number(&self, column: usize, row: u64) -> Result<i64> {
        let (page, first) = self.page(row, Columns::Only(column))?;
        Ok(page.first_column()[(row - first) as usize])
    }

    /// The last of `rows` whose `column` is `number`.
    pub fn last_with(&self, column: usize, mut rows: Range<u64>, number: i64) -> Result<Option<u64>> {
        while rows.start < rows.end {
            let (page, first) = self.page(rows.end - 1, Columns::Only(column))?;
            let start = rows.start.max(first);
            let numbers = &page.first_column()[(start - first) as usize..(rows.end - first) as usize];
            if let Some(at) = numbers.iter().rposition(|&found| found == number) {
                return Ok(Some(start + at as u64));
            }
            rows.end = start;
        }
        Ok(None)
    }

    /// The first of `rows` whose `column` is at least `least`, or their end. They must be sorted by it.
    pub fn bisect(&self, column: usize, mut rows: Range<u64>, least: i64) -> Result<u64> {
        while rows.start < rows.end {
            let (page, first) = self.page(rows.start.midpoint(rows.end - 1), Columns::Only(column))?;
            let within = rows.start.max(first)..rows.end.min(first + page.rows as u64);
            let numbers =
                &page.first_column()[(within.start - first) as usize..(within.end - first) as usize];
            match numbers.partition_point(|&number| number < least) {
                0 => rows.end = within.start,
                all if all == numbers.len() => rows.start = within.end,
                some => return Ok(within.start + some as u64),
            }
        }
        Ok(rows.start)
    }

    /// In a table that is sorted by its first column, the first row where that is at least `key`.
    pub fn first_with_key_from(&self, key: i64) -> Result<u64> {
        match self.layout.parts.partition_point(|part| part.first < key) {
            0 => Ok(0),
            after => self.bisect(0, self.starts[after - 1]..self.starts[after], key),
        }
    }

    pub fn rows_with_key(&self, key: i64) -> Result<Range<u64>> {
        Ok(self.first_with_key_from(key)?..self.first_with_key_from(key + 1)?)
    }

    /// The page that holds `row`, and the number of its first row.
    fn page(&self, row: u64, columns: Columns) -> Result<(Arc<Page>, u64)> {
        if row >= self.rows() {
            return Err(self.damaged(format!("{} has no row {row}", self.schema.name)));
        }
        let part = self.starts.partition_point(|&start| start <= row) - 1;
        let page_rows = u64::from(self.layout.page_rows);
        let index = (row - self.starts[part]) / page_rows;
        let first = self.starts[part] + index * page_rows;
        let key = (self.key(), first, columns);
        if let Some(page) = self.files.pages.get(&key) {
            return Ok((page, first));
        }

        let rows = page_rows.min(self.starts[part + 1] - first);
        let page = self.part(part)?.page(index as usize, rows as usize, columns);
        let page = Arc::new(page.map_err(|error| self.bad_part(part, error))?);
        self.files.pages.insert(key, page.clone(), page.bytes());
        Ok((page, first))
    }

    fn part(&self, number: usize) -> Result<Arc<Part>> {
        let key = (self.key(), number);
        if let Some(part) = self.files.parts.get(&key) {
            return Ok(part);
        }
        let file = self.read_checked(number)?;
        let bytes = file.len();
        let part =
            Arc::new(Part::parse(file.into(), self.schema).map_err(|error| self.bad_part(number, error))?);
        self.files.parts.insert(key, part.clone(), bytes);
        Ok(part)
    }

    fn read_checked(&self, number: usize) -> Result<Vec<u8>> {
        let expected = self.layout.parts[number];
        let path = self.files.dir.join(part_name(self.schema.name, number));
        let read = || match fs::metadata(&path)?.len() {
            bytes if bytes == expected.bytes => fs::read(&path).map(Ok),
            bytes => Ok(Err(format!("it has {bytes} bytes instead of {}", expected.bytes))),
        };
        let checked = match read() {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !self.files.dir.exists() => {
                return Err(Error::removed(&self.files.run));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err("it is missing".into()),
            other => other.cannot("read", &path)?,
        };
        match checked {
            Ok(file) if crc32fast::hash(&file) == expected.crc32 => Ok(file),
            Ok(_) => Err(self.bad_part(number, "its checksum is wrong")),
            Err(cause) => Err(self.bad_part(number, cause)),
        }
    }

    fn key(&self) -> usize {
        std::ptr::from_ref(self.schema).addr()
    }

    fn damaged(&self, cause: String) -> Error {
        Error::damaged(&self.files.run, cause)
    }

    fn bad_part(&self, number: usize, cause: impl std::fmt::Display) -> Error {
        self.damaged(format!("{}: {cause}", part_name(self.schema.name, number)))
    }

    pub fn senseless(&self, row: u64) -> Error {
        self.damaged(format!("row {row} of {} is not valid", self.schema.name))
    }
}
