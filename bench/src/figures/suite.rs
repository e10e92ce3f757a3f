//! A crate's tests, and what they cost: plain, recorded, traced by uftrace and stepped through by gdb.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::crates::{PULLDOWN_CMARK, Published, REGEX_SYNTAX};
use crate::figures::median;
use crate::usage::Meter;
use crate::workbench::{Executable, Workbench, executables, output_of};

const STEPPER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/step.py");

pub struct Selection {
    published: Published,
    skipped: &'static [&'static str],
}

pub const MARKDOWN: Selection = Selection { published: PULLDOWN_CMARK, skipped: &[] };
/// The tests that are left out go through all of Unicode, and would outweigh the rest a hundredfold.
pub const REGEX: Selection = Selection {
    published: REGEX_SYNTAX,
    skipped: &["class_bracketed", "codepoint", "parse_hex_", "literal::tests::huge"],
};

pub struct Suite<'a> {
    selection: &'a Selection,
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
    /// All of `uftrace record`, with the arguments and results of the crate's own functions.
    pub uftrace: f64,
}

#[derive(Default)]
pub struct Stepping {
    pub tests: usize,
    pub statements: u64,
    pub stops: u64,
    pub cpu_seconds: f64,
}

impl<'a> Suite<'a> {
    pub fn build(workbench: &'a Workbench, selection: &'a Selection) -> Result<Self> {
        let folder = selection.published.unpack(workbench)?;
        let mut binaries =
            executables(&mut workbench.command(&folder, &["cargo", "test", "--no-run", "--tests"]))?;
        binaries.retain(|binary| binary.is_test);
        Ok(Self { selection, workbench, folder, binaries })
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.selection.published.name, self.selection.published.version)
    }

    /// A command that runs every test binary `times` over, each after the words in `prefix`.
    pub fn command(&self, prefix: &[String], times: usize) -> Vec<String> {
        let quoted: Vec<_> = prefix.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect();
        let skips: String = self.selection.skipped.iter().map(|name| format!(" --skip={name}")).collect();
        let script = format!(r#"for binary; do {} "$binary"{skips} || exit; done"#, quoted.join(" "));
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
        let [mut plain, mut tested, mut whole, mut uftrace] = [const { Vec::new() }; 4];
        for _ in 0..repeats {
            self.run(&tests)?;
            plain.push(inner.take()?.cpu_seconds);
            self.workbench.empty_store()?;
            self.run(&outer.around(&self.workbench.recorded(&[], &tests))?)?;
            tested.push(inner.take()?.cpu_seconds);
            whole.push(outer.take()?.cpu_seconds);
            ensure!(self.workbench.latest_run()?.dropped()?.is_empty(), "a size limit cut the run");
            uftrace.push(self.under_uftrace(&outer)?);
        }
        let statements = self.statements(&self.command(&[], 1))?;
        let [plain, tested, whole, uftrace] = [plain, tested, whole, uftrace].map(median);
        Ok(Cost { statements, plain, tested, whole, uftrace })
    }

    /// It patches the same binaries as they start, as backstory does.
    fn under_uftrace(&self, meter: &Meter) -> Result<f64> {
        let data = self.workbench.folder.join("uftrace");
        let own = format!("--patch={}::.*", self.selection.published.name.replace('-', "_"));
        let to = format!("--data={}", data.join("last").display());
        let words = ["uftrace", "record", "--auto-args", "--no-libcall", "--no-event", &own, &to];
        fs::create_dir_all(&data)?;
        self.run(&self.command(&meter.around(&words.map(String::from))?, 1))?;
        fs::remove_dir_all(data)?;
        Ok(meter.take()?.cpu_seconds)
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

    pub fn meter(&self, name: &str) -> Result<Meter> {
        Meter::new(self.workbench.folder.join(format!("usage-{name}")))
    }
}
