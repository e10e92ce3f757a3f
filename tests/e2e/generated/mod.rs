//! Holds the recorded values of invented Rust types against the program's own `{:?}`.
//!
//! `GENERATED_CASES` and `GENERATED_SEED` choose the types. `GENERATED_KEEP` names a folder that
//! gets the source of each program with a fault.

mod leaves;
mod program;
mod types;

use std::collections::{BTreeMap, HashMap, HashSet};

use backstory_bench::Server;
use serde_json::Value;

use self::program::Program;
use crate::harness::*;

const CASES_PER_PROGRAM: usize = 100;
/// Leaves a little room for results whose registers the code does not settle.
const MAX_MISSING_PER_THOUSAND: usize = 1;
const WHOLE: &str = "budget=1000000";

#[derive(Default)]
struct Tally {
    right: usize,
    zero_sized: usize,
    missing: Vec<String>,
    wrong: Vec<String>,
}

impl Tally {
    fn add(&mut self, what: &str, expected: &str, recorded: &str) {
        let fault = || format!("{what}\n    printed  {expected}\n    recorded {recorded}");
        if recorded == expected {
            self.right += 1;
        } else if is_right_but_for_holes(expected, recorded) {
            self.missing.push(fault());
        } else {
            self.wrong.push(fault());
        }
    }
}

/// Whether all that `recorded` says, outside its `<reasons>`, is in `expected` and in order.
fn is_right_but_for_holes(expected: &str, recorded: &str) -> bool {
    let is_hole = |(at, _): &(usize, &str)| !recorded[..*at].ends_with(char::is_alphanumeric);
    let Some((start, _)) = recorded.match_indices('<').find(is_hole) else { return expected == recorded };
    let Some((rest, (_, after))) =
        expected.strip_prefix(&recorded[..start]).zip(recorded[start..].split_once('>'))
    else {
        return false;
    };
    (1..=rest.len()).filter_map(|end| rest.get(end..)).any(|rest| is_right_but_for_holes(rest, after))
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

fn frames_by_function(server: &Server) -> HashMap<String, Value> {
    let (mut frames, mut next) =
        (HashMap::new(), Some(format!("/frames?file=subjects.rs&limit=200&{WHOLE}")));
    while let Some(path) = next {
        let page = server.json(&path).unwrap();
        for frame in items(&page["frames"]) {
            frames.insert(frame["function"].as_str().unwrap().replace("generated::", ""), frame.clone());
        }
        next = page["next"].as_str().map(String::from);
    }
    frames
}

fn text_if_any(value: &Value) -> String {
    if value.is_null() { "<none>".into() } else { text(value) }
}

fn check(seed: u64, cases: usize, tally: &mut Tally) {
    let (program, project) = (Program::new(seed, cases), Project::empty());
    project.add("generated.rs");
    project.write("generated.rs", &(project.read("generated.rs") + &program.main));
    project.write("subjects.rs", &program.subjects);
    project.write("backstory.toml", "[values]\ndepth = 16\nitems = 300\nnodes = 20000\n");
    let keep = || {
        let Ok(folder) = std::env::var("GENERATED_KEEP") else { return };
        let folder = format!("{folder}/{seed}");
        project.run(&["mkdir", "-p", &folder]).succeeded();
        project.run(&["cp", "generated.rs", "subjects.rs", "backstory.toml", &folder]).succeeded();
    };
    project.run(&[rustc(), "--edition=2021", "-g", "generated.rs"]).succeeded();
    let printed = project.record(&["--exclude", "generated.rs", "./generated"]).succeeded().stdout;

    let mut expected: BTreeMap<(&str, &str), Vec<(u64, &str)>> = BTreeMap::new();
    let mut zero_sized = HashSet::new();
    for line in printed.lines() {
        let [sized, function, variable, line, text] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        if sized == "false" && variable == "return" {
            zero_sized.insert(function);
        }
        expected.entry((function, variable)).or_default().push((line.parse().unwrap(), text));
    }
    let server = project.serve();
    let (frames, faults) = (frames_by_function(&server), tally.wrong.len() + tally.missing.len());
    for ((function, variable), mut values) in expected {
        let what = format!("seed {seed}, `{variable}` in {function}, a {}", program.types[function]);
        let frame = frames.get(function).unwrap_or_else(|| panic!("no frame: {what}"));
        let result = text_if_any(&frame["outcome"]["value"]);
        // Debug information omits a result that has no size.
        let is_omitted =
            variable == "return" && zero_sized.contains(function) && result == "<missing: zero-sized>";
        match values[..] {
            [(0, _)] if is_omitted => tally.zero_sized += 1,
            [(0, value)] if variable == "return" => tally.add(&what, value, &result),
            [(0, value)] => {
                let found = items(&frame["args"]).iter().find(|argument| argument["name"] == variable);
                tally.add(&what, value, &text_if_any(found.map_or(&Value::Null, |found| &found["value"])));
            }
            _ => {
                let path = format!("/frames/{}/eval?expr={variable}&{WHOLE}", frame["id"].as_str().unwrap());
                values.dedup_by_key(|(_, text)| *text);
                check_history(&what, &values, &server.json(&path).unwrap(), tally);
            }
        }
    }
    if tally.wrong.len() + tally.missing.len() > faults {
        keep();
    }
}

/// Each value must show on the line that made it, and no other value may show.
fn check_history(what: &str, expected: &[(u64, &str)], reply: &Value, tally: &mut Tally) {
    let mut recorded: Vec<(u64, String)> = items(&reply["values"])
        .iter()
        .map(|seen| (seen["line"].as_u64().unwrap(), text(&seen["value"])))
        .collect();
    let last_line = expected.last().map_or(0, |(line, _)| *line);
    for (line, value) in expected {
        let found = recorded.iter().position(|(at, _)| at == line || *line == 0);
        let seen = found.map_or("<none>".into(), |index| recorded.remove(index).1);
        tally.add(&format!("{what}, line {line}"), value, &seen);
    }
    recorded.retain(|(line, text)| *line <= last_line || !text.starts_with("<missing: moved"));
    for (line, extra) in recorded {
        tally.add(&format!("{what}, line {line}"), "no change", &extra);
    }
}

#[test]
fn invented_values_read_as_they_print() {
    let (cases, seed) = (setting("GENERATED_CASES", 300) as usize, setting("GENERATED_SEED", 1));
    let mut tally = Tally::default();
    for (first, seed) in (0..cases).step_by(CASES_PER_PROGRAM).zip(seed..) {
        check(seed, CASES_PER_PROGRAM.min(cases - first), &mut tally);
    }
    let Tally { right, zero_sized, missing, wrong } = tally;
    missing.iter().for_each(|fault| println!("missing: {fault}"));
    wrong.iter().for_each(|fault| println!("wrong: {fault}"));
    println!("{cases} types: {right} values right, {} missing, {} wrong", missing.len(), wrong.len());
    println!("{zero_sized} more are results that have no size");
    assert!(wrong.is_empty() && right >= cases && missing.len() * 1000 <= right * MAX_MISSING_PER_THOUSAND);
}

#[test]
fn a_hole_excuses_only_itself() {
    assert!(is_right_but_for_holes("(1, Some(2), PhantomData<u8>)", "(1, <freed>, PhantomData<u8>)"));
    assert!(!is_right_but_for_holes("(1, Some(2), 3)", "(1, <freed>, 4)"));
    assert!(!is_right_but_for_holes("PhantomData<u8>", "PhantomData<u16>"));
}
