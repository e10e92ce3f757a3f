//! `/brief`

use backstory_query::Door;
use backstory_store::Ending;
use backstory_store::model::{OutcomeKind, Unrecorded};
use serde_json::Value as Json;

use crate::tape::*;

const SOURCE: &str = "pub fn net(gross: u32) -> u32 {
    if gross > 500 {
        return gross;
    }
    gross - gross / 10
}
pub fn postage(grams: u32) -> u32 {
    if grams == 0 {
        return regex::len();
    }
    2
}
fn check(gross: u32, grams: u32, due: u32) {
    let price = net(gross);
    let total = price + postage(grams);
    assert_eq!(
        total,
        due, // not price
    );
}
";

/// A test that fails if `gross` is over 500 or `grams` is 0.
fn order(tape: &mut Tape, name: &str, gross: u32, grams: u32) {
    let (price, postage) =
        (if gross > 500 { gross } else { gross - gross / 10 }, if grams == 0 { 7 } else { 2 });
    let (total, due) = (price + postage, gross - gross / 10 + 2);
    let failure = (total != due).then(|| format!("left: {total}, right: {due}"));
    tape.test(name, failure.as_deref());
    tape.call("shop::tests::check", 13, &[("gross", int(gross)), ("grams", int(grams)), ("due", int(due))]);
    tape.line(14).call("shop::net", 1, &[("gross", int(gross))]).line(2);
    tape.line(if gross > 500 { 3 } else { 5 }).give(int(price)).bind("price", int(price));
    tape.line(15).call("shop::postage", 7, &[("grams", int(grams))]).line(8);
    tape.line(if grams == 0 { 9 } else { 11 }).give(int(postage)).bind("total", int(total));
    tape.line(17).line(16);
    match failure {
        Some(message) => tape.end(OutcomeKind::Raise, Some(string(&message))),
        None => tape.done(),
    };
}

fn orders(all: &[(u32, u32)]) -> Tape {
    let mut tape = Tape::new(SOURCE);
    (0..)
        .zip(all)
        .for_each(|(index, &(gross, grams))| order(&mut tape, &format!("order_{index}"), gross, grams));
    tape
}

const PASSING: [(u32, u32); 5] = [(10, 1), (20, 1), (30, 2), (40, 3), (50, 4)];

fn two_faults() -> Asker {
    let mut tape = orders(&[&PASSING[..], &[(100, 0), (990, 1), (600, 2)]].concat());
    for name in ["regex", "unused"] {
        let (package, reason) = (Some(name.into()), "it is in a dependency".into());
        tape.writer.unrecorded(Unrecorded { name: format!("{name}::len"), package, reason });
    }
    tape.seal()
}

fn each(json: &Json, list: &str, field: &str) -> Vec<Json> {
    items(&json[list]).iter().map(|item| item[field].clone()).collect()
}

#[test]
fn failures_are_grouped_and_each_has_its_own_suspect() {
    let run = two_faults();
    let all = run.json("/brief");
    assert_eq!(each(&all, "causes", "tests"), ["order_6, order_7", "order_5"]);
    assert_eq!(
        (&all["suspects"][0]["function"], &all["suspects"][0]["line"]),
        (&"shop::net".into(), &3.into())
    );
    assert_eq!(all["unrecorded"]["packages"], serde_json::json!(["regex"]));

    let other = run.json(all["causes"][1]["open"].as_str().unwrap());
    assert_eq!(other["suspects"][0]["function"], "shop::postage");
    let frame = run.json(&format!("/frames/{}", other["suspects"][0]["frame"].as_str().unwrap()));
    assert_eq!((&frame["test"], spelled(&frame["args"][0]["value"])), (&"order_5".into(), "0".into()));
    for offer in items(&all["ask"]) {
        run.json(offer["request"].as_str().unwrap());
    }
    insta::assert_snapshot!(transcript(&run, &["/brief", "/brief?test=order_0"]));
}

#[test]
fn without_passing_tests_the_ranking_is_called_weak() {
    let brief = orders(&[(990, 1), (990, 1), (100, 0)]).seal().json("/brief");
    assert_eq!((&brief["ranking"]["weak"], &brief["ranking"]["passing"]), (&true.into(), &0.into()));
    assert_eq!(each(&brief, "causes", "failures"), [2, 1]);
    assert_eq!(each(&brief, "suspects", "function"), ["shop::postage", "shop::net", "shop::tests::check"]);
}

#[test]
fn a_green_run_gets_a_plain_statement() {
    let brief = orders(&PASSING).seal().json("/brief");
    assert_eq!(
        brief["verdict"],
        "Nothing failed. Of 5 tests, 5 passed, and the command exited with status 0."
    );
    assert!(brief["failure"].is_null() && items(&brief["suspects"]).is_empty());
}

#[test]
fn a_crash_outside_tests_is_followed_to_its_line() {
    let mut tape = Tape::new(SOURCE);
    tape.call("shop::check", 13, &[("gross", int(7))])
        .line(14)
        .call("shop::net", 1, &[("gross", int(7))])
        .line(2);
    tape.end(OutcomeKind::Unfinished, None).end(OutcomeKind::Unfinished, None);
    let brief = tape.seal_with(Ending { exit: Some(139), complete: true }).json("/brief");
    assert_eq!(brief["verdict"], "No test was seen, and the command exited with status 139.");
    assert_eq!(brief["failure"]["stack"], serde_json::json!(["check:14", "net:2"]));
    assert_eq!(each(&brief, "statements", "source"), ["if gross > 500 {", "let price = net(gross);"]);
}

#[test]
fn an_operand_that_changed_after_it_was_read_is_not_shown() {
    let mut tape = Tape::python("def test():\n  a = 1\n  b = 1\n  c = a + b\n  a = 5\n  assert c == 3\n");
    tape.test("test", Some("assert 2 == 3")).call("app.test", 1, &[]);
    tape.line(2)
        .bind("a", int(1))
        .line(3)
        .bind("b", int(1))
        .line(4)
        .bind("c", int(2))
        .line(5)
        .set("a", int(5));
    tape.line(6).fail(&record("AssertionError", []));
    assert_eq!(each(&tape.seal().json("/brief"), "operands", "expr"), ["c", "b"]);
}

#[test]
fn pages_keep_to_the_budget_and_give_everything_once() {
    const LISTS: [(&str, &str); 4] =
        [("suspects", "rank"), ("statements", "step"), ("operands", "expr"), ("causes", "open")];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..12 {
        let mut all = vec![(990, 0)];
        all.extend((0..random.usize(..30)).map(|_| (random.u32(..700), random.u32(..4))));
        let run = orders(&all).seal();
        let whole = run.json("/brief?budget=1000000");
        let budget = random.usize(500..900);
        for format in ["json", "text"] {
            for offset in 0..12 {
                let url = format!("/brief?budget={budget}&format={format}&offset={offset}");
                assert!(run.ask(Door::Http, &url).unwrap().len() <= 4 * budget, "{url}");
            }
        }
        let next = |page: &Json| page["next"].as_str().map(|next| run.json(next));
        let pages: Vec<_> =
            std::iter::successors(Some(run.json(&format!("/brief?budget={budget}"))), next).collect();
        assert_eq!(pages.iter().filter(|page| !page["failure"].is_null()).count(), 1);
        for (list, field) in LISTS {
            let paged: Vec<_> = pages.iter().flat_map(|page| each(page, list, field)).collect();
            assert_eq!(paged, each(&whole, list, field));
        }
    }
}
