//! Finding tests, functions and frames, also where histories were dropped.

use backstory_store::model::{Action, DropReason, OutcomeKind, ProcessId, Role};
use serde_json::json;

use crate::shop;
use crate::tape::*;

#[test]
fn a_frame_has_the_documented_form() {
    let run = shop::run();
    let id = |number: u64| format!("{}-{number}", run.run);
    let value = |text: &str| json!({"type": "u32", "text": text});
    let wanted = json!({
        "id": id(7), "function": "shop::net", "call": 1, "file": "src/lib.rs", "line": 1,
        "test": "cart::small", "thread": "cart::small",
        "caller": {"id": id(3), "function": "shop::Cart::total", "line": 13},
        "args": [{"name": "gross", "value": value("40")}],
        "steps": [
            {"step": 8, "line": 2, "source": "if gross < 10 {"},
            {"step": 9, "line": 5, "source": "let rebate = gross / 10;", "changes": [{"path": "rebate", "value": value("4")}]},
            {"step": 10, "line": 6, "source": "gross - rebate"},
        ],
        "outcome": {"kind": "return", "value": value("36")},
    });
    assert_eq!(run.json("/frames/RUN-7"), wanted);
    assert_eq!(run.json("/frames/net@1"), wanted);
    assert_eq!(run.json("/frames?fn=shop.net&file=lib.rs&hypothesis=too dear")["frames"][0], wanted);
}

#[test]
fn a_test_narrows_calls_and_their_numbers() {
    let run = shop::run();
    for test in ["cart::large", "large", "rge", "RUN-t1"] {
        assert_eq!(run.json(&format!("/frames?fn=net&test={test}"))["total"], 60, "{test}");
    }
    assert_eq!(run.json("/frames/net@3")["call"], 1);
    assert_eq!(spelled(&run.json("/frames/net@-1?test=small")["args"][0]["value"]), "5");
    assert_eq!(run.json("/frames?fn=net&order=last&limit=1")["frames"][0]["call"], 60);
    assert_eq!(run.problem("/frames?fn=net&test=nothing")["code"], "no_such_test");
}

#[test]
fn tests_of_one_name_are_told_apart_by_id() {
    let mut tape = Tape::new("");
    tape.test("works", None).test("works", Some("no"));
    let run = tape.seal();
    let problem = run.problem("/tests?test=works");
    assert_eq!(problem["status"], 400);
    assert!(problem["detail"].as_str().unwrap().contains(&format!("{}-t1", run.run)));
    assert_eq!(run.json("/tests?test=RUN-t1")["tests"][0]["status"], "failed");
    assert_eq!(run.json("/tests?status=PASSED")["total"], 1);
}

#[test]
fn tells_why_a_function_has_no_frames() {
    let run = shop::run();
    for (name, code) in [
        ("totla", "no_such_function"),
        ("Basket::total", "no_such_function"),
        ("Till::total", "never_called"),
        ("refund", "never_called"),
        ("shop::refund", "never_called"),
        ("regex::compile", "not_recorded"),
    ] {
        let problem = run.problem(&format!("/frames?fn={name}"));
        assert_eq!((&problem["status"], &problem["code"]), (&404.into(), &code.into()), "{name}");
    }
    assert_eq!(run.problem("/frames?fn=net&run=other")["code"], "no_such_run");
}

#[test]
fn a_type_finds_the_methods_that_it_inherits() {
    let mut tape = Tape::new("");
    for (shape, size) in [("Circle", 1), ("Square", 2), ("Circle", 3)] {
        tape.call("geo::Shape::describe", 1, &[("self", record(shape, [("size", int(size))]))])
            .line(2)
            .done();
    }
    let run = tape.seal();
    let page = run.json("/frames?fn=Circle::describe&limit=1&order=last");
    assert_eq!([&page["total"], &page["functions"][0]["calls"], &page["paths"][0]["count"]], [&json!(2); 3]);
    assert_eq!(spelled(&page["frames"][0]["args"][0]["value"]), "Circle { size: 3 }");
    assert_eq!(run.json("/frames/Square::describe@1")["call"], 2);
    assert_eq!(run.problem("/frames?fn=Oval::describe")["code"], "no_such_function");
}

#[test]
fn a_tasks_calling_step_is_the_line_that_spawned_it() {
    let mut tape = Tape::new("");
    tape.call("main", 1, &[]).line(2).line(3).line(4).task("job", 3).done().line(5).done();
    let caller = tape.seal().json("/frames/job@1/caller");
    let calling = items(&caller["steps"]).iter().filter(|step| step["calling"] == true);
    assert_eq!(calling.map(|step| &step["line"]).collect::<Vec<_>>(), [3]);
}

#[test]
fn a_closure_with_many_captures_fits_the_least_budget() {
    let mut tape = Tape::new("");
    let names: Vec<_> = (0..40).map(|number| format!("captured_{number}")).collect();
    let inputs: Vec<_> = names.iter().map(|name| (name.as_str(), Role::Captured, Some(int(1)))).collect();
    tape.call_with("f::{closure}", 1, &inputs).line(2).done();
    let run = tape.seal();
    assert_eq!(run.json("/frames/{closure}@1?budget=500")["more_inputs"], 40);
    assert_eq!(items(&run.json("/frames/{closure}@1")["captured"]).len(), 40);
}

#[test]
fn lists_the_paths_when_not_all_calls_fit() {
    let run = shop::run();
    assert!(run.json("/frames?fn=net&test=small")["paths"].is_null());
    let page = run.json("/frames?fn=net&limit=1");
    let paths: Vec<_> = items(&page["paths"]).iter().map(|path| (&path["lines"], &path["count"])).collect();
    assert_eq!(paths, [(&json!([2, 3]), &json!(1)), (&json!([2, 5, 6]), &json!(61))]);
    assert_eq!(page["paths"][1]["last"], run.json("/frames/net@-1")["id"]);
}

#[test]
fn counts_stay_exact_across_dropped_histories() {
    let mut tape = Tape::new("");
    tape.test("long", None).call("main", 20, &[]).line(21);
    shop::net(&mut tape, 1);
    let net = tape.function("shop::net", 1);
    tape.drop_calls(DropReason::SizeLimit, net, 5_000_000).line(21);
    shop::net(&mut tape, 2);
    tape.done().test("green", None).drop_calls(DropReason::NotKept, net, 3);
    let run = tape.seal();

    for order in ["first", "last"] {
        let page = run.json(&format!("/frames?fn=net&test=long&limit=1&order={order}"));
        let other = run.json(page["next"].as_str().unwrap());
        let mut calls = [&page, &other].map(|page| page["frames"][0]["call"].as_u64().unwrap());
        calls.sort_unstable();
        assert_eq!((&page["total"], calls), (&5_000_002.into(), [1, 5_000_002]));
        assert!(other["next"].is_null());
        assert_eq!(page["gaps"][0]["kind"], "size_limit");
    }
    for url in
        ["/frames/net@2", "/frames/net@2/stack", "/frames/RUN-500", "/frames/main@1", "/frames/main@1/tree"]
    {
        assert!(run.json(url)["gaps"][0]["hint"].as_str().unwrap().contains("--max-steps"), "{url}");
    }
    assert_eq!(run.json("/frames/net@-1")["gaps"][0]["hint"], "backstory record --keep green -- cargo test");
}

#[test]
fn the_tests_that_were_not_kept_make_one_gap() {
    let mut tape = Tape::new("");
    shop::net(tape.test("red", Some("no")), 1);
    let net = tape.function("shop::net", 1);
    for number in 0..300 {
        tape.test(&format!("green_{number}"), None).drop_calls(DropReason::NotKept, net, 2);
    }
    let run = tape.seal();
    for (url, words) in [("/frames?fn=net", "600 calls in 300 tests (green_0, "), ("/gaps", "in 300 tests")] {
        let reply = run.json(url);
        let [gap] = items(&reply["gaps"]) else { panic!("{reply}") };
        assert!(gap["detail"].as_str().unwrap().contains(words), "{gap}");
        assert_eq!(gap["hint"], "backstory record --keep all -- cargo test");
    }
    assert_eq!(
        run.json("/gaps?test=green_7")["gaps"][0]["hint"],
        "backstory record --keep green_7 -- cargo test"
    );
}

#[test]
fn a_frame_that_ends_suspended_was_never_resumed() {
    let mut tape = Tape::new("");
    tape.call("dropped", 1, &[]).line(2).step(Action::Suspend).end(OutcomeKind::Unfinished, None);
    tape.call("killed", 5, &[]).line(6).step(Action::Suspend).step(Action::Resume);
    tape.end(OutcomeKind::Unfinished, None).writer.process_mut(ProcessId(0)).ending = Some("exit 101".into());
    let run = tape.seal();
    assert_eq!(
        run.json("/frames/dropped@1")["outcome"],
        json!({"kind": "unfinished", "never_resumed": true})
    );
    assert!(run.text("/frames/dropped@1").contains("unfinished; it was never resumed"));
    assert_eq!(run.json("/frames/killed@1")["outcome"], json!({"kind": "unfinished", "process": "exit 101"}));
}

#[test]
fn a_killed_recorder_makes_one_gap() {
    let reply = shop::tape().abandon().json("/gaps");
    assert_eq!((&reply["total"], &reply["gaps"][0]["kind"]), (&1.into(), &"incomplete".into()));
}
