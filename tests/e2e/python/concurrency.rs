//! Threads, tasks and processes belong to their test, and a generator is one frame.

use super::*;

#[test]
fn work_belongs_to_its_test_wherever_it_runs() {
    require_python!();
    let project = with_files(&["test_concurrency.py"]);
    project.record_unchanged(&pytest(&["-Wignore"])).succeeded();
    let calls = "SELECT DISTINCT f.test[22:], a.value, f.steps, f.outcome FROM frames f JOIN args a USING (frame_number) \
                 WHERE f.function = 'test_concurrency.work' ORDER BY 1, 2";
    let expected: [(&str, &[&str]); 10] = [
        ("bare_thread", &["bare"]),
        ("fork", &["forked"]),
        ("forkserver_again", &["forkserver again"]),
        ("greenlets", &["ping", "pong"]),
        ("multiprocessing", &["fork", "forkserver", "spawn"]),
        ("named_thread", &["named"]),
        ("pool", &["pooled"]),
        ("subprocess", &["inherited", "no environment"]),
        ("tasks", &["left", "page 1", "page 2", "right", "task", "to_thread"]),
        ("thread_of_c", &["of C"]),
    ];
    let rows = expected.iter().flat_map(|(test, labels)| {
        labels.iter().map(move |label| format!("test_{test} | '{label}' | 1 | return"))
    });
    assert_eq!(table(&project, calls), rows.collect::<Vec<_>>());
    assert_eq!(project.calls("work"), 21);
    assert_eq!(project.frame("work@1")["thread"], "courier");
    assert!(project.frame("work@2")["thread"].as_str().unwrap().starts_with("pool_"));

    assert_eq!(project.calls("numbers"), 1);
    assert_eq!(changes(&project.frame("numbers@1"), "total"), ["0", "2", "5"]);

    let callers = "SELECT f.value, c.function[18:] FROM frames f JOIN frames c ON c.id = f.caller \
                   WHERE f.function = 'test_concurrency.fetch' ORDER BY 1";
    assert_eq!(
        table(&project, callers),
        ["'LEFT' | crawl", "'PAGE 1' | pages", "'PAGE 2' | pages", "'RIGHT' | crawl", "'TASK' | crawl"]
    );
    assert_eq!(
        table(&project, "SELECT value FROM yields WHERE function LIKE '%.pages' ORDER BY step"),
        ["'PAGE 1'", "'PAGE 2'"]
    );

    for (id, result) in [("player@1", "('PING', 3)"), ("player@2", "('PONG', 3)")] {
        let frame = project.frame(id);
        assert_eq!(changes(&frame, "hits"), ["0", "1", "2", "3"]);
        assert_eq!(returned(&frame), result);
    }
    for call in [1, 2] {
        let caller = &project.frame(&format!("echo@{call}"))["caller"];
        assert_eq!(caller["id"], project.frame(&format!("relay@{call}"))["id"]);
    }
}

/// These make glibc check its cache of free blocks, which crashes if the probe's start has damaged it.
#[test]
fn many_forks_and_threads_find_the_heap_sound() {
    require_python!();
    let project = with_files(&["test_concurrency.py"]);
    project.write(
        "again.py",
        "import test_concurrency as tests\nfor _ in range(40):\n    tests.test_fork()\n    \
         tests.test_generator_changes_threads()\n    tests.test_thread_of_c()\n",
    );
    project.record_unchanged(&[python(), "-Wignore", "again.py"]).succeeded();
    assert_eq!(project.calls("work"), 80);
}
