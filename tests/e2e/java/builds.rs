//! A project of two modules, through Maven and Gradle.

use super::jars::turn;
use super::tools::results;
use crate::harness::*;

const PACKAGE: &str = "library.desk.";
const RESULTS: [&str; 17] = [
    "failed ClosedTest",
    "passed OldTest.fines[0]",
    "failed OldTest.fines[1]",
    "skipped OldTest.renews[0]",
    "skipped OldTest.renews[1]",
    "passed ReturnsTest$WhenLate.owes",
    "failed ReturnsTest.addsUpFines",
    "passed ReturnsTest.fines[1]",
    "failed ReturnsTest.fines[2]",
    "passed ReturnsTest.generated[1]",
    "failed ReturnsTest.generated[2]",
    "passed ReturnsTest.hasItsOwnThread",
    "skipped ReturnsTest.needsPrinter",
    "failed ReturnsTest.readsWords",
    "passed ReturnsTest.repeats[1]",
    "passed ReturnsTest.repeats[2]",
    "skipped ReturnsTest.vouchers",
];

fn library() -> Project {
    Project::copy_of("tests/programs/java/library")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

/// What holds of the whole suite, whichever tool ran it.
#[track_caller]
fn check_suite(project: &Project) {
    assert_eq!(results(project, PACKAGE), RESULTS);
    let failure = project.test("library.desk.ReturnsTest.readsWords")["failure"].to_string();
    assert_has(
        &failure,
        &[
            "IllegalArgumentException: no number of days",
            "ReturnsTest.java:31",
            "Caused by: NumberFormatException",
        ],
    );
    let days_in = |test: &str| argument(&project.ask(&["frame", "Card.fine@1", "--test", test]), "days");
    let days = [
        "ReturnsTest.fines[2]",
        "generated[2]",
        "hasItsOwnThread",
        "OldTest.fines[1]",
        "ReturnsTest.WhenLate.owes",
    ];
    assert_eq!(days.map(days_in), ["14", "22", "30", "51", "40"]);
    // JUnit makes the test's instance before it says that the test has started.
    assert_eq!(
        argument(&project.ask(&["frame", "Card.<init>@1", "--test", "addsUpFines"]), "owner"),
        "\"Ines\""
    );
    let own = project.rows("SELECT DISTINCT file FROM frames WHERE file LIKE '%/main/%' ORDER BY 1");
    assert_eq!(
        own.concat(),
        ["core/src/main/java/library/Card.java", "desk/src/main/java/library/desk/Returns.java"]
    );
    let others = "SELECT DISTINCT function FROM frames WHERE function NOT LIKE 'library.%' AND function NOT LIKE '%.csv.%'";
    assert_eq!(project.rows(others).concat(), [""; 0]);
    assert_has(
        &project.ask_text(&["frame", "addsUpFines@1"]),
        &["printed \"two books are back", "int owed = Returns.charge("],
    );
}

#[test]
fn maven_forked_and_not() {
    require!("javac", "mvn");
    let (_turn, project) = (turn(), library());
    let recorded = project.record(&["mvn", "-B", "test"]).exited(1);
    assert_has(&recorded.stdout, &["Tests run: 17, Failures: 4, Errors: 2, Skipped: 4"]);
    check_suite(&project);
    project
        .backstory(&["frames", "Lexer.nextToken"])
        .failed()
        .said(&["not recorded", "--include commons-csv"]);
    let brief = project.ask_text(&["brief", "--test=addsUpFines"]);
    assert_has(
        &brief,
        &["expected: <60> but was: <80>", "owed = 80", "Card.java:20", "--include commons-csv"],
    );

    // The compiler's plug-in loads commons-io and the like into this same JVM.
    project
        .record(&["--deps", "--include", "org", "mvn", "-B", "-o", "-q", "test", "-DforkCount=0"])
        .exited(1);
    check_suite(&project);
    let token = project.frame("Lexer.nextToken@1");
    assert_eq!(token["file"], "commons-csv-1.9.0/org/apache/commons/csv/Lexer.java");
}

#[test]
fn a_maven_test_is_recorded_by_name_again_and_after_a_plain_failure() {
    require!("javac", "mvn");
    let (_turn, project) = (turn(), library());
    let answer = project.backstory(&["test", "ReturnsTest#addsUp"]).exited(1).stdout;
    assert_has(&answer, &["expected: <60> but was: <80>"]);
    assert_eq!(results(&project, PACKAGE), ["failed ReturnsTest.addsUpFines"]);
    assert_has(&project.backstory(&["rerun", "bringBack@2"]).exited(1).stdout, &["The same call as"]);

    let job = ["ci", "--record=on-failure", "--", "mvn", "-B", "-o", "-q", "test", "-DforkCount=2"];
    project.backstory(&job).exited(1).said(&["recording 6 failed tests again"]);
    let again = results(&project, PACKAGE);
    let failed = |all: &[&str]| {
        all.iter().filter(|it| it.starts_with("failed")).map(|it| it.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(failed(&again.iter().map(String::as_str).collect::<Vec<_>>()), failed(&RESULTS));
    assert!(!again.iter().any(|test| test.contains("repeats")), "{again:?}");
    // The reports are still those of the whole suite.
    project.run(&["grep", "-r", "repeats", "desk/target/surefire-reports"]).succeeded();
}

#[test]
fn a_flaky_maven_test_is_retried_alone() {
    require!("javac", "mvn");
    let (_turn, project) = (turn(), library());
    project.write(
        "desk/src/test/java/library/desk/StampTest.java",
        "package library.desk;\nimport org.junit.jupiter.api.*;\nclass StampTest {\n    \
         @Test void steady() {}\n    @Test void dries() throws Exception {\n        \
         boolean isWet = new java.io.File(\"stamped\").createNewFile();\n        \
         Assertions.assertFalse(isWet);\n    }\n}\n",
    );
    let maven = ["mvn", "-B", "-q", "test", "-Dtest=StampTest", "-Dsurefire.failIfNoSpecifiedTests=false"];
    let job = project.backstory(&[&["ci", "--retry=3", "--"], &maven[..]].concat()).exited(1);
    job.said(&["recording 1 failed test again", "flaky: `library.desk.StampTest.dries`"]);
    assert_eq!(project.runs().len(), 2);
    assert_eq!(results(&project, PACKAGE), ["passed StampTest.dries"]);
}

#[test]
fn gradle_runs_tests_that_are_up_to_date() {
    require!("javac", "gradle");
    let (_turn, project) = (turn(), library());
    let passing = ["gradle", "--no-daemon", "--build-cache", ":desk:test", "--tests", "ReturnsTest.repeats"];
    project.run(&passing).succeeded();
    project.record(&passing).succeeded();
    assert_eq!(
        results(&project, PACKAGE),
        ["passed ReturnsTest.repeats[1]", "passed ReturnsTest.repeats[2]"]
    );

    let recorded = project.record(&["gradle", "--daemon", "--offline", "test"]).exited(1);
    assert_has(&(recorded.stdout + &recorded.stderr), &["17 tests completed, 6 failed, 4 skipped"]);
    check_suite(&project);
}
