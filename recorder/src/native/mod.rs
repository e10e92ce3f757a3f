//! Rust, C and C++ on x86-64 Linux: plans a binary's probes from its debug information, and reads
//! values from the bytes that they copy.

pub mod debug;
pub mod doctests;
pub mod plan;
pub mod types;
pub mod values;
