//! The recorder's side of the memory that probes write to, and its other dealings with raw memory
//! and descriptors. All of a session's `unsafe` is here.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, RawFd};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use memmap2::{Mmap, MmapRaw};
use nix::libc;
use nix::sys::memfd::{MFdFlags, memfd_create};

use super::wire::events::{RING_WORDS, RINGS_OFFSET, RingHeader, SHARED_BYTES, Shared, ring_state};

const RING_BYTES: usize = RING_WORDS * 8;
/// The first rings are used again and again. The others' memory is given back.
const WARM_RINGS: usize = 16;

/// Not a file on disk, so a full disk cannot become a fault in the tested program.
pub struct Memory {
    pub file: File,
    map: MmapRaw,
}

pub fn memory_file(name: &str) -> io::Result<File> {
    Ok(memfd_create(name, MFdFlags::MFD_CLOEXEC)?.into())
}

pub fn map_file(file: &File) -> io::Result<Mmap> {
    // SAFETY: it is an executable or library. Linkers replace those, and never write to one in use.
    unsafe { Mmap::map(file) }
}

/// Takes over a descriptor that has just come through a socket.
pub fn received(fd: RawFd) -> File {
    // SAFETY: the kernel made it for this process, and nothing else has it.
    unsafe { File::from_raw_fd(fd) }
}

fn futex(word: &AtomicU32, operation: i32, timeout: Duration) {
    let timeout = libc::timespec { tv_sec: 0, tv_nsec: timeout.subsec_nanos().into() };
    // SAFETY: both pointers are to live values.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, 1, &timeout) };
}

fn wake(word: &AtomicU32) {
    if word.swap(0, SeqCst) != 0 {
        futex(word, libc::FUTEX_WAKE, Duration::ZERO);
    }
}

impl Memory {
    pub fn create() -> io::Result<Self> {
        let file = memory_file("backstory-events")?;
        file.set_len(SHARED_BYTES as u64)?;
        let memory = Self { map: MmapRaw::map_raw(&file)?, file };
        memory.header().recorder_pid.store(std::process::id(), Relaxed);
        Ok(memory)
    }

    pub fn header(&self) -> &Shared {
        // SAFETY: the mapping begins with this, is aligned, and any bytes are valid atomics.
        unsafe { &*self.map.as_ptr().cast() }
    }

    pub fn rings_in_use(&self) -> impl Iterator<Item = (usize, &RingHeader)> {
        let rings =
            self.header().rings.iter().enumerate().take(self.header().rings_used.load(Acquire) as usize);
        rings.filter(|(_, ring)| matches!(ring.state.load(Acquire), ring_state::OPEN | ring_state::ENDED))
    }

    /// Replaces `into` with all that waits in a ring, and lets its thread go on.
    pub fn take(&self, index: usize, into: &mut Vec<u8>) {
        let ring = &self.header().rings[index];
        let (tail, head) = (ring.tail.0.load(Relaxed), ring.head.0.load(Acquire));
        let bytes = (head.wrapping_sub(tail) as usize).min(RING_WORDS) * 8;
        let start = tail as usize % RING_WORDS * 8;
        let before_wrap = bytes.min(RING_BYTES - start);
        into.clear();
        for (offset, length) in [(start, before_wrap), (0, bytes - before_wrap)] {
            // SAFETY: the range is within the ring, and its thread leaves it alone until `tail` moves.
            into.extend_from_slice(unsafe {
                std::slice::from_raw_parts(
                    self.map.as_ptr().add(RINGS_OFFSET + index * RING_BYTES + offset),
                    length,
                )
            });
        }
        if bytes != 0 {
            ring.tail.0.store(head, SeqCst);
            wake(&ring.waiting);
        }
    }

    /// Its thread must have ended.
    pub fn release(&self, index: usize) {
        use nix::fcntl::{FallocateFlags as Flags, fallocate};
        if index >= WARM_RINGS {
            let start = (RINGS_OFFSET + index * RING_BYTES) as i64;
            fallocate(
                &self.file,
                Flags::FALLOC_FL_PUNCH_HOLE | Flags::FALLOC_FL_KEEP_SIZE,
                start,
                RING_BYTES as i64,
            )
            .ok();
        }
        let ring = &self.header().rings[index];
        ring.head.0.store(0, Relaxed);
        ring.tail.0.store(0, Relaxed);
        ring.state.store(ring_state::FREE, Release);
    }

    /// Sleeps until a ring is filling up, or the time is over.
    pub fn sleep(&self, time: Duration) {
        self.header().sleeping.store(1, SeqCst);
        if !self.rings_in_use().any(|(_, ring)| {
            ring.waiting.load(SeqCst) != 0 && ring.head.0.load(Relaxed) != ring.tail.0.load(Relaxed)
        }) {
            futex(&self.header().sleeping, libc::FUTEX_WAIT, time);
        }
        self.header().sleeping.store(0, Relaxed);
    }

    pub fn wake_recorder(&self) {
        wake(&self.header().sleeping);
    }

    /// From now on no thread waits for room.
    pub fn close(&self) {
        self.header().closed.store(1, SeqCst);
        self.rings_in_use().for_each(|(_, ring)| wake(&ring.waiting));
    }
}
