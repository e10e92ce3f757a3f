//! Conditions and log points, on real recordings.

use serde_json::Value;

use crate::harness::*;

const FEES: &str = "\
def fee(weight, zone):
    if zone is None:
        raise KeyError(weight)
    if weight > 100:
        return 0
    base = weight // 2
    return base + len(zone)


for parcel in [(4, 'north'), (9, 'east'), (7, None)]:
    try:
        fee(*parcel)
    except KeyError:
        pass
";

/// The values in `show` of each call or visit.
fn shown(rows: &Value) -> Vec<String> {
    let row =
        |row: &Value| items(&row["show"]).iter().map(|it| text(&it["value"])).collect::<Vec<_>>().join(" ");
    items(rows).iter().map(row).collect()
}

#[test]
fn picks_rust_calls_and_visits() {
    let project = Project::rust_test("till");
    project.record(&["./till"]).exited(101);
    let condition = "prices contains 50 and end(sum) == return";
    let calls = project.ask(&["frames", "total", "--where", condition, "--show", "len(prices), return"]);
    assert_eq!(shown(&calls["frames"]), ["2 81"]);
    let visits = project.ask(&["lines", "till.rs", "10", "--test", "sums_a_basket"]);
    assert_eq!(shown(&visits["visits"]), ["0 40", "36 50"]);
    project.backstory(&["frames", "total", "--where", "sum > 1"]).exited(2).said(&["end(sum)", "column 1"]);
}

#[test]
fn picks_python_calls_and_explains_a_line_that_never_ran() {
    require_python!();
    let project = Project::empty();
    project.write("fees.py", FEES);
    project.record(&[python(), "fees.py"]).succeeded();
    let calls = project.ask(&["frames", "fee", "--where", "end(base) > 2", "--show", "zone, return"]);
    assert_eq!((shown(&calls["frames"]), &calls["unknown"]), (vec!["'east' 8".to_owned()], &1.into()));
    assert_eq!(project.ask(&["frames", "fee", "--where", "raised(KeyError) and not zone"])["total"], 1);
    let branch = &project.ask(&["lines", "fees.py", "5"])["unreached"]["branch"];
    assert_eq!(branch["source"], "if weight > 100:");
    assert_eq!(shown(&branch["visits"]), ["4", "9"]);
}
