//! System calls, made directly so that `errno` stays as the program left it.

use core::arch::asm;
use core::ffi::CStr;
use core::ops::{Deref, DerefMut};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicUsize};

pub const PAGE: usize = 4096;
pub const READ_WRITE: usize = 3;
pub const READ_EXECUTE: usize = 5;
pub const EINTR: isize = -4;
const ESRCH: isize = -3;
const PRIVATE_ANONYMOUS: usize = 0x22;
const NORESERVE: usize = 0x4000;
const FIXED_NOREPLACE: usize = 0x10_0000;

pub mod number {
    pub const WRITE: usize = 1;
    pub const OPEN: usize = 2;
    pub const CLOSE: usize = 3;
    pub const STAT: usize = 4;
    pub const FSTAT: usize = 5;
    pub const MMAP: usize = 9;
    pub const MPROTECT: usize = 10;
    pub const MUNMAP: usize = 11;
    pub const SIGPROCMASK: usize = 14;
    pub const PREAD: usize = 17;
    pub const ACCESS: usize = 21;
    pub const MREMAP: usize = 25;
    pub const MADVISE: usize = 28;
    pub const GETPID: usize = 39;
    pub const SOCKET: usize = 41;
    pub const CONNECT: usize = 42;
    pub const SENDMSG: usize = 46;
    pub const RECVMSG: usize = 47;
    pub const KILL: usize = 62;
    pub const GETUID: usize = 102;
    pub const GETGID: usize = 104;
    pub const GETEUID: usize = 107;
    pub const GETEGID: usize = 108;
    pub const PRCTL: usize = 157;
    pub const GETTID: usize = 186;
    pub const FGETXATTR: usize = 193;
    pub const FUTEX: usize = 202;
    pub const EXIT_GROUP: usize = 231;
    pub const TGSIGQUEUEINFO: usize = 297;
    pub const MEMFD_CREATE: usize = 319;
}

/// # Safety
/// The arguments must be what the kernel expects for that call.
#[inline]
pub unsafe fn call<const N: usize>(number: usize, given: [usize; N]) -> isize {
    let mut args = [0; 6];
    args[..N].copy_from_slice(&given);
    let result;
    // SAFETY: the caller vouches for the arguments; the kernel changes only rax, rcx and r11.
    unsafe {
        asm!("syscall", inlateout("rax") number => result, in("rdi") args[0], in("rsi") args[1],
            in("rdx") args[2], in("r10") args[3], in("r8") args[4], in("r9") args[5],
            lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    result
}

pub fn pid() -> u32 {
    // SAFETY: it takes no arguments.
    unsafe { call(number::GETPID, []) as u32 }
}

pub fn tid() -> u32 {
    // SAFETY: it takes no arguments.
    unsafe { call(number::GETTID, []) as u32 }
}

pub fn is_gone(pid: u32) -> bool {
    // SAFETY: signal 0 only asks whether the process exists.
    unsafe { call(number::KILL, [pid as usize, 0]) == ESRCH }
}

pub fn is_readable(address: usize) -> bool {
    const EFAULT: isize = -14;
    // SAFETY: the kernel only reads what it takes for a path, and says if it cannot.
    unsafe { call(number::ACCESS, [address, 0]) != EFAULT }
}

pub fn thread_name() -> [u64; 2] {
    const GET_NAME: usize = 16;
    let mut name = [0; 2];
    // SAFETY: a thread's name is at most 16 bytes.
    unsafe { call(number::PRCTL, [GET_NAME, name.as_mut_ptr() as usize]) };
    name
}

pub fn die(message: &[u8]) -> ! {
    loop {
        // SAFETY: the message is readable, and the second call takes only a number.
        unsafe {
            call(number::WRITE, [2, message.as_ptr() as usize, message.len()]);
            call(number::EXIT_GROUP, [125]);
        }
    }
}

/// Sleeps while the word is 1, for a tenth of a second at most.
pub fn wait_on(word: &AtomicU32) {
    let timeout = [0_u64, 100_000_000];
    // SAFETY: both pointers are to live values.
    unsafe { call(number::FUTEX, [word.as_ptr() as usize, 0, 1, timeout.as_ptr() as usize]) };
}

pub fn wake(word: &AtomicU32) {
    // SAFETY: the pointer is to a live word.
    unsafe { call(number::FUTEX, [word.as_ptr() as usize, 1, 1]) };
}

pub fn block_signals(signals: u64, blocked: bool) {
    let how = usize::from(!blocked);
    // SAFETY: the kernel's signal set is one word.
    unsafe { call(number::SIGPROCMASK, [how, &raw const signals as usize, 0, 8]) };
}

pub struct Fd(pub i32);

impl Fd {
    pub fn from_result(result: isize) -> Option<Self> {
        (result >= 0).then(|| Self(result as i32))
    }

    pub fn open(path: &CStr) -> Option<Self> {
        const CLOEXEC_NONBLOCK: usize = 0o2_004_000;
        // SAFETY: the path ends in a NUL.
        Self::from_result(unsafe { call(number::OPEN, [path.as_ptr() as usize, CLOEXEC_NONBLOCK]) })
    }

    /// A file in memory with this content.
    pub fn holding(mut bytes: &[u8]) -> Option<Self> {
        const CLOEXEC: usize = 1;
        // SAFETY: the name ends in a NUL.
        let file = Self::from_result(unsafe {
            call(number::MEMFD_CREATE, [c"backstory".as_ptr() as usize, CLOEXEC])
        })?;
        while !bytes.is_empty() {
            // SAFETY: the bytes are readable.
            match unsafe { call(number::WRITE, [file.0 as usize, bytes.as_ptr() as usize, bytes.len()]) } {
                EINTR => {}
                ..=0 => return None,
                count => bytes = &bytes[count as usize..],
            }
        }
        Some(file)
    }

    pub fn read_start(&self, buffer: &mut [u8]) -> Option<()> {
        let mut done = 0;
        while done < buffer.len() {
            let rest = &mut buffer[done..];
            let args = [self.0 as usize, rest.as_mut_ptr() as usize, rest.len(), done];
            // SAFETY: the kernel writes at most the length of `rest`.
            match unsafe { call(number::PREAD, args) } {
                EINTR => {}
                ..=0 => return None,
                count => done += count as usize,
            }
        }
        Some(())
    }

    pub fn map_shared(&self, bytes: usize) -> Option<usize> {
        const DONTDUMP: usize = 16;
        // SAFETY: the kernel picks a free address.
        let start = mapped(unsafe { call(number::MMAP, [0, bytes, READ_WRITE, 1, self.0 as usize, 0]) })?;
        // SAFETY: it only keeps the new mapping out of core dumps.
        unsafe { call(number::MADVISE, [start, bytes, DONTDUMP]) };
        Some(start)
    }
}

impl Drop for Fd {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        unsafe { call(number::CLOSE, [self.0 as usize]) };
    }
}

fn mapped(result: isize) -> Option<usize> {
    (result > 0).then_some(result as usize)
}

pub fn map_zeroed(bytes: usize) -> Option<usize> {
    // SAFETY: the kernel picks a free address.
    mapped(unsafe { call(number::MMAP, [0, bytes, READ_WRITE, PRIVATE_ANONYMOUS | NORESERVE, usize::MAX]) })
}

/// Memory that reads as zeros again in the child of any kind of fork.
pub fn map_wiped_on_fork(bytes: usize) -> Option<usize> {
    const WIPEONFORK: usize = 18;
    let start = map_zeroed(bytes)?;
    // SAFETY: the mapping is new, and ours.
    (unsafe { call(number::MADVISE, [start, bytes, WIPEONFORK]) } == 0).then_some(start)
}

/// Stores the address of what `map` makes, unless another thread is first to store one.
#[cold]
pub fn map_once(place: &AtomicUsize, bytes: usize, map: fn(usize) -> Option<usize>) {
    if let Some(start) = map(bytes)
        && place.compare_exchange(0, start, Relaxed, Relaxed).is_err()
    {
        // SAFETY: nothing has seen this mapping.
        unsafe { unmap(start, bytes) };
    }
}

pub fn map_if_free(start: usize, bytes: usize) -> bool {
    let args = [start, bytes, READ_WRITE, PRIVATE_ANONYMOUS | FIXED_NOREPLACE, usize::MAX];
    // SAFETY: the flag forbids replacing a mapping.
    match mapped(unsafe { call(number::MMAP, args) }) {
        Some(elsewhere) if elsewhere != start => {
            // SAFETY: an old kernel took the address as a hint; the mapping is ours and unused.
            unsafe { unmap(elsewhere, bytes) };
            false
        }
        found => found.is_some(),
    }
}

/// # Safety
/// Nothing may use the range afterwards.
pub unsafe fn unmap(start: usize, bytes: usize) {
    // SAFETY: the caller gives the range up.
    unsafe { call(number::MUNMAP, [start, bytes]) };
}

/// # Safety
/// Whatever uses the range must still be allowed to.
pub unsafe fn protect(start: usize, end: usize, access: usize) -> bool {
    let first_page = start & !(PAGE - 1);
    // SAFETY: the caller vouches for the range.
    unsafe { call(number::MPROTECT, [first_page, end - first_page, access]) == 0 }
}

/// A slice in memory of its own. All zeros is an empty one, and new items are all zeros too.
pub struct Growable<T: Zeroable> {
    start: *mut T,
    capacity: usize,
}

/// # Safety
/// All zeros must be a valid value.
pub unsafe trait Zeroable {}

// SAFETY: 0 is a number.
unsafe impl Zeroable for u64 {}

impl<T: Zeroable> Growable<T> {
    #[inline]
    pub fn reserve(&mut self, items: usize) -> Option<()> {
        if items <= self.capacity { Some(()) } else { self.grow(items) }
    }

    #[cold]
    fn grow(&mut self, items: usize) -> Option<()> {
        const MAY_MOVE: usize = 1;
        let capacity = items.next_power_of_two().max(1024);
        let (old_bytes, bytes) = (self.capacity * size_of::<T>(), capacity * size_of::<T>());
        let start = if self.capacity == 0 {
            map_zeroed(bytes)?
        } else {
            // SAFETY: the mapping is ours, and `&mut self` shows that nothing borrows it.
            mapped(unsafe { call(number::MREMAP, [self.start as usize, old_bytes, bytes, MAY_MOVE]) })?
        };
        (self.start, self.capacity) = (start as *mut T, capacity);
        Some(())
    }

    fn pointer(&self) -> *mut T {
        if self.start.is_null() { core::ptr::dangling_mut() } else { self.start }
    }
}

impl<T: Zeroable> Deref for Growable<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping holds that many items, each zeros or written through this type.
        unsafe { core::slice::from_raw_parts(self.pointer(), self.capacity) }
    }
}

impl<T: Zeroable> DerefMut for Growable<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the borrow is exclusive.
        unsafe { core::slice::from_raw_parts_mut(self.pointer(), self.capacity) }
    }
}

impl<T: Zeroable> Drop for Growable<T> {
    fn drop(&mut self) {
        if self.capacity != 0 {
            // SAFETY: the mapping is ours, and this is its last use.
            unsafe { unmap(self.start as usize, self.capacity * size_of::<T>()) };
        }
    }
}
