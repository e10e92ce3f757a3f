//! The Python planner, on the probe's description of a module: bytecode, line tables and names.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use backstory_fuzz::programs::{FOLDER, PYTHON, capture, source};
use backstory_fuzz::{seed, try_input};

static SOURCE: LazyLock<PathBuf> = LazyLock::new(|| source(PYTHON[0]));

fn make_seeds() {
    for module in PYTHON.iter().flat_map(|program| capture(program).python_modules) {
        assert!(FOLDER.plan_python(&SOURCE, &module));
        seed("python_plan", &module);
    }
}

libfuzzer_sys::fuzz_target!(init: make_seeds(), |input: &[u8]| {
    try_input("python_plan", input, || _ = FOLDER.plan_python(&SOURCE, input));
});
