//! Workspaces, dependencies and profiles.

use crate::harness::*;

const UNIT_TESTS: [&str; 3] = ["cargo", "test", "--lib"];

fn record(project: &Project, options: &[&str]) -> Finished {
    project.record(&[options, &UNIT_TESTS].concat()).succeeded()
}

fn with_profiles(profiles: &str) -> Project {
    let project = Project::cargo("depot");
    project.write("Cargo.toml", &(project.read("Cargo.toml") + profiles));
    project
}

#[test]
fn dependencies_are_recorded_only_when_asked_for() {
    let project = Project::cargo("depot");
    record(&project, &[]);
    assert_eq!(project.frame("postage@1")["file"], "rates/src/lib.rs");
    project.backstory(&["frames", "round_up"]).failed().said(&["not recorded", "--include price_rounding"]);
    for options in [&["--include", "price_rounding"][..], &["--include", "vendor"], &["--deps"]] {
        record(&project, options);
        let frame = project.frame("round_up@1");
        assert_eq!(frame["file"], "price-rounding-1.2.0/src/lib.rs", "{options:?}");
        assert_eq!(returned(&frame), "70");
    }
    for pattern in ["rates/src", "rates::*"] {
        record(&project, &["--exclude", pattern]);
        project.backstory(&["frames", "postage"]).failed();
        assert_eq!(project.calls("quote"), 1);
    }
}

#[test]
fn a_doctests_own_lines_are_recorded() {
    let project = Project::cargo("depot");
    project.record(&["cargo", "test", "--doc"]).succeeded();
    let frame = project.frame("quote@1");
    assert_eq!(argument(&frame, "grams"), "1300");
    assert!(frame["test"].as_str().unwrap().contains("quote (line 1)"), "{frame}");
    assert_eq!((&frame["caller"]["function"], &frame["caller"]["line"]), (&"doctest".into(), &3.into()));
}

#[test]
fn each_doctest_has_its_own_history_whatever_its_markdown() {
    let project = Project::cargo("manual");
    let test_of = |number: u32| {
        let frames = project.ask(&["frames", "mark", "--limit=100", "--budget=100000"]);
        let frame =
            items(&frames["frames"]).iter().find(|frame| argument(frame, "number") == number.to_string());
        frame.unwrap()["test"].as_str().unwrap().to_owned()
    };
    let count = || items(&project.ask(&["tests", "--budget=100000"])["tests"]).len();
    let items = ["(line", "Included", "Indented", "Starred", "Nested", "Crowded (line 41)"];
    let items = items.into_iter().chain(["Crowded (line 44)", "Crowded (line 47)", "Earlier", "Later"]);
    for threads in ["--test-threads=1", "--test-threads=4"] {
        project.record(&["cargo", "test", "--doc", "--", threads]).failed();
        assert_eq!(count(), 13);
        for (number, item) in (1..).zip(items.clone()) {
            let test = test_of(number);
            assert!(test.contains(&format!(" - {item}")), "{number} is in {test}");
            assert_eq!(project.test(&test)["status"], if number == 7 { "failed" } else { "passed" });
        }
    }
    // The terse format names only the failure.
    project.record(&["cargo", "test", "--doc", "-q"]).failed();
    assert_eq!((count(), test_of(7).as_str()), (10, "src/lib.rs - Crowded (line 44)"));
}

#[test]
fn merged_doctests_keep_their_names() {
    let project = Project::cargo("depot");
    project.write("app/Cargo.toml", &project.read("app/Cargo.toml").replace("2021", "2024"));
    project.record(&["cargo", "test", "--doc"]).succeeded();
    let frame = project.frame("quote@1");
    assert_eq!(project.test(frame["test"].as_str().unwrap())["status"], "passed");
    assert!(frame["test"].as_str().unwrap().contains("quote (line 1)"), "{frame}");
}

#[test]
fn the_printed_command_finds_the_store_of_another_folder() {
    let project = Project::empty();
    project.add("depot");
    let manifest = ["--manifest-path", "depot/app/Cargo.toml", "--config", "depot/.cargo/config.toml"];
    let finished = project.record(&[&UNIT_TESTS[..], &manifest].concat()).succeeded();
    let next = finished.line_after("next: ").replacen(" backstory ", " \"$0\" ", 1);
    assert!(project.run(&["sh", "-c", &next, BACKSTORY]).succeeded().stdout.contains("postage"));
}

/// Variables show; the checks that were compiled in stay; the plain build stays fresh.
#[track_caller]
fn assert_overridden(project: &Project, command: &[&str]) {
    let command = [command, &["--", "--nocapture"]].concat();
    let checks = |finished: &Finished| {
        finished.stdout.split("checks: ").nth(1).unwrap().lines().next().unwrap().to_owned()
    };
    let plain = project.run(&command).succeeded();
    let recorded = project.record(&command).succeeded();
    assert_eq!(checks(&recorded), checks(&plain));
    let again = project.run(&command).succeeded();
    assert!(!again.stderr.contains("Compiling"), "{}", again.stderr);
    assert_eq!(changes(&project.frame("postage@1"), "hundreds"), ["21"]);
}

#[test]
fn an_optimising_profile_is_overridden() {
    let profiles = "[profile.test]\nopt-level = 2\nstrip = true\nsplit-debuginfo = 'packed'\n\
                    [profile.dev.package.rates]\nopt-level = 3\ndebug = false\n";
    assert_overridden(&with_profiles(profiles), &UNIT_TESTS);
}

#[test]
fn a_release_build_is_overridden() {
    let project = with_profiles("[profile.release]\nlto = true\noverflow-checks = true\n");
    assert_overridden(&project, &["cargo", "test", "--lib", "--release"]);
}

#[test]
fn rustflags_are_overridden() {
    let project = Project::cargo("depot").with_env("RUSTFLAGS", "-O -C debuginfo=0");
    assert_overridden(&project, &UNIT_TESTS);
    assert_overridden(&project, &["cargo", "test", "--lib", "--release"]);
}

#[test]
fn a_scripts_cargo_is_overridden() {
    let project = with_profiles("[profile.dev]\nopt-level = 1\ndebug = 'line-tables-only'\n");
    assert_overridden(&project, &["sh", "-c", r#"cargo test --lib "$@""#, "sh"]);
}

#[test]
fn an_optimised_dependency_is_overridden_once_included() {
    let project = with_profiles("[profile.dev.package.'*']\nopt-level = 3\n");
    record(&project, &["--include", "price-rounding"]);
    assert_eq!(changes(&project.frame("round_up@1"), "units"), ["7"]);
}

#[test]
fn remapped_paths_lead_back_to_the_source() {
    let project = Project::cargo("depot");
    let rule = format!("--remap-path-prefix={}=/built/here", project.path("").display());
    let project = project.with_env("CARGO_ENCODED_RUSTFLAGS", &rule);
    record(&project, &[]);
    assert_eq!(project.frame("postage@1")["steps"][0]["source"], "let hundreds = grams / 100;");
}
