//! What lies behind a bundle's checksums: a run of which one file is the fuzzer's. If the store takes the
//! run, it is questioned.
//!
//! An input's first byte picks the file.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use backstory_fuzz::runs::{IDS, STORE, ask};
use backstory_fuzz::{scratch, seed, try_input};
use backstory_store::{PRIVATE_FILE, Store};
use serde_json::Value;

const MANIFEST: &str = "manifest.json";

static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
    let files = fs::read_dir(STORE.recording(Some(&IDS[0])).unwrap().dir()).unwrap().map(Result::unwrap);
    let files = files.map(|file| (file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap()));
    let mut files: Vec<_> = files.filter(|(name, _)| name != PRIVATE_FILE).collect();
    files.sort();
    files
});

fn make_seeds() {
    for ((_, content), number) in FILES.iter().zip(0..) {
        let input = [&[number], &content[..]].concat();
        assert!(number > 0 || import(&input));
        seed("imported_run", &input);
    }
}

/// The manifest, with the size and checksum of a table's new part.
fn vouching_for(table: &str, part: &[u8]) -> Vec<u8> {
    let (_, original) = FILES.iter().find(|(name, _)| name == MANIFEST).unwrap();
    let mut manifest: Value = serde_json::from_slice(original).unwrap();
    let others = |manifest: &Value| {
        manifest["run"]["bytes"].as_u64().unwrap()
            - manifest["tables"][table]["parts"][0]["bytes"].as_u64().unwrap()
    };
    manifest["run"]["bytes"] = (others(&manifest) + part.len() as u64).into();
    let entry = &mut manifest["tables"][table]["parts"][0];
    (entry["bytes"], entry["crc32"]) = (part.len().into(), crc32fast::hash(part).into());
    manifest.to_string().into_bytes()
}

fn import(input: &[u8]) -> bool {
    let Some((&number, content)) = input.split_first() else { return false };
    let folder = scratch();
    let run = folder.path().join(&IDS[0]);
    fs::create_dir(&run).unwrap();
    FILES.iter().for_each(|(name, content)| fs::write(run.join(name), content).unwrap());
    let (name, _) = &FILES[usize::from(number) % FILES.len()];
    fs::write(run.join(name), content).unwrap();
    if let Some((table, _)) = name.split_once('-') {
        fs::write(run.join(MANIFEST), vouching_for(table, content)).unwrap();
    }

    let store = Store::open(&folder.path().join("store")).unwrap();
    let is_taken = store.import(&[run]).is_ok();
    if is_taken {
        for question in ["runs", "brief", "functions", "timeline", "digest"] {
            ask(&store, question, []);
        }
        ask(&store, "frames", [("fn", "sort")]);
        ask(&store, "why", [("id", "main@1"), ("expr", "divisor")]);
    }
    is_taken
}

libfuzzer_sys::fuzz_target!(init: make_seeds(), |input: &[u8]| {
    try_input("imported_run", input, || _ = import(input));
});
