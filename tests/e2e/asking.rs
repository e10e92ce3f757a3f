//! The questions and the store's upkeep, from a terminal.

use std::process::Stdio;

use crate::harness::*;

fn recorded_till() -> Project {
    let project = Project::rust_test("till");
    project.record(&["./till"]).exited(101);
    project
}

#[test]
fn a_subcommand_prints_its_routes_body() {
    let project = recorded_till();
    let server = project.serve();
    for (words, path) in [
        (&["frames", "net", "--limit", "1"][..], "/frames?fn=net&limit=1"),
        (&["caller", "net@-1", "--fold", "false"], "/frames/net@-1/caller?fold=false"),
        (&["eval", "total@2", "prices[-1]"], "/frames/total@2/eval?expr=prices%5B-1%5D"),
        (&["frames", "nothing"], "/frames?fn=nothing"),
    ] {
        let printed = project.backstory(&[words, &["--json"]].concat()).stdout;
        assert_eq!(printed, server.get(path).unwrap().body);
    }
}

#[test]
fn a_shell_can_run_every_command_that_a_reply_offers() {
    let project = recorded_till();
    let mut waiting = vec!["tests".to_owned(), "functions".to_owned(), "frames net --limit 1".to_owned()];
    let mut asked = Vec::new();
    while let Some(words) = waiting.pop() {
        let reply = project.run(&["sh", "-c", &format!("\"$0\" {words}"), BACKSTORY]).succeeded().stdout;
        asked.push(words);
        let offers = reply.lines().filter_map(|line| Some(line.split_once(": backstory ")?.1.to_owned()));
        waiting.extend(offers.filter(|words| !asked.contains(words)));
    }
    for question in ["frame ", "caller ", "tree ", "eval "] {
        assert!(asked.iter().any(|words| words.starts_with(question)), "{asked:?}");
    }
}

#[test]
fn sql_comes_in_pages() {
    let project = recorded_till();
    let server = project.serve();
    let query = "SELECT range AS n, repeat('x', 20) FROM range(200) ORDER BY n";
    let mut page = project.ask(&["sql", query, "--budget=500"]);
    let mut numbers = Vec::new();
    loop {
        numbers.extend(items(&page["rows"]).iter().map(|row| row[0].as_u64().unwrap()));
        let Some(next) = page["next"].as_str() else { break };
        page = server.json(next).unwrap();
    }
    assert_eq!(numbers, Vec::from_iter(0..200));
    assert!(project.ask_text(&["sql", "SHOW TABLES"]).contains("frames"));
    project.backstory(&["sql", "DROP VIEW frames"]).exited(2);
}

#[test]
fn the_environment_names_the_default_run() {
    let project = recorded_till();
    let first = project.runs()[0]["id"].as_str().unwrap().to_owned();
    project.record(&["./till", "sums"]).succeeded();
    assert_eq!(project.calls("total"), 1);
    assert_eq!(project.with_env("BACKSTORY_RUN", &first).calls("total"), 2);
}

#[test]
fn rm_and_clean_remove_runs() {
    let project = Project::rust_test("till");
    let [oldest, middle, latest] = [(); 3].map(|()| project.record(&["./till"]).run_id().to_owned());
    assert!(project.ask_text(&["rm", &middle]).contains(&middle));
    project.backstory(&["rm", &middle]).failed().said(&[&middle, "backstory runs"]);
    project.ask_text(&["clean"]);
    assert_eq!(project.runs().len(), 2);
    assert!(project.ask_text(&["clean", "--max-size", "1 kB"]).contains(&oldest));
    assert_eq!(project.runs().iter().map(|run| &run["id"]).collect::<Vec<_>>(), [&latest]);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let project = Project::empty();
    assert!(project.ask_text(&["completions", "bash"]).contains("--hypothesis"));
    for words in [&[BACKSTORY, "runs"][..], &[BACKSTORY, "completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = project.command(words).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}
