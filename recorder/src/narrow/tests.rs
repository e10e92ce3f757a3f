use super::*;
use crate::testing::{Tree, words};

fn project() -> Tree {
    Tree::new(&[("tests/test_a.py", ""), ("api/tests/test_b.py", ""), ("api/pytest.ini", ""), ("-p.py", "")])
}

#[track_caller]
fn check(line: &str, names: &[&str], expected: &str) {
    let tests: Vec<_> = names.iter().map(|name| TestName { name, suite: "" }).collect();
    let narrowed = narrow(&words(line), &project().path(""), &tests);
    assert_eq!(narrowed.unwrap_or_default(), words(expected));
}

#[test]
fn cargo_keeps_its_options_and_loses_its_filters() {
    check(
        "timeout 60 cargo +nightly test -p shop --features a cart -- --test-threads 1 till --exact",
        &["a::b", "c"],
        "timeout 60 cargo +nightly test -p shop --features a --no-fail-fast a::b -- --test-threads 1 --exact c",
    );
    check(
        "cargo test",
        &["src/lib.rs - Cart::total (line 9)"],
        "cargo test --no-fail-fast --doc -- Cart::total",
    );
    check("cargo test", &["src/lib.rs - (line 1)", "a"], "cargo test --no-fail-fast -- src/lib.rs a");
    check("cargo nextest run -E 'all()' -p a", &["b"], "cargo nextest run --no-fail-fast -E 'test(=b)' -p a");
    check("cargo test", &["--logfile=x"], "");
}

#[test]
fn pytest_is_found_behind_wrappers_and_given_paths_from_here() {
    let id = "tests/test_a.py::test_x[a b::c]";
    check("pytest -x -vk slow --junitxml out.xml tests", &[id], &format!("pytest '{id}' -vk slow"));
    check(
        "uv run --with pytest python -m pytest --cov tests --runslow tests --db sqlite",
        &[id],
        &format!("uv run --with pytest python -m pytest '{id}' --cov tests --runslow --db sqlite --no-cov"),
    );
    check("pytest -xvs -vrx -k -x -p no:x", &[id], &format!("pytest '{id}' -vs -vrx -k -x -p no:x"));
    check("pytest api", &["tests/test_b.py::test_y"], "pytest api/tests/test_b.py::test_y");
    check("pytest", &["-p.py::test_z"], "pytest ./-p.py::test_z");
    check("pytest", &["tests/gone.py::test_z"], "");
}

#[test]
fn unittest_and_ctest_are_given_patterns() {
    check(
        "python3 -m unittest discover -s tests -k old -f",
        &["test_a.A.test_x", "setUpClass (test_a.B)"],
        "python3 -m unittest discover -s tests -k '*test_a.A.test_x' -k '*test_a.B.*'",
    );
    check("python t.py", &["__main__.A.test_x"], "python t.py -k '*__main__.A.test_x'");
    check(
        "ctest --test-dir build -R old -j 4",
        &["a.b", "c++"],
        r"ctest -R '^(a\.b|c\+\+)$' --test-dir build -j 4",
    );
}

#[test]
fn other_commands_are_not_narrowed() {
    for line in
        ["make test", "./test.sh pytest", "tox -e py", "sh -c pytest", "env -i make pytest", "cargo run"]
    {
        check(line, &["tests/test_a.py::test_x"], "");
    }
}

#[test]
fn a_binary_is_known_by_its_symbols() {
    let own = std::env::current_exe().unwrap().to_string_lossy().into_owned();
    check(&format!("'{own}' old --nocapture"), &["a"], &format!("'{own}' --nocapture --exact a"));
}

#[test]
fn a_part_of_a_name_is_a_filter() {
    let check = |line, part, expected| {
        assert_eq!(select(&words(line), &project().path(""), part).unwrap(), words(expected));
    };
    check("cargo test --workspace", "cart::", "cargo test --workspace --no-fail-fast cart::");
    check(
        "pytest tests",
        "Cart::test_x[1.5 a]",
        "pytest tests -k 'Cart and test_x and [1.5 and a]' --continue-on-collection-errors",
    );
    check("pytest tests -q", "tests/test_a.py::test_x", "pytest tests/test_a.py::test_x -q");
    check("pytest", "./-p.py", "pytest -k 'p and py' --continue-on-collection-errors");
    check("python -m unittest", "os.abort", "python -m unittest -k '*os.abort*'");
    check("python -m unittest", "tests/test_a.py::A", "python -m unittest -k '*test_a.A*'");
}

#[test]
fn the_filters_of_cpp_runners_take_names_literally() {
    let tests = ["-a, [b]", "c"].map(|name| TestName { name, suite: "" });
    let catch2 = c_family::catch2(&["[old]", "--order", "decl", "-o", "report"], Wanted::Exactly(&tests));
    assert_eq!(catch2.unwrap(), [r"\-a\, \[b\],c", "--order", "decl"]);
    let google = c_family::googletest(&["--gtest_filter=old", "--gtest_shuffle"], Wanted::Like("a:-b"));
    assert_eq!(google.unwrap(), ["--gtest_shuffle", "--gtest_filter=*a??b*"]);
}

#[test]
fn maven_and_gradle_get_classes_and_methods_in_the_place_of_their_filters() {
    let lenient = "-Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false";
    let names =
        ["a.CartTest.total[2]", "a.CartTest.total[3]", "a.CartTest$Empty.has no, !items", "a.TillTest"];
    let filter = "-Dtest=a.CartTest#total+total[*],a.CartTest$Empty#has?no???items,a.TillTest";
    check(
        "./mvnw -ntp -pl test -D test=Old clean test",
        &names,
        &format!("./mvnw -ntp -pl test clean test '{filter}' {lenient}"),
    );
    let failsafe = "-Dfailsafe.failIfNoSpecifiedTests=false -Dit.failIfNoSpecifiedTests=false";
    check(
        "mvn verify",
        &["a.ShopIT.buys"],
        &format!("mvn verify -Dtest=NoSuchTest {lenient} '-Dit.test=a.ShopIT#buys' {failsafe}"),
    );
    check("mvn -pl test exec:java", &names, "");
    check(
        "sh gradlew cleanTest :api:test --tests Old --fail-fast -x slowTest",
        &["a.CartTest.total[2]", "TillTest"],
        "sh gradlew cleanTest :api:test --tests 'a.CartTest.total*' --tests TillTest -x slowTest --continue",
    );
    check("gradle build", &names, "");
}
