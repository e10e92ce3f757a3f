//! A variable shows what the program would see in it, or nothing. In these programs 666 is only ever
//! written by a later owner of the memory.

use std::sync::LazyLock;

use serde_json::Value;

use crate::harness::*;

static RECORDED: LazyLock<Project> = LazyLock::new(|| {
    let project = Project::rust_main("lifetimes");
    project.record_unchanged(&["./lifetimes"]).succeeded();
    project
});

/// Each value that the expression took, without the missing ones.
fn values(call: &str, expression: &str) -> Vec<String> {
    let reply = RECORDED.ask(&["eval", call, expression]);
    let mut known: Vec<String> = items(&reply["values"])
        .iter()
        .filter_map(|seen| Some(seen["value"]["text"].as_str()?.to_owned()))
        .collect();
    known.dedup();
    known
}

fn sources(frame: &Value) -> Vec<&str> {
    items(&frame["steps"]).iter().map(|step| step["source"].as_str().unwrap().trim()).collect()
}

#[test]
fn a_moved_variable_never_shows_what_its_new_owner_wrote() {
    for (call, expression, expected) in [
        ("moved_on_one_path@1", "weights", &["[1, 2, 3]"][..]),
        ("moved_in_part@1", "parcel.weights", &["[1, 2, 3]"]),
        ("field_moved_on_one_path@1", "tagged.0", &["[1, 2, 3]"]),
        ("moved_by_a_pattern@1", "found", &["Ok([1, 2, 3])"]),
        ("moved_box@1", "first", &["5"]),
        ("moved_without_a_destructor@1", "counter.hits", &["[1, 2, 3, 4, 5]"]),
        ("moved_and_assigned_again@1", "weights", &["[1, 2, 3]", "[7, 8]", "[7, 8, 9]"]),
        ("moved_in_a_loop@1", "weights", &["[1, 1, 1]", "[2, 2, 2]"]),
        ("moved_in_part_then_written@1", "tagged.0", &["[1, 2, 3]"]),
        ("moved_in_place@1", "first", &["5"]),
        ("moved_out_of_a_box@1", "boxed", &["[1, 2, 3]"]),
        ("borrow_of_a_replaced_item@1", "last", &["3", "4"]),
        ("dropped_early@1", "weights", &["[1, 2, 3]"]),
        ("borrow_outlives_its_target@1", "shared", &["2"]),
        ("borrow_outlives_its_target@1", "unique", &["3", "4"]),
    ] {
        assert_eq!(values(call, expression), expected, "{expression} in {call}");
    }
}

#[test]
fn only_the_field_that_was_moved_is_missing() {
    assert_eq!(values("moved_field_by_field@1", "parcel.weights"), ["[1, 2, 3]", "[7]", "[7, 8]"]);
    assert_eq!(values("moved_field_by_field@1", "parcel.label"), [r#""glass""#, r#""glass!""#]);
    let step = items(&RECORDED.frame("moved_in_part@1")["steps"]).last().unwrap()["step"].to_string();
    let parcel = &RECORDED.ask(&["eval", "moved_in_part@1", "parcel", "--step", &step])["values"][0]["value"];
    assert_eq!(text(parcel), r#"Parcel { label: "fragile", weights: <moved or dropped> }"#);
}

#[test]
fn a_drop_flag_tells_whether_it_was_moved() {
    let before_last_line = |call: &str| {
        let step = items(&RECORDED.frame(call)["steps"]).last().unwrap()["step"].to_string();
        text(&RECORDED.ask(&["eval", call, "weights", "--step", &step])["values"][0]["value"])
    };
    assert_eq!(before_last_line("moved_on_one_path@1"), "<missing: moved or dropped>");
    assert_eq!(before_last_line("moved_on_one_path@2"), "[1, 2, 3]");
}

#[test]
fn the_last_change_before_a_move_or_the_end_of_a_scope_is_seen() {
    assert_eq!(values("spoil@1", "weights"), ["[1, 2, 3]", "[666, 666, 666]"]);
    assert_eq!(values("changed_then_returned@1", "boxed"), ["1", "2"]);
    assert_eq!(changes(&RECORDED.frame("changed_on_the_last_line@1"), "item"), ["1", "11", "2", "12"]);
}

#[test]
fn a_variable_has_no_value_until_this_pass_assigns_it() {
    let frame = RECORDED.frame("assigned_late@1");
    assert_eq!(changes(&frame, "bonus"), ["51"]);
    assert_eq!(changes(&frame, "fixed"), [""; 0], "the code does not show when a constant is assigned");
}

#[test]
fn a_constant_is_assigned_on_its_own_line() {
    let frame = RECORDED.frame("constants@1");
    let assigned: Vec<_> =
        items(&frame["steps"]).iter().map(|step| step["changes"][0]["path"].as_str()).collect();
    assert_eq!(assigned, [Some("doubled"), Some("margin"), Some("filled"), None]);
    assert!(lines(&frame).is_sorted());
}

#[test]
fn each_pass_of_a_loop_on_one_line_is_a_step() {
    let frame = RECORDED.frame("one_line_loop@1");
    assert_eq!(changes(&frame, "item"), ["5", "5", "6"]);
    assert_eq!(changes(&frame, "sum"), ["0", "5", "10", "16"]);
    assert_eq!(sources(&frame).iter().filter(|source| source.starts_with("for")).count(), 4);
}

#[test]
fn each_pass_of_a_while_let_binds_anew() {
    assert_eq!(changes(&RECORDED.frame("popped@1"), "item"), ["5", "5", "6"]);
}

#[test]
fn the_bindings_of_patterns_are_arguments() {
    let arguments = |call: &str| {
        let given = items(&RECORDED.frame(call)["args"]).to_vec();
        given
            .iter()
            .map(|given| format!("{}={}", given["name"].as_str().unwrap(), text(&given["value"])))
            .collect::<Vec<_>>()
    };
    assert_eq!(arguments("patterns@1"), ["low=3", "high=9", "step=2"]);
    assert_eq!(arguments("patterns::{closure}@1"), ["from=3", "to=9"]);
}

#[test]
fn what_a_line_changed_before_it_panicked_is_seen() {
    assert_eq!(values("panics_midway@1", "weights"), ["[1]", "[9]"]);
    assert_eq!(values("panics_midway@1", "tries"), ["0", "1"]);
}

#[test]
fn an_inlined_function_has_frames() {
    assert_eq!(RECORDED.calls("twice"), 2);
    let frame = RECORDED.frame("twice@2");
    assert_eq!((argument(&frame, "number"), changes(&frame, "doubled")), ("4".into(), vec!["8".into()]));
    assert_eq!(frame["caller"]["function"], "lifetimes::calls_inlined");
    assert_eq!(returned(&frame), "<missing: inlined>");
}

#[test]
fn the_compilers_bindings_are_hidden_and_the_users_are_not() {
    let frame = RECORDED.frame("sugar@1");
    let steps = items(&frame["steps"]).iter();
    let paths: Vec<_> = steps
        .flat_map(|step| items(&step["changes"]))
        .map(|change| change["path"].as_str().unwrap())
        .collect();
    assert_eq!(paths, ["iter", "count", "letter", "val", "count", "letter", "val", "count"]);
    assert_eq!(changes(&frame, "val"), ["101", "102"]);
    assert!(!sources(&frame).contains(&"}"));
}
