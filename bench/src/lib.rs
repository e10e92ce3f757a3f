//! Drives the `backstory` command from outside, for the benchmarks and the end-to-end tests.

mod output;
mod server;
mod terminal;

pub use output::{first_difference, steady};
pub use server::{Reply, Server};
pub use terminal::Terminal;
