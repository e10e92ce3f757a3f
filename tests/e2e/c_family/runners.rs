use std::path::Path;

use crate::harness::{Project, items};

/// Whether a test framework is installed. Under CI its absence is a failure.
fn has_headers(folder: &str) -> bool {
    let found = Path::new("/usr/include").join(folder).is_dir();
    assert!(found || std::env::var_os("CI").is_none(), "CI lacks {folder}");
    found
}

fn built(script: &str) -> Project {
    let project = Project::copy_of("tests/programs/tally");
    project.run(&["sh", "-c", script]).succeeded();
    project
}

/// Each test's name and status, and the arguments of its calls of `tally`.
#[track_caller]
fn assert_tests(project: &Project, expected: &[(&str, &str, &[&str])]) {
    let tests = project.ask(&["tests"]);
    assert_eq!(items(&tests["tests"]).len(), expected.len(), "{tests}");
    let frames = project.ask(&["frames", "tally", "--limit=100", "--budget=1000000"]);
    for (name, status, arguments) in expected {
        assert_eq!(project.test(name)["status"], *status, "{name}");
        let own = items(&frames["frames"]).iter().filter(|frame| frame["test"] == *name);
        assert_eq!(
            own.map(|frame| crate::harness::argument(frame, "last")).collect::<Vec<_>>(),
            *arguments,
            "{name}"
        );
    }
}

#[track_caller]
fn assert_failure(project: &Project, test: &str, parts: &[&str]) {
    let failure = project.test(test)["failure"].to_string();
    assert!(parts.iter().all(|part| failure.contains(part)), "{test}: {failure}");
}

#[test]
fn ctest_and_googletest_tests_own_their_frames() {
    require!("g++", "cmake", "make");
    if !has_headers("gtest") {
        return;
    }
    let project = built("cmake -B build -DCMAKE_BUILD_TYPE=Debug && cmake --build build");
    for jobs in ["-j1", "-j4"] {
        project.record(&["ctest", "--test-dir", "build", "--output-on-failure", jobs]).exited(8);
        assert_tests(
            &project,
            &[
                ("adds", "passed", &["2"]),
                ("miscounts", "failed", &["3"]),
                ("crashes", "failed", &["-1"]),
                ("is put off", "skipped", &[]),
                ("through_a_shell", "passed", &["4"]),
                ("Tally.Adds", "passed", &["5"]),
                ("Tally.Miscounts", "failed", &["6"]),
            ],
        );
        assert_failure(&project, "crashes", &["aborted"]);
        assert_failure(&project, "Tally.Miscounts", &["one short"]);
    }
    project.record(&["--keep=failed", "ctest", "--test-dir", "build"]).exited(8);
    assert_eq!(project.frame(project.test("miscounts")["frame"].as_str().unwrap())["function"], "main");
    assert_eq!(items(&project.ask(&["frames", "tally"])["frames"]).len(), 3);

    project.record_unchanged(&["build/google", "--gtest_print_time=0"]).exited(1);
    assert_tests(
        &project,
        &[
            ("Tally.Adds", "passed", &["5"]),
            ("Tally.Miscounts", "failed", &["6"]),
            ("Later.Skips", "skipped", &[]),
            ("TallyDeathTest.Aborts", "passed", &["-2"]),
            ("Counted.IsSetUp", "passed", &["7"]),
            ("Small/Each.IsEven/0", "passed", &["8"]),
            ("Small/Each.IsEven/1", "failed", &["9"]),
        ],
    );
    assert_failure(&project, "Tally.Miscounts", &["google.cpp:6", "Which is: 21", "one short"]);
}

#[test]
fn catch2_tests_are_named_although_it_prints_only_failures() {
    require!("g++");
    if !has_headers("catch2") {
        return;
    }
    // The libraries' names differ between its second and third versions.
    let project = built(
        "g++ -g -c catch.cpp && (g++ catch.o -o catch -lCatch2WithMain || g++ catch.o -o catch -lCatch2Main -lCatch2)",
    );
    project.record_unchanged(&["./catch", "--rng-seed=1", "--order=decl"]).failed();
    let long =
        "Scenario: a name so long that the report has to break it, somewhere/between/these/words/or/later/on";
    let good: [(_, _, &[_]); 2] = [("adds up", "passed", &["5"]), ("adds nothing", "passed", &["0"])];
    assert_tests(
        &project,
        &[good[0], good[1], ("miscounts", "failed", &["6", "7"]), (long, "failed", &["8"])],
    );
    assert_failure(&project, "miscounts", &["21 == 20", "28 == 27"]);

    project.record_unchanged(&["./catch", "--rng-seed=1", "[good]"]).succeeded();
    assert_tests(&project, &good);
}
