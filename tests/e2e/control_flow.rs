//! Threads, child processes, panics, printing, sudden deaths and size limits, in Rust.

use serde_json::Value;

use crate::harness::*;

fn last_source(frame: &Value) -> &str {
    items(&frame["steps"]).last().unwrap()["source"].as_str().unwrap()
}

#[test]
fn threads_children_printing_and_panics() {
    let project = Project::rust_test("crew");
    project.record_unchanged(&["./crew"]).succeeded();

    assert_eq!(project.ask(&["frames", "add", "--test", "threads", "--limit", "1"])["total"], 2000);
    assert_eq!(project.frame("add@-1")["call"], 2000);

    let in_child = project.ask(&["frames", "in_child"]);
    let in_child = items(&in_child["frames"]).iter().find(|frame| argument(frame, "number") == "41").unwrap();
    assert_eq!(in_child["test"], "starts_a_child");

    let bare = project.ask(&["frames", "in_child", "--test", "r#match"]);
    assert_eq!(argument(&bare["frames"][0], "number"), "77", "a cleared environment hides nothing");
    assert_eq!(project.frame("match@1")["test"], "r#match");

    let greet = project.frame("greet@1");
    let printed: Vec<_> =
        items(&greet["steps"]).iter().map(|step| step["output"][0]["text"].as_str()).collect();
    assert_eq!(printed, [Some("hello, Ada\n"), None, Some("3 letters\n")]);

    let thrown = [1, 2, 3].map(|call| text(&project.frame(&format!("refuse@{call}"))["outcome"]["value"]));
    assert_eq!(thrown, ["\"fixed text\"", "\"kind 1\"", "Refusal { code: 7 }"]);
    let after = project.ask(&["frames", "in_child", "--test", "catches"]);
    assert_eq!(after["frames"][0]["caller"]["function"], "crew::catches");
}

#[test]
fn a_failure_has_its_message_though_nothing_is_captured() {
    let project = Project::rust_test("marathon");
    project.record(&["./marathon", "--nocapture"]).exited(101);
    assert!(project.test("long")["failure"].as_str().unwrap().contains("right: 0"));
}

#[test]
fn a_death_keeps_the_last_line_and_the_cause() {
    let mut project = Project::rust_test("deaths");
    for (how, status, cause, line) in [
        ("abort", 134, "SIGABRT", "abort()"),
        ("exit", 3, "exit 3", "exit(3)"),
        ("kill", 137, "SIGKILL", "raise(9)"),
        ("segfault", 139, "SIGSEGV", "write_volatile"),
        ("overflow", 134, "SIGABRT", "descend(0)"),
    ] {
        project = project.with_env("HOW", how);
        // Once as the command itself, and once as a child, as under cargo.
        for command in [&["./deaths"][..], &["sh", "-c", "./deaths; exit $?"]] {
            let finished = project.record(command).exited(status);
            let frame = project.frame("die@1");
            assert_eq!(changes(&frame, "progress"), ["1", "2"], "{how}");
            assert!(last_source(&frame).contains(line), "{how}: {frame}");
            assert_eq!(frame["outcome"]["kind"], "unfinished");
            let test = project.test("dies");
            assert!(
                test["status"] == "unfinished"
                    && test["failure"].as_str().is_some_and(|failure| failure.contains(cause)),
                "{how}: {test}"
            );
            if how == "overflow" {
                finished.said(&["has overflowed its stack"]);
            }
        }
    }
}

#[test]
fn a_panic_that_aborts_is_the_tests_failure() {
    let project = Project::rust_test("deaths").with_env("HOW", "panic");
    for command in [&["./deaths"][..], &["./deaths", "--nocapture"]] {
        project.record(command).exited(134);
        let failure = project.test("dies")["failure"].to_string();
        assert!(
            ["at first", "while unwinding", "SIGABRT"].iter().all(|part| failure.contains(part)),
            "{failure}"
        );
    }

    let project = project.with_env("RUSTC_BOOTSTRAP", "1");
    project.run(&[rustc(), "-g", "--test", "-Cpanic=abort", "-Zpanic-abort-tests", "deaths.rs"]).succeeded();
    project.record(&["./deaths"]).exited(101);
    assert_eq!(items(&project.ask(&["tests"])["tests"]).len(), 1);
    let test = project.test("dies");
    assert!(test["frame"].is_string() && test["failure"].to_string().contains("at first"), "{test}");
}

#[test]
fn past_the_limit_the_ends_and_the_counts_are_kept() {
    let project = Project::rust_test("marathon");
    project.write("backstory.toml", "[limits]\nmax_steps = 20000\ntail_steps = 20000\n");
    project.record(&["./marathon"]).exited(101);
    let ask = |words: &[&str]| project.ask(&[words, &["--test", "long"]].concat());

    assert_eq!(ask(&["frames", "lap", "--limit", "1"])["total"], 200_000);
    for (address, call) in [("lap@1", 1), ("lap@-1", 200_000), ("lap@199990", 199_990)] {
        let frame = ask(&["frame", address]);
        assert_eq!((&frame["call"], argument(&frame, "number")), (&call.into(), (call - 1).to_string()));
    }
    assert!(ask(&["frame", "lap@100000"])["gaps"][0].to_string().contains("--max-steps"));

    // It began in the part that was dropped, so its arguments are not known, but its variables are.
    let last_stage = ask(&["frame", "stage@-1"]);
    assert_eq!((&last_stage["call"], returned(&last_stage)), (&5.into(), "200003".into()));
    assert!(argument(&last_stage, "first").starts_with("<missing"));
    assert!(!items(&last_stage["gaps"]).is_empty());
    assert_eq!(text(&ask(&["eval", "stage@-1", "label", "--step", "end"])["values"][0]["value"]), "\"leg\"");
    assert_eq!(ask(&["frame", "long@1"])["outcome"]["kind"], "raise");
    assert_eq!(returned(&project.ask(&["frame", "lap@1", "--test", "short"])), "8");
}

#[test]
fn a_loop_that_opens_a_function_stays_in_one_call() {
    let project = Project::rust_main("opening_loop");
    project.record_unchanged(&["./opening_loop"]).succeeded();
    assert_eq!([project.calls("drain"), project.calls("halve")], [1, 1]);
    let (drain, halve) = (project.frame("drain@1"), project.frame("halve@1"));
    assert_eq!(lines(&drain), [15, 16, 17, 15, 16, 17, 15, 16, 17, 15]);
    assert_eq!(changes(&drain, "self.head.0"), ["2", "3", "4"]);
    assert_eq!(argument(&halve, "number"), "20");
    assert_eq!(changes(&halve, "number"), ["10", "5", "2"]);
    assert_eq!(returned(&halve), "2");
}
