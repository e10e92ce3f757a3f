use super::{Compiler, assert_arguments, assert_results};
use crate::harness::{argument, changes, items, lines, returned};

with_each_compiler!(c_values_are_right, cpp_values_are_right, a_field_has_no_value_until_it_is_assigned);

fn c_values_are_right(compiler: Compiler) {
    let project = compiler.recorded("values.c", "");
    assert_arguments(
        &project,
        "scalars",
        &[
            ("letter", "'a'"),
            ("byte", "200"),
            ("large", "-5000000000"),
            ("share", "1.5"),
            ("yes", "true"),
            ("colour", "BLUE"),
            ("access", "3"),
        ],
    );
    assert_arguments(
        &project,
        "pointers",
        &[("two", "1"), ("text", r#""café\n""#), ("words", r#""north""#), ("absent", "NULL")],
    );
    assert_arguments(
        &project,
        "records",
        &[
            ("word", "{whole = 67305985, bytes = {1, 2, 3, 4}}"),
            ("tagged", "{kind = 1, {count = 7, label = 0x7}, low = 2, high = 3}"),
            ("flags", "{on = 1, level = -9, access = WRITE, seen = true, wide = 549755813888}"),
            ("list", "{item = 1, next = {item = 2, next = NULL}}"),
        ],
    );
    for (function, value) in [
        ("give_point", "{x = 1, y = -2}"),
        ("give_floats", "{a = 1.5, b = 2.5, c = 3.5}"),
        ("give_mixed", "{weight = 0.25, count = 7}"),
        ("give_swapped", "{count = 7, share = 0.5, weight = 0.25}"),
        ("give_big", "{a = 1, b = 2, c = 3}"),
        ("give_wire", "{kind = 'k', length = 70000}"),
        ("give_either", "{share = 2, count = 1073741824}"),
        ("give_tail_bits", r#"{first = "abc", mark = 5, weight = 0.5}"#),
        ("give_wide", "1267650600228229401496703205376"),
        ("give_long_double", "2.5"),
        ("give_precise", "{amount = 4.5}"),
        ("give_complex", "{real = 1.5, imag = 2}"),
        ("give_lanes", "{1, 2, 3, 4}"),
        ("give_bool", "true"),
        ("give_float", "0.1"),
    ] {
        let frame = project.frame(&format!("{function}@1"));
        assert_eq!([argument(&frame, "given"), returned(&frame)], [value; 2], "{function}");
    }
    assert!(returned(&project.frame("give_long_complex@1")).starts_with("<missing"));

    let arrays = project.frame("arrays@1");
    assert_eq!(changes(&arrays, "grid[1][1]"), ["50"]);
    assert_eq!(changes(&arrays, "name"), [r#""ann""#, r#""bea""#]);
    let unassigned = project.frame("unassigned@1");
    assert!(changes(&unassigned, "never").is_empty() && changes(&unassigned, "sometimes").is_empty());
    assert_eq!(changes(&unassigned, "filled"), ["31"]);
    assert_eq!(changes(&unassigned, "half"), ["{x = 8, y = <unassigned>}"]);
    assert_eq!(changes(&unassigned, "half.y"), ["9"]);
    let freed = project.frame("freed@1");
    assert_eq!(changes(&freed, "first.x"), ["3"]);
    assert_eq!(changes(&freed, "first").last().unwrap(), "<missing: freed>");
    let count = project.frame("count@2");
    assert_eq!(["calls", "total", "origin.y"].map(|path| changes(&count, path)), [["2"], ["9"], ["5"]]);
    assert_eq!(changes(&project.frame("sum_of@1"), "sum"), ["0", "1", "3", "7"]);
    assert_eq!(changes(&project.frame("sized_late@1"), "last"), ["9"]);
    assert_eq!(changes(&project.frame("aligned@1"), "lined"), ["5"]);
    assert_results(&project, &[("aligned_and_sized_late", "7")]);
}

fn cpp_values_are_right(compiler: Compiler) {
    let project = compiler.recorded("values.cpp", "");
    let (book, diamond) =
        (r#"{name = "n", price = 2, pages = 300}"#, "{left = 2, right = 3, own = 4, root = 1}");
    let link = "{item = 1, next = nullptr, back = nullptr}";
    assert_arguments(
        &project,
        "references",
        &[("left", "1"), ("passing", "3"), ("size", "Large"), ("none", "nullptr")],
    );
    assert_arguments(&project, "bases", &[("named", book), ("priced", book), ("pointer", book)]);
    assert_arguments(
        &project,
        "virtual_bases",
        &[("whole", diamond), ("right", diamond), ("root", diamond), ("alone", "{left = 2, root = 1}")],
    );
    assert_arguments(&project, "shadowed", &[("both", "{Plain::id = 1, id = 2}")]);
    assert_arguments(
        &project,
        "strings",
        &[("brief", r#""ab""#), ("lengthy", r#""longer than the inline buffer""#), ("view", r#""abc""#)],
    );
    assert_arguments(
        &project,
        "sequences",
        &[
            ("numbers", "{1, 2, 3}"),
            ("words", r#"{"a", "b"}"#),
            ("fixed", "{4, 5}"),
            ("linked", "{6, 7}"),
            ("queue", "{1, 2, 3}"),
            ("bits", "{true, false, true}"),
            ("nested", "{{1}, {}, {2, 3}}"),
        ],
    );
    assert_arguments(
        &project,
        "tables",
        &[
            ("ordered", r#"{"ann": 3, "cy": 5}"#),
            ("members", "{1, 2, 3}"),
            ("hashed", r#"{1: "one"}"#),
            ("seen", "{8}"),
            ("padded", "{'a': 1.5}"),
        ],
    );
    assert_eq!(changes(&project.frame("tables@1"), r#"ordered["bea"]"#), ["4"]);
    assert_arguments(
        &project,
        "sums",
        &[
            ("some", "4"),
            ("none", "nullopt"),
            ("pair", r#"{first = 1, second = "p"}"#),
            ("tuple", r#"{1, "t", 2.5}"#),
            ("variant", r#""v""#),
        ],
    );
    assert_arguments(
        &project,
        "owners",
        &[
            ("only", r#"{name = "pen", price = 3}"#),
            ("empty", "nullptr"),
            ("shared", link),
            ("weak", link),
            ("gone", "expired"),
            ("base", book),
            ("counter", "5"),
        ],
    );
    assert_results(
        &project,
        &[
            ("give_counted", "{count = 7}"),
            ("give_empty", "{}"),
            ("give_string", r#""abc""#),
            ("give_unique", "9"),
            ("give_shared", "10"),
            ("give_optional", "1.5"),
            ("give_pair", "{first = 0.5, second = 11}"),
            ("give_tuple", "{12, 0.5}"),
            ("give_variant", "2.5"),
            ("give_view", r#""view""#),
            ("give_reference", "3"),
            ("give_plain", "{id = 1}"),
        ],
    );

    let constructor = project.frame("Item::Item@2");
    assert_eq!(argument(&constructor, "this"), "{name = <unassigned>, price = <unassigned>}");
    assert_eq!(changes(&constructor, "this.price"), ["3"]);
    let closure = project.frame("lambdas::{closure}@1");
    assert_eq!(changes(&closure, "sum"), ["11"]);
    assert_eq!(changes(&project.frame("lambdas@1"), "add"), ["{base = 10, sum = 0}"]);
    assert_eq!(changes(&project.frame("loops@1"), "sum"), ["0", "8", "35", "40", "46"]);
    let lifetimes = project.frame("lifetimes@1");
    assert_eq!(lines(&lifetimes).iter().filter(|line| **line == 120).count(), 1);
    assert_eq!(changes(&lifetimes, "raw"), ["5", "<missing: freed>"]);
    assert_eq!(changes(&lifetimes, "head"), ["1", "<missing: freed>"]);

    let functions = project.ask(&["functions", "shop", "--budget=100000"]);
    let mut names: Vec<_> =
        items(&functions["functions"]).iter().map(|it| it["function"].as_str().unwrap()).collect();
    names.sort_unstable();
    assert_eq!(
        names.join(", ").replace("shop::", ""),
        "Box::operator<, Box::operator<<, Box::operator>, Box::plus, Item::Item, Item::operator bool, \
         Item::operator(), Item::operator->, Item::operator<, hidden, v2::first"
    );
    assert_eq!(project.calls("Box::plus"), 2);
}

fn a_field_has_no_value_until_it_is_assigned(compiler: Compiler) {
    let project = compiler.recorded("filling.cpp", "");
    let (derived, chosen) = (project.frame("Derived::Derived@1"), project.frame("Chosen::Chosen@1"));
    assert_eq!(argument(&derived, "this"), "{base = <unassigned>, own = <unassigned>, name = <unassigned>}");
    assert_eq!(changes(&derived, "this.own"), ["4", "5"]);
    assert_eq!(changes(&derived, "this.name"), [r#""x""#]);
    assert_eq!(changes(&chosen, "this.name"), [r#""a""#]);
    assert_eq!(changes(&chosen, "this.count"), ["0", "1"]);
    assert_eq!(changes(&project.frame("Helped::Helped@1"), "this.right"), ["3", "4"]);
    let in_loop = project.frame("in_loop@1");
    assert_eq!(changes(&in_loop, "point"), ["{x = <unassigned>, y = 5}"; 2]);
    assert_eq!(changes(&in_loop, "point.x"), ["6"; 2]);
    assert_eq!(changes(&project.frame("in_place@1"), "wide.second"), ["2"]);
}
