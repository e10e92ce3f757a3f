//! How to record what a run lacks.

use backstory_store::model::TestId;

use crate::Door;
use crate::link::shell_line;
use crate::run::Run;

/// The run's command, without the options in `without` and with the words in `with`.
pub(crate) fn record_again(run: &Run, without: &[&str], with: &[&str]) -> String {
    let manifest = run.recording.manifest();
    if let Some(call) = by_test_tool(run, with) {
        return call;
    }
    let mut words = vec!["backstory", "record"];
    let mut options = manifest.options.iter().map(String::as_str).filter(|&word| word != "--");
    while let Some(option) = options.next() {
        match option.split_once('=') {
            Some((flag, _)) if without.contains(&flag) => {}
            None if without.contains(&option) => _ = options.next(),
            _ => words.push(option),
        }
    }
    words.extend(with);
    if words.len() > 2 {
        words.push("--");
    }
    shell_line(words.into_iter().chain(manifest.command.iter().map(String::as_str)))
}

/// A client of MCP may have no shell, so it is told of the tool where that can do the same.
fn by_test_tool(run: &Run, with: &[&str]) -> Option<String> {
    let is_known = |pair: &[&str]| ["--include", "--focus", "--keep"].contains(&pair[0]);
    if run.request.door() != Door::Mcp || run.tests.is_empty() || !with.chunks(2).all(is_known) {
        return None;
    }
    let had = run.recording.manifest().options.iter().map(String::as_str);
    let words: Vec<_> = had.chain(with.iter().copied()).collect();
    let values = |flag| Vec::from_iter(words.windows(2).filter(|pair| pair[0] == flag).map(|pair| pair[1]));
    let kept = with.chunks(2).find_map(|pair| pair.get(1).filter(|_| pair[0] == "--keep").copied());
    let only = (run.tests.len() == 1).then_some(TestId(0));
    let name = kept.or(run.test.or(only).map(|test| run.test_name(test))).filter(|name| *name != "all");
    let include = values("--include").join(",");
    let fields = [("name", name), ("include", Some(&*include)), ("focus", values("--focus").pop())];
    let given =
        fields.into_iter().filter_map(|(field, value)| Some((field, value.filter(|it| !it.is_empty())?)));
    Some(format!("the tool `test`, with {}", serde_json::Value::from_iter(given)))
}
