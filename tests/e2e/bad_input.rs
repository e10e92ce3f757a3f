//! Bad input is answered with its cause and the next command, and costs no earlier run.

use crate::harness::*;

#[test]
fn a_command_that_cannot_start() {
    let project = Project::empty();
    project.record(&["no-such-command"]).exited(127).said(&["`no-such-command`: no such command", "PATH"]);
    project.record(&["cargo test"]).exited(127).said(&["separate words"]);
    project.write("notes", "#!/no/such/shell\n");
    project.record(&["./notes"]).exited(126).said(&["not executable", "chmod +x ./notes"]);
    project.run(&["chmod", "+x", "notes"]).succeeded();
    project.record(&["./notes"]).exited(127).said(&["/no/such/shell"]);
    project.record(&["notes"]).exited(127).said(&["`./notes`"]);
    assert!(project.runs().is_empty());
}

#[test]
fn wrong_options_stop_before_the_command_runs() {
    let project = Project::cargo("depot");
    project.run(&["cargo", "generate-lockfile"]).succeeded();
    project.record(&["--include", "price_runding", "touch", "ran"]).exited(125).said(&["`price-rounding`"]);
    project.record(&["--timeout", "soon", "touch", "ran"]).exited(125).said(&["number of seconds"]);
    project.record(&["--inclde", "rates", "touch", "ran"]).exited(125).said(&["--include"]);
    project.record(&[]).exited(125);
    project.write("backstory.toml", "\u{feff}[values]\r\nitmes = 3\r\n");
    project.record(&["touch", "ran"]).exited(125).said(&["backstory.toml", "`values.itmes`", "`items`"]);
    project.backstory(&["doctor"]).exited(1);
    assert!(!project.path("ran").exists());
}

#[test]
fn a_store_that_cannot_be_made() {
    let project = Project::empty().with_env("BACKSTORY_STORE", "file/store");
    project.write("file", "");
    project.record(&["true"]).exited(125).said(&["file/store", "BACKSTORY_STORE"]);
}

#[test]
fn a_project_that_does_not_build_leaves_the_latest_run() {
    let project = Project::copy_of("examples/meeting-room");
    let first = project.record(&["cargo", "test", "--lib"]).exited(101);
    project.write("src/lib.rs", "fn broken(");
    let latest = format!("the latest is still {}", first.run_id());
    project.record(&["cargo", "test"]).exited(101).said(&[
        "did not build",
        "`backstory record cargo test`",
        &latest,
    ]);
    assert_eq!(project.runs().len(), 1);
}

#[test]
fn a_command_that_runs_none_of_the_projects_code() {
    let project = Project::empty();
    project.record(&["true"]).succeeded().said(&["nothing was recorded", "--include", "no run was stored"]);
    assert!(project.runs().is_empty());
}

#[test]
fn a_program_in_another_language() {
    require!("perl");
    Project::empty()
        .record(&["perl", "-e", "exit 3"])
        .exited(3)
        .said(&["runs Perl", "Python, Java, Rust, C and C++"]);
}

#[test]
fn a_binary_without_debug_information() {
    require!("gcc");
    let project = Project::compiled("doubles.c", &["gcc"]);
    project.record_unchanged(&["./doubles"]).said(&["debug information", "-g"]);
}

#[test]
fn a_static_binary() {
    require!("gcc");
    let project = Project::compiled("doubles.c", &["gcc", "-g", "-static"]);
    project.record_unchanged(&["./doubles"]).said(&["linked statically", "-static"]);
}

#[test]
fn a_python_command_that_runs_none_of_the_projects_code() {
    require!("python3");
    let recorded = Project::empty().record(&["--include=absent", "python3", "-c", "import json"]).succeeded();
    recorded.said(&["ran no Python code", "`python -c`", "--include absent matched no"]);
}

#[test]
fn a_static_python() {
    require!("gcc");
    let project = Project::compiled("doubles.c", &["gcc", "-static"]);
    project.run(&["mv", "doubles", "python3.12"]).succeeded();
    for command in [&["./python3.12"][..], &["env", "./python3.12"]] {
        project.record_unchanged(command).said(&["not linked dynamically against glibc", "CPython 3.9"]);
    }
}

#[test]
fn an_unknown_function() {
    let project = Project::rust_test("till");
    project.record(&["--focus", "totl", "./till"]).said(&["--focus totl matched no"]);
    project.backstory(&["frames", "totl"]).failed().said(&["totl", "total"]);
    let reply = project.serve().get("/frames?fn=totl").unwrap();
    assert!(reply.status == 404 && reply.body.contains("total"), "{reply:?}");
}

#[test]
fn options_that_match_nothing() {
    let project = Project::rust_test("till");
    let slips = project.record(&["--keep=nosuch", "--exclude=totl", "--include=absent", "./till"]);
    slips.said(&[
        "--keep nosuch matched no test",
        "--exclude totl matched no",
        "--include absent matched no",
    ]);
    project.write("backstory.toml", "exclude = 'generated'");
    let sound = project.record(&["--keep=failed", "--keep=rebate", "--exclude=total", "./till"]);
    assert!(!sound.stderr.contains("warning"), "{}", sound.stderr);
}

#[test]
fn a_damaged_or_newer_run_does_not_harm_the_others() {
    let project = Project::rust_test("till");
    let [good, damaged, newer] = [(); 3].map(|()| project.record(&["./till"]).run_id().to_owned());
    project.write(&format!(".backstory/runs/{damaged}/frames-00000.parquet"), "PAR1");
    let manifest = format!(".backstory/runs/{newer}/manifest.json");
    project.write(&manifest, &project.read(&manifest).replacen("\"format\": 1", "\"format\": 999", 1));

    let ask = |run| project.backstory(&["frames", "total", "--run", run]);
    ask(&damaged).failed().said(&["damaged", &format!("backstory rm {damaged}")]);
    ask(&newer).failed().said(&["format 999", "upgrade"]);
    ask(&good).succeeded();
    project.record(&["./till"]).exited(101);
    assert_eq!(project.calls("total"), 2);
}

#[test]
fn a_port_in_use() {
    let project = Project::empty();
    let server = project.serve();
    project.backstory(&["serve", "--port", server.port()]).failed().said(&[server.port(), "--port"]);
}

#[test]
fn what_is_typed_in_another_case_or_pasted_means_the_same() {
    let project = Project::rust_test("till");
    project.write("Backstory.toml", "\u{feff}label = 'Nightly'\r\nkeep = 'FAILED'\r\n");
    project.record(&["./till"]).exited(101);
    let frame = project.ask(&["frames", "total", "--test=expects_no_rebate"])["frames"][0].clone();
    let id = frame["id"].as_str().unwrap();
    for typed in [id.to_uppercase(), format!("[{id}]"), format!("\u{feff}{id}\r\n")] {
        assert_eq!(project.frame(&typed)["id"], id);
    }
    assert_eq!(project.ask(&["frames", "total", "--run=nightly", "--test=expects_no_rebate"])["total"], 1);
    project.backstory(&["lines", r".\TILL.RS", "4"]).failed().said(&["Did you mean till.rs?"]);
}
