//! Values against `repr`, and changes against a trace function that spells every variable on every line.

use serde_json::Value;

use super::*;

#[test]
fn values_read_as_repr_prints_them() {
    require_python!();
    let project = with_files(&["standard_values.py"]);
    let printed = project.record_unchanged(&[python(), "standard_values.py", "7"]).succeeded().stdout;
    let wanted: Vec<String> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let calls = project.ask(&["frames", "take", "--limit=1000", "--budget=1000000"]);
    let shown: Vec<String> = items(&calls["frames"]).iter().map(|frame| argument(frame, "value")).collect();
    assert!(wanted.len() > 300);
    assert_eq!(shown.len(), wanted.len());
    wanted.iter().zip(&shown).for_each(|(wanted, shown)| assert_eq!(shown, wanted));
}

#[test]
fn every_change_in_place_shows_on_the_line_that_made_it() {
    require_python!();
    let project = with_files(&["mutate.py"]);
    for seed in ["1", "2", "3"] {
        let traced = project.run(&[python(), "mutate.py", seed, "traced"]).succeeded().stdout;
        project
            .record(&["--exclude=outside.py", "--exclude=mutate.py", python(), "mutate.py", seed])
            .succeeded();
        let wanted: serde_json::Map<String, Value> = serde_json::from_str(&traced).unwrap();
        assert!(items(&wanted["box"]).len() > 50);
        for (name, wanted) in wanted {
            let values = project.ask(&["eval", "work.work@1", &name, "--budget=1000000"]);
            let mut shown: Vec<_> =
                items(&values["values"]).iter().map(|it| (it["line"].clone(), text(&it["value"]))).collect();
            // Binding an equal object is a change to backstory alone.
            shown.dedup_by(|later, earlier| later.1 == earlier.1);
            let wanted: Vec<_> =
                items(&wanted).iter().map(|it| (it[0].clone(), it[1].as_str().unwrap().to_owned())).collect();
            wanted
                .iter()
                .zip(&shown)
                .for_each(|(wanted, shown)| assert_eq!(shown, wanted, "{name}, seed {seed}"));
            assert_eq!(shown.len(), wanted.len(), "{name}, seed {seed}");
        }
    }
}

#[test]
fn globals_and_attributes_of_classes_and_modules_are_variables() {
    require_python!();
    let project = with_files(&[]);
    project.write("config.py", "DEBUG = False\nHANDLERS = []\n");
    project.write(
        "main.py",
        "\
import config
SEEN, total = {}, 0

class Counter:
    count = 0
    @classmethod
    def add(cls, key):
        global total
        total += 5
        SEEN[key] = 1
        Counter.count += 1
        cls.last = key
        config.DEBUG = True
        config.HANDLERS.append(key)

Counter.add('a')
",
    );
    project.record_unchanged(&[python(), "main.py"]).succeeded();
    let frame = project.frame("add@1");
    let wanted = [
        ("total", "5"),
        ("SEEN[\"a\"]", "1"),
        ("Counter.count", "1"),
        ("cls.last", "'a'"),
        ("config.DEBUG", "True"),
        ("config.HANDLERS", "['a']"),
    ];
    wanted.into_iter().for_each(|(path, value)| assert_eq!(changes(&frame, path), [value], "{path}"));
}

#[test]
fn arguments_come_as_they_are_declared() {
    require_python!();
    let project = with_files(&[]);
    project.write(
        "main.py",
        "def f(a, /, b, *rest, key, **more):\n    return lambda: b\nf(1, 2, 3, key=4, c=5)\n",
    );
    project.record_unchanged(&[python(), "main.py"]).succeeded();
    let frame = project.frame("f@1");
    let shown = items(&frame["args"])
        .iter()
        .map(|it| format!("{}={}", it["name"].as_str().unwrap(), text(&it["value"])));
    assert_eq!(Vec::from_iter(shown), ["a=1", "b=2", "rest=(3,)", "key=4", "more={'c': 5}"]);
}

#[test]
fn a_long_generator_has_one_step_a_pass() {
    require_python!();
    let project = with_files(&[]);
    // Long enough for the probe to restate its variables several times, at any point of a pass.
    project.write("main.py", "def main(words):\n    return sum(len(word) for word in words)\nmain(['a' * (n % 7) for n in range(150_001)])\n");
    project.record(&["--exclude=<listcomp>", "--exclude=<module>", python(), "main.py"]).succeeded();
    let visits = "SELECT count(*) FROM raw.steps s JOIN raw.frames f ON f.id = s.frame WHERE s.point >= 0 AND f.depth = 1";
    assert_eq!(project.ask(&["sql", visits])["rows"][0][0], 150_002);
}
