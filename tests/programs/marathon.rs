//! Far more steps than a small size limit allows.

fn lap(number: u32) -> u32 {
    number + 1
}

fn stage(first: u32, label: &str) -> u32 {
    let mut last = 0;
    for number in first..first + 40_000 {
        last = lap(number);
    }
    last + label.len() as u32
}

#[test]
fn long() {
    let mut total = 0;
    for first in [0, 40_000, 80_000, 120_000, 160_000] {
        total += stage(first, "leg");
    }
    assert_eq!(total, 0);
}

#[test]
fn short() {
    lap(7);
}
