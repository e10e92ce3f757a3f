//! The text that agents read.

use backstory_query::Door;
use backstory_store::Ending;
use backstory_store::model::{Action, DropReason, OutcomeKind, Problem, Role};
use insta::assert_snapshot;

use crate::shop;
use crate::tape::*;

#[test]
fn histories() {
    let urls =
        ["/frames?fn=Cart::total", "/frames?fn=net&limit=2", "/frames/net@20/caller", "/frames/sells@-1"];
    assert_snapshot!(transcript(&shop::run(), &urls));
}

#[test]
fn cut_histories() {
    let urls = ["/frames/total@2?fold=false&budget=500", "/frames/net@40/caller?fold=false&budget=500"];
    assert_snapshot!(transcript(&shop::run(), &urls));
}

#[test]
fn lists() {
    let urls = [
        "/tests",
        "/functions",
        "/paths?fn=net",
        "/frames/net@1/stack",
        "/frames/sells@1/tree",
        "/frames/sells@2/tree?depth=1",
    ];
    assert_snapshot!(transcript(&shop::run(), &urls));
}

#[test]
fn values() {
    let urls = [
        "/frames/total@1/eval?expr=sum",
        "/frames/total@1/eval?step=11",
        "/frames/total@2/eval?expr=self.seen&step=end",
    ];
    assert_snapshot!(transcript(&shop::run(), &urls));
}

#[test]
fn errors() {
    let urls = [
        "/frames?fn=totla",
        "/frames?fn=Till::total",
        "/frames?fn=refund",
        "/frames?fn=compile",
        "/frames?fn=net&file=main.rs",
        "/frames?fn=net&test=smal",
        "/frames?fn=net&limt=1",
        "/frames?fn=net&budget=20",
        "/frames/net@99",
        "/frames/net",
        "/frames/RUN-2",
        "/frames/sells@1/caller",
        "/frames/total@1/eval?expr=summ",
        "/frames/total@1/eval?expr=self.sen",
        "/frames/total@1/eval?expr=sum&step=1",
    ];
    assert_snapshot!(transcript(&shop::run(), &urls));
}

#[test]
fn suspensions_gaps_and_many_calls() {
    let source = "async fn poll(url: &str) {\n\tlet body = fetch(url).await;\n\tbody.iter().for_each(count);\n\tspin();\n}";
    let mut tape = Tape::new(source);
    let hits = |count| locked(int(count));
    tape.test("polls", Some("timed out")).spawn("worker");
    let inputs = [
        ("url", Role::Argument, None),
        ("tag", Role::Captured, Some(string("a"))),
        ("HITS", Role::Global, Some(hits(0))),
    ];
    tape.call_with("net::poll", 1, &inputs).line(2).step(Action::Suspend).step(Action::Resume);
    tape.set("tag", string("a")).set("HITS", hits(1)).line(2).bind("body", ints(0..3).cut_from(900)).line(3);
    for byte in 0..50 {
        tape.call("net::count", 9, &[("byte", int(byte))]).done();
    }
    let count = tape.function("net::count", 9);
    tape.drop_calls(DropReason::SizeLimit, count, 850).set("HITS", hits(7)).line(4);
    tape.call("net::spin", 12, &[]).end(OutcomeKind::Unfinished, None).end(OutcomeKind::Unfinished, None);
    tape.writer.process_mut(backstory_store::model::ProcessId(0)).ending = Some("SIGKILL".into());
    tape.writer.problem(Problem {
        detail: "libfast.so has no debug information.".into(),
        hint: "Build it with -g.".into(),
    });
    let run = tape.seal_with(Ending { exit: Some(124), complete: false });
    assert_snapshot!(transcript(&run, &["/frames/poll@1", "/frames/count@51", "/gaps"]));
}

#[test]
fn offers_urls_over_http() {
    let run = shop::run();
    let text = run.ask(Door::Http, "/frames?fn=net&limit=1&format=text").unwrap();
    assert!(
        text.contains(&format!("GET /frames?fn=net&limit=1&offset=1&run={}&format=text\n", run.run)),
        "{text}"
    );
    assert!(!text.contains("backstory "), "{text}");
}

#[test]
fn nothing_recorded_can_move_the_cursor() {
    const HOSTILE: &str = "x\u{1b}[2J\u{9b}1m\r\u{8}\u{202e}";
    let mut tape = Tape::new(&format!("{HOSTILE}x\n{HOSTILE}x"));
    tape.test(HOSTILE, Some(HOSTILE)).call(&format!("{HOSTILE}::f"), 1, &[(HOSTILE, string(HOSTILE))]);
    tape.line(2).print(HOSTILE).bind("v", record(HOSTILE, [(HOSTILE, int(1))])).give(string(HOSTILE));
    let run = tape.seal();
    for path in
        ["/tests", "/functions", "/frames/f@1", "/frames/f@1/stack", "/frames/f@1/tree", "/frames/f@1/eval"]
    {
        for format in ["text", "json"] {
            let body = run.ask(Door::Terminal, &format!("{path}?format={format}")).unwrap();
            assert!(body.contains("[2J"), "{body}");
            assert!(
                !body.contains(|letter: char| letter.is_control() && letter != '\n' || letter == '\u{202e}'),
                "{body:?}"
            );
        }
    }
}
