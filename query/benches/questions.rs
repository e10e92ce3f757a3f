//! How long questions take on large runs: `cargo bench -p backstory-query`.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/questions/tape.rs"]
mod tape;

use std::time::Instant;

use backstory_query::Door;
use tape::{Asker, Tape, int, ints, record};

/// Each is a frame, eight steps and three changes, the caller's included.
const CALLS: u32 = 850_000;
const SEARCHED_CALLS: u32 = 65_000;
/// Each is three steps and a change.
const PASSES: u32 = 8_333_333;

fn tape() -> Tape {
    let mut tape = Tape::new(&"    let next = self.advance(token)?;\n".repeat(100));
    tape.segment_steps = 4096;
    tape
}

fn many_calls(calls: u32) -> Asker {
    let mut tape = tape();
    tape.test("parses", None).call("main", 1, &[]).line(2);
    for call in 0..calls {
        let parser = |pos| record("Parser", [("input", ints(call..call + 4)), ("pos", int(pos))]);
        tape.pass(3).call("Parser::next", 10, &[("self", parser(call))]).line(11).bind("token", int(call));
        tape.line(12)
            .line(13 + call % 3)
            .line(16)
            .set("self", parser(call + 1))
            .line(17)
            .line(18)
            .give(int(call));
    }
    tape.done();
    tape.seal()
}

fn long_frame() -> Asker {
    let mut tape = tape();
    tape.call("main", 1, &[]).line(2).bind("sum", int(0));
    for pass in 0..PASSES {
        tape.pass(3).line(4).set("sum", int(pass)).line(5 + pass % 2);
    }
    tape.done();
    tape.seal()
}

/// `N` in `url` stands for a random call.
fn measure(run: &Asker, url: &str, times: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    let ask = |_| {
        let url = url.replace('N', &random.u32(1..=CALLS).to_string());
        let start = Instant::now();
        run.ask(Door::Http, &url).unwrap();
        start.elapsed().as_secs_f64() * 1e3
    };
    let mut millis: Vec<_> = (0..times).map(ask).collect();
    millis.sort_by(f64::total_cmp);
    println!("  {url:48} median {:8.2} ms, p95 {:8.2} ms", millis[times / 2], millis[times * 95 / 100]);
}

fn main() {
    let run = many_calls(CALLS);
    println!("{CALLS} calls, {} events", run.json("/runs")["runs"][0]["events"]);
    for url in [
        "/frames/next@N",
        "/frames/next@N?format=text",
        "/frames?fn=next&offset=N",
        "/frames/next@N/eval?expr=self.pos",
        "/frames/next@N/stack",
        "/frames/main@1/tree",
    ] {
        measure(&run, url, 200);
    }
    measure(&run, "/frames/next@N/caller", 10);

    let run = many_calls(SEARCHED_CALLS);
    println!("conditions over {SEARCHED_CALLS} calls");
    for url in [
        "/frames?fn=next&where=return==7",
        "/frames?fn=next&where=self.pos==7",
        "/frames?fn=next&where=end(token)==7",
        "/lines?file=lib.rs&line=16&where=token==7",
    ] {
        measure(&run, url, 10);
    }

    let run = long_frame();
    println!("one frame of {} steps", PASSES * 3);
    for url in [
        "/frames/main@1",
        "/frames/main@1?fold=false",
        "/frames/main@1?fold=false&from=24000000",
        "/frames/main@1/eval?expr=sum",
        "/frames/main@1/eval?step=end",
    ] {
        measure(&run, url, 3);
    }
}
