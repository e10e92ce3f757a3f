//! Copies what the program prints, from inside the process. A pipe in between would change what
//! `isatty` says, and with it colours and buffering.

use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU64, AtomicUsize};

use crate::next::{self, interpose};
use crate::plan::Plan;
use crate::thread::{self, Thread};
use crate::wire::control::role;
use crate::wire::events::{Channel, MAX_TEXT_BYTES, Tag};
use crate::{link, local, memory, modules, sys};

pub struct Printing {
    /// The thread printed through Rust's macros, which a test runner may have captured.
    pub may_be_captured: bool,
}

impl Thread {
    fn send_printed(&mut self, channel: Channel, address: u64, length: u64) -> Option<()> {
        const MOST: u64 = MAX_TEXT_BYTES as u64;
        for done in (0..length).step_by(MOST as usize) {
            let (step, count) = (self.ring.tick(1), (length - done).min(MOST) as usize);
            let payload = self.ring.record(Tag::Printed, 0, channel as u32, 2 + count.div_ceil(8))?;
            let copied = memory::read(address + done, &mut memory::bytes_of_mut(&mut payload[2..])[..count]);
            payload[..2].copy_from_slice(&[step, copied.map_or(0, |()| count as u64)]);
        }
        Some(())
    }

    /// The name is a pointer and a length, at the end of so many pointers.
    pub fn announce_test(&mut self, plan: Plan, test: u64, hops: u8) -> Option<()> {
        const MAX_NAME_BYTES: u64 = 1024;
        self.collect_output(plan)?;
        let name = (0..hops).try_fold(test, |holder, _| memory::word(holder))?;
        self.send_printed(
            Channel::TestName,
            memory::word(name)?,
            memory::word(name + 8)?.min(MAX_NAME_BYTES),
        )?;
        // Each test is kept or dropped by itself.
        self.watches.restart(&mut self.ring)
    }

    /// Picks up what the line that just ended left in a buffer.
    #[inline]
    pub fn collect_output(&mut self, plan: Plan) -> Option<()> {
        if self.printing.may_be_captured {
            self.collect_captured(true)?;
        }
        if plan.uses_stdio != 0 && STDOUT.load(Relaxed) != 0 {
            self.collect_buffered()?;
        }
        Some(())
    }

    /// A panic's report is captured too, but the outcome already says it.
    pub fn skip_captured_panic(&mut self) {
        self.collect_captured(self.printing.may_be_captured);
    }

    #[cold]
    fn collect_captured(&mut self, is_wanted: bool) -> Option<()> {
        let buffer = local::get().capture.load(Relaxed);
        let Some((address, length)) = captured_bytes(buffer) else { return Some(()) };
        self.printing.may_be_captured = false;
        let sent = sent_of(buffer).fetch_max(length, Relaxed);
        if is_wanted && sent < length {
            self.send_printed(Channel::Captured, address + sent, length - sent)?;
        }
        Some(())
    }

    #[inline]
    fn collect_buffered(&mut self) -> Option<()> {
        // SAFETY: `watch_stdio` stored the address of glibc's own `stdout`, which is never freed.
        let file = unsafe { &*(STDOUT.load(Relaxed) as *const File) };
        let (start, end) = (file.write_start.load(Relaxed), file.write_end.load(Relaxed));
        let waiting = end.saturating_sub(start);
        if waiting > BUFFERED_SENT.load(Relaxed) {
            let sent = BUFFERED_SENT.swap(waiting, Relaxed).min(waiting);
            self.send_printed(Channel::Stdout, start + sent, waiting - sent)?;
        }
        Some(())
    }
}

fn written(fd: c_int, address: u64, length: isize) {
    let is_wanted = modules::is_recording() || fd == 1 && link::has_role(role::REPORTS);
    if is_wanted && length > 0 && matches!(fd, 1 | 2) {
        let channel = if fd == 1 { Channel::Stdout } else { Channel::Stderr };
        thread::with(|thread| match thread.python.is_some() && thread.stack.depth == 0 {
            // What Python prints was copied before it was buffered.
            true => Some(()),
            false => thread.send_printed(channel, address, length as u64),
        });
    }
}

interpose! {
    fn write(fd: c_int, address: u64, length: usize) -> isize = |real| {
        let done = real(fd, address, length);
        written(fd, address, done);
        done
    };

    fn writev(fd: c_int, parts: *const [u64; 2], count: c_int) -> isize = |real| {
        let done = real(fd, parts, count);
        let mut left = done;
        for index in (0..count as usize).take_while(|_| done > 0) {
            // SAFETY: the kernel has just read these parts.
            let [address, length] = unsafe { parts.add(index).read() };
            written(fd, address, left.min(length as isize));
            left -= length as isize;
        }
        done
    };
}

/// How much of each capture buffer was sent. The threads of a test share one buffer.
static CAPTURED_SENT: [(AtomicU64, AtomicU64); 1024] =
    [const { (AtomicU64::new(0), AtomicU64::new(0)) }; 1024];

fn sent_of(buffer: u64) -> &'static AtomicU64 {
    let (owner, sent) = &CAPTURED_SENT[(buffer.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize];
    if owner.swap(buffer, Relaxed) != buffer {
        sent.store(captured_bytes(buffer).map_or(0, |(_, length)| length), Relaxed);
    }
    sent
}

pub fn capture_into(buffer: u64) {
    local::get().capture.store(buffer, Relaxed);
    if let Some((_, 0)) = captured_bytes(buffer) {
        sent_of(buffer).store(0, Relaxed);
    }
}

/// Reads an `Arc<Mutex<Vec<u8>>>`, unless it is locked: two counts, the lock, then the vector,
/// whose fields are told apart by length <= capacity < address.
fn captured_bytes(buffer: u64) -> Option<(u64, u64)> {
    let mut words = [0; 6];
    memory::read(buffer, memory::bytes_of_mut(&mut words))?;
    let [_, _, lock, vector @ ..] = words;
    (lock as u32 == 0).then_some((vector.into_iter().max()?, vector.into_iter().min()?))
}

/// The start of glibc's `FILE`, which its ABI fixes.
#[repr(C)]
struct File {
    before: [u64; 4],
    write_start: AtomicU64,
    write_end: AtomicU64,
    between: [u64; 8],
    fd: c_int,
}

static STDOUT: AtomicUsize = AtomicUsize::new(0);
static FILE_WRITE: AtomicUsize = AtomicUsize::new(0);
/// How much of what waits in `stdout`'s buffer was sent.
static BUFFERED_SENT: AtomicU64 = AtomicU64::new(0);

/// glibc's streams do not call `write` by name, so their table of operations is changed instead.
pub fn watch_stdio() {
    const TABLE_WORDS: usize = 21;
    let find = |name| next::symbol(next::NEXT, name);
    let (table, real) = (find(c"_IO_file_jumps"), find(c"_IO_file_write"));
    if table == 0 || real == 0 || FILE_WRITE.swap(real, Relaxed) != 0 {
        return;
    }
    let mut entries = (table..).step_by(8).take(TABLE_WORDS);
    let Some(entry) = entries.find(|entry| memory::word(*entry as u64) == Some(real as u64)) else { return };
    // SAFETY: the page only becomes writable, and the new entry has the old one's signature.
    unsafe {
        if sys::protect(entry, entry + 8, sys::READ_WRITE) {
            (entry as *mut usize).write(file_write as *const () as usize);
            STDOUT.store(find(c"_IO_2_1_stdout_"), Relaxed);
        }
    }
}

extern "C" fn file_write(file: &File, address: u64, length: isize) -> isize {
    // SAFETY: `watch_stdio` stored `_IO_file_write` before it installed this function.
    let real: extern "C" fn(&File, u64, isize) -> isize =
        unsafe { core::mem::transmute(FILE_WRITE.load(Relaxed)) };
    let is_stdout = file as *const File as usize == STDOUT.load(Relaxed);
    let flushes_buffer = is_stdout && address == file.write_start.load(Relaxed);
    let done = real(file, address, length);
    let sent = if flushes_buffer { BUFFERED_SENT.swap(0, Relaxed) } else { 0 };
    written(file.fd, address + sent, done - sent as isize);
    if is_stdout {
        // A C++ test runner flushes when a test begins, and each test is kept or dropped by itself.
        thread::with(|thread| thread.watches.restart(&mut thread.ring));
    }
    done
}
