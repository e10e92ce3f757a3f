//! C and C++, each program built by gcc and by clang.

/// Makes a test of a function for each compiler.
macro_rules! with_each_compiler {
    ($($test:ident),+) => {$(
        mod $test {
            #[test]
            fn gcc() {
                require!("gcc", "g++");
                super::$test(crate::c_family::Compiler::Gcc);
            }

            #[test]
            fn clang() {
                require!("clang", "clang++");
                super::$test(crate::c_family::Compiler::Clang);
            }
        }
    )+};
}

mod builds;
mod flow;
mod objects;
mod runners;
mod values;

use crate::harness::{Project, argument, returned};

#[derive(Clone, Copy, PartialEq)]
enum Compiler {
    Gcc,
    Clang,
}

impl Compiler {
    /// Builds a file as `./program`.
    #[track_caller]
    fn build(self, project: &Project, file: &str, options: &str) {
        let driver = match (self, file.ends_with(".c")) {
            (Self::Gcc, true) => "gcc",
            (Self::Gcc, false) => "g++ -std=c++17",
            (Self::Clang, true) => "clang",
            (Self::Clang, false) => "clang++ -std=c++17",
        };
        project
            .run(&["sh", "-c", &format!("{driver} -g -O0 -pthread {file} -o program {options}")])
            .succeeded();
    }

    #[track_caller]
    fn built(self, file: &str, options: &str) -> Project {
        let project = programs();
        self.build(&project, file, options);
        project
    }

    #[track_caller]
    fn recorded(self, file: &str, options: &str) -> Project {
        let project = self.built(file, options);
        project.record_unchanged(&["./program"]).succeeded();
        project
    }
}

fn programs() -> Project {
    Project::copy_of("tests/programs/c_family")
}

#[track_caller]
fn assert_arguments(project: &Project, function: &str, expected: &[(&str, &str)]) {
    let frame = project.frame(&format!("{function}@1"));
    for (name, value) in expected {
        assert_eq!(argument(&frame, name), *value, "{name} of {function}");
    }
}

#[track_caller]
fn assert_results(project: &Project, expected: &[(&str, &str)]) {
    for (function, value) in expected {
        assert_eq!(returned(&project.frame(&format!("{function}@1"))), *value, "{function}");
    }
}
