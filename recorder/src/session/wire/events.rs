//! The memory through which events reach the recorder: a header, then one ring per thread.
//!
//! A ring holds records of whole words. Each begins with a [`Head`]. The values that a site saw
//! come before the site's own record.

use core::sync::atomic::{AtomicU32, AtomicU64};

use super::codes;

pub const RINGS: usize = 4096;
pub const RING_WORDS: usize = 1 << 16;
/// A longer snapshot or text travels in parts.
pub const MAX_PAYLOAD_WORDS: usize = 1 << 12;
pub const MAX_TEXT_BYTES: usize = (MAX_PAYLOAD_WORDS - 2) * 8;
pub const RINGS_OFFSET: usize = size_of::<Shared>().next_multiple_of(4096);
pub const SHARED_BYTES: usize = RINGS_OFFSET + RINGS * RING_WORDS * 8;
/// How many values a thread remembers having sent.
pub const WATCHES: usize = 1 << 10;

/// A word with a cache line to itself.
#[repr(C, align(64))]
pub struct Alone(pub AtomicU64);

#[repr(C)]
pub struct Shared {
    /// The last step number given out: the one order of all threads and processes.
    pub steps: Alone,
    pub recorder_pid: AtomicU32,
    /// Set when the recorder takes no more events.
    pub closed: AtomicU32,
    /// A futex that is 1 while the recorder sleeps.
    pub sleeping: AtomicU32,
    /// One past the highest ring ever used.
    pub rings_used: AtomicU32,
    pub last_serial: AtomicU32,
    /// Threads that found every ring taken, and ran unrecorded.
    pub threads_missed: AtomicU32,
    /// 1 while calls count towards the one in which code is to be injected.
    pub injection_is_open: AtomicU32,
    /// How many have counted.
    pub injection_calls: AtomicU64,
    pub rings: [RingHeader; RINGS],
}

pub mod ring_state {
    pub const FREE: u32 = 0;
    pub const CLAIMED: u32 = 1;
    pub const OPEN: u32 = 2;
    pub const ENDED: u32 = 3;
}

#[repr(C)]
pub struct RingHeader {
    /// Words written so far.
    pub head: Alone,
    /// Words read so far.
    pub tail: Alone,
    pub state: AtomicU32,
    /// A futex that is 1 while the thread waits for room.
    pub waiting: AtomicU32,
    pub process: AtomicU32,
    pub tid: AtomicU32,
    /// Unique in the run, unlike the ring's index or the tid.
    pub serial: AtomicU32,
    /// The serial of the nearest recorded thread that led to this one, or 0.
    pub ancestor: AtomicU32,
    pub name: [AtomicU64; 2],
}

codes! {
    pub enum Tag {
        /// Fills the end of the ring, so that no record wraps.
        Padding,
        /// Nothing after this refers to a value sent before it, so decoding can begin here.
        Restart,
        /// Index: a site. Payload: its last step number, if it takes any. An entry adds the frame's
        /// address, and a future's entry its frame id and how many polls came before. An exit
        /// that is no return adds an [`exit`], and a line that is only resumed adds a word.
        Site,
        /// Index: a variable. Payload: its bytes.
        Plain,
        /// Index: a variable. Payload: a watch, then the identity of the object.
        Watched,
        /// Index: a variable. Payload: an [`Absence`].
        Absent,
        /// Payload: the leading words of the next `Snapshot` or `Composed`.
        SnapshotPart,
        /// Index: the watch that now has this value. Payload: a snapshot.
        Snapshot,
        /// Index: how many frames left the top of the stack without ending: after a `longjmp`, or
        /// for another stack.
        Park,
        /// Index: a site in a frame that is not on the stack. Payload: the second of two steps,
        /// and the frame's address.
        Rejoin,
        /// Index: the watch that holds what was thrown, or `NO_WATCH`. Payload: the length of a
        /// type's name, that of a message, and their bytes.
        Thrown,
        /// What was last thrown has left the top frame. Payload: a step.
        Unwound,
        /// Index: a [`Channel`]. Payload: a step, a length and that many bytes.
        Printed,
        /// The next poll is of a task that was spawned at this site. Payload: the spawner's thread
        /// serial with its depth above it, and its frame.
        Spawned,
        /// Index: a variable. Payload: instructions that make its value, then the identity of the object.
        Composed,
    }

    pub enum Absence {
        Moved,
        Freed,
        Unreadable,
        Deleted,
    }

    pub enum Channel {
        Stdout,
        Stderr,
        Captured,
        /// Not output, but the name of the test that begins. With no name, the test has ended.
        TestName,
        /// A status, a test's name and why, with NULs between.
        Verdict,
        ThreadName,
        /// Injected code or what came of it: the name of a stream, a NUL and the text.
        Injected,
    }
}

pub mod exit {
    pub const RETURN: u64 = 0;
    pub const SUSPEND: u64 = 1;
    pub const RAISE: u64 = 2;
}

/// In an object's identity: another thread ran during the line.
pub const CONTENDED: u64 = 1 << 63;
/// The same: the value is no news, and is sent only because decoding may have begun afresh.
pub const RESTATED: u64 = 1 << 62;

pub const NO_WATCH: u32 = (1 << 24) - 1;

#[derive(Clone, Copy, Debug)]
pub struct Head(pub u64);

impl Head {
    pub const MAX_PLANS: usize = 1 << 16;
    pub const MAX_INDEX: usize = 1 << 24;

    #[inline]
    pub fn new(tag: Tag, plan: u16, index: u32, payload_words: usize) -> Self {
        Self(tag as u64 | u64::from(plan) << 4 | u64::from(index) << 20 | (payload_words as u64) << 44)
    }

    #[inline]
    pub fn tag(self) -> Option<Tag> {
        Tag::from_code(self.0 as u8 & 15)
    }

    #[inline]
    pub fn plan(self) -> u16 {
        (self.0 >> 4) as u16
    }

    #[inline]
    pub fn index(self) -> u32 {
        (self.0 >> 20) as u32 & NO_WATCH
    }

    #[inline]
    pub fn payload_words(self) -> usize {
        (self.0 >> 44) as usize
    }
}

/// For the mangled name of a C++ number type: its size, and whether it is signed. A float has no say.
pub fn thrown_number(letter: u8) -> Option<(u8, Option<bool>)> {
    Some(match letter {
        b'a' | b'c' => (1, Some(true)),
        b'b' | b'h' => (1, Some(false)),
        b's' | b't' => (2, Some(letter == b's')),
        b'i' | b'j' => (4, Some(letter == b'i')),
        b'l' | b'x' => (8, Some(true)),
        b'm' | b'y' => (8, Some(false)),
        b'f' => (4, None),
        b'd' => (8, None),
        _ => return None,
    })
}
