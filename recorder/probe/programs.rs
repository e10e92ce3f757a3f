//! Finds the file that starting a program would run, and whether that will load the probe.

use core::ffi::{CStr, c_int};

use crate::environment;
use crate::scratch::Text;
use crate::sys::{self, Fd, number};

const PATH_BYTES: usize = 4096;
/// The kernel reads this much of a script, and follows this many scripts to an interpreter.
const HEAD_BYTES: usize = 256;
const MOST_SCRIPTS: usize = 5;
const GLIBC_LINKER: &[u8] = b"/ld-linux-x86-64.so.2\0";

#[derive(Clone, Copy)]
pub enum Program<'a> {
    Path(&'a CStr),
    /// Looked up in PATH, unless it has a slash.
    Command(&'a CStr),
    Open(c_int),
}

/// The binary that runs: the program itself, or a script's interpreter.
pub struct Binary {
    pub file: Fd,
    pub loads_probe: bool,
}

impl Program<'_> {
    #[inline(never)]
    pub fn binary(self) -> Option<Binary> {
        let mut file = self.open()?;
        for _ in 0..=MOST_SCRIPTS {
            let mut head = [0; HEAD_BYTES + 1];
            read_at(&file, 0, &mut head[..HEAD_BYTES]);
            let Some(line) = head.strip_prefix(b"#!") else {
                let loads_probe = has_glibc_linker(&file, &head) && !gains_privileges(&file);
                return Some(Binary { file, loads_probe });
            };
            let interpreter = line.split(|byte| b" \t\n\0".contains(byte)).find(|word| !word.is_empty())?;
            file = open_executable(Text::new(&mut [0; HEAD_BYTES]).finish(interpreter.iter().copied())?)?;
        }
        None
    }

    fn open(self) -> Option<Fd> {
        match self {
            Self::Command(name) if !name.to_bytes().contains(&b'/') => search(name.to_bytes()),
            Self::Path(path) | Self::Command(path) => open_executable(path),
            // It may have been opened with `O_PATH`, which cannot be read.
            Self::Open(fd) => {
                let digits = (0..=fd.checked_ilog10().unwrap_or(0))
                    .rev()
                    .map(|place| b'0' + (fd / 10_i32.pow(place)).rem_euclid(10) as u8);
                open_executable(
                    Text::new(&mut [0; 32]).finish(b"/proc/self/fd/".iter().copied().chain(digits))?,
                )
            }
        }
    }
}

/// As the C library does it: in the caller's PATH, not the child's.
#[inline(never)]
fn search(name: &[u8]) -> Option<Fd> {
    let folders = environment::value(environment::current(), c"PATH").unwrap_or(b"/bin:/usr/bin");
    let mut room = [0; PATH_BYTES];
    let found = folders.split(|byte| *byte == b':').find_map(|folder| {
        let parts: [&[u8]; 3] = [if folder.is_empty() { b"." } else { folder }, b"/", name];
        let path = Text::new(&mut room).finish(parts.into_iter().flatten().copied())?;
        is_executable(path).then(|| Fd::open(path))
    });
    found.flatten()
}

/// Opening a device or a named pipe could have an effect of its own.
fn open_executable(path: &CStr) -> Option<Fd> {
    is_executable(path).then(|| Fd::open(path))?
}

fn is_executable(path: &CStr) -> bool {
    const EXECUTE: usize = 1;
    let is_regular = mode(number::STAT, path.as_ptr() as usize) & 0o170_000 == 0o100_000;
    // SAFETY: the path ends in a NUL.
    is_regular && unsafe { sys::call(number::ACCESS, [path.as_ptr() as usize, EXECUTE]) } == 0
}

/// `st_mode` of a path or a descriptor, or 0.
fn mode(call: usize, file: usize) -> u32 {
    let mut facts = [0_u64; 18];
    // SAFETY: that is the size of a `stat`, and the kernel checks the other argument.
    unsafe { sys::call(call, [file, facts.as_mut_ptr() as usize]) };
    facts[3] as u32
}

/// What the file lacks of `buffer` stays as it is.
fn read_at(file: &Fd, offset: u64, buffer: &mut [u8]) {
    let arguments = [file.0 as usize, buffer.as_mut_ptr() as usize, buffer.len(), offset as usize];
    // SAFETY: the kernel writes at most the buffer's length.
    while unsafe { sys::call(number::PREAD, arguments) } == sys::EINTR {}
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte))
}

fn has_glibc_linker(file: &Fd, head: &[u8; HEAD_BYTES + 1]) -> bool {
    const X86_64: u64 = 62;
    const INTERPRETER: u64 = 3;
    const SEGMENT_BYTES: usize = 56;
    if !head.starts_with(b"\x7fELF\x02") || little_endian(&head[18..20]) != X86_64 {
        return false;
    }
    let (table, count) = (little_endian(&head[32..40]), little_endian(&head[56..58]));
    let mut segments = (0..count).map(|index| {
        let mut segment = [0; SEGMENT_BYTES];
        read_at(file, table.wrapping_add(index * SEGMENT_BYTES as u64), &mut segment);
        segment
    });
    segments.find(|segment| little_endian(&segment[..4]) == INTERPRETER).is_some_and(|segment| {
        // A linker that was renamed in place has padding behind its name.
        let mut path = [0; 2 * HEAD_BYTES];
        read_at(file, little_endian(&segment[8..16]), &mut path);
        CStr::from_bytes_until_nul(&path).is_ok_and(|path| path.to_bytes_with_nul().ends_with(GLIBC_LINKER))
    })
}

/// The dynamic linker of such a program ignores `LD_PRELOAD`.
fn gains_privileges(file: &Fd) -> bool {
    const SET_USER_OR_GROUP: u32 = 0o6000;
    // SAFETY: these take no arguments.
    let id = |call| unsafe { sys::call(call, []) };
    // SAFETY: the name ends in a NUL, and with no room only the size is asked for.
    let capabilities =
        unsafe { sys::call(number::FGETXATTR, [file.0 as usize, c"security.capability".as_ptr() as usize]) };
    mode(number::FSTAT, file.0 as usize) & SET_USER_OR_GROUP != 0
        || capabilities > 0
        || id(number::GETUID) != id(number::GETEUID)
        || id(number::GETGID) != id(number::GETEGID)
}
