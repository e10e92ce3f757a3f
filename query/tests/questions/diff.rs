//! Where two calls, tests or runs part.

use std::time::SystemTime;

use backstory_query::Door;
use backstory_store::model::ShapeKind;
use fastrand::Rng;
use insta::assert_snapshot;
use serde_json::Value as Json;

use crate::tape::*;

const SHOP: &str = "\
fn sells() {
    let price = net(100);
    if price > 85 {
        flag(price);
    }
    ship();
}
fn net(gross: u32) -> u32 {
    let rate = RATE;
    gross - rate
}";

/// The code stands `moved` lines further down.
fn shop(rate: u32, moved: u32) -> Asker {
    let mut tape = Tape::new(&("// A note.\n".repeat(moved as usize) + SHOP));
    tape.test("idles", None).call("idles", 20, &[]).done();
    tape.test("sells", (rate < 15).then_some("flagged")).call("sells", 1 + moved, &[]).line(2 + moved);
    tape.call("net", 8 + moved, &[("gross", int(100))]).line(9 + moved).bind("rate", int(rate));
    tape.line(10 + moved).give(int(100 - rate)).bind("price", int(100 - rate)).line(3 + moved);
    if rate < 15 {
        tape.line(4 + moved).call("flag", 30, &[("price", int(100 - rate))]).done();
    }
    tape.line(6 + moved).done();
    tape.seal()
}

fn diff(a: Asker, b: Asker, options: &str) -> Json {
    let b = a.adopt(b);
    a.json(&format!("/diff?a=RUN&b={b}{options}"))
}

#[test]
fn runs_tests_and_calls_part_at_the_cause() {
    let run = shop(20, 0);
    let other = run.adopt(shop(10, 3));
    let urls = ["/diff?a=RUN&b=NEW", "/diff?a=RUN:idles&b=NEW:idles", "/diff?a=RUN:net@1&b=NEW:net@-1"];
    let wrong = ["/diff?a=RUN&b=NEW:sells", "/diff?a=RUN&b=nothing&run=RUN"];
    let urls: Vec<_> = urls.iter().chain(&wrong).map(|url| url.replace("NEW", &other)).collect();
    assert_snapshot!(
        transcript(&run, &Vec::from_iter(urls.iter().map(String::as_str))).replace(&other, "n3w4x")
    );
}

#[test]
fn moved_lines_are_no_difference() {
    assert_eq!(diff(shop(20, 0), shop(20, 5), "")["same"], true);
}

#[test]
fn an_edited_line_counts_by_its_effects() {
    let version = |source: &str, sum: u32| {
        let mut tape = Tape::new(&format!("fn f() {{\n{source}\nsum\n}}"));
        let lines = source.lines().count() as u32;
        tape.call("f", 1, &[]);
        (2..2 + lines).for_each(|line| _ = tape.line(line));
        tape.bind("sum", int(sum)).line(2 + lines).give(int(sum));
        tape.seal()
    };
    let old = || version("let sum = 2 + 2;", 4);
    assert_eq!(diff(old(), version("let sum = 2 * 2;", 4), "")["first"], Json::Null);
    let logging = diff(old(), version("log();\nlet sum = 2 + 2;", 4), "");
    assert_eq!((&logging["first"], &logging["same"]), (&Json::Null, &false.into()));
    assert_eq!(logging["changes"][0]["details"][0], "only b ran line 2 `log();`");
    assert_eq!(diff(old(), version("let sum = 2 + 3;", 5), "")["first"]["b"]["source"], "let sum = 2 + 3;");
}

fn holding(source: &str, value: Data) -> Asker {
    let mut tape = Tape::new(&format!("fn f() {{\n{source}\nkeep(it)\n}}"));
    tape.call("f", 1, &[]).line(2).bind("it", value.clone()).line(3);
    tape.call("keep", 9, &[("it", tuple([value]))]).done().done();
    tape.seal()
}

#[test]
fn noise_and_unknown_parts_are_no_difference() {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis();
    let entry = |key: u32| (int(key), int(key * 2));
    let text = |text| data(ShapeKind::Text, "T", text, []);
    let noisy = [
        (text("<Lock at 0x7f3a12bc4d10>"), text("<Lock at 0x55d0c0ffee00>")),
        (
            string("id 550e8400-e29b-41d4-a716-446655440000"),
            string("id 16fd2706-8baf-433b-82eb-8c7fada847da"),
        ),
        (string("/tmp/.tmpAb3xYz/log"), string("/tmp/.tmpQ9wErt/log")),
        (int(now), int(now + 5)),
        (record("Instant", [("tv_sec", int(1))]), record("Instant", [("tv_sec", int(2))])),
        (map([entry(1), entry(2)]), map([entry(2), entry(1)])),
        (set([1, 2]).cut_from(9), set([3, 4]).cut_from(9)),
    ];
    for (a, b) in noisy {
        let runs = |options| diff(holding("", a.clone()), holding("", b.clone()), options);
        assert_eq!(runs("")["same"], true, "{a:?}");
        assert_eq!(runs("&exact=true")["same"], a.children.len() > 1, "{a:?}");
    }
    assert_eq!(diff(holding("", tuple([omitted()])), holding("", tuple([int(1)])), "")["same"], true);
    let clock = "let it = start.elapsed().as_micros();";
    assert_eq!(diff(holding(clock, int(71)), holding(clock, int(93)), "")["same"], true);

    let real = [
        (ints([1, 2]), ints([2, 1]), "it"),
        (string("due 2001-05-06 10:00"), string("due 2001-05-06 11:00"), "it"),
        (map([entry(1), entry(2)]), map([(int(2), int(5)), entry(1)]), "it[2]"),
        (record("P", [("x", ints([1, 2]))]), record("P", [("x", ints([1, 3]))]), "it.x[1]"),
    ];
    for (a, b, path) in real {
        assert_eq!(diff(holding("", a), holding("", b), "")["first"]["values"][0]["path"], path);
    }
}

#[test]
fn a_loop_in_hash_order_counts_by_its_result() {
    let summing = |order: [u32; 3], extra: u32| {
        let mut tape =
            Tape::new("fn f(keys: HashSet<u32>) -> u32 {\nfor key in keys {\nadd(key);\n}\nsum\n}");
        tape.call("f", 1, &[("keys", set(order))]);
        for key in order {
            tape.pass(2).bind("key", int(key)).line(3).call("add", 9, &[("key", int(key))]).done().unbind();
        }
        tape.pass(2).line(5).give(int(6 + extra));
        tape.seal()
    };
    let same = diff(summing([1, 2, 3], 0), summing([3, 1, 2], 0), "");
    assert_eq!(
        (&same["same"], &same["passed_over"][0]),
        (&true.into(), &"the passes of a loop in hash order in f, line 2".into())
    );
    assert_eq!(
        diff(summing([1, 2, 3], 0), summing([3, 1, 2], 1), "")["first"]["values"][0]["path"],
        "return"
    );
}

#[test]
fn threads_may_begin_in_any_order() {
    let working = |jobs: &[u32]| {
        let mut tape = Tape::new("");
        for &job in jobs {
            tape.thread = tape.spawn("worker");
            tape.call("work", 1, &[("job", int(job))]).line(2).give(int(job));
        }
        tape.seal()
    };
    assert_eq!(diff(working(&[1, 2]), working(&[2, 1]), "")["same"], true);
    assert_eq!(
        diff(working(&[1, 2]), working(&[2, 3, 1]), "")["changes"][0]["details"][0],
        "2 calls in a, 3 in b"
    );
}

#[test]
fn pages_keep_to_the_budget_and_give_each_change_once() {
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let changed: Vec<_> = (0..30).filter(|_| rng.bool()).collect();
        let version = |changed: &[u32]| {
            let mut tape = Tape::new(&("let long = \"é\";".repeat(40) + "\n").repeat(3));
            tape.call("main", 1, &[("note", string(&"é\"".repeat(100)))]);
            for function in 0..30 {
                let result = string(&format!("{}{}", "é\"".repeat(60), changed.contains(&function)));
                tape.line(2).call(&format!("f{function}"), 1, &[]).line(3).give(result);
            }
            tape.done();
            tape.seal()
        };
        let (run, budget) = (version(&[]), rng.usize(500..700));
        let first = format!("/diff?a=RUN:main@1&b={}:main@1&budget={budget}", run.adopt(version(&changed)));
        let (mut next, mut found) = (Some(first), Vec::new());
        while let Some(url) = next {
            for door in [Door::Terminal, Door::Http] {
                assert!(run.ask(door, &url).unwrap().len() <= budget * 4);
            }
            let page = run.json(&url);
            found.extend(items(&page["changes"]).iter().map(|it| it["name"].as_str().unwrap().to_owned()));
            next = page["next"].as_str().map(str::to_owned);
        }
        assert_eq!(found, Vec::from_iter(changed.iter().map(|it| format!("f{it}"))), "seed {seed}");
    }
}
