//! What is recorded, and how much of it is kept.

use super::*;

const TESTS: &str = "\
from cart import total
def test_right(): assert total([1, 2]) == 3
def test_wrong(): assert total([4]) == 3
def test_other(): assert total([]) == 0
";

#[test]
fn include_adds_a_distribution_a_module_or_the_standard_library() {
    require_python!();
    let project = with_cart();
    let script = "import cart, json, os, packaging.utils, xdist.report\n\
                  packaging.utils.canonicalize_name('A_b'), json.dumps([1]), os.path.relpath('/a/b', '/a')\n\
                  xdist.report.report_collection_diff([], [], 'a', 'b')";
    project.write("uses.py", script);
    project.record_unchanged(&[python(), "uses.py"]).succeeded();
    let absent = |name, parts: &[&str]| drop(project.backstory(&["frames", name]).failed().said(parts));
    absent("canonicalize_name", &["was not recorded", "--include packaging"]);
    absent("unused", &["was never called"]);
    absent("unusd", &["No such name", "unused"]);

    // From 3.11 on `posixpath` is frozen, and it is always loaded before recording begins.
    let options =
        ["--include=pytest-xdist", "--include=packaging.utils", "--include=json", "--include=posixpath"];
    let recorded = project.record_unchanged(&recording(&options, &[python(), "uses.py"])).succeeded();
    assert!(!recorded.stderr.contains("warning"), "{}", recorded.stderr);
    for (function, result) in [
        ("canonicalize_name", "'a-b'"),
        ("json.dumps", "'[1]'"),
        ("posixpath.relpath", "'b'"),
        ("report_collection_diff", "None"),
    ] {
        let frame = project.frame(&format!("{function}@-1"));
        assert_eq!(
            (returned(&frame).as_str(), &frame["caller"]["function"]),
            (result, &"uses.<module>".into())
        );
        assert!(frame["steps"][0]["source"].is_string(), "{frame}");
    }
    absent("packaging.version.parse", &["was not recorded"]);
}

#[test]
fn exclude_leaves_out_functions_and_files() {
    require_python!();
    let project = with_cart();
    project.write("test_cart.py", TESTS);
    for (pattern, left_out, kept) in
        [("cart.total", "total", "test_right"), ("test_*.py", "test_right", "total")]
    {
        project.record(&recording(&["--exclude", pattern], &pytest(&[]))).exited(1);
        project.backstory(&["frames", left_out]).failed().said(&["--exclude"]);
        assert!(project.calls(kept) > 0);
        assert_eq!(project.test("test_cart.py::test_wrong")["status"], "failed");
    }
}

#[test]
fn keep_chooses_histories_and_counts_stay_exact() {
    require_python!();
    let project = with_cart();
    project.write("test_cart.py", TESTS);
    for (choice, kept) in
        [("failed", "test_cart.py::test_wrong | 4"), ("right", "test_cart.py::test_right | 3")]
    {
        project.record(&recording(&["--keep", choice], &pytest(&[]))).exited(1);
        assert_eq!(table(&project, "SELECT test, value FROM frames WHERE function = 'cart.total'"), [kept]);
        assert_eq!(project.calls("total"), 3);
    }
}

#[test]
fn focus_raises_the_limits_of_one_function() {
    require_python!();
    let project = with_cart();
    project.write("long.py", "import cart\ndef check(prices): cart.total(prices)\ncheck(list(range(500)))");
    project.record_unchanged(&["--focus=total", "--", python(), "long.py"]).succeeded();
    assert!(argument(&project.frame("total@1"), "prices").ends_with("498, 499]"));
    assert_eq!(project.frame("check@1")["args"][0]["value"]["cut"], true);
}

#[test]
fn of_a_long_run_the_beginning_and_the_end_are_kept() {
    require_python!();
    let project = with_cart();
    project.write("long.py", "import cart\nshared = [0]\nfor shared[0] in range(50_000): cart.total(shared)");
    project.write("backstory.toml", "[limits]\ntail_steps = 10_000");
    project.record_unchanged(&["--max-steps=20000", "--", python(), "long.py"]).succeeded();
    assert_eq!(project.calls("total"), 50_000);
    assert_eq!(argument(&project.frame("total@2"), "prices"), "[1]");
    assert_eq!(argument(&project.frame("total@-1"), "prices"), "[49999]");
    assert_eq!(table(&project, "SELECT DISTINCT reason FROM dropped"), ["size_limit"]);
}

#[test]
fn an_editable_src_layout_is_the_projects_and_its_virtualenv_is_not() {
    require_python!();
    let project = with_files(&[]);
    project.write("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n");
    project.write("src/shop/cart.py", CART);
    project.run(&[python(), "-m", "venv", "--without-pip", "env"]).succeeded();
    let site = format!("env/lib/python3.{}/site-packages", python_minor());
    project.write(&format!("{site}/shop.pth"), project.path("src").to_str().unwrap());
    project.write(&format!("{site}/helper.py"), "def relay(function): return function([1, 2])");
    project
        .write("env/bin/tool", "import helper, shop.cart\ndef main(): helper.relay(shop.cart.total)\nmain()");
    project.record_unchanged(&["env/bin/python", "env/bin/tool"]).succeeded();
    assert_total_is_recorded(&project);
    assert_eq!(table(&project, "SELECT DISTINCT file FROM frames"), ["src/shop/cart.py"]);
    assert_eq!(project.frame("total@1")["function"], "shop.cart.total");
}
