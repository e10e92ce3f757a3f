//! Each function begins with a loop, whose head rustc files under the function's declaration.

#[derive(PartialEq, Clone, Copy)]
struct Mark(u64);

struct Queue {
    head: Mark,
    tail: Mark,
}

fn note(_: &u8, _: Mark) {}

impl Queue {
    fn drain(&mut self, log: &u8) {
        while self.head != self.tail {
            note(log, self.head);
            self.head.0 += 1;
        }
    }
}

fn halve(mut number: u64, log: &u8) -> u64 {
    loop {
        number /= 2;
        note(log, Mark(number));
        if number < 3 {
            return number;
        }
    }
}

fn main() {
    Queue { head: Mark(1), tail: Mark(4) }.drain(&0);
    halve(20, &0);
}
