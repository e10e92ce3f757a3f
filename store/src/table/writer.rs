//! Appending rows to a table.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, LogicalType, Repetition, Type as Physical};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder};
use parquet::file::properties::WriterProperties;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, Type};

use super::{Layout, PartInfo, Texts, encode, part_name};
use crate::error::{Context, Error, Result};
use crate::rows::Record;
use crate::schema::{Number, Schema, Text};

/// A reader checks a whole part to get one row, so parts end at about this size.
const PART_BYTES: usize = 512 << 10;
const PART_ROWS: usize = 1 << 20;
/// Long texts end a page, and with it the part, early.
const PAGE_TEXT_BYTES: usize = 2 << 20;
const ZSTD_LEVEL: i32 = 1;

/// Encodes each page as it fills, while its rows are still in the processor's cache.
///
/// Appending cannot fail: the first error is kept, and rows after it go nowhere.
pub struct TableWriter {
    schema: &'static Schema,
    dir: PathBuf,
    /// The open page's numbers, column by column, each with room for `room` rows.
    numbers: Vec<i64>,
    room: usize,
    texts: Vec<Texts>,
    text_bytes: usize,
    page_rows: usize,
    rows: u64,
    /// The open part's finished pages.
    pages: Vec<EncodedPage>,
    page_bytes: usize,
    parts: Vec<PartInfo>,
    bytes: u64,
    compressor: Option<zstd::bulk::Compressor<'static>>,
    error: Option<Error>,
}

#[derive(Clone)]
struct EncodedPage {
    rows: usize,
    /// Of the first column: its first, least and greatest value.
    keys: [i64; 3],
    /// Each column's compressed body, and its size before.
    columns: Vec<(Bytes, usize)>,
}

impl TableWriter {
    pub fn new(schema: &'static Schema, dir: &Path) -> Self {
        Self {
            schema,
            dir: dir.to_owned(),
            numbers: Vec::new(),
            room: 0,
            texts: schema.texts.iter().map(|_| Texts::default()).collect(),
            text_bytes: 0,
            page_rows: 0,
            rows: 0,
            pages: Vec::new(),
            page_bytes: 0,
            parts: Vec::new(),
            bytes: 0,
            compressor: None,
            error: None,
        }
    }

    pub fn of_records<T: Record>(records: &[T], dir: &Path) -> Self {
        let mut table = Self::new(T::SCHEMA, dir);
        records.iter().for_each(|record| _ = table.push_record(record));
        table
    }

    /// A writer with the same rows that goes on in `dir`. Written parts never change, so they are shared.
    pub fn branch(&self, dir: &Path) -> Result<Self> {
        for name in (0..self.parts.len()).map(|number| part_name(self.schema.name, number)) {
            let (from, to) = (self.dir.join(&name), dir.join(&name));
            fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop)).cannot("write", &to)?;
        }
        Ok(Self {
            dir: dir.to_owned(),
            numbers: self.numbers.clone(),
            texts: self.texts.clone(),
            pages: self.pages.clone(),
            parts: self.parts.clone(),
            compressor: None,
            error: self.error.clone(),
            ..*self
        })
    }

    pub fn name(&self) -> &'static str {
        self.schema.name
    }

    #[inline]
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The size of the parts that have been written, and of the pages that a checkpoint would write.
    pub fn bytes(&self) -> u64 {
        self.bytes + self.page_bytes as u64
    }

    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// The parts that have been written.
    pub fn layout(&self) -> Layout {
        Layout { page_rows: self.schema.page_rows as u32, parts: self.parts.clone() }
    }

    #[inline]
    pub fn push<const N: usize>(&mut self, numbers: [i64; N]) {
        debug_assert_eq!(N, self.schema.numbers.len());
        if self.page_rows == self.room {
            self.grow();
        }
        let (room, row) = (self.room, self.page_rows);
        let cells = &mut self.numbers[row..];
        numbers.into_iter().enumerate().for_each(|(column, number)| cells[column * room] = number);
        self.rows += 1;
        self.page_rows += 1;
        if self.page_rows == self.schema.page_rows || self.text_bytes > PAGE_TEXT_BYTES {
            self.end_page();
        }
    }

    #[inline]
    pub fn push_bytes<const N: usize, const T: usize>(&mut self, numbers: [i64; N], texts: [&[u8]; T]) {
        debug_assert_eq!(T, self.texts.len());
        for (column, text) in self.texts.iter_mut().zip(texts) {
            column.push(text);
            self.text_bytes += text.len();
        }
        self.push(numbers);
    }

    pub fn push_texts<const N: usize, const T: usize>(&mut self, numbers: [i64; N], texts: [&str; T]) {
        self.push_bytes(numbers, texts.map(str::as_bytes));
    }

    /// Returns the record's id.
    pub fn push_record(&mut self, record: &impl Record) -> u32 {
        let id = self.rows;
        record.write(id as i64, self);
        id as u32
    }

    /// The rows that are in no part yet, as a Parquet file. The table stays as it is.
    pub fn open_part(&mut self) -> Result<(PartInfo, Vec<u8>)> {
        let mut encode = || {
            let open_page = if self.page_rows > 0 { Some(self.encode_page()?) } else { None };
            let pages: Vec<_> = self.pages.iter().chain(&open_page).collect();
            let file = assemble(self.schema, &pages).map_err(io::Error::other)?;
            let info = PartInfo {
                rows: pages.iter().map(|page| page.rows as u32).sum(),
                first: pages.first().map_or(0, |page| page.keys[0]),
                bytes: file.len() as u64,
                crc32: crc32fast::hash(&file),
            };
            Ok((info, file))
        };
        encode().cannot("encode", &self.next_path())
    }

    /// Writes the last part. A table without rows gets one too, which tells other programs its columns.
    pub fn finish(&mut self) -> Result<Layout> {
        if self.page_rows > 0 || !self.pages.is_empty() || self.parts.is_empty() {
            self.end_part();
        }
        self.error.clone().map_or_else(|| Ok(self.layout()), Err)
    }

    /// Most tables stay small. The odd size keeps the columns out of each other's sets in the processor's cache.
    #[cold]
    fn grow(&mut self) {
        let room = (8 * self.room).min(self.schema.page_rows) + 8;
        let mut numbers = vec![0; room * self.schema.numbers.len()];
        for (index, wider) in numbers.chunks_exact_mut(room).enumerate() {
            wider[..self.room].copy_from_slice(&self.numbers[index * self.room..][..self.room]);
        }
        (self.numbers, self.room) = (numbers, room);
    }

    fn next_path(&self) -> PathBuf {
        self.dir.join(part_name(self.schema.name, self.parts.len()))
    }

    #[inline(never)]
    fn end_page(&mut self) {
        if self.page_rows < self.schema.page_rows || self.error.is_some() {
            return self.end_part();
        }
        match self.encode_page() {
            Ok(page) => self.pages.push(page),
            Err(error) => self.error = Some(Error::io("encode", &self.next_path(), error)),
        }
        self.clear_page();
        self.page_bytes = self.pages.iter().flat_map(|page| &page.columns).map(|(body, _)| body.len()).sum();
        if self.page_bytes >= PART_BYTES || self.pages.len() * self.schema.page_rows >= PART_ROWS {
            self.end_part();
        }
    }

    fn end_part(&mut self) {
        if self.error.is_none() {
            self.error = self.write_part().err();
        }
        self.pages.clear();
        self.page_bytes = 0;
        self.clear_page();
    }

    fn write_part(&mut self) -> Result<()> {
        let (info, file) = self.open_part()?;
        let path = self.next_path();
        fs::write(&path, file).cannot("write", &path)?;
        self.bytes += info.bytes;
        self.parts.push(info);
        Ok(())
    }

    fn clear_page(&mut self) {
        for column in &mut self.texts {
            column.bytes.clear();
            column.ends.clear();
        }
        (self.page_rows, self.text_bytes) = (0, 0);
    }

    fn encode_page(&mut self) -> io::Result<EncodedPage> {
        let compressor = match &mut self.compressor {
            Some(compressor) => compressor,
            none => none.insert(zstd::bulk::Compressor::new(ZSTD_LEVEL)?),
        };
        let mut page = EncodedPage { rows: self.page_rows, keys: [0; 3], columns: Vec::new() };
        let mut body = Vec::with_capacity(self.page_rows * 4);
        let mut compressed = Vec::new();
        let mut compress = |body: &mut Vec<u8>| {
            compressed.clear();
            compressed.reserve(zstd::zstd_safe::compress_bound(body.len()));
            compressor.compress_to_buffer(body, &mut compressed)?;
            page.columns.push((Bytes::copy_from_slice(&compressed), body.len()));
            body.clear();
            io::Result::Ok(())
        };

        for (index, (_, encoding)) in self.schema.numbers.iter().enumerate() {
            let column = &self.numbers[index * self.room..][..self.page_rows];
            if index == 0 {
                let widen =
                    |[first, least, most]: [i64; 3], &key: &i64| [first, least.min(key), most.max(key)];
                page.keys = column.iter().fold([column[0]; 3], widen);
            }
            match encoding {
                Number::Delta => encode::delta(&mut body, column),
                Number::Plain => encode::plain(&mut body, column),
            }
            compress(&mut body)?;
        }
        for texts in &self.texts {
            let later = texts.ends.windows(2).map(|ends| i64::from(ends[1] - ends[0]));
            encode::delta(&mut body, &Vec::from_iter([texts.ends[0].into()].into_iter().chain(later)));
            body.extend_from_slice(&texts.bytes);
            compress(&mut body)?;
        }
        Ok(page)
    }
}

/// Each column's name, physical type, logical type and encoding.
fn columns(schema: &Schema) -> impl Iterator<Item = (&str, Physical, Option<LogicalType>, Encoding)> {
    let numbers = schema.numbers.iter().map(|&(name, number)| match number {
        Number::Delta => (name, Physical::INT64, None, Encoding::DELTA_BINARY_PACKED),
        Number::Plain => (name, Physical::INT32, None, Encoding::PLAIN),
    });
    numbers.chain(schema.texts.iter().map(|&(name, text)| {
        let logical = (text == Text::Utf8).then_some(LogicalType::String);
        (name, Physical::BYTE_ARRAY, logical, Encoding::DELTA_LENGTH_BYTE_ARRAY)
    }))
}

fn assemble(schema: &Schema, pages: &[&EncodedPage]) -> ParquetResult<Vec<u8>> {
    let fields = columns(schema).map(|(name, physical, logical, _)| {
        let field = Type::primitive_type_builder(name, physical).with_repetition(Repetition::REQUIRED);
        field.with_logical_type(logical).build().map(Arc::new)
    });
    let root =
        Type::group_type_builder(schema.name).with_fields(fields.collect::<Result<_, _>>()?).build()?;
    let mut file = SerializedFileWriter::new(Vec::new(), root.into(), WriterProperties::default().into())?;
    if !pages.is_empty() {
        let descriptors = file.schema_descr().columns().to_vec();
        let mut group = file.next_row_group()?;
        for (index, (descriptor, (.., encoding))) in descriptors.into_iter().zip(columns(schema)).enumerate()
        {
            let (chunk, summary) = column_chunk(descriptor, encoding, index, pages)?;
            group.append_column(&chunk, summary)?;
        }
        group.close()?;
    }
    file.into_inner()
}

fn column_chunk(
    descriptor: ColumnDescPtr,
    encoding: Encoding,
    index: usize,
    pages: &[&EncodedPage],
) -> ParquetResult<(Bytes, ColumnCloseResult)> {
    let mut sink = TrackedWrite::new(Vec::new());
    let mut writer = SerializedPageWriter::new(&mut sink);
    let mut offsets = OffsetIndexBuilder::new();
    let (mut rows, mut uncompressed) = (0, 0);
    for page in pages {
        let (body, size) = page.columns[index].clone();
        let data = Page::DataPage {
            buf: body,
            num_values: page.rows as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let written = writer.write_page(CompressedPage::new(data, size))?;
        offsets.append_offset_and_size(written.offset as i64, written.compressed_size as i32);
        offsets.append_row_count(page.rows as i64);
        rows += page.rows;
        uncompressed += written.uncompressed_size;
    }
    let chunk = Bytes::from(sink.into_inner()?);

    let mut metadata = ColumnChunkMetaData::builder(descriptor)
        .set_compression(Compression::ZSTD(Default::default()))
        .set_encodings(vec![encoding])
        .set_num_values(rows as i64)
        .set_data_page_offset(0)
        .set_total_compressed_size(chunk.len() as i64)
        .set_total_uncompressed_size(uncompressed as i64);
    if index == 0 {
        // These let SQL engines skip the parts that cannot hold a frame.
        let least = pages.iter().map(|page| page.keys[1]).min();
        let most = pages.iter().map(|page| page.keys[2]).max();
        metadata = metadata.set_statistics(Statistics::int64(least, most, None, Some(0), false));
    }
    let summary = ColumnCloseResult {
        bytes_written: chunk.len() as u64,
        rows_written: rows as u64,
        metadata: metadata.build()?,
        bloom_filter: None,
        column_index: None,
        offset_index: Some(offsets.build()),
    };
    Ok((chunk, summary))
}
