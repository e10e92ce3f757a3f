//! What lines printed.

use serde_json::Value as Json;

use crate::tape::*;

/// The output as a history shows it, once its `open` is known to give all of it.
fn shown(printed: &str) -> String {
    let mut tape = Tape::new("");
    tape.call("f", 1, &[]).line(2).call("g", 9, &[]).done().print(printed).line(3).print("next").done();
    let run = tape.seal();
    let output = |url: &str| -> Json { run.json(url)["steps"][0]["output"][0].clone() };
    let folded = output("/frames/f@1");
    assert_eq!(folded["cut"] == true, folded["text"] != printed);
    if folded["cut"] == true {
        let whole = output(folded["open"].as_str().unwrap());
        assert!(whole["text"] == printed && whole["cut"].is_null());
        assert!(run.text("/frames/f@1").contains("the whole output: backstory frame k7q2m-1 --fold false"));
    }
    folded["text"].as_str().unwrap().to_owned()
}

#[test]
fn a_backtrace_is_folded_and_the_messages_around_it_stay() {
    let trace = "stack backtrace:\n   0: std::begin\n             at /lib/panic.rs:6:5\n   1: __rust_try\n  \
                 10: shop::f\nnote: Some details are omitted, run with `RUST_BACKTRACE=full`.\n";
    let folded = "stack backtrace: … 3 frames folded\n";
    assert_eq!(shown(&format!("first\n{trace}second\n{trace}")), format!("first\n{folded}second\n{folded}"));
    assert_eq!(shown("stack backtrace:\nnone\n1: a list\n"), "stack backtrace:\nnone\n1: a list\n");
}

#[test]
fn a_long_text_keeps_its_ends() {
    for rows in [200, 20_000] {
        let text = shown(&format!("begin{}end", "é \"row\"\n".repeat(rows)));
        assert!(text.len() < 700 && text.starts_with("begin") && text.ends_with("end"), "{text}");
    }
}
