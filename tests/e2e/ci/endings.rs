//! Jobs that end without a failed test's verdict.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use nix::sys::signal::{SigHandler, Signal, kill};
use nix::unistd::Pid;

use super::*;
use crate::harness::eventually;

/// Cancels a job once its test hangs.
fn cancelled(project: &Project, mode: &str, signal: Signal, is_to_group: bool) -> Finished {
    let words = [python(), "-m", "pytest"];
    let mut job = ci_command(project, &["--retry=2", "--record", mode], &words);
    // A shell starts a background job, as these tests may be, with SIGINT ignored.
    #[allow(unsafe_code)]
    // SAFETY: `signal` is async-signal-safe, and the default handler runs no code.
    unsafe {
        job.pre_exec(|| Ok(nix::sys::signal::signal(Signal::SIGINT, SigHandler::SigDfl).map(drop)?));
    }
    let job = job.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the test hangs", || project.path("waiting").exists());
    let pid = job.id() as i32;
    kill(Pid::from_raw(if is_to_group { -pid } else { pid }), signal).unwrap();
    let job = Finished::from(job.wait_with_output().unwrap());
    assert_eq!(project.read("ran"), "even\nodd\n");
    job
}

#[test]
fn a_cancelled_job_leaves_the_hung_tests_frames() {
    require_python!();
    for (mode, signal, is_to_group) in [
        ("hangs", Signal::SIGTERM, false),
        ("hangs", Signal::SIGTERM, true),
        ("hangs", Signal::SIGINT, false),
        ("hangs", Signal::SIGINT, true),
        ("deaf", Signal::SIGINT, false),
    ] {
        let project = fares(mode);
        let job = cancelled(&project, "always", signal, is_to_group).failed();
        assert!(signal != Signal::SIGTERM || job.status == 143, "{job:?}");
        summary_with(&project, &["was cancelled", "test_odd", "wait_for_driver"]);
        assert_eq!(opened(&project).frame("wait_for_driver@1")["args"][0]["value"]["text"], "'north'");
    }
}

#[test]
fn a_cancelled_busy_test_keeps_only_its_ends() {
    let project = Project::empty();
    project.write(
        "spin.rs",
        "#[test]\nfn spins() {\n    for turn in 0u64.. {\n        if turn == 500_000 {\n            \
         std::fs::write(\"waiting\", \"\").unwrap();\n            std::thread::park();\n        }\n    }\n}\n",
    );
    project.run(&[crate::harness::rustc(), "-g", "--test", "spin.rs"]).succeeded();
    let job =
        ci_command(&project, &[], &["./spin"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the test has run long", || project.path("waiting").exists());
    kill(Pid::from_raw(job.id() as i32), Signal::SIGTERM).unwrap();
    Finished::from(job.wait_with_output().unwrap()).exited(143);
    summary_with(&project, &["was cancelled", "in spins", "were not kept"]);
}

#[test]
fn a_cancelled_plain_run_records_nothing() {
    require_python!();
    let project = fares("hangs");
    cancelled(&project, "on-failure", Signal::SIGTERM, false).exited(143);
    summary_with(&project, &["was cancelled", "There is no bundle"]);
}

#[test]
fn a_timeout_shows_where_the_command_stood() {
    let project = Project::rust_main("stalls");
    for mode in ["--record=always", "--record=on-failure"] {
        ci(&project, &[mode, "--timeout=3"], &["./stalls"]).exited(124);
        summary_with(&project, &["timeout", "Where the command stopped", "std::thread::sleep"]);
    }
}

#[test]
fn a_build_that_fails_shows_the_compilers_words() {
    let project = Project::empty();
    project.write("Cargo.toml", "package = { name = 'shop', edition = '2021' }\n[workspace]\n");
    project.write("src/lib.rs", "pub fn net() -> u32 { \"ten\" }\n");
    ci(&project, &["--junit=junit.xml", "--retry=1"], &["cargo", "test", "--offline"]).exited(101);
    summary_with(&project, &["no failed test", "mismatched types", "src/lib.rs:1"]);
    assert_has(&project.read("junit.xml"), &["errors=\"1\"", "mismatched types"]);
}

#[test]
fn a_crash_outside_tests_has_a_brief() {
    require!("gcc");
    let project = Project::empty();
    project.write(
        "main.c",
        "int first(int *items) {\n  return items[0];\n}\nint main(void) { return first(0); }\n",
    );
    project.run(&["gcc", "-g", "main.c", "-o", "main"]).succeeded();
    ci(&project, &[], &["./main"]).exited(139);
    summary_with(&project, &["signal 11", "return items[0];"]);
}
