//! `/errors`, `/why`, `/writes`, `/values` and `/timeline`.

use backstory_query::Door;
use backstory_store::model::{Role, ShapeKind};
use fastrand::Rng;
use serde_json::Value as Json;

use crate::tape::*;

const BANK: &str = "\
def fee(amount):
    rate = 3
    return amount * rate
def charge(account, cost):
    account.balance = cost
def parse(text):
    return int(text)
def lenient(text):
    try: return parse(text)
    except ValueError: return 0
def test_opens():
    account = shared()
    charge(account, 40)
def test_pays():
    due = fee(111)
    charge(account, due)
    lenient('x')
    schedule(parse, 'y')
";

fn account(balance: u32) -> Data {
    record("Account", [("balance", int(balance))]).object(7)
}

fn bad(text: &str) -> Data {
    record("ValueError", [("", string(text))])
}

fn charge(tape: &mut Tape, from: u32, to: u32) {
    tape.call("bank.charge", 4, &[("account", account(from)), ("cost", int(to))]);
    tape.line(5).set("account", account(to)).done().set("account", account(to));
}

fn parse(tape: &mut Tape, text: &str) {
    tape.call("bank.parse", 6, &[("text", string(text))]).line(7).raises(&bad(text)).fail(&bad(text));
}

fn lenient(tape: &mut Tape, text: &str) {
    tape.line(17).call("bank.lenient", 8, &[("text", string(text))]).line(9);
    parse(tape, text);
    tape.raises(&bad(text)).line(10).give(int(0));
}

fn bank() -> Asker {
    let mut tape = Tape::python(BANK);
    tape.test("test_opens", None)
        .call("bank.test_opens", 11, &[])
        .line(12)
        .bind("account", account(5))
        .line(13);
    charge(&mut tape, 5, 40);
    tape.done()
        .test("test_pays", Some("no"))
        .call("bank.test_pays", 14, &[("account", account(41))])
        .line(15);
    tape.call("bank.fee", 1, &[("amount", int(111))]).line(2).bind("rate", int(3)).line(3).give(int(333));
    tape.bind("due", int(333)).line(16);
    charge(&mut tape, 41, 333);
    lenient(&mut tape, "x");
    lenient(&mut tape, "x");
    parse(tape.line(18), "y");
    tape.done();
    tape.seal()
}

#[test]
fn replies_read_well() {
    let urls = [
        "/errors",
        "/frames/test_pays@1/why?expr=account.balance",
        "/frames/fee@1/why?expr=rate",
        "/frames/fee@1/why?expr=rat",
        "/frames/fee@1/why?expr=rate*2",
        "/frames/charge@1/why",
        "/frames/test_pays@1/writes?expr=account.balance",
        "/values?find=333",
        "/values?find=334",
        "/timeline",
    ];
    insta::assert_snapshot!(transcript(&bank(), &urls));
}

fn column(reply: &Json, list: &str, field: &str) -> Vec<Json> {
    items(&reply[list]).iter().map(|item| item[field].clone()).collect()
}

#[test]
fn a_term_that_equals_its_sum_is_not_its_origin() {
    let mut tape = Tape::new("fn add(a: u32, b: u32) {\nlet sum = a + b;\nlet most = max(a, b);\n}");
    tape.call("add", 1, &[("a", int(57)), ("b", int(0))]).line(2).bind("sum", int(57));
    tape.line(3).bind("most", int(57)).done();
    let run = tape.seal();
    let sum = run.json("/frames/add@1/why?expr=sum");
    assert_eq!(column(&sum, "hops", "path"), ["sum"]);
    assert_eq!(column(&sum["origin"], "operands", "expr"), ["a", "b"]);
    let most = run.json("/frames/add@1/why?expr=most");
    assert_eq!(column(&most, "hops", "evidence"), ["observed", "inferred"]);
}

#[test]
fn a_value_beyond_the_limits_has_a_gap_and_no_trail() {
    let mut tape = Tape::new("fn f(items: &[u32]) {\n}");
    tape.call("f", 1, &[("items", ints([5, 6]).cut_from(900))]).line(2).done();
    let run = tape.seal();
    for (question, list) in [("why", "hops"), ("writes", "writes")] {
        let reply = run.json(&format!("/frames/f@1/{question}?expr=items[500]"));
        assert_eq!((items(&reply[list]).len(), &reply["gaps"][0]["kind"]), (0, &"value_limit".into()));
    }
}

#[test]
fn an_err_is_followed_only_while_it_is_passed_on() {
    let err = |code| data(ShapeKind::Tuple, "Result<u32, u32>", "", [int(code)]).labelled("Err");
    let mut tape =
        Tape::new("fn retry() {\nread();\nread()?;\n}\nfn read() {\nErr(7)\n}\nfn main() {\nretry();\n}");
    tape.call("main", 8, &[]).line(9).call("retry", 1, &[]);
    for line in [2, 3] {
        tape.line(line).call("read", 5, &[]).line(6).give(err(7));
    }
    tape.line(4).give(err(7)).line(10).done();
    let ends = column(&tape.seal().json("/errors"), "errors", "end");
    assert_eq!(ends.iter().map(|end| &end["line"]).collect::<Vec<_>>(), [2, 9]);
}

/// Threads take turns to change one account, and each change fails on a line of its own.
fn busy(random: &mut Rng) -> Asker {
    let mut tape = Tape::python(&"account.balance = relay(note)\n".repeat(99));
    let note = string(&format!("mark{}", "é".repeat(random.usize(..300))));
    tape.test("test_busy", None);
    let (threads, turns) = ([tape.thread, tape.spawn("worker")], random.u32(5..40));
    for turn in 0..turns {
        tape.thread = threads[turn as usize % 2];
        tape.call(&format!("job{turn}"), 1, &[("account", account(turn)), ("note", note.clone())]);
        tape.line(turn + 2).set("account", account(turn + 1)).raises(&bad("mark")).line(1).done();
    }
    tape.call("relay", 1, &[("note", note.clone())]);
    (0..turns).for_each(|_| _ = tape.line(2).call("relay", 1, &[("note", note.clone())]));
    (0..=turns).for_each(|_| _ = tape.done());
    tape.seal()
}

#[test]
fn pages_keep_to_the_budget_and_give_everything_once() {
    let lists = [
        ("/errors?limit=99", "errors", "count"),
        ("/frames/relay@-1/why?expr=note&fold=false", "hops", "step"),
        ("/frames/job1@1/writes?expr=account&limit=99", "writes", "step"),
        ("/values?find=mark&limit=99", "sightings", "step"),
        ("/timeline?limit=99", "turns", "from"),
    ];
    for seed in 0..6 {
        let mut random = Rng::with_seed(seed);
        let run = busy(&mut random);
        for (url, list, field) in lists {
            let whole = column(&run.json(&format!("{url}&budget=1000000")), list, field);
            assert!(whole.len() >= 5, "{url}");
            let budget = if seed == 0 { 500 } else { random.usize(500..1_500) };
            let (mut next, mut paged) = (Some(format!("{url}&budget={budget}")), Vec::new());
            while let Some(url) = next {
                for door in [Door::Http, Door::Terminal] {
                    assert!(run.ask(door, &url).unwrap().len() <= budget * 4, "{url}");
                }
                let page = run.json(&url);
                paged.extend(column(&page, list, field));
                next = page["next"].as_str().map(str::to_owned);
            }
            assert_eq!(paged, whole, "{url}, seed {seed}");
        }
    }
}

#[test]
fn a_shared_thread_shows_only_while_the_test_runs() {
    let mut tape = Tape::python("def serve(): pass\ndef test_asks():\n    ask()\n    check()\n");
    let server = tape.thread;
    tape.call("serve", 1, &[]).done();
    tape.test("test_asks", None).call("test_asks", 2, &[]).line(3).parked(|tape| {
        let own = std::mem::replace(&mut tape.thread, server);
        tape.call("serve", 1, &[]).done().thread = own;
    });
    tape.line(4).done().thread = server;
    tape.call("serve", 1, &[]).done();
    let timeline = tape.seal().json("/timeline?test=test_asks");
    assert_eq!(column(&timeline, "turns", "shared"), [Json::Null, true.into(), Json::Null]);
    assert_eq!(column(&timeline, "turns", "began"), [1, 1, 0]);
}

#[test]
fn a_globals_field_is_followed_to_the_alias_that_set_it() {
    let mut tape = Tape::python(
        "def setup():\n    ONE = Account()\ndef fill(own):\n    own.balance = 8\ndef get(): pass\n",
    );
    let (unset, bare) = (data(ShapeKind::Text, "NoneType", "None", []), record("Account", []).object(7));
    tape.call_with("setup", 1, &[("ONE", Role::Global, Some(unset))]).line(2).set("ONE", bare.clone()).done();
    tape.call("fill", 3, &[("own", bare)]).line(4).set("own", account(8)).done();
    tape.call_with("get", 5, &[("ONE", Role::Global, Some(account(8)))]).line(5).done();
    let why = tape.seal().json("/frames/get@1/why?expr=ONE.balance");
    assert_eq!(column(&why, "hops", "path"), ["ONE.balance", "own.balance"]);
}

#[test]
fn errors_all_over_a_long_run_reach_their_one_caller() {
    let mut tape = Tape::new("fn main() {\nread();\n}\nfn read() {\nlet a = 1;\nErr(7)\n}");
    tape.call("main", 1, &[]).line(2);
    for call in 0..12_000 {
        tape.call("read", 4, &[]).line(5).line(6);
        match call {
            5 | 6_000 | 11_990 => tape.give(some(int(7)).labelled("Err")),
            _ => tape.done(),
        };
    }
    tape.line(3).done();
    let reply = tape.seal().json("/errors");
    assert_eq!((&reply["total"], &reply["groups"]), (&3.into(), &1.into()));
    let group = &reply["errors"][0];
    assert_eq!((&group["fate"], &group["end"]["function"]), (&"caught".into(), &"main".into()));
}
