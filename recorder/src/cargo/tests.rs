use super::*;
use crate::testing::{Tree, words};

const PACKAGE: &str = "[package]\nname = 'shop'\n";

struct Prepared {
    command: String,
    environment: Vec<String>,
}

fn prepare(tree: &Tree, line: &str, variables: &[(&str, &str)], included: &[&str]) -> Prepared {
    let environment = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let mut launch = Launch { command: words(line), ..Launch::default() };
    let included: Vec<_> = included.iter().map(|&name| name.to_owned()).collect();
    Cargo::find(&words(line), &tree.path(""), &environment).unwrap().prepare(&included, &mut launch);
    let assignments =
        launch.environment.iter().map(|(name, value)| format!("{}={}", name.display(), value.display()));
    Prepared {
        command: launch.command.join(" ".as_ref()).into_string().unwrap(),
        environment: assignments.collect(),
    }
}

fn project(profiles: &str) -> Tree {
    Tree::new(&[("Cargo.toml", &format!("{PACKAGE}{profiles}"))])
}

#[test]
fn a_debug_build_is_left_alone() {
    let tree = project("[profile.release]\nlto = true\n[profile.dev.package.'*']\nopt-level = 3");
    let prepared = prepare(&tree, "cargo +nightly test cart -- --release", &[], &[]);
    assert_eq!(prepared.command, "cargo +nightly test cart -- --release");
    assert_eq!(prepared.environment, ["CARGO_BUILD_RUSTDOCFLAGS=-Cdebuginfo=2"]);
    assert!(prepare(&tree, "cargo run", &[], &[]).environment.is_empty());
}

#[test]
fn only_recorded_packages_are_overridden() {
    let tree =
        project("[profile.dev.package.'*']\nopt-level = 3\n[profile.test.package.'rand@0.8']\ndebug = 1");
    assert_eq!(
        prepare(&tree, "cargo test --lib", &[], &["itoa", "rand"]).command,
        "cargo test --config profile.test.package.\"itoa\".opt-level=0 \
         --config profile.test.package.\"rand@0.8\".opt-level=0 \
         --config profile.test.package.\"rand@0.8\".debug=2 --lib"
    );
}

#[test]
fn every_source_of_a_profile_is_read() {
    let wanted = "--config profile.test.package.\"shop\".debug=2";
    let tree = project("");
    assert!(prepare(&tree, "cargo t", &[("CARGO_PROFILE_DEV_DEBUG", "0")], &[]).command.ends_with(wanted));
    assert_eq!(
        prepare(&tree, "cargo --config profile.test.debug=0 test", &[], &[]).command,
        format!("cargo --config profile.test.debug=0 {wanted} test")
    );
    tree.write(".cargo/config.toml", "\u{feff}include = ['more.toml']\r\n");
    tree.write(".cargo/more.toml", "profile.dev.debug = 'line-tables-only'");
    assert!(
        prepare(&tree, "timeout 9 cargo nextest run", &[], &[]).command.ends_with(&format!("run {wanted}"))
    );
    assert_eq!(
        prepare(&tree, "cargo test", &[("CARGO_PROFILE_TEST_DEBUG", "true")], &[]).command,
        "cargo test"
    );
}

#[test]
fn the_chosen_profile_is_overridden() {
    let tree = project("[profile.release]\nlto = 'fat'\n[profile.fast]\ninherits = 'release'\ndebug = true");
    for line in
        ["cargo run -r", "cargo test --release", "cargo nextest run --profile ci --cargo-profile=release"]
    {
        let command = prepare(&tree, line, &[], &[]).command;
        for setting in ["package.\"shop\".opt-level=0", "package.\"shop\".debug=2", "lto=false"] {
            assert!(command.contains(&format!("profile.release.{setting}")), "{command}");
        }
    }
    let custom = prepare(&tree, "cargo test --profile fast", &[], &[]).command;
    assert!(
        custom.contains("profile.fast.package.\"shop\".opt-level=0") && !custom.contains("debug="),
        "{custom}"
    );
    assert_eq!(
        prepare(&tree, "cargo test --profile absent", &[], &[]).command,
        "cargo test --profile absent"
    );
}

#[test]
fn a_script_is_reached_through_the_environment() {
    let prepared =
        prepare(&project("[profile.test]\nopt-level = 2"), "make check", &[("RUSTDOCFLAGS", "--cfg x")], &[]);
    assert_eq!(prepared.command, "make check");
    assert_eq!(
        prepared.environment,
        ["CARGO_PROFILE_TEST_OPT_LEVEL=0", "RUSTDOCFLAGS=--cfg x -Cdebuginfo=2"]
    );
}

#[test]
fn harmful_flags_are_undone_in_a_folder_apart() {
    let tree = project("");
    let prepared = prepare(&tree, "cargo run --target-dir=out", &[("RUSTFLAGS", "-O --cfg x")], &[]);
    assert_eq!(prepared.command, "cargo run --target-dir out/backstory");
    assert_eq!(prepared.environment, ["RUSTFLAGS=-O --cfg x -Copt-level=0 -Cdebug-assertions=off"]);

    tree.write(".cargo/config.toml", "[target.'cfg(windows)']\nrustflags = ['-Cdebuginfo=0']");
    assert!(prepare(&tree, "cargo run", &[], &[]).environment.is_empty());
    tree.write(".cargo/config.toml", "[target.'cfg(unix)']\nrustflags = ['-C', 'strip=symbols', '-La b']");
    let apart = format!("CARGO_TARGET_DIR={}", tree.path("target/backstory").display());
    assert_eq!(
        prepare(&tree, "cargo run", &[], &[]).environment,
        ["CARGO_ENCODED_RUSTFLAGS=-C\x1fstrip=symbols\x1f-La b\x1f-Cstrip=none", &apart]
    );
}

#[test]
fn a_workspace_is_found_from_any_of_its_folders() {
    let tree = Tree::new(&[
        (
            "ws/Cargo.toml",
            "[workspace]\nmembers = ['crates/*', '../far']\nexclude = ['crates/apart']\n\
             dependencies.json = { package = 'serde_json' }",
        ),
        (
            "ws/crates/a/Cargo.toml",
            "package.name = 'a'\n[dependencies]\njson.workspace = true\nb.path = '../../b'\ninstant = '1'\n\
             [target.'cfg(unix)'.dev-dependencies]\nnix = '1'\ninsta = '1'\nproptest-derive = '1'",
        ),
        ("ws/b/Cargo.toml", "package.name = 'b'"),
        ("ws/crates/apart/Cargo.toml", "package.name = 'apart'"),
        ("far/Cargo.toml", "package = { name = 'far', workspace = '../ws' }"),
    ]);
    for folder in ["ws", "ws/crates/a/src", "far"] {
        let workspace = Workspace::find(&tree.path(folder)).unwrap();
        assert_eq!(workspace.root.folder, tree.path("ws"));
        assert_eq!(["a", "b", "far", "apart"].map(|name| workspace.owns(name)), [true, true, true, false]);
        assert_eq!(workspace.direct_dependencies().collect::<Vec<_>>(), ["instant", "nix", "serde_json"]);
    }
    let command = words("cargo test --manifest-path ws/crates/apart/Cargo.toml");
    let apart = Cargo::find(&command, &tree.path(""), &Environment::new()).unwrap();
    assert_eq!(apart.workspace.root.folder, tree.path("ws/crates/apart"));
}
