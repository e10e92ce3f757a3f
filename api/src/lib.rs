//! The doors to the questions: HTTP and the command line.
//!
//! Both are built from [`backstory_query::QUESTIONS`], and neither knows how an answer is computed.

pub mod command;
pub mod http;
mod openapi;

/// The run to ask when a request names none.
pub fn default_run() -> Option<String> {
    std::env::var("BACKSTORY_RUN").ok().filter(|run| !run.is_empty())
}
