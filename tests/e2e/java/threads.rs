//! Threads, tasks and processes belong to their test.

use super::jars::junit;
use super::jdks::{jdks, table};
use crate::harness::*;

#[test]
fn work_belongs_to_the_test_that_handed_it_over() {
    require!("javac", "mvn");
    for jdk in jdks() {
        let project = jdk.compiled("Pools", &["-g", "-cp", junit()]);
        project.record(&[&jdk.java, "-jar", junit(), "execute", "-cp", "classes", "-c", "Pools"]).exited(1);
        let calls = "SELECT f.test[7:], a.value FROM frames f JOIN args a USING (frame_number) \
                     WHERE f.function LIKE '%.work' ORDER BY 1, 2";
        let ways = ["applied", "common", "executed", "left", "right", "scheduled", "submitted", "supplied"];
        let shared = (1..=3).flat_map(|round| ways.map(|way| format!("shared[{round}] | \"{way} {round}\"")));
        let [child, thread] = ["child", "thread"].map(|test| [format!("{test} | \"{test}\"")]);
        assert_eq!(table(&project, calls), child.into_iter().chain(shared).chain(thread).collect::<Vec<_>>());
        assert_eq!(
            table(&project, "SELECT thread FROM frames WHERE function LIKE '%thread.<lambda>'"),
            ["courier"]
        );
        assert_eq!(project.frame("status.<lambda>@1")["caller"]["function"], "Pools.status");
        let brief = project.ask_text(&["brief"]);
        assert!(brief.contains("no stock for lamp") && brief.contains("Pools.refuse"), "{brief}");
    }
}

#[test]
fn virtual_threads_keep_their_own_frames_however_many_there_are() {
    require!("javac");
    let Some(jdk) = jdks().iter().find(|jdk| jdk.release >= 21) else {
        return skip("OTHER_JDKS lists no JDK with virtual threads");
    };
    let project = jdk.compiled("Virtual", &["-g"]);
    let recorded = project.record_unchanged(&jdk.command(&["Virtual"])).succeeded();
    let right = "SELECT count(*) FROM frames f JOIN args a USING (frame_number) \
                 WHERE f.function = 'Virtual.wander' AND a.name = 'seed' AND f.value::INT = a.value::INT + 6";
    assert_eq!(table(&project, right), ["5000"], "{}", recorded.stderr);
    let last = project.frame("wander@-1");
    let seed: u32 = argument(&last, "seed").parse().unwrap();
    assert_eq!(changes(&last, "total"), [0, 1, 3, 6].map(|added| (seed + added).to_string()));
}
