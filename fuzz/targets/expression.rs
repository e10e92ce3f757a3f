//! Expressions: parsed, checked, evaluated on real values and printed.
//!
//! An input's first byte picks the call and the question.

#![no_main]

use backstory_fuzz::runs::{IDS, STORE, ask};
use backstory_fuzz::{seed, try_input};

/// For each run: a function, one of its calls, and an expression that suits it.
const CALLS: [[&str; 3]; 4] = [
    ["post", "post@2", "self.entries[slot] + amount * len(self.entries)"],
    ["reads", "reads@9", "expected contains 'a' or len(expected) > 3"],
    ["descend", "descend@2", "n // 2 - n % 3 / 1.5"],
    ["Base.<init>", "Base.<init>@1", "name.length() > 1 && name.equals(\"a\")"],
];
const QUESTIONS: [(&str, &str); 5] =
    [("frames", "where"), ("frames", "show"), ("eval", "expr"), ("why", "expr"), ("writes", "expr")];

fn evaluate(input: &[u8]) -> bool {
    let Some((&choice, text)) = input.split_first() else { return false };
    let (run, (question, param)) = (usize::from(choice % 4), QUESTIONS[usize::from(choice / 4) % 5]);
    let subject = if question == "frames" { ("fn", CALLS[run][0]) } else { ("id", CALLS[run][1]) };
    let text = String::from_utf8_lossy(text);
    ask(&STORE, question, [("run", &*IDS[run]), subject, (param, &text), ("budget", "500")])
}

fn make_seeds() {
    let input = |choice: u8| [&[choice], CALLS[usize::from(choice % 4)][2].as_bytes()].concat();
    (0..20).for_each(|choice| seed("expression", &input(choice)));
    assert!((0..4).all(|choice| evaluate(&input(choice))));
    let examples = include_str!("../../docs/expressions.md").split('`').skip(1).step_by(2);
    for (example, choice) in examples.filter(|text| text.len() < 80).zip((0..20).cycle()) {
        seed("expression", &[&[choice], example.as_bytes()].concat());
    }
}

libfuzzer_sys::fuzz_target!(init: make_seeds(), |input: &[u8]| {
    try_input("expression", input, || _ = evaluate(input));
});
