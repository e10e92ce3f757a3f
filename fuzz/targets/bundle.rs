//! A file that is given to `backstory import`.

#![no_main]

use std::fs;
use std::io::{Cursor, Write};

use backstory_fuzz::runs::{IDS, STORE};
use backstory_fuzz::{scratch, seed, try_input};
use backstory_share::Secrets;
use backstory_store::Store;
use zip::write::SimpleFileOptions;

fn zip_of(name: &str, content: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file(name, stored).unwrap();
    zip.write_all(content).unwrap();
    zip.finish().unwrap().into_inner()
}

fn make_seeds() {
    let folder = scratch();
    let file = folder.path().join("seed.bundle");
    backstory_share::export(&[STORE.recording(Some(&IDS[0])).unwrap()], &file, &Secrets::Keep).unwrap();
    let bundle = fs::read(file).unwrap();
    let wrapped = zip_of("shard.bundle", &bundle);
    assert!(import(&bundle) && import(&wrapped));
    let index = br#"{"format": 1, "version": "", "runs": ["a2b3c"], "files": {}}"#;
    let hollow = zip_of("bundle.json", index);
    [bundle, wrapped, zip_of("a.zip", &hollow), hollow].iter().for_each(|input| seed("bundle", input));
}

fn import(input: &[u8]) -> bool {
    let folder = scratch();
    let file = folder.path().join("input");
    fs::write(&file, input).unwrap();
    backstory_share::import(&Store::open(&folder.path().join("store")).unwrap(), &[file]).is_ok()
}

libfuzzer_sys::fuzz_target!(init: make_seeds(), |input: &[u8]| try_input("bundle", input, || _ = import(input)));
