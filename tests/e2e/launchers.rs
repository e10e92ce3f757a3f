//! A program that is started with a filtered environment is recorded, and finds no more in it.

use crate::harness::*;

const BY_PATH: [&str; 9] =
    ["execve", "execv", "execl", "execle", "fexecve", "vfork", "posix_spawn", "system", "popen"];
const BY_NAME: [&str; 4] = ["execvp", "execvpe", "execlp", "posix_spawnp"];

/// The launcher, and on PATH a script that runs it.
fn project() -> Project {
    let project = Project::c("launcher");
    project.write("tools/relay", "#!/usr/bin/env sh\n./launcher \"$1\"\n");
    project.run(&["chmod", "+x", "tools/relay"]).succeeded();
    let path = format!("/absent:{}:{}", project.path("tools").display(), std::env::var("PATH").unwrap());
    project.with_env("PATH", &path)
}

#[test]
fn every_way_to_start_a_program_carries_the_probe() {
    require!("gcc");
    let project = project();
    let by_path = BY_PATH.into_iter().flat_map(|way| [(way, "./launcher"), (way, "tools/relay")]);
    for (way, program) in by_path.chain(BY_NAME.map(|way| (way, "relay"))) {
        let recorded = project.record_unchanged(&["./launcher", way, "bare", program, "child"]).exited(7);
        assert!(recorded.stdout.contains("pages of 4096"), "{way} {program}: {}", recorded.stdout);
        assert_eq!(project.calls("child"), 1, "{way} {program}");
    }
}

#[test]
fn a_start_that_fails_does_so_as_it_would() {
    require!("gcc");
    let project = project();
    for way in ["execl", "execlp", "execv", "fexecve", "system"] {
        project.record_unchanged(&["./launcher", way, "bare", "./absent", "child"]).failed();
    }
}

#[test]
fn an_environment_may_be_large_or_preload_a_library_of_its_own() {
    require!("gcc");
    let project = project();
    for (way, environment) in
        [("vfork", "large"), ("system", "large"), ("execve", "preloading"), ("system", "preloading")]
    {
        project.record_unchanged(&["./launcher", way, environment, "./launcher", "child"]).exited(7);
        assert_eq!(project.calls("child"), 1, "{way} {environment}");
    }
    let maps = project.record(&["./launcher", "execvp", "preloading", "cat", "/proc/self/maps"]).succeeded();
    assert!(maps.stdout.contains("/libm"), "{}", maps.stdout);
    project.record_unchanged(&["./launcher", "vforks", "large", "/bin/true", "x"]).succeeded();
}

#[test]
fn one_of_the_two_variables_may_be_kept() {
    require!("gcc");
    let project = project();
    for (kept, lost) in [("LD_PRELOAD", "BACKSTORY"), ("BACKSTORY_SESSION", "LD_PRELOAD")] {
        let shown = project.record(&["./launcher", "execve", kept, "./launcher", "child"]).exited(7).stdout;
        assert!(shown.matches(kept).count() == 1 && !shown.contains(lost), "{shown}");
        assert_eq!(project.calls("child"), 1, "{kept}");
    }
}

#[test]
fn a_program_that_cannot_load_the_probe_is_given_nothing() {
    require!("gcc");
    let project = project();
    project.run(&["gcc", "-g", "-static", "launcher.c", "-o", "static"]).succeeded();
    project.record_unchanged(&["env", "-i", "A=1", "./static"]).exited(7).said(&["linked statically"]);
    project.run(&["chmod", "u+s", "launcher"]).succeeded();
    project.record_unchanged(&["env", "-i", "A=1", "./launcher"]).exited(7).said(&["nothing was recorded"]);
}

#[test]
fn a_probe_that_is_gone_is_not_asked_for() {
    let project = Project::empty();
    let cache = project.path("cache");
    let project = project.with_env("XDG_CACHE_HOME", cache.to_str().unwrap());
    let script = "rm -r cache; unset LD_PRELOAD BACKSTORY_SESSION; exec /bin/echo fine";
    let recorded = project.record(&["sh", "-c", script]).succeeded();
    assert!(recorded.stdout == "fine\n" && !recorded.stderr.contains("ld.so"), "{recorded:?}");
}

#[test]
fn an_empty_session_keeps_a_program_out() {
    require!("gcc");
    let command = ["env", "BACKSTORY_SESSION=", "sh", "-c", "env -i ./launcher"];
    project().record_unchanged(&command).exited(7).said(&["nothing was recorded"]);
}

/// What tox does: it installs the project in a virtualenv, and runs that with few variables.
#[test]
fn python_started_with_its_own_environment_runs_the_installed_project() {
    require!("python3");
    let project = Project::empty();
    let source = "def total(prices):\n    return sum(prices)\n";
    project.write("pyproject.toml", "[project]\nname = 'shop'\n");
    project.write("src/shop.py", source);
    project.write("env/site-packages/shop.py", source);
    project.write("env/site-packages/shop-1.0.dist-info/RECORD", "shop.py,,\n");
    let child = "import os, shop; print(shop.total([1, 2]), dict(os.environ))";
    let parent = format!(
        "import subprocess, sys\n\
         subprocess.run([sys.executable, '-c', '{child}'], env={{'PYTHONPATH': 'env/site-packages'}}, check=True)"
    );
    project.record_unchanged(&["python3", "-c", &parent]).succeeded();
    assert_eq!(project.frame("total@1")["file"], "src/shop.py");
}
