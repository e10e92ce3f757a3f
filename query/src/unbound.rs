//! Why a name that a function's source binds is none of its variables.

use backstory_store::StoredFrame;
use backstory_store::model::Language;

use crate::link::Link;
use crate::questions::{frame::FRAME, frames::FRAMES};
use crate::run::Run;
use crate::source::is_word;
use crate::{Error, Result};

/// `None` if the source does not bind `name` either.
pub(crate) fn explain(run: &Run, stored: &StoredFrame, name: &str) -> Result<Option<Error>> {
    let (id, function) = (stored.frame.function, run.function(stored.frame.function));
    if function.language != Language::Rust {
        return Ok(None);
    }
    let points = run.recording.points()?.iter().filter(|it| it.function == id && it.file == function.file);
    for line in function.line..=points.map(|point| point.line).max().unwrap_or(0) {
        if !run.source_line(function.file, line)?.is_some_and(|source| binds(source, name)) {
            continue;
        }
        let namesakes = run.recording.variables()?.iter().filter(|it| it.name == name && it.line == line);
        let inner = namesakes.map(|it| run.function(it.function)).find(|it| it.file == function.file);
        let error = match inner {
            Some(inner) => {
                let detail = format!(
                    "`{name}` (line {line}) is a variable of {}, not of {}.",
                    inner.name, function.name
                );
                Error::bad_request(detail, "See its calls:")
                    .offering(run.ask(&FRAMES).with("fn", &inner.name))
            }
            None => {
                // A variable is stored once a call enters its scope, so the two causes look alike.
                let detail = format!(
                    "{} binds `{name}` on line {line}, but the compiler left that variable out, \
                     as it does when its scope holds no code; or else no recorded call reached that scope.",
                    function.name
                );
                let hint =
                    format!("Look at what the calls on line {line} returned, and at the frame's own result:");
                Error::bad_request(detail, hint)
                    .offering(Link::to(&FRAME).with("id", run.frame_id(stored.frame.id)))
            }
        };
        return Ok(Some(error));
    }
    Ok(None)
}

/// Whether a line of Rust has `name` in the pattern of a `let`, a `for` or a match arm.
fn binds(line: &str, name: &str) -> bool {
    let code = line.split("//").next().unwrap_or(line);
    // Every other piece lies between quotes.
    let code: String = code.split('"').step_by(2).collect();
    let after = |keyword: &'static str, ends: &'static [&'static str]| {
        let starts = code.match_indices(keyword).filter(|(at, _)| !code[..*at].ends_with(is_word));
        starts.map(|(at, keyword)| before(&code[at + keyword.len()..], ends)).collect::<Vec<_>>()
    };
    let arm =
        code.split_once("=>").filter(|(left, _)| !left.contains("match ")).map(|it| before(it.0, &[" if "]));
    let mut patterns =
        after("let ", &["=", ";", ": "]).into_iter().chain(after("for ", &[" in "])).chain(arm);
    name.starts_with(|first: char| first.is_lowercase() || first == '_')
        && !matches!(name, "mut" | "ref" | "_")
        && patterns.any(|pattern| pattern.split(|it| !is_word(it) && it != ':').any(|word| word == name))
}

fn before<'a>(text: &'a str, ends: &[&str]) -> &'a str {
    &text[..ends.iter().filter_map(|end| text.find(end)).min().unwrap_or(text.len())]
}

#[cfg(test)]
mod tests {
    use super::binds;

    #[test]
    fn tells_bindings_from_uses() {
        for line in ["let mut n: u32 = 1;", "f(); let (a, n) = g();", "for n in all {", "Some(n) if ok => n,"]
        {
            assert!(binds(line, "n"), "{line}");
        }
        for line in
            ["let a = n;", "let nn = 1; // let n", "f(\"let n = 1\");", "for a in n {", "n::A => n(),"]
        {
            assert!(!binds(line, "n"), "{line}");
        }
    }
}
