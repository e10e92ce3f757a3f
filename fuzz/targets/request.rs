//! Any question with any parameters, on a real run.
//!
//! An input is a question's name, then a line of `NAME=VALUE` for each parameter. `$` stands for the run's id.

#![no_main]

use backstory_fuzz::runs::{IDS, STORE, ask};
use backstory_fuzz::{seed, try_input};
use backstory_query::{Kind, Param, QUESTIONS};

fn usual(param: &Param) -> String {
    match (param.name, param.kind) {
        ("run", _) => "$".into(),
        ("id" | "a", _) => "sort@1".into(),
        ("b", _) => "$-1".into(),
        ("fn" | "match", _) => "post".into(),
        ("file", _) => "ledger.rs".into(),
        ("line", _) => "14".into(),
        ("expr", _) => "items[0]".into(),
        ("where" | "show", _) => "amount > 0".into(),
        (_, Kind::Text { .. }) => "9".into(),
        (_, Kind::Number { min, .. }) => min.max(3).to_string(),
        (_, Kind::Choice(choices)) => choices[choices.len() - 1].into(),
        (_, Kind::Bool) => "false".into(),
    }
}

fn make_seeds() {
    let line = |param: &Param| format!("\n{}={}", param.name, usual(param));
    for question in QUESTIONS {
        let (main, others): (Vec<_>, Vec<_>) = question.params().partition(|param| param.positional);
        let request = question.name.to_owned() + &main.into_iter().map(line).collect::<String>();
        for more in others.into_iter().map(line).chain(["\nbudget=9007\noffset=9007199254740991".into()]) {
            seed("request", (request.clone() + &more).as_bytes());
        }
    }
}

fn request(input: &[u8]) {
    let text = String::from_utf8_lossy(input).replace('$', &IDS[0]);
    let (name, params) = text.split_once('\n').unwrap_or((&text, ""));
    let run = (!params.contains("run=")).then_some(("run", &*IDS[0]));
    ask(&STORE, name, params.lines().filter_map(|line| line.split_once('=')).chain(run));
}

libfuzzer_sys::fuzz_target!(init: make_seeds(), |input: &[u8]| try_input("request", input, || request(input)));
