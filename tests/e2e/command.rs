//! The command runs as it would alone.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use backstory_bench::Terminal;

use crate::harness::*;

#[test]
fn the_status_is_the_commands() {
    let project = Project::empty();
    project.record(&["sh", "-c", "exit 3"]).exited(3);
    project.record(&["--", "sh", "-c", "kill -SEGV $$"]).exited(139);
    project.record(&["sh", "-c", "kill -40 $$"]).exited(168);
}

#[test]
fn streams_and_arguments_pass_through_untouched() {
    let project = Project::empty();
    project.write("input", "one\r\ntwo");
    let mut recorder =
        project.recorder(&["sh", "-c", r#"cat; printf '[%s]' "$@"; echo aside >&2"#, "sh", "--timeout", ""]);
    let input = std::fs::File::open(project.path("input")).unwrap();
    let output = recorder.arg(OsStr::from_bytes(b"caf\xe9")).stdin(input).output().unwrap();
    assert_eq!(output.stdout, b"one\r\ntwo[--timeout][][caf\xe9]");
    assert!(output.stderr.starts_with(b"aside\nbackstory: "));
}

#[test]
fn signals_are_ignored_and_blocked_as_they_were() {
    let project = Project::empty();
    let show = ["grep", "-E", "^(Sig(Blk|Ign)|NSpgid|NSsid)", "/proc/self/status"];
    // glibc keeps signals 32 and 33 for itself, and sets them up in any program that starts a thread.
    let number =
        |line: &str| u64::from_str_radix(line.rsplit('\t').next().unwrap(), 16).unwrap() & !(3 << 31);
    let fields = |status: &str| status.lines().map(number).collect::<Vec<_>>();
    for setting in ["--default-signal", "--ignore-signal=PIPE,CHLD,INT,XFSZ", "--block-signal=TERM,USR1"] {
        let plain = project.run(&[&["env", setting], &show[..]].concat()).succeeded();
        let recorded = project.run(&[&["env", setting, BACKSTORY, "record"], &show[..]].concat()).succeeded();
        assert_eq!(fields(&plain.stdout), fields(&recorded.stdout), "{setting}");
    }
}

#[test]
fn no_descriptor_is_added() {
    Project::empty().record_unchanged(&["ls", "/proc/self/fd"]);
}

#[test]
fn a_terminal_shows_the_same_colours_and_backtraces() {
    let project = Project::rust_test("till");
    let show = |command| Terminal::start(command).unwrap().finish().unwrap();
    let (plain, recorded) = (show(project.command(&["./till"])), show(project.recorder(&["./till"])));
    assert!(plain.1.contains("\x1b[31mFAILED") && plain.1.contains("stack backtrace"), "{}", plain.1);
    assert_same_output(&plain.1, &recorded.1);
    assert_eq!(plain.0, recorded.0);
    assert_eq!(project.test("expects_no_rebate")["status"], "failed");
}

#[test]
fn the_shell_stops_and_resumes_the_command() {
    require!("bash");
    let project = Project::empty();
    let job = r#"sh -c 'echo asking; read answer; echo "got $answer"'"#;
    let script = format!(r#"set -m; "$0" record {job}; echo "stopped with $?"; fg"#);
    let mut terminal = Terminal::start(project.command(&["bash", "-c", &script, BACKSTORY])).unwrap();
    terminal.wait_for("asking").unwrap();
    terminal.press("\x1a").unwrap();
    terminal.wait_for("stopped with 148").unwrap();
    terminal.press("yes\n").unwrap();
    let (status, shown) = terminal.finish().unwrap();
    assert!(status.success() && shown.contains("got yes"), "{shown}");
}

#[test]
fn a_daemon_that_the_command_leaves_lives_on() {
    let project = Project::empty();
    let daemon =
        "(for i in $(seq 1200); do [ -e go ] && break; sleep 0.1; done; touch done) >/dev/null 2>&1 &";
    project.record(&["sh", "-c", daemon]).succeeded();
    project.write("go", "");
    eventually("the daemon finishes its work", || project.path("done").exists());
}
