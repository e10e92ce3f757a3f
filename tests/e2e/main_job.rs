//! Record, then ask.

use crate::harness::*;

#[test]
fn the_example_shows_its_bug() {
    let project = Project::copy_of("examples/meeting-room");
    project.run(&["cargo", "test", "--no-run"]).succeeded();
    let finished = project.record_unchanged(&["cargo", "test"]).exited(101);
    assert!(!finished.stdout.contains("merge"), "the backtrace should miss the cause");
    assert!(finished.line_after("failed: ").starts_with("tests::meets_after_the_workshop"));

    let next: Vec<_> = finished.line_after("next: backstory ").split(' ').collect();
    assert!(project.ask_text(&next).contains("merge"));

    let server = project.serve();
    let reply = server.json("/frames?fn=merge&test=meets_after_the_workshop").unwrap();
    let frame = &reply["frames"][0];
    assert_eq!(returned(frame), "[Span { start: 9, end: 11 }, Span { start: 15, end: 16 }]");
    let caller = server.json(&format!("/frames/{}/caller", frame["id"].as_str().unwrap())).unwrap();
    assert_eq!(caller["function"], "meeting_room::schedule");
    assert_eq!(caller["outcome"]["kind"], "raise");
}

#[test]
fn tests_have_their_results_in_every_format() {
    let project = Project::rust_test("till");
    for flag in ["--format=pretty", "--format=terse", "--color=always", "--show-output", "--test-threads=3"] {
        project.record(&["./till", flag]).exited(101);
        assert_eq!(project.test("sums_a_basket")["status"], "passed", "{flag}");
        let failed = project.test("expects_no_rebate");
        assert_eq!(failed["status"], "failed", "{flag}");
        assert!(failed["failure"].as_str().unwrap().contains("left: 90"), "{flag}: {failed}");
    }
    assert_eq!(project.test("gives_change")["status"], "skipped");
}

#[test]
fn keep_drops_histories_and_not_results() {
    let project = Project::rust_test("till");
    for (choice, prices) in [("failed", "[100]"), ("basket", "[40, 50]")] {
        project.record(&["--keep", choice, "./till"]).exited(101);
        let reply = project.ask(&["frames", "total"]);
        let kept: Vec<_> = items(&reply["frames"]).iter().map(|frame| argument(frame, "prices")).collect();
        assert_eq!(kept, [prices]);
        assert_eq!(project.test("sums_a_basket")["status"], "passed");
    }
}

#[test]
fn settings_give_defaults_and_limits() {
    let project = Project::rust_test("till");
    project.write("backstory.toml", "label = 'nightly'\n[values]\nitems = 1\n[limits]\nstore_size = 1\n");
    let prices = |run| {
        project.ask(&["frames", "total", "--test=sums_a_basket", "--run", run])["frames"][0]["args"][0]
            .clone()
    };
    project.record(&["./till"]).exited(101);
    assert_eq!(prices("nightly")["value"]["cut"], true);
    project.record(&["--focus", "total", "--label", "close", "./till"]).said(&["removed 1 old run"]);
    assert_eq!(text(&prices("close")["value"]), "[40, 50]");
    assert_eq!(project.runs().len(), 1);
}

#[test]
fn a_cpp_program_is_recorded() {
    require!("g++");
    let project = Project::cpp("throws");
    project.record_unchanged(&["./throws"]).succeeded();
    assert_eq!(returned(&project.frame("checked@1")), "7");
    assert_eq!(project.frame("checked@2")["outcome"]["kind"], "raise");
}

#[test]
fn two_recordings_and_a_server_share_a_store() {
    let project = Project::rust_test("till");
    let server = project.serve();
    // Each waits for the other, so that both are being recorded at once.
    let record = |mine: &str, other: &str| {
        let script = format!("touch {mine}; ./till {mine}; until [ -e {other} ]; do sleep 0.05; done");
        project.record(&["--timeout=120", "--label", mine, "sh", "-c", &script]).succeeded()
    };
    std::thread::scope(|threads| {
        let recorders =
            [threads.spawn(|| record("basket", "rebate")), threads.spawn(|| record("rebate", "basket"))];
        eventually("both have ended", || {
            server.json("/runs").unwrap();
            recorders.iter().all(|recorder| recorder.is_finished())
        });
    });
    for (label, sum) in [("basket", "81"), ("rebate", "90")] {
        let reply = server.json(&format!("/frames?fn=total&run={label}")).unwrap();
        assert_eq!(items(&reply["frames"]).iter().map(returned).collect::<Vec<_>>(), [sum]);
    }
}

#[test]
fn the_doctor_tries_the_probes() {
    require!("cc");
    let report = Project::empty().backstory(&["doctor"]).stdout;
    assert!(report.contains("ok    probes    a trial program was recorded"), "{report}");
}
