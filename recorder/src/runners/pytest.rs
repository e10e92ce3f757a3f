//! Single lines of pytest's output, for a command that ran plainly.

use backstory_store::model::TestStatus;

pub fn status(word: &str) -> Option<TestStatus> {
    match word {
        "FAILED" | "ERROR" => Some(TestStatus::Failed),
        "PASSED" | "XPASS" => Some(TestStatus::Passed),
        "SKIPPED" | "XFAIL" => Some(TestStatus::Skipped),
        _ => None,
    }
}

/// Splits `ID - MESSAGE`. An id's parameters, in brackets, may hold the dash too.
pub fn id_and_message(text: &str) -> (&str, Option<&str>) {
    let end = match text.find(" - ") {
        Some(dash) if text[..dash].contains('[') => text.find("] - ").map(|bracket| bracket + 1),
        dash => dash,
    };
    end.map_or((text.trim_end(), None), |end| (&text[..end], Some(&text[end + " - ".len()..])))
}

/// `ID PASSED [ 50%]`, or from xdist `[gw0] [ 50%] PASSED ID`.
pub fn verbose_result(line: &str) -> Option<(&str, TestStatus)> {
    if line.starts_with("[gw") {
        let (word, id) = line.splitn(3, "] ").last()?.split_once(' ')?;
        return Some((id.trim_end(), status(word)?));
    }
    let (file, _) = line.split_once("::")?;
    file.ends_with(".py").then_some(())?;
    line.rmatch_indices(' ').find_map(|(space, _)| {
        let (id, word) = (&line[..space], line[space + 1..].split(' ').next()?);
        (id.ends_with(']') || !id.contains(' ')).then_some((id, status(word)?))
    })
}
