//! What the targets share. Each makes its seeds as it starts, from the programs in `tests/programs`.

pub mod programs;
pub mod runs;

use std::collections::BTreeSet;
use std::fs;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

/// With this set, each place that panics is shown once, and the fuzzer goes on.
const KEEP_GOING: &str = "FUZZ_KEEP_GOING";

fn made(folder: PathBuf) -> PathBuf {
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn in_fuzz(path: &str) -> PathBuf {
    made(Path::new(env!("CARGO_MANIFEST_DIR")).join(path))
}

/// A folder in memory, since a target writes thousands of files a second.
pub fn scratch() -> tempfile::TempDir {
    tempfile::Builder::new().prefix("backstory-fuzz-").tempdir_in("/dev/shm").unwrap()
}

pub fn seed(target: &str, input: &[u8]) {
    fs::write(made(in_fuzz("corpus").join(target)).join(name_of("seed", input)), input).unwrap();
}

fn name_of(kind: &str, input: &[u8]) -> String {
    format!("{kind}-{:08x}", crc32fast::hash(input))
}

/// Runs one input. Any panic is a fault, also one that backstory catches, unless it is the `parquet` crate's:
/// that promises nothing for malformed files, so every call of it is guarded.
pub fn try_input(target: &str, input: &[u8], work: impl FnOnce()) {
    static HOOK: Once = Once::new();
    static FAULTS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|panic| *LAST_PANIC.lock().unwrap() = panic.to_string()));
    });

    let has_escaped = panic::catch_unwind(AssertUnwindSafe(work)).is_err();
    let panic = std::mem::take(&mut *LAST_PANIC.lock().unwrap());
    let place = panic.lines().next().unwrap_or_default();
    let is_parquets = ["/parquet-", "/bytes-"].iter().any(|name| place.contains(name));
    if (has_escaped || !panic.is_empty() && !is_parquets) && FAULTS.lock().unwrap().insert(place.into()) {
        eprintln!("{panic}");
        if std::env::var_os(KEEP_GOING).is_none() {
            std::process::abort();
        }
        fs::write(made(in_fuzz("artifacts").join(target)).join(name_of("panic", input)), input).unwrap();
    }
}
