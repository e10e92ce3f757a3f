//! MCP, through the official Python client.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::LazyLock;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::harness::*;

/// The client needs a later Python than the oldest that is recorded, so it does not use `python()`.
static CLIENT_PYTHON: LazyLock<Result<String, String>> = LazyLock::new(|| virtualenv("python3", "mcp"));

macro_rules! require_client {
    () => {
        if let Err(why) = &*CLIENT_PYTHON {
            return skip(&format!("no MCP client: {why}"));
        }
    };
}

struct Client {
    child: Child,
    replies: Lines<BufReader<ChildStdout>>,
    /// The protocol's `version`, the `instructions` and the `tools`.
    server: Value,
}

impl Client {
    /// `server` is a URL or a command.
    fn connect(project: &Project, handshake: &str, server: &[&str]) -> Self {
        let script = format!("{REPOSITORY}/tests/programs/mcp/client.py");
        let words = [&[CLIENT_PYTHON.as_ref().unwrap().as_str(), &script, handshake], server].concat();
        let mut command = project.command(&words);
        let mut child = command
            .env("NO_PROXY", "127.0.0.1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut client = Self { child, replies, server: Value::Null };
        client.server = client.receive();
        client
    }

    fn receive(&mut self) -> Value {
        serde_json::from_str(&self.replies.next().expect("the client failed").unwrap()).unwrap()
    }

    fn send(&mut self, tool: &str, arguments: Value, cancel_at: Option<&str>) -> Value {
        writeln!(self.child.stdin.as_mut().unwrap(), "{}", json!([tool, arguments, cancel_at])).unwrap();
        self.receive()
    }

    #[track_caller]
    fn text(&mut self, tool: &str, arguments: Value, is_error: bool) -> String {
        let result = self.send(tool, arguments, None);
        assert_eq!(result["isError"] == true, is_error, "{result}");
        // Some clients would show the model that in place of the text.
        assert!(result.get("structuredContent").is_none());
        result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{result}")).to_owned()
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.text(tool, arguments, false)
    }

    #[track_caller]
    fn refused(&mut self, tool: &str, arguments: Value, cause: &str) {
        has(&self.text(tool, arguments, true), cause);
    }

    fn tool(&self, name: &str) -> Option<&Value> {
        items(&self.server["tools"]).iter().find(|tool| tool["name"] == name)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        _ = self.child.wait();
    }
}

#[track_caller]
fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// The first request that a reply offers with `part` in it.
#[track_caller]
fn offer<'a>(reply: &'a str, part: &str) -> &'a str {
    let mut offers = reply.lines().filter_map(|line| Some(&line[line.find("GET /")?..]));
    offers.find(|offer| offer.contains(part)).unwrap_or_else(|| panic!("no offer of {part} in:\n{reply}"))
}

#[test]
fn from_a_failing_test_to_the_evidence_of_a_bug_in_a_published_crate() {
    require_client!();
    let project = Project::copy_of("examples/suggest");
    let mut client = Client::connect(&project, "auto", &[BACKSTORY, "mcp"]);
    client.refused("brief", json!({}), "hint:");

    let brief = client.call("test", json!({"include": "strsim"}));
    has(&brief, "1. generic_jaro");
    has(&client.call("get", json!({"path": offer(&brief, "GET /frames/")})), "returned");

    let hypothesis = "the transpositions depend on the order";
    let arguments = json!({
        "fn": "generic_jaro", "where": "len(a.0) == 8", "show": "end(matches), end(transpositions)",
        "hypothesis": hypothesis,
    });
    let calls = client.call("frames", arguments);
    has(&calls, "end(matches) = 8.0, end(transpositions) = 1.0");
    let (_, id) = calls.split_once("end(matches) = 8.0, end(transpositions) = 2.0 [").expect(&calls);
    let id = id.split(']').next().unwrap();

    let verdict =
        |evidence: String| json!({"hypothesis": hypothesis, "status": "confirmed", "evidence": evidence});
    client.refused("verdict", verdict(format!("transpositions == 1 at {id} end")), "2.0");
    client.refused("get", json!({"path": "/verdict?hypothesis=h1&status=refuted"}), "verdict");
    client.call("verdict", verdict(format!("transpositions == 2 at {id} end")));
    let journal = client.call("get", json!({"path": "/journal"}));
    [hypothesis, "confirmed"].iter().for_each(|part| has(&journal, part));
    has(&client.call("rerun", json!({"id": id})), "generic_jaro");
}

#[test]
fn both_handshakes_work_over_both_transports() {
    require_client!();
    let project = Project::copy_of("examples/meeting-room");
    project.record(&["cargo", "test"]).exited(101);
    let http = project.serve();
    let url = format!("http://127.0.0.1:{}/mcp", http.port());
    for (handshake, version) in [("auto", "2026-07-28"), ("legacy", "2025-11-25")] {
        for server in [&[BACKSTORY, "mcp", "--read-only"][..], &[&url]] {
            let mut client = Client::connect(&project, handshake, server);
            assert_eq!(client.server["version"], version);
            assert!(client.server["instructions"].is_string());
            has(&client.call("frame", json!({"id": "merge@-1"})), "args: spans");
            assert!(client.call("brief", json!({"budget": 500})).len() <= 2_000);

            // Neither server may record.
            assert!(client.tool("test").is_none() && client.tool("rerun").is_none());
            client.refused("test", json!({}), "--allow-record");
            assert_eq!(project.runs().len(), 1);
        }
    }
}

#[test]
fn a_models_mistakes_get_answers_that_it_can_use() {
    require_client!();
    let project = Project::copy_of("examples/meeting-room");
    project.record(&["cargo", "test"]).exited(101);
    let mut client = Client::connect(&project, "auto", &[BACKSTORY, "mcp"]);
    client.refused("frames", json!({"fn": "merg"}), "merge");
    client.refused("frames", json!({"function": "merge"}), "It takes fn,");
    client.refused("get", json!({"path": "/error"}), "/errors");
    client.refused("rerun", json!({}), "`id` is required");
    has(client.send("step", json!({}), None)["protocolError"].as_str().unwrap(), "frames");
    client.call("lines", json!({"file": "lib.rs", "line": "32", "where": null}));
    has(&client.call("get", json!({"path": "frames/merge@-1/eval?expr=len(spans) * 0+41+1"})), "42");

    // Nothing that a request says becomes a command, an option or code.
    client.refused("test", json!({"command": "touch made"}), "backstory.toml");
    client.refused("test", json!({"max-steps": 1000}), "no parameter");
    for name in ["x; touch made", "$(touch made)", "--config=build.rustc='made'"] {
        client.text("test", json!({"name": name}), true);
    }
    client.refused("rerun", json!({"id": "merge@1", "at": 30, "exec": "open('made', 'w')"}), "--allow-exec");
    assert!(client.tool("rerun").unwrap()["inputSchema"]["properties"].get("exec").is_none());
    assert!(!project.path("made").exists());
}

#[test]
fn the_tools_are_few_short_and_marked() {
    require_client!();
    let client = Client::connect(&Project::empty(), "auto", &[BACKSTORY, "mcp", "--allow-exec"]);
    let tools = items(&client.server["tools"]);
    assert!(tools.len() <= 10);
    // Such JSON takes about four bytes a token.
    let bytes = client.server["tools"].to_string().len();
    assert!(bytes <= 2_500 * 7 / 2, "{bytes} bytes");
    let writers = tools.iter().filter(|tool| tool["annotations"]["readOnlyHint"] == false);
    assert_eq!(writers.map(|tool| &tool["name"]).collect::<Vec<_>>(), ["test", "verdict", "rerun"]);
    assert!(client.tool("rerun").unwrap()["inputSchema"]["properties"]["exec"].is_object());
}

#[test]
fn cancelling_a_hung_test_ends_it_and_keeps_its_recording() {
    require_client!();
    let project = Project::empty();
    project.write("Cargo.toml", "package.name = 'hangs'\npackage.edition = '2021'\n[workspace]\n");
    project.write(
        "src/lib.rs",
        "#[test]\nfn waits() {\n    let parcels = 3;\n    std::fs::write(\"waiting\", parcels.to_string()).unwrap();\n    loop { std::thread::park() }\n}\n",
    );
    let mut client = Client::connect(&project, "auto", &[BACKSTORY, "mcp"]);
    assert_eq!(client.send("test", json!({"name": "waits"}), Some("waiting"))["cancelled"], true);
    eventually("the run is sealed", || !project.runs().is_empty());
    let history = client.call("frames", json!({"fn": "waits"}));
    ["parcels = 3", "unfinished"].iter().for_each(|part| has(&history, part));
}

/// The lines with which a client begins, and has a command of backstory.toml recorded.
fn requests_to_run(command: &str) -> String {
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "sh", "version": "1"}});
    let call = json!({"name": "test", "arguments": {"command": command}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ];
    messages.map(|message| format!("{message}\n")).concat()
}

#[test]
fn sigterm_ends_the_server_once_its_recording_is_sealed() {
    let project = Project::empty();
    project.write(
        "hangs.rs",
        "fn main() {\n    let parcels = 3;\n    std::fs::write(\"waiting\", parcels.to_string()).unwrap();\n    loop { std::thread::park() }\n}\n",
    );
    project.run(&[rustc(), "-g", "hangs.rs"]).succeeded();
    project.write("backstory.toml", "commands.hangs = ['./hangs']");
    let mut server = project.command(&[BACKSTORY, "mcp"]);
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    // It stays open, since the end of the input would end the server too.
    let mut input = server.stdin.take().unwrap();
    input.write_all(requests_to_run("hangs").as_bytes()).unwrap();
    eventually("the program hangs", || project.path("waiting").exists());
    kill(Pid::from_raw(server.id() as i32), Signal::SIGTERM).unwrap();
    assert!(server.wait().unwrap().success());
    assert_eq!(changes(&project.frame("main@1"), "parcels"), ["3"]);
}

#[test]
fn a_slow_test_is_answered_after_the_input_has_ended() {
    let project = Project::empty();
    project.write("backstory.toml", "commands.slow = ['sh', '-c', 'sleep 6; echo finished at last']");
    project.write("requests", &requests_to_run("slow"));
    let replies = project.run(&["sh", "-c", r#""$0" mcp <requests"#, BACKSTORY]).succeeded().stdout;
    has(&replies, "| finished at last");
}

#[test]
fn the_help_is_short_and_names_real_commands() {
    let project = Project::empty();
    let (help, list) = (project.ask_text(&["--help"]), project.ask_text(&["help"]));
    assert!(help.len() < 400 * 3, "{} bytes", help.len());
    let after_name = help.lines().filter_map(|line| line.strip_prefix("  backstory ")?.split(' ').next());
    let listed = help.lines().find_map(|line| line.strip_prefix("More questions: ")).unwrap().split(' ');
    after_name.chain(listed).for_each(|command| has(&list, &format!("\n  {command} ")));
}
