//! Follows `malloc` and `free`, so that a pointer into a freed block shows as freed and not as
//! whatever was written there since.
//!
//! Each 16 bytes of the heap have a byte: whether they are free now, and how often they were freed.

use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use crate::next::{self, Next, interpose};
use crate::{spawns, sys};

const GRAIN: usize = 16;
const AREA_BITS: usize = 28;
const AREA_GRAINS: usize = (1 << AREA_BITS) / GRAIN;
const FREE: u8 = 0x80;

static AREAS: [AtomicUsize; 1 << (47 - AREA_BITS)] = [const { AtomicUsize::new(0) }; 1 << (47 - AREA_BITS)];
static TRACKING: AtomicBool = AtomicBool::new(false);

// SAFETY: these are the signatures of the three.
static MALLOC: Next<extern "C" fn(usize) -> usize> = unsafe { Next::new(c"malloc") };
// SAFETY: as above.
static REALLOC: Next<extern "C" fn(usize, usize) -> usize> = unsafe { Next::new(c"realloc") };
// SAFETY: as above.
static FREE_BLOCK: Next<extern "C" fn(usize)> = unsafe { Next::new(c"free") };

/// `dlerror` calls these three, and a look-up from within it would free the record that it is writing to.
/// So this comes before any look-up that may fail.
pub fn find_allocator() {
    FREE_BLOCK.address();
    MALLOC.address();
    REALLOC.address();
}

/// Block sizes are read from glibc's headers, so any other allocator is left alone.
pub fn start_tracking() {
    let glibc = next::symbol(next::NEXT, c"__libc_free");
    let is_ours = next::symbol(core::ptr::null_mut(), c"malloc") == malloc as *const () as usize;
    TRACKING.store(is_ours && glibc != 0 && glibc == next::symbol(next::NEXT, c"free"), Relaxed);
}

#[inline]
fn mark_at(address: u64) -> u8 {
    match AREAS.get(address as usize >> AREA_BITS).map_or(0, |area| area.load(Relaxed)) {
        0 => 0,
        // SAFETY: an area is never unmapped, and has a byte for each grain.
        area => unsafe { ((area + address as usize / GRAIN % AREA_GRAINS) as *const u8).read_volatile() },
    }
}

#[inline]
pub fn is_free(address: u64) -> bool {
    mark_at(address) & FREE != 0
}

#[inline]
pub fn frees_at(address: u64) -> u8 {
    mark_at(address) & !FREE
}

/// The number of grains in a live block, and whether it is a mapping of its own.
#[inline]
fn extent(block: usize) -> (usize, bool) {
    // SAFETY: glibc keeps the size and its flags in the word before a block, and reads it too.
    let header = unsafe { ((block - 8) as *const usize).read() };
    (header / GRAIN, header & 2 != 0)
}

#[inline]
fn update(block: usize, grains: usize, may_create: bool, change: impl Fn(u8) -> u8) {
    let (mut grain, end) = (block / GRAIN, block / GRAIN + grains);
    while grain < end {
        let Some(entry) = AREAS.get(grain / AREA_GRAINS) else { return };
        let count = (end - grain).min(AREA_GRAINS - grain % AREA_GRAINS);
        if may_create && entry.load(Relaxed) == 0 {
            sys::map_once(entry, AREA_GRAINS, sys::map_zeroed);
        }
        if let area @ 1.. = entry.load(Relaxed) {
            // SAFETY: the marks are within the area, and only the block's owner writes them.
            let marks =
                unsafe { core::slice::from_raw_parts_mut((area + grain % AREA_GRAINS) as *mut u8, count) };
            marks.iter_mut().for_each(|mark| *mark = change(*mark));
        }
        grain += count;
    }
}

/// Marking is bounded for a damaged header, and for mappings, which fault once they are freed.
const MAX_GRAINS: usize = (64 << 20) / GRAIN;
const MAX_MAPPED_GRAINS: usize = 4096;

#[inline]
fn taken(block: usize) -> usize {
    if block != 0 && TRACKING.load(Relaxed) {
        let (grains, is_mapping) = extent(block);
        update(block, grains.min(if is_mapping { MAX_MAPPED_GRAINS } else { MAX_GRAINS }), false, |mark| {
            mark & !FREE
        });
        spawns::note_allocation(block as u64, (grains * GRAIN - 8) as u64);
    }
    block
}

/// Must come before the block is given back, when another thread may get it.
#[inline]
fn releasing(block: usize) {
    if block != 0 && TRACKING.load(Relaxed) {
        match extent(block) {
            // Its addresses may next serve a stack or a file, which `malloc` never hears of.
            (grains, true) => update(block, grains.min(MAX_MAPPED_GRAINS), true, |mark| (mark + 1) & !FREE),
            (grains, false) => {
                update(block, grains.min(MAX_GRAINS), true, |mark| mark.wrapping_add(1) | FREE)
            }
        }
    }
}

/// Before glibc 2.34, looking `calloc` up calls `calloc`, and copes if that fails.
static FINDING_CALLOC: AtomicBool = AtomicBool::new(false);

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, bytes: usize) -> usize {
    static REAL: AtomicUsize = AtomicUsize::new(0);
    if REAL.load(Relaxed) == 0 {
        if FINDING_CALLOC.swap(true, Relaxed) {
            return 0;
        }
        REAL.store(next::symbol(next::NEXT, c"calloc"), Relaxed);
    }
    // SAFETY: it is the C library's `calloc`.
    let real: extern "C" fn(usize, usize) -> usize = unsafe { core::mem::transmute(REAL.load(Relaxed)) };
    taken(real(count, bytes))
}

#[unsafe(no_mangle)]
extern "C" fn free(block: usize) {
    static IS_FINDING: AtomicBool = AtomicBool::new(false);
    // Looking it up frees the text of an earlier failed look-up, as a sanitizer's start leaves one.
    // That block is let go.
    if FREE_BLOCK.is_known() || !IS_FINDING.swap(true, Relaxed) {
        let real = FREE_BLOCK.get();
        releasing(block);
        real(block);
    }
}

#[unsafe(no_mangle)]
extern "C" fn malloc(bytes: usize) -> usize {
    taken(MALLOC.get()(bytes))
}

#[unsafe(no_mangle)]
extern "C" fn realloc(block: usize, bytes: usize) -> usize {
    releasing(block);
    let moved = REALLOC.get()(block, bytes);
    taken(if moved == 0 && bytes != 0 { block } else { moved });
    moved
}

interpose! {
    fn memalign(align: usize, bytes: usize) -> usize = |real| taken(real(align, bytes));
    fn aligned_alloc(align: usize, bytes: usize) -> usize = |real| taken(real(align, bytes));
    fn valloc(bytes: usize) -> usize = |real| taken(real(bytes));
    fn pvalloc(bytes: usize) -> usize = |real| taken(real(bytes));

    fn posix_memalign(block: &mut usize, align: usize, bytes: usize) -> c_int = |real| {
        let error = real(block, align, bytes);
        if error == 0 {
            taken(*block);
        }
        error
    };
}
