//! Tests have the names, results and messages that pytest and unittest give them.

use super::*;

/// Each test's name and status, and parts of its message. A name stands once for each attempt.
#[track_caller]
fn assert_tests(project: &Project, expected: &[(&str, &str, &[&str])]) {
    let mut found = project.rows("SELECT name, status, coalesce(failure, '') FROM tests");
    for (name, status, parts) in expected {
        let at = found.iter().position(|test| test[0] == *name && test[1] == *status);
        let test = found.remove(at.unwrap_or_else(|| panic!("{name} is not {status} in {found:#?}")));
        assert!(
            parts.iter().all(|part| test[2].contains(part)) && parts.is_empty() == test[2].is_empty(),
            "{test:?}"
        );
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn pytest_gives_every_kind_of_result() {
    require_python!();
    let project = with_folder("pytest");
    // Long tracebacks show addresses.
    let mut command = pytest(&["--continue-on-collection-errors", "--doctest-modules", "--tb=short", "-rA"]);
    command.extend(["-p", "rerunfailures", "-p", "timeout"]);
    command.extend(["-p", "subtests"].into_iter().filter(|_| python_minor() == 9));
    project.record_unchanged(&command).exited(1);
    assert_tests(
        &project,
        &[
            ("test_broken.py", "failed", &["in collection: AttributeError", "test_broken.py:3"]),
            ("test_absent.py", "skipped", &["no_such_module"]),
            ("shop.py::shop", "passed", &[]),
            ("shop.py::shop.net", "failed", &["Expected:\n    8\nGot:\n    9"]),
            ("test_shop.py::test_net[100]", "passed", &[]),
            ("test_shop.py::test_net[5]", "failed", &["assert 5 < 5", "at test_shop.py:29"]),
            ("test_shop.py::test_net[a::b [\\xe9] c]", "passed", &[]),
            ("test_shop.py::test_fixture", "passed", &[]),
            ("test_shop.py::test_setup", "failed", &["in setup: OSError: no database"]),
            ("test_shop.py::test_teardown", "failed", &["in teardown: OSError: still open"]),
            ("test_shop.py::test_skip", "skipped", &["not today"]),
            ("test_shop.py::test_skips_itself", "skipped", &["changed my mind"]),
            ("test_shop.py::test_xfail", "skipped", &["expected to fail: known"]),
            ("test_shop.py::test_xpass", "passed", &[]),
            ("test_shop.py::test_xpass_strict", "failed", &["XPASS(strict)"]),
            ("test_shop.py::test_subtests", "failed", &["assert 3 < 3"]),
            ("test_shop.py::test_flaky", "failed", &["assert 1 == 2"]),
            ("test_shop.py::test_flaky", "passed", &[]),
            ("test_shop.py::test_slow", "failed", &["Timeout"]),
            ("test_shop.py::TestGroup::test_method", "passed", &[]),
            ("test_shop.py::Classic::test_classic", "failed", &["45 != 44", "at test_shop.py:99"]),
        ],
    );
    let own_frames = "SELECT t.name, f.function FROM tests t JOIN frames f ON f.id = t.frame \
                      WHERE regexp_matches(t.name, 'fixture|setup|classic') ORDER BY 1";
    assert_eq!(
        table(&project, own_frames),
        [
            "test_shop.py::Classic::test_classic | test_shop.Classic.test_classic",
            "test_shop.py::test_fixture | test_shop.test_fixture",
            "test_shop.py::test_setup | test_shop.no_setup",
        ]
    );
    let fixture = project.frame("shelf@1");
    assert_eq!((lines(&fixture).last(), &fixture["test"]), (Some(&13), &"test_shop.py::test_fixture".into()));
}

#[test]
fn prints_are_kept_however_pytest_captures_them() {
    require_python!();
    let project = with_folder("pytest");
    for capture in ["--capture=fd", "--capture=sys", "--capture=tee-sys", "-s"] {
        project.record_unchanged(&pytest(&[capture, "test_shop.py::test_fixture"])).succeeded();
        let printed = "SELECT stream, string_agg(text, '' ORDER BY step) FROM output \
                       WHERE frame IS NOT NULL GROUP BY 1 ORDER BY 1";
        let expected = ["stderr | to stderr\n", "stdout | stock set up\nstock torn down\n"];
        assert_eq!(table(&project, printed), expected, "{capture}");
    }
}

#[test]
fn xdist_reports_each_test_once_and_a_crashed_worker_keeps_its_history() {
    require_python!();
    let project = with_files(&["test_workers.py"]);
    project.write("test_broken.py", "def (");
    project.record(&pytest(&["-p", "xdist", "-n2", "--continue-on-collection-errors"])).exited(1);
    assert_tests(
        &project,
        &[
            ("test_broken.py", "failed", &["SyntaxError"]),
            ("test_workers.py::test_square[0]", "passed", &[]),
            ("test_workers.py::test_square[1]", "passed", &[]),
            ("test_workers.py::test_square[2]", "failed", &["assert 4 != 4"]),
            ("test_workers.py::test_square[3]", "passed", &[]),
            ("test_workers.py::test_crash", "unfinished", &["exit 3"]),
        ],
    );
    let calls = "SELECT test[18:], value FROM frames WHERE function = 'test_workers.square' ORDER BY 1";
    assert_eq!(
        table(&project, calls),
        [
            "test_crash | 81",
            "test_square[0] | 0",
            "test_square[1] | 1",
            "test_square[2] | 4",
            "test_square[3] | 9"
        ]
    );
}

#[test]
fn tests_that_a_test_runs_are_part_of_it() {
    require_python!();
    let project = with_files(&[]);
    project.write(
        "test_outer.py",
        "def test_outer(pytester):\n    pytester.makepyfile(test_inner='def test_inner(): assert 0')\n    \
         pytester.runpytest_inprocess().assert_outcomes(failed=1)\n",
    );
    project.record(&pytest(&["-p", "pytester"])).succeeded();
    assert_tests(&project, &[("test_outer.py::test_outer", "passed", &[])]);
}

#[test]
fn unittest_gives_every_kind_of_result() {
    require_python!();
    let project = with_folder("unittest");
    for (words, module) in
        [(&["-m", "unittest", "-b"][..], "test_till"), (&["test_till.py", "-v"], "__main__")]
    {
        project.record_unchanged(&[&[python()], words].concat()).exited(1);
        let name = |end| format!("{module}.{end}");
        assert_tests(
            &project,
            &[
                (&name("Till.test_passes"), "passed", &[]),
                (&name("Till.test_fails"), "failed", &["AssertionError: 3 != 2\nat ", "test_till.py:17"]),
                (&name("Till.test_raises"), "failed", &["TypeError", "test_till.py:6"]),
                (&name("Till.test_subtests"), "failed", &["-1 not greater than 0"]),
                (&name("Till.test_cleanup"), "failed", &["'dirty'"]),
                (&name("Till.test_skipped"), "skipped", &["not today"]),
                (&name("Till.test_expected"), "skipped", &["expected to fail"]),
                (&name("Till.test_unexpected"), "failed", &["it was expected to fail"]),
                (&format!("setUpClass ({module}.Unready)"), "failed", &["OSError: no drawer"]),
                (&name("Waiting.test_awaits"), "passed", &[]),
            ],
        );
        for test in ["Till.test_fails", "Waiting.test_awaits"] {
            let frame = project.frame(project.test(&name(test))["frame"].as_str().unwrap());
            assert_eq!(frame["function"], format!("test_till.{test}"));
        }
    }
}
