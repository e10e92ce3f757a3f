//! A thread's end of its ring. A full ring makes the thread wait; no event is ever dropped.

use core::arch::asm;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use crate::wire::events::{
    Channel, Head, MAX_PAYLOAD_WORDS, MAX_TEXT_BYTES, RING_WORDS, RINGS_OFFSET, RingHeader, Shared, Tag,
    ring_state,
};
use crate::{link, memory, sys};

/// `recorder/java/Ring.java` reads and writes the fields by their offsets.
#[repr(C)]
pub struct Ring {
    shared: &'static Shared,
    header: &'static RingHeader,
    words: *mut u64,
    /// Words written so far.
    pub head: u64,
    /// How far `head` can go before the end of the ring, or before it is time to look at the reader.
    limit: u64,
}

const _: () = assert!(core::mem::offset_of!(RingHeader, serial) == 144, "Ring.java has this offset");

impl Ring {
    /// Virtual threads can end faster than the recorder hands their rings back.
    pub fn wait_for_one() -> Option<()> {
        let shared = link::shared()?;
        let any = |state: u32| shared.rings.iter().any(|ring| ring.state.load(Relaxed) == state);
        while !any(ring_state::FREE) && any(ring_state::ENDED) && shared.closed.load(Relaxed) == 0 {
            (!sys::is_gone(shared.recorder_pid.load(Relaxed))).then_some(())?;
            sys::wait_on(&AtomicU32::new(1));
        }
        Some(())
    }

    pub fn open(ancestor: u32) -> Option<Self> {
        let (shared, process) = (link::shared()?, link::process()?);
        let claim = |ring: &RingHeader| {
            ring.state.load(Relaxed) == ring_state::FREE
                && ring.state.compare_exchange(ring_state::FREE, ring_state::CLAIMED, AcqRel, Relaxed).is_ok()
        };
        let Some(index) = shared.rings.iter().position(claim) else {
            shared.threads_missed.fetch_add(1, Relaxed);
            return None;
        };
        let header = &shared.rings[index];
        header.process.store(process, Relaxed);
        header.tid.store(sys::tid(), Relaxed);
        header.serial.store(shared.last_serial.fetch_add(1, Relaxed) + 1, Relaxed);
        header.ancestor.store(ancestor, Relaxed);
        header.name.iter().zip(sys::thread_name()).for_each(|(word, part)| word.store(part, Relaxed));
        shared.rings_used.fetch_max(index as u32 + 1, Release);
        header.state.store(ring_state::OPEN, Release);
        let words = (shared as *const Shared as usize + RINGS_OFFSET + index * RING_WORDS * 8) as *mut u64;
        let ring = Self { shared, header, words, head: 0, limit: 0 };
        if index >= 64 {
            // Threads are coming faster than their rings are handed back.
            ring.wake_recorder();
        }
        Some(ring)
    }

    pub fn serial(&self) -> u32 {
        self.header.serial.load(Relaxed)
    }

    pub fn end(&self) {
        self.header.state.store(ring_state::ENDED, Release);
    }

    /// Takes step numbers, and gives the last.
    #[inline]
    pub fn tick(&self, count: u8) -> u64 {
        self.shared.steps.0.fetch_add(count.into(), Relaxed) + u64::from(count)
    }

    /// Lets the recorder see all that was written.
    #[inline]
    pub fn publish(&self) {
        self.header.head.0.store(self.head, Release);
    }

    /// Begins a record, and gives its payload to fill. `None` once the recorder is gone.
    #[inline]
    pub fn record(&mut self, tag: Tag, plan: u16, index: u32, payload_words: usize) -> Option<&mut [u64]> {
        let words = payload_words + 1;
        if self.head + words as u64 > self.limit {
            self.make_room(words)?;
        }
        self.claim_ahead(words);
        let record = self.advance(words);
        record[0] = Head::new(tag, plan, index, payload_words).0;
        Some(&mut record[1..])
    }

    #[inline]
    pub fn send<const N: usize>(&mut self, tag: Tag, plan: u16, index: u32, payload: [u64; N]) -> Option<()> {
        self.record(tag, plan, index, N)?.copy_from_slice(&payload);
        Some(())
    }

    /// Sends a payload of any length. Only its last part has `tag`.
    #[inline]
    pub fn send_in_parts(&mut self, tag: Tag, plan: u16, index: u32, payload: &[u64]) -> Option<()> {
        let mut parts = payload.chunks(MAX_PAYLOAD_WORDS).peekable();
        while let Some(part) = parts.next() {
            let tag = if parts.peek().is_some() { Tag::SnapshotPart } else { tag };
            self.record(tag, plan, index, part.len())?.copy_from_slice(part);
        }
        Some(())
    }

    /// Sends two words, then bytes.
    pub fn send_bytes(&mut self, tag: Tag, index: u32, leading: [u64; 2], text: &[u8]) -> Option<()> {
        let payload = self.record(tag, 0, index, 2 + text.len().div_ceil(8))?;
        payload[..2].copy_from_slice(&leading);
        memory::bytes_of_mut(&mut payload[2..])[..text.len()].copy_from_slice(text);
        Some(())
    }

    /// Sends a text as a step of its own, as much of it as a record holds.
    pub fn send_text(&mut self, channel: Channel, text: &[u8]) -> Option<()> {
        let text = &text[..text.len().min(MAX_TEXT_BYTES)];
        self.send_bytes(Tag::Printed, channel as u32, [self.tick(1), text.len() as u64], text)
    }

    /// The ring's lines are in the recorder's cache, and a write would wait for each to come over.
    #[inline]
    fn claim_ahead(&self, words: usize) {
        const AHEAD_WORDS: usize = 256;
        const LINE_WORDS: usize = 8;
        for word in (0..words).step_by(LINE_WORDS) {
            let address = self.words.wrapping_add((self.head as usize + AHEAD_WORDS + word) % RING_WORDS);
            // SAFETY: it is a hint, which never faults.
            unsafe { asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags, readonly)) };
        }
    }

    #[inline]
    fn advance(&mut self, words: usize) -> &mut [u64] {
        let at = self.head as usize % RING_WORDS;
        self.head += words as u64;
        // SAFETY: `make_room` saw that these words are in the ring and that the recorder has read them.
        unsafe { core::slice::from_raw_parts_mut(self.words.add(at), words) }
    }

    #[cold]
    pub fn make_room(&mut self, words: usize) -> Option<()> {
        const RING: u64 = RING_WORDS as u64;
        let to_end = RING - self.head % RING;
        let padding = if to_end < words as u64 { to_end } else { 0 };
        let needed = self.head + padding + words as u64;
        self.publish();
        let tail = loop {
            if self.shared.closed.load(Relaxed) != 0 {
                return None;
            }
            let tail = self.header.tail.0.load(Acquire);
            if self.head - tail >= RING / 4 {
                self.wake_recorder();
            }
            if needed <= tail + RING {
                break tail;
            }
            self.header.waiting.store(1, SeqCst);
            if self.header.tail.0.load(SeqCst) == tail {
                sys::wait_on(&self.header.waiting);
            }
            let is_stuck = self.header.tail.0.load(Acquire) == tail;
            if is_stuck && sys::is_gone(self.shared.recorder_pid.load(Relaxed)) {
                return None;
            }
        };
        if padding != 0 {
            self.advance(padding as usize)[0] = Head::new(Tag::Padding, 0, 0, padding as usize - 1).0;
        }
        let ring_end = self.head - self.head % RING + RING;
        self.limit = ring_end.min(tail + RING).min(needed + RING / 4);
        Some(())
    }

    fn wake_recorder(&self) {
        if self.shared.sleeping.swap(0, SeqCst) != 0 {
            sys::wake(&self.shared.sleeping);
        }
    }
}
