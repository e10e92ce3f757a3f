//! The native planner, on an executable with its debug information.

#![no_main]

use backstory_fuzz::programs::{FOLDER, NATIVE, built};
use backstory_fuzz::{seed, try_input};

/// A larger one takes too long to plan.
const LARGEST_SEED: usize = 256 << 10;

fn make_seeds() {
    let binaries = NATIVE.iter().map(|program| std::fs::read(built(program)).unwrap());
    for binary in binaries.filter(|binary| binary.len() <= LARGEST_SEED) {
        assert!(FOLDER.plan_native(&binary));
        seed("native_plan", &binary);
    }
}

libfuzzer_sys::fuzz_target!(init: make_seeds(), |input: &[u8]| {
    try_input("native_plan", input, || _ = FOLDER.plan_native(input));
});
