//! Frames, lines, variables and exceptions.

use serde_json::Value;

use super::jdks::{jdks, table};
use crate::harness::*;

/// The lines on which a path changed.
fn changed_on(frame: &Value, path: &str) -> Vec<u64> {
    let changes_it = |step: &&Value| items(&step["changes"]).iter().any(|change| change["path"] == path);
    items(&frame["steps"]).iter().filter(changes_it).filter_map(|step| step["line"].as_u64()).collect()
}

fn check_lines_and_locals(project: &Project) {
    let total = project.frame("total@1");
    assert_eq!((&total["function"], &total["line"]), (&"Flow.total".into(), &49.into()));
    assert_eq!(
        ["prices", "start", "rate"].map(|it| argument(&total, it)),
        ["[10, 10, 30]", "5000000000", "0.5"]
    );
    assert_eq!(lines(&total), [50, 51, 52, 53, 51, 52, 53, 51, 52, 53, 51, 55, 56]);
    // A variable that leaves its scope is new in the next pass, even with the same value.
    assert_eq!(changes(&total, "net"), ["5", "5", "15"]);
    assert_eq!(changes(&total, "prices[1]"), ["-1"]);
    assert_eq!(returned(&total), "5000000025");
    let described = project.frame("describe@2");
    assert_eq!((lines(&described), changes(&described, "text")), (vec![61, 64, 67], vec!["\"many\"".into()]));
    let filled = project.frame("fill@1");
    assert_eq!((changed_on(&filled, "text"), changed_on(&filled, "numbers[0]")), (vec![102], vec![103]));
}

fn check_classes_and_lambdas(project: &Project) {
    let functions = table(project, "SELECT DISTINCT function[6:] FROM frames ORDER BY 1").join(" ");
    let expected = "<clinit> Base.<init> Point.<init> Point.y Square.<init> Square.area Square.grow builds describe \
                    fill main parse parseOr scaled scaled.<lambda> scaled.<lambda>.<lambda> total";
    assert_eq!(functions, expected);
    assert_eq!(project.calls("area"), 1, "its bridge is no frame");
    assert_eq!(argument(&project.frame("Base.<init>@1"), "this"), "Square{name=null, side=0}");
    assert_eq!(changes(&project.frame("Square.<init>@1"), "this"), ["Square{name=\"tile\", side=0}"]);
    let grown = project.frame("grow@1");
    assert_eq!([changes(&grown, "this.side"), changes(&grown, "Flow.calls")], [["5"], ["1"]]);
    assert_eq!(changed_on(&project.frame("main@1"), "square.side"), [120]);
    assert_eq!(changes(&project.frame("<clinit>@1"), "LOG"), ["[]", "[\"loaded\"]"]);
    let origin = project.ask_text(&["why", "main@1", "calls"]);
    assert!(origin.contains("Square.grow") && origin.contains("calls++"), "{origin}");
    let lambda = project.frame("scaled.<lambda>@1");
    assert_eq!((argument(&lambda, "value"), text(&lambda["captured"][0]["value"])), ("7".into(), "6".into()));
    assert_eq!(lambda["line"], 93);
}

fn check_exceptions(project: &Project) {
    let thrown = project.frame("parse@2");
    let arrivals: Vec<_> =
        items(&thrown["steps"]).iter().filter(|step| step.to_string().contains("\"raised\"")).collect();
    assert_eq!(arrivals.iter().map(|step| step["line"].as_u64().unwrap()).collect::<Vec<_>>(), [72, 74]);
    assert!(text(&thrown["outcome"]["value"]).contains("cause=NumberFormatException"), "{thrown}");
    assert_eq!(changed_on(&thrown, "LOG"), [76]);
    assert_eq!(lines(&project.frame("parseOr@2")), [83, 84, 86, 87, 89]);
    let errors = project.ask_text(&["errors"]);
    for place in ["caught in Flow.parseOr", "began in Base.<init>", "caught in Flow.builds"] {
        assert!(errors.contains(place), "{errors}");
    }
    assert_eq!(project.frame("Square.<init>@2")["outcome"]["kind"], "raise", "it was left through `super`");
}

#[test]
fn histories_follow_the_source() {
    require!("javac");
    for jdk in jdks() {
        let project = jdk.compiled("Flow", &["-g"]);
        // What it prints has a stack trace, and what the JVM finds wrong with any use of JNI.
        project.record_unchanged(&jdk.command(&["-Xcheck:jni", "Flow"])).succeeded();
        check_lines_and_locals(&project);
        check_classes_and_lambdas(&project);
        check_exceptions(&project);
        assert!(project.ask_text(&["frame", "main@1"]).contains(r#"printed "few many\n""#));
    }
}

#[test]
fn a_module_and_a_source_file_are_recorded_with_their_options_unchanged() {
    require!("javac");
    let project = Project::empty();
    project.write("src/module-info.java", "module till { requires java.management; }");
    project.write(
        "src/till/Till.java",
        "package till;\npublic class Till {\n    static int twice(int cents) {\n        return 2 * cents;\n    }\n    \
         public static void main(String[] arguments) {\n        \
         System.out.println(twice(4) + \" \" + System.getenv(\"JAVA_TOOL_OPTIONS\"));\n        \
         System.out.println(java.lang.management.ManagementFactory.getRuntimeMXBean().getInputArguments());\n    }\n}\n",
    );
    project
        .run(&["javac", "-g", "-d", "mods/till", "src/module-info.java", "src/till/Till.java"])
        .succeeded();
    for command in [&["java", "-p", "mods", "-m", "till/till.Till"][..], &["java", "src/till/Till.java"]] {
        project.record_unchanged(command).succeeded();
        assert_eq!(returned(&project.frame("till.Till.twice@1")), "8");
    }
}

#[test]
fn an_exception_that_only_passes_through_is_not_called_caught() {
    require!("javac");
    for jdk in jdks() {
        let project = jdk.compiled("Passing", &["-g"]);
        project.record(&jdk.command(&["Passing"])).succeeded();
        for frame in ["closes@1", "tidies@1"] {
            let history = project.frame(frame);
            let arrivals = items(&history["steps"]).iter().flat_map(|step| {
                items(&step["raised_before"]).iter().chain(step.get("raised").and(Some(step)))
            });
            let fates = arrivals.map(|it| (text(&it["raised"]).contains("body"), it["caught"] == true));
            assert_eq!(Vec::from_iter(fates), [(true, false), (false, true)], "{history}");
        }
        let errors = project.ask_text(&["errors"]);
        let began = errors.split("\n\n").filter(|error| error.contains("caught in Passing.main"));
        assert_eq!(Vec::from_iter(began.map(|error| error.contains("body"))), [true, true], "{errors}");
    }
}
