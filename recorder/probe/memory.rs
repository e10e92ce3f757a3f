//! Reads the program's memory at addresses that may be wild.
//!
//! The routines between two labels use no stack, so after a fault in one of them the signal handler
//! only has to resume at a `return false`.

use core::arch::global_asm;
use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use crate::wire::plan::SMALL_BYTES;

pub type Small = [u64; SMALL_BYTES / 8];

global_asm!(
    ".macro routine name",
    ".globl \\name",
    ".hidden \\name",
    "\\name:",
    ".endm",
    ".text",
    ".cfi_startproc",
    // The compiler calls these four. The C library's would disturb the vector registers.
    "routine memmove",
    "    mov rax, rdi",
    "    sub rax, rsi",
    "    cmp rax, rdx",
    "    jae memcpy",
    "2:  mov al, [rsi + rdx - 1]",
    "    mov [rdi + rdx - 1], al",
    "    dec rdx",
    "    jnz 2b",
    "    mov rax, rdi",
    "    ret",
    "routine memset",
    "    mov r8, rdi",
    "    mov eax, esi",
    "    mov rcx, rdx",
    "    rep stosb",
    "    mov rax, r8",
    "    ret",
    "routine memcmp",
    "routine bcmp",
    "    xor ecx, ecx",
    "    xor eax, eax",
    "2:  cmp rcx, rdx",
    "    je 3f",
    "    movzx eax, byte ptr [rdi + rcx]",
    "    movzx r8d, byte ptr [rsi + rcx]",
    "    inc rcx",
    "    sub eax, r8d",
    "    jz 2b",
    "3:  ret",
    "routine strlen",
    "    mov rax, -1",
    "2:  inc rax",
    "    cmp byte ptr [rdi + rax], 0",
    "    jne 2b",
    "    ret",
    ".p2align 4",
    "routine backstory_may_fault",
    "routine backstory_word",
    "    mov rdx, [rdi]",
    "    mov eax, 1",
    "    ret",
    ".p2align 4",
    // Returns its destination, which is never 0. It also serves a `memmove` to a lower address.
    "routine memcpy",
    "routine backstory_copy",
    "    mov rax, rdi",
    "    cmp rdx, 16",
    "    ja 5f",
    "    cmp edx, 8",
    "    jb 2f",
    "    mov rcx, [rsi]",
    "    mov r8, [rsi + rdx - 8]",
    "    mov [rdi], rcx",
    "    mov [rdi + rdx - 8], r8",
    "    ret",
    "2:  cmp edx, 4",
    "    jb 3f",
    "    mov ecx, [rsi]",
    "    mov r8d, [rsi + rdx - 4]",
    "    mov [rdi], ecx",
    "    mov [rdi + rdx - 4], r8d",
    "    ret",
    "3:  test edx, edx",
    "    jz 4f",
    "    mov cl, [rsi]",
    "    mov [rdi], cl",
    "    inc rsi",
    "    inc rdi",
    "    dec edx",
    "    jmp 3b",
    "4:  ret",
    "5:  sub rdx, 16",
    "    movups xmm1, [rsi + rdx]",
    "    xor ecx, ecx",
    "6:  movups xmm0, [rsi + rcx]",
    "    movups [rdi + rcx], xmm0",
    "    add rcx, 16",
    "    cmp rcx, rdx",
    "    jb 6b",
    "    movups [rdi + rdx], xmm1",
    "    ret",
    ".p2align 4",
    "routine backstory_same",
    "    cmp rdx, 16",
    "    jb 4f",
    "    sub rdx, 16",
    "    movups xmm0, [rdi + rdx]",
    "    movups xmm1, [rsi + rdx]",
    "    pcmpeqb xmm0, xmm1",
    "    xor ecx, ecx",
    "    sub rdx, 16",
    "    jb 3f",
    "2:  movups xmm1, [rdi + rcx]",
    "    movups xmm2, [rsi + rcx]",
    "    movups xmm3, [rdi + rcx + 16]",
    "    movups xmm4, [rsi + rcx + 16]",
    "    pcmpeqb xmm1, xmm2",
    "    pcmpeqb xmm3, xmm4",
    "    pand xmm1, xmm3",
    "    pand xmm0, xmm1",
    "    add rcx, 32",
    "    cmp rcx, rdx",
    "    jbe 2b",
    "    add rdx, 16",
    "    cmp rcx, rdx",
    "    jae 7f",
    "3:  movups xmm1, [rdi + rcx]",
    "    movups xmm2, [rsi + rcx]",
    "    pcmpeqb xmm1, xmm2",
    "    pand xmm0, xmm1",
    "7:  pmovmskb ecx, xmm0",
    "    xor eax, eax",
    "    cmp ecx, 0xffff",
    "    sete al",
    "    ret",
    "4:  cmp edx, 8",
    "    jb 5f",
    "    mov rcx, [rdi]",
    "    mov r8, [rdi + rdx - 8]",
    "    xor rcx, [rsi]",
    "    xor r8, [rsi + rdx - 8]",
    "    xor eax, eax",
    "    or rcx, r8",
    "    sete al",
    "    ret",
    "5:  mov eax, 1",
    "6:  sub edx, 1",
    "    jb 8f",
    "    mov cl, [rdi + rdx]",
    "    cmp cl, [rsi + rdx]",
    "    je 6b",
    "routine backstory_faulted",
    "    xor eax, eax",
    "8:  ret",
    ".cfi_endproc",
    ".purgem routine",
);

#[repr(C)]
struct Loaded {
    is_read: usize,
    word: u64,
}

unsafe extern "C" {
    safe fn backstory_may_fault();
    safe fn backstory_faulted();
    safe fn backstory_word(from: u64) -> Loaded;
    fn backstory_copy(to: *mut u8, from: u64, bytes: usize) -> usize;
    fn backstory_same(ours: *const u8, theirs: u64, bytes: usize) -> usize;
}

/// Where to go on after a fault at `ip`, if it was one of these routines that faulted.
pub fn recovery(ip: u64) -> Option<u64> {
    let (start, end) = (backstory_may_fault as *const () as u64, backstory_faulted as *const () as u64);
    (start..end).contains(&ip).then_some(end)
}

/// Null and the dangling pointers of empty containers are common, and a fault costs microseconds.
#[inline]
fn is_plausible(address: u64) -> bool {
    (4096..1 << 56).contains(&address)
}

#[inline]
pub fn read(address: u64, to: &mut [u8]) -> Option<()> {
    // SAFETY: it writes only within `to`, and a fault in reading makes it return 0.
    let copy = |to: &mut [u8]| unsafe { backstory_copy(to.as_mut_ptr(), address, to.len()) != 0 };
    (to.is_empty() || is_plausible(address) && copy(to)).then_some(())
}

#[inline]
pub fn word(address: u64) -> Option<u64> {
    let loaded = backstory_word(Some(address).filter(|address| is_plausible(*address))?);
    (loaded.is_read != 0).then_some(loaded.word)
}

/// The first bytes of a variable, and zeros after them.
#[inline]
pub fn small(address: u64, size: usize, is_in_frame: bool) -> Option<Small> {
    if !is_in_frame {
        return small_elsewhere(address, size);
    }
    // Word by word, so that they stay in registers.
    Some(core::array::from_fn(|index| match size.saturating_sub(8 * index) {
        0 => 0,
        left => {
            // SAFETY: the variable is in the running frame, and its caller's lies above that.
            let whole = unsafe { (address as *const u64).add(index).read_unaligned() };
            whole & u64::MAX >> (8 * 8_usize.saturating_sub(left))
        }
    }))
}

#[inline(never)]
fn small_elsewhere(address: u64, size: usize) -> Option<Small> {
    let mut bytes = Small::default();
    read(address, &mut bytes_of_mut(&mut bytes)[..size.min(size_of::<Small>())])?;
    Some(bytes)
}

#[inline]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: it is a hint, which never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

/// Comparing arrays with `==` would call `memcmp`.
#[inline]
pub fn are_same(a: &Small, b: &Small) -> bool {
    (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]) == 0
}

#[inline]
pub fn still_holds(address: u64, ours: &[u8]) -> bool {
    // SAFETY: it only reads, and a fault makes it return 0.
    unsafe { backstory_same(ours.as_ptr(), address, ours.len()) != 0 }
}

/// Fills `to` up to and with a NUL, and says how many bytes that took.
pub fn read_c_string(address: u64, to: &mut [u8]) -> Option<usize> {
    let mut done = 0;
    while done < to.len() {
        // The string may end just before an unmapped page.
        let at = address.wrapping_add(done as u64);
        let end = to.len().min(done + 64 - at as usize % 64);
        read(at, &mut to[done..end])?;
        if let Some(nul) = to[done..end].iter().position(|byte| *byte == 0) {
            to[done + nul..end].fill(0);
            return Some(done + nul + 1);
        }
        done = end;
    }
    Some(done)
}

#[inline]
pub fn bytes_of(words: &[u64]) -> &[u8] {
    // SAFETY: a word is eight initialised bytes.
    unsafe { core::slice::from_raw_parts(words.as_ptr().cast(), words.len() * 8) }
}

#[inline]
pub fn bytes_of_mut(words: &mut [u64]) -> &mut [u8] {
    // SAFETY: a word is eight bytes, and any bytes make a word.
    unsafe { core::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), words.len() * 8) }
}
