// Prints its pid, then stalls for longer than any test waits. With `busy` it goes on making events.

fn prepare(seats: u32) -> u32 {
    seats * 3
}

fn main() {
    let mut turns = u64::from(prepare(14));
    let is_busy = std::env::args().any(|word| word == "busy");
    println!("pid {}", std::process::id());
    let start = std::time::Instant::now();
    while start.elapsed().as_secs() < 90 {
        turns = turns.wrapping_mul(31) ^ 7;
        if !is_busy {
            std::thread::sleep(std::time::Duration::from_secs(90));
        }
    }
}
