//! Tests to be interrupted. They have a thread, a child process, a pause and a failure, and tell how far they are.

use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Default)]
struct Stock {
    counts: BTreeMap<u64, u64>,
    last: String,
}

fn stir(mut state: u64) -> u64 {
    state ^= state << 13;
    state ^= state >> 7;
    state ^ (state << 17)
}

fn deliver(stock: &mut Stock, state: u64) -> Result<u64, String> {
    let shelf = state % 5;
    if shelf == 0 {
        return Err("no such shelf".to_owned());
    }
    stock.last = format!("{state:x}");
    let count = stock.counts.entry(shelf).or_default();
    *count += 1;
    Ok(*count)
}

fn shift(mut state: u64) -> u64 {
    let (mut stock, mut total) = (Stock::default(), 0);
    for _ in 0..number("DELIVERIES") {
        state = stir(state);
        total += deliver(&mut stock, state).unwrap_or(0);
    }
    total
}

fn number(variable: &str) -> u64 {
    std::env::var(variable).map_or(0, |text| text.parse().unwrap())
}

#[test]
fn a_day() {
    println!("began as {}", std::process::id());
    let night = std::thread::spawn(|| shift(7));
    println!("delivered {}", shift(11) + night.join().unwrap());
    let pause = Duration::from_millis(number("PAUSE_MS")).as_secs_f32().to_string();
    std::process::Command::new("sleep").arg(pause).status().unwrap();
    println!("delivered {}", shift(13));
    if let Some(file) = std::env::var_os("REPORT") {
        std::fs::write(&file, vec![b'x'; 1 << 20]).unwrap();
        std::fs::remove_file(file).unwrap();
    }
}

#[test]
fn b_stocktaking() {
    let counted = deliver(&mut Stock::default(), stir(3));
    println!("ending");
    assert_eq!(counted, Ok(2));
}
