//! Room for the lists and strings that starting a program needs, without the allocator.

use core::ffi::CStr;
use core::sync::atomic::Ordering::Relaxed;

use crate::{local, sys};

const STACK_WORDS: usize = 256;

/// Calls `work` with this many zeros, on the stack if they are few.
#[inline(never)]
pub fn with_words<T>(count: usize, work: impl FnOnce(&mut [usize]) -> T) -> Option<T> {
    if count <= STACK_WORDS {
        return Some(work(&mut [0; STACK_WORDS][..count]));
    }
    let bytes = count * size_of::<usize>();
    let start = sys::map_zeroed(bytes)?;
    // The child of a `vfork` does not come back from `exec`, and leaves the mapping to its parent.
    let outer = note([start, bytes]);
    // SAFETY: the mapping is new, and has this size.
    let result = work(unsafe { core::slice::from_raw_parts_mut(start as *mut usize, count) });
    note(outer);
    // SAFETY: the slice is gone.
    unsafe { sys::unmap(start, bytes) };
    Some(result)
}

/// Gives the mapping that was noted before.
fn note(mapping: [usize; 2]) -> [usize; 2] {
    [0, 1].map(|part| local::get().scratch[part].swap(mapping[part], Relaxed))
}

/// For the parent, once the child of its `vfork` is done with their memory.
pub fn release_left_by_child() {
    if let [start @ (1..), bytes] = note([0; 2]) {
        // SAFETY: only the child used it.
        unsafe { sys::unmap(start, bytes) };
    }
}

/// Writes C strings one after another.
pub struct Text<'a>(&'a mut [u8]);

impl<'a> Text<'a> {
    pub fn new(room: &'a mut [u8]) -> Self {
        Self(room)
    }

    pub fn in_words(words: &'a mut [usize]) -> Self {
        // SAFETY: these are the words' own bytes, and any bytes make a word.
        Self(unsafe { core::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) })
    }

    /// `None` if it does not fit.
    pub fn finish(&mut self, bytes: impl IntoIterator<Item = u8>) -> Option<&'a CStr> {
        let mut length = 0;
        for byte in bytes.into_iter().chain([0]) {
            *self.0.get_mut(length)? = byte;
            length += 1;
        }
        let (written, rest) = core::mem::take(&mut self.0).split_at_mut(length);
        self.0 = rest;
        CStr::from_bytes_until_nul(written).ok()
    }
}
