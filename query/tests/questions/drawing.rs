//! Diagrams and pages of examples; and the budgets of those and of a call as a test.

use backstory_query::Door;
use backstory_store::model::{OutcomeKind, TestId, TestStatus};
use fastrand::Rng;
use insta::assert_snapshot;

use crate::tape::*;

const SOURCE: &str = "fn parse(n: u32) -> u32 { n }\nfn store(items: Vec<u32>) {}\n";

/// A loop of `passes` passes, in which `parse` panics where `fails` says so.
fn looping(passes: u32, mut fails: impl FnMut(u32) -> bool) -> Asker {
    let mut tape = Tape::new(SOURCE);
    tape.test("imports", None).call("shop::imports", 9, &[]);
    for number in 0..passes {
        tape.pass(10).line(11).call("shop::parse", 1, &[("n", int(number))]).line(1);
        match fails(number) {
            true => tape.end(OutcomeKind::Raise, Some(string("a;b #1 <i> %%{x}%%\n$$`"))),
            false => tape.give(int(number)),
        };
        tape.line(12).call("shop::Shelf::store", 2, &[("items", ints(0..number))]).line(2);
        tape.call("shop::Shelf::flush", 30, &[]).done().done();
    }
    tape.done();
    tape.seal()
}

#[test]
fn loops_fold_around_a_failure_and_values_stay_text() {
    let urls = ["/diagram", "/diagram?id=store@2", "/examples?match=shop", "/examples?match=nothing"];
    assert_snapshot!(transcript(&looping(20, |number| number == 7), &urls));
}

/// The pages of a reply, each of which is within the budget in both forms.
fn pages(run: &Asker, url: &str, budget: usize) -> Vec<serde_json::Value> {
    let mut pages = Vec::new();
    let mut next = Some(format!("{url}budget={budget}"));
    while let Some(url) = next {
        for door in [Door::Http, Door::Terminal] {
            assert!(run.ask(door, &url).unwrap().len() <= 4 * budget, "{url}");
        }
        pages.push(run.json(&url));
        next = pages[pages.len() - 1]["next"].as_str().map(str::to_owned);
    }
    pages
}

#[test]
fn pages_hold_every_call_once_and_each_is_a_whole_diagram() {
    for seed in 0..8 {
        let mut random = Rng::with_seed(seed);
        let passes = random.u32(20..90);
        let run = looping(passes, |_| random.u8(..6) == 0);
        for url in ["/diagram?", "/diagram?fold=false&"] {
            // Each arrow stands for as many calls as its loops have passes.
            let mut calls = 0;
            for page in pages(&run, url, random.usize(500..700)) {
                let mut loops: Vec<u32> = Vec::new();
                for line in page["mermaid"].as_str().unwrap().lines().map(str::trim) {
                    match line.split(' ').collect::<Vec<_>>()[..] {
                        ["loop", count, ..] => loops.push(count.parse().unwrap()),
                        ["end"] => _ = loops.pop().unwrap(),
                        [arrow, ..] if arrow.contains("->>") && !arrow.contains("--") => {
                            calls += loops.iter().product::<u32>()
                        }
                        _ => {}
                    }
                }
                assert_eq!(loops, [0; 0]);
            }
            assert_eq!(calls, 1 + 3 * passes, "seed {seed}, {url}");
        }
    }
}

#[test]
fn a_long_test_or_page_is_the_same_at_every_budget() {
    let mut tape = Tape::new(SOURCE);
    tape.call("shop::store", 2, &[("items", ints(0..900))]).line(2).done();
    (0..60).for_each(|number| _ = tape.call(&format!("shop::f{number}"), 5 + number, &[]).give(int(number)));
    let run = tape.seal();
    let code = |budget| -> String {
        pages(&run, "/frames/store@1/repro?", budget).iter().map(|it| it["code"].as_str().unwrap()).collect()
    };
    let sections = |budget| -> Vec<_> {
        pages(&run, "/examples?match=shop&", budget)
            .iter()
            .flat_map(|it| items(&it["functions"]).to_vec())
            .collect()
    };
    assert!(code(100_000).contains(" 899,\n"), "{}", code(100_000));
    assert_eq!(sections(100_000).len(), 61);
    for budget in [500, 617, 1_000] {
        assert_eq!((code(budget), sections(budget)), (code(100_000), sections(100_000)));
    }
}

#[test]
fn a_test_that_never_ended_counts_as_failed() {
    let mut tape = Tape::new(SOURCE);
    for (test, number) in [("hangs", 111), ("passes", 222)] {
        tape.test(test, None).call(&format!("shop::{test}"), 9, &[]).line(10);
        tape.call("shop::parse", 1, &[("n", int(number))]).line(1).give(int(number)).done();
    }
    tape.writer.test_mut(TestId(0)).status = TestStatus::Unfinished;
    let run = tape.seal();
    assert!(run.text("/diagram").contains("111"));
    let examples = run.text("/examples?match=shop&limit=1");
    assert!(examples.contains("222") && !examples.contains("111"), "{examples}");
}
