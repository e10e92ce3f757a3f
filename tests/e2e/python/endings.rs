//! However the process ends, it does so as it would, and its history is kept.

use backstory_bench::Terminal;

use super::*;

#[test]
fn a_sudden_end_keeps_the_history() {
    require_python!();
    let project = with_files(&["deaths.py"]);
    for (how, status) in [("exit", 7), ("segfault", 139), ("kill", 137), ("abort", 134), ("exec", 0)] {
        project.record_unchanged(&[python(), "deaths.py", how]).exited(status);
        let frame = project.frame("die@1");
        assert_eq!(changes(&frame, "ready"), ["42"], "{how}");
        assert_eq!(frame["outcome"]["kind"], "unfinished", "{how}");
    }
}

#[test]
fn ctrl_c_is_an_exception() {
    require_python!();
    let project = with_files(&["deaths.py"]);
    let recorder =
        project.command(&["env", "--default-signal", BACKSTORY, "record", python(), "deaths.py", "wait"]);
    let mut terminal = Terminal::start(recorder).unwrap();
    terminal.wait_for("waiting").unwrap();
    terminal.press("\x03").unwrap();
    let (status, shown) = terminal.finish().unwrap();
    assert_eq!(status.code(), Some(130), "{shown}");
    assert_eq!(text(&project.frame("die@1")["outcome"]["value"]), "KeyboardInterrupt()");
}

#[test]
fn recursion_goes_as_deep_as_it_would() {
    require_python!();
    let project = with_files(&["deaths.py"]);
    project.record_unchanged(&[python(), "deaths.py", "recursion"]).exited(1);
    for id in ["die@1", "descend@-1"] {
        assert!(text(&project.frame(id)["outcome"]["value"]).starts_with("RecursionError("));
    }
    project.record_unchanged(&[python(), "deaths.py", "deep"]).succeeded();
    assert_eq!(project.calls("descend"), 10_001);
    assert_eq!(returned(&project.frame("descend@1")), "10000");
}
