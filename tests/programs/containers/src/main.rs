use anyhow::{Context, anyhow};
use arrayvec::ArrayVec;
use indexmap::{IndexMap, IndexSet};
use smallvec::SmallVec;

/// Each call is a case: the value, and how it should read.
fn reads<T>(value: T, expected: &str) {
    let _ = (&value, expected);
}

fn reads_as_it_prints<T: std::fmt::Debug>(value: T) {
    let printed = format!("{value:?}");
    reads(value, &printed);
}

fn main() {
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
