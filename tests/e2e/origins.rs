//! Following errors, values and objects through real recordings.

use serde_json::Value;

use crate::harness::*;

/// Some fields of each item, a function by its last name.
fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |item: &Value, field: &str| {
        let text = item.pointer(field).and_then(Value::as_str).unwrap_or("-");
        let name = text.rsplit([':', '.']).next().filter(|_| field.ends_with("function"));
        name.unwrap_or(text).to_owned()
    };
    let row = |item| fields.iter().map(|field| cell(item, field)).collect::<Vec<_>>().join(" ");
    items(list).iter().map(row).collect()
}

#[test]
fn follows_rust() {
    let project = Project::rust_test("relay");
    project.record(&["./relay"]).succeeded();

    let errors = project.ask(&["errors"]);
    assert_eq!(
        rows(&errors["errors"], &["/kind", "/origin/function", "/fate", "/end/function"]),
        ["panic crash lost {closure}", "err parse caught port_or_default"]
    );

    let why = project.ask(&["why", "pays@1", "purse.coins"]);
    assert_eq!(
        rows(&why["hops"], &["/kind", "/function", "/path"]),
        ["assigned fill self.coins", "argument fill coins", "assigned pays due", "returned fee return"]
    );
    assert_eq!(rows(&why["origin"]["operands"], &["/expr", "/value/text"]), ["amount 111"]);

    let writes = project.ask(&["writes", "pays@1", "purse.coins"]);
    assert_eq!(rows(&writes["writes"], &["/function", "/changes/0/value/text"]), ["pays 5", "fill 333"]);

    let found = project.ask(&["values", "333"]);
    assert_eq!(rows(&found["sightings"], &["/function", "/path"])[..2], ["fee return", "pays due"]);
}

#[test]
fn follows_python_across_threads_and_tests() {
    require_python!();
    let project = Project::empty();
    project.write("test_relay.py", include_str!("../programs/python/test_relay.py"));
    project.record(&[python(), "-m", "unittest", "test_relay"]).succeeded();

    let errors = project.ask(&["errors"]);
    assert_eq!(
        rows(&errors["errors"], &["/value/text", "/origin/function", "/fate", "/end/function"]),
        ["KeyError('rye') price caught price_or_none"]
    );
    assert_eq!(errors["errors"][0]["inferred"], true);

    let why = project.ask(&["why", "test_c_queue@1", "got"]);
    assert_eq!(
        rows(&why["hops"], &["/function", "/path", "/evidence"]),
        ["test_c_queue got observed", "produce made inferred"]
    );

    let writes = project.ask(&["writes", "count@-1", "shelf.count"]);
    assert_eq!(
        rows(&writes["writes"], &["/kind", "/function", "/changes/0/value/text"])[1..],
        ["write __init__ 0", "write restock 17", "write restock 29"]
    );

    let timeline = project.ask(&["timeline", "--test", "test_b_race"]);
    let pairs = rows(&timeline["overlaps"], &["/object", "/writer/function", "/other/function"]);
    assert!(pairs.contains(&"Shelf restock count".to_owned()), "{timeline}");
    assert_eq!(timeline["lanes"], 3);
}

#[test]
fn a_java_exception_that_is_thrown_on_stays_one() {
    require!("javac");
    let project = Project::empty();
    project.write("Doors.java", include_str!("../programs/java/Doors.java"));
    project.run(&["javac", "-g", "Doors.java"]).succeeded();
    project.record(&["java", "Doors"]).succeeded();
    let mut errors =
        rows(&project.ask(&["errors"])["errors"], &["/origin/function", "/fate", "/end/function"]);
    errors.sort();
    assert_eq!(
        errors,
        [
            "close caught withFinally",
            "close replaced withResource",
            "trip caught main",
            "trip caught main",
            "trip caught main",
            "twice caught main",
            "twice replaced twice"
        ]
    );
}

/// The shelf is changed through a list, and is read after so many calls that hold it and do not change it.
const ALIASES: &str = "
class Shelf:
    def __init__(self):
        self.count = 0
def glance(shelf):
    return shelf.count
def early(shelf):
    shelf.count = 41
def late(shelf):
    shelf.count = 41
def clear(shelf):
    shelf.count = 7
def read(shelf):
    return shelf.count
def visit(action, times=1):
    for _ in range(times):
        action(SHELVES[0])
SHELVES = [Shelf()]
for pause in (0, 150, 3000):
    visit(early)
    visit(glance, 3000)
    visit(clear)
    visit(late)
    visit(glance, pause)
    visit(early)
    visit(read)
    visit(clear)
";

#[test]
fn the_last_change_through_an_alias_is_found_at_any_distance() {
    require_python!();
    let project = Project::empty();
    project.write("aliases.py", ALIASES);
    project.record(&[python(), "aliases.py"]).succeeded();
    for call in 1..=3 {
        let why = project.ask(&["why", &format!("read@{call}"), "shelf.count"]);
        assert_eq!(why["origin"]["frame"], project.frame(&format!("late@{call}"))["id"], "{why}");
    }
}

const BORROWS: &str = r#"
fn size(name: &str, rows: &[u32]) -> usize {
    name.len() + rows.len()
}
fn each<T: Copy + Into<usize>>(name: &str, extra: T) -> usize {
    [1].iter().map(|_| size(name, &[]) + extra.into()).sum()
}
fn grade(size: usize) -> char {
    if size > 10 {
        return 'L';
    }
    'S'
}
fn main() {
    let (name, rows): (&str, &[u32]) = ("checkout", &[7, 8]);
    let add = |extra: usize| size(name, rows) + extra;
    let bare = || size(name, rows);
    grade(add(1) + bare() + each(name, 2u8));
}
"#;

#[test]
fn a_closure_has_the_whole_string_it_borrows_and_a_constant_has_its_branch() {
    let project = Project::empty();
    project.write("borrows.rs", BORROWS);
    project.run(&[rustc(), "--edition=2021", "-g", "borrows.rs"]).succeeded();
    project.record(&["./borrows"]).succeeded();
    let operands = |call| rows(&project.ask(&["why", call])["origin"]["operands"], &["/expr", "/value/text"]);
    assert_eq!(operands("main::{closure}@1")[..2], [r#"name "checkout""#, "rows [7, 8]"]);
    for call in ["main::{closure}@2", "each::{closure}@1"] {
        assert_eq!(
            rows(&project.frame(call)["captured"], &["/name", "/value/text"])[0],
            r#"name "checkout""#
        );
    }

    assert_eq!(project.ask(&["why", "grade@1"])["origin"]["branch"]["source"], "if size > 10 {");
    assert_eq!(operands("grade@1"), ["size 31"]);
}
