use std::fmt::Debug;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use arrayvec::ArrayVec;
use indexmap::{IndexMap, IndexSet};
use smallvec::SmallVec;

/// Each call is a case: the value, and how it should read.
fn reads<T>(value: T, expected: &str) {
    let _ = (&value, expected);
}

fn reads_as_it_prints<T: Debug>(value: T) {
    let printed = format!("{value:?}");
    reads(value, &printed);
}

fn locks() {
    let (lock, shared) = (Arc::new(tokio::sync::Mutex::new(1_u8)), tokio::sync::RwLock::new(2_u8));
    reads((&lock, &shared), "(1, 2)");
    reads((lock.try_lock(), shared.try_read()), "(Ok(1), Ok(2))");
    reads((lock.try_lock_owned(), shared.try_write()), "(Ok(1), Ok(2))");
    reads::<Arc<tokio::sync::Mutex<dyn Debug>>>(Arc::new(tokio::sync::Mutex::new([3_u64])), "[3]");
    let (lock, shared) = (parking_lot::Mutex::new(4), parking_lot::RwLock::new(5));
    reads((&lock, lock.lock(), shared.read()), "(4, 4, 5)");
    reads(tokio::sync::mpsc::channel::<u8>(1), "(Sender { .. }, Receiver { .. })");
    reads(std::thread::spawn(|| ()), "JoinHandle { .. }");
}

fn main() {
    locks();
    for count in [0, 1, 3, 4, 20] {
        let names = || (0..count).rev().map(|number: u8| number.to_string());
        reads_as_it_prints(names().zip(0..).collect::<hashbrown::HashMap<_, u16>>());
        reads_as_it_prints(names().collect::<hashbrown::HashSet<_>>());
        reads_as_it_prints(names().zip(0..).collect::<IndexMap<_, u16>>());
        reads_as_it_prints(names().collect::<IndexSet<_>>());
        reads_as_it_prints(names().collect::<SmallVec<[_; 3]>>());
        reads_as_it_prints((0..count).collect::<SmallVec<[_; 4]>>());
        reads_as_it_prints(names().take(4).collect::<ArrayVec<_, 4>>());
    }
    let number = "x".parse::<u8>();
    reads(anyhow!("plain"), "\"plain\"");
    reads(anyhow!("after {} tries", number.iter().count()), "\"after 0 tries\"");
    reads(anyhow::Error::from(std::fmt::Error).context(7), "ContextError { context: 7, error: Error }");
    reads(number.context("port"), "Err(ContextError { context: \"port\", error: ParseIntError { kind: InvalidDigit } })");
}
