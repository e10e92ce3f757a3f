//! `/frames/{id}/eval`

use crate::tape::*;

fn values(run: &Asker, query: &str) -> Vec<String> {
    let reply = run.json(&format!("/frames/f@1/eval?{query}"));
    let name = |taken: &serde_json::Value| {
        taken["name"].as_str().map(|name| format!("{name} = ")).unwrap_or_default()
    };
    items(&reply["values"]).iter().map(|taken| name(taken) + &spelled(&taken["value"])).collect()
}

#[test]
fn a_name_means_its_innermost_binding_that_has_a_value() {
    let mut tape = Tape::new("");
    tape.call("f", 1, &[("delay", int(337))])
        .line(2)
        .bind("delay", int(33_700))
        .line(3)
        .set("delay", int(33_700));
    tape.unbind().line(4).line(5).done();
    let run = tape.seal();
    assert_eq!(values(&run, "expr=delay"), ["337", "33700", "337"]);
    let before = |step| values(&run, &format!("expr=delay&step={step}")).concat();
    assert_eq!([1, 2, 3, 4].map(before), ["337", "337", "33700", "337"]);
}

#[test]
fn a_line_changes_nothing_until_its_callees_are_done() {
    let mut tape = Tape::new("");
    tape.call("f", 1, &[("x", int(1))]).line(2).call("g", 9, &[]).line(10);
    let within_callee = tape.now();
    tape.done().set("x", int(2)).line(3).done();
    assert_eq!(values(&tape.seal(), &format!("expr=x&step={within_callee}")), ["1"]);
}

#[test]
fn a_moved_variable_is_missing_but_has_a_last_value() {
    let mut tape = Tape::new("");
    tape.call("f", 1, &[])
        .line(2)
        .bind("pages", ints(1..3))
        .line(3)
        .set("pages", moved())
        .bind("inner", int(5));
    tape.unbind().line(4);
    let last = tape.now();
    tape.done();
    let run = tape.seal();
    assert_eq!(values(&run, "expr=pages[0]"), ["1", "<moved or dropped>"]);
    assert_eq!(values(&run, &format!("step={last}")), ["pages = <moved or dropped>"]);
    assert_eq!(values(&run, "step=end"), ["pages = [1, 2]", "inner = 5"]);
    assert_eq!(values(&run, "expr=inner&step=2"), ["<not assigned, or out of scope>"]);
}

#[test]
fn follows_fields_indexes_and_keys() {
    let mut tape = Tape::new("");
    let ages = map([(string("ann"), int(31))]);
    let args = [
        ("user", some(record("User", [("name", string("Zoë")), ("pair", tuple([int(7), int(8)]))]))),
        ("pair", some(tuple([int(1), int(2)]))),
        ("ages", locked(ages.clone())),
        ("many", ages.cut_from(300)),
        ("long", ints(10..13).cut_from(900)),
        ("short", ints(10..13)),
        ("at", int(1)),
        ("who", string("ann")),
    ];
    tape.call("f", 1, &args).done();
    let run = tape.seal();
    for (expr, wanted) in [
        ("user.name", "\"Zoë\""),
        ("user.0.pair.1", "8"),
        ("len(user.name)", "4"),
        ("pair.0", "(1, 2)"),
        ("ages[\"ann\"]", "31"),
        ("ages[who]", "31"),
        ("ages['bo']", "<no such key>"),
        ("many['bo']", "<beyond the value limits>"),
        ("long[at]", "11"),
        ("long.len()", "900"),
        ("long[500]", "<beyond the value limits>"),
        ("long[-1]", "<beyond the value limits>"),
        ("long[900]", "<out of range: 900 items>"),
        ("short[-1]", "12"),
    ] {
        assert_eq!(values(&run, &format!("expr={expr}")), [wanted], "{expr}");
    }
    let gap = &run.json("/frames/f@1/eval?expr=long[500]")["gaps"][0];
    assert_eq!(gap["hint"], "backstory record --focus f -- cargo test");
    for unsuited in ["user.nam", "at[0]", "len(at)", "short[who]", "nobody", "who+1"] {
        assert_eq!(run.problem(&format!("/frames/f@1/eval?expr={unsuited}"))["status"], 400, "{unsuited}");
    }
}

#[test]
fn a_field_of_one_variant_is_missing_in_another() {
    let mut tape = Tape::new("");
    tape.call("f", 1, &[("best", none())])
        .line(2)
        .set("best", some(record("Bid", [("price", int(4))])))
        .done();
    assert_eq!(values(&tape.seal(), "expr=best.price"), ["<`best` (None) has no field `price`>", "4"]);
}

#[test]
fn a_captured_field_is_found_by_its_path() {
    let mut tape = Tape::new("");
    tape.call("f", 1, &[("guest.stay.nights", ints([4, 5])), ("guest.at", int(1))]).done();
    let run = tape.seal();
    assert_eq!(values(&run, "expr=guest.stay.nights[guest.at]"), ["5"]);
    assert_eq!(run.problem("/frames/f@1/eval?expr=guest.stay")["status"], 400);
}

#[test]
fn a_missing_value_has_the_type_that_it_would_have() {
    let mut tape = Tape::new("");
    let args = [
        ("v", ints(0..2)),
        ("empty", ints([])),
        ("ages", map([(string("ann"), int(31))])),
        ("deep", tuple([omitted()])),
    ];
    tape.call("f", 1, &args).declared_type = Some("u8");
    tape.line(2).line(3).bind("late", int(1)).done();
    let run = tape.seal();
    for (expr, wanted) in [
        ("v[5]", "u32"),
        ("empty[0]", "u32"),
        ("ages['bo']", "u32"),
        ("deep.0", "T"),
        ("len(deep.0)", "usize"),
        ("late", "u8"),
    ] {
        let value = &run.json(&format!("/frames/f@1/eval?step=2&expr={expr}"))["values"][0]["value"];
        assert!(value["missing"].is_string() && value["type"] == wanted, "{expr}: {value}");
    }
}
