//! Pushing to a folder, and pulling from it.

use std::fs;

use super::{SECRET, files, pushed, record, suite, team};
use crate::harness::Project;

fn colleague(of: &Project) -> Project {
    Project::empty().with_env("BACKSTORY_REMOTE", of.path("team").to_str().unwrap())
}

#[test]
fn a_colleague_gets_the_same_answers_without_the_secrets() {
    require!("git");
    let project = suite();
    let (first, second) = (record(&project, "broken"), record(&project, "wobbly"));
    let said = project.ask_text(&["push", "team", "--run", "broken"]);
    assert!(said.starts_with(&format!("pushed {first} ")) && said.contains("DEPLOY_TOKEN"), "{said}");
    let said = project.ask_text(&["push", "team", "--all"]);
    assert!(said.contains(&format!("{first} is there already\npushed {second} ")), "{said}");
    let before = files(&project.path("team"));
    project.ask_text(&["push", "team", "--all", "--keep-secrets"]);
    assert_eq!(files(&project.path("team")), before);

    let other = colleague(&project);
    other.write("sub/file", "");
    other.run(&["env", "-C", "sub", crate::harness::BACKSTORY, "pull"]).succeeded();
    assert_eq!(other.runs()[0]["id"], second);
    assert!(!other.path("sub/.backstory").exists());
    assert!(other.ask_text(&["pull", "--run", "broken"]).starts_with(&format!("pulled {first}\n")));
    assert!(other.ask_text(&["pull", "--all"]).matches("is here already").count() == 2);
    let answer = |project: &Project| project.ask_text(&["frames", "check", "--run", &first]);
    assert!(answer(&project).contains(SECRET));
    let from_bundle = Project::empty();
    project.ask_text(&["export", "one.backstory", "--run", &first]);
    from_bundle.ask_text(&["import", project.path("one.backstory").to_str().unwrap()]);
    assert_eq!(answer(&other), answer(&from_bundle));
    assert!(!answer(&other).contains(SECRET));
    for text in ["text FROM value_nodes", "text FROM output", "failure FROM tests", "command FROM runs"] {
        assert!(
            !team(&other, &["sql", &format!("SELECT {text}"), "--limit=100000"]).concat().contains(SECRET)
        );
    }
    // The original is not replaced by its copy.
    project.ask_text(&["pull", "team", "--all"]);
    assert!(answer(&project).contains(SECRET));
}

#[test]
fn a_push_that_was_cut_short_is_not_seen_and_can_be_repeated() {
    require!("git");
    let project = suite();
    let whole = record(&project, "broken");
    project.ask_text(&["push", "team"]);
    let cut = record(&project, "wobbly");
    // A file where a table's folder belongs makes the push fail in the middle.
    let (table, aside) = (project.path("team/v1/tables/values"), project.path("team/aside"));
    fs::rename(&table, &aside).unwrap();
    fs::write(&table, "").unwrap();
    project.backstory(&["push", "team"]).exited(1).said(&["cannot write to team", "again"]);
    fs::remove_file(&table).unwrap();
    fs::rename(&aside, &table).unwrap();

    let other = colleague(&project);
    let runs = ["sql", "SELECT DISTINCT id FROM tests JOIN runs USING (run) ORDER BY started"];
    assert_eq!(team(&other, &runs), [&*whole]);
    other.backstory(&["pull", "--run", &cut]).exited(1).said(&["no run", "backstory team runs"]);
    project.ask_text(&["push", "team"]);
    assert_eq!(team(&other, &runs), [whole, cut]);
}

#[test]
fn a_damaged_run_is_refused_and_does_not_spoil_the_others() {
    require!("git");
    let project = suite();
    let (good, bad) = (record(&project, "broken"), record(&project, "wobbly"));
    project.ask_text(&["push", "team", "--all"]);
    let (part, manifest) =
        (pushed(&project, &bad, "tests-00000.parquet"), pushed(&project, &bad, "manifest.json"));
    let (bytes, json) = (fs::read(&part).unwrap(), fs::read_to_string(&manifest).unwrap());
    let mut flipped = bytes.clone();
    flipped[20] ^= 1;
    let other = colleague(&project);
    for (file, content, cause) in [
        (&part, Some(flipped), "checksum"),
        (&part, Some(bytes[..50].to_vec()), "tests-00000.parquet"),
        (&part, Some([&bytes[..], b"more"].concat()), "more than"),
        (&part, None, "is missing"),
        (&manifest, Some(json.replace("\"wobbly\"", "\"other\"").into()), "not the one that was pushed"),
        (&manifest, Some(json.replace("\"files\"", "\"../../files\"").into()), "outside"),
        (&manifest, Some(json.replace("\"format\": 1", "\"format\": 99").into()), "format 99"),
    ] {
        let original = fs::read(file).unwrap();
        content.map_or_else(|| fs::remove_file(file), |content| fs::write(file, content)).unwrap();
        other.backstory(&["pull", "--run", &bad]).exited(1).said(&[cause]);
        assert!(!other.path(".backstory").exists());
        let history = other.ask(&["team", "history"]);
        assert_eq!(
            (&history["runs"], &history["rows"][0][7]),
            (&1.into(), &good.as_str().into()),
            "{history}"
        );
        assert!(history["left_out"][0].as_str().unwrap().contains(&bad));
        fs::write(file, original).unwrap();
    }
    fs::remove_file(&part).unwrap();
    assert!(other.backstory(&["pull", "--all"]).exited(1).stdout.contains(&format!("pulled {good}")));
}

#[test]
fn a_wrong_remote_is_explained() {
    let project = Project::empty();
    project.write("empty/v1/runs/date=2026-01-01/run=../stray.txt", "");
    for (words, cause) in [
        (&["pull"][..], "BACKSTORY_REMOTE"),
        (&["pull", ""], "empty"),
        (&["pull", "missing"], "no such folder"),
        (&["pull", "empty"], "there are no runs in empty"),
        (&["team", "history", "--remote", "empty"], "backstory push"),
        (&["pull", "ftp://localhost/runs"], "s3://BUCKET/PREFIX"),
        (&["push", "new"], "backstory record"),
    ] {
        project.backstory(words).failed().said(&[cause]);
    }
    assert!(!project.path("new").exists() && !project.path("missing").exists());
}
