//! Python and Rust in one run.

use super::*;

#[test]
fn python_calls_rust_which_calls_back() {
    require_python!();
    let project = with_folder("mixed");
    project.run(&[rustc(), "--edition=2021", "-g", "--crate-type=cdylib", "native.rs"]).succeeded();
    project.record_unchanged(&pytest(&[])).succeeded();
    let calls = "SELECT f.function, f.value, c.function, f.caller_line FROM frames f JOIN frames c ON c.id = f.caller \
                 WHERE f.test = 'test_native.py::test_apply' ORDER BY f.frame_number";
    assert_eq!(
        table(&project, calls),
        [
            "native::apply | 37 | test_native.test_apply | 12",
            "native::double | 6 | native::apply | 9",
            "test_native.square | 36 | native::apply | 10",
        ]
    );
}

#[test]
fn a_rust_test_starts_python() {
    require_python!();
    let project = with_folder("mixed").with_env("PYTHON", python());
    project.run(&[rustc(), "--edition=2021", "-g", "--test", "starts_python.rs"]).succeeded();
    project.record_unchanged(&["./starts_python"]).succeeded();
    let frame = project.frame("shout@1");
    assert_eq!((returned(&frame).as_str(), &frame["test"]), ("'HELLO'", &"python_shouts".into()));
    assert_eq!(returned(&project.frame("ask_python@1")), r#""HELLO\n""#);
}
