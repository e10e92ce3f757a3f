//! Tests' results in the output of a command that was not recorded.
//!
//! Agents pipe that through `tail` or `grep`, and harnesses cut out its middle. So beside the recorder's
//! reading of whole reports, single lines are read for what they say alone.

use backstory_recorder::runners::{BuildLog, Report, Said, nextest, plain_text, pytest, unittest};
use backstory_store::model::TestStatus;

#[derive(Debug, Default, PartialEq)]
pub struct Results {
    /// It may lack some or all of those that failed.
    pub failed: Vec<String>,
    pub passed: Vec<String>,
    pub has_failed: bool,
    /// A summary says that tests ran.
    pub has_summary: bool,
    /// The tests could not be compiled or imported.
    pub is_broken: bool,
}

impl Results {
    pub fn read(output: &str) -> Self {
        let text = plain_text(output.as_bytes());
        // A module that a test imports as it runs fails that test, and not the collection.
        let is_uncompiled = |line: &str| {
            let error = line.strip_prefix("E ").unwrap_or(line).trim_start();
            ["SyntaxError:", "IndentationError:", "TabError:"].iter().any(|name| error.starts_with(name))
        };
        if text.lines().any(is_uncompiled) {
            return Self { is_broken: true, ..Self::default() };
        }
        let mut results = Self::default();
        let mut report = Report::default();
        for verdict in report.feed(output.as_bytes()).into_iter().chain(report.finish()) {
            results.add(&verdict.name, verdict.status, verdict.failure.as_deref());
        }
        let (mut is_listing, mut build) = (false, BuildLog::default());
        for line in text.lines() {
            build.line(line).into_iter().for_each(|said| results.take(said));
            match line.strip_prefix("    ").filter(|name| is_listing && !name.starts_with(' ')) {
                Some(name) => results.add(name, TestStatus::Failed, None),
                None => {
                    is_listing = line == "failures:";
                    results.named(line.trim());
                    results.summary(line.trim());
                }
            }
        }
        // A count alone may be that of failures which are no reason to wait.
        results.has_failed = !results.failed.is_empty()
            || results.has_failed && !results.is_broken && !output.contains("--doc`");
        results
    }

    pub fn says_anything(&self) -> bool {
        self.has_failed || self.has_summary || self.is_broken || !self.passed.is_empty()
    }

    /// Takes one test's result, of a plain run or a recorded one.
    pub fn add(&mut self, name: &str, status: TestStatus, failure: Option<&str>) {
        let was_not_built = name.starts_with("unittest.loader.")
            || failure.is_some_and(|why| why == "Not Run" || why.starts_with("in collection: "));
        // A failed example in Rust's docs is as likely a compile error, and is named by a line that moves.
        let is_example = name.contains(" - ") && name.contains("(line ");
        match status {
            TestStatus::Failed if was_not_built => self.is_broken = true,
            // Each runner names a failure several times.
            TestStatus::Failed if !is_example && !self.failed.iter().any(|known| known == name) => {
                self.failed.push(name.to_owned());
                self.has_failed = true;
            }
            TestStatus::Passed | TestStatus::Skipped => self.passed.push(name.to_owned()),
            _ => {}
        }
    }

    fn take(&mut self, said: Said) {
        match said {
            Said::Failed(name) => self.add(&name, TestStatus::Failed, None),
            Said::FailedUnnamed => self.has_failed = true,
            Said::Ran { has_failures } => {
                (self.has_summary, self.has_failed) = (true, self.has_failed || has_failures)
            }
            Said::DidNotCompile => self.is_broken = true,
        }
    }

    fn named(&mut self, line: &str) {
        use TestStatus::{Failed, Passed};
        let words = Vec::from_iter(line.split_whitespace().take(8));
        match words[..] {
            // libtest and nextest
            ["test", name, "...", "FAILED"] | [name, "---", "FAILED"] => self.add(name, Failed, None),
            ["test", name, "...", "ok"] => self.add(name, Passed, None),
            ["thread", name, .., "overflowed", "its", "stack"] if name != "'main'" => {
                self.add(name.trim_matches('\''), Failed, None);
            }
            // A line that begins with `TRY` is passed over, since a later try may pass.
            [_, time, ..] if time.starts_with('[') && nextest::result(line).is_some() => {
                nextest::result(line).into_iter().for_each(|(name, status)| self.add(name, status, None));
            }
            // pytest
            ["FAILED" | "ERROR", id, ..] if id.contains(".py::") => {
                self.add(pytest::id_and_message(line[words[0].len()..].trim_start()).0, Failed, None);
            }
            ["ERROR", file, ..] if file.ends_with(".py") => self.is_broken = true,
            // GoogleTest and CTest
            ["[", "FAILED", "]", name, ..] if name.contains('.') => {
                self.add(name.trim_end_matches(','), Failed, None)
            }
            [number, "-", name, "(Failed)" | "(SEGFAULT)" | "(Timeout)" | "(Subprocess", ..]
                if number.parse::<u32>().is_ok() =>
            {
                self.add(name, Failed, None);
            }
            _ => {
                let verbose = pytest::verbose_result(line).map(|(id, status)| (id.to_owned(), status));
                let failure = || Some((unittest::failure(line)?, Failed));
                if let Some((id, status)) =
                    verbose.or_else(|| unittest::verbose_result(line)).or_else(failure)
                {
                    self.add(&id, status, None);
                }
            }
        }
    }

    fn summary(&mut self, line: &str) {
        const BROKEN: &[&str] =
            &["error: could not compile", "ImportError while loading conftest", "ninja: build stopped"];
        self.is_broken |= BROKEN.iter().any(|start| line.starts_with(start))
            || line.contains(" during collection")
            || line.contains(": error: ")
                && line.split(':').nth(1).is_some_and(|at| at.parse::<u32>().is_ok());

        let words = Vec::from_iter(
            line.trim_matches(['=', ' ']).split([' ', ',', ';']).filter(|word| !word.is_empty()),
        );
        let counts = |what: &str| {
            words.windows(2).any(|pair| pair[1] == what && pair[0].parse().is_ok_and(|n: u64| n > 0))
        };
        let is_pytest =
            words.first().is_some_and(|count| count.parse::<u64>().is_ok()) && words.contains(&"in");
        let (ran, failed) = match words[..] {
            ["test", "result:", ..] | ["Summary", ..] => (counts("passed"), counts("failed")),
            [_, "tests", "passed", ..] if line.contains("% tests passed") => (true, false),
            ["[", "PASSED", "]", ..] | ["OK"] | ["All", "tests", "passed", ..] => (true, false),
            ["OK", skipped, ..] => (skipped.starts_with('('), false),
            ["FAILED", count, ..] => (false, count.starts_with("(failures=")),
            // `pytest -qq` prints no summary.
            [marks, "[100%]"] if marks.chars().all(|mark| ".sx".contains(mark)) => (true, false),
            _ if is_pytest => (counts("passed"), counts("failed")),
            _ => (false, false),
        };
        self.has_summary |= ran || failed;
        self.has_failed |= failed;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_syntax_error_is_no_failure_and_the_quietest_pass_is_a_pass() {
        let broken = Results::read("E   SyntaxError: invalid syntax\nFAILED t.py::test_a\n1 failed in 0.1s");
        assert!(broken.is_broken && !broken.has_failed);
        let passed = Results::read("..s          [100%]");
        assert!(passed.has_summary && !passed.has_failed);
    }

    #[test]
    fn a_failure_is_named_by_the_last_lines_alone() {
        for (output, name) in [
            (
                "failures:\n    cart::total\n\ntest result: FAILED. 1 passed; 1 failed; 0 ignored",
                "cart::total",
            ),
            ("thread 'deep' (71) has overflowed its stack", "deep"),
            ("        FAIL [   0.004s] (2/3) shop cart::total", "cart::total"),
            (
                "\x1b[31mFAILED\x1b[0m t.py::\x1b[1mtest_a[x - y]\x1b[0m - assert [1] - 2",
                "t.py::test_a[x - y]",
            ),
            ("ERROR t.py::test_a - KeyError: 'a'\r\n", "t.py::test_a"),
            (
                "[\x1b[1;31mERROR\x1b[m] t.CartTest.a(int)[2] -- Time elapsed: 0 s <<< FAILURE!",
                "t.CartTest.a[2]",
            ),
            ("CartTest > a() FAILED", "CartTest.a"),
            ("FAIL: test_a (t.Cart)", "t.Cart.test_a"),
            ("ERROR: setUpClass (t.Cart)", "setUpClass (t.Cart)"),
            ("[gw1] [ 50%] FAILED t.py::test_a[x y] ", "t.py::test_a[x y]"),
            ("ERROR: test_a (t.Cart.test_a) (size=2)", "t.Cart.test_a"),
            (
                "[  FAILED  ] 1 test, listed below:\n[  FAILED  ] Cart.Total/0, where GetParam() = 1",
                "Cart.Total/0",
            ),
            ("The following tests FAILED:\n\t  2 - total (Subprocess aborted)", "total"),
        ] {
            assert_eq!(Results::read(output).failed, [name], "{output}");
        }
    }

    #[test]
    fn a_count_is_a_failure_without_a_name() {
        let results = Results::read("===== 1 failed, 2 passed in 0.03s =====");
        assert!(results.has_failed && results.failed.is_empty());
        assert!(!Results::read("test result: ok. 0 passed; 0 failed; 0 ignored").says_anything());
        assert!(!Results::read("3 files changed in all\nERROR: no such file (really)").says_anything());
    }

    #[test]
    fn what_could_not_be_built_has_not_failed() {
        for output in [
            "error: could not compile `shop` (lib test) due to 1 previous error",
            "ERROR test_a.py\n!!! Interrupted: 1 error during collection !!!\n1 error in 0.1s",
            "ERROR: test_a (unittest.loader._FailedTest.test_a)\nFAILED (errors=1)",
            "[ERROR] COMPILATION ERROR : ",
            "cart.c:3:1: error: expected ';'",
        ] {
            let results = Results::read(output);
            assert!(results.is_broken && !results.has_failed, "{output}");
        }
    }
}
