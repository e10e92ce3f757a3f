// Makes a few megabytes of values that do not compress.

fn stir(mut state: u64) -> u64 {
    state ^= state << 13;
    state ^= state >> 7;
    state ^ (state << 17)
}

fn main() {
    let mut state = 88172645463325252;
    for _ in 0..60_000 {
        state = stir(state);
    }
    println!("ended with {state}");
}
