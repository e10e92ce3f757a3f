// Branches, loops, recursion and writes through references, on values that gdb's oracle can spell.

struct Account {
    balance: i64,
    entries: [i32; 3],
    frozen: bool,
}

impl Account {
    fn post(&mut self, slot: usize, amount: i32) -> bool {
        if self.frozen {
            return false;
        }
        self.entries[slot] += amount;
        self.balance += i64::from(amount);
        if self.balance < -50 {
            self.frozen = true;
        }
        true
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 {
        return a;
    }
    let rest = a % b;
    gcd(b, rest)
}

fn sort(items: &mut [i16]) -> u8 {
    let mut swaps = 0u8;
    let mut end = items.len();
    while end > 1 {
        let mut at = 1;
        while at < end {
            if items[at - 1] > items[at] {
                items.swap(at - 1, at);
                swaps += 1;
            }
            at += 1;
        }
        end -= 1;
    }
    swaps
}

fn classify(n: u32) -> (u32, bool) {
    let weight = match n % 3 {
        0 => n * 10,
        1 => n + 100,
        _ => 7,
    };
    let is_heavy = weight > 50;
    (weight, is_heavy)
}

fn main() {
    let mut account = Account { balance: 0, entries: [0; 3], frozen: false };
    let mut accepted = 0;
    for turn in 0..5 {
        let amount = 20 - 35 * turn;
        if account.post(turn as usize % 3, amount) {
            accepted += 1;
        }
    }
    let divisor = gcd(1071, 462);
    let mut items = [5, -2, 9, 0];
    let swaps = sort(&mut items);
    let mut total = 0;
    let mut n = 0;
    loop {
        let class = classify(n);
        n += 1;
        if !class.1 {
            continue;
        }
        total += class.0;
        if total > 200 {
            break;
        }
    }
    let summary = (accepted, divisor, swaps, total);
    std::hint::black_box(summary);
}
