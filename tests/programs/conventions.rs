// Rust returns this pair in two registers, and C in one.
#![allow(improper_ctypes_definitions, missing_abi, unknown_lints)]

type Pair = (f32, f32);

fn plain() -> Pair { (1.5, 2.5) } // not extern "C"

fn takes_a_callback(_callback: extern "C" fn() -> Pair) -> Pair { (1.5, 2.5) }

extern fn bare() -> Pair { (1.5, 2.5) } fn beside() -> Pair { (1.5, 2.5) }

pub unsafe extern "system" fn system() -> Pair { (1.5, 2.5) }

extern "C-unwind" fn unwinding() -> Pair { (1.5, 2.5) }

pub extern "C"
fn split() -> Pair { (1.5, 2.5) }

macro_rules! define {
    ($name:ident) => {
        extern "C" fn $name() -> Pair { (1.5, 2.5) }
    };
}

define!(by_macro);

extern "win64" fn windows() -> Pair { (1.5, 2.5) }

fn main() {
    let _ = (plain(), takes_a_callback(bare), bare(), beside(), unsafe { system() });
    let _ = (unwinding(), split(), by_macro(), windows());

    // `None` leaves rax as it was, which may be the closure's own address.
    let mut calls = 0;
    let mut wait = move || -> Option<std::time::Duration> {
        calls += 1;
        None
    };
    wait();
}
