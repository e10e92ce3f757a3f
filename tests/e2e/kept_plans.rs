//! A large binary's plan is kept, and used again only while nothing that it was made from has changed.

use std::os::unix::fs::MetadataExt;

use crate::harness::*;
use crate::old_builds::date;

fn build(project: &Project, factor: u32) {
    let function = |number| {
        format!("int f{number}(int x) {{\n    int y = x * {factor};\n    y += {number};\n    return y;\n}}\n")
    };
    let functions: String = (0..600).map(function).collect();
    project.write("many.c", &(functions + "int main(void) {\n    return f7(2) == 0;\n}\n"));
    project.run(&["gcc", "-g", "-O0", "-o", "many", "many.c"]).succeeded();
}

#[test]
fn a_kept_plan_gives_the_same_history_and_is_never_stale() {
    require!("gcc");
    let project = Project::empty();
    let cache = project.path("cache");
    let project = project.with_env("XDG_CACHE_HOME", cache.to_str().unwrap());
    let file = || std::fs::read_dir(cache.join("backstory/plans")).unwrap().next().unwrap().unwrap().path();
    // A new plan is written beside the old one and renamed, so it has another inode.
    let record = |options: &[&str]| {
        let run = project.record(&[options, &["./many"]].concat()).succeeded().run_id().to_owned();
        (project.ask_text(&["frames", "f7"]).replace(&run, ""), file().metadata().unwrap().ino())
    };
    build(&project, 3);
    let first = record(&[]);
    assert!(first.0.contains("returned 13"), "{}", first.0);
    assert_eq!(record(&[]), first);

    let mut damaged = std::fs::read(file()).unwrap();
    *damaged.last_mut().unwrap() ^= 1;
    std::fs::write(file(), damaged).unwrap();
    let mended = record(&[]);
    assert!(mended.0 == first.0 && mended.1 != first.1);

    // The warning comes and goes with the file's date, and is kept with the plan.
    let is_doubted = || project.record(&["./many"]).stderr.contains("many.c is newer than many");
    date(&project, "many", -30);
    assert!(is_doubted() && is_doubted());
    date(&project, "many.c", -60);
    assert!(!is_doubted());
    let mended = record(&[]);

    project.write("many.c", &project.read("many.c").replace("y += 7;", "y += 7; // edited"));
    let edited = record(&[]);
    assert!(edited.0.contains("// edited") && edited.1 != mended.1, "{}", edited.0);

    build(&project, 5);
    let rebuilt = record(&[]);
    assert!(rebuilt.0.contains("returned 17"), "{}", rebuilt.0);

    project.record(&["--exclude", "f7", "./many"]).succeeded();
    assert!(!project.backstory(&["frames", "f7"]).stdout.contains("returned"));
    project.write("backstory.toml", "[values]\ndepth = 2\n");
    assert_ne!(record(&[]).1, rebuilt.1);
}
