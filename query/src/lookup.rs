//! From what a user typed to tests, functions and frames, and why there are none.

use backstory_store::model::{FileId, FrameId, FunctionId, Language, TestId};
use backstory_store::{Call, Calls, StoredFrame};

use crate::gaps::{self, Gap};
use crate::link::quote;
use crate::names::{self, Pattern};
use crate::questions::{frames::FRAMES, functions::FUNCTIONS, tests::TESTS};
use crate::run::{Run, split_id};
use crate::text::{counted, listed};
use crate::{Error, ErrorKind, Result};

/// How much of an error a list of candidates may take.
const LIST_BYTES: usize = 700;

pub(crate) fn test(run: &Run, typed: &str) -> Result<TestId> {
    let all = || (0..).map(TestId).zip(run.tests);
    let is_end = |name: &str, after_separator: bool| {
        name.strip_suffix(typed).is_some_and(|rest| !after_separator || rest.ends_with([':', '.', '/', ' ']))
    };
    type Rule<'a> = &'a dyn Fn(TestId, &str) -> bool;
    let rules: [Rule; 4] = [
        &|id, _| split_id(typed, "t") == Some((run.id(), id.0.into())),
        &|_, name| name == typed,
        &|_, name| is_end(name, true),
        &|_, name| is_end(name, false),
    ];
    for rule in rules {
        match all().filter(|(id, test)| rule(*id, &test.name)).collect::<Vec<_>>().as_slice() {
            [] => {}
            [(only, _)] => return Ok(*only),
            several => {
                let each = several
                    .iter()
                    .map(|(id, it)| format!("{} ({} in {})", run.test_id(*id), it.name, it.suite));
                let detail = format!(
                    "`{typed}` fits {}: {}.",
                    counted(several.len(), "test"),
                    listed(each, LIST_BYTES * 2)
                );
                return Err(Error::bad_request(detail, "Give more of the name, or the id."));
            }
        }
    }
    let near = Pattern::new(typed).near(run.tests.iter().map(|test| test.name.as_str()));
    let detail = format!("Run {} has no test `{typed}`.", run.id());
    Err(Error::new(ErrorKind::NoSuchTest, detail, format!("{}List them:", did_you_mean(&near)))
        .offering(run.ask(&TESTS)))
}

fn did_you_mean(near: &[&str]) -> String {
    if near.is_empty() { String::new() } else { format!("Did you mean {}? ", listed(near, LIST_BYTES)) }
}

/// The functions that the request's `file` allows.
pub(crate) fn functions_in_file(run: &Run) -> Result<Vec<FunctionId>> {
    let all = (0..run.functions.len() as u32).map(FunctionId);
    let Some(end) = run.request.text("file") else { return Ok(all.collect()) };
    let root = &run.recording.manifest().root;
    let relative = end.strip_prefix(root.as_str()).filter(|rest| rest.starts_with('/')).unwrap_or(end);
    let allowed: Vec<_> = run.files.iter().map(|file| names::path_ends_with(&file.path, relative)).collect();
    Ok(all.filter(|&id| allowed[run.function(id).file.0 as usize]).collect())
}

/// The called functions that `name` and the request's `file` select, and their calls in its `test`.
pub(crate) fn calls<'a>(run: &Run<'a>, name: Option<&str>) -> Result<(Vec<FunctionId>, Calls<'a>)> {
    let mut matching = functions_in_file(run)?;
    match (name, run.request.text("file")) {
        (Some(name), _) => {
            let pattern = Pattern::new(name);
            matching.retain(|&id| pattern.matches(&run.function(id).name));
            if matching.is_empty() {
                return Err(unmatched(run, name, &pattern)?);
            }
        }
        (None, Some(file)) if matching.is_empty() => {
            let detail = format!("No recorded function is in a file whose path ends with `{file}`.");
            return Err(
                Error::new(ErrorKind::NoSuchFunction, detail, "See what ran:").offering(run.ask(&FUNCTIONS))
            );
        }
        (None, Some(_)) => {}
        (None, None) => {
            let error =
                Error::bad_request("Name a function with `fn`, or a file with `file`.", "See what ran:");
            return Err(error.offering(run.ask(&FUNCTIONS)));
        }
    }
    let calls = run.recording.calls(&matching, run.test)?;
    if calls.total() == 0 {
        return Err(never_called(run, name, &matching)?);
    }
    Ok((matching, calls))
}

fn place(run: &Run, id: FunctionId) -> String {
    let function = run.function(id);
    format!("{} ({}:{})", function.name, run.path(function.file), function.line)
}

fn never_called(run: &Run, name: Option<&str>, matching: &[FunctionId]) -> Result<Error> {
    let places = listed(matching.iter().map(|&id| place(run, id)), LIST_BYTES);
    let elsewhere = run.recording.calls(matching, None)?.total();
    let (detail, hint, link) = match run.test {
        Some(test) if elsewhere > 0 => (
            format!("{places} was never called in test {}.", run.test_name(test)),
            format!("The whole run has {}:", counted(elsewhere, "call")),
            run.ask(&FRAMES).with_some("fn", name).with_some("file", run.request.text("file")),
        ),
        _ => (
            format!("{places} was never called in run {}.{}", run.id(), gaps::caveat(run)),
            "Record a test that reaches it, or see what ran:".to_owned(),
            run.ask(&FUNCTIONS),
        ),
    };
    Ok(Error::new(ErrorKind::NeverCalled, detail, hint).offering(link))
}

/// Tells a name that ran without probes from one that was compiled away, and both from no name at all.
fn unmatched(run: &Run, name: &str, pattern: &Pattern) -> Result<Error> {
    let all = (0..).map(FunctionId).zip(run.functions);
    let elsewhere: Vec<_> =
        all.filter(|(_, it)| pattern.matches(&it.name)).map(|(id, _)| place(run, id)).collect();
    if let Some(file) = run.request.text("file").filter(|_| !elsewhere.is_empty()) {
        let detail = format!("No such name in `{file}`. There is {}.", listed(elsewhere, LIST_BYTES));
        let error = Error::new(ErrorKind::NoSuchFunction, detail, "Leave out `file`:");
        return Ok(error.offering(run.ask(&FRAMES).with("fn", name)));
    }

    let unrecorded = run.recording.unrecorded()?;
    let found: Vec<_> = unrecorded.iter().filter(|function| pattern.matches(&function.name)).collect();
    if let Some(first) = found.first() {
        let others = if found.len() > 1 {
            format!(" Nor were {}.", listed(found[1..].iter().map(|it| &it.name), LIST_BYTES))
        } else {
            String::new()
        };
        let detail = format!("{} was not recorded because {}.{others}", first.name, first.reason);
        let hint = match &first.package {
            Some(package) => format!("Record it: {}", gaps::record_again(run, &[], &["--include", package])),
            None => format!(
                "Remove that cause and record again: {}",
                gaps::record_again(run, &["--exclude"], &[])
            ),
        };
        return Ok(Error::new(ErrorKind::NotRecorded, detail, hint));
    }

    if let Some((file, line)) = declaration(run, pattern)? {
        let detail = format!(
            "`{name}` was never called: it is declared at {}:{line}, but is in none of the programs that ran. \
             A compiler leaves out a function that nothing calls, and one that is always inlined.",
            run.path(file)
        );
        let hint = "Record a test that reaches it, or see what ran:";
        return Ok(Error::new(ErrorKind::NeverCalled, detail, hint).offering(run.ask(&FUNCTIONS)));
    }

    let near = pattern.near(run.functions.iter().map(|function| function.name.as_str()));
    let detail =
        format!("No such name: run {} has no function {}.{}", run.id(), quote(name), gaps::caveat(run));
    let hint = format!("{}See what ran:", did_you_mean(&near));
    Ok(Error::new(ErrorKind::NoSuchFunction, detail, hint).offering(run.ask(&FUNCTIONS)))
}

/// Where the stored sources define a function of this name that the run does not know.
fn declaration(run: &Run, pattern: &Pattern) -> Result<Option<(FileId, u32)>> {
    let name = pattern.last();
    let namesakes: Vec<_> = run.functions.iter().filter(|it| Pattern::new(name).matches(&it.name)).collect();
    for (id, file) in (0..).map(FileId).zip(run.files) {
        if run.request.text("file").is_some_and(|end| !names::path_ends_with(&file.path, end)) {
            continue;
        }
        let Some(source) = run.recording.source(id)?.filter(|source| source.contains(name)) else { continue };
        if pattern.owner().is_some_and(|owner| !source.contains(owner) && !has_owner(run, id, owner)) {
            continue;
        }
        let language = run.functions.iter().find(|function| function.file == id).map(|it| it.language);
        let is_known = |line: u32| namesakes.iter().any(|it| it.file == id && it.line.abs_diff(line) <= 1);
        if let Some((line, _)) =
            (1..).zip(source.lines()).find(|&(line, text)| defines(text, name, language) && !is_known(line))
        {
            return Ok(Some((id, line)));
        }
    }
    Ok(None)
}

/// Whether a file is in the module or crate `owner`, which its text need not mention.
fn has_owner(run: &Run, file: FileId, owner: &str) -> bool {
    run.path(file).contains(owner)
        || run
            .functions
            .iter()
            .any(|it| it.file == file && it.name.split([':', '.']).any(|part| part == owner))
}

fn defines(line: &str, name: &str, language: Option<Language>) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let code = line.split("//").next().unwrap_or(line).trim_end();
    !name.is_empty()
        && code.match_indices(name).any(|(at, _)| {
            let (before, after) = (&code[..at], code[at + name.len()..].trim_start());
            if before.ends_with(is_word)
                || !after.starts_with(['(', '<'])
                || before.contains('"') && !before.contains("extern")
            {
                return false;
            }
            let keyword = before.split_whitespace().next_back();
            match language {
                // Without a keyword, a definition is a type and the name, on a line that is no statement.
                Some(Language::C | Language::Cpp | Language::Java) => {
                    keyword.is_some_and(|word| !matches!(word, "return" | "else" | "new" | "throw"))
                        && before.trim_start().starts_with(is_word)
                        && before.chars().all(|letter| is_word(letter) || " \t*&:<>,[]".contains(letter))
                        && !code.ends_with([';', ','])
                }
                _ => matches!(keyword, Some("fn" | "def")) && !code.ends_with(';'),
            }
        })
}

/// The frame that the request's `id` names.
pub(crate) fn frame(run: &Run) -> Result<StoredFrame> {
    let id = run.request.text("id").unwrap_or_default();
    if let Some((_, number)) = split_id(id, "") {
        return frame_by_id(run, FrameId(number));
    }
    let Some((name, rank)) =
        id.rsplit_once('@').and_then(|(name, rank)| Some((name, rank.parse::<i64>().ok()?)))
    else {
        let detail = format!("`{id}` is no frame's id, which is like {}-42, total@3 or total@-1.", run.id());
        let error = Error::new(ErrorKind::NoSuchFrame, detail, "If it is a function, list its calls:");
        return Err(error.offering(run.ask(&FRAMES).with("fn", id)));
    };
    let (_, calls) = calls(run, Some(name))?;
    let position = match rank {
        ..0 => calls.total().checked_sub(rank.unsigned_abs()),
        _ => rank.unsigned_abs().checked_sub(1),
    };
    match position.map(|position| calls.get(position)).transpose()?.flatten() {
        Some(Call::Kept(frame)) => frame_by_id(run, frame),
        Some(Call::Dropped(dropped)) => Err(Error::dropped(Gap::of_calls(run, &dropped)?)),
        None => Err(Error::new(
            ErrorKind::NoSuchFrame,
            format!("There is no {id}: `{name}` has {}.", counted(calls.total(), "call")),
            format!("They are {name}@1 to {name}@{}; {name}@-1 is the last.", calls.total()),
        )),
    }
}

pub(crate) fn frame_by_id(run: &Run, id: FrameId) -> Result<StoredFrame> {
    if let Some(stored) = run.recording.frame(id)? {
        return Ok(stored);
    }
    Err(match Gap::around(run, id.step(), None)? {
        Some(gap) => Error::dropped(gap),
        None => {
            let detail = format!("Run {} has no frame {}.", run.id(), run.frame_id(id));
            Error::new(ErrorKind::NoSuchFrame, detail, "Each test gives its frame's id:")
                .offering(run.ask(&TESTS))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_definitions_from_uses() {
        let rust = |line| defines(line, "total", Some(Language::Rust));
        assert!(rust("    pub fn total(&self) -> u32 {") && rust("fn total<T>(items: T)"));
        assert!(!rust("let x = total(1);") && !rust("fn subtotal() {") && !rust("// fn total() {"));
        assert!(!rust("fn total(&self) -> u32;") && !rust("print(\"a fn total()\")"));
        let c = |line| defines(line, "total", Some(Language::C));
        assert!(c("static int *total(int count) {") && c("int Cart::total() const"));
        assert!(
            !c("    return total(") && !c("int total(int);") && !c("  if (total(3)) {") && !c("total(1,")
        );
    }
}
