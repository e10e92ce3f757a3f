//! The calls unlike the rest.

use backstory_query::Door;
use fastrand::Rng;
use insta::assert_snapshot;

use crate::tape::*;

const SOURCE: &str =
    "fn net(price: u32, code: Option<u32>) -> u32 {\n    if is_sale() {\n        discount();\n    }\n}";

#[test]
fn rare_outcomes_paths_and_values_are_each_explained() {
    let mut tape = Tape::new(SOURCE);
    tape.call("main", 9, &[]).line(10);
    for call in 0..100 {
        let price = int(if call == 60 { 90_000 } else { 100 + call });
        let code = match call {
            80 => none(),
            81 => omitted(),
            _ => some(int(1)),
        };
        tape.call("net", 1, &[("price", price), ("code", code)]).line(2);
        match call {
            20 | 30 => tape.line(3).give(int(1)),
            40 => tape.fail(&string("no rate")),
            _ => tape.give(int(1)),
        };
    }
    tape.done();
    assert_snapshot!(transcript(&tape.seal(), &["/outliers?fn=net", "/outliers?fn=main"]));
}

#[test]
fn pages_keep_to_the_budget_and_give_each_outlier_once() {
    for seed in 0..4 {
        let (mut rng, mut tape) = (Rng::with_seed(seed), Tape::new(SOURCE));
        for call in 0..120 {
            tape.call("net", 1, &[("note", string(&"é\"".repeat(rng.usize(1..90)))), ("call", int(call))])
                .line(2);
            if call % 6 == 0 {
                tape.line(3 + call);
            }
            tape.done();
        }
        let (run, budget) = (tape.seal(), rng.usize(500..900));
        let (mut next, mut found) = (Some(format!("/outliers?fn=net&limit=9&budget={budget}")), Vec::new());
        while let Some(url) = next {
            assert!(run.text(&url).len().max(run.ask(Door::Http, &url).unwrap().len()) <= budget * 4);
            let page = run.json(&url);
            found.extend(items(&page["outliers"]).iter().map(|it| spelled(&it["call"]["args"][1]["value"])));
            next = page["next"].as_str().map(str::to_owned);
        }
        assert_eq!(found, Vec::from_iter((0..120).step_by(6).map(|call| call.to_string())), "seed {seed}");
    }
}

#[test]
fn paths_that_one_line_sets_apart_are_one_outlier() {
    let mut tape = Tape::new(SOURCE);
    for call in 0..90 {
        tape.call("net", 1, &[]).line(10 + call % 3);
        if call >= 3 {
            tape.line(3);
        }
        tape.done();
    }
    let found = tape.seal().json("/outliers?fn=net");
    assert_eq!((&found["total"], &found["outliers"][0]["count"]), (&1.into(), &3.into()));
    assert_eq!(found["outliers"][0]["reasons"][0]["why"], "skipped line 3 `discount();`");
}

#[test]
fn a_java_string_has_the_length_that_java_gives_it() {
    let mut tape = Tape::java("void greet(String name) {\n}");
    for call in 0..40 {
        let name = if call == 30 { "é".repeat(300) } else { format!("n{call:02}") };
        tape.call("App.greet", 1, &[("name", string(&name))]).line(2).done();
    }
    let found = tape.seal().json("/outliers?fn=greet");
    assert_eq!(found["outliers"][0]["reasons"][0]["why"], "len(name) is 300, against 3 in most");
}

#[test]
fn thousands_of_calls_are_judged_as_one_lot() {
    let mut tape = Tape::new(SOURCE);
    for call in 0..5_000 {
        let price = if [100, 2_500, 4_900].contains(&call) { -1 } else { 7 };
        // The ninth code is rare, but among so many distinct ones that is nothing odd.
        tape.call("net", 1, &[("price", int(price)), ("code", int(call / 600))]).line(2).done();
    }
    let found = tape.seal().json("/outliers?fn=net");
    assert_eq!((&found["read"], &found["total"]), (&5_000.into(), &1.into()));
    let outlier = &found["outliers"][0];
    assert_eq!(outlier["reasons"][0]["why"], "price is negative, against a number from 0 up in 4997");
    assert_eq!(["call", "last"].map(|it| spelled(&outlier[it]["args"][1]["value"])), ["0", "8"]);
}
