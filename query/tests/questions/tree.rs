//! Tasks and folds in a tree.

use backstory_store::model::{DropReason, OutcomeKind};
use insta::assert_snapshot;

use crate::tape::*;

#[test]
fn tasks_are_listed_where_they_began() {
    let mut tape = Tape::new("");
    tape.call("main", 1, &[]).line(2).line(3).call("prepare", 20, &[]).done().line(4);
    tape.task("job", 2).line(31).call("fetch", 40, &[]).give(int(7)).task("log", 31).done().done();
    tape.line(5)
        .call("finish", 50, &[])
        .line(51)
        .task("sweep", 51)
        .done()
        .done()
        .task("job", 2)
        .done()
        .done();
    let run = tape.seal();
    let urls = ["/frames/main@1/tree", "/frames/main@1/tree?depth=1", "/frames/main@1/tree?from=9"];
    assert_snapshot!(transcript(&run, &urls));
}

#[test]
fn a_task_is_under_its_spawner_and_not_under_the_event_loop() {
    let mut tape = Tape::python("");
    let gather = tape.call("main", 1, &[]).line(2).call("gather", 5, &[]).now();
    tape.line(6).parked(|tape| _ = tape.call("job", 9, &[]).spawned_by(gather).done()).done().done();
    let tree = tape.seal().json("/frames/main@1/tree");
    let listed =
        items(&tree["frames"]).iter().map(|it| (it["level"].as_u64().unwrap(), it["spawned"] == true));
    assert_eq!(Vec::from_iter(listed), [(0, false), (1, false), (2, true)]);
}

#[test]
fn a_call_within_a_gap_is_no_task() {
    let mut tape = Tape::new("");
    let work = tape.function("work", 1);
    tape.call("main", 1, &[]).line(2).drop_calls(DropReason::SizeLimit, work, 3);
    tape.task("work", 2).done().line(3).task("job", 3).done().done();
    let tree = tape.seal().json("/frames/main@1/tree");
    let listed =
        items(&tree["frames"]).iter().map(|it| (it["function"].as_str().unwrap(), it["spawned"] == true));
    assert_eq!(Vec::from_iter(listed), [("main", false), ("work", false), ("job", true)]);
}

#[test]
fn repeats_fold_around_the_calls_that_differ() {
    let mut tape = Tape::new("");
    tape.call("main", 1, &[]);
    for number in 0..100 {
        tape.pass(2).line(3).call("parse", 10, &[("n", int(number))]).line(11);
        match number {
            40 => tape.line(12).give(int(0)),
            70 => tape.end(OutcomeKind::Raise, Some(string("too long"))),
            _ => tape.give(int(number)),
        };
        tape.line(4).call("store", 20, &[("n", int(number))]).line(21).call("flush", 30, &[]).done().done();
    }
    tape.done();
    assert_snapshot!(transcript(&tape.seal(), &["/frames/main@1/tree", "/frames/main@1/tree?depth=1"]));
}

#[test]
fn a_page_may_begin_below_the_depth_that_was_asked_for() {
    let mut tape = Tape::new("");
    tape.call("main", 1, &[]).line(2).call("load", 5, &[]).line(6).call("read", 8, &[]).line(9);
    let first = tape.call("parse", 10, &[]).now();
    (0..30).for_each(|_| _ = tape.done().call("parse", 10, &[]));
    tape.done().done().done().done();
    let tree = tape.seal().json(&format!("/frames/main@1/tree?depth=1&from={first}"));
    let folded = items(&tree["frames"]).iter().find_map(|it| it["folded_before"]["open"].as_str());
    assert!(folded.unwrap().contains("depth=1&"), "{tree}");
}
