//! Python's generators, exceptions and names.

use backstory_store::model::{Action, OutcomeKind, Role};
use insta::assert_snapshot;
use serde_json::json;

use crate::python_values::{deleted, int, list, none, string, text};
use crate::tape::{Asker, Data, Tape, items, record, transcript};

fn error(class: &str, message: &str, object: u64) -> Data {
    record(class, [("", string(message))]).object(object)
}

const GENERATORS: &str = "\
def evens(limit):
    for n in range(limit):
        yield n // 2 * 2
def relay(source):
    sent = yield 0
    yield from source
async def wait(ticks):
    for tick in range(ticks):
        await sleep(0)
def test_evens():
    numbers = evens(50); next(numbers)
    list(numbers)
";

fn generators() -> Asker {
    let mut tape = Tape::python(GENERATORS);
    tape.test("test_app.py::test_evens[1-a.b]", None).call("app.test_evens", 10, &[]).line(11);
    tape.call("app.evens", 1, &[("limit", int(50))]).pass(2).bind("n", int(0)).line(3).yields(int(0));
    tape.parked(|tape| _ = tape.line(12));
    for n in 1..50 {
        tape.resume().set("limit", int(50)).pass(2).set("n", int(n)).line(3).yields(int(n / 2 * 2));
    }
    tape.resume().pass(2).give(string("done")).give(none());

    tape.call("app.relay", 4, &[("source", list(0..3))]).line(5).yields(int(0)).resume().bind("sent", int(7));
    tape.line(6);
    (0..40).for_each(|n| _ = tape.yields(int(n)).resume());
    tape.yields(int(40)).end(OutcomeKind::Unfinished, None);

    tape.call("app.wait", 7, &[("ticks", int(30))]);
    (0..30).for_each(|_| _ = tape.pass(8).line(9).step(Action::Suspend).resume());
    tape.pass(8).give(none());
    tape.seal()
}

#[test]
fn generators_read_compactly() {
    let urls = [
        "/frames/test_evens@1",
        "/frames/evens@1",
        "/frames/relay@1",
        "/frames/wait@1",
        "/frames/evens@1/eval",
    ];
    assert_snapshot!(transcript(&generators(), &urls));
}

#[test]
fn each_yield_is_on_its_step_and_is_no_change() {
    let frame = generators().json("/frames/evens@1?fold=false&budget=100000");
    let yielding = Vec::from_iter(items(&frame["steps"]).iter().filter(|step| step["yielded"].is_object()));
    assert_eq!(yielding.len(), 50);
    assert!(yielding.iter().all(|step| step["line"] == 3 && step["changes"].is_null()));
    assert_eq!(yielding[1]["yielded"], json!({"type": "int", "text": "0"}));
}

const EXCEPTIONS: &str = "\u{feff}def parse(text):\r
    return int(text)\r
\u{c}\rdef port(text):
    try:
        return parse(text)
\u{c}    except ValueError as error:
        return 80
def require(key):
    try:
        return settings[key]
    except KeyError as missing:
        raise Unset(key) from missing
def connect():
    try:
        host = hosts[0]
    finally:
        with suppress(IndexError): spare[0]
def total(texts):
    for text in texts:
        with suppress(Exception): check(text)
";

fn exceptions() -> Asker {
    let mut tape = Tape::python(EXCEPTIONS);
    let bad = error("ValueError", "60x1", 1);
    tape.call("app.port", 4, &[("text", string("60x1"))]).line(5).line(6);
    tape.call("app.parse", 1, &[("text", string("60x1"))]).line(2).raises(&bad).fail(&bad).raises(&bad);
    tape.line(7).bind("error", bad).line(8).set("error", deleted()).give(int(80));

    let (key, unset) = (error("KeyError", "host", 2), error("Unset", "host", 3));
    tape.call("app.require", 9, &[("key", string("host"))]).line(10).line(11).raises(&key);
    tape.line(12).bind("missing", key).line(13).raises(&unset).fail(&unset);

    let (first, second) = (error("IndexError", "hosts", 4), error("IndexError", "spare", 5));
    tape.call("app.connect", 14, &[]).line(15).line(16).raises(&first).line(18).raises(&second).fail(&first);

    tape.call("app.total", 19, &[]);
    for n in 0..40 {
        tape.pass(20).line(21);
        match n {
            10 | 15 => _ = tape.raises(&error("ValueError", "x", 100 + n)),
            25 => _ = tape.raises(&error("TypeError", "y", 100 + n)),
            _ => {}
        }
    }
    tape.pass(20).give(none());
    tape.seal()
}

#[test]
fn an_exception_is_told_once_and_where_it_was_caught() {
    let urls = ["parse@1", "port@1", "port@1/eval", "require@1", "connect@1", "total@1"]
        .map(|id| format!("/frames/{id}"));
    assert_snapshot!(transcript(&exceptions(), &urls.each_ref().map(String::as_str)));
}

#[test]
fn json_has_every_arrival() {
    let run = exceptions();
    let arrivals = |id: &str| {
        let frame = run.json(&format!("/frames/{id}"));
        let raising = items(&frame["steps"]).iter().filter(|step| step["raised"].is_object());
        json!(Vec::from_iter(raising.map(|step| [&step["line"], &step["raised"]["text"], &step["caught"]])))
    };
    assert_eq!(arrivals("parse@1"), json!([[2, "ValueError('60x1')", null]]));
    assert_eq!(arrivals("port@1"), json!([[6, "ValueError('60x1')", true]]));
    assert_eq!(arrivals("require@1"), json!([[11, "KeyError('host')", true], [13, "Unset('host')", null]]));
    let in_cleanup = json!([[16, "IndexError('hosts')", null], [18, "IndexError('spare')", true]]);
    assert_eq!(arrivals("connect@1"), in_cleanup);
    assert_eq!(run.problem("/frames/port@1/eval?expr=raise")["status"], 400);
}

#[test]
fn of_like_exceptions_at_one_address_only_the_last_escapes() {
    let (other, plain) = (error("KeyError", "k", 1), error("OSError", "full", 1));
    let noted = record("OSError", [("", string("full")), ("tries", int(2))]);
    let mut tape = Tape::python("");
    tape.call("f", 1, &[]).line(2).raises(&other).raises(&plain).line(3);
    tape.line(2).raises(&plain).line(3).line(4).fail(&noted);
    let steps = &tape.seal().json("/frames/f@1")["steps"];
    let caught =
        [&steps[0]["raised_before"][0], &steps[0], &steps[2]].map(|arrival| arrival["caught"] == true);
    assert_eq!(caught, [true, true, false]);
    assert_eq!(steps[2]["raised"]["text"], "OSError('full')");
}

#[test]
fn a_result_of_none_is_left_out_only_of_text() {
    let mut tape = Tape::python("");
    tape.call("f", 1, &[]).line(2).call("g", 5, &[]).give(none()).bind("n", int(1)).contended().give(none());
    let run = tape.seal();
    let step = &run.json("/frames/f@1")["steps"][0];
    assert_eq!(step["calls"][0]["outcome"]["value"]["text"], "None");
    assert_eq!(step["changes"][0]["maybe_other_thread"], true);
    assert!(
        run.text("/frames/f@1").contains("g() [k7q2m-3]; n = 1 (maybe by another thread)\n  returned None")
    );
}

#[test]
fn a_test_is_found_by_the_end_of_its_id() {
    let names = [
        "tests/test_a.py::TestX::test_y[1-a b]",
        "tests/test_a.py::test_many[1]",
        "tests/test_a.py::test_many[a::b.c[0]]",
        "tests/[old]/test_b.py::test_plain",
        "pkg.mod.Class.test_unit",
    ];
    let mut tape = Tape::python("");
    names.iter().for_each(|name| _ = tape.test(name, None));
    let run = tape.seal();
    for (typed, wanted) in [
        ("test_y[1-a b]", 0),
        ("TestX::test_y", 0),
        ("test_y", 0),
        ("tests/test_a.py::TestX::test_y", 0),
        ("test_many[1]", 1),
        ("test_many[a::b.c[0]]", 2),
        ("test_plain", 3),
        ("Class.test_unit", 4),
    ] {
        assert_eq!(run.json(&format!("/tests?test={typed}"))["tests"][0]["name"], names[wanted], "{typed}");
    }
    assert_snapshot!(transcript(&run, &["/tests?test=test_many", "/tests?test=test_many[2]"]));
}

#[test]
fn a_class_finds_the_methods_that_it_inherits() {
    let mut tape = Tape::python("");
    for class in ["Circle", "Square", "Square"] {
        tape.call("app.Shape.area", 1, &[("self", record(class, []))]).give(int(1));
        tape.call("app.Shape.unit", 3, &[("cls", text(&format!("<class 'app.{class}'>")))]).give(none());
    }
    let run = tape.seal();
    for (name, total) in [("Square.area", 2), ("app.Circle.area", 1), ("Square.unit", 2), ("Shape.area", 3)] {
        assert_eq!(run.json(&format!("/frames?fn={name}"))["total"], total, "{name}");
    }
}

#[test]
fn commands_quote_names() {
    let mut tape = Tape::python("def rank(items):\n    # def gone():\n    pass\ndef idle():\n    pass\n");
    tape.test("test_app.py::test_rank[1-a b]", None);
    for _ in 0..3 {
        let inputs = [("item", Role::Argument, Some(list([1]).cut_from(900)))];
        tape.call_with("app.rank.<lambda>", 3, &inputs).line(3).give(int(1));
    }
    let urls = [
        "/functions?test=test_rank[1-a b]",
        "/frames?fn=rank.<locals>.<lambda>&limit=1&test=test_rank[1-a b]",
        "/frames?fn=idle",
        "/frames?fn=gone",
    ];
    assert_snapshot!(transcript(&tape.seal(), &urls));
}
