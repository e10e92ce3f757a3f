//! Decompressing pages with one zstd context for each thread.
//!
//! The `parquet` crate makes a context for each page reader. That probes the processor, which in a
//! virtual machine costs more than decompressing the page.

use std::cell::RefCell;

use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use zstd::bulk::Decompressor;

/// A damaged frame must not be able to ask for any amount of memory.
const MAX_PAGE_BYTES: u64 = 1 << 30;

thread_local! {
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// Wraps a reader that was told that its pages are not compressed.
pub struct Inflating<R>(pub R);

fn unsized_page() -> ParquetError {
    ParquetError::General("a page is not a zstd frame of a known size".into())
}

/// What a page's body inflates to, by its own header.
pub fn inflated_size(body: &[u8]) -> Result<u64> {
    zstd::zstd_safe::get_frame_content_size(body).ok().flatten().ok_or_else(unsized_page)
}

fn inflate(mut page: Page) -> Result<Page> {
    let Page::DataPage { buf, .. } = &mut page else { return Err(unsized_page()) };
    let size = Some(inflated_size(buf)?).filter(|&size| size <= MAX_PAGE_BYTES).ok_or_else(unsized_page)?;
    let mut body = Vec::with_capacity(size as usize);
    DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress_to_buffer(buf, &mut body))?;
    *buf = body.into();
    Ok(page)
}

impl<R: PageReader> Iterator for Inflating<R> {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

impl<R: PageReader> PageReader for Inflating<R> {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.0.get_next_page()?.map(inflate).transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.skip_next_page()
    }
}
