//! Using a second core for the seal, when the recorded command no longer needs it.

use std::sync::mpsc;
use std::{mem, panic, thread};

use crate::table::TableWriter;

const BATCH_ROWS: usize = 4096;
const BATCHES_IN_FLIGHT: usize = 4;

pub fn both<A: Send, B>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let a = scope.spawn(a);
        let b = b();
        (a.join().unwrap_or_else(|payload| panic::resume_unwind(payload)), b)
    })
}

/// Runs `produce` while another thread encodes the rows that it hands over.
pub fn fill<const N: usize, T>(
    table: &mut TableWriter,
    produce: impl FnOnce(&mut dyn FnMut([i64; N])) -> T,
) -> T {
    let (sender, receiver) = mpsc::sync_channel::<Vec<[i64; N]>>(BATCHES_IN_FLIGHT);
    let encode = move || receiver.into_iter().flatten().for_each(|row| table.push(row));
    let produce = move || {
        let mut batch = Vec::new();
        // Sending fails only if the other thread has panicked, which `both` passes on.
        let result = produce(&mut |row| {
            batch.push(row);
            if batch.len() == BATCH_ROWS {
                _ = sender.send(mem::replace(&mut batch, Vec::with_capacity(BATCH_ROWS)));
            }
        });
        _ = sender.send(batch);
        result
    };
    both(encode, produce).1
}
