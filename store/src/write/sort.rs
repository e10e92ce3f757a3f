//! Sorting more records than fit in memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use crate::error::{Context, Error, Result};
use crate::varint;

const BATCH_RECORDS: usize = 1 << 16;
/// What a merge holds of each batch.
const WINDOW_BYTES: usize = 8 << 10;

/// A stable sort of records by their first number.
///
/// Sorted batches are appended to one file, each number as its difference from the record before. The
/// first error is kept, and records after it go nowhere.
pub struct Sorter<const N: usize> {
    path: PathBuf,
    records: Vec<[i64; N]>,
    /// Where each batch in the file ends.
    ends: Vec<u64>,
    error: Option<Error>,
}

impl<const N: usize> Sorter<N> {
    pub fn new(path: PathBuf) -> Self {
        Self::resume(path, Vec::new())
    }

    /// Takes over the batches that another sorter [saved](Self::save).
    pub fn resume(path: PathBuf, ends: Vec<u64>) -> Self {
        Self { path, records: Vec::new(), ends, error: None }
    }

    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    pub fn bytes(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    #[inline]
    pub fn push(&mut self, record: [i64; N]) {
        self.records.push(record);
        if self.records.len() == BATCH_RECORDS {
            self.spill();
        }
    }

    /// Puts every record in the file, and returns where its batches end.
    pub fn save(&mut self) -> Result<Vec<u64>> {
        self.spill();
        self.error.clone().map_or_else(|| Ok(self.ends.clone()), Err)
    }

    pub fn sorted(mut self) -> Result<Sorted<N>> {
        let ends = self.save()?;
        let file =
            if ends.is_empty() { None } else { Some(File::open(&self.path).cannot("read", &self.path)?) };
        let mut sorted = Sorted { path: self.path, file, batches: Vec::new(), queue: BinaryHeap::new() };
        let mut start = 0;
        for (index, end) in ends.into_iter().enumerate() {
            let mut batch = Batch { record: [0; N], window: Vec::new(), used: 0, next: start, end };
            if batch.advance(sorted.file.as_ref()).cannot("read", &sorted.path)? {
                sorted.queue.push(Reverse((batch.record[0], index)));
            }
            sorted.batches.push(batch);
            start = end;
        }
        Ok(sorted)
    }

    #[inline(never)]
    fn spill(&mut self) {
        if self.error.is_none() && !self.records.is_empty() {
            self.error = self.write_batch().cannot("write", &self.path).err();
        }
        self.records.clear();
    }

    fn write_batch(&mut self) -> io::Result<()> {
        let mut order: Vec<(i64, u32)> = self.records.iter().map(|record| record[0]).zip(0..).collect();
        order.sort_by_key(|&(key, _)| key);
        let mut bytes = Vec::with_capacity(self.records.len() * N * 2);
        let mut previous = &[0; N];
        for (_, index) in order {
            let record = &self.records[index as usize];
            for (number, before) in record.iter().zip(previous) {
                varint::put_signed(&mut bytes, number.wrapping_sub(*before));
            }
            previous = record;
        }
        let mut file = File::options().create(true).write(true).truncate(false).open(&self.path)?;
        file.seek(SeekFrom::Start(self.bytes()))?;
        file.write_all(&bytes)?;
        self.ends.push(self.bytes() + bytes.len() as u64);
        Ok(())
    }
}

/// The records in order.
pub struct Sorted<const N: usize> {
    path: PathBuf,
    file: Option<File>,
    batches: Vec<Batch<N>>,
    /// The key and the index of each batch that has a record left.
    queue: BinaryHeap<Reverse<(i64, usize)>>,
}

impl<const N: usize> Sorted<N> {
    #[inline]
    pub fn next_key(&self) -> Option<i64> {
        self.queue.peek().map(|Reverse((key, _))| *key)
    }

    pub fn next(&mut self) -> Result<Option<[i64; N]>> {
        let Some(mut least) = self.queue.peek_mut() else { return Ok(None) };
        let Reverse((key, index)) = *least;
        let batch = &mut self.batches[index];
        let record = batch.record;
        if !batch.advance(self.file.as_ref()).cannot("read", &self.path)? {
            batch.window = Vec::new();
            PeekMut::pop(least);
        } else if batch.record[0] != key {
            *least = Reverse((batch.record[0], index));
        }
        Ok(Some(record))
    }

    /// The next record, if its key is at most `key`.
    #[inline]
    pub fn next_through(&mut self, key: i64) -> Result<Option<[i64; N]>> {
        if self.next_key().is_some_and(|next| next <= key) { self.next() } else { Ok(None) }
    }
}

struct Batch<const N: usize> {
    record: [i64; N],
    window: Vec<u8>,
    used: usize,
    /// The part of the file that has not been read into the window.
    next: u64,
    end: u64,
}

impl<const N: usize> Batch<N> {
    const MAX_RECORD_BYTES: usize = N * 10;

    /// Moves to the next record; false if there is none.
    #[inline]
    fn advance(&mut self, file: Option<&File>) -> io::Result<bool> {
        if self.window.len() - self.used < Self::MAX_RECORD_BYTES && self.next < self.end {
            self.refill(file.ok_or(io::ErrorKind::NotFound)?)?;
        }
        let mut bytes = &self.window[self.used..];
        if bytes.is_empty() {
            return Ok(false);
        }
        for number in &mut self.record {
            let Some(difference) = varint::take_signed(&mut bytes) else {
                return Err(io::ErrorKind::InvalidData.into());
            };
            *number = number.wrapping_add(difference);
        }
        self.used = self.window.len() - bytes.len();
        Ok(true)
    }

    #[cold]
    fn refill(&mut self, mut file: &File) -> io::Result<()> {
        self.window.drain(..self.used);
        self.used = 0;
        let kept = self.window.len();
        let wanted = (self.end - self.next).min((WINDOW_BYTES - kept) as u64);
        self.window.resize(kept + wanted as usize, 0);
        file.seek(SeekFrom::Start(self.next))?;
        self.next += wanted;
        file.read_exact(&mut self.window[kept..])
    }
}
