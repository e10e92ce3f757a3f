//! A `backstory serve` on a free port.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

pub struct Server {
    child: Child,
    url: String,
    agent: ureq::Agent,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub body: String,
}

impl Server {
    /// `backstory` is the command, with its folder and environment but no arguments.
    pub fn start(backstory: &mut Command) -> Result<Self> {
        let child =
            backstory.args(["serve", "--port", "0"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let mut server = Self { child, url: String::new(), agent };
        let mut line = String::new();
        BufReader::new(server.child.stdout.as_mut().context("no output")?).read_line(&mut line)?;
        let url = line.split_whitespace().find(|word| word.starts_with("http://127.0.0.1:"));
        server.url =
            url.with_context(|| format!("serve printed {line:?}, not its URL"))?.trim_end_matches('/').into();
        Ok(server)
    }

    pub fn port(&self) -> &str {
        self.url.rsplit(':').next().unwrap_or_default()
    }

    /// A figure of its memory, such as `VmRSS`, from the kernel's status of it.
    pub fn memory_kib(&self, name: &str) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid()))?;
        let figure =
            status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.strip_suffix(" kB"));
        Ok(figure.context("the server has ended")?.trim().parse()?)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// `path` has its query, already encoded.
    pub fn get(&self, path: &str) -> Result<Reply> {
        let mut response = self.agent.get(format!("{}{path}", self.url)).call()?;
        Ok(Reply { status: response.status().as_u16(), body: response.body_mut().read_to_string()? })
    }

    /// The body of a request that must succeed.
    pub fn json(&self, path: &str) -> Result<serde_json::Value> {
        let reply = self.get(path)?;
        anyhow::ensure!(reply.status == 200, "GET {path}: {reply:?}");
        Ok(serde_json::from_str(&reply.body)?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
