//! The probe's own heap, which only its Python and JVM sides use. They never run in a signal handler, so
//! they can go to the C library, by names that the program cannot have replaced.

use core::alloc::{GlobalAlloc, Layout};

unsafe extern "C" {
    fn __libc_malloc(bytes: usize) -> *mut u8;
    fn __libc_calloc(count: usize, bytes: usize) -> *mut u8;
    fn __libc_realloc(block: *mut u8, bytes: usize) -> *mut u8;
    fn __libc_free(block: *mut u8);
}

struct Glibc;

#[global_allocator]
static ALLOCATOR: Glibc = Glibc;

// SAFETY: glibc aligns to 16 bytes, and nothing here asks for more.
unsafe impl GlobalAlloc for Glibc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: any size will do.
        unsafe { __libc_malloc(layout.size()) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: any size will do.
        unsafe { __libc_calloc(1, layout.size()) }
    }

    unsafe fn realloc(&self, block: *mut u8, _: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the block came from here.
        unsafe { __libc_realloc(block, bytes) }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the block came from here.
        unsafe { __libc_free(block) }
    }
}
