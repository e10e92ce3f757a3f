//! GoogleTest's console output.

use backstory_store::model::TestStatus;

use super::excerpt::{self, Tail};
use super::{Format, Verdict};

const RULE: &str = "[==========] ";
const ENDINGS: [(&str, TestStatus); 3] = [
    ("[       OK ] ", TestStatus::Passed),
    ("[  FAILED  ] ", TestStatus::Failed),
    ("[  SKIPPED ] ", TestStatus::Skipped),
];

#[derive(Default)]
pub(super) struct GoogleTest {
    running: Option<String>,
    printed: Tail,
    ended: bool,
}

impl GoogleTest {
    pub fn opens_with(line: &str) -> bool {
        line.split_once(RULE).is_some_and(|(_, rest)| rest.starts_with("Running "))
    }
}

impl Format for GoogleTest {
    fn line(&mut self, line: &str, verdicts: &mut Vec<Verdict>) {
        let Some(name) = &self.running else {
            if let Some((_, name)) = line.split_once("[ RUN      ] ") {
                self.running = Some(name.to_owned());
                self.printed = Tail::default();
            } else if let Some(name) = line.strip_prefix("[ DISABLED ] ") {
                verdicts.push(Verdict::new(name, TestStatus::Skipped));
            } else {
                self.ended = line.contains(RULE);
            }
            return;
        };
        // What a test printed without a newline stands before the mark.
        let ending = ENDINGS.iter().find(|(mark, _)| {
            let after_name = line.split_once(mark).and_then(|(_, rest)| rest.strip_prefix(name.as_str()));
            after_name.is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ',']))
        });
        let Some(&(_, status)) = ending else { return self.printed.push_line(line) };
        let failure = (status == TestStatus::Failed).then(|| from_first_failure(self.printed.text()));
        verdicts.push(Verdict { failure: failure.and_then(excerpt::failure), ..Verdict::new(name, status) });
        self.running = None;
    }

    fn finish(&mut self, verdicts: &mut Vec<Verdict>) {
        verdicts.extend(self.running.take().map(|name| Verdict::new(&name, TestStatus::Unfinished)));
    }

    fn running(&self) -> Option<&str> {
        self.running.as_deref()
    }

    fn runs_on_main_thread(&self) -> bool {
        true
    }

    fn ended(&self) -> bool {
        self.ended
    }
}

fn from_first_failure(printed: &str) -> &str {
    let before = printed.find(": Failure\n").map_or("", |at| &printed[..at]);
    &printed[before.rfind('\n').map_or(0, |newline| newline + 1)..]
}
