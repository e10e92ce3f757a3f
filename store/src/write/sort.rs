//! Sorting more records than fit in memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Result};
use crate::varint;

/// A batch is still in the processor's cache when it is sorted.
const BATCH_BYTES: usize = 256 << 10;
const WRITE_RECORDS: usize = 2048;
/// What a merge holds of each batch. Most wait for their turn, so a window grows only as it is read.
const WINDOW_BYTES: Range<usize> = 512..8 << 10;

/// A stable sort of records by their first number.
///
/// Sorted batches are appended to one file, each number as its difference from the record before. The
/// first error is kept, and records after it go nowhere.
pub struct Sorter<const N: usize> {
    path: PathBuf,
    records: Vec<[i64; N]>,
    /// The buffer in which their keys and positions are sorted.
    order: Vec<(i64, u32)>,
    packed: Vec<u8>,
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
        Self { path, records: Vec::new(), order: Vec::new(), packed: Vec::new(), ends, error: None }
    }

    /// A sorter with the same records, whose file is in `dir`.
    pub fn branch(&self, dir: &Path) -> Result<Self> {
        let path = dir.join(self.path.file_name().unwrap_or_default());
        if !self.ends.is_empty() {
            std::fs::copy(&self.path, &path).cannot("write", &path)?;
        }
        let (records, error) = (self.records.clone(), self.error.clone());
        Ok(Self { records, error, ..Self::resume(path, self.ends.clone()) })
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
        if self.records.len() == BATCH_BYTES / size_of::<[i64; N]>() {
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
            let mut batch = Batch { record: [0; N], window: Vec::new(), unread: 0..0, rest: start..end };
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
        self.order.clear();
        self.order.extend(self.records.iter().map(|record| record[0]).zip(0..));
        self.order.sort_by_key(|&(key, _)| key);

        let mut file = File::options().create(true).write(true).truncate(false).open(&self.path)?;
        let (mut previous, mut end) = (&[0; N], self.bytes());
        file.seek(SeekFrom::Start(end))?;
        let bytes = &mut self.packed;
        bytes.resize(WRITE_RECORDS * max_record_bytes(N), 0);
        for some in self.order.chunks(WRITE_RECORDS) {
            let mut used = 0;
            for &(_, index) in some {
                let record = &self.records[index as usize];
                used += pack(record, previous, &mut bytes[used..]);
                previous = record;
            }
            file.write_all(&bytes[..used])?;
            end += used as u64;
        }
        self.ends.push(end);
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

/// A record is a size of half a byte for each number, and then the numbers.
const fn max_record_bytes(numbers: usize) -> usize {
    numbers.div_ceil(2) + numbers * 8
}

/// Returns the record's size. Unlike LEB128 this has no branch that depends on the data.
#[inline]
fn pack<const N: usize>(record: &[i64; N], previous: &[i64; N], out: &mut [u8]) -> usize {
    let out = &mut out[..max_record_bytes(N)];
    let mut used = N.div_ceil(2);
    out[..used].fill(0);
    for index in 0..N {
        let difference = varint::zigzag(record[index].wrapping_sub(previous[index]));
        let size = varint::bytes_for(difference);
        out[index / 2] |= (size as u8) << (index % 2 * 4);
        out[used..used + 8].copy_from_slice(&difference.to_le_bytes());
        used += size;
    }
    used
}

/// Turns `record` into the one after it, and returns that one's size.
#[inline]
fn unpack<const N: usize>(record: &mut [i64; N], bytes: &[u8]) -> Option<usize> {
    let bytes = bytes.get(..max_record_bytes(N))?;
    let mut used = N.div_ceil(2);
    for index in 0..N {
        let size = (bytes[index / 2] >> (index % 2 * 4) & 0xf).min(8);
        let word = u64::from_le_bytes(*bytes.get(used..)?.first_chunk()?);
        let difference = word & u64::MAX.unbounded_shr(64 - 8 * u32::from(size));
        record[index] = record[index].wrapping_add(varint::unzigzag(difference));
        used += usize::from(size);
    }
    Some(used)
}

struct Batch<const N: usize> {
    record: [i64; N],
    /// Bytes of the file, and then enough zeros that [`unpack`] can read past the last record.
    window: Vec<u8>,
    /// The part of the window that is still to be unpacked.
    unread: Range<usize>,
    /// The part of the file that has not been read into the window.
    rest: Range<u64>,
}

impl<const N: usize> Batch<N> {
    /// Moves to the next record; false if there is none.
    #[inline]
    fn advance(&mut self, file: Option<&File>) -> io::Result<bool> {
        if self.unread.len() < max_record_bytes(N) && !self.rest.is_empty() {
            self.refill(file.ok_or(io::ErrorKind::NotFound)?)?;
        }
        if self.unread.is_empty() {
            return Ok(false);
        }
        match unpack(&mut self.record, &self.window[self.unread.start..]) {
            Some(size) if size <= self.unread.len() => self.unread.start += size,
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
        Ok(true)
    }

    #[cold]
    fn refill(&mut self, mut file: &File) -> io::Result<()> {
        let kept = self.unread.len();
        self.window.copy_within(self.unread.clone(), 0);
        let room = (2 * self.unread.end).clamp(WINDOW_BYTES.start, WINDOW_BYTES.end);
        let wanted = (self.rest.end - self.rest.start).min((room - kept) as u64);
        self.unread = 0..kept + wanted as usize;
        self.window.resize(self.unread.end + max_record_bytes(N), 0);
        file.seek(SeekFrom::Start(self.rest.start))?;
        self.rest.start += wanted;
        file.read_exact(&mut self.window[kept..self.unread.end])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_stable_sort_in_memory() {
        let dir = tempfile::tempdir().unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut sorter = Sorter::new(dir.path().join("records"));
        let mut records = Vec::new();
        for serial in 0..BATCH_BYTES as i64 / 8 {
            let record = [rng.i64(-50..50), serial, rng.i64(..) >> rng.u32(..64)];
            sorter.push(record);
            records.push(record);
            if serial < 5 {
                sorter.save().unwrap();
            }
        }
        records.sort_by_key(|record| record[0]);
        let mut sorted = sorter.sorted().unwrap();
        assert!(std::iter::from_fn(|| sorted.next().unwrap()).eq(records));
    }
}
