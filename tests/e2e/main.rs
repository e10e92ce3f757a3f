//! End to end, through the real `backstory` command, on the programs in `tests/programs`.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

#[macro_use]
mod harness;

mod again;
mod agent;
mod ask;
mod asking;
mod bad_input;
mod brief;
mod bundle;
mod c_family;
mod cargo;
mod ci;
mod command;
mod comparing;
mod conditions;
mod control_flow;
mod dap;
mod endings;
mod futures;
mod gdb;
mod generated;
mod java;
mod journal;
mod kept_plans;
mod launchers;
mod lifetimes;
mod main_job;
mod mcp;
mod old_builds;
mod origins;
mod page;
mod python;
mod quoting;
mod remote;
mod replay;
mod repro;
mod rust_values;
mod tutorial;
