//! Lines and values, held against gdb stepping through the same binary.

use std::collections::BTreeMap;

use backstory_bench::Server;
use serde_json::Value;

use crate::harness::*;

#[test]
fn rust_agrees_with_gdb() {
    require!("gdb");
    assert_agrees(Project::rust_main("ledger"), "ledger.rs");
}

#[test]
fn c_agrees_with_gdb() {
    require!("gcc", "gdb");
    assert_agrees(Project::c("ledger"), "ledger.c");
}

/// Every call, every line of each, and every variable before each line.
fn assert_agrees(project: Project, file: &str) {
    let project = project.with_env("SOURCE", file);
    let program = format!("./{}", file.rsplit_once('.').unwrap().0);
    project.add("oracle.py");
    let gdb = project.run(&["gdb", "-batch", "-nx", "-x", "oracle.py", &program]);
    assert!(project.path("oracle.json").exists(), "{gdb:?}");
    let calls: Vec<Value> = serde_json::from_str(&project.read("oracle.json")).unwrap();
    project.record_unchanged(&[&program]).succeeded();

    let (server, source) = (project.serve(), project.read(file));
    let mut counts = BTreeMap::<&str, u64>::new();
    let mut compared = 0;
    for call in &calls {
        let name = call["function"].as_str().unwrap().rsplit("::").next().unwrap();
        let number = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
        let frame = server.json(&format!("/frames/{name}@{number}?fold=false&budget=1000000")).unwrap();

        // gdb stops in prologues and epilogues, and at the jump that leaves the body of an `if`, which
        // rustc gives the line of the `if`. None of these is a step to backstory.
        let is_statement = |visit: &&Value| {
            let text = source.lines().nth(visit["line"].as_u64().unwrap() as usize - 1).unwrap();
            let leaves_body = visit["is_jump"] == true && text.trim().starts_with("if ");
            !leaves_body && visit["line"] != call["line"] && !text.trim().chars().all(|c| "};".contains(c))
        };
        let [visits, steps] = [&call["visits"], &frame["steps"]].map(|list| {
            let mut kept: Vec<_> = items(list).iter().filter(is_statement).collect();
            kept.dedup_by_key(|visit| visit["line"].as_u64());
            kept
        });
        let numbers =
            |list: &[&Value]| list.iter().map(|visit| visit["line"].as_u64().unwrap()).collect::<Vec<_>>();
        assert_eq!(numbers(&steps), numbers(&visits), "the lines of {name}@{number}, of {:?}", lines(&frame));
        compared += visits
            .iter()
            .zip(steps)
            .map(|(visit, step)| compare(&server, &frame, step, visit))
            .sum::<usize>();
    }
    for (name, count) in counts {
        assert_eq!(project.calls(name), count, "the calls of {name}");
    }
    assert!(compared > 200, "only {compared} values were compared");
}

/// gdb shows whatever lies in a variable that is not assigned yet; backstory must show nothing. The
/// programs assign each variable where they declare it. Gives the number of values compared.
fn compare(server: &Server, frame: &Value, step: &Value, visit: &Value) -> usize {
    let path = format!("/frames/{}/eval?step={}&budget=1000000", frame["id"].as_str().unwrap(), step["step"]);
    let reply = server.json(&path).unwrap();
    let shown = items(&reply["values"]).iter();
    let mut shown: BTreeMap<_, _> =
        shown.filter_map(|it| Some((it["name"].as_str()?, it["value"]["text"].as_str()?))).collect();
    let (line, mut compared) = (visit["line"].as_u64(), 0);
    for (name, seen) in visit["variables"].as_object().unwrap() {
        let (ours, declared) = (shown.remove(name.as_str()), seen["declared"].as_u64());
        if let Some(theirs) = seen["text"].as_str().filter(|_| ours.is_some() || declared < line) {
            assert_eq!(ours, Some(theirs), "{name} before line {line:?} of {}", frame["function"]);
            compared += 1;
        }
    }
    assert!(shown.is_empty(), "gdb has no {shown:?} before line {line:?}");
    compared
}
