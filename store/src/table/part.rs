//! Decoding the pages of one Parquet file.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Type as Physical};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaDataReader};
use parquet::file::page_index::index_reader::decode_offset_index;
use parquet::file::serialized_reader::SerializedPageReader;

use super::Texts;
use super::inflate::{Inflating, inflated_size};
use crate::schema::Schema;

pub struct Part {
    file: Bytes,
    /// In the schema's order. They are found by name, so a later release may add columns.
    columns: Vec<Column>,
    numbers: usize,
}

struct Column {
    metadata: ColumnChunkMetaData,
    pages: Vec<Place>,
}

/// A page's offset and size in its file.
type Place = (i64, i32);

/// Which columns of a page to decode.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Columns {
    All,
    /// A bit for each column of numbers to leave out, which then reads as 0.
    AllBut(u32),
    /// One column of numbers.
    Only(usize),
}

/// One page of every column.
pub struct Page {
    pub rows: usize,
    /// Column after column.
    numbers: Vec<i64>,
    texts: Vec<Texts>,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    page: &'a Page,
    index: usize,
}

fn malformed(cause: impl Into<String>) -> ParquetError {
    ParquetError::General(cause.into())
}

/// The `parquet` crate does not promise to survive every malformed file.
fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(malformed("it cannot be decoded")))
}

/// Where a column's offset index says that its pages are. `None` if the file holds no such index.
fn places(file: &[u8], column: &ColumnChunkMetaData) -> Result<Option<Vec<Place>>> {
    let span = column.offset_index_offset().zip(column.offset_index_length());
    let index = span.and_then(|(start, length)| file.get(start as usize..)?.get(..length as usize));
    let Some(index) = index else { return Ok(None) };
    let index = guarded(|| decode_offset_index(index))?;
    Ok(Some(index.page_locations().iter().map(|page| (page.offset, page.compressed_page_size)).collect()))
}

/// A reader of one page, which it leaves compressed. It is shown a column that consists of that page alone.
fn page_reader(
    file: &Bytes,
    column: &ColumnChunkMetaData,
    (offset, size): Place,
    rows: usize,
) -> Result<SerializedPageReader<Bytes>> {
    let alone = column.clone().into_builder().set_compression(Compression::UNCOMPRESSED);
    let alone = alone.set_data_page_offset(offset).set_total_compressed_size(size.into()).build()?;
    SerializedPageReader::new(Arc::new(file.clone()), &alone, rows, None)
}

/// What each page that a reader could find in the file would inflate to. None is inflated.
pub fn inflated_sizes(file: Bytes) -> Result<Vec<u64>> {
    guarded(|| {
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&file)?;
        let (mut sizes, mut unclaimed) = (Vec::new(), file.len());
        for column in metadata.row_groups().iter().flat_map(|group| group.columns()) {
            for place @ (_, size) in
                places(&file, column)?.ok_or_else(|| malformed("a column has no index"))?
            {
                let left = unclaimed.checked_sub(size.max(1) as usize);
                unclaimed = left.ok_or_else(|| malformed("its pages overlap"))?;
                for page in page_reader(&file, column, place, 0)? {
                    sizes.push(inflated_size(page?.buffer())?);
                }
            }
        }
        Ok(sizes)
    })
}

impl Part {
    pub fn parse(file: Bytes, schema: &Schema) -> Result<Self> {
        let metadata = guarded(|| ParquetMetaDataReader::new().parse_and_finish(&file))?;
        let [group] = metadata.row_groups() else { return Err(malformed("it is not one row group")) };
        let names =
            schema.numbers.iter().map(|column| column.0).chain(schema.texts.iter().map(|text| text.0));
        let columns = names.map(|name| {
            let missing = || malformed(format!("the column {name} or its index is missing"));
            let chunk = group.columns().iter().find(|chunk| chunk.column_descr().name() == name);
            let chunk = chunk.ok_or_else(missing)?;
            Ok(Column { metadata: chunk.clone(), pages: places(&file, chunk)?.ok_or_else(missing)? })
        });
        Ok(Self { columns: columns.collect::<Result<_>>()?, numbers: schema.numbers.len(), file })
    }

    pub fn page(&self, page: usize, rows: usize, wanted: Columns) -> Result<Page> {
        let (numbers, texts) = match wanted {
            Columns::Only(column) => (&self.columns[column..=column], &[][..]),
            _ => self.columns.split_at(self.numbers),
        };
        let mut decoded = Page { rows, numbers: Vec::with_capacity(rows * numbers.len()), texts: Vec::new() };
        for (position, column) in numbers.iter().enumerate() {
            if matches!(wanted, Columns::AllBut(skipped) if skipped >> position & 1 == 1) {
                decoded.numbers.resize((position + 1) * rows, 0);
            } else if column.metadata.column_type() == Physical::INT32 {
                let mut narrow = Vec::new();
                self.decode::<Int32Type>(column, page, rows, &mut narrow)?;
                decoded.numbers.extend(narrow.into_iter().map(i64::from));
            } else {
                self.decode::<Int64Type>(column, page, rows, &mut decoded.numbers)?;
            }
        }
        for column in texts {
            let (mut arrays, mut texts) = (Vec::new(), Texts::default());
            self.decode::<ByteArrayType>(column, page, rows, &mut arrays)?;
            arrays.iter().for_each(|array| texts.push(array.data()));
            decoded.texts.push(texts);
        }
        Ok(decoded)
    }

    fn decode<T: DataType>(
        &self,
        column: &Column,
        page: usize,
        rows: usize,
        out: &mut Vec<T::T>,
    ) -> Result<()> {
        if column.metadata.column_type() != T::get_physical_type() {
            return Err(malformed("a column has the wrong type"));
        }
        let &place = column.pages.get(page).ok_or_else(|| malformed("a page is missing"))?;
        guarded(|| {
            let pages = Inflating(page_reader(&self.file, &column.metadata, place, rows)?);
            let mut reader = ColumnReaderImpl::<T>::new(column.metadata.column_descr_ptr(), Box::new(pages));
            match reader.read_records(rows + 1, None, None, out)? {
                (records, values, _) if records == rows && values == rows => Ok(()),
                _ => Err(malformed("a page has the wrong number of rows")),
            }
        })
    }
}

impl Page {
    pub fn bytes(&self) -> usize {
        let texts = self.texts.iter().map(|texts| texts.bytes.capacity() + texts.ends.capacity() * 4);
        self.numbers.capacity() * 8 + texts.sum::<usize>()
    }

    pub fn row(&self, index: usize) -> Row<'_> {
        Row { page: self, index }
    }

    pub fn first_column(&self) -> &[i64] {
        &self.numbers[..self.rows]
    }
}

impl<'a> Row<'a> {
    #[inline]
    pub fn numbers<const N: usize>(self) -> [i64; N] {
        std::array::from_fn(|column| self.page.numbers[column * self.page.rows + self.index])
    }

    pub fn bytes(self, text_column: usize) -> &'a [u8] {
        self.page.texts[text_column].get(self.index)
    }

    /// `None` if one of them is not UTF-8.
    pub fn texts<const N: usize>(self) -> Option<[&'a str; N]> {
        let mut texts = [""; N];
        for (column, text) in texts.iter_mut().enumerate() {
            *text = str::from_utf8(self.bytes(column)).ok()?;
        }
        Some(texts)
    }
}
