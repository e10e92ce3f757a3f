//! Which class a C++ object is of, and where it ends.

use super::{Compiler, programs};
use crate::harness::{argument, changes};

with_each_compiler!(
    a_local_ends_with_the_value_before_its_destructor,
    an_object_is_whole_or_says_that_it_is_not
);

fn a_local_ends_with_the_value_before_its_destructor(compiler: Compiler) {
    let project = compiler.recorded("destroyed.cpp", "");
    let mut wrong = Vec::new();
    for (function, variable, value) in [
        ("containers", "end(table)", "{1: 2}"),
        ("containers", "end(numbers)", "{1, 2}"),
        ("containers", "end(bits)", "{true, false}"),
        ("containers", "end(text)", r#""longer than the inline buffer""#),
        ("one_line", "end(table)", "{1: 2}"),
        ("in_loop", "end(table)", "{1: 2}"),
        ("indirect", "end(tables)", "{{1: 2}, {3: 4}}"),
        ("indirect", "end(second)", "{3: 4}"),
        ("indirect", "end(temporary)", "{5: 6}"),
        ("indirect", "end(closure)", "{table = {7: 8}}"),
        ("guarded", "end(guard)", "{count = 1, mark = 4}"),
        ("guarded", "end(counts)", "{5}"),
        ("rebuilt", "end(numbers)", "{2}"),
        ("rebuilt", "end(slot)", "tag = 0}"),
        ("built", "end(table)", "{1: 2}"),
    ] {
        let shown = project.ask_text(&["frames", function, "--show", variable]);
        let rows = shown.lines().filter(|row| row.contains(&format!("{variable} = ")));
        let right = rows.filter(|row| row.contains(value)).count();
        wrong.extend((right != if function == "built" { 2 } else { 1 }).then_some(shown));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(changes(&project.frame("built@2"), "table"), ["{1: 2}"], "it is built in the result's place");
    let destructor = project.frame("Guard::~Guard@1");
    assert_eq!(argument(&destructor, "this"), "{count = 1, mark = 4}");
    assert_eq!(changes(&destructor, "this.mark"), ["0"]);
}

fn an_object_is_whole_or_says_that_it_is_not(compiler: Compiler) {
    for options in ["", "-fno-rtti -fno-pie -no-pie"] {
        let project = programs();
        compiler.build(
            &project,
            "derived/undescribed.cpp",
            &format!("{options} -g0 -c && mv program rest.o"),
        );
        compiler.build(&project, "derived/main.cpp derived/other.cpp rest.o", options);
        project.record_unchanged(&["./program"]).succeeded();
        let expected = [
            "{id = 1}",
            "{id = 1, held = 9}",
            "{id = 1, held = 9}",
            "{id = 1, held = 9}",
            "{id = 1, held = 8}",
            "{id = 1, sides = 3}",
            "{id = 1, part = 4}",
            "{id = 1, a = 5}",
            "{id = 1, a = 6.5}",
            "{id = 1, radius = 2.5}",
            "{id = 1, part = 0.5}",
            "{id = 1, .. = <dynamic class not known>}",
        ];
        let shape = |call: usize| argument(&project.frame(&format!("area@{call}")), "shape");
        assert_eq!((1..=expected.len()).map(shape).collect::<Vec<_>>(), expected, "{options}");
    }
}
