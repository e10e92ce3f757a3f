//! Lines and outcomes, against what an unrecorded run reports of itself.

use serde_json::Value;

use super::*;

/// Every frame has the lines that `sys.settrace` reports.
#[track_caller]
fn assert_lines_as_traced(project: &Project, script: &str) {
    project.run(&[python(), "trace_oracle.py", script, "traced.json"]).succeeded();
    let traced: Value = serde_json::from_str(&project.read("traced.json")).unwrap();
    let recorded = project.rows(&format!(
        "SELECT f.function, to_json(coalesce(list(s.line ORDER BY step) FILTER (action = 'line'), []))::TEXT, \
             count(*) FILTER (action = 'resume') \
         FROM frames f LEFT JOIN steps s USING (frame_number) WHERE f.file = '{script}' \
         GROUP BY frame_number, f.function ORDER BY frame_number"
    ));
    assert_eq!(recorded.len(), items(&traced).len());
    for (traced, recorded) in items(&traced).iter().zip(recorded) {
        let name = recorded[0].trim_end_matches(".<body>");
        assert!(name.ends_with(&format!(".{}", traced["name"].as_str().unwrap())), "{name}: {traced}");
        let mut wanted = items(&traced["lines"]).to_vec();
        let mut found: Vec<Value> = serde_json::from_str(&recorded[1]).unwrap();
        // The rest of the line on which a generator stopped is a step with no event, and 3.9 has a second
        // event for the clean-up after a line.
        if recorded[2] != "0" || python_minor() == 9 && !name.ends_with("one_liners") {
            wanted.dedup();
            found.dedup();
        }
        assert_eq!(found, wanted, "{name}");
    }
}

#[test]
fn frames_have_the_lines_that_a_tracer_sees() {
    require_python!();
    let project = with_files(&["trace_oracle.py", "flow.py"]);
    // Each format of line table has escapes for long jumps and long lines.
    let (gap, long) = ("\n".repeat(300), "n + ".repeat(150));
    let far = format!("def far(n):\n    while n < 2:{gap}        n = {long}1{gap}    return n\nfar(0)\n");
    project.write("flow.py", &(project.read("flow.py") + &far));
    project.record_unchanged(&[python(), "flow.py"]).succeeded();
    assert_lines_as_traced(&project, "flow.py");
    assert_eq!(changes(&project.frame("one_liners@1"), "n"), ["2", "1", "0"]);
    assert_eq!(project.calls("flow.logged.wrapper"), 3);
}

#[test]
fn the_outcome_is_the_exception_that_really_left() {
    require_python!();
    let project = with_files(&["trace_oracle.py", "exceptions.py", "groups.py"]);
    let printed = project.record_unchanged(&[python(), "exceptions.py"]).succeeded().stdout;
    assert_lines_as_traced(&project, "exceptions.py");
    let recorded = project.rows(
        "SELECT split_part(function, '.', 2), outcome, value FROM frames \
         WHERE regexp_matches(function, '\\.case_\\w+$') AND call = 1 ORDER BY function[position('.' IN function):]",
    );
    assert!(recorded.len() == printed.lines().count() && recorded.len() >= 19, "{recorded:?}");
    for (recorded, printed) in recorded.iter().map(|row| row.join(" ")).zip(printed.lines()) {
        assert!(recorded.starts_with(printed), "recorded: {recorded}\nprinted: {printed}");
    }

    let outcome = |id| text(&project.frame(id)["outcome"]["value"]);
    assert_eq!(outcome("case_cause@1"), "RuntimeError('wrapped', __cause__=KeyError('root'))");
    assert_eq!(outcome("case_finally_replaces@1"), "ValueError('second', __context__=KeyError('first'))");
    assert_eq!(outcome("cleans_up@1"), "KeyError('thrown')");
    assert!(outcome("sleeps@1").starts_with("CancelledError("));
    let caught_on = |id| {
        let shown = project.ask_text(&["frame", id]).replace("\n  ", "\n").replace("\n  ", " ");
        let lines = shown.lines().filter(|line| line.contains("caught here"));
        lines
            .map(|line| line.split("@").next().unwrap().split_whitespace().nth(1).unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(caught_on("catches@1"), ["case_finally_catches_another()"]);
    assert_eq!(caught_on("case_finally_catches_another@1"), ["fail(ValueError(\"second\"))"]);
}

#[test]
fn objects_live_and_die_as_they_would() {
    require_python!();
    let project = with_files(&["unchanged.py"]);
    // Garbage is counted from before the probe starts.
    let script = "import gc; gc.collect(); gc.disable(); import unchanged";
    let printed = project.record_unchanged(&[python(), "-B", "-c", script]).succeeded().stdout;
    assert!(printed.ends_with("freed at exit\n"), "{printed}");
    assert_eq!(changes(&project.frame("lifetimes@1"), "first")[0], "Noisy(name='first')");
    assert_eq!(project.calls("__del__"), printed.matches("freed").count() as u64);
}
