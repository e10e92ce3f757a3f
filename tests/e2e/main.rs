//! End to end, through the real `backstory` command, on the programs in `tests/programs`.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

#[macro_use]
mod harness;

mod asking;
mod bad_input;
mod brief;
mod c_family;
mod cargo;
mod command;
mod comparing;
mod conditions;
mod control_flow;
mod endings;
mod futures;
mod gdb;
mod generated;
mod launchers;
mod lifetimes;
mod main_job;
mod origins;
mod python;
mod repro;
mod rust_values;
mod tutorial;
