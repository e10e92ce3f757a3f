//! However Python is started it is recorded, or it runs untouched and backstory says why.

use super::*;

#[test]
fn no_option_keeps_the_probe_out() {
    require_python!();
    let project = with_cart();
    for options in [&["-I"][..], &["-E", "-s"], &["-S"], &["-OO"], &["-X", "dev", "-W", "error"]] {
        project.record_unchanged(&[&[python()], options, &["cart.py"]].concat()).succeeded();
        assert_total_is_recorded(&project);
        assert_eq!(project.frame("total@1")["caller"]["function"], "cart.<module>");
    }
    project.record_unchanged(&[python(), "-m", "cart"]).succeeded();
    assert_eq!(project.frame("total@1")["function"], "cart.total");
}

#[test]
fn a_shell_script_may_start_it_with_no_environment() {
    require_python!();
    let project = with_cart();
    project.write("check", "mkdir -p below; cd below; env -i \"$1\" ../cart.py | cat");
    project.record_unchanged(&["sh", "check", python()]).succeeded();
    assert_total_is_recorded(&project);
}

#[test]
fn code_that_is_in_no_file_says_that_it_was_not_recorded() {
    require_python!();
    let project = with_cart();
    let script =
        "import cart\nclass Basket:\n    def check(self): return cart.total([1, 2])\nBasket().check()";
    let piped = ["sh", "-c", "echo \"$1\" | \"$0\" -", python(), script];
    for command in [&[python(), "-c", script][..], &piped] {
        project.record_unchanged(command).succeeded();
        assert_total_is_recorded(&project);
        project.backstory(&["frames", "Basket.check"]).failed().said(&["was not recorded", "python -c"]);
    }
    project.record_unchanged(&[python(), "-c", "print(1)"]).said(&["nothing was recorded", "python -c"]);
}

#[test]
fn a_layout_that_fails_the_self_test_is_refused() {
    require_python!();
    for minor in (9..=15).filter(|minor| *minor != python_minor()) {
        let project = with_cart().with_env("BACKSTORY_PYTHON_LAYOUT", &format!("3.{minor}"));
        let why = if minor == 15 { "that release is not supported" } else { "is not the one that is known" };
        let recorded = project.record(&[python(), "-X", "dev", "cart.py"]).succeeded();
        assert_eq!(recorded.said(&["ran unrecorded", why, "CPython 3.9 to 3.14"]).stdout, "3\n");
    }
}

/// `UNSUPPORTED_PYTHONS` lists such as 3.8, PyPy and a free-threaded build, with `:` between them.
#[test]
fn an_unsupported_interpreter_runs_untouched() {
    let Ok(interpreters) = std::env::var("UNSUPPORTED_PYTHONS") else {
        return skip("UNSUPPORTED_PYTHONS names no interpreter");
    };
    for interpreter in interpreters.split(':') {
        let recorded = with_cart().record_unchanged(&[interpreter, "cart.py"]).succeeded();
        assert_eq!(recorded.said(&["ran unrecorded, because", "CPython 3.9 to 3.14"]).stdout, "3\n");
    }
}

#[test]
fn a_subinterpreter_runs_unrecorded_and_is_reported() {
    require_python!();
    let project = with_cart();
    let script = "import cart, importlib, sys\n\
        interpreters = importlib.import_module('_interpreters' if sys.version_info >= (3, 13) else '_xxsubinterpreters')\n\
        other = interpreters.create()\n\
        interpreters.run_string(other, 'import sys; sys.path.append(\".\"); import cart; print(cart.total([5]), flush=True)')\n\
        interpreters.destroy(other)\n\
        cart.total([1, 2])";
    let recorded = project.record_unchanged(&[python(), "-c", script]).succeeded().said(&["subinterpreter"]);
    assert_eq!(recorded.stdout, "5\n");
    assert_total_is_recorded(&project);
}
