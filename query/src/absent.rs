//! Why a function has no frames: no such name, never called, or not recorded.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use backstory_store::model::{FileId, FunctionId, Language, Unrecorded};

use crate::link::quote;
use crate::names::{self, Pattern};
use crate::questions::{frames::FRAMES, functions::FUNCTIONS, gaps::GAPS};
use crate::run::Run;
use crate::source::is_word;
use crate::text::{counted, listed};
use crate::{Error, ErrorKind, Result, gaps};

/// How much of an error a list of candidates may take.
pub(crate) const LIST_BYTES: usize = 700;

pub(crate) fn did_you_mean(near: &[&str]) -> String {
    if near.is_empty() { String::new() } else { format!("Did you mean {}? ", listed(near, LIST_BYTES)) }
}

fn place(run: &Run, id: FunctionId) -> String {
    let function = run.function(id);
    format!("{} ({}:{})", function.name, run.path(function.file), function.line)
}

/// `2 in test a, 1 outside tests`, the most calls first.
fn callers(run: &Run, functions: &[FunctionId]) -> Result<String> {
    let mut by_test = BTreeMap::<_, u64>::new();
    for &function in functions {
        for count in run.recording.call_counts_of(function)? {
            *by_test.entry(count.test).or_default() += count.kept + count.dropped;
        }
    }
    let mut by_test = Vec::from_iter(by_test);
    by_test.sort_by_key(|&(_, calls)| Reverse(calls));
    let each = by_test.into_iter().map(|(test, calls)| match test {
        Some(test) => format!("{calls} in test {}", run.test_label(test)),
        None => format!("{calls} outside tests"),
    });
    Ok(listed(each, LIST_BYTES / 2))
}

/// What can be done about a function that ran without probes. The model has its reason only as words.
fn remedy(run: &Run, function: &Unrecorded, detail: String) -> Error {
    let error = |hint: &str| Error::new(ErrorKind::NotRecorded, detail, hint);
    let record =
        |without: &[&str], with: &[&str]| format!("Record it: {}", gaps::record_again(run, without, with));
    match &function.package {
        Some(package) => error(&record(&[], &["--include", package])),
        None if function.reason.contains("--exclude") => error(&record(&["--exclude"], &[])),
        None if is_standard(function) => error(
            "It cannot be recorded. What it did shows in the history of the function that called it, \
             as that line's changes. See what ran:",
        )
        .offering(run.ask(&FUNCTIONS)),
        None if function.reason.contains("not in a file") => {
            error("Put it in a file of the project, and record that.")
        }
        None if function.reason.contains("recorded files") => {
            error(&format!("{}, where FOLDER holds its source.", record(&[], &["--include", "FOLDER"])))
        }
        None => error("Its caller's history shows what it changed. See how to mend the cause:")
            .offering(run.ask(&GAPS)),
    }
}

fn is_standard(function: &Unrecorded) -> bool {
    function.reason.contains("standard library")
}

pub(crate) fn never_called(run: &Run, name: Option<&str>, matching: &[FunctionId]) -> Result<Error> {
    let places = listed(matching.iter().map(|&id| place(run, id)), LIST_BYTES);
    let elsewhere = run.recording.calls(matching, None)?.total();
    let (detail, hint, link) = match run.test {
        Some(test) if elsewhere > 0 => (
            format!("{places} was never called in test {}.", run.test_label(test)),
            format!(
                "It has {}: {}. A thread that tests share counts for the test that started it. See them all:",
                counted(elsewhere, "call"),
                callers(run, matching)?
            ),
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
pub(crate) fn unmatched(run: &Run, name: &str, pattern: &Pattern) -> Result<Error> {
    let all = (0..).map(FunctionId).zip(run.functions);
    let elsewhere: Vec<_> =
        all.filter(|(_, it)| pattern.matches(&it.name)).map(|(id, _)| place(run, id)).collect();
    if let Some(file) = run.request.text("file").filter(|_| !elsewhere.is_empty()) {
        let detail = format!("No such name in `{file}`. There is {}.", listed(elsewhere, LIST_BYTES));
        let error = Error::new(ErrorKind::NoSuchFunction, detail, "Leave out `file`:");
        return Ok(error.offering(run.ask(&FRAMES).with("fn", name)));
    }

    let unrecorded = run.recording.unrecorded()?;
    let mut found: Vec<_> = unrecorded.iter().filter(|function| pattern.matches(&function.name)).collect();
    found.sort_by_key(|function| is_standard(function));
    if let Some(first) = found.first() {
        let others = if found.len() > 1 {
            format!(" Nor were {}.", listed(found[1..].iter().map(|it| &it.name), LIST_BYTES))
        } else {
            String::new()
        };
        let detail = format!("{} was not recorded because {}.{others}", first.name, first.reason);
        return Ok(remedy(run, first, detail));
    }

    if let Some((file, line)) = declaration(run, pattern)? {
        let why = match run.language_of(file) {
            Some(Language::Python | Language::Java) => "no recorded call reached it.",
            _ => {
                "is in none of the programs that ran. \
                  A compiler leaves out a function that nothing calls, and one that is always inlined."
            }
        };
        let detail =
            format!("`{name}` was never called: it is declared at {}:{line}, but {why}", run.path(file));
        let hint = "Record a test that reaches it, or see what ran:";
        return Ok(Error::new(ErrorKind::NeverCalled, detail, hint).offering(run.ask(&FUNCTIONS)));
    }

    let near = pattern.near(run.functions.iter().map(|function| function.name.as_str()));
    let detail =
        format!("No such name: run {} has no function {}.{}", run.id(), quote(name), gaps::caveat(run));
    let is_compiled = run.functions.iter().all(|function| function.language != Language::Python);
    let is_java = run.functions.iter().any(|function| function.language == Language::Java);
    let hint = match near.is_empty() {
        true if is_java => "The JDK is never recorded, and a class is known only once it has been loaded. See what ran:".to_owned(),
        true if !is_compiled => "A dependency or the standard library is recorded only with --include NAME, and code that is in no file never. See what ran:".to_owned(),
        true => "The standard library is never recorded, and a compiler leaves out what nothing calls. See what ran:".to_owned(),
        false => format!("{}See what ran:", did_you_mean(&near)),
    };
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
        let language = run.language_of(id);
        let is_known = |line: u32| namesakes.iter().any(|it| it.file == id && it.line.abs_diff(line) <= 1);
        let mut lines = (1..).map_while(|line| Some((line, run.source_line(id, line).ok()??)));
        if let Some((line, _)) = lines.find(|&(line, text)| defines(text, name, language) && !is_known(line))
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
    let comment = if language == Some(Language::Python) { "#" } else { "//" };
    let code = line.split(comment).next().unwrap_or(line).trim_end();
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
