use std::collections::BTreeMap;

use TestStatus::{Failed, Passed, Skipped, Unfinished};

use super::*;

type Results = BTreeMap<String, (TestStatus, Option<String>)>;

/// Reads `output` whole and in pieces of several sizes, which must agree.
fn read(output: &str) -> (Results, bool) {
    let in_pieces = |size: usize| {
        let mut report = Report::default();
        let mut verdicts: Vec<_> =
            output.as_bytes().chunks(size).flat_map(|piece| report.feed(piece)).collect();
        verdicts.extend(report.finish());
        let results = verdicts.into_iter().map(|verdict| (verdict.name, (verdict.status, verdict.failure)));
        (results.collect::<Results>(), report.ended())
    };
    let whole = in_pieces(output.len());
    for size in [1, 7, 64] {
        assert_eq!(in_pieces(size), whole, "in pieces of {size}");
    }
    whole
}

fn results(expected: &[(&str, TestStatus, Option<&str>)]) -> Results {
    expected.iter().map(|&(name, status, why)| (name.into(), (status, why.map(Into::into)))).collect()
}

#[test]
fn pretty_output_gives_results_and_reasons() {
    let output = "
running 5 tests
test a::later ... ignored, needs a ... network
test a::sums ... \x1b[32mok\x1b(B\x1b[m
test a::gives_up - should panic ... FAILED
test src/lib.rs - isbn (line 6) - compile fail ... ok <0.101s>
no newlinetest a::rebate ... FAILED

failures:

---- a::gives_up stdout ----
note: test did not panic as expected at src/lib.rs:3:4
---- a::rebate stdout ----
printed first

thread 'a::rebate' (77) panicked at src/lib.rs:9:5:
assertion `left == right` failed
  left: 990
stack backtrace:
   0: __rustc::rust_begin_unwind
             at /rustc/library/std/src/panicking.rs:689:5
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.


failures:
    a::gives_up
    a::rebate

test result: FAILED. 2 passed; 2 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s
";
    let rebate = "panicked at src/lib.rs:9:5:\nassertion `left == right` failed\n  left: 990";
    let expected = results(&[
        ("a::later", Skipped, None),
        ("a::sums", Passed, None),
        ("a::gives_up", Failed, Some("note: test did not panic as expected at src/lib.rs:3:4")),
        ("src/lib.rs - isbn (line 6)", Passed, None),
        ("a::rebate", Failed, Some(rebate)),
    ]);
    assert_eq!(read(output), (expected, true));
}

#[test]
fn a_report_inside_a_tests_output_is_only_text() {
    let inner = "running 1 test\ntest inner ... FAILED\n\nfailures:\n\n---- inner stdout ----\n\nfailures:\n    \
                 inner\n\ntest result: FAILED. 0 passed; 1 failed; 0 ignored";
    let output = format!(
        "running 1 test\ntest outer ... FAILED\n\nfailures:\n\n---- outer stdout ----\n{inner}\nError: Busy\n\n\
         failures:\n    outer\n\ntest result: FAILED. 0 passed; 1 failed; 0 ignored\n"
    );
    assert_eq!(read(&output), (results(&[("outer", Failed, Some("Error: Busy"))]), true));
}

#[test]
fn shown_successes_and_a_second_report_are_read() {
    let output = "running 1 test\ntest a ... ok\n\nsuccesses:\n\n---- a stdout ----\ntest fake ... FAILED\n\n\
                  successes:\n    a\n\ntest result: ok. 1 passed; 0 failed; 0 ignored\n\n\
                  running 1 test\ntest b ... FAILED\n\nfailures:\n\nfailures:\n    b\n\n\
                  test result: FAILED. 0 passed; 1 failed; 0 ignored\n";
    assert_eq!(read(output), (results(&[("a", Passed, None), ("b", Failed, None)]), true));
}

#[test]
fn terse_output_names_failures_only() {
    let output = "\nrunning 3 tests\n.i 2/3\nb --- FAILED\n\nfailures:\n\n---- b stdout ----\nError: 3\n\n\n\
                  failures:\n    b\n\ntest result: FAILED. 1 passed; 1 failed; 1 ignored\n";
    assert_eq!(read(output), (results(&[("b", Failed, Some("Error: 3"))]), true));
}

#[test]
fn json_events_are_read() {
    let output = r#"{ "type": "suite", "event": "started", "test_count": 3 }
{ "type": "test", "event": "started", "name": "a" }
{ "type": "test", "event": "started", "name": "b" }
{ "type": "test", "event": "started", "name": "c" }
{ "type": "test", "name": "a", "event": "ok" }
{ "type": "test", "name": "b", "event": "failed", "stdout": "\nthread 'b' panicked at a.rs:1:1:\nno\n" }
"#;
    let expected =
        [("a", Passed, None), ("b", Failed, Some("panicked at a.rs:1:1:\nno")), ("c", Unfinished, None)];
    assert_eq!(read(output), (results(&expected), false));
}

#[test]
fn a_test_that_never_ends_is_running_and_then_unfinished() {
    let mut report = Report::default();
    report.feed(b"running 2 tests\ntest a ... ");
    assert_eq!(report.running(), Some("a"));
    assert_eq!(report.feed(b"its own line\nok\ntest b ... "), [Verdict::new("a", Passed)]);
    assert_eq!(report.running(), Some("b"));
    assert_eq!(report.finish(), [Verdict::new("b", Unfinished)]);
}

#[test]
fn a_program_that_is_no_runner_has_no_tests() {
    assert_eq!(read("test the brakes ... ok\nrunning late\n"), (Results::new(), false));
}

#[test]
fn a_huge_reason_is_cut_in_the_middle() {
    let output = format!(
        "running 1 test\ntest a ... FAILED\n\nfailures:\n\n---- a stdout ----\nError: {}end\n",
        "é".repeat(20_000)
    );
    let reason = read(&output).0["a"].1.clone().unwrap();
    assert!(reason.len() < 9_000 && reason.starts_with("Error: é") && reason.ends_with("éend"));
}

#[test]
fn googletest_output_is_read() {
    let output = "[==========] Running 4 tests from 1 test suite.
[ RUN      ] Cart.Sums
no newline[       OK ] Cart.Sums (0 ms)
[ DISABLED ] Cart.DISABLED_Later
[ RUN      ] All/Cart.Taxes/1
printed first
cart.cc:9: Failure
Expected equality
\x1b[0;31m[  FAILED  ] \x1b[mAll/Cart.Taxes/1, where GetParam() = 7 (0 ms)
[ RUN      ] Cart.Crashes
";
    let expected = results(&[
        ("Cart.Sums", Passed, None),
        ("Cart.DISABLED_Later", Skipped, None),
        ("All/Cart.Taxes/1", Failed, Some("cart.cc:9: Failure\nExpected equality")),
        ("Cart.Crashes", Unfinished, None),
    ]);
    assert_eq!(read(output), (expected, false));
}
