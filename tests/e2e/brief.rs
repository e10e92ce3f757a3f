//! `backstory brief`

use serde_json::Value;

use crate::harness::*;

fn each(brief: &Value, list: &str, field: &str) -> Vec<String> {
    items(&brief[list]).iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

const FARES: &str = r#"
struct Ticket(u32);
impl Drop for Ticket {
    fn drop(&mut self) {
        self.0 = 0;
    }
}
fn zones(from: u32, to: u32) -> u32 {
    if from > to {
        return from + to;
    }
    to - from
}
fn fare(from: u32, to: u32) -> u32 {
    let base = 100;
    let rate = 30;
    let distance = zones(from, to);
    base + rate * distance
}
#[test]
fn outward() {
    assert_eq!(fare(1, 3), 160);
}
#[test]
fn homeward() {
    let ticket = Ticket(fare(3, 1));
    assert_eq!(
        ticket.0,
        fare(1, 3),
    );
}
"#;

#[test]
fn passing_tests_point_at_the_line_though_their_histories_were_not_kept() {
    let project = Project::empty();
    project.write("fares.rs", FARES);
    project.run(&[rustc(), "--edition=2021", "-g", "--test", "fares.rs"]).succeeded();
    project.record(&["--keep", "failed", "./fares"]).exited(101);
    let brief = project.ask(&["brief"]);
    assert_eq!(brief["suspects"][0]["source"], "return from + to;");
    assert_eq!(argument(&project.frame(brief["suspects"][0]["frame"].as_str().unwrap()), "from"), "3");

    assert_eq!(each(&brief, "statements", "source"), ["assert_eq!(ticket.0, fare(1, 3));"]);
    assert_eq!(each(&brief["statements"][0], "calls", "function"), ["fares::fare"]);
    assert_eq!(text(&brief["operands"][0]["value"]), "Ticket(220)");
    assert_eq!(brief["operands"][0]["set_by"]["source"], "let ticket = Ticket(fare(3, 1));");
}

const PORTS: &str = "\
def parse(text):
    try:
        return int(text)
    except ValueError:
        return None

def highest(texts):
    ports = [parse(text) for text in texts]
    try:
        return max(ports)
    finally:
        parse('0')

highest(['80', '1,250'])
";

#[test]
fn a_script_that_raises_gets_a_brief() {
    require_python!();
    let project = Project::empty();
    project.write("ports.py", PORTS);
    let finished = project.record(&[python(), "ports.py"]).exited(1);
    assert!(finished.line_after("next: backstory ").starts_with("brief"));
    let brief = project.ask(&["brief"]);
    assert!(brief["failure"]["message"].as_str().unwrap().starts_with("raised TypeError("), "{brief}");
    assert_eq!(brief["statements"][0]["source"], "return max(ports)");
    assert_eq!(text(&brief["operands"][0]["value"]), "[80, None]");
    let errors = each(&brief, "errors", "story");
    assert!(
        errors.len() == 1 && errors[0].contains("1,250") && errors[0].contains("caught in"),
        "{errors:?}"
    );
}

const SERVED: &str = "\
import queue, threading, unittest
asked, answered = queue.Queue(), queue.Queue()

def double(number):
    return number + 2

def serve():
    while True:
        answered.put(double(asked.get()))

class Doubling(unittest.TestCase):
    def test_five(self):
        asked.put(5)
        self.assertEqual(answered.get(), 10)

threading.Thread(target=serve, name='server', daemon=True).start()
unittest.main()
";

#[test]
fn a_thread_that_tests_share_is_shown_apart() {
    require_python!();
    let project = Project::empty();
    project.write("served.py", SERVED);
    project.record(&[python(), "served.py"]).exited(1);
    let brief = project.ask(&["brief"]);
    let calls: Vec<_> = items(&brief["shared_threads"]).iter().map(|shared| &shared["call"]).collect();
    let double = calls.iter().find(|call| call["function"] == "served.double").expect("the server's call");
    assert_eq!((argument(double, "number"), returned(double)), ("5".into(), "7".into()));
}
