//! Debuggers, profilers and coverage tools see what they would, and the recording goes on under them.

use super::*;

#[test]
fn the_program_may_trace_profile_and_debug_itself() {
    require_python!();
    let project = with_files(&["tracers.py"]);
    project.record_unchanged(&[python(), "tracers.py"]).succeeded().said(&["`listener.<locals>.listen`"]);
    let mut labels = vec!["traced", "restored", "profiled", "cProfile", "without lines", "with opcodes"];
    labels.extend(["after a broken one", "after C code", "on a thread", "debugged"]);
    labels.extend(std::iter::repeat_n("monitored", if python_minor() < 12 { 0 } else { 6 }));
    labels.push("last");
    let expected: Vec<_> =
        labels.iter().map(|label| format!("'{label}' | 3 | {}", label.len() + 1)).collect();
    let query = "SELECT a.value, steps, f.value FROM frames f JOIN args a USING (frame_number) \
                 WHERE f.function = 'tracers.work' ORDER BY frame_number";
    assert_eq!(table(&project, query), expected);
    assert_eq!(lines(&project.frame("from_c@1")).len(), 4);
}

#[test]
fn a_tool_that_runs_the_script_sees_nothing_of_the_probe() {
    require_python!();
    let project = with_cart();
    let script = "import sys\nseen = set()\nsys.setprofile(lambda frame, *_: seen.add(frame.f_code.co_filename))\n\
         import cart\ncart.total([1, 2])\nsys.setprofile(None)\nprint(sorted(seen))";
    project.record_unchanged(&[python(), "-B", "-c", script]).succeeded();
    assert_total_is_recorded(&project);
    for tool in [
        &["trace", "--listfuncs"][..],
        &["pdb", "-c", "break 4", "-c", "continue", "-c", "clear 1", "-c", "continue"],
    ] {
        project.record_unchanged(&[&[python(), "-m"], tool, &["cart.py"]].concat());
        assert_total_is_recorded(&project);
    }
}

#[test]
fn a_thread_that_was_traced_before_recording_began_is_recorded() {
    require_python!();
    let project = with_cart();
    let script = "import queue, sys, threading\n\
        work, ready = queue.SimpleQueue(), threading.Event()\n\
        def serve(): sys.settrace(lambda *_: None); ready.set(); work.get()([1, 2])\n\
        threading.Thread(target=serve).start(); ready.wait()\n\
        import cart; work.put(cart.total)";
    project.record_unchanged(&[python(), "-c", script]).succeeded();
    assert_total_is_recorded(&project);
}

#[test]
fn taking_every_tool_id_works_and_is_reported() {
    require_python!();
    if python_minor() >= 12 {
        let project = with_cart();
        let script = "import cart, sys\ncart.total([1, 2])\n\
                      for tool in range(6): sys.monitoring.use_tool_id(tool, 'mine')\nprint(cart.total([3]))";
        project.record_unchanged(&[python(), "-c", script]).succeeded().said(&["all six tool ids"]);
        assert_total_is_recorded(&project);
    }
}

#[test]
fn coverage_is_unchanged_with_each_of_its_cores() {
    require_python!();
    for core in ["ctrace", "pytrace", "sysmon"].into_iter().take(if python_minor() < 12 { 2 } else { 3 }) {
        let project = with_folder("covered").with_env("COVERAGE_CORE", core);
        let command = pytest(&["-p", "pytest_cov", "--cov=postage", "--cov-report=term-missing"]);
        let printed = project.record_unchanged(&command).succeeded().stdout;
        assert!(printed.contains("86%   6"), "{core}: {printed}");
        assert_eq!(lines(&project.frame("test_letter@1")), [7, 8, 9], "{core}");
        assert_eq!(lines(&project.frame("rate@3")), [2, 3, 4, 5, 7], "{core}");
    }
}
