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
}
