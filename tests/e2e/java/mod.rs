//! Java, on the JDK on PATH and those in `OTHER_JDKS`.

mod builds;
mod endings;
mod flow;
mod jars;
mod jdks;
mod kotlin;
mod repro;
mod rewriting;
mod runners;
mod threads;
mod tools;
mod values;
