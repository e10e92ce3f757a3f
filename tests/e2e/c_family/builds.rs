use super::{Compiler, assert_arguments, assert_results, programs};
use crate::harness::{Project, changes};

with_each_compiler!(
    debug_information_is_found_wherever_it_is_kept,
    sources_are_found_under_other_names,
    a_build_that_cannot_be_recorded_runs_untouched
);

#[track_caller]
fn assert_recorded(project: &Project, file: &str) {
    project.record_unchanged(&["./program"]).exited(12);
    let arguments = [("this", "{inner = {extra = 3}}"), ("pair", "{left = 1, right = 2}")];
    assert_arguments(project, "sums::Outer::total", &arguments);
    assert_results(project, &[("doubled", "12")]);
    let frame = project.frame("total@1");
    assert_eq!((&frame["file"], &frame["steps"][1]["source"]), (&file.into(), &"return sum;".into()));
}

fn debug_information_is_found_wherever_it_is_kept(compiler: Compiler) {
    for options in [
        "-gdwarf-4",
        "-gdwarf-5 -gz=zlib",
        "&& objcopy --compress-debug-sections=zstd program",
        "-gdwarf-5 -gsplit-dwarf",
        "-gdwarf-4 -gsplit-dwarf && dwp -e program && rm *.dwo",
        "-gdwarf-4 -fdebug-types-section",
        "-gdwarf-5 -fdebug-types-section",
        "-gdwarf-4 -fdebug-types-section -gsplit-dwarf",
        "-gdwarf-5 -fdebug-types-section -gsplit-dwarf",
        "&& objcopy --only-keep-debug program apart && strip program && objcopy --add-gnu-debuglink=apart program",
        "-fsanitize=undefined",
    ] {
        println!("{options}");
        assert_recorded(&compiler.built("nested.cpp", options), "nested.cpp");
    }
}

fn sources_are_found_under_other_names(compiler: Compiler) {
    for options in ["-ffile-prefix-map=$PWD=.", "-fdebug-prefix-map=$PWD=/built/elsewhere -gsplit-dwarf"] {
        assert_recorded(&compiler.built("nested.cpp", options), "nested.cpp");
    }
    let project = programs();
    let folder = r#""$(printf 'old caf\351')""#;
    project
        .run(&["sh", "-c", &format!("mkdir {folder} && mv nested.cpp {folder} && ln -s {folder} link")])
        .succeeded();
    for path in [folder, "link"] {
        compiler.build(&project, &format!("{path}/nested.cpp"), "");
        assert_recorded(&project, r"old caf\xe9/nested.cpp");
    }
}

fn a_build_that_cannot_be_recorded_runs_untouched(compiler: Compiler) {
    for (options, reason) in [
        ("-O2 -fno-inline", "compiled with optimisation"),
        ("-static", "linked statically"),
        ("-s", "no debug information"),
        ("-fsanitize=address", "AddressSanitizer"),
        ("-fsanitize=thread", "ThreadSanitizer"),
        ("-fno-exceptions -fno-asynchronous-unwind-tables", "-fasynchronous-unwind-tables"),
    ] {
        let recorded = compiler.built("nested.cpp", options).record_unchanged(&["./program"]).exited(12);
        recorded.said(&[reason]);
    }
}

#[test]
fn an_aligned_frame_that_grows_keeps_its_locals() {
    require!("clang");
    let source = "void add(int *to, int n) { *to += n; }
        int f(int n) {
            _Alignas(64) int sums[2] = {0, 0};
            GROWN;
            int k = n * 2;
            room[0] = 1;
            k += room[0];
            add(&k, 3);
            add(sums, k);
            return k;
        }
        int main(void) { return f(3) != 10; }";
    for grown in ["int room[n]", "int *room = __builtin_alloca(n * 4)"] {
        for options in ["", "-fstack-clash-protection -fstack-protector-all"] {
            let project = Project::empty();
            project.write("aligned.c", &source.replace("GROWN", grown));
            Compiler::Clang.build(&project, "aligned.c", options);
            project.record_unchanged(&["./program"]).succeeded();
            assert_arguments(&project, "f", &[("n", "3")]);
            let frame = project.frame("f@1");
            assert_eq!(changes(&frame, "k"), ["6", "7", "10"], "{grown} {options}");
            assert_eq!(changes(&frame, "sums[0]"), ["10"], "{frame}");
        }
    }
}

#[test]
fn a_type_that_damage_has_made_endless_costs_only_its_own_values() {
    require!("gcc");
    let project = Project::empty();
    let source = "struct box { int side; };
        int area(struct box box, int *unit, int scale) { return box.side * *unit * scale; }
        int main(void) { int sides[] = {2}; return area((struct box){3}, sides, 2); }";
    project.write("area.c", source);
    project.run(&["gcc", "-g", "-dA", "-S", "area.c"]).succeeded();
    // Each pointer, array and struct is made to be of its own type.
    let (mut own, mut damaged) = (None, String::new());
    for line in project.read("area.s").lines() {
        match line.split_once("(DIE (").and_then(|(_, rest)| rest.split_once(") DW_TAG_")) {
            Some((at, "pointer_type)" | "array_type)" | "structure_type)")) => own = Some(at.to_owned()),
            Some((_, "member)")) | None => {}
            Some(_) => own = None,
        }
        damaged += &match &own {
            Some(own) if line.ends_with("DW_AT_type") => format!(".long {own}\n"),
            _ => format!("{line}\n"),
        };
    }
    project.write("area.s", &damaged);
    project.run(&["gcc", "area.s", "-o", "area"]).succeeded();
    project.record_unchanged(&["./area"]).exited(12);
    assert_results(&project, &[("area", "12")]);
    assert!(!project.frame("area@1")["args"].to_string().contains("side = 3"), "nothing was damaged");
}
