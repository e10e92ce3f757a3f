//! Makes the output of two runs of a command comparable.

use std::sync::LazyLock;

use regex_lite::Regex;

/// What differs between any two runs, recorded or not; then what backstory itself writes.
static UNSTEADY: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let rules = [
        (r"(finished in|ran in|took|target\(s\) in) (\d+m )?[\d.]+s", "$1 TIME"),
        (r"(?m)^(Ran \d+ tests? in) [\d.]+s", "$1 TIME"),
        (r"(thread '[^\n]*') \(\d+\)", "$1 (ID)"),
        (r"(?m)^[^\n]*Blocking[^\n]* waiting for file lock[^\n]*\n", ""),
        (r"(?m)^test [^\n]* has been running for over \d+ seconds\r?\n", ""),
        (r"\r?\n(\r?\x1b\[\?7lbackstory: [^\x1b]*\x1b\[K\x1b\[\?7h)+\r\x1b\[K", ""),
        (r"\x1bD\x1bM|\x1b7[^\n]*?\x1b8", ""),
        (r"(?m)^backstory: [^\n]*\n", ""),
    ];
    rules.map(|(pattern, replacement)| (Regex::new(pattern).expect("a fixed pattern"), replacement)).into()
});

/// `output` without timings, thread ids and backstory's own lines. Colours stay.
pub fn steady(output: &str) -> String {
    UNSTEADY
        .iter()
        .fold(output.to_owned(), |text, (pattern, with)| pattern.replace_all(&text, *with).into_owned())
}

/// The first line at which two outputs part, if they do.
pub fn first_difference(plain: &str, recorded: &str) -> Option<String> {
    let (mut plain, mut recorded) = (plain.split_inclusive('\n'), recorded.split_inclusive('\n'));
    let pairs =
        std::iter::from_fn(|| Some((plain.next(), recorded.next())).filter(|pair| *pair != (None, None)));
    let (index, (plain, recorded)) = pairs.enumerate().find(|(_, (plain, recorded))| plain != recorded)?;
    let show = |line: Option<&str>| line.map_or("the end".to_owned(), |line| format!("{line:?}"));
    Some(format!("line {}: plain has {}, recorded has {}", index + 1, show(plain), show(recorded)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_always_differs_is_removed() {
        let output = "thread 'a' (71) panicked\n\x1b[32mok\x1b[m; finished in 0.12s\r\n\
                      \r\n\x1b[?7lbackstory: sealing\x1b[K\x1b[?7h\r\x1b[Kbackstory: next\r\n";
        assert_eq!(steady(output), "thread 'a' (ID) panicked\n\x1b[32mok\x1b[m; finished in TIME\r\n");
    }

    #[test]
    fn a_missing_end_is_a_difference() {
        assert_eq!(first_difference("a\nb\n", "a\nb\n"), None);
        assert_eq!(
            first_difference("a\nb\n", "a\n").unwrap(),
            r#"line 2: plain has "b\n", recorded has the end"#
        );
    }
}
