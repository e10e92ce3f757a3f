//! The test suites of C and C++ projects, built by CMake and run by CTest.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use backstory_bench::{first_difference, steady};
use backstory_store::Recording;
use backstory_store::model::TestStatus;

use crate::crates::CMakeProject;
use crate::workbench::{Workbench, output_of};

/// Gives the project's folder, and the command that tests it.
pub fn build(
    workbench: &Workbench,
    unpacked: &Path,
    project: &CMakeProject,
) -> Result<(PathBuf, Vec<&'static str>)> {
    let folder = unpacked.join(project.folder);
    let configure =
        ["cmake", "-B", "build", "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_POLICY_VERSION_MINIMUM=3.5"];
    output_of(workbench.command(&folder, &configure).args(project.options))?;
    let jobs = std::thread::available_parallelism()?.to_string();
    output_of(&mut workbench.command(&folder, &["cmake", "--build", "build", "--parallel", &jobs]))?;
    Ok((folder, vec!["ctest", "--test-dir", "build", "--exclude-regex", project.left_out]))
}

/// CTest's lines of results, without their times.
fn results(output: &str) -> Vec<&str> {
    let timed = output
        .lines()
        .filter(|line| line.contains(" Test ") && line.contains(" #"))
        .filter_map(|line| line.trim_end().strip_suffix(" sec"));
    timed.map(|line| line.trim_end_matches(|c: char| c.is_ascii_digit() || ". ".contains(c))).collect()
}

pub fn faults(plain: &str, recorded: &str, recording: &Recording) -> Result<Vec<String>> {
    let (plain, recorded) = (steady(plain), steady(recorded));
    let (plain, recorded) = (results(&plain), results(&recorded));
    ensure!(!plain.is_empty(), "the plain command ran no tests");
    let mut faults = Vec::from_iter(first_difference(&plain.join("\n"), &recorded.join("\n")));
    let tests = recording.tests()?;
    let reported = (plain.len(), plain.iter().filter(|line| line.ends_with(" Passed")).count());
    let stored = (tests.len(), tests.iter().filter(|test| test.status == TestStatus::Passed).count());
    if reported != stored {
        faults.push(format!(
            "of all tests and passed ones CTest reported {reported:?}, the recording has {stored:?}"
        ));
    }
    Ok(faults)
}
