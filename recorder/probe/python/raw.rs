//! Plain reads of CPython's memory, and state that its global lock protects.

use core::cell::{Cell, UnsafeCell};
use core::ffi::CStr;

use super::api::layout;

/// An address within something of CPython's that is alive. Every one comes from the interpreter, or
/// from a field of what another points at, and is used only while this thread holds the global lock
/// and no Python code has run since. Offsets are those of the layout that passed the self-test.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct At(pub usize);

pub const NULL: At = At(0);

pub mod type_flag {
    pub const INLINE_VALUES: usize = 1 << 2;
    pub const MANAGED_DICT: usize = 1 << 4;
    pub const HEAP: usize = 1 << 9;
    pub const INT: usize = 1 << 24;
    pub const LIST: usize = 1 << 25;
    pub const TUPLE: usize = 1 << 26;
    pub const BYTES: usize = 1 << 27;
    pub const STR: usize = 1 << 28;
    pub const DICT: usize = 1 << 29;
    pub const TYPE: usize = 1 << 31;
}

impl At {
    #[inline]
    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    #[inline]
    pub fn minus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_sub(bytes))
    }

    #[inline]
    pub fn non_null(self) -> Option<Self> {
        (self != NULL).then_some(self)
    }

    #[inline]
    pub fn read<T: Copy>(self, offset: usize) -> T {
        // SAFETY: see the type. Only numbers, addresses and optional function pointers are read.
        unsafe { (self.plus(offset).0 as *const T).read_unaligned() }
    }

    #[inline]
    pub fn word(self, offset: usize) -> usize {
        self.read(offset)
    }

    #[inline]
    pub fn at(self, offset: usize) -> Self {
        self.read(offset)
    }

    /// # Safety
    /// CPython must be able to go on with this value in the field.
    #[inline]
    pub unsafe fn write<T>(self, offset: usize, value: T) {
        // SAFETY: see the type, and the caller vouches for the value.
        unsafe { (self.plus(offset).0 as *mut T).write(value) }
    }

    #[inline]
    pub fn bytes<'a>(self, length: usize) -> &'a [u8] {
        // SAFETY: see the type. An empty buffer may be null, so it is not touched.
        if length == 0 { &[] } else { unsafe { core::slice::from_raw_parts(self.0 as *const u8, length) } }
    }

    pub fn c_text<'a>(self) -> &'a [u8] {
        // SAFETY: see the type; these fields hold C strings.
        if self == NULL { &[] } else { unsafe { CStr::from_ptr(self.0 as *const _) }.to_bytes() }
    }

    #[inline]
    pub fn class(self) -> Self {
        self.at(8)
    }

    /// Of a type.
    #[inline]
    pub fn flags(self) -> usize {
        self.word(168)
    }

    /// Of a type: with its module if it is written in C.
    pub fn type_name<'a>(self) -> &'a [u8] {
        self.at(24).c_text()
    }

    #[inline]
    pub fn is_a(self, flag: usize) -> bool {
        self != NULL && self.class().flags() & flag != 0
    }

    /// Of a tuple.
    pub fn items(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        (0..self.word(16)).map(move |index| self.item(index))
    }

    #[inline]
    pub fn item(self, index: usize) -> Self {
        self.at(layout().tuple_items + 8 * index)
    }

    /// Of a `bytes`.
    pub fn content<'a>(self) -> &'a [u8] {
        self.plus(32).bytes(self.word(16))
    }
}

/// State for whichever thread holds the global lock.
pub struct Locked<T> {
    is_in_use: Cell<bool>,
    state: UnsafeCell<T>,
}

// SAFETY: it is only reached from callbacks of the main interpreter, which hold its lock.
unsafe impl<T> Sync for Locked<T> {}

impl<T> Locked<T> {
    pub const fn new(state: T) -> Self {
        Self { is_in_use: Cell::new(false), state: UnsafeCell::new(state) }
    }

    /// `work` must run no Python code, which could hand the lock to another thread.
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        if self.is_in_use.replace(true) {
            return None;
        }
        // SAFETY: the flag rules out a second borrow.
        let result = work(unsafe { &mut *self.state.get() });
        self.is_in_use.set(false);
        Some(result)
    }
}
