//! Requests that schemathesis makes from the OpenAPI document, on a server with a real run.

use std::fmt::Write;
use std::fs;

use anyhow::Result;
use backstory_bench::Server;

use super::site::Site;
use crate::workbench::{Workbench, output_of};

#[derive(clap::Args)]
pub struct Plan {
    /// Random requests for each operation
    #[arg(long, default_value_t = 40)]
    examples: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

const SCHEMATHESIS: &str = "schemathesis==4.32.5";
/// A request that fits the schema may still name no frame, so it need not be accepted.
const CHECKS: &str = "not_a_server_error,status_code_conformance,content_type_conformance,\
                      response_schema_conformance,unsupported_method";

/// Random names would all be refused, and no answer's schema would be put to the test. An empty one is unset.
const NAMES: &[(&str, &str)] = &[
    ("run", r#"["", "warehouse"]"#),
    ("test", r#"["", "", "a_day"]"#),
    ("id", r#"["deliver@2", "shift@1", "deliver@-1"]"#),
    ("a", r#"["deliver@1", "shift@1"]"#),
    ("b", r#"["deliver@2", "shift@2"]"#),
    ("fn", r#"["deliver", "shift"]"#),
    ("match", r#"["deliver", "a_day"]"#),
    ("file", r#"["warehouse.rs"]"#),
    ("line", "[20, 21, 23, 33]"),
    ("expr", r#"["state", "stock.last"]"#),
    ("where", r#"["", "state > 9"]"#),
    ("show", r#"["", "state"]"#),
    ("find", r#"["7", "no such shelf"]"#),
    ("sql", r#"["SELECT * FROM frames"]"#),
];

fn settings() -> Result<String> {
    let mut text = String::from("[parameters]\n");
    for (name, _) in NAMES {
        for place in ["path", "query", "body"] {
            writeln!(text, r#""{place}.{name}" = {{ dictionary = "{name}", probability = 0.9 }}"#)?;
        }
    }
    for (name, values) in NAMES {
        writeln!(text, "[dictionaries.{name}]\nvalues = {values}")?;
    }
    Ok(text)
}

pub fn run(workbench: &Workbench, plan: &Plan) -> Result<bool> {
    let tools = workbench.folder.join(SCHEMATHESIS.replace("==", "-"));
    let program = tools.join("bin/schemathesis");
    if !program.exists() {
        output_of(workbench.command(&workbench.folder, &["python3", "-m", "venv"]).arg(&tools))?;
        output_of(workbench.command(&tools, &[tools.join("bin/pip")]).args(["install", SCHEMATHESIS]))?;
    }
    let site = Site::new(workbench, "schema")?;
    fs::write(site.folder.join("backstory.toml"), "label = 'warehouse'")?;
    fs::write(site.folder.join("schemathesis.toml"), settings()?)?;
    site.record(20)?;

    let server = Server::start(&mut site.backstory(&[]))?;
    let mut command = site.command(&[&program.to_string_lossy(), "run", "--checks", CHECKS]);
    command.arg(format!("http://127.0.0.1:{}/openapi.json", server.port())).env("NO_PROXY", "127.0.0.1");
    command.args(["--phases=coverage,fuzzing", "--continue-on-failure", "--max-redirects=0"]);
    command.args([format!("--max-examples={}", plan.examples), format!("--seed={}", plan.seed)]);
    Ok(command.status()?.success())
}
