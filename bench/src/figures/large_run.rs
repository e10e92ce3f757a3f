//! A run of any size: pulldown-cmark's suite, with a long test that fails.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use backstory_store::Recording;
use serde_json::Value;

use crate::crates::PULLDOWN_CMARK;
use crate::workbench::{Workbench, executables, output_of};

const LONG_TEST: &str = include_str!("../../programs/long_document.rs");
const TEST_NAME: &str = "renders_a_long_document";

pub struct LargeRun<'a> {
    workbench: &'a Workbench,
    pub folder: PathBuf,
    binaries: Vec<String>,
    /// How often the long test repeats its document.
    copies: u64,
}

impl<'a> LargeRun<'a> {
    /// Builds the suite, and lengthens the failing test until a run has `events`.
    pub fn prepare(workbench: &'a Workbench, events: u64) -> Result<Self> {
        let folder = workbench.folder.join("questions");
        if !folder.exists() {
            let original = PULLDOWN_CMARK.unpack(workbench)?;
            output_of(workbench.command(&workbench.folder, &["cp", "-R"]).arg(original).arg(&folder))?;
            let manifest = folder.join("Cargo.toml");
            fs::write(&manifest, fs::read_to_string(&manifest)? + "[[test]]\nname = 'long_document'\n")?;
        }
        fs::write(folder.join("tests/long_document.rs"), LONG_TEST)?;
        let mut build = workbench.command(&folder, &["cargo", "test", "--no-run", "--tests"]);
        // Cargo would take the copy's binaries for the original's.
        build.env("CARGO_TARGET_DIR", folder.join("target"));
        let tests = executables(&mut build)?.into_iter().filter(|binary| binary.is_test);
        let binaries = tests.map(|binary| binary.file.to_string_lossy().into_owned()).collect();

        workbench.empty_store()?;
        let mut run = Self { workbench, folder, binaries, copies: 1 };
        let short = run.record()?.manifest().counts.events();
        run.copies = 2;
        let each_copy = run.record()?.manifest().counts.events().saturating_sub(short);
        run.copies = 1 + events.saturating_sub(short).div_ceil(each_copy.max(1));
        Ok(run)
    }

    pub fn record(&self) -> Result<Arc<Recording>> {
        let each = ["sh", "-c", r#"for binary; do "$binary"; done"#, "sh"].map(String::from);
        let words = self.workbench.recorded(&[], &[&each, &self.binaries[..]].concat());
        self.workbench.command(&self.folder, &words).env("COPIES", self.copies.to_string()).output()?;
        let failed = self.json(&["tests", "--status=failed"])?;
        ensure!(failed["tests"][0]["name"] == TEST_NAME, "the long test did not fail: {failed}");
        self.workbench.latest_run()
    }

    /// The milliseconds that gdb takes over these commands on the long test, and what it prints.
    pub fn gdb(&self, commands: &[&str]) -> Result<(f64, String)> {
        let binary =
            self.binaries.iter().find(|file| file.contains("long_document")).context("no long test")?;
        let mut gdb = self.workbench.command(&self.folder, &["gdb", "-batch", "-nx"]);
        for command in ["set debuginfod enabled off"].iter().chain(commands) {
            gdb.args(["-ex", command]);
        }
        let start = Instant::now();
        let output = output_of(gdb.arg(binary).env("COPIES", self.copies.to_string()))?;
        Ok((start.elapsed().as_secs_f64() * 1e3, output))
    }

    pub fn output(&self, words: &[&str]) -> Result<String> {
        output_of(self.workbench.command(&self.folder, &[&self.workbench.backstory]).args(words))
    }

    pub fn json(&self, words: &[&str]) -> Result<Value> {
        Ok(serde_json::from_str(&self.output(&[words, &["--json"]].concat())?)?)
    }
}
