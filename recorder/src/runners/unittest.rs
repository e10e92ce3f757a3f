//! Single lines of unittest's output, for a command that ran plainly.

use backstory_store::model::TestStatus;

/// These are reported like tests, but their ids keep the brackets.
const FIXTURES: [&str; 4] = ["setUpClass", "tearDownClass", "setUpModule", "tearDownModule"];

/// The id in `test_a (module.Class.test_a)`. Before Python 3.11 the brackets lack the method.
fn id(description: &str) -> Option<String> {
    let (method, rest) = description.split_once(" (")?;
    let (place, _) = rest.split_once(')')?;
    if method.contains(' ') || place.contains(' ') {
        None
    } else if FIXTURES.contains(&method) {
        Some(format!("{method} ({place})"))
    } else if !place.contains('.') {
        None
    } else if place.strip_suffix(method).is_some_and(|class| class.ends_with('.')) {
        Some(place.to_owned())
    } else {
        Some(format!("{place}.{method}"))
    }
}

pub fn verbose_result(line: &str) -> Option<(String, TestStatus)> {
    let (description, result) = line.split_once(") ... ")?;
    let status = match result {
        "ok" => TestStatus::Passed,
        _ if result == "expected failure" || result.starts_with("skipped ") => TestStatus::Skipped,
        _ => return None,
    };
    Some((id(&line[..=description.len()])?, status))
}

/// The test that the title of a failure's block names.
pub fn failure(line: &str) -> Option<String> {
    ["FAIL: ", "ERROR: ", "UNEXPECTED SUCCESS: "].iter().find_map(|it| line.strip_prefix(it)).and_then(id)
}
