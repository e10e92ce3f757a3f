//! The C library's side of the functions that the probe stands in front of.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::marker::PhantomData;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

#[link(name = "c")]
#[link(name = "dl")]
#[link(name = "pthread")]
unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> usize;
    pub fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dladdr1(address: usize, info: &mut [usize; 4], symbol: &mut usize, flags: c_int) -> c_int;
    safe fn dlerror() -> usize;
    safe fn __errno_location() -> *mut c_int;
}

pub const NEXT: *mut c_void = usize::MAX as *mut c_void;

pub fn symbol(handle: *mut c_void, name: &CStr) -> usize {
    // SAFETY: the name ends in a NUL, and handles come from `dlopen` or are `NEXT`.
    let address = keeping_errno(|| unsafe { dlsym(handle, name.as_ptr()) });
    if address == 0 {
        // The program must not find the probe's failure in `dlerror`. The second call frees its text.
        keeping_errno(|| [dlerror(), dlerror()]);
    }
    address
}

/// The address of the `Elf64_Sym` that defines what lies at this address, or 0.
pub fn symbol_entry(address: usize) -> usize {
    const SYMBOL_ENTRY: c_int = 1;
    let mut entry = 0;
    // SAFETY: both results have room.
    unsafe { dladdr1(address, &mut [0; 4], &mut entry, SYMBOL_ENTRY) };
    entry
}

pub fn errno() -> c_int {
    // SAFETY: every thread has its `errno`.
    unsafe { *__errno_location() }
}

pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let before = errno();
    let result = work();
    set_errno(before);
    result
}

pub fn set_errno(error: c_int) {
    // SAFETY: every thread has its `errno`.
    unsafe { *__errno_location() = error };
}

/// The definition of a function that the program would have used without the probe.
pub struct Next<F> {
    name: &'static CStr,
    address: AtomicUsize,
    signature: PhantomData<F>,
}

impl<F: Copy> Next<F> {
    /// # Safety
    /// `F` must be the function pointer type of that name.
    pub const unsafe fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicUsize::new(0), signature: PhantomData }
    }

    #[inline]
    pub fn is_known(&self) -> bool {
        self.address.load(Relaxed) != 0
    }

    #[inline]
    pub fn address(&self) -> usize {
        if self.address.load(Relaxed) == 0 {
            self.address.store(symbol(NEXT, self.name), Relaxed);
        }
        self.address.load(Relaxed)
    }

    #[inline]
    pub fn get(&self) -> F {
        let address = self.address();
        if address == 0 {
            crate::sys::die(b"backstory: the C library lacks a function that the program calls\n");
        }
        // SAFETY: `new` was promised that `F` is this function's pointer type.
        unsafe { core::mem::transmute_copy(&address) }
    }
}

/// Defines a function of the C library. In the body, `real` is the one that it stands in front of.
macro_rules! interpose {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty = |$real:ident| $body:expr;)*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($arg: $type),*) -> $result {
            const NAME: &core::ffi::CStr =
                match core::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                    Ok(name) => name,
                    Err(_) => panic!(),
                };
            static NEXT: $crate::next::Next<extern "C" fn($($type),*) -> $result> =
                // SAFETY: the two definitions of the name have one signature.
                unsafe { $crate::next::Next::new(NAME) };
            // Looking it up later would wipe out what `dlerror` has to tell the program.
            #[used]
            #[unsafe(link_section = ".init_array")]
            static FIND_AT_LOAD: extern "C" fn() = {
                extern "C" fn find() {
                    NEXT.address();
                }
                find
            };
            let $real = NEXT.get();
            $body
        }
    )*};
}
pub(crate) use interpose;
