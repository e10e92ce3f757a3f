//! A run that is cut short keeps what it has, and leaves no process behind.

use backstory_bench::Terminal;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::harness::*;

fn has_ended(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).map_or(true, |stat| stat.contains(") Z "))
}

#[track_caller]
fn assert_kept(project: &Project, exit: i32) {
    let run = &project.runs()[0];
    assert_eq!((&run["exit"], &run["complete"]), (&exit.into(), &false.into()), "{run}");
    assert_eq!(returned(&project.frame("prepare@1")), "42");
    assert_eq!(project.frame("main@1")["outcome"]["kind"], "unfinished");
}

#[test]
fn a_timeout_ends_orphans_and_those_that_ignore_it() {
    require!("setsid");
    let project = Project::empty();
    let script = "trap '' TERM; (setsid sh -c 'echo $$; exec sleep 90' &); echo $$; exec sleep 90";
    let finished =
        project.record(&["--timeout", "2", "sh", "-c", script]).exited(124).said(&["timeout of 2 s"]);
    assert!(finished.stdout.lines().count() > 0 && finished.stdout.lines().all(has_ended), "{finished:?}");
}

#[test]
fn a_timeout_keeps_the_recording() {
    let project = Project::rust_main("stalls");
    project.record(&["--timeout", "5", "./stalls"]).exited(124);
    assert_kept(&project, 124);
}

#[test]
fn sigterm_reaches_the_whole_command_and_keeps_the_recording() {
    let project = Project::rust_main("stalls");
    let (recorder, pid) = project.record_until(&["sh", "-c", "./stalls; echo never"], "pid ");
    kill(Pid::from_raw(recorder.id() as i32), Signal::SIGTERM).unwrap();
    Finished::from(recorder.wait_with_output().unwrap()).exited(143).said(&["interrupted"]);
    assert!(has_ended(&pid));
    assert_kept(&project, 143);
}

#[test]
fn ctrl_c_keeps_the_recording() {
    let project = Project::rust_main("stalls");
    let recorder = project.command(&["env", "--default-signal", BACKSTORY, "record", "./stalls"]);
    let mut terminal = Terminal::start(recorder).unwrap();
    terminal.wait_for("pid ").unwrap();
    terminal.press("\x03").unwrap();
    let (status, shown) = terminal.finish().unwrap();
    assert_eq!(status.code(), Some(130), "{shown}");
    assert_kept(&project, 130);
}

#[test]
fn a_killed_recorder_takes_the_command_with_it() {
    require!("setsid");
    let project = Project::rust_main("stalls");
    for script in ["./stalls busy; echo never", "(setsid ./stalls &); sleep 90"] {
        let (mut recorder, pid) = project.record_until(&["sh", "-c", script], "pid ");
        recorder.kill().unwrap();
        recorder.wait().unwrap();
        eventually("the program has ended", || has_ended(&pid));
    }
    assert!(project.runs().iter().all(|run| run["complete"] == false));
}

#[test]
fn what_a_killed_recorder_had_saved_is_recovered() {
    let project = Project::rust_main("stalls");
    let search = ["grep", "-rqE", "--include=checkpoint.json", r#""checkpoints": ?[2-9]"#, ".backstory"];
    // The first is written as the run begins.
    let has_checkpoint = || project.command(&search).status().unwrap().success();
    for command in [&["./stalls"][..], &["./stalls", "busy"]] {
        let (mut recorder, _) = project.record_until(command, "pid ");
        eventually("it has saved", has_checkpoint);
        recorder.kill().unwrap();
        recorder.wait().unwrap();
        assert_eq!(returned(&project.frame("prepare@1")), "42");
        assert_eq!(project.frame("main@1")["outcome"]["kind"], "unfinished");
    }
}

#[test]
fn a_store_that_can_take_no_more_lets_the_command_finish() {
    require!("prlimit");
    let project = Project::rust_main("churns");
    let first = project.record(&["./churns"]).succeeded();
    let script = "prlimit --pid $PPID --fsize=200000 && ./churns";
    let second =
        project.record(&["sh", "-c", script]).exited(125).said(&["with status 0", "BACKSTORY_STORE"]);
    assert_eq!(second.stdout, first.stdout);
    assert_eq!(project.ask(&["frames", "stir", "--limit=1", "--run", first.run_id()])["total"], 60_000);
}
