//! Changes in Python's values, and expressions over them.

use backstory_store::model::ShapeKind::{
    Bool, Bytes, Int, List, Map, Member, Missing, Set, Str, Text, Tuple,
};
use backstory_store::model::{DELETED, Role};

use crate::changes::{changes_of, check_on};
use crate::tape::{Asker, Data, Tape, data, items, record, spelled};

pub fn int(number: impl ToString) -> Data {
    data(Int, "int", &number.to_string(), [])
}

pub fn string(text: &str) -> Data {
    data(Str, "str", text, [])
}

pub fn text(text: &str) -> Data {
    data(Text, "object", text, [])
}

pub fn none() -> Data {
    data(Text, "NoneType", "None", [])
}

pub fn deleted() -> Data {
    data(Missing, "", DELETED, [])
}

pub fn list(numbers: impl IntoIterator<Item = i32>) -> Data {
    data(List, "list", "", numbers.into_iter().map(int))
}

fn tuple(items: impl IntoIterator<Item = Data>) -> Data {
    data(Tuple, "tuple", "", items)
}

fn dict(entries: impl IntoIterator<Item = (Data, Data)>) -> Data {
    data(Map, "dict", "", entries.into_iter().flat_map(<[Data; 2]>::from))
}

fn bytes(text: &str) -> Data {
    data(Bytes, "bytes", text, [])
}

fn red() -> Data {
    data(Member, "Color", "", [int(1)]).labelled("Color.RED")
}

fn lru(value: i32, hits: i32) -> Data {
    record("LRU", [("", dict([(string("a"), int(value))])), ("hits", int(hits))])
}

fn check(cases: &[(Data, Data, &str)]) {
    check_on(Tape::python(""), cases);
}

#[test]
fn attributes_come_and_go() {
    let cart = || record("Cart", [("owner", string("Ines"))]);
    let full = || record("Cart", [("cents", int(0)), ("owner", string("Ines"))]);
    check(&[
        (record("Cart", []), cart(), "v.owner = 'Ines'"),
        (cart(), full(), "v.cents = 0"),
        (full(), cart(), "v.cents = <deleted>"),
        (cart(), record("Till", [("owner", string("Ines"))]), "v = Till(owner='Ines')"),
        (record("Cart", []), record("Cart", [("a-b", int(1))]), "v = Cart(a-b=1)"),
        // What lies past a limit has not changed.
        (record("Cart", []).cut_from(2), full(), ""),
        (full(), cart().cut_from(2), ""),
    ]);
}

#[test]
fn paths_go_through_the_items_of_an_object() {
    let stack = |numbers: &[i32]| record("Stack", [("", list(numbers.to_vec())), ("top", int(9))]);
    let error = |message| record("KeyError", [("", string(message))]);
    let noted = record("KeyError", [("", string("k")), ("code", int(3))]);
    check(&[
        (lru(1, 0), lru(2, 1), r#"v["a"] = 2; v.hits = 1"#),
        (dict([(string("a"), int(1))]).labelled("LRU"), lru(1, 0), "v.hits = 0"),
        (stack(&[1, 2]), stack(&[1, 5]), "v[1] = 5"),
        (stack(&[1, 2]), stack(&[1]), "v = Stack([1], top=9)"),
        (error("k"), noted, "v.code = 3"),
        (error("k"), error("j"), "v = KeyError('j')"),
        (list([1]).cut_from(300), list([1]).cut_from(301), "len(v) = 301"),
    ]);
}

#[test]
fn a_tuple_changes_only_within_its_items() {
    check(&[
        (tuple([int(1), int(2)]), tuple([int(1), int(3)]), "v = (1, 3)"),
        (tuple([int(1), list([2, 3])]), tuple([int(1), list([2, 4])]), "v[1][1] = 4"),
        (tuple([int(1), int(2)]), tuple([]).cut_from(2), ""),
        (tuple([int(1)]).cut_from(200), tuple([int(1)]).cut_from(201), "v = (1, ..(201 items))"),
        (string("éé").cut_from(3), string("ééa"), ""),
    ]);
}

#[test]
fn every_kind_of_key_makes_a_path() {
    let keys = [
        (string("bolts"), r#"v["bolts"] = 2"#),
        (string("it's \"so\"\\\n\u{e0001}"), r#"v["it's \"so\"\\\n\U000e0001"] = 2"#),
        (string("\\'\""), r#"v["\\'\""] = 2"#),
        (text(r"'caf\udce9'"), r#"v["caf\udce9"] = 2"#),
        (bytes("a]\u{e9}"), r#"v[b"a]\xe9"] = 2"#),
        (int(-1), "v[-1] = 2"),
        (int("1".repeat(45)), "v[111111111111111111111111111111111111111111111] = 2"),
        (none(), "v[None] = 2"),
        (data(Bool, "bool", "true", []), "v[True] = 2"),
        (tuple([string("a b"), int(1)]), r#"v[("a b", 1)] = 2"#),
        (tuple([none()]), "v[(None,)] = 2"),
        (red(), "v[<Color.RED: 1>] = 2"),
        (text("<class 'int'>"), "v[<class 'int'>] = 2"),
        (text("datetime.date(2031, 1, 2)"), "v[datetime.date(2031, 1, 2)] = 2"),
        (data(Set, "frozenset", "", [int(1)]).labelled("frozenset"), "v[frozenset({1})] = 2"),
        (text("<it's ]>"), "v = {<it's ]>: 2}"),
    ];
    check(&keys.map(|(key, path)| (dict([(key.clone(), int(1))]), dict([(key, int(2))]), path)));

    let twins = |second| dict([(record("Node", []), int(1)), (record("Node", []), int(second))]);
    let single = dict([(record("Node", []), int(1))]);
    check(&[
        (twins(1), twins(2), "v = {Node(): 1, Node(): 2}"),
        (single, twins(1), "v = {Node(): 1, Node(): 1}"),
    ]);
}

#[test]
fn a_rebinding_is_shown_whole() {
    let token = |kind, object| record("Token", [("kind", int(kind)), ("at", int(0))]).object(object);
    let changes = |mut tape: Tape| {
        tape.call("f", 1, &[("v", token(1, 7))]).line(2).set("v", token(2, 7)).line(3).set("v", token(3, 8));
        tape.line(4).set("v", token(3, 9)).line(5).set("v", deleted()).done();
        Vec::from_iter(items(&tape.seal().json("/frames/f@1")["steps"]).iter().map(changes_of))
    };
    let rebound = "v = Token(kind=3, at=0)";
    assert_eq!(changes(Tape::python("")), ["v.kind = 2", rebound, rebound, ""]);
    assert_eq!(changes(Tape::new("")), ["v.kind = 2", "v.kind = 3", "", ""]);
}

fn last(run: &Asker, expr: &str) -> String {
    let value = &run.json(&format!("/frames/f@1/eval?step=end&expr={expr}"))["values"][0]["value"];
    format!("{}: {}", value["type"].as_str().unwrap(), spelled(value))
}

#[test]
fn expressions_reach_into_every_kind() {
    let error = record("ValueError", [("", string("bad")), ("", int(2)), ("code", int(3))]);
    let keyed = dict([(tuple([int(1), string("a")]), int(5)), (red(), int(6)), (bytes("k"), int(7))]);
    let args = [
        ("cache", lru(1, 0)),
        ("error", error),
        ("raw", bytes("caf\u{e9}")),
        ("name", string("Zoë").cut_from(500)),
        ("color", red()),
        ("keyed", keyed),
        ("pair", tuple([int(4)]).labelled("Single")),
        ("deep", record("Deep", []).cut_from(2)),
    ];
    let mut tape = Tape::python("");
    tape.call("f", 1, &args).line(2).done();
    let run = tape.seal();
    for (expr, wanted) in [
        ("cache['a']", "int: 1"),
        ("len(cache)", "int: 1"),
        ("error.args", "tuple: ('bad', 2)"),
        ("error.args[0]", "str: 'bad'"),
        ("error.code", "int: 3"),
        ("len(raw)", "int: 4"),
        ("raw[-1]", "int: 233"),
        ("raw[4]", ": <out of range: 4 items>"),
        ("len(name)", "int: 500"),
        ("name[2]", "str: 'ë'"),
        ("name[-1]", ": <beyond the value limits>"),
        ("color.value", "int: 1"),
        ("color.name", "str: 'RED'"),
        ("keyed[1,'a']", "int: 5"),
        ("keyed[Color.RED]", "int: 6"),
        ("keyed[color]", "int: 6"),
        ("keyed[b'k']", "int: 7"),
        ("keyed['k']", ": <no such key>"),
        ("pair[0]", "int: 4"),
        ("len(pair)", "int: 1"),
        ("deep.anything", ": <beyond the value limits>"),
    ] {
        assert_eq!(last(&run, expr), wanted, "{expr}");
    }
    let detail = &run.problem("/frames/f@1/eval?expr=error.cod")["detail"];
    assert_eq!(detail, "`error` (ValueError) has no field `cod`, only code.");
    let tree = &run.json("/frames/f@1/eval?expr=error&values=tree")["values"][0]["value"];
    assert_eq!((items(&tree["items"]).len(), items(&tree["fields"]).len()), (2, 1));
}

#[test]
fn the_longest_name_of_a_variable_wins() {
    let lexer = |depth| record("Lexer", [("depth", int(depth))]);
    let inputs = [
        ("cls", Role::Argument, Some(text("<class 'app.Lexer'>"))),
        ("cls._instance", Role::Global, Some(none())),
    ];
    let mut tape = Tape::python("");
    tape.call_with("f", 1, &inputs).line(2).set("cls._instance", lexer(0));
    tape.line(3).set("cls._instance", lexer(4)).done();
    let run = tape.seal();
    assert_eq!(changes_of(&run.json("/frames/f@1")["steps"][1]), "cls._instance.depth = 4");
    assert_eq!(last(&run, "cls._instance.depth"), "int: 4");
}

#[test]
fn a_dict_s_order_is_part_of_its_value() {
    let keyed = |keys: &[&str]| dict(keys.iter().map(|key| (string(key), int(0))).collect::<Vec<_>>());
    check(&[
        (keyed(&["a", "b"]), keyed(&["b", "a"]), "v = {'b': 0, 'a': 0}"),
        (keyed(&["a", "b"]), keyed(&["b", "a", "c"]), "v = {'b': 0, 'a': 0, 'c': 0}"),
        (keyed(&["a", "b"]), keyed(&["a", "b", "c"]), r#"v["c"] = 0"#),
    ]);
}
