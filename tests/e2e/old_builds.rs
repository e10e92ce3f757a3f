//! Binaries whose sources were edited, touched, copied or moved after the build.

use std::time::{Duration, SystemTime};

use crate::harness::*;

const SOURCE: &str = "int f(int x) {\n    int y = x + 7;\n    y *= 2;\n    y -= 1;\n    return y;\n}\n\
    int main(void) { return f(3) != 19; }\n";

fn shell(project: &Project, line: &str) {
    project.run(&["sh", "-c", line]).succeeded();
}

/// Dates a file this many seconds from now.
pub fn date(project: &Project, file: &str, seconds: i64) {
    let (now, span) = (SystemTime::now(), Duration::from_secs(seconds.unsigned_abs()));
    let time = if seconds < 0 { now - span } else { now + span };
    std::fs::File::open(project.path(file)).unwrap().set_modified(time).unwrap();
}

#[track_caller]
fn assert_no_warning(recorded: Finished) {
    assert!(recorded.status == 0 && !recorded.stderr.contains("warning"), "{}", recorded.stderr);
}

#[test]
fn an_edited_source_gets_a_warning_and_hides_no_step() {
    require!("gcc", "clang");
    for (compiler, seconds, warning) in [
        ("gcc", 60, "m.c is newer than m; if it was edited"),
        ("clang -gdwarf-4", 60, "m.c is newer than m; if it was edited"),
        ("clang -gdwarf-5", -60, "m.c has changed since m was built"),
    ] {
        let project = Project::empty();
        project.write("m.c", SOURCE);
        shell(&project, &format!("{compiler} -g m.c -o m"));
        assert_no_warning(project.record(&["./m"]));
        project.write("m.c", &format!("void g(void)\n{{\n}}\n{SOURCE}"));
        date(&project, "m", -100);
        date(&project, "m.c", seconds - 100);
        project.record_unchanged(&["./m"]).said(&[warning, "build it again"]);
        let frame = project.frame("f@1");
        assert!(lines(&frame).starts_with(&[2, 3, 4, 5]), "{frame}");
        assert_eq!(changes(&frame, "y"), ["10", "20", "19"]);
        assert!(project.ask_text(&["gaps"]).contains(warning));
    }
}

#[test]
fn a_checksum_clears_a_source_that_was_only_touched() {
    require!("clang");
    for options in ["", "-gsplit-dwarf", "-fno-integrated-as"] {
        let project = Project::empty();
        project.write("m.c", &format!("\u{feff}{}", SOURCE.replace('\n', "\r\n")));
        shell(&project, &format!("clang -g -gdwarf-5 {options} m.c -o m"));
        date(&project, "m", -60);
        assert_no_warning(project.record(&["./m"]));
    }
}

#[test]
fn an_edited_rust_source_hides_no_variable_and_spoils_no_result() {
    let project = Project::empty();
    let source = "#[repr(C)]\nstruct Pair(u32, u32);\nextern \"C\" fn pair(x: u32) -> Pair {\n    Pair(x, 2)\n}\n\
        fn main() {\n    let sum = pair(1).0 + 4;\n    assert!(sum == 5);\n}\n";
    project.write("m.rs", source);
    project.run(&[rustc(), "-g", "m.rs"]).succeeded();
    project.write("m.rs", &format!("fn other() {{\n}}\n\n\nfn more() {{\n}}\n{source}"));
    date(&project, "m.rs", 3600);
    assert_no_warning(project.record(&["./m"]));
    date(&project, "m.rs", -30);
    date(&project, "m", -60);
    project.record_unchanged(&["./m"]).said(&["m.rs is newer than m"]);
    assert_eq!(changes(&project.frame("main@1"), "sum"), ["5"]);
    // Only the text tells the calling convention, and so where the result is.
    assert!(returned(&project.frame("pair@1")).starts_with("<missing"));
}

fn copy_of(original: &Project) -> Project {
    let copy = Project::empty();
    shell(&copy, &format!("cp -a '{}'/* .", original.path("").display()));
    copy
}

fn built_in(original: &Project) -> String {
    format!("it was built in {}, not in this project", original.path("").components().as_path().display())
}

#[test]
fn a_copied_c_project_is_recorded_while_its_sources_are_the_same() {
    require!("gcc");
    let original = Project::empty();
    let (f, main) = SOURCE.split_at(SOURCE.find("int main").unwrap());
    original.write("src/f.c", f);
    original.write("src/main.c", &format!("int f(int);\n{main}"));
    shell(&original, "gcc -g -c src/f.c src/main.c && gcc f.o main.o -o m");
    let (copy, partly_rebuilt) = (copy_of(&original), copy_of(&original));
    shell(&partly_rebuilt, "gcc -g -c src/main.c && gcc f.o main.o -o m");
    for project in [&copy, &partly_rebuilt] {
        assert_no_warning(project.record_unchanged(&["./m"]));
        assert_eq!(project.frame("f@1")["file"], "src/f.c");
    }

    original.write("src/f.c", &format!("// edited\n{f}"));
    copy.record_unchanged(&["./m"]).said(&[&built_in(&original), "build it again", "[remap]"]);
    partly_rebuilt.record_unchanged(&["./m"]).said(&["some of m ran unrecorded", &built_in(&original)]);
    let advised = copy.record(&["./m"]).line_after("hint: ").split('`').nth(3).unwrap().to_owned();
    copy.write("backstory.toml", &format!("[remap]\n{advised}\n"));
    assert_no_warning(copy.record(&["./m"]));
    assert_eq!(returned(&copy.frame("f@1")), "19");

    let cause = built_in(&original);
    drop(original);
    partly_rebuilt.record_unchanged(&["./m"]).said(&["some of m ran unrecorded", &cause]);
}

#[test]
fn a_copied_crate_is_recorded_or_told_where_it_was_built() {
    let original = Project::empty();
    original.write("Cargo.toml", "[package]\nname = \"tiny\"\nedition = \"2021\"\n[lib]\ndoctest = false\n");
    original.write("src/lib.rs", "#[test]\nfn good() {}\n#[test]\nfn bad() {\n    assert_eq!(1, 2);\n}\n");
    shell(&original, "cargo test --no-run");
    let (copy, cause) = (copy_of(&original), built_in(&original));
    copy.backstory(&["test", "bad"]).exited(1);
    assert_eq!(copy.frame("bad@1")["file"], "src/lib.rs");

    drop(original);
    copy.record(&["cargo", "test"]).said(&[&cause, "cargo clean"]);
    for name in ["bad", "good"] {
        let answer = copy.backstory(&["test", name]).exited(125).stdout;
        for part in ["No test was recorded", &cause, "cargo clean"] {
            assert!(answer.contains(part), "{answer}");
        }
    }
}
