//! The doors to the questions: HTTP, MCP, the command line and DAP.
//!
//! All are built from [`backstory_query::QUESTIONS`], and none knows how an answer is computed.

pub mod command;
pub mod dap;
pub mod http;
pub mod mcp;
mod openapi;
mod params;
mod service;
pub mod tools;

pub use service::Service;

/// The run to ask when a request names none.
pub fn default_run() -> Option<String> {
    std::env::var("BACKSTORY_RUN").ok().filter(|run| !run.is_empty())
}
