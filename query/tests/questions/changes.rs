//! From whole values to the narrowest paths.

use backstory_store::model::{Action, DELETED};

use crate::tape::*;

pub fn changes_of(step: &serde_json::Value) -> String {
    let each = items(&step["changes"])
        .iter()
        .map(|change| format!("{} = {}", change["path"].as_str().unwrap(), spelled(&change["value"])));
    each.collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn check(cases: &[(Data, Data, &str)]) {
    check_on(Tape::new(""), cases);
}

/// Also checks that each path is an expression for the value that it is shown with.
#[track_caller]
pub fn check_on(mut tape: Tape, cases: &[(Data, Data, &str)]) {
    for (before, after, _) in cases {
        tape.call("f", 1, &[("v", before.clone())]).line(2).set("v", after.clone()).done();
    }
    let run = tape.seal();
    for (frame, (.., wanted)) in
        items(&run.json("/frames?fn=f&limit=99&budget=100000")["frames"]).iter().zip(cases)
    {
        assert_eq!(changes_of(&frame["steps"][0]), *wanted);
        for change in
            items(&frame["steps"][0]["changes"]).iter().filter(|it| it["value"]["missing"] != DELETED)
        {
            let (id, path) = (frame["id"].as_str().unwrap(), change["path"].as_str().unwrap());
            let evaluated = run.json(&format!("/frames/{id}/eval?step=end&expr={path}"));
            assert_eq!(evaluated["values"][0]["value"], change["value"], "{path}");
        }
    }
}

#[test]
fn fields_and_variants() {
    let till = |cash, sales| record("Till", [("cash", int(cash)), ("sales", int(sales)), ("id", int(1))]);
    check(&[
        (till(1, 2), till(1, 2), ""),
        (till(1, 2), till(3, 4), "v.cash = 3; v.sales = 4"),
        (tuple([int(1), till(1, 2)]), tuple([int(1), till(1, 3)]), "v.1.sales = 3"),
        (tuple([int(1), int(2)]), tuple([int(3), int(4)]), "v = (3, 4)"),
        (none(), some(int(1)), "v = Some(1)"),
        (some(int(1)), some(int(2)), "v = Some(2)"),
        (some(till(1, 2)), some(till(5, 2)), "v.0.cash = 5"),
        (string("a"), string("ab"), "v = \"ab\""),
        (string("a"), moved(), ""),
        (moved(), string("b"), "v = \"b\""),
        (tuple([string("a"), int(1)]), tuple([moved(), int(1)]), ""),
    ]);
}

#[test]
fn lists() {
    let with = |at: &[u32]| ints((0..100).map(|index| if at.contains(&index) { 777 } else { index }));
    check(&[
        (ints(0..2), ints(0..3), "v = [0, 1, 2]"),
        (ints(0..57), ints(0..58), "v[57] = 57"),
        (with(&[]), with(&[3, 50]), "v[3] = 777; v[50] = 777"),
        (ints(0..4), ints(0..3), "v = [0, 1, 2]"),
        (ints(0..4), ints(1..5), "v = [1, 2, 3, 4]"),
        (list([ints(0..2), ints(0..2)]), list([ints(0..2), ints([0, 9])]), "v[1][1] = 9"),
    ]);
}

#[test]
fn maps_and_sets() {
    let ages = |entries: &[(&str, u32)]| map(entries.iter().map(|(name, age)| (string(name), int(age))));
    let grid = |cell| map([(tuple([int(1), int(2)]), int(cell)), (none(), int(cell))]);
    check(&[
        (ages(&[("ann", 1)]), ages(&[("ann", 2)]), "v[\"ann\"] = 2"),
        (ages(&[("ann", 1)]), ages(&[("b\"]o", 5), ("ann", 1)]), r#"v["b\"]o"] = 5"#),
        (ages(&[("ann", 1), ("bo", 2)]), ages(&[("bo", 2), ("ann", 1)]), ""),
        (ages(&[("ann", 1), ("bo", 2)]), ages(&[("bo", 2)]), "v = {\"bo\": 2}"),
        (grid(0), grid(1), "v[(1, 2)] = 1; v[None] = 1"),
        (set([1, 2]), set([2, 1]), ""),
        (set([1, 2]), set([2, 1, 3]), "v = {2, 1, 3}"),
    ]);
}

#[test]
fn a_long_container_says_which_item_came_or_went() {
    let without = |absent| (0..40).filter(move |&number| number != absent);
    let squares = |absent| map(without(absent).map(|number| (int(number), int(number * number))));
    let cases = [
        (set(without(7)), set(0..40), Some("added 7")),
        (ints(0..40), ints(without(3)), Some("removed [3] = 3")),
        (ints([5; 40]), ints([5; 39]), Some("removed 5")),
        (squares(99), squares(39), Some("removed 39")),
        (ints(0..40), ints(2..41), None),
        (ints(0..3), ints(1..3), None),
    ];
    let mut tape = Tape::new("");
    for (before, after, _) in &cases {
        tape.call("f", 1, &[("v", before.clone())]).line(2).set("v", after.clone()).done();
    }
    let page = tape.seal().json("/frames?fn=f");
    let notes: Vec<_> =
        items(&page["frames"]).iter().map(|it| it["steps"][0]["changes"][0]["note"].as_str()).collect();
    assert_eq!(notes, cases.map(|(.., note)| note));
}

#[test]
fn the_limits_make_no_changes_of_their_own() {
    let ages = |name| map([(string(name), int(1))]);
    check(&[
        (ints(0..3).cut_from(200), ints(0..3).cut_from(201), "len(v) = 201"),
        (ints(0..3).cut_from(200), ints(0..2).cut_from(200), ""),
        (tuple([omitted(), int(1)]), tuple([ints(0..2), int(1)]), ""),
        (ages("ann").cut_from(500), ages("bo").cut_from(501), "len(v) = 501"),
        (string("abc").cut_from(9), string("ab").cut_from(9), ""),
    ]);
}

#[test]
fn a_change_in_a_lock_is_marked_only_if_there_are_other_threads() {
    let mut tape = Tape::new("");
    for test in ["alone", "crowded"] {
        let pair = |count| tuple([locked(int(count)), int(count), int(0)]);
        tape.test(test, None).call("f", 1, &[("v", pair(0))]).line(2).set("v", pair(1)).done();
    }
    tape.spawn("worker");
    let frames = tape.seal().json("/frames?fn=f");
    let marks = |frame: usize| -> Vec<_> {
        items(&frames["frames"][frame]["steps"][0]["changes"])
            .iter()
            .map(|it| it["maybe_other_thread"] == true)
            .collect()
    };
    assert_eq!((marks(0), marks(1)), (vec![false, false], vec![true, false]));
}

#[test]
fn a_resumption_shows_only_what_differs() {
    let mut tape = Tape::new("");
    tape.call("f", 1, &[("a", int(1)), ("b", int(2))]).line(2).step(Action::Suspend).step(Action::Resume);
    tape.set("a", int(1)).set("b", int(3)).done();
    let frame = tape.seal().json("/frames/f@1");
    assert_eq!(
        (&frame["steps"][2]["event"], changes_of(&frame["steps"][2])),
        (&"resume".into(), "b = 3".into())
    );
    assert_eq!(spelled(&frame["outcome"]["value"]), "()");
}

#[test]
fn a_large_value_is_shortened_only_under_pressure() {
    let mut tape = Tape::new("");
    let big = |pos| record("Parser", [("input", ints(0..2_000)), ("pos", int(pos))]);
    tape.call("f", 1, &[("self", big(0))]).line(2).set("self", big(1)).done();
    let run = tape.seal();
    let (tight, roomy) = (run.json("/frames/f@1?budget=500"), run.json("/frames/f@1?budget=20000"));
    assert_eq!(tight["args"][0]["value"]["cut"], true);
    assert!(spelled(&tight["args"][0]["value"]).ends_with("pos: 0 }"));
    assert_eq!(changes_of(&tight["steps"][0]), "self.pos = 1");
    assert!(
        roomy["args"][0]["value"]["cut"].is_null() && spelled(&roomy["args"][0]["value"]).contains("1999]")
    );
}

#[test]
fn the_structure_comes_on_request() {
    let mut tape = Tape::new("");
    tape.call("f", 1, &[("v", record("Bag", [("ages", map([(string("ann"), some(int(3)))]))]))]).done();
    let run = tape.seal();
    assert!(run.json("/frames/f@1")["args"][0]["value"]["fields"].is_null());
    let ages = &run.json("/frames/f@1?values=tree")["args"][0]["value"]["fields"][0];
    assert_eq!((&ages["name"], &ages["value"]["length"]), (&"ages".into(), &1.into()));
    let age = &ages["value"]["entries"][0]["value"];
    assert_eq!((&age["label"], &age["items"][0]["text"]), (&"Some".into(), &"3".into()));
}

#[test]
fn a_line_gives_a_paths_last_value_unless_it_loops() {
    let mut tape =
        Tape::new("fn f() {\nlet mut v = vec![]; v.push(9);\nwhile n < 2 { n += 1 }\neat(fill(v));");
    tape.call("f", 1, &[("n", int(0))]).line(2).bind("v", ints([])).set("v", ints([9]));
    tape.line(3).set("n", int(1)).set("n", int(2)).line(4).set("v", ints([9, 8])).set("v", moved()).done();
    let run = tape.seal();
    let steps: Vec<_> = items(&run.json("/frames/f@1")["steps"]).iter().map(changes_of).collect();
    assert_eq!(steps, ["v = [9]", "n = 1; n = 2", "v = [9, 8]"]);
    assert_eq!(changes_of(&run.json("/frames/f@1?fold=false")["steps"][0]), "v = []; v = [9]");
    assert_eq!(spelled(&run.json("/frames/f@1/eval?expr=v")["values"][0]["value"]), "[]");
}
