//! What a statement costs: plain, recorded, and stepped through by gdb.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::crates::Published;
use crate::figures::median;
use crate::usage::Meter;
use crate::workbench::{Executable, Workbench, executables, output_of};

const STEPPER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/step.py");

pub struct Suite<'a> {
    workbench: &'a Workbench,
    folder: PathBuf,
    binaries: Vec<Executable>,
}

/// CPU seconds.
pub struct Cost {
    pub statements: u64,
    pub plain: f64,
    /// The tested processes alone, while recorded.
    pub tested: f64,
    /// All of `backstory record`, the tested processes included.
    pub whole: f64,
}

#[derive(Default)]
pub struct Stepping {
    pub tests: usize,
    pub statements: u64,
    pub stops: u64,
    pub cpu_seconds: f64,
}

impl<'a> Suite<'a> {
    pub fn build(workbench: &'a Workbench, published: &Published) -> Result<Self> {
        let folder = published.unpack(workbench)?;
        let mut binaries =
            executables(&mut workbench.command(&folder, &["cargo", "test", "--no-run", "--tests"]))?;
        binaries.retain(|binary| binary.is_test);
        Ok(Self { workbench, folder, binaries })
    }

    /// A command that runs every test binary `times` over, each after the words in `prefix`.
    pub fn command(&self, prefix: &[String], times: usize) -> Vec<String> {
        let quoted: Vec<_> = prefix.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect();
        let script = format!(r#"for binary; do {} "$binary" || exit; done"#, quoted.join(" "));
        let files = self.binaries.iter().map(|binary| binary.file.to_string_lossy().into_owned());
        let start = ["sh".into(), "-c".into(), script, "sh".into()];
        start.into_iter().chain(std::iter::repeat_n(files, times).flatten()).collect()
    }

    pub fn run(&self, words: &[String]) -> Result<String> {
        output_of(&mut self.workbench.command(&self.folder, words))
    }

    pub fn cost(&self, repeats: u32) -> Result<Cost> {
        let (inner, outer) = (self.meter("tested")?, self.meter("whole")?);
        let tests = self.command(&inner.around(&[])?, 1);
        let [mut plain, mut tested, mut whole] = [const { Vec::new() }; 3];
        for _ in 0..repeats {
            self.run(&tests)?;
            plain.push(inner.take()?.cpu_seconds);
            self.workbench.empty_store()?;
            self.run(&outer.around(&self.workbench.recorded(&[], &tests))?)?;
            tested.push(inner.take()?.cpu_seconds);
            whole.push(outer.take()?.cpu_seconds);
            ensure!(self.workbench.latest_run()?.dropped()?.is_empty(), "a size limit cut the run");
        }
        let statements = self.statements(&self.command(&[], 1))?;
        Ok(Cost { statements, plain: median(plain), tested: median(tested), whole: median(whole) })
    }

    /// gdb would take hours over the whole suite, so it gets a sample. Its start and its reading of
    /// symbols are not counted: the script takes the time of the stepping alone.
    pub fn under_gdb(&self, sample: u32) -> Result<Stepping> {
        let mut tests = Vec::new();
        for binary in &self.binaries {
            let file = binary.file.to_string_lossy().into_owned();
            let list = self.run(&[file.clone(), "--list".into()])?;
            let names = list.lines().filter_map(|line| line.strip_suffix(": test"));
            tests.extend(names.map(|name| {
                (format!("{}::{name}", binary.target), [file.clone(), "--exact".into(), name.into()])
            }));
        }
        let mut total = Stepping::default();
        let stride = tests.len().div_ceil(sample as usize).max(1);
        for (function, command) in tests.iter().skip(stride / 2).step_by(stride) {
            let mut gdb =
                self.workbench.command(&self.folder, &["gdb", "-batch", "-nx", "-x", STEPPER, "--args"]);
            let output = output_of(gdb.args(command).env("STEP_THROUGH", function))?;
            let report = output.lines().find_map(|line| line.split_once("stepped: ")?.1.split_once(' '));
            let (stops, seconds) =
                report.with_context(|| format!("gdb did not step through {function}:\n{output}"))?;
            total.tests += 1;
            total.stops += stops.parse::<u64>()?;
            total.cpu_seconds += seconds.parse::<f64>()?;
            total.statements += self.statements(command)?;
        }
        Ok(total)
    }

    /// Counted in a run of its own, which records nothing and is not timed.
    fn statements(&self, command: &[String]) -> Result<u64> {
        let file = self.workbench.folder.join("statements");
        fs::write(&file, "")?;
        let mut counting = self.workbench.command(&self.folder, &self.workbench.recorded(&[], command));
        output_of(counting.env("BACKSTORY_COUNT_STATEMENTS", &file))?;
        fs::read_to_string(&file)?.trim().parse().context("no statements were counted")
    }

    fn meter(&self, name: &str) -> Result<Meter> {
        Meter::new(self.workbench.folder.join(format!("usage-{name}")))
    }
}
