//! Values against what the program's own methods say of them, and changes against a spelling after each.

use super::jdks::{Jdk, jdks};
use crate::harness::*;

/// A program of `tests/programs/java/values`, with the classes there that it uses.
fn compiled(jdk: &Jdk, name: &str) -> Project {
    let (project, file) = (Project::copy_of("tests/programs/java/values"), format!("{name}.java"));
    project.run(&[&jdk.javac, "-g", "-encoding", "UTF-8", "-d", "classes", &file]).succeeded();
    project
}

/// Records only `Take`. Gives the lines that the program printed, and the values that it passed to `take`.
fn taken(project: &Project, options: &[&str], command: &[&str], name: &str) -> (Vec<String>, Vec<String>) {
    let own = format!("--exclude={name}.java");
    let printed = project.record(&[&["--exclude=Oracle.java", &own], options, command].concat()).succeeded();
    let calls = project.ask(&["frames", "take", "--limit=1000", "--budget=1000000"]);
    assert_eq!(calls["total"], items(&calls["frames"]).len());
    let shown = items(&calls["frames"]).iter().map(|frame| argument(frame, "value"));
    (printed.stdout.lines().map(str::to_owned).collect(), shown.collect())
}

#[track_caller]
fn assert_all_equal((wanted, shown): (Vec<String>, Vec<String>), least: usize, jdk: &Jdk) {
    wanted.iter().zip(&shown).for_each(|(wanted, shown)| assert_eq!(shown, wanted, "JDK {}", jdk.release));
    assert_eq!(shown.len(), wanted.len());
    assert!(shown.len() >= least);
}

#[test]
fn the_jdk_s_values_read_as_their_own_methods_say() {
    require!("javac");
    for jdk in jdks() {
        let (project, seed) = (compiled(jdk, "Standard"), jdk.release.to_string());
        let command = jdk.command(&["Standard", &seed]);
        assert_all_equal(taken(&project, &["--focus=take"], &command, "Standard"), 700, jdk);
    }
}

#[test]
fn objects_exceptions_and_large_values_read_as_described() {
    require!("javac");
    for jdk in jdks() {
        let project = compiled(jdk, "Particular");
        // Each of these lays objects out in its own way.
        let compact = if jdk.release >= 25 { "-XX:+UseCompactObjectHeaders" } else { "-XX:-CompactStrings" };
        for layout in [compact, "-XX:-UseCompressedOops"] {
            assert_all_equal(
                taken(&project, &[], &jdk.command(&[layout, "Particular"]), "Particular"),
                40,
                jdk,
            );
        }
    }
}

#[test]
fn every_change_in_place_shows_on_the_line_that_made_it() {
    require!("javac");
    for jdk in jdks() {
        let (project, seed) = (compiled(jdk, "Mutations"), jdk.release.to_string());
        let outside = ["--exclude=Oracle.java", "--exclude=Outside.java", "--exclude=fields"];
        let printed = project.record(&[&outside, &*jdk.command(&["Mutations", &seed])].concat()).succeeded();
        let values = project.ask(&["eval", "work@1", "box", "--budget=1000000"]);
        let changes =
            items(&values["values"])[1..].iter().map(|it| format!("{} {}", it["line"], text(&it["value"])));
        assert_all_equal((printed.stdout.lines().map(str::to_owned).collect(), changes.collect()), 300, jdk);
    }
}

#[test]
fn changes_that_a_line_s_own_code_does_not_tell_of_are_seen_at_once() {
    require!("javac");
    for jdk in jdks() {
        let project = compiled(jdk, "Indirect");
        project.record(&[&["--exclude=Library.java"], &*jdk.command(&["Indirect"])].concat()).succeeded();
        let calls = project.ask(&["frames", "take"]);
        let shown = items(&calls["frames"]).iter().map(|frame| argument(frame, "value"));
        let wanted = [
            "[1]",
            r#"["z"]"#,
            "[]",
            "[7]",
            "Counted{inner=Drain{}, count=1}",
            "Logged{count=1}",
            r#"{"b"=2, "a"=1}"#,
            r#"["loaded"]"#,
            "Itr{cursor=1, lastRet=0",
        ];
        let shown = Vec::from_iter(shown);
        assert!(
            shown.len() == wanted.len() && shown.iter().zip(wanted).all(|(it, start)| it.starts_with(start)),
            "{shown:#?}"
        );
    }
}

#[test]
fn reading_calls_no_method_loads_no_class_takes_no_lock_and_keeps_nothing_alive() {
    require!("javac");
    for jdk in jdks() {
        let project = compiled(jdk, "Unnoticed");
        let printed = project.record_unchanged(&jdk.command(&["Unnoticed"])).succeeded();
        assert_eq!(printed.stdout, "collected: true\n[]\n");
        let calls = project.ask(&["frames", "take"]);
        let shown = items(&calls["frames"]).iter().map(|frame| argument(frame, "value"));
        assert_eq!(Vec::from_iter(shown), ["[\"a\"]", "Holder{absent=null, number=3}", "[[1]]", "[5]"]);
    }
}

#[test]
fn a_map_that_another_thread_changes_is_right_or_missing() {
    require!("javac");
    let jdk = &jdks()[0];
    let (at_rest, shown) = taken(&compiled(jdk, "Racing"), &[], &jdk.command(&["Racing"]), "Racing");
    assert_eq!(shown[shown.len() - at_rest.len()..], at_rest);
    for map in shown.iter().filter(|map| !["{}", "<missing: being changed>"].contains(&map.as_str())) {
        for entry in map.trim_matches(['{', '}']).split(", ") {
            let (key, value) = entry.split_once('=').expect(map);
            assert_eq!(value.parse::<u32>().expect(map), 2 * key.parse::<u32>().expect(map), "{map}");
        }
    }
}

#[test]
fn equal_objects_are_told_apart_and_one_object_is_followed() {
    require!("javac");
    let (jdk, project) = (&jdks()[0], Project::empty());
    project.write(
        "Twins.java",
        "import java.util.*;
        class Twins {
            static void add(List<Integer> list, int item) {
                list.add(item);
            }
            static void first(List<Integer> list) {
                add(list, 1);
            }
            public static void main(String[] arguments) {
                List<Integer> left = new ArrayList<>(), right = new ArrayList<>();
                first(left);
                add(right, 1);
                System.gc();
                add(right, 77);
                add(left, 88);
            }
        }",
    );
    project.run(&[&jdk.javac, "-g", "-d", "classes", "Twins.java"]).succeeded();
    project.record(&jdk.command(&["Twins"])).succeeded();
    let writes = project.ask_text(&["writes", "first@1", "list"]);
    assert!(writes.contains("88") && !writes.contains("77"), "{writes}");
    // A collection makes the probe send its values again, which is no change.
    assert_eq!(
        changes(&project.frame("main@1"), "right").len()
            + changes(&project.frame("main@1"), "right[1]").len(),
        3
    );
}
