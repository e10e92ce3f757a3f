use serde_json::Value;

use super::{Compiler, assert_results, programs};
use crate::harness::{Project, argument, changes, items, lines, text};

with_each_compiler!(
    jumps_signals_threads_and_children_are_followed,
    exceptions_show_their_type_and_message,
    a_sudden_end_keeps_the_last_line,
    libraries_are_recorded,
    a_coroutine_runs_untouched_and_the_run_says_so
);

const HARDENED: &str = "-fstack-protector-all -fcf-protection -fno-pie -no-pie -fomit-frame-pointer";

fn printed(frame: &Value) -> Vec<String> {
    let of_step =
        |step: &Value| items(&step["output"]).iter().map(|it| it["text"].as_str().unwrap()).collect();
    items(&frame["steps"]).iter().map(of_step).collect()
}

fn outcome(project: &Project, frame: &str) -> Value {
    project.frame(frame)["outcome"].clone()
}

fn jumps_signals_threads_and_children_are_followed(compiler: Compiler) {
    for options in ["", HARDENED] {
        let project = compiler.recorded("flow.c", options);
        assert_eq!(lines(&project.frame("by_table@1")), [18, 19, 22, 23, 28]);
        assert_eq!(changes(&project.frame("by_label@1"), "value"), ["0", "3", "6", "9"]);
        assert_eq!(changes(&project.frame("jumps@1"), "tries"), ["0", "1", "2"]);
        for frame in ["dive@1", "dive@3", "peek@1", "waits@1", "leaves@1"] {
            assert_eq!(outcome(&project, frame)["kind"], "unfinished", "{frame}");
        }
        for frame in ["consume@1", "consume@2"] {
            assert_eq!(changes(&project.frame(frame), "sum"), ["0", "7", "21", "35"]);
        }
        assert_eq!(changes(&project.frame("produce@1"), "item"), ["1", "2", "3"]);
        assert_eq!(project.frame("on_signal@1")["caller"]["function"], "signals");
        assert_results(
            &project,
            &[("jumps", "62"), ("signals", "1111"), ("threads", "21"), ("children", "15"), ("masks", "1")],
        );
        assert_eq!(
            [1, 2, 3, 4].map(|call| argument(&project.frame(&format!("in_child@{call}")), "status")),
            ["1", "2", "4", "8"]
        );
        assert_eq!(printed(&project.frame("prints@1")), ["count 3\n", "aside\n", "done\n"]);
    }
}

fn exceptions_show_their_type_and_message(compiler: Compiler) {
    for options in ["", "-static-libgcc -static-libstdc++ -fno-pie -no-pie"] {
        let project = compiler.recorded("exceptions.cpp", options);
        for (function, kind, value) in [
            ("throws_standard", "std::invalid_argument", r#""no such account""#),
            ("rethrows", "std::invalid_argument", r#""no such account""#),
            ("throws_kept", "std::invalid_argument", r#""no such account""#),
            ("throws_int", "int", "42"),
            ("throws_double", "double", "2.5"),
            ("throws_literal", "char const*", r#""literal""#),
            ("throws_string", "std::string", r#""a string""#),
            ("throws_derived", "Overdrawn", r#"{what = "overdrawn", by = 30}"#),
            ("throws_coded", "Coded", "{code = 7}"),
            ("throws_twofold", "Twofold", r#"{mark = 1, what = "second base"}"#),
            ("throws_system", "std::system_error", r#""disk: Input/output error""#),
        ] {
            let outcome = outcome(&project, &format!("{function}@1"));
            assert_eq!((&outcome["kind"], &outcome["value"]["type"]), (&"raise".into(), &kind.into()));
            assert_eq!(text(&outcome["value"]), value);
        }
        assert_eq!(changes(&project.frame("rethrows@1"), "error"), [r#""no such account""#]);
        assert_eq!(changes(&project.frame("catches@2"), "caught"), ["0", "42"]);
        assert!(outcome(&project, "main::{closure}@1")["value"].is_null());
        assert_eq!(printed(&project.frame("greet@1")), ["hello 112\n", "aside\n", "goodbye\n"]);

        for (how, function) in [("noexcept", "breaks_promise@1"), ("uncaught", "throws_derived@1")] {
            project.record_unchanged(&["./program", how]).exited(134);
            assert_eq!(outcome(&project, function)["kind"], "unfinished");
        }
    }
}

fn a_sudden_end_keeps_the_last_line(compiler: Compiler) {
    let project = compiler.built("endings.c", "");
    for (how, status, line, cause) in [
        ("segfault", 139, 18, "SIGSEGV"),
        ("abort", 134, 20, "SIGABRT"),
        ("exit", 3, 22, "exit 3"),
        ("kill", 137, 24, "SIGKILL"),
        ("divide", 136, 26, "SIGFPE"),
        ("overflow", 139, 27, "SIGSEGV"),
    ] {
        project.record_unchanged(&["./program", how]).exited(status);
        let frame = project.frame("end@1");
        assert_eq!(
            (lines(&frame).last(), changes(&frame, "reached")),
            (Some(&line), vec!["1".into(), "2".into()])
        );
        assert_eq!(frame["outcome"]["kind"], "unfinished");
        assert!(frame["outcome"].to_string().contains(cause), "{how}: {}", frame["outcome"]);
    }
}

fn libraries_are_recorded(compiler: Compiler) {
    let project = programs();
    compiler.build(&project, "plugin.c", "-shared -fPIC -DFACTOR=2 && mv program double.so");
    compiler.build(&project, "plugin.c", "-shared -fPIC -DFACTOR=3 && mv program triple.so");
    compiler.build(&project, "host.c", "./double.so -ldl");
    project.record_unchanged(&["./program"]).succeeded();
    let calls = [1, 2, 3].map(|call| project.frame(&format!("scale@{call}")));
    assert_eq!(calls.each_ref().map(|frame| text(&frame["outcome"]["value"])), ["2", "6", "9"]);
    assert_eq!(calls.each_ref().map(|frame| changes(frame, "uses")), [["1"], ["2"], ["3"]]);
    assert_eq!(calls[2]["caller"]["function"], "borrowed");
}

fn a_coroutine_runs_untouched_and_the_run_says_so(compiler: Compiler) {
    let project = compiler.built("coroutine.cpp", "-std=c++20");
    project.record_unchanged(&["./program"]).exited(8).said(&["C++ coroutine"]);
    assert_results(&project, &[("doubled", "8")]);
}
