//! This process's tie to the recorder: questions over a socket, and the shared event memory.
//! No descriptor stays open, since the program may count or close them.

use alloc::vec;
use alloc::vec::Vec;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

use crate::environment;
use crate::sys::{self, EINTR, Fd, number};
use crate::wire::control::{Question, role};
use crate::wire::events::{SHARED_BYTES, Shared};
use crate::wire::message::Write;

static SESSION: [AtomicU8; 64] = [const { AtomicU8::new(0) }; 64];
static ROLE: AtomicU64 = AtomicU64::new(0);
static SHARED: AtomicUsize = AtomicUsize::new(0);
static IDENTITY: AtomicUsize = AtomicUsize::new(0);

/// A fork wipes it, which tells the child to introduce itself.
struct Identity {
    process: AtomicU32,
    pid: AtomicU32,
}

fn identity() -> Option<&'static Identity> {
    // SAFETY: it is 0, or a zeroed page that is never unmapped.
    unsafe { (IDENTITY.load(Acquire) as *const Identity).as_ref() }
}

#[inline]
pub fn shared() -> Option<&'static Shared> {
    // SAFETY: it is 0, or a mapping that is never unmapped and begins with these atomics.
    unsafe { (SHARED.load(Acquire) as *const Shared).as_ref() }
}

pub fn has_role(wanted: u64) -> bool {
    ROLE.load(Relaxed) & wanted != 0
}

/// The child of a `vfork` shares our memory without being us.
pub fn is_borrowed_memory() -> bool {
    identity().map(|identity| identity.pid.load(Relaxed)).is_some_and(|pid| pid != 0 && pid != sys::pid())
}

/// The name of the recorder's socket.
pub fn session() -> impl Iterator<Item = u8> + Clone {
    SESSION.iter().map(|byte| byte.load(Relaxed)).take_while(|byte| *byte != 0)
}

pub fn introduce() -> Option<()> {
    SESSION.iter().zip(environment::take_session()?).for_each(|(kept, byte)| kept.store(*byte, Relaxed));
    let ([process, given_role], memory) = ask(Question::Started, 0, None)?;
    if given_role & (role::RECORDED | role::REPORTS) != 0 {
        IDENTITY.store(sys::map_wiped_on_fork(sys::PAGE)?, Release);
        identity()?.process.store(process as u32, Relaxed);
        identity()?.pid.store(sys::pid(), Relaxed);
        SHARED.store(memory?.map_shared(SHARED_BYTES)?, Release);
        ROLE.store(given_role, Relaxed);
    }
    Some(())
}

/// The recorder's number for this process.
pub fn process() -> Option<u32> {
    let identity = identity()?;
    if identity.pid.load(Acquire) == 0 {
        let ([process, _], _) = ask(Question::Forked, 0, None)?;
        identity.process.store(process as u32, Relaxed);
        identity.pid.store(sys::pid(), Release);
    }
    Some(identity.process.load(Relaxed))
}

#[repr(C)]
struct MessageHeader {
    name: [usize; 2],
    parts: *mut [usize; 2],
    part_count: usize,
    control: *mut Rights,
    control_bytes: usize,
    flags: usize,
}

#[repr(C)]
struct Rights {
    bytes: usize,
    level_and_type: [i32; 2],
    fd: i32,
}

pub fn ask(question: Question, detail: u64, file: Option<&Fd>) -> Option<([u64; 2], Option<Fd>)> {
    const SEND_NO_SIGNAL: usize = 0x4000;
    const RECEIVE_CLOEXEC: usize = 0x4000_0000;
    let socket = connect()?;
    let mut words = [question as u64, detail];
    let mut part = [words.as_mut_ptr() as usize, size_of_val(&words)];
    let mut rights = Rights { bytes: 20, level_and_type: [1, 1], fd: file.map_or(-1, |file| file.0) };
    let mut exchange = |number: usize, flags: usize, with_rights: bool| loop {
        let control_bytes = if with_rights { size_of::<Rights>() } else { 0 };
        let mut message = MessageHeader {
            name: [0; 2],
            parts: &mut part,
            part_count: 1,
            control: &mut rights,
            control_bytes,
            flags: 0,
        };
        // SAFETY: `MessageHeader` is the kernel's `msghdr`, and all that it points at is live.
        match unsafe { sys::call(number, [socket.0 as usize, &raw mut message as usize, flags]) } {
            EINTR => {}
            bytes => break (bytes == 16).then_some(message.control_bytes != 0),
        }
    };
    exchange(number::SENDMSG, SEND_NO_SIGNAL, file.is_some())?;
    let has_file = exchange(number::RECVMSG, RECEIVE_CLOEXEC, true)?;
    Some((words, has_file.then(|| Fd(rights.fd))))
}

/// Asks with a message, which `write` continues after the topic. Gives the answer's words, and its message
/// if it has one. Unlike `ask`, this allocates.
pub fn ask_about(
    question: Question,
    topic: u32,
    write: impl FnOnce(&mut Vec<u8>),
) -> Option<([u64; 2], Option<Vec<u8>>)> {
    let mut message = Vec::new();
    message.number(topic);
    write(&mut message);
    let (words, file) = ask(question, 0, Some(&Fd::holding(&message)?))?;
    let read = |file: Fd| {
        let mut answer = vec![0; words[0] as usize];
        file.read_start(&mut answer).map(|()| answer)
    };
    Some((words, file.and_then(read)))
}

fn connect() -> Option<Fd> {
    const UNIX: u8 = 1;
    const SEQPACKET_CLOEXEC: usize = 0o2_000_005;
    // The family, then a NUL that makes the name abstract.
    let mut address = [0; 3 + 64];
    address[0] = UNIX;
    let mut length = 3;
    for byte in session() {
        address[length] = byte;
        length += 1;
    }
    if length == 3 {
        return None;
    }
    // SAFETY: it takes only numbers.
    let socket = Fd::from_result(unsafe { sys::call(number::SOCKET, [UNIX.into(), SEQPACKET_CLOEXEC, 0]) })?;
    loop {
        // SAFETY: `length` bytes of the address are readable.
        match unsafe { sys::call(number::CONNECT, [socket.0 as usize, address.as_ptr() as usize, length]) } {
            EINTR => {}
            result => return (result == 0).then_some(socket),
        }
    }
}
