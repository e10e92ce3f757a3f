//! Variables that are in scope while their bytes mean nothing, or belong to someone else.
#![allow(unused)]

use std::hint::black_box;

#[derive(Debug)]
struct Parcel {
    label: String,
    weights: Vec<u32>,
}

struct Counter {
    hits: [u64; 5],
}

fn spoil(mut weights: Vec<u32>) -> Vec<u32> {
    weights.fill(666);
    weights
}

fn reuse_the_heap() -> Vec<Vec<u32>> {
    (0..8).map(|_| vec![666, 666, 666]).collect()
}

fn moved_on_one_path(is_moved: bool) -> usize {
    let weights = vec![1, 2, 3];
    let mut kept = Vec::new();
    if is_moved {
        kept = spoil(weights);
    }
    let others = reuse_the_heap();
    kept.len() + others.len()
}

fn moved_in_part(parcel: Parcel) -> usize {
    let spoiled = spoil(parcel.weights);
    let others = reuse_the_heap();
    parcel.label.len() + spoiled.len()
}

fn moved_field_by_field(mut parcel: Parcel) -> usize {
    let mut weights = parcel.weights;
    weights.fill(666);
    parcel.label.push('!');
    parcel.weights = vec![7];
    let label = parcel.label;
    parcel.weights.push(8);
    label.len()
}

fn field_moved_on_one_path(mut tagged: (Vec<u32>, u32), is_moved: bool) {
    if is_moved {
        std::mem::forget(spoil(tagged.0));
    }
    tagged.1 = 2;
    reuse_the_heap();
}

fn moved_by_a_pattern(found: Result<Vec<u32>, String>) -> u32 {
    let mut total = 0;
    match found {
        Ok(mut weights) => {
            weights.fill(666);
            total += weights[0];
        }
        Err(_) => total += 1,
    }
    let others = reuse_the_heap();
    total
}

fn moved_box() -> u32 {
    let first = Box::new(5);
    let mut second = first;
    *second = 666;
    let copy = *second;
    copy + 1
}

fn bump(mut counter: Counter) -> u64 {
    counter.hits[0] = 666;
    counter.hits[0]
}

fn moved_without_a_destructor() -> u64 {
    let counter = Counter { hits: [1, 2, 3, 4, black_box(5)] };
    let seen = bump(counter);
    seen + 1
}

fn moved_and_assigned_again() -> usize {
    let mut weights = vec![1, 2, 3];
    let spoiled = spoil(weights);
    black_box(&spoiled);
    weights = vec![7, 8];
    weights.push(9);
    weights.len()
}

fn moved_in_a_loop() -> usize {
    let mut all = Vec::new();
    for round in 1..=2 {
        let weights = Vec::from([round, round, round]);
        all.push(spoil(weights));
        black_box(&all);
    }
    all.len()
}

fn borrow_outlives_its_target() -> usize {
    let mut weights = vec![1, 2, 3];
    let shared = &weights[1];
    black_box(shared);
    let unique = &mut weights[2];
    *unique = 4;
    drop(weights);
    let others = reuse_the_heap();
    others.len()
}

fn dropped_early() -> usize {
    let weights = vec![1, 2, 3];
    drop(weights);
    let others = reuse_the_heap();
    others.len()
}

fn assigned_late(rounds: u32) -> u32 {
    let mut total = 0;
    for round in 0..rounds {
        let bonus: u32;
        let fixed: u32;
        total += 1;
        if round == 0 {
            bonus = total + 50;
            fixed = 9;
            total += bonus + fixed;
        }
        total += 2;
    }
    total
}

fn constants(start: u32) -> u32 {
    let doubled = black_box(start) * 2;
    let margin = 40;
    let filled = [black_box(7_u32); 40];
    doubled + margin + filled[39]
}

fn one_line_loop(items: &[u32]) -> u32 {
    let mut sum = 0;
    for item in items { sum += item }
    sum
}

fn popped(mut items: Vec<u32>) -> u32 {
    let mut sum = 0;
    while let Some(item) = items.pop() {
        sum += item;
    }
    sum
}

fn changed_on_the_last_line(items: &mut [u32]) {
    for item in items.iter_mut() {
        *item += 10;
    }
}

fn changed_then_returned() -> Box<u32> {
    let mut boxed = Box::new(1);
    *boxed = 2;
    boxed
}

fn moved_in_part_then_written(mut parcel: Parcel, mut tagged: (Vec<u32>, u32)) -> u32 {
    let weights = tagged.0;
    drop(weights);
    let others = reuse_the_heap();
    tagged.1 = 2;
    tagged.1
}

fn moved_in_place() {
    let first = Box::new(5);
    let mut second = first;
    *second = 666;
    drop(second);
}

fn moved_out_of_a_box() -> usize {
    let boxed = Box::new(vec![1, 2, 3]);
    let mut weights = *boxed;
    weights.fill(666);
    weights.len()
}

fn borrow_of_a_replaced_item() -> usize {
    let mut weights = vec![1, 2, 3];
    let last = weights.last_mut().unwrap();
    *last += 1;
    weights.pop();
    weights.push(666);
    weights.len()
}

fn patterns((low, high): (u32, u32), &step: &u32) -> u32 {
    let span = |(from, to): (u32, u32)| to - from;
    span((low, high)) / step
}

fn panics_midway(weights: &mut [u32]) {
    let mut tries = 0;
    tries += 1; weights[0] = 9; weights[7] = tries;
}

#[inline(always)]
fn twice(number: u32) -> u32 {
    let doubled = number * 2;
    doubled + 1
}

fn calls_inlined() -> u32 {
    let mut total = 0;
    for number in [3, 4] {
        total += twice(number);
    }
    total
}

fn sugar(text: &str) -> Option<u32> {
    let iter = text.chars();
    let mut count = 0;
    for letter in iter {
        let val = letter.to_digit(10)? + 100;
        count += val;
    }
    assert_eq!(count, 203);
    Some(count)
}

fn main() {
    moved_on_one_path(true);
    moved_on_one_path(false);
    moved_in_part(Parcel { label: "fragile".into(), weights: vec![1, 2, 3] });
    moved_field_by_field(Parcel { label: "glass".into(), weights: vec![1, 2, 3] });
    field_moved_on_one_path((vec![1, 2, 3], 1), true);
    moved_by_a_pattern(Ok(vec![1, 2, 3]));
    moved_box();
    moved_without_a_destructor();
    moved_and_assigned_again();
    moved_in_a_loop();
    borrow_outlives_its_target();
    dropped_early();
    assigned_late(2);
    constants(1);
    one_line_loop(&[5, 5, 6]);
    popped(vec![6, 5, 5]);
    changed_on_the_last_line(&mut [1, 2]);
    changed_then_returned();
    moved_in_part_then_written(Parcel { label: String::new(), weights: Vec::new() }, (vec![1, 2, 3], 1));
    moved_in_place();
    moved_out_of_a_box();
    borrow_of_a_replaced_item();
    patterns((3, 9), &2);
    std::panic::catch_unwind(|| panics_midway(&mut [1]));
    calls_inlined();
    sugar("12");
}
