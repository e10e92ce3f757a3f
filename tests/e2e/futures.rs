//! An `async fn` is one frame over all its polls, wherever they run.

use serde_json::Value;

use crate::harness::*;

fn suspensions(frame: &Value) -> usize {
    items(&frame["steps"]).iter().filter(|step| step["event"] == "suspend").count()
}

fn calls(project: &Project, function: &str, test: &str) -> Vec<Value> {
    items(&project.ask(&["frames", function, "--test", test, "--fold", "false", "--budget", "100000"])["frames"]).to_vec()
}

#[test]
fn on_a_plain_executor() {
    let project = Project::rust_test("executor");
    project.record_unchanged(&["./executor"]).succeeded();

    let turns = calls(&project, "gather", "take_turns");
    assert_eq!(turns.iter().map(|frame| argument(frame, "name")).collect::<Vec<_>>(), ["\"a\"", "\"bb\""]);
    assert_eq!(changes(&turns[1], "total"), ["0", "1020", "3040"]);
    assert_eq!(changes(&turns[1], "scratch"), ["1000", "2000"]);
    assert_eq!((returned(&turns[1]), suspensions(&turns[1])), ("3042".into(), 2));
    let callers: Vec<_> =
        calls(&project, "fetch", "take_turns").iter().map(|frame| frame["caller"]["id"].clone()).collect();
    assert_eq!(callers, [0, 1, 0, 1].map(|task| turns[task]["id"].clone()));

    let [moved] = &calls(&project, "gather", "change_threads")[..] else { panic!("not one frame") };
    assert_eq!(
        (changes(moved, "total"), returned(moved)),
        (vec!["0".into(), "1030".into(), "3060".into()], "3063".into())
    );

    let cancelled = calls(&project, "gather", "cancelled");
    assert_eq!(cancelled.iter().map(|frame| argument(frame, "seed")).collect::<Vec<_>>(), ["40", "50"]);
    assert!(cancelled.iter().all(|frame| frame["outcome"]["kind"] == "unfinished"));

    let reusing = project.frame("reuses_its_room@1");
    assert_eq!((changes(&reusing, "first"), changes(&reusing, "second")), (vec![], vec![]));
    assert_eq!(
        (changes(&reusing, "total"), changes(&reusing, "later")),
        (vec!["3".into(), "7".into()], vec!["\"later\"".into()])
    );

    // The future has no more use for `self` during its last `await`.
    let running_out = project.frame("run_out@1");
    assert_eq!(changes(&running_out, "self.ticks"), ["1", "2"]);
    assert_eq!(changes(&running_out, "rest"), ["[2]"]);

    let outcome = &project.frame("fails@1")["outcome"];
    assert_eq!((outcome["kind"].as_str(), text(&outcome["value"])), (Some("raise"), "\"code 7\"".into()));
}

#[test]
fn on_tokio_a_task_belongs_to_the_frame_and_test_that_spawned_it() {
    let project = Project::cargo("tasks");
    project.record(&["cargo", "test", "--", "--test-threads=1"]).succeeded();
    for (test, job) in [("one_thread", 1), ("two_threads", 2), ("shares_first", 3), ("shares_second", 4)] {
        let [work] = &calls(&project, "work", test)[..] else { panic!("not one frame in {test}") };
        assert_eq!(changes(work, "done"), [0, 1, 2, 3].map(|rounds| (rounds * job).to_string()));
        assert_eq!(suspensions(work), 3);
        let caller = project.ask(&["caller", work["id"].as_str().unwrap()]);
        assert_eq!(
            (caller["function"].as_str(), argument(&caller, "job")),
            (Some("tasks::hand_out"), job.to_string())
        );
        let tree = project.ask(&["tree", caller["id"].as_str().unwrap()]);
        let listed = tree["frames"].as_array().unwrap().iter().filter(|branch| branch["id"] == work["id"]);
        assert_eq!(listed.count(), 1, "{tree}");
    }
    // The macro's own function around the test's body does not show.
    assert_eq!(project.calls("one_thread"), 1);
    assert_eq!(changes(&project.frame("one_thread@1"), "done"), ["3"]);
    assert!(lines(&project.frame("one_thread@1")).is_sorted());

    let frame = project.frame("shares_names_with_macros@1");
    for (name, value) in [("futures", "5"), ("args", "6"), ("done", "99"), ("output", "100")] {
        assert_eq!(changes(&frame, name), [value], "{name}");
    }
}
