//! Python, on the interpreter in `TESTED_PYTHON`.

mod concurrency;
mod endings;
mod flow;
mod interpreters;
mod mixed;
mod other_tools;
mod runners;
mod scope;
mod sources;
mod values;

use crate::harness::*;

const CART: &str = "\
def total(prices):
    amount = 0
    for price in prices:
        amount += price
    return amount


def unused():
    pass


if __name__ == '__main__':
    print(total([1, 2]))
";

/// Hashes are fixed, so that two runs print the same. pytest loads only the plug-ins that a test names.
fn settled(project: Project) -> Project {
    let project = project.with_env("PYTHONHASHSEED", "1").with_env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
    let emptied = ["PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTEST_ADDOPTS"];
    emptied.into_iter().fold(project, |project, name| project.with_env(name, ""))
}

/// These files of `tests/programs/python`, in the root.
fn with_files(names: &[&str]) -> Project {
    let project = settled(Project::empty());
    for name in names {
        let file = format!("{}/tests/programs/python/{name}", env!("CARGO_MANIFEST_DIR"));
        std::fs::copy(file, project.path(name)).unwrap();
    }
    project
}

fn with_folder(name: &str) -> Project {
    settled(Project::copy_of(&format!("tests/programs/python/{name}")))
}

fn with_cart() -> Project {
    let project = with_files(&[]);
    project.write("cart.py", CART);
    project
}

/// With `-qq` it prints no duration.
fn pytest<'a>(options: &[&'a str]) -> Vec<&'a str> {
    [&[python(), "-m", "pytest", "-qq"], options].concat()
}

/// With these options of `record`.
fn recording<'a>(options: &[&'a str], command: &[&'a str]) -> Vec<&'a str> {
    [options, &["--"], command].concat()
}

#[track_caller]
fn assert_total_is_recorded(project: &Project) {
    let frame = project.frame("total@1");
    assert_eq!(changes(&frame, "amount"), ["0", "1", "3"], "{frame}");
    assert_eq!(returned(&frame), "3");
}

/// Each row's cells, with ` | ` between them.
#[track_caller]
fn table(project: &Project, query: &str) -> Vec<String> {
    project.rows(query).iter().map(|row| row.join(" | ")).collect()
}
