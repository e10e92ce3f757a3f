// Runs as many rounds as its argument says. Every variable gets a value that none had before.

struct Sample {
    round: u64,
    state: u64,
}

fn stir(state: u64) -> u64 {
    let first = state ^ (state << 13);
    let second = first ^ (first >> 7);
    second ^ (second << 17)
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut sample = Sample { round: 0, state: 88172645463325252 };
    while sample.round < rounds {
        let state = stir(sample.state);
        sample = Sample { round: sample.round + 1, state };
    }
    println!("{}", sample.state);
}
