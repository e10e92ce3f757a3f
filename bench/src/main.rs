//! The benchmarks. They fetch published packages with cargo, pip, Maven and apt, and need a while.

mod crates;
mod ctest;
mod faults;
mod figures;
mod maven;
mod pypi;
mod pytest;
mod stress;
mod suites;
mod usage;
mod workbench;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use workbench::Workbench;

#[derive(Parser)]
struct Cli {
    /// The binary to measure, instead of a release build of this checkout
    #[arg(long, global = true, value_name = "FILE")]
    backstory: Option<PathBuf>,
    /// Where packages are unpacked and built [default: target/bench]
    #[arg(long, global = true, value_name = "FOLDER")]
    work: Option<PathBuf>,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Measure all that recording costs: the five that follow, in one run
    Figures,
    /// Measure what recording Rust costs, beside gdb and uftrace
    RustFigures(figures::rust::Plan),
    /// Measure what recording Python costs, beside PySnooper and VizTracer
    PythonFigures(figures::python::Plan),
    /// Measure what recording Java costs, beside stepping with JDI
    JavaFigures(figures::java::Plan),
    /// Measure what recording adds to the time of one small test
    StartFigures(figures::start::Plan),
    /// Measure time, memory, size and the speed of answers at 10 and at 100 million events
    ScaleFigures(figures::scale::Plan),
    /// Measure how long questions take on a large run, beside a breakpoint in gdb
    QuestionFigures(figures::questions::Plan),
    /// Measure the page's first view and its steps on a large run, in Chromium
    PageFigures(figures::page::Plan),
    /// Measure what `backstory ci` adds to passing suites, and the size and opening time of a bundle
    CiFigures(figures::ci::Plan),
    /// Check that published packages' test suites give the same output recorded as plain
    Suites(suites::Plan),
    /// Seed faults in published packages, and count how often the brief suspects the right function
    Faults(faults::Plan),
    /// Check what is promised under kills, a full disk, many clients and generated requests
    #[command(subcommand)]
    Stress(stress::Trial),
    /// Run a command, and add its CPU time and peak memory to a file
    #[command(hide = true)]
    Usage {
        file: PathBuf,
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
}

fn main() -> Result<ExitCode> {
    let cli = Cli::parse();
    let workbench = || Workbench::new(cli.backstory, cli.work);
    let is_good = match cli.action {
        Action::Figures => figures::recording(&workbench()?)?,
        Action::RustFigures(plan) => figures::rust::run(&workbench()?, &plan)?,
        Action::PythonFigures(plan) => figures::python::run(&workbench()?, &plan)?,
        Action::JavaFigures(plan) => figures::java::run(&workbench()?, &plan)?,
        Action::StartFigures(plan) => figures::start::run(&workbench()?, &plan)?,
        Action::ScaleFigures(plan) => figures::scale::run(&workbench()?, &plan)?,
        Action::QuestionFigures(plan) => figures::questions::run(&workbench()?, &plan)?,
        Action::PageFigures(plan) => figures::page::run(&workbench()?, &plan)?,
        Action::CiFigures(plan) => figures::ci::run(&workbench()?, &plan)?,
        Action::Suites(plan) => suites::run(&workbench()?, &plan)?,
        Action::Faults(plan) => faults::run(&workbench()?, &plan)?,
        Action::Stress(trial) => stress::run(&workbench()?, &trial)?,
        Action::Usage { file, command } => usage::run_and_report(&file, &command)?,
    };
    Ok(if is_good { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
