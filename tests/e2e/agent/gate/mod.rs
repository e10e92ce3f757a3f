//! The edit gate, given Claude Code's payloads and real runners' output.

mod payloads;

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::harness::{BACKSTORY, Finished, Project, python};

const LIBRARY: &str = "\
/// Twice as much.
pub fn double(n: u32) -> u32 {
    n + 2
}

#[cfg(test)]
mod tests {
    #[test]
    fn of_two() {
        assert_eq!(super::double(2), 4);
    }

    #[test]
    fn of_three() {
        assert_eq!(super::double(3), 6);
    }
}
";

fn rust_project() -> Project {
    let project = Project::empty();
    project.write(
        "Cargo.toml",
        "[package]\nname = \"twice\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n",
    );
    project.write("src/lib.rs", LIBRARY);
    project
}

/// The tests are in `folder`, which ends in a slash or is empty.
fn python_project(folder: &str) -> Project {
    let project = Project::empty().with_env("PYTHONDONTWRITEBYTECODE", "1");
    project.write(&format!("{folder}twice.py"), "def double(n):\n    return n + 2\n");
    let test = "import unittest, twice\nclass T(unittest.TestCase):\n    def test_two(self):\n        assert twice.double(2) == 4\n    \
                def test_three(self):\n        assert twice.double(3) == 6\n";
    project.write(&format!("{folder}test_twice.py"), test);
    project.write(&format!("{folder}pytest.ini"), "");
    project
}

fn send(project: &Project, payload: &[u8]) -> Finished {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, payload).unwrap();
    Finished::of(project.command(&[BACKSTORY, "agent", "hook"]).stdin(File::open(&file).unwrap()))
}

/// Sends an event with the fields that every one of Claude Code's and Codex's has.
fn hook(project: &Project, name: &str, mut event: Value) -> Finished {
    event["session_id"] = "abc123".into();
    event["cwd"] = json!(project.path(""));
    event["hook_event_name"] = name.into();
    send(project, event.to_string().as_bytes())
}

fn shell(project: &Project, command: &str) -> Finished {
    project.run(&["sh", "-c", command])
}

/// Runs a command, and tells the hook as Claude Code does.
fn agent_runs(project: &Project, command: &str) {
    let Finished { status, stdout, stderr } = shell(project, command);
    let mut event = json!({"tool_name": "Bash", "tool_input": {"command": command}});
    if status == 0 {
        event["tool_response"] =
            json!({"stdout": stdout, "stderr": stderr, "interrupted": false, "isImage": false});
    } else {
        event["error"] = format!("Exit code {status}\n{stderr}{stdout}").into();
    }
    assert!(!is_refused(hook(
        project,
        if status == 0 { "PostToolUse" } else { "PostToolUseFailure" },
        event
    )));
}

fn edit(project: &Project, path: &str, old: &str, new: &str) -> Finished {
    let input =
        json!({"file_path": project.path(path), "old_string": old, "new_string": new, "replace_all": false});
    hook(project, "PreToolUse", json!({"tool_name": "Edit", "tool_input": input}))
}

fn fix(project: &Project, path: &str) -> Finished {
    edit(project, path, "n + 2", "n * 2")
}

/// An open gate prints nothing.
#[track_caller]
fn is_refused(finished: Finished) -> bool {
    let is_open = finished.status == 0 && finished.stdout.is_empty() && finished.stderr.is_empty();
    assert!(is_open || finished.status == 2, "{finished:?}");
    !is_open
}

/// Runs the first command of a refusal that begins so.
#[track_caller]
fn obey(project: &Project, refusal: &Finished, start: &str) -> Finished {
    let line = refusal
        .stderr
        .lines()
        .find_map(|line| line.strip_prefix("    backstory ").filter(|rest| rest.starts_with(start)));
    let line = line.unwrap_or_else(|| panic!("{refusal:?}"));
    shell(project, &format!("backstory() {{ '{BACKSTORY}' \"$@\"; }}; backstory {line}"))
}

#[test]
fn a_plain_failure_holds_back_source_until_its_recording_is_questioned() {
    let project = rust_project();
    assert!(!is_refused(fix(&project, "src/lib.rs")) && !project.path(".backstory").exists());
    agent_runs(&project, "cargo test --offline");
    let refusal =
        fix(&project, "src/lib.rs").exited(2).said(&["backstory test tests::of_three\n", "gate --open"]);
    assert_eq!(refusal.stdout, "");
    assert_eq!(project.read(".backstory/.gitignore"), "*\n");

    for (path, old, new) in [
        ("src/lib.rs", "double(3), 6", "double(4), 8"),
        ("src/lib.rs", "Twice as much", "Doubles"),
        ("src/lib.rs", "#[cfg(test)]\n", "#[test]\nfn more() {}\n#[cfg(test)]\n"),
        ("tests/more.rs", "", "fn f() {}"),
        ("README.md", "", "Text"),
        ("Cargo.toml", "twice", "thrice"),
        ("../elsewhere.rs", "", "fn f() {}"),
    ] {
        assert!(!is_refused(edit(&project, path, old, new)), "{path}: {new}");
    }
    assert!(is_refused(edit(&project, "tests/../src/lib.rs", "pub fn", "fn")));

    project.record(&["cargo", "test", "--offline"]).failed();
    project.ask(&["tests"]);
    project.backstory(&["frames", "no_such_function"]).failed();
    assert!(project.ask_text(&["agent", "gate"]).starts_with("The gate is closed"));
    project.ask(&["frames", "double"]);
    // The same code fails again, which needs no second look.
    agent_runs(&project, "cargo test --offline 2>&1 | tail -8");
    assert!(!is_refused(fix(&project, "src/lib.rs")) && !is_refused(fix(&project, "src/lib.rs")));

    // The edits did not help.
    for command in ["test", "record"] {
        agent_runs(&project, "cargo test --offline");
        obey(&project, &fix(&project, "src/lib.rs").exited(2), command);
        assert!(!is_refused(fix(&project, "src/lib.rs")), "{command}");
    }
    agent_runs(&project, "cargo test -q --offline 2>&1 | tail -8");
    fix(&project, "src/lib.rs").exited(2).said(&["tests::of_three"]);
    agent_runs(&project, "cargo test -q --offline of_two");
    assert!(is_refused(fix(&project, "src/lib.rs")));
    project.write("src/lib.rs", &LIBRARY.replace("n + 2", "n * 2"));
    agent_runs(&project, "cargo test -q --offline");
    assert!(!is_refused(edit(&project, "src/lib.rs", "pub fn", "fn")));
}

#[test]
fn a_compile_error_does_not_close_the_gate_and_opens_a_closed_one() {
    let project = rust_project();
    let broken = LIBRARY.replace("super::double(2)", "super::missing(2)");
    for recorder in ["", &format!("{BACKSTORY} record ")] {
        project.write("src/lib.rs", LIBRARY);
        agent_runs(&project, "cargo test --offline");
        assert!(is_refused(fix(&project, "src/lib.rs")));
        project.write("src/lib.rs", &broken);
        for _ in 0..2 {
            agent_runs(&project, &format!("{recorder}cargo test --offline"));
            assert!(!is_refused(fix(&project, "src/lib.rs")));
        }
    }
}

#[test]
fn a_recorded_failure_closes_it_and_a_collection_error_does_not() {
    require_python!();
    let project = python_project("");
    project.record(&[python(), "-m", "pytest"]).exited(1);
    let refusal = fix(&project, "twice.py").exited(2).said(&["test_twice.py::T::test_three"]);
    project.ask(&["frames", "double", "--test", "test_two"]);
    assert!(is_refused(fix(&project, "twice.py")));
    obey(&project, &refusal, "brief").succeeded();
    assert!(!is_refused(fix(&project, "twice.py")));

    project.write("twice.py", "import missing\n");
    for runner in ["pytest", "unittest"] {
        project.record(&[python(), "-m", runner]).failed();
        agent_runs(&project, &format!("{} -m {runner}", python()));
        assert!(!is_refused(fix(&project, "twice.py")), "{runner}");
    }
}

#[test]
fn an_experiment_is_a_look_at_the_failure_and_no_verdict_on_the_test() {
    require_python!();
    let project = python_project("");
    // `rerun` must keep this option, although its value begins with a dash.
    let record = ["--exclude=-x", python(), "-m", "unittest", "test_twice.T.test_three"];
    project.record(&record).exited(1);
    assert!(is_refused(fix(&project, "twice.py")));
    let experiment = project.backstory(&["rerun", "double@1", "--at=2", "--exec=n = 4"]).succeeded();
    assert!(experiment.stdout.contains("The test passed; without the code it failed"), "{experiment:?}");
    let latest = project.runs()[0]["id"].as_str().unwrap().to_owned();
    assert!(project.read(&format!(".backstory/runs/{latest}/manifest.json")).contains("--exclude=-x"));
    assert!(!is_refused(fix(&project, "twice.py")));

    project.record(&record).exited(1);
    assert!(is_refused(fix(&project, "twice.py")));
}

#[test]
fn pythons_runners_close_it_and_a_pass_opens_it() {
    require_python!();
    for (runner, said) in [
        ("pytest", "backstory test test_twice.py::T::test_three\n"),
        ("pytest -v --color=yes", "backstory test test_twice.py::T::test_three\n"),
        ("pytest -q | tail -1", "a test failed"),
        ("unittest", "backstory test test_twice.T.test_three\n"),
    ] {
        let project = python_project("sub dir/");
        let command = format!("cd 'sub dir' && {} -m {runner}", python());
        agent_runs(&project, &command);
        fix(&project, "sub dir/twice.py").exited(2).said(&[said, "sub dir"]);
        assert!(!is_refused(edit(&project, "sub dir/test_twice.py", "6", "5")));
        project.write("sub dir/twice.py", "def double(n):\n    return n * 2\n");
        agent_runs(&project, &command);
        assert!(!is_refused(fix(&project, "sub dir/twice.py")), "{runner}");
    }
}

#[test]
fn ctest_closes_it_unless_the_program_was_not_built() {
    require!("cmake", "ctest");
    let project = Project::empty();
    project.write("CTestTestfile.cmake", "add_test(sums ./missing)\n");
    agent_runs(&project, "ctest");
    assert!(!is_refused(fix(&project, "sum.c")));
    project.write("CTestTestfile.cmake", "add_test(sums false)\n");
    agent_runs(&project, "ctest --output-on-failure");
    fix(&project, "sum.c")
        .exited(2)
        .said(&["the test sums failed", "backstory record -- ctest --output-on-failure;"]);
}
