//! The reader and the rewriter of class files.

#![no_main]

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use backstory_fuzz::programs::{FOLDER, JAVA, built};
use backstory_fuzz::{seed, try_input};

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| built(JAVA[0]));

fn make_seeds() {
    let files = JAVA.iter().flat_map(|program| fs::read_dir(built(program)).unwrap());
    let classes: Vec<_> = files.map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    assert!(classes.iter().any(|class| FOLDER.plan_java(&CLASSES, class)));
    classes.iter().for_each(|class| seed("java_plan", class));
}

libfuzzer_sys::fuzz_target!(init: make_seeds(), |input: &[u8]| {
    try_input("java_plan", input, || _ = FOLDER.plan_java(&CLASSES, input));
});
