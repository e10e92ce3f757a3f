//! The Rust values that do not read as they print, or that a generator would not think of.

use serde_json::Value;

use crate::harness::*;

fn recorded(name: &str) -> Project {
    let project = Project::rust_main(name);
    project.record_unchanged(&[&format!("./{name}")]).succeeded();
    project
}

/// Each call of the program's `reads` has a value and the text that it should have.
#[track_caller]
fn assert_all_read_as_stated(project: &Project, count: usize) {
    let reply = project.ask(&["frames", "reads", "--limit=200", "--budget=1000000"]);
    let misread = items(&reply["frames"]).iter().filter_map(|frame| {
        let (value, expected) = (argument(frame, "value"), argument(frame, "expected"));
        (format!("{value:?}") != expected).then(|| format!("{value}, not {expected}"))
    });
    assert_eq!(misread.collect::<Vec<_>>(), [""; 0]);
    assert_eq!(items(&reply["frames"]).len(), count);
}

fn all_changes(frame: &Value) -> Vec<String> {
    let all = items(&frame["steps"]).iter().flat_map(|step| items(&step["changes"]));
    all.map(|change| format!("{} = {}", change["path"].as_str().unwrap(), text(&change["value"]))).collect()
}

#[test]
fn pointers_cells_and_objects_show_their_content() {
    let project = recorded("sharing_values");
    assert_all_read_as_stated(&project, 38);
    assert_eq!(all_changes(&project.frame("sharing_values::feed@1")), ["pet.meals = 1", "total = 4"]);
    assert_eq!(all_changes(&project.frame("capture::{closure}@1")), ["cat.0.meals = 3"]);
    assert_eq!(all_changes(&project.frame("write_statics@1")), ["CALLS = 1", "LOG = [4]", "LEVEL = 7"]);
}

#[test]
fn an_upcast_object_keeps_its_type() {
    if rustc_release() < 86 {
        return;
    }
    let frame = recorded("upcast_values").frame("greet@1");
    assert_eq!([argument(&frame, "first"), argument(&frame, "second")], ["Dog(1)", "Dog(2)"]);
}

#[test]
fn the_standard_library_reads_well() {
    let project = recorded("library_values");
    assert_all_read_as_stated(&project, 30);
    assert_eq!(returned(&project.frame("paired@1")), "(1, fn() -> Marker, 2)");
    assert_eq!(returned(&project.frame("fail@1")), "Err(Os { code: 2 })");
    let value = &project.frame("marker@1")["outcome"]["value"];
    assert_eq!([&value["type"], &value["missing"]], ["Marker", "zero-sized"]);
    assert!(argument(&project.frame("foreign@1"), "object").starts_with("0x"));
    let derived = project.frame("default@1");
    for frame in [&project.frame(derived["caller"]["id"].as_str().unwrap()), &derived] {
        assert_eq!(returned(frame), "<missing: zero-sized>", "{}", frame["function"]);
    }
}

#[test]
fn a_result_is_read_by_its_own_functions_convention() {
    let project = recorded("conventions");
    let result = |function: &str| returned(&project.frame(&format!("{function}@1")));
    for function in
        ["plain", "takes_a_callback", "beside", "bare", "system", "unwinding", "split", "by_macro"]
    {
        assert_eq!(result(function), "(1.5, 2.5)", "{function}");
    }
    assert_eq!(result("windows"), "<missing: its place is not known>");
    assert_eq!(result("main::{closure}"), "None");
}

#[test]
fn well_known_crates_read_well() {
    let project = Project::cargo("containers");
    project.record(&["cargo", "run", "--locked"]).succeeded();
    assert_all_read_as_stated(&project, 46);
    project.record(&["cargo", "run", "--locked", "--features=smallvec/union"]).succeeded();
    assert_all_read_as_stated(&project, 46);

    project
        .record(&["--include=arrayvec", "cargo", "run", "--locked", "--features=smallvec/union"])
        .succeeded();
    let own_value = returned(&project.frame("ArrayVec::new@1"));
    assert!(own_value.starts_with("ArrayVec { len: 0"), "{own_value}");
}

#[test]
fn a_write_within_a_large_value_has_its_narrow_path() {
    let project = recorded("large_values");
    assert_eq!(all_changes(&project.frame("inflate@1")), ["self.cars[1].wheels[2].pressure.1 = 2.5"]);
    assert_eq!(
        all_changes(&project.frame("step@1")),
        ["self.memory[7] = 1", "self.registers[3] = 9", "self.halted = true"]
    );
    let frame = project.frame("duplicate@1");
    assert!(argument(&frame, "machine").ends_with("registers: [1, 1, 1, 1], halted: true }"));
    assert_eq!(argument(&frame, "copies"), "2");
    let mut changes = all_changes(&project.frame("middle@1"));
    changes.retain(|change| !change.starts_with("worker"));
    assert_eq!(
        changes,
        [
            "numbers[50] = 7",
            "points[61].y = -8",
            "names[72] = \"name!\"",
            "jobs[83] = Running { worker: 9 }",
            "jobs[83].worker = 10"
        ]
    );
    let lengths = project.ask(&["eval", "parse@1", "len(parser.stack)"]);
    let lengths: Vec<_> = items(&lengths["values"]).iter().map(|seen| text(&seen["value"])).collect();
    assert_eq!(lengths, ["0", "9", "19", "18", "38", "27", "57", "36", "76", "45", "95"]);
}

#[test]
fn a_cut_value_says_so_and_the_limits_can_be_raised() {
    let project = recorded("large_values");
    let ends = || {
        let frame = project.frame("beyond@1");
        let end = |argument: &Value| {
            let text = text(&argument["value"]);
            let end: String = text.chars().skip(text.chars().count().saturating_sub(24)).collect();
            (end, argument["value"]["cut"] == true, text.matches(['é', ',', 'L']).count())
        };
        items(&frame["args"]).iter().map(end).collect::<Vec<_>>()
    };
    let cut = ends();
    assert!(cut[0].0.ends_with("127, ..(1000 items)]") && cut[1].0.ends_with("é\"..(600 bytes)"), "{cut:?}");
    let kept =
        |ends: Vec<(String, bool, usize)>| ends.into_iter().map(|end| (end.1, end.2)).collect::<Vec<_>>();
    assert_eq!(kept(cut), [(true, 128), (true, 128), (true, 5)]);

    project.write("backstory.toml", "[values]\ndepth = 6\nitems = 300\nstring_bytes = 21\nnodes = 400\n");
    project.record(&["./large_values"]).succeeded();
    assert_eq!(kept(ends()), [(true, 300), (true, 10), (true, 7)]);

    project.record(&["--focus", "beyond", "./large_values"]).succeeded();
    assert_eq!(kept(ends()), [(false, 999), (false, 300), (false, 9)]);
}
