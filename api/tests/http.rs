//! The server, asked over loopback.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use backstory_api::Service;
use backstory_api::http::{Server, Token};
use backstory_query::QUESTIONS;
use backstory_store::model::*;
use backstory_store::{Ending, RunInfo, Store};
use serde_json::Value as Json;
use tempfile::TempDir;

struct Served {
    _folder: TempDir,
    store: Store,
    address: SocketAddr,
}

struct Reply {
    status: u16,
    media_type: String,
    body: String,
}

impl Reply {
    fn json(&self) -> Json {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {}", self.body))
    }

    #[track_caller]
    fn assert_problem(&self, status: u16) {
        assert_eq!(
            (self.status, self.media_type.as_str()),
            (status, "application/problem+json"),
            "{}",
            self.body
        );
        let problem = self.json();
        assert!(problem["detail"].is_string() && problem["hint"].is_string() && problem["status"] == status);
        assert!(self.body.len() <= 2_000);
    }
}

impl Served {
    fn start() -> Self {
        Self::with(None)
    }

    fn with(token: Option<Token>) -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let server = Server::bind(([127, 0, 0, 1], 0).into(), token).unwrap();
        let (address, served) = (server.address(), store.clone());
        std::thread::spawn(move || server.serve(Service::new(move || Ok(served.clone()))));
        Self { _folder: folder, store, address }
    }

    /// Records one call of `shop::café(guests = GUESTS)`, and gives the run's id.
    fn record(&self, guests: &str) -> String {
        let mut writer =
            self.store.begin(RunInfo { label: Some(format!("for {guests}")), ..RunInfo::default() }).unwrap();
        let file = writer.file(SourceFile { path: "lib.rs".into(), package: None, text: None });
        let language = Language::Rust;
        let function = writer.function(Function { name: "shop::café".into(), file, line: 1, language });
        let variable = writer.variable(Variable {
            function,
            name: "guests".into(),
            type_name: None,
            role: Role::Argument,
            line: 1,
        });
        let entry = writer.point(Point {
            function,
            kind: PointKind::Entry,
            file,
            line: 1,
            variables: vec![variable],
        });
        let process = writer.process(Process::default());
        let thread = writer.thread(Thread { process, name: "main".into(), test: None, parent: None });
        let (kind, type_name) = (ShapeKind::Int, "u8".into());
        let shape =
            writer.shape(Shape { kind, language, type_name, label: String::new(), fields: Vec::new() });
        let value = writer.node(Node { shape, text: guests, children: &[], cut_from: None, seen: Step(1) });
        let frame = Frame {
            id: FrameId(1),
            function,
            entry,
            thread,
            caller: None,
            caller_line: 0,
            depth: 0,
            end: Step(1),
            outcome: OutcomeKind::Return,
            value: None,
            path: writer.path(function, &[]),
        };
        writer.frame(frame, &[], &[Change { step: Step(1), variable, value, object: 0, contended: false }]);
        writer.seal(Ending { exit: Some(0), complete: true }).unwrap().id
    }

    fn send(&self, method_and_path: &str, headers: &str, body: &str) -> Reply {
        let length = body.len();
        self.exchange(&format!("{method_and_path} HTTP/1.1\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n{body}"))
    }

    fn exchange(&self, request: &str) -> Reply {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        let media_type =
            head.lines().find_map(|line| line.strip_prefix("content-type: ")).unwrap_or_default();
        Reply { status: head[9..12].parse().unwrap(), media_type: media_type.into(), body: body.into() }
    }

    fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &format!("Host: {}\r\n", self.address), "")
    }

    fn post(&self, path: &str, body: &str) -> Reply {
        self.send(&format!("POST {path}"), &format!("Host: {}\r\n", self.address), body)
    }
}

fn guests(frame: &Json) -> &str {
    frame["args"][0]["value"]["text"].as_str().unwrap()
}

#[test]
fn sees_runs_that_are_recorded_and_removed_later() {
    let served = Served::start();
    assert_eq!(served.get("/runs").json()["runs"], Json::Array(Vec::new()));
    served.get("/tests").assert_problem(404);

    let (first, second) = (served.record("2"), served.record("5"));
    assert_eq!(served.get("/runs").json()["runs"][0]["id"], second);
    assert_eq!(guests(&served.get("/frames/caf%C3%A9@1").json()), "5");
    assert_eq!(guests(&served.get("/frames/caf%C3%A9@1?run=for+2").json()), "2");
    assert_eq!(guests(&served.get(&format!("/frames/{first}-1")).json()), "2");

    served.store.remove(&first).unwrap();
    served.get(&format!("/frames/{first}-1")).assert_problem(404);
}

#[test]
fn takes_parameters_in_the_query_or_the_body() {
    let served = Served::start();
    served.record("2");
    let by_query = served.get("/frames?fn=shop::caf%C3%A9&limit=1&fold=false&test=");
    assert_eq!((by_query.status, by_query.media_type.as_str()), (200, "application/json"));
    let body = "\u{feff}{\"fn\": \"shop::café\",\r\n \"limit\": 1, \"test\": null}\r\n";
    assert_eq!(served.post("/frames?fold=false", body).body, by_query.body);

    let text = served.post("/frames/caf%C3%A9@-1/eval", r#"{"expr": "guests", "step": 1, "format": "text"}"#);
    assert_eq!(text.media_type, "text/plain; charset=utf-8");
    assert!(text.body.contains("guests = 2"), "{}", text.body);
}

#[test]
fn bad_requests_get_a_problem() {
    let served = Served::start();
    served.record("2");
    let long = format!("/frames?fn={}", "%01".repeat(1_900));
    for (path, status) in [
        ("/frames", 400),
        ("/frames?fn=a&colour=red", 400),
        ("/frames?fn=a&fn=b", 400),
        ("/frames?fn=a&limit=-1", 400),
        ("/tests?budget=499", 400),
        ("/tests?format=xml", 400),
        ("/frames/%FF", 400),
        ("/frames?fn=nothing", 404),
        ("/frames/x/y/z", 404),
        (&long, 404),
    ] {
        served.get(path).assert_problem(status);
    }
    for body in ["{}", "SELECT 1", "[]", r#"{"sql": ["SELECT 1"]}"#] {
        served.post("/sql", body).assert_problem(400);
    }
    served.get("/verdict?hypothesis=a&status=open").assert_problem(405);
    served.send("DELETE /runs", "Host: localhost\r\n", "").assert_problem(405);
}

#[test]
fn a_web_page_cannot_read_a_recording() {
    let served = Served::start();
    for headers in [
        "",
        "Host: shop.example\r\n",
        "Host: localhost.shop.example:7171\r\n",
        "Host: localhost:7171\r\nOrigin: https://shop.example\r\n",
        "Host: localhost:7171\r\nOrigin: http://localhost:3000\r\n",
        "Host: localhost:7171\r\nOrigin: null\r\n",
        "Host: localhost:7171\r\nSec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: script\r\n",
    ] {
        for path in ["GET /runs", "GET /", "POST /sql", "POST /mcp", "GET /nowhere"] {
            served.send(path, headers, "").assert_problem(403);
        }
    }
    for headers in
        ["Host: LocalHost\r\n", "Host: [::1]:80\r\n", "Host: 127.0.0.1:9\r\nOrigin: http://127.0.0.1:9\r\n"]
    {
        assert_eq!(served.send("GET /runs", headers, "").status, 200, "{headers}");
    }
}

#[test]
fn a_token_is_demanded_off_loopback_and_then_on_every_route() {
    let refusal = Server::bind(([0, 0, 0, 0], 0).into(), None).err().unwrap().text();
    assert!(refusal.contains("needs a token") && refusal.contains("BACKSTORY_TOKEN"), "{refusal}");
    assert!(Token::new("short").is_err() && Token::new("two words of enough length").is_err());

    let served = Served::with(Some(Token::new("\u{feff}0123456789abcdef\r\n").unwrap()));
    for wrong in
        ["", "Authorization: Bearer 0123456789abcde\r\n", "Authorization: Basic 0123456789abcdef\r\n"]
    {
        for path in ["GET /runs", "GET /", "POST /mcp", "GET /nowhere"] {
            served.send(path, &format!("Host: localhost\r\n{wrong}"), "").assert_problem(401);
        }
    }
    let headers = "Host: builds.example\r\nAuthorization: bearer 0123456789abcdef\r\n";
    let from = |origin: &str| served.send("GET /runs", &format!("{headers}Origin: {origin}\r\n"), "").status;
    assert_eq!(served.send("GET /runs", headers, "").status, 200);
    assert_eq!((from("https://builds.example"), from("https://shop.example")), (200, 403));
}

#[test]
fn the_page_needs_no_token_and_its_questions_stay_out_of_the_journal() {
    let guarded = Served::with(Some(Token::new("0123456789abcdef").unwrap()));
    let page = guarded.get("/ui?frame=k7q2m-1");
    assert_eq!((page.status, page.media_type.as_str()), (200, "text/html; charset=utf-8"));
    guarded.get("/ui/../runs").assert_problem(401);

    let served = Served::start();
    served.record("2");
    let entries = || served.get("/journal?format=text").body.matches("functions").count();
    assert_eq!(
        served.send("GET /functions", "Host: localhost\r\nBackstory-Journal: off\r\n", "").status,
        200
    );
    assert_eq!(entries(), 0);
    served.get("/functions");
    assert!(entries() > 0);
}

#[test]
fn a_large_or_slow_request_is_refused_and_holds_up_no_other() {
    let served = Served::start();
    let head = |path: &str, length: usize| {
        format!("POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n")
    };
    served.exchange(&head("/sql", 2 << 20)).assert_problem(413);
    served.exchange(&head("/mcp", 2 << 20)).assert_problem(413);

    let mut silent = TcpStream::connect(served.address).unwrap();
    silent.write_all(b"GET /runs HTTP/1.1\r\n").unwrap();
    std::thread::scope(|scope| {
        let slow: Vec<_> = (0..16).map(|_| scope.spawn(|| served.exchange(&head("/sql", 100)))).collect();
        assert_eq!(served.get("/runs").status, 200);
        slow.into_iter().for_each(|client| client.join().unwrap().assert_problem(408));
    });
    assert_eq!(silent.read(&mut [0]).unwrap(), 0, "the server closes a connection that says nothing");
}

#[test]
fn a_port_in_use_is_named() {
    let first = Server::bind(([127, 0, 0, 1], 0).into(), None).unwrap();
    let port = first.address().port();
    let message = Server::bind(first.address(), None).err().unwrap().text();
    assert!(message.contains(&format!("Port {port} is in use")) && message.contains("--port 0"), "{message}");
}

#[test]
fn the_guide_and_the_openapi_document_cover_every_question() {
    let served = Served::start();
    let (guide, document) = (served.get("/").body, served.get("/openapi.json"));
    assert!(guide.len() < 400 * 3, "the guide has {} bytes", guide.len());
    let api = document.json();
    for question in QUESTIONS {
        let last_word = question.route.rsplit('/').next().unwrap().replace("{id}", "ID");
        assert!(guide.contains(&format!("/{last_word}")), "{}", question.route);
        let entry = &api["paths"][question.route];
        let in_body = &entry["post"]["requestBody"]["content"]["application/json"]["schema"]["properties"];
        let (in_route, others) =
            (entry["parameters"].as_array().unwrap().len(), in_body.as_object().unwrap().len());
        assert_eq!(in_route + others, question.params().count());
        assert_eq!(
            entry["get"]["parameters"].as_array().map(Vec::len),
            (!question.writes()).then_some(others)
        );
    }
    let refusal = served.get(&format!("/runs?run={}", "a".repeat(70_000))).status;
    assert!(api["paths"]["/runs"]["get"]["responses"][refusal.to_string()].is_object(), "{refusal}");
    let references: Vec<_> = document.body.split("\"$ref\":\"#").skip(1).collect();
    assert!(references.len() > QUESTIONS.len());
    for reference in references {
        let pointer = reference.split('"').next().unwrap();
        assert!(api.pointer(pointer).is_some(), "{pointer}");
    }
}
