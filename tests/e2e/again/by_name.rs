use super::*;

#[test]
fn a_cargo_test_is_recorded_and_explained() {
    let project = Project::copy_of("examples/meeting-room");
    project.write("scripts/test_release.py", "import absent_module\n");
    let text = answer(&project, &["test", "meets_after_the_workshop"], 1, &["assert_eq!", "merge"]);
    assert!(!text.contains("Compiling"), "{text}");
    assert_eq!(test_names(&project), ["tests::meets_after_the_workshop"]);
    answer(&project, &["test", "tests::a_full_day_has_no_room"], 0, &["passed", "backstory digest"]);
    let text =
        answer(&project, &["test", "--door=mcp", "--budget=500"], 1, &["Of 3 tests, 1 failed", "GET /"]);
    assert!(text.len() <= 2000 && !text.contains("backstory frame"), "{text}");

    std::fs::remove_file(project.path("scripts/test_release.py")).unwrap();
    let runs = project.runs().len();
    answer(
        &project,
        &["test", "meets_after_the_workshpo"],
        2,
        &["Did you mean \"tests::meets_after_the_workshop\""],
    );
    let errors: String = (0..200).map(|n| format!("fn broken_{n}() -> u8 {{ \"\\u{{1b}}\" }}\n")).collect();
    project.write("src/lib.rs", &errors);
    let text = answer(&project, &["test", "meets", "--budget=500"], 125, &["  | error[E0308]", "broken_0"]);
    assert!(text.len() <= 2000, "{text}");
    assert_eq!(project.runs().len(), runs);
}

#[test]
fn pytest_takes_ids_paths_and_parts_of_names() {
    require_python!();
    let project = basket();
    answer(&project, &["test", "tests/test_basket.py::test_net[c::d]"], 1, &["assert 50 == 60"]);
    assert_eq!(test_names(&project), ["tests/test_basket.py::test_net[c::d]"]);
    answer(&project, &["test", "test_net[a b]"], 0, &["test_net[a b] passed"]);
    // The failure of a test with a longer name is not the answer, nor is it hidden by one that passed.
    answer(&project, &["test", "test_total"], 1, &["assert 80 == 90"]);
    answer(&project, &["test", "test_total_of_nothing"], 0, &["passed"]);

    let mut below = project.command(&[BACKSTORY, "test", "test_basket.py::test_small"]);
    Finished::of(below.current_dir(project.path("tests"))).succeeded();
    for absent in ["test_smal_", "tests/test_basket.py::test_smal"] {
        answer(&project, &["test", absent], 2, &["has no test named", "test_small"]);
    }
    assert_eq!(test_names(&project), ["tests/test_basket.py::test_small"]);
    project.write("tests/test_broken.py", "def (");
    answer(&project, &["test", "test_small"], 0, &["test_small passed"]);
    project.write("tests/conftest.py", "import absent_module\n");
    answer(&project, &["test", "test_small"], 125, &["No module named 'absent_module'"]);
}

#[test]
fn unittest_is_used_where_there_is_no_pytest() {
    require_python!();
    let project = Project::empty().with_env("VIRTUAL_ENV", "");
    project.run(&[python(), "-m", "venv", "--without-pip", ".venv"]).succeeded();
    let tests = "import unittest\nclass Sums(unittest.TestCase):\n    def test_right(self): pass\n    \
                 def test_wrong(self): self.assertEqual(1 + 1, 3)\n";
    project.write("tests/test_sums.py", tests);
    answer(&project, &["test", "test_sums.Sums.test_wrong"], 1, &[".venv/bin/python -m unittest", "2 != 3"]);
    answer(&project, &["test", "tests/test_sums.py::Sums::test_right"], 0, &["passed"]);
    answer(&project, &["rerun", "test_right@1"], 0, &["It passed, as before"]);
    assert_eq!(test_names(&project), ["test_sums.Sums.test_right"]);

    project.write("chores.py", "def sweep():\n    open('swept', 'w')\n");
    answer(&project, &["test", "chores.sweep"], 2, &["has no test named"]);
    assert!(!project.path("swept").exists());
}

#[test]
fn a_name_is_never_an_option_a_command_or_a_file_to_run() {
    require_python!();
    let (project, outside) = (basket(), Project::empty());
    let trap = format!("open({:?}, 'w')\ndef test_it(): pass\n", project.path("sprung"));
    outside.write("test_outside.py", &trap);
    project.write("deploy.py", &trap);
    project.write("options", "-pdeploy\n");
    std::os::unix::fs::symlink(outside.path(""), project.path("docs")).unwrap();
    project.write("pytest.ini", "[pytest]\npythonpath = .\ntestpaths = tests\n");
    let absolute = outside.path("test_outside.py").to_str().unwrap().to_owned();
    for name in
        ["-pdeploy", " -p deploy", "@options", "a\nb", &absolute, &format!("tests/../../..{absolute}")]
    {
        project.backstory(&["test", "--", name]).exited(2).said(&["no test's name"]);
    }
    for name in ["deploy.py", "docs/test_outside.py", "x -p deploy", "x; touch sprung", "$(touch sprung)"] {
        answer(&project, &["test", name], 2, &["has no test named"]);
    }
    assert!(!project.path("sprung").exists());
}

#[test]
fn named_commands_are_narrowed_or_run_whole() {
    require_python!();
    let project = basket();
    project.write("check.sh", &format!("{} -m pytest \"$@\"\n", python()));
    let settings = format!(
        "[commands]\nscript = 'sh check.sh'\ntest = ['{}', '-m', 'pytest', '-q', 'tests']\n",
        python()
    );
    project.write("backstory.toml", &settings);
    answer(&project, &["test", "test_small"], 0, &["-q tests -k test_small"]);

    answer(&project, &["test", "--command=script", "test_small"], 0, &["`sh check.sh`", "test_small passed"]);
    assert_eq!(test_names(&project).len(), 8);
    assert_eq!(items(&project.ask(&["frames", "total"])["frames"]).len(), 1);
    answer(&project, &["test", "script"], 1, &["Of 8 tests, 2 failed"]);
    project.backstory(&["test", "--command=sh check.sh"]).exited(2).said(&["`script` or `test`"]);
    Project::empty().backstory(&["test"]).exited(2).said(&["[commands]"]);
}

#[test]
fn a_test_that_hangs_is_explained_after_its_timeout() {
    require_python!();
    let project = with_python(Project::empty());
    project.write("test_wait.py", "import threading\ndef test_wait():\n    threading.Event().wait()\n");
    // On a slow machine the test may not have begun by then.
    let mut ends =
        ["2", "20"].into_iter().map(|time| project.backstory(&["test", "test_wait", "--timeout", time]));
    let text = ends.find(|ended| ended.status != 125).unwrap().exited(1).stdout;
    assert!(text.contains("ended at its timeout") && text.contains("Event().wait()"), "{text}");
}

#[test]
fn a_cmake_project_is_built_first() {
    require!("g++", "cmake", "make");
    if !Path::new("/usr/include/gtest").is_dir() {
        return skip("GoogleTest is not installed");
    }
    let project = Project::copy_of("tests/programs/tally");
    project.backstory(&["test", "adds"]).exited(2).said(&["cmake -B build"]);
    project.run(&["cmake", "-B", "out/debug", "-DCMAKE_BUILD_TYPE=Debug"]).succeeded();
    answer(&project, &["test", "Tally.Miscounts"], 1, &["one short"]);
    assert_eq!(test_names(&project), ["Tally.Miscounts"]);

    project.record(&["ctest", "--test-dir", "out/debug"]).failed();
    answer(&project, &["rerun", "tally@1", "--test=miscounts"], 1, &["The same call as"]);
    assert_eq!(test_names(&project), ["miscounts"]);
    project.record(&["out/debug/google"]).failed();
    answer(&project, &["rerun", "tally@1", "--test=Small/Each.IsEven/1"], 1, &["The same call as"]);
    assert_eq!(test_names(&project), ["Small/Each.IsEven/1"]);

    project.write("backstory.toml", "timeout = 1");
    let list = project.read("CMakeLists.txt") + "add_custom_target(stalls ALL sleep 600)\n";
    project.write("CMakeLists.txt", &list);
    answer(&project, &["test", "Tally.Miscounts"], 125, &["was ended at its timeout"]);
}
