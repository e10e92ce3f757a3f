//! A refusal names its cause and a way on.

use backstory_store::model::{DropReason, TestId, Unrecorded};
use serde_json::Value as Json;

use crate::shop;
use crate::tape::*;

#[track_caller]
fn says(problem: &Json, field: &str, words: &str) {
    assert!(problem[field].as_str().unwrap().contains(words), "{problem}");
}

#[test]
fn a_frame_without_a_caller_is_not_a_missing_frame() {
    let mut tape = Tape::new("");
    tape.test("works", None).call("works", 1, &[]).line(2).done();
    tape.thread = tape.spawn("worker");
    tape.call("job", 5, &[]).done();
    let run = tape.seal();
    let (root, job) = (run.problem("/frames/works@1/caller"), run.problem("/frames/job@1/caller"));
    assert_eq!([&root["code"], &job["code"]], ["no_caller"; 2]);
    says(&root, "hint", &format!("GET /frames/{}-1/tree", run.run));
    says(&job, "hint", &format!("test works. See what that did: GET /frames/{}-1", run.run));
}

#[test]
fn a_name_in_the_source_that_is_no_variable_is_explained() {
    let source =
        "fn f() -> u32 {\n  run(|| { let inner = 1; });\n  let result = g();\n  result\n}\nlet far = 1;";
    let mut tape = Tape::new(source);
    tape.call("f", 1, &[]).line(2).call("f::{closure}", 2, &[]).line(2).bind("inner", int(1)).done();
    tape.line(3).line(5).give(int(8));
    let run = tape.seal();
    let problem = |name: &str| run.problem(&format!("/frames/f@1/eval?expr={name}"));
    says(&problem("result"), "detail", "on line 3, but the compiler left that variable out");
    says(&problem("result"), "hint", "the frame's own result");
    says(&problem("inner"), "detail", "is a variable of f::{closure}");
    for name in ["g", "far"] {
        says(&problem(name), "detail", "has no variable");
    }
}

#[test]
fn an_unrecorded_function_gets_the_remedy_for_its_cause() {
    let mut tape = Tape::new("");
    let cases = [
        ("alloc::Vec::push", "it is in the standard library", "It cannot be recorded"),
        ("shop::noisy", "it matches an --exclude pattern", "Record it: backstory record cargo test"),
        ("shop::made", "its source is not among the recorded files", "--include FOLDER"),
    ];
    for (name, reason, _) in cases {
        tape.writer.unrecorded(Unrecorded { name: name.into(), package: None, reason: reason.into() });
    }
    let run = tape.seal();
    for (name, _, hint) in cases {
        says(&run.problem(&format!("/frames?fn={name}")), "hint", hint);
    }
}

#[test]
fn tests_that_did_call_a_function_are_named_and_told_apart() {
    let mut tape = Tape::new("");
    for _ in 0..3 {
        shop::net(tape.test("same", None), 1);
    }
    shop::net(&mut tape, 2);
    tape.test("idle", None).writer.test_mut(TestId(0)).suite = "cli".into();
    let run = tape.seal();
    let hint = "4 calls: 2 in test same (k7q2m-t2), 1 in test same (cli), 1 in test same (k7q2m-t1).";
    assert!(run.text("/frames?fn=net&test=idle").contains(hint));
    assert!(run.text("/frames/net@1").contains("call 1 in test same (cli)\n"));
    assert_eq!(run.json("/frames/net@1")["test"], "same");
}

#[test]
fn a_gap_that_finds_no_room_is_counted_once() {
    let (mut tape, name) = (Tape::new("fn f(x: T) {\n}"), "f".repeat(50));
    for _ in 0..3 {
        tape.call(&name, 1, &[("x", omitted())]).line(2).done();
    }
    let function = tape.function(&name, 1);
    tape.drop_calls(DropReason::SizeLimit, function, 5);
    let reply = tape.seal().json(&format!("/frames?fn={name}&show=x&budget=800"));
    assert!(items(&reply["frames"]).len() > 1, "{reply}");
    assert_eq!(reply["gaps"][1]["detail"], "1 more.", "{reply}");
}
